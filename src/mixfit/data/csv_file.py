"""Delimited text. DuckDB splits and converts the cells; we decide what they mean."""

import contextlib
import csv
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice, takewhile
from typing import Any, NoReturn

import numpy as np

from .. import limits
from ..arrays import Array
from ..errors import DataError, counted
from . import cell_sql, numerals
from .layout import Record, split_header
from .table import Aside, Bounded, Kind, Table
from .text_file import TextFile, connect, for_duckdb

_HEAD = 400  # the records that decide the layout and each column's kind
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|mean|average):?\s*", re.IGNORECASE)
_OF_ROWS = (
    "_source",
    "known_levels",
    "n_rows",
    "_has_cells",
)  # what a later part must find for itself
_SETTLE_DECIMAL = "say which with --decimal ',' or --decimal '.' (in Python, read_csv's decimal=)"


class CsvTable(Table):
    """The columns of numbers are converted in one scan. Text is kept only if it is asked for."""

    _has_cells = False

    def __init__(
        self,
        text: TextFile,
        separator: str | None,
        decimal: str | None,
        header: bool | None,
        ends: bool = True,
    ) -> None:
        """`ends` is False for the start of a longer file."""
        self._text = text
        self._given_decimal = decimal
        self._given_header = header
        self._database, self._turn = connect(), threading.RLock()
        self.separator = separator or self._sniff_separator()
        head = list(islice(self._records(text.lines()), _HEAD))
        if not head:
            raise DataError("the data is empty: the file has no rows")
        limits.require(max(len(r.cells) for r in head), limits.MOST_COLUMNS, "the file's columns")
        self.header, self._head = split_header(head, header)
        if not self._head:
            raise DataError("the data is empty: the file has a header but no rows")
        self._first_line = self.header.line + 1 if self.header else self._head[0].line
        self.width = len((self.header or max(self._head, key=lambda r: len(r.cells))).cells)
        if self.header:
            self.names = [cell.strip() for cell in self.header.cells]
        self._whole = len(head) < _HEAD  # then the head has every row
        self._samples: dict[int, list[str]] = {}
        self._bounded: dict[int, Bounded] = {}
        self._ends, self._lines_before = ends, 0
        self._load()

    def __reduce__(self) -> tuple[Any, ...]:
        return CsvTable, (
            self._text,
            self.separator,
            self._given_decimal,
            self._given_header,
            self._ends,
        )

    def continued(self, text: TextFile, lines_before: int, ends: bool) -> "CsvTable":
        """A part of the file whose start this is, with the same columns read in the same way."""
        part = CsvTable.__new__(CsvTable)
        shared = {name: value for name, value in vars(self).items() if name not in _OF_ROWS}
        vars(part).update(shared, _text=text, _ends=ends, _lines_before=lines_before, _bounded={})
        part._database = connect()
        part._whole = False
        part._samples = dict(self._samples)
        part._turn = threading.RLock()
        part._first_line = max(self._first_line - lines_before, 1)
        part._load()
        return part

    def look_ahead(self, parts: Iterable[Callable[[], Any]]) -> None:
        """Learn from later `parts` what the columns that are blank in this one hold."""
        blank = [position for position in range(self.width) if not self._sample(position)]
        for opened in parts:
            if not blank:
                break
            part = opened()
            part._samples.clear()
            self._samples |= {position: part._sample(position) for position in blank}
            blank = [position for position in blank if not self._samples[position]]

    def _sniff_separator(self) -> str:
        # Show the sniffer only rows: a title, or commas inside numbers, would mislead it.
        lines = list(islice(filter(str.strip, self._text.lines()), _HEAD))
        if not lines:
            return ","
        rows = "".join(lines[len(lines) // 2 :][: 2**20 // len(lines[-1]) + 2])
        path = self._text.scratch.holding([re.sub(r"(?<=\d),(?=\d)", ".", rows)])
        sql = (
            "select Delimiter, len(Columns) from sniff_csv(?, ignore_errors = true, header = false)"
        )
        separator, width = self._run(sql, [for_duckdb(path)]).fetchone()
        return separator if width > 1 else ";" if self._given_decimal == "," else ","

    def _run(self, sql: str, parameters: Any = ()) -> Any:
        import duckdb

        try:
            return self._database.execute(sql, parameters)
        except duckdb.InvalidInputException as error:
            self._refuse_shape(str(error).splitlines()[0])

    def _records(self, lines: Iterable[str], strict: bool = False) -> Iterator[Record]:
        """Every record that is not blank, slowly, with its line."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        try:
            yield from (Record(reader.line_num, row) for row in reader if "".join(row).strip())
        except csv.Error as error:
            raise DataError(f"line {reader.line_num}: {error}; is a quote left open?") from None

    def records(self) -> Iterator[Record]:
        """The table's rows as they were written."""
        return (r for r in self._records(self._text.lines()) if r.line >= self._first_line)

    def dialect(self) -> tuple[str, str]:
        if not self._text.typed or self.separator == ",":
            return super().dialect()
        return self.separator, self.decimal or "."

    def written_rows(self) -> Iterator[list[str]]:
        reader = csv.reader(self._text.lines(), delimiter=self.separator, skipinitialspace=True)
        width, count, asides = self.width, 0, list[list[str]]()
        for cells in reader:
            if reader.line_num >= self._first_line:
                row = cells if len(cells) == width else [*cells, *[""] * width][:width]
                if count < self.n_rows and (row[0].strip() or "".join(row).strip()):
                    yield from asides
                    yield row
                    count, asides = count + 1, []
                else:
                    asides.append(Aside(row))
                    if cells:  # only empty lines at the very end are not rows
                        yield from asides
                        asides = []

    @cached_property
    def _source(self) -> tuple[str, dict[str, Any]]:
        """SQL for the rows that are not blank, as text, and its parameters."""
        if (quotes := self._text.count_quotes()) % 2:  # DuckDB would take the rest for one cell
            deque(self._records(self._text.lines(), strict=True), maxlen=0)
        path, skip = self._text.from_line(self._first_line)
        names = [f"c{at}" for at in range(self.width + 1)]  # a spare one, for a last separator
        quotes -= next(self._text.lines()).count('"') * skip
        sql = f"""read_csv($path, auto_detect = false, delim = $separator, quote = '"',
            escape = '"', header = false, null_padding = true, skip = {skip},
            compression = 'none', hive_partitioning = false, parallel = $parallel,
            columns = {dict.fromkeys(names, "varchar")})
            where if(c0 >= '!' and c0 < '~', true,
                regexp_matches(concat({", ".join(names)}), '[^\\s\\p{{Z}}]'))"""
        # DuckDB cannot pad in parallel where a cell may span lines.
        return sql, {"path": for_duckdb(path), "separator": self.separator, "parallel": not quotes}

    def _load(self) -> None:
        in_head = ([record.cell(at) for record in self._head] for at in range(self.width))
        numeric = [at for at, cells in enumerate(in_head) if numerals.is_numeric(cells)]
        source, parameters = self._source
        columns = [f"coalesce(trim(c{self.width}) != '', false) as overlong"]
        columns += [f"{self._as_number(at, f'c{at}')} as n{at}" for at in numeric]
        found = self._run(f"select {', '.join(columns)} from {source}", parameters).fetchnumpy()
        if found["overlong"].any():
            self._refuse_shape("a line has too many cells")
        self.n_rows = len(found["overlong"])
        self._converted = {at: found[f"n{at}"] for at in numeric}
        if self._ends:
            self._judge_last_lines()

    def _texts(self, select: str, rest: str = "", rows: bool = True) -> Array:
        """One expression of the cells, which are read and kept on the first call."""
        with self._turn:  # threads may share a table, but not its connection
            if not self._has_cells:
                self._run(f"create temp table cells as from {self._source[0]}", self._source[1])
                self._has_cells = True
            found = self._run(f"select {select} as one from cells {rest}").fetchnumpy()["one"]
        return found[: getattr(self, "n_rows", None)] if rows else found

    def _refuse_shape(self, otherwise: str) -> NoReturn:
        for line, cells in self.records() if hasattr(self, "width") else ():
            if "".join(cells[self.width :]).strip():
                hint = ""
                if self.separator == ",":
                    hint = "; if its numbers have a decimal comma, give --decimal ','"
                expected = f"{counted(len(cells), 'cell')}, but the table has {self.width}"
                raise DataError(f"line {self._lines_before + line} has {expected}{hint}")
        raise DataError(f"the file is not a valid table; is a quote left open? ({otherwise})")

    def _judge_last_lines(self) -> None:
        """A note below the table is left out. A sum would pass for one more row, and is refused."""
        lines = [line for line in self._text.last_lines() if line.strip(f" \t{self.separator}")]
        records = [next(csv.reader([line], delimiter=self.separator)) for line in lines[-6:]]
        while records[1:] and self._is_note(records[-1]):
            self.n_rows -= 1
            self.notes += (f"Left out the note below the table: {records.pop()[0]!r:.60}.",)
        self._converted = {at: numbers[: self.n_rows] for at, numbers in self._converted.items()}
        last = records[-1] if records else []
        labels = takewhile(lambda cell: not numerals.decimal_marks(cell), last[: self.width])
        for position, cell in enumerate(labels):
            if _TOTAL.fullmatch(cell) and (self._text_cells(position) == cell.strip()).sum() == 1:
                line = self.row_name(self.n_rows - 1)
                raise DataError(f"{line} looks like a summary ({cell!r}), not a row; remove it")

    def _is_note(self, cells: list[str]) -> bool:
        """Words in the first cell alone, which no row has."""
        first = cells[0].strip()
        if self.width < 2 or "".join(cells[1:]).strip() or numerals.is_numeric([first]):
            return False
        wordy = (
            (len(cells) == 1 and self.width > 2 and self.is_text(0))
            or len(first.split()) > (4 if self.is_text(0) else 2)
            or ": " in first
        )
        return wordy and (self._text_cells(0) == first).sum() == 1

    def row_name(self, row: int) -> str:
        return f"line {self._lines_before + next(islice(self.records(), row, None)).line}"

    def _sample(self, position: int) -> list[str]:
        """The first cells of a column that hold anything."""
        if position not in self._samples:
            cells = [record.cell(position) for record in self._head]
            if not self._whole and all(map(numerals.is_missing, cells)):
                name = f"c{position}"
                cells = self._texts(name, f"where {cell_sql.present(name)} limit {_HEAD}").tolist()
            self._samples[position] = [cell for cell in cells if not numerals.is_missing(cell)]
        return self._samples[position]

    def is_text(self, position: int) -> bool:
        return position not in self._converted and not numerals.is_numeric(self._sample(position))

    def kind(self, position: int) -> Kind:
        return "levels" if self.is_text(position) else "numbers"

    def unclaimed(self, claimed: Sequence[Any]) -> list[int]:
        """An unnamed column is left out if it comes first, as an index does, or is empty."""
        return [
            position
            for position in super().unclaimed(claimed)
            if (self.names[position] if self.names else "")
            or (self._sample(position) and (position or not self.names))
        ]

    @cached_property
    def decimal(self) -> str | None:
        """The file's decimal mark, if anything shows it."""
        cells = (cell for record in self._head for cell in record.cells)
        return self._given_decimal or numerals.evident_mark(cells)

    def _as_number(self, position: int, text: str) -> str:
        """SQL for the number in a column's `text`: NaN if it is missing, null if it is none."""
        own = self._given_decimal or numerals.evident_mark(self._sample(position))
        mark, doubted = own or self.decimal or ".", ""
        if not (own or self.decimal):
            doubted = ","
        elif not own and mark == "," and self.separator != ";":
            doubted = "."  # another column's `1,2` may be a list, and `1.234` no thousands
        pointed = mark == "." or not self._text.typed or bool(doubted and self.separator == ",")
        return cell_sql.number(text, mark, doubted, pointed)

    def bounded(self, position: int) -> Bounded:
        if position not in self._bounded:
            name = f"c{position}"
            numbers, sides = self._converted.get(position), None
            if numbers is None or np.ma.is_masked(numbers):
                sign = cell_sql.quoted(numerals.SIGN)
                unmeasured = cell_sql.quoted(numerals.UNMEASURED)
                bare = f"regexp_replace({name}, {sign}, '')"
                absent = f"regexp_full_match({cell_sql.trimmed(name)}, {unmeasured})"
                numbers = self._texts(
                    f"if({absent}, 'nan'::double, {self._as_number(position, bare)})"
                )
                above = f"regexp_matches({name}, '[>≥]')"
                signed = f"regexp_matches({name}, {sign})"
                sides = self._texts(f"if({above}, 1, if({signed} or {absent}, -1, 0))::tinyint")
            if np.ma.is_masked(numbers):
                self._refuse_cell(int(np.ma.getmaskarray(numbers).argmax()), position)
            sides = None if sides is None or not sides.any() else np.asarray(sides)
            self._bounded[position] = Bounded(np.asarray(numbers), sides)
        return self._bounded[position]

    def _refuse_cell(self, row: int, position: int) -> NoReturn:
        text = next(islice(self.records(), row, None)).cell(position)
        cause = "is not a number"
        if " " in text and self.width == 1:
            cause += "; if spaces separate the cells, give --separator ' '"
        elif numerals.decimal_marks(text):
            cause = f"leaves the decimal mark in doubt; {_SETTLE_DECIMAL}"
        self.refuse(row, position, f"{text!r:.60} {cause}")

    def numbers(self, positions: Sequence[int]) -> Array:
        values = np.empty((self.n_rows, len(positions)), order="F")
        for column, position in zip(values.T, positions, strict=True):
            column[:] = self._exact(position)
        return values

    def cells(self, position: int) -> Array:
        return self._text_cells(position) if self.is_text(position) else self._exact(position)

    def answers(self, position: int) -> Array:
        """The word "none" is an answer to many questions, and "4+" may be one among numbers."""
        with contextlib.suppress(DataError):
            if not self.is_text(position):
                return self._exact(position)
        return self._text_cells(position, kept="none")

    def first_cells(self, position: int, count: int) -> Array:
        if not self.is_text(position):
            return self.bounded(position).numbers[:count]
        return np.array([cell.strip() for cell in self._sample(position)[:count]], object)

    def factorized(self, position: int) -> tuple[list[Any], Array]:
        """Text is numbered where it lies, and only the different cells are fetched."""
        if not self.is_text(position):
            seen, places = super().factorized(position)  # beside a "4+", 1 is still a number
            return [int(c) if isinstance(c, str) and c.isdecimal() else c for c in seen], places
        cell, most = f"coalesce(c{position}, '')", limits.MOST_LEVELS * 10
        written = self._texts(f"distinct {cell}", f"limit {most}", rows=False)
        if len(written) == most:  # far too many to be levels
            return written.tolist(), np.empty(0, np.int32)
        cleaned = f"select {cell_sql.cleaned('cell', 'none')} from unnest(?) as written(cell)"
        with self._turn:
            self._run(
                "create or replace temp type level as enum (select unnest(?))", [written.tolist()]
            )
            places = self._texts(f"enum_code({cell}::level)")
            seen = [level for (level,) in self._run(cleaned, [written.tolist()]).fetchall()]
        used = np.bincount(places, minlength=len(seen)) > 0  # a note below the table is not
        return list(compress(seen, used)), (used.cumsum() - 1).astype(np.int32).take(places)

    def _text_cells(self, position: int, kept: str = "") -> Array:
        return np.asarray(self._texts(cell_sql.cleaned(f"c{position}", kept)))
