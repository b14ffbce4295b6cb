"""Lognormal components: values whose logarithms are Gaussian."""

from typing import Any, ClassVar

import numpy as np

from ... import kernels
from ..._utils.arrays import Array
from ...data.summary import DataSummary
from .. import terms
from ..elliptical.shrinkage import Shrinkable, prior_sums
from ..elliptical.structures import STRUCTURES
from ..parameters import (
    Degeneracy,
    EStep,
    Fixed,
    Parameters,
    Statistics,
    Summarise,
    Sums,
    keeping,
    lines,
    ratio,
)
from ..ranges import REAL, Range
from ..tails import beside, normal_tail
from .columnwise import Continuous

_SDS = Range(0, least=1e-13, collapses=True)


class Lognormal(Continuous, Shrinkable):
    """Lognormal components. A `Mixture` of them takes `log_means` and `log_sds`, those of ln x.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    ranges: ClassVar = {"log_means": REAL, "log_sds": _SDS}
    spreads = ("log_sds",)
    structure = STRUCTURES["VVI"]

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        logs = np.log(columns)
        means = parameters["log_means"]
        sds = parameters["log_sds"]
        kernels.gaps.add_diagonal(logs, lines(means), lines(1 / sds), -0.5, *[lines(joint)] * 2)
        terms.add_linear(logs, np.full(means.shape, -1.0), None, joint)

        def summarise(shares: Array) -> Sums:
            moments = kernels.gaps.diagonal_moments(logs, *[lines(means)] * 2, *[lines(shares)] * 2)
            absent, sums, squares = moments.reshape(3, *means.shape)
            return sums, squares + absent * sds**2  # a missing cell counts as the component expects

        return summarise

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["log_sds"][..., None] ** 2

    def own_covariances(
        self, parameters: Parameters, statistics: Statistics
    ) -> tuple[Array, Array]:
        squares = self.recentred(statistics)[1].clip(0)
        return statistics.counts, (squares / (statistics.counts[..., None] + 1e-300))[..., None]

    def rescaled(self, lengths: Array, parameters: Parameters) -> Array:
        """On the scale of the logarithms, at each component's median."""
        return (lengths * np.exp(-parameters["log_means"].clip(-300, 300))).clip(max=1)

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        """Its prior, unlike made-up rows, allows for the rounding."""
        if bounded:
            return Degeneracy.COLLAPSED * parameters["degenerate"]
        return super().flaws(parameters, summary, bounded)

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """A row with no values, as for a Gaussian."""
        return np.full((1, summary.rows.values.shape[1]), np.nan)

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        counts = statistics.counts[..., None]
        sums, squares = statistics.sums
        old = parameters["log_means"]
        means = keeping(fixed, "log_means", parameters, old + sums / (counts + 1e-300))
        left = np.maximum(squares - counts * (means - old) ** 2, 1e-15 * squares)
        more_rows, more_squares = prior_sums(parameters)
        variances = ratio(left + more_squares, counts + more_rows, parameters["log_sds"] ** 2)
        sds = np.sqrt(variances).clip(_SDS.least)
        return {"log_means": means, "log_sds": keeping(fixed, "log_sds", parameters, sds)}

    def recentred(self, statistics: Statistics) -> Sums:
        sums, squares = statistics.sums
        return 0 * sums, squares - sums**2 / (statistics.counts[..., None] + 1e-300)

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        (sums, squares), sds = statistics.sums, parameters["log_sds"]
        more_rows, more_squares = prior_sums(parameters)
        by_sd = ((squares + more_squares) / sds**2 - statistics.counts[..., None] - more_rows) / sds
        return {"log_means": sums / sds**2, "log_sds": by_sd}

    def matching(self, means: Array, variances: Array) -> Parameters:
        """From the moments of the logarithms."""
        return {"log_means": means, "log_sds": np.sqrt(variances).clip(_SDS.least)}

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | self.matching(*terms.column_moments(np.log(columns), shares))

    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        medians = np.exp(parameters["log_means"])
        return medians, medians * np.sinh(parameters["log_sds"])

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import lognorm

        return lognorm(parameters["log_sds"], scale=np.exp(parameters["log_means"]))

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        deviations = np.log(np.maximum(x, 0)) - parameters["log_means"]
        return normal_tail(deviations / parameters["log_sds"], upper)

    def units(self, parameters: Parameters) -> Array:
        return beside(parameters["log_sds"], 1.0)

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        return list(np.moveaxis(slopes[0], -1, 0) * parameters["log_sds"] ** 2)
