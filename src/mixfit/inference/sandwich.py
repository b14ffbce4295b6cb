"""The spread of the rows' scores, which gives errors under sampling weights."""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import Array
from ..data.rows import UNKNOWN, Rows
from ..families import Family
from ..families.parameters import Parameters

_BLOCK = 2**21  # numbers held at once


def score_products(
    family: Family, perturbed: Sequence[Parameters], step_sizes: Array, rows: Rows
) -> Array:
    """Σ w² s sᵀ, for each row's weight w and score s.

    Each batch has runs that take a small step up along some coordinates, then as many down.
    """
    size = _BLOCK // max(len(step_sizes), *(batch["weights"].size for batch in perturbed)) + 32
    products = np.zeros((len(step_sizes), len(step_sizes)))
    for block in rows.weighty().blocks(size):
        changes = [np.subtract(*np.split(_logliks(family, batch, block), 2)) for batch in perturbed]
        scores = np.concatenate(changes) / (2 * step_sizes[:, None]) * block.weights_or_ones()
        scores[~np.isfinite(scores)] = 0  # a coordinate at a boundary is set aside
        products += scores @ scores.T
    return products


@np.errstate(all="ignore")
def _logliks(family: Family, parameters: Parameters, block: Rows) -> Array:
    """Each row's term (runs, n) in the log-likelihood."""
    joint = family.log_joint(parameters, block.columns)[0][..., : len(block)]
    if block.labels is not None:
        others = block.labels != np.arange(joint.shape[1])[:, None]
        joint[:, others & (block.labels != UNKNOWN)] = -np.inf
    top = joint.max(axis=1, keepdims=True)
    return top[:, 0] + np.log(np.exp(joint - top).sum(axis=1))
