"""A regression's columns. The values are the response, its trials or exposure, and the matrix."""

from dataclasses import dataclass, replace

import numpy as np

from ..._utils import Array, DataError, listed, side_by_side
from ...data import Rows, Table, standardised
from ...data.levels import Level, encode, observed_levels
from ...data.roles.base import Claimed, Encoded
from ...data.roles.counts import Sized, require_counts
from ...data.roles.design import Design
from .. import newton, terms
from .responses import Response


@dataclass(frozen=True, eq=False)
class Regressed(Sized):
    design: Design
    response: Response

    dimension = 1

    @property
    def size_name(self) -> str:
        return self.response.option

    @property
    def discrete(self) -> bool:
        return self.response.discrete

    @property
    def conditions(self) -> tuple[str, ...]:
        return *self.design.formula.variables, *super().conditions

    @property
    def designs(self) -> tuple[Design, ...]:
        return (self.design,)

    @property
    def added(self) -> int:
        return 1 + len(self.design.terms)

    @property
    def _name(self) -> str:
        return self.design.formula.response_name

    @property
    def _levels(self) -> tuple[Level, ...] | None:
        return self.design.levels.get(self._name)

    def labels(self, d: int) -> list[str]:
        return [self._name]

    def measure(self, table: Table) -> dict[int, str]:
        plain = super().measure(table)
        return dict.fromkeys(plain, self._name) if self.design.transformed else plain

    def learn(self, table: Table, claimed: Claimed) -> dict[str, object]:
        """A binomial response may be two levels, of which the second is the success."""
        [position], design = self.positions(table), self.design
        if self.size_name == "trials" and table.kind(position) == "levels" and not design.learnt:
            levels = self._levels or observed_levels(table, position)
            if len(levels) != 2:
                name = table.column_name(position)
                raise DataError(f"{name} must have two levels, not {listed(levels)}")
            design = replace(design, levels={**design.levels, self._name: levels})
        return design.learn(table)

    def encode(self, table: Table) -> Encoded:
        positions = self.positions(table)
        matrix, complete = self.design.matrix(table, table.n_rows)
        if self._levels:
            y = encode(table, positions, [self._levels])[0][:, 0]
        else:
            y = self.design.formula.read_response(table)
        empty = np.isnan(y) | ~complete
        if self.discrete:
            require_counts(table, y, positions)
        sizes = np.ones(len(y)) if self.size is None else self._sizes(table, empty)
        if self.size_name == "trials":
            cause = "{} is above the row's trials (1 unless given)"
            table.require(~(y > sizes), y, positions, cause)
        y, sizes = np.where(complete, y, np.nan), np.where(complete, sizes, np.nan)
        return side_by_side([y, sizes, matrix]), empty if empty.any() else None

    def decode(self, values: Array) -> list[Array]:
        [y] = super().decode(values)
        return [np.array(self._levels, object)[y] if self._levels else y]

    def template(self, given: Table | None, n: int) -> Array:
        matrix, complete = self.design.matrix(given, n)
        sizes = np.ones(n) if self.size is None else self._sizes_for_sampling(given, n)
        if given and not complete.all():
            raise DataError(f"{given.row_name(int(complete.argmin()))} lacks a predictor")
        return side_by_side([np.full(n, np.nan), sizes, matrix])

    def least_squares(self, columns: Array, weights: Array) -> Array:
        """Centred coefficients for the responses as they stand on the scale of the link."""
        linked, matrix = self.response.link(columns[0], columns[1]), columns[2:]
        weights = weights * ~np.isnan(linked)
        gradient = terms.sums(matrix, weights * np.nan_to_num(linked))[0]
        return newton.direction(gradient, terms.products(matrix, weights))

    def features(self, values: Array) -> Array:
        """Each row's influence on the pooled line: its residual, alone and times each predictor."""
        columns = Rows(values).columns
        [[pooled]] = self.least_squares(columns, np.ones((1, 1, columns.shape[1])))
        linked = self.response.link(values[:, :1], values[:, 1:2])
        residuals = linked - values[:, 2:] @ pooled[:, None]
        predictors = standardised(values[:, 2:], np.ones(len(values))).T
        return side_by_side([residuals, residuals * np.tanh(2 * predictors)])
