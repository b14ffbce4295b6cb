"""The pass on the CPU: blocks of rows on a pool of threads."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

from .._utils import Array, whole_number
from ..data import Rows
from ..families import Family
from ..families.state import Predictions, State, Statistics
from .base import Output, Pass

Result = TypeVar("Result")

# Limits on a block. Work is in the units of `Family.row_cost`.
_LEAST_WORK = 2**24  # about 0.3 ms
_LEAST_ROWS = 2048  # fewer would not repay a block's own copy of the statistics
_ENOUGH_BLOCKS = 64  # more would only make the threads queue for the interpreter
_MOST_VALUES = 2**19  # in a block; with its densities, where those are kept, twice this
_MOST_WORK = 2**33  # about 0.1 s, so that Ctrl-C is heard


class ThreadedPass(Pass):
    """Blocks depend only on the problem and are added in order, so threads never change a result.

    Each pass has its own pool: an inherited one would hang after a fork.
    """

    def __init__(self, family: Family, rows: Rows, n_jobs: int | None) -> None:
        super().__init__(family, rows)
        self._threads = count_threads(n_jobs)
        self._pools: list[ThreadPoolExecutor] = []  # made when first needed, and shared by copies
        self._block_counts: dict[int, int] = {}  # by the number of components in all runs

    def __exit__(self, *_: object) -> None:
        for pool in self._pools:
            pool.shutdown(wait=False)

    def _replace(self, **attributes: object) -> Self:
        return super()._replace(_block_counts={}, **attributes)

    def over(self, rows: Rows) -> Pass:
        return self._replace(rows=rows)

    def of_runs(self, runs: Array) -> Pass:
        rows = self.rows.of_runs(runs)
        return self if rows is self.rows else self.over(rows)

    def e_step(self, parameters: State) -> Statistics:
        size, e_step = parameters["weights"].size, self.model.e_step
        if not (count := self._block_counts.get(size)):
            count = self._block_counts[size] = self._count_blocks(parameters)
        if count == 1:
            return e_step(parameters, self.rows)
        return self._reduce(lambda at: e_step(parameters, self.rows[at]), Statistics.plus, count)

    def predict(self, parameters: State, output: Output) -> tuple[Array, bool]:
        logpdf, proba, label = (len(self.rows) * (name == output) for name in Predictions._fields)
        k = parameters["weights"].shape[1]
        out = Predictions(np.empty(logpdf), np.empty((proba, k)), np.empty(label, np.int64))

        def write(block: slice) -> bool:
            views = Predictions(*(array[block] for array in out))
            return self.model.predict(parameters, self.rows[block], views)

        if (count := self._count_blocks(parameters)) == 1:
            return getattr(out, output), self.model.predict(parameters, self.rows, out)
        return getattr(out, output), self._reduce(write, operator.or_, count)

    def _count_blocks(self, parameters: State) -> int:
        n, d = self.rows.values.shape
        work = n * self.model.row_cost(parameters)
        count = min(work // _LEAST_WORK, 1 + n // _LEAST_ROWS, _ENOUGH_BLOCKS)
        kept = n * (d + parameters["weights"].size) // 2
        if max(kept, n * d) >= _MOST_VALUES and self.model.is_fused(self.rows[:: n // 256 + 1]):
            kept = n * d
        count = max(count, kept // _MOST_VALUES, work // _MOST_WORK)
        return count + count % 2 or 1

    def _reduce(
        self, work: Callable[[slice], Result], add: Callable[[Result, Result], Result], count: int
    ) -> Result:
        """Add up `work` over `count` blocks, in order. The calling thread takes blocks too."""
        size = -(-len(self.rows) // (32 * count)) * 32
        waiting = deque(range(0, len(self.rows), size))
        done: dict[int, Result] = {}  # by first row; that of row 0 is the sum so far
        lock, summed = threading.Lock(), size

        def drain() -> None:
            nonlocal summed
            try:
                while True:
                    with lock:
                        if not waiting:
                            return
                        start = waiting.popleft()
                    result = work(slice(start, start + size))
                    with lock:
                        done[start] = result
                        while 0 in done and summed in done:
                            done[0] = add(done[0], done.pop(summed))
                            summed += size
            finally:  # after an error or Ctrl-C, the others stop too
                with lock:
                    waiting.clear()

        self._pools[:] = self._pools or [ThreadPoolExecutor(self._threads)]
        helpers = [self._pools[0].submit(drain) for _ in range(min(self._threads, count) - 1)]
        drain()
        for helper in helpers:
            helper.result()
        return done[0]


def count_threads(n_jobs: int | None) -> int:
    if n_jobs not in (None, -1):
        return whole_number("n_jobs", n_jobs, least=1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
