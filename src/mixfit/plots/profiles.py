"""The profile plot: items down the side, and a line for each component, with intervals."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._utils import Array, DataError, listed
from ..data import Rows
from ..io.writing import FilePath
from ..mixture import Mixture
from .entries import ANSWER, MEASUREMENT, Entry
from .fonts import add_fallbacks
from .names import fitted, wrapped
from .sections import Intervals, Profile, Section
from .style import (
    AROUND,
    colours_of,
    figure_of,
    inches_of,
    legend_outside,
    make_room,
    marker_of,
    new_figure,
    remark,
    save,
    tidy,
)
from .units import make_logarithmic, number, suits_logarithms

_ROOM, _LEVEL_ROOM = 34, 28  # letters in a line of a label
_LINE, _GAP = 0.145, 0.075  # inches, for a line of a label and between two labels
_MOST_ROWS, _MOST_OVERLAID = 200, 6
_STRIP = 0.8  # of the distance between two components' strips
_BETWEEN = 0.95  # inches between two sections' axes


class Layout(NamedTuple):
    """Places are in inches from the top."""

    shown: Array  # which of the section's entries have a row
    labels: list[str]
    places: Array
    headings: Array  # which of the labels name an item, and have no numbers
    height: float


def _suffixes(entries: list[Entry]) -> list[str]:
    """An item of one row says which answer it is about, unless the axis says so for all."""
    same = _shared_level(entries)
    return [f" = {e.level}" if e.alone and e.level and not same else "" for e in entries]


def _shared_level(entries: list[Entry]) -> str:
    levels = {entry.level if entry.alone else "" for entry in entries}
    return levels.pop() if len(levels) == 1 and len(entries) > 1 else ""


def _layout(section: Section, shown: Array, k: int) -> Layout:
    entries, every = [section.entries[at] for at in shown], _suffixes(section.entries)
    names = dict.fromkeys(entry.name for entry in entries)
    short = dict(zip(names, fitted(list(names), _ROOM), strict=True))
    levels = fitted([entry.level for entry in entries], _LEVEL_ROOM)
    rows: list[tuple[str, bool]] = []
    for at, (entry, suffix) in enumerate(zip(entries, (every[j] for j in shown), strict=True)):
        if entry.alone:
            label, end = short[entry.name], wrapped(suffix.strip(), _LEVEL_ROOM, 1)
            gap = "\n" if len(label.rpartition("\n")[2] + end) >= _ROOM else " "
            rows.append((label + gap + end if end else label, False))
            continue
        before = entries[at - 1]
        if not at or (before.name, before.item) != (entry.name, entry.item):
            rows.append((short[entry.name], True))
        rows.append((levels[at], False))
    labels, headings = zip(*rows, strict=True)
    least = np.where(headings, 0, min(0.2 + 0.02 * k, 0.4))
    heights = np.maximum([_LINE * (label.count("\n") + 1) + _GAP for label in labels], least)
    places = heights.cumsum() - heights / 2
    return Layout(shown, list(labels), places, np.array(headings), heights.sum())


def layout_of(profile: Profile, section: Section, inches: float = np.inf) -> Layout:
    """All the entries or, if they do not fit, those in which the components differ most."""
    count, k = len(section.entries), profile.model.k
    if count <= _MOST_ROWS and (whole := _layout(section, np.arange(count), k)).height <= inches:
        return whole
    order = np.argsort(-np.ptp(section.shown(profile.estimates), axis=0), kind="stable")
    count = min(count, _MOST_ROWS)
    while (found := _layout(section, np.sort(order[:count]), k)).height > inches and count > 1:
        count = max(min(count - 1, int(count * inches / found.height) + 1), 1)
    return found


def draw_section(profile: Profile, section: Section, ax: Axes) -> None:
    model, layout = profile.model, layout_of(profile, section)
    # On the user's own axes, rows may stand closer than they would by choice.
    if (inches := 1.15 * make_room(ax, layout.height, model.k)) < layout.height:
        layout = layout_of(profile, section, inches)
    numbers = np.full((3, model.k, len(layout.labels)), np.nan)
    numbers[..., ~layout.headings] = section.shown(profile.numbers)[..., layout.shown]
    has_intervals = not np.isnan(numbers[1]).all()
    y = layout.places + np.zeros((model.k, 1))
    if apart := model.k > _MOST_OVERLAID and len(layout.shown) > 3:
        ends = _ends(section, numbers)
        numbers = np.arange(model.k)[:, None] + _STRIP * ((numbers - ends[0]) / np.ptp(ends) - 0.5)
    elif has_intervals:  # so that no bar hides another
        y += min(0.04, 0.22 / model.k) * (np.arange(model.k)[:, None] - (model.k - 1) / 2)
    for at, colour in enumerate(colours_of(model)[: model.k]):
        ax.plot(numbers[0, at], y[at], color=colour, lw=1.4, marker=marker_of(at), ms=4.5)
        ax.hlines(y[at], numbers[1, at], numbers[2, at], color=colour, lw=1.1, alpha=0.75)
    ax.grid(axis="y", color="#eeeeee", lw=0.7)
    ax.set_axisbelow(True)
    ax.set_yticks(layout.places, layout.labels, size="small")
    for label, heading in zip(ax.get_yticklabels(), layout.headings, strict=True):
        label.set_fontweight("bold" if heading else "normal")
    add_fallbacks(ax.get_yticklabels())
    ax.tick_params("y", length=0, labelleft=True)
    ax.tick_params("x", labeltop=layout.height > 6)  # far from the foot, the scale is repeated
    ax.set_ylim(layout.height, 0)
    if apart:
        _draw_strips(ax, section, model.k, ends)
    else:
        _draw_scale(ax, section, numbers)
    names = list(dict.fromkeys(section.entries[at].name for at in layout.shown))
    cut = (name for name, label in zip(names, fitted(names, _ROOM), strict=True) if "…" in label)
    if example := next(cut, None):
        remark(ax, f"The first name that is cut: {example}")
    if section.standardised and any(entry.scale for entry in section.entries):
        remark(ax, "Transformed columns: medians, on their own scale")
    lacking = (np.isnan(numbers[1]) & ~np.isnan(numbers[0])).any()
    note = "Bars are 95% intervals" + (", where there is one" if lacking else "")
    remark(ax, note if has_intervals else "Without intervals")
    if (count := len(layout.shown)) < len(section.entries):
        remark(ax, f"The {count} most telling of {len(section.entries)} rows")


def _ends(section: Section, numbers: Array) -> Array:
    if section.kind == MEASUREMENT:
        low, high = np.floor(np.nanmin(numbers)), np.ceil(np.nanmax(numbers))
        span = [np.nanmin(numbers), np.nanmax(numbers)]
        return np.array([low, max(high, low + 1)] if section.standardised else span)
    ends = np.array([entry.ends for entry in section.entries])
    return np.array([ends.min(), ends.max()])


def _quantity(section: Section) -> str:
    """What the axis measures."""
    if section.standardised:
        return "standardised mean: sds from the mean of all rows"
    if section.kind == MEASUREMENT:
        return "median" if section.entries[0].scale else "mean"
    level = _shared_level(section.entries)
    return f"probability of {level}" if level else section.kind


def _draw_strips(ax: Axes, section: Section, k: int, ends: Array) -> None:
    """So many lines would hide each other, so each component has the whole scale to itself."""
    for at in range(k):
        ax.axvspan(at - _STRIP / 2, at + _STRIP / 2, color="#f0f0f0", lw=0, zorder=0)
    ax.set_xlim(-0.5, k - 0.5)
    ax.set_xticks(range(0, k, k // 16 + 1))
    low, *_, high = section.entries[0].words or map(number, ends)
    tidy(ax, f"{_quantity(section)}, from {low} to {high} in each component's strip")


def _draw_scale(ax: Axes, section: Section, numbers: Array) -> None:
    first = section.entries[0]
    if section.kind != MEASUREMENT:
        ends = _ends(section, numbers)
        ax.set_xlim(*(ends + np.ptp(ends) * np.array([-0.03, 0.03])))
    if words := first.words:
        room = int(0.55 * inches_of(ax)[0] / len(words) / 0.075)
        labels = fitted(words, room, 3) if room >= 8 else fitted(words, 18, 1)
        turn = 0 if room >= 8 else 90
        ax.set_xticks(range(1, len(words) + 1), labels, size="small", rotation=turn)
        ax.tick_params("x", labeltop=False)
        add_fallbacks(ax.get_xticklabels())
    elif section.kind == ANSWER:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    elif section.standardised:
        ax.axvline(0, color="grey", lw=0.8, zorder=0)
    elif first.scale and suits_logarithms(numbers[0].ravel()):
        make_logarithmic(ax, "x")
    tidy(ax, _quantity(section))


def plot_profile(
    model: Mixture, rows: Rows, path: FilePath | None, ax: Axes | None, intervals: Intervals | None
) -> Figure:
    """A section for each kind of column, one above the other."""
    profile = Profile(model, rows, intervals)
    if not (sections := profile.sections):
        raise DataError(f"a {model.family.label()} mixture has no profile; use plot()")
    heights = np.array([max(layout_of(profile, one).height, 0.6) for one in sections])
    if ax is None:
        height = heights.sum() + _BETWEEN * (len(sections) - 1) + AROUND + 0.25 * (model.k // 3)
        figure = new_figure((7, height), shown=path is None)
        grid = figure.add_gridspec(len(sections), height_ratios=heights)
        axes = [figure.add_subplot(grid[at]) for at in range(len(sections))]
    else:
        axes = [ax] if len(sections) == 1 else _divided(ax, heights)
    for section, one in zip(sections, axes, strict=True):
        draw_section(profile, section, one)
    if profile.left_out:
        remark(axes[0], f"Not shown: {listed(profile.left_out, 4)}")
    legend_outside(axes[0], model, profile=True)
    return save(figure_of(axes[0]), path)


def _divided(ax: Axes, heights: Array) -> list[Axes]:
    """Axes inside the user's, which are hidden."""
    ax.set_axis_off()
    gap = min(_BETWEEN / inches_of(ax)[1], 0.5 / len(heights))
    heights = heights / heights.sum() * (1 - gap * (len(heights) - 1))
    feet = 1 + gap - (heights + gap).cumsum()
    return [ax.inset_axes((0, foot, 1, part)) for foot, part in zip(feet, heights, strict=True)]
