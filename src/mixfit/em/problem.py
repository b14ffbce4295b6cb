"""One EM step, for a batch of runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from .._utils import Array
from ..backends import Pass
from ..data import DataSummary, Rows
from ..families import Family
from ..families.state import Degeneracy, Fixed, NewtonStep, Parameters, Q, State, Statistics, Update
from ..model import judging
from ..model.model import Model
from . import tuning
from .prior import Prior, Regularization


@dataclass(frozen=True)
class Problem:
    """A likelihood to maximise: a model's pass over some rows, and what is fixed."""

    passes: Pass
    fixed: Fixed
    automatic: bool = False  # whether it may be given a prior where it needs one
    prior: Prior | None = None

    @property
    def family(self) -> Family:
        return self.passes.family

    @property
    def model(self) -> Model:
        return self.passes.model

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
        return replace(self, prior=Prior(self.model, k, summary, choice)) if choice else self

    @property
    def may_regularize(self) -> bool:
        return self.automatic and not self.prior and bool(self.model.spreads)

    @cached_property
    def all_labelled(self) -> bool:
        return self.rows.labels is not None and bool(self.rows.labels.min() >= 0)

    @cached_property
    def bounded(self) -> bool:
        """Whether something besides the family keeps components from shrinking onto a few rows."""
        return bool(self.prior or self.all_labelled)

    def e_step_with_pseudo_rows(self, parameters: State) -> Statistics:
        """The E-step, on the rows and any that the prior makes up."""
        statistics = self.passes.e_step(parameters)
        return self.prior.with_pseudo_rows(statistics, parameters) if self.prior else statistics

    def e_step(self, parameters: State) -> Statistics:
        """The E-step, with the whole objective in place of the log-likelihood."""
        statistics = self.e_step_with_pseudo_rows(parameters)
        if not self.prior:
            return statistics
        term = self.prior.term(parameters, statistics)
        return statistics._replace(loglik=statistics.loglik + term)

    def m_step(self, parameters: State, statistics: Statistics, repeatable: bool = True) -> State:
        """The M-step. If `repeatable`, a pass at `parameters` would give `statistics` again."""
        update = self.update(parameters, statistics, repeatable)
        stepped = self.model.stepped(parameters, update, self.fixed, 1.0)
        steps = [value.untrusted for value in update.values() if type(value) is NewtonStep]
        if not steps or not (untrusted := reduce(np.logical_or, steps)).any():
            return stepped
        # A long Newton step may overshoot: shorten it until the likelihood does not fall.
        unchecked = np.flatnonzero(untrusted & np.isfinite(statistics.loglik))
        least = statistics.loglik - self.passes.noise * np.abs(statistics.loglik)
        sizes = np.ones(len(least))
        for size in tuning.NEWTON_STEP_SIZES:
            if len(unchecked):
                logliks = self.of_runs(unchecked).e_step(stepped.of_runs(unchecked)).loglik
                unchecked = unchecked[~(logliks >= least[unchecked])]
            if not len(unchecked):
                break
            sizes[unchecked] = size
            stepped = self.model.stepped(parameters, update, self.fixed, sizes)
        return stepped

    def update(self, parameters: State, statistics: Statistics, repeatable: bool) -> Update:
        """The M-step as the family and the mixing rule take it, before any safeguard."""

        def repeat(derived: Parameters) -> Q:
            again = self.e_step(State(parameters, parameters.derived | derived, parameters.floored))
            return Q(again.counts, again.sums)

        q = self._q(parameters, statistics, repeat if repeatable else None)
        of_rule = self.model.mixing.m_step(parameters, statistics, self.fixed)
        return self.family.m_step(parameters, q) | of_rule

    def _q(
        self,
        parameters: State,
        statistics: Statistics,
        repeat: Callable[[Parameters], Q] | None = None,
    ) -> Q:
        prior = self.prior.on_spreads(parameters, statistics) if self.prior else {}
        return Q(statistics.counts, statistics.sums, self.fixed, prior, repeat)

    def score(
        self, parameters: State, statistics: Statistics, stepped: State | None = None
    ) -> Parameters:
        """The objective's gradient."""
        of_family = self.family.score(parameters, self._q(parameters, statistics), stepped)
        return of_family | self.model.mixing.score(parameters, statistics)

    def degeneracy(self, parameters: State, summary: DataSummary) -> Array:
        """Each component's `Degeneracy` (runs, k). A fixed spread cannot shrink."""
        kinds = judging.degeneracy(self.model, parameters, summary, self.bounded)
        spreads, k = self.model.spreads, kinds.shape[1]
        if spreads and self.prior and k > 1 and not self.all_labelled:
            # A prior hides that a component has one row, or that all have hardly more.
            counts = parameters["weights"] * summary.count
            alone = counts < tuning.LONE_ROWS + self.prior.pseudo_weight
            alone[:, k - len(self.model.extras) :] = False
            scarce = not self.prior.pseudo_rows and summary.count < tuning.SCARCE_ROWS * k
            unasked = self.prior.choice.strength is None
            kinds = np.maximum(kinds, np.where(alone & unasked | scarce, Degeneracy.SPURIOUS, 0))
        if spreads and self.fixed.keys() >= set(spreads):
            kinds[:, np.flatnonzero(np.all([self.fixed[name] for name in spreads], axis=0))] = 0
        return kinds

    def count_parameters(self, parameters: State) -> int:
        return self.model.count_parameters(parameters, self.fixed)
