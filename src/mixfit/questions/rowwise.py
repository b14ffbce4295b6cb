"""Predicting, drawing and imputing rows. New cells are given as a user would write them."""

from typing import Any, NoReturn

import numpy as np

from .._utils import Array, DataError, counted, limits, on_host, whole_number
from ..backends import Device, open_pass
from ..backends.base import Output
from ..data import Column, Rows, Table
from ..data.levels import distinct
from ..families import Family
from ..families.composite.base import factors_of, parts_of
from ..families.pieces import leaves
from ..families.redundancy import Reading, View, like
from ..families.state import State
from ..model.model import Model

_BLOCK = 2**19  # numbers held at once


def predict(
    reading: Reading, output: Output, n_jobs: int | None = None, device: Device = None
) -> Array:
    """Each row's log-density, responsibilities or likeliest component. A tensor gives a tensor."""
    with open_pass(reading.family, Rows(reading.values), n_jobs, device) as passes:
        result, impossible = passes.predict(reading.parameters, output)
    if reading.empty is not None and not passes.model.mixing.by_row:
        result[reading.empty] = like(result, unobserved(reading.parameters, output))
    for view in reading.oblique_views():
        with open_pass(view.family, Rows(view.values), n_jobs) as passes:
            result[view.rows] = like(result, passes.predict(view.parameters, output)[0])
    if reading.penalties is not None and output == "logpdf":
        result -= like(result, reading.penalties)
    if impossible and output != "logpdf":
        lost = np.isneginf(on_host(predict(reading, "logpdf", n_jobs, device)))
        if lost.any():
            _refuse_row(reading.table, int(lost.argmax()))
    return result


def unobserved(parameters: State, output: Output) -> Any:
    """What is predicted for a row that has no value."""
    weights = parameters["weights"][0]
    return {"logpdf": 0.0, "proba": weights, "label": weights.argmax()}[output]


def _refuse_row(table: Table, row: int) -> NoReturn:
    raise DataError(f"{table.row_name(row)} has zero probability under every component")


def draw(
    model: Model, parameters: State, given: Table | None, n: int | None, rng: np.random.Generator
) -> tuple[dict[str, Array], Array]:
    """The columns of n new rows, or of one for each `given`, and their components."""
    if given and n not in (None, given.n_rows):
        raise DataError(f"n is {n}, but given has {counted(given.n_rows, 'row')}")
    n = given.n_rows if given else whole_number("n", n, least=0)
    cells = n * max(model.role.width, model.dimension(parameters))
    limits.require(cells, limits.MOST_CELLS, "the cells to draw", "draw them in several parts")
    values, labels = model.draw(parameters, Rows(model.role.template(given, n)), rng)
    columns = model.role.decode(values)
    return dict(zip(model.role.labels(len(columns)), columns, strict=True)), labels


def assembled(family: Family, drawn: dict[str, Array], given: Table | None) -> Any:
    """Drawn columns as the array or table that the model would read."""
    if given and given.names:
        drawn = drawn | family.role.drawn_conditions(given.n_rows)
        known = {name: place for place, name in enumerate(given.names)}
        return given.with_columns({known.get(name, name): cells for name, cells in drawn.items()})
    columns = list(drawn.values())
    if parts_of(family) and (leaves(family)[1:] or factors_of(family)[0] is not family):
        positions: Any = family.role.outcomes
        if all(isinstance(name, str) for name in positions):
            import pandas as pd

            return pd.DataFrame(drawn | family.role.drawn_conditions(len(columns[0])))
        if sorted(positions, key=str) == sorted(range(len(columns)), key=str):
            columns = [columns[place] for place in np.argsort(positions)]
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


def impute(reading: Reading) -> Any:
    family, table = reading.family, reading.table
    positions = family.role.positions(table)
    absent = [_missing(table, position) for position in positions]
    wanted = np.any(absent, axis=0)
    rows = np.flatnonzero(wanted)
    if not len(rows):
        return table.with_columns({})
    filled = np.empty((len(rows), reading.values.shape[1]))
    for view in reading.views():
        if (kept := wanted[view.rows]).any():
            view = view._replace(rows=view.rows[kept], values=view.values[kept].astype(float))
            filled[rows.searchsorted(view.rows)] = view.restored(_imputed(view, table))
    decoded = family.role.decode(filled)
    if len(decoded) != len(positions):
        raise DataError("tosses are modelled only by their sum; to fill each, use Bernoulli")
    columns = dict[Column, Array]()
    for position, missing, imputed in zip(positions, absent, decoded, strict=True):
        if missing.any():
            text = imputed.dtype.kind in "Ob" or table.is_censored(position)
            cells = table.cells(position) if text else table.on_host().numbers([position])[:, 0]
            cells = cells.astype(object if text else float)
            cells[missing] = imputed[missing[rows]]
            columns[position] = cells
    return table.with_columns(columns)


def _imputed(view: View, table: Table) -> Array:
    family, parameters, filled = view.family, view.parameters, list[Array]()
    size = _BLOCK // (view.values.shape[1] + parameters["weights"].size) + 1
    with open_pass(family, Rows(view.values)) as passes:
        for block in passes.rows.blocks(size):
            proba, impossible = passes.over(block).predict(parameters, "proba")
            if impossible:
                _refuse_row(table, view.rows[size * len(filled) + proba.sum(axis=1).argmin()])
            imputed = family.impute(parameters, block, proba)
            filled.append(np.where(family.role.missing(block.values), imputed, block.values))
    return np.concatenate(filled)


def _missing(table: Table, position: int) -> Array:
    if position not in table.taken:
        numbers, sides, _ = table.on_host().censored_numbers(position)
        return np.isnan(numbers) & (True if sides is None else sides == 0)
    seen, places = distinct(table, position)
    absent = {cell for cell, level in table.taken[position] if level is None}
    return np.array([cell is None or str(cell) in absent for cell in seen])[places]
