"""One EM step, for a batch of runs."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..data.rows import Rows
from ..families.base import Family, Fixed, Parameters, Totals, count_free
from ..passes import Pass


@dataclass(frozen=True)
class Problem:
    """A likelihood to maximise: a family's pass over some rows, and what is fixed."""

    passes: Pass
    fixed: Fixed

    @property
    def family(self) -> Family:
        return self.passes.family

    @property
    def rows(self) -> Rows:
        return self.passes.rows

    def over(self, rows: Rows) -> "Problem":
        return replace(self, passes=self.passes.over(rows))

    def maximize(
        self, parameters: Parameters, totals: Totals, repeatable: bool = True
    ) -> Parameters:
        """The M-step. `repeatable` says that a pass at `parameters` would give `totals` again."""
        sweep = self.passes.sweep if repeatable else None
        stepped = self.family.maximize(parameters, totals, self.fixed, sweep)
        stepped["weights"] = self.share_out(totals.counts, parameters["weights"])
        return self.family.settle(stepped)

    def share_out(self, counts: Array, weights: Array) -> Array:
        """Weights in proportion to `counts`. The free ones divide what the fixed ones leave."""
        if "weights" not in self.fixed:
            return counts / np.add.reduce(counts, axis=1, keepdims=True)
        free = ~self.fixed["weights"]
        total = counts[:, free].sum(axis=1, keepdims=True)
        left = weights[:, free].sum(axis=1, keepdims=True)
        return np.divide(counts * left, total, out=weights.copy(), where=free & (total > 0))

    def score(self, parameters: Parameters, totals: Totals) -> Parameters:
        """The log-likelihood's gradient, the weights' part included."""
        counts, weights = totals.counts, parameters["weights"]
        by_weight = counts / (weights + np.finfo(float).tiny) - counts.sum(axis=1, keepdims=True)
        return self.family.score(parameters, totals) | {"weights": by_weight}

    def count_parameters(self, parameters: Parameters) -> int:
        free = count_free(self.fixed, "weights", parameters["weights"].shape[1])
        return max(free - 1, 0) + self.family.count_parameters(parameters, self.fixed)
