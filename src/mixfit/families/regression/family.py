"""Regression components: each has its own coefficients on the predictors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.checks import finite_array
from ..._utils.errors import DataError, counted, listed
from ...data.levels import encode, observed_levels
from ...data.rows import Rows, standardised
from ...data.summary import DataSummary
from ...data.table import Column, Table
from .. import newton, terms, wild
from .. import transforms as transforms
from ..discrete.counts import named, read_sizes, require_counts, size_option, sizes_for_sampling
from ..elliptical import collapse as flaws
from ..elliptical.shrinkage import Shrinkable, prior_sums
from ..elliptical.structures import STRUCTURES, Structure
from ..parameters import (
    Degeneracy,
    EStep,
    Fixed,
    Parameters,
    Quantity,
    Statistics,
    Summarise,
    Sums,
    count_free,
    keeping,
    ratio,
)
from ..ranges import POSITIVE, REAL, Range
from ..transforms import Transform
from .predictors import Predicted
from .responses import RESPONSES, Response

_ENOUGH_ROWS = 3  # for each term: with fewer, two lines can all but pass through every row


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Predicted, Shrinkable):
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

    equal_variance: bool = False
    response: str = "gaussian"
    trials: Any = field(default=None, kw_only=True)
    exposure: Any = field(default=None, kw_only=True)

    has_response = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.response).lower() not in RESPONSES:
            raise DataError(f"response must be one of {listed(RESPONSES)}, not {self.response!r}")
        self._set(response=self.response.lower(), equal_variance=bool(self.equal_variance))
        self._set(
            **{name: size_option(name, getattr(self, name)) for name in ("trials", "exposure")}
        )
        for name in "trials", "exposure", "equal_variance":
            if (
                name != self.kind.option
                and getattr(self, name) is not None
                and getattr(self, name) is not False
            ):
                raise DataError(f"{name} does not apply to a {self.response} response")
        if self.columns not in (None, self.outcomes):
            raise DataError(f"a Regression's formula names its column, {self.outcomes[0]!r}")

    @property
    def kind(self) -> Response:
        return RESPONSES[self.response]

    @property
    def discrete(self) -> bool:
        return self.response != "gaussian"

    @property
    def ranges(self) -> Mapping[str, Range]:
        return {"coefficients": REAL} | ({} if self.discrete else {"sds": POSITIVE})

    @property
    def spreads(self) -> tuple[str, ...]:
        return self.estimated[1:]

    @property
    def structure(self) -> Structure:
        return STRUCTURES["EEI" if self.equal_variance else "VVI"]

    @property
    def start_steps(self) -> int:
        return 3 if self.discrete else 1

    def variant(self) -> dict[str, Any]:
        return {} if self.discrete else {"equal_variance": self.equal_variance}

    def label(self) -> str:
        kind = f"{self.response.capitalize()} regression" if self.discrete else "Regression"
        return f"{kind} {self.formula}" + ", equal variance" * self.equal_variance

    def measure(self) -> dict[Any, str]:
        if self.parsed.response and self.parsed.response.column:
            return super().measure()
        return {self.outcomes[0]: self.parsed.response_name}

    # From the user's data. The values are the response, its trials or exposure, and the matrix.

    @property
    def outcomes(self) -> tuple[Column, ...]:
        assert self.parsed.response
        return self.parsed.response.variables

    @property
    def conditions(self) -> tuple[str, ...]:
        return *super().conditions, *named(self.trials, self.exposure)

    @property
    def width(self) -> int:
        return 2 + len(self.terms)

    def column_labels(self, d: int) -> list[str]:
        return [self.parsed.response_name]

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        """A binomial response may be two levels, of which the second is the success."""
        name = self.parsed.response_name
        [position] = self.positions(table)
        if self.response == "binomial" and table.kind(position) == "levels" and not self.learnt:
            levels = (self.levels or {}).get(name) or observed_levels(table, position)
            if len(levels) != 2:
                raise DataError(
                    f"{table.column_name(position)} must have two levels, not {listed(levels)}"
                )
            return Predicted.bound(
                replace(self, levels={**(self.levels or {}), name: levels}), table, claimed
            )
        return super().bound(table, claimed)

    @property
    def _response_levels(self) -> Any:
        return (self.levels or {}).get(self.parsed.response_name)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        positions = self.positions(table)
        design, complete = self._design(table, table.n_rows)
        if self._response_levels:
            y = encode(table, positions, [self._response_levels])[0][:, 0]
        else:
            y = self.parsed.read_response(table)
        empty, sizes = np.isnan(y) | ~complete, np.ones(len(y))
        if self.discrete:
            require_counts(table, y, positions)
            if (option := getattr(self, self.kind.option)) is not None:
                sizes = read_sizes(table, self.kind.option, option, empty)
        if self.response == "binomial":
            table.require(
                ~(y > sizes), y, positions, "{} is above the row's trials (1 unless given)"
            )
        y = np.where(complete, y, np.nan)
        sizes = np.where(complete, sizes, np.nan)
        return side_by_side([y, sizes, design]), empty if empty.any() else None

    # From the user's numbers, and back.

    def _shaped(self, given: dict[str, Array]) -> dict[str, Array]:
        [coefficients] = self._coefficients("coefficients", given["coefficients"])
        sds = finite_array("sds", given.get("sds", 1.0))
        k = len(coefficients)
        if sds.shape not in ((k,), (k, 1), ()):
            raise DataError(f"sds must have the shape ({k},), not {sds.shape}")
        if self.equal_variance and np.ptp(sds):
            raise DataError("with equal_variance, the sds must be equal")
        return {"coefficients": coefficients, "sds": sds.reshape(-1, 1) * np.ones((k, 1))}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        return parameters["sds"][0, :, 0] if name == "sds" else parameters[name][0]

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        coefficients, *rest = super().quantities(parameters)
        return [coefficients._replace(labels=self.terms), *rest]

    def dimension(self, parameters: Parameters) -> int:
        return 1

    def check_values(self, parameters: Parameters, values: Array) -> None:
        """Reading has matched them to the terms."""

    def check_fixed(self, fixed: Fixed) -> None:
        if self.equal_variance and "sds" in fixed and not fixed["sds"].all():
            raise DataError("the components share their sd: fix it for all of them or for none")

    # EM.

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        y, sizes, design = columns[0], columns[1], columns[2:]
        present = y == y
        if gaps := not present.all():
            y, sizes = np.where(present, y, 0), np.where(present, sizes, 1)
        predictor = self._predictor(parameters["coefficients"], design)
        logs, residuals, variances = self.kind.terms(y, sizes, predictor, parameters)
        joint += np.where(present, logs, 0) if gaps else logs

        def summarise(shares: Array) -> Sums:
            shares = shares * present if gaps else shares
            pulls = shares * residuals
            weights = shares if variances is None else shares * variances
            squares = (
                np.einsum("rkt,rkt->rk", pulls, residuals) if variances is None else weights.sum(2)
            )
            counts = shares.sum(axis=2)
            return terms.sums(design, pulls)[0], terms.products(design, weights), squares, counts

        return summarise

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        """Newton's step, which for a Gaussian response is exact."""
        gradient, curvature, squares, counts = statistics.sums
        free = ~fixed["coefficients"][:, None] if "coefficients" in fixed else True
        change = newton.direction(gradient, curvature, free)
        gain = (change * gradient).sum(axis=2)
        if self.discrete:
            length = np.sqrt(gain / (squares + 1e-300))  # the typical change in the predictor
            change = self._centred(newton.shortened(change, length, parameters), -1)
            return {"coefficients": parameters["coefficients"] + change, "bold": length > 0.05}
        coefficients = parameters["coefficients"] + self._centred(change, -1)
        left = np.maximum(squares - gain, 1e-14 * squares)  # below that, it is rounding
        more_rows, more_squares = prior_sums(parameters)
        left, counts = left[..., None] + more_squares, counts[..., None] + more_rows
        if self.equal_variance:
            left, counts = (x.sum(axis=1, keepdims=True) + 0 * x for x in (left, counts))
        sds = np.sqrt(ratio(left, counts, parameters["sds"] ** 2)).clip(POSITIVE.least)
        return {"coefficients": coefficients, "sds": keeping(fixed, "sds", parameters, sds)}

    def covariances(self, parameters: Parameters) -> Array:
        return parameters["sds"][..., None] ** 2

    def own_covariances(
        self, parameters: Parameters, statistics: Statistics
    ) -> tuple[Array, Array]:
        *_, left, counts = self.recentred(statistics)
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
        if self.discrete or summary.count < _ENOUGH_ROWS * len(self.terms):
            return super().pseudo_rows(summary)
        return np.full((1, self.width), np.nan)

    def recentred(self, statistics: Statistics) -> Sums:
        gradient, curvature, squares, counts = statistics.sums
        gain = (
            0 if self.discrete else (newton.direction(gradient, curvature) * gradient).sum(axis=2)
        )
        return 0 * gradient, curvature, squares - gain, counts

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        gradient, _, squares, counts = statistics.sums
        if self.discrete:
            return {"coefficients": self._uncentred_gradient(gradient)}
        sds = parameters["sds"]
        more_rows, more_squares = prior_sums(parameters)
        by_sd = ((squares[..., None] + more_squares) / sds**2 - counts[..., None] - more_rows) / sds
        return {"coefficients": self._uncentred_gradient(gradient) / sds**2, "sds": by_sd}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        k = parameters["weights"].shape[1]
        shared = max(count_free(fixed, "sds", k) - 1, 0) * self.equal_variance
        return super().count_parameters(parameters, fixed) - shared

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        base = parameters["coefficients"]
        sds = parameters.get("sds", np.ones((1, base.shape[1], 1)))
        free = transforms.free_in(fixed, "coefficients", base)
        own = [self._transform("coefficients", base, sds[0], free[:, 0], summary)]
        if not self.discrete:
            free = transforms.free_in(fixed, "sds", sds)
            own.append(transforms.each("sds", sds, POSITIVE, np.ones(1), free, self.equal_variance))
        return own

    def count_numbers(self, k: int, width: int) -> int:
        return k * width**2

    def row_cost(self, parameters: Parameters) -> int:
        return parameters["weights"].size * (80 + 100 * self.discrete + self.width**2)

    # Judging a fit.

    def _as_gaussian(self, parameters: Parameters) -> Parameters:
        means = np.full(parameters["sds"].shape, np.inf)
        return parameters | {"means": means, "covariances": self.covariances(parameters)}

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        if self.discrete:
            return super().flaws(parameters, summary, bounded)
        gaussian = self._as_gaussian(parameters)
        own = summary.part(slice(0, 1))
        found = flaws.judge(self.structure, gaussian, own, bounded, len(self.terms))
        k = found.shape[1]
        if k > 1 and _ENOUGH_ROWS * len(self.terms) <= summary.count < k * (len(self.terms) + 1.5):
            return np.maximum(
                found, Degeneracy.SPURIOUS
            )  # no residual is left to learn a spread from
        return found

    def explain(
        self, flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary
    ) -> tuple[str, str]:
        cause = (
            "fits a few rows by chance" if flaw == Degeneracy.SPURIOUS else "fits its rows exactly"
        )
        return cause, "Use fewer components or terms, equal_variance=True, or a prior (prior=1)"

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        notes = []
        if lacking := int(np.isnan(summary.rows.values[:, 1]).sum()):
            notes.append(
                f"The regression leaves out {counted(lacking, 'row')} with a missing predictor."
            )
        if self.response == "poisson":
            notes += wild.in_regression(self, parameters, summary)
        single = self.response == "binomial" and np.nanmax(summary.sample[:, 1]) == 1
        if single and summary.alone and parameters["weights"].shape[1] > 1:
            notes.append(
                "A mixture of logistic regressions on single trials is barely identifiable, "
                "so very different coefficients fit about as well. Use more trials a row."
            )
        if self.discrete:
            predictor = self._predictor(
                parameters["coefficients"], Rows(summary.sample).columns[2:]
            )
            if runaway := np.flatnonzero((predictor[0] < -25).mean(axis=1) > 0.02).tolist():
                notes.append(
                    f"In component {listed(runaway)}, some rows are predicted with certainty, so "
                    "coefficients have run off to infinity. Use fewer components or terms."
                )
        return notes

    # Starting, and making rows.

    def neutral(self, rows: Rows, k: int) -> Parameters:
        own = {"coefficients": np.zeros((1, k, len(self.terms))), "sds": np.ones((1, k, 1))}
        return {name: own[name] for name in self.estimated}

    def _least_squares(self, columns: Array, shares: Array) -> Array:
        """Centred coefficients for the responses as they stand on the scale of the link."""
        linked = self.kind.link(columns[0], columns[1])
        design = columns[2:]
        shares = shares * (linked == linked)
        gradient = terms.sums(design, shares * np.nan_to_num(linked))[0]
        return newton.direction(gradient, terms.products(design, shares))

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | {"coefficients": self._centred(self._least_squares(columns, shares), -1)}

    def features(self, values: Array) -> Array:
        """Each row's pull on the pooled line: its residual, alone and times each predictor."""
        columns = Rows(values).columns
        [[pooled]] = self._least_squares(columns, np.ones((1, 1, columns.shape[1])))
        residuals = self.kind.link(values[:, :1], values[:, 1:2]) - values[:, 2:] @ pooled[:, None]
        predictors = standardised(values[:, 2:], np.ones(len(values))).T
        return side_by_side([residuals, residuals * np.tanh(2 * predictors)])

    def location(self, parameters: Parameters) -> Array:
        """The prediction for an average row comes first."""
        return self._centred(parameters["coefficients"])

    def template(self, given: Table | None, n: int) -> Array:
        (design, complete), sizes = self._design(given, n), np.ones(n)
        if self.discrete and (option := getattr(self, self.kind.option)) is not None:
            sizes = sizes_for_sampling(given, n, self.kind.option, option)
        if given and not complete.all():
            raise DataError(f"{given.row_name(int(complete.argmin()))} lacks a predictor")
        return side_by_side([np.full(n, np.nan), sizes, design])

    def distributions(self, parameters: Parameters, values: Array) -> Any:
        """SciPy's frozen distributions (n, k) of the response, for the first run."""
        predictor = values[:, 2:] @ self._centred(parameters["coefficients"][0]).T
        return self.kind.distribution(np.nan_to_num(values[:, 1:2], nan=1), predictor, parameters)

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        shape = len(labels), parameters["coefficients"].shape[1]
        draws = self.distributions(parameters, values).rvs(shape, random_state=rng)
        return side_by_side([draws[np.arange(len(labels)), labels], values[:, 1:]])

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        """A row that lacks a predictor is taken for an average one."""
        if not (self.parsed.response and self.parsed.response.column):
            raise DataError(f"cannot fill {self.outcomes[0]!r} from {self.parsed.response_name}")
        if self.terms[0] != "Intercept" and np.isnan(block.values[:, :2]).all(axis=1).any():
            raise DataError("with no intercept, a row that lacks a predictor cannot be filled")
        y = (proba * self.distributions(parameters, block.values).mean()).sum(axis=1)
        return side_by_side([y.round() if self.discrete else y, block.values[:, 1:]])

    def written(self, values: Array) -> list[Array]:
        y = values[:, 0].astype(np.int64) if self.discrete else values[:, 0]
        return [np.array(self._response_levels, object)[y] if self._response_levels else y]
