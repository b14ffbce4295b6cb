"""Data that is gone through a part at a time: too large for memory, or spread over a cluster."""

import mmap
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import DataError
from ..limits import MOST_LEVELS
from .levels import count_levels
from .table import ArrayTable, Table

Result = TypeVar("Result")

PARTED_FROM = 2**24  # cells
PART_CELLS = 2**23


class Parted:
    """Parts that are opened here, in turn. `whole` loads them all as one table."""

    def __init__(
        self,
        parts: Sequence[Any],
        whole: Callable[[], Table],
        source: str | None = None,
        owner: object = None,
    ) -> None:
        self.parts, self.whole, self.source = parts, whole, source
        self._levels: dict[int, Counter[Any]] = {}
        self._owner = owner  # of the temporary files that the parts are in

    @property
    def numbered(self) -> bool:
        """Whether each part knows its `first_row`. Those of a text file know only their line."""
        return not hasattr(self.head, "continued") and not self.head.part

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
        return (table for table in map(self.opened, self.parts) if table.n_rows)

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """For each part that has rows, in order."""
        return [function(table) for table in self.tables()]

    def _first(self) -> Table | None:
        return next(self.tables(), None)

    @cached_property
    def head(self) -> Table:
        """The first rows, which say what the columns are. Levels are those of all the rows."""
        if (table := self._first()) is None:
            raise DataError("the data is empty: it has no rows")
        table.source, table.all_levels = self.source, self._count_levels
        return table

    def _count_levels(self, position: int) -> Counter[Any]:
        """One scan serves every column that starts with few values."""
        if position not in self._levels:
            head = self.head
            few = {
                at for at in range(head.width) if _has_few_values(head, at)
            } - self._levels.keys()
            keys = {at: head.key(at) for at in {position, *few}}
            found = self.map(partial(_counted, keys))
            self._levels |= {at: sum((own[at] for own in found), Counter()) for at in keys}
        return self._levels[position]


def _has_few_values(table: Table, position: int) -> bool:
    try:
        return len(set(map(str, table.answers(position)[:2000].tolist()))) < 200
    except DataError:
        return False


def _counted(keys: dict[int, Any], table: Table) -> dict[int, Counter[Any]]:
    """A column that turns out to have too many values is refused only if it is asked for."""
    counts: dict[int, Counter[Any]] = {}
    for position, key in keys.items():
        try:
            counts[position] = count_levels(table, table.find(key))
        except DataError:
            counts[position] = Counter(range(MOST_LEVELS + 1))
    return counts


def head_of(source: Table | Parted) -> Table:
    return source.head if isinstance(source, Parted) else source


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


def from_mapped(array: Any) -> Table | Parted:
    """A memory-mapped array is used where it lies."""
    if array.size < PARTED_FROM or array.ndim > 2:
        return ArrayTable(np.asarray(array))
    size = PART_CELLS * len(array) // array.size + 1
    parts = [partial(_rows_of, array, start, start + size) for start in range(0, len(array), size)]
    return Parted(parts, partial(_rows_of, array, 0, len(array)))
