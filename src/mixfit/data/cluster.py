"""Dask collections, and any parts that a Dask cluster is to hold. Importing this loads Dask."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError
from .chunks import ChunkedSource, Result, prepared
from .sources import in_memory
from .table import Table

_HEAD_ROWS = 40_000


def has_client() -> bool:
    if "distributed" not in sys.modules:
        return False
    try:
        return bool(sys.modules["distributed"].get_client())
    except ValueError:
        return False


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Nothing is hashed for a name, which would take longer than most passes."""
    return dask.delayed(function, pure=False, traverse=False)(*arguments)


def _as_table(block: Any, first_row: int, part: str, most: int | None = None) -> Table:
    table = in_memory(block[:most] if isinstance(block, np.ndarray) else block.iloc[:most])
    table.first_row, table.part = first_row, part
    return table


def _unless_empty(function: Callable[[Table], Result], *known: Any) -> list[Result]:
    return [function(table)] if (table := prepared(*known)).n_rows else []


class Tasks(ChunkedSource):
    """Parts that are Dask tasks. With a client they stay on its workers; else they come in turn."""

    collection: Any = None
    _heads: Sequence[Any] = ()

    @classmethod
    def of(cls, collection: Any) -> "Tasks":
        """A Dask array, DataFrame or Series."""
        if hasattr(collection, "chunks"):
            collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
            blocks = list(np.ravel(collection.to_delayed()))
            starts = np.cumsum([0, *collection.chunks[0]])
        else:
            blocks, starts = list(collection.to_delayed()), np.array([np.nan])
        places = [
            (0, f" of partition {place}") if np.isnan(starts[-1]) else (int(starts[place]), "")
            for place in range(len(blocks))
        ]
        pairs = list(zip(blocks, places, strict=True))
        tasks = cls(
            [task(_as_table, block, *place) for block, place in pairs],
            partial(_computed, collection),
        )
        tasks._heads = [task(_as_table, block, *place, _HEAD_ROWS) for block, place in pairs]
        tasks.collection = collection
        return tasks

    @classmethod
    def sharing(cls, source: Table | ChunkedSource) -> "Tasks":
        """The workers open a large file's parts themselves, and so must see it at the same path."""
        if not isinstance(source, ChunkedSource):
            source = ChunkedSource(
                [partial(_itself, source)], partial(_itself, source), source.source
            )
        if not source.shared:
            raise DataError(f"workers cannot open {source.source}: save it unpacked, and in UTF-8")
        tasks = cls([task(part) for part in source.parts], source.whole, source.source)
        vars(tasks)["_first"] = source._first
        return tasks

    @property
    def remote(self) -> bool:
        return has_client()

    def opened(self, part: Any) -> Table:
        return part.compute()

    def _first(self) -> Table | None:
        return next((table for table in map(self.opened, self._heads) if table.n_rows), None)

    def each(self, function: Callable[[Table], Result]) -> list[Any]:
        """For each part, a task that gives a list of the result, or an empty one."""
        census = self._census and partial(_itself, self._census)
        work = partial(_unless_empty, function, self._codes, census)
        return [task(work, part) for part in self.parts]

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        return [result for own in dask.compute(*self.each(function)) for result in own]

    def threads(self, n_jobs: int | None) -> int:
        return 1

    def joined(self, function: Callable[[Table], Array], like: Array) -> Any:
        """A lazy Dask array."""
        import dask.array as da

        sizes = getattr(self.collection, "chunks", [[np.nan] * len(self.parts)])[0]
        blocks = (task(_or, own, like) for own in self.each(function))
        pairs = zip(blocks, sizes, strict=True)
        return da.concatenate(
            [da.from_delayed(b, (n, *like.shape[1:]), like.dtype) for b, n in pairs]
        )


def _or(results: list[Any], empty: Any) -> Any:
    return results[0] if results else empty


def _itself(value: Any) -> Any:
    return value


def _computed(collection: Any) -> Table:
    return _as_table(collection.compute(), 0, "")
