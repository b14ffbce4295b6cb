"""Families side by side, for a table whose columns are of different kinds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from numpy.typing import ArrayLike

from ..._utils import DataError
from ...data import Column, Table
from ...data.roles.base import Claimed
from ...data.roles.joined import Joined
from ..base import Family
from ..pieces import modelled
from ..protocols import Conditionable, Known, Part
from ..state import Parameters, State
from .base import Composite, prefixed, require_inner
from .conditioning import of_part
from .zeros import ZeroInflated, ZeroInflatedEach


@dataclass(frozen=True, repr=False, eq=False, init=False)
class Product(Composite, Conditionable):
    """Families for different columns, which are independent within a component.

    Args:
        *families: Each with its `columns`. One may go without, and takes the rest. If several do,
            each takes one of the rest, in order.
        columns: Which columns there are to divide; all by default.

    A `Mixture` of them takes its parts' parameters. A name that several parts have gets the part's
    place, as in `means_0`, and `model.parts` has a `Mixture` for each. Inside a product,
    `ZeroInflated` means `ZeroInflatedEach`.
    """

    families: tuple[Family, ...] = field(default=())

    def __init__(
        self,
        *parts: Family,
        families: Sequence[Family] = (),
        columns: Sequence[Column] | Column | None = None,
    ) -> None:
        flat: list[Family] = []
        for part in (*parts, *families):
            if not isinstance(part, Family):
                raise DataError(f"a Product is made of families, not {part!r}")
            part = ZeroInflatedEach(part.family) if isinstance(part, ZeroInflated) else part
            require_inner(part, self)
            flat += part.families if isinstance(part, Product) else [part]
        if not flat:
            raise DataError("a Product needs families, each with its columns=")
        self._set(families=tuple(flat), columns=columns)
        self.__post_init__()

    def __repr__(self) -> str:
        columns = [f"columns={self.columns!r}"] if self.columns else []
        return f"Product({', '.join([*map(repr, self.families), *columns])})"

    def label(self) -> str:
        return " × ".join(dict.fromkeys(part.label() for part in self.parts))

    @property
    def parts(self) -> tuple[Family, ...]:
        return self.families

    def with_parts(self, parts: Iterable[Family]) -> Self:
        return type(self)(*parts, columns=self.columns)

    @cached_property
    def role(self) -> Joined:
        return Joined(tuple(part.role for part in self.parts))

    def named(self, table: Table, claimed: Claimed) -> Self:
        """With the columns divided among the parts."""
        taken = [at for role in self.role.parts if role.outcomes for at in role.positions(table)]
        if twice := [at for at in taken if taken.count(at) > 1]:
            raise DataError(f"{table.column_name(twice[0])} is in two parts of the Product")
        offered = table.unclaimed([*claimed, *self.role.conditions])
        if self._named:
            offered = table.locate(self._named)
            if self.role.outcomes and sorted(offered) != sorted(taken):
                raise DataError("the Product's columns are not those of its parts")
        rest = [table.key(at) for at in offered if at not in taken]
        unnamed = sum(not role.outcomes for role in self.role.parts)
        if unnamed and not rest:
            raise DataError("no column is left for the part of the Product that names none")
        if 1 < unnamed != len(rest):
            raise DataError(
                f"{unnamed} parts of the Product name no columns, and {len(rest)} are left: "
                "give columns= for all but at most one"
            )
        given = iter([rest] if unnamed == 1 else rest)
        return type(self)(
            *(p if p.role.outcomes else replace(p, columns=next(given)) for p in self.parts)
        )

    def bind(self, table: Table, claimed: Claimed) -> Self:
        """To each part, the columns of the others are claimed."""
        parts = self.named(table, claimed).parts
        keys = [list(map(table.key, part.role.positions(table))) for part in parts]
        claimed = [*claimed, *self.role.conditions]
        return type(self)(
            *(
                part.bind(table, [*claimed, *(k for o in keys if o is not mine for k in o)])
                for part, mine in zip(parts, keys, strict=True)
            )
        )

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        if not self.role.outcomes:
            raise DataError("in a hand-made Product, every family needs its columns=")
        return super().parse(given)

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        parts = []
        for place, (part, part_state, _) in enumerate(self._each(state)):
            if kept := [column for column in wanted if column in modelled(part, part_state)]:
                family, parameters = of_part(self, state, place, kept, known)
                if not family.role.outcomes:
                    family = replace(family, columns=list(map(wanted.index, kept)))
                parts.append((family, parameters))
        if len(parts) == 1:
            return parts[0]
        return Product(*(family for family, _ in parts)), prefixed(arrays for _, arrays in parts)
