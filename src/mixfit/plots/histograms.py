"""One column of data as a histogram, and a model's components as curves on the same scale."""

from abc import ABC, abstractmethod

import numpy as np
from matplotlib.axes import Axes

from ..arrays import Array
from ..data.rows import Rows
from ..families import Binomial
from ..mixture import Mixture
from ..passes import open_pass
from ..passes.base import Output
from ..summary import column_names
from .style import DATA, some_values, tidy


def predicted(model: Mixture, values: Array, output: Output) -> Array:
    """Predictions for values that the family has already read."""
    with open_pass(model.family, Rows(values)) as passes:
        return passes.predict(model.parameters, output)[0]


class Histogram(ABC):
    edges: Array
    heights: Array
    labels: tuple[str, str]
    marker = ""  # for the curves

    @abstractmethod
    def place(self, values: Array) -> Array:
        """Where rows lie along the axis."""

    @abstractmethod
    def curves(self, model: Mixture) -> tuple[Array, Array]:
        """Places (m,) along the axis, and each weighted component's height there (m, k)."""

    def draw(self, ax: Axes) -> None:
        ax.stairs(self.heights, self.edges, fill=True, color=DATA)
        tidy(ax, *self.labels)


class Density(Histogram):
    """A Gaussian mixture's margin in one column."""

    def __init__(self, model: Mixture, rows: Rows, column: int = 0) -> None:
        self._column, values = column, rows.values[:, column]
        sample = np.unique(some_values(rows)[:, column])
        low, high = float(values.min()), float(values.max())
        count = int(np.clip(1.6 * np.sqrt(max(len(rows), rows.total_weight)), 10, 100))
        self.edges = (
            np.linspace(low, high, count + 1) if high > low else low + np.array([-0.5, 0.5])
        )
        step = np.diff(sample).min() if len(sample) > 1 else 0
        if step > (high - low) / 2000:  # rounded values: give each bar equally many of them
            width = step * max(1, round((high - low) / count / step))
            self.edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
        span = self.edges[0], self.edges[-1]
        counts = np.histogram(values, len(self.edges) - 1, span, weights=rows.weights)[0]
        self.heights = counts / np.diff(self.edges) / rows.total_weight
        named = model.family.columns is not None or rows.values.shape[1] > 1
        self.labels = (
            column_names(model, rows.values.shape[1])[column] if named else "value",
            "density",
        )

    def place(self, values: Array) -> Array:
        return values[:, self._column]

    def curves(self, model: Mixture) -> tuple[Array, Array]:
        means, sds = model.means[:, self._column], model.sds[:, self._column]
        low, high = self.edges[[0, -1]] + np.ptp(self.edges) * np.array([-0.03, 0.03])
        near = means + sds * np.linspace(-4, 4, 81)[:, None]  # so that narrow peaks are drawn whole
        x = np.union1d(np.linspace(low, high, 300), near[(near > low) & (near < high)])
        z = (x[:, None] - means) / sds
        return x, model.weights * np.exp(-z * z / 2) / (sds * np.sqrt(2 * np.pi))


class Successes(Histogram):
    """Observed against expected rows, by their successes, or their share if trials differ."""

    marker = "."

    def __init__(self, rows: Rows) -> None:
        rows = rows.collapsed()
        self._rows = rows = rows[rows.values.sum(axis=1) > 0]
        trials = rows.values.sum(axis=1)
        self._equal = np.ptp(trials) == 0
        places = self.place(rows.values)
        if self._equal:
            low, high = (0, trials[0]) if trials[0] <= 60 else (places.min(), places.max())
            width = (high - low) // 80 + 1
            self.edges = np.arange(low, high + width + 1, width) - 0.5
            self.labels = f"successes in {trials[0]:,.0f} trials", "rows"
        else:
            self.edges = np.linspace(0, min(1, 1.2 * places.max() or 1), 26)
            self.labels = "share of successes", "rows"
        self.heights = np.histogram(places, self.edges, weights=rows.weights)[0]

    def place(self, values: Array) -> Array:
        return values[:, 0] / (1 if self._equal else values.sum(axis=1).clip(1))

    def curves(self, model: Mixture) -> tuple[Array, Array]:
        from scipy.special import bdtr

        rows = self._rows
        trials, inverse = np.unique(rows.values.sum(axis=1).astype(int), return_inverse=True)
        bounds = self.edges[:, None] * (1 if self._equal else trials)
        below = np.ceil(bounds) - 1  # the most successes that fall left of each edge
        below[-1] = np.floor(bounds[-1])
        chances = bdtr(below.clip(0, trials)[..., None], trials[:, None], model.probabilities)
        chances[below < 0] = 0
        expected = np.bincount(inverse, rows.weights) @ np.diff(chances, axis=0)
        return (self.edges[1:] + self.edges[:-1]) / 2, expected * model.weights


def histogram_of(model: Mixture, rows: Rows) -> Histogram | None:
    """The histogram of a model's one column; None if it has several."""
    if isinstance(model.family, Binomial):
        return Successes(rows)
    return Density(model, rows) if rows.values.shape[1] == 1 else None
