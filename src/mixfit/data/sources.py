"""Telling what kind of data the user passed."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from .._utils import Array, DataError, is_tensor, limits
from ..io import contents
from ..io.contents import Chunks, Contents, Options
from ..io.reading import name_of, read_file
from ..io.writing import FilePath
from .array_table import ArrayTable
from .chunks import ChunkedSource, from_mapped, head_of
from .table import Table
from .tensors import TensorTable


def read_csv(
    path: FilePath,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    header_lines: int | tuple[int, int] | None = None,
    footer: int | None = None,
    encoding: str | None = None,
) -> Table | ChunkedSource:
    """Read a file of text for `fit` or a model's methods, which also take its path directly.

    The options decide what a file leaves ambiguous.

    Args:
        separator: The character between cells. " " stands for any run of spaces and tabs.
        decimal: "." or ",".
        header: Whether a line names the columns.
        header_lines: The line that does, counted from 1, or the first and last of several.
        footer: How many lines below the table to leave out, not counting blank ones.
        encoding: Such as "cp1252". By default it is guessed.
    """
    options = Options(separator, decimal, header, footer, encoding, None, line_range(header_lines))
    return read_table(path, options)


def read_excel(
    path: FilePath,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    header_lines: int | tuple[int, int] | None = None,
    footer: int | None = None,
) -> Table | ChunkedSource:
    """Read a workbook's sheet, by name. By default it is the first that has a table.

    The other options are those of `read_csv`.
    """
    options = Options(None, decimal, header, footer, None, sheet, line_range(header_lines))
    return read_table(path, options)


def line_range(given: object) -> tuple[int, int] | None:
    """From a number, a pair of them, or text such as "3:4"."""
    if given is None:
        return None
    if not (match := re.fullmatch(r"[(\[]?([1-9]\d*)(?:(?::|, )([1-9]\d*))?[)\]]?", str(given))):
        raise DataError(f"header_lines must be a line, or the first and the last, not {given!r}")
    return int(match[1]), int(match[2] or match[1])


def read_table(path: FilePath, options: Options) -> Table | ChunkedSource:
    table: Table | ChunkedSource
    if isinstance(found := read_file(path, options), Chunks):
        chunks = [partial(_opened, chunk) for chunk in found.chunks]
        table = ChunkedSource(chunks, partial(_opened, found.whole), shared=found.shared)
    elif isinstance(found, Contents):
        if not found.n_rows and found.lines is not None:
            raise DataError("the data is empty: the file has a header but no rows")
        table = _opened(lambda: found)
    else:
        mapped = isinstance(found, np.memmap) and not found.dtype.names
        large = mapped and found.size >= contents.CHUNKED_FROM
        table = from_mapped(found) if large else in_memory(np.array(found))
    table.source = name_of(path)
    return table


def _opened(chunk: Callable[[], Contents]) -> Table:
    from .file_table import FileTable

    return FileTable(chunk())


def as_table(data: object, ragged: bool = False) -> Table:
    """`data` in memory, as a table with at least one cell."""
    source = as_source(data, ragged)
    return as_table(source.whole()) if isinstance(source, ChunkedSource) else source


def as_source(data: object, ragged: bool = False) -> Table | ChunkedSource:
    """A table, or chunks if it is large or Dask's. With `ragged`, short rows end in NaN."""
    source = _open(data, ragged)
    table = head_of(source)
    if not table.n_rows or not table.width:
        raise DataError(f"the data is empty: it has no {'columns' if table.n_rows else 'rows'}")
    remedy = "should it be transposed?"
    limits.require(table.width, limits.MOST_COLUMNS, "the data's columns", remedy)
    return source


def _open(data: object, ragged: bool) -> Table | ChunkedSource:
    if isinstance(data, Table | ChunkedSource):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, Options())
    if isinstance(data, np.memmap) and not data.dtype.names:
        return from_mapped(data)
    if type(data).__module__.startswith("xarray"):
        data = _from_xarray(data)
    if hasattr(data, "__dask_graph__"):
        from .cluster import Tasks

        return Tasks.of(data)
    return in_memory(data, ragged)


def _from_xarray(data: Any) -> Any:
    """An array's second dimension gives the columns. So do a dataset's variables."""
    lazy = bool(data.chunks)
    if hasattr(data, "data_vars"):
        if not data.dims or any(set(variable.dims) != set(data.dims) for variable in data.values()):
            raise DataError("the dataset's variables must all be arrays with the same dimensions")
        return data.to_dask_dataframe()[list(data)] if lazy else data.to_dataframe()[list(data)]
    if data.ndim == 2 and data.dims[1] in data.coords and data[data.dims[1]].dtype.kind in "OUT":
        return _from_xarray(data.to_dataset(data.dims[1]))
    return data.data


def in_memory(data: Any, ragged: bool = False) -> Table:
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, np.ma.MaskedArray):
        cells = data.data if data.dtype.kind in "fiub" else data.data.astype(object)
        return ArrayTable(np.where(np.ma.getmaskarray(data), np.nan, cells))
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


def _from_list(rows: Sequence[Any], ragged: bool) -> Array:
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
