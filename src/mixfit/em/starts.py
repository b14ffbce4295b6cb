"""Starting points: partitions of the rows, turned into parameters by an M-step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.arrays import Array
from ..backends.assigned import AssignedPass
from ..data.rows import UNKNOWN, Rows
from ..families.base import Family
from ..families.parameters import Parameters, Statistics, of_runs
from .problem import Problem

# Each group of a partition borrows this fraction of an average row, so that no start has a
# variance or a probability of zero, which EM could never leave.
_BORROWED = 0.001


def neutral(family: Family, rows: Rows, k: int) -> Parameters:
    weights = np.full((1, k + family.extra), 1 / (k + family.extra))
    return family.derive(family.neutral(rows, k) | {"weights": weights})


def from_partitions(problem: Problem, blank: Parameters, partitions: Sequence[Array]) -> Parameters:
    """One run for each partition, from `neutral` parameters. Known labels overrule a partition.

    Rows in no group go to the last component, which is the extra one if there is any.
    """
    rows, k = problem.rows, blank["weights"].shape[1]
    groups = [_agreeing(partition % k, rows, k) for partition in partitions]
    share = _BORROWED / max(len(rows), rows.total_weight)
    fit = _from_labels if problem.family.is_fused(rows) else _from_shares
    with np.errstate(all="ignore"):
        return fit(problem, blank, groups, share)


def _from_labels(
    problem: Problem, blank: Parameters, groups: list[Array], share: float
) -> Parameters:
    """By a pass for each partition, which needs no memory for rows by components."""
    rows = problem.rows
    parts = [
        problem.over(Rows(rows.values, rows.weights, known)).e_step_with_made_up(blank)
        for known in groups
    ]
    _, counts, sums = Statistics.joined(parts)
    counts, *sums = (s + share * s.sum(axis=1, keepdims=True) for s in (counts, *sums))
    statistics = Statistics(np.zeros(len(parts)), counts, sums)
    return problem.m_step(of_runs(blank, [0] * len(parts)), statistics, repeatable=False)


def _from_shares(
    problem: Problem, blank: Parameters, groups: list[Array], share: float
) -> Parameters:
    """From the family's guess, by as many M-steps as it needs, for all the partitions at once."""
    family = problem.family
    rows = problem.rows
    k = blank["weights"].shape[1]
    shares = np.zeros((len(groups), k, rows.columns.shape[1]))
    members = np.array(groups)[:, None] == np.arange(k)[:, None]
    shares[..., : len(rows)] = (members + share) * rows.weights_or_ones()
    problem = replace(problem, passes=AssignedPass(family, rows, shares))
    point = family.derive(family.guess(of_runs(blank, [0] * len(groups)), rows.columns, shares))
    last: Any = -np.inf
    for _ in range(family.start_steps):
        statistics = problem.e_step(point)
        if not (statistics.loglik - last > 0.5).any():
            break
        point = problem.m_step(point, statistics, repeatable=False)
        last = statistics.loglik
    return family.derive(family.loosened(point))


def _agreeing(partition: Array, rows: Rows, k: int) -> Array:
    """The partition, renumbered to match the known labels, which then overrule it."""
    if rows.labels is None:
        return partition
    from scipy.optimize import linear_sum_assignment

    known = rows.labels != UNKNOWN
    overlap = np.bincount(partition[known] * k + rows.labels[known], minlength=k * k)
    renumbered = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
    return np.where(known, rows.labels, renumbered[partition]).astype(np.int32)
