"""Leaping ahead of EM with a quasi-Newton correction to its step."""

import math

import numpy as np

from .. import kernels
from .._utils.arrays import Array
from ..families.parameters import Parameters, Statistics
from .problem import Problem

_MEMORY_BYTES = 2**24  # for all runs together
_FEWEST_STEPS, _MOST_STEPS = 5, 30


class QuasiNewton:
    """Proposes each run's next point, and shortens the leap whenever that point is no better.

    It works on the parameters as they stand. Every leap is a sum of earlier steps, so fixed and
    tied values stay fixed and tied without its knowing of them.
    """

    def __init__(self, problem: Problem, starts: Parameters) -> None:
        self._problem = problem
        self._shapes = {
            name: starts[name].shape[1:] for name in ("weights", *problem.family.estimated)
        }
        runs, length = self._flatten(starts).shape
        steps = np.clip(_MEMORY_BYTES // (24 * runs * length), _FEWEST_STEPS, _MOST_STEPS)
        self._state: tuple[Array, ...] = (
            np.full((runs, 3, length), np.nan),
            np.empty((runs, steps, 3, length)),
            np.zeros(runs, np.int64),
            np.zeros((runs, length)),
            np.zeros((runs, 3)),
        )
        self._floored = np.zeros(starts["weights"].shape, bool)  # by the step from each base
        # For each run: whether its latest point is a leap, and the gain thought to be left.
        self.forecasts: list[tuple[bool, float | None]] = [(False, None)] * runs

    def keep(self, runs: Array) -> None:
        self._state = tuple(array[runs] for array in self._state)
        self._floored = self._floored[runs]

    def propose(
        self, point: Parameters, statistics: Statistics, stepped: Parameters, moved: list[bool]
    ) -> Parameters:
        """The next point, after the pass at `point` and the M-step that followed it."""
        secants, moves = kernels.secants, np.array(moved)
        parts = self._flatten(point, self._problem.score(point, statistics, stepped), stepped)
        base, _, _, leap, pace = self._state
        secants.update(parts.reshape(base.shape), moves, *self._state)
        np.copyto(self._floored, stepped["degenerate"], where=moves[:, None])
        reach = pace[:, secants.REACH]
        reach *= ~self._floored.any(axis=1)  # at the floor there is no gradient to follow
        near = stepped if moves.all() else self._unflatten(base[:, secants.STEPPED])
        while True:
            proposal = self._settled(near, base[:, secants.STEPPED] + reach[:, None] * leap)
            outside = (proposal["degenerate"] | ~(proposal["weights"] >= 0)).any(axis=1) & (
                reach > 0
            )
            if not outside.any():
                break
            reach[outside] = np.where(reach > 0.01, reach / 4, 0)[outside]
        self.forecasts = [(r > 0, gain if r > 0 else None) for r, _, gain in pace.tolist()]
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

    def _settled(self, near: Parameters, flat: Array) -> Parameters:
        family, parameters = self._problem.family, self._unflatten(flat)
        weights = parameters["weights"]
        parameters["weights"] = self._problem.share_out(weights, weights)  # undo rounding's drift
        return family.derive(family.restrain(parameters, near))
