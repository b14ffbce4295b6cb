"""Exponential components: waiting times with a constant hazard."""

from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from ...data.summary import DataSummary
from ...data.table import Table
from .. import terms, wild
from ..parameters import EStep, Fixed, Parameters, Statistics, Summarise, Sums, keeping, ratio
from ..ranges import POSITIVE
from ..tails import hazard_tail
from .columnwise import Continuous


class Exponential(Continuous):
    """Exponential components. A `Mixture` of them takes `rates`: (k,), or (k, d) for d columns.

    Args:
        columns: Values of at least zero. Several are independent within a component.
    """

    ranges: ClassVar = {"rates": POSITIVE}

    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        if not cells.min() >= 0:
            table.require(~(cells < 0), cells, positions, "{} is negative; an exponential is not")

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        terms.add_linear(columns, -parameters["rates"], np.log(parameters["rates"]), joint)
        return lambda shares: terms.sums(columns, shares)

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        (times, counts), old = statistics.sums, parameters["rates"]
        rates = 1 / np.maximum(ratio(times, counts, 1 / old), 1e-200)
        return {"rates": keeping(fixed, "rates", parameters, POSITIVE.limited(rates, old))}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        times, counts = statistics.sums
        return {"rates": counts / parameters["rates"] - times}

    def matching(self, means: Array, variances: Array) -> Parameters:
        return {"rates": 1 / np.maximum(means, 1e-150)}

    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        return 1 / parameters["rates"], 1 / parameters["rates"]

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        """Values near zero are its likeliest."""
        return wild.in_columns(summary.rows.values, summary, positive=False)

    def features(self, values: Array) -> Array:
        return np.cbrt(values)  # close to Gaussian, and finite at zero

    def location(self, parameters: Parameters) -> Array:
        return -np.log(parameters["rates"])

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import expon

        return expon(scale=1 / parameters["rates"])

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        return hazard_tail(np.log(parameters["rates"]) + np.log(np.maximum(x, 0)), upper)

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        return (counts - slopes[0][..., 0]) / parameters["rates"], counts
