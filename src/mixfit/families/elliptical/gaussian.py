"""The Gaussian family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ... import kernels
from ..._utils.arrays import Array, is_tensor
from ..._utils.checks import finite_array
from ..._utils.errors import DataError, listed
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import transforms as transforms
from ..base import Family, require_width
from ..parameters import (
    Degeneracy,
    EStep,
    Fixed,
    Parameters,
    Predictions,
    Quantity,
    Statistics,
    Summarise,
    Sums,
    count_free,
    keeping,
)
from ..ranges import REAL, Range
from ..tails import beside, normal_tail
from ..terms import column_moments
from ..transforms import Transform
from . import collapse as flaws
from . import shrinkage, span, spreads
from .deviations import Deviations
from .structures import ALIASES, STRUCTURES, Structure
from .transform import covariance_transform

_TERMS = "offsets", "means", "scales", "lower"  # what the compiled pass takes


@dataclass(frozen=True, repr=False, eq=False)
class Gaussian(Family, shrinkage.Shrinkable):
    """Gaussian components.

    Args:
        covariance: "full", "tied" (one for all components), "diag", "spherical", or one of
            mclust's 14 codes, such as "VEV".
        columns: Names or positions of the columns to model; all by default.
        ridge: Added to each variance in every step, as scikit-learn's `reg_covar` is: one number,
            or one for each column. The fit then stops where the likelihood stops rising.
        redundant: Set by `fit`: how the constant and collinear columns follow from the others.

    A `Mixture` of them takes `means` (k, d) and either `sds` (k, d) or `covariances` (k, d, d).
    Flat lists serve for one column; what the components or columns share may be given once.
    """

    covariance: str = "full"
    ridge: Any = field(default=None, kw_only=True)
    redundant: tuple[span.Relation, ...] = field(default=(), kw_only=True)

    # Inside, there are no redundant columns, and diagonal "covariances" are (runs, k, d, 1).
    ranges: ClassVar = {"means": REAL, "covariances": Range(0)}  # as for one column
    attributes: ClassVar[tuple[str, ...]] = ("means", "sds", "covariances")
    reported: ClassVar[tuple[str, ...]] = ("means", "sds")
    fixable: ClassVar[Mapping[str, str]] = {
        "means": "means",
        "sds": "covariances",
        "covariances": "covariances",
    }
    spreads = ("covariances",)
    has_tails = True

    def __post_init__(self) -> None:
        super().__post_init__()
        names = {name.lower(): name for name in (*ALIASES, *STRUCTURES)}
        if str(self.covariance).lower() not in names:
            known = listed(names.values(), most=len(names))
            raise DataError(f"covariance must be one of {known}, not {self.covariance!r}")
        object.__setattr__(self, "covariance", names[self.covariance.lower()])
        object.__setattr__(self, "redundant", span.relations_from(self.redundant))
        if self.ridge is not None:
            ridge = Range(0).checked("ridge", finite_array("ridge", self.ridge))
            self._set(ridge=tuple(ridge.ravel().tolist()) if ridge.ndim else float(ridge))

    @cached_property
    def structure(self) -> Structure:
        return STRUCTURES[ALIASES.get(self.covariance, self.covariance)]

    def variant(self) -> dict[str, Any]:
        return {"covariance": self.covariance}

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

    def read(self, table: Table) -> tuple[Array, Array | None]:
        positions = self.used(self.positions(table))
        values, missing = table.finite_numbers(positions)
        if missing is not None and is_tensor(values):
            cause = "the cell is missing or a code; only the CPU fits such rows, so give an array"
            table.require(~missing | missing.all(1)[:, None], values, positions, cause)
        elif missing is not None and self.redundant:
            values = span.completed(self.redundant, table.host_numbers(self.positions(table))[0])
            missing = np.isnan(values)
        return values, None if missing is None else missing.all(1)

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        summary.require_values()
        collinear = any(not family.structure.diagonal for family in (self, *rivals))
        relations = () if self.redundant or self.ridge else span.find_relations(summary, collinear)
        if not relations:
            return self, []
        return replace(self, redundant=relations), [span.describe(relations, summary.column_names)]

    def parameters(self, **unknown: Any) -> Parameters:
        means, sds, covariances = (unknown.pop(name, None) for name in Gaussian.attributes)
        if unknown or means is None or (sds is None) == (covariances is None):
            extra = f", not {listed(unknown)}" if unknown else ""
            raise DataError(f"a Gaussian mixture takes means and either sds or covariances{extra}")
        means = finite_array("means", means)
        if means.ndim not in (1, 2):
            raise DataError(f"means must have the shape (k, d), not {means.shape}")
        means = means.reshape(len(means), -1)
        k, d = means.shape
        self._check_columns(d)
        self.require_room(k, d)
        used = span.used_columns(self.redundant, d)
        diagonal = self.structure.diagonal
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
        settled = self.derive(parameters | {"covariances": given.copy()})
        unclipped = (settled["covariances"] == given)[0].all(axis=(1, 2))
        spreads.require(unclipped, "is not positive definite")
        # Near the floor, or over a vast range of scales, a fitted structure holds only roughly.
        scales = settled["scales"]
        widest = 1e4 if self.structure.curved else 1e15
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

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        covariances = parameters["covariances"]
        d = self.dimension(parameters)
        labels = self.used(self.column_labels(d + len(self.redundant)))
        sds = np.sqrt(spreads.variances(covariances))
        shown = [Quantity("mean", labels, parameters["means"], REAL)]
        shown.append(Quantity("sd", labels, sds, Range(0)))
        if covariances.shape[3] > 1:
            i, j = np.triu_indices(d, 1)
            pairs = [
                f"{labels[a]}, {labels[b]}" for a, b in zip(i.tolist(), j.tolist(), strict=True)
            ]
            correlations = covariances[..., i, j] / (sds[..., i] * sds[..., j])
            shown.append(Quantity("correlation", pairs, correlations, Range(-1, 1)))
        return shown

    def check_values(self, parameters: Parameters, values: Array) -> None:
        d, spare = self.dimension(parameters), len(self.redundant)
        require_width(d + spare, values.shape[1] + spare, len(values))

    def count_numbers(self, k: int, width: int) -> int:
        if np.size(self.ridge) not in (1, width, width - len(self.redundant)):
            raise DataError(f"ridge must be one number, or one for each of {width} columns")
        return k * width * (2 if self.structure.diagonal else width)

    def check_fixed(self, fixed: Fixed) -> None:
        if self.structure.shared and "covariances" in fixed and not fixed["covariances"].all():
            raise DataError(
                f"the components share their covariance in the structure {self.covariance!r}: "
                "fix it for all of them or for none"
            )

    # EM.

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        deviations = Deviations(parameters, columns)
        deviations.add(-0.5, joint, joint)
        return lambda shares: deviations.moments(shares, shares)

    def expect(self, parameters: Parameters, block: Rows) -> Statistics:
        """A block with no missing cell takes the fused kernel."""
        terms = [parameters[name] for name in _TERMS]
        centres = parameters.get("centres", parameters["means"])
        done, loglik, counts, *moments = kernels.gaussian.expect(
            *block.for_kernel(), *terms, centres
        )
        return Statistics(loglik, counts, moments) if done else super().expect(parameters, block)

    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        terms = [parameters[name] for name in _TERMS]
        done, impossible = kernels.gaussian.predict(block.for_kernel()[0], *terms, *out)
        return impossible if done else super().predict(parameters, block, out)

    def is_fused(self, rows: Rows) -> bool:
        return not rows.has_gaps

    def _own_moments(
        self, parameters: Parameters, statistics: Statistics, centres: Array, held: Array
    ) -> tuple[Array, Array, bool]:
        """Each component's mean and covariance, whatever the structure."""
        old = parameters["means"], parameters["covariances"], held
        return kernels.covariance.moments(statistics.counts, *statistics.sums[:2], centres, *old)

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["covariances"]

    def own_covariances(
        self, parameters: Parameters, statistics: Statistics
    ) -> tuple[Array, Array]:
        held = np.zeros(statistics.counts.shape[1], bool)
        return statistics.counts, self._own_moments(
            parameters, statistics, parameters["means"], held
        )[1]

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        means = parameters["means"]
        held = fixed["means"] if "means" in fixed else np.zeros(means.shape[1], bool)
        means, own, cancelled = self._own_moments(parameters, statistics, means, held)
        if cancelled and e_step:  # a mean moved far: take the moments again, about the new one
            statistics = e_step(parameters | {"centres": means})
            means, own, _ = self._own_moments(parameters, statistics, means, held)
        stepped, counts = {"means": means}, statistics.counts
        if "prior_rows" in parameters:
            own, counts = shrinkage.shrunk(own, counts, parameters)
        if self.ridge:
            own += self._uncorrelated(means, self.ridge * np.ones(means.shape))["covariances"]
        if self.structure.curved:  # these M-steps divide by each component's own variances
            *_, floored = kernels.covariance.factorize(parameters["weights"], means, own)
            stepped["degenerate"] = floored & (self.structure.code[1] == "V")  # its shape is free
        covariances = self.structure.estimate(own, counts, parameters["covariances"])
        return stepped | {"covariances": keeping(fixed, "covariances", parameters, covariances)}

    def derive(self, parameters: Parameters) -> Parameters:
        offsets, scales, lower, floored = kernels.covariance.factorize(
            parameters["weights"], parameters["means"], parameters["covariances"]
        )
        if "degenerate" in parameters:
            floored |= parameters["degenerate"]
        derived = {"offsets": offsets, "scales": scales, "lower": lower, "degenerate": floored}
        return parameters | derived

    def recentred(self, statistics: Statistics) -> Sums:
        sums, scatter, *rest = statistics.sums
        d = sums.shape[2]
        pulls = (rest[0] if rest else statistics.counts)[..., None, None] + 1e-300
        moved = scatter.copy()
        moved[..., :d, :d] -= (
            sums[..., None]
            * (sums[..., None, :] if scatter.shape[3] > 1 else sums[..., None])
            / pulls
        )
        return 0 * sums, moved, *rest

    def restrain(self, leap: Parameters, near: Parameters) -> Parameters:
        """A leap that leaves the range is marked by `derive`, and shortened as a whole."""
        return leap

    def constrain(self, parameters: Parameters, near: Parameters, fixed: Fixed) -> Parameters:
        if not self.structure.curved or "covariances" in fixed:
            return parameters
        own, weights = parameters["covariances"], parameters["weights"]
        covariances = self.structure.estimate(own, weights, near["covariances"])
        return self.derive(parameters | {"covariances": covariances})

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        if stepped and "prior_rows" not in parameters:
            shifts = stepped["means"] - parameters["means"]
            own = stepped["covariances"]
        else:
            origin = 0 * parameters["means"]
            held = np.zeros(statistics.counts.shape[1], bool)
            shifts, own, _ = Gaussian._own_moments(self, parameters, statistics, origin, held)
        factors = parameters["scales"], parameters["lower"]
        changes = own - parameters["covariances"]
        counts = statistics.counts
        if "prior_rows" in parameters:
            counts, rows = counts + 1e-100, parameters["prior_rows"][..., None, None]
            pull = parameters["prior_scatter"] - rows * parameters["covariances"]
            changes += pull / counts[..., None, None]
        by_mean, by_covariance = kernels.covariance.score(counts, shifts, changes, *factors)
        return {"means": by_mean[..., 0], "covariances": by_covariance}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        _, k, d = parameters["means"].shape
        free = count_free(fixed, "covariances", k)
        return count_free(fixed, "means", k) * d + (self.structure.size(free, d) if free else 0)

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        means = parameters["means"]
        covariances = parameters["covariances"]
        sds = np.sqrt(spreads.variances(covariances))
        free = transforms.free_in(fixed, "covariances", means)
        of_means = transforms.each(
            "means", means, REAL, sds, transforms.free_in(fixed, "means", means)
        )
        return [of_means, covariance_transform(self.structure, covariances, free[:, 0])]

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """A row with no values: its prior is the shrinkage, which leaves the means alone."""
        return np.full((1, summary.rows.values.shape[1]), np.nan)

    # Judging a fit.

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        return flaws.judge(self.structure, parameters, summary, bounded or bool(self.ridge))

    def luck(self, parameters: Parameters, count: float) -> Array | float:
        return shrinkage.luck(
            self.structure, parameters["covariances"], count * parameters["weights"]
        )

    def explain(
        self, flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary
    ) -> tuple[str, str]:
        full = parameters["covariances"].shape[3] > 1
        simpler = 'covariance="diag" or "tied", ' if full else 'covariance="tied", '
        return flaws.explain(flaw, component, parameters, summary, simpler)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        return flaws.concerns(parameters, summary)

    # Starting, and making rows.

    def neutral(self, rows: Rows, k: int) -> Parameters:
        values = np.nan_to_num(rows.for_kernel()[0]) if rows.has_gaps else rows.for_kernel()[0]
        means = np.tile(np.average(values, axis=0, weights=rows.weights), (1, k, 1))
        return self._uncorrelated(means, np.full(means.shape, (np.ptp(values) or 1.0) ** 2))

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | self._uncorrelated(*column_moments(columns, shares))

    def _uncorrelated(self, means: Array, variances: Array) -> Parameters:
        own = variances[..., None]
        return {
            "means": means,
            "covariances": own if self.structure.diagonal else spreads.matrices(own),
        }

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        means, scales, lower = (parameters[name][0] for name in ("means", "scales", "lower"))
        draws = rng.standard_normal((len(labels), means.shape[1]))
        if lower.size:
            roots = (lower + np.eye(means.shape[1])).mT / scales[..., None]
            order = labels.astype(np.uint16).argsort(kind="stable")  # a radix sort
            rows = draws.view(f"V{8 * means.shape[1]}")[:, 0]  # so that each moves as one item
            for root, own in zip(
                roots, np.split(order, np.bincount(labels).cumsum()), strict=False
            ):
                rows[own] = (draws.take(own, axis=0) @ root).view(rows.dtype)[:, 0]
        else:
            draws /= scales.take(labels, axis=0)
        draws += means.take(labels, axis=0)
        return draws

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        return Deviations(parameters, block.columns).expected(proba)

    def written(self, values: Array) -> list[Array]:
        return list(span.lift(self.redundant, values).T)

    # Each column by itself.

    def margins(self, parameters: Parameters, column: int) -> Any:
        """SciPy's distributions (..., k) of one column, for parameters with any leading axes."""
        from scipy.stats import norm

        variances = spreads.variances(parameters["covariances"])
        return norm(parameters["means"][..., column], np.sqrt(variances[..., column]))

    def margin(self, parameters: Parameters, column: int, sizes: Any = 1) -> Any:
        """Those of the first run."""
        return self.margins({name: parameters[name][0] for name in self.estimated}, column)

    def _standardised(self, parameters: Parameters, x: Array) -> Array:
        return (x - parameters["means"]) / np.sqrt(parameters["covariances"][..., 0])

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        return normal_tail(self._standardised(parameters, x), upper)

    def units(self, parameters: Parameters) -> Array:
        return beside(np.sqrt(parameters["covariances"][..., 0]), 2.0)

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        variances, gradient = parameters["covariances"], slopes[0]
        return gradient[..., 0] * variances[..., 0], 2 * gradient[..., 1:2] * variances
