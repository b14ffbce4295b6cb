"""A model for some of its columns, given the values of others or not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._utils import Array, DataError, listed
from ..backends import open_pass
from ..data import ArrayTable, Column, Rows
from ..families import Family
from ..families.conditioning import conditional
from ..families.pieces import modelled
from ..families.protocols import Known, Part
from ..families.redundancy import Reading, read
from ..families.state import State


def find(columns: list[Column], wanted: Sequence[Column]) -> list[Column]:
    """The model's own names for columns, which may be given by their place among them."""
    header = ArrayTable(np.empty((1, len(columns))))
    if all(isinstance(column, str) for column in columns):
        header.names = list(map(str, columns))
        return [columns[place] for place in header.locate(wanted)]
    if unknown := [column for column in wanted if column not in columns]:
        raise DataError(f"no column {unknown[0]!r}: the model's are {listed(columns)}")
    return list(wanted)


def posterior(reading: Reading) -> Array:
    """Each row's responsibilities (n, k)."""
    found = np.empty((len(reading.values), reading.parameters["weights"].shape[1]))
    for view in reading.views():
        with open_pass(view.family, Rows(view.values)) as passes:
            found[view.rows], impossible = passes.predict(view.parameters, "proba")
        if impossible:
            row = view.rows[found[view.rows].sum(axis=1).argmin()]
            raise DataError(f"row {row} has zero probability under every component")
    return found


def conditioned(family: Family, parameters: State, given: Mapping[Column, Any]) -> Part:
    outcomes = modelled(family, parameters)
    columns = list(dict.fromkeys([*outcomes, *family.role.conditions]))
    known = dict(zip(find(columns, list(given)), given.values(), strict=True))
    if lacking := [name for name in family.role.conditions if name not in known]:
        raise DataError(f"give {listed(map(repr, lacking))} too")
    if any(np.ndim(cell) or cell is None or cell != cell for cell in known.values()):
        raise DataError("give one value for each column; predict_interval takes many rows")
    if isinstance(columns[0], str):
        table = ArrayTable(np.array([[known.get(name) for name in columns]], object))
        table.names = list(map(str, columns))
    else:
        table = ArrayTable(
            np.array([[known.get(at) for at in range(max(map(int, columns)) + 1)]], object)
        )
    reading = read(family, parameters, table)
    if reading.penalties is not None:
        raise DataError("these values break the rule of a constant or collinear column")
    wanted = [column for column in outcomes if column not in known]
    row = Known(known, reading.values.astype(float))
    family, arrays = conditional(family, parameters, wanted, row)
    return family, arrays | {"weights": posterior(reading)}
