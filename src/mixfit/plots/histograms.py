"""One column of data as a histogram, and a model's components as curves on the same scale."""

from abc import ABC, abstractmethod

import numpy as np
from matplotlib.axes import Axes

from .._utils import Array
from ..data import Rows
from ..data.roles.counts import Successes
from ..families.marginals import extra_marginal
from ..families.pieces import Piece
from ..mixture import Mixture
from .readings import column_of, distribution, pieces
from .style import DATA, INK, remark, some_values, tidy
from .units import cells_of, make_logarithmic, scales_of, suits_logarithms

_MOST_SIZES = 200  # different trials or exposures, over which expected counts are averaged


class Histogram(ABC):
    edges: Array
    heights: Array
    labels: tuple[str, str]
    marker = ""  # for the curves
    scale = "linear"

    def __init__(self, model: Mixture, rows: Rows, place: int, column: int) -> None:
        self._place = place
        self._column = column
        self._first = self._piece(model)
        self.name = self._first.names[column]
        self._notes: list[str] = []
        self._limits: list[float] = []

    def _piece(self, model: Mixture) -> Piece:
        return pieces(model)[self._place]

    def place(self, values: Array) -> Array:
        """Where rows lie along the axis."""
        return cells_of(self._first, values, self._column)

    def _present(self, rows: Rows) -> tuple[Array, Array]:
        """The places of the rows that have one, and their weights."""
        places = self.place(rows.values)
        present = ~missing if (missing := np.isnan(places)).any() else slice(None)
        return places[present], rows.weights_or_ones()[present]

    def _note_open(self, rows: Rows, total: float) -> None:
        """An interval that is open at one end has no place among the bars."""
        exact, lower, upper = self._first.intervals(rows.values).T
        weights, half = rows.weights_or_ones(), 0.5 * self._first.family.role.discrete
        for side, far, near in ("below", lower, upper), ("above", upper, lower):
            if (beyond := np.isnan(exact) & np.isinf(far)).any():
                limits = np.unique(near[beyond])
                self._limits += limits.tolist() if len(limits) < 4 else []
                limit = limits[0] + (half if side == "below" else -half)
                where = f"{limit:g}" if len(limits) == 1 else "their limits"
                self._notes.append(f"{100 * weights[beyond].sum() / total:.2g}% {side} {where}")

    def _spread(self, rows: Rows) -> Array:
        """The bars' heights, with each closed interval spread evenly over those that it covers."""
        intervals, weights = self._first.intervals(rows.values), rows.weights_or_ones()
        exact, lower, upper = intervals.T
        seen = ~np.isnan(exact)
        closed = ~seen & (upper - lower < np.inf)
        counts = np.histogram(exact[seen], self.edges, weights=weights[seen])[0]
        bins = Rows(intervals[closed, 1:], weights[closed]).collapsed()
        for block in bins.blocks(2**14):
            low, high = block.values.T[..., None]
            below = ((self.edges - low) / (high - low)).clip(0, 1)
            counts = counts + np.diff(block.weights_or_ones() @ below)
        return counts

    @abstractmethod
    def curves(self, model: Mixture) -> tuple[Array, Array]:
        """Places (m,) along the axis, and each weighted component's height there (m, k)."""

    def draw(self, ax: Axes) -> None:
        ax.stairs(self.heights, self.edges, fill=True, color=DATA)
        if self.scale == "log":
            make_logarithmic(ax, "x")
        for limit in self._limits:
            ax.axvline(limit, color=INK, ls=":", lw=1)
            place = ax.get_xaxis_transform()
            ax.text(limit, 0.99, "limit ", transform=place, ha="right", va="top", size="small")
        if self._notes:
            remark(ax, "Not drawn: " + ", ".join(self._notes))
        tidy(ax, *self.labels)


class Density(Histogram):
    """A continuous column. Skewed positive values with no upper end get a logarithmic axis."""

    def __init__(self, model: Mixture, rows: Rows, place: int = 0, column: int = 0) -> None:
        super().__init__(model, rows, place, column)
        piece = self._first
        cells, weights = self._present(rows)
        total, zeros = weights.sum(), 0.0
        if piece.zero_inflated:  # those that have no place, as a censored zero has
            blanked = piece.zeros(rows.values) & np.isnan(self.place(rows.values))
            total += (zeros := rows.weights_or_ones()[blanked].sum())
        sample = self.place(some_values(rows))
        transformed = scales_of(piece)[column] is not None
        if transformed and suits_logarithms(sample):
            self.scale = "log"
        sample = np.unique(sample[~np.isnan(sample)])
        skewed = (
            not transformed
            and sample[0] > 0
            and (
                sample[-1] > 8 * np.median(sample)
                or np.ptp(np.log(np.quantile(sample, [0.2, 0.8]))) > 2.5
            )
        )
        each = distribution(piece, column)
        if skewed and np.min(each.ppf(1e-9)) >= 0 and np.max(each.ppf(1)) > 1e3 * sample[-1]:
            self.scale = "log"
        count = int(np.clip(1.6 * np.sqrt(max(len(rows), rows.total_weight)), 10, 100))
        if piece.censoring:
            self._note_open(rows, total)
            self._cut_at_intervals(piece.intervals(rows.values), count)
            counts = self._spread(rows)
        else:
            self._cut(cells, sample, count)
            counts = np.histogram(cells, self.edges, weights=weights)[0]
        if zeros:
            self._notes.append(f"{zeros / total:.0%} at zero")
        self.heights = counts / np.diff(self._along(self.edges)) / total
        self.labels = self.name, "density per decade" if self.scale == "log" else "density"

    def _along(self, x: Array) -> Array:
        return np.log10(np.maximum(x, 1e-300)) if self.scale == "log" else x

    def _cut(self, cells: Array, sample: Array, count: int) -> None:
        low, high = float(cells.min()), float(cells.max())
        step = np.diff(sample).min() if len(sample) > 1 else 0
        if self.scale == "log":
            self.edges = np.geomspace(max(low, sample[0] / 100), high, count + 1)
            multiples = sample / (step or 1)
            if step < 1.01 * low and np.abs(multiples - multiples.round()).max() < 1e-3:
                # Rounded values: a bar ends halfway between two of them.
                ends = np.r_[low / step, self.edges[1:-1] / step, high / step + 1].round()
                self.edges = step * (np.unique(ends) - 0.5)
            return
        # A heavy tail must not squeeze the bulk into one bar.
        first, last = np.quantile(sample, [0.01, 0.99])
        inner = max(low, 2 * first - last), min(high, 2 * last - first)
        if len(sample) > 100 and inner != (low, high):
            self._notes.append(f"{((cells < inner[0]) | (cells > inner[1])).sum():,} far outside")
            low, high = inner
        self.edges = (
            np.linspace(low, high, count + 1) if high > low else low + np.array([-0.5, 0.5])
        )
        if step > (high - low) / 2000:  # rounded values: give each bar equally many of them
            width = step * max(1, round((high - low) / count / step))
            self.edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)

    def _cut_at_intervals(self, values: Array, count: int) -> None:
        exact, lower, upper = values.T
        seen = ~np.isnan(exact)
        closed = ~seen & (upper - lower < np.inf)
        ends = np.unique(np.r_[exact[seen], lower[closed], upper[closed], self._limits])
        ends = ends[ends > 0] if self.scale == "log" else ends
        self.edges = ends
        if seen.any() or len(ends) > 2 * count:
            self._cut(ends, ends, count)

    def curves(self, model: Mixture) -> tuple[Array, Array]:
        piece = self._piece(model)
        each = distribution(piece, self._column)
        ends = self._along(self.edges[[0, -1]])
        beyond = 0.25 if self._limits else 0.03
        low, high = ends + np.ptp(ends) * np.array([-beyond, beyond])
        quantiles = (1 + np.tanh(np.linspace(-4, 4, 81)))[:, None] / 2
        near = self._along(each.ppf(quantiles))  # so that narrow peaks are drawn whole
        x = np.union1d(np.linspace(low, high, 300), near[(near > low) & (near < high)])
        first, last = np.min(each.ppf(0)), np.max(each.ppf(1))  # the ends of the support
        x = 10**x if self.scale == "log" else x[(x > first) & (x < last)]
        with np.errstate(all="ignore"):
            heights = each.pdf(x[:, None])
        if extra := extra_marginal(piece, column_of(piece, self._column)):
            # Noise is even on the scale of the model, and so only there is it level.
            at = x if scales_of(piece)[self._column] else np.full(len(x), extra.mean())
            heights = np.column_stack([heights, extra.pdf(at)])
        return x, model.weights * heights * (x[:, None] * np.log(10) if self.scale == "log" else 1)


class Survival(Histogram):
    """Lifetimes that are censored row by row: the Kaplan-Meier curve, for the fitted one."""

    def __init__(self, model: Mixture, rows: Rows, place: int, column: int) -> None:
        super().__init__(model, rows, place, column)
        exact, lower, upper = self._first.intervals(rows.values).T
        times = np.where(~np.isnan(exact), exact, np.where(np.isinf(lower), upper, lower))
        order = np.lexsort([np.isinf(upper) & np.isnan(exact), times])[: (~np.isnan(times)).sum()]
        weights = rows.weights_or_ones()[order]
        ended = weights * (~np.isnan(exact) | (upper < np.inf))[order]
        alive = np.cumprod(1 - ended / (weights[::-1].cumsum()[::-1] + 1e-300))
        self.edges = np.linspace(min(times[order[0]], 0), times[order[-1]], 301)
        self.heights = np.r_[1, alive][times[order].searchsorted(self.edges[:-1], "right")]
        self.labels = self.name, "fraction that last longer"

    def curves(self, model: Mixture) -> tuple[Array, Array]:
        each = distribution(self._piece(model), self._column)
        extras = np.zeros((len(self.edges), len(model.lowered.extras)))
        return self.edges, model.weights * np.hstack([each.sf(self.edges[:, None]), extras])


class Counts(Histogram):
    """Observed against expected rows, by their count, or their fraction of trials that differ."""

    marker = "."

    def __init__(self, model: Mixture, rows: Rows, place: int, column: int) -> None:
        super().__init__(model, rows, place, column)
        piece, some = self._first, self._first.of(some_values(rows)).copy()
        some[:, column] = Histogram.place(self, some_values(rows))
        some = some[~np.isnan(some[:, column])]
        sizes = some[:, -1] if piece.family.role.added else np.ones(len(some))
        weights = rows.weights if len(some) == len(rows) else None
        self._sizes, places = np.unique(sizes, return_inverse=True)
        self._rows_by_size: Array = np.bincount(places, weights)
        if len(self._sizes) > _MOST_SIZES:
            self._sizes = np.quantile(
                sizes, (np.arange(_MOST_SIZES) + 0.5) / _MOST_SIZES, method="nearest"
            )
            self._rows_by_size = np.ones(_MOST_SIZES)
        tried = isinstance(piece.family.role, Successes)
        self._by_fraction = tried and len(self._sizes) > 1
        places, weights = self._present(rows)
        self._rows_by_size = self._rows_by_size * weights.sum() / self._rows_by_size.sum()
        if self._by_fraction:
            self.edges = np.linspace(0, min(1, 1.2 * places.max() or 1), 26)
            self.labels = "fraction of successes", "rows"
        else:
            low = places.min()
            high = min(places.max(), 2 * np.quantile(some[:, column], 0.99) + 10)
            low, high = (0, sizes[0]) if tried and sizes[0] <= 60 else (low * (low > 10), high // 1)
            if places.max() > high:
                self._notes.append(f"{(places > high).sum():,} above {high:,.0f}")
            width = (high - low) // 80 + 1
            self.edges = np.arange(low, high + width + 1, width) - 0.5
            name = "count" if self.name == "value" else self.name
            self.labels = f"successes in {sizes[0]:,.0f} trials" if tried else name, "rows"
        if piece.censoring:
            self._note_open(rows, weights.sum())
            if not self._by_fraction:
                self.heights = self._spread(rows)
                return
            self._limits = []  # which are counts, and have no place among fractions
            exact, lower, upper = piece.intervals(rows.values).T
            places, weights = self._present(rows[~np.isnan(exact) | (upper - lower < np.inf)])
        self.heights = np.histogram(places, self.edges, weights=weights)[0]

    def draw(self, ax: Axes) -> None:
        super().draw(ax)
        ax.locator_params("x", integer=not self._by_fraction)

    def place(self, values: Array) -> Array:
        counts = super().place(values)
        return counts / self._first.of(values)[:, -1].clip(1) if self._by_fraction else counts

    def curves(self, model: Mixture) -> tuple[Array, Array]:
        bounds = self.edges[:, None] * (self._sizes if self._by_fraction else np.ones(1))
        below = np.ceil(bounds) - 1  # the greatest count that falls left of each edge
        below[-1] = np.floor(bounds[-1])
        each = distribution(self._piece(model), self._column, self._sizes[:, None])
        expected = self._rows_by_size @ np.diff(each.cdf(below[..., None]), axis=0)
        if extra := extra_marginal(self._piece(model), self._column):
            masses = np.diff(extra.cdf(below).T * np.ones((len(self._sizes), 1)))
            expected = np.column_stack([expected, self._rows_by_size @ masses])
        return (self.edges[1:] + self.edges[:-1]) / 2, expected * model.weights


def histogram_of(model: Mixture, rows: Rows, place: int, column: int) -> Histogram:
    piece = pieces(model)[place]
    kind: type[Histogram] = Counts if piece.family.role.discrete else Density
    if piece.censoring and not piece.family.role.discrete:
        exact, lower, upper = piece.intervals(rows.values).T
        if len(np.unique(lower[np.isnan(exact) & np.isinf(upper)])) > 3:
            kind = Survival
    return kind(model, rows, place, column)
