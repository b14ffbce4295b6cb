"""pandas, Polars and Arrow tables, through narwhals."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ..arrays import Array
from ..errors import DataError
from .table import Column, Table


class FrameTable(Table):
    def __init__(self, frame: nw.DataFrame[Any], named: bool) -> None:
        self.frame = frame
        self.n_rows, self.width = frame.shape
        if named and list(frame.columns) != list(range(self.width)):
            self.names = [str(name) for name in frame.columns]

    def find(self, column: Column) -> int:
        labels: list[Any] = self.frame.columns
        if not isinstance(column, str) and column in labels and labels.index(column) != column:
            raise DataError(
                f"{column} is both a column's label and a position: write '{column}' for the label"
            )
        return super().find(column)

    def cells(self, position: int) -> Array:
        column = self.frame[:, position]
        if column.dtype.is_numeric() and (column.dtype.is_decimal() or column.null_count()):
            return column.cast(nw.Float64).to_numpy()
        if column.dtype.is_temporal() or not column.null_count():
            return column.to_numpy()
        cells = np.array(column.to_list(), object)
        cells[column.is_null().to_numpy()] = None  # pandas has several spellings of it
        return cells

    def numbers(self, positions: Sequence[int]) -> Array:
        chosen = self.frame[:, list(positions)]
        if all(
            column.dtype.is_float() and not column.null_count() for column in chosen.iter_columns()
        ):
            return np.asarray(chosen.to_native())  # shares the frame's memory where it can
        columns = [self._parse(self.cells(position), position) for position in positions]
        return np.array(columns, dtype=float).T

    def is_text(self, position: int) -> bool:
        kind = self.frame[:, position].dtype
        return not (kind.is_numeric() or kind in (nw.Boolean, nw.Object))


def from_frame(data: Any) -> Table | None:
    """The table for a data frame or a series; None for anything else."""
    try:
        frame = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"the table's column names must differ. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        return FrameTable(frame.to_frame(), named=bool(frame.name))
    return FrameTable(frame, named=True) if isinstance(frame, nw.DataFrame) else None
