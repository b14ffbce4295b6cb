"""Linear algebra on each component's covariance.

Compiled because, on small data, NumPy's overhead for these few lines would exceed the pass.
Covariances are (runs, k, d, d), or (runs, k, d, 1) when diagonal.
"""

import math

import numpy as np
from numba.core import types

from .._utils import Array
from .jit import filled, given, helper, kernel

_EPSILON = float(np.finfo(float).eps)
# A variance left after regressing on the earlier columns, relative to the column's own: below
# this it is rounding error.
_SINGULAR = 1e-13
_BELOW_FLOOR, _AT_FLOOR, _ABOVE_FLOOR = range(3)
_LAST_RESORT = 3  # of the attempts to mend a singular covariance
# A shift of the mean that exceeds the variance by this factor costs three digits.
_FAR = 1e3


@kernel(given(2), given(3), given(4), given(3), given(3), given(4), given(1, types.bool_))
def moments(
    counts: Array,
    sums: Array,
    scatter: Array,
    centres: Array,
    old_means: Array,
    old_covariances: Array,
    mean_is_fixed: Array,
) -> tuple[Array, Array, bool]:
    """Each component's mean, its covariance about that mean, and whether digits were lost.

    A fixed mean must be its own centre. A component with no rows stays as it is.
    """
    runs, k, d, width = old_covariances.shape
    means = np.empty(sums.shape)
    covariances = np.empty(old_covariances.shape)
    cancelled = False
    full, shift = width > 1, np.empty(d)
    for r in range(runs):
        for c in range(k):
            count = counts[r, c]
            for i in range(d):
                shift[i] = 0.0 if mean_is_fixed[c] else sums[r, c, i] / count
                means[r, c, i] = centres[r, c, i] + shift[i] if count else old_means[r, c, i]
                for j in range(i * full + 1):
                    value = scatter[r, c, i, j] / count - shift[i] * shift[j if full else i]
                    covariances[r, c, i, j] = value if count else old_covariances[r, c, i, j]
                    if full:
                        covariances[r, c, j, i] = covariances[r, c, i, j]
                cancelled |= shift[i] ** 2 > _FAR * covariances[r, c, i, i * full]
    return means, covariances, cancelled


@helper
def eliminate(matrix: Array, j: int, lower: Array, pivot: float) -> None:
    """Move column j of a symmetric matrix's upper triangle into L, and reduce the rest."""
    source = matrix[j]
    for i in range(j + 1, len(matrix)):
        factor = lower[i, j] = source[i] / pivot
        row, known = matrix[i, i:], source[i:]
        for column in range(len(row)):
            row[column] -= factor * known[column]


@kernel(given(2))
def dependent_columns(covariance: Array) -> Array:
    """Which columns have no variance left, once the earlier ones are accounted for."""
    d, width = covariance.shape
    rest = covariance.copy()
    lower = np.empty((width, width))
    dependent = np.empty(d, np.bool_)
    for j in range(d):
        pivot = rest[j, j * (width > 1)]
        dependent[j] = not pivot > 10 * _SINGULAR * covariance[j, j * (width > 1)]
        if width > 1 and not dependent[j]:
            eliminate(rest, j, lower, pivot)
    return dependent


@helper
def _factor(covariance: Array, floors: Array, rest: Array, lower: Array, scales: Array) -> int:
    """Factor one covariance, and say where its lowest pivot lies."""
    d, full, level = len(covariance), covariance.shape[1] > 1, _ABOVE_FLOOR
    for i in range(d * full):
        for j in range(d):
            rest[i, j] = covariance[i, j]
    for j in range(d):
        variance = covariance[j, j * full]
        pivot = rest[j, j] if full else variance
        floor = max(floors[j], _SINGULAR * variance)
        if not pivot > floor / 2:
            return _BELOW_FLOOR
        if full:
            eliminate(rest, j, lower, pivot)
        scales[j], level = 1 / math.sqrt(pivot), level if pivot > 2 * floor else _AT_FLOOR
    return level


@helper
def _lift(covariance: Array, floors: Array, attempt: int) -> None:
    """Raise variances to their floors. If that was not enough, the columns are collinear.

    Then all the variances grow: mending one pivot at a time would let rounding errors compound.
    As a last resort the correlations go.
    """
    full = covariance.shape[1] > 1
    for i in range(len(covariance)):
        variance = covariance[i, i * full]
        if attempt == _LAST_RESORT or not variance > floors[i] / 2:
            for j in range(len(covariance) * full):
                covariance[i, j] = covariance[j, i] = 0
            covariance[i, i * full] = variance if floors[i] < variance < math.inf else floors[i]
        elif attempt:
            covariance[i, i] += floors[i] + _SINGULAR * 100.0**attempt * variance


@kernel(given(2), given(3), filled(4))
def factorize(
    weights: Array, means: Array, covariances: Array
) -> tuple[Array, Array, Array, Array]:
    """Factor as L D Lᵀ, first raising in place any variance that rounding cannot tell from zero.

    Returns log(weight × normalising constant), D^(-1/2), L, and which components are at the floor.
    The floor follows each component's own mean, so that a distant group cannot raise it. For a
    mean of zero, a far smaller floor comes from the data's overall size. There is slack on both
    sides of the floor, so that a second call changes nothing.
    """
    runs, k, d, width = covariances.shape
    full = width > 1
    offsets, scales = np.empty((runs, k)), np.zeros((runs, k, d))
    lower = np.zeros((runs, k, d * full, d * full))
    floored = np.zeros((runs, k), np.bool_)
    rest, overall, floors = np.empty((d, width)), np.empty(d), np.empty(d)
    for r in range(runs):
        overall.fill(0)
        for c in range(k):
            for j in range(d):
                overall[j] += (means[r, c, j] ** 2 + covariances[r, c, j, j * full]) / k
        for j in range(d):
            overall[j] = max(_EPSILON**4 * (overall[j] if overall[j] > 0 else 1.0), 1e-300)
        for c in range(k):
            for j in range(d):
                floors[j] = max((4 * _EPSILON * means[r, c, j]) ** 2, overall[j])
            for attempt in range(_LAST_RESORT + 2):
                level = _factor(covariances[r, c], floors, rest, lower[r, c], scales[r, c])
                floored[r, c] |= level != _ABOVE_FLOOR
                if level != _BELOW_FLOOR:
                    break
                _lift(covariances[r, c], floors, attempt)
            offset, product = math.log(weights[r, c]) - d / 2 * math.log(2 * math.pi), 1.0
            for j in range(d):
                product *= scales[r, c, j]
                if not 1e-100 < product < 1e100:  # one logarithm for many columns
                    offset, product = offset + math.log(product), 1.0
            offsets[r, c] = offset + math.log(product)
    return offsets, scales, lower, floored


@helper
def _subtract_rows(matrix: Array, target: int, factors: Array, start: int, stop: int) -> None:
    """Subtract these rows, times their factors, from another. Four at a time saves on stores."""
    row = matrix[target]
    for j in range(start, stop - 3, 4):
        a, b, c, d = matrix[j], matrix[j + 1], matrix[j + 2], matrix[j + 3]
        p, q, r, s = factors[j], factors[j + 1], factors[j + 2], factors[j + 3]
        for column in range(len(row)):
            row[column] -= p * a[column] + q * b[column] + r * c[column] + s * d[column]
    for j in range(stop - (stop - start) % 4, stop):
        for column in range(len(row)):
            row[column] -= factors[j] * matrix[j, column]


@helper
def _scale_rows(matrix: Array, scales: Array) -> None:
    for i in range(len(scales)):
        for column in range(matrix.shape[1]):
            matrix[i, column] *= scales[i]


@helper
def _whiten(lower: Array, scales: Array, matrix: Array) -> None:
    for i in range(len(lower)):
        _subtract_rows(matrix, i, lower[i], np.intp(0), i)
    _scale_rows(matrix, scales)


@helper
def solve(lower: Array, scales: Array, matrix: Array) -> None:
    """Multiply `matrix` by the inverse covariance, in place."""
    _whiten(lower, scales, matrix)
    _scale_rows(matrix, scales)
    for j in range(len(lower) - 2, -1, -1):
        _subtract_rows(matrix, j, lower[:, j], j + 1, len(lower))


@kernel(given(2), given(3))
def whiteners(scales: Array, lower: Array) -> Array:
    """D^(-1/2) L⁻¹ for each component of one run."""
    matrices = np.zeros(lower.shape)
    for c in range(len(lower)):
        for i in range(lower.shape[1]):
            matrices[c, i, i] = 1
        _whiten(lower[c], scales[c], matrices[c])
    return matrices


@kernel(given(2), given(3), given(4), given(3), given(4))
def score(
    counts: Array, shifts: Array, changes: Array, scales: Array, lower: Array
) -> tuple[Array, Array]:
    """The gradients n Σ⁻¹ δ for the means and ½ n Σ⁻¹ (Δ + δ δᵀ) Σ⁻¹ for the covariances.

    δ and Δ are the M-step's `shifts` of the means and `changes` to the covariances.
    """
    runs, k, d, width = changes.shape
    full = width > 1
    by_mean, by_covariance = np.empty((runs, k, d, 1)), np.empty(changes.shape)
    for r in range(runs):
        for c in range(k):
            gradient, shift = by_covariance[r, c], shifts[r, c]
            for i in range(d):
                by_mean[r, c, i, 0] = counts[r, c] * shift[i]
                for j in range(width):
                    change = changes[r, c, i, j] + shift[i] * shift[j if full else i]
                    gradient[i, j] = counts[r, c] * change / 2
            solve(lower[r, c], scales[r, c], by_mean[r, c])
            solve(lower[r, c], scales[r, c], gradient)
            for i in range(d * full):
                for j in range(i):
                    gradient[i, j], gradient[j, i] = gradient[j, i], gradient[i, j]
            solve(lower[r, c], scales[r, c], gradient)
    return by_mean, by_covariance
