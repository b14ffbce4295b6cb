"""Values in the user's own units, and axes that suit them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .._utils import Array
from ..data.roles.censoring import Censoring
from ..data.roles.scales import Scale
from ..families.pieces import Piece
from .readings import column_of

Scales = list[Scale | None]


def scales_of(piece: Piece, stored: bool = False) -> Scales:
    """For each modelled value, the scale of its parameters, or that on which rows hold it."""
    scales = piece.stored_scales if stored else piece.scales
    if not any(scales):
        return [None] * piece.dimension
    return [scales[column_of(piece, value)] for value in range(piece.dimension)]


def to_units(scales: Scales, values: Array) -> Array:
    """For values (..., d)."""
    return np.stack([s.inverse(y) if s else y for s, y in zip(scales, values.T, strict=True)]).T


def to_scales(scales: Scales, cells: Array) -> Array:
    return np.stack([s.forward(x) if s else x for s, x in zip(scales, cells.T, strict=True)]).T


def cells_of(piece: Piece, values: Array, value: int) -> Array:
    """One of a piece's columns as the user wrote it. A censored cell has a stand-in."""
    if role := piece.censoring:
        return role.stand_ins(piece.of(values, Censoring))[:, 0]
    cells = piece.family.role.wrapped(piece.of(values)[:, value])
    scale = scales_of(piece, stored=True)[value]
    return scale.inverse(cells.astype(float)) if scale else cells


def suits_logarithms(cells: Array) -> bool:
    """Whether they are positive, span a factor of five, and are less skewed as logarithms."""
    x = cells[np.isfinite(cells)]
    if not len(x) or not 0 < 5 * x.min() < x.max():
        return False
    plain, logs = (np.mean(((y - y.mean()) / y.std()) ** 3) for y in (x / x.max(), np.log(x)))
    return bool(plain > abs(logs))


def number(x: float, digits: int = 4) -> str:
    """Without an exponent, unless it is very large or small."""
    if 10 ** (digits - 1) <= abs(x) < 1e9:
        return f"{x:,.0f}"
    return f"{x:,.{digits}g}"


class _RoundNumbers(LogLocator):
    """As many round numbers in each decade as there is room for."""

    def tick_values(self, vmin: float, vmax: float) -> Array:  # type: ignore[override]
        room = max(self.axis.get_tick_space() * 2 // 3, 3)  # type: ignore[union-attr]
        low, high = np.log10(np.clip(sorted([vmin, vmax]), 1e-300, 1e300))
        decades = 10 ** np.arange(np.floor(low), np.ceil(high) + 1)
        for steps in [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]:
            ticks = np.outer(decades, steps).ravel()
            if len(ticks := ticks[(ticks >= 10**low) & (ticks <= 10**high)]) <= room:
                return ticks
        return ticks[:: -(-len(ticks) // room)]


def make_logarithmic(ax: Axes, which: str) -> None:
    """Turn the axis "x" or "y" logarithmic, with plain numbers at its ticks."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_locator(_RoundNumbers())
    axis.set_major_formatter(FuncFormatter(lambda x, _: number(x)))
    axis.set_minor_formatter(NullFormatter())
