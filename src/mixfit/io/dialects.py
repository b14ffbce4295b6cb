"""How a text's cells are set apart. CleverCSV decides among rival separators."""

import re
from itertools import takewhile
from statistics import mode
from typing import NamedTuple

from .._utils import DataError
from .layout import REMARK
from .numerals import form

_QUOTED = "quoted"  # stands for a quoted cell, while the separator is looked for
_SAY_SEPARATOR = "give --separator (in Python, read_csv's separator=)"


class Dialect(NamedTuple):
    separator: str
    spaced: bool  # whether any run of spaces and tabs is one separator
    padded: bool  # whether a space follows each separator
    width: int  # roughly, of a row
    phrases: bool = False  # whether one space between others is part of a cell, as in New York


def find_dialect(text: str, given: str | None, decimal: str | None) -> Dialect:
    """From the first lines."""
    bare = re.sub(r'(?<![\w.])"[^"]*"', _QUOTED, text)
    lines = [line for line in bare.split("\n") if line.strip()] or [""]
    lines = [line for line in lines if not REMARK.match(line)] or lines
    declared = re.match(r'"?sep=([^"\r\n])"?\s', text)
    if given in (None, " ") and not declared and (width := _width_of_phrases(lines)):
        return Dialect(" ", spaced=True, padded=False, width=width, phrases=True)
    separator = given or (declared[1] if declared else _separator(text, lines, decimal))
    counts = [line.count(separator) for line in lines]
    # Single spaces, of which every line has as many, may stand around an empty cell.
    single = given and len(set(counts)) == 1 and len(lines[0].split()) == counts[0] + 1
    padded = not re.search(re.escape(separator) + r"\S", bare)
    return Dialect(separator, separator == " " and not single, padded, counts[-1] + 1)


def _width_of_phrases(lines: list[str]) -> int:
    """Of a table whose columns are two or more spaces apart, if some cell has several words."""
    rows = [re.split(r" {2,}", line.strip()) for line in lines[:100]]
    width = len(rows[-1])
    table = list(takewhile(lambda row: len(row) == width, reversed(rows)))
    above = rows[: -len(table)][-1:]
    words_as_header = any(len(" ".join(row).split()) == width for row in above)
    if width < 2 or 2 * len(table) < len(rows) or words_as_header:
        return 0
    cells = [cell for row in table for cell in row[:50]]
    phrases = [cell for cell in cells if " " in cell]
    numbers = sum(form(cell).measured for cell in cells)
    crowded = any(sum(form(word).measured for word in cell.split()) > 1 for cell in phrases)
    separated = any(sum(c in "".join(row) for row in table) == len(table) for c in ",;\t|")
    return width if phrases and 2 * numbers >= len(table) and not (crowded or separated) else 0


def _separator(text: str, lines: list[str], decimal: str | None) -> str:
    """A character that most rows have, and the header too."""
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
        if named and numbers(rows[0]) == width:  # unlike `5 %`
            raise DataError(
                f"{' '.join(rows[0])!r} may be one number or several; {_SAY_SEPARATOR}: "
                "' ' if spaces separate the cells, and ';' if not"
            )
        return False
    count = mode(map(numbers, rows))
    if commas:  # then they must stand within numbers
        return count == min(width, 50) or bool(count and above and named)
    # Answers such as "Group 1" and "2 mild" are few, and one word goes with each number.
    words = {word for row in rows for word in row}
    numbered = {word for word in words if form(word).measured}
    texts = words - numbered
    labels = len(set(map(tuple, rows))) == len(numbered) <= 12 and len(texts) in (1, len(numbered))
    quoted = lines[0].startswith(f"{_QUOTED} {_QUOTED}")
    return count > 1 or (count == 1 and named and not labels) or quoted
