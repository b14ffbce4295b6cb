"""Finding the highest sound maximum."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from ..data.summary import DataSummary
from ..families.parameters import Degeneracy, Parameters, joined
from .partitions import Standing
from .prior import Regularization
from .problem import Problem
from .regularizing import COLLAPSING, for_few_rows, needed
from .run import Run, Settings
from .short_runs import Course, Outcome, short_runs
from .starts import from_partitions, neutral
from .subsample import Subsample, unexplained

# In the log-likelihood of the rows searched: enough to rank maxima, and to tell two apart.
_SETTLED, _SAME = 2e-3, 0.02
_ROUND_WORK = 2**26  # for one pass of all a round's runs, in the units of `Family.row_cost`
_NEEDED = 0.1  # a component gains this much log-likelihood for each row of an even share
_CLEARLY = 0.02  # of evidence, for each row
_FEWEST_STARTS, _MOST_STARTS = 3, 32
_MOST_ROUNDS, _MOST_LAPS, _MOST_RIVALS = 12, 20, 3
_HORIZON = 8  # laps
_SLOW = 60  # steps: more than a race has
# Spare components make the likelihood flat, and the best run may take hundreds of steps to show.
_PATIENT_LAPS, _PATIENT_HORIZON, _PATIENT_STARTS, _PATIENT_ROUNDS = 150, 300, 384, 3


class Maximum(NamedTuple):
    """A maximum that the search found, and how many starts reached it."""

    loglik: float  # on large data, as the sample estimates it
    starts: int
    degenerate: bool


class Search:
    """Rounds of raced starts for one model, on one ground."""

    def __init__(
        self,
        problem: Problem,
        k: int,
        subsample: Subsample,
        settings: Settings,
        effort: float,
        tick: Callable[[], None],
    ) -> None:
        self._blank = neutral(problem.family, subsample.rows, k)
        few = for_few_rows(problem, self._blank, subsample.whole_summary)
        self.problem = problem.with_prior(few, k, subsample.whole_summary)
        self._k, self._subsample = k, subsample
        self._settings, self._effort, self._tick = settings, effort, tick
        self._on_subsample = self.problem.over(subsample.rows)
        self.n_parameters = problem.count_parameters(self._blank)
        self._rivals: list[Outcome] = []  # the best few that differ; the leader first
        self._ends: list[Outcome] = []
        self._journeys: list[Outcome] = []  # a run with a history to show, if the leader has none
        self._entered = 0  # starts
        self._plain = False  # whether nothing too small for a sample could matter

        self._cost = problem.family.row_cost(self._blank)
        affordable = _ROUND_WORK / (len(subsample.rows) * self._cost)
        enough = min(10 + self.n_parameters, _MOST_STARTS)  # few parameters have few maxima
        self._count = math.ceil(effort * min(max(affordable, _FEWEST_STARTS), enough))
        # Where passes are dear, races are short. A sample is then mostly overfitted, too.
        laps = max(12 * affordable, 2) if subsample.sampled else max(40 * effort * affordable, 5)
        self._laps = min(int(laps), _MOST_LAPS)
        self._patience = 1 + (k > 2 and self._laps > 5) + (k > 10 and self._laps > 5)  # idle rounds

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
        """A search on a ground of its own, after `explore`."""
        subsample = Subsample(problem.family, problem.rows, summary, k, effort, rng)
        search = cls(problem, k, subsample, settings, effort, tick)
        search.explore()
        return search

    @property
    def _leader(self) -> Outcome:
        return self._rivals[0]

    @property
    def sampled(self) -> bool:
        return self._subsample.sampled

    @property
    def _trivial(self) -> bool:
        return self._k + self.problem.family.extra == 1 or self.problem.all_labelled

    def merit(self) -> float:
        """The leader's log-likelihood less BIC's penalty, to compare with other models'."""
        penalty = (
            self.n_parameters * math.log(len(self._subsample.rows)) / 2 * self._subsample.scale
        )
        return -math.inf if self._leader.soundness else self._leader.merit - penalty

    def standing(self) -> Standing:
        return Standing.of(self._on_subsample.passes, self._leader.run.parameters)

    def attempt(self, partitions: Sequence[Array], most_laps: int = _MOST_LAPS) -> bool:
        """Race these starts against the leader, and say whether one took its place."""
        starts = from_partitions(self._on_subsample, self._blank, partitions)
        return self._enter(starts, min(most_laps, self._laps))

    def _enter(self, starts: Parameters, laps: int) -> bool:
        old = self._rivals[:1]
        scale = self._subsample.scale
        overtime = laps >= _MOST_LAPS and not self._subsample.sampled
        to_beat = old[0].merit + _SETTLED * scale if old and not old[0].soundness else -math.inf
        settings = self._settings._replace(
            tol=(overtime and self._settings.tol) or _SETTLED * scale
        )
        if self.problem.prior and self.n_parameters > len(self._subsample.rows):
            settings = settings._replace(accelerate=False)  # leaps then cost more than they save
        horizon = _PATIENT_HORIZON if laps == _PATIENT_LAPS else _HORIZON
        course = Course(
            settings, self._judge, laps, horizon, _SETTLED * scale, overtime, self._tick
        )
        outcomes = short_runs(self._on_subsample, starts, course, to_beat)
        self._entered += len(starts["weights"])
        self._ends += [
            outcome.bare() for outcome in outcomes if outcome.settled or outcome.soundness
        ]
        if not self._subsample.sampled:
            known = [*self._journeys, *(outcome for outcome in outcomes if outcome.run.trail)]
            top = max((outcome.key for outcome in known), default=(0, 0))
            tied = [o for o in known if o.key > (top[0], top[1] - _SETTLED)]
            self._journeys = sorted(tied, key=lambda outcome: -outcome.run.climbed)[:1]
        ranked = sorted([*self._rivals, *outcomes], key=lambda outcome: outcome.key, reverse=True)
        better = not old or self._outranks(ranked[0], old[0])
        # Where rounds are short, an unfinished gain is as likely to be overfitting as progress.
        self._rivals = ranked[:1] if better or laps > 2 else old
        for outcome in ranked:
            if not any(self._same(outcome, rival) for rival in self._rivals):
                self._rivals = [*self._rivals, outcome][:_MOST_RIVALS]
        return better

    def _judge(self, parameters: Parameters) -> tuple[Array, Array]:
        """Each run's worst flaw, and how much of its log-likelihood is the luck of the sample.

        A sample has chance clumps that all the rows do not, so each small component is charged
        what such a clump can gain.
        """
        subsample, weights = self._subsample, parameters["weights"]
        flaws = self.problem.flaws(parameters, subsample.summary)
        small = (weights < min(0.3 / self._k, 300 / len(subsample.rows))).sum(
            axis=1
        ) * subsample.sampled
        luck: Array | float = 0.0  # a prior's search climbs the evidence, which has none
        if not self.problem.prior:
            luck = self.problem.family.luck(parameters, subsample.summary.count)
        return flaws.max(axis=1), (
            luck + small * (8 + self.n_parameters / self._k)
        ) * subsample.scale

    def _same(self, one: Outcome, other: Outcome) -> bool:
        if (
            one.soundness == other.soundness == -Degeneracy.COLLAPSED
        ):  # their likelihoods say nothing
            return True
        return (
            one.soundness == other.soundness
            and abs(one.run.loglik - other.run.loglik) < _SAME * self._subsample.scale
        )

    def _outranks(self, one: Outcome, other: Outcome) -> bool:
        """Whether `one` is better by more than a sample could flatter it."""
        if one.soundness or other.soundness:
            return one.soundness > other.soundness
        luck = 2 + self.n_parameters / 10 if self._subsample.sampled else _SAME
        return one.merit - other.merit > luck * self._subsample.scale

    def explore(self) -> None:
        """Fresh starts, then rounds that mostly move the leader, until they stop paying."""
        partitions = self._subsample.partitions
        if self._trivial:
            self.attempt([np.zeros(len(self._subsample.rows), np.int32)])
            return
        fresh = partitions.fresh(self._k, self._count) + partitions.telling(self._k)
        starts = [from_partitions(self._on_subsample, self._blank, fresh)]
        # `attempt` may have cut these short.
        starts += [rival.run.parameters for rival in self._rivals]
        self._rivals = []
        self._enter(joined(starts), self._laps)
        self._plain = self._is_plain()
        if self._plain:  # then only a component that can be narrow could still find a clump
            narrow = bool(self.problem.family.spreads)
            self._patience = max(self._patience - 1, 1) if narrow or self._effort > 1 else 0
        idle = self._patience
        for _ in range(_MOST_ROUNDS * bool(idle)):
            anew = self._count // (2 if self._leader.soundness else 4)
            moved = partitions.moved(self.standing(), self._count - anew)
            better = self.attempt(moved + partitions.fresh(self._k, anew))
            idle = self._patience if better else idle - 1
            self._plain = self._plain and not better
            if not idle:
                break

    def confirm(self) -> None:
        """Where passes are cheap, go on patiently until the leader is reached more than once.

        Components that cannot collapse also have maxima that no short race reaches, so unless the
        starts agreed they get a patient round anyway.
        """
        affordable = _ROUND_WORK / 2 / (len(self._subsample.rows) * self._cost)
        agreed = self._plain and self._leader.run.n_iter <= _SLOW  # else rivals were dropped
        if self._trivial or agreed or self.sampled or self.problem.prior or affordable < 16:
            return
        narrow, partitions = bool(self.problem.family.spreads), self._subsample.partitions
        most = self._count if narrow else min(self.n_parameters**2 // 3 + 12, _PATIENT_STARTS)
        third = math.ceil(min(most, affordable) * (1 if narrow else self._effort) / 3)
        doubted = not narrow and self._k > 2
        for _ in range(1 if narrow else _PATIENT_ROUNDS):
            reached = sum(self._same(end, self._leader) for end in self._ends)
            if self._leader.soundness or (reached > 1 and not doubted):
                return
            starts = partitions.moved(self.standing(), third) + partitions.fresh(self._k, third)
            starts += partitions.random(self._k, third)
            doubted = self._enter(
                from_partitions(self._on_subsample, self._blank, starts), _PATIENT_LAPS
            )

    def mended(self, partitions: Sequence[Array] = (), laps: int = _MOST_LAPS) -> "Search":
        """This search or, if its leader needs a prior, one that has it.

        That explores afresh, unless it is given `partitions` to attempt. Where most starts
        collapse, the few sound maxima may be poor ones, so the leader must then stand comparison.
        """
        parameters, summary = self._leader.run.parameters, self._subsample.whole_summary
        choice = needed(self.problem, parameters, summary)
        if choice and self.sampled:  # a rare group has too few rows here, so all the rows decide
            subsample = self._subsample
            common = parameters["weights"] * subsample.summary.count > 5 * (
                subsample.rows.values.shape[1] + 1
            )
            if not self.problem.flaws(parameters, summary)[common].any():
                return self
        collapsed = sum(end.soundness == -Degeneracy.COLLAPSED for end in self._ends)
        if not choice and not (
            self.problem.may_regularize
            and 2 * collapsed > self._entered
            and not self.problem.flaws(parameters, summary).any()
        ):
            return self
        other = self.with_prior(choice or COLLAPSING)
        assert other.problem.prior
        if not choice and other.problem.prior.made_up:  # such rows count against any narrow group
            return self
        evidence = other._on_subsample.e_step(parameters).loglik[0]
        enough = evidence + _CLEARLY * (self._subsample.rows.total_weight + 500)
        other.attempt([self.standing().labels], laps)
        if partitions:
            other.attempt(partitions, laps)
        else:
            other.explore()
            other = other.mended()
        better = not other._leader.soundness or other._leader.soundness > self._leader.soundness
        return other if better and (choice or other._leader.run.loglik > enough) else self

    def with_prior(self, choice: Regularization) -> "Search":
        """A new search on the same ground."""
        problem = self.problem.with_prior(choice, self._k, self._subsample.whole_summary)
        return Search(problem, self._k, self._subsample, self._settings, self._effort, self._tick)

    def _is_plain(self) -> bool:
        """Whether the starts agree on one sound maximum, in which no component could be spared."""
        found = [maximum.starts for maximum in self.maxima()]
        if len(found) != 1 or found[0] < max(self._count / 4, 4) or self._leader.soundness:
            return False
        return self.standing().losses.min() > _NEEDED * self._subsample.rows.total_weight / self._k

    def winner(self, thorough: bool = True) -> Run:
        """The run to finish on all the rows.

        After a sample, the search goes on in a larger one, as far as that is affordable, with the
        rows that the leader cannot explain. Unless `thorough`, only such rows are a reason to.
        """
        if not self._subsample.sampled:
            leader = self._leader
            tied = [
                o for o in self._journeys if o.key > (leader.soundness, leader.merit - _SETTLED)
            ]
            return tied[0].run if tied and leader.run.climbed < 1 else leader.run
        doubted = np.empty(0, int)
        if not self._trivial:
            doubted = unexplained(self.problem.passes, self._leader.run.parameters)
        growth = min(8, self._effort * _ROUND_WORK / (len(self._subsample.rows) * self._cost))
        if not len(doubted) and (growth < 2 or self._trivial or not thorough or self._plain):
            return Run(self._leader.run.parameters, 0)

        subsample = self._subsample.redrawn(max(growth, 1), doubted)
        again = Search(self.problem, self._k, subsample, self._settings, self._effort, self._tick)
        again._enter(joined([rival.run.parameters for rival in self._rivals]), again._laps)
        idle = again._patience
        for _ in range(_MOST_ROUNDS):
            standing = again.standing()
            moved = subsample.partitions.moved(standing, again._count)
            if len(doubted):
                moved += subsample.partitions.around(standing, subsample.certain, again._count)
            idle = again._patience if again.attempt(moved) else idle - 1
            if not idle:
                break
        return Run(again._leader.run.parameters, 0)

    def maxima(self) -> list[Maximum]:
        """The distinct maxima, best first. Runs that were dropped on the way are not counted."""
        groups: list[list[Outcome]] = []
        for end in sorted(self._ends, key=lambda outcome: outcome.key, reverse=True):
            if not (groups and self._same(groups[-1][0], end)):
                groups.append([])
            groups[-1].append(end)
        return [
            Maximum(first.run.loglik, 1 + len(rest), first.soundness < 0) for first, *rest in groups
        ]
