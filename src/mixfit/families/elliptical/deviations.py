"""A block of rows that may have missing cells, set against Gaussian components."""

import numpy as np

from ... import kernels
from ..._utils.arrays import Array
from ...data.rows import number_rows
from ..parameters import Parameters, Sums, lines


class Deviations:
    """Its methods take and fill arrays (runs, k, n), in the rows' own order."""

    def __init__(self, parameters: Parameters, columns: Array) -> None:
        self._parameters, self._columns = parameters, columns
        self._means = lines(parameters["means"])
        self._scales = lines(parameters["scales"])
        self._full = parameters["covariances"].shape[3] > 1
        if self._full:
            self._lower = parameters["lower"].reshape(-1, len(columns), len(columns))
            self._sorted = self._by_pattern()

    def _by_pattern(self) -> tuple[Array, ...]:
        """The arguments that the kernels for full covariances begin with."""
        columns, (d, n) = self._columns, self._columns.shape
        patterns = np.zeros((-(-d // 64), n), np.uint64)
        if not kernels.gaps.mark(columns, patterns):
            none = np.empty(0, np.int32)
            return columns, none, none, self._means, np.empty((len(self._means), 0, 0))
        numbers, firsts = number_rows(patterns.T)
        bounds = np.zeros(len(firsts) + 2, np.int32)
        order = np.empty(n, np.int32)
        arranged = np.empty(columns.shape)
        kernels.gaps.sort(columns, numbers, bounds, order, arranged)
        roots = kernels.covariance.whiteners(self._scales, self._lower)
        return arranged, order, bounds, self._means, roots.mT @ roots

    def add(self, factor: float, distances: Array, joint: Array) -> None:
        """Add `factor` × the squared distances, and to `joint` the normalising constants."""
        outputs = factor, lines(distances), lines(joint)
        if self._full:
            kernels.gaps.add_full(*self._sorted, self._scales, self._lower, *outputs)
        else:
            kernels.gaps.add_diagonal(self._columns, self._means, self._scales, *outputs)

    def moments(self, shares: Array, pulls: Array) -> Sums:
        """The expected sums and scatter, of rows that count by their `pulls`."""
        means = self._parameters["means"]
        rest = lines(self._parameters.get("centres", means)), lines(shares), lines(pulls)
        if self._full:
            sums, scatter = kernels.gaps.full_moments(*self._sorted, *rest)
            return sums.reshape(means.shape), scatter.reshape(*means.shape[:2], *scatter.shape[1:])
        moments = kernels.gaps.diagonal_moments(self._columns, self._means, *rest)
        absent, sums, squares = moments.reshape(3, *means.shape)
        return sums, squares[..., None] + absent[..., None] * self._parameters["covariances"]

    def expected(self, proba: Array) -> Array:
        """The conditional means (n, d) of the first run, from the rows' probabilities (n, k)."""
        if not self._full:
            return proba @ self._means
        shares = np.zeros((proba.shape[1], self._columns.shape[1]))
        shares[:, : len(proba)] = proba.T
        return kernels.gaps.expected_rows(*self._sorted, shares).T[: len(proba)]
