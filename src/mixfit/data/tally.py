"""How often each number occurs in a column, whatever the order of the rows or their chunks."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._utils import Array
from .._utils.limits import LARGEST

if TYPE_CHECKING:
    from .table import Table

_MOST_EXACT = 20_000  # different values
_DROPPED_BITS = 42  # of the 52 in a fraction, which leaves three decimal digits


@dataclass(frozen=True)
class Tally:
    """A column with very many different values has them rounded."""

    values: Array  # ascending
    rows: Array  # how many have each
    weights: Array  # and their total weight
    low: float
    high: float
    n_distinct: int  # if they are rounded, the sum over chunks
    whole: bool  # whether all are whole numbers
    padded: bool = False  # whether the lowest is written with a leading zero, as 007 is

    @classmethod
    def of(cls, table: "Table", position: int, weights: Array | None = None) -> "Tally | None":
        """Of one chunk, if it has any number. Bad cells are left for the fit to refuse."""
        cells = np.asarray(table.numbers_or_nan(position), float)
        first = cells[: 2 * _MOST_EXACT]
        if (
            len(cells) > 10 * _MOST_EXACT
            and (first % 1 > 0).any()
            and len(np.unique(first)) > _MOST_EXACT + 1
        ):
            return cls._of_many(cells, weights)
        order = None if weights is None else cells.argsort()
        x = np.sort(cells) if order is None else cells[order]
        finite = slice(*x.searchsorted([-LARGEST, LARGEST]))
        if not len(x := x[finite]):
            return None
        starts = _starts(x)
        values, rows = x[starts], np.diff(starts, append=len(x))
        mass = rows if weights is None else np.add.reduceat(weights[order][finite], starts)
        whole = not (values[:64] % 1).any() and bool((values == np.floor(values)).all())
        padded = False
        if whole and not isinstance(text := table.stored(position), np.ndarray):
            padded = bool(re.fullmatch(r"\s*0\d{2,}\s*", text.cell(int((cells == x[0]).argmax()))))
        tally = cls(values, rows, mass, x[0], x[-1], len(values), whole, padded)
        return tally._rounded() if len(values) > _MOST_EXACT else tally

    @classmethod
    def _of_many(cls, cells: Array, weights: Array | None) -> "Tally":
        """For fractions that would be rounded anyway. Counting them is quicker than sorting."""
        if not -LARGEST < cells.min() <= cells.max() < LARGEST:
            kept = np.abs(cells) < LARGEST
            cells, weights = cells[kept], None if weights is None else weights[kept]
        keys = cells.view(np.int64) >> _DROPPED_BITS
        keys -= (least := keys.min())
        found = (rows := np.bincount(keys)).nonzero()[0]
        values = (found + least << _DROPPED_BITS).view(float)
        found, values = found[values.argsort()], np.sort(values)
        mass = rows if weights is None else np.bincount(keys, weights)
        return cls(
            values, rows[found], mass[found], cells.min(), cells.max(), len(cells), False
        )._merged()

    @cached_property
    def n_rows(self) -> int:
        return int(self.rows.sum())

    @property
    def exact(self) -> bool:
        return self.n_distinct == len(self.values)

    @cached_property
    def counts(self) -> Array:
        """Whole weights are repeated rows. Others are scaled to add to the rows."""
        if self.weights.dtype.kind == "i" or not self.weights.any():
            return self.rows
        whole = not (self.weights % 1).any()
        return self.weights if whole else self.weights * (self.n_rows / self.weights.sum())

    @cached_property
    def count(self) -> float:
        return float(self.counts.sum())

    def quantiles(self, q: ArrayLike) -> Array:
        total = self.counts.cumsum()
        return self.values[total.searchsorted(np.multiply(q, total[-1]))]

    def only(self, kept: Array) -> "Tally":
        values, rows, weights = self.values[kept], self.rows[kept], self.weights[kept]
        return Tally(values, rows, weights, values[0], values[-1], len(values), self.whole)

    def _merged(self) -> "Tally":
        """With equal values as one."""
        starts = _starts(self.values)
        rows, weights = (np.add.reduceat(array, starts) for array in (self.rows, self.weights))
        return replace(self, values=self.values[starts], rows=rows, weights=weights)

    def _rounded(self) -> "Tally":
        bits = self.values.view(np.int64) >> _DROPPED_BITS << _DROPPED_BITS
        return replace(self, values=bits.view(float))._merged()


def _starts(ascending: Array) -> Array:
    return np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1]]))


def joined(one: Tally | None, other: Tally | None) -> Tally | None:
    if not one or not other:
        return one or other
    values = np.concatenate([one.values, other.values])
    order = values.argsort(kind="stable")
    tally = replace(
        one if one.low <= other.low else other,
        values=values[order],
        rows=np.concatenate([one.rows, other.rows])[order],
        weights=np.concatenate([one.weights, other.weights])[order],
        high=max(one.high, other.high),
        n_distinct=one.n_distinct + other.n_distinct,
        whole=one.whole and other.whole,
    )._merged()
    if len(tally.values) > _MOST_EXACT or not (one.exact and other.exact):
        return tally._rounded()
    return replace(tally, n_distinct=len(tally.values))
