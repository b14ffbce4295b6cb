"""Student's t components: Gaussians with heavy tails."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, finite_array
from .. import newton, scipy, terms
from ..base import one_each
from ..constraints import Constraint, Quantity, Range
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Sums, Update
from ..tails import UNDERFLOW, Intervals
from .base import ONE_COLUMN, Elliptical, Moments
from .deviations import Deviations


class _Freedom(Range):
    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        """They belong to no column."""
        return super().quantities(name, [""], x)


# Below one there is no mean. With a thousand, a million rows cannot tell it from a Gaussian.
_DFS = _Freedom(0, least=0.5, most=1e4)
_ONE_COLUMN = ONE_COLUMN | {"dfs": replace(_DFS, unit=4.0)}


class StudentT(Elliptical):
    """Multivariate t components, each with its own degrees of freedom.

    The arguments are `Gaussian`'s, and `covariance` is the structure of the scale matrices. A
    `Mixture` of them takes `means`, `dfs` (k,), and either `scales` (k, d) or `scale_matrices`
    (k, d, d). A component's covariance is its scale matrix times df / (df − 2).
    """

    start_steps = 3
    _spread_names = "scales", "scale_matrices"

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        return {**super().constraints, "dfs": _DFS}

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        _, parameters = super().parse({n: v for n, v in given.items() if n != "dfs"})
        if "dfs" not in given:
            raise DataError("a StudentT mixture takes dfs too")
        dfs = _DFS.checked("dfs", finite_array("dfs", given["dfs"]))
        return self, parameters | {"dfs": one_each("dfs", dfs, parameters["means"].shape[1])[None]}

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """A t is a Gaussian whose precision is scaled by a gamma variable u."""
        deviations, distances = Deviations(state, columns), np.zeros(joint.shape)
        deviations.add(0.5, distances, joint)
        sizes = np.full((1, joint.shape[2]), len(columns) / 2)
        if np.isnan(columns.min()):
            sizes -= np.isnan(columns).sum(axis=0) / 2
        halves = np.minimum(state["dfs"], 1e30) / 2, sizes, distances
        terms.add_gamma_mixture(*halves, joint)

        def summarise(responsibilities: Array) -> Sums:
            _, slope, _, _, second = terms.gamma_mixture_slopes(*halves, responsibilities)
            scaled = distances  # now each responsibility times the expected u
            return *deviations.moments(responsibilities, scaled), scaled.sum(axis=2), slope, -second

        return summarise

    def _moments(self, state: State, q: Q, centres: Array, fixed: Array | None = None) -> Moments:
        scaled = q.sums[2]  # Σ r u
        means, scatter, cancelled = super()._moments(state, Q(scaled, q.sums), centres, fixed)
        factors = np.where(scaled > 0, scaled / (q.counts + 1e-300), 1)
        return means, scatter * factors[..., None, None], cancelled

    def m_step(self, state: State, q: Q) -> Update:
        """μ = Σ r u x / Σ r u and S = Σ r u (x − μ)(x − μ)ᵀ / Σ r (Peel and McLachlan 2000).

        EM's own step for the degrees of freedom crawls, so theirs is Newton's, with u averaged out.
        """
        slope, curvature = q.sums[3][..., None], q.sums[4][..., None, None]
        dfs = newton.step({"dfs": _DFS}, state, slope, curvature, q.fixed)
        return dfs | super().m_step(state, q)

    def recentred(self, q: Q) -> Sums:
        *moments, scaled, slope, curvature = q.sums
        return *super().recentred(Q(scaled, moments)), scaled, 0 * slope, curvature

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        of_moments = super().score(state, q, stepped if self.structure.curved else None)
        return of_moments | {"dfs": q.sums[3] / state["dfs"]}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        dfs = np.full((*responsibilities.shape[:2], 1), 8.0)
        return super().initialize(columns, responsibilities) | {"dfs": dfs}

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        draws, dfs = self._gaussian_draws(state, labels, rng), state["dfs"][0][labels]
        return state["means"][0][labels] + draws / np.sqrt(rng.chisquare(dfs) / dfs)

    def _distribution(self, parameters: Parameters, means: Array, sds: Array) -> Distribution:
        return scipy.stats.t(parameters["dfs"][..., 0], means, sds)

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        dfs, z = np.broadcast_arrays(parameters["dfs"], self._standardised(parameters, x))
        tails = scipy.special.stdtr(dfs, -z if upper else z)
        logs, far = np.log(tails), tails < UNDERFLOW
        if far.any():  # the incomplete beta function's series
            a = dfs[far] / 2
            log_ratio = 2 * np.log(np.abs(z[far])) - np.log(dfs[far])
            log_x = -np.logaddexp(0, log_ratio)
            series = scipy.special.hyp2f1(0.5, 1, a + 1, -np.exp(-log_ratio)) / (2 * a)
            leading = a * log_x - (log_x + log_ratio) / 2 - scipy.special.betaln(a, 0.5)
            logs[far] = leading + np.log(series)
        return logs

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        gradient, curvature, _ = intervals.slopes(_ONE_COLUMN, state, curved=True)
        moments, none = self._implied_moments(state, gradient), 0 * intervals.counts[..., 0]
        return *moments, none, gradient[..., 2], curvature[..., 2, 2]
