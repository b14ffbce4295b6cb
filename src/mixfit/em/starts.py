"""Starting points: partitions of the rows, turned into parameters by an M-step."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..data.rows import UNKNOWN, Rows
from ..families.base import Family, Parameters, Totals, of_runs
from .problem import Problem

# Each group of a partition borrows this fraction of an average row, so that no start has a
# variance or a probability of zero, which EM could never leave.
_BORROWED = 0.001


def neutral(family: Family, rows: Rows, k: int) -> Parameters:
    return family.settle(family.neutral(rows, k) | {"weights": np.full((1, k), 1 / k)})


def from_partitions(problem: Problem, blank: Parameters, partitions: Sequence[Array]) -> Parameters:
    """One run for each partition, from `neutral` parameters. Known labels overrule a partition."""
    rows, k = problem.rows, blank["weights"].shape[1]
    labelled = (Rows(rows.values, rows.weights, _agreeing(part, rows, k)) for part in partitions)
    parts = [problem.over(known).sweep(blank) for known in labelled]
    columns = zip(*([part.counts, *part.statistics] for part in parts), strict=True)
    share = _BORROWED / max(len(rows), rows.total_weight)
    counts, *statistics = (
        sums + share * sums.sum(axis=1, keepdims=True) for sums in map(np.concatenate, columns)
    )
    totals = Totals(np.zeros(len(parts)), counts, statistics)
    return problem.maximize(of_runs(blank, [0] * len(parts)), totals, repeatable=False)


def _agreeing(partition: Array, rows: Rows, k: int) -> Array:
    """The partition, renumbered to match the known labels, which then overrule it."""
    if rows.labels is None:
        return partition
    from scipy.optimize import linear_sum_assignment

    known = rows.labels != UNKNOWN
    overlap = np.bincount(partition[known] * k + rows.labels[known], minlength=k * k)
    renumbered = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
    return np.where(known, rows.labels, renumbered[partition]).astype(np.int32)
