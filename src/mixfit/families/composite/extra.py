"""One more component, of another kind: uniform noise, or a point mass at zero."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.checks import finite_array
from ..._utils.errors import DataError
from ...data.array_table import Overlay
from ...data.rows import Rows, standardised
from ...data.summary import DataSummary
from ...data.table import Table
from .. import terms
from ..parameters import Parameters, Statistics, Summarise
from .base import Composite, Wrapper

_STRAY_SHARE, _NEIGHBOURS, _LANDMARKS = 0.15, 5, 500


class Extra(Wrapper):
    """The extra component comes after the family's k, and has no parameter but its weight."""

    extra = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.family, Composite):
            raise DataError(f"{type(self).__name__} takes a single family, not {self.family!r}")

    @abstractmethod
    def _add_extra(self, parameters: Parameters, columns: Array, joint: Array) -> None:
        """Add the extra component's log-density, to the last line of each run."""

    @abstractmethod
    def _extra_cells(self, uniforms: Array) -> Array:
        """The extra component's quantiles (n, d)."""

    def own(self, parameters: Mapping[str, Array], place: int) -> Parameters:
        own = super().own(parameters, place)
        return own | {n: own[n][..., :-1].copy() for n in ("weights", "stride") if n in own}

    def _widened(self, array: Array) -> Array:
        return np.concatenate([array, np.zeros((len(array), 1), array.dtype)], axis=1)

    def _statistics(self, statistics: Statistics, place: int) -> Statistics:
        return Statistics(statistics.loglik, statistics.counts[:, :-1].copy(), statistics.sums[0])

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        usual = np.zeros(joint[:, :-1].shape)
        summarise = super().add_log_densities(parameters, columns, usual)
        joint[:, :-1] += usual
        self._add_extra(parameters, columns, joint)
        return lambda shares: summarise(np.ascontiguousarray(shares[:, :-1]))

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return super().guess(blank, columns, np.ascontiguousarray(shares[:, :-1]))

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        k = parameters["weights"].shape[1] - 1
        d = self.dimension(parameters)
        drawn = super().draw(parameters, labels % k, values, rng).astype(float, copy=False)
        drawn[labels == k, :d] = self._extra_cells(rng.random(((labels == k).sum(), d)))
        return drawn

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        d, usual = self.dimension(parameters), proba[:, :-1] + 1e-300
        filled = super().fill(parameters, block, usual / usual.sum(axis=1, keepdims=True))
        filled[:, :d] += proba[:, -1:] * (self._extra_cells(np.full((1, d), 0.5)) - filled[:, :d])
        if self.discrete:
            filled[:, :d] = filled[:, :d].round()
        return filled


@dataclass(frozen=True, repr=False, eq=False)
class Noise(Extra):
    """A continuous family, and a last component of even density that takes the outliers.

    Args:
        family: What the k usual components are.
        bounds: The lowest and highest value of each column, which a fit takes from the data. The
            noise's density is one over their volume, and new rows beyond them get it too.

    A `Mixture` of it takes the family's parameters, and k + 1 weights.
    """

    bounds: Any = None

    extra_name = "noise"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family.discrete:
            raise DataError(f"Noise is for continuous values, not for {self.family.label()}")
        if self.bounds is not None:
            bounds = np.atleast_2d(finite_array("bounds", self.bounds))
            if bounds.shape[1:] != (2,) or not (bounds[:, 0] < bounds[:, 1]).all():
                raise DataError("bounds must be a lowest and a higher value for each column")
            self._set(bounds=tuple(map(tuple, bounds.tolist())))

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(0, None)]

    def label(self) -> str:
        return f"{self.family.label()} with noise"

    def following(self, earlier: Self) -> Self:
        return replace(super().following(earlier), bounds=self.bounds or earlier.bounds)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        return self.family.read(table.on_host())

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        spanned, notes = super().spanning(summary, rivals)
        used = list(range(len(summary.column_names)))
        used = used if spanned is self else spanned.family.used(used)
        if self.bounds is None:
            values = summary.rows.weighty().values[:, used]
            low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            if (low == high).any():
                raise DataError(f"{summary.column_names[used[(low == high).argmax()]]} is constant")
            return replace(spanned, bounds=np.column_stack([low, high])), notes
        spanned._require_bounds(len(used))
        return spanned, notes

    def _require_bounds(self, d: int) -> None:
        if len(self.bounds or ()) != d:
            raise DataError(f"Noise needs bounds=, a (lowest, highest) for each of its {d} columns")

    def sized(self, parameters: Parameters) -> Self:
        self._require_bounds(self.dimension(parameters))
        return super().sized(parameters)

    def _add_extra(self, parameters: Parameters, columns: Array, joint: Array) -> None:
        heights = -np.log(np.diff(self.bounds)).reshape(1, 1, -1)
        joint[:, -1] += terms.linear(columns[: heights.size], 0 * heights, heights)[0]

    def _extra_cells(self, uniforms: Array) -> Array:
        low, high = np.transpose(self.bounds)
        return low + uniforms * (high - low)

    def features(self, values: Array) -> Array:
        """The most isolated rows start as noise, or they would draw the centres away."""
        from scipy.spatial import KDTree

        features = super().features(values)
        points = standardised(features, np.ones(len(features))).T
        landmarks = points[:: len(points) // _LANDMARKS + 1]
        reach = KDTree(landmarks).query(points, [min(_NEIGHBOURS, len(landmarks))])[0]
        return np.where(reach > np.quantile(reach, 1 - _STRAY_SHARE), np.nan, features)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        """Far rows are what the noise is for."""
        return []


class ZeroInflated(Extra):
    """A family of one column, and a last component that is always exactly zero.

    With counts, a zero may come from any component. With a continuous family, it is the only
    source of zeros. A `Mixture` of it takes the family's parameters, and k + 1 weights.
    """

    extra_name = "zero"

    @cached_property
    def spans(self) -> list[slice]:
        """The last value says whether the row is zero."""
        return [slice(0, -1)]

    @property
    def width(self) -> int:
        return self.family.width + 1

    def label(self) -> str:
        return f"zero-inflated {self.family.label()}"

    def measure(self) -> dict[Any, str]:
        return super().measure() if self.discrete else dict.fromkeys(super().measure(), "mixed")

    def _without_zeros(self, table: Table, claimed: Sequence[Any]) -> tuple[Table, Array]:
        """The table as the family sees it, and which cells are zero."""
        positions = self.family.positions(table, claimed)
        if len(positions) != 1 or self.family.itemised:
            raise DataError("ZeroInflated is for one column of numbers; name it with columns=")
        cells = table.host_numbers(positions)[0][:, 0]
        zeros = np.where(np.isnan(cells), np.nan, cells == 0)
        if not self.discrete:
            table = Overlay(table, positions[0], np.where(cells == 0, np.nan, cells))
        return table, zeros

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        return super().bound(self._without_zeros(table, claimed)[0], claimed)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        table, zeros = self._without_zeros(table, ())
        values, empty = self.family.read(table)
        if empty is not None and not self.discrete:
            empty = empty & (zeros != 1)
        return side_by_side([values, zeros]), empty

    def _add_extra(self, parameters: Parameters, columns: Array, joint: Array) -> None:
        joint[:, -1] += np.where(columns[-1] == 0, -np.inf, 0)
        if not self.discrete:
            joint[:, :-1] += np.where(columns[-1] == 1, -np.inf, 0)

    def _extra_cells(self, uniforms: Array) -> Array:
        return 0 * uniforms

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        """A zero is never wild here, and many zeros make no other count so."""
        values = summary.rows.values.copy()
        values[values[:, -1] == 1, 0] = np.nan
        return super().concerns(parameters, summary.of(replace(summary.rows, values=values)))

    def pseudo_rows(self, summary: DataSummary) -> Array:
        rows = super().pseudo_rows(summary)
        return side_by_side([rows, np.zeros(len(rows))])

    def features(self, values: Array) -> Array:
        return np.where(values[:, -1:] == 1, np.nan, super().features(values))

    def template(self, given: Table | None, n: int) -> Array:
        if not set(self.family.measure().values()) <= {"mass", "density", "their sum"}:
            raise DataError("zeros cannot be written on the scale of a transformed response")
        return side_by_side([super().template(given, n), np.full(n, np.nan)])

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        drawn = super().draw(parameters, labels, values, rng)
        zeros = drawn[:, 0] == 0
        if not self.discrete:
            drawn[zeros, 0] = np.nan
        return side_by_side([drawn, zeros])

    def gaps(self, values: Array) -> Array:
        gaps = np.isnan(values)
        gaps[:, 0] = gaps[:, -1]
        return gaps

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        return side_by_side([super().fill(parameters, block, proba), np.zeros(len(block))])

    def written(self, values: Array) -> list[Array]:
        return [np.where(values[:, -1] == 1, 0, column) for column in super().written(values)]
