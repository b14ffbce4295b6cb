"""The candidates of a selection."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..io.writing import FilePath
from ..mixture import Mixture
from .fonts import add_fallbacks
from .names import wrapped
from .style import INK, colours, figure_of, new_figure, save, tidy

_NAMED = 6  # families; the rest are grey


def plot_selection(
    behind: Sequence[tuple[Mixture, float]], criterion: str, path: FilePath | None, ax: Axes | None
) -> Figure:
    """`behind` has each model's distance from the best, which comes first.

    The scale is linear near the best, where differences decide, and logarithmic beyond.
    """
    ax = ax or new_figure((7.5, 4.6), shown=path is None).subplots()
    ks = sorted(model.k for model, _ in behind)
    lines: dict[str, dict[int, float]] = defaultdict(dict)
    for model, distance in behind:
        lines[model.family.label()][model.k] = distance
    # Words that every label has tell nothing.
    common = set.intersection(*(set(label.split()) for label in lines)) if len(lines) > 1 else set()
    for place, (whole, points) in enumerate(lines.items()):
        label = " ".join(word for word in whole.split() if word not in common) or whole
        label = wrapped(label, 22, 3)
        named, label = place < _NAMED, label if len(lines) > 1 else ""
        ax.plot(
            *zip(*sorted(points.items()), strict=True),
            marker="o",
            ms=4 if named else 2,
            color=colours(_NAMED)[place] if named else "#c4c4c4",
            lw=1.6 if named else 0.8,
            zorder=20 - place,
            label=label if named else "others" if place == _NAMED else None,
        )
    ax.plot(behind[0][0].k, 0, "o", ms=12, mfc="none", color=INK, zorder=21, label="chosen")
    ax.set_yscale("symlog", linthresh=10)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set(
        ylim=(-1, max(12, 1.3 * max(distance for _, distance in behind))),
        xlim=(ks[0] - 0.3, ks[-1] + 0.3),
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    tidy(ax, "components (k)", f"{criterion} above the best")
    add_fallbacks(ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1)).get_texts())
    return save(figure_of(ax), path)
