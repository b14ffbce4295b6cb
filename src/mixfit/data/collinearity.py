"""Columns that are constant, or follow from others: the fit goes on in the space of the rest."""

from collections.abc import Iterable, Sequence, Sized

import numpy as np

from .. import kernels
from .._utils import Array, DataError, finite_array, listed, on_host, whole_number
from .relations import NEGLIGIBLE, SLACK, Relation, System
from .rows import Rows
from .summary import DataSummary
from .table import Table


def relations_from(given: Iterable[tuple[object, object, Sized]]) -> tuple[Relation, ...]:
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


def completed(relations: Sequence[Relation], cells: Array) -> Array:
    """The used columns of rows (n, d), with the missing cells that the redundant ones give."""
    return _system(relations, cells).solve(cells).values


def _system(relations: Sequence[Relation], cells: Array) -> System:
    mean, variances = Rows(cells).moments(full=False)
    return System(relations, np.nan_to_num(mean), np.sqrt(variances[:, 0].clip(0)))


def find_relations(summary: DataSummary, collinear: bool) -> tuple[Relation, ...]:
    """The constant columns and, if asked, those that are linear in earlier ones.

    The complete rows suggest relations, and every row that can test one must obey it.
    """
    sample = Rows(summary.sample)
    dependent_columns = kernels.covariance.dependent_columns
    whole, d = sample.complete().values, summary.sample.shape[1]
    collinear = collinear and d > 1 and len(whole) > (2 * d if sample.has_missing else d) + 1
    if not dependent_columns(sample.moments(collinear)[1]).any():
        return ()
    mean, variances = summary.rows.moments(full=False)
    constant = variances[:, 0] == 0
    if constant.all():
        return ()
    dependent, slopes = constant, np.zeros((d, d))
    if collinear:
        dependent, slopes, mean = _collinear(summary, constant, mean, np.sqrt(variances[:, 0]))
    return _relations(dependent, slopes, mean)


def _relations(dependent: Array, slopes: Array, intercepts: Array) -> tuple[Relation, ...]:
    return relations_from(
        (j, intercepts[j], slopes[j, ~dependent] if slopes[j].any() else ())
        for j in np.flatnonzero(dependent)
    )


def _collinear(summary: DataSummary, constant: Array, mean: Array, sds: Array) -> tuple[Array, ...]:
    """Which columns are redundant, with their slopes (d, d) and intercepts."""
    centre, covariance = summary.rows.moments(full=True)
    dependent = kernels.covariance.dependent_columns(covariance) | constant
    dependent[constant.argmin()] = False  # the first that varies, if only in incomplete rows
    slopes = _slopes(covariance, ~dependent) * ~constant[:, None]
    intercepts = np.where(constant, mean, centre - slopes @ centre)
    retry = np.full(len(sds), summary.rows.has_missing)
    while (dependent & ~constant).any():
        broken = _broken(summary, _relations(dependent, slopes, intercepts), mean, sds) & ~constant
        if not broken.any():
            break
        for j in np.flatnonzero(broken).tolist():
            # It may yet follow from an earlier column that was itself taken for redundant.
            if retry[j]:
                slopes[j], intercepts[j] = _refitted(summary.rows, j, ~dependent, sds)
            dependent[j], retry[j] = retry[j] and slopes[j].any(), False
    return dependent, slopes, intercepts


def _slopes(covariance: Array, used: Array) -> Array:
    """Those (d, d) of each column's regression on the `used` ones."""
    used = used & (covariance.diagonal() > 0)
    slopes, sds = np.zeros(covariance.shape), np.sqrt(covariance.diagonal()[used])
    correlations = covariance[np.ix_(used, used)] / np.outer(sds, sds)
    slopes[:, used] = np.linalg.lstsq(correlations, covariance[used] / sds[:, None])[0].T / sds
    return slopes


def _refitted(rows: Rows, column: int, used: Array, sds: Array) -> tuple[Array, float]:
    """A column's slopes on earlier `used` ones and its intercept, or zeros if it has no relation.

    With each column that proves to have no part in it, more rows are complete and can tell.
    """
    slopes, others = np.zeros(len(sds)), np.flatnonzero(used[:column])
    while len(others):
        columns = np.r_[others, column]
        centre, covariance = Rows(rows.values[:, columns], rows.weights).moments(full=True)
        if not kernels.covariance.dependent_columns(covariance)[-1]:
            break
        found = _slopes(covariance, columns != column)[-1]
        matter = np.abs(found * sds[columns])[:-1] > NEGLIGIBLE * sds[column]
        if matter.all():
            slopes[columns] = found
            return slopes, centre[-1] - found @ centre
        others = others[matter]
    return slopes, 0.0


def _broken(summary: DataSummary, relations: Sequence[Relation], mean: Array, sds: Array) -> Array:
    """The columns (d,) whose relation some row breaks.

    A far row or group also makes columns look collinear, so residuals must be small beside the
    bulk of a column and the spacing of its values, and not only beside its sd.
    """
    spreads = np.min([sds / 2, summary.bulk[1] / 8, 0.1 * summary.usual_spacings / SLACK], axis=0)
    system, broken = System(relations, mean, spreads, drift=0), np.zeros(len(sds), bool)
    for block in summary.rows.blocks(2**20 // len(sds) + 1):
        broken[system.spare] |= system.solve(on_host(block.weighty().values)).errors.any(axis=0)
    return broken


def require(relations: Sequence[Relation], table: Table, positions: Sequence[int]) -> None:
    """Refuse to fit data in which a model's redundant columns are not redundant."""
    cells = table.host_numbers(positions)[0]
    system = _system(relations, cells)
    spare = cells[:, system.spare]
    # A few rows say little of a column's spread, so its size counts too.
    slack = 1e-6 * np.abs(np.nan_to_num(spare)).max(axis=0) * ~system.constant
    cause = "{} breaks the start's rule that this column is constant or collinear; start afresh"
    good = system.solve(cells).errors <= slack
    table.require(good, spare, [positions[j] for j in system.spare], cause)


def describe(relations: Sequence[Relation], names: Sequence[str]) -> str:
    constant = [names[r.column] for r in relations if not r.coefficients]
    collinear = [names[r.column] for r in relations if r.coefficients]
    kinds = {"Constant": constant, "Collinear with other columns": collinear}
    causes = [f"{kind}: {listed(columns)}." for kind, columns in kinds.items() if columns]
    rank = len(names) - len(relations)
    return (
        f"{' '.join(causes)} The data has rank {rank}, so the fit and its likelihood use the "
        f"other {rank} of its {len(names)} columns."
    )
