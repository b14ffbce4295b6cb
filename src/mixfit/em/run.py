"""One run's progress, and the rule that stops it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..families.parameters import Parameters, of_runs

# One small estimate can be chance; this many in a row is not.
_CALM_STEPS = 3
# The accelerator knows only the directions it has moved in, and a slower one may lie hidden.
_OPTIMISM = 100


class Settings(NamedTuple):
    max_iter: int
    tol: float  # of the total log-likelihood still to gain; zero never stops a run
    accelerate: bool
    foreign_start: bool = False  # a user's, which need not quite have its family's structure


@dataclass(slots=True, eq=False)
class Run:
    """A run's best point so far: row `index` of `batch`."""

    batch: Parameters
    index: int
    loglik: float = -math.inf
    n_iter: int = -1  # the start is visited like any other point
    converged: bool = False
    finished: bool = False
    trail: list[tuple[Parameters, int, float]] | None = None  # each point so far, if kept
    _gain: float = math.nan  # of the last step, if it was a plain one
    _calm: int = 0

    @property
    def parameters(self) -> Parameters:
        return of_runs(self.batch, slice(self.index, self.index + 1))

    @property
    def climbed(self) -> float:
        """The log-likelihood gained along its trail."""
        return self.loglik - self.trail[0][2] if self.trail else 0.0

    def path(self) -> list[tuple[Parameters, float]]:
        """The points that are known, with their log-likelihoods, up to the present one."""
        points = self.trail or [(self.batch, self.index, self.loglik)]
        return [(of_runs(batch, slice(at, at + 1)), loglik) for batch, at, loglik in points]

    def visit(
        self, loglik: float, leapt: bool, predicted: float | None, noise: float, settings: Settings
    ) -> bool:
        """Judge the next point, and say whether the run moves to it.

        `leapt` marks a point that no plain step led to, so that it may be worse. `predicted` is
        the gain that the accelerator thought was left, and `noise` the rounding error of `loglik`.
        """
        gain = loglik - self.loglik
        # A plain step falls only by rounding, which ends a run that has a tolerance, or by a lot
        # from a start that lacks its structure.
        forced = not settings.tol or (self.n_iter == 0 and settings.foreign_start and gain < -1)
        moves = gain >= 0 or (forced and not leapt)
        left = _aitken(self._gain, gain) if predicted is None else _OPTIMISM * max(predicted, gain)
        calm = max(left, gain) < settings.tol or abs(gain) <= noise
        if moves:
            self.loglik, self._gain = loglik, math.nan if leapt else gain
            self.n_iter += 1
        self._calm = self._calm + 1 if calm else 0
        stalled = not leapt and (abs(gain) <= noise or not moves)
        self.converged = stalled or self._calm >= _CALM_STEPS
        self.finished = (self.converged and settings.tol > 0) or self.n_iter >= settings.max_iter
        return moves


def _aitken(before: float, gain: float) -> float:
    """The gain still to come if gains keep shrinking by the ratio of the last two."""
    return gain * gain / (before - gain) if gain < before < math.inf else math.inf
