"""The distribution of one column: its tails, quantiles, moments and modes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError
from ..data.roles.counts import Sized
from ..families import Family
from ..families.marginals import extra_marginal
from ..families.marginals import marginal as of_piece
from ..families.masses import Inflated, Point
from ..families.pieces import pieces
from ..families.protocols import Distributed, Distribution
from ..families.state import State

_BLOCK, _FEWEST = 2**16, 2**10  # values of all components at once, and the fewest points

Which = Array | int  # which of the rows each value is for


class Marginal(NamedTuple):
    """Weighted components of one value, which may differ from row to row."""

    weights: Array  # (rows, k), with any extra component last; one row may serve for all
    usual: Callable[
        [Which], Distribution
    ]  # SciPy's distributions (m, k) or (k,), for m of the rows
    extra: Distribution | None
    discrete: bool
    name: str = ""  # of a transformed value
    circular: bool = False  # whether its range's two ends are one point, as an angle's are

    def each(self, method: str, x: Array | float | None = None, rows: Which = 0) -> Array:
        """A method of SciPy's for every component: (..., k). `pdf` serves for `pmf`."""
        arguments = [] if x is None else [np.asarray(x)[..., None]]
        name = method.replace("pdf", "pmf") if self.discrete else method
        distributions = filter(None, [self.usual(rows), self.extra])
        with np.errstate(all="ignore"):
            parts = [np.atleast_1d(getattr(each, name)(*arguments)) for each in distributions]
        shape = parts[0].shape[:-1]
        return np.concatenate([np.broadcast_to(p, (*shape, p.shape[-1])) for p in parts], axis=-1)

    def mixed(self, method: str, x: Array | float | None = None, rows: Which = 0) -> Array:
        if isinstance(x, np.ndarray) and x.size > self._block:
            return self.by_blocks(lambda x, rows: self.mixed(method, x, rows), x, rows)
        weights, values = self.weights[rows], self.each(method, x, rows)
        if not weights.all():  # an empty component's value may be infinite
            values = np.where(weights > 0, values, 0)
        return np.einsum("...c,...c->...", values, weights)

    @property
    def _block(self) -> int:
        return max(_BLOCK // self.weights.shape[1], _FEWEST)

    def by_blocks(
        self, function: Callable[[Array, Which], Array], x: Array, rows: Which = 0
    ) -> Array:
        """So that memory does not grow with points times components."""
        blocks = [slice(start, start + self._block) for start in range(0, x.size, self._block)]
        flat, each = x.ravel(), np.broadcast_to(rows, x.shape).ravel()
        parts = [function(flat[block], each[block] if np.ndim(rows) else rows) for block in blocks]
        return np.concatenate(parts).reshape(x.shape)

    def only(self, components: list[int]) -> "Marginal":
        weights = self.weights * np.isin(np.arange(self.weights.shape[1]), components)
        return self._replace(weights=weights / weights.sum(axis=1, keepdims=True))

    def variance(self) -> Array:
        with np.errstate(invalid="ignore"):
            deviations = self.each("mean") - self.mixed("mean")
            return self.mixed("var") + np.nansum(self.weights[0] * deviations**2)

    def quantile(self, q: Array | float, upper: bool = False, rows: Which = 0) -> Array:
        """Where the lower or `upper` tail holds q. It lies among the components' quantiles."""
        q, rows = np.broadcast_arrays(np.asarray(q, float), rows)
        if q.size > self._block:
            return self.by_blocks(lambda q, rows: self.quantile(q, upper, rows), q, rows)
        if isinstance(usual := self.usual(rows), Inflated):  # pool the components' extra zeros
            masses = self.weights @ usual.share
            weights = np.column_stack([self.weights * (1 - usual.share), masses])
            pooled = Marginal(weights, lambda at: self.usual(at).usual, usual.point, self.discrete)
            return pooled.quantile(q, upper, rows)
        if isinstance(self.extra, Point) and not self.discrete:
            return self._quantile_with_jump(self.extra.at, q, upper, rows)
        # The smaller tail keeps its digits.
        above, tail = (q > 0.5) ^ upper, np.minimum(q, 1 - q)
        highs, lows = self.each("isf", tail, rows), self.each("ppf", tail, rows)
        ends = np.where(self.weights[rows] > 0, np.where(above[..., None], highs, lows), np.nan)
        low, high = np.fmin.reduce(ends, axis=-1), np.fmax.reduce(ends, axis=-1)
        x = np.array(np.where(above, high, low))
        for side in False, True:
            if (unsolved := (above == side) & (tail > 0) & (low < high)).any():
                chosen = (array[unsolved] for array in (tail, low, high, rows))
                x[unsolved] = self._root("sf" if side else "cdf", *chosen)
        return x[()] + 0.0

    def _root(self, method: str, tails: Array, low: Array, high: Array, rows: Array) -> Array:
        """Where "cdf" or "sf" is each of the `tails`, between `low` and `high`."""
        from scipy.optimize.elementwise import find_root

        def excess(x: Array, tails: Array, rows: Array) -> Array:
            held = self.mixed(method, x, rows.astype(np.intp))
            over = held - tails if method == "cdf" else tails - held
            return np.where(over >= -1e-13 * tails, 1.0, -1.0) if self.discrete else over / tails

        slack = 1 if self.discrete else 1e-6 * (high - low)
        tolerances = {"xatol": 0.25} if self.discrete else {"fatol": 1e-14}
        bracket, arguments = (low - slack, high + slack), (tails, rows * 1.0)
        found = find_root(excess, bracket, args=arguments, tolerances=tolerances).x
        return found.round() if self.discrete else found.clip(low, high)

    def _quantile_with_jump(self, at: float, q: Array, upper: bool, rows: Array) -> Array:
        """The point mass itself, or else a quantile of the other components."""
        weights = self.weights[:, :-1] + 1e-300 * ~self.weights[:, :-1].any(axis=1, keepdims=True)
        others = weights.sum(axis=1)
        rest = self._replace(weights=weights / others[:, None], extra=None)
        point, mass = np.full(q.shape, at), self.weights[rows, -1]
        before = rest.mixed("sf" if upper else "cdf", point, rows) * (1 - mass)
        within = np.where(q < before, q, q - mass) / others[rows]
        x = rest.quantile(np.where(q == 1, 1, within.clip(0, 1)), upper, rows)
        return np.where((q >= before) & (q <= before + mass) & (mass > 0), point, x)[()]

    def grid(self, tail: float) -> Array:
        """Points that are close together wherever a component has its mass."""
        tails = np.r_[np.geomspace(tail, 1e-3, 60), np.linspace(1e-3, 0.5, 250)]
        x = np.unique([self.each(method, tails) for method in ("ppf", "isf")])
        x = x[np.isfinite(x)]
        return np.unique(np.r_[x, x + 1]) if self.discrete else np.union1d(x, (x[1:] + x[:-1]) / 2)

    def modes(self) -> Array:
        from scipy.optimize.elementwise import find_minimum

        x = self.grid(1e-3 if self.circular else 1e-9)
        # Between points that all but coincide, rounding would make peaks.
        if len(x) > 7:
            around = np.minimum(*(np.abs(np.roll(x, side) - x)[1:] for side in (3, -3)))
            x = x[np.r_[True, np.diff(x) > 1e-3 * around]]
        heights = np.pad(self.mixed("pdf", x), 1)
        if self.circular:  # its two ends are neighbours
            heights[0], heights[-1] = heights[-2], heights[1]
        peaks = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
        modes, inner = x[peaks], (peaks > 0) & (peaks < len(x) - 1)
        if self.discrete:
            for place, peak in enumerate(peaks.tolist()):
                counts = np.arange(x[max(peak - 1, 0)], x[min(peak + 1, len(x) - 1)] + 1)[:100_000]
                modes[place] = counts[self.mixed("pdf", counts).argmax()]
            return modes
        if inner.any():
            bracket, tight = [x[peaks[inner] + shift] for shift in (-1, 0, 1)], {"xrtol": 1e-14}
            found = find_minimum(lambda x: -self.mixed("pdf", x), bracket, tolerances=tight)
            modes[inner] = found.x
        modes[peaks == 0] = self.quantile(0.0)  # the density falls from the end of its support
        modes[peaks == len(x) - 1] = self.quantile(0.0 if self.circular else 1.0)
        zeros = isinstance(self.extra, Point) or isinstance(self.usual(0), Inflated)
        return np.union1d(modes, [0.0]) if zeros else np.sort(modes)


def marginals(family: Family, state: State) -> list[Marginal]:
    """One for each modelled column. With covariates, they are for the average weights."""
    found = []
    for piece in pieces(family, state):
        role, size = piece.family.role, 1.0
        if not isinstance(piece.family, Distributed):
            hint = "; give the predictors to condition or predict_interval" if role.designs else ""
            label = piece.family.label()
            raise DataError(f"a {label} mixture has no such distribution of a number{hint}")
        if isinstance(role, Sized) and role.added:
            if not isinstance(role.size, int | float):
                name = role.size_name
                raise DataError(
                    f"this needs one number of {name}: use model.using({name}=...), or --{name}"
                )
            size = role.size
        constants = {r.column: r.intercept for r in role.redundant if not any(r.coefficients)}
        for column in range(piece.dimension + len(role.redundant)):
            if column in constants:
                scale, at = piece.scales[column], constants[column]
                point = Point(float(scale.inverse(np.array(at))) if scale else at)
                found.append(Marginal(np.ones((1, 1)), _always(point), None, False))
            else:
                usual, extra = _always(of_piece(piece, column, size)), extra_marginal(piece, column)
                found.append(
                    Marginal(
                        state["weights"], usual, extra, role.discrete, "", role.period < np.inf
                    )
                )
    return found


def _always(distributions: Distribution) -> Callable[[Which], Distribution]:
    return lambda _: distributions


def marginal(family: Family, state: State) -> Marginal:
    each = pieces(family, state)
    if (d := sum(piece.dimension for piece in each)) != 1:
        raise DataError(
            f"this is for one column, not {d}: choose one with -c, or model.marginal(column)"
        )
    found = marginals(family, state)
    return found[each[0].family.role.used(list(range(len(found))))[0]]
