"""A block of rows that may have missing cells, set against Gaussian components."""

import numpy as np

from ... import kernels
from ..._utils import Array
from ...data import number_rows
from ..state import State, Sums, lines


class Deviations:
    """Its methods take and fill arrays (runs, k, n), in the rows' own order."""

    def __init__(self, state: State, columns: Array) -> None:
        self._state, self._columns = state, columns
        self._means = lines(state["means"])
        self._scales = lines(state.derived["scales"])
        self._full = state["covariances"].shape[3] > 1
        if self._full:
            self._lower = state.derived["lower"].reshape(-1, len(columns), len(columns))
            self._sorted = self._by_pattern()

    def _by_pattern(self) -> tuple[Array, ...]:
        """The arguments that the kernels for full covariances begin with."""
        columns, (d, n) = self._columns, self._columns.shape
        patterns = np.zeros((-(-d // 64), n), np.uint64)
        if not kernels.missing.mark(columns, patterns):
            none = np.empty(0, np.int32)
            return columns, none, none, self._means, np.empty((len(self._means), 0, 0))
        numbers, firsts = number_rows(patterns.T)
        starts = np.zeros(len(firsts) + 2, np.int32)
        order = np.empty(n, np.int32)
        arranged = np.empty(columns.shape)
        kernels.missing.sort(columns, numbers, starts, order, arranged)
        roots = kernels.covariance.whiteners(self._scales, self._lower)
        return arranged, order, starts, self._means, roots.mT @ roots

    def add(self, factor: float, distances: Array, joint: Array) -> None:
        """Add `factor` × the squared distances, and to `joint` the normalising constants."""
        outputs = factor, lines(distances), lines(joint)
        if self._full:
            kernels.missing.add_full(*self._sorted, self._scales, self._lower, *outputs)
        else:
            kernels.missing.add_diagonal(self._columns, self._means, self._scales, *outputs)

    def moments(self, responsibilities: Array, weights: Array) -> Sums:
        """The expected sums and scatter, of rows that count by their `weights`."""
        means = self._state["means"]
        centres = self._state.derived.get("centres", means)
        rest = lines(centres), lines(responsibilities), lines(weights)
        if self._full:
            sums, scatter = kernels.missing.full_moments(*self._sorted, *rest)
            return sums.reshape(means.shape), scatter.reshape(*means.shape[:2], *scatter.shape[1:])
        moments = kernels.missing.diagonal_moments(self._columns, self._means, *rest)
        absent, sums, squares = moments.reshape(3, *means.shape)
        return sums, squares[..., None] + absent[..., None] * self._state["covariances"]

    def expected(self, responsibilities: Array) -> Array:
        """The conditional means (n, d) of the first run, from their responsibilities (n, k)."""
        if not self._full:
            return responsibilities @ self._means
        n, k = responsibilities.shape
        padded = np.zeros((k, self._columns.shape[1]))
        padded[:, :n] = responsibilities.T
        return kernels.missing.expected_rows(*self._sorted, padded).T[:n]
