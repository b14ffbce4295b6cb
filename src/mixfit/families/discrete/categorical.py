"""Categorical and Bernoulli components: answers to items, as in latent class analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, listed
from ...data import Column
from ...data.roles.answers import Answers, YesOrNo
from ..base import Family
from ..constraints import PROBABILITY, Quantity, Simplex
from ..protocols import Known, Part
from ..state import Parameters, State
from .items import Items
from .tallied import Tallied

_BLUR = 0.2


@dataclass(frozen=True)
class ByLevel(Simplex):
    """Probabilities (runs, k, items, levels)."""

    role: Answers = field(kw_only=True)

    def room(self, width: int) -> int:
        return self.role.possible.size

    def _listed(self) -> Array:
        """The levels whose probabilities a table shows."""
        return self.role.possible

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        shown = self._listed()
        labels = [f"{labels[j]}={self.role.levels[j][place]}" for j, place in np.argwhere(shown)]
        return super().quantities(name, labels, x[..., shown])


class OfTheSecond(ByLevel):
    """Of two levels, users see the second's."""

    def normalized(self, x: Array) -> Array:
        """The first follows from the second, so that a saved model keeps every bit."""
        p = x.copy()
        # A probability that rounds to one would make the other level impossible for good.
        np.minimum(p[..., 1], 1 - 2**-53, out=p[..., 1], where=p[..., 0] > 0)
        np.subtract(1, p[..., 1], out=p[..., 0])
        return p

    def show(self, x: Array) -> Array:
        return x[..., 1]

    def _listed(self) -> Array:
        return self.role.possible & [False, True]


class Categorical(Items, Tallied):
    """Items that are independent within a component, each with a few levels.

    A `Mixture` of them takes `probabilities` (k, items, levels), or (k, levels) for one item. An
    item with fewer levels than the others ends in zeros.

    Args:
        levels: For each item, its levels in order: text, numbers or booleans. A fit finds those
            that occur, and sorts them unless their type has an order.
            One flat list serves every item. A hand-made model counts from 0.
        columns: The items.
    """

    @cached_property
    def constraints(self) -> Mapping[str, ByLevel]:
        return {"probabilities": ByLevel(_BLUR, role=self.role)}

    def chances(self, state: State) -> Array:
        return state["probabilities"]

    def _shaped(self, given: Parameters) -> Parameters:
        p = given["probabilities"]
        if p.ndim not in (2, 3):
            raise DataError(f"probabilities must have the shape (k, items, levels), not {p.shape}")
        p = p.reshape(len(p), -1, p.shape[-1])
        self._require_columns(p.shape[1])
        return {"probabilities": p}

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        _, parameters = super().parse(given)
        _, _, items, most = (p := parameters["probabilities"]).shape
        levels = self.role.levels_of(items) if self.levels else (tuple(range(most)),) * items
        family = replace(self, levels=levels)
        if family.role.possible.shape != (items, most) or p[..., ~family.role.possible].any():
            counts = listed(map(len, levels))
            raise DataError(f"the probabilities do not fit items with {counts} levels")
        return family, parameters

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        even = self.role.possible / self.role.possible.sum(axis=1, keepdims=True)
        return {"probabilities": np.tile(even, (*responsibilities.shape[:2], 1, 1))}

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        kept = list(map(columns.index, wanted))
        levels = tuple(self.levels[item] for item in kept)
        p = state["probabilities"][:, :, kept, : max(map(len, levels))]
        return replace(self, levels=levels), {"probabilities": p}


class Bernoulli(Categorical):
    """Yes-or-no items that are independent within a component.

    A `Mixture` of them takes `probabilities` (k, items): those of each item's second level, such
    as 1, True or "yes". The arguments are `Categorical`'s.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(len(levels) != 2 for levels in self.levels):
            raise DataError("a Bernoulli item has two levels; for more, use Categorical")

    @cached_property
    def role(self) -> Answers:
        return YesOrNo(self._named, self.levels)

    @cached_property
    def constraints(self) -> Mapping[str, ByLevel]:
        return {"probabilities": OfTheSecond(_BLUR, role=self.role)}

    def _shaped(self, given: Parameters) -> Parameters:
        p = PROBABILITY.checked("probabilities", Family._shaped(self, given)["probabilities"])
        return {"probabilities": np.stack([1 - p, p], axis=2)}
