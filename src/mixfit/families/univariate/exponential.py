"""Exponential components: waiting times with a constant hazard."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array
from ...data import DataSummary, Table
from ...data.roles.real import Numbers
from .. import scipy, terms
from ..collapse import Bulky
from ..constraints import SPREAD
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Sums, Update, ratio
from ..tails import Censorable, Intervals, hazard_tail
from .columnwise import Columnwise, Sizes


class Exponential(Columnwise, Bulky, Censorable):
    """Exponential components. A `Mixture` of them takes `rates`: (k,), or (k, d) for d columns.

    Args:
        columns: Values of at least zero. Several are independent within a component.
    """

    constraints: ClassVar = {"rates": SPREAD}

    @cached_property
    def role(self) -> Numbers:
        return Numbers(self._named, _require_support, np.cbrt)  # about Gaussian, and finite at 0

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        terms.add_linear(columns, -state["rates"], np.log(state["rates"]), joint)
        return lambda responsibilities: terms.sums(columns, responsibilities)

    def m_step(self, state: State, q: Q) -> Update:
        """λ = Σ r / Σ r x, for the responsibilities r (Hasselblad 1969)."""
        (times, counts), old = q.sums, state["rates"]
        return {"rates": SPREAD.limited(1 / np.maximum(ratio(times, counts, 1 / old), 1e-200), old)}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        times, counts = q.sums
        return {"rates": counts / state["rates"] - times}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        return {"rates": 1 / np.maximum(terms.column_moments(columns, responsibilities)[0], 1e-150)}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        return 1 / state["rates"], 1 / state["rates"]

    def location(self, state: State) -> Array:
        return -np.log(state["rates"])

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.expon(scale=1 / parameters["rates"])

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return hazard_tail(np.log(parameters["rates"]) + np.log(np.maximum(x, 0)), upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        by_rate = intervals.slopes(self.constraints, state)[0][..., 0]
        return (intervals.counts - by_rate) / state["rates"], intervals.counts


def _require_support(table: Table, cells: Array, positions: list[int]) -> None:
    if not cells.min() >= 0:
        table.require(~(cells < 0), cells, positions, "{} is negative; an exponential is not")
