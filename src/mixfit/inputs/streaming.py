"""The inputs of a fit whose data comes in chunks. Each is read once, and adds to a sample."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError, on_host
from ..data import UNKNOWN, ArrayTable, Rows, Table
from ..data.arguments import read_labels
from ..data.cache import CachedChunks, RemoteChunks, Sampled, cache_chunks, sample_of
from ..data.chunks import ChunkedSource
from ..data.taken import Taken
from ..data.weights import Weighing
from ..families import Family
from ..families.composite.base import parts_of
from ..families.options import saved_options
from ..mixture import Names
from .base import Inputs, read_rows
from .options import DataOptions, PerRow

_SAMPLE_VALUES, _FEWEST, _MOST = 2**22, 20_000, 400_000


def has_row_arrays(source: ChunkedSource, family: Family, *arguments: PerRow) -> bool:
    """Whether an array has a value for each row, which the chunks cannot be matched to.

    Weights and labels can be, if the chunks know where they start.
    """
    found = (
        any(isinstance(option, np.ndarray) for option in saved_options(family).values())
        or any(has_row_arrays(source, part) for part in parts_of(family))
        or (any(not isinstance(given, str | None) for given in arguments) and not source.numbered)
    )
    if found and source.remote:
        raise DataError(
            "on a cluster, give each argument that has a value for each row as a column"
        )
    return found


class Digest(NamedTuple):
    """What is known of a chunk, beside its rows."""

    sample: Rows
    places: Array  # of the sample's rows in the chunk
    n_rows: int
    n_empty: int
    empty_names: list[str]
    notes: tuple[str, ...]
    weighing: Weighing | None
    taken: Taken


class Reader(NamedTuple):
    """How to read a chunk. It travels to the workers."""

    family: Family
    given: DataOptions  # weights and labels are names or NumPy arrays
    k: int | None
    names: Names
    used: Sequence[int]

    @classmethod
    def of(cls, head: Inputs, given: DataOptions) -> "Reader":
        """All the labels together say how many components there are, and what they are called."""
        k, names = head.k, head.names
        weights, labels = (
            a if isinstance(a, str | None) else np.asarray(on_host(a))
            for a in (given.sample_weight, given.labels)
        )
        if labels is not None:
            table = head.table if isinstance(labels, str) else ArrayTable(labels)
            _, k, names = read_labels(table, labels, k, names)
        given = DataOptions(sample_weight=weights, labels=labels, start=given.start)
        return cls(head.family, given, k, names, head.used)


def _prepared(reader: Reader, chunks: int, table: Table) -> tuple[Rows, Digest]:
    family, given = reader.family, reader.given
    span = slice(table.first_row, table.first_row + table.n_rows)
    weights, labels = (
        a[span] if isinstance(a, np.ndarray) else a for a in (given.sample_weight, given.labels)
    )
    table = table.standing_for(family.role.inputs)
    table.fitted = True
    family.bind(table, [weights, labels])  # which checks any redundant columns
    known = None if labels is None else read_labels(table, labels, reader.k, reader.names)[0]
    rows, empty = read_rows(family, table, given._replace(sample_weight=weights), known)
    size = min(max(_SAMPLE_VALUES // rows.values.shape[1], _FEWEST), _MOST)
    places, sample_weights = sample_of(rows, chunks, size)
    sample = replace(rows[places], weights=sample_weights)
    lacking = np.empty(0, int)
    if empty is not None:
        places = np.flatnonzero(~empty)[places]
        lacking = np.flatnonzero(empty)
    names = list(map(table.row_name, lacking[:6]))
    weighing = None if rows.weights is None else Weighing.of(rows)
    taken = Taken.of(table, reader.used)
    digest = Digest(sample, places, len(rows), len(lacking), names, table.notes, weighing, taken)
    # Errors under sampling weights need each row's own.
    return rows.collapsed() if family.role.repeats and not weighing else rows, digest


@dataclass(frozen=True)
class ChunkedInputs(Inputs):
    """Its `table` is the first chunk, and its `rows` are a weighted sample of them all."""

    source: ChunkedSource = field(kw_only=True)
    reader: Reader = field(kw_only=True)
    chunks: CachedChunks | RemoteChunks = field(kw_only=True)
    digests: Sequence[Digest] = field(kw_only=True)

    @classmethod
    def of(cls, source: ChunkedSource, reader: Reader, head: Inputs) -> "ChunkedInputs":
        """Read every chunk. `head` has what was decided from the first one."""
        chunks, digests = cache_chunks(source, partial(_prepared, reader, len(source.chunks)))
        n = sum(digest.n_rows + digest.n_empty for digest in digests)
        for name, given in reader.given._asdict().items():
            if isinstance(given, np.ndarray) and len(given) != n:
                raise DataError(f"{name} has {len(given):,} values, but the data has {n:,} rows")
        samples = [digest.sample for digest in digests]
        weights = np.concatenate([sample.weights_or_ones() for sample in samples])
        labels = np.concatenate(
            [np.full(len(s), UNKNOWN, np.int32) if s.labels is None else s.labels for s in samples]
        )
        rows = Rows(
            np.concatenate([sample.values for sample in samples]),
            None if (weights == 1).all() else weights,
            labels if (labels != UNKNOWN).any() else None,
        )
        notes = tuple(dict.fromkeys([*head.notes, *(n for chunk in digests for n in chunk.notes)]))
        digests = [digest._replace(sample=rows[:0]) for digest in digests]
        kept = {one.name: getattr(head, one.name) for one in fields(Inputs)}
        kept.update(family=reader.family, rows=rows, k=reader.k, names=reader.names, notes=notes)
        return cls(**kept, source=source, reader=reader, chunks=chunks, digests=digests)

    @property
    def n_rows(self) -> int:
        return sum(digest.n_rows for digest in self.digests)

    @property
    def n_empty(self) -> int:
        return sum(digest.n_empty for digest in self.digests)

    @cached_property
    def taken(self) -> Taken:
        return Taken.joined(digest.taken for digest in self.digests)

    def empty_names(self) -> Iterable[str]:
        return (name for digest in self.digests for name in digest.empty_names)

    @property
    def row_name(self) -> Callable[[int], str]:
        return partial(_row_name, self.digests)

    @property
    def weighing(self) -> Weighing | None:
        chunks = [digest.weighing for digest in self.digests if digest.weighing]
        return Weighing.joined(chunks) if chunks else None

    def require_rows(self, purpose: str) -> None:
        if self.for_passes.is_sample or self.n_empty:
            raise DataError(f"{purpose} needs the rows in memory: load them as an array or a table")

    def whole_table(self) -> Table:
        return self.source.whole()

    @property
    def for_one_pass(self) -> Rows:
        return self.for_passes

    @cached_property
    def for_passes(self) -> Rows:
        sampled = len(self.rows) < self.n_rows
        rows = self.rows.collapsed() if self.family.role.repeats and not sampled else self.rows
        arrays = rows.values, rows.weights, rows.labels
        return Sampled(*arrays, cached=self.chunks, partial=sampled, scale=self.weight_scale)

    def _read_again(self, family: Family, notes: tuple[str, ...]) -> Inputs:
        reader = self.reader._replace(family=family)
        try:
            return self.of(self.source, reader, replace(self, notes=notes))
        except DataError:  # a row outside the sample shows that the columns are not redundant
            return self


def _row_name(digests: Sequence[Digest], row: int) -> str:
    before = 0
    for digest in digests:
        if row < len(digest.places):
            break
        row -= len(digest.places)
        before += digest.n_rows + digest.n_empty
    return f"row {before + digest.places[row]}"
