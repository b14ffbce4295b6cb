"""Text and numbers as people read them."""

import math

import numpy as np

from .arrays import Array


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\u00a0" else repr(c)[1:-1] for c in text)


def aligned(values: Array, detail: float | None = None) -> list[str]:
    """With equal decimals: enough to show four digits of `detail`.

    By default that is the largest value, or ten times their range if that is less.
    """
    largest = np.abs(values).max()
    if largest and not 1e-4 <= largest < 1e12:
        return [f"{value:.4g}" for value in values]
    detail = detail or min(largest, 10 * np.ptp(values) or largest) or 1
    decimals = min(max(3 - math.floor(math.log10(max(detail, 1e-10 * largest))), 0), 8)
    return [f"{value:.{decimals}f}" for value in values]
