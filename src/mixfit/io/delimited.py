"""Text with a line for each row. chardet decodes it, CleverCSV picks the separator, Arrow cuts."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, takewhile
from statistics import mode
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .. import limits
from ..arrays import Array
from ..errors import DataError
from . import contents
from .columns import STRING, Joined, as_numpy, in_threads, strings, taken
from .contents import Contents, Options, Parts
from .grid import Grid, body
from .layout import HEAD, Layout, find_layout
from .numerals import form
from .store import Store

_BLOCK = 2**22  # bytes, for one thread
_KEPT_BELOW = 2**26  # bytes: a smaller file is never read again, so later edits do no harm
_QUOTED = "quoted"  # stands for a quoted cell, while the separator is looked for
_SAY_SEPARATOR = "give --separator (in Python, read_csv's separator=)"


class Block(NamedTuple):
    """Whole lines of a file."""

    start: int
    size: int
    line: int  # the first, counted from 1
    n_lines: int


def read(store: Store, name: str, options: Options) -> Contents | Parts:
    store, guess = _as_utf8(store, name, options.encoding)
    with store.open() as file:
        first = [*islice(file, 30), *file.readlines(2**20)[:HEAD]]
        text = b"".join(first).decode("utf-8-sig", "replace")
        separator = options.separator or _separator(text, options.decimal)
        opening = next(_blocks(file, sum(map(len, first)) - 1, separator))
        size = max(_BLOCK, len(first[-1]) * _BLOCK // 2**11)  # long lines have many columns
        blocks = list(_blocks(file, min(size, contents.PARTED_BYTES // 16), separator))
    if blocks[1:]:  # so that any footer lies in one block
        last, before = blocks.pop(), blocks.pop()
        blocks.append(
            before._replace(size=before.size + last.size, n_lines=before.n_lines + last.n_lines)
        )
    padded = not re.search(re.escape(separator) + r"\S", _unquoted(text))
    cut = partial(_grid, store, separator, padded)
    head = cut(None, _unquoted(text).rstrip().rpartition("\n")[2].count(separator) + 1, opening)
    layout = find_layout(head.head(), options.header, separator)
    if guess:
        note = f"Read the text as {guess}, which is a guess. If letters are wrong, give --encoding."
        layout = layout._replace(notes=(note, *layout.notes))
    cut = partial(cut, layout.width, mode(head.lengths[len(head.lengths) // 2 :].tolist()))
    found = options._replace(separator=separator, encoding=guess)
    size = sum(block.size for block in blocks)
    rows = partial(_contents, partial(_body, cut, layout, found, size), size >= _KEPT_BELOW)
    if size < contents.PARTED_BYTES:
        return rows(blocks)
    count = max(contents.PARTED_BYTES // 16 // blocks[0].size, 1)
    parts = [partial(rows, blocks[at : at + count]) for at in range(0, len(blocks), count)]
    return Parts(parts, partial(rows, blocks), shared=store.path is not None)


def _body(
    cut: Callable[[Block], Grid], layout: Layout, found: Options, size: int, block: Block
) -> Contents:
    return body(cut(block), layout, found, ends=block.start + block.size == size)


def _contents(read: Callable[[Block], Contents], light: bool, blocks: list[Block]) -> Contents:
    """A `light` table keeps no text of plain numbers, which would take most of its memory."""

    def piece(block: Block) -> Contents:
        own = read(block)
        for position, text in enumerate(own.columns if light else ()):
            text.lighten(partial(_column, read, block, position))
        return own._replace(written=partial(_written, read, block)) if light else own

    pieces = in_threads(piece, blocks)
    if len(pieces) == 1:
        return pieces[0]
    return pieces[0]._replace(
        columns=list(map(Joined, zip(*(own.columns for own in pieces), strict=True))),
        n_rows=sum(own.n_rows for own in pieces),
        notes=tuple(dict.fromkeys(note for own in pieces for note in own.notes)),
        lines=np.concatenate([own.lines for own in pieces if own.lines is not None]),
        written=partial(_chained, [own.written for own in pieces]),
    )


def _column(read: Callable[[Block], Contents], block: Block, position: int) -> Any:
    return read(block).columns[position].cells


def _written(read: Callable[[Block], Any], block: Block) -> Iterator[list[str]]:
    return read(block).written()


def _chained(sources: list[Any]) -> Iterator[list[str]]:
    return chain.from_iterable(source() for source in sources)


def _as_utf8(store: Store, name: str, given: str | None) -> tuple[Store, str | None]:
    """The text in UTF-8, and the encoding that it had, if that is a guess."""
    import chardet

    start, encoding = store.read(0, 2**16), given
    with store.open() as file:
        if not given:  # only lines that are not plain ASCII tell, so find the first of those
            chunks = iter(lambda: file.read(2**16) + file.readline(2**16), b"")
            sample = next((c for c in chunks if not c.isascii() or b"\0" in c), b"")
            if b"\0" not in sample:  # UTF-16 has no such lines
                sample = b"".join(line for line in sample.splitlines(True) if not line.isascii())
            era = chardet.EncodingEra.MODERN_WEB
            encoding = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
        if not encoding:
            raise DataError(
                f"{name} is not a table; the formats are text, Parquet, xlsx, SPSS, Stata and npy"
            )
        if encoding.lower().startswith("utf-8") and (b"\n" in start or b"\r" not in start):
            return store, None
        try:
            file.seek(0)
            copy = Store.copy(io.TextIOWrapper(file, encoding))
        except (UnicodeError, LookupError) as error:
            raise DataError(f"{name} is not in {encoding} ({error}); give --encoding") from None
    return copy, None if given or encoding.lower().startswith("utf") else encoding


def _unquoted(text: str) -> str:
    return re.sub(r'(?<![\w.])"[^"]*"', _QUOTED, text)


def _separator(text: str, decimal: str | None) -> str:
    """A character that most rows have, and the header too. " " stands for any run of spaces."""
    if declared := re.match(r'"?sep=([^"\r\n])"?\s', text):
        return declared[1]
    lines = [line for line in _unquoted(text).split("\n") if line.strip()] or [""]
    lines = [line for line in lines if not line.startswith("#")] or lines
    middle, later = len(lines) // 2, lines[len(lines) // 2 :]
    found = [c for c in ",;\t|" if 2 * sum(c in line for line in later) >= len(later)]
    for line in lines[middle::-1]:
        found = [c for c in found if c in line] or found
    if found[1:]:
        from clevercsv import Detector

        dialect = Detector().detect(text[: 2**15], delimiters=found, method="consistency")
        if not dialect or not dialect.delimiter:
            raise DataError(f"any of {found} could separate the cells; {_SAY_SEPARATOR}")
        return dialect.delimiter
    if found and found != [","]:
        return found[0]
    if _is_spaced(lines, commas=bool(found)):
        return " "
    # If no row has a separator, the header may: short lines end in missing cells.
    found = found or [c for c in ";\t" if c in lines[0]]
    return ";" if decimal == "," and (not found or "," not in lines[0]) else (*found, ",")[0]


def _is_spaced(lines: list[str], commas: bool) -> bool:
    """Whether the rows have equally many words, some of which are numbers."""

    def numbers(words: list[str]) -> int:
        return sum(form(word).measured and word[-1] != "," for word in words[:50])

    later = [line.split() for line in lines[len(lines) // 2 :][:100]]
    width = mode(map(len, later))
    rows = [row for row in later if len(row) == width]
    if width < 2 or len(rows) < 0.7 * len(later):
        return False
    above = list(takewhile(lambda w: len(w) != width or not numbers(w), map(str.split, lines)))
    named = not above or (len(above[-1]) == width and "," not in "".join(above[-1]))
    if all(form(" ".join(row)).measured for row in rows) and "  " not in lines[-1].strip():
        if named:
            raise DataError(
                f"{' '.join(rows[0])!r} may be one number or several; {_SAY_SEPARATOR}: "
                "' ' if spaces separate the cells, and ';' if not"
            )
        return False
    count = mode(map(numbers, rows))
    if commas:  # then they must stand within numbers
        return count == min(width, 50) or bool(count and above and named)
    labels = len({row[0] for row in rows}) == 1  # such as "Group 1"
    quoted = lines[0].startswith(f"{_QUOTED} {_QUOTED}")
    return count > 1 or (count == 1 and named and not labels) or quoted


def _blocks(file: IO[bytes], size: int, separator: str) -> Iterator[Block]:
    """Each ends with a line, and outside any quoted cell."""
    edge = re.escape(separator.encode()) + rb"\r\n "
    closed: Any = re.compile(rb'(?:[^"]++|(?<=[^%b\xbf])"|"(?:[^"]++|"")*+")*+' % edge)
    start, line = file.seek(0), 1
    while chunk := file.read(size) + file.readline():
        if b'"' in chunk and chunk.count(b'"') % 2:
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


def _grid(
    store: Store, separator: str, padded: bool, width: int | None, usual: int, block: Block
) -> Grid:
    """With `width` columns, or all. Lines that lack the `usual` number of cells are cut apart."""
    text = store.read(block.start, block.size)
    if separator == " ":
        text = _squeezed(text)
    elif padded:  # Arrow takes a quote for one only at the very start of a cell
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    try:
        text.isascii() or text.decode()
    except UnicodeDecodeError as error:
        line = block.line + text.count(b"\n", 0, error.start)
        raise DataError(f"line {line} is not in UTF-8; give the file's --encoding") from None
    columns, others = _cut(text, separator, usual)
    count = len(columns[0]) + len(others)
    pieces = [(columns, np.delete(np.arange(count), [other.number - 1 for other in others]))]
    by_length = defaultdict(list)
    for other in others:
        by_length[other.actual_columns].append(other)
    for length, own in by_length.items():
        columns = _cut("".join(f"{other.text}\n" for other in own).encode(), separator, length)[0]
        pieces.append((columns, np.array([other.number - 1 for other in own])))
    width, lengths = width or max([usual, *by_length]), np.empty(count, np.int64)
    for columns, rows in pieces:
        lengths[rows] = length = len(columns)
        if length > width:  # blank cells past the last column do not count
            spare = Grid(columns[width:], np.zeros(len(rows), int), rows)
            lengths[rows[~spare.filled()]] = width
        columns[width:] = []
        if length < width:
            columns += [strings([""] * len(rows))] * (width - length)
    if others:
        order = np.concatenate([rows for _, rows in pieces]).argsort()
        sides = zip(*(own for own, _ in pieces), strict=True)
        columns = [taken(pa.concat_arrays(own), order) for own in sides]
    spans = np.ones(count, np.int64)
    if count < block.n_lines + (not text.endswith(b"\n")):
        spans += sum(as_numpy(pc.count_substring(column, "\n")) for column in columns)
    grid = Grid(columns, lengths, block.line + spans.cumsum() - spans)
    _refuse_stray_quotes(grid, np.flatnonzero(spans > 1), separator, usual)
    return grid


def _cut(text: bytes, separator: str, width: int) -> tuple[list[Any], list[Any]]:
    """The columns of the lines that have `width` cells, and the other lines."""
    limits.require(width - 1, limits.MOST_COLUMNS, "the file's columns")
    others: list[Any] = []

    def set_aside(line: Any) -> str:
        others.append(line)
        return "skip"

    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.py_buffer(text or b"\n"),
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
    codes = np.frombuffer(
        b"\n" + text.removeprefix(b"\xef\xbb\xbf").replace(b"\t", b" ") + b"\n", np.uint8
    )
    spare = (codes[:-1] == ord(" ")) & (codes[1:] <= ord(" "))
    return codes[:-1][~spare].tobytes().replace(b"\n ", b"\n")[1:]


def _refuse_stray_quotes(grid: Grid, rows: Array, separator: str, width: int) -> None:
    """Two ditto or inch marks look like one quoted cell, which has all the rows between them."""
    for column in grid.columns if len(rows) else ():
        for row, cell in zip(rows, taken(column, rows).to_pylist(), strict=True):
            first, *rest = cell.splitlines() + [""] * cell.endswith("\n") or [""]
            if rest and cell.count(separator) >= 0.9 * (width - 1) * max(len(rest) - 1, 1):
                ditto = first[:1] in ("", separator) and rest[-1][-1:] in ("", separator)
                cells = rest[0].split(separator)
                if ditto or (len(cells) == width > 1 and any(form(c).measured for c in cells)):
                    raise DataError(
                        f"line {grid.lines[row]} opens a quote that takes in the next {len(rest)} "
                        'lines; write out any ditto mark, and write a quote alone as """"'
                    )
