"""A model drawn over its data."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..data.rows import Rows
from ..families import Categorical, Gaussian, Multinomial, Regression
from ..families.covariates import Logit
from ..files import FilePath
from ..mixture import Mixture
from .histograms import Histogram, histogram_of
from .predictors import draw_lines, draw_weights
from .profiles import draw_profiles
from .readings import pieces
from .scatter import Scatter
from .style import INK, colours_of, figure_of, legend, new_figure, save, tidy

_MOST_PAIRED = 6  # more columns than this are projected
_MOST_PANELS = 12
_MIXTURE = Line2D([], [], color=INK), "mixture"
_ELLIPSE = Line2D([], [], color="grey", marker="o", mfc="none", ms=11, ls=""), "90% of a component"

Panel = tuple[Callable[[Axes], object], Any]  # what draws it, and what it adds to the legend


def plot_model(model: Mixture, rows: Rows, path: FilePath | None, ax: Axes | None) -> Figure:
    """A panel for each part of the model. Given `ax`, only the first is drawn."""
    first, *others = pieces(model, rows.values.shape[1])
    d = first.family.dimension(first.parameters)
    if ax is None and not others and isinstance(first.family, Gaussian) and 2 < d <= _MOST_PAIRED:
        return save(_pairs(model, rows, new_figure((2.2 * d, 2.1 * d), shown=path is None)), path)
    panels = list(_panels(model, rows))
    if ax is not None or len(panels) == 1:
        ax = ax or new_figure((7, 4.6), shown=path is None).subplots()
        panels[0][0](ax)
        beside = (
            {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            if ax.get_xlim() == (-0.03, 1.03)
            else {}
        )
        legend(ax, model, list(filter(None, [panels[0][1]])), **beside)
        return save(figure_of(ax), path)

    shown = panels[:_MOST_PANELS]
    across = 2 if len(shown) in (2, 4) else 3
    down = math.ceil(len(shown) / across)
    figure = new_figure((4.4 * across, 3.6 * down + 0.5), shown=path is None)
    for place, (draw, _) in enumerate(shown, 1):
        draw(figure.add_subplot(down, across, place))
    if len(panels) > len(shown):
        figure.suptitle(f"The first {len(shown)} of {len(panels)} panels")
    keys = dict.fromkeys(key for _, key in shown if key)
    legend(figure, model, list(keys), loc="outside lower center", ncols=2 * across + 1)
    return save(figure, path)


def _panels(model: Mixture, rows: Rows) -> Iterator[Panel]:
    def histogram(place: int, column: int, ax: Axes) -> None:
        _components(ax, model, histogram_of(model, rows, place, column))

    for place, piece in enumerate(pieces(model, rows.values.shape[1])):
        d = piece.family.dimension(piece.parameters)
        if isinstance(piece.family, Regression):
            yield partial(draw_lines, model, rows, piece), None
        elif isinstance(piece.family, Logit):
            yield partial(draw_weights, model, rows, piece), None
        elif isinstance(piece.family, Categorical | Multinomial):
            yield partial(draw_profiles, model, piece), None
        elif isinstance(piece.family, Gaussian) and d > 1:
            yield partial(Scatter(model, rows, place).draw, model), _ELLIPSE
        else:
            yield from ((partial(histogram, place, column), _MIXTURE) for column in range(d))


def _components(ax: Axes, model: Mixture, histogram: Histogram) -> None:
    histogram.draw(ax)
    x, heights = histogram.curves(model)
    ax.plot(x, heights.sum(axis=1), color=INK, lw=1.2, marker=histogram.marker)
    for height, colour in zip(heights.T, colours_of(model), strict=True):
        height = np.where(height > 0, height, np.nan)  # a point mass is not joined to the axis
        ax.plot(x, height, color=colour, lw=2, marker=histogram.marker)
    # A collapsed component's spike must not flatten the data.
    ax.set_ylim(0, min(ax.get_ylim()[1], 2 * histogram.heights.max()))


def _pairs(model: Mixture, rows: Rows, figure: Figure) -> Figure:
    scatter = Scatter(model, rows, 0)
    names, d = scatter.names, len(scatter.names)
    grid = figure.subplots(d, d, sharex="col")
    for (row, column), ax in np.ndenumerate(grid):
        if column > row:
            ax.remove()
            continue
        if column == row:
            _components(ax, model, histogram_of(model, rows, 0, column))
            ax.set_yticks([])
            ax.spines["left"].set_visible(False)
        else:
            scatter.draw(model, ax, (column, row))
            ax.tick_params(labelleft=column == 0)
        tidy(ax, names[column] * (row == d - 1), names[row] * (column == 0 < row))
    legend(
        figure, model, [_MIXTURE, _ELLIPSE], loc="upper right", fontsize="large", borderaxespad=2
    )
    return figure
