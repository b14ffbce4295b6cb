"""Weibull components: lifetimes whose hazard rises or falls as a power of time."""

from typing import Any, ClassVar

import numpy as np

from ... import kernels
from ..._utils.arrays import Array
from ...data.summary import DataSummary
from .. import newton, terms
from ..parameters import Parameters, Summarise, Sums, lines
from ..ranges import POSITIVE, Range
from ..tails import beside, hazard_tail
from .columnwise import Continuous, Newton


class Weibull(Continuous, Newton):
    """Weibull components, with P(X > x) = exp(−(x / scale)^shape).

    A `Mixture` of them takes `shapes` and `scales`.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    ranges: ClassVar = {
        "shapes": Range(0, least=1e-3, most=1e12, collapses=True),
        "scales": POSITIVE,
    }
    spreads = ("shapes",)

    def add_column(self, own: Parameters, x: Array, sizes: Any, joint: Array) -> Summarise:
        a = own["shapes"]
        arguments = np.log(x), a.ravel(), np.log(own["scales"]).ravel()
        kernels.weibull.add(*arguments, lines(joint))

        def summarise(shares: Array) -> Sums:
            sums = kernels.weibull.sums(*arguments, lines(shares))
            count, z, hazard, once, twice = sums.reshape(5, *a.shape)
            by_scale = a * (hazard - count)
            return newton.paired(
                count + z - once, by_scale, z - once - twice, by_scale + a * once, -a * a * hazard
            )

        return summarise

    def units(self, parameters: Parameters) -> Array:
        return beside(0.5, 1 / parameters["shapes"])

    def matching(self, means: Array, variances: Array) -> Parameters:
        """From the moments of the logarithms."""
        shapes = (np.pi / np.sqrt(6 * variances)).clip(0.01, 1e8)
        return {"shapes": shapes, "scales": np.exp(means + np.euler_gamma / shapes)}

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | self.matching(*terms.column_moments(np.log(columns), shares))

    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        return parameters["scales"], parameters["scales"] * 1.28 / parameters["shapes"]

    def location(self, parameters: Parameters) -> Array:
        return np.log(parameters["scales"])

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import weibull_min

        return weibull_min(parameters["shapes"], scale=parameters["scales"])

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        logs = np.log(np.maximum(x, 0)) - np.log(parameters["scales"])
        return hazard_tail(parameters["shapes"] * logs, upper)
