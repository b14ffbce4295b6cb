"""Dask collections, and any chunks that a Dask cluster is to hold. Importing this loads Dask."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from .._utils import Array, DataError
from .chunks import ChunkedSource, Result, prepared
from .sources import in_memory
from .table import Table

_HEAD_ROWS = 40_000


def task(function: Callable[..., object], *arguments: object) -> Delayed:
    """Its key is random: hashing the arguments would take longer than most passes."""
    return dask.delayed(function, pure=False, traverse=False)(*arguments)


def _as_table(block: Any, first_row: int, name: str, most: int | None = None) -> Table:
    table = in_memory(block[:most] if isinstance(block, np.ndarray) else block.iloc[:most])
    table.first_row, table.part = first_row, name
    return table


def _unless_empty(function: Callable[[Table], Result], *known: Any) -> list[Result]:
    return [function(table)] if (table := prepared(*known)).n_rows else []


class Tasks(ChunkedSource):
    """Chunks that are Dask tasks. They stay on a client's workers, or else come in turn."""

    collection: Any = None

    @classmethod
    def of(cls, collection: Any) -> "Tasks":
        """A Dask array, DataFrame or Series."""
        if hasattr(collection, "chunks"):
            collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
            blocks = list(np.ravel(collection.to_delayed()))
            starts = np.cumsum([0, *collection.chunks[0]])
        else:
            blocks, starts = list(collection.to_delayed()), np.array([np.nan])
        placed = not np.isnan(starts[-1])  # else rows are counted within each partition
        places = [
            (block, int(starts[at]), "") if placed else (block, 0, f" of partition {at}")
            for at, block in enumerate(blocks)
        ]
        tasks = cls([task(_as_table, *place) for place in places], partial(_computed, collection))
        tasks._heads = [task(_as_table, *place, _HEAD_ROWS) for place in places]
        tasks.collection = collection
        return tasks

    @classmethod
    def sharing(cls, source: Table | ChunkedSource) -> "Tasks":
        """The workers open a large file's chunks themselves, so must see it at the same path."""
        if not isinstance(source, ChunkedSource):
            whole = partial(_itself, source)
            source = ChunkedSource([whole], whole, source.source)
        if not source.shared:
            raise DataError(f"workers cannot open {source.source}: save it unpacked, and in UTF-8")
        tasks = cls([task(chunk) for chunk in source.chunks], source.whole, source.source)
        vars(tasks)["_first"] = source._first
        return tasks

    @property
    def remote(self) -> bool:
        distributed = sys.modules.get("distributed")  # whoever has a client has imported it
        try:
            return bool(distributed and distributed.get_client())
        except ValueError:
            return False

    def opened(self, chunk: Delayed) -> Table:
        return chunk.compute()

    def each(self, function: Callable[[Table], Result]) -> list[Delayed]:
        """For each chunk, a task that gives a list of the result, or an empty one."""
        census = self._census and partial(_itself, self._census)
        work = partial(_unless_empty, function, self._codes, census)
        return [task(work, chunk) for chunk in self.chunks]

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        return [result for found in dask.compute(*self.each(function)) for result in found]

    def threads(self, n_jobs: int | None) -> int:
        return 1

    def joined(self, function: Callable[[Table], Array], like: Array) -> Any:
        """A lazy Dask array."""
        import dask.array as da

        sizes = getattr(self.collection, "chunks", [[np.nan] * len(self.chunks)])[0]
        blocks = (task(_or, results, like) for results in self.each(function))
        shapes = [(size, *like.shape[1:]) for size in sizes]
        pairs = zip(blocks, shapes, strict=True)
        return da.concatenate([da.from_delayed(*pair, like.dtype) for pair in pairs])


def _or(results: list[Result], empty: Result) -> Result:
    return results[0] if results else empty


def _itself(value: Result) -> Result:
    return value


def _computed(collection: Any) -> Table:
    return _as_table(collection.compute(), 0, "")
