"""Free coordinates around one run's parameters, in which its information is measured.

A coordinate of one changes a component's density by about a factor of e.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .parameters import Fixed
from .ranges import Range

# From the score in a moved parameter (runs, k, ...) to the gradient in the coordinates.
JacobianProduct = Callable[[Array], Array]


class Transform(NamedTuple):
    name: str  # of the parameter
    size: int
    move: Callable[
        [Array], tuple[Array, JacobianProduct]
    ]  # by steps (runs, size), each along one coordinate
    step_size: float = 2.0**-12  # a step small enough for differences


def free_in(fixed: Fixed, name: str, base: Array) -> Array:
    """A mask, shaped as one run of `base`, of the numbers that are not fixed."""
    free = np.ones(base.shape[1:], bool)
    free[fixed.get(name, [])] = False
    return free


def exact(units: Array) -> Array:
    """The nearest powers of two, which add to a large number without rounding."""
    return np.exp2(np.log2(units).round())


def each(
    name: str, base: Array, own: Range, units: Array, free: Array, shared: bool = False
) -> Transform:
    """A coordinate for each free number, or one for them all if they are `shared`."""
    units = exact(np.broadcast_to(units, base.shape)[0][free])

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        moved = base.repeat(len(steps), axis=0)
        old = moved[:, free]
        moved[:, free] = np.where(steps == 0, old, own.bound(own.free(old) + steps * units))

        def pull(score: Array) -> Array:
            gradient = score[:, free] * own.slope(moved[:, free]) * units
            return gradient.sum(axis=1, keepdims=True) if shared else gradient

        return moved, pull

    return Transform(name, min(len(units), 1) if shared else len(units), move)


def shares(name: str, base: Array, free: Array) -> Transform:
    """Log-ratios to the greatest, among the free numbers that add up along the last axis."""
    greatest = np.arange(base.shape[-1]) == (base[0] * free).argmax(axis=-1)[..., None]
    moving = free & ~greatest
    room = (base * free).sum(axis=-1, keepdims=True)

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        part = (base * free).repeat(len(steps), axis=0)
        part[:, moving] *= np.exp(steps)
        part /= part.sum(axis=-1, keepdims=True) + 1e-300

        def pull(score: Array) -> Array:
            pulls = np.where(part > 0, part * score, 0)
            return (room * (pulls - part * pulls.sum(axis=-1, keepdims=True)))[:, moving]

        return np.where(free, room * part, base), pull

    return Transform(name, int(moving.sum()), move)


def along(name: str, base: Array, directions: Array, free: Array) -> Transform:
    """For each free component (k,), steps along the rows of its `directions` (k, p, p)."""
    directions = directions[free]

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        moved = base.repeat(len(steps), axis=0)
        own = steps.reshape(len(steps), *directions.shape[:2])
        moved[:, free] += np.einsum("rci,cij->rcj", own, directions)
        return moved, lambda s: np.einsum("rcj,cij->rci", s[:, free], directions).reshape(
            steps.shape
        )

    return Transform(name, len(directions) * base.shape[2], move)
