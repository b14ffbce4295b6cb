"""Von Mises components: angles, compass bearings and times of day."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._utils import Array, real_number, side_by_side
from ...data import DataSummary, Rows, Table
from ...data.roles.real import Numbers
from .. import terms
from ..base import LEARNT
from ..collapse import Bulky
from ..constraints import Attribute, Quantity, Range
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Update, keeping
from ..univariate.columnwise import Columnwise, Sizes
from .bessel import CONCENTRATIONS, concentrations_for, log_peak, mean_cosine

_ROUNDING = 1.003  # of a turn: 2π may be written as 6.3


@dataclass(frozen=True, kw_only=True)
class Angle(Range):
    """It moves freely, so that no step jumps by a turn, and is shown within one turn."""

    wrapped: Callable[[Array], Array]

    def attributes(self, name: str) -> dict[str, Attribute]:
        return {name: Attribute(name, lambda x: self.show(self.wrapped(x)), self.show)}

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        """Runs move together, or an interval across the start would span the whole turn."""
        middle = np.median(x, axis=0)
        return super().quantities(name, labels, x + (self.wrapped(middle) - middle))


@dataclass(frozen=True, repr=False, eq=False)
class VonMises(Columnwise, Bulky):
    """Von Mises components. A `Mixture` of them takes `means` and `concentrations` (SciPy's kappa).

    Args:
        period: A whole turn, in the data's unit: 360 for degrees, 24 for hours. By default, 2π.
        signed: Whether angles are written from minus half a turn, and not from 0. A fit sets it.
        columns: The angles. Several are independent within a component.
    """

    period: float | None = None
    signed: bool | None = field(default=None, kw_only=True, metadata=LEARNT)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.period is not None:
            self._set(period=real_number("period", self.period, positive=True))

    @cached_property
    def role(self) -> Numbers:
        period = self.period or math.tau
        numbers = Numbers(self._named, self._require_support, self._on_circle, period=period)
        return replace(numbers, start=-period / 2) if self.signed else numbers

    @cached_property
    def constraints(self) -> Mapping[str, Range]:
        unit = lambda p: 1 / self._radians / np.sqrt(1 + p["concentrations"])  # noqa: E731
        means = Angle(unit=unit, wrapped=self.role.wrapped)
        return {"means": means, "concentrations": CONCENTRATIONS}

    @property
    def _radians(self) -> float:
        return math.tau / self.role.period

    def _require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        cause = "{} is over a turn in radians; give period= (--period), such as 360 or 24"
        if self.period:
            cause = f"{{}} is over a turn of {self.period:g}; check the period, or take remainders"
        table.require(~(np.abs(cells) > _ROUNDING * self.role.period), cells, positions, cause)

    def _on_circle(self, values: Array) -> Array:
        return side_by_side([np.cos(self._radians * values), np.sin(self._radians * values)])

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        summary.require_values()
        angles = summary.rows.values / self.role.period
        signed = bool((angles < 0).any() and not (angles > _ROUNDING / 2).any())
        return replace(self, signed=signed if self.signed is None else self.signed), []

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        means, kappa = self._radians * state["means"], state["concentrations"]
        cosines, sines = np.cos(angles := self._radians * columns), np.sin(angles)
        constants = log_peak(2, kappa) - kappa + math.log(self._radians)
        terms.add_linear(cosines, kappa * np.cos(means), constants, joint)
        terms.add_linear(sines, kappa * np.sin(means), None, joint)
        return lambda r: [terms.sums(sines, r)[0], *terms.sums(cosines, r)]

    def _resultants(self, q: Q, means: Array) -> Array:
        """Σ r exp(i (x − mean))."""
        return (q.sums[1] + 1j * q.sums[0]) * np.exp(-1j * self._radians * means)

    def m_step(self, state: State, q: Q) -> Update:
        """μ = arg Σ r exp(i x), and I₁(κ) / I₀(κ) = mean cos(x − μ) (Mardia and Jupp 2000)."""
        turns = np.angle(self._resultants(q, state["means"])) / self._radians
        means, counts = keeping(q.fixed, "means", state, state["means"] + turns), q.sums[2]
        kappa = concentrations_for(2, self._resultants(q, means).real / (counts + 1e-300))
        return {
            "means": means,
            "concentrations": np.where(counts > 0, kappa, state["concentrations"]),
        }

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        resultants, kappa = self._resultants(q, state["means"]), state["concentrations"]
        by_kappa = resultants.real - q.sums[2] * mean_cosine(2, kappa)
        return {"means": self._radians * kappa * resultants.imag, "concentrations": by_kappa}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        angles = self._radians * columns
        sines, cosines = (terms.sums(f(angles), responsibilities)[0] for f in (np.sin, np.cos))
        means = self.role.wrapped(np.arctan2(sines, cosines) / self._radians)
        return {"means": means, "concentrations": np.ones(means.shape)}

    def location(self, state: State) -> Array:
        return self.role.wrapped(state["means"])

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        """No angle is far from the rest, though 359 looks far from 1."""
        return []

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        return self.location(state), 1 / self._radians / np.sqrt(state["concentrations"])

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        deviations = rng.vonmises(0, state["concentrations"][0][labels]) / self._radians
        return self.role.wrapped(state["means"][0][labels] + deviations)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """The direction of the expected point on the circle."""
        lengths = mean_cosine(2, state["concentrations"])
        points = lengths * np.exp(1j * self._radians * state["means"])
        return self.role.wrapped(np.angle(responsibilities @ points[0]) / self._radians)

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        """Of the angle as it is written, within one turn."""
        from ..univariate.tabulated import Tabulated

        def log_density(numbers: Array, x: Array) -> Array:
            peak = log_peak(2, numbers[1:]) + math.log(self._radians)
            return peak + numbers[1] * (np.cos(self._radians * (x - numbers[0])) - 1)

        low = self.role.start
        numbers = [parameters[name] for name in self.constraints]
        return Tabulated(log_density, numbers, Range(low, low + self.role.period), whole=False)
