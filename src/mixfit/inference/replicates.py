"""Data like a fit's own: its rows drawn again, or new ones from its model."""

import math

import numpy as np

from .._utils import Array, DataError
from ..data import Rows
from ..data.rows import Reweighted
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
    new = model.lowered.replicate(model.parameters, rows, rng)
    return new.collapsed() if model.family.role.repeats else new
