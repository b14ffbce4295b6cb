"""Tiles, and the part of the E-step that all families share.

A tile holds a few hundred rows of data, transposed: `tile[j, t]` is column (or component) j of
row t. It stays in cache from the log-densities to the statistics. Its `size` rows are padded to
whole strips, with weight zero.
"""

import numpy as np
from numba.core import types

from .._utils import Array
from .elementary import exp, log
from .jit import allocating, filled, given, helper, inlined, kernel
from .lanes import STRIP, if_above, load_strip, store, strip_of, total

TILE = 256

# Weights have one line, which may be empty, or one for each run.
WEIGHTS, LABELS = given(2), given(1, types.int32)
# Where prediction writes log-densities, probabilities and labels. An empty one is not wanted.
OUTPUTS = filled(1), filled(2), filled(1, types.int64)

# Lines of `per_row`, the scratch array that goes with a tile of log-densities.
_WEIGHT, _LOGLIK, _MASS, _BEST = range(4)


@allocating
def aligned_empty(height: int, width: int) -> Array:
    memory = np.empty(height * width + 8)
    skip = -(np.intp(memory.ctypes.data) // 8) % 8
    return memory[skip : skip + height * width].reshape(height, width)


@allocating
def aligned_zeros(height: int, width: int) -> Array:
    array = aligned_empty(height, width)
    array.fill(0)
    return array


@allocating
def new_tile(height: int) -> Array:
    """The spare columns keep the rows out of each other's cache sets."""
    return aligned_zeros(height, np.intp(TILE + 8))


@allocating
def new_per_row() -> Array:
    return new_tile(np.intp(4))


@inlined
def padded(size: int) -> int:
    return -(-size // STRIP) * STRIP


@helper
def load_tile(values: Array, start: int, size: int, tile: Array) -> None:
    """Transpose rows of `values`, in any layout, into the tile. The last row fills the padding."""
    rows = values[start : start + size]
    for j in range(rows.shape[1]):
        for t in range(size):
            tile[j, t] = rows[t, j]
        for t in range(size, padded(size)):
            tile[j, t] = rows[size - 1, j]


@helper
def _softmax(joint: Array, size: int, per_row: Array) -> None:
    """Turn log(weight × density) into probabilities times the row's weight, in place.

    Several short loops beat one long one: the processor can overlap their iterations.
    """
    for t in range(0, size, STRIP):
        top = load_strip(joint, 0, t)
        for c in range(1, len(joint)):
            value = load_strip(joint, c, t)
            top = if_above(value, top, value, top)
        store(per_row, _LOGLIK, t, top)
        store(per_row, _MASS, t, strip_of(0.0))
    for c in range(len(joint)):
        for t in range(0, size, STRIP):
            relative = exp(load_strip(joint, c, t) - load_strip(per_row, _LOGLIK, t))
            store(joint, c, t, relative)
            store(per_row, _MASS, t, load_strip(per_row, _MASS, t) + relative)
    for t in range(0, size, STRIP):
        mass = load_strip(per_row, _MASS, t)  # at least one, unless the row is impossible
        scale = if_above(mass, 0.0, load_strip(per_row, _WEIGHT, t) / mass, 0.0)
        for c in range(len(joint)):
            store(joint, c, t, load_strip(joint, c, t) * scale)
    for t in range(0, size, STRIP):
        top = load_strip(per_row, _LOGLIK, t)
        store(per_row, _LOGLIK, t, top + log(load_strip(per_row, _MASS, t)))


@helper
def weigh(weights: Array, start: int, size: int, per_row: Array) -> None:
    """Put the rows' weights in `per_row`. No weights means ones."""
    for t in range(0, size, STRIP):
        store(per_row, _WEIGHT, t, strip_of(1.0))
    weights = weights[start : start + size]
    for t in range(len(weights)):
        per_row[_WEIGHT, t] = weights[t]
    for t in range(size, padded(size)):
        per_row[_WEIGHT, t] = 0.0


@helper
def respond(joint: Array, size: int, labels: Array, per_row: Array, counts: Array) -> float:
    """Turn `joint` into weighted responsibilities, add to `counts`, return the log-likelihood."""
    for t in range(len(labels)):
        if labels[t] >= 0:
            for c in range(len(joint)):
                if c != labels[t]:
                    joint[c, t] = -np.inf
    _softmax(joint, size, per_row)
    for c in range(len(joint)):
        count = strip_of(0.0)
        for t in range(0, size, STRIP):
            count += load_strip(joint, c, t)
        counts[c] += total(count)
    loglik = strip_of(0.0)
    for t in range(0, size, STRIP):
        weight = load_strip(per_row, _WEIGHT, t)
        loglik += if_above(weight, 0.0, weight * load_strip(per_row, _LOGLIK, t), 0.0)
    return total(loglik)


@helper
def report(
    joint: Array, start: int, size: int, per_row: Array, logpdf: Array, proba: Array, best: Array
) -> bool:
    """Write a tile's predictions. True if no component can produce one of its rows."""
    impossible = strip_of(0.0)
    for t in range(0, size, STRIP):
        top, index = strip_of(-np.inf), strip_of(0.0)
        for c in range(len(joint)):
            value = load_strip(joint, c, t)
            index = if_above(value, top, float(c), index)
            top = if_above(value, top, value, top)
        store(per_row, _BEST, t, index)
        impossible = if_above(top, -np.inf, impossible, 1.0)
    if len(logpdf) or len(proba):
        for t in range(0, size, STRIP):
            store(per_row, _WEIGHT, t, strip_of(1.0))
        _softmax(joint, size, per_row)
    logpdf, proba = logpdf[start : start + size], proba[start : start + size]
    for t in range(len(logpdf)):
        logpdf[t] = per_row[_LOGLIK, t]
    for t in range(len(proba)):
        for c in range(len(joint)):
            proba[t, c] = joint[c, t]
    best = best[start : start + size]
    for t in range(len(best)):
        best[t] = int(per_row[_BEST, t])
    return total(impossible) > 0


@kernel(types.intp, types.intp)
def new_columns(d: int, n: int) -> Array:
    """Room for a block, transposed. Lines a power of two apart would share their cache sets."""
    return aligned_empty(d, padded(n) + STRIP * (padded(n) % 256 == 0))


@kernel(given(2), types.intp)
def new_joint(weights: Array, width: int) -> Array:
    """A block's log(weight × density), (runs, k, width), before any density is added."""
    runs, k = weights.shape
    joint = aligned_empty(runs * k, width).reshape(runs, k, width)
    for run in range(runs):
        for c in range(k):
            joint[run, c].fill(np.log(weights[run, c]))
    return joint


@kernel(filled(3), types.intp, WEIGHTS, LABELS)
def respond_block(joint: Array, n: int, weights: Array, labels: Array) -> tuple[Array, Array]:
    """`respond` on a block of n rows, in place. Gives log-likelihoods and counts."""
    runs, k, _ = joint.shape
    loglik, counts, per_row = np.zeros(runs), np.zeros((runs, k)), new_per_row()
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        for run in range(runs):
            if run < len(weights):
                weigh(weights[run], start, size, per_row)
            tile, known = joint[run, :, start:], labels[start : start + size]
            loglik[run] += respond(tile, size, known, per_row, counts[run])
    joint[:, :, n:] = 0
    return loglik, counts


@kernel(filled(2), types.intp, *OUTPUTS)
def report_block(joint: Array, n: int, logpdf: Array, proba: Array, best: Array) -> bool:
    """`report` on a block of n rows."""
    per_row, impossible = new_per_row(), False
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        impossible |= report(joint[:, start:], start, size, per_row, logpdf, proba, best)
    return impossible
