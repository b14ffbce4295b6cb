"""Data that is gone through a part at a time: too large for memory, or spread over a cluster."""

import copy
import mmap
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError
from .._utils.lazy import lazy
from ..io import contents
from .array_table import ArrayTable
from .levels import count_cells
from .table import Census, Codes, Table

Result = TypeVar("Result")

_FEW = 200  # different cells in a column's first part, with which it may well hold levels


class ChunkedSource:
    """Parts that are opened here, in turn. Whatever is decided of a column rests on them all."""

    def __init__(
        self,
        parts: Sequence[Any],
        whole: Callable[[], Table],
        source: str | None = None,
        shared: bool = True,
    ) -> None:
        """`shared` is False if only this process can open the parts."""
        self.parts, self._whole, self.source, self.shared = parts, whole, source, shared
        self._codes: Codes | None = None
        self._census: list[Census] | None = None
        self._cells: dict[int, Counter[Any] | None] = {}

    def with_codes(self, codes: Codes) -> Self:
        other, before = copy.copy(self), self.head.codes
        vars(other).update(_codes=codes, head=self.head.with_codes(codes))
        other.head.chunks, other.head.census = other, other.census
        if _words(codes) != _words(before):  # which no longer count against a column of numbers
            other._census = None
        return other

    def whole(self) -> Table:
        """All the rows as one table."""
        return prepared(self._codes, None, self._whole())

    @property
    def numbered(self) -> bool:
        """Whether each part knows its `first_row`. Those of a text file know only their line."""
        return self.head.typed and not self.head.part

    @property
    def remote(self) -> bool:
        """Whether its rows are to stay on a cluster's workers."""
        return False

    def threads(self, n_jobs: int | None) -> int | None:
        """For each part's pass."""
        return n_jobs

    def joined(self, function: Callable[[Table], Array], like: Array) -> Any:
        """One array of the parts' results, whose rows are `like` these."""
        return np.concatenate([like, *self.map(function)])

    def opened(self, part: Any) -> Table:
        return part()

    def tables(self) -> Iterator[Table]:
        """Those that have rows. The next is read while one is in use."""
        with ThreadPoolExecutor(1) as reader:
            coming = None
            for part in [*self.parts, None]:
                ready, coming = coming, part is not None and reader.submit(self.opened, part)
                if ready and (table := ready.result()).n_rows:
                    yield prepared(self._codes, self.census, table)

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """For each part that has rows, in order."""
        return [function(table) for table in self.tables()]

    def _first(self) -> Table | None:
        return next((table for table in map(self.opened, self.parts) if table.n_rows), None)

    @lazy
    def head(self) -> Table:
        """The first rows, which answer for all of them."""
        if (table := self._first()) is None:
            raise DataError("the data is empty: it has no rows")
        table = prepared(self._codes, self.census, table)
        table.source, table.chunks = self.source, self
        return table

    def census(self) -> list[Census]:
        """It takes one scan, which also counts the cells in columns of text that have few."""
        if self._census is None:
            self._scan(text_only=True)
        assert self._census
        return self._census

    def count_cells(self, position: int) -> Counter[Any] | None:
        if position not in self._cells:
            self._scan(position)
        return self._cells[position]

    def _scan(self, *wanted: int, text_only: bool = False) -> None:
        head = self.head
        few = [at for at in range(head.width) if _has_few_cells(head, at, text_only)]
        counted = {*wanted, *few} - self._cells.keys()
        columns, cells = zip(*self.map(partial(_surveyed, counted)), strict=True)
        self._census = []
        for own in zip(*columns, strict=True):
            rows, forms, lows, highs = zip(*own, strict=True)
            ends = np.fmin.reduce(lows), np.fmax.reduce(highs)
            self._census.append(Census(sum(rows), sum(forms, Counter()), *ends))
        for at in counted:
            found = [own[at] for own in cells]
            self._cells[at] = None if None in found else sum(found, Counter())


def prepared(codes: Codes | None, census: Any, table: Table) -> Table:
    table = table.with_codes(codes or table.codes)
    table.census = census
    return table


def _words(codes: Codes) -> list[Any]:
    given = [*codes.everywhere, *(code for own in codes.by_column.values() for code in own)]
    return [code for code in given if isinstance(code, str)]


def _has_few_cells(table: Table, position: int, text_only: bool) -> bool:
    try:
        if isinstance(column := table.stored(position), np.ndarray):
            return not text_only and len(np.unique(column[:2000])) < _FEW
        return column.few(_FEW)
    except DataError:
        return False


def _surveyed(counted: set[int], table: Table) -> tuple[list[Census], dict[int, Any]]:
    table = prepared(None, None, table)
    columns = []
    for position, ends in enumerate(table.extremes(range(table.width)).T.tolist()):
        try:
            forms = table.forms(position)
        except DataError:  # such a column is refused only if it is asked for
            forms = Counter()
        columns.append(Census(table.n_rows, forms, *ends))
    return columns, {position: count_cells(table, position) for position in counted}


def head_of(source: Table | ChunkedSource) -> Table:
    return source.head if isinstance(source, ChunkedSource) else source


def release(array: Any) -> None:
    """Let a mapped file's pages go, or each one read would count against this process."""
    while (
        getattr(array, "mode", "r") != "c" and (array := getattr(array, "base", None)) is not None
    ):
        if isinstance(array, mmap.mmap) and sys.platform != "win32":
            array.madvise(mmap.MADV_DONTNEED)


def _rows_of(array: Any, start: int, stop: int) -> Table:
    release(array)
    table = ArrayTable(np.asarray(array[start:stop]))
    table.first_row = start
    return table


def from_mapped(array: Any) -> Table | ChunkedSource:
    """A memory-mapped array is used where it lies."""
    if array.size < contents.CHUNKED_FROM or array.ndim > 2:
        return ArrayTable(np.asarray(array))
    size = contents.PART_CELLS * len(array) // array.size + 1
    parts = [partial(_rows_of, array, start, start + size) for start in range(0, len(array), size)]
    return ChunkedSource(parts, partial(_rows_of, array, 0, len(array)))
