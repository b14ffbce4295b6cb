"""Binomial components: successes out of a known number of trials."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array, DataError
from ...data import DataSummary
from ...data.roles.counts import PerRow, Successes, size_option
from .. import scipy, terms
from ..constraints import PROBABILITY
from ..protocols import Distribution, Finite
from ..state import Parameters, Q, State, Summarise, Sums, Update, ratio
from ..tails import Censorable, Intervals, binomial_tail
from ..univariate.columnwise import Columnwise, Sizes

_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, repr=False, eq=False)
class Tried(Columnwise, Finite):
    """A family of successes out of known trials."""

    trials: PerRow = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(trials=size_option("trials", self.trials))

    @cached_property
    def role(self) -> Successes:
        return Successes(self._named, self.trials)

    def _require_columns(self, d: int) -> None:
        if d != 1:
            raise DataError("probabilities must have the shape (k,)")

    def count_patterns(self, state: State, summary: DataSummary) -> int:
        """Counts out of m trials show only the first m moments of the mixing distribution."""
        return int(np.nanmax(summary.rows.weighty().values[:, 1])) + 1


class Binomial(Tried, Censorable):
    """Binomial components. A `Mixture` of them takes `probabilities` (k,).

    Args:
        trials: The number of trials: one for all rows, one for each row, or a column's name.
            Leave it out when the data is raw 0/1 tosses.
        columns: One column of counts, or several of 0/1 tosses. Tosses are counted, so both
            forms give the same fit; missing tosses and short rows mean fewer trials.
    """

    constraints: ClassVar = {"probabilities": PROBABILITY}

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        outcomes = add_binomial(state["probabilities"], columns[:1], columns[1:], joint)
        return lambda responsibilities: terms.sums(outcomes, responsibilities)[:1]

    def m_step(self, state: State, q: Q) -> Update:
        """p = Σ r y / Σ r n, for the responsibilities r and trials n (Hasselblad 1969)."""
        [outcomes], old = q.sums, state["probabilities"]
        return {"probabilities": ratio(outcomes[..., :1], outcomes.sum(2, keepdims=True), old)}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        p, [outcomes] = state["probabilities"], q.sums
        # Where a probability is zero, so is its count.
        slope = outcomes[..., :1] / (p + _TINY) - outcomes[..., 1:] / (1 - p + _TINY)
        return {"probabilities": slope}

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """One success and one failure."""
        return np.array([[1.0, 2.0]])

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        return {"probabilities": np.full((*responsibilities.shape[:2], 1), 0.5)}

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.binom(np.int64(sizes), parameters["probabilities"])

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return binomial_tail(parameters["probabilities"], given[0], x, upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        trials = (intervals.responsibilities @ intervals.columns[0])[..., None]
        excess = intervals.slopes(self.constraints, state)[0][..., 0]
        successes = (state["probabilities"] * trials + excess).clip(0, trials)
        return [np.concatenate([successes, trials - successes], axis=2)]


def add_binomial(p: Array, successes: Array, trials: Sizes, joint: Array) -> Array:
    """Add the binomial log-probabilities, and return the successes and failures (2, n)."""
    outcomes = np.concatenate([successes, trials - successes])
    joint += terms.log_ways(outcomes)
    terms.add_linear(outcomes, np.concatenate([np.log(p), np.log1p(-p)], axis=2), None, joint)
    return outcomes
