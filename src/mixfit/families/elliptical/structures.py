"""The 14 covariance structures of Celeux and Govaert (1995), by mclust's codes.

A code's letters say whether the components' volume, shape and orientation are Equal, Variable
or, for the last two, the Identity. Each structure is an M-step on the components' own
covariances (runs, k, d, d), or (runs, k, d, 1) where the orientation is I.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import kernels
from ..._utils import Array

# From the components' own covariances, their counts, and the covariances being improved on.
Estimate = Callable[[Array, Array, Array], Array]


def _free(scatter: Array, counts: Array, old: Array) -> Array:
    return scatter


def _pooled(scatter: Array, counts: Array, old: Array) -> Array:
    weights = counts / counts.sum(axis=1, keepdims=True)
    pooled = (weights[..., None, None] * scatter).sum(axis=1, keepdims=True)
    return pooled.repeat(scatter.shape[1], axis=1)


def _round(scatter: Array, counts: Array, old: Array) -> Array:
    d = scatter.shape[2]
    return (scatter.sum(axis=2, keepdims=True) / d).repeat(d, axis=2)


def _round_and_pooled(scatter: Array, counts: Array, old: Array) -> Array:
    return _round(_pooled(scatter, counts, old), counts, old)


def _proportional(scatter: Array, counts: Array, old: Array) -> Array:
    return kernels.structures.proportional(scatter, counts)


def _equal_volume(scatter: Array, counts: Array, old: Array) -> Array:
    return kernels.structures.equal_volume(scatter, counts)


def _on_own_axes(estimate: Estimate) -> Estimate:
    """Each component keeps its eigenvectors, and its sorted eigenvalues follow `estimate`."""

    def rotated(scatter: Array, counts: Array, old: Array) -> Array:
        values, vectors = _eigen(scatter)
        least = 1e-13 * scatter.diagonal(axis1=2, axis2=3).min(axis=2, keepdims=True)
        values = np.maximum(values, least)[..., None]  # below that, they are rounding
        return _symmetric(vectors @ (estimate(values, counts, old) * vectors.mT))

    return rotated


def common_axes(old: Array, scatter: Array) -> Array:
    """The eigenvectors (runs, d, d) that the `old` covariances share.

    Unequal factors keep eigenvalues apart, and a trace of `scatter` decides what those leave open.
    """
    factors = 1 + np.arange(scatter.shape[1])[:, None, None] ** 0.5
    return _eigen((factors * (old + 1e-9 * scatter)).sum(axis=1))[1]


def _on_common_axes(equal_volume: bool) -> Estimate:
    def rotated(scatter: Array, counts: Array, old: Array) -> Array:
        axes = common_axes(old, scatter)  # from the old ones, so that the step cannot fall
        return _symmetric(kernels.structures.common_axes(scatter, counts, axes, equal_volume))

    return rotated


def _eigen(matrices: Array) -> tuple[Array, Array]:
    """A run that has left the finite numbers must not stop the others in its batch."""
    return np.linalg.eigh(np.where(np.isfinite(matrices), matrices, 0))


def _symmetric(matrices: Array) -> Array:
    return (matrices + matrices.mT) / 2


class Structure(NamedTuple):
    code: str
    estimate: Estimate
    curved: bool = False  # a sum of covariances of this structure need not have it

    @property
    def diagonal(self) -> bool:
        return self.code[2] == "I"

    @property
    def shared(self) -> bool:
        """Whether the components have any part in common."""
        return "E" in self.code

    def size(self, k: int, d: int) -> int:
        """The number of free parameters."""
        parts = zip(self.code, (1, d - 1, d * (d - 1) // 2), strict=True)
        return sum({"I": 0, "E": 1, "V": k}[letter] * size for letter, size in parts)


STRUCTURES = {
    structure.code: structure
    for structure in [
        Structure("EII", _round_and_pooled),
        Structure("VII", _round),
        Structure("EEI", _pooled),
        Structure("VEI", _proportional, curved=True),
        Structure("EVI", _equal_volume, curved=True),
        Structure("VVI", _free),
        Structure("EEE", _pooled),
        Structure("VEE", _proportional, curved=True),
        Structure("EVE", _on_common_axes(equal_volume=True), curved=True),
        Structure("VVE", _on_common_axes(equal_volume=False), curved=True),
        Structure("EEV", _on_own_axes(_pooled), curved=True),
        Structure("VEV", _on_own_axes(_proportional), curved=True),
        Structure("EVV", _equal_volume, curved=True),
        Structure("VVV", _free),
    ]
}
CODES = tuple(STRUCTURES)

# scikit-learn's names, and mclust's for one column.
ALIASES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII", "E": "EEE", "V": "VVV"}
