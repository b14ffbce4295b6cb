"""Parts that have been read once, and are kept as rows for the passes: on disk, or on workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from .parted import Parted, Result, release
from .rows import Rows
from .table import Table
from .text_file import Scratch

Digest = TypeVar("Digest")

_KEPT_BYTES = 2**16  # a part this small stays in memory, as merged repeats often are
_CERTAIN = 2000  # about so many of a sample's rows are the columns' extremes
_LABELLED = 400


class Held:
    """Rows in a temporary folder, from which they are mapped a part at a time."""

    def __init__(self) -> None:
        self._scratch, self._parts = Scratch(), list[tuple[Array | Path | None, ...]]()

    def add(self, rows: Rows) -> None:
        self._parts.append(tuple(map(self._stored, (rows.values, rows.weights, rows.labels))))

    def _stored(self, array: Array | None) -> Array | Path | None:
        if array is None or _is_mapped(array):
            return array
        if array.nbytes < _KEPT_BYTES:
            return array.copy()
        with (path := self._scratch.new()).open("wb") as file:
            np.save(file, array)
        return path

    def __iter__(self) -> Iterator[Rows]:
        for part in self._parts:
            arrays: Any = [np.asarray(np.load(a, "r")) if isinstance(a, Path) else a for a in part]
            yield Rows(*arrays)
            release(arrays[0])


def _is_mapped(array: Any) -> bool:
    while not isinstance(array, np.memmap | None):
        array = getattr(array, "base", None)
    return array is not None


class HeldRemotely:
    """Rows in the workers' memory. Dask makes them again if a worker is lost."""

    def __init__(self, tasks: list[Any]) -> None:
        self._tasks = tasks

    def map(self, function: Callable[[Rows], Result]) -> list[Result]:
        from distributed import futures_of, get_client

        client = get_client()
        return client.gather(client.map(function, futures_of(self._tasks), pure=False))


def hold(
    source: Parted, prepare: Callable[[Table], tuple[Rows, Digest]]
) -> tuple[Held | HeldRemotely, list[Digest]]:
    """Go through the parts once. Their rows are kept, and their digests returned."""
    if not source.remote:
        held, digests = Held(), []
        for rows, digest in map(prepare, source.tables()):
            digests.append(digest)
            if len(rows):
                held.add(rows)
        return held, digests
    import dask

    from .cluster import Tasks, task

    assert isinstance(source, Tasks)
    prepared = source.each(prepare)
    kept, found = ([task(partial(_picked, place), own) for own in prepared] for place in (0, 1))
    both = dask.persist(*kept, *found)
    digests = dask.compute(*both[len(kept) :])
    tasks = [
        own
        for own, digest in zip(both, digests, strict=False)
        if digest is not None and digest.n_rows
    ]
    return HeldRemotely(tasks), [digest for digest in digests if digest is not None]


def _picked(place: int, results: list[Any]) -> Any:
    return results[0][place] if results else None


@dataclass(frozen=True)
class Sampled(Rows):
    """A weighted sample that stands for held rows wherever a pass is not needed."""

    held: Held | HeldRemotely = field(kw_only=True)
    partial: bool = field(kw_only=True)  # False if it has every row

    @property
    def is_sample(self) -> bool:
        return self.partial


def sample_of(rows: Rows, parts: int, size: int) -> tuple[Array, Array]:
    """The places of one part's share of a sample, and weights that add to the part's own.

    Extreme rows and some labelled ones are sure of a place, so that rare groups are seen.
    """
    n, d = rows.values.shape
    weights, quota = rows.weights_or_ones().copy(), size // parts + 100
    if n <= quota:
        return np.arange(n), weights
    # In interleaved sets, so that the rows of a group that lie together fall in different ones.
    count = min(max(_CERTAIN // (2 * d * parts), 8 if d < 50 else 1), n)
    certain = [np.arange(n - n % count, n)]
    for column in rows.values.T[: _CERTAIN // 2]:
        gaps = np.isnan(column.min()) or not weights.all()
        for pick, never in (np.argmin, np.inf), (np.argmax, -np.inf):
            own = np.where((column == column) & (weights > 0), column, never) if gaps else column
            certain.append(
                pick(own[: n - n % count].reshape(-1, count), axis=0) * count + np.arange(count)
            )
    for label in range(0 if rows.labels is None else rows.labels.max() + 1):
        certain.append(np.flatnonzero(rows.labels == label)[: _LABELLED // parts + 5])
    places = np.unique(np.concatenate(certain))
    own, weights[places] = weights[places], 0
    total, rng = weights.cumsum(), np.random.default_rng(n)
    scale = total[-1] / quota
    drawn = total.searchsorted((np.arange(quota) + rng.random(quota)) * scale, "right").clip(
        max=n - 1
    )
    drawn, repeats = np.unique(drawn, return_counts=True)
    places, weights = np.r_[places, drawn], np.r_[own, repeats * scale]
    return places[weights > 0], weights[weights > 0]
