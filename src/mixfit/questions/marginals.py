"""The distribution of one column: its tails, quantiles, moments and modes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError
from ..data.array_table import ArrayTable
from ..families import Family, Noise, Regression, ZeroInflated
from ..families.composite.base import leaves
from ..families.composite.pieces import Piece, pieces
from ..families.elliptical.span import lift, used_columns
from ..families.parameters import Parameters
from ..families.redundancy import relations_of, whole

_BLOCK, _FEWEST = 2**16, 2**10  # values of all components at once, and the fewest points


@dataclass(frozen=True)
class _Point:
    """A point mass, with SciPy's methods."""

    at: float

    def mean(self) -> float:
        return self.at

    def var(self) -> float:
        return 0.0

    def ppf(self, q: Array) -> Array:
        return self.at + 0 * q

    def cdf(self, x: Array) -> Array:
        return np.where(np.isnan(x), np.nan, x >= self.at)

    def sf(self, x: Array) -> Array:
        return 1 - self.cdf(x)

    def pmf(self, x: Array) -> Array:
        return 1.0 * (x == self.at)

    def logpmf(self, x: Array) -> Array:
        return np.log(self.pmf(x))

    def pdf(self, x: Array) -> Array:
        """A mass has no height that a curve of densities could show."""
        return 0 * x

    def logpdf(self, x: Array) -> Array:
        """At its own point, a mass outweighs any density."""
        return self.logpmf(x) + 700

    isf = ppf


class Marginal(NamedTuple):
    """Weighted components of one value, which may differ from row to row."""

    weights: Array  # (rows, k), with any extra component last; one row may serve for all
    usual: Callable[[Array], Any]  # SciPy's distributions (m, k) or (k,), for m of the rows
    extra: Any
    discrete: bool
    name: str = ""  # of a transformed value

    def each(self, method: str, x: Any = None, rows: Any = 0) -> Array:
        """A method of SciPy's for every component: (..., k). `pdf` serves for `pmf`."""
        arguments = [] if x is None else [np.asarray(x)[..., None]]
        parts = []
        for own in self.usual(rows), *[self.extra] * (self.extra is not None):
            name = method.replace("pdf", "pmf") if self.discrete else method
            with np.errstate(all="ignore"):
                part = getattr(own, name)(*arguments)
            parts.append(np.atleast_1d(part))
        shape = parts[0].shape[:-1]
        return np.concatenate([np.broadcast_to(p, (*shape, p.shape[-1])) for p in parts], axis=-1)

    def mixed(self, method: str, x: Any = None, rows: Any = 0) -> Array:
        if np.size(x) > self._block:
            return self.by_blocks(lambda x, rows: self.mixed(method, x, rows), x, rows)
        weights, values = self.weights[rows], self.each(method, x, rows)
        if not weights.all():  # an empty component's value may be infinite
            values = np.where(weights > 0, values, 0)
        return np.einsum("...c,...c->...", values, weights)

    @property
    def _block(self) -> int:
        return max(_BLOCK // self.weights.shape[1], _FEWEST)

    def by_blocks(self, function: Callable[[Array, Any], Array], x: Array, rows: Any = 0) -> Array:
        """So that memory does not grow with points times components."""
        blocks = [slice(start, start + self._block) for start in range(0, x.size, self._block)]
        flat, each = x.ravel(), np.broadcast_to(rows, x.shape).ravel()
        parts = [function(flat[block], each[block] if np.ndim(rows) else rows) for block in blocks]
        return np.concatenate(parts).reshape(x.shape)

    def only(self, components: Any) -> "Marginal":
        weights = self.weights * np.isin(np.arange(self.weights.shape[1]), components)
        return self._replace(weights=weights / weights.sum(axis=1, keepdims=True))

    def variance(self) -> Array:
        with np.errstate(invalid="ignore"):
            deviations = self.each("mean") - self.mixed("mean")
            return self.mixed("var") + np.nansum(self.weights[0] * deviations**2)

    def quantile(self, q: Any, upper: bool = False, rows: Any = 0) -> Array:
        """Where the lower or `upper` tail holds q. It lies among the components' own."""
        from scipy.optimize.elementwise import find_root

        q, rows = np.broadcast_arrays(np.asarray(q, float), rows)
        if q.size > self._block:
            return self.by_blocks(lambda q, rows: self.quantile(q, upper, rows), q, rows)
        if isinstance(self.extra, _Point) and not self.discrete:
            return self._quantile_with_jump(q, upper, rows)
        # The smaller tail keeps its digits.
        above, tail = (q > 0.5) ^ upper, np.minimum(q, 1 - q)
        ends = np.where(
            above[..., None], self.each("isf", tail, rows), self.each("ppf", tail, rows)
        )
        ends = np.where(self.weights[rows] > 0, ends, np.nan)
        low = np.fmin.reduce(ends, axis=-1)
        high = np.fmax.reduce(ends, axis=-1)
        x = np.array(np.where(above, high, low))
        for side in False, True:
            if (open_ := (above == side) & (tail > 0) & (low < high)).any():

                def excess(x: Array, tail: Array, rows: Array, side: bool = side) -> Array:
                    rows = rows.astype(np.intp)
                    over = (
                        tail - self.mixed("sf", x, rows)
                        if side
                        else self.mixed("cdf", x, rows) - tail
                    )
                    return (
                        np.where(over >= -1e-13 * tail, 1.0, -1.0) if self.discrete else over / tail
                    )

                slack = 1 if self.discrete else 1e-6 * (high[open_] - low[open_])
                bracket = low[open_] - slack, high[open_] + slack
                tolerances = {"xatol": 0.25} if self.discrete else {"fatol": 1e-14}
                found = find_root(
                    excess, bracket, args=(tail[open_], rows[open_] * 1.0), tolerances=tolerances
                )
                x[open_] = (
                    found.x.round() if self.discrete else found.x.clip(low[open_], high[open_])
                )
        return x[()] + 0.0

    def _quantile_with_jump(self, q: Array, upper: bool, rows: Array) -> Array:
        """The point mass itself, or else a quantile of the other components."""
        weights = self.weights[:, :-1] + 1e-300 * ~self.weights[:, :-1].any(axis=1, keepdims=True)
        others = weights.sum(axis=1)
        rest = self._replace(weights=weights / others[:, None], extra=None)
        point, mass = np.full(q.shape, self.extra.at), self.weights[rows, -1]
        before = rest.mixed("sf" if upper else "cdf", point, rows) * (1 - mass)
        share = np.where(q < before, q, q - mass) / others[rows]
        x = rest.quantile(np.where(q == 1, 1, share.clip(0, 1)), upper, rows)
        return np.where((q >= before) & (q <= before + mass) & (mass > 0), point, x)[()]

    def grid(self, tail: float) -> Array:
        """Points that are close together wherever a component has its mass."""
        tails = np.r_[np.geomspace(tail, 1e-3, 60), np.linspace(1e-3, 0.5, 250)]
        x = np.unique([self.each(method, tails) for method in ("ppf", "isf")])
        x = x[np.isfinite(x)]
        return np.unique(np.r_[x, x + 1]) if self.discrete else np.union1d(x, (x[1:] + x[:-1]) / 2)

    def modes(self) -> Array:
        from scipy.optimize.elementwise import find_minimum

        x = self.grid(1e-9)
        # Between points that all but coincide, rounding would make peaks.
        x = (
            x[
                np.r_[
                    True,
                    np.diff(x)
                    > 1e-3 * np.minimum(*(np.abs(np.roll(x, side) - x)[1:] for side in (3, -3))),
                ]
            ]
            if len(x) > 7
            else x
        )
        heights = np.r_[0, self.mixed("pdf", x), 0]
        peaks = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
        modes, inner = x[peaks], (peaks > 0) & (peaks < len(x) - 1)
        if self.discrete:
            for place, peak in enumerate(peaks.tolist()):
                counts = np.arange(x[max(peak - 1, 0)], x[min(peak + 1, len(x) - 1)] + 1)[:100_000]
                modes[place] = counts[self.mixed("pdf", counts).argmax()]
            return modes
        if inner.any():
            bracket = [x[peaks[inner] + shift] for shift in (-1, 0, 1)]
            modes[inner] = find_minimum(
                lambda x: -self.mixed("pdf", x), bracket, tolerances={"xrtol": 1e-14}
            ).x
        modes[peaks == 0] = self.quantile(0.0)  # the density falls from the end of its support
        modes[peaks == len(x) - 1] = self.quantile(1.0)
        return np.union1d(modes, [0.0]) if isinstance(self.extra, _Point) else modes


def extra_of(piece: Piece, column: int) -> Any:
    """The extra component's distribution in one of all the columns, redundant ones included."""
    from scipy import stats

    if isinstance(piece.around, Noise):
        # A sum of uniform columns is taken for a uniform with its mean and variance.
        relations, bounds = relations_of(piece.family), np.array(piece.around.bounds)
        middle = lift(relations, bounds.mean(axis=1))[column]
        sides = lift(relations, np.diag(np.ptp(bounds, axis=1)), intercepts=False)[:, column]
        width = math.hypot(*sides) or 1e-9 * (abs(middle) or 1)  # a constant has none
        return stats.uniform(middle - width / 2, width)
    if not isinstance(piece.around, ZeroInflated):
        return None
    own = piece.family
    return _Point(_transformed_zero(own) if isinstance(own, Regression) else 0.0)


def _transformed_zero(family: Regression) -> float:
    """Zero on the response's scale: minus infinity for a logarithm."""

    def transformed(*cells: float) -> Array:
        table = ArrayTable(np.array(cells)).standing_for(family.outcomes)
        return family.parsed.read_response(table)

    try:
        return float(transformed(0)[0])
    except DataError:  # it is not finite, so see which way it runs off
        near, far = transformed(1e-9, 1e-3)
        return math.copysign(math.inf, near - far)


def margins(family: Family, parameters: Parameters) -> list[Marginal]:
    """One for each modelled column. With covariates, they are for the average weights."""
    found = []
    for piece in pieces(family, parameters, 0):
        own = piece.family
        if own.dimension(piece.parameters) and not hasattr(own, "margin"):
            hint = "; give the predictors to condition or predict_interval"
            hint = hint if own.takes("formula") else ""
            raise DataError(f"a {own.label()} mixture has no such distribution of a number{hint}")
        option = "trials" if own.takes("trials") else "exposure"
        size = getattr(own, option, None)
        size = 1 if size is None and option == "exposure" else size
        if not isinstance(size, int | float):
            raise DataError(
                f"this needs one number of {option}: use model.using({option}=...), or --{option}"
            )
        relations = relations_of(own)
        constants = {r.column: _Point(r.intercept) for r in relations if not any(r.coefficients)}
        piece = piece._replace(parameters=whole(piece)) if relations else piece
        for column in range(own.dimension(piece.parameters)):
            if column in constants:
                found.append(Marginal(np.ones((1, 1)), _constant(constants[column]), None, False))
            else:
                usual, extra = _constant(piece.distribution(column, size)), extra_of(piece, column)
                found.append(Marginal(parameters["weights"], usual, extra, own.discrete))
    return found


def _constant(distributions: Any) -> Callable[[Array], Any]:
    return lambda _: distributions


def margin(family: Family, parameters: Parameters) -> Marginal:
    if (d := family.dimension(parameters)) != 1:
        raise DataError(
            f"this is for one column, not {d}: choose one with -c, or model.marginal(column)"
        )
    relations = [relation for leaf in leaves(family) for relation in relations_of(leaf)]
    return margins(family, parameters)[used_columns(relations, 1 + len(relations))[0]]
