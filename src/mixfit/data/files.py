"""Opening a file of any format as a table. Its first bytes say which, whatever its name."""

import csv
import datetime
import gzip
import io
import shutil
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import DataError, listed
from ..files import FilePath
from . import parted
from .csv_file import CsvTable
from .parted import Parted, from_mapped
from .table import ArrayTable, Table
from .text_file import Scratch, Span, TextFile

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_NUMPY = b"\x93NUMPY"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARTED_BYTES = 2**29  # of text


def read_csv(
    path: FilePath,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table | Parted:
    """Read a CSV or TSV file for `fit` or a model's methods, which also take its path directly.

    The options settle what a file leaves ambiguous.

    Args:
        separator: The character between cells.
        decimal: "." or ",".
        header: Whether a line names the columns.
    """
    return read_table(path, separator, decimal, header)


def read_excel(
    path: FilePath, *, sheet: str | None = None, header: bool | None = None
) -> Table | Parted:
    """Read a workbook's sheet, by name. By default it is the first that has anything."""
    return read_table(path, header=header, sheet=sheet)


def read_table(
    path: FilePath,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Table | Parted:
    """CSV or TSV, perhaps gzipped, Parquet, a workbook or a NumPy array. "-" is standard input."""
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {decimal!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise DataError(f"separator must be one character other than a quote, not {separator!r}")
    name = "standard input" if path == "-" else str(path)
    scratch = Scratch()
    local, start = (Path(path), _PARQUET) if Path(path).is_dir() else _on_disk(path, name, scratch)
    given = {"separator": separator, "decimal": decimal, "header": header, "sheet": sheet}
    table: Table | Parted
    if start.startswith(_PARQUET):
        from .parquet import read_parquet

        table = read_parquet(local, name, scratch)
    elif start.startswith(_NUMPY):
        table = _array(local, name)
    elif start.startswith(_WORKBOOKS):
        text, notes = _sheet(local, name, sheet)
        table = CsvTable(text, "\t", decimal, header)
        given = {"separator": separator}
        table.notes = *notes, *table.notes
    else:
        table = _text(TextFile(local, name, scratch), separator, decimal, header)
        given = {"sheet": sheet}
    if unused := [option for option, value in given.items() if value is not None]:
        raise DataError(f"{listed(unused)} does not apply to a file such as {name}")
    table.source = name
    return table


def _on_disk(path: FilePath, name: str, scratch: Scratch) -> tuple[Path, bytes]:
    """A regular file with the contents unpacked, and its first bytes."""

    def copied(stream: IO[bytes] | gzip.GzipFile) -> Path:
        with (copy := scratch.new()).open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        return copy

    def start(local: Path) -> bytes:
        with local.open("rb") as file:
            return file.read(8)

    local = copied(sys.stdin.buffer) if path == "-" else Path(path)
    if not local.is_file():  # a pipe can be read only once
        with local.open("rb") as stream:
            local = copied(stream)
    if start(local).startswith(_GZIP):
        try:
            with gzip.open(local) as packed:
                local = copied(packed)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(f"{name} is a damaged gzip file: {error}") from None
    if not start(local):
        raise DataError(f"the data is empty: {name} has no rows")
    return local, start(local)


def _text(text: TextFile, separator: Any, decimal: Any, header: Any) -> Table | Parted:
    """A large file's parts are read as its start is."""
    options = separator, decimal, header
    if text.path.stat().st_size < _PARTED_BYTES:
        return CsvTable(text, *options)
    spans = text.spans(_PARTED_BYTES // 16)
    opening = CsvTable(
        TextFile.part_of(text.path, next(text.spans(_PARTED_BYTES // 512))),
        separator,
        decimal,
        header,
        ends=False,
    )
    parts = [partial(_continued, opening, text.path, span) for span in spans]
    opening.look_ahead(parts)
    return Parted(parts, partial(CsvTable, text, *options), owner=text)


def _continued(opening: CsvTable, path: Path, span: Span) -> Table:
    return opening.continued(
        TextFile.part_of(path, span), span.line, span.stop == path.stat().st_size
    )


def _array(path: Path, name: str) -> Table | Parted:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, OSError, EOFError) as error:
        raise DataError(f"cannot read {name} as an array of numbers: {error}") from None
    if not array.dtype.names:
        return (
            from_mapped(array) if array.size >= parted.PARTED_FROM else ArrayTable(np.array(array))
        )
    import pandas as pd

    from .frames import from_frame

    table = from_frame(pd.DataFrame(np.array(array)))
    assert table
    return table


def _sheet(path: Path, name: str, wanted: Any) -> tuple[TextFile, tuple[str, ...]]:
    """A sheet as text with a line for each row, so that it is understood as a CSV file would be."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {own: book.get_sheet_by_name(own) for own in book.sheet_names}
            filled = [own for own, sheet in sheets.items() if sheet.height]
            matches = [own for own in sheets if own.casefold() == str(wanted).casefold()]
            if wanted is not None and not matches:
                raise DataError(
                    f"{name} has no sheet {wanted!r}; there are {listed(map(repr, sheets))}"
                )
            if not filled:
                raise DataError(f"the data is empty: {name} has no rows")
            chosen = filled[0] if wanted is None else matches[0]
            sheet = sheets[chosen]
            text = TextFile.of(_lines(sheet.to_python(), (sheet.start or (0, 0))[0]), typed=False)
    except CalamineError as error:
        raise DataError(f"cannot read {name} as a workbook: {error}") from None
    note = (
        f"Read the sheet {chosen!r}, and not {listed(map(repr, filled[1:]))}; choose with --sheet."
    )
    return text, (note,) * (wanted is None and len(filled) > 1)


def _lines(rows: list[list[Any]], above: int) -> Iterator[str]:
    def written(cell: Any) -> str:
        if isinstance(cell, float):
            return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell)
        return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)

    yield "\n" * above
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter="\t", lineterminator="\n").writerow(
            map(written, row)
        )
        yield line.getvalue()
