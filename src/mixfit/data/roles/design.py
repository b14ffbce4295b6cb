"""A formula's model matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import kernels
from ..._utils import Array, DataError, counted, finite_array, listed
from ..formula import Formula, Levels
from ..rows import Rows
from ..table import Table

Learnt = Mapping[str, Any]  # "terms", "origin" and the "state" of splines, as a model file has them


@dataclass(frozen=True, eq=False)
class Design:
    """The matrix is kept less each column's mean, if there is an intercept.

    About their means, columns such as years or timestamps cost the normal equations no digits.
    """

    text: str
    formula: Formula
    levels: Levels
    learnt: Learnt

    @cached_property
    def terms(self) -> list[str]:
        return list(map(str, self.learnt.get("terms", ())))

    @cached_property
    def origin(self) -> Array:
        return finite_array("the origin", self.learnt["origin"])

    @property
    def transformed(self) -> bool:
        """Whether it has a response that is not a column as it stands."""
        return bool(self.formula.response and not self.formula.response.column)

    def learn(self, table: Table) -> dict[str, object]:
        """The options `levels` and `learnt`, unless it has them."""
        if self.learnt:
            return {}
        formula = self.formula
        levels = {**self.levels, **formula.find_levels(table, self.levels)}
        state = formula.learn(table, levels)
        some = formula.chunk_with_rows(table, levels)
        matrix, complete, names, state = formula.design(some, levels, state)
        if not names:
            raise DataError(f"the formula {self.text!r} has no terms")
        if unknown := self.levels.keys() - {*formula.variables, formula.response_name}:
            raise DataError(
                f"levels names {listed(map(repr, unknown))}, which the formula does not"
            )
        mean = Rows(matrix, complete * 1.0).moments(full=False)[0]
        origin = mean * (names[0] == "Intercept") * (np.arange(len(names)) > 0)
        learnt = {"terms": names, "origin": origin.tolist(), "state": state}
        return {"levels": levels, "learnt": learnt}

    def without_data(self) -> Learnt:
        """What a hand-made model knows: the terms that follow from the formula and the levels."""
        if self.learnt:
            return self.learnt
        names = self.formula.terms(self.levels)
        return {"terms": names, "origin": [0.0] * len(names), "state": {}}

    def require_shape(self, name: str, coefficients: Array) -> None:
        if coefficients.ndim != 2:
            raise DataError(f"{name} must have the shape (k, terms), not {coefficients.shape}")
        if (given := coefficients.shape[1]) != len(self.terms):
            raise DataError(
                f"{self.text!r} has {counted(len(self.terms), 'term')} ({listed(self.terms)}), but "
                f"the {name} are for {given}; a column of text needs its levels="
            )

    def require_rank(self, rows: Rows) -> None:
        """For values that end with the matrix. Rows that lack their first value do not count."""
        weights = rows.weights_or_ones() * ~np.isnan(rows.values[:, 0])
        mean, covariance = Rows(rows.values[:, -len(self.terms) :], weights).moments(full=True)
        dependent = kernels.covariance.dependent_columns(covariance + np.outer(mean, mean))
        if names := listed(np.array(self.terms)[dependent]):
            raise DataError(
                f"in the rows that {self.text!r} uses, {names} is constant or follows from the "
                "other terms, so it has no coefficient of its own; leave it out"
            )

    def matrix(self, table: Table | None, n: int) -> tuple[Array, Array]:
        """The centred matrix, and which rows have all the predictors. The others are average."""
        if table is None and self.formula.variables:
            wanted = listed(self.formula.variables)
            raise DataError(f"sampling needs rows with {wanted}: give them as given= (--given)")
        if table is None:
            return np.ones((n, 1)), np.ones(n, bool)
        matrix, complete, names, _ = self.formula.design(table, self.levels, self.learnt["state"])
        if names and names != self.terms:
            raise DataError(f"the formula gives the terms {listed(names)}, not the model's")
        centred = matrix - self.origin
        centred[~complete] = np.array(self.terms) == "Intercept"
        return centred, complete

    def centred(self, coefficients: Array, sign: int = 1) -> Array:
        """Coefficients on the centred matrix, or with `sign` −1, back from it."""
        moved = coefficients.copy()
        moved[..., 0] += sign * (coefficients @ self.origin)
        return moved

    def uncentred_gradient(self, gradient: Array) -> Array:
        return gradient + gradient[..., :1] * self.origin
