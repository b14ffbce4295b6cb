"""Binomial components: successes out of a known number of trials."""

from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from ...data.summary import DataSummary
from .. import terms
from ..parameters import EStep, Fixed, Parameters, Statistics, Summarise, keeping, ratio
from ..ranges import PROBABILITY
from .counts import Successes

_TINY = float(np.finfo(float).tiny)


class Binomial(Successes):
    """Binomial components. A `Mixture` of them takes `probabilities` (k,).

    Args:
        trials: The number of trials: one for all rows, one for each row, or a column's name.
            Leave it out when the data is raw 0/1 tosses.
        columns: One column of counts, or several of 0/1 tosses. Tosses are counted, so both
            forms give the same fit; missing tosses and short rows mean fewer trials.
    """

    ranges: ClassVar = {"probabilities": PROBABILITY}

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        outcomes = add_binomial(parameters["probabilities"], columns[:1], columns[1:], joint)
        return lambda shares: terms.sums(outcomes, shares)[:1]

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        [outcomes] = statistics.sums
        p = ratio(outcomes[..., :1], outcomes.sum(2, keepdims=True), parameters["probabilities"])
        return {"probabilities": keeping(fixed, "probabilities", parameters, p)}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        p, [outcomes] = parameters["probabilities"], statistics.sums
        # Where a probability is zero, so is its count.
        slope = outcomes[..., :1] / (p + _TINY) - outcomes[..., 1:] / (1 - p + _TINY)
        return {"probabilities": slope}

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """One success and one failure."""
        return np.array([[1.0, 2.0]])

    def matching(self, means: Array, variances: Array) -> Parameters:
        return {"probabilities": means}

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import binom

        return binom(np.int64(sizes), parameters["probabilities"])


def add_binomial(p: Array, successes: Array, trials: Array, joint: Array) -> Array:
    """Add the binomial log-probabilities, and return the successes and failures (2, n)."""
    outcomes = np.concatenate([successes, trials - successes])
    joint += terms.log_ways(outcomes)
    terms.add_linear(outcomes, np.concatenate([np.log(p), np.log1p(-p)], axis=2), None, joint)
    return outcomes
