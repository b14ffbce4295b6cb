"""Lognormal components: values whose logarithms are Gaussian."""

from operator import itemgetter
from typing import ClassVar

import numpy as np

from ... import kernels
from ..._utils import Array
from ...data import DataSummary
from .. import scipy, terms
from ..constraints import Range
from ..elliptical.shrinkage import Shrinkable, with_prior
from ..elliptical.structures import STRUCTURES
from ..protocols import Distribution
from ..state import Degeneracy, Parameters, Q, State, Summarise, Sums, Update, keeping, lines, ratio
from ..tails import Intervals, normal_tail
from .columnwise import Sizes
from .positive import Positive

_SDS = Range(0, least=1e-13, collapses=True, spread=True)


class Lognormal(Shrinkable, Positive):
    """Lognormal components. A `Mixture` of them takes `log_means` and `log_sds`, those of ln x.

    Args:
        columns: Positive values. Several are independent within a component, and make each
            parameter (k, d) instead of (k,).
    """

    constraints: ClassVar = {"log_means": Range(unit=itemgetter("log_sds")), "log_sds": _SDS}
    structure = STRUCTURES["VVI"]

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        logs, means, sds = np.log(columns), state["log_means"], state["log_sds"]
        kernels.missing.add_diagonal(logs, lines(means), lines(1 / sds), -0.5, *[lines(joint)] * 2)
        terms.add_linear(logs, np.full(means.shape, -1.0), None, joint)

        def summarise(responsibilities: Array) -> Sums:
            centres, weights = lines(means), lines(responsibilities)
            moments = kernels.missing.diagonal_moments(logs, centres, centres, weights, weights)
            absent, sums, squares = moments.reshape(3, *means.shape)
            return sums, squares + absent * sds**2  # a missing cell counts as the component expects

        return summarise

    def m_step(self, state: State, q: Q) -> Update:
        """μ = Σ r ln x / Σ r and σ² = Σ r (ln x − μ)² / Σ r (Dempster et al. 1977)."""
        (sums, squares), counts, old = q.sums, q.counts[..., None], state["log_means"]
        means = keeping(q.fixed, "log_means", state, old + sums / (counts + 1e-300))
        left = np.maximum(squares - counts * (means - old) ** 2, 1e-15 * squares)
        variances = ratio(*with_prior(q, left, counts), state["log_sds"] ** 2)
        return {"log_means": means, "log_sds": np.sqrt(variances).clip(_SDS.least)}

    def recentred(self, q: Q) -> Sums:
        sums, squares = q.sums
        return 0 * sums, squares - sums**2 / (q.counts[..., None] + 1e-300)

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        sds, (squares, counts) = state["log_sds"], with_prior(q, q.sums[1], q.counts[..., None])
        return {"log_means": q.sums[0] / sds**2, "log_sds": (squares / sds**2 - counts) / sds}

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["log_sds"][..., None] ** 2

    def own_covariances(self, state: State, q: Q) -> tuple[Array, Array]:
        squares = self.recentred(q)[1].clip(0)
        return q.counts, (squares / (q.counts[..., None] + 1e-300))[..., None]

    def rescaled(self, lengths: Array, parameters: Parameters) -> Array:
        """On the scale of the logarithms, at each component's median."""
        return (lengths * np.exp(-parameters["log_means"].clip(-300, 300))).clip(max=1)

    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        """Shrinkage, unlike pseudo-rows, allows for the rounding."""
        if bounded:
            return Degeneracy.COLLAPSED * state.collapsed
        return super().degeneracy(state, summary, bounded)

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        means, variances = terms.column_moments(np.log(columns), responsibilities)
        return {"log_means": means, "log_sds": np.sqrt(variances).clip(_SDS.least)}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        medians = np.exp(state["log_means"])
        return medians, medians * np.sinh(state["log_sds"])

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.lognorm(parameters["log_sds"], scale=np.exp(parameters["log_means"]))

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        deviations = np.log(np.maximum(x, 0)) - parameters["log_means"]
        return normal_tail(deviations / parameters["log_sds"], upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        gradient = intervals.slopes(self.constraints, state)[0]
        return list(np.moveaxis(gradient, -1, 0) * state["log_sds"] ** 2)
