"""Starting points: partitions of the rows, turned into parameters by an M-step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._utils import Array
from ..backends.assigned import AssignedPass
from ..data import UNKNOWN, Rows
from ..families.state import State, Statistics
from . import tuning
from .problem import Problem


def from_partitions(problem: Problem, blank: State, partitions: Sequence[Array]) -> State:
    """One run for each partition, from `Model.neutral`. Known labels overrule a partition.

    Rows in no group go to the last component, which is the extra one if there is any.
    """
    rows, k = problem.rows, blank["weights"].shape[1]
    groups = [_agreeing(partition % k, rows, k) for partition in partitions]
    borrowed = tuning.BORROWED_ROW / max(len(rows), rows.total_weight)
    fit = _from_labels if problem.model.is_fused(rows) else _from_assigned
    with np.errstate(all="ignore"):
        return fit(problem, blank, groups, borrowed)


def _from_labels(problem: Problem, blank: State, groups: list[Array], borrowed: float) -> State:
    """By a pass for each partition, which needs no memory for rows by components."""
    rows = problem.rows
    parts = [
        problem.over(Rows(rows.values, rows.weights, known)).e_step_with_pseudo_rows(blank)
        for known in groups
    ]
    _, counts, sums, _ = Statistics.joined(parts)
    counts, *sums = (s + borrowed * s.sum(axis=1, keepdims=True) for s in (counts, *sums))
    statistics = Statistics(np.zeros(len(parts)), counts, sums)
    return problem.m_step(blank.of_runs([0] * len(parts)), statistics, repeatable=False)


def _from_assigned(problem: Problem, blank: State, groups: list[Array], borrowed: float) -> State:
    """From the family's estimate, by the M-steps that it needs, for all partitions at once."""
    family, rows, k = problem.family, problem.rows, blank["weights"].shape[1]
    responsibilities = np.zeros((len(groups), k, rows.columns.shape[1]))
    members = np.array(groups)[:, None] == np.arange(k)[:, None]
    responsibilities[..., : len(rows)] = (members + borrowed) * rows.weights_or_ones()
    problem = replace(problem, passes=AssignedPass(family, rows, responsibilities))
    point = problem.model.initialize(rows.columns, responsibilities)
    last: Array | float = -np.inf
    for _ in range(family.start_steps):
        statistics = problem.e_step(point)
        if not (statistics.loglik - last > tuning.START_GAIN).any():
            break
        point = problem.m_step(point, statistics, repeatable=False)
        last = statistics.loglik
    return problem.model.softened(point)


def _agreeing(partition: Array, rows: Rows, k: int) -> Array:
    """The partition, renumbered to match the known labels, which then overrule it."""
    if rows.labels is None:
        return partition
    from scipy.optimize import linear_sum_assignment

    known = rows.labels != UNKNOWN
    overlap = np.bincount(partition[known] * k + rows.labels[known], minlength=k * k)
    renumbered = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
    return np.where(known, rows.labels, renumbered[partition]).astype(np.int32)
