"""Some columns of Gaussian or t components, given the values of others."""

from collections.abc import Sequence

import numpy as np

from ..._utils import Array
from ...data import ArrayTable
from ...data.collinearity import lift, relations_from
from ...data.relations import Relation, System, alike
from ..state import Parameters
from .spreads import matrices, variances

Relations = Sequence[Relation]


def whole(relations: Relations, parameters: Parameters) -> Parameters:
    """With means and full covariances for all the columns, redundant ones included."""
    half = lift(relations, matrices(parameters["covariances"]), intercepts=False)
    covariances = lift(relations, half.mT, intercepts=False)
    return parameters | {"means": lift(relations, parameters["means"]), "covariances": covariances}


def system_of(*parts: tuple[Relations, Parameters]) -> System:
    """The relations of families side by side, on the scale of their mixture."""
    joined, centres, sds = list[Relation](), list[float](), list[float]()
    width, before = sum(parameters["means"].shape[2] for _, parameters in parts), 0
    for relations, parameters in parts:
        d, weights = parameters["means"].shape[2], parameters["weights"][0] + 1e-300
        for column, intercept, slopes in relations:
            padded = (0.0,) * before + slopes + (0.0,) * (width - before - d) if slopes else ()
            joined.append(Relation(len(centres) + column, intercept, padded))
        lifted, weights = whole(relations, parameters), weights / weights.sum()
        offsets = lifted["means"][0] - lifted["means"][0, 0]  # so that a constant has exactly none
        squares = (offsets - weights @ offsets) ** 2 + variances(lifted["covariances"][0]).clip(0)
        centres.extend(weights @ lifted["means"][0])
        sds.extend(np.sqrt(weights @ squares))
        before += d
    return System(joined, np.array(centres), np.array(sds))


def free_among(relations: Relations, parameters: Parameters, columns: list[int]) -> list[int]:
    """Those of the columns that do not follow from earlier ones among them."""
    return system_of((relations, parameters)).free(columns) if relations else columns


def _given(parameters: Parameters, kept: Array, known: Array, rows: Array) -> Parameters:
    """The `kept` columns' parameters, with a run for each of the rows of `known` columns.

    The mean moves by Σ₁₂ Σ₂₂⁻¹ (x₂ − μ₂), and the covariance loses Σ₁₂ Σ₂₂⁻¹ Σ₂₁. A t gains a
    degree of freedom for each known column, and widens with the row's distance (Ding 2016).
    """
    means, covariances = parameters["means"][0], matrices(parameters["covariances"][0])
    sds = np.sqrt(covariances[:, known, known])[..., None]
    inner = covariances[:, known[:, None], known] / (sds * sds.mT)  # so that units cost no digits
    across = covariances[:, known[:, None], kept] / sds
    deviations = (rows.T - means[:, known, None]) / sds
    slopes = np.linalg.solve(inner, across)
    left = covariances[:, kept[:, None], kept] - across.mT @ slopes
    given = {"means": means[:, kept] + (slopes.mT @ deviations).transpose(2, 0, 1)}
    given["covariances"] = np.tile((left + left.mT) / 2, (len(rows), 1, 1, 1))
    if "dfs" in parameters:
        distances = (deviations * np.linalg.solve(inner, deviations)).sum(axis=1).T[..., None]
        given["dfs"] = parameters["dfs"] + len(known) + 0 * distances
        given["covariances"] *= ((parameters["dfs"] + distances) / given["dfs"])[..., None]
    return given


def conditional(
    relations: Relations, parameters: Parameters, kept: list[int], cells: list[object]
) -> tuple[Parameters, tuple[Relation, ...]]:
    """The parameters and relations of the `kept` columns, given those cells that are not None."""
    row = ArrayTable(np.array([cells], object)).numbers(range(len(cells)))[0]
    known = free_among(relations, parameters, np.flatnonzero(~np.isnan(row)).tolist())
    free = free_among(relations, parameters, [*known, *kept])[len(known) :]
    used, places = free or kept[:1], np.array(known, int)
    given = _given(whole(relations, parameters), np.array(used), places, row[None, places])
    if not free:  # a model needs one column that varies, so the first is made very narrow
        width = 1e-9 * (np.abs(given["means"]).max() or 1)
        given["covariances"] = np.full(given["covariances"].shape, width**2)
    if not (spare := [column for column in kept if column not in used]):
        return given, ()
    slopes, intercepts = system_of((relations, parameters)).in_terms_of(spare, [*known, *free])
    intercepts += slopes[:, : len(known)] @ row[places]
    lines = zip(spare, intercepts, slopes[:, len(known) :], strict=True)
    return given, relations_from([(kept.index(j), a, b if b.any() else ()) for j, a, b in lines])


def by_row(
    relations: Relations, parameters: Parameters, column: int, cells: Array
) -> tuple[Parameters, Array]:
    """One column's parameters with a run for each row, and its value where the row fixes it."""
    lifted = whole(relations, parameters)
    given, determined = Parameters(), np.full(len(cells), np.nan)
    for rows in alike(np.isnan(cells)):
        present = np.flatnonzero(~np.isnan(cells[rows[0]])).tolist()
        free = free_among(relations, parameters, [*present, column])
        known = np.array([other for other in free if other != column], int)
        values = cells[np.ix_(rows, known)]
        found = _given(lifted, np.array([column]), known, values)
        if column not in free:
            slopes, intercepts = system_of((relations, parameters)).in_terms_of([column], free)
            determined[rows] = intercepts[0] + values @ slopes[0]
            found["covariances"][:] = 1  # in place of none; these distributions go unused
        for name, array in found.items():
            given.setdefault(name, np.empty((len(cells), *array.shape[1:])))[rows] = array
    return given, determined
