"""Beta components: proportions between 0 and 1."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array
from ...data import DataSummary, Table
from ...data.roles.real import Numbers
from .. import newton, terms
from ..collapse import Bulky
from ..constraints import SPREAD
from ..protocols import Distribution
from ..state import Parameters, State, Summarise, Sums
from ..tails import Censorable, beta_tail
from ..univariate.columnwise import Newton, Sizes

SHAPES = replace(SPREAD, least=1e-6, most=1e10, collapses=True)


class Beta(Newton, Bulky, Censorable):
    """Beta components. A `Mixture` of them takes `alphas` and `betas`, which are SciPy's a and b.

    Args:
        columns: Values above 0 and below 1. Several are independent within a component.
    """

    constraints: ClassVar = {"alphas": SHAPES, "betas": SHAPES}

    @cached_property
    def role(self) -> Numbers:
        return Numbers(self._named, _require_support, lambda x: np.arcsin(np.sqrt(x)), highest=1)

    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        """∂Q/∂α = Σ r (ln x − ψ(α) + ψ(α + β)), and the curvature is Fisher's (Minka 2000)."""
        from scipy.special import betaln, digamma, zeta

        a, b, logs = parameters["alphas"], parameters["betas"], (np.log(x), np.log1p(-x))
        terms.add_linear(logs[0], a - 1, -betaln(a, b), joint)
        terms.add_linear(logs[1], b - 1, None, joint)

        def summarise(responsibilities: Array) -> Sums:
            (of_a, n), (of_b, _) = (terms.sums(part, responsibilities) for part in logs)
            psi, both = digamma(a + b), zeta(2, a + b)
            first = a * (of_a - n * (digamma(a) - psi)), b * (of_b - n * (digamma(b) - psi))
            second = a * a * (both - zeta(2, a)), a * b * both, b * b * (both - zeta(2, b))
            return newton.paired(*first, *(n * term for term in second))

        return summarise

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        means, variances = terms.column_moments(columns, responsibilities)
        means = means.clip(1e-9, 1 - 1e-9)
        totals = (means * (1 - means) / variances - 1).clip(0.1, 1e13)
        return {"alphas": means * totals, "betas": (1 - means) * totals}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        means = self.location(state)
        return means, np.sqrt(means * (1 - means) / (state["alphas"] + state["betas"] + 1))

    def location(self, state: State) -> Array:
        return state["alphas"] / (state["alphas"] + state["betas"])

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        from scipy.stats import beta

        return beta(parameters["alphas"], parameters["betas"])

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        """Rounding must not give the ends, which the family could not read back."""
        return super().draw(state, labels, values, rng).clip(1e-300, 1 - 2**-53)

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return beta_tail(parameters["alphas"], parameters["betas"], x.clip(0, 1), upper)


def _require_support(table: Table, cells: Array, positions: list[int]) -> None:
    cause = "{} is not a proportion between 0 and 1; divide percentages by 100"
    table.require(~((cells < 0) | (cells > 1)), cells, positions, cause)
    cause = (
        "a Beta value cannot be exactly {}. If values were rounded, give the unit, as in "
        "Censored(Beta(), step=0.01) (--step). If it is too near the end to tell, give limits, as "
        "in Censored(Beta(), lower=0.001, upper=0.999) (--lower, --upper). If zeros are a kind of "
        "their own, use ZeroInflated(Beta())"
    )
    table.require((cells != 0) & (cells != 1), cells, positions, cause)
