"""pandas, Polars and Arrow tables, through narwhals."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ..arrays import Array
from ..errors import DataError
from .table import Column, Kind, Table


class FrameTable(Table):
    def __init__(self, frame: nw.DataFrame[Any], named: bool, series: bool = False) -> None:
        self.frame, self._series = frame, series
        self.n_rows, self.width = frame.shape
        self._kinds: dict[int, Kind] = {}
        self._labels: list[Any] = frame.columns
        if named and self._labels != list(range(self.width)):
            self.names = list(map(str, self._labels))

    def find(self, column: Column) -> int:
        labels = self._labels
        if not isinstance(column, str) and column in labels and labels.index(column) != column:
            raise DataError(
                f"{column} is both a column's label and a position: write '{column}' for the label"
            )
        return super().find(column)

    def cells(self, position: int) -> Array:
        column = self.frame[:, position]
        if column.dtype.is_decimal():
            column = column.cast(nw.Float64)
        if column.dtype.is_numeric() or column.dtype.is_temporal() or not column.null_count():
            return column.to_numpy()
        cells = np.array(column.to_list(), object)
        cells[column.is_null().to_numpy()] = None  # pandas has several spellings of it
        return cells

    def numbers(self, positions: Sequence[int]) -> Array:
        whole = list(positions) == list(range(self.width))
        chosen = self.frame if whole else self.frame[:, list(positions)]
        kinds = set(chosen.schema.values())
        if len(kinds) == 1 and kinds.pop().is_numeric():
            array = np.asarray(chosen.to_native())  # shares the frame's memory where it can
            if array.dtype != object:
                return array
        columns = [self._exact(position) for position in positions]
        return np.array(columns, dtype=float).T

    def first_cells(self, position: int, count: int) -> Array:
        return FrameTable(self.frame[:count, [position]], named=False).cells(0)

    def factorized(self, position: int) -> tuple[list[Any], Array]:
        column = self.frame[:, position]
        if (
            not column.implementation.is_pandas()
            or column.dtype.is_numeric()
            or column.dtype.is_temporal()
        ):
            return super().factorized(position)
        places, seen = column.to_native().factorize()
        gaps = bool(places.min() < 0)
        return [None] * gaps + seen.tolist(), places + gaps

    def declared_order(self, position: int) -> Sequence[Any]:
        kind = self.frame[:, position].dtype  # pandas' ordered categories count as an Enum
        return kind.categories if isinstance(kind, nw.Enum) else ()

    def is_text(self, position: int) -> bool:
        kind = self.frame[:, position].dtype
        return kind not in (nw.Boolean, nw.Object) and self.kind(position) != "numbers"

    def kind(self, position: int) -> Kind:
        kind = self.frame[:, position].dtype
        if kind.is_numeric() or kind.is_temporal():
            return "numbers" if kind.is_numeric() else "dates"
        if kind in (nw.Boolean, nw.Categorical, nw.Enum):
            return "levels"
        if position not in self._kinds:
            some = self.frame[:, position].drop_nulls().head(2000).to_frame()
            self._kinds[position] = Table.kind(FrameTable(some, named=False), 0)
        return self._kinds[position]

    def is_censored(self, position: int) -> bool:
        return not self.frame[:, position].dtype.is_numeric() and super().is_censored(position)

    def with_columns(self, columns: Mapping[Column, Array]) -> Any:
        frame = _copied(self.frame)
        for key, cells in columns.items():
            name = key if isinstance(key, str) else frame.columns[key]
            old = None if isinstance(key, str) else frame[:, key]
            if old is not None and old.dtype in (nw.Categorical, nw.Enum):
                values = cells.tolist()
                new = old.scatter(
                    gaps := old.is_null().arg_true().to_list(), [values[g] for g in gaps]
                )
            else:
                if old is not None and old.dtype.is_integer() and (cells % 1 == 0).all():
                    cells = cells.astype(np.int64)
                given = cells.tolist() if cells.dtype == object else cells
                new = nw.new_series("new", given, backend=frame.implementation)
            frame = frame.with_columns(new.alias(name))
        return (frame[:, 0] if self._series and frame.shape[1] == 1 else frame).to_native()


def _copied(frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    """Polars' and Arrow's own clones share their buffers, which may be a caller's NumPy arrays."""
    if frame.implementation.is_pandas_like():
        return frame.clone()
    return frame[np.arange(len(frame))]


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
