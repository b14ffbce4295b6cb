"""What all the pictures share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._utils import Array, DataError, printable
from ..data import Rows, sampling
from ..inference.summary import component_names
from ..io.writing import FilePath, replacing
from ..mixture import Mixture

INK, DATA = "#222222", "#d0d0d0"

# Okabe and Ito's colours, which colour-blind readers can tell apart, then three of Paul Tol's.
_PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
_PALETTE += ["#332288", "#999933", "#882255"]
_LONGEST_LABEL = 64
_EXTRA = "#777777"
_MOST_POINTS, _MOST_IN_LEGEND = 4000, 12


def colours(k: int) -> Array:
    if k <= len(_PALETTE):
        return to_rgba_array(_PALETTE[:k])
    return colormaps["viridis"](np.linspace(0, 0.95, k))


def colours_of(model: Mixture) -> Array:
    """An extra component is grey."""
    return to_rgba_array([*colours(model.k), *[_EXTRA] * len(model.lowered.extras)])


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    text = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 16]}…{text[-15:]}"
    return printable(text).replace("$", r"\$")


def new_figure(size: tuple[float, float], shown: bool) -> Figure:
    """A figure that pyplot can show, or one that is only for saving."""
    if not shown:
        return Figure(size, layout="constrained")
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def figure_of(ax: Any) -> Figure:
    return ax.figure.figure  # through a subfigure, if there is one


def on_axes(draw: Callable[[Axes], object], path: FilePath | None, ax: Axes | None) -> Figure:
    """Draw on the user's axes, or in a new figure. With `path`, also save it."""
    ax = ax or new_figure((7, 4.6), shown=path is None).subplots()
    draw(ax)
    return save(figure_of(ax), path)


def tidy(ax: Axes, x: str = "", y: str = "") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=literal(x), ylabel=literal(y))


def remark(ax: Axes, text: str) -> None:
    ax.set_title(literal(text), fontsize="small", loc="left")


def legend(
    place: Any, model: Mixture, others: Sequence[tuple[Any, str]] = (), **options: Any
) -> None:
    entries = list(others)
    if model.k <= _MOST_IN_LEGEND:
        pairs = zip(colours_of(model), component_names(model), strict=True)
        entries = [(Line2D([], [], color=c, lw=3), literal(name)) for c, name in pairs] + entries
    if entries:
        place.legend(*zip(*entries, strict=True), frameon=False, **options)


def draw_points(ax: Axes, x: Array, y: Array, palette: Array) -> Any:
    return ax.scatter(x, y, s=np.clip(4000 / len(x), 3, 16), c=palette, alpha=0.6, lw=0)


def some_values(rows: Rows) -> Array:
    return some_rows(rows).for_kernel()[0]


def some_rows(rows: Rows, unweighted: bool = False) -> Rows:
    """Few enough rows to draw as points, chosen by weight if there are too many.

    `unweighted` ones are chosen so in any case, and are as many as the weights count.
    """
    rows, rng = rows.weighty(), np.random.default_rng(0)
    if len(rows) <= _MOST_POINTS and (rows.weights is None or not unweighted):
        return rows
    if rows.weights is None:
        return rows[np.sort(sampling.uniform(rows, _MOST_POINTS, rng))]
    count = int(min(max(rows.total_weight, len(rows)), _MOST_POINTS))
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
