"""Columns of counts, with the exposure or the trials that they are out of."""

import numbers
from dataclasses import dataclass

import numpy as np

from ..._utils import Array, DataError, listed, on_host, real_number, side_by_side, whole_number
from ..arguments import Labelled, per_row
from ..array_table import ArrayTable
from ..table import Table
from .base import Encoded, Role

PerRow = float | str | Array | None  # one number, a column's name, or a number for each row

_LARGEST = 2**53  # beyond it, floats skip whole numbers


def require_counts(table: Table, counts: Array, positions: list[int]) -> None:
    if not 0 <= counts.min() <= counts.max() <= _LARGEST:
        table.require(~(counts < 0), counts, positions, "the count {} is negative")
        table.require(~(counts > _LARGEST), counts, positions, "the count {} is above 2^53")
    if counts.dtype.kind == "f":
        table.require(~(counts > np.floor(counts)), counts, positions, "{} is not a whole number")


def size_option(name: str, given: PerRow) -> PerRow:
    """The option `trials` or `exposure`, checked."""
    if isinstance(given, numbers.Real):
        if name == "exposure":
            return real_number(name, given, positive=True)
        return whole_number(name, int(float(given)) if float(given) % 1 == 0 else given, least=1)
    return row_option(name, given)


def row_option(name: str, given: PerRow) -> PerRow:
    if given is None or isinstance(given, str):
        return given
    if np.ndim(given) != 1:
        raise DataError(f"{name} must be a number, a column's name or one number a row")
    array = np.array(on_host(given))
    if array.dtype == object:
        array = ArrayTable(array).numbers([0])[:, 0]
    if hasattr(index := getattr(given, "index", None), "get_indexer"):
        array = array.view(Labelled)
        vars(array)["index"] = index
    array.flags.writeable = False
    return array


def named(*options: PerRow) -> tuple[str, ...]:
    return tuple(option for option in options if isinstance(option, str))


@dataclass(frozen=True, eq=False)
class Sized(Role):
    """Modelled values, then each row's `size`: its trials or exposure."""

    size: PerRow

    @property
    def size_name(self) -> str:
        return "trials"

    @property
    def discrete(self) -> bool:
        return True

    @property
    def rectangular(self) -> bool:
        return self.size_name != "trials"

    @property
    def conditions(self) -> tuple[str, ...]:
        return named(self.size)

    @property
    def added(self) -> int:
        return 1

    def _counts(self, table: Table, positions: list[int]) -> Encoded:
        counts, missing = table.host_numbers(positions)
        require_counts(table, counts, positions)
        return counts, None if missing is None else missing.all(axis=1)

    def _sizes(self, table: Table, empty: Array | None = None) -> Array:
        """Rows that are `empty` need none."""
        if isinstance(self.size, int | float):
            return np.broadcast_to(float(self.size), table.n_rows)
        source, position = per_row(table, self.size_name, self.size)
        cells, missing = source.host_numbers([position])
        sizes, trials = cells[:, 0], self.size_name == "trials"
        if missing is not None:
            what = "the number of trials" if trials else "the exposure"
            excused = False if empty is None else empty
            source.require(~missing[:, 0] | excused, sizes, [position], f"{what} is missing")
        if trials:
            require_counts(source, sizes, [position])
        else:
            source.require(~(sizes <= 0), sizes, [position], "the exposure {} is not above zero")
        return sizes

    def _sizes_for_sampling(self, given: Table | None, n: int) -> Array:
        name, size = self.size_name, self.size
        if size is None or (given is None and np.shape(size) not in ((), (n,))):
            raise DataError(f"sampling needs the {name}: give --{name}, or model.using({name}=...)")
        if given is None and isinstance(size, str):
            raise DataError(
                f"sampling needs the {name}: give rows with the column {size!r} as given= "
                f"(--given), or a number with model.using({name}=...) (--{name})"
            )
        return self._sizes(given or ArrayTable(np.empty(n)))

    def template(self, given: Table | None, n: int) -> Array:
        values = super().template(given, n)
        if self.added:
            values[:, -1] = self._sizes_for_sampling(given, n)
        return values


@dataclass(frozen=True, eq=False)
class Counts(Sized):
    """Counts of events. They need no exposure."""

    overdispersed: bool = False

    size_name = "exposure"

    @property
    def added(self) -> int:
        return int(self.size is not None)

    def encode(self, table: Table) -> Encoded:
        counts, empty = self._counts(table, self.positions(table))
        return side_by_side([counts, self._sizes(table, empty)]) if self.added else counts, empty

    def features(self, values: Array) -> Array:
        """Rates, on the scale where their variance does not depend on their mean (Anscombe)."""
        counts, sizes = (values[:, :-1], values[:, -1:]) if self.added else (values, 1)
        roots = np.sqrt((counts + 0.375) / sizes)
        return np.log(roots) if self.overdispersed else roots


class Successes(Sized):
    """One column of successes out of known trials, or several of 0/1 tosses, which are added."""

    ragged = True
    dimension = 1

    def encode(self, table: Table) -> Encoded:
        positions = self.positions(table)
        if len(positions) == 1 and self.size is not None:
            cells, empty = self._counts(table, positions)
        else:
            cells, missing = table.host_numbers(positions)
            empty = None if missing is None else missing.all(axis=1)
            cause = "{} is not a toss (0 or 1); give counts as one column, with their trials"
            table.require((cells == 0) | (cells == 1) | np.isnan(cells), cells, positions, cause)
        trials = np.broadcast_to(1 if self.size is None else self._sizes(table, empty), len(cells))
        if len(positions) == 1:
            table.require(~(cells[:, 0] > trials), cells, positions, "{} is above the row's trials")
            return side_by_side([cells, trials]), empty
        tosses = (~np.isnan(cells)).sum(axis=1)
        if self.size is not None:
            cause = "the row's {} tosses are not its trials"
            table.require((tosses == trials) | (tosses == 0), tosses, positions[:1], cause)
        return side_by_side([np.where(tosses, np.nansum(cells, axis=1), np.nan), tosses]), empty

    def measure(self, table: Table) -> dict[int, str]:
        columns = super().measure(table)
        return dict.fromkeys(columns, "their sum") if len(columns) > 1 else columns

    def value_names(self, table: Table) -> list[str]:
        return super().value_names(table)[:1]

    def labels(self, d: int) -> list[str]:
        return super().labels(1) if len(self.outcomes or ()) == 1 else ["successes"]

    def features(self, values: Array) -> Array:
        """Proportions, on the scale where their variance does not depend on the probability."""
        return np.arcsin(np.sqrt((values[:, :1] + 0.375) / (values[:, 1:] + 0.75)))


class Tallies(Sized):
    """Counts that divide a row's trials among several columns, missing ones included."""

    def measure(self, table: Table) -> dict[int, str]:
        return dict.fromkeys(super().measure(table), "mass, given their sum")

    def encode(self, table: Table) -> Encoded:
        positions = self.positions(table)
        if len(positions) < 2:
            raise DataError("a multinomial needs two or more columns; for one, use Binomial")
        counts, empty = self._counts(table, positions)
        present = counts if empty is None else np.fmax(counts, 0)
        trials = seen = np.einsum("tj->t", present, dtype=float)
        if self.size is not None:
            trials = self._sizes(table, empty)
            partial = False if empty is None else np.isnan(counts).any(axis=1) & ~(seen > trials)
            cause = "the row's counts add to {}, which is not its trials"
            table.require((seen == trials) | partial, seen, positions[:1], cause)
        return side_by_side([counts, trials]), empty

    def features(self, values: Array) -> Array:
        return np.sqrt(values[:, :-1] / np.maximum(values[:, -1:], 1))


class TalliesWithRest(Tallies):
    """The trials that are in none of the columns make one more value."""

    @property
    def dimension(self) -> int:
        return len(self.outcomes) + 1 if self.outcomes else 0

    def value_labels(self, d: int) -> list[str]:
        labels = self.labels(d - 1)
        return [*labels, f"none of {listed(labels, 3)}"]

    def value_names(self, table: Table) -> list[str]:
        return [*super().value_names(table), "the rest"]

    def encode(self, table: Table) -> Encoded:
        counts, empty = self._counts(table, positions := self.positions(table))
        trials, seen = self._sizes(table, empty), np.nansum(counts, axis=1, dtype=float)
        cause = "the row's counts add to {}, which is above its trials"
        table.require(~(seen > trials), seen, positions[:1], cause)
        return side_by_side([counts, trials - counts.sum(axis=1, dtype=float), trials]), empty

    def decode(self, values: Array) -> list[Array]:
        return super().decode(values)[:-1]
