"""Families made of families: each part takes some of the values and has its own parameters."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, listed, side_by_side
from ...data import DataSummary, Rows, Table
from ...data.roles.base import Claimed
from ...data.roles.joined import Joined, WithCovariates
from ..base import Family
from ..constraints import Attribute, Constraint
from ..state import Parameters, Q, State, Summarise, Sums, Update

Value = TypeVar("Value")


class Composite(Family):
    """The parts' densities multiply. A part's parameters begin with its place, as in "1/rates"."""

    @property
    @abstractmethod
    def parts(self) -> tuple[Family, ...]: ...

    @abstractmethod
    def with_parts(self, parts: Iterable[Family]) -> Self: ...

    @property
    @abstractmethod
    def role(self) -> Joined: ...

    @property
    def extras(self) -> tuple[str, ...]:
        """The names of any components of another kind, which follow the k."""
        return ()

    def part_state(self, state: State, place: int) -> State:
        """A part's state, as it would hold it alone."""
        derived, floored = _within(state.derived, place), _within(state.floored, place)
        return State(self._part_parameters(state, place), derived, floored)

    def _part_parameters(self, parameters: Parameters, place: int) -> Parameters:
        return _within(parameters, place) | {"weights": parameters["weights"]}

    def part_q(self, q: Q, place: int) -> Q:
        def repeat(derived: Parameters) -> Q:
            assert q.repeat
            return self.part_q(q.repeat({f"{place}/{n}": a for n, a in derived.items()}), place)

        fixed, prior = q.fixed and _within(q.fixed, place), q.prior and _within(q.prior, place)
        return Q(q.counts, q.sums[place], fixed, prior, repeat if q.repeat else None)

    def _each(self, state: State) -> Iterator[tuple[Family, State, slice]]:
        for place, (part, span) in enumerate(zip(self.parts, self.role.spans, strict=True)):
            yield part, self.part_state(state, place), span

    def _spans(self) -> Iterator[tuple[Family, slice]]:
        return zip(self.parts, self.role.spans, strict=True)

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        return prefixed(part.constraints for part in self.parts)

    def bind(self, table: Table, claimed: Claimed) -> Self:
        claimed = [*claimed, *self.role.conditions]
        bound = self.with_parts(part.bind(table, claimed) for part in self.parts)
        bound.role.positions(table, claimed)  # which may refuse them
        return bound

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        refined = [
            part.refine(summary.part(span), [rival.parts[place] for rival in rivals])
            for place, (part, span) in enumerate(self._spans())
        ]
        if all(new is old for (new, _), old in zip(refined, self.parts, strict=True)):
            return self, []
        notes = [note for _, notes in refined for note in notes]
        return self.with_parts(part for part, _ in refined), notes

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        names = public_names([attributes(part) for part in self.parts])
        if unknown := [name for name in given if name not in names]:
            raise DataError(f"this mixture takes {listed(attributes(self))}, not {listed(unknown)}")
        parsed = [
            part.parse({names[n][1]: value for n, value in given.items() if names[n][0] == place})
            for place, part in enumerate(self.parts)
        ]
        parameters = prefixed(arrays for _, arrays in parsed)
        if len(counts := {array.shape[1] for array in parameters.values()}) > 1:
            raise DataError(f"the parameters are for {listed(sorted(counts))} components at once")
        return self.with_parts(part for part, _ in parsed), parameters

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        each = [part.add_log_densities(s, columns[at], joint) for part, s, at in self._each(state)]
        return lambda responsibilities: [summarise(responsibilities) for summarise in each]

    def m_step(self, state: State, q: Q) -> Update:
        """Q is the sum of the parts', so each takes its own M-step."""
        return prefixed(
            part.m_step(self.part_state(state, place), self.part_q(q, place))
            for place, part in enumerate(self.parts)
        )

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        return prefixed(
            part.score(part_state, self.part_q(q, at), stepped and _within(stepped, at))
            for at, (part, part_state, _) in enumerate(self._each(state))
        )

    def derive(self, parameters: Parameters) -> State:
        each = [p.derive(self._part_parameters(parameters, at)) for at, p in enumerate(self.parts)]
        for state in each:
            del state["weights"]
        derived, floored = prefixed(s.derived for s in each), prefixed(s.floored for s in each)
        return State(parameters | prefixed(each), derived, floored)

    def recentred(self, q: Q) -> Sums:
        return [part.recentred(self.part_q(q, place)) for place, part in enumerate(self.parts)]

    def row_cost(self, state: State) -> int:
        return sum(part.row_cost(part_state) for part, part_state, _ in self._each(state))

    def pseudo_rows(self, summary: DataSummary) -> Array:
        return side_by_side(cycled([p.pseudo_rows(summary.part(at)) for p, at in self._spans()]))

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        return prefixed(p.initialize(columns[span], responsibilities) for p, span in self._spans())

    @property
    def start_steps(self) -> int:
        return max(part.start_steps for part in self.parts)

    def location(self, state: State) -> Array:
        return np.concatenate([part.location(s) for part, s, _ in self._each(state)], axis=2)

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        each = (part.concerns(s, summary.part(span)) for part, s, span in self._each(state))
        return [note for notes in each for note in notes]

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        parts = self._each(state)
        return side_by_side([part.draw(s, labels, values[:, at], rng) for part, s, at in parts])

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        parts = self._each(state)
        return side_by_side([p.impute(s, block.part(at), responsibilities) for p, s, at in parts])


@dataclass(frozen=True, repr=False, eq=False)
class Wrapper(Composite):
    """One family, changed in some way. `columns` are passed on to it."""

    family: Family = field()

    def __post_init__(self) -> None:
        if not isinstance(self.family, Family):
            name = type(self).__name__
            raise DataError(f"{name} needs a family such as mixfit.Gaussian(), not {self.family!r}")
        if self.columns is not None:
            if self.family.role.outcomes:
                raise DataError("give columns to the inner family or to the outer, not to both")
            self._set(family=replace(self.family, columns=self.columns), columns=None)
        super().__post_init__()

    @property
    def parts(self) -> tuple[Family, ...]:
        return (self.family,)

    def with_parts(self, parts: Iterable[Family]) -> Self:
        [family] = parts
        return replace(self, family=family)


def prefixed(parts: Iterable[Mapping[str, Value]]) -> dict[str, Value]:
    return {f"{at}/{name}": value for at, part in enumerate(parts) for name, value in part.items()}


def _within(whole: Mapping[str, Array], place: int) -> Parameters:
    """One part of what `prefixed` made."""
    prefix = f"{place}/"
    return {name[len(prefix) :]: a for name, a in whole.items() if name.startswith(prefix)}


def cycled(parts: Sequence[Array]) -> list[Array]:
    """Each part's rows, repeated until they are equally many and each about equally often."""
    sizes = [len(rows) for rows in parts]
    count = min(np.lcm.reduce(sizes, dtype=object), 20 * max(sizes))
    return [rows[np.arange(count) % len(rows)] for rows in parts]


def parts_of(family: Family) -> tuple[Family, ...]:
    return family.parts if isinstance(family, Composite) else ()


def factors_of(family: Family) -> tuple[Family, ...]:
    """A product's parts. Any other family is its own one factor."""
    return parts_of(family) if type(family.role) is Joined else (family,)


def extras_of(family: Family) -> tuple[str, ...]:
    return family.extras if isinstance(family, Composite) else ()


def require_inner(family: Family, outer: Family) -> None:
    """An extra component and covariates both act on the weights, which a part does not have."""
    if extras_of(family) or isinstance(family.role, WithCovariates):
        inside = type(outer).__name__
        raise DataError(f"{type(family).__name__} goes around a whole model, not inside {inside}")


def public_names(groups: Sequence[Iterable[str]]) -> dict[str, tuple[int, str]]:
    """Users see a plain name, or "rates_1" where several groups have it. Each leads to its own."""
    pairs = [(place, name) for place, names in enumerate(groups) for name in names]
    uses = Counter(name for _, name in pairs)
    return {f"{name}_{at}" if uses[name] > 1 else name: (at, name) for at, name in pairs}


def attributes(family: Family) -> dict[str, Attribute]:
    """What a `Mixture` of this family shows, by name."""
    inner = [attributes(part) for part in parts_of(family)]
    found = {
        public: inner[at][name]._replace(parameter=f"{at}/{inner[at][name].parameter}")
        for public, (at, name) in public_names(inner).items()
    }
    for name, constraint in own_constraints(family).items():
        found |= constraint.attributes(name)
    return found


def own_constraints(family: Family) -> dict[str, Constraint]:
    """Those that belong to none of its parts."""
    return {name: constraint for name, constraint in family.constraints.items() if "/" not in name}
