"""The Gaussian family."""

from itertools import compress

import numpy as np

from ... import kernels
from ..._utils import Array, listed
from ...data import DataSummary, Rows
from .. import scipy, wild
from ..protocols import Distribution, Fused
from ..state import Parameters, Predictions, State, Statistics, Summarise, Sums
from ..tails import Intervals, normal_tail
from .base import ONE_COLUMN, Elliptical
from .deviations import Deviations
from .spreads import variances


class Gaussian(Elliptical, Fused):
    """Gaussian components.

    Args:
        covariance: "full", "tied" (one for all components), "diag", "spherical", or one of
            mclust's 14 codes, such as "VEV".
        columns: Names or positions of the columns to model; all by default.
        ridge: Added to each variance in every step, as scikit-learn's `reg_covar` is: one number,
            or one for each column. The fit then stops where the likelihood stops rising.
        redundant: Set by `fit`: how the constant and collinear columns follow from the others.

    A `Mixture` of them takes `means` (k, d) and either `sds` (k, d) or `covariances` (k, d, d).
    Flat lists serve for one column; what the components or columns share may be given once.
    """

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        deviations = Deviations(state, columns)
        deviations.add(-0.5, joint, joint)
        return lambda responsibilities: deviations.moments(responsibilities, responsibilities)

    def fused_e_step(self, state: State, block: Rows) -> Statistics | None:
        centres = state.derived.get("centres", state["means"])
        done, loglik, counts, *moments = kernels.gaussian.expect(
            *block.for_kernel(), *_for_kernel(state), centres
        )
        return Statistics(loglik, counts, moments) if done else None

    def fused_predict(self, state: State, block: Rows, out: Predictions) -> bool | None:
        done, impossible = kernels.gaussian.predict(
            block.for_kernel()[0], *_for_kernel(state), *out
        )
        return impossible if done else None

    def neutral(self, rows: Rows, k: int) -> Parameters:
        values = np.nan_to_num(rows.for_kernel()[0]) if rows.has_missing else rows.for_kernel()[0]
        means = np.tile(np.average(values, axis=0, weights=rows.weights), (1, k, 1))
        return self._uncorrelated(means, np.full(means.shape, (np.ptp(values) or 1.0) ** 2))

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        notes = []
        if summary.two_valued.any() and summary.n_rows >= 10:
            names = listed(compress(summary.column_names, summary.two_valued))
            notes.append(
                f"Only two values occur in {names}, which a Gaussian describes badly. "
                "Leave it out, or give it the Bernoulli family."
            )
        # Scanning every row is worth it only once some component reaches far outside the bulk.
        middle, width = summary.bulk
        sds = np.sqrt(variances(state["covariances"])[0])
        if (np.abs(state["means"][0] - middle) + 3 * sds > 3 * width).any():
            far = summary.rows_beyond(20 * width)
            notes += wild.warnings([far], summary) if len(far) <= sds.shape[1] + 1 else []
        return notes

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        draws = self._gaussian_draws(state, labels, rng)
        return np.add(draws, state["means"][0].take(labels, axis=0), out=draws)

    def _distribution(self, parameters: Parameters, means: Array, sds: Array) -> Distribution:
        return scipy.stats.norm(means, sds)

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return normal_tail(self._standardised(parameters, x), upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        return self._implied_moments(state, intervals.slopes(ONE_COLUMN, state)[0])


def _for_kernel(state: State) -> tuple[Array, ...]:
    derived = state.derived
    return derived["offsets"], state["means"], derived["scales"], derived["lower"]
