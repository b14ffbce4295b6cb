"""A family for the logarithm, logit or power of some of its columns."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, finite_array, listed, real_number
from ...data import Column, DataSummary, Rows, Table
from ...data.roles.base import Claimed
from ...data.roles.censoring import Censoring
from ...data.roles.scales import BOX_COX, LOG, LOGIT, Rescaled, Transformation
from .. import newton
from ..base import LEARNT
from ..conditioning import conditional
from ..constraints import Constraint, Quantity, Shared
from ..pieces import POWERS, Piece, pieces
from ..protocols import Conditionable, Distributed, Known, Part
from ..state import Parameters, Q, State, Statistics, Summarise, Sums, Update
from .base import Composite, Wrapper, prefixed

Given = Mapping[Any, Transformation] | Sequence[Transformation] | str | float

_MOST_REDRAWS = 200
_MOST_OUTSIDE = 0.05  # of a column's mass, beyond which a power is a poor description


@dataclass(frozen=True)
class _Powers(Shared):
    of: Sequence[str] = ()  # the columns

    def show(self, x: Array) -> Array:
        return x[0]

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        return super().quantities(name, list(self.of), x)


@dataclass(frozen=True, repr=False, eq=False)
class Transformed(Wrapper, Conditionable):
    """A family for skewed columns, which it models on another scale.

    Densities, samples, quantiles and cutoffs are in the data's own units. The family's parameters,
    such as `means` and `sds`, are on the transformed scale.

    Args:
        family: One for real numbers, such as `Gaussian()`.
        transforms: By column, "log", "logit", "box-cox" (whose power is estimated) or a number p
            for (x^p − 1) / p, as in `{"income": "log"}`. Other columns stay as they are. One
            transform alone serves every column. A pair (p, s) is the power p of x + s.
        centres: Set by `fit`: the mean of ln x in each "box-cox" column. Its scale is then
            c + ((x / e^c)^p − 1) / p, which keeps its digits whatever the unit of x.

    A `Mixture` of it takes the family's parameters, and `powers`: one for each "box-cox" column.
    """

    transforms: Given = field()
    centres: tuple[float, ...] = field(default=(), kw_only=True, metadata=LEARNT)

    def __new__(cls, family: object = None, transforms: Given = (), **options: Any) -> Any:
        """Around a product or a wrapper, it goes to the families inside."""
        if not isinstance(family, Composite) or isinstance(family, Transformed):
            return super().__new__(cls)
        if isinstance(family.role, Censoring):
            raise DataError("Transformed takes no censored values; use Censored(Lognormal())")
        family = replace(family, **options)
        if not family.parts[1:]:
            return family.with_parts([cls(family.parts[0], transforms)])
        if not isinstance(transforms, Mapping):
            raise DataError("for a Product, give the transforms by column")
        left, parts = dict(transforms), []
        for part in family.parts:
            mine = {
                column: left.pop(column) for column in part.role.outcomes or () if column in left
            }
            parts.append(cls(part, mine) if mine else part)
        if left and len(unnamed := [at for at, p in enumerate(parts) if not p.role.outcomes]) != 1:
            raise DataError(f"no part of the Product names the column {next(iter(left))!r}")
        if left:
            parts[unnamed[0]] = cls(parts[unnamed[0]], left)
        return family.with_parts(parts)

    def __post_init__(self) -> None:
        super().__post_init__()
        role, given = self.family.role, self.transforms
        if not isinstance(self.family, Distributed) or role.discrete or role.period < np.inf:
            hint = "; write log(y) in its formula" if role.designs else ""
            raise DataError(f"Transformed is for measurements, not a {self.family.label()}{hint}")
        if isinstance(given, Mapping):
            self._set(transforms={column: _checked(one) for column, one in given.items()})
        elif isinstance(given, list | tuple):
            self._set(transforms=tuple(map(_checked, given)))
        else:
            self._set(transforms=_checked(given) or {})
        self._set(centres=tuple(finite_array("centres", c).item() for c in self.centres))

    def __repr__(self) -> str:
        shown, columns = self.transforms, self.family.role.outcomes
        if isinstance(shown, tuple) and columns:
            shown = {c: one for c, one in zip(columns, shown, strict=False) if one is not None}
        return f"Transformed({self.family!r}, {shown!r})"

    def label(self) -> str:
        return f"transformed {self.family.label()}"

    @cached_property
    def role(self) -> Rescaled:
        resolved = self.transforms if isinstance(self.transforms, tuple) else ()
        return Rescaled((self.family.role,), resolved, self.centres)

    @cached_property
    def _estimated(self) -> list[int]:
        """The columns whose power is a parameter."""
        return [j for j, given in enumerate(self.role.transformations) if given == BOX_COX]

    @cached_property
    def _powers(self) -> dict[str, _Powers]:
        labels = self.role.labels(len(self.role.transformations))
        powers = _Powers(least=-5, most=5, of=[labels[j] for j in self._estimated])
        return {POWERS: powers} if self._estimated else {}

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        return prefixed([self.family.constraints]) | self._powers

    def _resolved(self, columns: Sequence[Column], given: Given) -> Self:
        """With one entry of `transforms` for each of these columns, in order."""
        if isinstance(given, Mapping):
            if unknown := [column for column in given if column not in columns]:
                raise DataError(f"{unknown[0]!r} is not among the modelled {listed(columns)}")
            given = [given.get(column) for column in columns]
        each = [given] * len(columns) if isinstance(given, str | float) else given
        if len(each) != len(columns):
            raise DataError(f"there are transforms for {len(each)} columns, not {len(columns)}")
        return replace(self, transforms=each)

    def bind(self, table: Table, claimed: Claimed) -> Self:
        positions, given = self.role.positions(table, claimed), self.transforms
        keys = list(map(table.key, positions))
        if isinstance(given, Mapping):
            find = table.locate if table.names else lambda one: [table.find(*one)]
            given = {table.key(at): one for key, one in given.items() for at in find([key])}
        resolved = self._resolved(keys, given)
        return resolved.with_parts(
            [self.family.bind(resolved.role.view(table, positions), claimed)]
        )

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        refined, notes = super().refine(summary, rivals)
        if self._estimated and refined.family.role.redundant:
            raise DataError(f"no power can be estimated beside redundant columns. {notes[0]}")
        if self._estimated and not self.centres:
            means = summary.rows.moments(full=False)[0]
            refined = replace(refined, centres=tuple(means[self._estimated].round(2)))
        return refined, notes

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        family, parameters = self.family.parse({n: a for n, a in given.items() if n != POWERS})
        columns = Piece(family, State(parameters, {}, {})).columns
        keys = list(self.transforms) if isinstance(self.transforms, Mapping) else []
        if not family.role.outcomes and list(map(type, keys)) == [str] * len(columns):
            family, columns = replace(family, columns=keys), keys
        parsed, parameters = self.with_parts([family]), prefixed([parameters])
        parsed = parsed._resolved(columns, self.transforms)
        m, k = len(parsed._estimated), next(iter(parameters.values())).shape[1]
        powers = finite_array(POWERS, given[POWERS]) if POWERS in given else np.empty(0)
        if powers.size != m:
            raise DataError(f"powers must have one number for each of the {m} box-cox columns")
        if m:
            parameters[POWERS] = np.tile(powers.ravel(), (1, k, 1))
        return replace(parsed, centres=parsed.centres or (0.0,) * m), parameters

    # EM.

    def _powered(self, columns: Array, powers: Array) -> tuple[Array, Array]:
        """The values on the scale of one run's parameters, and each row's log-Jacobian of that."""
        columns, logs = np.array(columns, float), np.zeros(columns.shape[1])
        for j, scale in self.role.estimated(powers).items():
            logs += scale.power * np.nan_to_num(columns[j] - scale.centre)
            columns[j] = scale.of_logs(columns[j])
        return columns, logs

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """ln p(x) = ln f(y) + ln dy/dx."""
        joint += self.role.log_jacobian(columns)
        if not self._estimated:
            return super().add_log_densities(state, columns, joint)
        each = [
            self._add_run(state.of_runs(run), columns, joint[run])
            for run in (slice(r, r + 1) for r in range(len(joint)))
        ]
        return lambda r: (
            Statistics.joined([one(r[at : at + 1]) for at, one in enumerate(each)]).sums
        )

    def _add_run(self, state: State, columns: Array, joint: Array) -> Any:
        """Each run has its own powers, and so its own values. Their slopes come by differences."""
        inner, powers = self.part_state(state, 0), state[POWERS][0, 0]

        def densities(moved: Array) -> tuple[Array, Summarise]:
            (values, logs), found = self._powered(columns, moved), np.zeros(joint.shape)
            summarise = self.family.add_log_densities(inner, values, found)
            return found + logs, summarise

        here, of_family = densities(powers)
        joint += here

        def summarise(r: Array) -> Statistics:
            sums, h = of_family(r), newton.STEP_SIZE
            up, down = (
                np.stack([(r * (densities(powers + step)[0] - here)).sum(2) for step in steps], 2)
                for steps in (h * np.eye(len(powers)), -h * np.eye(len(powers)))
            )
            slopes = [sums, (up - down) / (2 * h), -(up + down) / h**2]
            return Statistics(np.zeros(1), np.zeros(1), slopes)

        return summarise

    def m_step(self, state: State, q: Q) -> Update:
        """The family's own step, and one of Newton's for each power (Lange 1995)."""
        update = super().m_step(state, q)
        if self._estimated:
            shape = state[POWERS].shape
            slope, bend = (np.broadcast_to(s.sum(1, keepdims=True), shape) for s in q.sums[1:])
            slopes = slope[..., None], bend[..., None, None]
            update |= newton.step(self._powers, state, *slopes, q.fixed, trusted=0)
        return update

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        score = super().score(state, q, stepped)
        return score | {POWERS: q.sums[1]} if self._estimated else score

    def recentred(self, q: Q) -> Sums:
        of_powers = [0 * q.sums[1], q.sums[2]] if self._estimated else []
        return [*super().recentred(q), *of_powers]

    def row_cost(self, state: State) -> int:
        return super().row_cost(state) * (1 + 3 * len(self._estimated))

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        shape = *responsibilities.shape[:2], len(self._estimated)
        logarithms = {name: np.zeros(shape) for name in self._powers}
        return super().initialize(columns, responsibilities) | logarithms

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        notes, [piece] = super().concerns(state, summary), pieces(self, state)
        assert isinstance(self.family, Distributed)
        for j, (name, scale) in enumerate(
            zip(self.role.labels(len(piece.scales)), piece.scales, strict=True)
        ):
            if scale and scale.power:
                inside = np.diff(
                    self.family.marginal(piece.state, j).cdf(np.c_[list(scale.ends)]), axis=0
                )
                if (lost := (1 - inside[0]) @ state["weights"][0]) > _MOST_OUTSIDE:
                    notes.append(
                        f"The power {scale.power:.2g} cannot give {lost:.0%} of what the model has "
                        f"for {name}, so its density adds to less than 1. Use the logarithm."
                    )
        return notes

    # Making rows.

    def _unpowered(self, state: State, values: Array) -> Array:
        for j, scale in self.role.estimated(state[POWERS][0, 0]).items() if self._estimated else ():
            values[:, j] = scale.to_logs(values[:, j])
        return values

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        """A power gives only part of the real line, so a draw outside it is made again."""
        drawn, rows = (
            self._unpowered(state, super().draw(state, labels, values, rng)),
            np.arange(len(labels)),
        )
        for _ in range(_MOST_REDRAWS):
            outside = np.zeros(len(rows), bool)
            for place, scale in self.role.stored:
                outside |= np.isinf(scale.to_logs(drawn[rows, place]))
            if not len(rows := rows[outside]):
                return drawn
            drawn[rows] = self._unpowered(
                state, super().draw(state, labels[rows], values[rows], rng)
            )
        raise DataError("a component lies outside the values that its power can give")

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """The expected value on the transformed scale: for a logarithm, the geometric mean."""
        if self._estimated:
            block = Rows(self._powered(block.values.T, state[POWERS][0, 0])[0].T)
        return self._unpowered(state, super().impute(state, block, responsibilities))

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        powers = state[POWERS][0, 0] if self._estimated else None
        cells = dict(known.cells)
        for column, scale in zip(columns, self.role.scales(powers), strict=True):
            if scale and column in cells:
                cells[column] = float(scale.forward(np.asarray(cells[column], float)))
        family, parameters = conditional(
            self.family, self.part_state(state, 0), wanted, Known(cells)
        )
        kept = list(map(columns.index, wanted))
        transforms = [self.role.transformations[j] for j in kept]
        if all(given is None for given in transforms):
            return family, parameters
        places = [self._estimated.index(j) for j in kept if j in self._estimated]
        parameters = prefixed([{name: parameters[name] for name in family.constraints}])
        parameters |= {POWERS: state[POWERS][..., places]} if places else {}
        centres = tuple(self.centres[place] for place in places)
        return replace(self, family=family, transforms=transforms, centres=centres), parameters


def _checked(given: object) -> Transformation:
    if isinstance(given, list | tuple) and len(given) == 2:
        return finite_array("a power", given[0]).item(), real_number(
            "a shift", given[1], positive=True
        )
    if isinstance(given, numbers.Real) and not isinstance(given, bool):
        return finite_array("a power", given).item() or LOG
    name = str(given).lower().replace("boxcox", BOX_COX).replace("_", "-")
    if given is not None and name not in (LOG, LOGIT, BOX_COX):
        raise DataError(f'a transform is "log", "logit", "box-cox" or a power, not {given!r}')
    return None if given is None else name
