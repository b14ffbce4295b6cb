"""Categorical and Bernoulli components: answers to items, as in latent class analysis."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import kernels
from ..._utils.arrays import Array
from ..._utils.errors import DataError, listed
from ...data.levels import Level, as_levels, encode, observed_levels
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from ..base import Family
from ..parameters import Parameters, Quantity, Summarise, Sums, lines
from ..ranges import PROBABILITY
from .shares import Shares


@dataclass(frozen=True, repr=False, eq=False)
class Categorical(Shares):
    """Items that are independent within a component, each with a few levels.

    A `Mixture` of them takes `probabilities` (k, items, levels), or (k, levels) for one item. An
    item with fewer levels than the others ends in zeros.

    Args:
        levels: For each item, its levels in order: text, numbers or booleans. A fit finds those
            that occur, and sorts them unless their type has an order.
            One flat list serves every item. A hand-made model counts from 0.
        columns: The items.
    """

    levels: tuple[tuple[Level, ...], ...] = ()

    blur = 0.2
    discrete = itemised = True

    def __post_init__(self) -> None:
        super().__post_init__()
        given = list(self.levels)
        nested = given and all(np.ndim(levels) for levels in given)
        self._set(levels=tuple(map(as_levels, given if nested else [given] * bool(given))))

    def _shown(self) -> dict[str, Any]:
        return {name: value for name, value in self.options().items() if name != "levels"}

    def _levels_of(self, items: int) -> tuple[tuple[Level, ...], ...]:
        """One list of levels serves every item."""
        if len(self.levels) not in (1, items):
            raise DataError(f"there are levels for {len(self.levels)} items, not {items}")
        return self.levels * (items // len(self.levels))

    @cached_property
    def _possible(self) -> Array:
        sizes = np.array([len(levels) for levels in self.levels])
        return np.arange(sizes.max()) < sizes[:, None]

    def _check_unnamed(self, table: Table, positions: list[int]) -> None:
        """Text is welcome."""

    def _found(self, table: Table, position: int) -> tuple[Level, ...]:
        return observed_levels(table, position)

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        positions = self.positions(table, claimed)
        found = self.levels and self._levels_of(len(positions))
        found = found or tuple(self._found(table, position) for position in positions)
        return replace(super().bound(table, claimed), levels=found)

    def following(self, earlier: Self) -> Self:
        return replace(self, levels=self.levels or earlier.levels)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        """The values are each level's place in its list."""
        positions = self.positions(table)
        if len(positions) != len(self.levels):
            return np.empty((table.n_rows, len(positions))), None  # for `check_values` to refuse
        return encode(table, positions, self.levels)

    def _shaped(self, given: dict[str, Array]) -> dict[str, Array]:
        p = given["probabilities"]
        if p.ndim not in (2, 3):
            raise DataError(f"probabilities must have the shape (k, items, levels), not {p.shape}")
        p = p.reshape(len(p), -1, p.shape[-1])
        self._check_columns(p.shape[1])
        return {"probabilities": p}

    def sized(self, parameters: Parameters) -> Self:
        _, _, items, most = (p := parameters["probabilities"]).shape
        family = replace(
            self, levels=self._levels_of(items) if self.levels else (tuple(range(most)),) * items
        )
        if family._possible.shape != (items, most) or p[..., ~family._possible].any():
            sizes = listed(map(len, family.levels))
            raise DataError(f"the probabilities do not fit items with {sizes} levels")
        return family

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        shown = self._listed()
        items = self.column_labels(len(self.levels))
        labels = [f"{items[j]}={self.levels[j][place]}" for j, place in np.argwhere(shown)]
        return [
            Quantity("probability", labels, parameters["probabilities"][..., shown], PROBABILITY)
        ]

    def _listed(self) -> Array:
        """The levels whose probabilities a table shows."""
        return self._possible

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        p = parameters["probabilities"]
        places = kernels.linear.places(columns, p.shape[3])
        kernels.linear.add_entries(places, lines(np.log(p)), lines(joint))

        def summarise(shares: Array) -> Sums:
            tallies = np.empty(p.shape)
            kernels.linear.tally(places, lines(shares), lines(tallies))
            return [tallies]

        return summarise

    def count_numbers(self, k: int, width: int) -> int:
        return k * len(self.levels) * max(map(len, self.levels))

    def row_cost(self, parameters: Parameters) -> int:
        return parameters["weights"].size * (30 + 8 * len(self.levels))

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Each level equally often."""
        return np.where(self._possible, np.arange(self._possible.shape[1]), np.nan).T

    def patterns(self, parameters: Parameters, summary: DataSummary) -> int:
        return math.prod((parameters["probabilities"][0] > 0).any(axis=0).sum(axis=1).tolist())

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        notes = []
        for name, levels in zip(summary.column_names, self.levels, strict=True):
            if len(levels) > max(summary.count / 3, 20):
                notes.append(
                    f"In {name} there are {len(levels):,} levels, so most have only a row or two. "
                    "If it is an identifier or a measurement, leave it out."
                )
            spellings = Counter(str(level).casefold() for level in levels)
            if alike := [level for level in levels if spellings[str(level).casefold()] > 1]:
                notes.append(
                    f"In {name}, {listed(map(repr, alike))} differ only in letter case, and count "
                    "as different levels. If they mean the same, spell them alike."
                )
        return notes

    def neutral(self, rows: Rows, k: int) -> Parameters:
        even = self._possible / self._possible.sum(axis=1, keepdims=True)
        return {"probabilities": np.tile(even, (1, k, 1, 1))}

    def features(self, values: Array) -> Array:
        """An indicator for each level, or one for a pair. Rare levels only add noise."""
        common = self._possible & (self._possible.sum(axis=1, keepdims=True) > 2)
        common[:, 0] = True
        for item in np.flatnonzero(common.sum(axis=1) > 12):
            counts = np.bincount(np.fmax(values[:, item], 0).astype(int), minlength=len(common.T))
            common[item, counts.argsort()[:-12]] = False
        items, places = np.nonzero(common)
        return np.where(np.isnan(values[:, items]), np.nan, values[:, items] == places)

    def location(self, parameters: Parameters) -> Array:
        """The average level over all items, and then each item's probabilities."""
        p = parameters["probabilities"]
        average = (p * np.arange(p.shape[3])).sum(axis=3).mean(axis=2, keepdims=True)
        return np.concatenate([average, super().location(parameters)], axis=2)

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        p = parameters["probabilities"][0]
        codes = np.empty((len(labels), p.shape[1]), order="F")
        for component, chances in enumerate(p):
            rows = np.flatnonzero(labels == component)
            for item, steps in enumerate(chances.cumsum(axis=1)):
                codes[rows, item] = steps.searchsorted(rng.random(len(rows)) * steps[-1], "right")
        return codes

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        """The likeliest level."""
        items = parameters["probabilities"][0].swapaxes(0, 1)
        return np.column_stack([(proba @ item).argmax(axis=1) for item in items])

    def written(self, values: Array) -> list[Array]:
        kinds = (object if str in map(type, levels) else None for levels in self.levels)
        parts = zip(self.levels, kinds, values.T.astype(np.intp), strict=True)
        return [np.array(levels, kind)[codes] for levels, kind, codes in parts]


class Bernoulli(Categorical):
    """Yes-or-no items that are independent within a component.

    A `Mixture` of them takes `probabilities` (k, items): those of each item's second level, such
    as 1, True or "yes". The arguments are `Categorical`'s.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(len(levels) != 2 for levels in self.levels):
            raise DataError("a Bernoulli item has two levels; for more, use Categorical")

    def _found(self, table: Table, position: int) -> tuple[Level, ...]:
        levels = observed_levels(table, position)
        if len(levels) > 2:
            codes = encode(table, [position], [levels])[0][:, 0]
            counts = np.bincount(codes[codes == codes].astype(int))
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

    def _shaped(self, given: dict[str, Array]) -> dict[str, Array]:
        p = PROBABILITY.checked("probabilities", Family._shaped(self, given)["probabilities"])
        return {"probabilities": np.stack([1 - p, p], axis=2)}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        return parameters["probabilities"][0, ..., 1]

    def derive(self, parameters: Parameters) -> Parameters:
        """The first level follows from the second, so that a saved model keeps every bit."""
        p = parameters["probabilities"].copy()
        # A probability that rounds to one would make the other level impossible for good.
        np.minimum(p[..., 1], 1 - 2**-53, out=p[..., 1], where=p[..., 0] > 0)
        np.subtract(1, p[..., 1], out=p[..., 0])
        return super().derive(parameters | {"probabilities": p})

    def _listed(self) -> Array:
        return self._possible & [False, True]
