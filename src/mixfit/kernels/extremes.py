"""Each column's range, in one pass where NumPy takes two."""

from .._utils import Array
from .jit import filled, given, kernel


@kernel(given(2), filled(1), filled(1))
def widen(rows: Array, lows: Array, highs: Array) -> None:
    """Extend each column's range to cover these rows. A NaN stays in its column's `lows`."""
    for t in range(len(rows)):
        for j in range(rows.shape[1]):
            x, low, high = rows[t, j], lows[j], highs[j]
            lows[j] = x if (x < low) | (x != x) else low
            highs[j] = x if x > high else high
