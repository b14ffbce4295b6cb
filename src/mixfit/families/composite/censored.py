"""Values that are known only to lie in an interval."""

import numbers
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from ... import kernels
from ..._utils.arrays import Array, side_by_side
from ..._utils.checks import finite_array, real_number
from ..._utils.errors import DataError, listed
from ...data.arguments import per_row
from ...data.array_table import Overlay
from ...data.rows import Rows, number_rows
from ...data.summary import DataSummary
from ...data.table import LARGEST, Column, Table
from .. import newton, wild
from ..discrete.counts import named, row_option
from ..parameters import EStep, Fixed, Parameters, Statistics, Summarise, Sums, lines
from ..tails import Tailed
from ..univariate.columnwise import Continuous
from . import schemes
from .base import Wrapper

_NARROW = 1e-5  # of a tail: in a smaller interval, two tails differ mostly by rounding


@dataclass(frozen=True, repr=False, eq=False)
class Censored(Wrapper):
    """A continuous family of one column, some of whose values are known only as intervals.

    Args:
        family: Gaussian, StudentT, Exponential, Gamma, Lognormal, Weibull, or a SciPy `Custom`.
        lower: A detection limit: a value at or below it means "this or less". A number, one for
            each row, or a column's name.
        upper: Likewise, a value at or above it means "this or more".
        event: For survival times: 1 where the value was seen, and 0 where the row lasted longer.
            One for each row, or a column's name.
        step: The unit to which values were rounded, so that each means ± half of it.
        intervals: Confirms that `lower` and `upper` are the data, whatever other columns there are.

    Cells such as `<0.5` and `>100` need no argument. `ND`, `BDL` and `<LOD` need `lower`.

    If `lower` and `upper` are both given by row and the family names no column, there is no value:
    they are each row's interval, as in a histogram. Equal ends are an exact value, and an empty or
    infinite end is open. A fit refuses if another column looks like a value between such limits.

    A `Mixture` of it takes the family's parameters.
    """

    lower: Any = None
    upper: Any = None
    event: Any = None
    step: float | None = None
    intervals: bool = field(default=False, kw_only=True)

    repeats = True
    width = 3  # the value if it is exact, then the interval; beside an exact value, its limits

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.family, Tailed) or not self.family.has_tails:
            raise DataError(f"Censored needs a continuous distribution, not {self.family!r}")
        self._set(lower=_limit("lower", self.lower), upper=_limit("upper", self.upper))
        self._set(event=row_option("event", self.event))
        if self.step is not None:
            self._set(step=real_number("step", self.step, positive=True))
        if all(type(x) is float for x in (self.lower, self.upper)) and self.lower >= self.upper:
            raise DataError(f"lower, {self.lower:g}, must be below upper, {self.upper:g}")
        if self._intervals and (self.event is not None or self.step):
            raise DataError("event and step are for a column of values; name it with columns=")
        if self.intervals and not self._intervals:
            raise DataError("intervals needs lower and upper by row, and no column of values")

    def options(self) -> dict[str, Any]:
        """`intervals` only guides a fit, so a model file does without it."""
        return {name: value for name, value in super().options().items() if name != "intervals"}

    def _shown(self) -> dict[str, Any]:
        return self.options() | ({"intervals": True} if self.intervals else {})

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(0, 1)]

    @property
    def _intervals(self) -> bool:
        by_row = all(isinstance(end, str | np.ndarray) for end in (self.lower, self.upper))
        return by_row and not self.family.outcomes

    @property
    def start_steps(self) -> int:
        return max(self.family.start_steps, 2)

    def label(self) -> str:
        return f"censored {self.family.label()}"

    def measure(self) -> dict[Any, str]:
        scheme = repr((self.lower, self.upper, self.event, self.step))
        return dict.fromkeys(self.outcomes or [None], scheme)

    # From the user's data.

    @property
    def outcomes(self) -> tuple[Column, ...] | None:
        return (named(self.lower, self.upper) or None) if self._intervals else self.family.outcomes

    @property
    def conditions(self) -> tuple[str, ...]:
        return () if self._intervals else named(self.lower, self.upper, self.event)

    def column_labels(self, d: int) -> list[str]:
        if self._intervals:
            return list(named(self.lower, self.upper) or ["lower", "upper"])
        return super().column_labels(d)

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        if self._intervals:
            return [table.find(name) for name in self.outcomes or ()]
        positions = self.family.positions(table, [*claimed, *self.conditions])
        if len(positions) > 1:
            columns = listed(map(table.column_name, positions))
            raise DataError(f"Censored is for one column; name one of {columns} with columns=")
        return positions

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        self.positions(table, claimed)
        if not self._intervals:
            return super().bound(table, claimed)
        if not self.intervals:
            self._refuse_ignored_values(table.on_host(), claimed)
        return self

    def _refuse_ignored_values(self, table: Table, claimed: Sequence[Any]) -> None:
        ends = self._end(table, "lower", -np.inf), self._end(table, "upper", np.inf)
        others = table.unclaimed([*claimed, *named(self.lower, self.upper)])
        if found := schemes.measured_between(table, others, *ends):
            raise DataError(
                f"{listed(map(table.column_name, found))} may hold values of which lower and upper "
                "are the limits: if so, name it with columns= (-c). If they are each row's "
                "interval, give intervals=True (or -c for each of the two)"
            )

    def value_names(self, table: Table) -> list[str]:
        return [table.column_name(at) for at in self.positions(table)[:1]] or ["the values"]

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        exact, lower, upper = summary.rows.weighty().values.T
        if not np.isnan(exact).all() or (upper - lower < np.inf).any() or self._by_row:
            return self, []
        raise DataError(f"every value in {summary.column_names[0]} is censored: check the limits")

    @property
    def _by_row(self) -> bool:
        return any(isinstance(x, str | np.ndarray) for x in (self.lower, self.upper, self.event))

    def _end(self, table: Table, name: str, default: float) -> Array:
        option = getattr(self, name)
        if option is None or type(option) is float:
            return np.broadcast_to(default if option is None else option, table.n_rows)
        source, position = per_row(table, name, option)
        ends = source.on_host().numbers([position])[:, 0]
        return np.where(np.isnan(ends), default, ends)

    def read(self, table: Table) -> tuple[Array, Array | None]:
        table, positions = table.on_host(), self.positions(table) or [0]
        lower = self._end(table, "lower", -np.inf)
        upper = self._end(table, "upper", np.inf)
        ordered = (lower <= upper) & (lower < np.inf) & (upper > -np.inf)
        table.require(ordered, lower, positions[:1], "the lower end, {}, is not below the upper")
        if self._intervals:
            if not self.outcomes and table.width == 1:
                x = table.numbers([0])[:, 0]
                table.require(~((x < lower) | (x > upper)), x, [0], "{} is outside its interval")
            values = _from_intervals(lower, upper)
        else:
            x, sides, _ = table.bounded(positions[0])
            table.require(
                ~(np.abs(x, dtype=float) > LARGEST), x, positions, "{} is infinite, or too large"
            )
            if sides is not None:
                x = np.where(np.isnan(x) & (sides < 0), lower, x)
                table.require(
                    ~np.isinf(x), x, positions, "the cell has no number: give the limit as lower"
                )
                lower = _written_limits(x, sides < 0, lower)
                upper = -_written_limits(-x, sides > 0, -upper)
            values = self._censored(x, lower, upper)
            if self.event is not None:
                source, position = per_row(table, "event", self.event)
                seen = source.host_numbers([position])[0][:, 0]
                absent = np.isnan(values[:, 2])
                cause = "the event must be 1 (seen) or 0 (censored), not {}"
                source.require((seen == 0) | (seen == 1) | absent, seen, [position], cause)
                values = _lasting(values, seen == 0)
        # The family judges the exact values, and that each interval reaches into its support.
        exact, _, upper = values.T
        judged = np.where(~np.isnan(exact) | (upper == np.inf), exact, upper)
        replace(self.family, columns=[positions[-1]]).read(Overlay(table, positions[-1], judged))
        empty = np.isnan(upper)
        return values, empty if empty.any() else None

    def _censored(self, x: Array, lower: Array, upper: Array) -> Array:
        """The values for recorded numbers and their limits."""
        rounded = (
            x.dtype if x.dtype.kind == "f" else float
        )  # as the limit was, when it was recorded
        below = x <= lower.astype(rounded)
        above = x >= upper.astype(rounded)
        half = (self.step or 0) / 2
        start, stop = lower, upper = lower + half, upper - half
        if half:
            start = np.maximum(x - half, lower)
            stop = np.minimum(x + half, upper)
        values = side_by_side(
            [
                np.where(below | above | (half > 0), np.nan, x),
                np.where(below, -np.inf, np.where(above, upper, start)),
                np.where(below, lower, np.where(above, np.inf, stop)),
            ]
        )
        values[np.isnan(x)] = np.nan
        return values

    def check_values(self, parameters: Parameters, values: Array) -> None:
        if self.dimension(parameters) != 1:
            raise DataError("Censored is for one column, but the parameters have several")

    # EM.

    def _log_probability(self, own: Parameters, lower: Array, upper: Array) -> Array:
        """Of each interval, from the nearer tail, which keeps its digits: (runs, k, n).

        The intervals that are open below come first, and those that are open above last.
        """
        family = cast(Tailed, self.family)
        start = np.count_nonzero(lower == -np.inf)
        stop = np.count_nonzero(upper < np.inf)
        parts = [family.log_tail(own, upper[:start], upper=False)] if start else []
        if stop > start:
            parts.append(self._log_between(own, lower[start:stop], upper[start:stop]))
        if stop < len(lower):
            parts.append(family.log_tail(own, lower[stop:], upper=True))
        return np.concatenate(parts, axis=2) if parts[1:] else parts[0]

    def _log_between(self, own: Parameters, lower: Array, upper: Array) -> Array:
        log_tail = cast(Tailed, self.family).log_tail
        below = log_tail(own, upper, False)
        above = log_tail(own, lower, True)
        rest = np.where(below < above, log_tail(own, lower, False), log_tail(own, upper, True))
        share = -np.expm1(np.fmin(rest - np.minimum(below, above), 0))
        logs = np.minimum(below, above) + np.log(share)
        if not (share < _NARROW).any():
            return logs
        middles = Rows((lower + upper)[:, None] / 2)
        even = np.ones(own["weights"].shape)
        settled = self.family.derive(deepcopy(own) | {"weights": even})
        density = self.family.log_joint(settled, middles.columns)[0][..., : len(lower)]
        return np.where(share < _NARROW, density + np.log(upper - lower), logs)

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        """To the family a censored row is a missing one. Its interval then corrects for that."""
        own, family = self.own(parameters, 0), cast(Tailed, self.family)
        of_exact = self.family.add_log_densities(own, columns[:1], joint)
        rows = np.flatnonzero(np.isnan(columns[0]) & ~np.isnan(columns[1]))
        if not len(rows):
            return lambda shares: [of_exact(shares)]
        ends = columns[1:].take(rows, axis=1)
        numbers, firsts = number_rows(ends.T)
        ends = ends.take(firsts, axis=1)
        order = (np.isinf(ends[1]).view(np.int8) - np.isinf(ends[0])).argsort(kind="stable")
        ends = ends.take(order, axis=1)
        ranks = np.empty(len(order), np.uint32)
        places = np.full((1, joint.shape[2]), len(order), np.uint32)  # the place of a gap
        ranks[order] = np.arange(len(order))
        places[0, rows] = ranks.take(numbers)
        logs = np.ascontiguousarray(self._log_probability(own, *ends))
        kernels.linear.add_entries(places, lines(logs)[:, None], lines(joint))

        def summarise(shares: Array) -> Sums:
            merged = np.empty(logs.shape)
            kernels.linear.tally(places, lines(shares), lines(merged)[:, None])
            slopes = newton.differences(
                lambda moved: self._log_probability(moved, *ends),
                family.ranges,
                own,
                family.units(own),
                logs,
                merged,
                curved=self.family.start_steps > 1,
            )
            implied = family.implied(own, merged.sum(axis=2)[..., None], *slopes)
            return [[a + b for a, b in zip(of_exact(shares), implied, strict=True)]]

        return summarise

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        return super().m_step(parameters, statistics, fixed, None)

    def row_cost(self, parameters: Parameters) -> int:
        return super().row_cost(parameters) + 150 * parameters["weights"].size

    def pseudo_rows(self, summary: DataSummary) -> Array:
        x = self.family.pseudo_rows(summary.of(Rows(stand_ins(summary.sample))))[:, 0]
        return _from_intervals(x, x)

    # Judging a fit.

    def _flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> list[Array]:
        own = self.own(parameters, 0)
        if np.isnan(summary.sample[:, 0]).all():  # no probability exceeds one
            return [np.zeros(own["weights"].shape, int)]
        return super()._flaws(parameters, summary, bounded)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        notes = self._of_limits(parameters, summary)
        if isinstance(self.family, Continuous):
            return notes + super().concerns(parameters, summary)
        if "dfs" in self.family.estimated:  # far rows are what a t's tails are for
            return notes
        return notes + wild.in_columns(summary.rows.values[:, :1], summary, positive=False)

    def _of_limits(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        rows = summary.rows.weighty()
        exact = ~np.isnan(rows.values[:, 0])
        if exact.all() and isinstance(self.lower, str) and isinstance(self.upper, str):
            hint = "If lower and upper are each row's interval, name no column of values."
            return [] if self._intervals else [f"No value reaches its limits. {hint}"]
        if exact.all() and self.event is None:
            return ["No value is censored: check the limits, or give lower, upper, event or step."]
        own = summary.sample
        own = own[~np.isnan(own[:, 0]) | (own[:, 2] - own[:, 1] < np.inf)]
        if self._by_row or not len(own):
            return []
        seen = self.expect(parameters, Rows(own)).counts[0] * summary.count / len(summary.sample)
        hidden = np.flatnonzero(
            seen < np.minimum(3, 0.1 * parameters["weights"][0] * summary.count)
        )
        return [
            f"Component {component} lies almost wholly beyond a limit, so the data gives its "
            "weight but not its place or spread. Use fewer components, or fix its parameters."
            for component in hidden.tolist()
        ]

    # Starting, and making rows.

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return super().neutral(Rows(stand_ins(rows.values), rows.weights), k)

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return super().guess(blank, stand_ins(columns.T).T, shares)

    def features(self, values: Array) -> Array:
        return super().features(stand_ins(values))

    def template(self, given: Table | None, n: int) -> Array:
        values = np.tile([0, -np.inf, np.inf], (n, 1))  # exact, with their limits
        for column, name in (1, "lower"), (2, "upper"):
            if type(getattr(self, name)) is float:
                values[:, column] = getattr(self, name)
            elif given and not self._intervals:
                values[:, column] = self._end(given, name, values[0, column])
        return values

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        """Rows are censored as they were: at the same limits, or into the same bins."""
        x = super().draw(parameters, labels, values, rng)[:, 0]
        exact, lower, upper = values.T
        seen = ~np.isnan(exact)
        if self._intervals and schemes.are_bins(lower[~seen], upper[~seen]):
            return _from_intervals(*np.where(seen, x, schemes.binned(x, lower, upper)))
        left = ~seen & np.isinf(lower)
        right = ~seen & np.isinf(upper)
        half = (self.step or 0) / 2
        low = np.select([seen, left], [lower, upper - half], -np.inf)
        high = np.select([seen, right], [upper, lower + half], np.inf)
        # Only an exact value keeps its limits, and an event never shows when follow-up would end.
        with np.errstate(invalid="ignore"):
            places = np.select([seen, left, right], [exact, low, high], (lower + upper) / 2)
        hidden = ~seen | self._intervals
        later = schemes.next_limits(places, right, rng)
        high = np.where(hidden | (self.event is not None), np.minimum(high, later), high)
        low = np.where(hidden, np.maximum(low, -schemes.next_limits(-places, left, rng)), low)
        if self._intervals:
            return _from_intervals(*schemes.inspected(x, values, low, high, rng))
        low = np.fmax(low, self.lower) if type(self.lower) is float else low
        high = np.fmin(high, self.upper) if type(self.upper) is float else high
        return self._censored((x / self.step).round() * self.step if self.step else x, low, high)

    def gaps(self, values: Array) -> Array:
        return np.isnan(values[:, 2:]).repeat(3, axis=1)

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        x = super().fill(parameters, block, proba)[:, 0]
        return _from_intervals(x, x)

    def written(self, values: Array) -> list[Array]:
        exact, lower, upper = values.T
        if self._intervals:
            return [np.where(np.isnan(exact), end, exact) for end in (lower, upper)]
        half = (self.step or 0) / 2
        with np.errstate(invalid="ignore"):
            ends = np.isinf(lower), np.isinf(upper)
            x = np.select(ends, [upper - half, lower + half], (lower + upper) / 2)
        x = np.fmin(x, self.lower, out=x, where=ends[0]) if type(self.lower) is float else x
        x = np.fmax(x, self.upper, out=x, where=ends[1]) if type(self.upper) is float else x
        return [np.where(np.isnan(exact), x, exact)]

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        """Nothing ends a drawn life early."""
        return {name: np.ones(n, int) for name in named(self.event)}


def _limit(name: str, given: Any) -> Any:
    if isinstance(given, numbers.Real):
        unlimited = given == (np.inf if name == "upper" else -np.inf)
        return None if unlimited else finite_array(name, given).item()
    limits = row_option(name, given)
    return limits.astype(float) if isinstance(limits, np.ndarray) else limits


def _written_limits(x: Array, below: Array, given: Array) -> Array:
    """Each row's lower limit: its own number if it is `below` that, or else the next under it."""
    limits = np.r_[-np.inf, np.unique(x[below])]
    return np.maximum(given, np.where(below, x, limits[(limits.searchsorted(x) - 1).clip(0)]))


def _from_intervals(lower: Array, upper: Array) -> Array:
    exact = lower == upper
    ends = [np.where(exact, -np.inf, lower), np.where(exact, np.inf, upper)]
    values = side_by_side([np.where(exact, lower, np.nan), *ends])
    values[np.isinf(lower) & np.isinf(upper)] = np.nan
    return values


def _lasting(values: Array, censored: Array) -> Array:
    """Rows that outlasted their recorded time."""
    exact, lower, upper = values.T
    censored = censored & ~np.isnan(upper)
    lower[censored] = np.where(np.isnan(exact), np.where(np.isinf(lower), upper, lower), exact)[
        censored
    ]
    exact[censored], upper[censored] = np.nan, np.inf
    return values


@np.errstate(invalid="ignore")
def stand_ins(values: Array) -> Array:
    """A plausible number (n, 1) for each row, for starts. Equal intervals get different ones."""
    exact, lower, upper = values.T
    ends = np.where(np.isnan(exact), np.where(np.isinf(upper), lower, upper), exact)
    present = ends[~np.isnan(ends)]
    spread = (present.std() if len(present) else 0) or 1.0
    lower = np.where(np.isinf(lower), upper - spread, lower)
    lower = np.maximum(lower, 0) if (present > 0).all() else lower
    upper = np.where(np.isinf(upper), lower + spread, upper)
    places = 0.1 + 0.8 * ((np.arange(len(values)) + 1) * 0.6180339887 % 1)
    return np.where(exact == exact, exact, lower + places * (upper - lower))[:, None]
