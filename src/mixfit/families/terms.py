"""The compiled sums that most families' passes are made of, on arrays (runs, k, ...)."""

from functools import cache

import numpy as np

from .. import kernels
from .._utils import Array
from .state import lines, ratio


def add_linear(terms: Array, slopes: Array, intercepts: Array | None, joint: Array) -> None:
    """Add slope × term + intercept for each of the `terms` (m, n) that is present."""
    slopes = np.maximum(slopes, kernels.linear.NEVER).reshape(-1, slopes.shape[2])
    intercepts = np.zeros(slopes.shape) if intercepts is None else intercepts.reshape(slopes.shape)
    kernels.linear.add(terms, slopes, intercepts, joint.reshape(len(slopes), -1))


def linear(terms: Array, slopes: Array, intercepts: Array | None = None) -> Array:
    """What `add_linear` would add."""
    out = kernels.tiles.new_joint(np.ones(slopes.shape[:2]), terms.shape[1])
    add_linear(terms, slopes, intercepts, out)
    return out


def sums(terms: Array, weights: Array) -> list[Array]:
    """Σ weight × term, and Σ weight, over the rows that have each term: both (runs, k, m)."""
    runs, k, n = weights.shape
    totals, counts = kernels.linear.sums(terms, weights.reshape(-1, n))
    return [totals.reshape(runs, k, -1), counts.reshape(runs, k, -1)]


def column_moments(columns: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and variance (runs, k, d), over the cells that are present."""
    columns, flat = np.ascontiguousarray(columns), lines(weights)
    totals, counts = sums(columns, weights)
    means = ratio(totals, counts, ones := np.ones(counts.shape))
    squares = kernels.missing.diagonal_moments(columns, lines(means), lines(means), flat, flat)[2]
    return means, ratio(squares.reshape(means.shape), counts, ones)


def products(terms: Array, weights: Array) -> Array:
    """Σ weight × products of two terms, none missing: (runs, k, m, m). No weight is negative."""
    m, flat, none = len(terms), lines(weights), np.empty(0, np.int32)
    zeros = np.zeros((len(flat), m))
    precisions = np.empty((len(flat), 0, 0))
    arguments = terms, none, none, zeros, precisions, zeros, flat, flat
    lower = kernels.missing.full_moments(*arguments)[1][:, :m, :m]  # it fills one triangle
    return np.where(_triangle(m), lower, lower.mT).reshape(*weights.shape[:2], m, m)


@cache
def _triangle(d: int) -> Array:
    return np.tri(d, dtype=bool)


def log_ways(counts: Array) -> Array:
    """The log of the multinomial coefficient of each row's counts that are present: (1, n)."""
    return kernels.linear.count_constants(counts, np.empty((0, 0)))


def poisson_constants(counts: Array, exposures: Array | float) -> Array:
    """Each row's Σ (y ln exposure − ln y!): (1, n). The exposures are (1, n), or just 1."""
    return kernels.linear.count_constants(counts, np.array(exposures, float, copy=None, ndmin=2))


def add_rising(a: Array, y: Array, joint: Array, sign: float = 1.0) -> None:
    """Add ±(ln Γ(a + y) − ln Γ(a) − y ln a), for a (runs, k, 1) and y (1, n)."""
    kernels.dispersion.add_rising(a.ravel(), y, sign, lines(joint))


def rising_slopes(a: Array, y: Array, weights: Array) -> Array:
    """Σ weight × two derivatives of ln Γ(a + y) − ln Γ(a) in ln a: (2, runs, k, 1)."""
    return kernels.dispersion.rising_slopes(a.ravel(), y, lines(weights)).reshape(2, *a.shape)


def add_gamma_mixture(a: Array, y: Array, m: Array, joint: Array) -> None:
    """Add ln E[u^y e^(−m u)] for a gamma variable u of mean one and shape a. m is (runs, k, n)."""
    add_rising(a, y, joint)
    kernels.dispersion.add_tail(a.ravel(), y, lines(m), lines(joint))


def gamma_mixture_slopes(a: Array, y: Array, m: Array, weights: Array) -> Array:
    """Σ weight × the derivatives of that plus y ln m, in ln m and ln a, as `newton.paired` takes.

    Each m is replaced by the weight times the expected u.
    """
    slopes = kernels.dispersion.tail_slopes(a.ravel(), y, lines(m), lines(weights))
    slopes = slopes.reshape(5, *a.shape)
    slopes[1::3] += rising_slopes(a, y, weights)
    return slopes
