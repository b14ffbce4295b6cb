"""Poisson components: counts of events."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array
from ...data import DataSummary
from ...data.roles.counts import Counts, PerRow, size_option
from .. import scipy, terms
from ..constraints import Range
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Sums, Update, ratio
from ..tails import Censorable, Intervals, gamma_tail
from ..univariate.columnwise import Columnwise, Sizes


@dataclass(frozen=True, repr=False, eq=False)
class Exposed(Columnwise, Censorable):
    """A family of counts that may each have an exposure."""

    exposure: PerRow = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(exposure=size_option("exposure", self.exposure))


class Poisson(Exposed):
    """Poisson components. A `Mixture` of them takes `rates`: (k,), or (k, d) for d columns.

    Args:
        exposure: The time or size over which each row was counted, so that its mean is the rate
            times this: a number, one for each row, or a column's name.
        columns: The counts. Several are independent within a component.
    """

    constraints: ClassVar = {"rates": Range(0, closed=True)}

    @cached_property
    def role(self) -> Counts:
        return Counts(self._named, self.exposure)

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        rates, (counts, sizes) = state["rates"], self._split(columns)
        joint += terms.poisson_constants(counts, sizes)
        if self.exposure is None:
            terms.add_linear(counts, np.log(rates), -rates, joint)
            return lambda responsibilities: terms.sums(counts, responsibilities)
        exposures = sizes + 0 * counts  # missing where the count is
        terms.add_linear(counts, np.log(rates), None, joint)
        terms.add_linear(exposures, -rates, None, joint)
        return lambda r: [terms.sums(part, r)[0] for part in (counts, exposures)]

    def m_step(self, state: State, q: Q) -> Update:
        """λ = Σ r y / Σ r e, for the responsibilities r and exposures e (Hasselblad 1969)."""
        events, exposures = q.sums
        return {"rates": ratio(events, exposures, state["rates"])}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        events, exposures = q.sums
        return {"rates": events / (state["rates"] + 1e-300) - exposures}

    def pseudo_rows(self, summary: DataSummary) -> Array:
        return np.fmax(summary.rows.moments(full=False)[0][None], 1e-3)

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        d = len(columns) - self.role.added
        return {"rates": np.full((*responsibilities.shape[:2], d), 0.5)}

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        return scipy.stats.poisson(parameters["rates"] * sizes)

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        """P(X > x) is the chance that a Gamma(x + 1) variable is below the mean."""
        return gamma_tail(np.floor(x) + 1, parameters["rates"] * given.prod(axis=0), not upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        exposures = (intervals.responsibilities @ intervals.columns[:-2].prod(axis=0))[..., None]
        excess = intervals.slopes(self.constraints, state)[0][..., 0]
        return (state["rates"] * exposures + excess).clip(0), exposures
