"""Cutting text into blocks of lines, and with Arrow into cells."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .._utils import Array, DataError, counted, limits
from .columns import STRING, as_numpy, strings, taken
from .dialects import Dialect
from .grid import Grid
from .numerals import form
from .store import Store

_STAND_IN = "\x1f"  # for a separator of several bytes, which Arrow does not take


class Block(NamedTuple):
    """Whole lines of a file."""

    start: int
    size: int
    line: int  # the first, counted from 1
    n_lines: int


def find_blocks(file: IO[bytes], size: int, dialect: Dialect) -> Iterator[Block]:
    """Each ends with a line, and outside any quoted cell."""
    separator = re.escape(dialect.separator.encode())
    edges = [rb"\A", rb"[\r\n]", rb"\A\xef\xbb\xbf", separator]
    edges += [rb"\t"] if dialect.spaced else [separator + b" "] if dialect.padded else []
    within = b"".join(b"(?<!%b)" % edge for edge in edges)  # where a quote is only an inch mark
    closed: Any = re.compile(rb'(?:[^"]++|%b"|"(?:[^"]++|"")*+")*+' % within)
    closing = re.compile(b'(?<!")%b"' % within)  # after such a quote, no cell is open
    start, line = file.seek(0), 1
    while chunk := file.read(size) + file.readline():
        if (last := chunk.rfind(b'"')) >= 0 and not closing.match(chunk, last):
            grown, at = bytearray(chunk), 0
            while (at := closed.match(grown, at).end()) < len(grown):
                for more in file:
                    grown += more
                    if b'"' in more:
                        break
                else:
                    line += grown.count(b"\n", 0, at)
                    raise DataError(f"line {line} opens a quote that is never closed")
            chunk = bytes(grown)
        n_lines = int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        yield Block(start, len(chunk), line, n_lines)
        start, line = start + len(chunk), line + n_lines


def cut(store: Store, dialect: Dialect, width: int | None, block: Block) -> Grid:
    """With `width` columns, or all. The last takes the rest of a longer line."""
    text, separator = store.read(block.start, block.size), dialect.separator
    if dialect.spaced:
        text = _squeezed(re.sub(rb"(?<=\S) (?=\S)", b"\0", text) if dialect.phrases else text)
    elif dialect.padded:  # Arrow sees a quote as opening only at the very start of a cell
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    try:
        text.isascii() or text.decode()
    except UnicodeDecodeError as error:
        line = block.line + text.count(b"\n", 0, error.start)
        raise DataError(f"line {line} is not in UTF-8; give the file's --encoding") from None
    # Arrow takes lines of one length at a time, so those of other lengths are cut apart.
    columns, others = _cells(text, separator, dialect.width)
    count = len(columns[0]) + len(others)
    pieces = [(columns, np.delete(np.arange(count), [other.number - 1 for other in others]))]
    by_length = defaultdict(list)
    for other in others:
        by_length[other.actual_columns].append(other)
    for length, same in by_length.items():
        lines = "".join(f"{other.text}\n" for other in same).encode()
        rows = np.array([other.number - 1 for other in same])
        pieces.append((_cells(lines, separator, length)[0], rows))
    width, lengths = width or max([dialect.width, *by_length]), np.empty(count, np.int64)
    for columns, rows in pieces:
        lengths[rows] = length = len(columns)
        if length > width:  # blank cells past the last column do not count
            longer = Grid(columns[width:], np.zeros(len(rows), int), rows).filled()
            lengths[rows[~longer]] = width
            if longer.any():
                rests = zip(longer, *(c.to_pylist() for c in columns[width - 1 :]), strict=True)
                columns[width - 1] = strings([separator.join(c) if n else c[0] for n, *c in rests])
        columns[width:] = [strings([""] * len(rows))] * (width - length) if length < width else []
    if others:
        order = np.concatenate([rows for _, rows in pieces]).argsort()
        sides = zip(*(cut_columns for cut_columns, _ in pieces), strict=True)
        columns = [taken(pa.concat_arrays(side), order) for side in sides]
    if dialect.phrases:
        columns = [pc.replace_substring(column, "\0", " ") for column in columns]
    spans = np.ones(count, np.int64)
    if count < block.n_lines + (not text.endswith(b"\n")):
        spans += sum(as_numpy(pc.count_substring(column, "\n")) for column in columns)
    grid = Grid(columns, lengths, block.line + spans.cumsum() - spans)
    _refuse_swallowed_rows(grid, np.flatnonzero(spans > 1), separator, dialect.width)
    for other in others:
        if other.actual_columns < width and other.text.split(separator).count('"') > 1:
            _refuse_quote(grid.lines[other.number - 1], "other cells")
    return grid


def _cells(text: bytes, separator: str, width: int) -> tuple[list[pa.Array], list[csv.InvalidRow]]:
    """The columns of the lines that have `width` cells, and the other lines."""
    if not separator.isascii():
        text = text.replace(separator.encode(), _STAND_IN.encode())
        columns, lines = _cells(text, _STAND_IN, width)
        return [pc.replace_substring(column, _STAND_IN, separator) for column in columns], lines
    limits.require(width - 1, limits.MOST_COLUMNS, "the file's columns")
    others: list[csv.InvalidRow] = []

    def set_aside(line: csv.InvalidRow) -> str:
        others.append(line)
        return "skip"

    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.py_buffer(text.removeprefix(codecs.BOM_UTF8) or b"\n"),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 2, column_names=names),
        csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, STRING), check_utf8=False),
    )
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns], others


def _squeezed(text: bytes) -> bytes:
    """With one space between cells, and none at either end of a line."""
    text = text.removeprefix(codecs.BOM_UTF8).replace(b"\t", b" ")
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    spare = (codes[:-1] == ord(" ")) & np.isin(codes[1:], list(b" \r\n"))
    return codes[:-1][~spare].tobytes().replace(b"\n ", b"\n")[1:]


def _refuse_swallowed_rows(grid: Grid, rows: Array, separator: str, width: int) -> None:
    """Two ditto or inch marks look like one quoted cell, which has all the rows between them."""
    for position, column in enumerate(grid.columns if len(rows) else ()):
        for row, cell in zip(rows, taken(column, rows).to_pylist(), strict=True):
            first, *rest = [line.rstrip("\r").split(separator) for line in cell.split("\n")]
            if not rest:
                continue
            inner = [cells for cells in rest[:-1] if any(cells)]
            alike = [cells for cells in inner if len(cells) == width]
            numbers = sum(any(form(text).measured for text in cells) for cells in alike[:5])
            many = 2 * len(alike) > len(inner) and (numbers > 1 or (len(alike) > 4 and width > 1))
            in_place = (len(first), len(rest[-1])) == (width - position, position + 1)
            dittos = not first[0] and not rest[-1][-1] and inner == alike
            if many or (in_place and (dittos or numbers)):
                _refuse_quote(grid.lines[row], counted(len(rest), "more line"))


def _refuse_quote(line: int, what: str) -> NoReturn:
    raise DataError(
        f"line {line} opens a quote that takes in {what}; "
        'write out any ditto mark, and write a quote alone as """"'
    )
