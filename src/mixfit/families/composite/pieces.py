"""A family taken apart into the plain ones that it is made of."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._utils.arrays import Array
from ..base import Family
from ..parameters import Parameters
from .base import Composite
from .censored import Censored


class Piece(NamedTuple):
    family: Any
    parameters: Parameters
    span: range  # of the model's values
    around: Family | None  # the family that it is a part of

    def of(self, values: Array) -> Array:
        return values[:, self.span.start : self.span.stop]

    def names(self) -> list[str]:
        d = self.family.dimension(self.parameters)
        if self.family.outcomes:
            return self.family.used(self.family.column_labels(d))
        return self.family.column_labels(d) if d > 1 else ["value"]

    def distribution(self, column: int, sizes: Any = 1) -> Any:
        """SciPy's distributions (k,) of one column."""
        return self.family.margin(self.parameters, column, sizes)


def pieces(whole: Family, parameters: Parameters, width: int) -> list[Piece]:
    """For rows of so many values."""

    def within(piece: Piece) -> Iterator[Piece]:
        family = piece.family
        if not isinstance(family, Composite):
            yield piece
            return
        for place, (part, span) in enumerate(zip(family.parts, family.spans, strict=True)):
            own = piece.span if isinstance(family, Censored) else piece.span[span]
            yield from within(Piece(part, family.own(piece.parameters, place), own, family))

    return list(within(Piece(whole, parameters, range(width), None)))
