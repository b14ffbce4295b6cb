"""A model drawn over its data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._utils import DataError, listed
from ..data import Rows
from ..families import Family, Regression
from ..families.discrete.items import Items
from ..families.discrete.tallied import Tallied
from ..families.elliptical.base import Elliptical
from ..families.pieces import Piece
from ..families.protocols import Distributed
from ..io.writing import FilePath
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from .entries import ANSWER, MEASUREMENT, PROBABILITY
from .fonts import add_fallbacks
from .histograms import Histogram, histogram_of
from .names import fitted, wrapped
from .predictors import draw_lines, draw_weights, variables
from .profiles import draw_section, layout_of
from .readings import has_ellipses, pieces
from .scatter import Scatter
from .sections import Intervals, Profile
from .style import (
    INK,
    colours_of,
    legend,
    legend_outside,
    make_room,
    new_figure,
    on_axes,
    remark,
    save,
    tidy,
)
from .units import number

_MOST_PAIRED = 6  # more columns than this are projected
_MOST_PANELS = 12  # besides the profile
_FEWEST_PROFILED = 3  # measurements; fewer are seen as well in their own panels
_WIDTH, _HEIGHT = 4.4, 3.5  # inches, of a panel among several
_MIXTURE = Line2D([], [], color=INK), "mixture"
_ELLIPSE = Line2D([], [], color="grey", marker="o", mfc="none", ms=11, ls=""), "90% of a component"


class Panel(NamedTuple):
    draw: Callable[[Axes], object]
    caption: str
    key: tuple[Line2D, str] | None = None  # what it adds to the legend
    crowded: bool = False  # the legend must go beside it
    columns: Sequence[str] = ()  # that it shows
    height: float = 0  # in inches, that the rows of a profile need


def is_paired(model: Mixture) -> bool:
    first, *others = pieces(model)
    alone = not others and not model.lowered.mixing.by_row
    return alone and has_ellipses(first) and 2 < first.dimension <= _MOST_PAIRED


def draw_panel(model: Mixture, panel: Panel, ax: Axes) -> None:
    if panel.height:
        make_room(ax, max(panel.height, 0.6), model.k, shrink=True)
    panel.draw(ax)
    keys = [panel.key] if panel.key else []
    if panel.crowded or model.k > 4:
        legend_outside(ax, model, keys, profile=bool(panel.height))
    else:
        legend(ax, model, keys, fontsize="small")


def plot_model(
    model: Mixture,
    rows: Rows,
    path: FilePath | None,
    ax: Axes | None,
    shown: bool = True,
    cutoff: Cutoff | None = None,
    intervals: Intervals | None = None,
) -> Figure:
    """A panel for each part of the model. Given `ax`, only the first is drawn."""
    shown = shown and path is None
    if cutoff and model.lowered.dimension(model.parameters) != 1:
        raise DataError("a cutoff is drawn only on a model of one column")
    if ax is None and is_paired(model):
        d = model.lowered.dimension(model.parameters)
        return save(_pairs(model, rows, new_figure((2.2 * d, 2.1 * d), shown)), path)
    every = list(panels(model, rows, cutoff, intervals))
    if ax is None and len(every) > 1:
        return save(_grid(model, every, shown), path)

    def draw(ax: Axes) -> None:
        draw_panel(model, every[0], ax)
        if note := not_shown(every[:1], every):
            remark(ax, note)

    return on_axes(draw, path, ax)


def not_shown(some: Sequence[Panel], every: Sequence[Panel]) -> str:
    """A note on the panels that are left out, which names the columns that no other shows."""
    if len(some) == len(every):
        return ""
    seen = {name for panel in some for name in panel.columns}
    unseen = dict.fromkeys(name for panel in every for name in panel.columns if name not in seen)
    note = f"{len(some)} of {len(every)} panels"
    return f"{note}. Not shown: {listed(unseen, 4)}" if unseen else note


def _grid(model: Mixture, every: list[Panel], shown: bool) -> Figure:
    """The profile across the top, and the other panels below it."""
    tall = [panel for panel in every if panel.height]
    small = [panel for panel in every if not panel.height][:_MOST_PANELS]
    across = 3 if len(small) > 6 else 2
    lines = [[panel] for panel in tall] + [
        small[at : at + across] for at in range(0, len(small), across)
    ]
    heights = [max(one.height, 0.5) + 1.25 if one.height else _HEIGHT for one, *_ in lines]
    size = _WIDTH * across if small[1:] else 7, sum(heights) + 0.5 + 0.25 * (model.k // 3)
    figure = new_figure(size, shown)
    strips = figure.subfigures(len(lines), height_ratios=heights, squeeze=False, hspace=0)[:, 0]
    for strip, line in zip(strips, lines, strict=True):
        count = across if small[1:] and not line[0].height else 1
        grid = strip.add_gridspec(1, count)
        for place, panel in enumerate(line):
            panel.draw(strip.add_subplot(grid[place]))
    if note := not_shown(tall + small, every):
        add_fallbacks([figure.suptitle(wrapped(note, 120), size="medium")])
    keys = dict.fromkeys(panel.key for panel in small if panel.key)
    legend_outside(figure.axes[0], model, list(keys), bool(tall) and not model.lowered.extras)
    return figure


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
        yield Panel(partial(draw, column), caption, _MIXTURE, columns=[name])


def _points(of: _Subject) -> Iterator[Panel]:
    def draw(ax: Axes) -> None:
        Scatter(of.model, of.rows, of.place).draw(of.model, ax)

    if (d := of.piece.dimension) == 1:
        yield from _histograms(of)
        return
    caption = "The rows, coloured by their likeliest group."
    if d > 2:
        caption += f" The {d} columns are projected onto the plane in which they vary most."
    yield Panel(draw, caption, _ELLIPSE if has_ellipses(of.piece) else None, True, of.piece.names)
    if 2 < d <= _MOST_PAIRED and isinstance(of.piece.family, Distributed):
        yield from _histograms(of)  # a projection has no units


def _lines(of: _Subject) -> Iterator[Panel]:
    caption = "Each group's line, and the rows coloured by their likeliest group."
    if not of.piece.family.role.discrete:
        caption += " A band should hold 95% of its group."
        if len(of.piece.family.role.designs[0].formula.variables) > 1:
            caption += " Each row is adjusted for the other variables."
    if of.piece.censoring:
        caption += " A triangle is a censored row, at its limit."
    for along in variables(of.model, of.rows, of.piece.family.role.designs[0]):
        draw = partial(draw_lines, of.model, of.piece, along)
        yield Panel(draw, caption, crowded=True, columns=[along.name])


def _in_the_profile(of: _Subject) -> Iterator[Panel]:
    """Answers have no panel of their own: those of all the pieces stand together."""
    yield from ()


_OF_SECTIONS = {
    PROBABILITY: "How likely each answer is in each group.",
    ANSWER: "Each group's mean answer to each item.",
    MEASUREMENT: "Each group's typical value in each column.",
}


def _profile(model: Mixture, rows: Rows, intervals: Intervals | None) -> Iterator[Panel]:
    profile = Profile(model, rows, intervals)
    for section in profile.sections:
        if section.kind != MEASUREMENT or len(section.entries) >= _FEWEST_PROFILED:
            caption, height = _OF_SECTIONS[section.kind], layout_of(profile, section).height
            if section.standardised:
                caption += " The columns' scales differ, so each is standardised."
            names = [entry.level if entry.item else entry.name for entry in section.entries]
            yield Panel(partial(draw_section, profile, section), caption, None, True, names, height)


# A family gets the first that fits it.
_PANELS: dict[type, Callable[[_Subject], Iterator[Panel]]] = {
    Regression: _lines,
    Items: _in_the_profile,
    Tallied: _in_the_profile,
    Elliptical: _points,
    Distributed: _histograms,
    Family: _points,
}


def panels(
    model: Mixture, rows: Rows, cutoff: Cutoff | None = None, intervals: Intervals | None = None
) -> Iterator[Panel]:
    """The first piece's main panel, the profile, the covariates, and then the rest."""
    first, *others = (
        _PANELS[next(kind for kind in _PANELS if isinstance(piece.family, kind))](
            _Subject(model, rows, place, piece, cutoff)
        )
        for place, piece in enumerate(pieces(model))
    )
    yield from islice(first, 1)
    yield from _profile(model, rows, intervals)
    if model.lowered.mixing.by_row:
        for along in variables(model, rows, model.family.role.designs[-1]):
            caption = f"How the chance of each group depends on {along.name or 'nothing'}."
            yield Panel(partial(draw_weights, model, along), caption, None, True, [along.name])
    yield from chain(first, *others)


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
    names, d = fitted(scatter.names, 22, 3), len(scatter.names)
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
        tidy(ax)
        ax.set_xlabel(names[column] if row == d - 1 else "", size="small")
        ax.set_ylabel(names[row] if column == 0 < row else "", size="small")
        add_fallbacks([ax.xaxis.label, ax.yaxis.label])
    keys = _MIXTURE, _ELLIPSE
    legend(figure, model, keys, loc="upper right", fontsize="large", borderaxespad=2)
    return figure
