"""For each of many rows, the distribution of one column given the rest."""

from functools import partial

import numpy as np

from .._utils import Array, DataError, listed
from ..data import ArrayTable, Column, Overlay, Table
from ..data.missing import Missing, for_model
from ..families import Family
from ..families.marginals import extra_marginal, marginal, observed
from ..families.pieces import modelled, pieces
from ..families.protocols import Distributed, Predictive
from ..families.redundancy import read
from ..families.state import State
from .conditioning import find, posterior
from .marginals import Marginal


def predictive(
    family: Family, parameters: State, table: Table, column: Column | None, missing: Missing
) -> tuple[Marginal, Array]:
    """The distributions, and the value itself where the row determines it (or else NaN).

    The table need not have the column.
    """
    outcomes = modelled(family, parameters)
    if column is None and len(outcomes) > 1:
        raise DataError(f"say which column to predict: one of {listed(map(repr, outcomes))}")
    [target] = outcomes if column is None else find(outcomes, [column])
    table = _without(table, target, list(family.role.inputs or outcomes), missing)
    reading = read(family, parameters, table)
    weights, determined = posterior(reading), np.full(table.n_rows, np.nan)
    piece = next((p for p in pieces(family, parameters) if target in p.columns), None)
    if piece is None:
        raise DataError(f"column {target!r} is the end of an interval; use the model's ppf")
    role, cells, place = piece.family.role, piece.of(reading.values), piece.columns.index(target)
    if not isinstance(piece.family, Predictive | Distributed):
        raise DataError(f"column {target!r} is not a number that the model predicts; try impute")
    mixed = partial(Marginal, weights, extra=extra_marginal(piece, place), discrete=role.discrete)
    if not isinstance(piece.family, Predictive):
        sizes = cells[:, -1:] if role.added else np.ones((len(cells), 1))
        return mixed(lambda rows: marginal(piece, place, sizes[rows])), determined
    if role.redundant or any(piece.scales):
        cells = piece.cells(table, family.role.conditions)
    if role.designs:  # a row that lacks a predictor
        weights[np.isnan(cells[:, 1])] = np.nan
    by_row, determined = piece.family.predictive(piece.state, place, cells)
    if scale := piece.scales[place]:
        determined = scale.inverse(determined)
    name = role.labels(1)[0] if any(design.transformed for design in role.designs) else ""
    return mixed(lambda rows: observed(piece, place, by_row(rows)), name=name), determined


def _without(table: Table, target: Column, inputs: list[Column], missing: Missing) -> Table:
    """The table with the target column missing, whether it has that column or not."""
    blank = np.full(table.n_rows, np.nan)
    others = [name for name in inputs if name != target]
    if table.names is None and table.width == len(others):
        cells = np.column_stack([table.cells(at) for at in range(table.width)]) * 1.0
        table = ArrayTable(np.insert(cells, inputs.index(target), np.nan, axis=1))
    table = for_model(table, inputs, missing)
    if isinstance(target, str) and table.names is not None and not table.has(target):
        return Overlay(table, table.width, blank, name=target)
    return Overlay(table, table.find(target), blank)
