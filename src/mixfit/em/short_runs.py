"""Running many starts at once, and giving up on those that cannot win."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from .._utils.arrays import Array
from ..families.parameters import Degeneracy, Parameters, joined
from .iteration import Runs
from .problem import Problem
from .run import Run, Settings

# Gives each run's worst Flaw, and a handicap on its log-likelihood.
Judge = Callable[[Parameters], tuple[Array, Array]]

_LAP = 3  # passes between reviews
_TRUSTED_PLACE = 3  # the very first may be on their way to a collapse


class Outcome(NamedTuple):
    soundness: int  # minus the run's flaw; a spike on a true atom counts as sound
    merit: float  # its log-likelihood, less its handicap
    run: Run
    settled: bool = False

    @property
    def key(self) -> tuple[int, float]:
        """Greater is better."""
        return self.soundness, self.merit

    def bare(self) -> "Outcome":
        """Without the memory that the run's points take."""
        return self._replace(run=Run({}, 0, self.run.loglik))


class Course(NamedTuple):
    """The rules of a race."""

    settings: Settings
    judge: Judge
    laps: int
    horizon: int  # laps: a run that would need longer to catch up, at its present pace, is dropped
    settled: float  # a gain in a lap so small that the run's place is known
    overtime: bool  # the first runs on to convergence: until then it is not known to be sound
    tick: Callable[[], None]


def short_runs(
    problem: Problem, starts: Parameters, course: Course, to_beat: float
) -> list[Outcome]:
    """The runs that were not dropped. `to_beat` is the merit of a sound run from elsewhere."""
    climb = Runs(problem, starts, course.settings, trails=True)
    marks = dict.fromkeys(climb.runs, -math.inf)
    place = min(_TRUSTED_PLACE, 1 + len(climb.runs) // 6)
    outcomes: list[Outcome] = []
    for lap in itertools.count(1):
        if not (running := climb.active):
            break
        for _ in range(_LAP):
            if climb.active:
                climb.advance()
        course.tick()
        flaws, handicaps = course.judge(joined([run.parameters for run in running]))
        standing = [
            Outcome(-flaw * (flaw != Degeneracy.ATOM), run.loglik - handicap, run)
            for run, flaw, handicap in zip(running, flaws.tolist(), handicaps.tolist(), strict=True)
        ]
        sound = sorted((o.merit for o in standing if not o.soundness), reverse=True)
        to_beat = max([to_beat, *(o.merit for o in standing if o.run.finished and not o.soundness)])
        bar, hopeful = max([to_beat, *sound[place - 1 : place]]), set()
        for outcome in standing:
            run = outcome.run
            gain = max(0, outcome.run.loglik - marks[outcome.run])
            settled = 0 < gain < course.settled  # with no gain at all, its leaps are failing
            leads = course.overtime and not outcome.soundness and outcome.merit > to_beat
            # A collapse is for good, whereas a small component may yet grow.
            over = run.finished or outcome.soundness == -Degeneracy.COLLAPSED
            if over or ((settled or lap >= course.laps) and not leads):
                outcomes.append(outcome._replace(settled=settled or run.converged))
            elif outcome.merit + course.horizon * gain >= bar or (
                leads and outcome.merit >= sound[0]
            ):
                hopeful.add(run)
        marks = {run: run.loglik for run in hopeful}
        climb.keep(hopeful)
    return outcomes
