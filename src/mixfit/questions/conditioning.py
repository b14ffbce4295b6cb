"""A model for some of its columns, given the values of others or not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._utils import Array, DataError, listed
from ..data import ArrayTable, Column
from ..families import Family
from ..families.conditioning import conditional
from ..families.pieces import modelled
from ..families.protocols import Known, Part
from ..families.redundancy import Reading, read
from ..families.state import State
from .rowwise import predict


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
    """Each row's responsibilities (n, k), even for one that a fit would leave out."""
    return predict(reading._replace(empty=None), "proba")


def conditioned(family: Family, parameters: State, given: Mapping[Column, Any]) -> Part:
    outcomes = modelled(family, parameters)
    columns = list(dict.fromkeys([*outcomes, *family.role.conditions]))
    known = dict(zip(find(columns, list(given)), given.values(), strict=True))
    if lacking := [name for name in family.role.conditions if name not in known]:
        raise DataError(f"give {listed(map(repr, lacking))} too")
    # A cell may be text or a date, which np.isnan refuses; NaN and NaT differ from themselves.
    if any(np.ndim(cell) or cell is None or cell != cell for cell in known.values()):
        raise DataError("give one value for each column; predict_interval takes many rows")
    named = isinstance(columns[0], str)
    keys = columns if named else range(max(map(int, columns)) + 1)
    table = ArrayTable(np.array([[known.get(key) for key in keys]], object))
    table.names = list(map(str, columns)) if named else None
    reading = read(family, parameters, table)
    if reading.penalties is not None:
        raise DataError("these values break the rule of a constant or collinear column")
    wanted = [column for column in outcomes if column not in known]
    row = Known(known, reading.values.astype(float))
    family, arrays = conditional(family, parameters, wanted, row)
    return family, arrays | {"weights": posterior(reading)}
