"""A component of even density, which takes the outliers (Banfield and Raftery 1993)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, finite_array
from ...data import Column, DataSummary, Rows, standardised
from ...data.collinearity import lift
from ...data.roles.answers import Answers
from ...data.roles.base import Role
from ...data.roles.joined import Joined, Wrapped
from ...data.roles.scales import Rescaled
from .. import terms, wild
from ..base import LEARNT, Family
from ..elliptical.conditioning import free_among
from ..pieces import Piece, pieces
from ..protocols import Conditionable, Distribution, Known, Part
from ..state import Parameters, State
from .base import factors_of, parts_of, prefixed
from .conditioning import of_part
from .stack import Stack, among_the_usual

_STRAY_FRACTION, _NEIGHBOURS, _LANDMARKS = 0.15, 5, 500
_OVERHANG = 0.1  # of the range: new rows may pass bounds that were taken from old ones


class _WithStrays(Wrapped):
    def features(self, values: Array) -> Array:
        """The most isolated rows start as noise, or they would draw the centres away."""
        from scipy.spatial import KDTree

        features = super().features(values)
        points = standardised(features, np.ones(len(features))).T
        landmarks = points[:: len(points) // _LANDMARKS + 1]
        reach = KDTree(landmarks).query(points, [min(_NEIGHBOURS, len(landmarks))])[0]
        return np.where(reach > np.quantile(reach, 1 - _STRAY_FRACTION), np.nan, features)


class _Box(NamedTuple):
    """Where the noise lies, for each modelled value."""

    places: Array
    low: Array
    widths: Array  # of the range or, for whole numbers, how many there are
    whole: Array
    numeric: Array  # whether it has bounds, as all but levels do
    circular: Array


@dataclass(frozen=True, repr=False, eq=False)
class Noise(Stack, Conditionable):
    """A family, and a last component of even density that takes the outliers.

    Args:
        family: What the k usual components are. It may be a `Product`.
        bounds: The lowest and highest value of each column of numbers, which a fit takes from the
            data. The noise's density is one over their volume, and new rows beyond them get it too.
            Each count between its bounds, and each level of an item, is equally likely.
            An angle's bounds are a whole turn, and a transformed column's are on its own scale.

    A `Mixture` of it takes the family's parameters, and k + 1 weights.
    """

    bounds: Sequence[Sequence[float]] | None = field(default=None, metadata=LEARNT)

    extras = ("noise",)

    def __post_init__(self) -> None:
        super().__post_init__()
        for part in factors_of(self.family):
            if not part.role.rectangular:
                raise DataError(
                    f"Noise is even between each column's bounds, and a {part.label()} family does "
                    "not fill such a box"
                )
        if self.bounds is not None:
            bounds = np.atleast_2d(finite_array("bounds", self.bounds))
            if bounds.shape[1:] != (2,) or not (bounds[:, 0] < bounds[:, 1]).all():
                raise DataError("bounds must be a lowest and a higher value for each column")
            self._set(bounds=tuple(map(tuple, bounds.tolist())))

    @cached_property
    def role(self) -> Wrapped:
        return _WithStrays((self.family.role,))

    def label(self) -> str:
        return f"{self.family.label()} with noise"

    def _roles(self, d: int) -> list[tuple[Role, range]]:
        """Each plain role, with the places of its modelled values: d, if it names none."""
        if not isinstance(role := self.family.role, Joined) or isinstance(role, Rescaled):
            return [(role, range(role.dimension or d))]
        pairs = zip(role.parts, role.spans, strict=True)
        return [(part, range(span.start, span.start + part.dimension)) for part, span in pairs]

    @cached_property
    def _box(self) -> _Box:
        bounds, lines = iter(self.bounds or ()), []
        for role, places in self._roles(len(self.bounds or ())):
            for item, place in enumerate(places):
                low, high = (
                    (0, len(role.levels[item]) - 1) if isinstance(role, Answers) else next(bounds)
                )
                low, high = (math.ceil(low), high // 1 + 1) if role.discrete else (low, high)
                kinds = role.discrete, not role.itemised, role.period < np.inf
                lines.append((place, low, high - low, *kinds))
        return _Box(*map(np.array, zip(*lines, strict=True)))

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        refined, notes = super().refine(summary, rivals)
        d, used, turns = len(summary.column_names), list[int](), dict[int, Role]()
        for (old, places), (new, _) in zip(self._roles(d), refined._roles(d), strict=True):
            if not old.itemised:
                used += places if new is old else new.used(list(places))
            if new.period < np.inf:
                turns |= dict.fromkeys(places, new)
        if self.bounds or not used:
            refined._require_bounds(len(used))
            return refined, notes
        values = summary.rows.weighty().values[:, used]
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        for place, role in turns.items():  # angles have no ends, so the noise takes a whole turn
            low[used.index(place)], high[used.index(place)] = role.start, role.start + role.period
        if (low == high).any():
            raise DataError(f"{summary.column_names[used[(low == high).argmax()]]} is constant")
        return replace(refined, bounds=np.column_stack([low, high]).tolist()), notes

    def _require_bounds(self, d: int) -> None:
        if len(self.bounds or ()) != d:
            raise DataError(f"Noise needs bounds=, a (lowest, highest) for each of its {d} columns")

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        family, parameters = super().parse(given)
        roles = family._roles(next(iter(parameters.values())).shape[2])
        family._require_bounds(sum(len(places) for role, places in roles if not role.itemised))
        return family, parameters

    def _add_extra(self, columns: Array, joint: Array) -> None:
        heights = -np.log(self._box.widths * 1.0).reshape(1, 1, -1)
        joint[:, -1] += terms.linear(columns[self._box.places], 0 * heights, heights)[0]
        for role, places in self._roles(len(self._box.places)):
            if isinstance(role, Rescaled):
                joint[:, -1] += role.log_jacobian(columns[places.start :])

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        """Far rows are what the noise is for."""
        return [note for note in super().concerns(state, summary) if not note.startswith(wild.FAR)]

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        k, box = state["weights"].shape[1] - 1, self._box
        drawn, rows = super().draw(state, labels % k, values, rng), np.flatnonzero(labels == k)
        cells = box.low + rng.random((len(rows), len(box.low))) * box.widths
        drawn[np.ix_(rows, box.places)] = np.where(box.whole, np.floor(cells), cells)
        return drawn

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """The noise favours no level or angle, and draws a number to the middle of its bounds."""
        filled, box = super().impute(state, block, among_the_usual(responsibilities)), self._box
        cells, middles = filled[:, box.places], box.low + 0.5 * (box.widths - box.whole)
        cells += responsibilities[:, -1:] * (middles - cells) * (box.numeric & ~box.circular)
        filled[:, box.places] = np.where(box.whole, cells.round(), cells)
        return filled

    def far_outside(self, values: Array) -> Array:
        """Which rows lie well beyond the bounds."""
        box = self._box
        offsets = np.abs(values[:, box.places] - (box.low + box.widths / 2)) / box.widths
        return np.any((offsets > 0.5 + _OVERHANG) & ~box.circular, axis=1)

    def sheared(self, matrix: Array, shift: Array) -> Self:
        """With the smallest box that holds its own, after a linear map of the values."""
        places, bounds = self._box.places[self._box.numeric], np.array(self.bounds)
        matrix = matrix[np.ix_(places, places)]
        middles = matrix @ bounds.mean(axis=1) + shift[places]
        halves = np.abs(matrix) @ np.ptp(bounds, axis=1) / 2
        return replace(self, bounds=np.column_stack([middles - halves, middles + halves]).tolist())

    def extra_marginal(self, piece: Piece, column: int) -> Distribution:
        """A sum of uniform columns is taken for a uniform with its mean and variance."""
        from scipy import stats

        box, role = self._box, piece.family.role
        start = sum(around.role.spans[place].start for around, place in piece.path)
        mine = np.flatnonzero(box.places >= start)[: piece.dimension]
        low, widths = box.low[mine], box.widths[mine]
        if role.discrete:
            return stats.randint(low[column], low[column] + widths[column])
        middle = lift(role.redundant, low + widths / 2)[column]
        sides = lift(role.redundant, np.diag(widths), intercepts=False)[:, column]
        width = math.hypot(*sides) or 1e-9 * (abs(middle) or 1)  # a constant has none
        return stats.uniform(middle - width / 2, width)

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """The noise is even over the ranges of the `wanted` columns."""
        usual, parameters = of_part(self, state, 0, wanted, known)
        sources = (p for p in pieces(self, state) if set(p.columns) & set(wanted))
        weights = {"weights": state["weights"][:, :-1]}
        results, bounds = pieces(usual, State(parameters | weights, {}, {})), []
        for source, result in zip(sources, results, strict=True):
            kept = [source.columns.index(name) for name in wanted if name in source.columns]
            free = [] if source.family.role.itemised else result.family.role.used(kept)
            if relations := source.family.role.redundant:
                given = [source.columns.index(n) for n in known.cells if n in source.columns]
                if free[0] not in free_among(relations, source.state, [*given, free[0]]):
                    # The column is determined, in the noise as in the other components.
                    width = np.sqrt(result.state["covariances"].max()) * np.r_[-1, 1]
                    bounds.append(result.state["means"].mean() + width)
                    continue
            bounds += [self.extra_marginal(source, column).support() for column in free]
        return Noise(usual, bounds or None), prefixed([parameters])


def noise_in(family: Family) -> Noise | None:
    if isinstance(family, Noise):
        return family
    return next(filter(None, map(noise_in, parts_of(family))), None)
