"""One view of whatever the user brought: columns by name, cells as numbers, rows by place."""

import copy
import difflib
import fnmatch
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from ..arrays import Array, side_by_side
from ..errors import DataError, counted, listed
from ..limits import MOST_LEVELS
from .numerals import bound, is_numeric
from .rows import number_rows

Column = str | int  # a name or a position

Kind = Literal["numbers", "levels", "dates"]

LARGEST = 1e150  # squares, and sums of squares, must not overflow


class Bounded(NamedTuple):
    """A column whose cells may be such as `<0.5`."""

    numbers: Array  # NaN in a cell such as `<LOD`
    sides: Array | None  # -1 or 1 where the value lies below or above its number; None if none does


class Aside(list[str]):
    """The cells of a line that is blank or a note, and so not one of a table's rows."""


class Table(ABC):
    """Rows and columns. `names` is None where the columns have none."""

    names: Sequence[str] | None = None
    source: str | None = None  # the file that it came from
    notes: tuple[str, ...] = ()  # what a user should know of how it was read
    # If it is one part of more: where it starts, which it is, and the levels of them all.
    first_row, part = 0, ""
    all_levels: Callable[[int], Any] | None = None
    n_rows: int
    width: int

    def __repr__(self) -> str:
        size = f"{counted(self.n_rows, 'row')} and {counted(self.width, 'column')}"
        return f"<a table of {size}{f': {listed(self.names)}' if self.names else ''}>"

    @abstractmethod
    def numbers(self, positions: Sequence[int]) -> Array:
        """These columns as a 2-D array, with NaN in missing cells. Text is an error."""

    @abstractmethod
    def cells(self, position: int) -> Array:
        """One column as it is, text included."""

    def is_text(self, position: int) -> bool:
        """Whether a column is something other than numbers, as opposed to numbers with a typo."""
        return False

    def bounded(self, position: int) -> Bounded:
        cells = self.cells(position)
        if cells.dtype.kind in "fiub":
            return Bounded(cells, None)
        if cells.dtype.kind in "cmM":
            kind = "complex numbers" if cells.dtype.kind == "c" else "dates or times"
            raise DataError(f"{self.column_name(position)} holds {kind}, not real numbers")
        numbers = np.empty(len(cells))
        sides = np.zeros(len(cells), np.int8)
        for row, cell in enumerate(cells.tolist()):
            number = cell
            if isinstance(cell, str):
                number, sides[row] = bound(cell)
            try:
                number = number.replace("_", "?") if isinstance(number, str) else number
                numbers[row] = np.nan if cell is None or cell == "" else float(number)
            except (TypeError, ValueError, OverflowError):
                what = "text, not a number" if isinstance(cell, str) else "not a number"
                self.refuse(row, position, f"{cell!r:.60} is {what}")
        return Bounded(numbers, sides if sides.any() else None)

    def is_censored(self, position: int) -> bool:
        return self.kind(position) == "numbers" and self.bounded(position).sides is not None

    def _exact(self, position: int) -> Array:
        numbers, sides = self.bounded(position)
        if sides is not None:
            cause = (
                "the cell is censored, such as <0.5; only a Censored family of one column takes it"
            )
            self.refuse(int((sides != 0).argmax()), position, cause)
        return numbers

    def dialect(self) -> tuple[str, str]:
        """The separator and the decimal mark with which to write its rows."""
        return ",", "."

    def written_rows(self) -> Iterator[list[str]]:
        """Each row's cells as text, with any `Aside` in its place."""

        def written(cell: Any) -> str:
            return "" if cell is None or cell != cell else str(cell)

        columns = [self.answers(position) for position in range(self.width)]
        for start in range(0, self.n_rows, 2**14):
            block = (column[start : start + 2**14] for column in columns)
            texts = (
                map(written, own if own.dtype.kind in "mMf" else own.tolist()) for own in block
            )
            yield from map(list, zip(*texts, strict=True))

    def answers(self, position: int) -> Array:
        """One column as the levels of an item."""
        return self.cells(position)

    def first_cells(self, position: int, count: int) -> Array:
        return self.cells(position)[:count]

    def factorized(self, position: int) -> tuple[list[Any], Array]:
        """The different `answers`, and each row's place among them. Past any limit, only some."""
        cells = self.answers(position)
        if cells.dtype.kind in "fiub":
            places, firsts = number_rows(cells[:, None])
            return list(cells[firsts[: MOST_LEVELS + 2]]), places
        found: dict[Any, int] = {}
        numbers = (found.setdefault(c if c == c else None, len(found)) for c in cells.tolist())
        places = np.fromiter(numbers, np.int32, len(cells))
        return list(found), places

    def declared_order(self, position: int) -> Sequence[Any]:
        """A column's levels, if its type puts them in an order."""
        return ()

    def kind(self, position: int) -> Kind:
        """Text that is mostly numbers is numbers, so that a typo among them is an error."""
        cells = self.cells(position)
        if cells.dtype.kind in "fiubcmM":
            return "dates" if cells.dtype.kind in "mM" else "numbers"
        some = [cell for cell in cells[:2000].tolist() if cell is not None]
        if some and all(hasattr(cell, "isoformat") for cell in some):
            return "dates"
        return "numbers" if is_numeric(map(str, some)) else "levels"

    @cached_property
    def known_levels(self) -> dict[int, Any]:
        """What `levels.distinct` has found, by position."""
        return {}

    def on_host(self) -> "Table":
        return self

    def with_columns(self, columns: Mapping[Column, Array]) -> Any:
        """A copy, in the form that the data came in, with columns replaced or added by name."""
        import pandas as pd

        names = self.names or range(self.width)
        frame = pd.DataFrame({at: self.answers(at) for at in range(self.width)})
        for at, column in frame.select_dtypes(float).items():  # a file's numbers are all floats
            if (column % 1 == 0).all() and column.abs().max() < 2**53:
                frame[at] = column.astype(np.int64)
        frame = frame.replace("", None).set_axis(list(names), axis=1)
        for key, cells in columns.items():
            frame[key if isinstance(key, str) else names[key]] = cells
        return frame

    def standing_for(self, columns: Sequence[Column]) -> "Table":
        """A bare array takes the names of a model's columns, in order."""
        named = all(isinstance(name, str) and not name.isdecimal() for name in columns)
        if self.names is not None or not named or len(columns) != self.width:
            return self
        table = copy.copy(self)
        table.names = list(map(str, columns))
        return table

    def key(self, position: int) -> Column:
        """How a model refers to a column."""
        return self.names[position] if self.names else position

    def row_name(self, row: Any) -> str:
        return f"row {self.first_row + row}{self.part}"

    def column_name(self, position: int) -> str:
        return f"column {self.names[position]!r}" if self.names else f"column {position}"

    def unclaimed(self, claimed: Sequence[Any]) -> list[int]:
        """The columns to model when none are named: all but those that `claimed` names."""
        taken = {self.find(column) for column in claimed if isinstance(column, str)}
        return [position for position in range(self.width) if position not in taken]

    def has(self, name: str) -> bool:
        return _loosely(name) in map(_loosely, self.names or ())

    def find(self, column: Column) -> int:
        """A column's position. Case and spacing matter only where they tell names apart."""
        if not isinstance(column, str):
            if not 0 <= column < self.width:
                raise DataError(f"no column {column}: the data has {counted(self.width, 'column')}")
            return column
        if self.names is None:
            if column.isdecimal():
                return self.find(int(column))
            raise DataError(f"no column {column!r}: the data has no column names")
        if self.names.count(column) == 1:
            return self.names.index(column)
        for spelled in str, _loosely:
            matches = [at for at, name in enumerate(self.names) if spelled(name) == spelled(column)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise DataError(f"{len(matches)} columns are named {column!r}; rename one")
        near = difflib.get_close_matches(column, self.names, n=1)
        hint = (
            f"did you mean {near[0]!r}?" if near else f"there are {listed(map(repr, self.names))}"
        )
        if "," in column and all(map(self.has, column.split(","))):
            hint = "give each column by itself"
        raise DataError(f"no column {column!r}; {hint}")

    def locate(self, columns: Sequence[Column], claimed: Sequence[Any] = ()) -> list[int]:
        """The positions of columns or patterns. A bare array stands for named ones, in order.

        A pattern passes over the columns that are named beside it, or `claimed` by an argument.
        """
        if self.names is None and all(isinstance(column, str) for column in columns):
            if len(columns) != self.width:
                raise DataError(
                    f"expected the columns {listed(map(repr, columns))}, "
                    f"but the data has {counted(self.width, 'unnamed column')}"
                )
            return list(range(self.width))
        matches = [self._matching(c) if isinstance(c, str) else [] for c in columns]
        named = [[] if own else [self.find(c)] for c, own in zip(columns, matches, strict=True)]
        taken = {self.find(c) for c in claimed if isinstance(c, str)}.union(*named)
        positions: list[int] = []
        for own, exact in zip(matches, named, strict=True):
            positions += exact or [at for at in own if at not in taken]
            taken.update(own)
        if columns and not positions:
            raise DataError(f"other arguments take all the columns that match {listed(columns)}")
        if len(set(positions)) < len(positions):
            raise DataError(f"a column is listed twice in {listed(map(repr, columns))}")
        return positions

    def _matching(self, pattern: str) -> list[int]:
        """The columns that a pattern such as "q*" stands for, unless one has that very name."""
        if not set(pattern) & set("*?[") or self.has(pattern):
            return []
        names = enumerate(map(str.casefold, self.names or ()))
        return [at for at, name in names if fnmatch.fnmatchcase(name, pattern.casefold())]

    def refuse(self, row: int, position: int, cause: str) -> NoReturn:
        raise DataError(f"{self.column_name(position)}, {self.row_name(row)}: {cause}")

    def require(self, good: Any, values: Any, positions: Sequence[int], cause: str) -> None:
        """Refuse the first cell of `values` that is not `good`. `cause` may quote it with {}."""
        if not good.all():
            row, column = divmod(int((~good * 1).argmax()), len(positions))
            value = values.reshape(-1, len(positions))[row, column]
            self.refuse(row, positions[column], cause.format(f"{float(value):g}"))

    def finite_numbers(self, positions: Sequence[int]) -> tuple[Array, Any]:
        """Numbers that are safe to compute with, and a mask of the missing cells, if any."""
        values = self.numbers(positions)
        if float(values.min()) >= -LARGEST and float(values.max()) <= LARGEST:
            return values, None
        present = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if max(map(abs, map(float, present))) > LARGEST:
            self.require(abs(values) != np.inf, values, positions, "{} is infinite")
            too_large = f"{{}} is beyond the limit of ±{LARGEST:g}; rescale the column"
            self.require(~(abs(values) > LARGEST), values, positions, too_large)
        return values, values != values

    def host_numbers(self, positions: Sequence[int]) -> tuple[Array, Any]:
        return self.on_host().finite_numbers(positions)


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class ArrayTable(Table):
    """A list or an array. Numeric arrays are used where they lie, in their own type."""

    def __init__(self, array: Any) -> None:
        if array.ndim not in (1, 2):
            raise DataError(f"data must have 1 or 2 dimensions, not the shape {tuple(array.shape)}")
        self.array = array[:, None] if array.ndim == 1 else array
        self._shape = array.shape
        self.n_rows, self.width = self.array.shape

    def cells(self, position: int) -> Array:
        return self.array[:, position]

    def numbers(self, positions: Sequence[int]) -> Array:
        if self.array.dtype.kind not in "fiub":
            return np.column_stack([self._exact(at) for at in positions])
        return self._chosen(positions)

    def with_columns(self, columns: Mapping[Column, Array]) -> Any:
        added = [cells for key, cells in columns.items() if isinstance(key, str)]
        array = np.array(self.array, np.result_type(self.array, *columns.values()))
        for key, cells in columns.items():
            if not isinstance(key, str):
                array[:, key] = cells
        return np.column_stack([array, *added]) if added else array.reshape(self._shape)

    def _chosen(self, positions: Sequence[int]) -> Array:
        return self.array if positions == list(range(self.width)) else self.array[:, positions]


class Overlay(Table):
    """A table with other numbers in one of its columns, or in one more that has a `name`."""

    def __init__(
        self, table: Table, position: int, numbers: Array, name: str | None = None
    ) -> None:
        self._table = table
        self._position = position
        self._numbers = numbers
        self.names = table.names if name is None else [*(table.names or ()), name]
        self.n_rows = table.n_rows
        self.width = max(table.width, position + 1)

    def row_name(self, row: Any) -> str:
        return self._table.row_name(row)

    def unclaimed(self, claimed: Sequence[Any]) -> list[int]:
        return self._table.unclaimed(claimed)

    def bounded(self, position: int) -> Bounded:
        own = position == self._position
        return Bounded(self._numbers, None) if own else self._table.bounded(position)

    def is_text(self, position: int) -> bool:
        return position != self._position and self._table.is_text(position)

    def kind(self, position: int) -> Kind:
        return "numbers" if position == self._position else self._table.kind(position)

    def cells(self, position: int) -> Array:
        return self._numbers if position == self._position else self._table.answers(position)

    def numbers(self, positions: Sequence[int]) -> Array:
        if self._position not in positions:
            return self._table.numbers(positions)
        own = (self._numbers if at == self._position else self.numbers([at]) for at in positions)
        return side_by_side(list(own))
