"""The sds and covariances that users write, as arrays (k, d, d) or, if diagonal, (k, d, 1)."""

import numpy as np
from numpy.typing import ArrayLike

from ... import kernels
from ..._utils import Array, DataError, finite_array
from ..state import lines


def from_sds(sds: ArrayLike | None, k: int, d: int, used: Array) -> Array:
    """The variances of the `used` columns."""
    sds = finite_array("sds", sds)
    if sds.shape not in ((k, d), (k, 1), (k,), ()):
        raise DataError(f"sds must have the shape {(k, d)}, not {sds.shape}")
    sds = _by_column(sds, k, d)[:, used]
    if (sds <= 0).any():
        raise DataError(f"sds must be positive, not {sds.min():g}")
    return sds**2


def from_covariances(covariances: ArrayLike, k: int, d: int, used: Array, diagonal: bool) -> Array:
    """The covariances of the `used` columns."""
    given = finite_array("covariances", covariances)
    if diagonal and k == d > 1 and given.shape == (k, d) and not given[:, used].all():
        given = np.broadcast_to(given, (k, d, d))  # zeros: one shared matrix, not variances
    if (diagonal or d == 1) and given.shape in ((k, d), (k,), ()):
        return _by_column(given, k, d)[:, used]
    if given.shape not in ((k, d, d), (d, d)):
        raise DataError(f"covariances must have the shape {(k, d, d)}, not {given.shape}")
    given = np.broadcast_to(given, (k, d, d))[:, used[:, None], used]
    require(close(given, given.mT), "is not symmetric")
    if not diagonal:
        return (given + given.mT) / 2
    require(close(given, given * np.eye(len(used))), "is not diagonal, as its structure needs")
    return variances(given)[..., None]


def _by_column(array: Array, k: int, d: int) -> Array:
    """Numbers given by component and column, by component, or once, as (k, d, 1)."""
    return np.broadcast_to(array.reshape(k, -1) if array.ndim else array, (k, d))[..., None]


def variances(covariances: Array) -> Array:
    diagonal = covariances.shape[-1] == 1
    return covariances[..., 0] if diagonal else covariances.diagonal(axis1=-2, axis2=-1)


def matrices(covariances: Array) -> Array:
    diagonal = covariances.shape[-1] == 1
    return covariances * np.eye(covariances.shape[-2]) if diagonal else covariances


def factors(covariances: Array) -> tuple[Array, Array, Array]:
    """D^(-1/2) and L of each covariance L D Lᵀ of a batch, and which are singular to rounding."""
    shape = covariances.shape
    weights, means = np.ones(shape[:2]), np.zeros(shape[:3])
    return kernels.covariance.factorize(weights, means, covariances.copy())[1:]


def whiteners(covariances: Array) -> Array:
    """D^(-1/2) L⁻¹ for each covariance of a batch, in their shape."""
    scales, lower, _ = factors(covariances)
    roots = kernels.covariance.whiteners(lines(scales), lines(lower)) if lower.size else scales
    return roots.reshape(covariances.shape)


def close(given: Array, wanted: Array) -> Array:
    """Whether each covariance is as wanted, to single precision and whatever the columns' units."""
    sds = np.sqrt(np.abs(variances(given)))[..., None]
    scale = sds * (sds if given.shape[-1] == 1 else sds.mT)
    return (np.abs(given - wanted) <= 1e-6 * scale).all(axis=(1, 2))


def require(good: Array, cause: str) -> None:
    if not good.all():
        raise DataError(f"the covariance of component {good.argmin()} {cause}")
