"""Poisson components: counts of events."""

from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from ...data.summary import DataSummary
from .. import terms
from ..parameters import EStep, Fixed, Parameters, Statistics, Summarise, keeping, ratio
from ..ranges import Range
from .counts import Exposed


class Poisson(Exposed):
    """Poisson components. A `Mixture` of them takes `rates`: (k,), or (k, d) for d columns.

    Args:
        exposure: The time or size over which each row was counted, so that its mean is the rate
            times this: a number, one for each row, or a column's name.
        columns: The counts. Several are independent within a component.
    """

    ranges: ClassVar = {"rates": Range(0, closed=True)}

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        rates, (counts, sizes) = parameters["rates"], self.split(columns)
        joint += terms.poisson_constants(counts, sizes)
        if not self.sized_by_row:
            terms.add_linear(counts, np.log(rates), -rates, joint)
            return lambda shares: terms.sums(counts, shares)
        exposures = sizes + 0 * counts  # missing where the count is
        terms.add_linear(counts, np.log(rates), None, joint)
        terms.add_linear(exposures, -rates, None, joint)
        return lambda shares: [terms.sums(part, shares)[0] for part in (counts, exposures)]

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        events, exposures = statistics.sums
        rates = ratio(events, exposures, parameters["rates"])
        return {"rates": keeping(fixed, "rates", parameters, rates)}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        events, exposures = statistics.sums
        return {"rates": events / (parameters["rates"] + 1e-300) - exposures}

    def pseudo_rows(self, summary: DataSummary) -> Array:
        return np.fmax(summary.rows.moments(full=False)[0][None], 1e-3)

    def matching(self, means: Array, variances: Array) -> Parameters:
        return {"rates": means}

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import poisson

        return poisson(parameters["rates"] * sizes)
