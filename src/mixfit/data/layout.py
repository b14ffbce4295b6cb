"""Finding the header among the first records of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..errors import DataError
from .numerals import bound, decimal_marks, is_missing, is_numeric

_YEAR = re.compile(r"(19|20)\d\d")


class Record(NamedTuple):
    line: int  # the one it ends on, counted from 1
    cells: list[str]

    def cell(self, position: int) -> str:
        return self.cells[position].strip() if position < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def split_header(head: Sequence[Record], header: bool | None) -> tuple[Record | None, list[Record]]:
    """The header, if any, and the records below it. Titles and notes above it are left out.

    `head` has no blank records. A header has words where the rows below have numbers.
    """
    later = head[len(head) // 2 :]
    width = Counter(len(record.cells) for record in later).most_common(1)[0][0]
    numeric = [at for at in range(width) if is_numeric(record.cell(at) for record in later)]

    def is_data(record: Record) -> bool:
        cells = [record.cell(at) for at in numeric if not is_missing(record.cell(at))]
        return (
            bool(cells)
            and all(decimal_marks(c) or bound(c)[1] for c in cells)
            and len(record.cells) >= width
        )

    first = next((index for index, record in enumerate(head) if is_data(record)), len(head))
    above = [
        record
        for record in head[:first]
        if not record.cell(0).startswith("# ") or len(record.cells) == width > 1
        if any(not is_missing(record.cell(at)) for at in numeric or range(width))
    ]
    # A title fills one cell, and is often set off by a blank line.
    above = [r for r in above if r.filled > 1 or not r.cell(0)] or above[-1:] * (width > 1) or above
    above = [record for record in above if len(record.cells) >= width] or above
    for earlier, record in reversed(list(pairwise(above))):
        wordy = not any(decimal_marks(record.cell(at)) for at in numeric)
        if record.line > earlier.line + 1 and wordy and first < len(head):
            above = above[above.index(record) :]
            break

    if header or (header is None and above):
        names = above[0] if above else head[min(first, len(head) - 1)]
        return names, [record for record in head if record.line > names.line]
    if header is None and first < len(head):
        _refuse_if_numbered(head[first], head[-1], numeric)
    rows = [
        r for r in head[:first] if header is False or all(map(is_missing, r.cells[1:] or r.cells))
    ]
    return None, [*rows, *head[first:]]


def _refuse_if_numbered(record: Record, last: Record, numeric: Sequence[int]) -> None:
    """Columns are often named 0, 1, 2 or by years. As data, those would pass unnoticed."""
    cells = [record.cell(at) for at in numeric if record.cell(at)]
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    counting = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    years = [all(_YEAR.fullmatch(row.cell(at)) for at in numeric) for row in (record, last)]
    if len(numbers) == len(cells) and (counting or (years == [True, False] and len(numbers) > 1)):
        raise DataError(
            f"line {record.line} could be column names or data; "
            "say which with --header or --no-header (in Python, read_csv's header=)"
        )
