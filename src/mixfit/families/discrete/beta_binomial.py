"""Beta-binomial components: successes whose probability varies from row to row."""

from typing import ClassVar

import numpy as np

from ..._utils import Array
from .. import newton, scipy, terms
from ..constraints import Range
from ..protocols import Distribution
from ..state import Parameters, State, Summarise, Sums
from ..univariate.columnwise import Newton, Sizes
from .binomial import Tried, add_binomial


class BetaBinomial(Tried, Newton):
    """Beta-binomial components. A `Mixture` of them takes `probabilities` and `dispersions` (k,).

    Each row's probability comes from a beta distribution with the mean p = α / (α + β). The
    dispersion is 1 / (α + β), and near zero gives the binomial. The arguments are `Binomial`'s.
    """

    constraints: ClassVar = {
        "probabilities": Range(0, 1, least=1e-10, most=1 - 1e-10),
        "dispersions": Range(0, least=1e-10, most=1e6),
    }

    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        p, total = parameters["probabilities"], 1 / np.maximum(parameters["dispersions"], 1e-30)
        q, outcomes = 1 - p, add_binomial(p, x, sizes, joint)
        parts = (p * total, x), (q * total, outcomes[1:]), (total, x + outcomes[1:])
        for (a, y), sign in zip(parts, (1.0, 1.0, -1.0), strict=True):
            terms.add_rising(a, y, joint, sign)

        def summarise(r: Array) -> Sums:
            (a1, a2), (b1, b2), (c1, c2) = (terms.rising_slopes(a, y, r) for a, y in parts)
            second = q * q * a2 + p * p * b2 - p * q * (a1 + b1), p * b2 - q * a2, a2 + b2 - c2
            return newton.paired(q * a1 - p * b1, c1 - a1 - b1, *second)

        return summarise

    def row_cost(self, state: State) -> int:
        return 3 * super().row_cost(state)

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        """From the moments of the rows' proportions."""
        means, variances = terms.column_moments(columns[:1] / columns[1:], responsibilities)
        p = means.clip(1e-4, 1 - 1e-4)
        correlation = (variances / (p * (1 - p))).clip(1e-3, 0.9)
        return {"probabilities": p, "dispersions": correlation / (1 - correlation)}

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        p, dispersions = parameters["probabilities"], parameters["dispersions"]
        return scipy.stats.betabinom(np.int64(sizes), p / dispersions, (1 - p) / dispersions)
