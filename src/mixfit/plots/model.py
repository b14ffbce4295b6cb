"""A model drawn over its data."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._utils import DataError
from ..data import Rows
from ..families import Family, Regression
from ..families.discrete.tallied import Tallied
from ..families.elliptical.base import Elliptical
from ..families.pieces import Piece
from ..families.protocols import Distributed
from ..io.writing import FilePath
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from .histograms import Histogram, histogram_of
from .predictors import draw_lines, draw_weights
from .profiles import draw_profiles
from .readings import has_ellipses, pieces
from .scatter import Scatter
from .style import INK, colours_of, legend, new_figure, on_axes, save, tidy
from .units import number

_MOST_PAIRED = 6  # more columns than this are projected
_MOST_PANELS = 12
_ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 1.04), "ncols": 3}
_TIGHT = {"columnspacing": 1, "handlelength": 1}
_MIXTURE = Line2D([], [], color=INK), "mixture"
_ELLIPSE = Line2D([], [], color="grey", marker="o", mfc="none", ms=11, ls=""), "90% of a component"


class Panel(NamedTuple):
    draw: Callable[[Axes], object]
    caption: str
    key: tuple[Line2D, str] | None = None  # what it adds to the legend
    crowded: bool = False  # the legend must go beside it


def is_paired(model: Mixture) -> bool:
    first, *others = pieces(model)
    alone = not others and not model.lowered.mixing.by_row
    return alone and has_ellipses(first) and 2 < first.dimension <= _MOST_PAIRED


def draw_panel(model: Mixture, panel: Panel, ax: Axes) -> None:
    panel.draw(ax)
    keys = [panel.key] if panel.key else []
    legend(ax, model, keys, fontsize="small", **(_ABOVE | _TIGHT if panel.crowded else {}))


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
    if cutoff and model.lowered.dimension(model.parameters) != 1:
        raise DataError("a cutoff is drawn only on a model of one column")
    if ax is None and is_paired(model):
        d = model.lowered.dimension(model.parameters)
        return save(_pairs(model, rows, new_figure((2.2 * d, 2.1 * d), shown)), path)
    every = list(panels(model, rows, cutoff))
    if ax is not None or len(every) == 1:
        return on_axes(partial(draw_panel, model, every[0]), path, ax)

    some = every[:_MOST_PANELS]
    across = 2 if len(some) in (2, 4) else 3
    down = math.ceil(len(some) / across)
    figure = new_figure((4.4 * across, 3.6 * down + 0.5), shown)
    for place, panel in enumerate(some, 1):
        panel.draw(figure.add_subplot(down, across, place))
    if len(every) > len(some):
        figure.suptitle(f"The first {len(some)} of {len(every)} panels")
    keys = dict.fromkeys(panel.key for panel in some if panel.key)
    legend(figure, model, list(keys), loc="outside lower center", ncols=2 * across + 1)
    return save(figure, path)


class _Subject(NamedTuple):
    """One piece of a model, to be drawn over the rows."""

    model: Mixture
    rows: Rows
    place: int
    piece: Piece
    cutoff: Cutoff | None


def _histograms(of: _Subject) -> Iterator[Panel]:
    def draw(column: int, ax: Axes) -> None:
        _components(ax, of.model, histogram_of(of.model, of.rows, of.place, column))
        if of.cutoff and not np.isnan(of.cutoff.value):
            _draw_cutoff(ax, of.cutoff)

    for column, name in enumerate(of.piece.names):
        caption = f"The data for {name} in grey, and each group's part in it."
        yield Panel(partial(draw, column), caption, _MIXTURE)


def _points(of: _Subject) -> Iterator[Panel]:
    def draw(ax: Axes) -> None:
        Scatter(of.model, of.rows, of.place).draw(of.model, ax)

    if (d := of.piece.dimension) == 1:
        yield from _histograms(of)
        return
    caption = "The rows, coloured by their likeliest group."
    if d > 2:
        caption += f" The {d} columns are projected onto the plane in which they vary most."
    yield Panel(draw, caption, _ELLIPSE if has_ellipses(of.piece) else None, crowded=True)


def _lines(of: _Subject) -> Iterator[Panel]:
    caption = "Each group's line, and the rows coloured by their likeliest group."
    if not of.piece.family.role.discrete:
        caption += " A band should hold 95% of its group."
    if of.piece.censoring:
        caption += " A triangle is a censored row, at its limit."
    yield Panel(partial(draw_lines, of.model, of.rows, of.piece), caption)


def _profiles(of: _Subject) -> Iterator[Panel]:
    caption = "How likely each answer is in each group."
    yield Panel(partial(draw_profiles, of.model, of.piece), caption, crowded=True)


# A family gets the first that fits it.
_PANELS: dict[type, Callable[[_Subject], Iterator[Panel]]] = {
    Regression: _lines,
    Tallied: _profiles,
    Elliptical: _points,
    Distributed: _histograms,
    Family: _points,
}


def panels(model: Mixture, rows: Rows, cutoff: Cutoff | None = None) -> Iterator[Panel]:
    for place, piece in enumerate(pieces(model)):
        kind = next(kind for kind in _PANELS if isinstance(piece.family, kind))
        yield from _PANELS[kind](_Subject(model, rows, place, piece, cutoff))
    if model.lowered.mixing.by_row:
        caption = "How the chance of each group depends on the covariates."
        yield Panel(partial(draw_weights, model, rows), caption)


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
    place, text = ax.get_xaxis_transform(), f" cutoff {number(cutoff.value)}"
    ax.text(cutoff.value, 0.99, text, transform=place, va="top", size="small")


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
        tidy(ax, names[column] if row == d - 1 else "", names[row] if column == 0 < row else "")
    keys = _MIXTURE, _ELLIPSE
    legend(figure, model, keys, loc="upper right", fontsize="large", borderaxespad=2)
    return figure
