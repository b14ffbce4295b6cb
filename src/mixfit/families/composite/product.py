"""Families side by side, for a table whose columns are of different kinds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.errors import DataError
from ...data.table import Column, Table
from ..base import Family
from ..parameters import Parameters
from .base import Composite
from .censored import Censored


@dataclass(frozen=True, repr=False, eq=False, init=False)
class Product(Composite):
    """Families for different columns, which are independent within a component.

    Args:
        *families: Each with its `columns`. One may go without, and takes the rest.
        columns: Which columns there are to divide; all by default.

    A `Mixture` of them takes its parts' parameters. A name that several parts have gets the part's
    place, as in `means_0`, and `model.parts` has a `Mixture` for each.
    """

    families: tuple[Family, ...] = field(default=())

    def __init__(
        self, *parts: Family, families: Sequence[Family] = (), columns: Any = None
    ) -> None:
        flat: list[Family] = []
        for part in (*parts, *families):
            if not isinstance(part, Family):
                raise DataError(f"a Product is made of families, not {part!r}")
            if part.extra or part.sets_weights:
                raise DataError(
                    f"{type(part).__name__} goes around a whole model, not in a Product"
                )
            flat += part.families if isinstance(part, Product) else [part]
        if not flat or sum(part.outcomes is None for part in flat) > 1:
            raise DataError("a Product needs families, with columns= for all but at most one")
        self._set(families=tuple(flat), columns=columns)
        self.__post_init__()

    def __repr__(self) -> str:
        shown = [*map(repr, self.families), *[f"columns={self.columns!r}"] * bool(self.columns)]
        return f"Product({', '.join(shown)})"

    def label(self) -> str:
        return " × ".join(dict.fromkeys(part.label() for part in self.parts))

    @property
    def parts(self) -> tuple[Family, ...]:
        return self.families

    def column_labels(self, d: int) -> list[str]:
        return [label for part in self.parts for label in part.column_labels(d)]

    @property
    def itemised(self) -> bool:
        return all(part.itemised for part in self.parts)

    def with_parts(self, parts: Sequence[Family]) -> Self:
        return type(self)(*parts, columns=self.columns)

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        taken = [at for part in self.parts if part.outcomes for at in part.positions(table)]
        if twice := [at for at in taken if taken.count(at) > 1]:
            raise DataError(f"{table.column_name(twice[0])} is in two parts of the Product")
        offered = table.unclaimed([*claimed, *self.conditions])
        if isinstance(self.columns, tuple):
            offered = table.locate(self.columns)
            if self.outcomes and sorted(offered) != sorted(taken):
                raise DataError("the Product's columns are not those of its parts")
        rest: list[Column] = [table.key(at) for at in offered if at not in taken]
        if not self.outcomes and not rest:
            raise DataError("no column is left for the part of the Product that names none")
        parts, modelled = [], {*taken, *(() if self.outcomes else offered)}
        for part in self.parts:
            part = part if part.outcomes else part.with_options(columns=rest)
            # Intervals look for a column of values, and must pass over those of the other parts.
            others = modelled - set(part.positions(table)) if isinstance(part, Censored) else ()
            parts.append(part.bound(table, [*claimed, *map(table.key, others)]))
        return type(self)(*parts)

    def sized(self, parameters: Parameters) -> Self:
        if not self.outcomes:
            raise DataError("in a hand-made Product, every family needs its columns=")
        return super().sized(parameters)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        values, empties = zip(*(part.read(table) for part in self.parts), strict=True)
        complete = any(empty is None for empty in empties)
        return side_by_side(values), None if complete else reduce(np.logical_and, empties)
