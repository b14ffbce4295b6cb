"""When a fit that was given no prior needs one."""

from collections.abc import Iterator

import numpy as np

from .._utils import counted
from ..data import DataSummary
from ..families.elliptical import shrinkage
from ..families.elliptical.shrinkage import Shrinkable
from ..families.elliptical.spreads import variances
from ..families.pieces import Piece
from ..families.state import Degeneracy, State
from . import tuning
from .prior import Prior, Regularization, shrinkable
from .problem import Problem

COLLAPSING = Regularization("the plain likelihood lets components collapse")


def needed(problem: Problem, parameters: State, summary: DataSummary) -> Regularization | None:
    """The prior that one run needs, if it is degenerate or has too few rows for its covariances."""
    if (prior := problem.prior) and prior.pseudo_rows:
        return _stronger(prior, problem.degeneracy(parameters, summary).max())
    if not problem.may_regularize:
        return None
    if few := for_few_rows(problem, parameters, summary):
        return few
    worst = problem.degeneracy(parameters, summary).max()
    if worst == Degeneracy.SPURIOUS:
        return Regularization("the plain likelihood gives a component to a few chance rows")
    if worst == Degeneracy.COLLAPSED or (
        not worst and _splits_a_flag(problem, parameters, summary)
    ):
        return COLLAPSING
    return None


def _stronger(prior: Prior, worst: int) -> Regularization | None:
    """More pseudo-rows, if those that it has do not keep a component from collapsing."""
    choice, weight = prior.choice, tuning.PSEUDO_ROW_GROWTH * prior.pseudo_weight
    if worst and not choice.firm:
        return choice._replace(firm=True)
    room = weight < prior.summary.count / prior.k * tuning.MOST_PSEUDO_ROWS
    if worst == Degeneracy.COLLAPSED and choice.strength is None and room:
        return choice._replace(pseudo_rows=weight)
    return None


def rounding_gain(problem: Problem, parameters: State, summary: DataSummary) -> float:
    """How much of a sound run's log-likelihood is owed to rounding, and so should not count.

    A regularised component may be as narrow as the rounding. So may a plain one, in a column that
    hardly varies, and it would then beat every regularised rival.
    """
    gain = 0.0
    for piece, family in _free_spreads(problem, parameters):
        part, columns = piece.state, piece.summary(summary)
        covariances = family.covariances(part)
        constant = (columns.variances < columns.steps**2 / 12)[: covariances.shape[2]].any()
        if problem.prior or (problem.automatic and constant):
            counts = problem.rows.total_weight * part["weights"]
            steps = family.rescaled(columns.steps, part)
            gain += shrinkage.rounding_gain(covariances, counts, steps).item()
    return gain


def _splits_a_flag(problem: Problem, parameters: State, summary: DataSummary) -> bool:
    """Whether a component has all but one value of a column that has two.

    A few stray rows keep it from collapsing, but its narrowness there outweighs the other columns.
    """
    for piece, family in _free_spreads(problem, parameters):
        part, columns = piece.state, piece.summary(summary)
        if not columns.two_valued.any():
            continue
        spreads = variances(family.covariances(part))
        flags = np.flatnonzero(columns.two_valued[: spreads.shape[2]])
        narrowest = spreads[..., flags] / family.rescaled(columns.steps, part)[..., flags] ** 2
        overall = columns.variances[flags] / columns.steps[flags] ** 2
        if (narrowest < np.minimum(tuning.FLAG_VARIANCE, tuning.FLAG_FRACTION * overall)).any():
            return True
    return False


def _free_spreads(problem: Problem, state: State) -> Iterator[tuple[Piece, Shrinkable]]:
    """The parts whose spreads can be shrunk, and are neither fixed nor given a ridge."""
    for piece, family in shrinkable(problem.model, state):
        masks = (problem.fixed.get(piece.prefix + name, False) for name in piece.spreads)
        if not all(np.all(mask) for mask in masks) and not getattr(family, "ridge", None):
            yield piece, family


def for_few_rows(
    problem: Problem, parameters: State, summary: DataSummary
) -> Regularization | None:
    """Equal weights tell whether any fit could have enough rows, before a search."""
    if not problem.may_regularize:
        return None
    for piece, family in _free_spreads(problem, parameters):
        part = piece.state
        d, together = family.directions(part)
        counts = summary.count * part["weights"][0] / part["weights"].sum()
        counts = counts.sum(keepdims=True) if together else counts
        limits = (counts.mean(), tuning.AVERAGE_ROWS), (counts.min(), tuning.SMALLEST_ROWS)
        for count, least in limits:
            if d >= tuning.FEWEST_COLUMNS and count < least * d:
                rows = counted(int(np.rint(count)), "row")
                who = "the fit" if together and len(part["weights"][0]) > 1 else "a component"
                return Regularization(f"{who} would have only {rows} for {d} columns")
    return None
