"""Weibull components: lifetimes whose hazard rises or falls as a power of time."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from ... import kernels
from ..._utils import Array
from ...data import DataSummary
from .. import newton, scipy, terms
from ..constraints import POSITIVE, SPREAD
from ..protocols import Distribution
from ..state import Parameters, State, Summarise, Sums, lines
from ..tails import hazard_tail
from .columnwise import Newton, Sizes
from .positive import Positive


class Weibull(Newton, Positive):
    """Weibull components, with P(X > x) = exp(−(x / scale)^shape).

    A `Mixture` of them takes `shapes` and `scales`.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    constraints: ClassVar = {
        "shapes": replace(SPREAD, least=1e-3, most=1e12, unit=0.5),
        "scales": replace(POSITIVE, unit=lambda parameters: 1 / parameters["shapes"]),
    }

    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        a = parameters["shapes"]
        arguments = np.log(x), a.ravel(), np.log(parameters["scales"]).ravel()
        kernels.weibull.add(*arguments, lines(joint))

        def summarise(responsibilities: Array) -> Sums:
            sums = kernels.weibull.sums(*arguments, lines(responsibilities))
            count, z, hazard, once, twice = sums.reshape(5, *a.shape)
            by_scale = a * (hazard - count)
            second = z - once - twice, by_scale + a * once, -a * a * hazard
            return newton.paired(count + z - once, by_scale, *second)

        return summarise

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        """From the moments of the logarithms."""
        means, variances = terms.column_moments(np.log(columns), responsibilities)
        shapes = (np.pi / np.sqrt(6 * variances)).clip(0.01, 1e8)
        return {"shapes": shapes, "scales": np.exp(means + np.euler_gamma / shapes)}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        return state["scales"], state["scales"] * 1.28 / state["shapes"]

    def location(self, state: State) -> Array:
        return np.log(state["scales"])

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.weibull_min(parameters["shapes"], scale=parameters["scales"])

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        logs = np.log(np.maximum(x, 0)) - np.log(parameters["scales"])
        return hazard_tail(parameters["shapes"] * logs, upper)
