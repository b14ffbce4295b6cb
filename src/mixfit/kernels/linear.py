"""Log-densities that are linear in a row's terms or looked up by its codes, and their statistics.

Blocks arrive transposed and padded to whole strips: `terms[j, t]` is term j of row t, and NaN if
it is missing. `joint` and `shares` have a line for each component of each run.
"""

import math

import numpy as np

from ..arrays import Array
from .jit import filled, given, kernel
from .lanes import REGISTER, STRIP, if_above, if_present, load_register, load_strip, store, strip_of
from .lanes import total as across
from .tiles import TILE, aligned_zeros

# Stands for log 0 in a slope, so that its product with a count of zero is zero.
NEVER = -1e200

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(1024)])


@kernel(given(2), given(2), given(2), filled(2))
def add(terms: Array, slopes: Array, intercepts: Array, joint: Array) -> None:
    """Add slope × term + intercept, for each term that is present."""
    for start in range(0, terms.shape[1], TILE):
        for r in range(len(joint)):
            for t in range(start, min(start + TILE, terms.shape[1]), STRIP):
                value = load_strip(joint, r, t)
                for j in range(len(terms)):
                    x = load_strip(terms, j, t)
                    value = if_present(x, x * slopes[r, j] + intercepts[r, j] + value, value)
                store(joint, r, t, if_above(NEVER / 2, value, -np.inf, value))


@kernel(given(2), given(2))
def sums(terms: Array, shares: Array) -> tuple[Array, Array]:
    """Σ share × term, and Σ share, over the rows that have each term."""
    totals, counts = np.zeros((len(shares), len(terms))), np.zeros((len(shares), len(terms)))
    for start in range(0, terms.shape[1], 4 * TILE):
        for r in range(len(shares)):
            for j in range(len(terms)):
                total = count = strip_of(0.0)
                for t in range(start, min(start + 4 * TILE, terms.shape[1]), STRIP):
                    x, share = load_strip(terms, j, t), load_strip(shares, r, t)
                    total = if_present(x, total + share * x, total)
                    count = if_present(x, count + share, count)
                totals[r, j] += across(total)
                counts[r, j] += across(count)
    return totals, counts


@kernel(given(2))
def log_factorials(counts: Array) -> Array:
    """Each row's Σ ln y!, over the counts that it has."""
    logs = np.zeros(counts.shape[1])
    for j in range(len(counts)):
        for t in range(len(logs)):
            y = counts[j, t]
            if y < len(_LOG_FACTORIALS):
                logs[t] += _LOG_FACTORIALS[np.uint32(y)]
            elif y == y:  # Stirling's series, which is exact to rounding from here on
                series = (1 / 12 - 1 / (360 * y * y)) / y
                logs[t] += (y + 0.5) * math.log(y) - y + math.log(2 * math.pi) / 2 + series
    return logs


# Looking up is vectorised along the components, a register at a time: a cell then costs one
# addition. A missing cell takes the code after the last level, whose entries are zero.


@kernel(given(2), given(3), filled(2))
def add_entries(codes: Array, entries: Array, joint: Array) -> None:
    """Add `entries[r, item, code]` for each item that is present."""
    count, items, levels = entries.shape
    table = aligned_zeros(items * (levels + 1), np.intp(REGISTER))
    tile, missing = aligned_zeros(np.intp(STRIP), np.intp(REGISTER)), float(levels)
    for first in range(0, count, REGISTER):
        lanes = min(REGISTER, count - first)
        for j in range(items):
            for level in range(levels):
                for lane in range(lanes):
                    table[j * (levels + 1) + level, lane] = entries[first + lane, j, level]
        for start in range(0, codes.shape[1], STRIP):
            tile.fill(0)
            for j in range(items):
                column, base = codes[j, start:], j * (levels + 1)
                for t in range(STRIP):
                    place = np.uintp(base + int(column[t] if column[t] < missing else missing))
                    store(tile, t, 0, load_register(tile, t, 0) + load_register(table, place, 0))
            for lane in range(lanes):
                line = joint[first + lane, start:]
                for t in range(STRIP):
                    line[t] += tile[t, lane]


@kernel(given(2), given(2), filled(3))
def tally(codes: Array, shares: Array, tallies: Array) -> None:
    """Fill `tallies[r, item, code]` with the sum of the shares of the rows that have that code."""
    count, items, levels = tallies.shape
    table = aligned_zeros(items * (levels + 1), np.intp(REGISTER))
    missing = float(levels)
    row = aligned_zeros(np.intp(STRIP), np.intp(REGISTER))
    places = np.empty((items, STRIP), np.uint32)
    for first in range(0, count, REGISTER):
        lanes = min(REGISTER, count - first)
        table.fill(0)
        for start in range(0, codes.shape[1], STRIP):
            for lane in range(lanes):
                line = shares[first + lane, start:]
                for t in range(STRIP):
                    row[t, lane] = line[t]
            for j in range(items):
                column, base = codes[j, start:], j * (levels + 1)
                for t in range(STRIP):
                    places[j, t] = base + int(column[t] if column[t] < missing else missing)
            for t in range(STRIP):  # by row, so that successive additions go to different places
                share = load_register(row, t, 0)
                for j in range(items):
                    store(table, places[j, t], 0, load_register(table, places[j, t], 0) + share)
        for j in range(items):
            for level in range(levels):
                for lane in range(lanes):
                    tallies[first + lane, j, level] = table[j * (levels + 1) + level, lane]
