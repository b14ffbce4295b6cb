"""What a picture needs to know of a model at its rows."""

import numpy as np

from .._utils.arrays import Array
from ..backends import open_pass
from ..backends.base import Output
from ..data.rows import Rows
from ..families.composite import pieces as taking_apart
from ..families.composite.pieces import Piece
from ..mixture import Mixture


def pieces(model: Mixture, width: int) -> list[Piece]:
    return taking_apart.pieces(model.family, model.parameters, width)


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
