"""A model taken apart into the plain families that each get a picture."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..data.rows import Rows
from ..families import Censored, Family
from ..families.composite import Composite
from ..families.parameters import Parameters
from ..mixture import Mixture
from ..passes import open_pass
from ..passes.base import Output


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


def pieces(model: Mixture, width: int) -> list[Piece]:
    def within(piece: Piece) -> Iterator[Piece]:
        family = piece.family
        if not isinstance(family, Composite):
            yield piece
            return
        for place, (part, span) in enumerate(zip(family.parts, family.spans, strict=True)):
            own = piece.span if isinstance(family, Censored) else piece.span[span]
            yield from within(Piece(part, family.own(piece.parameters, place), own, family))

    return list(within(Piece(model.family, model.parameters, range(width), None)))


def predicted(model: Mixture, values: Array, output: Output) -> Array:
    """Predictions for values that the family has already read."""
    with open_pass(model.family, Rows(values)) as passes:
        return passes.predict(model.parameters, output)[0]


def present(rows: Rows, piece: Piece, column: int) -> tuple[Array, Array | None]:
    """A column's cells that are not missing, and their weights."""
    cells = piece.of(rows.values)[:, column]
    if not np.isnan(cells.min()):
        return cells, rows.weights
    return cells[cells == cells], None if rows.weights is None else rows.weights[cells == cells]
