"""Extrapolating EM's step with a quasi-Newton correction."""

from itertools import accumulate, pairwise

import numpy as np

from .. import kernels
from .._utils import Array
from ..families.state import Parameters, State, Statistics
from . import tuning
from .problem import Problem


class QuasiNewton:
    """Proposes each run's next point, and shortens the extrapolation if that is no better.

    It works on the parameters as they stand. An extrapolation is a sum of earlier steps, so fixed
    and tied values stay so without its knowing of them.
    """

    def __init__(self, problem: Problem, starts: State) -> None:
        self._problem = problem
        names = "weights", *problem.model.constraints
        ends = pairwise(accumulate((starts[name][0].size for name in names), initial=0))
        # Where each parameter lies in a flat vector, and its shape.
        self._layout = {
            n: (slice(*at), (-1, *starts[n].shape[1:])) for n, at in zip(names, ends, strict=True)
        }
        runs, length = self._flatten(starts).shape
        affordable = tuning.SECANT_BYTES // (24 * runs * length)
        steps = np.clip(affordable, tuning.FEWEST_SECANTS, tuning.MOST_SECANTS)
        self._state: tuple[Array, ...] = (
            np.full((runs, 3, length), np.nan),
            np.empty((runs, steps, 3, length)),
            np.zeros(runs, np.int64),
            np.zeros((runs, length)),
            np.zeros((runs, 3)),
        )
        self._floored: Parameters = {}  # at each run's best point; empty until one meets a floor
        # For each run, the gain thought to be left, or None if its latest point is a plain step.
        self.predicted: list[float | None] = [None] * runs

    def keep(self, runs: Array) -> None:
        self._state = tuple(array[runs] for array in self._state)
        self._floored = {name: mask[runs] for name, mask in self._floored.items()}

    def propose(
        self, point: State, statistics: Statistics, stepped: State, moved: list[bool]
    ) -> State:
        """The next point, after the pass at `point` and the M-step that followed it."""
        secants, moves = kernels.secants, np.array(moved)
        parts = self._flatten(point, self._problem.score(point, statistics, stepped), stepped)
        base, _, _, direction, pace = self._state
        secants.update(parts.reshape(base.shape), moves, *self._state)
        sizes = pace[:, secants.STEP_SIZE]
        if self._floored or stepped.any_collapsed:
            for name, latest in stepped.floored.items():
                floored = self._floored.setdefault(name, np.zeros_like(latest))
                np.copyto(floored, latest, where=moves[:, None])
                sizes *= ~floored.any(axis=1)  # a floor has no gradient to follow
        plain = base[:, secants.STEPPED]
        near = stepped if all(moved) else self._unflatten(plain)
        while True:
            proposal = self._clipped(near, plain + sizes[:, None] * direction)
            valid = proposal["weights"] >= 0
            if proposal.any_collapsed:
                valid &= ~proposal.collapsed
            if np.count_nonzero(valid) == valid.size:  # much quicker than `all` on few numbers
                break
            if not (outside := ~valid.all(axis=1) & (sizes > 0)).any():
                break
            shorter = sizes / tuning.BACKTRACK_FACTOR
            sizes[outside] = np.where(sizes > tuning.SHORTEST_EXTRAPOLATION, shorter, 0)[outside]
        self.predicted = [gain if size > 0 else None for size, _, gain in pace.tolist()]
        proposal = self._problem.model.projected(proposal, stepped, self._problem.fixed)
        return proposal.also_floored(self._floored)

    def _flatten(self, *parts: Parameters) -> Array:
        runs = len(parts[0]["weights"])
        return np.concatenate(
            [p[name].reshape(runs, -1) for p in parts for name in self._layout], 1
        )

    def _unflatten(self, flat: Array) -> Parameters:
        return {
            name: flat[:, at].copy().reshape(shape) for name, (at, shape) in self._layout.items()
        }

    def _clipped(self, near: Parameters, flat: Array) -> State:
        model, parameters = self._problem.model, self._unflatten(flat)
        weights = parameters["weights"]  # which rounding has made drift
        parameters["weights"] = model.mixing.normalized(weights, weights, self._problem.fixed)
        return model.clipped(parameters, near)
