"""A user's data, checked and put in the driver's terms."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from .._utils import Array, DataError, limits, listed, whole_number
from ..data import DataSummary, Rows, Table
from ..data.arguments import read_weights
from ..data.missing import Missing
from ..data.taken import Taken
from ..data.weights import FREQUENCY, SAMPLING, Weighing
from ..families import Family
from ..families.options import variant, with_options
from ..families.pieces import require_fitting
from ..families.state import State
from ..mixture import Mixture, Names
from .options import DataOptions


@dataclass(frozen=True)
class Inputs:
    """A user's data as a family sees it."""

    family: Family  # with its columns named, if the data names them
    table: Table
    rows: Rows = field(default_factory=lambda: Rows(np.empty(0)))  # those that have a value
    empty: Array | None = None  # which of the table's rows have none
    k: int | None = None
    names: Names = None
    notes: tuple[str, ...] = ()  # warnings about the columns
    chosen: tuple[str, ...] = ()  # which family models which columns, if the user did not say
    claims: Mapping[str, str] = field(default_factory=dict)  # other arguments' columns, by role
    weight_type: str = FREQUENCY
    weight_scale: float = 1.0  # by which the user's weights have been multiplied
    missing: Missing = None  # the codes for a model to keep
    used: Sequence[int] = ()  # the columns that the family reads

    def model(self, parameters: State) -> Mixture:
        return Mixture.of(self.family, parameters, self.names, self.missing)

    @cached_property
    def taken(self) -> Taken:
        return Taken.of(self.table, self.used)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def empty_names(self) -> Iterable[str]:
        return () if self.empty is None else map(self.table.row_name, np.flatnonzero(self.empty))

    def require_rows(self, purpose: str) -> None:
        """Refuse work that needs every row in memory, if only a sample is."""

    def whole_table(self) -> Table:
        return self.table

    @property
    def n_empty(self) -> int:
        return 0 if self.empty is None else int(self.empty.sum())

    @property
    def row_name(self) -> Callable[[int], str]:
        """Names one of `rows` by its place in the user's data. It does not keep `self` alive."""
        return partial(_row_name, self.table, self.empty)

    @cached_property
    def summary(self) -> DataSummary:
        names = self.family.role.value_names(self.table)
        return DataSummary(self.rows, names, self.row_name, self.weight_type == SAMPLING)

    @property
    def weighing(self) -> Weighing | None:
        return None if self.rows.weights is None else Weighing.of(self.rows)

    def weighted(self, weight_type: str | None) -> "Inputs":
        """With the type of weights decided. Sampling weights are scaled to add to the rows."""
        if not (weighing := self.weighing):
            if weight_type is not None:
                raise DataError("weight_type says what sample_weight (--weights) is: give both")
            return self
        if (kind := weighing.kind(weight_type)) != SAMPLING:
            return self if kind == FREQUENCY else replace(self, weight_type=kind)
        scale = weighing.n_rows / weighing.total
        rows = replace(self.rows, weights=scale * self.rows.weights_or_ones())
        return replace(self, rows=rows, weight_type=kind, weight_scale=scale)

    def without_redundant(self, rivals: Sequence[Family] = ()) -> "Inputs":
        """Without the columns that add nothing to the others."""
        family, notes = self.family.refine(self.summary, rivals)
        if family is self.family:
            return self
        if not notes:
            return replace(self, family=family)
        return self._read_again(family, (*self.notes, *notes))

    def _read_again(self, family: Family, notes: tuple[str, ...]) -> "Inputs":
        values = family.role.encode(self.table)[0]
        rows = replace(self.rows, values=values if self.empty is None else values[~self.empty])
        return replace(self, family=family, rows=rows, notes=notes)

    def rival(self, family: Family) -> "Inputs":
        """The same rows, and the same summary of them, for another variant of the family."""
        other = replace(self, family=with_options(self.family, **variant(family)))
        vars(other).update(summary=self.summary, for_passes=self.for_passes)
        return other

    @property
    def for_one_pass(self) -> Rows:
        """The rows as they are: for one pass, merging repeats would take longer than it saves."""
        return self.rows

    @cached_property
    def for_passes(self) -> Rows:
        return self.rows.collapsed() if self.family.role.repeats else self.rows


def count_components(k: object) -> int:
    limits.require(k := whole_number("k", k, least=1), limits.MOST_COMPONENTS, "k")
    return k


def lacking(family: Family) -> str:
    """What is wrong with a row that a family cannot fit."""
    needed = [name for design in family.role.designs for name in design.formula.variables]
    predictors = f" or a missing predictor ({listed(needed)})" if needed else ""
    return f"with no modelled value{predictors}"


def _row_name(table: Table, empty: Array | None, row: int) -> str:
    return table.row_name(row if empty is None else np.flatnonzero(~empty)[row])


def read_rows(
    family: Family, table: Table, given: DataOptions, labels: Array | None
) -> tuple[Rows, Array | None]:
    """A table's rows that have a value, and a mask of the others if there are any."""
    values, empty = family.role.encode(table)
    if empty is not None and not empty.any():
        empty = None
    if given.start:
        require_fitting(family, given.start.parameters, values)
    known = labels if labels is not None and labels.max() >= 0 else None
    rows = Rows(values, read_weights(table, given.sample_weight, empty), known)
    return rows if empty is None else rows[~empty], empty
