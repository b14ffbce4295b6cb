"""Which columns can tell groups apart. Identifiers, codes, dates and free text cannot."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError, counted, listed, on_host
from .._utils.limits import MOST_LEVELS
from ..io.numerals import count
from .arguments import per_row
from .chunks import head_of, over_chunks
from .levels import count_levels, is_missing
from .missing import guess
from .table import Kind, NestedError, Table
from .tally import Tally, joined

FEW = 12  # different values: so many can be the levels of an item, whatever they stand for

_KEY = re.compile(r"(.*[ _.])?id|index|row|unnamed: ?0|__index_level_\d+__", re.IGNORECASE)
_CAMEL_KEY = re.compile(r".*[a-z](Id|ID)")
_CODE = re.compile(r"(.* )?(zip|plz|fips|isbn|phone|postal|(?<!of )\w*code)")
_GLUED_KEY = re.compile(r"id ?(no|nr|num|number)|(?!.*([abkmouv]|ac|[ai]p|[aou]l|[bg]r)id$)\w+id")
_NUMBERED = "street|house|room|account|order|invoice|serial|ticket|case|record|customer|phone|card"
_NUMBER = re.compile(rf"(.* )?({_NUMBERED}) ?(no|nr|num|number|#)")
_AMOUNT = re.compile(
    r"\b(income|salary|wage|pay|price|cost|amount|revenue|sales|value|total|population|size|age)s?\b"
)
_SUBJECT = re.compile(r"(subj(ect)?|patient|participant|respondent)( (no|nr|num|number|#))?")
_TIME = re.compile(r"(.* )?(time|year|yr|month|week|day|hour|minute|period|wave)s?")
_IDENTIFIERS, _ROW_NUMBERS, _CODES = "identifiers", "row numbers", "codes"
_TIES = 10  # so many would be expected, and a measurement would have none once in 20,000 times
_FEWEST_ROWS = 20  # for a column to be judged by its look


class Usable(NamedTuple):
    kinds: dict[int, Kind]  # of the columns to model
    tallies: dict[int, Tally]  # of those that have numbers, without any code for missing
    notes: list[str]  # on the others


def _tallied(positions: list[int], sample_weight: object, table: Table) -> list[Tally | None]:
    weights = None
    if sample_weight is not None:
        if not isinstance(sample_weight, str) and table.census:
            sample_weight = np.asarray(on_host(sample_weight))[table.first_row :][: table.n_rows]
        source, position = per_row(table, "sample_weight", sample_weight)
        weights = np.nan_to_num(source.numbers_or_nan(position) * 1.0, posinf=0).clip(0)
    return [Tally.of(table, position, weights) for position in positions]


def numbers_of(table: Table, kinds: dict[int, Kind], sample_weight: object) -> dict[int, Tally]:
    """Over all the chunks, and without the codes for missing that a fit would find."""
    numeric = [at for at, kind in kinds.items() if kind == "numbers" and not table.is_censored(at)]
    table, found = with_plain_codes(table, numeric), dict[int, Tally | None]()
    for at in numeric if table.census and sample_weight is None else ():
        assert table.census
        if table.census()[at].marks == {table.mark(at)} and not table.codes.numbers(at):
            found[at] = table.census()[at].tally
    if rest := [at for at in numeric if at not in found]:
        scan = partial(_tallied, rest, sample_weight)
        each = over_chunks(table, scan, lambda a, b: list(map(joined, a, b)))
        found |= zip(rest, each, strict=True)
    return {at: tally for at in numeric if (tally := found[at])}


def with_plain_codes(table: Table, positions: list[int]) -> Table:
    return head_of(guess(table.chunked_source or table, positions, {}, [])[0])


def usable_columns(
    table: Table, offered: Sequence[int], others: bool = False, sample_weight: object = None
) -> Usable:
    """Numbers are kept whatever they seem, if there are no `others` and nothing else to model."""
    if table.chunked_source and table.names:
        table.chunked_source.tallied = True
    kinds, useless = dict[int, Kind](), {}
    for at in offered:
        try:
            kinds[at] = table.kind(at)
            reason = _useless(table, at, kinds[at])
        except NestedError:
            kinds[at], reason = "levels", "lists or records"
        if reason:
            useless[at] = reason
    rest = {at: kind for at, kind in kinds.items() if at not in useless and table.names}
    found = numbers_of(table, rest, sample_weight)
    looks = {at: _by_its_look(_words(table, at), tally) for at, tally in found.items()}
    counting = [at for at, reason in looks.items() if reason == _ROW_NUMBERS]
    # More than two such columns are ranks, but for a first column.
    looks |= {at: _IDENTIFIERS if not at or len(counting) < 3 else None for at in counting}
    useless = dict(sorted((useless | {at: why for at, why in looks.items() if why}).items()))
    if len(useless) == len(kinds) and not others:
        useless = {at: reason for at, reason in useless.items() if kinds[at] != "numbers"}
        found = {}
    notes = []
    for reason in dict.fromkeys(useless.values()):
        names = (table.column_name(at) for at in useless if useless[at] == reason)
        notes.append(f"Left out, as {reason}: {listed(names)}.")
    notes += _repeated(table, [at for at in useless if useless[at] == _IDENTIFIERS])
    found = {at: tally for at, tally in found.items() if at not in useless}
    return Usable({at: kind for at, kind in kinds.items() if at not in useless}, found, notes)


def _words(table: Table, position: int) -> str:
    """A name such as `StreetNum` or `zip_code`, in lower case and with spaces."""
    name = table.names[position] if table.names else ""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name).lower().split())


def _useless(table: Table, position: int, kind: str) -> str | None:
    """Why a column says nothing of groups, if its name or its text shows that."""
    name = table.names[position] if table.names else ""
    if kind == "dates" or name.lower() in ("date", "year"):
        return "dates"
    if _KEY.fullmatch(name) or _CAMEL_KEY.fullmatch(name):
        return _IDENTIFIERS
    forms = table.forms(position)
    if kind == "numbers":
        if _CODE.fullmatch(_words(table, position)) and count(forms, lambda f: f.kind == "word"):
            return _CODES
        blank = name and not forms and np.isnan(table.extremes([position])[0, 0])
        return "empty" if blank and not np.iscomplexobj(table.cells(position)) else None
    dates = count(forms, lambda form: form.kind == "date")
    if dates > 0.8 * count(forms, lambda form: form.kind != "missing"):
        return "dates"
    if (levels := _levels(table, position)) is None:
        return "identifiers or free text"
    if not levels:
        return "empty"
    if len(levels) > MOST_LEVELS / 2 or len(levels) > max(levels.total() / 2, 8):
        return "identifiers or free text"
    numbered = all(re.fullmatch(r"\D{0,8}\d+", str(level)) for level in levels)
    sizes = np.array(list(levels.values()))
    return _IDENTIFIERS if _are_subjects(_words(table, position), sizes, numbered) else None


def _levels(table: Table, position: int) -> Counter[object] | None:
    """How often each is, unless there are too many."""
    try:
        found = count_levels(table, position)
    except DataError:
        return None
    return Counter({cell: n for cell, n in found.items() if not is_missing(table, position, cell)})


def _are_subjects(name: str, sizes: Array, numbered: bool) -> bool:
    """From the rows that each value has. Subjects are many, and mostly measured equally often."""
    if len(sizes) <= FEW:
        return bool(_SUBJECT.fullmatch(name)) and len(sizes) > 2
    usual = np.bincount(sizes.clip(max=10**6)).argmax()
    balanced = 1 < usual < 2 * len(sizes) and np.mean(sizes == usual) > 0.7
    return bool(_SUBJECT.fullmatch(name) or balanced or (numbered and len(sizes) >= 30))


def _by_its_look(name: str, tally: Tally) -> str | None:
    """Why a column of numbers is no measurement, if it is not."""
    if not tally.whole or tally.low < 0:
        return None
    n, distinct, span = tally.n_rows, tally.n_distinct, tally.high - tally.low + 1
    if _SUBJECT.fullmatch(name) and distinct > 2:
        return _IDENTIFIERS
    if distinct <= FEW:
        return None
    if tally.padded or _CODE.fullmatch(name):
        return _CODES
    if n < _FEWEST_ROWS or tally.count != n:  # a table of frequencies has each value once
        return None
    if span == distinct == n:
        return _ROW_NUMBERS
    if _GLUED_KEY.fullmatch(name) or _NUMBER.fullmatch(name):
        return _IDENTIFIERS
    if _AMOUNT.search(name):
        return None
    # A measurement thins out towards its ends, where numbers that were handed out do not.
    quintiles = tally.quantiles(np.arange(1, 10, 2) / 10)
    uneven = np.abs((quintiles - tally.low) / span - np.arange(1, 10, 2) / 10).max()
    from_one = tally.low == 1 and span == distinct and distinct**2 > n and uneven < 0.06
    usual_start = tally.low == 1 or tally.low > 99 or (tally.low == 0 and distinct > 2 * FEW)
    in_series = tally.exact and span < 2 * distinct and usual_start
    if in_series and _are_subjects(name, tally.rows, from_one):
        return "dates" if _TIME.fullmatch(name) else _IDENTIFIERS
    # Measurements so close together would sometimes be equal.
    if (
        distinct == n
        and n**2 / 8 > _TIES * np.ptp(tally.quantiles([0.25, 0.75])) > 0
        and tally.exact
    ):
        return _IDENTIFIERS
    digits = len(f"{tally.high:.0f}")
    if digits != len(f"{tally.low:.0f}") or (tally.exact and np.mean(tally.values % 5 == 0) > 0.6):
        return None  # amounts differ in length, or are round
    at_ends = tally.rows[np.abs((tally.values - tally.low) / span - 0.5) > 0.4].sum() / n
    flat = n >= 100 and uneven < 1.5 / n**0.5 and at_ends > 0.14
    if distinct == n and digits >= (5 if flat else 10):
        return _IDENTIFIERS
    # A measurement so fine would seldom repeat.
    return _CODES if digits >= 5 and 2 * distinct < n and 10 * distinct < span else None


def _repeated(table: Table, identifiers: list[int]) -> list[str]:
    """A note on the first that names subjects with several rows each."""
    for position in identifiers:
        few = table.n_rows <= 100 * MOST_LEVELS and _levels(table, position)
        if few and float not in map(type, few) and 2 < len(few) <= few.total() / 2:
            return [
                f"The rows seem to repeat by {table.column_name(position)}, whose "
                f"{len(few):,} values have about {counted(round(few.total() / len(few)), 'row')} "
                "each. The groups are groups of rows, so one subject's rows may fall in several, "
                "and the standard errors are too small. For groups of subjects, give each one row."
            ]
    return []
