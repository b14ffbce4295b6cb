"""Drawing rows. Each function gives their indices; only weights or labels cost a pass over all."""

import numpy as np

from .._utils import Array
from .rows import UNKNOWN, Rows


def uniform(rows: Rows, size: int, rng: np.random.Generator) -> Array:
    """Without replacement, and with the same probability for every row that has any weight."""
    all_count = rows.weights is None or rows.weights.all()
    among = len(rows) if all_count else np.flatnonzero(rows.weights_or_ones())
    return rng.choice(among, size, replace=False)


def at_quantiles(rows: Rows, quantiles: Array) -> Array:
    """The rows at these fractions of the cumulative weight."""
    points = quantiles * rows.total_weight
    at = points if rows.weights is None else rows.weights.cumsum().searchsorted(points, "right")
    return at.astype(int).clip(max=len(rows) - 1)


def stratified(rows: Rows, size: int, rng: np.random.Generator) -> Array:
    """One from each of `size` stretches of equal weight, so a heavy row may be repeated."""
    return at_quantiles(rows, (np.arange(size) + rng.random(size)) / size)


def labelled(rows: Rows, most: int, rng: np.random.Generator) -> Array:
    """Up to so many rows of each known label."""
    if rows.labels is None:
        return np.empty(0, int)
    known = rng.permutation(np.flatnonzero(rows.labels != UNKNOWN))
    labels = rows.labels[known]
    return np.concatenate([known[:0], *(known[labels == j][:most] for j in np.unique(labels))])


def representing(rows: Rows, certain: Array, drawn: Array) -> tuple[Array, Array]:
    """A sample's rows, and weights that add to those of all the rows.

    The `certain` come first and keep their weights. The others, `drawn` by weight, divide the rest.
    """
    drawn, repeats = np.unique(drawn[~np.isin(drawn, certain)], return_counts=True)
    kept = np.ones(len(certain)) if rows.weights is None else rows.weights[certain]
    scale = (rows.total_weight - kept.sum()) / max(repeats.sum(), 1)
    indices, weights = np.r_[certain, drawn], np.r_[kept, repeats * scale]
    return indices[weights > 0], weights[weights > 0]
