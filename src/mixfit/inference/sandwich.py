"""The spread of the rows' scores, which gives errors under sampling weights."""

from collections.abc import Sequence

import numpy as np

from .._utils import Array
from ..data import Rows
from ..families.state import State
from ..model.model import Model

_BLOCK = 2**21  # numbers held at once


def score_products(
    model: Model, perturbed: Sequence[State], step_sizes: Array, rows: Rows
) -> Array:
    """Σ w² s sᵀ, for each row's weight w and score s.

    Each batch has runs that take a small step up along some coordinates, then as many down.
    """
    size = _BLOCK // max(len(step_sizes), *(batch["weights"].size for batch in perturbed)) + 32
    products = np.zeros((len(step_sizes), len(step_sizes)))
    for block in rows.weighty().blocks(size):
        changes = [np.subtract(*np.split(model.by_unit(batch, block)[0], 2)) for batch in perturbed]
        scores = np.concatenate(changes) / (2 * step_sizes[:, None]) * block.weights_or_ones()
        scores[~np.isfinite(scores)] = 0  # a coordinate at a boundary is set aside
        products += scores @ scores.T
    return products
