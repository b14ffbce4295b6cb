"""Items that each have a few levels. A value is its level's place in the item's list."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils import Array, DataError, listed
from ..levels import Level, encode, observed_levels
from ..table import Table
from .base import Claimed, Encoded, Role

_MOST_FEATURES = 12  # for one item; rare levels would only add noise


@dataclass(frozen=True, eq=False)
class Answers(Role):
    levels: tuple[tuple[Level, ...], ...]

    discrete = itemised = True

    @property
    def dimension(self) -> int:
        return super().dimension or len(self.levels)

    @cached_property
    def possible(self) -> Array:
        """Which of the places (items, most levels) have a level."""
        sizes = np.array([len(levels) for levels in self.levels])
        return np.arange(sizes.max()) < sizes[:, None]

    def levels_of(self, items: int) -> tuple[tuple[Level, ...], ...]:
        """One list of levels serves every item."""
        if len(self.levels) not in (1, items):
            raise DataError(f"there are levels for {len(self.levels)} items, not {items}")
        return self.levels * (items // len(self.levels))

    def _observed(self, table: Table, position: int) -> tuple[Level, ...]:
        return observed_levels(table, position)

    def learn(self, table: Table, claimed: Claimed) -> dict[str, object]:
        positions = self.positions(table, claimed)
        levels = self.levels and self.levels_of(len(positions))
        levels = levels or tuple(self._observed(table, position) for position in positions)
        return super().learn(table, claimed) | {"levels": levels}

    def encode(self, table: Table) -> Encoded:
        positions = self.positions(table)
        if len(positions) != len(self.levels):  # `require_dimension` refuses this
            return np.empty((table.n_rows, len(positions))), None
        return encode(table, positions, self.levels)

    def decode(self, values: Array) -> list[Array]:
        kinds = (object if str in map(type, levels) else None for levels in self.levels)
        parts = zip(self.levels, kinds, values.T.astype(np.intp), strict=True)
        return [np.array(levels, kind)[codes] for levels, kind, codes in parts]

    def features(self, values: Array) -> Array:
        """An indicator for each common level, or one for a pair."""
        common = self.possible & (self.possible.sum(axis=1, keepdims=True) > 2)
        common[:, 0] = True
        for item in np.flatnonzero(common.sum(axis=1) > _MOST_FEATURES):
            counts = np.bincount(np.fmax(values[:, item], 0).astype(int), minlength=len(common.T))
            common[item, counts.argsort()[:-_MOST_FEATURES]] = False
        items, places = np.nonzero(common)
        return np.where(np.isnan(values[:, items]), np.nan, values[:, items] == places)


class OrderedAnswers(Answers):
    def _observed(self, table: Table, position: int) -> tuple[Level, ...]:
        levels = observed_levels(table, position)
        if levels[2:] and str in map(type, levels) and not table.declared_levels(position):
            raise DataError(
                f"{table.column_name(position)} has the words {listed(map(repr, levels))}: "
                "give their order with levels= (--levels)"
            )
        return levels

    def features(self, values: Array) -> Array:
        return values


class YesOrNo(Answers):
    def _observed(self, table: Table, position: int) -> tuple[Level, ...]:
        levels = observed_levels(table, position)
        if len(levels) > 2:
            codes = encode(table, [position], [levels])[0][:, 0]
            counts = np.bincount(codes[~np.isnan(codes)].astype(int))
            odd, *_, one, other = counts.argsort(kind="stable")
            cause = (
                f"{levels[odd]!r} is a third level, beside {levels[one]!r} and {levels[other]!r}"
            )
            table.refuse(int((codes == odd).argmax()), position, f"{cause}; use Categorical")
        if levels in ((0,), (1,)):
            return (False, True) if type(levels[0]) is bool else (0, 1)
        if len(levels) == 1:
            name = table.column_name(position)
            raise DataError(f"{name} is always {levels[0]!r}: leave it out, or give both levels=")
        return levels
