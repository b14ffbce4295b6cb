"""What all the pictures share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator

from .._utils import Array, DataError
from ..data import Rows, sampling
from ..inference.summary import component_names
from ..io.writing import FilePath, replacing
from ..mixture import Mixture
from .fitted import MOST_POINTS, FittedRows
from .fonts import add_fallbacks
from .names import fitted, width, wrapped

INK, DATA = "#222222", "#d0d0d0"
AROUND = 1.7  # inches above and below a panel, for its remarks, its scale and a short legend

# Okabe and Ito's colours, which colour-blind readers can tell apart, then three of Paul Tol's.
_PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
_PALETTE += ["#332288", "#999933", "#882255"]
_MARKERS = "osD^vPX<>"
_LETTER, _SMALL_LETTER = 0.088, 0.072  # inches, on the wide side of average
_EXTRA = "#777777"
_MOST_IN_LEGEND = 12


class _Own(Figure):
    """A figure that mixfit made, and so may enlarge."""


def colours(k: int) -> Array:
    if k <= len(_PALETTE):
        return to_rgba_array(_PALETTE[:k])
    return colormaps["viridis"](np.linspace(0, 0.95, k))


def colours_of(model: Mixture) -> Array:
    """An extra component is grey."""
    return to_rgba_array([*colours(model.k), *[_EXTRA] * len(model.lowered.extras)])


def marker_of(component: int) -> str:
    return _MARKERS[component % len(_MARKERS)]


def new_figure(size: tuple[float, float], shown: bool) -> Figure:
    """A figure that pyplot can show, or one that is only for saving."""
    if not shown:
        return _Own(size, layout="constrained")
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained", FigureClass=_Own)


def figure_of(ax: Any) -> Figure:
    return ax.figure.figure  # through a subfigure, if there is one


def on_axes(draw: Callable[[Axes], object], path: FilePath | None, ax: Axes | None) -> Figure:
    """Draw on the user's axes, or in a new figure. With `path`, also save it."""
    ax = ax or new_figure((7, 4.6), shown=path is None).subplots()
    draw(ax)
    return save(figure_of(ax), path)


def inches_of(ax: Axes) -> tuple[float, float]:
    """The width and height of its cell in the figure, labels included, whatever the layout does."""
    figure, spec = figure_of(ax), ax.get_subplotspec()
    if spec is None or not isinstance(figure, _Own):
        return ax.bbox.width / figure.dpi, ax.bbox.height / figure.dpi
    down, across = spec.get_gridspec().get_geometry()
    whole = ax.figure.bbox
    return (
        whole.width / figure.dpi * len(spec.colspan) / across,
        whole.height / figure.dpi * len(spec.rowspan) / down,
    )


def make_room(ax: Axes, inches: float, k: int, shrink: bool = False) -> float:
    """Resize a figure of ours for axes of this height. Returns the height that may be used."""
    if not isinstance(figure := figure_of(ax), _Own):
        return inches_of(ax)[1]
    least = 0 if shrink and len(figure.axes) == 1 else figure.get_figheight()
    figure.set_figheight(max(least, inches + AROUND + 0.25 * (k // 3)))
    return np.inf


def tidy(ax: Axes, x: str = "", y: str = "") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    across, down = inches_of(ax)
    room = _usable(ax, across) / _LETTER, 0.75 * down / _LETTER
    ax.set(xlabel=wrapped(x, int(room[0]), 3), ylabel=wrapped(y, int(room[1]), 3))
    add_fallbacks([ax.xaxis.label, ax.yaxis.label])


def _usable(ax: Axes, across: float) -> float:
    """The width that is left beside any names down the side."""
    if not isinstance(figure_of(ax), _Own):
        return across
    named = isinstance(ax.yaxis.get_major_locator(), FixedLocator)
    longest = max((width(t.get_text()) for t in ax.get_yticklabels()), default=0) if named else 0
    return max(across - max(0.17 * across, 0.2 + _SMALL_LETTER * longest), 1)


def remark(ax: Axes, text: str) -> None:
    """Add a note above the axes, unless it is there."""
    note = wrapped(text, int(_usable(ax, inches_of(ax)[0]) / _SMALL_LETTER), 5)
    if "".join(note.split()) not in "".join((before := ax.get_title("left")).split()):
        add_fallbacks([ax.set_title(f"{before}\n{note}".strip(), fontsize="small", loc="left")])


def legend(
    place: Any,
    model: Mixture,
    others: Sequence[tuple[Any, str]] = (),
    profile: bool = False,
    **options: Any,
) -> None:
    """That of a `profile` has each component's marker and weight."""
    entries = []
    if model.k <= _MOST_IN_LEGEND or profile:
        names, palette = fitted(component_names(model), 24), colours_of(model)
        for at, name in enumerate(names[: model.k] if profile else names):
            look: dict[str, Any] = {"marker": marker_of(at), "lw": 1.4} if profile else {"lw": 3}
            weight = f" ({model.weights[at]:.{0 if model.weights[at] > 0.01 else 2}%})"
            entries.append(
                (Line2D([], [], color=palette[at], **look), name + weight if profile else name)
            )
    if not (entries := [*entries, *others]):
        return
    if "ncols" in options:
        letter = _SMALL_LETTER if options.get("fontsize") == "small" else _LETTER
        key = 6 if "columnspacing" in options else 9  # letters, for the line and the gaps
        each = letter * (max(width(name) for _, name in entries) + key)
        options["ncols"] = int(
            np.clip(figure_of(place).get_figwidth() // each, 1, options["ncols"])
        )
    add_fallbacks(place.legend(*zip(*entries, strict=True), frameon=False, **options).get_texts())


def legend_outside(
    ax: Axes, model: Mixture, others: Sequence[tuple[Any, str]] = (), profile: bool = False
) -> None:
    """Below a figure of ours, or else beside the user's axes."""
    look: dict[str, Any] = {"fontsize": "small", "columnspacing": 1, "handlelength": 1.5}
    if isinstance(figure := figure_of(ax), _Own):
        legend(figure, model, others, profile, loc="outside lower center", ncols=6, **look)
    else:
        legend(ax, model, others, profile, loc="upper left", bbox_to_anchor=(1, 1), **look)


def draw_points(ax: Axes, x: Array, y: Array, palette: Array) -> Any:
    return ax.scatter(x, y, s=np.clip(4000 / len(x), 3, 16), c=palette, alpha=0.6, lw=0)


def some_values(rows: Rows) -> Array:
    return some_rows(rows).for_kernel()[0]


def some_rows(rows: Rows, unweighted: bool = False) -> Rows:
    """Few enough rows to draw as points, chosen by weight if there are too many.

    `unweighted` ones are chosen so in any case, and are as many as the weights count.
    """
    some = _chosen(rows, unweighted)
    if isinstance(rows, FittedRows):
        return replace(rows, values=some.values, weights=some.weights, labels=some.labels)
    return some


def _chosen(rows: Rows, unweighted: bool) -> Rows:
    rows, rng = rows.weighty(), np.random.default_rng(0)
    if len(rows) <= MOST_POINTS and (rows.weights is None or not unweighted):
        return rows
    if rows.weights is None:
        return rows[np.sort(sampling.uniform(rows, MOST_POINTS, rng))]
    count = int(min(max(rows.total_weight, len(rows)), MOST_POINTS))
    counts = len(rows) <= count < rows.total_weight  # of repeated rows, so take a random sample
    quantiles = np.sort(rng.random(count)) if counts else (np.arange(count) + 0.5) / count
    chosen = rows[sampling.at_quantiles(rows, quantiles)]
    return Rows(chosen.values, None, chosen.labels)


def save(figure: Figure, path: FilePath | None) -> Figure:
    if path is not None:
        kind = Path(path).suffix[1:].lower() or "png"
        if kind not in figure.canvas.get_supported_filetypes():
            raise DataError(f"cannot save a picture as .{kind}; use .png, .svg or .pdf")
        with replacing(path) as draft:
            figure.savefig(draft, format=kind, dpi=130)
    return figure
