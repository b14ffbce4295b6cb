"""Extrapolating EM's step with a quasi-Newton correction."""

import math

import numpy as np

from .. import kernels
from .._utils.arrays import Array
from ..families.parameters import Parameters, Statistics
from . import tuning
from .problem import Problem


class QuasiNewton:
    """Proposes each run's next point, and shortens the extrapolation if that is no better.

    It works on the parameters as they stand. An extrapolation is a sum of earlier steps, so fixed
    and tied values stay so without its knowing of them.
    """

    def __init__(self, problem: Problem, starts: Parameters) -> None:
        self._problem = problem
        self._shapes = {
            name: starts[name].shape[1:] for name in ("weights", *problem.family.estimated)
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
        self._floored = np.zeros(starts["weights"].shape, bool)  # variances at their floor
        # For each run, the gain thought to be left, or None if its latest point is a plain step.
        self.predicted: list[float | None] = [None] * runs

    def keep(self, runs: Array) -> None:
        self._state = tuple(array[runs] for array in self._state)
        self._floored = self._floored[runs]

    def propose(
        self, point: Parameters, statistics: Statistics, stepped: Parameters, moved: list[bool]
    ) -> Parameters:
        """The next point, after the pass at `point` and the M-step that followed it."""
        secants, moves = kernels.secants, np.array(moved)
        parts = self._flatten(point, self._problem.score(point, statistics, stepped), stepped)
        base, _, _, direction, pace = self._state
        secants.update(parts.reshape(base.shape), moves, *self._state)
        np.copyto(self._floored, stepped["degenerate"], where=moves[:, None])
        sizes = pace[:, secants.REACH]
        sizes *= ~self._floored.any(axis=1)  # at the floor there is no gradient to follow
        near = stepped if moves.all() else self._unflatten(base[:, secants.STEPPED])
        while True:
            proposal = self._projected(near, base[:, secants.STEPPED] + sizes[:, None] * direction)
            invalid = proposal["degenerate"] | ~(proposal["weights"] >= 0)
            outside = invalid.any(axis=1) & (sizes > 0)
            if not outside.any():
                break
            shorter = sizes / tuning.BACKTRACK_FACTOR
            sizes[outside] = np.where(sizes > tuning.SHORTEST_EXTRAPOLATION, shorter, 0)[outside]
        self.predicted = [gain if size > 0 else None for size, _, gain in pace.tolist()]
        proposal = self._problem.family.constrain(proposal, stepped, self._problem.fixed)
        proposal["degenerate"] |= self._floored
        return proposal

    def _flatten(self, *parts: Parameters) -> Array:
        arrays = [part[name] for part in parts for name in self._shapes]
        return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1)

    def _unflatten(self, flat: Array) -> Parameters:
        parameters, start = {}, 0
        for name, shape in self._shapes.items():
            stop = start + math.prod(shape)
            parameters[name] = flat[:, start:stop].reshape(-1, *shape).copy()
            start = stop
        return parameters

    def _projected(self, near: Parameters, flat: Array) -> Parameters:
        family, parameters = self._problem.family, self._unflatten(flat)
        weights = parameters["weights"]
        parameters["weights"] = self._problem.weights_from(
            weights, weights
        )  # undo rounding's drift
        return family.derive(family.restrain(parameters, near))
