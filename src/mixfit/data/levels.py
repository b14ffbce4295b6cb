"""Columns of a few distinct values, as places in a list of levels."""

import math
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from .._utils import Array, DataError, limits, listed
from .._utils.limits import MOST_LEVELS
from ..io.contents import Cell
from ..io.numerals import MARKERS, form
from .table import Table

Level = str | int | float | bool

_TRUTHS = {"true": True, "false": False}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_ESCAPED = re.compile(r"^'(?=[-=+@])")  # as mixfit writes text that a spreadsheet would run
_SHORT_WORDS = "no", "ok", "ja", "si"  # in other pairs of letters, case may matter
_MOST_SPELLINGS = 2 * MOST_LEVELS


def as_level(cell: object) -> Level | None:
    """A cell in the form that levels have, or None if it is blank."""
    if isinstance(cell, np.floating) and not cell.is_integer():
        cell = float(str(cell))  # a float32's 0.1 is a file's
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float):
        if not math.isfinite(cell):
            return None if math.isnan(cell) else str(cell)
        return int(cell) if cell.is_integer() else cell
    if cell is None or isinstance(cell, int):
        return cell
    text = " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())
    return int(text) if _WHOLE.fullmatch(text) else _ESCAPED.sub("", text) or None


def as_levels(given: Iterable[object]) -> tuple[Level, ...]:
    """Those that a user or a model gives. Digits that are text stay text."""
    pairs = ((cell, as_level(cell)) for cell in given)
    levels = tuple(str(v) if isinstance(cell, str) else v for cell, v in pairs if v is not None)
    if not 0 < len(set(levels)) == len(list(given)) <= MOST_LEVELS:
        raise DataError(f"levels must be 1 to {MOST_LEVELS} different values, not {listed(given)}")
    return levels


def _in_column(table: Table, position: int, cells: Sequence[object]) -> list[Level | None]:
    """Cells as levels. Among numbers `1,50` is 1.5, but `007` and `5%` stay as they are."""
    levels = list(map(as_level, cells))
    if labels := table.value_labels.get(position):
        coded = table.codes.of(position)
        return [level if level in coded else as_level(labels.get(level, level)) for level in levels]
    if table.forms(position) and table.kind(position) == "numbers":
        from ..io.columns import Text

        numbers = Text.of(cells).numerals(table.mark(position)).numbers.tolist()
        for at, (level, number) in enumerate(zip(levels, numbers, strict=True)):
            if isinstance(level, str) and abs(number) < 2**53 and not re.match("0[0-9]", level):
                shape = form(level)
                levels[at] = level if shape.unit or shape.side else as_level(number)
    return levels


def count_cells(table: Table, position: int, most: int = _MOST_SPELLINGS) -> Counter[Cell] | None:
    """How often each cell is in this chunk, as it is stored. None if there are too many."""
    seen, places = table.factorized(position, most)
    if len(seen) > most:
        return None
    counts = Counter[Cell]()
    for cell, count in zip(seen, np.bincount(places).tolist(), strict=True):
        counts[cell if isinstance(cell, str) else as_level(cell)] += count
    return counts


def _too_many(table: Table, position: int) -> DataError:
    return DataError(
        f"{table.column_name(position)} has more than {MOST_LEVELS} different values, "
        "the most that a categorical column may have"
    )


def distinct(table: Table, position: int, most: int = _MOST_SPELLINGS) -> tuple[list[Cell], Array]:
    """A column's different cells, and each row's place among them."""
    seen, places = table.factorized(position, most)
    if len(seen) > most:
        raise _too_many(table, position)
    return _in_column(table, position, seen), places


def count_levels(table: Table, position: int, most: int = _MOST_SPELLINGS) -> Counter[Cell]:
    """In all the chunks, and with whatever stands for a missing cell."""
    cells = count_cells(table, position, most)
    if cells is not None and table.chunked_source:
        cells = table.chunked_source.count_cells(position)
    if cells is None:
        raise _too_many(table, position)
    counts = Counter[Cell]()
    for level, count in zip(_in_column(table, position, list(cells)), cells.values(), strict=True):
        counts[level] += count
    return counts


def _is_code(table: Table, position: int, level: object) -> bool:
    loose = _loosely(level)
    codes = map(_loosely, table.codes.of(position))
    return any(type(code) is type(loose) and code == loose for code in codes)


def _is_marker(level: object) -> bool:
    return isinstance(level, str) and level.lower() in MARKERS


def is_spelled_missing(table: Table, position: int, cell: str) -> bool:
    """Whether a cell is surely missing: it is a code, or is so among the table's numbers."""
    spellings = (f.spelling for forms in table.numeric_forms() for f in forms)
    return _is_code(table, position, cell) or cell in spellings


def is_missing(table: Table, position: int, level: object) -> bool:
    """Whether a cell that is no known level stands for a missing one."""
    return level is None or _is_marker(level) or _is_code(table, position, level)


def answers(table: Table, position: int, counts: Counter[Cell]) -> list[Level]:
    """The levels that are not missing. `NA` and `-` are answers if they are like the others."""
    found = [cell for cell in counts if cell is not None and not _is_code(table, position, cell)]
    others = [level for level in found if not _is_marker(level)]
    words = sorted(level for level in others if isinstance(level, str))
    declared = table.declared_levels(position) or ()

    def is_answer(marker: str) -> bool:
        if table.kind(position) == "numbers":
            return False
        codes = table.codes.by_column.get(position)
        if marker in declared or (position in table.codes.complete and codes == ()):
            return True
        if position in table.codes.complete and not codes:  # no guessing, but for what numbers show
            return not is_spelled_missing(table, position, marker)
        if marker in ("-", "--", "–") and any("+" in w and set(w) <= set("+-/") for w in words):
            return True
        if marker == "Na" and all(re.fullmatch(r"([A-Z][a-z]?\d?)+\+?", word) for word in words):
            return bool(words)  # sodium
        abbreviated = marker == "NA" and all(map(str.isupper, words))
        abbreviated &= any(re.fullmatch(r"(?!NO)[A-Z]{2}|EMEA|APAC|LATAM", word) for word in words)
        if not (abbreviated or (len(words) == len(others) == 1 and len(marker) < 3)):
            return False
        if is_spelled_missing(table, position, marker):
            return False
        if table.typed or None in counts:  # missing cells have another form
            return True
        name = table.key(position)
        raise DataError(
            f"{table.column_name(position)} has {marker!r} beside {listed(map(repr, words))}. "
            f"If it is a missing cell, give missing={marker!r} (--missing={marker}); if it is an "
            f"answer, give missing={{{name!r}: []}} (--missing {shlex.quote(f'{name}=')})"
        )

    return others + [level for level in found if _is_marker(level) and is_answer(str(level))]


def observed_levels(table: Table, position: int) -> tuple[Level, ...]:
    """Spellings of one word, such as "Yes" and "yes.", are one level: the commonest of them.

    If case tells codes apart, as it does the genotypes "Aa" and "aa", nothing is merged.
    """
    counts = count_levels(table, position)
    found = answers(table, position, counts)
    name = table.column_name(position)
    limits.require(len(found), MOST_LEVELS, f"the different values in {name}")
    if not found:
        raise DataError(f"{name} has no values")
    spellings = defaultdict[Level | tuple[Level], list[Level]](list)
    for level in found:
        spellings[_loosely(level) if isinstance(level, str) else (level,)].append(level)
    if all(type(key) is bool for key in spellings):
        found = list(map(bool, spellings))
    elif all(len(same) == 1 or _are_one_word(key, same) for key, same in spellings.items()):
        found = [max(same, key=lambda one: (counts[one], one)) for same in spellings.values()]
    order = table.declared_levels(position) or ()
    ranks = {as_level(level): at for at, level in enumerate(order)}

    def rank(level: Level) -> tuple[int | Level, ...]:
        number, declared = _loosely(level), ranks.get(level, 0)
        return (declared, 1, level) if type(number) is str else (declared, 0, number, str(level))

    return tuple(sorted(found, key=rank))


def _are_one_word(word: object, spellings: list[Level]) -> bool:
    if not isinstance(word, str):
        return type(word) is bool
    texts = map(str, spellings)
    regular = all(s in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in texts)
    return regular and (word in _SHORT_WORDS or (len(word) > 2 and len(set(word)) > 1))


def encode(
    table: Table, positions: Sequence[int], levels: Sequence[Sequence[Level]]
) -> tuple[Array, Array | None]:
    """Each cell's place among its column's levels, and a mask of the rows with none, if any."""
    codes = np.empty((table.n_rows, len(positions)), np.float32, order="F")
    any_missing = False
    for column, position, known in zip(codes.T, positions, levels, strict=True):
        seen, places = distinct(table, position)
        numbers = _numbers(table, position, seen, known)
        numbers.take(places, out=column, mode="clip")
        any_missing |= bool(np.isnan(numbers).any())
        if (numbers < 0).any():
            row = int((column < 0).argmax())
            cause = f"is not one of the model's levels ({listed(map(repr, known))})"
            cause += "; correct it, or give it to missing= (--missing)"
            table.refuse(row, position, f"{seen[places[row]]!r:.60} {cause}")
        read = [None if np.isnan(n) else known[int(n)] for n in numbers]
        record(table, position, seen, places, read)
    return codes, np.isnan(codes).min(axis=1) if any_missing else None


def record(table: Table, position: int, seen: list[Cell], places: Array, read: list[Cell]) -> None:
    """Note which of a column's different cells were read as missing, or as another word."""
    taken = table.taken[position] = Counter()
    changed = [
        at
        for at, (cell, level) in enumerate(zip(seen, read, strict=True))
        if level is None or (isinstance(cell, str) and isinstance(level, str) and cell != level)
    ]
    counts = np.bincount(places).tolist() if changed else []
    for at in changed:
        taken["" if seen[at] is None else str(seen[at]), read[at]] += counts[at]


def _numbers(table: Table, position: int, seen: Sequence[Cell], known: Sequence[Level]) -> Array:
    """Where each cell stands among the known levels: NaN if missing, and -1 if nowhere.

    A cell that matches none exactly may match one alone in another spelling, as "TRUE" does True.
    """
    exact = {as_level(level): place for place, level in enumerate(known)}
    for place, level in enumerate(known):  # a saved model may have all of a float32's digits
        if isinstance(level, float) and abs(level) < 1e38 and float(np.float32(level)) == level:
            exact.setdefault(as_level(np.float32(level)), place)
    for code, label in table.value_labels.get(position, {}).items():
        if code in exact:  # a model may know the numbers instead
            exact.setdefault(as_level(label), exact[code])
    loose: dict[Level, int] = {}
    for place, spelling in enumerate(map(_loosely, known) if set(seen) - exact.keys() else ()):
        loose[spelling] = -1 if spelling in loose else place

    def number(cell: Cell) -> float:
        if cell in exact:
            return exact[cell]
        return np.nan if is_missing(table, position, cell) else loose.get(_loosely(cell), -1)

    return np.array(list(map(number, seen)), np.float32)


def _loosely(level: object) -> Level:
    text = unicodedata.normalize("NFKC", str(level)).casefold()
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]*)?(e-?[0-9]+)?", bare := text.strip("$€£% ")):
        return float(bare)
    return _TRUTHS.get(text, text.removesuffix(".") or text)
