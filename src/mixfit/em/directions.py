"""Directions in which rows fall into two groups, among many in which they do not."""

import numpy as np

from .._utils.arrays import Array

_MOST_ROWS, _MOST_AXES = 2000, 64
_SMALLEST_SHARE = 0.05  # on either side of a cut; less would find outliers
_TELLING = -0.05  # a cut's gain; one Gaussian has -0.07, and two that are 3 sds apart about this
_PURSUED, _PURSUIT_STEPS = 4, 15


def telling(features: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """Matrices (m, d) that project standardised features (d, n) onto their best directions.

    They are the best column, all the columns that look bimodal, and the best oblique direction.
    """
    some = rng.permutation(features.shape[1])[:_MOST_ROWS]
    points, weights = features.take(some, axis=1), weights[some] / weights[some].sum()
    d, gains = len(points), _cut_gains(points, weights)
    best = (-gains).argsort()[: max((gains > _TELLING).sum(), 1)]
    chosen = [best[:1], best] if 1 < len(best) < d else [best[:1]]
    found = [(columns[:, None] == np.arange(d)) * 1.0 for columns in chosen]
    if d <= min(_MOST_AXES, len(some) // 4):
        oblique = _pursued(points, weights)
        own = _cut_gains(np.einsum("ij,jt->it", oblique, points), weights)
        if own.max() > max(gains.max(), _TELLING):
            found.append(oblique[[own.argmax()]])
    return found


def _cut_gains(values: Array, weights: Array) -> Array:
    """For each line, the log-likelihood a row that its best cut into two Gaussians gains."""
    order = values.argsort(axis=1)
    values, weights = np.take_along_axis(values, order, axis=1), weights[order]
    values = values - (weights * values).sum(axis=1, keepdims=True)
    variances = (weights * values**2).sum(axis=1, keepdims=True) + 1e-300
    below = weights.cumsum(axis=1).clip(1e-9, 1 - 1e-9)
    between = (weights * values).cumsum(axis=1) ** 2 / (below * (1 - below))
    within = 1 - between / variances
    gains = below * np.log(below) + (1 - below) * np.log(1 - below) - np.log(within.clip(1e-9)) / 2
    # A column of two values is cut perfectly, and tells nothing.
    gains[(within < 1e-9).any(axis=1)] = -np.inf
    return np.where(np.abs(below - 0.5) < 0.5 - _SMALLEST_SHARE, gains, -np.inf).max(axis=1)


def _pursued(points: Array, weights: Array) -> Array:
    """The principal axes, and the directions that FastICA's steps reach from the best of them."""
    values, vectors = np.linalg.eigh(np.einsum("it,jt->ij", points * weights, points))
    kept = values > 1e-10 * values[-1]
    axes = (vectors[:, kept] / np.sqrt(values[kept])).T
    white = np.einsum("ij,jt->it", axes, points)
    turned = np.eye(len(axes))[(-_cut_gains(white, weights)).argsort()[:_PURSUED]]
    for _ in range(_PURSUIT_STEPS):
        bent = np.tanh(np.einsum("ij,jt->it", turned, white))
        slopes = ((1 - bent**2) * weights).sum(axis=1, keepdims=True)
        turned = np.einsum("it,jt->ij", bent * weights, white) - slopes * turned
        turned /= np.linalg.norm(turned, axis=1, keepdims=True) + 1e-300
    return np.concatenate([axes, np.einsum("ij,jk->ik", turned, axes)])
