"""A family taken apart, for work that goes through the plain families that it is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from .._utils import Array
from ..data import Column, DataSummary, Table
from ..data.roles.base import Role
from ..data.roles.censoring import ENDS, Censoring
from ..data.roles.scales import Rescaled, Scale
from ..data.roles.zeros import WithZeros
from .base import Family
from .composite.base import Composite, parts_of
from .state import Parameters, Q, State

POWERS = "powers"  # of the columns whose transform is estimated

Kind = TypeVar("Kind", bound=Family, covariant=True)


@dataclass(slots=True)
class Piece(Generic[Kind]):
    """A family inside a model, with its own state, and the composites that lead to it."""

    family: Kind
    state: State
    path: tuple[tuple[Composite, int], ...] = ()
    whole: State | None = None  # the state at the start of the path

    @property
    def prefix(self) -> str:
        """Of its parameters' names in the whole."""
        return "".join(f"{place}/" for _, place in self.path)

    @property
    def spreads(self) -> list[str]:
        return [name for name, constraint in self.family.constraints.items() if constraint.spread]

    def within(self, whole: Parameters) -> Parameters:
        """Its own among arrays that are named as the model's parameters are."""
        return {
            n.removeprefix(self.prefix): a for n, a in whole.items() if n.startswith(self.prefix)
        }

    def of(self, values: Array, upto: type[Role] | None = None) -> Array:
        """Its own among the model's values (n, width), or those of a wrapper with this role."""
        for around, place in self.path:
            if upto and isinstance(around.role, upto):
                break
            values = values[:, around.role.spans[place]]
        return values

    def places(self, width: int) -> Array:
        return self.of(np.arange(width)[None])[0]

    def summary(self, summary: DataSummary) -> DataSummary:
        for around, place in self.path:
            summary = summary.part(around.role.spans[place])
        return summary

    def q(self, q: Q) -> Q:
        for around, place in self.path:
            q = around.part_q(q, place)
        return q

    @property
    def dimension(self) -> int:
        """How many modelled values it has. The parameters tell, if its columns are unnamed."""
        first = next(iter(self.family.constraints))
        return self.family.role.dimension or self.state[first].shape[2]

    @property
    def columns(self) -> list[Column]:
        """The modelled ones, by name or position, redundant ones included."""
        role = self.family.role
        return list(role.outcomes or range(self.dimension + len(role.redundant)))

    @property
    def names(self) -> list[str]:
        """Of its modelled values, for a picture."""
        role, d = self.family.role, self.dimension
        return role.value_labels(d) if role.outcomes or d > 1 else ["value"]

    @property
    def stored_scales(self) -> list[Scale | None]:
        """Those of its values. They differ from its `scales` only where a power is estimated."""
        return replace(self, whole=None).scales

    @property
    def scales(self) -> list[Scale | None]:
        """For each of its `columns` that is transformed, the scale that its parameters are on."""
        if not self.path or not isinstance(role := self.path[-1][0].role, Rescaled):
            return [None] * len(self.columns)
        if not self.whole or (name := self.prefix.removesuffix("0/") + POWERS) not in self.whole:
            return role.scales()
        powers = self.whole[name]
        return role.scales(powers[0, 0] if len(powers) == 1 else powers[:, :1])

    def cells(self, table: Table, claimed: Sequence[object]) -> Array:
        """Its `columns` of numbers in a table, on the scale that its parameters are on."""
        cells = table.host_numbers(self.family.role.positions(table, claimed))[0]
        if not any(scales := self.scales):
            return cells
        return np.transpose(
            [s.forward(x) if s else x for s, x in zip(scales, cells.T, strict=True)]
        )

    @property
    def censoring(self) -> Censoring | None:
        roles = (around.role for around, _ in self.path)
        return next((role for role in roles if isinstance(role, Censoring)), None)

    def intervals(self, values: Array) -> Array:
        """If it is censored, the exact values and the lower and upper ends: (n, 3)."""
        return self.of(values, Censoring)[:, ENDS]

    @property
    def zero_inflated(self) -> bool:
        return any(isinstance(around.role, WithZeros) for around, _ in self.path)

    def zeros(self, values: Array) -> Array:
        """If it is zero-inflated, which rows are zero."""
        return self.of(values, WithZeros)[:, -1] == 1


def nodes(family: Family, state: State) -> Iterator[Piece[Family]]:
    """The family and all that it is made of, with parts before their whole."""
    if isinstance(family, Composite):
        for place, part in enumerate(family.parts):
            for node in nodes(part, family.part_state(state, place)):
                yield Piece(node.family, node.state, ((family, place), *node.path), state)
    yield Piece(family, state)


def pieces(family: Family, state: State | None = None) -> list[Piece[Family]]:
    """The plain families. With no state, theirs are empty."""
    state = state or State({"weights": np.ones((1, 2))}, {}, {})
    if not isinstance(family, Composite):
        return [Piece(family, state)]
    return [node for node in nodes(family, state) if not isinstance(node.family, Composite)]


def leaves(family: Family) -> list[Family]:
    return [leaf for part in parts_of(family) for leaf in leaves(part)] or [family]


def modelled(family: Family, state: State) -> list[Column]:
    """All the modelled columns, by name or position."""
    return list(family.role.outcomes or pieces(family, state)[0].columns)


def require_fitting(family: Family, state: State, values: Array) -> None:
    """Refuse values that do not go with these parameters."""
    for piece in pieces(family, state):
        piece.family.role.require_dimension(piece.dimension, piece.of(values))
