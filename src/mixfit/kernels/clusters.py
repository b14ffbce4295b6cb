"""k-means and its like, on features laid out (d, n)."""

import math

import numpy as np
from numba.core import types

from .._utils import Array
from .jit import allocating, filled, given, helper, inlined, kernel
from .lanes import STRIP, Vector, if_above, load_strip, store, strip_of, total
from .tiles import aligned_zeros, padded


@allocating
def _strips(height: int, n: int) -> Array:
    return aligned_zeros(height, padded(n) + 8)


@allocating
def _in_strips(features: Array) -> Array:
    d, n = features.shape
    x = _strips(d, n)
    for j in range(d):
        for t in range(n):
            x[j, t] = features[j, t]
    return x


@inlined
def _distance(x: Array, t: int, centres: Array, c: int) -> Vector:
    distance = strip_of(0.0)
    for j in range(len(x)):
        deviation = load_strip(x, j, t) - centres[c, j]
        distance += deviation * deviation
    return distance


@helper
def _draw(chances: Array, n: int, target: float) -> int:
    """The row at which the running sum of `chances[0]` passes `target`."""
    start = 0
    for start in range(0, n, STRIP):
        mass = total(load_strip(chances, 0, start))
        if mass > target:
            break
        target -= mass
    for t in range(start, n):
        target -= chances[0, t]
        if target < 0:
            return t
    return n - 1


@kernel(given(2), given(1), given(2))
def seeds(features: Array, weights: Array, uniforms: Array) -> Array:
    """Centres (k, d) by greedy k-means++. `uniforms` (k, tries) draw the candidates for each."""
    (d, n), (k, tries) = features.shape, uniforms.shape
    x = _in_strips(features)
    centres = np.empty((k, d))
    candidates = np.empty((tries, d))
    # Row 0 is the weight times the squared distance to the nearest centre; row 1, the weight.
    state, trials, costs = _strips(np.intp(2), n), _strips(tries, n), np.empty(tries)
    cost = 0.0
    for t in range(n):
        state[0, t] = state[1, t] = weights[t]
        cost += weights[t]
    for c in range(k):
        count = tries if c else 1
        for attempt in range(count):
            row, costs[attempt] = _draw(state, n, uniforms[c, attempt] * cost), 0
            for j in range(d):
                candidates[attempt, j] = x[j, row]
        for t in range(0, n, STRIP):
            old = load_strip(state, 0, t) if c else strip_of(math.inf)
            for attempt in range(count):
                new = _distance(x, t, candidates, attempt) * load_strip(state, 1, t)
                new = if_above(new, old, old, new)
                store(trials, attempt, t, new)
                costs[attempt] += total(new)
        best = 0
        for attempt in range(count):
            best = attempt if costs[attempt] < costs[best] else best
        cost = costs[best]
        for j in range(d):
            centres[c, j] = candidates[best, j]
        for t in range(0, n, STRIP):
            store(state, 0, t, load_strip(trials, best, t))
    return centres


@kernel(given(2), given(1), filled(2), types.int64)
def lloyd(features: Array, weights: Array, centres: Array, rounds: int) -> Array:
    """Each row's nearest centre, after up to `rounds` moves of the centres to their means."""
    (d, n), k = features.shape, len(centres)
    x, nearest = _in_strips(features), _strips(np.intp(1), n)
    labels, mass, sums = np.zeros(n, np.int32), np.zeros(k), np.zeros((k, d))
    for done in range(rounds + 1):
        for t in range(0, n, STRIP):
            least, index = strip_of(math.inf), strip_of(0.0)
            for c in range(k):
                distance = _distance(x, t, centres, c)
                index = if_above(least, distance, float(c), index)
                least = if_above(least, distance, distance, least)
            store(nearest, 0, t, index)
        changed = False
        for t in range(n):
            old, new = labels[t], int(nearest[0, t])
            if old != new or not done:  # after the first round few rows move, so update the sums
                changed, labels[t], leaving = True, new, weights[t] * (done > 0)
                mass[old] -= leaving
                mass[new] += weights[t]
                for j in range(d):
                    sums[old, j] -= leaving * x[j, t]
                    sums[new, j] += weights[t] * x[j, t]
        if not changed:
            break
        for c in range(k):
            for j in range(d * (mass[c] > 0)):
                centres[c, j] = sums[c, j] / mass[c]
    return labels


@kernel(given(2), given(1), filled(2, types.int32), filled(1))
def rank_components(resp: Array, weights: Array, places: Array, losses: Array) -> None:
    """Each row's likeliest two components, and the log-likelihood lost without each component."""
    for t in range(len(resp)):
        first, second = 0, resp.shape[1] - 1
        for c in range(resp.shape[1]):
            p = resp[t, c]
            if p > resp[t, first]:
                first, second = c, first
            elif c != first and p > resp[t, second]:
                second = c
            losses[c] -= weights[t] * (math.log(1 + 1e-12 - p) if p > 0.01 else -p)
        places[t, 0], places[t, 1] = first, second
