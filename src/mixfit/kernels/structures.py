"""The M-steps of covariance structures that need determinants or an inner iteration.

Each takes the unconstrained covariances `free`, which must be positive definite, and their counts.
"""

import math

import numpy as np
from numba.core import types

from .._utils import Array
from .covariance import eliminate, solve
from .jit import allocating, given, helper, kernel

_MOST_ROUNDS = 500
# Rotating many axes to convergence takes seconds. Every round gains, so the next M-step can go on.
_MOST_ROTATION_WORK = 2**22  # rounds × components × columns³
_TOLERANCE = 1e-8  # a change this small in the estimates gains its square in log-likelihood


@helper
def _volume(matrix: Array, rest: Array, lower: Array, scales: Array) -> float:
    """The d-th root of the determinant. Leaves the factors in `lower` and `scales`."""
    d, width = matrix.shape
    for i in range(d):
        for j in range(width):
            rest[i, j] = matrix[i, j]
    logarithm = 0.0
    for j in range(d):
        pivot = max(rest[j, j * (width > 1)], 1e-16 * matrix[j, j * (width > 1)])
        if width > 1:
            eliminate(rest, j, lower, pivot)
        scales[j] = 1 / math.sqrt(pivot)
        logarithm += math.log(pivot)
    return math.exp(logarithm / d)


@allocating
def _workspace(d: int, width: int) -> tuple[Array, Array, Array]:
    side = d * (width > 1)
    return np.empty((d, width)), np.zeros((side, side)), np.empty(d)


@helper
def _scaled(source: Array, factor: float, target: Array, keep: float) -> None:
    """target = factor × source, plus target if `keep`."""
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = factor * source[i, j] + (target[i, j] if keep else 0.0)


@allocating
def _equalise(free: Array, counts: Array, out: Array) -> None:
    rest, lower, scales = _workspace(free.shape[1], free.shape[2])
    volumes, common, total = np.empty(len(free)), 0.0, 0.0
    for c in range(len(free)):
        volumes[c] = _volume(free[c], rest, lower, scales)
        common, total = common + counts[c] * volumes[c], total + counts[c]
    for c in range(len(free)):
        _scaled(free[c], common / total / volumes[c], out[c], 0.0)


@kernel(given(4), given(2))
def equal_volume(free: Array, counts: Array) -> Array:
    """Each covariance rescaled to the components' mean volume."""
    out = np.empty(free.shape)
    for r in range(len(free)):
        _equalise(free[r], counts[r], out[r])
    return out


@kernel(given(4), given(2))
def proportional(free: Array, counts: Array) -> Array:
    """Multiples of one matrix, found by alternating between the matrix and the multiples."""
    runs, k, d, width = free.shape
    out, multiples = np.empty(free.shape), np.empty(k)
    common, inverse = np.empty((d, width)), np.empty((d, width))
    rest, lower, scales = _workspace(d, width)
    for r in range(runs):
        for c in range(k):
            multiples[c] = _volume(free[r, c], rest, lower, scales)
        for _ in range(_MOST_ROUNDS):
            total = counts[r].sum()
            for c in range(k):
                _scaled(free[r, c], counts[r, c] / total / multiples[c], common, float(c))
            _volume(common, rest, lower, scales)
            inverse.fill(0)
            for j in range(d):
                inverse[j, j * (width > 1)] = 1
            solve(lower, scales, inverse)
            change = 0.0
            for c in range(k):
                trace = 0.0
                for i in range(d):
                    for j in range(width):
                        trace += inverse[i, j] * free[r, c, i, j]
                change, multiples[c] = max(change, abs(trace / d / multiples[c] - 1)), trace / d
            if not change > _TOLERANCE:
                break
        for c in range(k):
            _scaled(common, multiples[c], out[r, c], 0.0)
    return out


@helper
def _multiply(a: Array, b: Array, out: Array) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            out[i, j] = 0
        for m in range(len(a)):
            for j in range(len(a)):
                out[i, j] += a[i, m] * b[m, j]


@helper
def _rotate(matrix: Array, p: int, q: int, cos: float, sin: float) -> None:
    for j in range(matrix.shape[1]):
        a, b = matrix[p, j], matrix[q, j]
        matrix[p, j], matrix[q, j] = cos * a + sin * b, cos * b - sin * a


@helper
def _jacobi_sweep(rotated: Array, variances: Array, counts: Array, axes: Array) -> float:
    """Rotate each pair of axes to the angle that best suits these variances. Gives the gain."""
    k, d, _ = rotated.shape
    gain = 0.0
    for p in range(d):
        for q in range(p):
            # The cost of an angle θ is  −along × cos 2θ − across × sin 2θ.
            along = across = 0.0
            for c in range(k):
                contrast = counts[c] * (1 / variances[c, q, 0] - 1 / variances[c, p, 0])
                along += contrast * (rotated[c, p, p] - rotated[c, q, q]) / 2
                across += contrast * rotated[c, p, q]
            size = math.sqrt(along**2 + across**2)
            if not size > 0:
                continue
            if along > 0:
                cos = math.sqrt((1 + along / size) / 2)
                sin = across / size / (2 * cos)
            else:
                sin = math.sqrt((1 - along / size) / 2)
                cos = across / size / (2 * sin)
            gain += size * sin**2
            _rotate(axes, p, q, cos, sin)
            for c in range(k):
                _rotate(rotated[c], p, q, cos, sin)
                _rotate(rotated[c].T, p, q, cos, sin)
    return gain


@kernel(given(4), given(2), given(3), types.bool_)
def common_axes(free: Array, counts: Array, first_axes: Array, same_volume: bool) -> Array:
    """Covariances with the same eigenvectors, by alternating between these and the eigenvalues."""
    runs, k, d, _ = free.shape
    out = np.empty(free.shape)
    rotated = np.empty((k, d, d))
    variances = np.empty((k, d, 1))
    half = np.empty((d, d))
    for r in range(runs):
        axes, gain = first_axes[r].T.copy(), math.inf  # one axis a row
        for c in range(k):
            _multiply(axes, free[r, c], half)
            _multiply(axes, half.T, rotated[c])
        for rounds_left in range(min(_MOST_ROUNDS, 2 + _MOST_ROTATION_WORK // (k * d**3)), -1, -1):
            for c in range(k):
                for j in range(d):
                    variances[c, j, 0] = max(rotated[c, j, j], 1e-300)
            if same_volume:
                _equalise(variances, counts[r], variances)
            if not (gain > _TOLERANCE**2 * counts[r].sum() and rounds_left):
                break
            gain = _jacobi_sweep(rotated, variances, counts[r], axes)
        for c in range(k):
            for j in range(d):
                for i in range(d):
                    half[i, j] = axes[j, i] * variances[c, j, 0]
            _multiply(half, axes, out[r, c])
    return out
