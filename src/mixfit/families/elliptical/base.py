"""What Gaussian and t components share: means, and covariances of some structure."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import kernels
from ..._utils import Array, DataError, finite_array, limits, listed
from ...data import Column, DataSummary, Rows, collinearity
from ...data.relations import Relation
from ...data.roles.real import Measurements
from ..base import LEARNT, Family
from ..collapse import Shapes
from ..constraints import Constraint, Range
from ..protocols import (
    Collapsible,
    Conditionable,
    Distributed,
    Distribution,
    Known,
    Part,
    Predictive,
)
from ..state import Degeneracy, Floored, Parameters, Q, State, Sums, Update
from ..tails import Censorable
from ..terms import column_moments
from . import conditioning, shrinkage, spreads
from .covariance import Covariance, Means
from .deviations import Deviations
from .structures import ALIASES, STRUCTURES, Structure


def _sds(parameters: Parameters) -> Array:
    return np.sqrt(spreads.variances(parameters["covariances"]))


Moments = tuple[Array, Array, bool]  # means, covariances, and whether digits cancelled
ONE_COLUMN = {"means": Range(unit=_sds), "covariances": Range(0, unit=2.0)}


@dataclass(frozen=True, repr=False, eq=False)
class Elliptical(
    shrinkage.Shrinkable, Family, Collapsible, Censorable, Distributed, Conditionable, Predictive
):
    """Its sums begin with the rows' first and second moments about the means."""

    covariance: str = "full"
    ridge: float | Sequence[float] | None = field(default=None, kw_only=True)
    redundant: tuple[Relation, ...] = field(default=(), kw_only=True, metadata=LEARNT)

    _spread_names = "sds", "covariances"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = {name.lower(): name for name in (*ALIASES, *STRUCTURES)}
        if str(self.covariance).lower() not in names:
            known = listed(names.values(), most=len(names))
            raise DataError(f"covariance must be one of {known}, not {self.covariance!r}")
        self._set(covariance=names[self.covariance.lower()])
        self._set(redundant=collinearity.relations_from(self.redundant))
        if self.ridge is not None:
            ridge = Range(0).checked("ridge", finite_array("ridge", self.ridge))
            self._set(ridge=tuple(ridge.ravel().tolist()) if ridge.ndim else float(ridge))

    @cached_property
    def structure(self) -> Structure:
        return STRUCTURES[ALIASES.get(self.covariance, self.covariance)]

    def _variant(self) -> dict[str, object]:
        return {"covariance": self.covariance}

    @cached_property
    def role(self) -> Measurements:
        return Measurements(self._named, self.redundant)

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        covariance = Covariance(self.structure, self.redundant, self._spread_names, spread=True)
        return {"means": Means(unit=_sds, redundant=self.redundant), "covariances": covariance}

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        summary.require_values()
        self._require_ridge(summary.rows.values.shape[1])
        collinear = any(not family.structure.diagonal for family in (self, *rivals))
        exempt = self.redundant or self.ridge
        if exempt or not (found := collinearity.find_relations(summary, collinear)):
            return self, []
        return replace(self, redundant=found), [collinearity.describe(found, summary.column_names)]

    def _require_ridge(self, d: int) -> None:
        if isinstance(self.ridge, tuple) and len(self.ridge) not in (1, d):
            raise DataError(f"ridge must be one number, or one for each of {d} columns")

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        """The means and covariances. A subclass first takes out its other parameters."""
        means, sds, covariances = map(given.get, ("means", *self._spread_names))
        unknown = [name for name in given if name not in ("means", *self._spread_names)]
        if unknown or means is None or (sds is None) == (covariances is None):
            others = ", ".join(name for name in self.constraints if name != "covariances")
            wanted = f"{others} and either {' or '.join(self._spread_names)}"
            refused = f", not {listed(unknown)}" if unknown else ""
            raise DataError(f"a {type(self).__name__} mixture takes {wanted}{refused}")
        means = finite_array("means", means)
        if means.ndim not in (1, 2):
            raise DataError(f"means must have the shape (k, d), not {means.shape}")
        k, d = (means := means.reshape(len(means), -1)).shape
        self._require_columns(d)
        diagonal, used = self.structure.diagonal, collinearity.used_columns(self.redundant, d)
        limits.require_room(k * d * (2 if diagonal else d), self.label(), k, structured=True)
        self._require_ridge(len(used))
        if covariances is None:
            spread = spreads.from_sds(sds, k, d, used)
        else:
            spread = spreads.from_covariances(covariances, k, d, used, diagonal)
        spread = spread if diagonal else spreads.matrices(spread)
        parameters = {"means": means[None, :, used].copy(), "covariances": spread[None].copy()}
        self._check_covariances(parameters | {"weights": np.full((1, k), 1 / k)})
        return self, parameters

    def _check_covariances(self, parameters: Parameters) -> None:
        given = parameters["covariances"]
        state = self.derive(parameters | {"covariances": given.copy()})
        unclipped = (state["covariances"] == given)[0].all(axis=(1, 2))
        spreads.require(unclipped, "is not positive definite")
        # Near the floor, or over a vast range of scales, a fitted structure holds only roughly.
        scales, widest = state.derived["scales"], 1e4 if self.structure.curved else 1e15
        if scales.max() < widest * scales.min() and not state.collapsed.any():
            allowed = self.structure.estimate(given, parameters["weights"], given)
            cause = f"does not have the structure {self.covariance!r}"
            spreads.require(spreads.close(given[0], allowed[0]), cause)

    # EM.

    def derive(self, parameters: Parameters) -> State:
        offsets, scales, lower, floored = kernels.covariance.factorize(
            parameters["weights"], parameters["means"], parameters["covariances"]
        )
        derived = {"offsets": offsets, "scales": scales, "lower": lower}
        return State(parameters, derived, {"covariances": floored})

    def _moments(self, state: State, q: Q, centres: Array, fixed: Array | None = None) -> Moments:
        """From sums about the `centres`, whatever the structure. `fixed` (k,) marks means."""
        fixed = np.zeros(centres.shape[1], bool) if fixed is None else fixed
        old = state["means"], state["covariances"], fixed
        return kernels.covariance.moments(q.counts, *q.sums[:2], centres, *old)

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["covariances"]

    def own_covariances(self, state: State, q: Q) -> tuple[Array, Array]:
        return q.counts, self._moments(state, q, state["means"])[1]

    def m_step(self, state: State, q: Q) -> Update:
        """μ = Σ r x / Σ r and S = Σ r (x − μ)(x − μ)ᵀ / Σ r, for the responsibilities r.

        The structure then makes the covariances from the S (Celeux and Govaert 1995).
        """
        counts, fixed = q.counts, q.fixed.get("means")
        means, scatter, cancelled = self._moments(state, q, state["means"], fixed)
        if cancelled and q.repeat:  # a mean moved far: take the moments again, about the new one
            again = q.repeat({"centres": means})
            means, scatter, _ = self._moments(state, again, means, fixed)
            counts = again.counts
        if q.prior:
            scatter, counts = shrinkage.shrunk(scatter, counts, q.prior)
        if self.ridge:
            scatter += self._uncorrelated(means, self.ridge * np.ones(means.shape))["covariances"]
        if not self.structure.curved:
            covariances = self.structure.estimate(scatter, counts, state["covariances"])
            return {"means": means, "covariances": covariances}
        # These structures divide by each component's own variances, so those are floored first.
        floored = kernels.covariance.factorize(state["weights"], means, scatter)[3]
        floored &= self.structure.code[1] == "V"  # a shared shape lifts it off the floor
        covariances = self.structure.estimate(scatter, counts, state["covariances"])
        return {"means": means, "covariances": Floored(covariances, floored)}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        counts = q.counts
        if stepped and not q.prior:
            shifts, scatter = stepped["means"] - state["means"], stepped["covariances"]
        else:
            shifts, scatter, _ = Elliptical._moments(self, state, q, 0 * state["means"])
        changes = scatter - state["covariances"]
        if q.prior:
            counts, rows = counts + 1e-100, q.prior["prior_rows"][..., None, None]
            excess = q.prior["prior_scatter"] - rows * state["covariances"]
            changes += excess / counts[..., None, None]
        factors = state.derived["scales"], state.derived["lower"]
        by_mean, by_covariance = kernels.covariance.score(counts, shifts, changes, *factors)
        return {"means": by_mean[..., 0], "covariances": by_covariance}

    def recentred(self, q: Q) -> Sums:
        (sums, scatter), d = q.sums, q.sums[0].shape[2]
        column, moved = sums[..., None], scatter.copy()
        products = column * (column.mT if scatter.shape[3] > 1 else column)
        moved[..., :d, :d] -= products / (q.counts[..., None, None] + 1e-300)
        return 0 * sums, moved

    # Judging a fit.

    def _shapes(self, state: State) -> Shapes:
        covariances, floored = state["covariances"], state.floored["covariances"]
        if self.structure.curved:  # rescaling lifts a collapsed component off the floor
            inflation = spreads.variances(covariances) * state.derived["scales"] ** 2
            floored = floored | (inflation > 1e9).any(axis=2)
        return Shapes(self.structure.code, state["weights"], state["means"], covariances, floored)

    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        return self._shapes(state).degeneracy(summary, bounded or bool(self.ridge))

    def explain(
        self, degeneracy: Degeneracy, component: int, state: State, summary: DataSummary
    ) -> tuple[str, str]:
        full = state["covariances"].shape[3] > 1
        simpler = 'covariance="diag" or "tied", ' if full else 'covariance="tied", '
        return self._shapes(state).explain(degeneracy, component, summary, simpler)

    def overfitting_penalty(self, state: State, count: float) -> Array | float:
        counts = count * state["weights"]
        return shrinkage.overfitting_penalty(self.structure, state["covariances"], counts)

    # Starting, and making rows.

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        return self._uncorrelated(*column_moments(columns, responsibilities))

    def _uncorrelated(self, means: Array, variances: Array) -> Parameters:
        diagonals = variances[..., None]
        covariances = diagonals if self.structure.diagonal else spreads.matrices(diagonals)
        return {"means": means, "covariances": covariances}

    def _gaussian_draws(self, state: State, labels: Array, rng: np.random.Generator) -> Array:
        """With the labelled components' covariances, about zero."""
        scales, lower = state.derived["scales"][0], state.derived["lower"][0]
        draws = rng.standard_normal((len(labels), d := scales.shape[1]))
        if not lower.size:
            return np.divide(draws, scales.take(labels, axis=0), out=draws)
        roots = (lower + np.eye(d)).mT / scales[..., None]
        order = labels.astype(np.uint16).argsort(kind="stable")  # a radix sort
        rows = draws.view(f"V{8 * d}")[:, 0]  # so that each moves as one item
        groups = np.split(order, np.bincount(labels).cumsum())
        for root, members in zip(roots, groups, strict=False):
            rows[members] = (draws.take(members, axis=0) @ root).view(rows.dtype)[:, 0]
        return draws

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        return Deviations(state, block.columns).expected(responsibilities)

    # Some of the columns.

    @abstractmethod
    def _distribution(self, parameters: Parameters, means: Array, sds: Array) -> Distribution:
        """Of one column, for parameters with any leading axes."""

    def _of_column(self, parameters: Parameters, column: int) -> Distribution:
        means, sds = parameters["means"][..., column], _sds(parameters)[..., column]
        return self._distribution(parameters, means, sds)

    def marginal(
        self, parameters: Parameters, column: int, sizes: Array | float = 1
    ) -> Distribution:
        """The column is counted among them all, redundant ones included."""
        first = {name: parameters[name][0] for name in self.constraints}
        for place, intercept, slopes in self.redundant:
            if place == column:
                sds = (spreads.matrices(first["covariances"]) @ slopes @ slopes) ** 0.5
                return self._distribution(first, intercept + first["means"] @ slopes, sds)
        return self._of_column(first, column - sum(r.column < column for r in self.redundant))

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        cells = [known.cells.get(column) for column in columns]
        kept = list(map(columns.index, wanted))
        parameters, relations = conditioning.conditional(self.redundant, state, kept, cells)
        collinear = any(relation.coefficients for relation in self.redundant)
        diagonal = self.structure.diagonal and not collinear
        if diagonal:
            parameters["covariances"] = spreads.variances(parameters["covariances"])[..., None]
        # A t's scales depend on how far out the known cells are, and so differ by component.
        rescaled = "dfs" in state and any(cell is not None for cell in cells)
        freed = self.structure.curved or collinear or rescaled
        code = ("diag" if diagonal else "full") if freed else self.covariance
        return replace(self, covariance=code, redundant=relations), parameters

    def predictive(
        self, state: State, column: int, cells: Array
    ) -> tuple[Callable[[Array | int], Distribution], Array]:
        by_row, determined = conditioning.by_row(self.redundant, state, column, cells)
        return lambda rows: self._of_column({n: a[rows] for n, a in by_row.items()}, 0), determined

    def _standardised(self, parameters: Parameters, x: Array) -> Array:
        return (x - parameters["means"]) / np.sqrt(parameters["covariances"][..., 0])

    def _implied_moments(self, state: State, gradient: Array) -> Sums:
        """The sums that would give this gradient in `ONE_COLUMN`'s coordinates."""
        variances = state["covariances"]
        return gradient[..., 0] * variances[..., 0], 2 * gradient[..., 1:2] * variances
