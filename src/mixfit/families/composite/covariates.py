"""Mixing weights that depend on a row's covariates. `model/mixing.py` has the rule itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, side_by_side
from ...data import Column, DataSummary, Rows, Table
from ...data.roles.base import Claimed
from ...data.roles.joined import WithCovariates
from ..predictors import WithFormula
from ..protocols import Conditionable, Known, Part
from ..state import Parameters, State
from .base import Wrapper, cycled, extras_of
from .conditioning import of_part


@dataclass(frozen=True, repr=False, eq=False)
class Covariates(Wrapper, WithFormula, Conditionable):
    """A family whose mixing weights depend on other columns.

    Args:
        family: The components.
        formula: The covariates, such as "age + region". Text columns become indicators.
        levels: As in `Regression`.

    A `Mixture` of it takes the family's parameters and `effects` (k, terms): the log-odds of each
    component against the first. Its `weights` are the components' average probabilities.
    """

    formula: str = field()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.family.role, WithCovariates):
            raise DataError("give all the covariates in one formula")

    @cached_property
    def role(self) -> WithCovariates:
        return WithCovariates((self.family.role,), self.design)

    @property
    def extras(self) -> tuple[str, ...]:
        return extras_of(self.family)

    def label(self) -> str:
        return f"{self.family.label()}, weights by {self.formula.lstrip('~ ')}"

    def bind(self, table: Table, claimed: Claimed) -> Self:
        bound = super().bind(table, claimed)
        learnt: Mapping[str, Any] = self.design.learn(table)
        return replace(bound, **learnt)

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        refined = super().refine(summary, rivals)
        self.design.require_rank(summary.rows.part(slice(-self.role.added, None)))
        return refined

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        family, parameters = super().parse(given)
        return replace(family, learnt=self.design.without_data()), parameters

    def _with_covariates(self, inner: Array, values: Array) -> Array:
        return side_by_side([inner, values[:, -self.role.added :]])

    def pseudo_rows(self, summary: DataSummary) -> Array:
        typical = summary.part(slice(-self.role.added, None)).typical_rows
        return side_by_side(cycled([super().pseudo_rows(summary), typical]))

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        return self._with_covariates(super().draw(state, labels, values, rng), values)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        return self._with_covariates(super().impute(state, block, responsibilities), block.values)

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """Given covariates only set the weights."""
        if known.values is None:
            raise DataError(f"the columns of a {self.label()} mixture cannot be taken apart")
        return of_part(self, state, 0, wanted, known)
