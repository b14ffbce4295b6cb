"""Regression lines, and weights that follow covariates, along one term of a formula."""

import numpy as np
from matplotlib.axes import Axes

from .._utils import Array
from ..data import Rows
from ..data.roles.design import Design
from ..families import Regression
from ..families.pieces import Piece
from ..mixture import Mixture
from .readings import predicted
from .style import colours_of, draw_points, remark, some_values, tidy


def draw_lines(model: Mixture, rows: Rows, piece: Piece[Regression], ax: Axes) -> None:
    family, values, palette = piece.family, some_values(rows), colours_of(model)
    cells, design = piece.of(values), family.design
    term, path = _along(ax, design, cells[:, 2:], design.formula.response_name)
    x, y = cells[:, 2 + term] + design.origin[term], cells[:, 0] / cells[:, 1]
    colours = palette[predicted(model, values, "label")]
    draw_points(ax, x, y, colours)
    if piece.censoring:  # a triangle points from its limit to where the value lies
        exact, lower, upper = piece.intervals(values).T
        with np.errstate(invalid="ignore"):
            closed = np.where(np.isfinite(upper - lower), (lower + upper) / 2, np.nan)
        for marker, ends, shown in ("v", upper, lower), ("^", lower, -upper), ("s", closed, None):
            some = np.isnan(exact) & (~np.isnan(ends) if shown is None else shown == -np.inf)
            heights = ends[some] / cells[some, 1]
            ax.scatter(x[some], heights, 16, colours[some], marker=marker, alpha=0.6, lw=0)
    each = family.distributions(piece.state, np.c_[np.ones((len(path), 2)), path])
    limits, along = ax.get_ylim(), path[:, term] + design.origin[term]
    for mean, sd, colour in zip(each.mean().T, each.std().T, palette, strict=False):
        ax.plot(along, mean, color=colour, lw=2)
        if not family.role.discrete:
            band = mean - 1.96 * sd, mean + 1.96 * sd
            ax.fill_between(along, *band, color=colour, alpha=0.1, lw=0)
    ax.set_ylim(limits)
    if np.nanmax(np.abs(cells[:, 1] - 1)):
        ax.set_ylabel(f"{ax.get_ylabel()} / {family.role.size_name}")


def draw_weights(model: Mixture, rows: Rows, ax: Axes) -> None:
    design = model.family.role.designs[-1]
    matrix = some_values(rows)[:, -len(design.terms) :]
    term, path = _along(ax, design, matrix, "chance of each component")
    [weights] = model.lowered.mixing.row_weights(model.parameters, np.c_[np.ones(len(path)), path])
    for chances, colour in zip(weights, colours_of(model), strict=True):
        x = path[:, term] + design.origin[term]
        ax.plot(x, chances, color=colour, lw=2, marker="o" if len(x) < 10 else "")
    ax.set_ylim(0, 1)


def _along(ax: Axes, design: Design, matrix: Array, height: str) -> tuple[int, Array]:
    """The first term with many values, and rows of the matrix in its order.

    Where the formula has several columns, the other terms are held at their average.
    """
    term = int(np.argmax([min(len(np.unique(column)), 10) for column in matrix.T]))
    path = matrix[np.unique(matrix[:, term], return_index=True)[1]]
    if len(design.formula.variables) > 1:
        path = np.where(np.arange(matrix.shape[1]) == term, path, matrix.mean(axis=0))
        remark(ax, "Other terms at their average")
    tidy(ax, design.terms[term], height)
    return term, path
