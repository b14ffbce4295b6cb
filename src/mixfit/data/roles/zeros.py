"""One column whose zeros may have a source of their own."""

import numpy as np

from ..._utils import Array, DataError, side_by_side
from ...io.numerals import Numerals
from ..array_table import Overlay
from ..table import Table
from .base import Claimed, Encoded
from .censoring import Censoring
from .joined import Wrapped


class _Blanked(Overlay):
    """A column without its zeros, in which cells such as `<0.5` keep their meaning."""

    sides: Array | None = None

    def censored_numbers(self, position: int) -> Numerals:
        found = super().censored_numbers(position)
        return found._replace(sides=self.sides) if position == self._position else found


class WithZeros(Wrapped):
    """The added value says whether the cell is zero."""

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
        if len(positions) != 1 or self.inner.itemised:
            raise DataError("ZeroInflated is for one column of numbers; name it with columns=")
        return positions

    def _for_inner(self, table: Table) -> tuple[Table, Array]:
        """The table as the inner role sees it, and the added value."""
        [position] = self.positions(table)
        if isinstance(self.inner, Censoring):
            cells, sides, _ = table.on_host().censored_numbers(position)
        else:
            cells, sides = table.host_numbers([position])[0][:, 0], None
        zeros = np.where(np.isnan(cells), np.nan, cells == 0)
        if sides is not None:
            zeros[sides != 0] = 0
        if not self.shared:
            table = _Blanked(table, position, np.where(zeros == 1, np.nan, cells))
            table.sides = sides
        return table, zeros

    def encode(self, table: Table) -> Encoded:
        table, zeros = self._for_inner(table)
        values, empty = self.inner.encode(table)
        if empty is not None and not self.shared:
            empty = empty & (zeros != 1)
        return side_by_side([values, zeros]), empty

    def with_zeros(self, drawn: Array, rows: Array) -> Array:
        """Its values, from the inner role's and the rows that are to be zero instead."""
        zeros = rows | (self.inner.decode(drawn)[0] == 0)
        values, cell = side_by_side([drawn, zeros]), 0.0 if self.shared else np.nan
        if isinstance(self.inner, Censoring):
            values[np.ix_(zeros, [0, -3, -2])] = self.inner.recorded(cell)
        else:
            values[zeros, 0] = cell
        return values

    def decode(self, values: Array) -> list[Array]:
        return [np.where(values[:, -1] == 1, 0, column) for column in super().decode(values)]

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
