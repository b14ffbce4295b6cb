"""For each of many rows, the distribution of one column given the rest."""

from functools import partial

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError, listed
from ..data.array_table import ArrayTable, Overlay
from ..data.missing import Missing, for_model
from ..data.table import Column, Table
from ..families import Family, Gaussian, Regression
from ..families.composite.pieces import Piece, pieces
from ..families.elliptical.relations import alike
from ..families.parameters import Parameters
from ..families.redundancy import read, system_of, whole
from .conditioning import conditional, find, free_among, modelled, posterior
from .marginals import Marginal, extra_of


def predictive(
    family: Family, parameters: Parameters, table: Table, column: Column | None, missing: Missing
) -> tuple[Marginal, Array]:
    """The distributions, and the value itself where the row determines it (or else NaN).

    The table need not have the column.
    """
    outcomes = modelled(family, parameters)
    if column is None and len(outcomes) > 1:
        raise DataError(f"say which column to predict: one of {listed(map(repr, outcomes))}")
    [target] = outcomes if column is None else find(outcomes, [column])
    table = _without(table, target, list(family.inputs or outcomes), missing)
    reading = read(family, parameters, table)
    weights, determined = posterior(reading), np.full(table.n_rows, np.nan)
    parts = pieces(family, parameters, reading.values.shape[1])
    piece = next((p for p in parts if target in modelled(p.family, p.parameters)), None)
    if piece is None:
        raise DataError(f"column {target!r} is the end of an interval; use the model's ppf")
    own, cells = piece.family, piece.of(reading.values)
    place = modelled(own, piece.parameters).index(target)
    margin = partial(Marginal, weights, extra=extra_of(piece, place), discrete=own.discrete)
    if isinstance(own, Regression):
        weights[np.isnan(cells[:, 1])] = np.nan
        name = "" if own.parsed.response_name == target else own.parsed.response_name
        lines = margin(lambda rows: own.distributions(piece.parameters, cells[rows]), name=name)
        return lines, determined
    if not hasattr(own, "margin"):
        raise DataError(f"column {target!r} is not a number that the model predicts; try impute")
    if not isinstance(own, Gaussian):
        sizes = cells[:, -1:] if own.sized_by_row else np.ones((len(cells), 1))
        return margin(lambda rows: piece.distribution(place, sizes[rows])), determined
    if own.redundant:
        cells = table.host_numbers(own.positions(table, family.conditions))[0]
    given, determined = _conditionals(
        piece, place, cells[:, : len(modelled(own, piece.parameters))]
    )
    return margin(lambda rows: own.margins({n: a[rows] for n, a in given.items()}, 0)), determined


def _conditionals(piece: Piece, place: int, cells: Array) -> tuple[Parameters, Array]:
    """A Gaussian column's parameters with a run for each row, and its value where that follows."""
    parameters, given, determined = whole(piece), dict[str, Array](), np.full(len(cells), np.nan)
    for rows in alike(np.isnan(cells)):
        free = free_among(piece, [*np.flatnonzero(~np.isnan(cells[rows[0]])).tolist(), place])
        known = np.array([column for column in free if column != place], int)
        values = cells[np.ix_(rows, known)]
        own = conditional(piece.family, parameters, np.array([place]), known, values)
        if place not in free:
            slopes, intercepts = system_of(piece).in_terms_of([place], free)
            determined[rows] = intercepts[0] + values @ slopes[0]
            own["covariances"][:] = 1  # in place of none; these distributions go unused
        for name, array in own.items():
            given.setdefault(name, np.empty((len(cells), *array.shape[1:])))[rows] = array
    return given, determined


def _without(table: Table, target: Column, inputs: list[Column], missing: Missing) -> Table:
    """The table with the target column missing, whether it has that column or not."""
    blank = np.full(table.n_rows, np.nan)
    others = [name for name in inputs if name != target]
    if table.names is None and table.width == len(others):
        table = ArrayTable(
            np.insert(
                np.column_stack([table.cells(at) for at in range(table.width)]) * 1.0,
                inputs.index(target),
                np.nan,
                axis=1,
            )
        )
    table = for_model(table, inputs, missing)
    if isinstance(target, str) and table.names is not None and not table.has(target):
        return Overlay(table, table.width, blank, name=target)
    return Overlay(table, table.find(target), blank)
