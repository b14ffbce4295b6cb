"""How people write numbers, and the absence of one."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from .._utils import Array

# In any letter case. Among answers they may be real ones: see `data/levels.py`.
MARKERS = {"na", "n/a", "<na>", "nan", "null", "missing", ".", "?", "-", "--", "–", "—"}
MARKERS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_MARKERS_AMONG_NUMBERS = MARKERS | {"none", "*"}

_SPACES = "'’ \u00a0\u202f"  # between thousands, whatever the decimal mark
_NUMBER = re.compile(
    r"\s*(?P<side>[<>≤≥]?)=?\s*(?:[-+−]?(?P<before>[$€£]?)|(?P<outside>[$€£])\s?[-−]?)"
    rf"(?:(?P<digits>[0-9.,][0-9.,{_SPACES}]*?)(?P<power>e[-+]?[0-9]+)?|inf|infinity)"
    r"\s?(?P<after>[%$€£]?)\s*",
    re.IGNORECASE,
)
_DIGITS = {
    mark: re.compile(
        rf"([0-9]+|[1-9][0-9]{{0,2}}(?:[{_SPACES}{other}][0-9]{{3}})+|(?=.[0-9]))([{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_UNMEASURED = re.compile(r"n\.?d\.?|bdl|bql|blq|<\s*l?lo[dq]|<\s*m?dl")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{4}-\d\d|\d\d?:\d\d(:\d\d)?"
    rf"|\d\d?\w{{0,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH}[- ]+(\d\d?\w{{0,2}},? )?\d{{4}})(\b|t).*"
)
# For Arrow, to find quickly among many cells all those that `form` may not call a word.
_SPECIAL = "|".join([*map(re.escape, _MARKERS_AMONG_NUMBERS), _UNMEASURED.pattern, "true|false"])
NOT_SURELY_A_WORD = (
    rf"(?i)^[^a-z]*(e|inf|infinity|{_SPECIAL})?[^a-z]*$"
    rf"|^\s*(\d+([-/.:]\d|\w*[-. ]+{_MONTH})|{_MONTH}[- ])"
)


class Form(NamedTuple):
    """What a cell looks like, apart from which digits it has. A column has few forms."""

    kind: Literal["number", "missing", "unmeasured", "true", "false", "date", "word"]
    spelling: str = ""  # of a missing cell
    marks: str = ""  # the decimal marks with which it reads as a number: both for `7` and `1,234`
    ambiguous: str = ""  # a mark that may be decimal or stand between thousands, as in `1,234`
    digits: int = 0  # before the decimal mark, up to 4; none for a bare `0`
    unit: str = ""
    side: int = 0  # -1 or 1 if the value lies below or above the number, as in `<0.5`

    @property
    def measured(self) -> bool:
        return self.kind in ("number", "unmeasured")


Forms = Counter[Form]


class Numerals(NamedTuple):
    numbers: Array  # NaN in a cell that has none
    sides: Array | None = None  # -1 or 1 in cells such as `<0.5` and `<LOD`, if there are any
    unread: int | None = None  # the first row that is neither a number nor missing


@lru_cache(maxsize=2**12)
def form(cell: str) -> Form:
    if match := _NUMBER.fullmatch(cell):
        digits = match["digits"] or "9999"
        if marks := {mark: found for mark in ".," if (found := _DIGITS[mark].fullmatch(digits))}:
            ambiguous = "".join(m for m in marks if m in digits) if len(marks) > 1 else ""
            if ambiguous and match["power"]:  # nobody groups the thousands of 1.234e5
                marks, ambiguous = {ambiguous: marks[ambiguous]}, ""
            size = 0 if digits == "0" else min(len(next(iter(marks.values()))[1]) or 1, 4)
            unit = (match["before"] or match["outside"] or "") + match["after"]
            side = 0 if not match["side"] else 1 if match["side"] in ">≥" else -1
            return Form("number", "", "".join(marks), ambiguous, size, unit, side)
    word = cell.strip().lower()
    if not word or word in _MARKERS_AMONG_NUMBERS:
        return Form("missing", cell.strip())
    if _UNMEASURED.fullmatch(word):
        return Form("unmeasured", side=-1)
    if word in ("true", "false"):
        return Form("true" if word == "true" else "false")
    return Form("date" if _DATE.fullmatch(word) else "word")


def count(forms: Forms, test: Callable[[Form], object]) -> int:
    return sum(n for f, n in forms.items() if test(f))


def is_numeric(forms: Forms) -> bool:
    """Whether half of the cells that hold anything hold a number, so that the rest are typos."""
    filled = count(forms, lambda f: f.kind != "missing")
    exact = any(f.kind == "number" and not f.side for f in forms)
    return exact and 2 * count(forms, lambda f: f.measured) >= filled


def evident_mark(forms: Forms) -> str | None:
    """The decimal mark that most cells need. A stray `3,5` does not make thousands of `1.234`s."""
    needed = {mark: sum(n for f, n in forms.items() if f.marks == mark) for mark in ".,"}
    mark = max(needed, key=needed.__getitem__)
    grouped = count(forms, lambda f: f.ambiguous not in ("", mark))
    return mark if needed[mark] and 10 * needed[mark] >= grouped else None


def decimal_mark(forms: Forms, elsewhere: Callable[[], str | None], separator: str) -> str | None:
    """A column's mark, or None if it is ambiguous. `elsewhere` gives that of the whole table."""
    unsure = {f.ambiguous for f in forms} - {""}
    if (mark := evident_mark(forms)) or not unsure:
        return mark or "."
    mark = elsewhere()
    if mark == "." or (mark and (separator == ";" or unsure == {","})):
        return mark
    # A program that writes 1.160 as a decimal would write 848 as 848.000.
    whole = {f.digits for f in forms if len(f.marks) > 1 and not f.ambiguous}
    european = separator == ";" or (mark and separator != ",") or (3 in whole and 4 not in whole)
    return None if "," in unsure or european else "."


def odd_unit(forms: Forms) -> Callable[[Form], bool] | None:
    """A test for the cells whose unit clashes with most others', if any does.

    Beside percentages a small bare number has a unit of its f, since it may be a fraction.
    """
    percent = any(f.unit == "%" for f in forms)

    def unit(f: Form) -> str:
        return f.unit or ("1" if percent and f.digits == 1 else "")

    units = {name: 0 for name in sorted(map(unit, forms)) if name}
    for f in filter(unit, forms):
        units[unit(f)] += forms[f]
    usual = max(units, key=units.__getitem__, default="")
    return (lambda f: unit(f) not in ("", usual)) if len(units) > 1 else None
