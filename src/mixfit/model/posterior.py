"""The posterior rule: from log(weight × density) to a likelihood and responsibilities."""

import numpy as np

from .. import kernels
from .._utils import Array
from ..data import UNKNOWN, Rows
from ..families.state import Predictions


class IndependentRows:
    """Each row is a unit, with a component of its own. `joint` is (runs, k, n), padded."""

    def respond(self, joint: Array, block: Rows) -> tuple[Array, Array]:
        """Make `joint` the weighted responsibilities. Gives log-likelihoods and their sums."""
        return kernels.tiles.respond_block(joint, len(block), *block.weights_and_labels())

    def predict(self, joint: Array, block: Rows, out: Predictions) -> bool:
        """Fill `out` from the first run. True if any unit has zero density."""
        return kernels.tiles.report_block(joint[0], len(block), *out)

    @np.errstate(all="ignore")
    def by_unit(self, joint: Array, block: Rows) -> tuple[Array, Array]:
        """Each unit's unweighted log-likelihood (runs, n) and responsibilities (runs, k, n)."""
        joint = joint[..., : len(block)]
        if block.labels is not None:
            others = block.labels != np.arange(joint.shape[1])[:, None]
            joint[:, others & (block.labels != UNKNOWN)] = -np.inf
        top = joint.max(axis=1, keepdims=True)
        odds = np.exp(joint - top)
        total = odds.sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0], np.nan_to_num(odds / total)

    def draw_labels(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        """A component for each of n rows, from their weights: (k, n), or (k, 1) for them all."""
        steps, uniforms = weights.cumsum(0), rng.random(n)
        steps /= steps[-1]
        if steps.shape[1] == 1:
            return steps[:, 0].searchsorted(uniforms, "right")
        return (steps <= uniforms).sum(axis=0)
