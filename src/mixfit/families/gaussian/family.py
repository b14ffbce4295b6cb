"""The Gaussian family."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ... import kernels
from ...arrays import Array
from ...checks import finite_array
from ...data.profile import Profile
from ...data.rows import Rows
from ...data.table import Table
from ...errors import DataError, counted, listed
from ..base import Family, Fixed, Flaw, Parameters, Predictions, Sweep, Totals, count_free, keeping
from . import flaws, span, spreads
from .structures import ALIASES, STRUCTURES, Structure

_TERMS = "offsets", "means", "scales", "lower"  # what the compiled pass takes


@dataclass(frozen=True, repr=False)
class Gaussian(Family):
    """Gaussian components.

    Args:
        covariance: "full", "tied" (one for all components), "diag", "spherical", or one of
            mclust's 14 codes, such as "VEV".
        columns: Names or positions of the columns to model; all by default.
        redundant: Set by `fit`: how the constant and collinear columns follow from the others.

    A `Mixture` of them takes `means` (k, d) and either `sds` (k, d) or `covariances` (k, d, d).
    Flat lists serve for one column; what the components or columns share may be given once.
    """

    covariance: str = "full"
    redundant: tuple[span.Relation, ...] = field(default=(), kw_only=True)

    # Inside, there are no redundant columns, and diagonal "covariances" are (runs, k, d, 1).
    estimated = ("means", "covariances")
    attributes = ("means", "sds", "covariances")
    reported = ("means", "sds")
    variants = ("covariance",)
    synonyms: ClassVar = {"sds": "covariances"}

    def __post_init__(self) -> None:
        super().__post_init__()
        names = {name.lower(): name for name in (*ALIASES, *STRUCTURES)}
        if str(self.covariance).lower() not in names:
            known = listed(names.values(), most=len(names))
            raise DataError(f"covariance must be one of {known}, not {self.covariance!r}")
        object.__setattr__(self, "covariance", names[self.covariance.lower()])
        object.__setattr__(self, "redundant", span.relations_from(self.redundant))

    @cached_property
    def structure(self) -> Structure:
        return STRUCTURES[ALIASES.get(self.covariance, self.covariance)]

    def __getstate__(self) -> dict[str, Any]:
        return self.options()

    # From the user's data and numbers.

    def used(self, positions: list[Any]) -> list[Any]:
        return [positions[j] for j in span.used_columns(self.redundant, len(positions))]

    def following(self, earlier: Self) -> Self:
        return replace(self, redundant=self.redundant or earlier.redundant)

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        family = super().bound(table, claimed)
        if self.redundant:
            span.require(self.redundant, table, family.positions(table))
        return family

    def as_read(self, d: int) -> Self:
        columns = (
            self.columns if isinstance(self.columns, tuple) else range(d + len(self.redundant))
        )
        return (
            replace(self, columns=self.used(list(columns)), redundant=())
            if self.redundant
            else self
        )

    def read(self, table: Table) -> tuple[Array, Array | None]:
        positions = self.used(self.positions(table))
        values, missing = table.finite_numbers(positions)
        if missing is None:
            return values, None
        empty = missing.all(1)
        cause = "the cell is missing but the rest of the row is not; fill it or remove the row"
        table.require(~missing | empty[:, None], values, positions, cause)
        return values, empty

    def spanning(self, profile: Profile, rivals: Sequence[Any]) -> tuple[dict[str, Any], list[str]]:
        collinear = any(not family.structure.diagonal for family in (self, *rivals))
        relations = () if self.redundant else span.find_relations(profile, collinear)
        if not relations:
            return {}, []
        return {"redundant": relations}, [span.describe(relations, profile.column_names)]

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
        used, diagonal = span.used_columns(self.redundant, d), self.structure.diagonal
        if covariances is None:
            given = spreads.from_sds(sds, k, d, used)
        else:
            given = spreads.from_covariances(covariances, k, d, used, diagonal)
        given = given if diagonal else spreads.matrices(given)
        parameters = {"means": means[None, :, used].copy(), "covariances": given[None].copy()}
        self._check_covariances(parameters | {"weights": np.full((1, k), 1 / k)})
        return parameters

    def _check_covariances(self, parameters: Parameters) -> None:
        given = parameters["covariances"]
        settled = self.settle(parameters | {"covariances": given.copy()})
        unclipped = (settled["covariances"] == given)[0].all(axis=(1, 2))
        spreads.require(unclipped, "is not positive definite")
        # Near the floor, or over a vast range of scales, a fitted structure holds only roughly.
        scales, widest = settled["scales"], 1e4 if self.structure.curved else 1e15
        if scales.max() < widest * scales.min() and not settled["degenerate"].any():
            allowed = self.structure.estimate(given, parameters["weights"], given)
            cause = f"does not have the structure {self.covariance!r}"
            spreads.require(spreads.close(given[0], allowed[0]), cause)

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        given = {"means": self.attribute("means", parameters)}
        if self.structure.diagonal:  # a redundant column's variance is not read back
            variances = span.lift(self.redundant, parameters["covariances"][0, ..., 0], False)
            return given | {"covariances": np.abs(variances)}
        return given | {"covariances": self.attribute("covariances", parameters)}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        if name == "means":
            return span.lift(self.redundant, parameters["means"][0])
        covariances = parameters["covariances"][0]
        if name == "covariances" or self.redundant:
            half = span.lift(self.redundant, spreads.matrices(covariances), intercepts=False)
            covariances = span.lift(self.redundant, half.mT, intercepts=False).mT
        return covariances if name == "covariances" else np.sqrt(spreads.variances(covariances))

    def check_values(self, parameters: Parameters, values: Array) -> None:
        d, width = (
            array.shape[-1] + len(self.redundant) for array in (parameters["means"], values)
        )
        if width != d:
            raise DataError(
                f"the model has {counted(d, 'column')}, but the data has {width}"
                + f"; give a single row the shape (1, {d})" * (values.shape == (d, 1))
            )

    def check_fixed(self, fixed: Fixed) -> None:
        if self.structure.shared and "covariances" in fixed and not fixed["covariances"].all():
            raise DataError(
                f"the components share their covariance in the structure {self.covariance!r}: "
                "fix it for all of them or for none"
            )

    # EM.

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
        means, own, cancelled = moments(totals.counts, *totals.statistics, means, *old)
        if cancelled and sweep:  # a mean moved far: take the moments again, about the new one
            totals = sweep(parameters | {"centres": means})
            means, own, _ = moments(totals.counts, *totals.statistics, means, *old)
        stepped = {"means": means}
        if self.structure.curved:  # these M-steps divide by each component's own variances
            *_, floored = kernels.covariance.factorize(parameters["weights"], means, own)
            stepped["degenerate"] = floored & (self.structure.code[1] == "V")  # its shape is free
        covariances = self.structure.estimate(own, totals.counts, parameters["covariances"])
        return stepped | {"covariances": keeping(fixed, "covariances", parameters, covariances)}

    def settle(self, parameters: Parameters) -> Parameters:
        offsets, scales, lower, floored = kernels.covariance.factorize(
            parameters["weights"], parameters["means"], parameters["covariances"]
        )
        if "degenerate" in parameters:
            floored |= parameters["degenerate"]
        derived = {"offsets": offsets, "scales": scales, "lower": lower, "degenerate": floored}
        return parameters | derived

    def constrain(self, parameters: Parameters, near: Parameters, fixed: Fixed) -> Parameters:
        if not self.structure.curved or "covariances" in fixed:
            return parameters
        own, weights = parameters["covariances"], parameters["weights"]
        covariances = self.structure.estimate(own, weights, near["covariances"])
        return self.settle(parameters | {"covariances": covariances})

    def score(self, parameters: Parameters, totals: Totals, stepped: Parameters) -> Parameters:
        gradients = kernels.covariance.score(
            totals.counts,
            stepped["means"] - parameters["means"],
            stepped["covariances"] - parameters["covariances"],
            parameters["scales"],
            parameters["lower"],
        )
        return dict(zip(self.estimated, gradients, strict=True))

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        _, k, d = parameters["means"].shape
        free = count_free(fixed, "covariances", k)
        return count_free(fixed, "means", k) * d + (self.structure.size(free, d) if free else 0)

    def pseudo_rows(self, profile: Profile) -> Array:
        """A point on each side of the mean in each column, which together have its variance."""
        mean, variances = profile.rows.moments(full=False)
        reach = np.diag(np.sqrt(len(mean) * variances[:, 0]))
        return mean + np.concatenate([reach, -reach])

    # Judging a fit.

    def flaws(self, parameters: Parameters, profile: Profile, bounded: bool) -> Array:
        return flaws.judge(self.structure, parameters, profile, bounded)

    def explain(
        self, flaw: Flaw, component: int, parameters: Parameters, profile: Profile
    ) -> tuple[str, str]:
        return flaws.explain(flaw, component, parameters, profile)

    def concerns(self, parameters: Parameters, profile: Profile, n_unknown: int) -> list[str]:
        return flaws.concerns(parameters, profile)

    # Starting and sampling.

    def neutral(self, rows: Rows, k: int) -> Parameters:
        values = rows.for_kernel()[0]
        d, spread = values.shape[1], np.ptp(values) or 1.0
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
        draws = span.lift(self.redundant, draws)
        return draws[:, 0] if draws.shape[1] == 1 else draws
