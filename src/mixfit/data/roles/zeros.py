"""One column whose zeros may have a source of their own."""

import numpy as np

from ..._utils import Array, DataError, side_by_side
from ...io.numerals import Numerals
from ..array_table import Overlay
from ..table import Table
from .base import Claimed, Encoded
from .censoring import ENDS, Censoring
from .joined import Wrapped


class _Blanked(Overlay):
    """A column without its zeros, in which cells such as `<0.5` keep their meaning."""

    sides: Array | None = None

    def censored_numbers(self, position: int) -> Numerals:
        found = super().censored_numbers(position)
        return found._replace(sides=self.sides) if position == self._position else found


class WithZeros(Wrapped):
    """The added value says whether the cell is zero or, if zeros are `shared`, may be."""

    added = 1

    @property
    def shared(self) -> bool:
        """Whether the inner family gives zeros too. If not, a zero is a missing cell to it."""
        inner = self.inner
        return inner.records_zeros if isinstance(inner, Censoring) else inner.discrete

    def measure(self, table: Table) -> dict[int, str]:
        inner = super().measure(table)
        return inner if self.shared else {at: f"{kind}, and zeros" for at, kind in inner.items()}

    def positions(self, table: Table, claimed: Claimed = ()) -> list[int]:
        positions = super().positions(table, claimed)
        one = len(positions) == 1 or (isinstance(self.inner, Censoring) and self.shared)
        if not one or self.inner.itemised:
            raise DataError("ZeroInflated is for one column of numbers; name it with columns=")
        return positions

    def _marked(self, values: Array) -> Array:
        """The inner role's values with the added one, where zeros are shared."""
        zeros = values[:, 0] == 0
        if isinstance(self.inner, Censoring):
            exact, lower, upper = values[:, ENDS].T
            zeros |= np.isnan(exact) & (lower < 0) & (upper >= 0)
        missing = self.inner.missing(values)[:, 0]
        return side_by_side([values, np.where(missing, np.nan, zeros)])

    def encode(self, table: Table) -> Encoded:
        position = self.positions(table)[:1]
        if self.shared:
            values, empty = self.inner.encode(table)
            return self._marked(values), empty
        if isinstance(self.inner, Censoring):
            cells, sides, _ = table.on_host().censored_numbers(*position)
        else:
            cells, sides = table.host_numbers(position)[0][:, 0], None
        zeros = np.where(np.isnan(cells), np.nan, cells == 0)
        if sides is not None:
            zeros[sides != 0] = 0
        table = _Blanked(table, position[0], np.where(zeros == 1, np.nan, cells))
        table.sides = sides
        values, empty = self.inner.encode(table)
        return side_by_side([values, zeros]), None if empty is None else empty & (zeros != 1)

    def with_zeros(self, drawn: Array, rows: Array, old: Array, rng: np.random.Generator) -> Array:
        """Its values, from the inner role's and the rows that are to be zero instead.

        A shared zero is censored as the `old` values were.
        """
        zeros, censored = drawn.copy(), isinstance(self.inner, Censoring)
        zeros[:, ENDS if censored else 0] = 0 if self.shared else np.nan
        if isinstance(self.inner, Censoring) and self.shared:
            zeros = self.inner.like(old[:, :-1], zeros[:, :-2], rng)
        values = np.where(rows[:, None], zeros, drawn)
        return self._marked(values) if self.shared else side_by_side([values, rows])

    def decode(self, values: Array) -> list[Array]:
        blanked = (values[:, -1] == 1) & (not self.shared)
        return [np.where(blanked, 0, column) for column in super().decode(values)]

    def missing(self, values: Array) -> Array:
        return super().missing(values) & (values[:, -1:] != 1)

    def features(self, values: Array) -> Array:
        """A zero is in no group at first, and so starts in the extra component."""
        return np.where(values[:, -1:] == 1, np.nan, super().features(values))

    def template(self, given: Table | None, n: int) -> Array:
        if any(design.transformed for design in self.designs):
            raise DataError("zeros cannot be written on the scale of a transformed response")
        return super().template(given, n)


class WithZerosInEach(WithZeros):
    def features(self, values: Array) -> Array:
        """Groups may differ in how often they are zero."""
        return side_by_side([super().features(values), values[:, -1]])
