"""Iterating EM."""

import math
from collections.abc import Container

import numpy as np

from ..families.state import State, Statistics
from .acceleration import QuasiNewton
from .problem import Problem
from .run import Run, Settings, best_points

_MOST_TRACE_BYTES = 2**18  # for each step


class Runs:
    """A batch of runs that iterate together, at one pass and one trip through Python a step."""

    def __init__(
        self, problem: Problem, starts: State, settings: Settings, traced: bool = False
    ) -> None:
        # A run may be marked as collapsed, and the caller's must not be.
        starts = State(starts, starts.derived, dict(starts.floored))
        self.problem, self.point = problem, starts
        traced = traced and sum(array.nbytes for array in starts.arrays) < _MOST_TRACE_BYTES
        count = len(starts["weights"])
        self.runs = [Run(starts, index, trace=[] if traced else None) for index in range(count)]
        self.active = list(self.runs)
        self._total_weight = problem.rows.total_weight
        # Weights that add to less than the rows shrink every gain, so the tolerance follows.
        tol = settings.tol * min(1, self._total_weight / len(problem.rows))
        self._settings = settings._replace(tol=tol)
        self._accelerator = QuasiNewton(problem, starts) if settings.accelerate else None
        self._statistics: Statistics | None = None
        self._moved: list[bool] = []

    def advance(self) -> None:
        """Take every active run to its next point."""
        accelerator = self._accelerator
        if self._statistics is not None:
            self.point = self._next_point(self._statistics)
        before = self.problem.passes.noise
        self._statistics = self.problem.e_step(self.point)
        if (rounding := self.problem.passes.noise) != before:  # a GPU has changed its precision
            for run in self.active:
                run.loglik = -math.inf
        self._moved, over = [], False
        for index, loglik in enumerate(self._statistics.loglik.tolist()):
            run = self.active[index]
            predicted = accelerator.predicted[index] if accelerator else None
            extrapolated = predicted is not None
            if math.isfinite(loglik):
                noise = rounding * (abs(loglik) + self._total_weight)
                moves = run.visit(loglik, predicted, noise, self._settings)
            else:
                moves, run.finished = False, not extrapolated
            if moves:
                run.batch, run.index = self.point, index
                if run.trace is not None:
                    run.trace.append((self.point, index, loglik))
            elif not extrapolated and run.n_iter >= 0 and self.point.collapsed[index].any():
                # Its next step collapses, and rounding errors spoil that: it is at no maximum.
                for name, floored in self.point.floored.items():
                    marks = run.batch.floored[name] = run.batch.floored[name].copy()
                    marks[run.index] = floored[index]
            self._moved.append(moves)
            over |= run.finished
        if over:
            self.keep({run for run in self.active if not run.finished})

    @np.errstate(all="ignore")  # a point that is not finite is rejected by `advance`
    def _next_point(self, statistics: Statistics) -> State:
        stepped = self.problem.m_step(self.point, statistics)
        if not self._accelerator:
            return stepped
        return self._accelerator.propose(self.point, statistics, stepped, self._moved)

    def finish(self) -> list[Run]:
        while self.active:
            self.advance()
        return self.runs

    def ends(self) -> State:
        """Each run's best point."""
        return best_points(self.runs)

    def keep(self, runs: Container[Run]) -> None:
        """Go on with only these of the active runs."""
        kept = [index for index, run in enumerate(self.active) if run in runs]
        if len(kept) == len(self.active):
            return
        self.active = [self.active[index] for index in kept]
        if kept and self._statistics is not None:
            rows = np.array(kept)
            self.point, self._statistics = self.point.of_runs(rows), self._statistics.of_runs(rows)
            self._moved = [self._moved[index] for index in kept]
            self.problem = self.problem.of_runs(rows)
            if self._accelerator:
                self._accelerator.keep(rows)
