"""The lines of a text or a sheet, cut into cells, and which of them are the table's rows."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import Array, DataError, counted, listed
from .columns import Text, as_numpy, strings, taken, written_rows
from .contents import Aside, Contents, Options
from .layout import HEAD, REMARK, Layout, Record
from .numerals import form

# Labels of summary lines: sums and means; those that a row rarely has; others, such as SD and Max.
_SUM = r"(grand |sub-?)?totals?|summe|gesamt|mean( value| ?(±|\+/-) ?s[de]m?)?|mittelwert|moyenne"
_STATISTIC = rf"{_SUM}|\w+ total|sum|average|avg\.?|overall|all|median|stdev"
_STATISTIC += r"|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)\.?"
_OTHER = r"s\.?[de]\.?|std|sem|n|count|min(imum)?|max(imum)?|var(iance)?|cv|range|iqr|\d\d%"


class Grid(NamedTuple):
    columns: list[pa.Array]  # in which short lines are padded with blanks
    lengths: Array  # each line's cells, without blank ones past the last column
    lines: Array  # on which each starts, counted from 1

    def records(self, rows: Array) -> list[Record]:
        columns = (_chosen(column, rows).to_pylist() for column in self.columns)
        each = zip(self.lines[rows].tolist(), self.lengths[rows].tolist(), *columns, strict=True)
        return [Record(line, list(map(str.strip, cells[:length]))) for line, length, *cells in each]

    def head(self) -> list[Record]:
        return self.records(np.flatnonzero(self.filled())[:HEAD])

    def matching(self, rows: Array, wanted: Sequence[str], start: int = 0) -> Array:
        """Those of the rows that have these cells from a column on, but for spaces."""
        for column, cell in zip(self.columns[start:], wanted, strict=False):
            if not len(rows):
                break
            cells = pc.utf8_trim_whitespace(_chosen(column, rows))
            rows = rows[as_numpy(pc.equal(cells, strings([cell])[0]))]
        return rows

    def filled(self) -> Array:
        """Which lines hold anything."""
        filled = np.ones(len(self.lines), bool)
        filled[self.matching(np.arange(len(filled)), [""] * len(self.columns))] = False
        return filled | (self.lengths > len(self.columns))


def _chosen(column: pa.Array, rows: Array) -> pa.Array:
    """Rows in rising order. They are not copied if they lie together."""
    together = len(rows) and rows[-1] - rows[0] < len(rows)
    return column[rows[0] : rows[-1] + 1] if together else taken(column, rows)


def body(grid: Grid, layout: Layout, options: Options, ends: bool) -> Contents:
    """The rows of a grid that is as wide as the table. `ends` is False if more lines follow."""
    filled, notes, separator = grid.filled(), list(layout.notes), options.separator or ""
    stop = len(filled) - filled[::-1].argmax() if ends else len(filled)
    shown = np.arange(grid.lines.searchsorted(layout.first_line), stop)
    remarks = shown[as_numpy(pc.starts_with(_chosen(grid.columns[0], shown), "#"))]
    if not layout.spaced:  # a row may start with a `#` too
        alone = grid.matching(remarks, [""] * layout.width, 1) if layout.width > 1 else shown[:0]
        remarks = alone[[bool(REMARK.match(line.cells[0])) for line in grid.records(alone)]]
    names = layout.names or ()
    again = grid.matching(shown, names) if len(set(names)) > 1 else shown[:0]
    for what, found in ("remarks", remarks), ("the header again", again):
        if len(found):
            filled[found] = False
            notes.append(f"Left out, as {what}: {listed(f'line {n}' for n in grid.lines[found])}.")
    rows = shown if filled[shown].all() else shown[filled[shown]]
    below = (options.footer or 0) if ends else 0
    if options.footer is None:
        last = _notes_below(grid, rows, layout) if ends else []
        notes += (f"Left out the note below the table: {line.cells[0]!r:.60}." for line in last)
        below = len(last)
        _refuse_summary(grid, rows[: len(rows) - below], layout, below if ends else None)
    rows = rows[: max(len(rows) - below, 0)]
    lengths = grid.lengths[rows]
    if (wrong := lengths != layout.width if layout.spaced else lengths > layout.width).any():
        row = int(wrong.argmax())
        hint = {
            ",": "; if its numbers have a decimal comma, give --decimal ','",
            " ": "; between spaces, a missing cell needs a mark such as NA, and a phrase quotes",
        }.get(separator, "")
        if layout.width == 1 and separator != ",":
            hint = f"; if {separator!r} is no separator, give another with --separator"
        if ends and len(rows) - row < 10 < row:
            hint = f"; if it starts a note, give --footer {len(rows) - row + below}"
        cells = f"{counted(lengths[row], 'cell')}, but the table has {layout.width}"
        raise DataError(f"line {grid.lines[rows[row]]} has {cells}{hint}")
    return Contents(
        [Text(_chosen(column, rows), options.decimal) for column in grid.columns],
        layout.names,
        len(rows),
        tuple(notes),
        frozenset([0] if layout.names and not layout.names[0] else []),
        lines=grid.lines[rows],
        written=partial(_written, grid.columns, shown, rows),
        separator=separator,
        encoding=options.encoding,
    )


def _written(columns: list[pa.Array], shown: Array, rows: Array) -> Iterator[list[str]]:
    records = written_rows([_chosen(column, shown) for column in columns])
    for record, is_row in zip(records, np.isin(shown, rows).tolist(), strict=True):
        yield record if is_row else Aside(record)


def _notes_below(grid: Grid, rows: Array, layout: Layout) -> list[Record]:
    """The last lines that start with words which no row has, and have no other cell or number."""

    def is_note(record: Record) -> bool:
        first, numeric = record.cells[0], 0 in layout.numeric
        labelled = ": " in first or first.endswith(":")
        prose = labelled and numeric and not record.numbers(layout.numeric)
        if form(first).kind != "word" or (record.filled > 1 and not prose):
            return False
        wordy = labelled or len(first.split()) > (2 if numeric else 4)
        alone = len(record.cells) == 1 and layout.width > 2 and not numeric
        return (wordy or alone) and len(grid.matching(rows, [first])) == 1

    last = grid.records(rows[1:][-6:]) if layout.width > 1 else []
    return list(takewhile(is_note, reversed(last)))[::-1]


def _refuse_summary(grid: Grid, rows: Array, layout: Layout, below: int | None) -> None:
    """A sum or a mean would pass for one more row. `below` counts the notes, if the file ends."""

    def label(record: Record) -> tuple[int, str]:
        words = ((at, cell) for at, cell in enumerate(record.cells) if form(cell).kind == "word")
        return next(words, (0, ""))

    def has(pattern: str, record: Record) -> bool:
        return bool(re.fullmatch(rf"({pattern})( \(.*\))?:?", label(record)[1], re.IGNORECASE))

    last = [] if below is None else grid.records(rows[-12:])
    suspects = [record for record in last if has(_STATISTIC, record)]
    if layout.numeric and 0 not in layout.numeric:  # each group may have its own, anywhere
        sums = pc.match_substring_regex(_chosen(grid.columns[0], rows), rf"(?i)^\s*({_SUM}):?\s*$")
        suspects += grid.records(rows[as_numpy(sums)][:9])
    for record in suspects:
        position, name = label(record)
        count = len(grid.matching(rows, [name], position))
        if count == 1 or (has(_SUM, record) and not position and 5 * count < len(rows)):
            remedy = "remove such lines"
            if count == 1 and record in last:
                place = last.index(record)
                place -= len(list(takewhile(partial(has, _OTHER), reversed(last[:place]))))
                footer = len(last) - place + (below or 0)
                remedy = f"leave it and the rest out with --footer {footer}"
            raise DataError(
                f"line {record.line} looks like a summary ({name!r}), not a row; {remedy}, "
                "or keep it with --footer 0 (in Python, read_csv's footer=)"
            )
