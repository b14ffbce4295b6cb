"""Rows of several columns as points, and each component as an ellipse."""

import numpy as np
from matplotlib.axes import Axes

from .._utils import Array
from ..data import Rows, standardised
from ..families.elliptical.spreads import matrices
from ..mixture import Mixture
from .readings import has_ellipses, pieces, predicted
from .style import colours_of, draw_points, some_values, tidy

_OUTSIDE = 0.1  # the fraction of a component that its ellipse leaves out


class Scatter:
    """Two columns as they are, or more on their two principal axes."""

    def __init__(self, model: Mixture, rows: Rows, place: int) -> None:
        self._values, self._place = some_values(rows), place
        piece = pieces(model)[place]
        self._points, self.names = piece.of(self._values)[:, : piece.dimension], piece.names

    def view(self, pair: tuple[int, int] | None = None) -> tuple[Array, Array, Array, list[str]]:
        """The points (2, n), the axes (d, 2) and origin that give them, and the axes' names."""
        d = len(self.names)
        if pair or d == 2:
            chosen = list(pair or (0, 1))
            names = [self.names[column] for column in chosen]
            return self._points.T[chosen], np.eye(d)[:, chosen], np.zeros(d), names
        origin, variances = Rows(self._points).moments(full=False)
        standard = standardised(self._points, np.ones(len(self._points)))
        axes = np.linalg.eigh(standard @ standard.T)[1][:, [-1, -2]]
        names = ["first principal axis", "second principal axis"]
        return axes.T @ standard, axes / np.sqrt(np.where(variances, variances, 1)), origin, names

    def ellipses(self, model: Mixture, axes: Array, origin: Array) -> Array:
        """(k, 2, points)."""
        state = pieces(model)[self._place].state
        radii = -2 * np.log(_OUTSIDE)
        if "dfs" in state:
            radii = state["dfs"][0] * np.expm1(radii / state["dfs"][0])
        variances, directions = np.linalg.eigh(axes.T @ matrices(state["covariances"][0]) @ axes)
        angles = np.linspace(0, 2 * np.pi, 100)
        reach = directions * np.sqrt(radii * variances.clip(0))[:, None]
        centres = (state["means"][0] - origin) @ axes
        return centres[..., None] + reach @ [np.cos(angles), np.sin(angles)]

    def draw(self, model: Mixture, ax: Axes, pair: tuple[int, int] | None = None) -> None:
        points, axes, origin, names = self.view(pair)
        palette = colours_of(model)
        draw_points(ax, points[0], points[1], palette[predicted(model, self._values, "label")])
        if has_ellipses(pieces(model)[self._place]):
            for ellipse, colour in zip(self.ellipses(model, axes, origin), palette, strict=False):
                ax.plot(*ellipse, color=colour, lw=1.5)
        tidy(ax, *names)
