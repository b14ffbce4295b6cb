"""Gaussian components in any number of dimensions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .. import kernels
from ..arrays import Array
from ..checks import finite_array
from ..data.rows import Rows
from ..data.table import Table
from ..errors import DataError, counted, listed
from .base import Family, Fixed, Parameters, Predictions, Sweep, Totals, count_free, keeping
from .structures import ALIASES, STRUCTURES, Structure

_EPSILON = float(np.finfo(float).eps)
_TERMS = "offsets", "means", "scales", "lower"  # what the compiled pass takes


@dataclass(frozen=True, repr=False)
class Gaussian(Family):
    """Gaussian components.

    Args:
        covariance: "full", "tied" (one for all components), "diag" or "spherical".
        columns: Names or positions of the columns to model; all by default.

    A `Mixture` of them takes `means` (k, d) and either `sds` (k, d) or `covariances` (k, d, d).
    Flat lists serve for one column; what the components or columns share may be given once.
    """

    covariance: str = "full"

    # Inside, "covariances" of a diagonal structure is (runs, k, d, 1).
    estimated = ("means", "covariances")
    attributes = ("means", "sds", "covariances")
    reported = ("means", "sds")
    synonyms: ClassVar = {"sds": "covariances"}

    def __post_init__(self) -> None:
        super().__post_init__()
        names = {name.lower(): name for name in (*ALIASES, *STRUCTURES)}
        if str(self.covariance).lower() not in names:
            known = listed(names.values(), most=len(names))
            raise DataError(f"covariance must be one of {known}, not {self.covariance!r}")
        object.__setattr__(self, "covariance", names[self.covariance.lower()])

    @cached_property
    def structure(self) -> Structure:
        return STRUCTURES[ALIASES.get(self.covariance, self.covariance)]

    def __getstate__(self) -> dict[str, Any]:
        return self.options()

    def describe(self) -> str:
        return f"Gaussian mixture ({self.covariance} covariance)"

    def read(self, table: Table) -> tuple[Array, Array | None]:
        positions = self.positions(table)
        values, missing = table.finite_numbers(positions)
        if missing is None:
            return values, None
        empty = missing.all(1)
        cause = "the cell is missing but the rest of the row is not; fill it or remove the row"
        table.require(~missing | empty[:, None], values, positions, cause)
        return values, empty

    def parameters(
        self, means: Any = None, sds: Any = None, covariances: Any = None, **unknown: Any
    ) -> Parameters:
        if unknown or means is None or (sds is None) == (covariances is None):
            extra = f", not {listed(unknown)}" if unknown else ""
            raise DataError(f"a Gaussian mixture takes means and either sds or covariances{extra}")
        means = finite_array("means", means)
        if means.ndim not in (1, 2):
            raise DataError(f"means must have the shape (k, d), not {means.shape}")
        means = means.reshape(len(means), -1)
        k, d = means.shape
        if isinstance(self.columns, tuple) and len(self.columns) != d:
            raise DataError(f"the means have {counted(d, 'column')}, not {len(self.columns)}")
        given = _variances(sds, k, d) if covariances is None else self._matrices(covariances, k, d)
        if not self.structure.diagonal and given.shape[2] == 1:
            given = given * np.eye(d)
        parameters = {"means": means[None], "covariances": given[None]}
        self._check_covariances(parameters | {"weights": np.full((1, k), 1 / k)})
        return parameters

    def _matrices(self, covariances: Any, k: int, d: int) -> Array:
        given = finite_array("covariances", covariances)
        if self.structure.diagonal and k == d > 1 and given.shape == (k, d) and not given.all():
            given = np.broadcast_to(given, (k, d, d))  # zeros: one shared matrix, not variances
        if (self.structure.diagonal or d == 1) and given.shape in ((k, d), (k,), ()):
            return _by_column(given, k, d)
        if given.shape not in ((k, d, d), (d, d)):
            raise DataError(f"covariances must have the shape {(k, d, d)}, not {given.shape}")
        given = np.broadcast_to(given, (k, d, d))
        mirrored = given.swapaxes(1, 2)
        _require(_close(given, mirrored), "is not symmetric")
        if not self.structure.diagonal:
            return (given + mirrored) / 2
        _require(_close(given, given * np.eye(d)), f"is not diagonal, as {self.covariance!r} needs")
        return np.diagonal(given, axis1=1, axis2=2)[..., None].copy()

    def _check_covariances(self, parameters: Parameters) -> None:
        given = parameters["covariances"]
        clipped = self.settle(parameters | {"covariances": given.copy()})["covariances"]
        _require((clipped == given)[0].all(axis=(1, 2)), "is not positive definite")
        allowed = self.structure.estimate(given, parameters["weights"])
        _require(_close(given[0], allowed[0]), f"does not have the structure {self.covariance!r}")

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        given = super().arguments(parameters)
        if self.structure.diagonal:
            given["covariances"] = given["covariances"][..., 0]
        return given

    def attribute(self, name: str, parameters: Parameters) -> Array:
        covariances = parameters["covariances"][0]
        if name == "sds":
            return np.sqrt(_diagonals(covariances))
        if name == "covariances" and self.structure.diagonal:
            return covariances * np.eye(covariances.shape[1])
        return parameters[name][0]

    def check_values(self, parameters: Parameters, values: Array) -> None:
        d = parameters["means"].shape[2]
        if values.shape[1] != d:
            raise DataError(
                f"the model has {counted(d, 'column')}, but the data has {values.shape[1]}"
                + f"; give a single row the shape (1, {d})" * (values.shape == (d, 1))
            )

    def check_fixed(self, fixed: Fixed) -> None:
        if self.structure.shared and "covariances" in fixed and not fixed["covariances"].all():
            raise DataError(
                f"the components share their covariance in the structure {self.covariance!r}: "
                "fix it for all of them or for none"
            )

    def expect(self, parameters: Parameters, block: Rows) -> Totals:
        centres = parameters.get("centres", parameters["means"])
        terms = [parameters[name] for name in _TERMS]
        loglik, counts, *moments = kernels.gaussian.expect(*block.for_kernel(), *terms, centres)
        return Totals(loglik, counts, moments)

    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        terms = [parameters[name] for name in _TERMS]
        return kernels.gaussian.predict(block.for_kernel()[0], *terms, *out)

    def maximize(
        self, parameters: Parameters, totals: Totals, fixed: Fixed, sweep: Sweep | None
    ) -> Parameters:
        means = parameters["means"]
        held = fixed["means"] if "means" in fixed else np.zeros(means.shape[1], bool)
        old = means, parameters["covariances"], held
        moments = kernels.covariance.moments
        means, covariances, cancelled = moments(totals.counts, *totals.statistics, means, *old)
        if cancelled and sweep:  # a mean moved far: take the moments again, about the new one
            totals = sweep(parameters | {"centres": means})
            means, covariances, _ = moments(totals.counts, *totals.statistics, means, *old)
        covariances = self.structure.estimate(covariances, totals.counts)
        return {
            "means": means,
            "covariances": keeping(fixed, "covariances", parameters, covariances),
        }

    def settle(self, parameters: Parameters) -> Parameters:
        offsets, scales, lower, floored = kernels.covariance.factorize(
            parameters["weights"], parameters["means"], parameters["covariances"], _EPSILON
        )
        return parameters | {
            "offsets": offsets,
            "scales": scales,
            "lower": lower,
            "degenerate": floored,
        }

    def score(self, parameters: Parameters, totals: Totals) -> Parameters:
        factors = parameters["covariances"], parameters["scales"], parameters["lower"]
        gradients = kernels.covariance.score(totals.counts, *totals.statistics, *factors)
        return dict(zip(self.estimated, gradients, strict=True))

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        _, k, d = parameters["means"].shape
        free = count_free(fixed, "covariances", k)
        return count_free(fixed, "means", k) * d + (self.structure.size(free, d) if free else 0)

    def neutral(self, rows: Rows, k: int) -> Parameters:
        values = rows.for_kernel()[0]
        d, spread = values.shape[1], np.ptp(values, axis=0).max() or 1.0
        shape = np.ones((d, 1)) if self.structure.diagonal else np.eye(d)
        return {
            "means": np.tile(np.average(values, axis=0, weights=rows.weights), (1, k, 1)),
            "covariances": np.tile(spread**2 * shape, (1, k, 1, 1)),
        }

    def sample(self, parameters: Parameters, labels: Array, rng: np.random.Generator) -> Array:
        means, scales, lower = (parameters[name][0] for name in ("means", "scales", "lower"))
        draws = rng.standard_normal((len(labels), means.shape[1]))
        draws /= scales[labels]
        for component in range(len(means) if lower.size else 0):
            rows = np.flatnonzero(labels == component)
            draws[rows] += draws[rows] @ lower[component].T
        draws += means[labels]
        return draws[:, 0] if means.shape[1] == 1 else draws


def _by_column(array: Array, k: int, d: int) -> Array:
    """Numbers given by component and column, by component, or once, as (k, d, 1)."""
    return np.broadcast_to(array.reshape(k, -1) if array.ndim else array, (k, d))[..., None].copy()


def _variances(sds: Any, k: int, d: int) -> Array:
    sds = finite_array("sds", sds)
    if sds.shape not in ((k, d), (k, 1), (k,), ()):
        raise DataError(f"sds must have the shape {(k, d)}, not {sds.shape}")
    if (sds <= 0).any():
        raise DataError(f"sds must be positive, not {sds.min():g}")
    return _by_column(sds**2, k, d)


def _diagonals(covariances: Array) -> Array:
    diagonal = covariances.shape[-1] == 1
    return covariances[..., 0] if diagonal else np.diagonal(covariances, axis1=-2, axis2=-1)


def _close(given: Array, wanted: Array) -> Array:
    """Whether each covariance is as wanted, to single precision and whatever the columns' units."""
    sds = np.sqrt(np.abs(_diagonals(given)))[..., None]
    scale = sds * (sds if given.shape[-1] == 1 else sds.swapaxes(1, 2))
    return (np.abs(given - wanted) <= 1e-6 * scale).all(axis=(1, 2))


def _require(good: Array, cause: str) -> None:
    if not good.all():
        raise DataError(f"the covariance of component {good.argmin()} {cause}")
