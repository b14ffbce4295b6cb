"""Short searches for many rival models, which lend each other their starts."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..backends import Pass
from ..data import DataSummary, Rows
from ..families import Family
from . import tuning
from .history import Step
from .iteration import Runs
from .partitions import Assignment
from .prior import Regularization
from .problem import Problem
from .run import Settings
from .search import Search
from .subsample import Subsample
from .tuning import FOLDS


class Candidate(NamedTuple):
    family: int  # its place among the rivals
    k: int


@dataclass(frozen=True)
class Screening:
    families: Sequence[Family]
    ks: Sequence[int]  # ascending
    settings: Settings
    prior: Regularization | None
    automatic: bool  # whether a candidate may be given a prior where it needs one
    effort: float
    rng: np.random.Generator
    tick: Callable[[], None]

    def rough(self, search: Search) -> Settings:
        """Settings that are enough to tell who is in contention."""
        tol = max(tuning.ROUGH_TOL, search.n_parameters / tuning.PARAMETERS_PER_TOL)
        return self.settings._replace(tol=self.settings.tol and max(self.settings.tol, tol))

    def _problem(self, passes: Pass, k: int, summary: DataSummary) -> Problem:
        return Problem(passes, {}, self.automatic).with_prior(self.prior, k, summary)

    def screen(self, passes: Pass, summary: DataSummary) -> Iterator[tuple[Candidate, Search]]:
        """A search for each candidate, after one round.

        Its starts are fresh ones, its own family's last fit with a component split, and the
        partitions that the last rival and the best rival found with the same k.
        """
        subsample = Subsample(
            self.families[-1], passes.rows, summary, self.ks[-1], self.effort, self.rng
        )
        fresh_count = math.ceil(self.effort * tuning.SCREENING_FRESH)
        grown_count = math.ceil(self.effort * tuning.SCREENING_GROWN)
        smaller: dict[int, Assignment] = {}
        for k in self.ks:
            fresh = subsample.partitions.fresh(k, fresh_count if k > 1 else 1)
            fresh += subsample.partitions.bimodal(k) if k > 1 else []
            lent: dict[str, Array] = {}
            best = -math.inf
            for index, family in enumerate(self.families):
                problem = self._problem(passes.of(family), k, summary)
                search = Search(problem, k, subsample, self.settings, self.effort, self.tick)
                starts = fresh + list({id(labels): labels for labels in lent.values()}.values())
                if index in smaller:
                    starts += subsample.partitions.grown(smaller[index], k, grown_count)
                starts = starts if k > 1 else fresh
                search.attempt(starts, tuning.SCREENING_REVIEWS)
                search = search.regularized(starts, tuning.SCREENING_REVIEWS)
                smaller[index] = search.assignment()
                lent["last"] = smaller[index].labels
                if (loglik := search.bic_loglik()) > best:
                    best, lent["best"] = loglik, lent["last"]
                yield Candidate(index, k), search

    def held_out(self, passes: Pass, summary: DataSummary) -> Iterator[tuple[Candidate, float]]:
        """For each fold, each candidate's log-likelihood on rows that its search never saw."""
        weights = passes.rows.weights_or_ones()
        summary = summary.counting(summary.count * (1 - 1 / FOLDS))
        slight = Regularization.asked(
            tuning.HELD_OUT_PRIOR if self.families[0].role.discrete else None
        )
        folded = replace(self, prior=self.prior or slight)
        for out in _folds(passes.rows, self.rng):
            training, test = (replace(passes.rows, weights=part) for part in (weights - out, out))
            scored = None
            for candidate, search in folded.screen(passes.over(training), summary):
                start = search.winner(thorough=False).parameters
                runs = Runs(search.problem, start, self.rough(search))
                while runs.active:
                    runs.advance()
                    self.tick()
                fitted, parameters = search.problem.passes, runs.runs[0].parameters
                statistics = fitted.over(scored or test).e_step(parameters)
                if scored is None:  # a level that no training row has is impossible for all alike
                    scored = test
                    if not math.isfinite(statistics.loglik[0]):
                        possible = fitted.over(test).predict_on_host(parameters, "logpdf") > -np.inf
                        scored = replace(test, weights=out * possible)
                        statistics = fitted.over(scored).e_step(parameters)
                yield candidate, float(statistics.loglik[0])


def until_hopeless(goal: float, horizon: int) -> Callable[[Step], None]:
    """A watcher that stops a fit which, at its present pace, needs more steps to reach the goal."""
    logliks: list[float] = []

    def watch(step: Step) -> None:
        logliks.append(step.loglik)
        if len(logliks) > tuning.PACE_STEPS:
            pace = (step.loglik - logliks[-1 - tuning.PACE_STEPS]) / tuning.PACE_STEPS
            if step.loglik + horizon * pace < goal:
                raise StopIteration

    return watch


def _folds(rows: Rows, rng: np.random.Generator) -> Iterator[Array]:
    """The weight that each fold holds out. Whole weights are repeated rows, and are divided."""
    weights = rows.weights_or_ones()
    if weights.max() > 1 and rows.are_counted:
        left = weights.astype(np.int64)
        for folds_left in range(FOLDS, 0, -1):
            out = rng.binomial(left, 1 / folds_left)
            left -= out
            yield out.astype(float)
    else:
        folds = np.zeros(len(weights), np.int8)
        folds[weights > 0] = rng.permutation(np.count_nonzero(weights)) % FOLDS
        yield from (weights * (folds == fold) for fold in range(FOLDS))
