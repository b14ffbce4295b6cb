"""Text and numbers as people read them."""

import math
import unicodedata

import numpy as np

from .arrays import Array

_JOINERS = "\u200c\u200d"  # Persian and Indic words are spelled with them
_ROUNDING = 1e-10  # relative


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else repr(c)[1:-1]
        for c in text
    )


def width(text: str) -> int:
    """In a terminal, where a Chinese character takes two places and an accent none."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _decimals(size: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(size)), 0)


def number(value: float, digits: int = 4, decimals: int = 0) -> str:
    """With at least so many digits and decimals. Only an extreme value gets an exponent."""
    if not value:
        return f"{0:.{decimals}f}"
    if not (1e-4 <= abs(value) < 1e12 or 10.0**-decimals <= abs(value) < 1):
        return f"{value:.{max(digits, 3)}g}"
    return f"{value:.{max(decimals, _decimals(abs(value), digits))}f}"


def shared_decimals(values: Array, detail: float | None = None) -> int:
    """Enough to show four digits of `detail`.

    By default that is the largest value, or ten times their range if that is less.
    """
    values = values[np.isfinite(values)]
    if not (largest := np.abs(values).max(initial=0)):
        return 3
    detail = detail or min(largest, 10 * np.ptp(values))
    if not 10 * _ROUNDING * largest < detail < np.inf:  # they differ only by rounding
        detail = largest
    return min(_decimals(detail, 4), 8) if largest >= 1e-4 else 0


def aligned(values: Array, detail: float | None = None) -> list[str]:
    """With their `shared_decimals`, and more for a small one that those would round away."""
    decimals = shared_decimals(values, detail)
    values = np.where(np.abs(values) < _ROUNDING * np.median(np.abs(values)), 0, values)
    return [number(value, 2 if abs(value) < 1 else 3, decimals) for value in values]


def fractions(values: Array, detail: float | None = None) -> list[str]:
    """Probabilities or correlations: four decimals at most, unless all are small and positive."""
    small = values.min() > 0 and 1e-12 < values.max() < 0.01
    if small and values.max() < 1e-4:
        return [number(value, 3) for value in values]
    decimals = shared_decimals(values, detail) if values.max() > 1e-12 or values.min() < 0 else 4
    decimals = decimals if small else min(decimals or 4, 4)
    return [f"{round(value, decimals) + 0.0:.{decimals}f}" for value in values]


def percent(fraction: float) -> str:
    """Never 0% or 100% for what is only near that."""
    if 5e-5 < fraction < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 - 5e-5 else f"{fraction:.0%}"
