"""What the families of answers share. Their sums are each level's expected count."""

import math
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ... import kernels
from ..._utils import Array, listed
from ...data import DataSummary, Rows
from ...data.levels import Level, as_levels
from ...data.roles.answers import Answers
from ..base import LEARNT, Family
from ..protocols import Conditionable, Finite
from ..state import State, Summarise, Sums, lines


@dataclass(frozen=True, repr=False, eq=False)
class Items(Family, Finite, Conditionable):
    """Items that are independent within a component, each with a few levels."""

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

    @abstractmethod
    def chances(self, state: State) -> Array:
        """Each level's probability: (runs, k, items, most levels)."""

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        p = self.chances(state)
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
        return math.prod((self.chances(state)[0] > 0).any(axis=0).sum(axis=1).tolist())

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

    def location(self, state: State) -> Array:
        """The average level over all items, and then each item's probabilities."""
        p = self.chances(state)
        average = (p * np.arange(p.shape[3])).sum(axis=3).mean(axis=2, keepdims=True)
        return np.concatenate([average, p.reshape(*p.shape[:2], -1)], axis=2)

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        p = self.chances(state)[0]
        codes = np.empty((len(labels), p.shape[1]), order="F")
        for component, chances in enumerate(p):
            rows = np.flatnonzero(labels == component)
            for item, steps in enumerate(chances.cumsum(axis=1)):
                codes[rows, item] = steps.searchsorted(rng.random(len(rows)) * steps[-1], "right")
        return codes

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """The likeliest level."""
        items = self.chances(state)[0].swapaxes(0, 1)
        return np.column_stack([(responsibilities @ item).argmax(axis=1) for item in items])
