"""The constraints on the means and covariances of Gaussian and t components.

Inside, redundant columns are left out, and diagonal covariances are (runs, k, d, 1).
"""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ..._utils import Array, DataError
from ...data import DataSummary
from ...data.collinearity import lift
from ...data.relations import Relation
from ..constraints import Attribute, Constraint, Quantity, Range, singular
from ..state import State
from ..transforms import JacobianProduct, Transform
from .spreads import matrices, variances
from .structures import Structure, common_axes


@dataclass(frozen=True)
class Means(Range):
    redundant: tuple[Relation, ...] = field(kw_only=True)

    def show(self, x: Array) -> Array:
        return lift(self.redundant, x)


@dataclass(frozen=True)
class Covariance(Constraint):
    """An extrapolation that leaves the cone is not clipped, but marked as floored and shortened."""

    structure: Structure
    redundant: tuple[Relation, ...]
    names: tuple[str, str]  # by which users know the roots of the diagonal, and the matrices

    def check_fixed(self, fixed: Array) -> None:
        if self.structure.shared and not fixed.all():
            raise DataError(
                f"the components share their covariance in the structure {self.structure.code}: "
                "fix it for all of them or for none"
            )

    @property
    def curved(self) -> bool:
        return self.structure.curved

    def project(self, x: Array, near: Array, weights: Array) -> Array:
        return self.structure.estimate(x, weights[:, : x.shape[1]].copy(), near)

    def count(self, x: Array, free: int) -> int:
        return self.structure.size(free, x.shape[2]) if free else 0

    def room(self, width: int) -> int:
        return width if self.structure.diagonal else width * (width - 1)

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        return _transform(self.structure, state[name], free)

    def show(self, x: Array) -> Array:
        half = lift(self.redundant, matrices(x), intercepts=False)
        return lift(self.redundant, half.mT, intercepts=False).mT

    def attributes(self, name: str) -> dict[str, Attribute]:
        def sds(x: Array) -> Array:
            return np.sqrt(variances(self.show(x) if self.redundant else x))

        def diagonals(x: Array) -> Array:  # a redundant column's variance is not read back
            return np.abs(lift(self.redundant, x[..., 0], intercepts=False))

        saved = diagonals if self.structure.diagonal else self.show
        views = Attribute(name, sds, None), Attribute(name, self.show, saved, brief=False)
        return dict(zip(self.names, views, strict=True))

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        sds = np.sqrt(variances(x))
        shown = [Quantity(singular(self.names[0]), labels, sds, Range(0))]
        if x.shape[3] > 1:
            i, j = np.triu_indices(len(labels), 1)
            pairs = [
                (" and " if "," in a + b else ", ").join([a, b]) for a, b in combinations(labels, 2)
            ]
            correlations = x[..., i, j] / (sds[..., i] * sds[..., j])
            shown.append(Quantity("correlation", pairs, correlations, Range(-1, 1)))
        return shown


def _transform(structure: Structure, base: Array, free: Array) -> Transform:
    """Coordinates that keep the structure. A covariance is R Rᵀ, and a step makes R into R exp(B).

    B's trace is the volume, the rest of its diagonal the shape, and the part off its diagonal the
    orientation. A letter E shares them among the components.
    """
    _, k, d, _ = base.shape
    full = d > 1 and not structure.diagonal
    i, j = np.triu_indices(d if full else 0, 1)
    # Where only one of shape and orientation is shared, the axes must turn without stretching.
    turns = full and structure.code[1] != structure.code[2]
    roots = np.linalg.cholesky(base[0]) if full else np.sqrt(base[0])
    if turns:
        axes = common_axes(base, base) if structure.code[2] == "E" else np.linalg.eigh(base[0])[1]
        roots = axes * np.sqrt((axes.mT @ base[0] @ axes).diagonal(axis1=1, axis2=2))[:, None]
    # For volume, shape and orientation: which components (sets, k) each set of coordinates moves.
    by_letter = {"I": np.zeros((0, k)), "E": free[None] * 1.0, "V": np.eye(k)[free]}
    masks = [by_letter[letter][by_letter[letter].any(axis=1)] for letter in structure.code]
    widths = 1, d - 1, len(i)
    ends = np.cumsum([len(mask) * width for mask, width in zip(masks, widths, strict=True)])

    def ratios(roots: Array) -> Array:
        lengths = np.linalg.norm(roots, axis=-2)
        return lengths[..., j] / lengths[..., i]

    if turns:
        angle = (1 / (ratios(roots) + 1 / ratios(roots))).min(axis=0)

    def move(steps: Array) -> tuple[Array, JacobianProduct]:
        runs = len(steps)
        parts = zip(masks, widths, np.split(steps, ends[:2], axis=1), strict=True)
        volume, shape, off = (m.T @ part.reshape(runs, len(m), w) for m, w, part in parts)
        logs = volume + np.concatenate([shape, -shape.sum(axis=2, keepdims=True)], axis=2)
        stretches = np.exp(logs / 2)[..., None]
        moved = roots * (stretches.mT if full else stretches)
        upper, lower = (angle * ratios(moved), -angle / ratios(moved)) if turns else (0.5, 0.5)
        if full:
            change = np.zeros(moved.shape)
            change[..., i, j], change[..., j, i] = upper * off, lower * off
            moved = moved + moved @ (change + change @ change / 2)

        def product(score: Array) -> Array:
            inner = moved.mT @ score @ moved if full else moved**2 * score
            by_log = inner.diagonal(axis1=2, axis2=3) if full else inner[..., 0]
            factors = angle * (ratios(moved) - 1 / ratios(moved)) if turns else 1.0
            by_volume, by_shape = by_log.sum(2, keepdims=True), by_log[..., :-1] - by_log[..., -1:]
            pairs = zip(masks, (by_volume, by_shape, 2 * factors * inner[..., i, j]), strict=True)
            return np.concatenate([(m @ slope).reshape(runs, -1) for m, slope in pairs], axis=1)

        covariances = moved @ moved.mT if full else moved**2
        return np.where(free[:, None, None], covariances, base), product

    return Transform(int(ends[-1]), move)
