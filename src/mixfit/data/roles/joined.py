"""Roles made of others: several side by side, or one with more values after its own."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate, chain, pairwise

import numpy as np

from ..._utils import Array, side_by_side
from ..table import Column, Table
from .base import Claimed, Encoded, Role
from .design import Design


@dataclass(frozen=True, eq=False)
class Joined(Role):
    outcomes: tuple[Column, ...] | None = field(init=False)
    parts: tuple[Role, ...]

    rectangular = False

    def __post_init__(self) -> None:
        named = [part.outcomes for part in self.parts]
        vars(self)["outcomes"] = None if None in named else tuple(chain(*filter(None, named)))

    @cached_property
    def spans(self) -> list[slice]:
        """Where each part's values are."""
        ends = accumulate((part.width for part in self.parts), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    def _each(self, values: Array) -> list[tuple[Role, Array]]:
        return [(part, values[:, span]) for part, span in zip(self.parts, self.spans, strict=True)]

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)

    @property
    def itemised(self) -> bool:
        return all(part.itemised for part in self.parts)

    @property
    def repeats(self) -> bool:
        return all(part.repeats for part in self.parts)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.conditions))

    @property
    def designs(self) -> tuple[Design, ...]:
        return tuple(design for part in self.parts for design in part.designs)

    @property
    def dimension(self) -> int:
        return sum(part.dimension for part in self.parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts) + self.added

    def labels(self, d: int) -> list[str]:
        return [label for part in self.parts for label in part.labels(d)]

    def value_names(self, table: Table) -> list[str]:
        names: list[str] = []
        for part, span in zip(self.parts, self.spans, strict=True):
            names += [""] * (span.start - len(names)) + part.value_names(table)
        return names

    def measure(self, table: Table) -> dict[int, str]:
        return dict(chain.from_iterable(part.measure(table).items() for part in self.parts))

    def positions(self, table: Table, claimed: Claimed = ()) -> list[int]:
        claimed = [*claimed, *self.conditions]
        return [at for part in self.parts for at in part.positions(table, claimed)]

    def encode(self, table: Table) -> Encoded:
        values, empties = zip(*(part.encode(table) for part in self.parts), strict=True)
        complete = any(empty is None for empty in empties)
        return side_by_side(values), None if complete else reduce(np.logical_and, empties)

    def decode(self, values: Array) -> list[Array]:
        return [column for part, cells in self._each(values) for column in part.decode(cells)]

    def missing(self, values: Array) -> Array:
        masks = [part.missing(cells) for part, cells in self._each(values)]
        return np.concatenate([*masks, np.isnan(values[:, len(values.T) - self.added :])], axis=1)

    def features(self, values: Array) -> Array:
        return side_by_side([part.features(cells) for part, cells in self._each(values)])

    def template(self, given: Table | None, n: int) -> Array:
        templates = [part.template(given, n) for part in self.parts]
        return side_by_side([*templates, np.full((n, self.added), np.nan)])

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        return {name: a for part in self.parts for name, a in part.drawn_conditions(n).items()}


class Wrapped(Joined):
    """One role, which need not name its columns, and then any `added` values."""

    itemised = False

    @property
    def inner(self) -> Role:
        return self.parts[0]

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(0, -self.added or None)]

    @property
    def ragged(self) -> bool:
        return self.inner.ragged

    def encode(self, table: Table) -> Encoded:
        return self.inner.encode(table.on_host())


@dataclass(frozen=True, eq=False)
class WithCovariates(Wrapped):
    """The added values say whether the row has all its covariates, and then hold their matrix."""

    design: Design

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.inner.conditions, *self.design.formula.variables]))

    @property
    def designs(self) -> tuple[Design, ...]:
        return *self.inner.designs, self.design

    @property
    def added(self) -> int:
        return 1 + len(self.design.terms)

    def encode(self, table: Table) -> Encoded:
        values, empty = super().encode(table)
        matrix, complete = self.design.matrix(table, table.n_rows)
        if not complete.all():
            empty = ~complete if empty is None else empty | ~complete
        return side_by_side([values, complete, matrix]), empty

    def template(self, given: Table | None, n: int) -> Array:
        values = self.inner.template(given, n)
        matrix, complete = self.design.matrix(given, n)
        return side_by_side([values, complete, matrix])
