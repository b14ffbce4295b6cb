"""The Gaussian pass: densities, responsibilities (`resp`) and moments while a tile is in cache.

A covariance arrives as L D Lᵀ: `lower` is the unit triangle L (with no elements when covariances
are diagonal) and `scales` is D^(-1/2). Parameters have leading axes (runs, k).
"""

import numpy as np

from .._utils import Array
from .jit import given, helper, inlined, kernel
from .lanes import (
    REGISTER,
    STRIP,
    Vector,
    load_register,
    load_strip,
    register_of,
    sqrt,
    store,
    strip_of,
    total,
)
from .tiles import (
    LABELS,
    OUTPUTS,
    TILE,
    WEIGHTS,
    aligned_zeros,
    load_tile,
    new_per_row,
    new_tile,
    padded,
    report,
    respond,
    weigh,
)

# From this many columns on, the scatter is worth blocking 4 by 4.
_BLOCKED_FROM = 7

Four = tuple[Vector, Vector, Vector, Vector]


@inlined
def _diagonal_distance(x: Array, t: int, mean: Array, scales: Array) -> Vector:
    distance = strip_of(0.0)
    for j in range(len(mean)):
        z = (load_strip(x, j, t) - mean[j]) * scales[j]
        distance += z * z
    return distance


@inlined
def full_distance(x: Array, t: int, mean: Array, scales: Array, lower: Array, y: Array) -> Vector:
    """Squared Mahalanobis distances of a strip: solve L y = x − mean, four columns at a time."""
    d = len(mean)
    distance = strip_of(0.0)
    odd = d % 4  # these go first, where the triangle's rows are short
    for i in range(odd):
        a = load_strip(x, i, t) - mean[i]
        for j in range(i):
            a -= load_strip(y, j, 0) * lower[i, j]
        store(y, i, 0, a)
        a *= scales[i]
        distance += a * a
    for block in range(d // 4):
        i = odd + 4 * block
        a = load_strip(x, i, t) - mean[i]
        b = load_strip(x, i + 1, t) - mean[i + 1]
        c = load_strip(x, i + 2, t) - mean[i + 2]
        e = load_strip(x, i + 3, t) - mean[i + 3]
        for j in range(i):
            known = load_strip(y, j, 0)
            a -= known * lower[i, j]
            b -= known * lower[i + 1, j]
            c -= known * lower[i + 2, j]
            e -= known * lower[i + 3, j]
        b = b - a * lower[i + 1, i]
        c = c - a * lower[i + 2, i] - b * lower[i + 2, i + 1]
        e = e - a * lower[i + 3, i] - b * lower[i + 3, i + 1] - c * lower[i + 3, i + 2]
        store(y, i, 0, a)
        store(y, i + 1, 0, b)
        store(y, i + 2, 0, c)
        store(y, i + 3, 0, e)
        a, b, c, e = a * scales[i], b * scales[i + 1], c * scales[i + 2], e * scales[i + 3]
        distance = distance + a * a + b * b + c * c + e * e
    return distance


@helper
def _log_joint(
    x: Array,
    size: int,
    offsets: Array,
    means: Array,
    scales: Array,
    lower: Array,
    y: Array,
    joint: Array,
) -> None:
    """log(weight × density) of each component, for a tile."""
    for t in range(0, size, STRIP):
        for c in range(len(means)):
            if lower.size:
                distance = full_distance(x, t, means[c], scales[c], lower[c], y)
            else:
                distance = _diagonal_distance(x, t, means[c], scales[c])
            store(joint, c, t, offsets[c] - 0.5 * distance)


@helper
def _add_plain_moments(
    x: Array, size: int, resp: Array, c: int, centre: Array, sums: Array, scatter: Array
) -> None:
    """One sum at a time. A `scatter` of one column receives only the diagonal."""
    full = scatter.shape[1] > 1
    for i in range(len(centre)):
        first = second = strip_of(0.0)
        for t in range(0, size, STRIP):
            deviation = load_strip(x, i, t) - centre[i]
            weighted = deviation * load_strip(resp, c, t)
            first += weighted
            second += weighted * deviation
        sums[i] += total(first)
        scatter[i, i * full] += total(second)
        for j in range(i * full):
            second = strip_of(0.0)
            for t in range(0, size, STRIP):
                weighted = (load_strip(x, i, t) - centre[i]) * load_strip(resp, c, t)
                second += weighted * (load_strip(x, j, t) - centre[j])
            scatter[i, j] += total(second)


@inlined
def _load_four(u: Array, i: int, t: int) -> Four:
    return (
        load_register(u, i, t),
        load_register(u, i + 1, t),
        load_register(u, i + 2, t),
        load_register(u, i + 3, t),
    )


@inlined
def _add_products(sums: Four, a: Vector, b: Four) -> Four:
    return sums[0] + a * b[0], sums[1] + a * b[1], sums[2] + a * b[2], sums[3] + a * b[3]


@inlined
def _add_totals(scatter: Array, i: int, j: int, sums: Four) -> None:
    scatter[i, j] += total(sums[0])
    scatter[i, j + 1] += total(sums[1])
    scatter[i, j + 2] += total(sums[2])
    scatter[i, j + 3] += total(sums[3])


@helper
def _add_blocked_moments(
    x: Array, size: int, resp: Array, c: int, centre: Array, sums: Array, scatter: Array, u: Array
) -> None:
    """The scatter's lower triangle as U Uᵀ, where U = √resp × (x − centre), in 4 by 4 blocks."""
    for t in range(0, size, STRIP):
        store(resp, c, t, sqrt(load_strip(resp, c, t)))
    for i in range(len(centre)):
        first = strip_of(0.0)
        for t in range(0, size, STRIP):
            root = load_strip(resp, c, t)
            weighted = (load_strip(x, i, t) - centre[i]) * root
            store(u, i, t, weighted)
            first += weighted * root
        sums[i] += total(first)
    zero = register_of(0.0)
    for i in range(0, len(centre), 4):
        for j in range(0, i + 1, 4):
            row0 = row1 = row2 = row3 = (zero, zero, zero, zero)
            for t in range(0, padded(size), REGISTER):
                a, b = _load_four(u, i, t), _load_four(u, j, t)
                row0, row1 = _add_products(row0, a[0], b), _add_products(row1, a[1], b)
                row2, row3 = _add_products(row2, a[2], b), _add_products(row3, a[3], b)
            _add_totals(scatter, i, j, row0)
            _add_totals(scatter, i + 1, j, row1)
            _add_totals(scatter, i + 2, j, row2)
            _add_totals(scatter, i + 3, j, row3)


@inlined
def scatter_side(d: int) -> int:
    """The size that a full scatter needs, for `add_moments`."""
    return -(-d // 4) * 4 if d >= _BLOCKED_FROM else d


@inlined
def add_moments(
    x: Array, size: int, resp: Array, c: int, centre: Array, sums: Array, scatter: Array, u: Array
) -> None:
    """Add a tile's moments about `centre`. This may overwrite line c of `resp`."""
    if scatter.shape[1] >= _BLOCKED_FROM:
        _add_blocked_moments(x, size, resp, c, centre, sums, scatter, u)
    else:
        _add_plain_moments(x, size, resp, c, centre, sums, scatter)


@helper
def _has_missing(x: Array, size: int) -> bool:
    sums = strip_of(0.0)
    for j in range(len(x)):
        for t in range(0, size, STRIP):
            sums += load_strip(x, j, t)
    return total(sums) != total(sums)


_VALUES = given(2, layout="A")
_COMPONENTS = given(2), given(3), given(3), given(4)  # offsets, means, scales, lower


@kernel(_VALUES, WEIGHTS, LABELS, *_COMPONENTS, given(3))
def expect(
    values: Array,
    weights: Array,
    labels: Array,
    offsets: Array,
    means: Array,
    scales: Array,
    lower: Array,
    centres: Array,
) -> tuple[bool, Array, Array, Array, Array]:
    """Log-likelihoods, counts, and first and second moments about `centres`, for a block.

    The first result says whether it got to the end: it gives up at a missing cell.

    Of the second moments only `[..., i, j]` with j <= i < d is meaningful, or `[..., i, 0]`
    when covariances are diagonal.
    """
    runs, k, d = means.shape
    side = scatter_side(d) if lower.size else d
    loglik, counts, sums = np.zeros(runs), np.zeros((runs, k)), np.zeros((runs, k, d))
    scatter = np.zeros((runs, k, side, side if lower.size else 1))
    x, joint, per_row = new_tile(d), new_tile(k), new_per_row()
    u, y = new_tile(side if lower.size else 0), aligned_zeros(d, np.intp(STRIP))
    for start in range(0, len(values), TILE):
        size = min(TILE, len(values) - start)
        load_tile(values, start, size, x)
        if _has_missing(x, size):
            return False, loglik, counts, sums, scatter
        for r in range(runs):
            if r < len(weights):
                weigh(weights[r], start, size, per_row)
            _log_joint(x, size, offsets[r], means[r], scales[r], lower[r], y, joint)
            loglik[r] += respond(joint, size, labels[start : start + size], per_row, counts[r])
            for c in range(k):
                add_moments(x, size, joint, c, centres[r, c], sums[r, c], scatter[r, c], u)
    return True, loglik, counts, sums, scatter


@kernel(_VALUES, *_COMPONENTS, *OUTPUTS)
def predict(
    values: Array,
    offsets: Array,
    means: Array,
    scales: Array,
    lower: Array,
    logpdf: Array,
    proba: Array,
    best: Array,
) -> tuple[bool, bool]:
    """Whether the block has no missing cell, and if so `report` on it, from the first run."""
    impossible = False
    _, k, d = means.shape
    x = new_tile(d)
    joint = new_tile(k)
    per_row = new_per_row()
    y = aligned_zeros(d, np.intp(STRIP))
    for start in range(0, len(values), TILE):
        size = min(TILE, len(values) - start)
        load_tile(values, start, size, x)
        if _has_missing(x, size):
            return False, impossible
        _log_joint(x, size, offsets[0], means[0], scales[0], lower[0], y, joint)
        impossible |= report(joint, start, size, per_row, logpdf, proba, best)
    return True, impossible
