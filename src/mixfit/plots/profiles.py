"""Each component's probability of each level: the profile of a latent class."""

import numpy as np
from matplotlib.axes import Axes

from ..families import Categorical
from ..families.pieces import Piece
from ..mixture import Mixture
from .style import colours_of, literal, tidy

_MOST_LEVELS, _LONGEST_LABEL = 30, 32


def draw_profiles(model: Mixture, piece: Piece, ax: Axes) -> None:
    """Of many levels, those in which the components differ most."""
    [(_, labels, [chances], _)] = piece.family.quantities(piece.parameters)
    shown = np.sort(np.argsort(-np.ptp(chances, axis=0), kind="stable")[:_MOST_LEVELS])
    items = np.zeros(len(labels))
    if type(piece.family) is Categorical:  # a line joins only the levels of one item
        items = np.repeat(range(len(piece.family.levels)), list(map(len, piece.family.levels)))
    breaks = np.flatnonzero(np.diff(items[shown])) + 1
    places = np.arange(len(shown)) + 0.6 * np.r_[0, np.diff(items[shown]) > 0].cumsum()
    shifts = (np.arange(model.k) - (model.k - 1) / 2) * min(
        0.1, 0.6 / model.k
    )  # so that none hides another
    for own, shift, colour in zip(chances[:, shown], shifts, colours_of(model), strict=False):
        x, y = np.insert(own, breaks, np.nan), np.insert(places, breaks, np.nan)
        ax.plot(x, y + shift, color=colour, lw=1, alpha=0.5)
        ax.plot(x, y + shift, "o", color=colour, ms=4.5)
    names = (labels[place] for place in shown)
    cut = [name if len(name) <= _LONGEST_LABEL else f"{name[:18]}…{name[-13:]}" for name in names]
    ax.set_yticks(places, list(map(literal, cut)), fontsize="small" if len(cut) > 12 else None)
    ax.set(xlim=(-0.03, 1.03), ylim=(places[-1] + 0.6, -0.6))
    ax.grid(axis="y", color="#eeeeee")
    if len(shown) < len(labels):
        ax.set_title(
            f"The {len(shown)} most telling of {len(labels)}", fontsize="small", loc="left"
        )
    tidy(ax, "probability")
