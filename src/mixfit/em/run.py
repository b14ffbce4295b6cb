"""One run's progress, and the rule that stops it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..families.state import State
from . import tuning


class Settings(NamedTuple):
    max_iter: int
    tol: float  # of the total log-likelihood still to gain; zero never stops a run
    accelerate: bool
    foreign_start: bool = False  # a user's, which need not quite have its family's structure


@dataclass(slots=True, eq=False)
class Run:
    """A run's best point so far: row `index` of `batch`."""

    batch: State
    index: int
    loglik: float = -math.inf
    n_iter: int = -1  # the start is visited like any other point
    converged: bool = False
    finished: bool = False
    trace: list[tuple[State, int, float]] | None = None  # each point so far, if kept
    _gain: float = math.nan  # of the last step, if it was a plain one
    _calm: int = 0  # steps in a row with less than `tol` left to gain

    @property
    def parameters(self) -> State:
        return self.batch.of_runs(slice(self.index, self.index + 1))

    @property
    def total_gain(self) -> float:
        """The log-likelihood gained along its trace."""
        return self.loglik - self.trace[0][2] if self.trace else 0.0

    def path(self) -> list[tuple[State, float]]:
        """The points that are known, with their log-likelihoods, up to the present one."""
        points = self.trace or [(self.batch, self.index, self.loglik)]
        return [(batch.of_runs(slice(at, at + 1)), loglik) for batch, at, loglik in points]

    def visit(
        self, loglik: float, predicted: float | None, noise: float, settings: Settings
    ) -> bool:
        """Judge the next point, and say whether the run moves to it.

        `predicted` is the gain that the accelerator thought was left, if the point is extrapolated
        and so may be worse. `noise` is the rounding error of `loglik`.
        """
        gain, extrapolated = loglik - self.loglik, predicted is not None
        # A plain step falls only by rounding, which ends a run that has a tolerance, or by a lot
        # from a start that lacks its structure.
        foreign = self.n_iter == 0 and settings.foreign_start and gain < -tuning.FOREIGN_START_FALL
        moves = gain >= 0 or (not extrapolated and (foreign or not settings.tol))
        if predicted is None:
            left = _aitken(self._gain, gain)
        else:
            left = tuning.GAIN_SAFETY_FACTOR * max(predicted, gain)
        calm = max(left, gain) < settings.tol or abs(gain) <= noise
        if moves:
            self.loglik, self._gain = loglik, math.nan if extrapolated else gain
            self.n_iter += 1
        self._calm = self._calm + 1 if calm else 0
        stalled = not extrapolated and (abs(gain) <= noise or not moves)
        self.converged = stalled or self._calm >= tuning.CALM_STEPS
        self.finished = (self.converged and settings.tol > 0) or self.n_iter >= settings.max_iter
        return moves


def _aitken(before: float, gain: float) -> float:
    """The gain still to come if gains keep shrinking by the ratio of the last two."""
    return gain * gain / (before - gain) if gain < before < math.inf else math.inf


def best_points(runs: Sequence[Run]) -> State:
    """One batch of the runs' best points. Neighbours often share a batch, and go together."""
    groups = (list(group) for _, group in groupby(runs, key=lambda run: id(run.batch)))
    parts = [group[0].batch.of_runs(np.array([run.index for run in group])) for group in groups]
    return State.joined(parts) if parts[1:] else parts[0]
