"""Log-densities that are linear in a row's terms or looked up by its codes, and their statistics.

Blocks arrive transposed and padded to whole strips: `terms[j, t]` is term j of row t, and NaN if
it is missing. `joint` and the responsibilities `resp` have a line for each component of each run.
"""

import math

import numpy as np
from numba.core import types

from .._utils import Array
from .elementary import log
from .jit import filled, given, helper, kernel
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
)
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
def sums(terms: Array, resp: Array) -> tuple[Array, Array]:
    """Σ resp × term, and Σ resp, over the rows that have each term."""
    totals = np.zeros((len(resp), len(terms)))
    counts = np.zeros((len(resp), len(terms)))
    for start in range(0, terms.shape[1], 4 * TILE):
        for r in range(len(resp)):
            for j in range(len(terms)):
                total = count = strip_of(0.0)
                for t in range(start, min(start + 4 * TILE, terms.shape[1]), STRIP):
                    x, weight = load_strip(terms, j, t), load_strip(resp, r, t)
                    total = if_present(x, total + weight * x, total)
                    count = if_present(x, count + weight, count)
                totals[r, j] += across(total)
                counts[r, j] += across(count)
    return totals, counts


@helper
def _add_log_factorials(counts: Array, j: int, sign: float, logs: Array) -> None:
    """Small counts are looked up. For the others Stirling's series is exact to rounding."""
    line, out, limit = counts[j], logs[0], float(len(_LOG_FACTORIALS))
    for t in range(len(line)):
        out[t] += sign * _LOG_FACTORIALS[np.uint32(line[t] if line[t] < limit else 0.0)]
    for t in range(0, len(line), STRIP):
        y = load_strip(counts, j, t)
        large = if_above(y, limit - 1, sign, 0.0)
        if across(large):
            y = if_above(y, limit - 1, y, 1.0)
            series = (1 / 12 - 1.0 / (360.0 * y * y)) / y + math.log(2 * math.pi) / 2
            store(logs, 0, t, load_strip(logs, 0, t) + large * ((y + 0.5) * log(y) - y + series))


@kernel(given(2), given(2))
def count_constants(counts: Array, exposures: Array) -> Array:
    """Each row's −Σ ln y! over the counts that it has, plus a term in their sum s.

    For Poisson counts that is s ln(exposure), where a single exposure stands for ones. With no
    exposures they are multinomial, and it is ln s!.
    """
    logs, sums = np.zeros((1, counts.shape[1])), np.empty((1, counts.shape[1]))
    for t in range(0, counts.shape[1], STRIP):
        total = strip_of(0.0)
        for j in range(len(counts)):
            y = load_strip(counts, j, t)
            total = if_present(y, total + y, total)
        store(sums, 0, t, total)
        if exposures.size > 1:
            store(logs, 0, t, if_above(total, 0.0, total * log(load_strip(exposures, 0, t)), 0.0))
    for j in range(len(counts) + (exposures.size == 0)):
        if j < len(counts):
            _add_log_factorials(counts, j, -1.0, logs)
        else:
            _add_log_factorials(sums, np.intp(0), 1.0, logs)
    return logs


# Looking up is vectorised along the components, a register at a time: a cell then costs one
# addition. Each item has a line of the table for each level, and zeros for a missing cell.

_PLACES = given(2, types.uint32)


@kernel(given(2), types.intp)
def places(codes: Array, levels: int) -> Array:
    """Each cell's line in the table, where no item has more than so many levels."""
    out, missing = np.empty(codes.shape, np.uint32), float(levels)
    for j in range(len(codes)):
        line, target, base = codes[j], out[j], np.int32(j * (levels + 1))
        for t in range(len(line)):
            target[t] = base + np.int32(line[t] if line[t] < missing else missing)
    return out


@helper
def _add_lines(places: Array, table: Array, tile: Array, joint: Array) -> None:
    for start in range(0, places.shape[1], STRIP):
        for t in range(STRIP):
            value = register_of(0.0)
            for j in range(len(places)):
                value += load_register(table, places[j, np.uintp(start + t)], 0)
            store(tile, t, 0, value)
        for lane in range(len(joint)):
            for t in range(STRIP):
                joint[lane, np.uintp(start + t)] += tile[t, lane]


@kernel(_PLACES, given(3), filled(2))
def add_entries(places: Array, entries: Array, joint: Array) -> None:
    """Add `entries[r, item, code]` for each item that is present."""
    count, items, levels = entries.shape
    table = aligned_zeros(items * (levels + 1), np.intp(REGISTER))
    tile = aligned_zeros(np.intp(STRIP), np.intp(REGISTER))
    for first in range(0, count, REGISTER):
        for lane in range(min(REGISTER, count - first)):
            for j in range(items):
                for level in range(levels):
                    table[j * (levels + 1) + level, lane] = entries[first + lane, j, level]
        _add_lines(places, table, tile, joint[first : first + REGISTER])


@helper
def _tally_lines(places: Array, resp: Array, tile: Array, table: Array) -> None:
    for start in range(0, places.shape[1], STRIP):
        for lane in range(len(resp)):
            for t in range(STRIP):
                tile[t, lane] = resp[lane, np.uintp(start + t)]
        for t in range(STRIP):  # by row, so that successive additions go to different lines
            weight = load_register(tile, t, 0)
            for j in range(len(places)):
                place = places[j, np.uintp(start + t)]
                store(table, place, 0, load_register(table, place, 0) + weight)


@kernel(_PLACES, given(2), filled(3))
def tally(places: Array, resp: Array, tallies: Array) -> None:
    """Fill `tallies[r, item, code]` with the summed responsibilities of the rows with that code."""
    count, items, levels = tallies.shape
    table = aligned_zeros(items * (levels + 1), np.intp(REGISTER))
    tile = aligned_zeros(np.intp(STRIP), np.intp(REGISTER))
    for first in range(0, count, REGISTER):
        table.fill(0)
        _tally_lines(places, resp[first : first + REGISTER], tile, table)
        for lane in range(min(REGISTER, count - first)):
            for j in range(items):
                for level in range(levels):
                    tallies[first + lane, j, level] = table[j * (levels + 1) + level, lane]
