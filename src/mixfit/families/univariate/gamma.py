"""Gamma components: positive, skewed values."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from ..._utils import Array
from ...data import DataSummary
from .. import scipy, terms
from ..constraints import SPREAD
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Sums, Update, keeping
from ..tails import Intervals, gamma_tail
from .columnwise import Sizes
from .positive import Positive

_SCALES = replace(SPREAD, unit=lambda parameters: 1 / np.sqrt(1 + parameters["shapes"]))
_SHAPES = replace(_SCALES, least=1e-6, most=1e10)


class Gamma(Positive):
    """Gamma components. A `Mixture` of them takes `shapes` and `scales`, as SciPy defines them.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    constraints: ClassVar = {"shapes": _SHAPES, "scales": _SCALES}

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        shapes, scales, logs = state["shapes"], state["scales"], np.log(columns)
        constants = -shapes * np.log(scales) - scipy.special.gammaln(shapes)
        terms.add_linear(logs, shapes - 1, constants, joint)
        terms.add_linear(columns, -1 / scales, None, joint)
        return lambda r: [terms.sums(logs, r)[0], *terms.sums(columns, r)]

    def m_step(self, state: State, q: Q) -> Update:
        """ln a − ψ(a) = ln(mean x) − mean(ln x), and the scale is (mean x) / a (Minka 2002)."""
        logs, sums, counts = q.sums
        mean_log, mean = logs / counts, sums / counts
        shapes = _likeliest_shapes(np.log(mean) - mean_log)
        if "scales" in q.fixed:
            given_scale = _inverse_digamma(mean_log - np.log(state["scales"]))
            shapes = np.where(q.fixed["scales"][:, None], given_scale, shapes)
        shapes = keeping(q.fixed, "shapes", state, _SHAPES.limited(shapes, state["shapes"]))
        scales = np.where(seen := sums > 0, mean / shapes, state["scales"])
        return {"shapes": np.where(seen, shapes, state["shapes"]), "scales": scales}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        (logs, sums, counts), scales = q.sums, state["scales"]
        by_scale = (sums / scales - counts * state["shapes"]) / scales
        return {"shapes": logs - counts * _expected_logs(state), "scales": by_scale}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        means, variances = terms.column_moments(columns, responsibilities)
        shapes = (means**2 / variances).clip(0.01, 1e8)
        return {"shapes": shapes, "scales": means / shapes}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        return state["shapes"] * state["scales"], np.sqrt(state["shapes"]) * state["scales"]

    def location(self, state: State) -> Array:
        return np.log(state["shapes"] * state["scales"])

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.gamma(parameters["shapes"], scale=parameters["scales"])

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return gamma_tail(parameters["shapes"], np.maximum(x, 0) / parameters["scales"], upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        by_shape, by_scale = np.moveaxis(intervals.slopes(self.constraints, state)[0], -1, 0)
        counts, shapes = intervals.counts, state["shapes"]
        logs = by_shape / shapes + counts * _expected_logs(state)
        return logs, (by_scale + counts * shapes) * state["scales"], counts


def _expected_logs(parameters: Parameters) -> Array:
    return scipy.special.digamma(parameters["shapes"]) + np.log(parameters["scales"])


def _likeliest_shapes(s: Array) -> Array:
    """Solve ln a − ψ(a) = s, by Newton's method in 1 / a."""
    s = np.maximum(s, 1e-12)
    first = shapes = (3 - s + np.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
    for _ in range(3):
        excess = np.log(shapes) - scipy.special.digamma(shapes) - s
        shapes = 1 / (1 / shapes + excess / (shapes - shapes**2 * scipy.special.zeta(2, shapes)))
    return np.where(s < 1e-4, first, shapes)  # there the start is exact, and the steps are rounding


def _inverse_digamma(y: Array) -> Array:
    x = np.where(y > -2.22, np.exp(y) + 0.5, -1 / (y + np.euler_gamma))
    for _ in range(5):
        x = x - (scipy.special.digamma(x) - y) / scipy.special.zeta(2, x)
    return x
