"""One column, some of whose values are known only to lie in an interval."""

from dataclasses import dataclass, replace

import numpy as np

from ..._utils import Array, DataError, listed, side_by_side
from ..._utils.limits import LARGEST
from ..arguments import per_row
from ..array_table import Overlay
from ..table import Table
from . import schemes
from .base import Claimed, Encoded
from .counts import PerRow, named
from .joined import Wrapped

ENDS = [0, -2, -1]  # where the values have the exact one, and the lower and upper end


@dataclass(frozen=True, eq=False)
class Censoring(Wrapped):
    """A censored row is missing to the inner role, and the two added values are its interval.

    Beside an exact value, they are the limits that it escaped. An interval of counts has its ends
    halfway between whole numbers. The fields are the arguments of `Censored`.
    """

    lower: PerRow
    upper: PerRow
    event: PerRow
    step: float | None

    added = 2
    repeats = True

    def __post_init__(self) -> None:
        ends = named(self.lower, self.upper) or None
        vars(self)["outcomes"] = ends if self.is_intervals else self.inner.outcomes

    @property
    def is_intervals(self) -> bool:
        """Whether the rows have no value, but only ends."""
        by_row = all(isinstance(end, str | np.ndarray) for end in (self.lower, self.upper))
        return by_row and not self.inner.outcomes

    @property
    def by_row(self) -> bool:
        return any(isinstance(x, str | np.ndarray) for x in (self.lower, self.upper, self.event))

    @property
    def records_zeros(self) -> bool:
        """Whether a cell of zero has a probability, and not only a density."""
        lower = self._limits[0]
        return self.discrete or lower == 0 or (lower < 0 and self._half > 0)

    @property
    def _half(self) -> float:
        """How far a recorded number reaches to each side."""
        return 0.5 if self.discrete else (self.step or 0) / 2

    @property
    def _limits(self) -> tuple[float, float]:
        """Those that hold for all rows."""
        lower = self.lower if type(self.lower) is float else -np.inf
        return lower, self.upper if type(self.upper) is float else np.inf

    @property
    def conditions(self) -> tuple[str, ...]:
        limits = () if self.is_intervals else named(self.lower, self.upper, self.event)
        return tuple(dict.fromkeys([*self.inner.conditions, *limits]))

    @property
    def width(self) -> int:
        return 1 + self.inner.added + self.added

    def labels(self, d: int) -> list[str]:
        if self.is_intervals:
            return list(named(self.lower, self.upper) or ["lower", "upper"])
        return super().labels(d)

    def value_names(self, table: Table) -> list[str]:
        return [table.column_name(at) for at in self.positions(table)[:1]] or ["the values"]

    def measure(self, table: Table) -> dict[int, str]:
        scheme = repr((self.lower, self.upper, self.event, self.step, self.discrete))
        return dict.fromkeys(self.positions(table) or [0], scheme)

    def positions(self, table: Table, claimed: Claimed = ()) -> list[int]:
        if self.is_intervals:
            return [table.find(name) for name in self.outcomes or ()]
        positions = super().positions(table, claimed)
        if len(positions) > 1:
            columns = listed(map(table.column_name, positions))
            raise DataError(f"Censored is for one column; name one of {columns} with columns=")
        return positions

    def refuse_ignored_values(self, table: Table, claimed: Claimed) -> None:
        """Intervals may really be the limits of another column, which the user did not name."""
        others = table.unclaimed([*claimed, *self.inner.conditions, *named(self.lower, self.upper)])
        if found := schemes.measured_between(table, others, *self._ends(table, table.n_rows)):
            raise DataError(
                f"{listed(map(table.column_name, found))} may hold values of which lower and upper "
                "are the limits: if so, name it with columns= (-c). If they are each row's "
                "interval, give intervals=True (or -c for each of the two)"
            )

    def _ends(self, table: Table | None, n: int) -> list[Array]:
        """Each row's lower and upper limit."""
        ends = [np.broadcast_to(limit, n) for limit in self._limits]
        for side, name in enumerate(["lower", "upper"]):
            if table and isinstance(option := getattr(self, name), str | np.ndarray):
                source, position = per_row(table, name, option)
                cells = source.on_host().numbers([position])[:, 0]
                ends[side] = np.where(np.isnan(cells), ends[side], cells)
        return ends

    def encode(self, table: Table) -> Encoded:
        table, positions = table.on_host(), self.positions(table) or [0]
        lower, upper = self._ends(table, table.n_rows)
        if self.is_intervals and self.discrete:
            lower, upper = np.ceil(lower), np.floor(upper)
        ordered = (lower <= upper) & (lower < np.inf) & (upper > -np.inf)
        table.require(ordered, lower, positions[:1], "the lower end, {}, is not below the upper")
        if not self.is_intervals:
            exact, lower, upper = self._from_cells(table, positions[0], lower, upper)
        else:
            if not self.outcomes and table.width == 1:
                x = table.numbers([0])[:, 0]
                table.require(~((x < lower) | (x > upper)), x, [0], "{} is outside its interval")
            exact, lower, upper = self._from_intervals(lower, upper, self._half)
        # The inner role checks the exact values, and that each interval reaches into its support.
        highest = self.inner.highest
        inside = np.where(upper == np.inf, np.nan, upper.clip(max=np.nextafter(highest, 0)))
        checked = np.where(np.isnan(exact), np.where(lower < highest, inside, lower), exact)
        if self.discrete:
            checked = self.stand_ins(side_by_side([exact, lower, upper]))[:, 0]
        inner = self.inner
        inner = inner if inner.outcomes else replace(inner, outcomes=(positions[-1],))
        conditions = inner.encode(Overlay(table, positions[-1], checked))[0][:, 1:]
        values = side_by_side([exact, conditions, lower, upper])
        empty = np.isnan(upper) | np.isnan(conditions).any(axis=1)
        values[np.flatnonzero(empty)[:, None], ENDS] = np.nan
        return values, empty if empty.any() else None

    def _from_cells(self, table: Table, position: int, lower: Array, upper: Array) -> list[Array]:
        x, sides, _ = table.censored_numbers(position)
        finite = ~(np.abs(x, dtype=float) > LARGEST)
        table.require(finite, x, [position], "{} is infinite, or too large")
        cause = f"{{}} is above {self.inner.highest:g}; divide percentages by 100"
        table.require(~(x > self.inner.highest), x, [position], cause)
        if sides is not None:
            if self.discrete:  # fewer than 5 is 4 or fewer
                rows, x = np.flatnonzero(sides), x.astype(float)
                signs = (str(cell).strip()[:2] for cell in table.cells(position)[rows])
                inclusive = [bool(set(sign) & set("=≤≥")) for sign in signs]
                outward = sides[rows] * x[rows]
                x[rows] = sides[rows] * np.where(inclusive, np.ceil(outward), np.floor(outward) + 1)
            x = np.where(np.isnan(x) & (sides < 0), lower, x)
            cause = "the cell has no number: give the limit as lower"
            table.require(~np.isinf(x), x, [position], cause)
            lower = _written_limits(x, sides < 0, lower)
            upper = -_written_limits(-x, sides > 0, -upper)
        exact, lower, upper = self._censored(x, lower, upper)
        if self.event is not None:
            source, at = per_row(table, "event", self.event)
            seen, absent = source.host_numbers([at])[0][:, 0], np.isnan(upper)
            cause = "the event must be 1 (seen) or 0 (censored), not {}"
            source.require((seen == 0) | (seen == 1) | absent, seen, [at], cause)
            lasted = (seen == 0) & ~absent
            since = np.where(np.isinf(lower), upper - self.discrete, lower)
            lower[lasted] = np.where(np.isnan(exact), since, exact - self._half)[lasted]
            exact[lasted], upper[lasted] = np.nan, np.inf
        return [exact, lower, upper]

    def _censored(self, x: Array, lower: Array, upper: Array) -> list[Array]:
        """The exact values and the ends, for recorded numbers and their limits."""
        if self.discrete:
            lower, upper = np.floor(lower), np.ceil(upper)
        precision = x.dtype if x.dtype.kind == "f" else float  # a limit was rounded as they were
        below, above = x <= lower.astype(precision), x >= upper.astype(precision)
        half, start, stop = self._half, lower, upper
        if self.step:
            start, stop = np.maximum(x - half, lower + half), np.minimum(x + half, upper - half)
        ends = [
            np.where(below | above | bool(self.step), np.nan, x),
            np.where(below, -np.inf, np.where(above, upper - half, start)),
            np.where(below, lower + half, np.where(above, np.inf, stop)),
        ]
        return [np.where(np.isnan(x), np.nan, end).astype(float, copy=False) for end in ends]

    def _from_intervals(self, lower: Array, upper: Array, half: float = 0) -> list[Array]:
        exact, unknown = lower == upper, np.isinf(lower) & np.isinf(upper)
        ends = np.where(exact, -np.inf, lower - half), np.where(exact, np.inf, upper + half)
        return [np.where(unknown, np.nan, x) for x in (np.where(exact, lower, np.nan), *ends)]

    def exactly(self, values: Array) -> Array:
        """The inner role's values, as those of rows that are not censored."""
        return side_by_side([values, *self._from_intervals(values[:, 0], values[:, 0])[1:]])

    def like(self, values: Array, drawn: Array, rng: np.random.Generator) -> Array:
        """New inner values, censored as these rows were: at the same limits or in the same bins."""
        x, ends = drawn[:, 0], values[:, ENDS]
        exact, lower, upper = ends.T
        seen = ~np.isnan(exact)
        if self.is_intervals and schemes.are_bins(lower[~seen], upper[~seen]):
            new = self._from_intervals(*np.where(seen, x, schemes.binned(x, lower, upper)))
        elif self.is_intervals:
            low, high = schemes.limits(ends, 0, True, False, rng)
            new = self._from_intervals(*schemes.inspected(x, ends, low, high, rng))
        else:
            low, high = schemes.limits(ends, self._half, False, self.event is not None, rng)
            x = (x / self.step).round() * self.step if self.step else x
            new = self._censored(x, np.fmax(low, self._limits[0]), np.fmin(high, self._limits[1]))
        return side_by_side([new[0], drawn[:, 1:], *new[1:]])

    @np.errstate(invalid="ignore")
    def stand_ins(self, values: Array) -> Array:
        """The inner role's values with a plausible number in each interval, for starts."""
        exact, lower, upper = values[:, ENDS].T
        ends = np.where(np.isnan(exact), np.where(np.isinf(upper), lower, upper), exact)
        if self.discrete:
            guesses = np.where(np.isinf(upper), lower + 0.5, upper - 0.5)
        else:
            present = ends[~np.isnan(ends)]
            spread = (present.std() if len(present) else 0) or 1.0
            lower = np.where(np.isinf(lower), upper - spread, lower)
            lower = np.maximum(lower, 0) if (present > 0).all() else lower
            upper = np.where(np.isinf(upper), lower + spread, upper).clip(max=self.inner.highest)
            # Golden-ratio steps give equal intervals different numbers.
            places = 0.1 + 0.8 * ((np.arange(len(values)) + 1) * 0.6180339887 % 1)
            guesses = lower + places * (upper - lower)
        return side_by_side([np.where(np.isnan(exact), guesses, exact), values[:, 1:-2]])

    def decode(self, values: Array) -> list[Array]:
        exact, lower, upper = values[:, ENDS].T
        below, above, half = np.isinf(lower), np.isinf(upper), self._half
        if self.is_intervals:
            return [np.where(np.isnan(exact), end, exact) for end in (lower + half, upper - half)]
        with np.errstate(invalid="ignore"):
            low, high = upper - half, lower + half
            if type(self.lower) is float:  # rounding must not take it past the limit
                low = np.fmin(low, self.lower)
            if type(self.upper) is float:
                high = np.fmax(high, self.upper)
            x = np.select([~np.isnan(exact), below, above], [exact, low, high], (lower + upper) / 2)
        return self.inner.decode(side_by_side([x, values[:, 1:-2]]))

    def missing(self, values: Array) -> Array:
        missing = np.isnan(values)
        missing[:, 0] = missing[:, -1]
        return missing

    def features(self, values: Array) -> Array:
        return self.inner.features(self.stand_ins(values))

    def template(self, given: Table | None, n: int) -> Array:
        """As exact values, beside their limits."""
        conditions = self.inner.template(given, n)[:, self.inner.dimension :]
        limits = self._ends(None if self.is_intervals else given, n)
        return side_by_side([np.zeros(n), conditions, *limits])

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        """Nothing ends a drawn life early."""
        return {name: np.ones(n, int) for name in named(self.event)}


def _written_limits(x: Array, below: Array, given: Array) -> Array:
    """Each row's lower limit: its own number if it is `below` that, or else the next under it."""
    limits = np.r_[-np.inf, np.unique(x[below])]
    return np.maximum(given, np.where(below, x, limits[(limits.searchsorted(x) - 1).clip(0)]))
