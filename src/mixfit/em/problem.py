"""One EM step, for a batch of runs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..data.profile import Profile
from ..data.rows import Rows
from ..families.base import Family, Fixed, Parameters, Totals, count_free
from ..passes import Pass

_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Problem:
    """A likelihood to maximise: a family's pass over some rows, and what is fixed."""

    passes: Pass
    fixed: Fixed
    prior: Pass | None = None  # over the pseudo-rows of `with_prior`

    @property
    def family(self) -> Family:
        return self.passes.family

    @property
    def rows(self) -> Rows:
        return self.passes.rows

    def over(self, rows: Rows) -> "Problem":
        return replace(self, passes=self.passes.over(rows))

    def with_prior(self, strength: float, k: int, profile: Profile) -> "Problem":
        """A conjugate prior is the likelihood of made-up rows: `strength` in each component."""
        if not strength:
            return self
        values = self.family.pseudo_rows(profile)
        weights = np.full(k * len(values), strength / len(values))
        labels = np.arange(k, dtype=np.int32).repeat(len(values))
        return replace(self, prior=self.passes.over(Rows(np.tile(values, (k, 1)), weights, labels)))

    @cached_property
    def all_labelled(self) -> bool:
        return self.rows.labels is not None and bool(self.rows.labels.min() >= 0)

    @cached_property
    def bounded(self) -> bool:
        """Whether something besides the family keeps components from shrinking onto a few rows."""
        return bool(self.prior or self.all_labelled)

    def sweep(self, parameters: Parameters) -> Totals:
        """The E-step."""
        totals = self.passes.sweep(parameters)
        return totals.plus(self.prior.sweep(parameters)) if self.prior else totals

    def maximize(
        self, parameters: Parameters, totals: Totals, repeatable: bool = True
    ) -> Parameters:
        """The M-step. `repeatable` says that a pass at `parameters` would give `totals` again."""
        sweep = self.sweep if repeatable else None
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

    def score(self, parameters: Parameters, totals: Totals, stepped: Parameters) -> Parameters:
        """The log-likelihood's gradient, the weights' part included."""
        counts = totals.counts
        by_weight = counts / (parameters["weights"] + _TINY) - np.add.reduce(
            counts, 1, keepdims=True
        )
        return self.family.score(parameters, totals, stepped) | {"weights": by_weight}

    def count_parameters(self, parameters: Parameters) -> int:
        free = count_free(self.fixed, "weights", parameters["weights"].shape[1])
        return max(free - 1, 0) + self.family.count_parameters(parameters, self.fixed)
