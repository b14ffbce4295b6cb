"""Gamma components: positive, skewed values."""

from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from ...data.summary import DataSummary
from .. import terms
from ..parameters import EStep, Fixed, Parameters, Statistics, Summarise, Sums, keeping
from ..ranges import POSITIVE, Range
from ..tails import UNDERFLOW, beside
from .columnwise import Continuous

_SHAPES = Range(0, least=1e-6, most=1e10, collapses=True)


class Gamma(Continuous):
    """Gamma components. A `Mixture` of them takes `shapes` and `scales`, as SciPy defines them.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    ranges: ClassVar = {"shapes": _SHAPES, "scales": POSITIVE}

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        from scipy.special import gammaln

        shapes = parameters["shapes"]
        scales = parameters["scales"]
        logs = np.log(columns)
        terms.add_linear(logs, shapes - 1, -shapes * np.log(scales) - gammaln(shapes), joint)
        terms.add_linear(columns, -1 / scales, None, joint)
        return lambda shares: [terms.sums(logs, shares)[0], *terms.sums(columns, shares)]

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        logs, sums, counts = statistics.sums
        mean_log, mean = logs / counts, sums / counts
        shapes = _likeliest_shapes(np.log(mean) - mean_log)
        if "scales" in fixed:
            given_scale = _inverse_digamma(mean_log - np.log(parameters["scales"]))
            shapes = np.where(fixed["scales"][:, None], given_scale, shapes)
        shapes = keeping(fixed, "shapes", parameters, _SHAPES.limited(shapes, parameters["shapes"]))
        stepped = {"shapes": shapes, "scales": keeping(fixed, "scales", parameters, mean / shapes)}
        return {name: np.where(sums > 0, stepped[name], parameters[name]) for name in stepped}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        logs, sums, counts = statistics.sums
        scales = parameters["scales"]
        return {
            "shapes": logs - counts * _expected_logs(parameters),
            "scales": (sums / scales - counts * parameters["shapes"]) / scales,
        }

    def matching(self, means: Array, variances: Array) -> Parameters:
        shapes = (means**2 / variances).clip(0.01, 1e8)
        return {"shapes": shapes, "scales": means / shapes}

    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        shapes, scales = parameters["shapes"], parameters["scales"]
        return shapes * scales, np.sqrt(shapes) * scales

    def location(self, parameters: Parameters) -> Array:
        return np.log(parameters["shapes"] * parameters["scales"])

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import gamma

        return gamma(parameters["shapes"], scale=parameters["scales"])

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        from scipy.special import gammainc, gammaincc, gammaln, hyp1f1

        a, z = np.broadcast_arrays(parameters["shapes"], np.maximum(x, 0) / parameters["scales"])
        tails = gammaincc(a, z) if upper else gammainc(a, z)
        logs, far = np.log(tails), tails < UNDERFLOW
        if far.any():
            a, z = a[far], z[far]
            series = _upper_fraction(a, z) if upper else hyp1f1(1, a + 1, z) / a
            logs[far] = a * np.log(z) - z - gammaln(a) + np.log(series)
        return logs

    def units(self, parameters: Parameters) -> Array:
        width = 1 / np.sqrt(1 + parameters["shapes"])
        return beside(width, width)

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        shapes = parameters["shapes"]
        by_shape, by_scale = np.moveaxis(slopes[0], -1, 0)
        logs = by_shape / shapes + counts * _expected_logs(parameters)
        return logs, (by_scale + counts * shapes) * parameters["scales"], counts


def _expected_logs(parameters: Parameters) -> Array:
    from scipy.special import digamma

    return digamma(parameters["shapes"]) + np.log(parameters["scales"])


def _likeliest_shapes(gap: Array) -> Array:
    """Solve ln a − ψ(a) = ln(mean) − the mean log, by Newton's method in 1 / a."""
    from scipy.special import digamma, zeta

    gap = np.maximum(gap, 1e-12)
    guess = shapes = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(3):
        excess = np.log(shapes) - digamma(shapes) - gap
        shapes = 1 / (1 / shapes + excess / (shapes - shapes**2 * zeta(2, shapes)))
    return np.where(gap < 1e-4, guess, shapes)  # there the guess is exact, and the rest rounding


def _inverse_digamma(y: Array) -> Array:
    from scipy.special import digamma, zeta

    x = np.where(y > -2.22, np.exp(y) + 0.5, -1 / (y + np.euler_gamma))
    for _ in range(5):
        x = x - (digamma(x) - y) / zeta(2, x)
    return x


def _upper_fraction(a: Array, z: Array) -> Array:
    """Legendre's continued fraction for Γ(a, z) e^z / z^a. Far out, few terms are needed."""
    rest = np.zeros(z.shape)
    for n in range(12, 0, -1):
        rest = n * (n - a) / (z + 2 * n + 1 - a - rest)
    return 1 / (z + 1 - a - rest)
