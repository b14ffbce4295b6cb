"""Finding the highest maximum that is not degenerate.

`explore` makes short runs from fresh starts, and then from split-and-merge moves of the best.
`confirm` adds long runs, `regularized` adds any prior that is needed, and `winner` ends it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..data import DataSummary
from ..families.state import Degeneracy, State
from ..model.judging import overfitting_penalty
from . import tuning
from .iteration import Runs
from .partitions import Assignment
from .prior import Regularization
from .problem import Problem
from .regularizing import COLLAPSING, for_few_rows, needed
from .run import Run, Settings
from .short_runs import Outcome, short_runs
from .starts import from_partitions
from .subsample import Subsample, unexplained


class Maximum(NamedTuple):
    """A maximum that the search found, and how many starts reached it."""

    loglik: float  # on large data, as the sample estimates it
    starts: int
    degenerate: bool


class Search:
    """Rounds of short runs for one model, on one subsample."""

    def __init__(
        self,
        problem: Problem,
        k: int,
        subsample: Subsample,
        settings: Settings,
        effort: float,
        tick: Callable[[], None],
    ) -> None:
        self._blank = problem.model.neutral(subsample.rows, k)
        prior = for_few_rows(problem, self._blank, subsample.whole_summary)
        self.problem = problem.with_prior(prior, k, subsample.whole_summary)
        self.n_parameters, self.sampled = problem.count_parameters(self._blank), subsample.sampled
        self._k, self._subsample = k, subsample
        self._settings, self._effort, self._tick = settings, effort, tick
        self._on_subsample = self.problem.over(subsample.rows)
        self._trivial = k + len(problem.model.extras) == 1 or self.problem.all_labelled
        self._rivals: list[Outcome] = []  # the best few that differ, best first
        self._ends: list[Outcome] = []  # every run that reached a maximum or degenerated
        self._traced: list[Outcome] = []  # one as good as the best, with a longer history to show
        self._starts_tried = 0
        self._agreed = False  # see `_starts_agree`

        self._pass_work = len(subsample.rows) * problem.model.row_cost(self._blank)
        affordable = tuning.ROUND_WORK / self._pass_work  # runs
        enough = min(tuning.BASE_STARTS + self.n_parameters, tuning.MOST_STARTS)
        self._n_starts = math.ceil(effort * min(max(affordable, tuning.FEWEST_STARTS), enough))
        reviews = (
            max(tuning.SAMPLED_REVIEWS_PER_RUN * affordable, tuning.FEWEST_SAMPLED_REVIEWS)
            if self.sampled
            else max(tuning.REVIEWS_PER_RUN * effort * affordable, tuning.FEWEST_REVIEWS)
        )
        self._reviews = min(int(reviews), tuning.MOST_REVIEWS)
        self._patience = 1  # rounds without a gain, after which the search ends
        if self._reviews > tuning.FEWEST_REVIEWS:
            self._patience += sum(k > limit for limit in tuning.EXTRA_PATIENCE_K)

    @classmethod
    def explored(
        cls,
        problem: Problem,
        k: int,
        summary: DataSummary,
        settings: Settings,
        effort: float,
        rng: np.random.Generator,
        tick: Callable[[], None] = lambda: None,
    ) -> "Search":
        """A search on a subsample of its own, after `explore`."""
        subsample = Subsample(problem.family, problem.rows, summary, k, effort, rng)
        search = cls(problem, k, subsample, settings, effort, tick)
        search.explore()
        return search

    def explore(self) -> None:
        """Fresh starts, then rounds of mostly split-and-merge moves, until they stop gaining."""
        partitions, k, count = self._subsample.partitions, self._k, self._n_starts
        if self._trivial:
            self.attempt([np.zeros(len(self._subsample.rows), np.int32)])
            return
        starts = [self._starts(partitions.fresh(k, count) + partitions.bimodal(k))]
        starts += [rival.run.parameters for rival in self._rivals]  # `attempt` may have cut short
        self._rivals = []
        self._round(State.joined(starts), self._reviews)
        self._agreed = self._starts_agree()
        if self._agreed:  # then only a component that can be narrow could still find a clump
            if not self.problem.model.spreads and self._effort <= 1:
                return
            self._patience = max(self._patience - 1, 1)
        rounds_left = self._patience
        for _ in range(tuning.MOST_ROUNDS):
            degenerate = self._best.degeneracy
            fresh = count // (tuning.DEGENERATE_FRESH_ONE_IN if degenerate else tuning.FRESH_ONE_IN)
            moved = partitions.moved(self.assignment(), count - fresh)
            if self.attempt(moved + partitions.fresh(k, fresh)):
                rounds_left, self._agreed = self._patience, False
            elif not (rounds_left := rounds_left - 1):
                break

    def confirm(self) -> None:
        """Where passes are cheap, make long runs until the best has been reached more than once.

        Components that cannot collapse also have maxima that no short run reaches, so unless the
        starts agreed they get one long round in any case.
        """
        affordable = tuning.LONG_ROUND_WORK / self._pass_work
        agreed = self._agreed and self._best.run.n_iter <= tuning.SLOW_STEPS
        costly = self.sampled or affordable < tuning.FEWEST_AFFORDABLE
        if self._trivial or agreed or costly or self.problem.prior:
            return
        partitions, k = self._subsample.partitions, self._k
        if self.problem.model.spreads:
            rounds, count, unsure = 1, min(self._n_starts, affordable), False
        else:
            wanted = tuning.LONG_BASE_STARTS + self.n_parameters**2 // tuning.LONG_SQUARE_DIVISOR
            count = min(wanted, tuning.MOST_LONG_STARTS, affordable) * self._effort
            rounds, unsure = tuning.LONG_ROUNDS, k > 2
        third = math.ceil(count / 3)
        for _ in range(rounds):
            reached = sum(self._same(end, self._best) for end in self._ends)
            if self._best.degeneracy or (reached > 1 and not unsure):
                return
            starts = partitions.moved(self.assignment(), third) + partitions.fresh(k, third)
            starts += partitions.random(k, third)
            unsure = self._round(self._starts(starts), tuning.LONG_REVIEWS)

    def regularized(
        self, partitions: Sequence[Array] = (), reviews: int = tuning.MOST_REVIEWS
    ) -> "Search":
        """This search or, if its best run needs a prior, one that has it.

        That explores afresh, unless it is given `partitions` to attempt. Where most starts
        collapse, the few sound maxima may be poor ones, so a prior is tried then too.
        """
        parameters, subsample = self._best.run.parameters, self._subsample
        summary = subsample.whole_summary
        choice = needed(self.problem, parameters, summary)
        if choice and self.sampled:  # a rare group has too few rows here, so all the rows decide
            enough_rows = tuning.COMMON_ROWS * (subsample.rows.values.shape[1] + 1)
            common = parameters["weights"] * subsample.summary.count > enough_rows
            if not self.problem.degeneracy(parameters, summary)[common].any():
                return self
        collapsed = sum(end.degeneracy == Degeneracy.COLLAPSED for end in self._ends)
        suspect = self.problem.may_regularize and 2 * collapsed > self._starts_tried
        if not choice and (not suspect or self.problem.degeneracy(parameters, summary).any()):
            return self
        other = self.with_prior(choice or COLLAPSING)
        assert other.problem.prior
        if (
            not choice and other.problem.prior.pseudo_rows
        ):  # such rows count against any narrow group
            return self
        margin = tuning.EVIDENCE_PER_ROW * (subsample.rows.total_weight + tuning.EVIDENCE_BASE_ROWS)
        to_beat = other._on_subsample.e_step(parameters).loglik[0] + margin
        other.attempt([self.assignment().labels], reviews)
        if partitions:
            other.attempt(partitions, reviews)
        else:
            other.explore()
            other = other.regularized()
        helps = not other._best.degeneracy or other._best.degeneracy < self._best.degeneracy
        return other if helps and (choice or other._best.run.loglik > to_beat) else self

    def with_prior(self, choice: Regularization) -> "Search":
        """A new search on the same subsample."""
        problem = self.problem.with_prior(choice, self._k, self._subsample.whole_summary)
        return Search(problem, self._k, self._subsample, self._settings, self._effort, self._tick)

    def winner(self, thorough: bool = True) -> Run:
        """The run to finish on all the rows.

        After a sample, the search goes on in a larger one, as far as that is affordable, with the
        rows that the best run cannot explain. Unless `thorough`, only such rows are a reason to.
        """
        best = self._best.run
        if not self.sampled:
            tied = [outcome.run for outcome in self._traced if outcome.ties(self._best)]
            return tied[0] if tied and best.total_gain < 1 else best
        outliers = np.empty(0, int)
        if not self._trivial:
            outliers = unexplained(self.problem.passes, best.parameters)
        growth = min(tuning.MOST_GROWTH, self._effort * tuning.ROUND_WORK / self._pass_work)
        worthwhile = thorough and growth >= tuning.LEAST_GROWTH and not self._agreed
        if self._trivial or not (len(outliers) or worthwhile):
            return Run(best.parameters, 0)

        subsample = self._subsample.redrawn(max(growth, 1), outliers)
        larger = Search(self.problem, self._k, subsample, self._settings, self._effort, self._tick)
        larger._round(
            State.joined([rival.run.parameters for rival in self._rivals]), larger._reviews
        )
        rounds_left = larger._patience
        for _ in range(tuning.MOST_ROUNDS):
            fit = larger.assignment()
            moved = subsample.partitions.moved(fit, larger._n_starts)
            if len(outliers):
                moved += subsample.partitions.around(fit, subsample.certain, larger._n_starts)
            rounds_left = larger._patience if larger.attempt(moved) else rounds_left - 1
            if not rounds_left:
                break
        return Run(larger._best.run.parameters, 0)

    def maxima(self) -> list[Maximum]:
        """The distinct maxima, best first. Runs that were dropped on the way are not counted."""
        groups: list[list[Outcome]] = []
        for end in sorted(self._ends, key=lambda outcome: outcome.key, reverse=True):
            if not (groups and self._same(groups[-1][0], end)):
                groups.append([])
            groups[-1].append(end)
        return [Maximum(same[0].run.loglik, len(same), same[0].degeneracy > 0) for same in groups]

    def bic_loglik(self) -> float:
        """The best log-likelihood less BIC's penalty, to compare with other models'."""
        subsample = self._subsample
        penalty = self.n_parameters * math.log(len(subsample.rows)) / 2 * subsample.scale
        return -math.inf if self._best.degeneracy else self._best.penalized - penalty

    def assignment(self) -> Assignment:
        return Assignment.of(self._on_subsample.passes, self._best.run.parameters)

    def attempt(self, partitions: Sequence[Array], reviews: int = tuning.MOST_REVIEWS) -> bool:
        """Make short runs from these partitions, and say whether one is the new best."""
        return self._round(self._starts(partitions), min(reviews, self._reviews))

    @property
    def _best(self) -> Outcome:
        return self._rivals[0]

    def _starts(self, partitions: Sequence[Array]) -> State:
        return from_partitions(self._on_subsample, self._blank, partitions)

    def _round(self, starts: State, reviews: int) -> bool:
        """Make short runs, record their outcomes, and say whether one is the new best."""
        old, tol = self._rivals[:1], tuning.RANKING_TOL * self._subsample.scale
        to_beat = old[0].penalized + tol if old and not old[0].degeneracy else -math.inf
        converge = reviews >= tuning.MOST_REVIEWS and not self.sampled
        settings = self._settings._replace(tol=(converge and self._settings.tol) or tol)
        if self.problem.prior and self.n_parameters > len(self._subsample.rows):
            settings = settings._replace(accelerate=False)  # it then costs more than it saves
        runs = Runs(self._on_subsample, starts, settings, traced=True)
        outcomes = short_runs(runs, self._assess, reviews, tol, to_beat, converge, self._tick)

        self._starts_tried += len(runs.runs)
        self._ends += [o.without_parameters() for o in outcomes if o.at_maximum or o.degeneracy]
        if not self.sampled and (traced := self._traced + [o for o in outcomes if o.run.trace]):
            top = max(traced, key=lambda outcome: outcome.key)
            tied = [outcome for outcome in traced if outcome.ties(top)]
            self._traced = sorted(tied, key=lambda outcome: -outcome.run.total_gain)[:1]
        ranked = sorted([*self._rivals, *outcomes], key=lambda outcome: outcome.key, reverse=True)
        better = not old or self._outranks(ranked[0], old[0])
        # In the shortest runs, a small gain is as likely to be overfitting as progress.
        self._rivals = ranked[:1] if better or reviews > tuning.FEWEST_SAMPLED_REVIEWS else old
        for outcome in ranked:
            if not any(self._same(outcome, rival) for rival in self._rivals):
                self._rivals = [*self._rivals, outcome][: tuning.MOST_RIVALS]
        return better

    def _assess(self, parameters: State) -> tuple[Array, Array]:
        """Each run's worst degeneracy, and its overfitting penalty."""
        subsample, weights = self._subsample, parameters["weights"]
        degeneracies = self.problem.degeneracy(parameters, subsample.summary).max(axis=1)
        penalties = np.zeros(len(weights))
        if not self.problem.prior:  # with one, runs maximise the evidence, which does not overfit
            penalties += overfitting_penalty(
                self.problem.model, parameters, subsample.summary.count
            )
        if self.sampled:
            small = min(tuning.SMALL_FRACTION / self._k, tuning.SMALL_ROWS / len(subsample.rows))
            clump_gain = tuning.CLUMP_PENALTY + self.n_parameters / self._k
            penalties += (weights < small).sum(axis=1) * clump_gain
        return degeneracies, penalties * subsample.scale

    def _same(self, one: Outcome, other: Outcome) -> bool:
        """Whether they are one maximum. The likelihoods of collapsed runs say nothing."""
        close = abs(one.run.loglik - other.run.loglik) < tuning.SAME_MAXIMUM * self._subsample.scale
        collapsed = one.degeneracy == Degeneracy.COLLAPSED
        return one.degeneracy == other.degeneracy and (collapsed or close)

    def _outranks(self, one: Outcome, other: Outcome) -> bool:
        """Whether `one` is better by more than sampling error."""
        if one.degeneracy or other.degeneracy:
            return one.degeneracy < other.degeneracy
        margin = tuning.SAME_MAXIMUM
        if self.sampled:
            margin = tuning.SAMPLE_MARGIN + self.n_parameters / tuning.PARAMETERS_PER_MARGIN
        return one.penalized - other.penalized > margin * self._subsample.scale

    def _starts_agree(self) -> bool:
        """Whether enough reached one sound maximum, and no other, and it needs every component."""
        maxima = self.maxima()
        enough = max(tuning.AGREEING_FRACTION * self._n_starts, tuning.FEWEST_AGREEING)
        if len(maxima) != 1 or maxima[0].starts < enough or self._best.degeneracy:
            return False
        least_loss = tuning.NEEDED_GAIN * self._subsample.rows.total_weight / self._k
        return self.assignment().losses.min() > least_loss
