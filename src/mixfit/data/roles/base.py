"""What all roles share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._utils import Array, DataError, counted, listed
from ..relations import Relation
from ..table import Column, Table

if TYPE_CHECKING:
    from .design import Design

Claimed = Sequence[object]  # other arguments; those that are text name a column
Encoded = tuple[Array, Array | None]  # values and, if a cell is missing, which rows have none


@dataclass(frozen=True, eq=False)
class Role(ABC):
    """Turns some of a table's columns into *values*, and back.

    Values are numbers (n, width), with NaN in missing cells. The modelled ones come first, and
    then what they are conditional on, such as trials or predictors.
    """

    outcomes: tuple[Column, ...] | None  # the modelled columns, if they are named

    highest = math.inf  # that a modelled value can be
    period = math.inf  # after which a modelled value means the same again
    start = 0.0  # of the period in which values are written
    redundant = tuple[Relation, ...]()  # how some of the columns follow from the others

    @property
    def discrete(self) -> bool:
        """Whether the modelled values are whole numbers."""
        return False

    @property
    def itemised(self) -> bool:
        """Whether each column is one of a few levels, so that rows form a contingency table."""
        return False

    @property
    def ragged(self) -> bool:
        """Whether rows may differ in length."""
        return False

    @property
    def rectangular(self) -> bool:
        """Whether each modelled value has its own range, whatever the rest of the row is."""
        return True

    @property
    def repeats(self) -> bool:
        """Whether rows are likely to repeat, and so to be worth merging."""
        return self.discrete

    @property
    def conditions(self) -> tuple[str, ...]:
        """The other columns that it reads."""
        return ()

    @property
    def inputs(self) -> tuple[Column, ...]:
        """All the columns that it names, in the order in which a bare array has them."""
        return tuple(dict.fromkeys([*self.outcomes, *self.conditions])) if self.outcomes else ()

    @property
    def designs(self) -> "tuple[Design, ...]":
        """The formulas that it reads."""
        return ()

    @property
    def dimension(self) -> int:
        """How many modelled values a row has, or 0 until the columns are named."""
        return len(self.used(list(range(len(self.outcomes))))) if self.outcomes else 0

    @property
    def added(self) -> int:
        """How many values follow the modelled ones."""
        return 0

    @property
    def width(self) -> int:
        return self.dimension + self.added

    def used(self, columns: list[int]) -> list[int]:
        """Those of the modelled columns that get a value."""
        return columns

    def labels(self, d: int) -> list[str]:
        """For tables and pictures, a name for each column. There are d if they are unnamed."""
        return [c if isinstance(c, str) else f"column {c}" for c in self.outcomes or range(d)]

    def value_labels(self, d: int) -> list[str]:
        """Likewise for each of the d modelled values."""
        return self.labels(d)

    def value_names(self, table: Table) -> list[str]:
        """For messages, the column that each modelled value comes from."""
        return [table.column_name(at) for at in self.used(self.positions(table))]

    def measure(self, table: Table) -> dict[int, str]:
        """What a likelihood is of, by column. Only those that agree in this can be compared."""
        positions = self.used(self.positions(table))
        return dict.fromkeys(positions, "mass" if self.discrete else "density")

    def positions(self, table: Table, claimed: Claimed = ()) -> list[int]:
        """The modelled columns: those named, or all that no other argument has `claimed`."""
        if self.outcomes:
            return table.locate(self.outcomes, claimed)
        positions = table.unclaimed([*claimed, *self.conditions])
        if not positions:
            raise DataError("no column is left to model")
        if not self.itemised and (text := [at for at in positions if table.is_text(at)]):
            usable = listed(table.column_name(at) for at in positions if at not in text)
            remedy = f"; name the columns to model with columns= ({usable})" if usable else ""
            raise DataError(
                f"{table.column_name(text[0])} holds text or dates, not numbers{remedy}"
            )
        return positions

    def learn(self, table: Table, claimed: Claimed) -> dict[str, object]:
        """The options that the family takes from the table, such as its columns' names."""
        if table.names is None:
            return {}
        positions = self.positions(table, [*claimed, *self.conditions])
        return {"columns": [table.names[at] for at in positions]}

    @abstractmethod
    def encode(self, table: Table) -> Encoded:
        """Check the cells, and turn them into values."""

    def decode(self, values: Array) -> list[Array]:
        """The modelled columns as a user would write them: the inverse of `encode`."""
        cells = values[:, : values.shape[1] - self.added].T
        return list(cells.astype(np.int64) if self.discrete else cells)

    def require_dimension(self, d: int, values: Array) -> None:
        """Refuse values that do not go with parameters for d of them."""
        require_width(d, values.shape[1] - self.added, len(values))

    def missing(self, values: Array) -> Array:
        """Which of the values are missing, and would be so in a replicate."""
        return np.isnan(values)

    def features(self, values: Array) -> Array:
        """Coordinates in which rows of one component lie close together. NaN for no opinion."""
        return values

    def wrapped(self, x: Array) -> Array:
        """Modelled values as they are written: within one period, if there is one."""
        return self.start + (x - self.start) % self.period if self.period < math.inf else x

    def template(self, given: Table | None, n: int) -> Array:
        """The values of n rows to be drawn, with only their conditions filled in."""
        return np.full((n, self.width), np.nan)

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        """Any of its `conditions` that drawing decides."""
        return {}


def require_width(d: int, width: int, n: int) -> None:
    if width != d:
        remedy = f"; give a single row the shape (1, {d})" if (n, width) == (d, 1) else ""
        raise DataError(f"the model has {counted(d, 'column')}, but the data has {width}{remedy}")
