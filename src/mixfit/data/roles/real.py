"""Columns of real numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._utils import Array, is_tensor
from .. import collinearity
from ..relations import Relation
from ..table import Table
from .base import Claimed, Encoded, Role, require_width

# Refuses cells, at these positions, that no component could produce. NaN must pass.
Support = Callable[[Table, Array, list[int]], None]


@dataclass(frozen=True, eq=False)
class Numbers(Role):
    """Columns that each lie in a support."""

    require_support: Support
    scale: Callable[[Array], Array]  # on which a component is about Gaussian
    whole: bool = False
    highest: float = math.inf
    period: float = math.inf
    start: float = 0

    @property
    def discrete(self) -> bool:
        return self.whole

    def encode(self, table: Table) -> Encoded:
        positions = self.positions(table)
        cells, missing = table.host_numbers(positions)
        self.require_support(table, cells, positions)
        return cells, None if missing is None else missing.all(axis=1)

    def features(self, values: Array) -> Array:
        return self.scale(values)


@dataclass(frozen=True, eq=False)
class Measurements(Role):
    """Any real numbers. A constant or collinear column gets no value, since it adds nothing."""

    redundant: tuple[Relation, ...]

    def used(self, columns: list[int]) -> list[int]:
        if not self.redundant:
            return columns
        return [columns[j] for j in collinearity.used_columns(self.redundant, len(columns))]

    def value_labels(self, d: int) -> list[str]:
        labels = self.labels(d + len(self.redundant))
        return [labels[j] for j in self.used(list(range(len(labels))))]

    def learn(self, table: Table, claimed: Claimed) -> dict[str, object]:
        if self.redundant:
            positions = self.positions(table, claimed if table.names else ())
            collinearity.require(self.redundant, table, positions)
        return super().learn(table, claimed)

    def encode(self, table: Table) -> Encoded:
        positions = self.used(self.positions(table))
        values, missing = table.finite_numbers(positions)
        if missing is not None and is_tensor(values):
            cause = "the cell is missing or a code; only the CPU fits such rows, so give an array"
            table.require(~missing | missing.all(1)[:, None], values, positions, cause)
        elif missing is not None and self.redundant:
            cells = table.host_numbers(self.positions(table))[0]
            values = collinearity.completed(self.redundant, cells)
            missing = np.isnan(values)
        return values, None if missing is None else missing.all(1)

    def decode(self, values: Array) -> list[Array]:
        return list(collinearity.lift(self.redundant, values).T)

    def require_dimension(self, d: int, values: Array) -> None:
        spare = len(self.redundant)
        require_width(d + spare, values.shape[1] + spare, len(values))
