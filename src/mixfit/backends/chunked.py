"""The pass over cached chunks, one after another here or side by side on a cluster."""

from collections.abc import Callable
from functools import partial, reduce

from .._utils import Array
from ..data import Rows
from ..data.cache import CachedChunks, Sampled, for_each_chunk
from ..families import Family
from ..families.state import State, Statistics
from .base import Output, Pass

Opener = Callable[[Family, Rows], Pass]


def _on_a_worker(opener: Opener, family: Family, parameters: State, rows: Rows) -> Statistics:
    with opener(family, rows) as passes:
        return passes.precise().e_step(parameters)


class ChunkedPass(Pass):
    """Only `e_step` goes through the chunks. The rest is `local`, over the sample."""

    def __init__(self, local: Pass, rows: Sampled, opener: Opener) -> None:
        super().__init__(local.family, rows)
        self._local, self._opener = local, opener
        self._remote = not isinstance(rows.cached, CachedChunks)

    def __exit__(self, *_: object) -> None:
        self._local.__exit__()

    def e_step(self, parameters: State) -> Statistics:
        def here(rows: Rows) -> Statistics:
            return self.over(rows).precise().e_step(parameters)

        remote = partial(_on_a_worker, self._opener, self.family, parameters)
        return reduce(Statistics.plus, for_each_chunk(self.rows, remote if self._remote else here))

    def predict(self, parameters: State, output: Output) -> tuple[Array, bool]:
        return self._local.of(self.family).predict(parameters, output)

    def over(self, rows: Rows) -> Pass:
        return self._local.of(self.family).over(rows)
