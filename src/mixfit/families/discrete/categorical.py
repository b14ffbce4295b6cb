"""Categorical and Bernoulli components: answers to items, as in latent class analysis."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import kernels
from ..._utils import Array, DataError, listed
from ...data import Column, DataSummary, Rows
from ...data.levels import Level, as_levels
from ...data.roles.answers import Answers, YesOrNo
from ..base import LEARNT, Family
from ..constraints import PROBABILITY, Quantity, Simplex
from ..protocols import Conditionable, Finite, Known, Part
from ..state import Parameters, State, Summarise, Sums, lines
from .tallied import Tallied

_BLUR = 0.2


@dataclass(frozen=True)
class ByLevel(Simplex):
    """Probabilities (runs, k, items, levels)."""

    role: Answers = field(kw_only=True)

    def room(self, width: int) -> int:
        return self.role.possible.size

    def _listed(self) -> Array:
        """The levels whose probabilities a table shows."""
        return self.role.possible

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        shown = self._listed()
        labels = [f"{labels[j]}={self.role.levels[j][place]}" for j, place in np.argwhere(shown)]
        return super().quantities(name, labels, x[..., shown])


class OfTheSecond(ByLevel):
    """Of two levels, users see the second's."""

    def normalized(self, x: Array) -> Array:
        """The first follows from the second, so that a saved model keeps every bit."""
        p = x.copy()
        # A probability that rounds to one would make the other level impossible for good.
        np.minimum(p[..., 1], 1 - 2**-53, out=p[..., 1], where=p[..., 0] > 0)
        np.subtract(1, p[..., 1], out=p[..., 0])
        return p

    def show(self, x: Array) -> Array:
        return x[..., 1]

    def _listed(self) -> Array:
        return self.role.possible & [False, True]


@dataclass(frozen=True, repr=False, eq=False)
class Categorical(Tallied, Finite, Conditionable):
    """Items that are independent within a component, each with a few levels.

    A `Mixture` of them takes `probabilities` (k, items, levels), or (k, levels) for one item. An
    item with fewer levels than the others ends in zeros.

    Args:
        levels: For each item, its levels in order: text, numbers or booleans. A fit finds those
            that occur, and sorts them unless their type has an order.
            One flat list serves every item. A hand-made model counts from 0.
        columns: The items.
    """

    levels: tuple[tuple[Level, ...], ...] = field(default=(), metadata=LEARNT)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = list(self.levels)
        nested = all(np.ndim(levels) for levels in given)
        self._set(levels=tuple(map(as_levels, given if nested else [given])))

    def _hidden(self) -> tuple[str, ...]:
        return ("levels",)

    @cached_property
    def role(self) -> Answers:
        return Answers(self._named, self.levels)

    @cached_property
    def constraints(self) -> Mapping[str, ByLevel]:
        return {"probabilities": ByLevel(_BLUR, role=self.role)}

    def _shaped(self, given: Parameters) -> Parameters:
        p = given["probabilities"]
        if p.ndim not in (2, 3):
            raise DataError(f"probabilities must have the shape (k, items, levels), not {p.shape}")
        p = p.reshape(len(p), -1, p.shape[-1])
        self._require_columns(p.shape[1])
        return {"probabilities": p}

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        _, parameters = super().parse(given)
        _, _, items, most = (p := parameters["probabilities"]).shape
        levels = self.role.levels_of(items) if self.levels else (tuple(range(most)),) * items
        family = replace(self, levels=levels)
        if family.role.possible.shape != (items, most) or p[..., ~family.role.possible].any():
            counts = listed(map(len, levels))
            raise DataError(f"the probabilities do not fit items with {counts} levels")
        return family, parameters

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        p = state["probabilities"]
        places = kernels.linear.places(columns, p.shape[3])
        kernels.linear.add_entries(places, lines(np.log(p)), lines(joint))

        def summarise(responsibilities: Array) -> Sums:
            tallies = np.empty(p.shape)
            kernels.linear.tally(places, lines(responsibilities), lines(tallies))
            return [tallies]

        return summarise

    def row_cost(self, state: State) -> int:
        return state["weights"].size * (30 + 8 * len(self.levels))

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Each level equally often."""
        return np.where(self.role.possible, np.arange(self.role.possible.shape[1]), np.nan).T

    def count_patterns(self, state: State, summary: DataSummary) -> int:
        return math.prod((state["probabilities"][0] > 0).any(axis=0).sum(axis=1).tolist())

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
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

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        even = self.role.possible / self.role.possible.sum(axis=1, keepdims=True)
        return {"probabilities": np.tile(even, (*responsibilities.shape[:2], 1, 1))}

    def location(self, state: State) -> Array:
        """The average level over all items, and then each item's probabilities."""
        p = state["probabilities"]
        average = (p * np.arange(p.shape[3])).sum(axis=3).mean(axis=2, keepdims=True)
        return np.concatenate([average, super().location(state)], axis=2)

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        p = state["probabilities"][0]
        codes = np.empty((len(labels), p.shape[1]), order="F")
        for component, chances in enumerate(p):
            rows = np.flatnonzero(labels == component)
            for item, steps in enumerate(chances.cumsum(axis=1)):
                codes[rows, item] = steps.searchsorted(rng.random(len(rows)) * steps[-1], "right")
        return codes

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """The likeliest level."""
        items = state["probabilities"][0].swapaxes(0, 1)
        return np.column_stack([(responsibilities @ item).argmax(axis=1) for item in items])

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        kept = list(map(columns.index, wanted))
        levels = tuple(self.levels[item] for item in kept)
        p = state["probabilities"][:, :, kept, : max(map(len, levels))]
        return replace(self, levels=levels), {"probabilities": p}


class Bernoulli(Categorical):
    """Yes-or-no items that are independent within a component.

    A `Mixture` of them takes `probabilities` (k, items): those of each item's second level, such
    as 1, True or "yes". The arguments are `Categorical`'s.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(len(levels) != 2 for levels in self.levels):
            raise DataError("a Bernoulli item has two levels; for more, use Categorical")

    @cached_property
    def role(self) -> Answers:
        return YesOrNo(self._named, self.levels)

    @cached_property
    def constraints(self) -> Mapping[str, ByLevel]:
        return {"probabilities": OfTheSecond(_BLUR, role=self.role)}

    def _shaped(self, given: Parameters) -> Parameters:
        p = PROBABILITY.checked("probabilities", Family._shaped(self, given)["probabilities"])
        return {"probabilities": np.stack([1 - p, p], axis=2)}
