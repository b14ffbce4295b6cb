"""The quasi-Newton direction, from remembered steps."""

import numpy as np
from numba.core import types

from .._utils import Array
from .jit import filled, given, helper, kernel

# A point's position, gradient and position after an EM step; likewise a difference of two points.
PLACE, GRADIENT, STEPPED = range(3)
# A run's pace: the step size along its extrapolation, its direction's scale, the predicted gain.
STEP_SIZE, STRETCH, GAIN = range(3)


@helper
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _add(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@helper
def _copy(source: Array, target: Array) -> None:
    for vector in range(3):
        for i in range(source.shape[1]):
            target[vector, i] = source[vector, i]


@helper
def _direction(base: Array, memory: Array, count: int, work: Array, out: Array) -> None:
    """Limited-memory BFGS whose first guess at the inverse Hessian is the one EM implies.

    That matrix is never formed: it maps gradients to EM steps, and both are remembered. With
    all steps kept this is QN2 of Jamshidian and Jennrich (1997).
    """
    size = len(memory)
    gradient, alphas, curvatures = work[0], work[1], work[2]
    for i in range(len(out)):
        gradient[i], out[i] = base[GRADIENT, i], base[STEPPED, i] - base[PLACE, i]
    for age in range(min(count, size)):
        pair = memory[(count - 1 - age) % size]
        curvatures[age] = -_dot(pair[PLACE], pair[GRADIENT])
        alphas[age] = _dot(pair[PLACE], gradient[: len(out)]) / curvatures[age]
        _add(gradient[: len(out)], alphas[age], pair[GRADIENT])
        _add(out, alphas[age], pair[STEPPED])
        _add(out, -alphas[age], pair[PLACE])
    for age in range(min(count, size) - 1, -1, -1):
        pair = memory[(count - 1 - age) % size]
        _add(out, alphas[age] + _dot(pair[GRADIENT], out) / curvatures[age], pair[PLACE])


_STATE = filled(3), filled(4), filled(1, types.int64), filled(2), filled(2)  # `base` to `pace`


@kernel(given(3), given(1, types.bool_), *_STATE)
def update(
    point: Array, moved: Array, base: Array, memory: Array, counts: Array, extra: Array, pace: Array
) -> None:
    """Remember each run's new point if it moved there, and say where to try next.

    That is `base[STEPPED] + pace[REACH] × extra`, where `extra` extrapolates beyond the EM step.
    `counts` are the steps put into `memory`.
    """
    length = base.shape[2]
    work, change = np.empty((3, max(length, memory.shape[1]))), np.empty((3, length))
    for r in range(len(base)):
        step_size = pace[r, STEP_SIZE]
        if not moved[r]:
            pace[r, STEP_SIZE] = step_size / 4 if step_size > 0.1 else 0.0
            continue
        if step_size == 0:  # every extrapolation failed, so the remembered steps mislead
            counts[r] = 0
        _copy(point[r], change)
        for vector in range(3):
            _add(change[vector], -1.0, base[r, vector])
        _copy(point[r], base[r])
        curvature = -_dot(change[PLACE], change[GRADIENT])  # NaN at the first point
        if curvature > 0:
            _copy(change, memory[r, counts[r] % memory.shape[1]])
            counts[r] += 1
        _direction(base[r], memory[r], counts[r], work, extra[r])
        slope = _dot(base[r, GRADIENT], extra[r])
        if not 0 < slope < np.inf:
            counts[r] = 0
            _direction(base[r], memory[r], counts[r], work, extra[r])
        # Where the likelihood curves upward there is no maximum to aim at: take a longer step.
        stretch = max(2.0, 2 * pace[r, STRETCH] * step_size) if curvature < 0 else 1.0
        for i in range(length):
            extra[r, i] = stretch * extra[r, i] - (base[r, STEPPED, i] - base[r, PLACE, i])
        pace[r, STEP_SIZE] = counts[r] > 0 or stretch > 1
        pace[r, STRETCH] = stretch
        pace[r, GAIN] = slope / 2 if stretch == 1 else np.inf
