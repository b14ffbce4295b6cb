"""What families with a formula share: a model matrix, and coefficients on its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import kernels
from ..._utils.arrays import Array
from ..._utils.checks import finite_array
from ..._utils.errors import DataError, counted, listed
from ...data.formula import Formula, Levels, levels_from, parse
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import terms
from .. import transforms as transforms
from ..base import Family
from ..parameters import Parameters
from ..transforms import Transform


@dataclass(frozen=True, repr=False, eq=False)
class Predicted(Family):
    """Its values end with the model matrix, less each column's mean if there is an intercept.

    About their means, columns such as years or timestamps cost the normal equations no digits.
    """

    formula: str = field()
    levels: Levels | None = field(default=None, kw_only=True)
    learnt: Mapping[str, Any] | None = field(default=None, kw_only=True)  # terms, origin, state

    has_response = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.formula, str):
            raise DataError(f"the formula must be text, such as 'y ~ x', not {self.formula!r}")
        self._set(levels=levels_from(self.levels), parsed=self.parsed)
        if self.learnt is not None and self.origin.shape != (len(self.terms),):
            raise DataError("the formula's origin does not match its terms")

    @cached_property
    def parsed(self) -> Formula:
        return parse(self.formula, self.has_response)

    @property
    def terms(self) -> list[str]:
        return list(map(str, self.learnt["terms"])) if self.learnt else []

    @cached_property
    def origin(self) -> Array:
        return finite_array("the origin", (self.learnt or {})["origin"])

    def _shown(self) -> dict[str, Any]:
        return {
            n: v
            for n, v in self.options().items()
            if not (self.learnt and n in ("levels", "learnt"))
        }

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.parsed.variables

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        if self.learnt:
            return self
        levels = {**(self.levels or {}), **self.parsed.find_levels(table, self.levels or {})}
        state = self.parsed.learn(table, levels)
        part = self.parsed.part_with_rows(table, levels)
        matrix, complete, names, state = self.parsed.design(part, levels, state)
        if not names:
            raise DataError(f"the formula {self.formula!r} has no terms")
        if unknown := (self.levels or {}).keys() - {
            *self.parsed.variables,
            self.parsed.response_name,
        }:
            raise DataError(
                f"levels names {listed(map(repr, unknown))}, which the formula does not"
            )
        mean = Rows(matrix, complete * 1.0).moments(full=False)[0]
        origin = mean * (names[0] == "Intercept") * (np.arange(len(names)) > 0)
        learnt = {"terms": names, "origin": origin.tolist(), "state": state}
        return replace(self, levels=levels, learnt=learnt)

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        rows = summary.rows
        used = Rows(
            rows.values[:, -len(self.terms) :],
            rows.weights_or_ones() * (rows.values[:, 0] > -np.inf),
        )
        super().spanning(summary.part(slice(0, 1)), rivals)
        mean, covariance = used.moments(full=True)
        if (
            dependent := kernels.covariance.dependent_columns(covariance + np.outer(mean, mean))
        ).any():
            names = listed(np.array(self.terms)[dependent])
            raise DataError(
                f"in the rows that {self.formula!r} uses, {names} is constant or follows from the "
                "other terms, so it has no coefficient of its own; leave it out"
            )
        return self, []

    def following(self, earlier: Self) -> Self:
        if self.learnt or self.formula != earlier.formula:
            return self
        return replace(self, levels=earlier.levels, learnt=earlier.learnt)

    def sized(self, parameters: Parameters) -> Self:
        names = self.terms or self.parsed.terms(self.levels or {})
        if (given := parameters[self.estimated[0]].shape[2]) != len(names):
            raise DataError(
                f"{self.formula!r} has {counted(len(names), 'term')} ({listed(names)}), but the "
                f"{self.estimated[0]} are for {given}; a column of text needs its levels="
            )
        learnt = self.learnt or {"terms": names, "origin": [0.0] * len(names), "state": {}}
        return replace(self, learnt=learnt)

    def _design(self, table: Table | None, n: int) -> tuple[Array, Array]:
        """The centred matrix, and which rows have all the predictors. The others are average."""
        if table is None and self.parsed.variables:
            wanted = listed(self.parsed.variables)
            raise DataError(f"sampling needs rows with {wanted}: give them as given= (--given)")
        if table is None:
            return np.ones((n, 1)), np.ones(n, bool)
        state = (self.learnt or {})["state"]
        matrix, complete, names, _ = self.parsed.design(table, self.levels or {}, state)
        if names and names != self.terms:
            raise DataError(f"the formula gives the terms {listed(names)}, not the model's")
        centred = matrix - self.origin
        centred[~complete] = np.array(self.terms) == "Intercept"
        return centred, complete

    def _coefficients(self, name: str, given: Any) -> Array:
        array = finite_array(name, given)
        if array.ndim != 2:
            raise DataError(f"{name} must have the shape (k, terms), not {array.shape}")
        return array[None]

    def _centred(self, coefficients: Array, sign: int = 1) -> Array:
        """Coefficients on the centred matrix, or with `sign` −1, back from it."""
        moved = coefficients.copy()
        moved[..., 0] += sign * (coefficients @ self.origin)
        return moved

    def _predictor(self, coefficients: Array, design: Array) -> Array:
        """(runs, k, n), for a block's centred matrix (p, n)."""
        return terms.linear(design, self._centred(coefficients))

    def _transform(
        self, name: str, base: Array, scales: Array, free: Array, summary: DataSummary
    ) -> Transform:
        """Steps in the centred coefficients that move the predictor by about `scales` (k, 1)."""
        design = summary.sample[:, -len(self.terms) :]
        sizes = np.sqrt((design**2).mean(axis=0))
        units = transforms.exact(scales / np.where(sizes > 0, sizes, 1))
        return transforms.along(
            name, base, self._centred(units[..., None] * np.eye(len(sizes)), -1), free
        )

    def _uncentred_gradient(self, gradient: Array) -> Array:
        return gradient + gradient[..., :1] * self.origin
