"""Short searches for many rival models, which lend each other their starts."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from ..backends import Pass
from ..data.rows import Rows
from ..data.summary import DataSummary
from ..families import Family
from .iteration import Runs
from .partitions import Standing
from .prior import Regularization
from .problem import Problem
from .run import Settings
from .search import Search
from .subsample import Subsample

FOLDS = 5
_FRESH, _GROWN, _LAPS = 3, 2, 6
_PACED = 4  # steps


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
        tol = self.settings.tol and max(self.settings.tol, 0.1, search.n_parameters / 50)
        return self.settings._replace(tol=tol)

    def _problem(self, passes: Pass, k: int, summary: DataSummary) -> Problem:
        return Problem(passes, {}, self.automatic).with_prior(self.prior, k, summary)

    def explored(
        self, candidate: Candidate, passes: Pass, summary: DataSummary, rng: np.random.Generator
    ) -> Search:
        """The very search that a fit of this candidate alone would make."""
        k = candidate.k
        problem = self._problem(passes.of(self.families[candidate.family]), k, summary)
        search = Search.explored(problem, k, summary, self.settings, self.effort, rng, self.tick)
        search.confirm()
        return search.mended()

    def screen(self, passes: Pass, summary: DataSummary) -> Iterator[tuple[Candidate, Search]]:
        """A search for each candidate, after one round.

        Its starts are fresh ones, its own family's last fit with a component split, and the
        partitions that the last rival and the best rival found with the same k.
        """
        subsample = Subsample(
            self.families[-1], passes.rows, summary, self.ks[-1], self.effort, self.rng
        )
        fresh_count, grown_count = (math.ceil(self.effort * n) for n in (_FRESH, _GROWN))
        smaller: dict[int, Standing] = {}
        for k in self.ks:
            fresh = subsample.partitions.fresh(k, fresh_count if k > 1 else 1)
            fresh += subsample.partitions.telling(k) if k > 1 else []
            lent: dict[str, Array] = {}
            best = -math.inf
            for index, family in enumerate(self.families):
                problem = self._problem(passes.of(family), k, summary)
                search = Search(problem, k, subsample, self.settings, self.effort, self.tick)
                starts = fresh + list({id(labels): labels for labels in lent.values()}.values())
                if index in smaller:
                    starts += subsample.partitions.grown(smaller[index], k, grown_count)
                starts = starts if k > 1 else fresh
                search.attempt(starts, _LAPS)
                search = search.mended(starts, _LAPS)
                smaller[index] = search.standing()
                lent["last"] = smaller[index].labels
                if (merit := search.merit()) > best:
                    best, lent["best"] = merit, lent["last"]
                yield Candidate(index, k), search

    def held_out(self, passes: Pass, summary: DataSummary) -> Iterator[tuple[Candidate, float]]:
        """For each fold, each candidate's log-likelihood on rows that its search never saw."""
        weights = passes.rows.weights_or_ones()
        summary = summary.counting(summary.count * (1 - 1 / FOLDS))
        # A probability of exactly zero would make one held-out row count for everything.
        slight = Regularization.asked(0.01 if self.families[0].discrete else None)
        folded = replace(self, prior=self.prior or slight)
        for held in _folds(passes.rows, self.rng):
            training, test = (replace(passes.rows, weights=part) for part in (weights - held, held))
            scored = None
            for candidate, search in folded.screen(passes.over(training), summary):
                start = search.winner(thorough=False).parameters
                climb = Runs(search.problem, start, self.rough(search))
                while climb.active:
                    climb.advance()
                    self.tick()
                own, parameters = search.problem.passes, climb.runs[0].parameters
                statistics = own.over(scored or test).e_step(parameters)
                if scored is None:  # a level that no training row has is impossible for all alike
                    scored = test
                    if not math.isfinite(statistics.loglik[0]):
                        possible = own.over(test).predict_on_host(parameters, "logpdf") > -np.inf
                        scored = replace(test, weights=held * possible)
                        statistics = own.over(scored).e_step(parameters)
                yield candidate, float(statistics.loglik[0])


def until_hopeless(goal: float, horizon: int) -> Callable[[Any], None]:
    """A watcher that stops a fit which, at its present pace, needs more steps to reach the goal."""
    logliks: list[float] = []

    def watch(step: Any) -> None:
        logliks.append(step.loglik)
        pace = (step.loglik - logliks[-1 - _PACED]) / _PACED if logliks[_PACED:] else math.inf
        if step.loglik + horizon * pace < goal:
            raise StopIteration

    return watch


def _folds(rows: Rows, rng: np.random.Generator) -> Iterator[Array]:
    """The weight that each fold holds out. Whole weights are repeated rows, and are shared out."""
    weights = rows.weights_or_ones()
    if weights.max() > 1 and rows.are_counted:
        left = weights.astype(np.int64)
        for folds_left in range(FOLDS, 0, -1):
            held = rng.binomial(left, 1 / folds_left)
            left -= held
            yield held.astype(float)
    else:
        folds = np.zeros(len(weights), np.int8)
        folds[weights > 0] = rng.permutation(np.count_nonzero(weights)) % FOLDS
        yield from (weights * (folds == fold) for fold in range(FOLDS))
