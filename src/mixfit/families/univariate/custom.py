"""A user's own family, from a SciPy distribution or a log-density function."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import Any, Self

import numpy as np

from ..._utils.arrays import Array
from ..._utils.errors import DataError, listed
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import newton, terms, wild
from ..parameters import Degeneracy, EStep, Fixed, Parameters, Statistics, Summarise, Sums
from ..ranges import REAL, Range
from ..tails import beside
from ..transforms import Transform
from . import scipy_shapes
from .columnwise import Continuous, Newton

_RESERVED = "weights", "names", "mean", "var", "std", "family", "degenerate", "bold", "stride"
_MOST_RECIPES = 256


@dataclass(frozen=True, repr=False, eq=False)
class Custom(Continuous, Newton):
    """Components of any distribution of one value. The M-step is numerical.

    Args:
        density: A SciPy distribution, such as `scipy.stats.gumbel_r` or the class
            `scipy.stats.Normal`, or its name. Or a function `f(x, **parameters)` that gives the
            log-density, and broadcasts as NumPy does.
        bounds: For each parameter, its range `(low, high)`, or a number at which to hold it.
            SciPy's need none: their shapes are free, and so are `loc` and `scale` unless they would
            move an end of the support.
        support: The lowest and highest value that a function allows.
        integer: Whether a function is the log-probability of whole numbers.
        columns: Several are independent within a component.

    A `Mixture` of them takes the free parameters, by name.
    """

    density: Any = field()
    bounds: Mapping[str, Any] | None = None
    support: tuple[float, float] | None = field(default=None, kw_only=True)
    integer: bool | None = field(default=None, kw_only=True)
    unit: float | None = field(default=None, kw_only=True)  # set by a fit: the data's spread

    start_steps = 30
    trusted = 1e-3  # nothing is known of its shape

    def __post_init__(self) -> None:
        super().__post_init__()
        from scipy import stats

        name = getattr(self.density, "name", None) or getattr(self.density, "__name__", None)
        if isinstance(name, str) and vars(stats).get(name) is self.density and self.scipy:
            self._set(density=name)
        if isinstance(self.density, str) and not self.scipy:
            raise DataError(f"scipy.stats has no distribution {self.density!r}")
        if not self.scipy and hasattr(self.density, "logcdf"):  # one with its numbers set
            raise DataError(
                "give the distribution itself, as in stats.gamma, and numbers as bounds="
            )
        if self.scipy and (self.support or self.integer is not None):
            raise DataError("support and integer describe a function; SciPy's know their own")
        if not self.scipy and not (callable(self.density) and self.bounds):
            raise DataError("Custom needs a SciPy distribution, or a function and its bounds=")
        given = {name: _bound(name, value) for name, value in dict(self.bounds or {}).items()}
        self._set(bounds=given or None, support=self.support and _bound("support", self.support))
        if reserved := self.ranges.keys() & set(_RESERVED):
            raise DataError(f"a Mixture has a use for the name {reserved.pop()!r}; rename it")
        if not self.ranges:
            raise DataError(f"{self.label()} has no parameter that can be estimated smoothly")

    @cached_property
    def scipy(self) -> Any:
        return scipy_shapes.classic(self.density)

    @cached_property
    def _all_bounds(self) -> dict[str, Any]:
        usual = scipy_shapes.usual_bounds(self.scipy) if self.scipy else {}
        if usual and (unknown := (self.bounds or {}).keys() - usual.keys()):
            raise DataError(
                f"{self.scipy.name} has the parameters {listed(usual)}, not {listed(unknown)}"
            )
        bounds = usual | dict(self.bounds or {})
        if whole := [name for name, ends in bounds.items() if ends is None]:
            raise DataError(
                f"{listed(whole)} must be whole, and so held: give {{{whole[0]!r}: ...}}"
            )
        return bounds

    @cached_property
    def ranges(self) -> Mapping[str, Range]:
        free = {name: ends for name, ends in self._all_bounds.items() if type(ends) is tuple}
        return {name: _range(*ends) for name, ends in free.items()}

    @property
    def discrete(self) -> bool:
        return hasattr(self.scipy, "logpmf") or bool(self.integer)

    @property
    def has_tails(self) -> bool:
        return bool(self.scipy) and not self.discrete

    def label(self) -> str:
        name = self.scipy.name if self.scipy else getattr(self.density, "__name__", "Custom")
        bounds = (self.bounds or {}) if self._is_class else self._all_bounds
        held = [f"{n} = {v:g}" for n, v in bounds.items() if type(v) is not tuple]
        return f"{name} ({', '.join(held)})" if held else name

    @property
    def _is_class(self) -> bool:
        return getattr(self.scipy, "complete", False)

    def _shown(self) -> dict[str, Any]:
        return {name: value for name, value in self.options().items() if name != "unit"}

    def _arguments(self, parameters: Parameters) -> dict[str, Any]:
        return self._all_bounds | {name: parameters[name] for name in self.estimated}

    def _log_density(self, parameters: Parameters, x: Array) -> Array:
        function = self.density
        if self.scipy:
            function = self.scipy.logpmf if self.discrete else self.scipy.logpdf
        shape = (*parameters[self.estimated[0]].shape[:2], x.shape[-1])
        try:
            logs = np.broadcast_to(function(x, **self._arguments(parameters)), shape)
        except (TypeError, ValueError) as error:
            wanted = f"f(x, {', '.join(self._all_bounds)}) for NumPy arrays"
            raise DataError(f"{self.label()} must work as {wanted}: {error}") from error
        return np.where(np.isnan(x), 0, np.where(logs < np.inf, logs, -np.inf))

    @np.errstate(all="ignore")
    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        ranges = self.ranges.items()
        probes = {name: own.bound(np.array([[[-3.0], [0], [3]]])) for name, own in ranges}
        low, high = self.support or (-np.inf, np.inf)
        if self.scipy:  # an end that its parameters cannot move
            lows, highs = np.broadcast_arrays(*self.scipy.support(**self._arguments(probes)))
            low = lows.min() if np.ptp(lows) == 0 else low
            high = highs.max() if np.ptp(highs) == 0 else high
        inside = ~((cells < low) | (cells > high))
        table.require(inside, cells, positions, f"{{}} is outside the support, {low:g} to {high:g}")
        for end in low, high:
            if (cells == end).any() and np.isinf(
                self._log_density(probes, np.array([end * 1.0]))
            ).any():
                cause = "{} is the end of the support, where the density is zero or infinite"
                table.require(cells != end, cells, positions, cause)
        if self.discrete:
            table.require(
                ~(cells > np.floor(cells * 1.0)), cells, positions, "{} is not a whole number"
            )

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        summary.require_values()
        return replace(self, unit=self.unit or float(np.nanstd(summary.sample)) or 1.0), []

    def following(self, earlier: Self) -> Self:
        return replace(self, unit=self.unit or earlier.unit)

    def units(self, parameters: Parameters) -> Array:
        ones = np.ones(parameters[self.estimated[0]].shape)
        width = self._arguments(parameters).get("scale", self.unit or 1.0)
        kinds = self.ranges.items()
        if self._is_class:
            width = self._arguments(parameters).get("sigma", self.unit or 1.0)
        elif self.scipy:
            return beside(*(ones * (width if name == "loc" else 1) for name, _ in kinds))
        return beside(*(ones * (width if own == REAL else 1) for _, own in kinds))

    def add_column(self, own: Parameters, x: Array, sizes: Any, joint: Array) -> Summarise:
        logs = self._log_density(own, x)
        joint += logs
        return lambda shares: newton.differences(
            lambda moved: self._log_density(moved, x),
            self.ranges,
            own,
            self.units(own),
            logs,
            np.where(logs > -np.inf, shares, 0) * ~np.isnan(x),
        )

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        """Along each coordinate the curvature is at least most of the gradients' variance.

        The two agree under the model, and the second survives a kink such as Laplace's.
        """
        gradient, curvature, squares = statistics.sums
        variances = squares - gradient**2 / (statistics.counts[..., None, None] + 1e-300)
        lack = (0.8 * variances - curvature.diagonal(axis1=3, axis2=4)).clip(0)
        slopes = gradient, curvature + lack[..., None] * np.eye(len(self.estimated))
        return super().m_step(parameters, statistics._replace(sums=slopes), fixed, e_step)

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        """The score may jump, as Laplace's does, so its slope is taken over many rows."""
        return [
            c._replace(step_size=2.0**-4) for c in super().transforms(parameters, fixed, summary)
        ]

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        return slopes

    def row_cost(self, parameters: Parameters) -> int:
        return 5 * super().row_cost(parameters)

    def matching(self, means: Array, variances: Array) -> Parameters:
        return {name: value + 0 * means for name, value in self._usual.items()}

    @cached_property
    def _usual(self) -> dict[str, float]:
        """The middle of each range, unless shapes that limit each other rule that out."""
        middles = {name: float(own.bound(np.zeros(()))) for name, own in self.ranges.items()}
        if not self.scipy:
            return middles
        names = scipy_shapes.shape_names(self.scipy)
        for shapes in [list[float](), *scipy_shapes.allowed(self.scipy)[0].tolist()]:
            tried = middles | {n: v for n, v in zip(names, shapes, strict=False) if n in middles}
            inside = all(own.low < tried[n] < own.high for n, own in self.ranges.items())
            # Newton's differences need room on each side.
            step_sizes = 1e-3 * np.concatenate([np.eye(len(tried)), -np.eye(len(tried))])
            around = dict(zip(tried, (step_sizes + list(tried.values())).T, strict=True))
            if inside and not np.isnan(self.scipy.support(**self._all_bounds | around)[0]).any():
                return tried
        return middles

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        """What a parameter means is unknown, so try each as each of a few moments."""
        means, variances = terms.column_moments(columns, shares)
        sds, size = np.sqrt(variances) + 1e-300, np.abs(means) + 1e-300
        usual, options = self.matching(means, variances), []
        for name, own in self.ranges.items():
            likely = [usual[name], means, np.log(size)] if own == REAL else [usual[name]]
            if own.low == 0 and own.high == np.inf:
                likely += [sds, size, 1 / size, 4 * usual[name]]
            options.append([own.limited(one, usual[name]) for one in likely])
        best, merits = usual, np.full(means.shape, -np.inf)
        some = columns[:, :: len(columns.T) // 500 + 1]
        own_shares = shares[..., :: len(columns.T) // 500 + 1]
        for recipe in islice(product(*options), _MOST_RECIPES):
            tried = dict(zip(self.estimated, recipe, strict=True))
            for j, x in enumerate(some):
                logs = self._log_density({name: a[..., [j]] for name, a in tried.items()}, x)
                merit = (logs.clip(-1e30) * own_shares).sum(axis=2)
                better = (merit > merits[..., j])[..., None] & (np.arange(len(some)) == j)
                best = {name: np.where(better, tried[name], best[name]) for name in best}
                merits[..., j] = np.fmax(merit, merits[..., j])
        return blank | best

    def features(self, values: Array) -> Array:
        skewed = np.nanmin(values) >= 0 and "loc" not in self.ranges
        return np.cbrt(values) if skewed else values

    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        """From the rows that each component explains: their mean, and their mean log-density."""
        columns = Rows(summary.sample[:: len(summary.sample) // 500 + 1]).columns
        joint = self.log_joint(parameters, columns)[0]
        shares = np.nan_to_num(np.exp(joint - joint.max(axis=1, keepdims=True))) + 1e-300
        shares /= shares.sum(axis=1, keepdims=True)
        heights = np.empty(parameters[self.estimated[0]].shape)
        for j, x in enumerate(columns):
            logs = self._log_density({n: parameters[n][..., [j]] for n in self.estimated}, x)
            heights[..., j] = (shares * logs.clip(-700)).sum(axis=2) / shares.sum(axis=2)
        return terms.column_moments(columns, shares)[0], np.exp(-heights) / math.sqrt(
            math.tau * math.e
        )

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        if self.discrete:  # no probability exceeds one
            return np.full(parameters["weights"].shape, Degeneracy.NONE)
        return super().flaws(parameters, summary, bounded)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        if self.discrete:
            return wild.in_counts(summary.rows.values, None, summary)
        return wild.in_columns(summary.rows.values, summary, positive=False)

    def location(self, parameters: Parameters) -> Array:
        if self.scipy:
            return self.scipy.median(**self._arguments(parameters))
        return super().location(parameters)

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        if self.scipy:
            return self.scipy(**self._arguments(parameters))
        from .tabulated import Tabulated

        def log_density(numbers: Array, x: Array) -> Array:
            own = {n: np.full((1, 1, 1), v) for n, v in zip(self.estimated, numbers, strict=True)}
            return self._log_density(own, x)[0, 0]

        support = Range(*self.support) if self.support else REAL
        return Tabulated(
            log_density, [parameters[n] for n in self.estimated], support, self.discrete
        )

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        return (self.scipy.logsf if upper else self.scipy.logcdf)(x, **self._arguments(parameters))


def _bound(name: str, given: Any) -> Any:
    """A number, or a pair of which None is an open end."""
    if isinstance(given, numbers.Real):
        return given if isinstance(given, int) else float(given)
    try:
        low, high = (
            float(far if end is None else end)
            for end, far in zip(given, (-np.inf, np.inf), strict=True)
        )
    except (TypeError, ValueError):
        low = high = 0.0
    if not low < high:
        raise DataError(f"{name} needs a range (low, high) or a number, not {given!r}")
    return low, high


def _range(low: float, high: float) -> Range:
    """Estimates stop short of the ends, where the free coordinate would lose its digits."""
    if (low, high) == (-np.inf, np.inf):
        return REAL
    ends = [abs(end) for end in (low, high) if math.isfinite(end)]
    margin = 1e-10 * max(ends) or 1e-100
    return Range(low, high, least=max(low + margin, -1e100), most=min(high - margin, 1e100))
