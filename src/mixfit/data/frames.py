"""pandas, Polars and Arrow tables, through narwhals."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import narwhals as nw
import numpy as np

from .._utils import Array, DataError
from ..io.contents import Cell
from .levels import as_level
from .table import Column, Kind, Table

if TYPE_CHECKING:
    from ..io.columns import Text


class FrameTable(Table):
    def __init__(self, frame: nw.DataFrame[Any], named: bool, series: bool = False) -> None:
        self.frame, self._series = frame, series
        self.n_rows, self.width = frame.shape
        self._labels: list[Any] = frame.columns
        self._types = list(frame.schema.values())
        self.numbered = self._labels == list(range(self.width))
        if named and not self.numbered:
            self.names = list(map(str, self._labels))
        self.row_labels = nw.maybe_get_index(frame)

    def find(self, column: Column) -> int:
        labels = self._labels
        if not isinstance(column, str) and column in labels and labels.index(column) != column:
            raise DataError(
                f"{column} is both a column's label and a position: write '{column}' for the label"
            )
        return super().find(column)

    def cells(self, position: int) -> Array:
        column = self.frame.get_column(self._labels[position])
        if column.dtype.is_nested():
            return np.fromiter(column.to_list(), object)
        if column.dtype.is_decimal():
            column = column.cast(nw.Float64)
        if column.dtype.is_numeric() or column.dtype.is_temporal() or not column.null_count():
            return column.to_numpy()
        cells = np.array(column.to_list(), object)
        cells[column.is_null().to_numpy()] = None  # pandas has several spellings of it
        return cells

    def _load(self, position: int) -> "Array | Text":
        column = self.frame.get_column(self._labels[position])
        if column.dtype in (nw.String, nw.Categorical, nw.Enum):
            from ..io.columns import ArrowException, from_arrow

            with contextlib.suppress(ArrowException):  # pandas lets other values stand among text
                return from_arrow(column.to_arrow())
        return self.cells(position)

    def _block(self, positions: Sequence[int]) -> Array | None:
        kinds = {self._types[at] for at in positions}
        if len(kinds) == 1 and kinds.pop().is_numeric():
            whole = list(positions) == list(range(self.width))
            chosen = self.frame if whole else self.frame[:, list(positions)]
            array = np.asarray(chosen.to_native())  # shares the frame's memory where it can
            return None if array.dtype == object else array
        return None

    def declared_levels(self, position: int) -> Sequence[Cell] | None:
        kind = self._types[position]  # pandas' ordered categories count as an Enum
        if isinstance(kind, nw.Enum):
            return kind.categories
        return () if kind == nw.Categorical else None

    def kind(self, position: int) -> Kind:
        if self._types[position].is_numeric():
            return "numbers"
        return "levels" if self._types[position] == nw.Boolean else super().kind(position)

    def _text(self, position: int) -> "tuple[Text, Counter[str]] | None":
        return None if self._types[position].is_numeric() else super()._text(position)

    def with_columns(self, columns: Mapping[Column, Array]) -> object:
        # Polars' and Arrow's own clones share their buffers, which may be a caller's NumPy arrays.
        pandas_like = self.frame.implementation.is_pandas_like()
        frame = self.frame.clone() if pandas_like else self.frame[np.arange(self.n_rows)]
        for key, cells in columns.items():
            name = key if isinstance(key, str) else frame.columns[key]
            old = None if isinstance(key, str) else frame[:, key]
            if old is not None and old.dtype in (nw.Categorical, nw.Enum):
                before, after = self.cells(cast(int, key)).tolist(), cells.tolist()
                changed = [row for row, cell in enumerate(before) if cell != after[row]]
                spelled = {as_level(cell): cell for cell in dict.fromkeys(before)}
                new = old.scatter(changed, [spelled.get(after[at], after[at]) for at in changed])
            else:
                if old is not None and old.dtype.is_integer() and (cells % 1 == 0).all():
                    cells = cells.astype(np.int64)
                given = cells.tolist() if cells.dtype == object else cells
                if old is not None and old.dtype == nw.String and cells.dtype == object:
                    loose = (float,) if frame.implementation.is_pandas() else ()
                    given = [c if c is None or isinstance(c, loose) else str(c) for c in given]
                new = nw.new_series("new", given, backend=frame.implementation)
            frame = frame.with_columns(new.alias(name))
        return (frame[:, 0] if self._series and frame.shape[1] == 1 else frame).to_native()


def from_frame(data: Any) -> Table | None:
    """The table for a data frame or a series; None for anything else."""
    try:
        frame = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"the table's column names must differ. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        return FrameTable(frame.to_frame(), bool(frame.name), series=True)
    return FrameTable(frame, named=True) if isinstance(frame, nw.DataFrame) else None
