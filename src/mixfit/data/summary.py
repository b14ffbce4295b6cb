"""What a sample of the rows shows about each column: its rounding, its repeats and its bulk."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .._utils import Array, DataError
from .rows import Rows
from .sampling import uniform

_SAMPLE = 4000


class DataSummary:
    """Each fact is worked out when it is first needed."""

    def __init__(
        self,
        rows: Rows,
        column_names: Sequence[str],
        row_name: Callable[[int], str],
        sampling: bool = False,
    ) -> None:
        self.rows = rows
        self.column_names = column_names
        self.row_name = row_name
        self.sampling = sampling  # whether the weights are a survey's, and not counts
        self.n_rows = len(rows) if rows.weights is None else int(np.count_nonzero(rows.weights))
        self.alone = True  # whether these are all the values that the model has
        self._parts: dict[tuple[int, int], DataSummary] = {}
        # Weights are counts, unless they add to less than the rows.
        self.count = max(rows.total_weight, self.n_rows)

    def counting(self, count: float) -> "DataSummary":
        """The same facts, for a sample of so many rows."""
        other = copy.copy(self)
        other.count, other._parts = count, {}
        return other

    def of(self, rows: Rows, span: slice = slice(None)) -> "DataSummary":
        """The summary of other values for the same rows."""
        other = DataSummary(rows, self.column_names[span], self.row_name, self.sampling)
        other.count = self.count
        return other

    def part(self, span: slice) -> "DataSummary":
        """The summary of some of the columns."""
        start, stop, _ = span.indices(width := self.rows.values.shape[1])
        if (start, stop) == (0, width):
            return self
        if (start, stop) not in self._parts:
            part = self._parts[start, stop] = self.of(self.rows.part(span), slice(start, stop))
            part.alone = False
        return self._parts[start, stop]

    def require_values(self) -> None:
        for column in np.flatnonzero(np.isnan(self.sample).all(axis=0)).tolist():
            if np.isnan(self.rows.part(slice(column, column + 1)).weighty().values).all():
                raise DataError(f"{self.column_names[column]} has no values")

    @cached_property
    def sampled(self) -> Rows:
        if self.n_rows <= _SAMPLE:
            return self.rows.weighty().on_host()
        return self.rows[uniform(self.rows, _SAMPLE, np.random.default_rng(0))].on_host()

    @cached_property
    def sample(self) -> Array:
        return self.sampled.for_kernel()[0]

    @cached_property
    def typical_rows(self) -> Array:
        """A few rows, evenly spread by weight along the first column."""
        order = self.sample[:, 0].argsort()
        total = self.sampled.weights_or_ones()[order].cumsum()
        return self.sample[order[total.searchsorted((np.arange(40) + 0.5) / 40 * total[-1])]]

    @cached_property
    def _present(self) -> Array:
        return ~np.isnan(self.sample)

    @cached_property
    def _sorted(self) -> Array:
        columns = np.array(self.sample.T, order="C")
        columns.sort()
        return columns

    @cached_property
    def _spacings(self) -> Array:
        """Between each column's neighbouring values, (d, m), sorted. Ties count as infinite."""
        spacings = np.diff(self._sorted, append=self._sorted[:, -1:])
        spacings[~(spacings > 1e-14 * np.abs(self._sorted))] = np.inf
        spacings.sort()
        return spacings

    @cached_property
    def _distinct(self) -> Array:
        return 1 + np.isfinite(self._spacings).sum(axis=1)

    @cached_property
    def two_valued(self) -> Array:
        return self._distinct == 2

    @cached_property
    def usual_spacings(self) -> Array:
        """The median spacing of a column's distinct values."""
        return self._spacings[np.arange(len(self._spacings)), (self._distinct - 1) // 2]

    @cached_property
    def steps(self) -> Array:
        """The smallest spacing of a column's values: the unit to which it is rounded, if it is."""
        return np.nan_to_num(self._spacings[:, 0], posinf=0)

    @cached_property
    def variances(self) -> Array:
        return Rows(self.sample).moments(full=False)[1][:, 0]

    @cached_property
    def finest_sds(self) -> Array:
        """The smallest spread that each column can show: half the step to which it is rounded.

        The step tells nothing without ties, with two values, or if the whole column varies less.
        Then a spread is too small if it is far below the usual spacing, or less than a quarter of a
        row could give it.
        """
        counts = np.einsum("t,tj->j", self.sampled.weights_or_ones(), self._present)
        half = self._spacings[:, 0] / 2
        rounded = (self._distinct < counts) & (self._distinct > 2) & (self.variances > half**2)
        least = np.maximum(np.minimum(half, 1e-4 * self.usual_spacings), half / np.sqrt(self.count))
        finest = np.where(rounded, half, least)
        return np.where((self._present.sum(axis=0) < 2) & (len(self.sample) > 1), 0, finest)

    @cached_property
    def atom(self) -> Array | None:
        """A row that is a tenth of the data and five times as common as any other, if any is.

        Where most of the other rows also share their values, it is only a scale's commonest mark.
        """
        values, inverse = np.unique(self.sample, axis=0, return_inverse=True)
        counts = np.bincount(inverse.ravel(), self.sampled.weights)
        *_, second, first = np.sort(np.r_[0, counts])
        common = first >= max(counts.sum() / 10, 5 * second) and len(values) > 2
        others = len(self.sample) - np.count_nonzero(inverse == counts.argmax())
        return values[counts.argmax()] if common and 2 * self._distinct.max() > others else None

    @cached_property
    def bulk(self) -> tuple[Array, Array]:
        """The middle and the width of each column without its extremes. No width is infinite."""
        counts = self._present.sum(axis=0)
        columns = np.arange(self.sample.shape[1])
        skip = np.minimum(np.maximum(counts // 50, 1), (counts - 1) // 2)
        low = self._sorted[columns, skip]
        high = self._sorted[columns, (counts - 1 - skip).clip(0)]
        return (low + high) / 2, np.where(high > low, high - low, np.inf)

    def rows_beyond(self, reach: Array) -> Array:
        """The rows that lie further than this from the middle, in some column."""
        blocks = (block.for_kernel()[0] for block in self.rows.blocks(2**20 // len(reach) + 1))
        far = [(np.abs(values - self.bulk[0]) > reach).any(axis=1) for values in blocks]
        weighty = True if self.rows.weights is None else self.rows.weights > 0
        return np.flatnonzero(np.concatenate(far) & weighty)
