"""What families and mixing rules with a formula share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._utils import Array, DataError
from ..data import DataSummary
from ..data.formula import Levels, levels_from, parse
from ..data.roles.design import Design, Learnt
from . import newton, terms, transforms
from .base import Family
from .constraints import Constraint, Quantity
from .state import NewtonStep, State


@dataclass(frozen=True, repr=False, eq=False)
class WithFormula(Family):
    """A subclass has the field `formula`."""

    levels: Levels | None = field(default=None, kw_only=True)
    learnt: Learnt | None = field(default=None, kw_only=True)

    _has_response = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(levels=levels_from(self.levels))
        if self.design.learnt and self.design.origin.shape != (len(self.terms),):
            raise DataError("the formula's origin does not match its terms")

    @cached_property
    def design(self) -> Design:
        if not isinstance(text := vars(self)["formula"], str):
            raise DataError(f"the formula must be text, such as 'y ~ x', not {text!r}")
        return Design(text, parse(text, self._has_response), self.levels or {}, self.learnt or {})

    @property
    def terms(self) -> list[str]:
        return list(self.design.terms)

    def _hidden(self) -> tuple[str, ...]:
        return ("levels", "learnt") if self.learnt else ()

    def _following(self, earlier: Self) -> Self:
        if self.learnt or self.design.text != earlier.design.text:
            return self
        return replace(self, levels=earlier.levels, learnt=earlier.learnt)


@dataclass(frozen=True)
class Coefficients(Constraint):
    """Real numbers (runs, k, terms) on the columns of a design, with which the values end."""

    design: Design

    def checked(self, name: str, x: Array) -> Array:
        self.design.require_shape(name, x)
        return x

    def room(self, width: int) -> int:
        return width**2

    def predictor(self, x: Array, matrix: Array) -> Array:
        """(runs, k, n), for a block's centred matrix (terms, n)."""
        return terms.linear(matrix, self.design.centred(x))

    def step(self, x: Array, change: Array, length: Array, trusted: float) -> NewtonStep:
        """For a `change` in the centred coefficients, of this `length` (runs, k, 1)."""

        def moved(sizes: Array | float) -> Array:
            return x + self.design.centred(newton.shortened(change, length, sizes), -1)

        return NewtonStep(moved, np.logical_or.reduce(length > trusted, axis=(1, 2)))

    def transform(
        self, name: str, state: State, free: Array, summary: DataSummary
    ) -> transforms.Transform:
        """Steps in the centred coefficients that each move the predictor by about a unit."""
        base, p = state[name], len(self.design.terms)
        sizes = np.sqrt((summary.sample[:, -p:] ** 2).mean(axis=0))
        units = np.broadcast_to(self.units(state), base.shape)[0] / np.where(sizes > 0, sizes, 1)
        directions = self.design.centred(transforms.exact(units)[..., None] * np.eye(p), -1)
        return transforms.along(base, directions, free)

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        return super().quantities(name, self.design.terms, x)
