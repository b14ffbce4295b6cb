"""Rows of several columns as points, and each component as a contour."""

import numpy as np
from matplotlib.axes import Axes

from .._utils import Array
from ..data import Rows, standardised
from ..families.elliptical.spreads import matrices
from ..mixture import Mixture
from .readings import has_ellipses, pieces, predicted
from .style import colours_of, draw_points, remark, some_values, tidy
from .units import make_logarithmic, scales_of, suits_logarithms, to_scales, to_units

_OUTSIDE = 0.1  # the fraction of a component that its contour leaves out


class Scatter:
    """Two columns in their own units, or more on their two principal axes."""

    def __init__(self, model: Mixture, rows: Rows, place: int) -> None:
        self._values, self._place = some_values(rows), place
        piece = pieces(model)[place]
        self._points, self.names = piece.of(self._values)[:, : piece.dimension], piece.names
        self._stored = scales_of(piece, stored=True)

    def view(
        self, pair: tuple[int, int] | None = None
    ) -> tuple[Array, Array, Array | None, list[str]]:
        """The points (2, n), the axes (d, 2) and origin that give them, and the axes' names.

        A pair of columns has no origin. A projection is of the values as the rows hold them.
        """
        d = len(self.names)
        if pair or d == 2:
            chosen = list(pair or (0, 1))
            names = [self.names[column] for column in chosen]
            return to_units(self._stored, self._points).T[chosen], np.eye(d)[:, chosen], None, names
        origin, variances = Rows(self._points).moments(full=False)
        standard = standardised(self._points, np.ones(len(self._points)))
        axes = np.linalg.eigh(standard @ standard.T)[1][:, [-1, -2]]
        names = ["first principal axis", "second principal axis"]
        return axes.T @ standard, axes / np.sqrt(np.where(variances, variances, 1)), origin, names

    @np.errstate(all="ignore")
    def ellipses(self, model: Mixture, axes: Array, origin: Array | None) -> Array:
        """(k, 2, points): the rim of each component's ellipsoid, as seen along these axes.

        It is an ellipse on the parameters' scales, and bends on the way to the picture's.
        """
        piece = pieces(model)[self._place]
        state, scales = piece.state, scales_of(piece)
        means, covariances = state["means"][0], matrices(state["covariances"][0])
        radii = -2 * np.log(_OUTSIDE)
        if "dfs" in state:
            radii = state["dfs"][0] * np.expm1(radii / state["dfs"][0])
        slopes = np.ones(means.shape)  # of the stored values in the parameters' own, at the means
        for j, (own, stored) in enumerate(zip(scales, self._stored, strict=True)):
            if own and stored and origin is not None:
                at = stored.forward(own.inverse(means[:, j]))
                slopes[:, j] = np.nan_to_num(
                    np.exp(stored.log_slope(at) - own.log_slope(means[:, j])), nan=1, posinf=1
                )
        local = slopes[..., None] * axes
        variances, directions = np.linalg.eigh(local.mT @ covariances @ local)
        lengths = np.sqrt(np.where(variances > 0, radii / variances, 0))
        angles = np.linspace(0, 2 * np.pi, 200)
        reach = covariances @ local @ (directions * lengths[:, None])
        cells = to_units(scales, means[:, None] + (reach @ [np.cos(angles), np.sin(angles)]).mT)
        # A power gives only part of the real line, and the rest of a contour has no place.
        cells[(cells <= 0) & [scale is not None for scale in scales]] = np.nan
        if origin is None:
            return cells[..., axes.argmax(axis=0)].mT
        return ((to_scales(self._stored, cells) - origin) @ axes).mT

    def draw(self, model: Mixture, ax: Axes, pair: tuple[int, int] | None = None) -> None:
        points, axes, origin, names = self.view(pair)
        palette, bent = colours_of(model), any(self._stored)
        if origin is None:
            for which, cells, column in zip("xy", points, axes.argmax(axis=0), strict=True):
                if self._stored[column] and suits_logarithms(cells):
                    make_logarithmic(ax, which)
        else:
            how = "transformed and standardised" if bent else "standardised"
            remark(ax, f"{len(self.names)} columns, {how}")
        draw_points(ax, points[0], points[1], palette[predicted(model, self._values, "label")])
        if has_ellipses(pieces(model)[self._place]):
            for ellipse, colour in zip(self.ellipses(model, axes, origin), palette, strict=False):
                ax.plot(*(_near(ellipse, points) if bent else ellipse), color=colour, lw=1.5)
        tidy(ax, *names)


def _near(contour: Array, points: Array) -> Array:
    """Without any part that a transform throws so far off that it would squeeze the points."""
    low, high = np.fmin.reduce(points, axis=1)[:, None], np.fmax.reduce(points, axis=1)[:, None]
    least = np.where(low > 0, low / 10, 2 * low - high)
    return np.where((contour < least) | (contour > 2 * high - low), np.nan, contour)
