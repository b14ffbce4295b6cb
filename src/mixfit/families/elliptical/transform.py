"""Free coordinates for covariances, which keep their structure.

Each is R Rᵀ, and a step makes R into R exp(B). B's trace is the volume, the rest of its diagonal
the shape, and the part off its diagonal the orientation. A letter E shares them among components.
"""

import numpy as np

from ..._utils.arrays import Array
from ..transforms import JacobianProduct, Transform
from .structures import Structure, common_axes


def covariance_transform(structure: Structure, base: Array, free: Array) -> Transform:
    """`free` (k,) says which components' covariances are."""
    _, k, d, _ = base.shape
    i, j = np.triu_indices(d * (not structure.diagonal), 1)
    # Where only one of shape and orientation is shared, the axes must turn without stretching.
    turns = len(i) > 0 and structure.code[1] != structure.code[2]
    roots = np.sqrt(base[0]) if not len(i) else np.linalg.cholesky(base[0])
    if turns:
        axes = common_axes(base, base) if structure.code[2] == "E" else np.linalg.eigh(base[0])[1]
        roots = axes * np.sqrt((axes.mT @ base[0] @ axes).diagonal(axis1=1, axis2=2))[:, None]
    owners = [
        {"I": np.zeros((0, k)), "E": free[None], "V": np.eye(k)[free]}[c] for c in structure.code
    ]
    owners = [own[own.any(axis=1)] * 1.0 for own in owners]
    widths = 1, d - 1, len(i)
    ends = np.cumsum([len(own) * width for own, width in zip(owners, widths, strict=True)])

    def ratios(roots: Array) -> Array:
        lengths = np.linalg.norm(roots, axis=-2)
        return lengths[..., j] / lengths[..., i]

    if turns:
        angle = (1 / (ratios(roots) + 1 / ratios(roots))).min(axis=0)

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        runs = len(steps)
        parts = zip(owners, widths, np.split(steps, ends[:2], axis=1), strict=True)
        volume, shape, off = (own.T @ part.reshape(runs, len(own), w) for own, w, part in parts)
        logs = volume + np.concatenate([shape, -shape.sum(axis=2, keepdims=True)], axis=2)
        moved = (
            roots * np.exp(logs / 2)[..., None, :]
            if len(i)
            else roots * np.exp(logs / 2)[..., None]
        )
        upper, lower = (angle * ratios(moved), -angle / ratios(moved)) if turns else (0.5, 0.5)
        if len(i):
            change = np.zeros(moved.shape)
            change[..., i, j], change[..., j, i] = upper * off, lower * off
            moved = moved + moved @ (change + change @ change / 2)

        def pull(score: Array) -> Array:
            inner = moved.mT @ score @ moved if len(i) else moved**2 * score
            by_log = inner.diagonal(axis1=2, axis2=3) if len(i) else inner[..., 0]
            factors = angle * (ratios(moved) - 1 / ratios(moved)) if turns else 1.0
            slopes = (
                by_log.sum(2, keepdims=True),
                by_log[..., :-1] - by_log[..., -1:],
                2 * factors * inner[..., i, j],
            )
            pairs = zip(owners, slopes, strict=True)
            return np.concatenate([(own @ slope).reshape(runs, -1) for own, slope in pairs], axis=1)

        covariances = moved @ moved.mT if len(i) else moved**2
        return np.where(free[:, None, None], covariances, base), pull

    return Transform("covariances", int(ends[-1]), move)
