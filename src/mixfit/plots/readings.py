"""What a picture needs to know of a model at its rows."""

from .._utils import Array
from ..backends import open_pass
from ..backends.base import Output
from ..data import Rows
from ..families import pieces as taking_apart
from ..families.marginals import marginal
from ..families.pieces import Piece
from ..families.protocols import Distribution
from ..mixture import Mixture


def pieces(model: Mixture) -> list[Piece]:
    return taking_apart.pieces(model.family, model.parameters)


def column_of(piece: Piece, value: int) -> int:
    """Where a modelled value stands among a piece's columns, some of which may be redundant."""
    role = piece.family.role
    return role.used(list(range(piece.dimension + len(role.redundant))))[value]


def distribution(piece: Piece, value: int, sizes: Array | float = 1) -> Distribution:
    return marginal(piece, column_of(piece, value), sizes)


def has_ellipses(piece: Piece) -> bool:
    return "covariances" in piece.state


def predicted(model: Mixture, values: Array, output: Output) -> Array:
    """Predictions for values that the family has already read."""
    with open_pass(model.family, Rows(values)) as passes:
        return passes.predict(model.parameters, output)[0]
