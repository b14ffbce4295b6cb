"""A user's own family, from a SciPy distribution or a log-density function."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import Any, Self

import numpy as np

from ..._utils import Array, DataError, listed
from ...data import DataSummary, Rows, Table
from ...data.roles.real import Numbers
from .. import newton, scipy, terms
from ..base import LEARNT, log_joint
from ..collapse import Bulky
from ..constraints import REAL, Range
from ..protocols import Distribution
from ..state import Degeneracy, Parameters, Q, State, Summarise, Sums, Update
from ..tails import Censorable, Intervals
from . import scipy_shapes
from .columnwise import Newton, Sizes
from .tabulated import Tabulated

_RESERVED = {"weights", "names", "missing", "mean", "var", "std", "family"}
_MOST_STARTS = 256
_STEP_SIZE = 2.0**-4  # the score may jump, as Laplace's does, so its slope is taken over many rows


@dataclass(frozen=True, repr=False, eq=False)
class Custom(Newton, Bulky, Censorable):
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
    unit: float | None = field(default=None, kw_only=True, metadata=LEARNT)  # the data's spread

    start_steps = 30
    _trusted = 1e-3  # nothing is known of its shape

    def __post_init__(self) -> None:
        super().__post_init__()
        name = getattr(self.density, "name", None) or getattr(self.density, "__name__", None)
        if isinstance(name, str) and vars(scipy.stats).get(name) is self.density and self.scipy:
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
        given = {name: _ends(name, value) for name, value in dict(self.bounds or {}).items()}
        self._set(bounds=given or None, support=self.support and _ends("support", self.support))
        if reserved := self.constraints.keys() & _RESERVED:
            raise DataError(f"a Mixture has a use for the name {reserved.pop()!r}; rename it")
        if not self.constraints:
            raise DataError(f"{self.label()} has no parameter that can be estimated smoothly")

    @cached_property
    def scipy(self) -> scipy_shapes.Unfrozen:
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
    def constraints(self) -> Mapping[str, Range]:
        free = {name: ends for name, ends in self._all_bounds.items() if type(ends) is tuple}
        return {name: self._range(name, *ends) for name, ends in free.items()}

    def _range(self, name: str, low: float, high: float) -> Range:
        """Estimates stop short of the ends, where the free coordinate would lose its digits."""
        allowed = Range(low, high, spread=True, step_size=_STEP_SIZE)
        is_location = name == "loc" if self.scipy and not self._is_class else allowed.unbounded
        if is_location:
            scale, usual = "sigma" if self._is_class else "scale", self.unit or 1.0
            allowed = replace(allowed, unit=lambda p: self._arguments(p).get(scale, usual))
        if allowed.unbounded:
            return allowed
        inset = 1e-10 * max(abs(end) for end in (low, high) if math.isfinite(end)) or 1e-100
        return replace(allowed, least=max(low + inset, -1e100), most=min(high - inset, 1e100))

    @cached_property
    def role(self) -> Numbers:
        whole = hasattr(self.scipy, "logpmf") or bool(self.integer)
        return Numbers(self._named, self._require_support, self._features, whole)

    @property
    def has_tails(self) -> bool:
        return bool(self.scipy)

    def label(self) -> str:
        name = self.scipy.name if self.scipy else getattr(self.density, "__name__", "Custom")
        bounds = (self.bounds or {}) if self._is_class else self._all_bounds
        held = [f"{n} = {v:g}" for n, v in bounds.items() if type(v) is not tuple]
        return f"{name} ({', '.join(held)})" if held else name

    @property
    def _is_class(self) -> bool:
        return getattr(self.scipy, "complete", False)

    def _hidden(self) -> tuple[str, ...]:
        return ("unit",)

    def _arguments(self, parameters: Parameters) -> dict[str, Any]:
        return self._all_bounds | {name: parameters[name] for name in self.constraints}

    def _log_density(self, parameters: Parameters, x: Array) -> Array:
        function = self.density
        if self.scipy:
            function = self.scipy.logpmf if self.role.discrete else self.scipy.logpdf
        shape = (*parameters[next(iter(self.constraints))].shape[:2], x.shape[-1])
        try:
            logs = np.broadcast_to(function(x, **self._arguments(parameters)), shape)
        except (TypeError, ValueError) as error:
            wanted = f"f(x, {', '.join(self._all_bounds)}) for NumPy arrays"
            raise DataError(f"{self.label()} must work as {wanted}: {error}") from error
        return np.where(np.isnan(x), 0, np.where(logs < np.inf, logs, -np.inf))

    @np.errstate(all="ignore")
    def _require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        spread_out = np.array([[[-3.0], [0], [3]]])
        probes = {name: allowed.from_free(spread_out) for name, allowed in self.constraints.items()}
        low, high = self.support or (-np.inf, np.inf)
        if self.scipy:  # an end that its parameters cannot move
            lows, highs = np.broadcast_arrays(*self.scipy.support(**self._arguments(probes)))
            low = lows.min() if np.ptp(lows) == 0 else low
            high = highs.max() if np.ptp(highs) == 0 else high
        inside = ~((cells < low) | (cells > high))
        table.require(inside, cells, positions, f"{{}} is outside the support, {low:g} to {high:g}")
        for end in low, high:
            at_end = cells == end
            if at_end.any() and np.isinf(self._log_density(probes, np.array([end * 1.0]))).any():
                cause = "{} is the end of the support, where the density is zero or infinite"
                table.require(~at_end, cells, positions, cause)
        if self.role.discrete:
            whole = ~(cells > np.floor(cells * 1.0))
            table.require(whole, cells, positions, "{} is not a whole number")

    def _features(self, values: Array) -> Array:
        skewed = np.nanmin(values) >= 0 and "loc" not in self.constraints
        return np.cbrt(values) if skewed else values

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        summary.require_values()
        return replace(self, unit=self.unit or float(np.nanstd(summary.sample)) or 1.0), []

    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        logs = self._log_density(parameters, x)
        joint += logs
        return lambda responsibilities: newton.differences(
            lambda moved: self._log_density(moved, x),
            self.constraints,
            parameters,
            logs,
            np.where(logs > -np.inf, responsibilities, 0) * ~np.isnan(x),
        )

    def m_step(self, state: State, q: Q) -> Update:
        """Newton's step, with a curvature of at least 0.8 of the variance of the rows' gradients.

        The two agree under the model (Berndt et al. 1974), and the second survives a kink.
        """
        gradient, curvature, squares = q.sums
        variances = squares - gradient**2 / (q.counts[..., None, None] + 1e-300)
        lack = (0.8 * variances - curvature.diagonal(axis1=3, axis2=4)).clip(0)
        curvature = curvature + lack[..., None] * np.eye(len(self.constraints))
        return super().m_step(state, q._replace(sums=(gradient, curvature)))

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        return intervals.slopes(self.constraints, state, curved=True)

    def row_cost(self, state: State) -> int:
        return 5 * super().row_cost(state)

    @cached_property
    def _usual(self) -> dict[str, float]:
        """The middle of each range, unless shapes that limit each other rule that out."""
        ranges = self.constraints.items()
        middles = {name: float(allowed.from_free(np.zeros(()))) for name, allowed in ranges}
        if not self.scipy:
            return middles
        names = scipy_shapes.shape_names(self.scipy)
        for shapes in [list[float](), *scipy_shapes.allowed(self.scipy)[0].tolist()]:
            tried = middles | {n: v for n, v in zip(names, shapes, strict=False) if n in middles}
            inside = all(allowed.low < tried[name] < allowed.high for name, allowed in ranges)
            # Newton's differences need room on each side.
            step_sizes = 1e-3 * np.concatenate([np.eye(len(tried)), -np.eye(len(tried))])
            around = dict(zip(tried, (step_sizes + list(tried.values())).T, strict=True))
            if inside and not np.isnan(self.scipy.support(**self._all_bounds | around)[0]).any():
                return tried
        return middles

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        """What a parameter means is unknown, so try each as each of a few moments."""
        means, variances = terms.column_moments(columns, responsibilities)
        sds, size = np.sqrt(variances) + 1e-300, np.abs(means) + 1e-300
        usual, options = {name: value + 0 * means for name, value in self._usual.items()}, []
        for name, allowed in self.constraints.items():
            likely = [usual[name], means, np.log(size)] if allowed.unbounded else [usual[name]]
            if allowed.low == 0 and allowed.high == np.inf:
                likely += [sds, size, 1 / size, 4 * usual[name]]
            options.append([allowed.limited(one, usual[name]) for one in likely])
        best, merits, every = usual, np.full(means.shape, -np.inf), len(columns.T) // 500 + 1
        for start in islice(product(*options), _MOST_STARTS):
            tried = dict(zip(self.constraints, start, strict=True))
            for j, x in enumerate(columns[:, ::every]):
                logs = self._log_density({name: a[..., [j]] for name, a in tried.items()}, x)
                merit = (logs.clip(-1e30) * responsibilities[..., ::every]).sum(axis=2)
                better = (merit > merits[..., j])[..., None] & (np.arange(len(columns)) == j)
                best = {name: np.where(better, tried[name], best[name]) for name in best}
                merits[..., j] = np.fmax(merit, merits[..., j])
        return best

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        """From the rows that each component explains: their mean, and their mean log-density."""
        columns = Rows(summary.sample[:: len(summary.sample) // 500 + 1]).columns
        joint = log_joint(self, state, columns)
        weights = np.nan_to_num(np.exp(joint - joint.max(axis=1, keepdims=True))) + 1e-300
        weights /= weights.sum(axis=1, keepdims=True)
        means = terms.column_moments(columns, weights)[0]
        heights = np.empty(means.shape)
        for j, x in enumerate(columns):
            logs = self._log_density({name: state[name][..., [j]] for name in self.constraints}, x)
            heights[..., j] = (weights * logs.clip(-700)).sum(axis=2) / weights.sum(axis=2)
        return means, np.exp(-heights) / math.sqrt(math.tau * math.e)

    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        if self.role.discrete:  # no probability exceeds one
            return np.full(state["weights"].shape, Degeneracy.NONE)
        return super().degeneracy(state, summary, bounded)

    def location(self, state: State) -> Array:
        if self.scipy:
            return self.scipy.median(**self._arguments(state))
        return super().location(state)

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        if self.scipy:
            return self.scipy(**self._arguments(parameters))

        def log_density(numbers: Array, x: Array) -> Array:
            pairs = zip(self.constraints, numbers, strict=True)
            return self._log_density({name: np.full((1, 1, 1), v) for name, v in pairs}, x)[0, 0]

        support = Range(*self.support) if self.support else REAL
        numbers = [parameters[name] for name in self.constraints]
        return Tabulated(log_density, numbers, support, self.role.discrete)

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        return (self.scipy.logsf if upper else self.scipy.logcdf)(x, **self._arguments(parameters))


def _ends(name: str, given: Any) -> float | tuple[float, float]:
    """A number, or a pair of which None is an open end."""
    if isinstance(given, numbers.Real):
        return given if isinstance(given, int) else float(given)
    try:
        low, high = given
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        low = high = 0.0
    if not low < high:
        raise DataError(f"{name} needs a range (low, high) or a number, not {given!r}")
    return low, high
