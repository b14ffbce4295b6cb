"""Where a parameter may lie, and the coordinate in which it is free."""

from dataclasses import dataclass
from math import inf

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError


@dataclass(frozen=True)
class Range:
    low: float = -inf
    high: float = inf
    closed: bool = False  # the ends belong to it
    least: float = -inf  # estimates go no further than these two
    most: float = inf
    collapses: bool = False  # and a component that reaches either has collapsed
    adds_to_one: bool = False  # along the last axis

    def free(self, x: Array) -> Array:
        """The identity, a logarithm or a logit."""
        if self.high == inf:
            return x if self.low == -inf else np.log(x - self.low)
        return -np.log((self.high - x) / (1 if self.low == -inf else x - self.low))

    def bound(self, u: Array) -> Array:
        """The inverse of `free`."""
        if self.high == inf:
            return u if self.low == -inf else self.low + np.exp(u)
        if self.low == -inf:
            return self.high - np.exp(-u)
        return self.low + (self.high - self.low) / (1 + np.exp(-u))

    def slope(self, x: Array) -> Array:
        """The derivative of `bound`, at the value that it gives."""
        if self.high == inf:
            return np.ones(x.shape) if self.low == -inf else x - self.low
        return (self.high - x) * (
            1 if self.low == -inf else (x - self.low) / (self.high - self.low)
        )

    def limited(self, x: Array, old: Array) -> Array:
        """A new estimate within the limits, or no further outside them than the old one."""
        return np.minimum(np.maximum(x, np.minimum(self.least, old)), np.maximum(self.most, old))

    def restrained(self, x: Array, near: Array) -> Array:
        """A leap from `near` that goes at most nine tenths of the way to an end.

        EM could never leave an end that it reached by mistake.
        """
        inside = x
        if self.low > -inf:
            inside = np.maximum(inside, self.low + (near - self.low) / 10)
        if self.high < inf and not self.adds_to_one:
            inside = np.minimum(inside, self.high - (self.high - near) / 10)
        if self.adds_to_one:
            moved = (x != near).any(axis=-1, keepdims=True)
            return np.where(moved, inside / inside.sum(axis=-1, keepdims=True), near)
        return self.limited(inside, near)

    def checked(self, name: str, x: Array) -> Array:
        inside = (x > self.low) & (x < self.high)
        if self.closed:
            inside |= (x == self.low) | (x == self.high)
        if not inside.all():
            ends = f"lie between {self.low:g} and {self.high:g}"
            if self.high == inf:
                ends = f"be {'at least' if self.closed else 'above'} {self.low:g}"
            raise DataError(f"{name} must {ends}, not {x[~inside][0]:g}")
        if self.adds_to_one:
            sums = x.sum(axis=-1, keepdims=True)
            excess = np.abs(sums - 1)
            if excess.max() > 1e-6:
                raise DataError(f"{name} must add to 1, not {sums.flat[excess.argmax()]:.8g}")
            return x if excess.max() < 1e-12 else x / sums  # a saved model keeps its bits
        return x


REAL = Range()
POSITIVE = Range(0, least=1e-150, most=1e150, collapses=True)
PROBABILITY = Range(0, 1, closed=True)
SHARES = Range(0, 1, closed=True, adds_to_one=True)
