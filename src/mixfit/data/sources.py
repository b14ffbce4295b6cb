"""Telling what kind of data the user passed."""

import os
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from .. import limits
from ..arrays import is_tensor
from ..errors import DataError
from .files import read_table
from .parted import Parted, from_mapped, head_of
from .table import ArrayTable, Table
from .tensors import TensorTable


def as_table(data: Any, ragged: bool = False) -> Table:
    """`data` in memory, as a table with at least one cell."""
    source = as_source(data, ragged)
    return as_table(source.whole()) if isinstance(source, Parted) else source


def as_source(data: Any, ragged: bool = False) -> Table | Parted:
    """A table, or parts if it is large or Dask's. With `ragged`, short rows end in gaps."""
    source = _open(data, ragged)
    table = head_of(source)
    if not table.n_rows or not table.width:
        raise DataError(f"the data is empty: it has no {'columns' if table.n_rows else 'rows'}")
    limits.require(
        table.width, limits.MOST_COLUMNS, "the data's columns", "should it be transposed?"
    )
    return source


def _open(data: Any, ragged: bool) -> Table | Parted:
    if isinstance(data, Table | Parted):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    if isinstance(data, np.memmap):
        return from_mapped(data)
    if hasattr(data, "__dask_graph__"):
        from .cluster import Tasks

        return Tasks.of(data)
    if isinstance(data, np.ma.MaskedArray):
        return ArrayTable(np.where(np.ma.getmaskarray(data), np.nan, data))
    if isinstance(data, np.ndarray):
        return ArrayTable(np.asarray(data))
    if is_tensor(data):
        return TensorTable(data)
    if isinstance(data, list | tuple | range):
        return ArrayTable(_from_list(data, ragged))
    if isinstance(data, Mapping):
        import pandas as pd

        try:
            data = pd.DataFrame([data] if data and all(map(np.isscalar, data.values())) else data)
        except ValueError as error:
            raise DataError(f"the columns do not make a table: {error}") from None
    from .frames import from_frame

    if table := from_frame(data):
        return table
    if hasattr(data, "__array__") and np.asarray(data).ndim:
        return ArrayTable(np.asarray(data))
    raise DataError(
        f"data must be a list, an array, a data frame or a file's path, not {type(data).__name__}"
    )


def _from_list(rows: Any, ragged: bool) -> Any:
    try:
        array = np.array(rows)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else None for row in rows]
        if ragged and None not in lengths:
            return np.array(list(zip_longest(*rows)), object).T
        odd = next((at for at, length in enumerate(lengths) if length != lengths[0]), None)
        place = f": row {odd} differs from row 0" if odd else ""
        raise DataError(f"the rows must all have the same shape{place}") from None
    # NumPy would turn the numbers and NaNs in a list with any text into text too.
    return np.array(rows, object) if array.dtype.kind == "U" else array
