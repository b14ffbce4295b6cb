"""A batch in which each run has rows of its own."""

from collections.abc import Sequence
from typing import NoReturn

from .._utils.arrays import Array
from ..data.rows import Rows
from ..families.parameters import Parameters, Statistics, of_runs
from .base import Output, Pass


class SeparatePass(Pass):
    """The first run's rows stand for them all, in their number and their weight."""

    def __init__(self, each: Sequence[Pass]) -> None:
        super().__init__(each[0].family, each[0].rows)
        self._each = each

    def e_step(self, parameters: Parameters) -> Statistics:
        runs = enumerate(self._each)
        return Statistics.joined(
            [own.e_step(of_runs(parameters, slice(r, r + 1))) for r, own in runs]
        )

    def of_runs(self, runs: Array) -> Pass:
        return SeparatePass([self._each[run] for run in runs])

    def predict(self, parameters: Parameters, output: Output) -> NoReturn:
        raise TypeError("each run has its own rows")

    def over(self, rows: Rows) -> Pass:
        return self._each[0].over(rows)
