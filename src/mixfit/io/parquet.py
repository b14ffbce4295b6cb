"""Parquet, as pandas and Arrow read it: one file, or a folder of them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from .._utils import DataError, listed
from . import contents
from .contents import Chunks, Contents, Options
from .store import Store

Notes = tuple[str, ...]

_STRINGS = pa.string(), pa.large_string()


def read(store: Store, name: str, options: Options) -> Contents | Chunks:
    with _reading(name):
        files, schema, notes = _files(store, name)
        folders = set(schema.names).difference(*(file.physical_schema.names for file in files))
        reader = _Reader(name, schema, folders, notes)
        whole = partial(reader.whole, files)
        if sum(file.count_rows() for file in files) * len(schema) < contents.CHUNKED_FROM:
            return whole()
        chunks, first, size = [], 0, contents.CHUNK_CELLS // len(schema) + 1
        for file in files:
            groups, count = list[int](), 0
            for group in file.row_groups:
                groups, count = [*groups, group.id], count + group.num_rows
                if 2 * count >= size or group.id == file.num_row_groups - 1:
                    rows = file.subset(row_group_ids=groups)
                    spans = ((low, min(low + size, count)) for low in range(0, count, size))
                    chunks += [partial(reader.chunk, rows, first, *span) for span in spans]
                    groups, count, first = [], 0, first + count
    return Chunks(chunks, whole, shared=store.path is not None)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"cannot read {name} as Parquet: {str(error).splitlines()[0]}") from None


def _files(store: Store, name: str) -> tuple[list[ds.Fragment], pa.Schema, Notes]:
    """The files, the columns of them all, and a note on what else a folder holds."""
    if not store.path:
        file = ds.ParquetFileFormat().make_fragment(pa.py_buffer(store.read()))
        return [file], file.physical_schema, ()
    # Arrow lists a folder, and passes over names that start with "." or "_".
    paths = ds.dataset(store.path, pa.schema([])).files
    named = {path for path in paths if ".parq" in Path(path).name.lower()}
    ours = [path for path in paths if path in named or Store(Path(path)).read(0, 4) == b"PAR1"]
    if not ours:
        raise DataError(f"the folder {name} has no Parquet files")
    dataset = ds.dataset(ours, partitioning="hive", partition_base_dir=str(store.path))
    files = list(dataset.get_fragments())
    schemas = [dataset.schema, *(file.physical_schema for file in files)]
    typed = {field.name for schema in schemas for field in schema if field.type in _STRINGS}
    schemas = [_as_strings(schema, typed) for schema in schemas]
    others = sorted(Path(path).name for path in {*paths} - {*ours})
    notes = (f"Left out, as not Parquet: {listed(others)}.",) if others else ()
    return files, pa.unify_schemas(schemas, promote_options="permissive"), notes


def _as_strings(schema: pa.Schema, names: set[str]) -> pa.Schema:
    """A column may be categories in one file, and plain text in another."""
    for at, field in enumerate(schema):
        if field.name in names and pa.types.is_dictionary(field.type):
            schema = schema.set(at, field.with_type(field.type.value_type))
    return schema


class _Reader:
    """Gives each file the same columns, by name. In a huge row group, chunks share one reader."""

    def __init__(self, name: str, schema: pa.Schema, folders: set[str], notes: Notes) -> None:
        """`folders` are the columns that only the folders' names hold, which are categories."""
        self._name, self._schema, self._folders, self._notes = name, schema, folders, notes
        self._lock = threading.Lock()
        self._open: tuple[Any, ...] = (None, 0, None, None)  # rows, place, batches, what is left

    def __reduce__(self) -> tuple[object, ...]:
        return _Reader, (self._name, self._schema, self._folders, self._notes)

    def whole(self, files: Sequence[ds.Fragment]) -> Contents:
        with _reading(self._name):
            return self._contents(pa.concat_tables(f.to_table(self._schema) for f in files), 0)

    def chunk(self, rows: ds.Fragment, first: int, start: int, stop: int) -> Contents:
        with _reading(self._name), self._lock:
            earlier, place, batches, table = self._open
            if earlier is not rows or place > start:
                batches = rows.to_batches(self._schema, batch_size=stop - start, batch_readahead=1)
                place, table = 0, self._schema.empty_table()
            while place + len(table) < stop:
                table = pa.concat_tables([table, pa.table(next(batches))])
                passed = min(start - place, len(table))
                place, table = place + passed, table[passed:]
            self._open = rows, stop, batches, table[stop - place :]
            return self._contents(table[start - place : stop - place], first + start)

    def _contents(self, table: pa.Table, first_row: int) -> Contents:
        saved, names = self._schema.pandas_metadata or {}, table.column_names
        described = saved.get("columns", ())
        coded = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
        levels = {}
        for at, (name, column) in enumerate(zip(names, table.columns, strict=True)):
            if name in coded or name in self._folders or pa.types.is_dictionary(column.type):
                chunks = column.chunks if getattr(column.type, "ordered", False) else ()
                order = (level for chunk in chunks for level in chunk.dictionary.to_pylist())
                levels[at] = list(dict.fromkeys(order))
        index = frozenset(at for at, n in enumerate(names) if n in saved.get("index_columns", ()))
        return Contents(table.columns, names, len(table), self._notes, index, levels, {}, first_row)
