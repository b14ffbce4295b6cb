"""Drawing rows. Each function gives their indices; only weights or labels cost a pass over all."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._utils import Array
from .chunks import over_chunks
from .rows import UNKNOWN, Rows
from .table import Table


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


def _first_of_chunk(positions: Sequence[int], size: int, table: Table) -> Rows:
    cells = np.column_stack([table.numbers_or_nan(at) * 1.0 for at in positions])
    return _first(size, Rows(cells))


def _first(size: int, *parts: Rows) -> Rows:
    """The different rows that come first in an order which follows from their values alone."""
    cells = np.concatenate([part.values for part in parts], dtype=float)
    keys = np.zeros(len(cells), np.uint64)
    for bits in np.ascontiguousarray(np.nan_to_num(cells.T, nan=np.pi) + 0.0).view(np.uint64):
        keys = (keys ^ bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15)  # Knuth's hash
        keys ^= keys >> 29
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(places, np.concatenate([part.weights_or_ones() for part in parts]))
    return Rows(cells[firsts[:size]], counts[:size])


def sample_rows(table: Table, positions: Sequence[int], size: int) -> Rows:
    """Some rows of these columns, with their counts: the same in any order, and in any chunks."""
    return over_chunks(table, partial(_first_of_chunk, positions, size), partial(_first, size))
