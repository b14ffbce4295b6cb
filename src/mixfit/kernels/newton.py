"""Newton's direction for many small problems."""

import numpy as np
from numba.core import types

from .._utils import Array
from .jit import given, kernel


@kernel(given(2), given(3), given(2, types.bool_))
def directions(gradients: Array, curvatures: Array, free: Array) -> Array:
    """Solve curvature × step = gradient in the `free` coordinates, by L D Lᵀ.

    Pivots count by their size, so the step goes uphill even where the function curves upward.
    A coordinate that the others determine does not move.
    """
    count, p = gradients.shape
    steps, rest, pivots = np.zeros((count, p)), np.empty((p, p)), np.empty(p)
    for r in range(count):
        step = steps[r]
        for i in range(p):
            step[i] = gradients[r, i] if free[r, i] else 0.0
            for j in range(i + 1):
                rest[i, j] = curvatures[r, i, j] if free[r, i] and free[r, j] else 0.0
        for j in range(p):
            pivot = abs(rest[j, j])
            pivots[j] = pivot if pivot > 1e-14 * abs(curvatures[r, j, j]) else np.inf
            for i in range(p - 1, j, -1):
                factor = rest[i, j] / pivots[j]
                step[i] -= factor * step[j]
                for column in range(j + 1, i + 1):
                    rest[i, column] -= factor * rest[column, j]
                rest[i, j] = factor
        for j in range(p - 1, -1, -1):
            step[j] /= pivots[j]
            for i in range(j + 1, p):
                step[j] -= rest[i, j] * step[i]
    return steps
