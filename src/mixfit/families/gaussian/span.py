"""Columns that are constant, or follow from others: the fit goes on in the space of the rest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import kernels
from ...arrays import Array
from ...checks import finite_array, whole_number
from ...data.profile import Profile
from ...data.rows import Rows
from ...errors import DataError, listed

_BLOCK_VALUES = 2**20


class Relation(NamedTuple):
    """column = intercept + coefficients · the columns that are not redundant."""

    column: int
    intercept: float
    coefficients: tuple[float, ...]  # none for a constant


def relations_from(given: Sequence[Any]) -> tuple[Relation, ...]:
    relations = tuple(
        Relation(
            whole_number("a redundant column", column, least=0),
            finite_array("its intercept", intercept).item(),
            tuple(finite_array("its coefficients", slopes).ravel().tolist()) if len(slopes) else (),
        )
        for column, intercept, slopes in given
    )
    if len({relation.column for relation in relations}) < len(relations):
        raise DataError("a redundant column is listed twice")
    return relations


def used_columns(relations: Sequence[Relation], d: int) -> Array:
    used = np.arange(d)
    if relations:
        used = np.setdiff1d(used, [relation.column for relation in relations])
        if any(r.column >= d or len(r.coefficients) not in (0, len(used)) for r in relations):
            raise DataError(f"the model's redundant columns do not fit {d} columns")
    return used


def lift(relations: Sequence[Relation], points: Array, intercepts: bool = True) -> Array:
    """Points (..., used columns) with the redundant columns filled in."""
    if not relations:
        return points
    d = points.shape[-1] + len(relations)
    whole = np.empty((*points.shape[:-1], d))
    whole[..., used_columns(relations, d)] = points
    for column, intercept, coefficients in relations:
        whole[..., column] = intercept * intercepts + (points @ coefficients if coefficients else 0)
    return whole


def find_relations(profile: Profile, collinear: bool) -> tuple[Relation, ...]:
    """The constant columns and, if asked, those that are linear in earlier ones."""
    d, dependent_columns = profile.sample.shape[1], kernels.covariance.dependent_columns
    collinear = (
        collinear and d > 1 and profile.n_rows > d + 1
    )  # too few rows span too little anyway
    if not dependent_columns(_covariance(Rows(profile.sample), collinear)[1]).any():
        return ()
    mean, covariance = _covariance(profile.rows, collinear)
    dependent = dependent_columns(covariance)
    constant = (covariance.diagonal() if collinear else covariance[:, 0]) == 0
    while not dependent.all():
        used, slopes = np.flatnonzero(~dependent), np.zeros((d, d - dependent.sum()))
        if collinear:
            sds = np.sqrt(covariance.diagonal()[used])
            correlations = covariance[np.ix_(used, used)] / np.outer(sds, sds)
            slopes = np.linalg.lstsq(correlations, covariance[used] / sds[:, None])[0].T / sds
        # A far row or group also makes columns look collinear, but leaves real residuals.
        centred = profile.sample - mean
        residuals = np.abs(centred - centred[:, used] @ slopes.T).max(axis=0)
        mistaken = dependent & ~constant & (residuals > 0.1 * profile.usual_gaps)
        if not mistaken.any():
            slopes[constant] = 0
            intercepts = mean - slopes @ mean[used]
            return relations_from(
                [
                    (j, intercepts[j], () if constant[j] else slopes[j])
                    for j in np.flatnonzero(dependent)
                ]
            )
        dependent &= ~mistaken
    return ()


def _covariance(rows: Rows, full: bool) -> tuple[Array, Array]:
    """Unweighted, of the rows that have weight. A constant column gets exactly zero."""
    d, first = rows.values.shape[1], np.empty(0)
    count, sums, products = 0, np.zeros(d), np.zeros((d, d if full else 1))
    for block in rows.blocks(max(_BLOCK_VALUES // d, 1)):
        values = block.weighty().for_kernel()[0]
        if len(values):
            first = first if count else values[0]
            values = values - first
            count, sums = count + len(values), sums + values.sum(axis=0)
            products += values.T @ values if full else (values**2).sum(axis=0)[:, None]
    shift = sums / count
    return first + shift, products / count - shift[:, None] * (shift if full else shift[:, None])


def describe(relations: Sequence[Relation], names: Sequence[str]) -> str:
    constant = [names[r.column] for r in relations if not r.coefficients]
    collinear = [names[r.column] for r in relations if r.coefficients]
    causes = [f"Constant: {listed(constant)}."] * bool(constant)
    causes += [f"Collinear with other columns: {listed(collinear)}."] * bool(collinear)
    rank = len(names) - len(relations)
    return (
        f"{' '.join(causes)} The data has rank {rank}, so the fit and its likelihood use the "
        f"other {rank} of its {len(names)} columns."
    )
