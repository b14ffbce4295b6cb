"""Directions in which rows fall into two groups, among many in which they do not."""

import numpy as np

from .._utils import Array
from . import tuning


def bimodal(features: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """Matrices (m, d) that project standardised features (d, n) onto their best directions.

    They are the best column, all the columns that look bimodal, and the best oblique direction.
    """
    some = rng.permutation(features.shape[1])[: tuning.PURSUIT_ROWS]
    points, weights = features.take(some, axis=1), weights[some] / weights[some].sum()
    d, gains = len(points), _cut_gains(points, weights)
    best = (-gains).argsort()[: max((gains > tuning.BIMODAL_GAIN).sum(), 1)]
    chosen = [best[:1], best] if 1 < len(best) < d else [best[:1]]
    found = [(columns[:, None] == np.arange(d)) * 1.0 for columns in chosen]
    if d <= min(tuning.PURSUIT_FEATURES, len(some) // tuning.ROWS_PER_AXIS):
        oblique = _pursued(points, weights)
        oblique_gains = _cut_gains(np.einsum("ij,jt->it", oblique, points), weights)
        if oblique_gains.max() > max(gains.max(), tuning.BIMODAL_GAIN):
            found.append(oblique[[oblique_gains.argmax()]])
    return found


def _cut_gains(values: Array, weights: Array) -> Array:
    """For each line, the log-likelihood per row that its best cut into two Gaussians gains."""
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
    balanced = np.abs(below - 0.5) < 0.5 - tuning.SMALLEST_SIDE
    return np.where(balanced, gains, -np.inf).max(axis=1)


def _pursued(points: Array, weights: Array) -> Array:
    """The principal axes, and the directions that FastICA's steps reach from the best of them."""
    values, vectors = np.linalg.eigh(np.einsum("it,jt->ij", points * weights, points))
    kept = values > 1e-10 * values[-1]
    axes = (vectors[:, kept] / np.sqrt(values[kept])).T
    white = np.einsum("ij,jt->it", axes, points)
    unmixing = np.eye(len(axes))[(-_cut_gains(white, weights)).argsort()[: tuning.PURSUED_AXES]]
    for _ in range(tuning.PURSUIT_STEPS):
        contrast = np.tanh(np.einsum("ij,jt->it", unmixing, white))
        slopes = ((1 - contrast**2) * weights).sum(axis=1, keepdims=True)
        unmixing = np.einsum("it,jt->ij", contrast * weights, white) - slopes * unmixing
        unmixing /= np.linalg.norm(unmixing, axis=1, keepdims=True) + 1e-300
    return np.concatenate([axes, np.einsum("ij,jk->ik", unmixing, axes)])
