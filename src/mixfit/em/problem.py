"""One EM step, for a batch of runs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._utils.arrays import Array
from ..backends import Pass
from ..data.rows import Rows
from ..data.summary import DataSummary
from ..families.base import Family
from ..families.parameters import Degeneracy, Fixed, Parameters, Statistics, of_runs
from . import tuning
from .prior import Prior, Regularization

_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Problem:
    """A likelihood to maximise: a family's pass over some rows, and what is fixed."""

    passes: Pass
    fixed: Fixed
    automatic: bool = False  # whether it may be given a prior where it needs one
    prior: Prior | None = None

    @property
    def family(self) -> Family:
        return self.passes.family

    @property
    def rows(self) -> Rows:
        return self.passes.rows

    def over(self, rows: Rows) -> "Problem":
        return replace(self, passes=self.passes.over(rows))

    def of_runs(self, runs: Array) -> "Problem":
        """For some of a batch's runs, each of which may have its own rows."""
        passes = self.passes.of_runs(runs)
        return self if passes is self.passes else replace(self, passes=passes)

    def with_prior(self, choice: Regularization | None, k: int, summary: DataSummary) -> "Problem":
        return replace(self, prior=Prior(self.family, k, summary, choice)) if choice else self

    @property
    def may_regularize(self) -> bool:
        return self.automatic and not self.prior and bool(self.family.spreads)

    @cached_property
    def all_labelled(self) -> bool:
        return self.rows.labels is not None and bool(self.rows.labels.min() >= 0)

    @cached_property
    def bounded(self) -> bool:
        """Whether something besides the family keeps components from shrinking onto a few rows."""
        return bool(self.prior or self.all_labelled)

    def e_step_with_made_up(self, parameters: Parameters) -> Statistics:
        """The E-step, on the rows and any that the prior makes up."""
        statistics = self.passes.e_step(parameters)
        return self.prior.with_made_up(statistics, parameters) if self.prior else statistics

    def e_step(self, parameters: Parameters) -> Statistics:
        """The E-step, with the whole objective in place of the log-likelihood."""
        statistics = self.e_step_with_made_up(parameters)
        if not self.prior:
            return statistics
        term = self.prior.term(parameters, statistics)
        return statistics._replace(loglik=statistics.loglik + term)

    def m_step(
        self, parameters: Parameters, statistics: Statistics, repeatable: bool = True
    ) -> Parameters:
        """The M-step. If `repeatable`, a pass at `parameters` would give `statistics` again."""
        stepped, untrusted = self.step(parameters, statistics, repeatable)
        if untrusted is None or not untrusted.any():
            return stepped
        # A long Newton step may overshoot: shorten it until the likelihood does not fall.
        unchecked = np.flatnonzero(untrusted.any(axis=1) & np.isfinite(statistics.loglik))
        least = statistics.loglik - self.passes.noise * np.abs(statistics.loglik)
        sizes = np.ones(parameters["weights"].shape)
        for size in tuning.NEWTON_STEP_SIZES:
            if len(unchecked):
                logliks = self.of_runs(unchecked).e_step(of_runs(stepped, unchecked)).loglik
                unchecked = unchecked[~(logliks >= least[unchecked])]
            if not len(unchecked):
                break
            sizes[unchecked] = size
            stepped, _ = self.step(parameters | {"stride": sizes}, statistics, repeatable)
        return stepped

    def step(
        self, parameters: Parameters, statistics: Statistics, repeatable: bool
    ) -> tuple[Parameters, Array | None]:
        """The M-step as the family takes it, and the components that left the trust region."""
        e_step = self.e_step if repeatable else None
        stepped = self.family.m_step(
            self._with_shrinkage(parameters, statistics), statistics, self.fixed, e_step
        )
        stepped["weights"] = self.weights_from(statistics.counts, parameters["weights"])
        untrusted = stepped.pop("bold", None)
        return self.family.derive(stepped), untrusted

    def _with_shrinkage(self, parameters: Parameters, statistics: Statistics) -> Parameters:
        prior = self.prior
        return parameters | prior.on_spreads(parameters, statistics) if prior else parameters

    def weights_from(self, counts: Array, weights: Array) -> Array:
        """Weights in proportion to `counts`. The free ones divide what the fixed ones leave."""
        if "weights" not in self.fixed:
            return counts / np.add.reduce(counts, axis=1, keepdims=True)
        free = ~self.fixed["weights"]
        total = counts[:, free].sum(axis=1, keepdims=True)
        left = weights[:, free].sum(axis=1, keepdims=True)
        return np.divide(counts * left, total, out=weights.copy(), where=free & (total > 0))

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        """The log-likelihood's gradient, the weights' part included."""
        counts, weights = statistics.counts, parameters["weights"]
        by_weight = counts / (weights + _TINY) - np.add.reduce(counts, 1, keepdims=True)
        if self.family.sets_weights:
            by_weight = np.zeros(weights.shape)
        return self.family.score(
            self._with_shrinkage(parameters, statistics), statistics, stepped
        ) | {"weights": by_weight}

    def flaws(self, parameters: Parameters, summary: DataSummary) -> Array:
        """Each component's `Degeneracy` (runs, k). A fixed spread cannot shrink."""
        kinds = self.family.flaws(parameters, summary, self.bounded)
        spreads, k = self.family.spreads, kinds.shape[1]
        if spreads and self.prior and k > 1 and not self.all_labelled:
            # A prior hides that a component has one row, or that all have hardly more.
            counts = parameters["weights"] * summary.count
            alone = counts < tuning.LONE_ROWS + self.prior.made_up_weight
            alone[:, k - self.family.extra :] = False
            scarce = not self.prior.made_up and summary.count < tuning.SCARCE_ROWS * k
            unasked = self.prior.choice.strength is None
            kinds = np.maximum(kinds, np.where(alone & unasked | scarce, Degeneracy.SPURIOUS, 0))
        if spreads and self.fixed.keys() >= set(spreads):
            kinds[:, np.flatnonzero(np.all([self.fixed[name] for name in spreads], axis=0))] = 0
        return kinds

    def count_parameters(self, parameters: Parameters) -> int:
        return self.family.count_with_weights(parameters, self.fixed)
