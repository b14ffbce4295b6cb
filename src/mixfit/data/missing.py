"""Codes for a missing cell: declared by the user, found in the data, and kept by a model."""

import math
import numbers
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar, cast

import numpy as np

from .._utils import DataError, counted, listed
from ..io.contents import Code
from ..io.numerals import form
from .chunks import ChunkedSource, head_of
from .header import Column
from .levels import as_level, count_levels
from .table import Codes, Table

Missing = list[Code] | dict[Column, list[Code]] | None  # for all the columns, or for each
Tally = dict[int, Counter[float]]  # by column, how often each code occurs
Source = TypeVar("Source", bound=Table | ChunkedSource)

# What surveys and instruments write for "no answer". Two-digit ones are often real values too.
_NINES = [10**n - 1 for n in range(2, 10)]
_LONG = [digit * nines // 9 for nines in _NINES[1:] for digit in range(5, 10)]
_LONG += [nines - less for nines in _NINES[1:5] for less in range(1, 10)]
_LONG += [999.9, 999.99, 9999.9, 9999.99, 99999.9]
_LONG += np.array(_LONG[-5:], np.float32).tolist()  # as they come out of single precision
_SHORT = [55, 66, 77, 88, 95, 96, 97, 98, 99, 99.9, 99.99]
USUAL_CODES = {*_LONG, *_SHORT, *(-code for code in (*_LONG, *_SHORT, 7, 8, 9))}


def checked(missing: object) -> Missing:
    """The argument `missing` in plain values."""
    if missing is None:
        return None
    if isinstance(missing, Mapping):
        return {key: _codes(codes) for key, codes in missing.items()}
    return _codes(missing)


def _codes(given: object) -> list[Code]:
    codes = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not all(isinstance(code, str | numbers.Real) and type(code) is not bool for code in codes):
        raise DataError(f"missing must be numbers or words, such as [-99, 'x'], not {given!r}")
    return [code for code in dict.fromkeys(map(_code, codes)) if code is not None]


def _code(given: object) -> Code | None:
    """A number however it is written, or else a word."""
    if isinstance(given, str) and (shape := form(given)).marks and not shape.side:
        from ..io.columns import Text

        given = Text.of([given]).numerals(shape.marks[0]).numbers[0]
    return float(given) if isinstance(given, float) and abs(given) > 2**53 else as_level(given)


def declare(source: Source, missing: Missing) -> Source:
    """With these codes too. No others are guessed in a column that is named, or after `[]`."""
    if missing is None:
        return source
    table = head_of(source)
    everywhere, by_column, complete = table.codes
    if isinstance(missing, dict):
        for key, codes in missing.items():
            named = table.locate([key]) if table.names else [table.find(key)]
            by_column = {**by_column, **{at: (*by_column.get(at, ()), *codes) for at in named}}
            complete = complete.union(named)
    else:
        everywhere += tuple(missing)
        complete = complete if missing else frozenset(range(table.width))
    return cast(Source, source.with_codes(Codes(everywhere, by_column, complete)))


def for_model(source: Source, inputs: Sequence[Column], missing: Missing) -> Source:
    """As a model reads it: by the model's names, and with its codes where none are declared."""
    table = head_of(source).standing_for(inputs)
    if missing is None and table.names is None and table is source:
        return source
    everywhere, by_column, complete = table.codes
    found = dict.fromkeys(range(table.width), tuple(missing)) if missing else {}
    if isinstance(missing, dict):
        places = {key: table.find(str(key)) if table.has(str(key)) else key for key in missing}
        found = {at: (*missing[key],) for key, at in places.items() if not isinstance(at, str)}
    added = {at: (*by_column.get(at, ()), *new) for at, new in found.items() if at not in complete}
    complete = complete.union(at for at, new in found.items() if not new)
    complete = frozenset(range(table.width)) if missing == [] else complete
    named = source if isinstance(source, ChunkedSource) else table
    source = cast(Source, named.with_codes(Codes(everywhere, {**by_column, **added}, complete)))
    head_of(source).fitted = True
    return source


def remembered(table: Table, positions: Sequence[int], kept: Collection[int]) -> Missing:
    """What a model of these columns keeps. In those that are `kept`, a usual code was data."""
    codes = {at: list(table.codes.of(at)) for at in positions} if any(table.codes[:2]) else {}
    named = {at: given for at, given in codes.items() if given}
    named |= {at: codes.get(at, []) for at in kept if at in positions}
    if not named:
        return None
    first = named[next(iter(named))]
    if first and table.codes.everywhere and all(given == first for given in codes.values()):
        return first
    return {table.key(at): given for at, given in named.items()}


def renamed(missing: Missing, before: Sequence[Column], after: Sequence[Column]) -> Missing:
    """Each column's codes go with it to its new name or position."""
    if not isinstance(missing, dict) or not after or len(before) not in (0, len(after)):
        return missing
    pairs = zip(before or range(len(after)), after, strict=True)
    return {new: missing[old] for old, new in pairs if old in missing} or None


class _Around(NamedTuple):
    """A column's usual codes, and the rest of its numbers."""

    codes: Counter[float]
    n_others: int
    low: float
    high: float


def _around(positions: Sequence[int], table: Table) -> list[_Around]:
    found = []
    for position in positions:
        x, sides, _ = table.uncoded(position)
        x = x if sides is None else x[sides == 0]
        x = x if x.dtype.kind == "f" else x.astype(float)
        with np.errstate(over="ignore"):  # the codes are rounded as the cells were
            x = x[~np.isin(x, np.array(table.codes.numbers(position), x.dtype))]
            coded = np.isin(x, np.array([*USUAL_CODES], x.dtype))
        rest = x[~coded & ~np.isnan(x)]
        codes, counts = np.unique(x[coded], return_counts=True)
        levels = (cast(float, as_level(float(str(code)))) for code in codes)
        seen = Counter(dict(zip(levels, counts.tolist(), strict=True)))
        ends = float(rest.min(initial=np.inf)), float(rest.max(initial=-np.inf))
        found.append(_Around(seen, len(rest), *ends))
    return found


def _is_far(code: float, around: _Around) -> bool:
    _, count, low, high = around
    if not count or code not in USUAL_CODES:
        return False
    if code < 0:
        return low >= 0 or (code < -9 and low - code > (high - low) / 2)
    # A code that is not all nines counts only if the column also has one that is.
    if str(round(code, 2)).strip("9.") and around.codes.keys().isdisjoint(_NINES):
        return False
    if code in _SHORT:
        return count >= 20 and code - high > 2 * (high - low) > 0
    return code - high > (high - low) / (2 if around.codes[code] >= 5 else 1)


def plain_codes(source: Table | ChunkedSource, positions: Sequence[int]) -> Tally:
    """How often usual codes stand far outside the rest of a column, or among its words."""
    table = head_of(source)
    extremes = [[round(end, 2) for end in ends] for ends in table.extremes(positions).T.tolist()]
    pairs = zip(positions, extremes, strict=True)
    suspects = [at for at, ends in pairs if _ends_in_a_code(ends, table.codes.numbers(at))]
    if not suspects:
        return {}
    texts = (at for at in suspects if table.forms(at) and table.is_text(at))
    found = {at: _among_words(table, at) for at in texts}
    suspects = [at for at in suspects if at not in found]
    scan = partial(_around, suspects)
    chunks = source.map(scan) if isinstance(source, ChunkedSource) and suspects else [scan(table)]
    for at, by_chunk in zip(suspects, zip(*chunks, strict=True), strict=True):
        codes, counts, lows, highs = zip(*by_chunk, strict=True)
        whole = _Around(sum(codes, Counter()), sum(counts), min(lows), max(highs))
        found[at] = Counter({code: n for code, n in whole.codes.items() if _is_far(code, whole)})
    recurring = {code for seen in found.values() for code, n in seen.items() if n > 1}
    found = {at: Counter({c: n for c, n in found[at].items() if c in recurring}) for at in found}
    return {at: found[at] for at in positions if found.get(at)}


def _ends_in_a_code(ends: Sequence[float], declared: Sequence[float]) -> bool:
    """A declared code counts too, since it may hide another."""
    near = (math.isclose(code, end, rel_tol=1e-5) for code in declared for end in ends)
    return not USUAL_CODES.isdisjoint(ends) or any(near)


def _among_words(table: Table, position: int) -> Counter[float]:
    try:
        counts, declared = count_levels(table, position), table.codes.of(position)
    except DataError:  # too many to be levels
        return Counter()
    found = {code: n for code, n in counts.items() if type(code) is int and code not in declared}
    return Counter(found if found.keys() <= USUAL_CODES - {*_SHORT} else ())


def describe_codes(table: Table, found: Tally) -> str:
    codes = listed(sorted({code for seen in found.values() for code in seen}))
    cells = counted(sum(seen.total() for seen in found.values()), "cell")
    names = listed(repr(table.key(at)) for at in found)
    return f"{codes} in {cells} of {'columns' if len(found) > 1 else 'column'} {names}"


def guess(
    source: Source,
    positions: Sequence[int],
    meant: Mapping[int, Collection[object]],
    weights: list[int],
) -> tuple[Source, list[int], list[str]]:
    """With plain codes taken as missing; the columns that keep one as data; and warnings.

    `meant` has, by column, the values to which the family gives a meaning.
    """
    table = head_of(source)
    everywhere, by_column, complete = table.codes
    taken, used, kept = {}, {}, []
    for at, seen in plain_codes(source, [*positions, *weights]).items():
        if seen := Counter({code: n for code, n in seen.items() if code not in meant.get(at, ())}):
            if at not in complete and at not in weights:
                taken[at] = seen
            elif at not in complete or by_column.get(at):
                used[at] = seen
            if at in complete:
                kept.append(at)
    notes = []
    if used:
        notes.append(f"Used as data, though far from the rest: {describe_codes(table, used)}.")
    if taken:
        added = {at: (*by_column.get(at, ()), *sorted(seen)) for at, seen in taken.items()}
        codes = Codes(everywhere, {**by_column, **added}, complete)
        source = cast(Source, source.with_codes(codes))
        notes.append(
            f"Took as a code for missing, being far from the rest: {describe_codes(table, taken)}. "
            "Confirm it with missing= (--missing), or keep it as data with missing=[] (--missing=)."
        )
    return source, kept, notes
