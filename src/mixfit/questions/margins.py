"""The distribution of one column: its tails, quantiles, moments and modes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import DataError
from ..families import Family, Noise, ZeroInflated
from ..families.parameters import Parameters
from ..families.pieces import Piece, pieces

_BLOCK, _FEWEST = 2**16, 2**10  # values of all components at once, and the fewest points


class _Zero:
    """A point mass at zero, with SciPy's methods. Beside densities it is not drawn, but wins."""

    def mean(self) -> float:
        return 0.0

    def ppf(self, q: Array) -> Array:
        return 0 * q

    def cdf(self, x: Array) -> Array:
        return np.heaviside(x, 1)

    def sf(self, x: Array) -> Array:
        return 1 - self.cdf(x)

    def pmf(self, x: Array) -> Array:
        return 1.0 * (x == 0)

    def logpmf(self, x: Array) -> Array:
        return np.log(self.pmf(x))

    def logpdf(self, x: Array) -> Array:
        return self.logpmf(x) + 700

    var, isf, pdf = mean, ppf, ppf


class Margin(NamedTuple):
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

    def only(self, components: Any) -> "Margin":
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
        if isinstance(self.extra, _Zero) and not self.discrete:  # the jump is found only nearly
            top, level = self.mixed("cdf", 0 * q, rows), 1 - q if upper else q
            x[(level <= top) & (level > top - self.weights[rows][..., -1])] = 0
        return x[()] + 0.0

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
        return np.union1d(modes, [0.0]) if isinstance(self.extra, _Zero) else modes


def extra_of(piece: Piece, column: int) -> Any:
    from scipy import stats

    if isinstance(piece.around, Noise):
        low, high = piece.around.bounds[column]
        return stats.uniform(low, high - low)
    return _Zero() if isinstance(piece.around, ZeroInflated) else None


def margins(family: Family, parameters: Parameters) -> list[Margin]:
    """One for each modelled column. With covariates, they are for the average weights."""
    found = []
    for piece in pieces(family, parameters, 0):
        own = piece.family
        if own.dimension(piece.parameters) and not hasattr(own, "margin"):
            hint = "; give the predictors to condition or predict_interval" * bool(
                own.takes("formula")
            )
            raise DataError(f"a {own.label()} mixture has no such distribution of a number{hint}")
        option = "trials" if own.takes("trials") else "exposure"
        size = getattr(own, option, None)
        size = 1 if size is None and option == "exposure" else size
        if not isinstance(size, int | float):
            raise DataError(
                f"this needs one number of {option}: use model.using({option}=...), or --{option}"
            )
        for column in range(own.dimension(piece.parameters)):
            usual = piece.distribution(column, size)
            found.append(
                Margin(
                    parameters["weights"], _constant(usual), extra_of(piece, column), own.discrete
                )
            )
    return found


def _constant(distributions: Any) -> Callable[[Array], Any]:
    return lambda _: distributions


def margin(family: Family, parameters: Parameters) -> Margin:
    if (d := family.dimension(parameters)) != 1:
        raise DataError(
            f"this is for one column, not {d}: choose one with -c, or model.marginal(column)"
        )
    return margins(family, parameters)[0]
