"""Reading counts, with the exposure or the trials that they are out of."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array, on_host, side_by_side
from ..._utils.checks import real_number, whole_number
from ..._utils.errors import DataError
from ...data.arguments import Labelled, per_row
from ...data.array_table import ArrayTable
from ...data.summary import DataSummary
from ...data.table import Table
from ..parameters import Parameters
from ..univariate.columnwise import Columnwise

_LARGEST = 2**53  # beyond it, floats skip whole numbers


def require_counts(table: Table, counts: Array, positions: list[int]) -> None:
    if not 0 <= counts.min() <= counts.max() <= _LARGEST:
        table.require(~(counts < 0), counts, positions, "the count {} is negative")
        table.require(~(counts > _LARGEST), counts, positions, "the count {} is above 2^53")
    if counts.dtype.kind == "f":
        table.require(~(counts > np.floor(counts)), counts, positions, "{} is not a whole number")


def size_option(name: str, given: Any) -> Any:
    """The option `trials` or `exposure`: None, a number, a column's name or an array."""
    if isinstance(given, numbers.Real):
        if name == "exposure":
            return real_number(name, given, positive=True)
        return whole_number(name, int(float(given)) if float(given) % 1 == 0 else given, least=1)
    return row_option(name, given)


def row_option(name: str, given: Any) -> Any:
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


def named(*options: Any) -> tuple[str, ...]:
    return tuple(option for option in options if isinstance(option, str))


def read_sizes(table: Table, name: str, option: Any, empty: Array | None = None) -> Array:
    """Each row's trials or exposure. Rows that are `empty` need none."""
    if isinstance(option, int | float):
        return np.broadcast_to(float(option), table.n_rows)
    source, position = per_row(table, name, option)
    cells, missing = source.host_numbers([position])
    sizes = cells[:, 0]
    if missing is not None:
        what = "the number of trials" if name == "trials" else "the exposure"
        excused = False if empty is None else empty
        source.require(~missing[:, 0] | excused, sizes, [position], f"{what} is missing")
    if name == "trials":
        require_counts(source, sizes, [position])
    else:
        source.require(~(sizes <= 0), sizes, [position], "the exposure {} is not above zero")
    return sizes


def sizes_for_sampling(given: Table | None, n: int, name: str, option: Any) -> Array:
    if option is None or (given is None and np.shape(option) != (n,) * np.ndim(option)):
        raise DataError(f"sampling needs the {name}: give --{name}, or model.using({name}=...)")
    if given is None and isinstance(option, str):
        raise DataError(
            f"sampling needs the {name}: give rows with the column {option!r} as given= "
            f"(--given), or a number with model.using({name}=...) (--{name})"
        )
    return read_sizes(given or ArrayTable(np.empty(n)), name, option)


@dataclass(frozen=True, repr=False, eq=False)
class Exposed(Columnwise):
    """Counts of events. The values end with each row's exposure, if there is one."""

    exposure: Any = None

    discrete = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(exposure=size_option("exposure", self.exposure))

    @property
    def sized_by_row(self) -> bool:
        return self.exposure is not None

    @property
    def conditions(self) -> tuple[str, ...]:
        return named(self.exposure)

    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        require_counts(table, cells, positions)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        counts, empty = super().read(table)
        if self.exposure is None:
            return counts, empty
        return side_by_side([counts, read_sizes(table, "exposure", self.exposure, empty)]), empty

    def features(self, values: Array) -> Array:
        """Rates, on the scale where their variance does not depend on their mean."""
        counts, sizes = self.split(values.T)
        return np.sqrt((counts + 0.375) / sizes).T

    def template(self, given: Table | None, n: int) -> Array:
        values = np.full((n, max(self.width, 1)), np.nan)
        if self.exposure is not None:
            values[:, -1] = sizes_for_sampling(given, n, "exposure", self.exposure)
        return values


@dataclass(frozen=True, repr=False, eq=False)
class Successes(Columnwise):
    """Successes out of known trials. The values are (successes, trials)."""

    trials: Any = None

    discrete = ragged = sized_by_row = True
    width = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(trials=size_option("trials", self.trials))

    @property
    def conditions(self) -> tuple[str, ...]:
        return named(self.trials)

    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        if len(positions) == 1 and self.trials is not None:
            require_counts(table, cells, positions)
        else:
            cause = "{} is not a toss (0 or 1); give counts as one column, with their trials"
            table.require((cells == 0) | (cells == 1) | (cells != cells), cells, positions, cause)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        cells, empty = super().read(table)
        positions = self.positions(table)
        trials: Any = 1
        if self.trials is not None:
            trials = read_sizes(table, "trials", self.trials, empty)
        if len(positions) == 1:
            table.require(~(cells[:, 0] > trials), cells, positions, "{} is above the row's trials")
            return side_by_side([cells, np.broadcast_to(trials, len(cells))]), empty
        tosses = (cells == cells).sum(axis=1)
        if self.trials is not None:
            cause = "the row's {} tosses are not its trials"
            table.require((tosses == trials) | (tosses == 0), tosses, positions[:1], cause)
        return side_by_side([np.where(tosses, np.nansum(cells, axis=1), np.nan), tosses]), empty

    def measure(self) -> dict[Any, str]:
        several = len(self.outcomes or ()) > 1
        return dict.fromkeys(super().measure(), "their sum") if several else super().measure()

    def value_names(self, table: Table) -> list[str]:
        return super().value_names(table)[:1]

    def column_labels(self, d: int) -> list[str]:
        return super().column_labels(1) if len(self.outcomes or ()) == 1 else ["successes"]

    def _check_columns(self, d: int) -> None:
        if d != 1:
            raise DataError(f"{self.estimated[0]} must have the shape (k,)")

    def patterns(self, parameters: Parameters, summary: DataSummary) -> int:
        """Counts out of m trials show only the first m moments of the mixing distribution."""
        return int(np.nanmax(summary.rows.weighty().values[:, 1])) + 1

    def features(self, values: Array) -> Array:
        """Proportions, on the scale where their variance does not depend on the probability."""
        return np.arcsin(np.sqrt((values[:, :1] + 0.375) / (values[:, 1:] + 0.75)))

    def template(self, given: Table | None, n: int) -> Array:
        trials = sizes_for_sampling(given, n, "trials", self.trials)
        return side_by_side([np.full(n, np.nan), trials])
