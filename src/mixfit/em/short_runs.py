"""Short runs of EM from many starts at once, which drop those that cannot become the best."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from .._utils import Array
from ..families.state import Degeneracy, State
from . import tuning
from .iteration import Runs
from .run import Run, best_points


class Outcome(NamedTuple):
    degeneracy: int  # 0 is none, and greater is worse; a spike on a true atom counts as none
    penalized: float  # the log-likelihood, less the overfitting penalty
    run: Run
    at_maximum: bool = False  # nearly enough to be ranked

    @property
    def key(self) -> tuple[int, float]:
        """Greater is better."""
        return -self.degeneracy, self.penalized

    def ties(self, best: "Outcome") -> bool:
        return self.key > (-best.degeneracy, best.penalized - tuning.RANKING_TOL)

    def without_parameters(self) -> "Outcome":
        return self._replace(run=Run(State({}, {}, {}), 0, self.run.loglik))


def short_runs(
    runs: Runs,
    assess: Callable[[State], tuple[Array, Array]],
    reviews: int,
    tol: float,
    to_beat: float,
    converge_best: bool,
    tick: Callable[[], None],
) -> list[Outcome]:
    """The runs that were not dropped, each stopped once it gains under `tol` between reviews.

    `assess` gives each run's degeneracy and overfitting penalty. `to_beat` is the penalised
    log-likelihood of an earlier run. With `converge_best`, a run above that goes on to the end,
    since it might yet degenerate.
    """
    horizon = tuning.LONG_HORIZON if reviews == tuning.LONG_REVIEWS else tuning.HORIZON
    place = min(tuning.TRUSTED_PLACE, 1 + len(runs.runs) // tuning.RUNS_PER_PLACE)
    previous = dict.fromkeys(runs.runs, -math.inf)
    outcomes: list[Outcome] = []
    for review in itertools.count(1):
        if not (running := runs.active):
            break
        for _ in range(tuning.REVIEW_PASSES):
            if runs.active:
                runs.advance()
        tick()
        worst, penalties = assess(best_points(running))
        current = [
            Outcome(0 if kind == Degeneracy.ATOM else kind, run.loglik - penalty, run)
            for run, kind, penalty in zip(running, worst.tolist(), penalties.tolist(), strict=True)
        ]
        sound = [outcome for outcome in current if not outcome.degeneracy]
        ranked = sorted((outcome.penalized for outcome in sound), reverse=True)
        to_beat = max([to_beat, *(outcome.penalized for outcome in sound if outcome.run.finished)])
        target, kept = max([to_beat, *ranked[place - 1 : place]]), set()
        for outcome in current:
            run, penalized = outcome.run, outcome.penalized
            gain = max(0, run.loglik - previous[run])
            level = 0 < gain < tol  # no gain at all means that its extrapolations are failing
            leads = converge_best and not outcome.degeneracy and penalized > to_beat
            # A collapse is permanent, whereas a small component may yet grow.
            over = run.finished or outcome.degeneracy == Degeneracy.COLLAPSED
            if over or ((level or review >= reviews) and not leads):
                outcomes.append(outcome._replace(at_maximum=level or run.converged))
            elif penalized + horizon * gain >= target or (leads and penalized >= ranked[0]):
                kept.add(run)
        previous = {run: run.loglik for run in kept}
        runs.keep(kept)
    return outcomes
