"""The distribution of a piece's column, as the wrappers around it leave it."""

from .._utils import Array
from .composite.stack import Stack
from .composite.zeros import ZEROS, ZeroInflatedEach, zero_of
from .masses import Inflated, Point
from .pieces import Piece
from .protocols import Distributed, Distribution
from .untransformed import Untransformed


def marginal(piece: Piece, column: int, sizes: Array | float = 1) -> Distribution:
    """For the k usual components. A censored value counts as it truly is."""
    assert isinstance(piece.family, Distributed)
    return observed(piece, column, piece.family.marginal(piece.state, column, sizes))


def observed(piece: Piece, column: int, distributions: Distribution) -> Distribution:
    """The family's own distributions in the data's units, with any extra zeros that each has."""
    if scale := piece.scales[column]:
        distributions = Untransformed(distributions, scale)
    prefix = ""
    for around, place in piece.path:
        if isinstance(around, ZeroInflatedEach) and piece.whole:
            probabilities = piece.whole[prefix + ZEROS][0, :, 0]
            return Inflated(distributions, Point(zero_of(piece)), probabilities)
        prefix += f"{place}/"
    return distributions


def extra_marginal(piece: Piece, column: int) -> Distribution | None:
    """For the extra component, if there is one."""
    stacks = (around for around, _ in piece.path if isinstance(around, Stack))
    found = next((stack.extra_marginal(piece, column) for stack in stacks), None)
    scale = piece.scales[column]
    if not found or not scale or isinstance(found, Point):
        return found
    return Untransformed(found, piece.stored_scales[column] or scale)
