"""Values that are known only to lie in an interval (McLachlan and Jones 1988)."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ... import kernels
from ..._utils import Array, DataError, finite_array, real_number
from ...data import DataSummary, Rows, Table, number_rows
from ...data.roles.base import Claimed
from ...data.roles.censoring import ENDS, Censoring
from ...data.roles.counts import PerRow, row_option
from ...data.roles.zeros import WithZeros
from .. import wild
from ..base import log_joint
from ..elliptical.gaussian import Gaussian
from ..state import Parameters, Q, State, Summarise, Sums, lines
from ..tails import Censorable, Intervals
from .conditioning import OfOneColumn

_NARROW = 1e-5  # of a tail: in a smaller interval, two tails differ mostly by rounding


@dataclass(frozen=True, repr=False, eq=False)
class Censored(OfOneColumn):
    """A family of one column, some of whose values are known only as intervals.

    Args:
        family: One of real values or of counts, a `Regression`, or a SciPy `Custom`.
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
    For counts, an interval includes its ends, and an event of 0 means "at least so many".
    A `Mixture` of it takes the family's parameters.
    """

    lower: PerRow = None
    upper: PerRow = None
    event: PerRow = None
    step: float | None = None
    intervals: bool | None = field(default=None, kw_only=True, metadata={"unsaved": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.family.role, WithZeros):
            raise DataError("the zeros go outside: write ZeroInflated(Censored(...))")
        if not isinstance(self.family, Censorable) or not self.family.has_tails:
            raise DataError(f"Censored needs a distribution with known tails, not {self.family!r}")
        if any(design.transformed for design in self.family.role.designs):
            raise DataError("Censored needs a plain response: transform the column and its limits")
        self._set(lower=_limit("lower", self.lower), upper=_limit("upper", self.upper))
        self._set(event=row_option("event", self.event), intervals=bool(self.intervals) or None)
        if self.step is not None:
            self._set(step=real_number("step", self.step, positive=True))
        if type(self.lower) is float and type(self.upper) is float and self.lower >= self.upper:
            raise DataError(f"lower, {self.lower:g}, must be below upper, {self.upper:g}")
        if self.step and self.role.discrete:
            raise DataError("step is for real values; give grouped counts as intervals")
        if self.role.is_intervals and (self.event is not None or self.step):
            raise DataError("event and step are for a column of values; name it with columns=")
        if self.intervals and not self.role.is_intervals:
            raise DataError("intervals needs lower and upper by row, and no column of values")

    @cached_property
    def role(self) -> Censoring:
        return Censoring((self.family.role,), self.lower, self.upper, self.event, self.step)

    @property
    def start_steps(self) -> int:
        return max(self.family.start_steps, 2)

    def label(self) -> str:
        return f"censored {self.family.label()}"

    def bind(self, table: Table, claimed: Claimed) -> Self:
        if not self.role.is_intervals:
            return super().bind(table, claimed)
        if not self.intervals:
            self.role.refuse_ignored_values(table.on_host(), claimed)
        return self

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        exact, lower, upper = summary.rows.weighty().values[:, ENDS].T
        if np.isnan(exact).all() and not (upper - lower < np.inf).any() and not self.role.by_row:
            name = summary.column_names[0]
            raise DataError(f"every value in {name} is censored: check the limits")
        for design in self.role.designs:
            plausible = self.role.stand_ins(summary.rows.values)
            design.require_rank(replace(summary.rows, values=plausible))
        return self, []

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        family, parameters = super().parse(given)
        if (family.role.dimension or next(iter(parameters.values())).shape[2]) != 1:
            raise DataError("Censored is for one column, but the parameters have several")
        return family, parameters

    # EM.

    def _log_probability(self, parameters: Parameters, columns: Array) -> Array:
        """Of each interval, from the nearer tail, which keeps its digits: (runs, k, n).

        The intervals that are open below come first, and those that are open above last.
        """
        log_tail = cast(Censorable, self.family).log_tail
        given, (lower, upper) = columns[:-2], columns[-2:]
        start, stop = np.count_nonzero(lower == -np.inf), np.count_nonzero(upper < np.inf)
        parts = [log_tail(parameters, upper[:start], given[:, :start], False)] if start else []
        if stop > start:
            parts.append(self._log_between(parameters, columns[:, start:stop]))
        if stop < len(lower):
            parts.append(log_tail(parameters, lower[stop:], given[:, stop:], True))
        return np.concatenate(parts, axis=2) if parts[1:] else parts[0]

    def _log_between(self, parameters: Parameters, columns: Array) -> Array:
        def tail(x: Array, upper: bool) -> Array:
            return cast(Censorable, self.family).log_tail(parameters, x, columns[:-2], upper)

        lower, upper = columns[-2:]
        below, above = tail(upper, False), tail(lower, True)
        rest = np.where(below < above, tail(lower, False), tail(upper, True))
        fraction = -np.expm1(np.fmin(rest - np.minimum(below, above), 0))
        logs = np.minimum(below, above) + np.log(fraction)
        if self.role.discrete or self.role.designs or not (fraction < _NARROW).any():
            return logs
        even = {n: a.copy() for n, a in parameters.items()} | {"weights": np.ones(logs.shape[:2])}
        middles = Rows((lower + upper)[:, None] / 2).columns
        density = log_joint(self.family, self.family.derive(even), middles)[..., : len(lower)]
        return np.where(fraction < _NARROW, density + np.log(upper - lower), logs)

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """To the family a censored row is a missing one. Its interval then corrects for that."""
        inner = self.part_state(state, 0)
        of_exact = self.family.add_log_densities(inner, columns[:-2], joint)
        rows = np.flatnonzero(np.isnan(columns[0]) & ~np.isnan(columns[-1]))
        if not len(rows):
            return lambda responsibilities: [of_exact(responsibilities)]
        distinct = columns[1:].take(rows, axis=1)
        numbers, firsts = number_rows(distinct.T)
        distinct = distinct.take(firsts, axis=1)
        open_sides = np.isinf(distinct[-1]).view(np.int8) - np.isinf(distinct[-2])
        order = open_sides.argsort(kind="stable")
        distinct, ranks = distinct.take(order, axis=1), np.empty(len(order), np.uint32)
        places = np.full((1, joint.shape[2]), len(order), np.uint32)  # that of a row with none
        ranks[order] = np.arange(len(order))
        places[0, rows] = ranks.take(numbers)
        logs = np.ascontiguousarray(self._log_probability(inner, distinct))
        kernels.linear.add_entries(places, lines(logs)[:, None], lines(joint))

        def summarise(responsibilities: Array) -> Sums:
            merged = np.empty(logs.shape)
            kernels.linear.tally(places, lines(responsibilities), lines(merged)[:, None])
            intervals = Intervals(
                distinct, lambda p: self._log_probability(p, distinct), logs, merged
            )
            censored = cast(Censorable, self.family).censored_sums(inner, intervals)
            return [[a + b for a, b in zip(of_exact(responsibilities), censored, strict=True)]]

        return summarise

    def part_q(self, q: Q, place: int) -> Q:
        """The sums of censored rows can only be taken about the present parameters."""
        return super().part_q(q._replace(repeat=None), place)

    def row_cost(self, state: State) -> int:
        return super().row_cost(state) + 150 * state["weights"].size

    def pseudo_rows(self, summary: DataSummary) -> Array:
        plausible = summary.of(Rows(self.role.stand_ins(summary.sample)))
        return self.role.exactly(self.family.pseudo_rows(plausible))

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        plausible = self.role.exactly(self.role.stand_ins(columns.T))
        return super().initialize(plausible.T, responsibilities)

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        notes = self._of_limits(state, summary)
        if isinstance(self.family, Gaussian):  # whose test measures the bulk, which limits cut off
            return notes + wild.in_columns(summary.rows.values[:, :1], summary, positive=False)
        return notes + super().concerns(state, summary)

    def _of_limits(self, state: State, summary: DataSummary) -> list[str]:
        uncensored = not np.isnan(summary.rows.weighty().values[:, 0]).any()
        if uncensored and isinstance(self.lower, str) and isinstance(self.upper, str):
            hint = "If lower and upper are each row's interval, name no column of values."
            return [] if self.role.is_intervals else [f"No value reaches its limits. {hint}"]
        if uncensored and self.event is None:
            return ["No value is censored: check the limits, or give lower, upper, event or step."]
        sample = summary.sample
        inside = Rows(sample[~np.isnan(sample[:, 0]) | (sample[:, -1] - sample[:, -2] < np.inf)])
        if self.role.by_row or not len(inside):
            return []
        with np.errstate(all="ignore"):
            joint = log_joint(self, state, inside.columns)
        [seen] = kernels.tiles.respond_block(joint, len(inside), *inside.weights_and_labels())[1]
        few = np.minimum(3, 0.1 * state["weights"][0] * summary.count)
        return [
            f"Component {component} lies almost wholly beyond a limit, so the data gives its "
            "weight but not its place or spread. Use fewer components, or fix its parameters."
            for component in np.flatnonzero(seen * summary.count / len(sample) < few).tolist()
        ]

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        return self.role.like(values, super().draw(state, labels, values, rng), rng)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        return self.role.exactly(super().impute(state, block, responsibilities))


def _limit(name: str, given: PerRow) -> PerRow:
    if isinstance(given, numbers.Real):
        unlimited = given == (np.inf if name == "upper" else -np.inf)
        return None if unlimited else finite_array(name, given).item()
    limits = row_option(name, given)
    return limits.astype(float) if isinstance(limits, np.ndarray) else limits
