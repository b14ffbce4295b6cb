"""Columns of a few distinct values, as places in a list of levels."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import limits
from ..arrays import Array
from ..errors import DataError, listed
from ..limits import MOST_LEVELS
from .table import Table

Level = str | int | float | bool

_ANSWERS = {"true": True, "false": False}


def as_level(cell: Any) -> Level | None:
    """A cell in the form that levels have, or None if it is missing."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if cell is None or cell != cell:
        return None
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell if math.isfinite(cell) else str(cell)
    return cell if isinstance(cell, int) else _tidied(str(cell)) or None


def _tidied(text: str) -> str:
    """Without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def as_levels(given: Iterable[Any]) -> tuple[Level, ...]:
    levels = tuple(level for level in map(as_level, given) if level is not None)
    if not 0 < len(set(levels)) == len(list(given)) <= MOST_LEVELS:
        raise DataError(f"levels must be 1 to {MOST_LEVELS} different values, not {listed(given)}")
    return levels


def distinct(table: Table, position: int) -> tuple[list[Level | None], Array]:
    """A column's different cells, and each row's place among them."""
    if position not in table.known_levels:
        try:
            seen, places = table.factorized(position)
        except (TypeError, ValueError) as error:
            if isinstance(error, DataError):
                raise
            name = table.column_name(position)
            raise DataError(f"{name} holds more than one value a cell") from None
        if len(seen) > MOST_LEVELS + 1:
            raise DataError(
                f"{table.column_name(position)} has more than {MOST_LEVELS} different values, "
                "the most that a categorical column may have"
            )
        table.known_levels[position] = list(map(as_level, seen)), places
    return table.known_levels[position]


def count_levels(table: Table, position: int) -> Counter[Level | None]:
    if table.all_levels:
        return table.all_levels(position)
    seen, places = distinct(table, position)
    counts = Counter[Level | None]()
    for level, count in zip(seen, np.bincount(places).tolist(), strict=True):
        counts[level] += count
    return counts


def observed_levels(table: Table, position: int) -> tuple[Level, ...]:
    """Spellings of one word, such as "Yes" and "yes.", are one level: the commonest of them.

    Codes in which case may matter, as it does in the genotypes "Aa" and "AaBb", stay apart.
    """
    counts = count_levels(table, position)
    found = {level for level in counts if level is not None}
    limits.require(
        len(found), MOST_LEVELS, f"the different values in {table.column_name(position)}"
    )
    texts = [level for level in found if isinstance(level, str)]
    words = all(
        text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in texts
    )
    if (
        words
        and max(map(len, texts), default=0) > 2
        and len(set(map(_loosely, found))) < len(found)
    ):
        rising = sorted(counts, key=counts.__getitem__)
        found = set({_loosely(level): level for level in rising if level is not None}.values())
    ranks = {as_level(level): at for at, level in enumerate(table.declared_order(position))}
    levels = sorted(found, key=lambda level: (ranks.get(level, 0), type(level) is str, level))
    if not levels:
        raise DataError(f"{table.column_name(position)} has no values")
    return tuple(levels)


def encode(
    table: Table, positions: Sequence[int], levels: Sequence[Sequence[Level]]
) -> tuple[Array, Array | None]:
    """Each cell's place among its column's levels, and a mask of the rows with none, if any."""
    codes = np.empty((table.n_rows, len(positions)), np.float32, order="F")
    gaps = 0
    for column, position, known in zip(codes.T, positions, levels, strict=True):
        seen, places = distinct(table, position)
        numbers = _numbers(seen, known)
        numbers.take(places, out=column, mode="clip")
        gaps += None in seen
        if (numbers < 0).any():
            row = int((column < 0).argmax())
            cause = f"is not one of the model's levels ({listed(map(repr, known))})"
            cause += "; correct it, or blank it to count as missing"
            table.refuse(row, position, f"{seen[places[row]]!r:.60} {cause}")
    return codes, np.isnan(codes).min(axis=1) if gaps else None


def _numbers(seen: Sequence[Level | None], known: Sequence[Level]) -> Array:
    """Where each cell stands among the known levels: NaN if missing, and -1 if nowhere.

    A cell that matches none exactly may match one alone in another spelling, as "TRUE" does True.
    """
    exact: dict[Any, float] = {level: place for place, level in enumerate(known)} | {None: np.nan}
    loose: dict[Any, int] = {}
    for place, spelling in enumerate(map(_loosely, known)):
        loose[spelling] = -1 if spelling in loose else place
    return np.array([exact.get(cell, loose.get(_loosely(cell), -1)) for cell in seen], np.float32)


def _loosely(level: Any) -> Any:
    text = unicodedata.normalize("NFKC", str(level)).casefold().removesuffix(".")
    return float(text) if text.isdecimal() else _ANSWERS.get(text, text)
