"""Regression lines, and weights that follow covariates, along one term of a formula."""

import numpy as np
from matplotlib.axes import Axes

from .._utils.arrays import Array
from ..data.rows import Rows
from ..families.composite.pieces import Piece
from ..mixture import Mixture
from .readings import predicted
from .style import colours_of, draw_points, some_values, tidy


def draw_lines(model: Mixture, rows: Rows, piece: Piece, ax: Axes) -> None:
    family = piece.family
    values = some_values(rows)
    palette = colours_of(model)
    own = piece.of(values)
    term, path = _along(ax, piece, own[:, 2:], family.parsed.response_name)
    x = own[:, 2 + term] + family.origin[term]
    y = own[:, 0] / own[:, 1]
    draw_points(ax, x, y, palette[predicted(model, values, "label")])
    each = family.distributions(piece.parameters, np.c_[np.ones((len(path), 2)), path])
    limits, along = ax.get_ylim(), path[:, term] + family.origin[term]
    for mean, sd, colour in zip(each.mean().T, each.std().T, palette, strict=False):
        ax.plot(along, mean, color=colour, lw=2)
        if not family.discrete:
            ax.fill_between(
                along, mean - 1.96 * sd, mean + 1.96 * sd, color=colour, alpha=0.1, lw=0
            )
    ax.set_ylim(limits)
    if np.nanmax(np.abs(own[:, 1] - 1)):
        ax.set_ylabel(f"{ax.get_ylabel()} / {family.kind.option}")


def draw_weights(model: Mixture, rows: Rows, piece: Piece, ax: Axes) -> None:
    term, path = _along(ax, piece, piece.of(some_values(rows))[:, 1:], "chance of each component")
    columns = Rows(np.c_[np.ones(len(path)), path]).columns
    chances = piece.family.chances(piece.parameters, columns)[0][0, :, : len(path)]
    for chance, colour in zip(chances, colours_of(model), strict=True):
        x = path[:, term] + piece.family.origin[term]
        ax.plot(x, chance, color=colour, lw=2, marker="o" * (len(x) < 10))
    ax.set_ylim(0, 1)


def _along(ax: Axes, piece: Piece, design: Array, height: str) -> tuple[int, Array]:
    """The first term with many values, and rows of the matrix in its order.

    Where the formula has several columns, the other terms are held at their average.
    """
    family = piece.family
    term = int(np.argmax([min(len(np.unique(column)), 10) for column in design.T]))
    path = design[np.unique(design[:, term], return_index=True)[1]]
    if len(family.parsed.variables) > 1:
        path = np.where(np.arange(design.shape[1]) == term, path, design.mean(axis=0))
        ax.set_title("Other terms at their average", fontsize="small", loc="left")
    tidy(ax, family.terms[term], height)
    return term, path
