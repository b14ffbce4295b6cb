"""Columns of text, held by Arrow. Importing this loads Arrow.

Arrow's f conversions to and from Python import pandas, which takes longer than reading most
files. So `strings`, `taken` and `as_numpy` go through the buffers.
"""

import datetime
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from operator import attrgetter, methodcaller
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import Array
from .._utils.lazy import lazy
from .numerals import NOT_SURELY_A_WORD, Form, Forms, Numerals, evident_mark, form

Item = TypeVar("Item")
Result = TypeVar("Result")

ArrowException = pa.ArrowException
STRING = pa.large_string()
_MANY = 1000  # shapes, past which Python would be too slow to judge each
_COMMA_TO_POINT = bytes.maketrans(b",.", b".?")
_NINES = bytes.maketrans(b"012345678", b"9" * 9)


def strings(cells: Sequence[str]) -> pa.Array:
    encoded = [cell.encode(errors="replace") for cell in cells]
    return _from_bytes(np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded))


def _from_bytes(ends: Array, codes: bytes | Array) -> pa.Array:
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(codes)]
    return pa.Array.from_buffers(STRING, len(ends) - 1, buffers)


def taken(cells: pa.Array, rows: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
    return cells.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers))


def as_numpy(array: pa.Array) -> Array:
    """Of numbers or truths, with no nulls."""
    if array.type == pa.bool_():
        return as_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array) if len(array) else np.empty(0, np.uint8)


def _cast(cells: pa.Array, rows: Array, replacements: dict[str, str]) -> Array:
    """The numbers in these rows, and NaN in the others."""
    chosen = cells if len(rows) == len(cells) else taken(cells, rows)
    for old, new in replacements.items():
        chosen = pc.replace_substring(chosen, old, new)
    numbers = np.full(len(cells), np.nan)
    numbers[slice(None) if len(rows) == len(cells) else rows] = as_numpy(chosen.cast(pa.float64()))
    return numbers


class Plain(NamedTuple):
    """A column whose numbers Arrow could convert as they stand."""

    numbers: Array
    mark: str
    forms: Forms


class Text:
    """A column as it was written, with "" in blank cells. `mark` is its decimal mark, if known."""

    def __init__(self, cells: "pa.Array | Callable[[], pa.Array]", mark: str | None = None) -> None:
        self._cells, self.mark = cells, mark

    @lazy
    def cells(self) -> pa.Array:
        return self._cells() if callable(self._cells) else self._cells

    @property
    def pieces(self) -> Sequence["Text"]:
        return [self]

    def cell(self, row: int) -> str:
        for piece in self.pieces:
            if row < (size := len(piece.plain.numbers if piece.plain else piece.cells)):
                break
            row -= size
        return piece.cells[row].as_py()

    def lighten(self, again: Callable[[], pa.Array]) -> None:
        """Keep only the numbers, if they are plain. `again` reads the text, should it be needed."""
        if self.plain:
            self._cells = again
            del self.cells

    @classmethod
    def of(cls, cells: Sequence[object], mark: str | None = None) -> "Text":
        """From Python values. Numbers among them are written as the texts beside them are."""
        texts = Counter(form(cell) for cell in cells if type(cell) is str and "," in cell)
        used = mark or evident_mark(texts) or "."

        def as_text(cell: object) -> str:
            if type(cell) is str:
                return cell
            if isinstance(cell, float | np.floating):
                digits = "" if math.isnan(cell) else str(cell).removesuffix(".0")
                return digits.replace(".", used) + getattr(cell, "unit", "")
            if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas' two
                return ""
            if isinstance(cell, bytes):
                return cell.decode(errors="backslashreplace")
            return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)

        known = any(isinstance(cell, float | np.floating) and cell % 1 > 0 for cell in cells)
        return cls(strings(list(map(as_text, cells))), used if known else mark)

    def _bytes(self, table: bytes | None = None) -> tuple[Array, Array]:
        """Where each cell starts and the last ends, and all their bytes, perhaps translated."""
        cells = self.cells
        _, offsets, data = cells.buffers()
        ends = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
        return ends, np.frombuffer(bytearray(data).translate(table) if table else data, np.uint8)

    @lazy
    def plain(self) -> Plain | None:
        """The quick way, if all the numbers are as programs write them and some show their mark."""
        first = [f for f in map(form, self.cells[:8].to_pylist()) if f.kind != "missing"]
        mark = next((f.marks for f in first if len(f.marks) == 1), None)
        if not mark or not all(f.marks for f in first):
            return None
        ends, codes = self._bytes(_COMMA_TO_POINT if mark == "," else None)
        filled = (np.diff(ends) > 0) & (codes[ends[1:] - 1] - np.uint8(ord("0")) < 10)
        others = {} if filled.all() else Text(taken(self.cells, np.flatnonzero(~filled)))._counted()
        if any(f.kind != "missing" for f in others):
            return None
        try:
            numbers = _cast(_from_bytes(ends, codes), np.flatnonzero(filled), {})
        except pa.ArrowInvalid:
            return None
        digits = 1 if ((numbers > -10) & (numbers < 10)).any() else 4
        forms = Counter({Form("number", marks=mark, digits=digits): int(filled.sum()), **others})
        return Plain(numbers, mark, forms)

    @lazy
    def _shapes(self) -> tuple[list[str], list[Form], Array]:
        """The different cells, once all digits but leading zeros are 9; their forms; each row's."""
        (ends, codes), nines = self._bytes(), self._bytes(_NINES)[1]
        leading = np.ones(len(codes) + 1, bool)
        leading[1:] = nines != ord("9")
        leading[ends] = True
        nines[np.flatnonzero(leading[:-1] & (codes == ord("0")))] = ord("0")
        coded = _from_bytes(ends, nines).dictionary_encode()
        shapes, places = coded.dictionary, as_numpy(coded.indices)
        if len(shapes) > _MANY:  # names or free text, of which one word can stand for most
            kept = as_numpy(pc.match_substring_regex(shapes, NOT_SURELY_A_WORD)).copy()
            wordy, word = ~kept, kept.argmin()
            kept[word] = True
            renumbered = kept.cumsum() - 1
            renumbered[wordy] = renumbered[word]
            shapes, places = taken(shapes, np.flatnonzero(kept)), renumbered[places]
        shapes = shapes.to_pylist()
        return shapes, list(map(form, shapes)), places

    @lazy
    def _coded(self) -> pa.Array:
        return self.cells.dictionary_encode()

    def distinct(self, most: int | None = None) -> tuple[list[str], Array]:
        """The different cells, or the first so many, and each row's place among them."""
        return self._coded.dictionary[:most].to_pylist(), as_numpy(self._coded.indices)

    def few(self, most: int) -> bool:
        """Whether it starts with so few different cells, and these are not plain numbers."""
        return not self.plain and len(self.cells[: 10 * most].unique()) < most

    @lazy
    def forms(self) -> Forms:
        return self.plain.forms if self.plain else self._counted()

    def _counted(self) -> Forms:
        _, forms, places = self._shapes
        counts = Counter[Form]()
        for f, count in zip(forms, np.bincount(places).tolist(), strict=True):
            counts[f] += count
        return counts

    def first(self, test: Callable[[Form], bool]) -> int | None:
        """The first row whose form passes a test."""
        _, forms, places = self._shapes
        found = np.array(list(map(test, forms)), bool)
        return int(found[places].argmax()) if found.any() else None

    def numerals(self, mark: str | None) -> Numerals:
        """Read with this decimal mark. With None, cells such as `1,234` are left unread."""
        if self.plain and self.plain.mark == mark:
            return Numerals(self.plain.numbers)
        shapes, forms, places = self._shapes
        if {f.kind for f in forms} <= {"true", "false", "missing"}:
            truths = [{"true": 1, "false": 0}.get(f.kind, np.nan) for f in forms]
            return Numerals(np.array(truths, float)[places])

        def reads(f: Form) -> bool:
            return mark in f.marks if mark else "." in f.marks and not f.ambiguous

        readable = np.array(list(map(reads, forms)))
        used = set("".join(compress(shapes, readable)))
        # What stands beside the digits goes first, so that a comma can then become the point.
        changes = dict.fromkeys(used - set(f"09+-−eEinftyINFTY{mark or '.'}"), "")
        changes |= {old: new for old, new in ("−-", ",.") if old in used - changes.keys()}
        numbers = _cast(self.cells, np.flatnonzero(readable[places]), changes)
        sides = np.array([f.side for f in forms], np.int8)
        unread = self.first(lambda f: not (reads(f) or f.kind in ("missing", "unmeasured")))
        return Numerals(numbers, sides[places] if sides.any() else None, unread)

    def without(self, spellings: frozenset[str]) -> tuple["Text", Counter[str]]:
        """With blanks for these cells, in any letter case, and how many there were of each."""
        seen, places = self.distinct()
        gone = Counter[str]()
        kept = ["" if cell.strip().casefold() in spellings else cell for cell in seen]
        for cell, after, count in zip(seen, kept, np.bincount(places).tolist(), strict=True):
            if cell != after:
                gone[cell.strip()] += count
        return Text(taken(strings(kept), places), self.mark) if gone else self, gone


class Joined(Text):
    """A long column, in pieces that threads take in turn."""

    def __init__(self, pieces: Sequence[Text]) -> None:
        self._pieces, self.mark, self.plain = pieces, pieces[0].mark, None

    @lazy
    def cells(self) -> pa.Array:
        return pa.concat_arrays(in_threads(attrgetter("cells"), self._pieces))

    @property
    def pieces(self) -> Sequence[Text]:
        return self._pieces

    def few(self, most: int) -> bool:
        return self._pieces[0].few(most)

    @lazy
    def forms(self) -> Forms:
        return sum(in_threads(attrgetter("forms"), self._pieces), Counter())

    def numerals(self, mark: str | None) -> Numerals:
        pieces = in_threads(methodcaller("numerals", mark), self._pieces)
        numbers, sides, unread = np.concatenate([p.numbers for p in pieces]), None, None
        start = len(numbers)
        for piece in reversed(pieces):  # so that the first unread row is the one kept
            start -= len(piece.numbers)
            unread = unread if piece.unread is None else start + piece.unread
            if piece.sides is not None:
                sides = np.zeros(len(numbers), np.int8) if sides is None else sides
                sides[start : start + len(piece.sides)] = piece.sides
        return Numerals(numbers, sides, unread)


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list((pool.map if len(items) > 1 else map)(function, items))


def from_arrow(column: pa.Array) -> Array | Text:
    """Strings as text, and other columns as NumPy has them, with NaN in missing cells."""
    if pa.types.is_dictionary(column.type):
        return from_arrow(pc.dictionary_decode(column))
    if column.type in (pa.string(), STRING, pa.string_view()):
        cells = column.cast(STRING).fill_null(strings([""])[0])
        return Text(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(STRING).cast(pa.float64())  # a direct cast may miss the last bit
    return column.to_numpy(zero_copy_only=False)


def written_rows(columns: Sequence[pa.Array]) -> Iterator[list[str]]:
    """Arrow's columns as text, a row at a time."""

    def as_text(cells: pa.Array) -> list[str]:
        if cells.type == STRING and not cells.null_count:
            return cells.to_pylist()
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            cells = cells.cast(STRING)
        return ["" if cell is None else str(cell) for cell in cells.to_pylist()]

    for start in range(0, len(columns[0]), size := 2**18 // len(columns) + 1):
        block = (as_text(column[start : start + size]) for column in columns)
        yield from map(list, zip(*block, strict=True))
