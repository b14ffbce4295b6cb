"""Finding the header among the first lines of a text or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np

from .._utils import DataError
from .columns import Text
from .contents import Options
from .numerals import form, is_numeric

HEAD = 400  # the lines in which the header is looked for
_JUDGED = 100  # the columns that show which line it is
REMARK = re.compile(r"#[#\s]")  # unlike a colour or #N/A
_YEAR = re.compile(r"(19|20)\d\d")
# A unit, a rule, a question, and what Qualtrics and SurveyMonkey write under the names.
_CAPTION = re.compile(r'(?s)[(\[].*[)\]]|[-=]{3,}|.{9,}\?|\{"ImportId".*|(Open-Ended )?Response')


class Record(NamedTuple):
    line: int
    cells: list[str]  # without the spaces around them

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def words(self, positions: Iterable[int]) -> int:
        forms = map(form, map(self.cell, positions))
        return sum(not f.measured and f.kind != "missing" for f in forms)

    def numbers(self, positions: Iterable[int]) -> int:
        return sum(form(self.cell(at)).measured for at in positions)


class Layout(NamedTuple):
    names: list[str] | None
    width: int
    first_line: int
    numeric: list[int]  # the columns that start with numbers
    spaced: bool
    notes: tuple[str, ...] = ()


def find_layout(records: Sequence[Record], options: Options, spaced: bool = False) -> Layout:
    """A header has words where the rows below have numbers. Titles above it are left out.

    `records` are those that are not blank.
    """
    if options.header_lines:
        first, last = options.header_lines
        given = [record for record in records if first <= record.line <= last]
        if not given or options.header is False:
            raise DataError(f"there is no header on the lines {first} to {last}")
        head = _Head([record for record in records if record.line >= first], spaced)
        return head.layout(given[0], given[1:], options.separator)
    head, header = _Head(records, spaced), options.header
    top = None if header is False else head.header()
    if top is None:
        top = head.first_row(typos=header is False)
        if header is None and head.could_be_names(top):
            raise _ambiguous(top)
        if not header:
            longest = max(len(r.cells) for r in head.records if r.line >= top.line)
            return Layout(None, head.width if spaced else longest, top.line, head.numeric, spaced)
    elif header is None and head.could_be_answers(top):
        raise _ambiguous(top)
    below = [record for record in head.records if record.line > top.line]
    captions = list(takewhile(lambda record: head.is_caption(record, top), below[:3]))
    lines = " and ".join(f"line {caption.line}" for caption in captions)
    note = f"Left out, as more of the header: {lines}. If that is wrong, give --header-lines."
    return head.layout(top, captions, options.separator)._replace(notes=(note,) if lines else ())


def _ambiguous(record: Record) -> DataError:
    return DataError(
        f"line {record.line} could be column names or data; "
        "say which with --header or --no-header (in Python, read_csv's header=)"
    )


class _Head:
    """The first lines. Their later half shows what a row is like."""

    def __init__(self, records: Sequence[Record], spaced: bool) -> None:
        def is_remark(record: Record) -> bool:
            if spaced:
                return record.cell(0).startswith("#")
            return bool(REMARK.match(record.cell(0))) and record.filled == 1

        self.spaced, self.remarks = spaced, list(filter(is_remark, records))
        self.records = [record for record in records if not is_remark(record)] or self.remarks
        if not records:
            raise DataError("the data is empty: the file has no rows")
        later = self.records[len(self.records) // 2 :]
        self.width = mode(len(record.cells) for record in later)
        self.judged = range(min(self.width, _JUDGED))
        seen = [[record.cell(at) for record in later] for at in self.judged]
        self.counts = [Counter(record.cell(at) for record in self.records) for at in self.judged]
        self.numeric = [at for at in self.judged if is_numeric(Counter(map(form, seen[at])))]
        few = (at for at in self.judged if 4 * len(set(seen[at])) < len(later) and any(seen[at]))
        self.answers = [at for at in few if at not in self.numeric]
        full = all(record.cell(self.width - 1) for record in later)
        self.has_row_names = full and len(set(seen[0])) == len(later)
        usual = median_low(record.filled for record in later)
        clean = (r for r in self.records if not r.words(self.numeric) and r.filled >= usual)
        sure = next((r for r in clean if r.numbers(self.numeric)), None)
        # Any header is among these.
        self.above = self.records[: self.records.index(sure) if sure else 20]
        # Between spaces, the first rows may have all the numbers but too many words.
        self.misaligned: Record | None = None
        while spaced and sure and self.above and self._has_a_rows_numbers(self.above[-1]):
            self.misaligned = self.above.pop()

    def _has_a_rows_numbers(self, record: Record) -> bool:
        length = len(record.cells)
        return length >= self.width and record.numbers(range(length)) >= len(self.numeric)

    def _names_in_a_remark(self) -> list[Record]:
        """The last remark above the rows, if it has a word for each column."""
        start = self.first_row(typos=False).line
        for line, cells in [r for r in self.remarks if r.line < start][-1:]:
            bare = Record(line, " ".join(cells).lstrip("# ").split(" "))
            if len(bare.cells) == bare.words(range(self.width)) == self.width:
                return [bare]
        return []

    def layout(self, top: Record, captions: list[Record], separator: str | None) -> Layout:
        names = top.cells
        for caption in captions:
            names = [name or (caption.cell(at) if at else "") for at, name in enumerate(names)]
        # R's write.table gives the column of row names no place in the header.
        if separator in (" ", "\t") and 1 < len(names) == self.width - 1 and self.has_row_names:
            names = ["", *names]
        return Layout(names, len(names), [top, *captions][-1].line + 1, self.numeric, self.spaced)

    def _fits(self, record: Record) -> bool:
        spare = len(record.cells) - self.width
        return -1 <= spare <= 0 if self.spaced else spare >= 0

    def _rank(self, record: Record) -> tuple[bool, int]:
        """A title has fewer words than the header. So does a row with a typo."""
        unnamed_index = not record.cells[0] and all(record.cells[1 : self.width])
        words = record.words(range(min(len(record.cells), _JUDGED))) + unnamed_index
        if REMARK.match(record.cells[0]) and ":" in record.cells[0]:
            return False, 0
        if not self.numeric:  # then rows are as wordy, and the first line that is no title wins
            return self._fits(record) or record.filled > 2, min(record.filled, self.width // 2 + 1)
        return self._fits(record), words

    def _is_wordy(self, record: Record) -> bool:
        """If the only numbers are an index, the header is blank above them, and new elsewhere."""
        novel = (self.counts[at][record.cell(at)] == 1 for at in self.judged[1:] if record.cell(at))
        over_index = self.numeric == [0] and not record.cells[0] and any(novel)
        return over_index or bool(record.words(self.numeric)) or not self.numeric

    def header(self) -> Record | None:
        wordy = list(filter(self._is_wordy, self.above))
        if self.spaced and self.numeric:  # of any prose, only its end may be the header
            wordy = list(filter(self._fits, wordy[-3:])) or self._names_in_a_remark()
        best = max(wordy, key=self._rank, default=None)
        for earlier, record in pairwise(self.above if self.numeric else ()):
            apart = record.line > earlier.line + 1 and not record.numbers(self.numeric)
            if best and apart and record in wordy and self._rank(record) >= self._rank(best):
                best = record  # a blank line sets off a title
        return best

    def first_row(self, typos: bool) -> Record:
        """If there is no header. With `typos`, a line of words is a row if it has enough cells."""
        rows = (r for r in self.records if not r.words(self.numeric) or (typos and self._fits(r)))
        first = next((r for r in rows if not self.spaced or self._fits(r)), self.records[0])
        return min(first, self.misaligned or first)

    def could_be_names(self, record: Record) -> bool:
        """Names such as 0, 1, 2, years or wavelengths would pass for data unnoticed."""
        pair = [list(map(r.cell, self.numeric)) for r in (record, self.records[-1])]
        cells = list(filter(None, pair[0]))
        if len(cells) > 1 and all(map(str.isdecimal, cells)):
            years = [all(map(_YEAR.fullmatch, line)) for line in pair]
            if years == [True, False] or all(int(b) == int(a) + 1 for a, b in pairwise(cells)):
                return True
        novel = [self.counts[at][record.cell(at)] == 1 for at in self.answers]
        return bool(novel and all(novel)) or (len(cells) > 1 and self._is_a_scale(record))

    def _is_a_scale(self, record: Record) -> bool:
        """Whether its numbers rise along the line, and lie far from the rows' or are many."""
        rows = [record, *self.records[1:][:25], *self.records[-25:]]
        columns = (Text.of([row.cell(at) for row in rows]) for at in self.numeric)
        first, *others = np.array([text.numerals(".").numbers for text in columns]).T
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        far = (np.abs(2 * first - low - high) > 3 * (high - low)).all() and len(self.records) > 20
        if len(first) > 7 and (np.diff(others[-1][1:]) < 0).any():  # the first may be an index
            return bool((np.diff(first[1:]) > 0).all())
        return bool(far and (np.diff(first) > 0).all())

    def could_be_answers(self, record: Record) -> bool:
        """In a table of words alone, a first line whose every cell is seen again below it."""
        # Files that were joined repeat their header whole.
        again = sum(r.cells == record.cells for r in self.records)
        counts = [self.counts[at][record.cell(at)] for at in self.judged]
        recur = min(counts) > 1 and (self.width == 1 or max(counts) > again)
        return recur and not self.numeric

    def is_caption(self, record: Record, names: Record) -> bool:
        """A further line of the header, with units or questions: no cell is like the rows'."""
        cells = {at: record.cell(at) for at in (*self.numeric, *self.answers) if record.cell(at)}
        echoes = {at for at, cell in cells.items() if cell == names.cell(at)}
        novel = {at for at, cell in cells.items() if self.counts[at][cell] == 1} | echoes
        if record.numbers(self.numeric) or (cells.keys() - novel).intersection(self.answers):
            return False
        telling = self.numeric or self.answers
        marked = {at for at in novel if _CAPTION.fullmatch(cells[at])} | echoes
        if len(marked) > 1 or (marked.intersection(telling) and (self.numeric or marked - echoes)):
            return True
        # Units in several columns of numbers, or phrases in several of answers.
        words = [cells[at] for at in novel.intersection(telling) if record.words([at])]
        if self.numeric and len(set(words)) == 1 and len(words[0]) > 5:  # such as "refused"
            return False
        phrases = len(set(words)) > 1 and all(re.search(r"[ ?]", word) for word in words)
        if phrases and len(words) == 2 and not self.numeric and "?" not in "".join(words):
            raise DataError(
                f"line {record.line} could be a row or more of the header; say which with "
                f"--header-lines {names.line} or {names.line}:{record.line} "
                "(in Python, read_csv's header_lines=)"
            )
        return len(words) > 1 and (bool(self.numeric) or phrases)
