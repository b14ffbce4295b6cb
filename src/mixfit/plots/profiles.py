"""Each component's probability of each level: the profile of a latent class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ..data.roles.answers import Answers
from ..families.pieces import Piece
from ..mixture import Mixture
from .readings import probabilities
from .style import colours_of, literal, remark, tidy

_APART = 1.25  # between the starts of two components' bars
_MOST_LEVELS, _LONGEST_LABEL = 30, 32


def draw_profiles(model: Mixture, piece: Piece, ax: Axes) -> None:
    """A column of bars for each. Of many levels, those in which the components differ most."""
    labels, chances = probabilities(piece)
    shown = np.sort(np.argsort(-np.ptp(chances, axis=0), kind="stable")[:_MOST_LEVELS])
    items = np.zeros(len(labels))
    if type(role := piece.family.role) is Answers:  # the levels of one item stand together
        items = np.repeat(range(len(role.levels)), list(map(len, role.levels)))
    places = np.arange(len(shown)) + 0.6 * np.r_[0, np.diff(items[shown]) > 0].cumsum()
    for component, colour in enumerate(colours_of(model)[: model.k]):
        for lengths, shade in (np.ones(len(shown)), "#eeeeee"), (chances[component, shown], colour):
            x = _APART * component + np.outer(lengths, [0, 1, 1, 0])
            y = places[:, None] + [-0.4, -0.4, 0.4, 0.4]
            ax.add_collection(PolyCollection(list(np.stack([x, y], axis=2)), color=shade, lw=0))
    names = (labels[place] for place in shown)
    cut = [name if len(name) <= _LONGEST_LABEL else f"{name[:18]}…{name[-13:]}" for name in names]
    ax.set_yticks(places, list(map(literal, cut)), fontsize="small" if len(cut) > 12 else None)
    ax.set(xlim=(-0.03, _APART * model.k), ylim=(places[-1] + 0.6, -0.6))
    ticks = np.array([0, 0.5, 1] if model.k < 6 else [0, 1])
    starts = _APART * np.arange(model.k if model.k < 10 else 1)[:, None]
    ax.set_xticks(
        (starts + ticks).ravel(), [f"{tick:g}" for tick in ticks] * len(starts), size="small"
    )
    if len(shown) < len(labels):
        remark(ax, f"The {len(shown)} most telling of {len(labels)}")
    tidy(ax, "probability")
