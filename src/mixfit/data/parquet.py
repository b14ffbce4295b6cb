"""Parquet: one file, or a folder of them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import narwhals as nw

from ..errors import DataError
from . import parted
from .frames import FrameTable
from .table import Table
from .text_file import Scratch, connect, for_duckdb


def read_parquet(path: Path, name: str, scratch: Scratch) -> Table | parted.Parted:
    files = [path]
    if path.is_dir():
        files = sorted(
            file for file in path.rglob("*.parquet") if file.is_file() and file.name[0] not in "._"
        )
        if not files:
            raise DataError(f"the folder {name} has no .parquet files")
    sql = """select max(row_group_num_rows), count(*) from parquet_metadata(?)
        group by row_group_id order by row_group_id"""
    parts, first, cells = [], 0, 0
    database = connect()
    for file in files:
        start = stop = 0
        groups = _run(database, sql, [for_duckdb(file)], name).fetchall()
        for place, (rows, width) in enumerate(groups, 1):
            stop, cells = stop + rows, cells + rows * width
            if (stop - start) * width >= parted.PART_CELLS / 2 or place == len(groups):
                size = 2 * parted.PART_CELLS // width + 1  # a huge row group is read in pieces
                spans = [(low, min(low + size, stop)) for low in range(start, stop, size)]
                parts += [partial(_rows, [file], name, span, first + span[0]) for span in spans]
                start = stop
        first += stop
    whole = partial(_rows, files, name, None, 0)
    if cells < parted.PARTED_FROM:
        table = whole()
        table.owner = scratch
        return table
    return parted.Parted(parts, whole, name, scratch)


def _run(database: Any, sql: str, parameters: list[Any], name: str) -> Any:
    import duckdb

    try:
        return database.execute(sql, parameters)
    except duckdb.Error as error:
        raise DataError(f"cannot read {name} as Parquet: {str(error).splitlines()[0]}") from None


def _rows(
    files: list[Path], name: str, span: tuple[int, int] | None, first: int
) -> "_ParquetTable":
    query = partial(_select, files, name, span)
    table = _ParquetTable(nw.from_native(query("*").df(), eager_only=True), named=True)
    table.first_row, table.query = first, query
    return table


def _select(files: list[Path], name: str, span: tuple[int, int] | None, columns: str) -> Any:
    sql = f"select {columns} from read_parquet(?, hive_partitioning = false, union_by_name = ?)"
    if span:
        sql += f" where file_row_number >= {span[0]} and file_row_number < {span[1]}"
    return _run(connect(), sql, [list(map(for_duckdb, files)), len(files) > 1], name)


class _ParquetTable(FrameTable):
    query: Callable[[str], Any]
    owner: Scratch  # of its file, if that is a copy

    def written_rows(self) -> Iterator[list[str]]:
        """From the file again, since a data frame would round decimals and give dates a time."""
        result = self.query("coalesce(columns(*)::varchar, '')")
        while rows := result.fetchmany(4096):
            yield from map(list, rows)
