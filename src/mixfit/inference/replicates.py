"""Data like a fit's own: its rows drawn again, or new ones from its model."""

import math

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError
from ..data.rows import UNKNOWN, Reweighted, Rows
from ..mixture import Mixture

_MOST_ROWS = 10**8


def resampled(rows: Rows, sampling: bool, count: int, rng: np.random.Generator) -> Reweighted:
    """Frequencies are repeated rows, each drawn by itself. Sampling weights keep to their rows."""
    weights = rows.weights_or_ones()
    if rows.weights is not None and not sampling:
        drawn: Array = rng.multinomial(
            math.ceil(rows.total_weight - 1e-6), weights / weights.sum(), count
        )
    else:
        n = len(rows)
        drawn = weights * [np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(count)]
    return Reweighted(rows.values, rows.weights, rows.labels, by_run=drawn.astype(float))


def spelled_out(rows: Rows, sampling: bool) -> Rows:
    """With each row repeated as often as it counts, ready for `simulated`."""
    if rows.weights is None or sampling:
        return rows
    if rows.total_weight > max(_MOST_ROWS, len(rows)):
        raise DataError(
            f"the weights add to more than the {_MOST_ROWS:,} rows that can be simulated"
        )
    return rows.repeated()


def simulated(model: Mixture, rows: Rows, rng: np.random.Generator) -> Rows:
    """New values, with the rows' own conditions, missing cells, weights and known labels."""
    family, values = model.family, rows.for_kernel()[0]
    labels = family.draw_labels(model.parameters, values, rng)
    if rows.labels is not None:
        labels = np.where(rows.labels == UNKNOWN, labels, rows.labels)
    drawn = family.draw(model.parameters, labels, values, rng)
    new = Rows(np.where(family.gaps(values), np.nan, drawn), rows.weights, rows.labels)
    return new.collapsed() if family.repeats else new
