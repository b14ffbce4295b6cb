"""How people write numbers, and the absence of one, in a file's cells."""

import re
from collections import Counter
from collections.abc import Iterable

MISSING = (
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "none",
    "missing",
    ".",
    "?",
    "-",
    "--",
    "—",
)

# For Python and DuckDB alike: what comes before a censored number, and stands for one too low.
SIGN = r"^\s*[<>≤≥]=?\s*"
UNMEASURED = r"(?i:n\.?d\.?|bdl|bql|blq|<\s*l?lo[dq]|<\s*m?dl)"

_NO_BREAK = "\u00a0"
UNITS = "$€£% "  # these may stand beside a number, and are dropped
_SPACES = "'’\u00a0\u202f"  # between thousands, whatever the decimal mark


def separators(decimal: str) -> str:
    """The characters that may stand between thousands."""
    return _SPACES + ("," if decimal == "." else ". ")


def pattern(decimal: str) -> str:
    """A regular expression, for Python and DuckDB alike, of a number with this decimal mark."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{separators(decimal)}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return (
        rf"[-+−]?(?:[$€£]?{digits}(?:[eE][-+]?[0-9]+)?(?:[ {_NO_BREAK}]?[%€])?|(?i:inf|infinity))"
    )


_NUMBER = {decimal: re.compile(pattern(decimal)) for decimal in ".,"}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def decimal_marks(cell: str) -> list[str]:
    """The marks with which a cell reads as a number: none for text, both for `7` and `1,234`."""
    return [decimal for decimal, number in _NUMBER.items() if number.fullmatch(cell.strip())]


def bound(cell: str) -> tuple[str, int]:
    """The number in a cell such as `<0.5`, and -1 or 1 for the side on which the value lies."""
    if re.fullmatch(UNMEASURED, cell.strip()):
        return "nan", -1
    bare = re.sub(SIGN, "", cell)
    if bare == cell or not decimal_marks(bare):
        return cell, 0
    return bare, 1 if cell.strip()[0] in ">≥" else -1


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that hold anything hold a number, or bound one."""
    filled = {cell: count for cell, count in Counter(cells).items() if not is_missing(cell)}
    others = [cell for cell in filled if not decimal_marks(cell)]
    words = sum(filled[cell] for cell in others if not bound(cell)[1])
    return 2 * words <= sum(filled.values()) and len(filled) > len(others)


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, or None if none needs either."""
    marked = (cell.lstrip("<>≤≥= ") for cell in cells if "." in cell or "," in cell)
    needed = [marks[0] for marks in map(decimal_marks, marked) if len(marks) == 1]
    return max(".,", key=needed.count) if needed else None
