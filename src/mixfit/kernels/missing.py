"""Gaussian distances, and then moments, of rows that may have missing cells.

Blocks arrive transposed and padded, and each line of the other arrays is a component of a run.
With full covariances the rows are sorted by their pattern of missing cells, and `starts` says where
each pattern begins. A row's missing cells M are imputed by their conditional mean,
μ − Λ_MM⁻¹ Λ_MO (x − μ) for the precision Λ. The imputed row's distance is that of its observed
cells, so the kernels for complete rows do the rest, and a pattern costs only the factoring of Λ_MM.
"""

import math

import numpy as np
from numba.core import types

from .._utils import Array
from .gaussian import add_moments, full_distance, scatter_side
from .jit import allocating, filled, given, helper, kernel
from .lanes import (
    REGISTER,
    STRIP,
    if_above,
    if_present,
    load_register,
    load_strip,
    register_of,
    store,
    strip_of,
    total,
)
from .tiles import TILE, aligned_zeros, new_tile

_LOG_ROOT_TAU = math.log(2 * math.pi) / 2
_PLACES = given(1, types.int32)


@kernel(given(2), given(2), given(2), types.float64, filled(2), filled(2))
def add_diagonal(
    columns: Array, means: Array, scales: Array, factor: float, distances: Array, joint: Array
) -> None:
    """Add factor × the squared distances, and to `joint` the normalising constants."""
    constants = np.empty(scales.shape)
    for r in range(len(means)):
        for j in range(len(columns)):
            constants[r, j] = math.log(scales[r, j]) - _LOG_ROOT_TAU
    for start in range(0, columns.shape[1], TILE):
        for r in range(len(means)):
            for t in range(start, min(start + TILE, columns.shape[1]), STRIP):
                distance, value = strip_of(0.0), load_strip(joint, r, t)
                for j in range(len(columns)):
                    x = load_strip(columns, j, t)
                    z = (x - means[r, j]) * scales[r, j]
                    distance = if_present(x, distance + z * z, distance)
                    value = if_present(x, value + constants[r, j], value)
                store(joint, r, t, value)
                store(distances, r, t, load_strip(distances, r, t) + distance * factor)


@kernel(given(2), given(2), given(2), given(2), given(2))
def diagonal_moments(
    columns: Array, means: Array, centres: Array, resp: Array, weights: Array
) -> Array:
    """Σ resp where a cell is missing, and Σ weight × (x − centre) and its square: (3, lines, d).

    `resp` are the responsibilities. A missing cell stands at the mean.
    """
    out = np.zeros((3, len(resp), len(columns)))
    for start in range(0, columns.shape[1], 4 * TILE):
        for r in range(len(resp)):
            for j in range(len(columns)):
                absent = first = second = strip_of(0.0)
                for t in range(start, min(start + 4 * TILE, columns.shape[1]), STRIP):
                    x = load_strip(columns, j, t)
                    deviation = if_present(x, x, means[r, j]) - centres[r, j]
                    weighted = deviation * load_strip(weights, r, t)
                    absent = if_present(x, absent, absent + load_strip(resp, r, t))
                    first, second = first + weighted, second + weighted * deviation
                out[0, r, j] += total(absent)
                out[1, r, j] += total(first)
                out[2, r, j] += total(second)
    return out


@kernel(given(2), filled(2, types.uint64))
def mark(columns: Array, patterns: Array) -> bool:
    """Set a bit of `patterns[word, row]` for each missing cell, and say whether there is any."""
    seen = np.uint64(0)
    for j in range(len(columns)):
        column, word, bit = columns[j], patterns[j // 64], np.uint64(1) << np.uint64(j % 64)
        for t in range(len(column)):
            missing = np.uint64(0) if column[t] == column[t] else bit
            word[t] |= missing
            seen |= missing
    return bool(seen)


@kernel(given(2), _PLACES, filled(1, types.int32), filled(1, types.int32), filled(2))
def sort(columns: Array, numbers: Array, starts: Array, order: Array, out: Array) -> None:
    """Counting sort by pattern. `starts` comes as zeros, two longer than there are patterns."""
    for t in range(len(numbers)):
        starts[np.uint32(numbers[t] + 2)] += 1
    for pattern in range(2, len(starts)):
        starts[pattern] += starts[pattern - 1]
    for t in range(len(numbers)):
        slot = np.uint32(numbers[t] + 1)
        order[np.uint32(starts[slot])] = t
        starts[slot] += 1
    for j in range(len(columns)):
        for t in range(len(order)):
            out[j, t] = columns[j, np.uint32(order[t])]


@allocating
def _workspace(d: int) -> tuple[Array, Array, Array, Array]:
    """For each pattern in a tile: its columns, missing ones first, and its span. Then scratch."""
    steps = aligned_zeros(d + 1, np.intp(REGISTER))
    for lane in range(REGISTER):
        steps[d, lane] = lane
    return np.empty((TILE, d), np.uint32), np.empty((TILE, 3), np.intp), np.empty((d, d)), steps


@helper
def _load(
    columns: Array, start: int, starts: Array, at: int, x: Array, index: Array, spans: Array
) -> tuple[int, int]:
    """Copy a tile. Returns how many of its patterns are incomplete, and the pattern at its end."""
    d, stop, count = len(columns), min(start + TILE, columns.shape[1]), 0
    for j in range(d):
        for t in range(start, stop, STRIP):
            store(x, j, t - start, load_strip(columns, j, t))
    first = start
    while first < stop and len(starts):
        last, m = min(starts[at + 1], stop), 0
        for j in range(d):
            missing = columns[j, first] != columns[j, first]
            index[count, m if missing else d - 1 - j + m] = j
            m += missing
        spans[count, 0], spans[count, 1], spans[count, 2] = first - start, last - start, m
        count, at, first = count + (m > 0), at + (last == starts[at + 1]), last
    return count, at


@helper
def _impute(
    x: Array, index: Array, span: Array, mean: Array, precision: Array, factor: Array, steps: Array
) -> float:
    """Impute one pattern's missing cells in the tile, and return ln det Λ_MM.

    `factor` is left with L below its diagonal and 1 / D on it, where Λ_MM = L D Lᵀ.
    """
    d, m, log_det, product = len(mean), span[2], 0.0, 1.0
    for i in range(m):
        for j in range(i + 1):
            value = precision[index[i], index[j]]
            for inner in range(j):
                value -= factor[inner, i] * factor[j, inner]
            factor[j, i] = value  # L D, kept above the diagonal
            factor[i, j] = value * factor[j, j] if j < i else 1 / value
        product *= value
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + math.log(product), 1.0
    for t in range(span[0], span[1], REGISTER):
        for i in range(m):
            residual, row = register_of(0.0), precision[index[i]]
            for j in range(m, d):
                residual += (load_register(x, index[j], t) - mean[index[j]]) * row[index[j]]
            for j in range(i):
                residual -= load_register(steps, j, 0) * factor[i, j]
            store(steps, i, 0, residual)
        for i in range(m - 1, -1, -1):
            step = load_register(steps, i, 0) * factor[i, i]
            for j in range(i + 1, m):
                step -= load_register(steps, j, 0) * factor[j, i]
            store(steps, i, 0, step)
            old, lanes = load_register(x, index[i], t), load_register(steps, d, 0)
            store(x, index[i], t, if_above(float(span[1] - t), lanes, mean[index[i]] - step, old))
    return log_det + math.log(product)


@helper
def _add_inverse(
    index: Array, m: int, factor: Array, count: float, work: Array, out: Array
) -> None:
    """Add count × Λ_MM⁻¹, the conditional covariance, to a scatter's lower triangle."""
    for column in range(m):
        for i in range(column, m):
            value = 1.0 * (i == column)
            for j in range(column, i):
                value -= factor[i, j] * work[j]
            work[i] = value
        for i in range(m - 1, column - 1, -1):
            work[i] *= factor[i, i]
            for j in range(i + 1, m):
                work[i] -= factor[j, i] * work[j]
            out[index[i], index[column]] += count * work[i]


@helper
def _gather(source: Array, r: int, order: Array, start: int, size: int, out: Array, i: int) -> None:
    """One line of an array in the rows' own order, for a tile of the sorted rows."""
    if len(order):
        line, places = source[r], order[start : start + size]
        for t in range(size):
            out[i, t] = line[np.uint32(places[t])]
    else:
        for t in range(0, size, STRIP):
            store(out, i, t, load_strip(source, r, start + t))


@helper
def _scatter(tile: Array, i: int, order: Array, start: int, size: int, out: Array, r: int) -> None:
    """The reverse of `_gather`, which adds."""
    if len(order):
        line, places = out[r], order[start : start + size]
        for t in range(size):
            line[np.uint32(places[t])] += tile[i, t]
    else:
        for t in range(0, size, STRIP):
            store(out, r, start + t, load_strip(out, r, start + t) + load_strip(tile, i, t))


# The sorted columns, `order` and `starts` (both empty if no cell is missing), means and precisions.
_SORTED = given(2), _PLACES, _PLACES, given(2), given(3)


@kernel(*_SORTED, given(2), given(3), types.float64, filled(2), filled(2))
def add_full(
    columns: Array,
    order: Array,
    starts: Array,
    means: Array,
    precisions: Array,
    scales: Array,
    lower: Array,
    factor: float,
    distances: Array,
    joint: Array,
) -> None:
    """`add_diagonal` for full covariances."""
    (d, n), at = columns.shape, np.intp(0)
    x, out, y = new_tile(d), new_tile(np.intp(2)), aligned_zeros(d, np.intp(STRIP))
    index, spans, ldl, steps = _workspace(d)
    constants = np.zeros(len(means))
    together = distances.ctypes.data == joint.ctypes.data
    for r in range(len(means)):
        for j in range(d):
            constants[r] += math.log(scales[r, j]) - _LOG_ROOT_TAU
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        count, at = _load(columns, start, starts, at, x, index, spans)
        for r in range(len(means)):
            for t in range(0, size, STRIP):
                store(out, 0, t, strip_of(constants[r]))
            for p in range(count):
                log_det = _impute(x, index[p], spans[p], means[r], precisions[r], ldl, steps)
                constant = constants[r] + spans[p, 2] * _LOG_ROOT_TAU - log_det / 2
                out[0, spans[p, 0] : spans[p, 1]] = constant
            for t in range(0, size, STRIP):
                distance = full_distance(x, t, means[r], scales[r], lower[r], y) * factor
                store(out, 1, t, distance + load_strip(out, 0, t) if together else distance)
            _scatter(out, np.intp(1), order, start, size, distances, r)
            if not together:
                _scatter(out, np.intp(0), order, start, size, joint, r)


@kernel(*_SORTED, given(2), given(2), given(2))
def full_moments(
    columns: Array,
    order: Array,
    starts: Array,
    means: Array,
    precisions: Array,
    centres: Array,
    resp: Array,
    weights: Array,
) -> tuple[Array, Array]:
    """The expected first and second moments about `centres`, as `gaussian.expect` gives them.

    Rows count by `weights`, and their missing cells' conditional covariance by `resp`.
    """
    (d, n), at = columns.shape, np.intp(0)
    side, work = scatter_side(d), np.empty(d)
    sums, scatter = np.zeros((len(means), d)), np.zeros((len(means), side, side))
    x, u, tile = new_tile(d), new_tile(side), new_tile(np.intp(2))
    index, spans, ldl, steps = _workspace(d)
    line = np.intp(resp.ctypes.data != weights.ctypes.data)  # the one in `tile` that holds `resp`
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        count, at = _load(columns, start, starts, at, x, index, spans)
        for r in range(len(means)):
            _gather(weights, r, order, start, size, tile, np.intp(0))
            if count and line:
                _gather(resp, r, order, start, size, tile, line)
            for p in range(count):
                _impute(x, index[p], spans[p], means[r], precisions[r], ldl, steps)
                mass, lanes = register_of(0.0), load_register(steps, d, 0)
                for t in range(spans[p, 0], spans[p, 1], REGISTER):
                    weight = load_register(tile, line, t)
                    mass += if_above(float(spans[p, 1] - t), lanes, weight, 0.0)
                _add_inverse(index[p], spans[p, 2], ldl, total(mass), work, scatter[r])
            add_moments(x, size, tile, np.intp(0), centres[r], sums[r], scatter[r], u)
    return sums, scatter


@kernel(*_SORTED, given(2))
def expected_rows(
    columns: Array, order: Array, starts: Array, means: Array, precisions: Array, resp: Array
) -> Array:
    """Σ resp × the row as each component imputes it, in the rows' own order: (d, n)."""
    (d, n), at = columns.shape, np.intp(0)
    x = new_tile(d)
    sums = new_tile(d)
    tile = new_tile(np.intp(1))
    out = np.zeros((d, n))
    index, spans, ldl, steps = _workspace(d)
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        count, at = _load(columns, start, starts, at, x, index, spans)
        sums.fill(0)
        for r in range(len(means)):
            _gather(resp, r, order, start, size, tile, np.intp(0))
            for p in range(count):
                _impute(x, index[p], spans[p], means[r], precisions[r], ldl, steps)
            for j in range(d):
                for t in range(0, size, STRIP):
                    term = load_strip(x, j, t) * load_strip(tile, 0, t)
                    store(sums, j, t, load_strip(sums, j, t) + term)
        for j in range(d):
            _scatter(sums, j, order, start, size, out, j)
    return out
