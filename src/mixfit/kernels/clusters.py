"""k-means on features laid out (d, n), so that the inner loops run along rows."""

import math

import numpy as np
from numba.core import types

from ..arrays import Array
from .jit import given, helper, kernel


@helper
def _distances(features: Array, centre: Array, out: Array) -> None:
    for t in range(len(out)):
        out[t] = 0.0
    for j in range(len(centre)):
        for t in range(len(out)):
            out[t] += (features[j, t] - centre[j]) ** 2


@helper
def _claim(distances: Array, label: int, nearest: Array, labels: Array) -> None:
    for t in range(len(labels)):
        closer = distances[t] < nearest[t]
        labels[t] = label if closer else labels[t]
        nearest[t] = distances[t] if closer else nearest[t]


@helper
def _draw(chances: Array, weights: Array, uniform: float) -> int:
    left = 0.0
    for t in range(len(weights)):
        left += chances[t] * weights[t]
    left *= uniform
    for t in range(len(weights)):
        left -= chances[t] * weights[t]
        if left < 0:
            return t
    return len(weights) - 1


@kernel(given(2), given(1), given(2), types.int64)
def kmeans(features: Array, weights: Array, uniforms: Array, rounds: int) -> Array:
    """Labels from greedy k-means++ seeds and up to `rounds` of Lloyd's algorithm.

    `uniforms` (k, tries) are the random numbers that choose the candidates for each seed.
    """
    (d, n), (k, tries) = features.shape, uniforms.shape
    labels, nearest, distances = np.zeros(n, np.int32), np.full(n, np.inf), np.ones(n)
    centres, mass = np.empty((k, d)), np.empty(k)
    for c in range(k):
        best, least = 0, math.inf
        for attempt in range(tries if c else 1):
            row = _draw(nearest if c else distances, weights, uniforms[c, attempt])
            _distances(features, features[:, row], distances)
            cost = 0.0
            for t in range(n):
                cost += weights[t] * min(nearest[t], distances[t])
            if cost < least:
                best, least = row, cost
        _distances(features, features[:, best], distances)
        _claim(distances, c, nearest, labels)
    for _ in range(rounds):
        centres.fill(0)
        mass.fill(0)
        for t in range(n):
            mass[labels[t]] += weights[t]
            nearest[t] = math.inf
            for j in range(d):
                centres[labels[t], j] += weights[t] * features[j, t]
        for c in range(k):
            for j in range(d):
                centres[c, j] /= mass[c]  # an empty cluster gets NaN, and claims nothing
            _distances(features, centres[c], distances)
            _claim(distances, c, nearest, labels)
    return labels
