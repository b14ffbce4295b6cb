"""Starting points: partitions of the rows, turned into parameters by an M-step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import kernels
from ..arrays import Array
from ..data.rows import UNKNOWN, Rows
from ..families.base import Parameters, Totals
from .problem import Problem

# Each group of a partition borrows this fraction of an average row, so that no start has a
# variance or a probability of zero, which EM could never leave.
_BORROWED = 0.01


def kmeans_partitions(
    problem: Problem, k: int, count: int, rng: np.random.Generator
) -> list[Array]:
    values, weights, _ = problem.rows.for_kernel()
    weights = weights if len(weights) else np.ones(len(values))
    features = problem.family.features(values)
    features = features - features.mean(axis=0)
    spread = features.std(axis=0)
    features = np.ascontiguousarray((features / np.where(spread > 0, spread, 1)).T)
    tries = 2 + int(np.log(k))
    return [
        kernels.clusters.kmeans(features, weights, rng.random((k, tries)), 3) for _ in range(count)
    ]


def from_partitions(problem: Problem, partitions: Sequence[Array], k: int) -> Parameters:
    """One run for each partition. Known labels overrule it."""
    family, rows = problem.family, problem.rows
    neutral = family.settle(family.neutral(rows, k) | {"weights": np.full((1, k), 1 / k)})
    parts = [
        problem.passes.over(replace(rows, labels=_agreeing(labels, rows, k))).sweep(neutral)
        for labels in partitions
    ]
    loglik, counts, *statistics = (
        np.concatenate(arrays)
        for arrays in zip(*([p.loglik, p.counts, *p.statistics] for p in parts), strict=True)
    )
    share = _BORROWED / max(len(rows), rows.total_weight)
    counts, *statistics = (
        array + share * array.sum(axis=1, keepdims=True) for array in (counts, *statistics)
    )
    batch = {name: array.repeat(len(parts), axis=0) for name, array in neutral.items()}
    return problem.maximize(batch, Totals(loglik, counts, statistics), repeatable=False)


def _agreeing(partition: Array, rows: Rows, k: int) -> Array:
    """The partition, renumbered to match the known labels, which then overrule it."""
    if rows.labels is None:
        return partition
    from scipy.optimize import linear_sum_assignment

    known = rows.labels != UNKNOWN
    overlap = np.bincount(partition[known] * k + rows.labels[known], minlength=k * k)
    renumbered = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
    return np.where(known, rows.labels, renumbered[partition]).astype(np.int32)
