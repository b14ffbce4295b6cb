"""A batch in which each run has rows of its own."""

from collections.abc import Sequence

from .._utils import Array
from ..families.state import State, Statistics
from .base import Pass


class SeparatePass(Pass):
    """Its `rows` are the first run's, and give the row count and total weight for every run."""

    def __init__(self, each: Sequence[Pass]) -> None:
        super().__init__(each[0].family, each[0].rows)
        self._each = each

    def e_step(self, parameters: State) -> Statistics:
        runs = (parameters.of_runs(slice(r, r + 1)) for r in range(len(self._each)))
        return Statistics.joined([one.e_step(p) for one, p in zip(self._each, runs, strict=True)])

    def of_runs(self, runs: Array) -> Pass:
        return SeparatePass([self._each[run] for run in runs])
