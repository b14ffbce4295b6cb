"""The compiled sums that most families' passes are made of, on arrays (runs, k, ...)."""

from functools import cache
from typing import Any

import numpy as np

from .. import kernels
from .._utils.arrays import Array
from .parameters import lines


def add_linear(terms: Array, slopes: Array, intercepts: Array | None, joint: Array) -> None:
    """Add slope × term + intercept for each of the `terms` (m, n) that is present."""
    slopes = np.maximum(slopes, kernels.linear.NEVER)
    intercepts = np.zeros(slopes.shape) if intercepts is None else intercepts
    kernels.linear.add(terms, lines(slopes), lines(intercepts), lines(joint))


def linear(terms: Array, slopes: Array, intercepts: Array | None = None) -> Array:
    """What `add_linear` would add."""
    out = kernels.tiles.new_joint(np.ones(slopes.shape[:2]), terms.shape[1])
    add_linear(terms, slopes, intercepts, out)
    return out


def sums(terms: Array, shares: Array) -> list[Array]:
    """Σ share × term, and Σ share, over the rows that have each term: both (runs, k, m)."""
    shape = *shares.shape[:2], len(terms)
    return [array.reshape(shape) for array in kernels.linear.sums(terms, lines(shares))]


def column_moments(columns: Array, shares: Array) -> tuple[Array, Array]:
    """Each column's mean and variance (runs, k, d), over the cells that are present."""
    columns, flat = np.ascontiguousarray(columns), lines(shares)
    totals, counts = sums(columns, shares)
    means = np.divide(totals, counts, out=np.ones(counts.shape), where=counts > 0)
    squares = kernels.gaps.diagonal_moments(columns, lines(means), lines(means), flat, flat)[2]
    squares = squares.reshape(means.shape)
    return means, np.divide(squares, counts, out=np.ones(counts.shape), where=counts > 0)


def products(terms: Array, shares: Array) -> Array:
    """Σ share × each product of two terms, none missing: (runs, k, m, m). No share is negative."""
    m, flat, none = len(terms), lines(shares), np.empty(0, np.int32)
    zeros = np.zeros((len(flat), m))
    precisions = np.empty((len(flat), 0, 0))
    scatter = kernels.gaps.full_moments(terms, none, none, zeros, precisions, zeros, flat, flat)[1]
    return symmetric(scatter, m).reshape(*shares.shape[:2], m, m)


@cache
def _triangle(d: int) -> Array:
    return np.tri(d, dtype=bool)


def symmetric(scatter: Array, d: int) -> Array:
    """A whole matrix from the lower triangle that the kernels fill."""
    lower = scatter[..., :d, :d]
    return np.where(_triangle(d), lower, lower.mT)


def log_ways(counts: Array) -> Array:
    """The log of the multinomial coefficient of each row's counts that are present: (1, n)."""
    return kernels.linear.count_constants(counts, np.empty((0, 0)))


def poisson_constants(counts: Array, exposures: Any) -> Array:
    """Each row's Σ (y ln exposure − ln y!): (1, n). The exposures are (1, n), or just 1."""
    return kernels.linear.count_constants(counts, np.atleast_2d(np.float64(exposures)))


def add_rising(a: Array, y: Array, joint: Array, sign: float = 1.0) -> None:
    """Add ±(ln Γ(a + y) − ln Γ(a) − y ln a), for a (runs, k, 1) and y (1, n)."""
    kernels.dispersion.add_rising(a.ravel(), y, sign, lines(joint))


def rising_slopes(a: Array, y: Array, shares: Array) -> Array:
    """Σ share × two derivatives of ln Γ(a + y) − ln Γ(a) in ln a: (2, runs, k, 1)."""
    return kernels.dispersion.rising_slopes(a.ravel(), y, lines(shares)).reshape(2, *a.shape)


def add_gamma_mixture(a: Array, y: Array, m: Array, joint: Array) -> None:
    """Add ln E[u^y e^(−m u)] for a gamma variable u of mean one and shape a. m is (runs, k, n)."""
    add_rising(a, y, joint)
    kernels.dispersion.add_tail(a.ravel(), y, lines(m), lines(joint))


def gamma_mixture_slopes(a: Array, y: Array, m: Array, shares: Array) -> Array:
    """Σ share × the derivatives of that plus y ln m, in ln m and ln a, as `newton.paired` takes.

    Each m is replaced by the share times the expected u.
    """
    slopes = kernels.dispersion.tail_slopes(a.ravel(), y, lines(m), lines(shares))
    slopes = slopes.reshape(5, *a.shape)
    slopes[1::3] += rising_slopes(a, y, shares)
    return slopes
