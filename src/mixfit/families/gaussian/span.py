"""Columns that are constant, or follow from others: the fit goes on in the space of the rest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import kernels
from ...arrays import Array, on_host
from ...checks import finite_array, whole_number
from ...data.profile import Profile
from ...data.rows import Rows
from ...data.table import Table
from ...errors import DataError, listed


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
    sample = Rows(profile.sample)
    dependent_columns = kernels.covariance.dependent_columns
    whole, d = sample.complete().values, profile.sample.shape[1]
    collinear = collinear and d > 1 and len(whole) > (2 * d if sample.has_gaps else d) + 1
    if not dependent_columns(sample.moments(collinear)[1]).any():
        return ()
    mean, covariance = profile.rows.moments(collinear)
    dependent = dependent_columns(covariance)
    constant = (covariance.diagonal() if collinear else covariance[:, 0]) == 0
    if collinear and profile.rows.has_gaps:  # only the complete rows were seen
        dependent &= ~constant | (profile.rows.moments(full=False)[1][:, 0] == 0)
    while dependent.any() and not dependent.all():
        used = np.flatnonzero(~dependent)
        slopes = np.zeros((d, d - dependent.sum()))
        if collinear:
            sds = np.sqrt(covariance.diagonal()[used])
            correlations = covariance[np.ix_(used, used)] / np.outer(sds, sds)
            slopes = np.linalg.lstsq(correlations, covariance[used] / sds[:, None])[0].T / sds
        # A far row or group also makes columns look collinear, but leaves real residuals.
        centred = (whole if collinear else np.nan_to_num(profile.sample - mean) + mean) - mean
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


def require(relations: Sequence[Relation], table: Table, positions: Sequence[int]) -> None:
    """Refuse to fit data in which a model's redundant columns are not redundant."""
    values = on_host(table.finite_numbers(positions)[0]).astype(float)
    implied = lift(relations, values[:, used_columns(relations, len(positions))])
    slack = 1e-6 * np.abs(np.nan_to_num(implied)).max(axis=0) + 1e-4 * np.nanstd(implied, axis=0)
    cause = "{} breaks the start's rule that this column is constant or collinear; start afresh"
    table.require(~(np.abs(values - implied) > slack), values, positions, cause)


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
