"""Mixing weights that depend on a row's covariates, through a multinomial logit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.errors import DataError, listed
from ...data.formula import Levels
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import newton, terms
from ..base import Family
from ..parameters import EStep, Fixed, Parameters, Quantity, Statistics, Summarise, Sums
from ..ranges import REAL
from ..regression.predictors import Predicted
from ..transforms import Transform
from .base import Wrapper


@cache
def _pairs(k: int) -> tuple[Array, ...]:
    return np.triu_indices(k, 1)


def _free(fixed: Fixed, k: int) -> Array:
    """Only differences matter, so the first component's effects always stay."""
    return (np.arange(k) > 0) & ~fixed.get("effects", np.zeros(k, bool))


class Logit(Predicted):
    """The factor that turns the mixing weights into each row's own.

    Its values say whether the row has all its covariates, and then hold the matrix. The weights
    cancel, so they are left as the components' average shares.
    """

    ranges: ClassVar = {"effects": REAL}
    outcomes = ()
    discrete = True
    repeats = True

    @property
    def width(self) -> int:
        return 1 + len(self.terms)

    def measure(self) -> dict[Any, str]:
        return {}

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        return []

    def read(self, table: Table) -> tuple[Array, Array | None]:
        values = self.template(table, table.n_rows)
        return values, None if values[:, 0].all() else values[:, 0] == 0

    def template(self, given: Table | None, n: int) -> Array:
        design, complete = self._design(given, n)
        return side_by_side([complete, design])

    def _shaped(self, given: dict[str, Array]) -> dict[str, Array]:
        return {"effects": self._coefficients("effects", given["effects"])[0]}

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        return {"effects": parameters["effects"][0]}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        return self.quantities(parameters)[0].values[0]

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        effects = parameters["effects"]
        return [Quantity("effect", self.terms, effects - effects[:, :1], REAL)]

    def dimension(self, parameters: Parameters) -> int:
        return 0

    def check_values(self, parameters: Parameters, values: Array) -> None:
        """Reading has matched them to the terms."""

    def chances(self, parameters: Parameters, columns: Array) -> tuple[Array, Array]:
        """Each row's weights (runs, k, n), and their logarithms."""
        logs = self._predictor(parameters["effects"], columns[1:])
        logs -= logs.max(axis=1, keepdims=True)
        chances = np.exp(logs)
        total = chances.sum(axis=1, keepdims=True)
        chances /= total
        logs -= np.log(total)
        return chances, logs

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        chances, logs = self.chances(parameters, columns)
        design = columns[1:]
        logs -= np.log(np.maximum(parameters["weights"], 1e-300))[..., None]
        logs *= columns[0]
        joint += logs

        def summarise(shares: Array) -> Sums:
            mass = shares.sum(axis=1, keepdims=True)
            expected, (one, other) = chances * mass, _pairs(shares.shape[1])
            pairs = np.concatenate([mass, expected[:, one] * chances[:, other]], axis=1)
            return terms.sums(design, shares - expected)[0], terms.products(design, pairs)

        return summarise

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        """One Newton step for all components together."""
        gradient, products = statistics.sums
        runs, k, p = parameters["effects"].shape
        blocks, (one, other) = np.zeros((runs, k, k, p, p)), _pairs(k)
        blocks[:, one, other] = blocks[:, other, one] = -products[:, 1:]
        blocks[:, np.arange(k), np.arange(k)] = -blocks.sum(axis=2)
        curvature = blocks.swapaxes(2, 3).reshape(runs, k * p, k * p)
        free = _free(fixed, k)
        change = newton.direction(gradient.reshape(runs, -1), curvature, free.repeat(p))
        change = change.reshape(runs, k, p)
        squares = np.einsum("rki,rij,rkj->rk", change, products[:, 0], change)
        length = np.sqrt(squares.max(axis=1) / statistics.counts.sum(axis=1))[:, None].repeat(
            k, axis=1
        )
        change = self._centred(newton.shortened(change, length, parameters), -1)
        return {"effects": parameters["effects"] + change, "bold": length > newton.TRUSTED}

    def recentred(self, statistics: Statistics) -> Sums:
        return 0 * statistics.sums[0], statistics.sums[1]

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        return {"effects": self._uncentred_gradient(statistics.sums[0])}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        _, k, p = parameters["effects"].shape
        return int(_free(fixed, k).sum()) * p

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        k = parameters["effects"].shape[1]
        free = _free(fixed, k)
        return [self._transform("effects", parameters["effects"], np.ones((k, 1)), free, summary)]

    def count_numbers(self, k: int, width: int) -> int:
        return (k * width) ** 2

    def row_cost(self, parameters: Parameters) -> int:
        runs, k, p = parameters["effects"].shape
        return runs * k * (60 + k * p * p)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        logs = self.chances(parameters, Rows(summary.sample).columns)[1][0]
        if not (certain := np.flatnonzero((logs < -15).mean(axis=1) > 0.02).tolist()):
            return []
        return [
            f"The covariates rule out component {listed(certain)} for some rows, so its effects "
            "are very large and uncertain. Merge rare levels, or use fewer covariates."
        ]

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return {"effects": np.zeros((1, k, len(self.terms)))}

    def features(self, values: Array) -> Array:
        return values[:, :0]

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        return values

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        return block.values

    def written(self, values: Array) -> list[Array]:
        return []


@dataclass(frozen=True, repr=False, eq=False)
class Covariates(Wrapper):
    """A family whose mixing weights depend on other columns.

    Args:
        family: The components.
        formula: The covariates, such as "age + region". Text columns become indicators.
        levels: As in `Regression`.

    A `Mixture` of it takes the family's parameters and `effects` (k, terms): the log-odds of each
    component against the first. Its `weights` are the components' average shares.
    """

    formula: str = field()
    levels: Levels | None = field(default=None, kw_only=True)
    learnt: Mapping[str, Any] | None = field(default=None, kw_only=True)

    sets_weights = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family.sets_weights:
            raise DataError("give all the covariates in one formula")
        self._set(levels=self.logit.levels)

    @cached_property
    def logit(self) -> Logit:
        return Logit(self.formula, levels=self.levels, learnt=self.learnt)

    @property
    def parts(self) -> tuple[Family, ...]:
        return self.family, self.logit

    def with_parts(self, parts: Sequence[Any]) -> Self:
        return replace(self, family=parts[0], levels=parts[1].levels, learnt=parts[1].learnt)

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(0, -self.logit.width), slice(-self.logit.width, None)]

    @property
    def extra(self) -> int:
        return self.family.extra

    @property
    def extra_name(self) -> str:
        return self.family.extra_name

    @property
    def terms(self) -> list[str]:
        return self.logit.terms

    def _shown(self) -> dict[str, Any]:
        return {"family": self.family} | self.logit._shown()

    def label(self) -> str:
        return f"{self.family.label()}, weights by {self.formula.lstrip('~ ')}"

    def read(self, table: Table) -> tuple[Array, Array | None]:
        values, empty = self.family.read(table.on_host())
        design, lacking = self.logit.read(table)
        if lacking is not None:
            empty = lacking if empty is None else empty | lacking
        return side_by_side([values, design]), empty

    def count_components(self, parameters: Parameters) -> int:
        k = self.family.count_components(self.own(parameters, 0))
        if parameters["1/effects"].shape[1] != k + self.extra:
            raise DataError(f"effects must have a row for each of the {k + self.extra} components")
        return k

    def check_fixed(self, fixed: Fixed) -> None:
        if "weights" in fixed:
            raise DataError("with covariates the weights follow from the effects: fix those")
        super().check_fixed(fixed)

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return self._gathered(
            lambda at, part: part.neutral(rows.part(self.spans[at]), k + at * self.extra)
        )

    def loosened(self, start: Parameters) -> Parameters:
        """A partition can follow the covariates exactly, and so make the effects infinite."""
        effects = np.zeros(start["1/effects"].shape)
        effects[..., 0] = np.log(start["weights"]) * (self.terms[0] == "Intercept")
        return super().loosened(start) | {"1/effects": effects - effects[:, :1]}

    def location(self, parameters: Parameters) -> Array:
        return self.family.location(self.own(parameters, 0))

    def patterns(self, parameters: Parameters, summary: DataSummary) -> None:
        return None

    def row_weights(self, parameters: Parameters, values: Array) -> Array:
        columns = Rows(values[:, self.spans[1]]).columns
        chances = self.logit.chances(self.own(parameters, 1), columns)[0]
        return np.where(columns[0], chances, parameters["weights"][..., None])[..., : len(values)]
