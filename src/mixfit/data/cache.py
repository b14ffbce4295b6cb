"""Chunks that have been read once, and are kept as rows for the passes: on disk, or on workers."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from .._utils import Array
from ..io.store import Store
from . import sampling
from .chunks import ChunkedSource, Result, release
from .rows import Rows
from .table import Table

Digest = TypeVar("Digest")

_KEPT_BYTES = 2**16  # a chunk this small stays in memory, as merged repeats often are
_CERTAIN = 2000  # about so many of a sample's rows are the columns' extremes
_LABELLED = 400  # and so many have each known label


class _Place(NamedTuple):
    """Where an array lies in a file."""

    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    order: Literal["C", "F"]


class CachedChunks:
    """Rows in a temporary file, from which they are mapped a chunk at a time."""

    def __init__(self) -> None:
        self._store = Store()
        self._chunks = list[tuple[Array | _Place | None, ...]]()

    def add(self, rows: Rows) -> None:
        self._chunks.append(tuple(map(self._stored, (rows.values, rows.weights, rows.labels))))

    def _stored(self, array: Array | None) -> Array | _Place | None:
        if array is None or _is_mapped(array):
            return array
        if array.nbytes < _KEPT_BYTES:
            return array.copy()
        order: Literal["C", "F"] = "F" if array.flags.f_contiguous else "C"
        with self._store.open() as file:
            offset = file.seek(-(-file.seek(0, os.SEEK_END) // 64) * 64)  # aligned for the kernels
            file.write(array.ravel(order).data)
            file.flush()
        return _Place(offset, array.dtype, array.shape, order)

    def _mapped(self, place: Array | _Place | None) -> Any:
        if not isinstance(place, _Place):
            return place
        with self._store.open() as file:
            return np.asarray(np.memmap(file, place.dtype, "r", place.offset, *place[2:]))

    def map(self, function: Callable[[Rows], Result]) -> Iterator[Result]:
        for chunk in self._chunks:
            arrays = list(map(self._mapped, chunk))
            yield function(Rows(*arrays))
            release(arrays[0])


def _is_mapped(array: object) -> bool:
    while not isinstance(array, np.memmap | None):
        array = getattr(array, "base", None)
    return array is not None


class RemoteChunks:
    """Rows in the workers' memory. Dask makes them again if a worker is lost."""

    def __init__(self, tasks: list[Any]) -> None:
        self._tasks = tasks

    def map(self, function: Callable[[Rows], Result]) -> list[Result]:
        """In the chunks' order. A task costs the scheduler time, so each thread gets only one."""
        from distributed import futures_of, get_client

        client, chunks = get_client(), futures_of(self._tasks)
        owners, threads = client.who_has(chunks), client.nthreads()
        by_worker = defaultdict(list)
        for place, chunk in enumerate(chunks):  # one that was lost goes by itself
            by_worker[next(iter(owners.get(chunk.key, ())), place)].append((place, chunk))
        batches = [
            local[first::count]
            for worker, local in by_worker.items()
            for count in [min(threads.get(worker, 1), len(local))]
            for first in range(count)
        ]
        done = client.gather(client.map(partial(_for_each, function), batches, pure=False))
        results = dict(chain.from_iterable(done))
        return [results[place] for place in range(len(chunks))]


def _for_each(
    function: Callable[[Rows], Result], chunks: list[tuple[int, Rows]]
) -> list[tuple[int, Result]]:
    return [(place, function(rows)) for place, rows in chunks]


def cache_chunks(
    source: ChunkedSource, prepare: Callable[[Table], tuple[Rows, Digest]]
) -> tuple[CachedChunks | RemoteChunks, list[Digest]]:
    """Go through the chunks once. Their rows are kept, and their digests returned."""
    if not source.remote:
        cached, digests = CachedChunks(), []
        for rows, digest in map(prepare, source.tables()):
            digests.append(digest)
            if len(rows):
                cached.add(rows)
        return cached, digests
    import dask

    from .cluster import Tasks, task

    assert isinstance(source, Tasks)
    prepared = source.each(prepare)
    kept, found = ([task(partial(_picked, place), chunk) for chunk in prepared] for place in (0, 1))
    both = dask.persist(*kept, *found)
    digests = dask.compute(*both[len(kept) :])
    pairs = [pair for pair in zip(both, digests, strict=False) if pair[1] is not None]
    tasks = [chunk for chunk, digest in pairs if digest.n_rows]
    return RemoteChunks(tasks), [digest for _, digest in pairs]


def _picked(place: int, results: list[Any]) -> Any:
    return results[0][place] if results else None


@dataclass(frozen=True)
class Sampled(Rows):
    """A weighted sample that stands for cached rows wherever a pass is not needed."""

    cached: CachedChunks | RemoteChunks = field(kw_only=True)
    partial: bool = field(kw_only=True)  # False if it has every row
    scale: float = field(default=1.0, kw_only=True)  # by which the cached weights are multiplied

    @property
    def is_sample(self) -> bool:
        return self.partial


def for_each_chunk(rows: Rows, function: Callable[[Rows], Result]) -> Iterable[Result]:
    """Apply a function to all the rows that these are, or stand for."""
    if not isinstance(rows, Sampled):
        return [function(rows)]
    return rows.cached.map(partial(_on_scaled, function, rows.scale))


def _on_scaled(function: Callable[[Rows], Result], scale: float, rows: Rows) -> Result:
    return function(rows if scale == 1 else replace(rows, weights=scale * rows.weights_or_ones()))


def sample_of(rows: Rows, chunks: int, size: int) -> tuple[Array, Array]:
    """The places of a sample's rows from one chunk, and weights that add to the chunk's.

    Extreme rows and some labelled ones are sure of a place, so that rare groups are seen.
    """
    n, d = rows.values.shape
    quota = size // chunks + 100
    if n <= quota:
        return np.arange(n), rows.weights_or_ones()
    count = max(_CERTAIN // (2 * d * chunks), 8 if d < 50 else 1)
    sure = [_extremes(column, rows.weights, count) for column in rows.values.T[: _CERTAIN // 2]]
    rng = np.random.default_rng(n)
    drawn = sampling.stratified(rows, quota, rng)
    sure.append(sampling.labelled(rows, _LABELLED // chunks + 5, rng))
    return sampling.representing(rows, np.unique(np.concatenate(sure)), drawn)


def _extremes(column: Array, weights: Array | None, count: int) -> Array:
    """The places of about the `count` lowest and highest values."""
    if weights is not None and not weights.all():
        column = np.where(weights > 0, column, np.nan)
    # Interleaved sets, so that the rows of a group that lie together fall in different ones.
    width = min(max(count, 1024), len(column))
    sets = column[: len(column) // width * width].reshape(-1, width)
    last = sets.size + np.argsort(column[sets.size :])[: np.isfinite(column[sets.size :]).sum()]
    places = [last[:count], last[-count:]]
    for pick, sign in (np.fmin, 1.0), (np.fmax, -1.0):
        ends = pick.reduce(sets)
        chosen = np.argsort(sign * ends)[:count]
        places.append((sets[:, chosen] == ends[chosen]).argmax(axis=0) * width + chosen)
    return np.concatenate(places)
