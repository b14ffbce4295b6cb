"""A model drawn over its data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..arrays import Array
from ..data.rows import Rows
from ..files import FilePath
from ..mixture import Mixture
from ..summary import column_names
from .histograms import Density, Histogram, histogram_of, predicted
from .style import INK, as_drawn, colours, figure_of, legend, new_figure, save, some_values, tidy

_MOST_PAIRED = 6  # more columns than this are projected
_RADIUS = np.sqrt(-2 * np.log(1 - 0.9))  # an ellipse holds 90% of its component
_MIXTURE, _ELLIPSE = (
    Line2D([], [], color=INK),
    Line2D([], [], color="grey", marker="o", mfc="none", ms=11, ls=""),
)


def plot_model(model: Mixture, rows: Rows, path: FilePath | None, ax: Axes | None) -> Figure:
    """A histogram for one column, a scatter for two, a grid of pairs for a few, or a projection."""
    model = as_drawn(model, rows)
    d, histogram = rows.values.shape[1], histogram_of(model, rows)
    if ax is None and histogram is None and 2 < d <= _MOST_PAIRED:
        return save(_pairs(model, rows, new_figure((2.2 * d, 2.1 * d), shown=path is None)), path)
    ax = ax or new_figure((7, 4.6), shown=path is None).subplots()
    if histogram:
        _components(ax, model, histogram)
        legend(ax, model, [(_MIXTURE, "mixture")])
    else:
        values = some_values(rows)
        if d == 2:
            axes, origin, names = np.eye(2), np.zeros(2), column_names(model, d)
        else:
            (axes, origin), names = (
                _principal(values),
                ["first principal axis", "second principal axis"],
            )
        _scatter(ax, model, values, predicted(model, values, "label"), axes, origin)
        tidy(ax, *names)
        legend(ax, model, [(_ELLIPSE, "90% of a component")])
    return save(figure_of(ax), path)


def _components(ax: Axes, model: Mixture, histogram: Histogram) -> None:
    histogram.draw(ax)
    x, heights = histogram.curves(model)
    ax.plot(x, heights.sum(axis=1), color=INK, lw=1.2, marker=histogram.marker)
    for height, colour in zip(heights.T, colours(model.k), strict=True):
        ax.plot(x, height, color=colour, lw=2, marker=histogram.marker)
    # A collapsed component's spike must not flatten the data.
    ax.set_ylim(0, min(ax.get_ylim()[1], 2 * histogram.heights.max()))


def _principal(values: Array) -> tuple[Array, Array]:
    """The two principal axes (d, 2) of the standardised columns, and their origin."""
    origin, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread == 0] = 1
    standard = (values - origin) / spread
    return np.linalg.eigh(standard.T @ standard)[1][:, [-1, -2]] / spread[:, None], origin


def _scatter(
    ax: Axes, model: Mixture, values: Array, labels: Array, axes: Array, origin: Array
) -> None:
    palette = colours(model.k)
    size = np.clip(4000 / len(values), 3, 16)
    x, y = ((values - origin) @ axes).T
    ax.scatter(x, y, s=size, c=palette[labels], alpha=0.6, lw=0)
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = _RADIUS * np.array([np.cos(angles), np.sin(angles)])
    centres, covariances = (model.means - origin) @ axes, axes.T @ model.covariances @ axes
    for centre, covariance, colour in zip(centres, covariances, palette, strict=True):
        variances, directions = np.linalg.eigh(covariance)
        ellipse = centre[:, None] + directions * np.sqrt(variances.clip(0)) @ circle
        ax.plot(*ellipse, color=colour, lw=1.5)


def _pairs(model: Mixture, rows: Rows, figure: Figure) -> Figure:
    d, values = rows.values.shape[1], some_values(rows)
    names, labels = column_names(model, d), predicted(model, values, "label")
    grid = figure.subplots(d, d, sharex="col")
    for (row, column), ax in np.ndenumerate(grid):
        if column > row:
            ax.remove()
            continue
        if column == row:
            _components(ax, model, Density(model, rows, column))
            ax.set_yticks([])
            ax.spines["left"].set_visible(False)
        else:
            _scatter(ax, model, values, labels, np.eye(d)[:, [column, row]], np.zeros(d))
            ax.tick_params(labelleft=column == 0)
        tidy(ax, names[column] * (row == d - 1), names[row] * (column == 0 < row))
    others = [(_MIXTURE, "mixture"), (_ELLIPSE, "90% of a component")]
    legend(figure, model, others, loc="upper right", fontsize="large", borderaxespad=2)
    return figure
