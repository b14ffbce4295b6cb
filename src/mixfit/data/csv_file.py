"""Delimited text files. DuckDB splits and converts the cells; we decide what they mean."""

import contextlib
import csv
import io
import re
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..arrays import Array
from ..errors import DataError, counted
from ..files import FilePath
from . import numerals
from .layout import Record, split_header
from .table import Kind, Table

_HEAD = 400  # the records that decide the layout and each column's kind
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|mean|average):?\s*", re.IGNORECASE)
_SETTLE_DECIMAL = "say which with --decimal ',' or --decimal '.' (in Python, read_csv's decimal=)"


def read_csv(
    path: FilePath,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> "CsvTable":
    """Read a CSV or TSV file for `fit` or a model's methods, which also take its path directly.

    The options settle what a file leaves ambiguous.

    Args:
        separator: The character between cells.
        decimal: "." or ",".
        header: Whether a line names the columns.
    """
    import chardet

    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {decimal!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise DataError(f"separator must be one character other than a quote, not {separator!r}")
    content = Path(path).read_bytes()
    encoding = chardet.detect(content, max_bytes=len(content) + 1)["encoding"]
    if encoding is None:
        raise DataError(f"{path} is not a text file; save it as CSV")
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()
    if not text.strip():
        raise DataError(f"the data is empty: {path} has no rows")
    return CsvTable(text, separator, decimal, header)


class CsvTable(Table):
    def __init__(
        self, text: str, separator: str | None, decimal: str | None, header: bool | None
    ) -> None:
        import duckdb

        self._text, self._given_decimal, self._given_header = text, decimal, header
        self._database = duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        )
        self._database.execute("set enable_progress_bar = false")
        self.separator = separator or self._sniff_separator()
        head = list(islice(self._records(), _HEAD))
        if not head:
            raise DataError("the data is empty: the file has no rows")
        self.header, self._head = split_header(head, header)
        if not self._head:
            raise DataError("the data is empty: the file has a header but no rows")
        self._first_line = self.header.line + 1 if self.header else self._head[0].line
        self.width = len((self.header or max(self._head, key=lambda r: len(r.cells))).cells)
        if self.header:
            self.names = [cell.strip() for cell in self.header.cells]
        try:
            self._load()
        except duckdb.InvalidInputException as error:
            self._refuse_shape(str(error).splitlines()[0])
        self._refuse_totals()

    def __reduce__(self) -> tuple[Any, ...]:
        return CsvTable, (self._text, self.separator, self._given_decimal, self._given_header)

    def _query(self, sql: str, text: str, *parameters: Any) -> Any:
        """Run SQL whose first parameter is the path of a UTF-8 file that holds `text`."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            path.write_text(text, "utf-8", newline="")
            return self._database.execute(sql, [str(path), *parameters]).fetchone()

    def _lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r".*\n|.+", self._text))  # StringIO would copy it

    def _sniff_separator(self) -> str:
        # Show the sniffer only rows: a title, or commas inside numbers, would mislead it.
        lines = [line for line in islice(self._lines(), _HEAD) if line.strip()]
        rows = re.sub(r"(?<=\d),(?=\d)", ".", "".join(lines[len(lines) // 2 :]))
        sql = (
            "select Delimiter, len(Columns) from sniff_csv(?, ignore_errors = true, header = false)"
        )
        separator, width = self._query(sql, rows)
        return separator if width > 1 else ";" if self._given_decimal == "," else ","

    def _records(self, strict: bool = False) -> Iterator[Record]:
        """Every record that is not blank, slowly, with its line."""
        reader = csv.reader(
            self._lines(), delimiter=self.separator, skipinitialspace=True, strict=strict
        )
        try:
            yield from (Record(reader.line_num, row) for row in reader if "".join(row).strip())
        except csv.Error as error:
            raise DataError(f"line {reader.line_num}: {error}; is a quote left open?") from None

    def records(self) -> Iterator[Record]:
        """The table's rows as they were written."""
        return (record for record in self._records() if record.line >= self._first_line)

    def _load(self) -> None:
        if self._text.count('"') % 2:  # DuckDB would take the rest of the file for one cell
            deque(self._records(strict=True), maxlen=0)
        # One spare column takes a separator at the end of a line.
        names = [f"c{position}" for position in range(self.width + 1)]
        self._query(
            f"""create table cells as from read_csv(?, auto_detect = false, delim = ?, quote = '"',
                escape = '"', header = false, null_padding = true, parallel = ?, columns = ?)
            where regexp_matches(concat({", ".join(names)}), '[^\\s\\p{{Z}}]')""",
            self._text.split("\n", self._first_line - 1)[-1],
            self.separator,
            '"' not in self._text,  # DuckDB cannot pad in parallel where a cell may span lines
            dict.fromkeys(names, "varchar"),
        )
        counts = f"select count(*), count_if(trim({names[-1]}) != '') from cells"
        [(self.n_rows, too_long)] = self._database.execute(counts).fetchall()
        if too_long:
            self._refuse_shape("a line has too many cells")

    def _refuse_shape(self, otherwise: str) -> NoReturn:
        for line, cells in self.records():
            if "".join(cells[self.width :]).strip():
                hint = ""
                if self.separator == ",":
                    hint = "; if its numbers have a decimal comma, give --decimal ','"
                expected = f"{counted(len(cells), 'cell')}, but the table has {self.width}"
                raise DataError(f"line {line} has {expected}{hint}")
        raise DataError(f"the file is not a valid table; is a quote left open? ({otherwise})")

    def _refuse_totals(self) -> None:
        """A spreadsheet's last line often sums the others, and would pass for one more row."""
        last = f"from cells offset {self.n_rows - 1}"
        for position, cell in enumerate(self._database.execute(last).fetchone() or ()):
            if _TOTAL.fullmatch(cell or ""):
                alike = f"select count(*) from cells where c{position} = ?"
                if self._database.execute(alike, [cell]).fetchone() == (1,):
                    line = self.row_name(self.n_rows - 1)
                    raise DataError(f"{line} looks like a summary ({cell!r}), not a row; remove it")

    def row_name(self, row: int) -> str:
        return f"line {next(islice(self.records(), row, None)).line}"

    def _sample(self, position: int) -> list[str]:
        """The first cells of a column that hold anything."""
        cells = [record.cell(position) for record in self._head]
        if self.n_rows > len(cells) and all(map(numerals.is_missing, cells)):
            sql = f"select c{position} from cells where {_present(position)} limit {_HEAD}"
            cells = [cell for [cell] in self._database.execute(sql).fetchall()]
        return [cell for cell in cells if not numerals.is_missing(cell)]

    def is_text(self, position: int) -> bool:
        return not numerals.is_numeric(self._sample(position))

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

    def numbers(self, positions: Sequence[int]) -> Array:
        values = np.empty((self.n_rows, len(positions)), order="F")
        for column, position in zip(values.T, positions, strict=True):
            column[:] = self._convert(position)
        return values

    def _convert(self, position: int) -> Array:
        decimal = (
            self._given_decimal or numerals.evident_mark(self._sample(position)) or self.decimal
        )
        cell, mark = _trimmed(position), decimal or "."
        plain = f"try_cast(c{position} as double)" if mark == "." else "null"
        spelled = "false" if decimal is None else f"regexp_full_match({cell}, $pattern)"
        sql = f"""select coalesce({plain}, case
                when not {_present(position)} then 'nan'::double
                when {spelled} or not contains({cell}, ',') and regexp_full_match({cell}, $pattern)
                then translate({cell}, $marks, '-.')::double end) as number from cells"""
        marks = f"−{mark}{numerals.separators(mark)}"
        result = self._database.execute(sql, {"pattern": numerals.pattern(mark), "marks": marks})
        numbers = result.fetchnumpy()["number"]
        if np.ma.is_masked(numbers):
            row = int(np.ma.getmaskarray(numbers).argmax())
            text = next(islice(self.records(), row, None)).cell(position)
            cause = "is not a number"
            if " " in text and self.width == 1:
                cause += "; if spaces separate the cells, give --separator ' '"
            elif numerals.decimal_marks(text):
                cause = f"leaves the decimal mark in doubt; {_SETTLE_DECIMAL}"
            self.refuse(row, position, f"{text!r:.60} {cause}")
        return np.asarray(numbers)

    def kind(self, position: int) -> Kind:
        return "levels" if self.is_text(position) else "numbers"

    def cells(self, position: int) -> Array:
        return self._texts(position, "") if self.is_text(position) else self._convert(position)

    def answers(self, position: int) -> Array:
        """The word "none" is an answer to many questions, and "4+" may be one among numbers."""
        with contextlib.suppress(DataError):
            if not self.is_text(position):
                return self._convert(position)
        return self._texts(position, "none")

    def _texts(self, position: int, kept: str) -> Array:
        """Missing markers are blanked, but for one that is `kept`."""
        cell = _trimmed(position)
        sql = f"select if({_present(position)} or lower({cell}) = ?, {cell}, '') as cell from cells"
        return np.asarray(self._database.execute(sql, [kept]).fetchnumpy()["cell"])


def _trimmed(position: int) -> str:
    return f"trim(coalesce(c{position}, ''), ' \t\u00a0')"


def _present(position: int) -> str:
    return f"(lower({_trimmed(position)}) not in {numerals.MISSING})"
