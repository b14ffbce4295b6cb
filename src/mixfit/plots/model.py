"""A model drawn over its data."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._utils.errors import DataError
from ..data.rows import Rows
from ..families import Categorical, Gaussian, Multinomial, Regression
from ..families.composite.covariates import Logit
from ..io.writing import FilePath
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from .histograms import Histogram, histogram_of
from .predictors import draw_lines, draw_weights
from .profiles import draw_profiles
from .readings import pieces
from .scatter import Scatter
from .style import INK, colours_of, legend, new_figure, on_axes, save, tidy

_MOST_PAIRED = 6  # more columns than this are projected
_MOST_PANELS = 12
_MIXTURE = Line2D([], [], color=INK), "mixture"
_ELLIPSE = Line2D([], [], color="grey", marker="o", mfc="none", ms=11, ls=""), "90% of a component"


class Panel(NamedTuple):
    draw: Callable[[Axes], object]
    caption: str
    key: Any = None  # what it adds to the legend
    crowded: bool = False  # the legend must go beside it


def is_paired(model: Mixture, rows: Rows) -> bool:
    first, *others = pieces(model, rows.values.shape[1])
    d = first.family.dimension(first.parameters)
    return not others and isinstance(first.family, Gaussian) and 2 < d <= _MOST_PAIRED


def draw_panel(model: Mixture, panel: Panel, ax: Axes) -> None:
    panel.draw(ax)
    beside = {
        "loc": "lower center",
        "bbox_to_anchor": (0.5, 1.04),
        "ncols": 3,
        "columnspacing": 1,
        "handlelength": 1,
    }
    legend(
        ax,
        model,
        list(filter(None, [panel.key])),
        fontsize="small",
        **(beside if panel.crowded else {}),
    )


def plot_model(
    model: Mixture,
    rows: Rows,
    path: FilePath | None,
    ax: Axes | None,
    shown: bool = True,
    cutoff: Cutoff | None = None,
) -> Figure:
    """A panel for each part of the model. Given `ax`, only the first is drawn."""
    shown = shown and path is None
    if cutoff and model.family.dimension(model.parameters) != 1:
        raise DataError("a cutoff is drawn only on a model of one column")
    if ax is None and is_paired(model, rows):
        d = model.family.dimension(model.parameters)
        return save(_pairs(model, rows, new_figure((2.2 * d, 2.1 * d), shown)), path)
    own = list(panels(model, rows, cutoff))
    if ax is not None or len(own) == 1:
        return on_axes(partial(draw_panel, model, own[0]), path, ax)

    some = own[:_MOST_PANELS]
    across = 2 if len(some) in (2, 4) else 3
    down = math.ceil(len(some) / across)
    figure = new_figure((4.4 * across, 3.6 * down + 0.5), shown)
    for place, panel in enumerate(some, 1):
        panel.draw(figure.add_subplot(down, across, place))
    if len(own) > len(some):
        figure.suptitle(f"The first {len(some)} of {len(own)} panels")
    keys = dict.fromkeys(panel.key for panel in some if panel.key)
    legend(figure, model, list(keys), loc="outside lower center", ncols=2 * across + 1)
    return save(figure, path)


def panels(model: Mixture, rows: Rows, cutoff: Cutoff | None = None) -> Iterator[Panel]:
    def histogram(place: int, column: int, ax: Axes) -> None:
        _components(ax, model, histogram_of(model, rows, place, column))
        if cutoff and cutoff.value == cutoff.value:
            _draw_cutoff(ax, cutoff)

    def scatter(place: int, ax: Axes) -> None:
        Scatter(model, rows, place).draw(model, ax)

    for place, piece in enumerate(pieces(model, rows.values.shape[1])):
        d = piece.family.dimension(piece.parameters)
        if isinstance(piece.family, Regression):
            caption = "Each group's line, and the rows coloured by their likeliest group."
            caption += " A band should hold 95% of its group." * (not piece.family.discrete)
            yield Panel(partial(draw_lines, model, rows, piece), caption)
        elif isinstance(piece.family, Logit):
            caption = "How the chance of each group depends on the covariates."
            yield Panel(partial(draw_weights, model, rows, piece), caption)
        elif isinstance(piece.family, Categorical | Multinomial):
            caption = "How likely each answer is in each group."
            yield Panel(partial(draw_profiles, model, piece), caption, crowded=True)
        elif isinstance(piece.family, Gaussian) and d > 1:
            caption = "The rows, coloured by their likeliest group."
            caption += f" The {d} columns are projected onto the plane in which they vary most." * (
                d > 2
            )
            yield Panel(partial(scatter, place), caption, _ELLIPSE, crowded=True)
        else:
            for column, name in enumerate(piece.names()):
                caption = f"The data for {name} in grey, and each group's part in it."
                yield Panel(partial(histogram, place, column), caption, _MIXTURE)


def _components(ax: Axes, model: Mixture, histogram: Histogram) -> None:
    histogram.draw(ax)
    x, heights = histogram.curves(model)
    ax.plot(x, heights.sum(axis=1), color=INK, lw=1.2, marker=histogram.marker)
    for height, colour in zip(heights.T, colours_of(model), strict=True):
        height = np.where(height > 0, height, np.nan)  # a point mass is not joined to the axis
        ax.plot(x, height, color=colour, lw=2, marker=histogram.marker)
    # A collapsed component's spike must not flatten the data.
    ax.set_ylim(0, min(ax.get_ylim()[1], 2 * histogram.heights.max()))


def _draw_cutoff(ax: Axes, cutoff: Cutoff) -> None:
    ax.axvline(cutoff.value, color=INK, ls="--", lw=1.2)
    if cutoff.lower < cutoff.upper:
        ax.axvspan(cutoff.lower, cutoff.upper, color=INK, alpha=0.08, lw=0)
    place = ax.get_xaxis_transform()
    ax.text(
        cutoff.value, 0.99, f" cutoff {cutoff.value:.3g}", transform=place, va="top", size="small"
    )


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
