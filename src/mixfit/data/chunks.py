"""Data that is gone through a chunk at a time: too large for memory, or spread over a cluster."""

import copy
import mmap
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from .._utils import Array, DataError
from .._utils.lazy import lazy
from ..io import contents
from ..io.contents import Cell
from .array_table import ArrayTable
from .levels import count_cells
from .table import Census, Codes, Table, TakeCensus
from .tally import Tally

Result = TypeVar("Result")
_Cells = Counter[Cell] | None  # how often each is in a column, unless there are too many
_Survey = tuple[list[Census], dict[int, _Cells]]

_FEW = 200  # different cells in a column's first chunk, with which it may well hold levels


class ChunkedSource:
    """Chunks that are opened here, in turn. Every decision about a column uses them all."""

    def __init__(
        self,
        chunks: Sequence[Any],
        whole: Callable[[], Table],
        source: str | None = None,
        shared: bool = True,
    ) -> None:
        """`shared` is False if only this process can open the chunks."""
        self.chunks, self._whole, self.source, self.shared = chunks, whole, source, shared
        self._heads = chunks  # in which the first rows are looked for
        self._codes: Codes | None = None
        self._census: list[Census] | None = None
        self._cells: dict[int, _Cells] = {}
        self.tallied = False  # whether a census is to tally the numbers, which saves a later scan

    def with_codes(self, codes: Codes) -> Self:
        other, before = copy.copy(self), self.head.codes
        vars(other).update(_codes=codes, head=self.head.with_codes(codes))
        other.head.chunked_source, other.head.census = other, other.census
        if _words(codes) != _words(before):  # which no longer count against a column of numbers
            other._census = None
        return other

    def whole(self) -> Table:
        """All the rows as one table."""
        return prepared(self._codes, None, self._whole())

    @property
    def numbered(self) -> bool:
        """Whether each chunk knows its `first_row`. Those of a text file know only their line."""
        return self.head.typed and not self.head.part

    @property
    def remote(self) -> bool:
        """Whether its rows are to stay on a cluster's workers."""
        return False

    def threads(self, n_jobs: int | None) -> int | None:
        """The threads for each chunk's pass."""
        return n_jobs

    def joined(self, function: Callable[[Table], Array], like: Array) -> Any:
        """One array of the chunks' results, whose rows are `like` these."""
        return np.concatenate([like, *self.map(function)])

    def opened(self, chunk: Any) -> Table:
        return chunk()

    def tables(self) -> Iterator[Table]:
        """Those that have rows. The next is read while one is in use."""
        with ThreadPoolExecutor(1) as reader:
            coming = None
            for chunk in [*self.chunks, None]:
                ready, coming = coming, chunk is not None and reader.submit(self.opened, chunk)
                if ready and (table := ready.result()).n_rows:
                    yield prepared(self._codes, self.census, table)

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """For each chunk that has rows, in order."""
        return [function(table) for table in self.tables()]

    def reduce(
        self, function: Callable[[Table], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        """The sum of the chunks' results, which are not all kept at once."""
        return reduce(add, self.map(function) if self.remote else map(function, self.tables()))

    def _first(self) -> Table | None:
        return next((table for table in map(self.opened, self._heads) if table.n_rows), None)

    @lazy
    def head(self) -> Table:
        """The first chunk that has rows. It answers questions about the columns of them all."""
        if (table := self._first()) is None:
            raise DataError("the data is empty: it has no rows")
        table = prepared(self._codes, self.census, table)
        table.source, table.chunked_source = self.source, self
        return table

    def census(self) -> list[Census]:
        """It takes one scan, which also counts the cells in columns of text that have few."""
        if self._census is None:
            self._scan(text_only=True)
        assert self._census
        return self._census

    def count_cells(self, position: int) -> _Cells:
        if position not in self._cells:
            self._scan(position)
        return self._cells[position]

    def _scan(self, *wanted: int, text_only: bool = False) -> None:
        head = self.head
        few = [at for at in range(head.width) if _has_few_cells(head, at, text_only)]
        counted = {*wanted, *few} - self._cells.keys()
        self._census, cells = self.reduce(partial(_surveyed, counted, self.tallied), _both)
        self._cells |= cells


def prepared(codes: Codes | None, census: TakeCensus | None, table: Table) -> Table:
    table = table.with_codes(codes or table.codes)
    table.census = census
    return table


def _words(codes: Codes) -> list[str]:
    given = chain(codes.everywhere, *codes.by_column.values())
    return [code for code in given if isinstance(code, str)]


def _has_few_cells(table: Table, position: int, text_only: bool) -> bool:
    try:
        if isinstance(column := table.stored(position), np.ndarray):
            return not text_only and len(np.unique(column[:2000])) < _FEW
        return column.few(_FEW)
    except DataError:
        return False


def _surveyed(counted: set[int], tallied: bool, table: Table) -> _Survey:
    table = prepared(None, None, table)
    columns = []
    for position, ends in enumerate(table.extremes(range(table.width)).T.tolist()):
        try:
            forms = table.forms(position)
        except DataError:  # such a column is refused only if it is asked for
            forms = Counter()
        column = Census(table.n_rows, forms, *ends)
        if tallied and not np.isnan(column.low):
            marks = frozenset([table.mark(position)])
            column = column._replace(tally=Tally.of(table, position), marks=marks)
        columns.append(column)
    return columns, {position: count_cells(table, position) for position in counted}


def _both(one: _Survey, other: _Survey) -> _Survey:
    pairs = ((at, cells, other[1][at]) for at, cells in one[1].items())
    cells = {at: None if a is None or b is None else a + b for at, a, b in pairs}
    return list(map(Census.plus, one[0], other[0])), cells


def head_of(source: Table | ChunkedSource) -> Table:
    return source.head if isinstance(source, ChunkedSource) else source


def over_chunks(
    table: Table, function: Callable[[Table], Result], add: Callable[[Result, Result], Result]
) -> Result:
    """A function of a table or, if that is the head of chunks, its sum over them all."""
    source = table.chunked_source
    return source.reduce(function, add) if source else function(table)


def release(array: object) -> None:
    """Let a mapped file's pages go, or each one read would count against this process."""
    while array is not None and getattr(array, "mode", "r") != "c":  # "c" may hold unsaved edits
        array = getattr(array, "base", None)
        if isinstance(array, mmap.mmap) and sys.platform != "win32":
            array.madvise(mmap.MADV_DONTNEED)


def _rows_of(array: Array, start: int, stop: int) -> Table:
    release(array)
    table = ArrayTable(np.asarray(array[start:stop]))
    table.first_row = start
    return table


def from_mapped(array: Array) -> Table | ChunkedSource:
    """A memory-mapped array is never copied whole."""
    if array.size < contents.CHUNKED_FROM or array.ndim > 2:
        return ArrayTable(np.asarray(array))
    size = contents.CHUNK_CELLS * len(array) // array.size + 1
    chunks = [partial(_rows_of, array, start, start + size) for start in range(0, len(array), size)]
    return ChunkedSource(chunks, partial(_rows_of, array, 0, len(array)))
