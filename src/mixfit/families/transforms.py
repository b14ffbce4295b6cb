"""Unconstrained coordinates around one run's parameter, in which its information is measured.

A coordinate of one changes a component's density by about a factor of e.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils import Array

STEP_SIZE = 2.0**-12  # small enough for differences

# From the score in a moved parameter (runs, k, ...) to the gradient in the coordinates.
JacobianProduct = Callable[[Array], Array]


class Transform(NamedTuple):
    size: int
    move: Callable[[Array], tuple[Array, JacobianProduct]]  # by steps (runs, size)
    step_size: float = STEP_SIZE


def exact(units: Array) -> Array:
    """The nearest powers of two, which add to a large number without rounding."""
    return np.exp2(np.log2(units).round())


def log_ratios(base: Array, free: Array) -> Transform:
    """Against the greatest, among the `free` numbers that add up along the last axis."""
    greatest = np.arange(base.shape[-1]) == (base[0] * free).argmax(axis=-1)[..., None]
    moving = free & ~greatest
    room = (base * free).sum(axis=-1, keepdims=True)

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        part = (base * free).repeat(len(steps), axis=0)
        part[:, moving] *= np.exp(steps)
        part /= part.sum(axis=-1, keepdims=True) + 1e-300

        def product(score: Array) -> Array:
            by_log = np.where(part > 0, part * score, 0)
            return (room * (by_log - part * by_log.sum(axis=-1, keepdims=True)))[:, moving]

        return np.where(free, room * part, base), product

    return Transform(int(moving.sum()), move)


def along(base: Array, directions: Array, free: Array) -> Transform:
    """For each `free` component (k,), steps along the rows of its `directions` (k, m, p)."""
    directions = directions[free]

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        def product(score: Array) -> Array:
            return np.einsum("rcj,cij->rci", score[:, free], directions).reshape(steps.shape)

        moved = base.repeat(len(steps), axis=0)
        by_component = steps.reshape(len(steps), *directions.shape[:2])
        moved[:, free] += np.einsum("rci,cij->rcj", by_component, directions)
        return moved, product

    return Transform(len(directions) * directions.shape[1], move)
