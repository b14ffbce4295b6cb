"""Regression components: each has its own coefficients on the predictors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, counted, listed, side_by_side
from ...data import Column, DataSummary, Rows
from ...data.roles.counts import PerRow, size_option
from .. import newton, terms, wild
from ..base import Family, one_each
from ..collapse import Shapes
from ..constraints import SPREAD, Constraint, Range, Shared
from ..discrete.binomial import Binomial
from ..discrete.poisson import Poisson
from ..elliptical.gaussian import Gaussian
from ..elliptical.shrinkage import Shrinkable, with_prior
from ..elliptical.structures import STRUCTURES, Structure
from ..predictors import Coefficients, WithFormula
from ..protocols import Collapsible, Conditionable, Distribution, Known, Part, Predictive
from ..state import Degeneracy, Parameters, Q, State, Summarise, Sums, Update, ratio
from ..tails import Censorable, Intervals
from .responses import RESPONSES
from .role import Regressed

_ENOUGH_ROWS = 3  # for each term: with fewer, two lines can all but pass through every row
_TRUSTED = 0.05  # a change in a discrete response's predictor


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Shrinkable, WithFormula, Collapsible, Censorable, Conditionable, Predictive):
    """A mixture of linear, Poisson or logistic regressions.

    Args:
        formula: Such as "y ~ x + log(dose) + group". Text columns become indicators.
        equal_variance: Whether Gaussian components share one sd.
        response: "gaussian", "poisson" (log link) or "binomial" (logit link).
        trials: For a binomial response that is not 0 or 1: as in `Binomial`.
        exposure: For a Poisson response: as in `Poisson`.
        levels: The levels of text columns, by name, with the reference level first. A fit finds
            and sorts them.

    A `Mixture` of them takes `coefficients` (k, terms), in the order of `family.terms`, and for a
    Gaussian response `sds` (k,).
    """

    formula: str = field()
    equal_variance: bool = False
    response: str = "gaussian"
    trials: PerRow = field(default=None, kw_only=True)
    exposure: PerRow = field(default=None, kw_only=True)

    _has_response = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.response).lower() not in RESPONSES:
            raise DataError(f"response must be one of {listed(RESPONSES)}, not {self.response!r}")
        self._set(response=self.response.lower(), equal_variance=bool(self.equal_variance))
        self._set(trials=size_option("trials", self.trials))
        self._set(exposure=size_option("exposure", self.exposure))
        for name in "trials", "exposure", "equal_variance":
            given = getattr(self, name) is not None and getattr(self, name) is not False
            if given and name != self.role.response.option:
                raise DataError(f"{name} does not apply to a {self.response} response")
        if self.columns not in (None, outcomes := self.role.outcomes):
            raise DataError(f"a Regression's formula names its column, {listed(outcomes or ())!r}")

    @cached_property
    def role(self) -> Regressed:
        response = self.design.formula.response
        assert response
        size = self.exposure if self.trials is None else self.trials
        return Regressed(response.variables, size, self.design, RESPONSES[self.response])

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients(self.design, unit=lambda parameters: parameters.get("sds", np.ones(1)))

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        sds: Range = Shared(**vars(SPREAD)) if self.equal_variance else SPREAD
        return {"coefficients": self._coefficients} | ({} if self.role.discrete else {"sds": sds})

    @property
    def start_steps(self) -> int:
        return 3 if self.role.discrete else 1

    def _variant(self) -> dict[str, object]:
        return {} if self.role.discrete else {"equal_variance": self.equal_variance}

    def label(self) -> str:
        kind = f"{self.response.capitalize()} regression" if self.role.discrete else "Regression"
        return f"{kind} {self.formula}{', equal variance' if self.equal_variance else ''}"

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        summary.part(slice(0, 1)).require_values()
        self.design.require_rank(summary.rows)
        return self, []

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        return Family.parse(replace(self, learnt=self.design.without_data()), given)

    def _shaped(self, given: Parameters) -> Parameters:
        k = len(self._coefficients.checked("coefficients", given["coefficients"]))
        return given | {name: one_each(name, given[name], k) for name in given.keys() & {"sds"}}

    # EM. The sums are Q's gradient and curvature, the sum of squares or variances, and the rows.

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        y, sizes, matrix = columns[0], columns[1], columns[2:]
        present = ~np.isnan(y)
        if partial := not present.all():
            y, sizes = np.where(present, y, 0), np.where(present, sizes, 1)
        predictor = self._coefficients.predictor(state["coefficients"], matrix)
        logs, residuals, variances = self.role.response.terms(y, sizes, predictor, state)
        joint += np.where(present, logs, 0) if partial else logs
        return lambda r: _sums(matrix, r * present if partial else r, residuals, variances)

    def m_step(self, state: State, q: Q) -> Update:
        """β ← β + (Xᵀ W X)⁻¹ Xᵀ R (y − μ), and σ² = Σ r (y − μ)² / Σ r (Wedel and DeSarbo 1995).

        R holds the responsibilities r, and W is R times the variances. This is Newton's step,
        and for a Gaussian response it is exact.
        """
        (gradient, curvature, squares, counts), old = q.sums, state["coefficients"]
        free = ~q.fixed["coefficients"][:, None] if "coefficients" in q.fixed else True
        change = newton.direction(gradient, curvature, free)
        gain = (change * gradient).sum(axis=2)
        if self.role.discrete:
            length = np.sqrt(gain / (squares + 1e-300))[..., None]  # the predictor's typical change
            return {"coefficients": self._coefficients.step(old, change, length, _TRUSTED)}
        left = np.maximum(squares - gain, 1e-14 * squares)  # below that, it is rounding
        left, counts = with_prior(q, left[..., None], counts[..., None])
        if self.equal_variance:
            left, counts = (x.sum(axis=1, keepdims=True) + 0 * x for x in (left, counts))
        sds = np.sqrt(ratio(left, counts, state["sds"] ** 2)).clip(SPREAD.least)
        return {"coefficients": old + self.design.centred(change, -1), "sds": sds}

    def recentred(self, q: Q) -> Sums:
        gradient, curvature, squares, counts = q.sums
        if not self.role.discrete:
            squares = squares - (newton.direction(gradient, curvature) * gradient).sum(axis=2)
        return 0 * gradient, curvature, squares, counts

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        gradient, _, squares, counts = q.sums
        gradient = self.design.uncentred_gradient(gradient)
        if self.role.discrete:
            return {"coefficients": gradient}
        sds, (squares, counts) = state["sds"], with_prior(q, squares[..., None], counts[..., None])
        return {"coefficients": gradient / sds**2, "sds": (squares / sds**2 - counts) / sds}

    def row_cost(self, state: State) -> int:
        return state["weights"].size * ((180 if self.role.discrete else 80) + self.role.width**2)

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        coefficients = self.design.centred(self.role.least_squares(columns, responsibilities), -1)
        sds = {} if self.role.discrete else {"sds": np.ones((*coefficients.shape[:2], 1))}
        return {"coefficients": coefficients} | sds

    def location(self, state: State) -> Array:
        """The prediction for an average row comes first."""
        return self.design.centred(state["coefficients"])

    # Censoring.

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        predictor = self.design.centred(parameters["coefficients"]) @ given[1:]
        predictor += parameters.get("offset", 0)
        return self.role.response.log_tail(x, given[0], predictor, parameters, upper)

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        """A row's expected residual, and its square, follow from its log-probability's slopes."""
        columns, sds = Rows(intervals.columns[:-2].T).columns, state.get("sds", np.ones(1))
        padding = (0, 0), (0, 0), (0, columns.shape[1] - intervals.logs.shape[2])
        weights = np.pad(intervals.responsibilities, padding)

        def slope(name: str, at: Array | float, unit: Array) -> Array:
            step = newton.STEP_SIZE * unit
            up, down = (intervals.log_probability(state | {name: at + s}) for s in (step, -step))
            return np.where(weights > 0, np.pad((up - down) / (2 * step), padding), 0)

        residuals, variances = sds**2 * slope("offset", 0.0, sds), None
        if self.role.discrete:
            predictor = self._coefficients.predictor(state["coefficients"], columns[1:])
            variances = self.role.response.terms(0 * columns[0], columns[0], predictor, state)[2]
        gradient, curvature, squares, counts = _sums(columns[1:], weights, residuals, variances)
        if not self.role.discrete:
            squares = (weights * sds**2 * (1 + sds * slope("sds", sds, sds))).sum(axis=2)
        return gradient, curvature, squares, counts

    # Regularising, and judging a fit.

    @property
    def structure(self) -> Structure:
        return STRUCTURES["EEI" if self.equal_variance else "VVI"]

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["sds"][..., None] ** 2

    def own_covariances(self, state: State, q: Q) -> tuple[Array, Array]:
        *_, left, counts = self.recentred(q)
        return counts, (left.clip(0) / (counts + 1e-300))[..., None, None]

    @property
    def spent(self) -> int:
        return len(self.terms)

    def directions(self, parameters: Parameters) -> tuple[int, bool]:
        return len(self.terms), False

    def rescaled(self, lengths: Array, parameters: Parameters) -> Array:
        return lengths[:1]

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Typical rows widen every line to reach the others, so only scarce rows get their help."""
        if self.role.discrete or summary.count < _ENOUGH_ROWS * len(self.terms):
            return summary.typical_rows
        return super().pseudo_rows(summary)

    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        weights, p = state["weights"], len(self.terms)
        if self.role.discrete:
            return np.full(weights.shape, Degeneracy.NONE)
        nowhere, variances = np.full(state["sds"].shape, np.inf), self.covariances(state)
        shapes = Shapes(self.structure.code, weights, nowhere, variances, state.collapsed, p)
        found, k = shapes.degeneracy(summary.part(slice(0, 1)), bounded), weights.shape[1]
        if k > 1 and _ENOUGH_ROWS * p <= summary.count < k * (p + 1.5):
            return np.maximum(found, Degeneracy.SPURIOUS)  # no residual is left to show a spread
        return found

    def explain(
        self, degeneracy: Degeneracy, component: int, state: State, summary: DataSummary
    ) -> tuple[str, str]:
        by_chance = degeneracy == Degeneracy.SPURIOUS
        cause = "fits a few rows by chance" if by_chance else "fits its rows exactly"
        return cause, "Use fewer components or terms, equal_variance=True, or a prior (prior=1)"

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        notes = []
        if lacking := int(np.isnan(summary.rows.values[:, 1]).sum()):
            rows = counted(lacking, "row")
            notes.append(f"The regression leaves out {rows} with a missing predictor.")
        if self.response == "poisson":
            notes += wild.in_regression(lambda v: self.distributions(state, v), state, summary)
        single = self.response == "binomial" and np.nanmax(summary.sample[:, 1]) == 1
        if single and summary.alone and state["weights"].shape[1] > 1:
            notes.append(
                "A mixture of logistic regressions on single trials is barely identifiable, "
                "so very different coefficients fit about as well. Use more trials a row."
            )
        if self.role.discrete:
            matrix = Rows(summary.sample).columns[2:]
            predictor = self._coefficients.predictor(state["coefficients"], matrix)
            if runaway := np.flatnonzero((predictor[0] < -25).mean(axis=1) > 0.02).tolist():
                notes.append(
                    f"In component {listed(runaway)}, some rows are predicted with certainty, so "
                    "coefficients have run off to infinity. Use fewer components or terms."
                )
        return notes

    # Making rows, and answering questions.

    def distributions(self, parameters: Parameters, values: Array) -> Distribution:
        """SciPy's frozen distributions (n, k) of the response, for the first run."""
        predictor = values[:, 2:] @ self.design.centred(parameters["coefficients"][0]).T
        sizes = np.nan_to_num(values[:, 1:2], nan=1)
        return self.role.response.distribution(sizes, predictor, parameters)

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        shape = len(labels), state["coefficients"].shape[1]
        draws = self.distributions(state, values).rvs(shape, random_state=rng)
        return side_by_side([draws[np.arange(len(labels)), labels], values[:, 1:]])

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """A row that lacks a predictor is taken for an average one."""
        if self.design.transformed:
            column, name = listed(self.role.outcomes or ()), self.design.formula.response_name
            raise DataError(f"cannot fill {column!r} from {name}")
        if self.terms[0] != "Intercept" and np.isnan(block.values[:, :2]).all(axis=1).any():
            raise DataError("with no intercept, a row that lacks a predictor cannot be filled")
        y = (responsibilities * self.distributions(state, block.values).mean()).sum(axis=1)
        return side_by_side([y.round() if self.role.discrete else y, block.values[:, 1:]])

    def predictive(
        self, state: State, column: int, cells: Array
    ) -> tuple[Callable[[Array | int], Distribution], Array]:
        return lambda rows: self.distributions(state, cells[rows]), np.full(len(cells), np.nan)

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """At given predictors, it is a plain family."""
        if known.values is None:
            return self, state
        size, name = known.values[0, 1], self.design.formula.response_name
        means = self.distributions(state, known.values).mean()[..., None]
        if self.response == "poisson":
            return Poisson(columns=name), {"rates": means}
        if self.response == "binomial":
            return Binomial(size, columns=name), {"probabilities": means / size}
        return Gaussian(columns=name), {"means": means, "covariances": self.covariances(state)}


def _sums(matrix: Array, weights: Array, residuals: Array, variances: Array | None) -> Sums:
    weighted = weights * residuals
    if variances is None:
        informative, squares = weights, np.einsum("rkt,rkt->rk", weighted, residuals)
    else:
        squares = (informative := weights * variances).sum(axis=2)
    gradient, curvature = terms.sums(matrix, weighted)[0], terms.products(matrix, informative)
    return gradient, curvature, squares, weights.sum(axis=2)
