"""Multinomial components: a row's total divided among several columns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array, DataError, side_by_side
from ...data import DataSummary, Rows
from ...data.roles.counts import PerRow, Tallies, TalliesWithRest, size_option
from .. import terms
from ..constraints import Simplex
from ..state import Parameters, State, Summarise, Sums
from .tallied import Tallied


@dataclass(frozen=True, repr=False, eq=False)
class Multinomial(Tallied):
    """Multinomial components. A `Mixture` of them takes `probabilities` (k, d), which add to one.

    Args:
        trials: The rows' totals: a number, one for each row, or a column's name. Only sampling
            needs them. Without them, a row with missing cells counts by how it divides the rest.
        rest: Whether a row's trials that are in no column make one more category, which comes
            last. That suits dummy columns with no column for the first level, and `trials=1`.
        columns: Two or more columns of counts.
    """

    trials: PerRow = None
    rest: bool | None = field(default=None, kw_only=True)

    constraints: ClassVar = {"probabilities": Simplex(blur=0.02)}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(trials=size_option("trials", self.trials), rest=bool(self.rest) or None)
        if self.rest and self.trials is None:
            raise DataError("rest=True needs the trials, of which it is the rest")

    def _require_columns(self, d: int) -> None:
        super()._require_columns(d - bool(self.rest))

    @cached_property
    def role(self) -> Tallies:
        return (TalliesWithRest if self.rest else Tallies)(self._named, self.trials)

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        p, counts = state["probabilities"], columns[:-1]
        joint += terms.log_ways(counts)
        terms.add_linear(counts, np.log(p), None, joint)
        if not np.isnan(counts.min()):
            return lambda responsibilities: terms.sums(counts, responsibilities)[:1]

        missing = np.isnan(counts) * 1.0
        seen = np.fmax(counts, 0).sum(axis=0)
        if self.trials is None:  # conditional on the counts seen
            hidden, chance = seen, terms.linear(1 - missing, p)
            joint -= np.where(seen > 0, seen * np.log(chance + 1e-300), 0)
        else:  # the missing cells are one cell, which has the rest
            hidden = np.fmax(columns[-1] - seen, 0)
            chance = terms.linear(missing, p)
            joint += terms.log_ways(np.stack([seen, hidden]))
            joint += np.where(hidden > 0, hidden * np.log(chance), 0)

        def summarise(responsibilities: Array) -> Sums:
            expected = p * terms.sums(missing, responsibilities * hidden / (chance + 1e-300))[0]
            return [terms.sums(counts, responsibilities)[0] + expected]

        return summarise

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """One count in each column."""
        d = summary.rows.values.shape[1] - 1
        return np.append(np.ones(d), d)[None]

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        d = len(columns) - 1
        return {"probabilities": np.full((*responsibilities.shape[:2], d), 1 / d)}

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        trials = np.nan_to_num(values[:, -1]).astype(np.int64)
        return side_by_side([rng.multinomial(trials, state["probabilities"][0][labels]), trials])

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        p, counts, trials = state["probabilities"][0], block.values[:, :-1], block.values[:, -1]
        missing, seen = np.isnan(counts), np.fmax(counts, 0).sum(axis=1)
        hidden = seen if self.trials is None else np.fmax(trials - seen, 0)
        among = ~missing if self.trials is None else missing
        expected = missing * (hidden[:, None] * responsibilities / (among @ p.T + 1e-300) @ p)
        # Rounding the running total keeps the row's sum.
        return side_by_side([np.diff(expected.cumsum(axis=1).round(), prepend=0), trials])
