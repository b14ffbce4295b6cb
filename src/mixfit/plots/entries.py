"""What a profile says of each column: a number for each component."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from .._utils import Array
from ..data import Rows
from ..data.levels import Level
from ..data.roles.answers import Answers, OrderedAnswers
from ..data.roles.counts import Sized, Tallies
from ..data.roles.scales import Scale
from ..families.discrete.items import Items
from ..families.masses import Inflated
from ..families.pieces import Piece
from ..families.protocols import Distributed
from .readings import column_of, distribution, has_ellipses
from .units import cells_of, scales_of

PROBABILITY, ANSWER, MEASUREMENT = "probability", "mean answer", "measurement"
_MOST_GRADES = 30  # numbers that are further apart than this are codes, not a scale
_FEWEST_GRADED = 3  # items; one or two may be codes, and there is room for each of their levels


class Entry(NamedTuple):
    """A row of a profile."""

    kind: str
    name: str
    read: Callable[[Piece], Array]  # (k,), from this piece of any model
    level: str = ""  # which of the item's answers it is about
    alone: bool = True  # or else one of several, under the item's name
    item: str = ""  # tells apart two sets of columns that have the same heading
    ends: tuple[float, float] = (0, 1)  # between which a probability or an answer lies
    words: tuple[str, ...] = ()  # the answers 1, 2, …, if they are not numbers
    moments: tuple[float, float] = (0, 1)  # a measurement's mean and sd in the data
    scale: Scale | None = None  # that a measurement and its moments are on


def entries(piece: Piece, rows: Rows) -> Iterator[Entry]:
    """None for responses, angles and directions, whose means cannot stand side by side."""
    role = piece.family.role
    if isinstance(role, Answers):
        yield from _answers(piece, role)
    elif isinstance(role, Tallies):
        yield from _tallies(piece, role)
    elif isinstance(piece.family, Distributed) and role.period == np.inf:
        yield from _measurements(piece, rows)


def _chances(item: int, factors: Array, piece: Piece) -> Array:
    return cast(Items, piece.family).chances(piece.state)[0, :, item, : len(factors)] @ factors


def _grades(levels: tuple[Level, ...], ordered: bool) -> Array | None:
    """The answers as numbers, if they have an order. Words count from one."""
    if any(isinstance(level, str) for level in levels):
        return np.arange(1.0, len(levels) + 1) if ordered else None
    numbers = np.array(levels, float)
    return numbers if ordered or np.ptp(numbers) <= _MOST_GRADES else None


def _answers(piece: Piece, role: Answers) -> Iterator[Entry]:
    names, ordered = role.labels(piece.dimension), isinstance(role, OrderedAnswers)
    graded = [_grades(levels, ordered) if levels[2:] else None for levels in role.levels]
    scale = ordered or sum(grades is not None for grades in graded) >= _FEWEST_GRADED
    for item, (name, levels) in enumerate(zip(names, role.levels, strict=True)):
        each = [partial(_chances, item, one) for one in np.eye(len(levels))]
        if len(levels) <= 2:
            yield Entry(PROBABILITY, name, each[-1], str(levels[-1]))
        elif scale and (grades := graded[item]) is not None:
            words = tuple(map(str, levels)) if str in map(type, levels) else ()
            read, ends = partial(_chances, item, grades), (grades.min(), grades.max())
            yield Entry(ANSWER, name, read, ends=ends, words=words)
        else:
            for level, read in zip(levels, each, strict=True):
                yield Entry(PROBABILITY, name, read, str(level), alone=False)


def _tallies(piece: Piece, role: Tallies) -> Iterator[Entry]:
    def read(place: int, of: Piece) -> Array:
        return of.state["probabilities"][0, :, place]

    labels = role.value_labels(piece.dimension)
    name = "one of" if isinstance(role.size, int) and role.size == 1 else "share of the counts"
    for place, label in enumerate(labels):
        yield Entry(PROBABILITY, name, partial(read, place), label, alone=False, item=labels[0])


def _centre(value: int, piece: Piece) -> Array:
    """The mean or, of a transformed column, the median, on the scale that rows hold it on."""
    scale, stored = scales_of(piece)[value], scales_of(piece, stored=True)[value]
    if has_ellipses(piece):
        centre = piece.state["means"][0, :, value]
    elif piece.family.role.discrete:
        centre = distribution(piece, value).mean()
    else:
        each = cast(Distributed, piece.family).marginal(piece.state, column_of(piece, value))
        centre = each.ppf(0.5) if scale else each.mean()
    return stored.forward(scale.inverse(centre)) if scale and stored else centre


def _zeros(piece: Piece) -> Array:
    each = cast(Inflated, distribution(piece, 0))
    return each.cdf(np.zeros(1)) if piece.family.role.discrete else each.share


def _measurements(piece: Piece, rows: Rows) -> Iterator[Entry]:
    role, values = piece.family.role, rows.for_kernel()[0]
    for value, name in enumerate(piece.names):
        cells, scale = cells_of(piece, values, value), scales_of(piece, stored=True)[value]
        if piece.zero_inflated and isinstance(distribution(piece, value), Inflated):
            yield Entry(PROBABILITY, name, _zeros, "0")
        if piece.zero_inflated and not role.discrete:
            name += ", if not 0"
        if isinstance(role, Sized) and role.added:
            sizes = piece.of(values)[:, -1]
            cells, name = cells / np.where(sizes > 0, sizes, np.nan), f"{name} / {role.size_name}"
        cells = scale.forward(cells) if scale else cells
        [mean], [[variance]] = Rows(cells[:, None], rows.weights).moments(full=False)
        moments = mean, np.sqrt(variance) or 1
        yield Entry(MEASUREMENT, name, partial(_centre, value), moments=moments, scale=scale)
