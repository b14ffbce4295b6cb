"""Covariance structures: each is an M-step on the components' own covariances.

Covariances are (runs, k, d, d), or (runs, k, d, 1) in a diagonal structure.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Array


class Structure(NamedTuple):
    diagonal: bool
    shared: bool  # some part is common to all components
    estimate: Callable[[Array, Array], Array]  # from unconstrained covariances and counts
    size: Callable[[int, int], int]  # free parameters, from k and d


def _as_they_are(covariances: Array, counts: Array) -> Array:
    return covariances


def _pooled(covariances: Array, counts: Array) -> Array:
    shares = counts / counts.sum(axis=1, keepdims=True)
    pooled = (shares[..., None, None] * covariances).sum(axis=1, keepdims=True)
    return pooled.repeat(counts.shape[1], axis=1)


def _round(variances: Array, counts: Array) -> Array:
    return variances.mean(axis=2, keepdims=True).repeat(variances.shape[2], axis=2)


STRUCTURES = {
    "VII": Structure(True, False, _round, lambda k, d: k),
    "VVI": Structure(True, False, _as_they_are, lambda k, d: k * d),
    "EEE": Structure(False, True, _pooled, lambda k, d: d * (d + 1) // 2),
    "VVV": Structure(False, False, _as_they_are, lambda k, d: k * d * (d + 1) // 2),
}

# scikit-learn's names for four of mclust's codes.
ALIASES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
