"""Families made of families: each part takes some of the values and has its own parameters."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.errors import DataError, listed
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Column, Table
from ..base import Family
from ..parameters import Degeneracy, EStep, Fixed, Parameters, Quantity, Statistics, Summarise, Sums
from ..ranges import Range
from ..transforms import Transform

_SHARED = "weights", "stride"  # every part sees these


class Composite(Family):
    """The parts' densities multiply.

    Inside, a part's parameters begin with its place, as in "1/rates". Users see the plain name, or
    "rates_1" where several parts have it.
    """

    @property
    @abstractmethod
    def parts(self) -> tuple[Family, ...]: ...

    @abstractmethod
    def with_parts(self, parts: Sequence[Family]) -> Self: ...

    @cached_property
    def spans(self) -> list[slice]:
        """Each part's share of the values."""
        ends = accumulate((part.width for part in self.parts), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    def own(self, parameters: Mapping[str, Array], place: int) -> Parameters:
        """A part's parameters, as it would hold them alone."""
        prefix = f"{place}/"
        return {
            name.removeprefix(prefix): array
            for name, array in parameters.items()
            if name.startswith(prefix) or name in _SHARED
        }

    def _each(self, parameters: Parameters) -> Iterator[tuple[Family, Parameters, slice]]:
        for place, (part, span) in enumerate(zip(self.parts, self.spans, strict=True)):
            yield part, self.own(parameters, place), span

    def _gathered(self, of_part: Callable[[int, Family], Parameters]) -> Parameters:
        """The inverse of `own`. A component is degenerate or bold if it is so in any part."""
        whole: Parameters = {}
        for place, part in enumerate(self.parts):
            for name, array in of_part(place, part).items():
                if name in ("degenerate", "bold"):
                    whole[name] = self._widened(array) | whole.get(name, False)
                if name not in (*_SHARED, "bold"):
                    whole[f"{place}/{name}"] = array
        return whole

    def _widened(self, array: Array) -> Array:
        """A part's array (runs, k) with an entry for every component."""
        return array

    def _statistics(self, statistics: Statistics, place: int) -> Statistics:
        return statistics._replace(sums=statistics.sums[place])

    def _summary(self, summary: DataSummary, place: int) -> DataSummary:
        return summary.part(self.spans[place])

    # What it is.

    @cached_property
    def _public(self) -> dict[str, tuple[int, str]]:
        """For each of the `attributes`, its part's place and the name that it has there."""
        pairs = [(place, name) for place, part in enumerate(self.parts) for name in part.attributes]
        uses = Counter(name for _, name in pairs)
        return {f"{name}_{at}" if uses[name] > 1 else name: (at, name) for at, name in pairs}

    @cached_property
    def ranges(self) -> Mapping[str, Range]:
        parts = enumerate(self.parts)
        return {f"{at}/{name}": own for at, part in parts for name, own in part.ranges.items()}

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self._public)

    @property
    def reported(self) -> tuple[str, ...]:
        return tuple(n for n, (at, own) in self._public.items() if own in self.parts[at].reported)

    @property
    def fixable(self) -> Mapping[str, str]:
        return {n: f"{at}/{self.parts[at].fixable[own]}" for n, (at, own) in self._public.items()}

    @property
    def spreads(self) -> tuple[str, ...]:
        return tuple(f"{at}/{name}" for at, part in enumerate(self.parts) for name in part.spreads)

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)

    @property
    def repeats(self) -> bool:
        return all(part.repeats for part in self.parts)

    @property
    def start_steps(self) -> int:
        return max(part.start_steps for part in self.parts)

    def takes(self, option: str) -> bool:
        return super().takes(option) or any(part.takes(option) for part in self.parts)

    def with_options(self, **options: Any) -> Self:
        """Options that are not its own go to each part that has them."""
        passed = {n: v for n, v in options.items() if not Family.takes(self, n) and self.takes(n)}
        parts = [
            part.with_options(**{name: v for name, v in passed.items() if part.takes(name)})
            for part in self.parts
        ]
        own = {name: value for name, value in options.items() if name not in passed}
        return Family.with_options(self.with_parts(parts), **own)

    def variant(self) -> dict[str, Any]:
        """Only options in which the parts agree: any other could not be set for all at once."""
        pairs = [pair for part in self.parts for pair in part.variant().items()]
        return {
            name: value for name, value in pairs if all(v == value for n, v in pairs if n == name)
        }

    def measure(self) -> dict[Any, str]:
        return dict(chain.from_iterable(part.measure().items() for part in self.parts))

    # From the user's data.

    @property
    def outcomes(self) -> tuple[Column, ...] | None:
        named = [part.outcomes for part in self.parts]
        return None if None in named else tuple(chain.from_iterable(filter(None, named)))

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.conditions))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        return [at for part in self.parts for at in part.positions(table, claimed)]

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        claimed = [*claimed, *self.conditions]
        return self.with_parts([part.bound(table, claimed) for part in self.parts])

    def following(self, earlier: Self) -> Self:
        if list(map(type, self.parts)) != list(map(type, earlier.parts)):
            raise DataError(f"the model's family is {earlier!r}, not {self!r}")
        pairs = zip(self.parts, earlier.parts, strict=True)
        return self.with_parts([part.following(before) for part, before in pairs])

    def value_names(self, table: Table) -> list[str]:
        names: list[str] = []
        for part, span in zip(self.parts, self.spans, strict=True):
            names += [""] * (span.start - len(names)) + part.value_names(table)
        return names

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        spanned = [
            part.spanning(self._summary(summary, at), [rival.parts[at] for rival in rivals])
            for at, part in enumerate(self.parts)
        ]
        if all(new is old for (new, _), old in zip(spanned, self.parts, strict=True)):
            return self, []
        return self.with_parts([part for part, _ in spanned]), [
            n for _, own in spanned for n in own
        ]

    # From the user's numbers, and back.

    def parameters(self, **given: Any) -> Parameters:
        if unknown := [name for name in given if name not in self._public]:
            raise DataError(f"this mixture takes {listed(self.attributes)}, not {listed(unknown)}")

        def of_part(place: int, part: Family) -> Parameters:
            pairs = ((*self._public[name], value) for name, value in given.items())
            return part.parameters(**{name: value for at, name, value in pairs if at == place})

        return self._gathered(of_part)

    def count_components(self, parameters: Parameters) -> int:
        counts = {part.count_components(own) for part, own, _ in self._each(parameters)}
        if len(counts) > 1:
            raise DataError(f"the parameters are for {listed(sorted(counts))} components at once")
        return counts.pop()

    def sized(self, parameters: Parameters) -> Self:
        return self.with_parts([part.sized(own) for part, own, _ in self._each(parameters)])

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        given = [part.arguments(own) for part, own, _ in self._each(parameters)]
        return {n: given[at][own] for n, (at, own) in self._public.items() if own in given[at]}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        place, own = self._public[name]
        return self.parts[place].attribute(own, self.own(parameters, place))

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        return [one for part, own, _ in self._each(parameters) for one in part.quantities(own)]

    def dimension(self, parameters: Parameters) -> int:
        return sum(part.dimension(own) for part, own, _ in self._each(parameters))

    def check_values(self, parameters: Parameters, values: Array) -> None:
        for part, own, span in self._each(parameters):
            part.check_values(own, values[:, span])

    def count_numbers(self, k: int, width: int) -> int:
        pairs = zip(self.parts, self.spans, strict=True)
        return sum(part.count_numbers(k, len(range(width)[span])) for part, span in pairs)

    def check_fixed(self, fixed: Fixed) -> None:
        for place, part in enumerate(self.parts):
            part.check_fixed(self.own(fixed, place))

    # EM.

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        summaries = [
            part.add_log_densities(own, columns[span], joint)
            for part, own, span in self._each(parameters)
        ]
        return lambda shares: [summarise(shares) for summarise in summaries]

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        def of_part(place: int, part: Family) -> Parameters:
            def again(own: Parameters) -> Statistics:
                assert e_step
                changed = {f"{place}/{name}": array for name, array in own.items()}
                return self._statistics(e_step(parameters | changed), place)

            own, held = self.own(parameters, place), self.own(fixed, place)
            return part.m_step(
                own, self._statistics(statistics, place), held, again if e_step else None
            )

        return self._gathered(of_part)

    def recentred(self, statistics: Statistics) -> Sums:
        return [
            part.recentred(self._statistics(statistics, at)) for at, part in enumerate(self.parts)
        ]

    def derive(self, parameters: Parameters) -> Parameters:
        return parameters | self._gathered(lambda at, part: part.derive(self.own(parameters, at)))

    def restrain(self, leap: Parameters, near: Parameters) -> Parameters:
        return leap | self._gathered(
            lambda at, part: part.restrain(self.own(leap, at), self.own(near, at))
        )

    def constrain(self, parameters: Parameters, near: Parameters, fixed: Fixed) -> Parameters:
        return parameters | self._gathered(
            lambda at, part: part.constrain(*(self.own(x, at) for x in (parameters, near, fixed)))
        )

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        return self._gathered(
            lambda at, part: part.score(
                self.own(parameters, at),
                self._statistics(statistics, at),
                stepped and self.own(stepped, at),
            )
        )

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Each part's, repeated until they are about equally many."""
        own = [part.pseudo_rows(self._summary(summary, at)) for at, part in enumerate(self.parts)]
        sizes = [len(rows) for rows in own]
        count = min(np.lcm.reduce(sizes, dtype=object), 20 * max(sizes))
        return side_by_side([rows[np.arange(count) % len(rows)] for rows in own])

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        return sum(
            part.count_parameters(self.own(parameters, at), self.own(fixed, at))
            for at, part in enumerate(self.parts)
        )

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        return [
            transform._replace(name=f"{at}/{transform.name}")
            for at, part in enumerate(self.parts)
            for transform in part.transforms(
                self.own(parameters, at), self.own(fixed, at), self._summary(summary, at)
            )
        ]

    def row_cost(self, parameters: Parameters) -> int:
        return sum(part.row_cost(own) for part, own, _ in self._each(parameters))

    # Judging a fit.

    def _flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> list[Array]:
        return [
            part.flaws(self.own(parameters, at), self._summary(summary, at), bounded)
            for at, part in enumerate(self.parts)
        ]

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        return self._widened(np.max(self._flaws(parameters, summary, bounded), axis=0))

    def luck(self, parameters: Parameters, count: float) -> Array | float:
        return sum(part.luck(own, count) for part, own, _ in self._each(parameters))

    def explain(
        self, flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary
    ) -> tuple[str, str]:
        at = int(np.argmax([own[0, component] for own in self._flaws(parameters, summary, False)]))
        own = self.own(parameters, at)
        return self.parts[at].explain(flaw, component, own, self._summary(summary, at))

    def patterns(self, parameters: Parameters, summary: DataSummary) -> int | None:
        count = 1
        for at, part in enumerate(self.parts):
            if (own := part.patterns(self.own(parameters, at), self._summary(summary, at))) is None:
                return None
            count *= own
        return count

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        return [
            note
            for at, part in enumerate(self.parts)
            for note in part.concerns(self.own(parameters, at), self._summary(summary, at))
        ]

    # Starting and ordering.

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return self._gathered(lambda at, part: part.neutral(rows.part(self.spans[at]), k))

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | self._gathered(
            lambda at, part: part.guess(self.own(blank, at), columns[self.spans[at]], shares)
        )

    def loosened(self, start: Parameters) -> Parameters:
        return start | self._gathered(lambda at, part: part.loosened(self.own(start, at)))

    def features(self, values: Array) -> Array:
        pairs = zip(self.parts, self.spans, strict=True)
        return side_by_side([part.features(values[:, span]) for part, span in pairs])

    def location(self, parameters: Parameters) -> Array:
        return np.concatenate([part.location(own) for part, own, _ in self._each(parameters)], 2)

    # Making rows.

    def template(self, given: Table | None, n: int) -> Array:
        return side_by_side([part.template(given, n) for part in self.parts])

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        parts = self._each(parameters)
        return side_by_side([part.draw(own, labels, values[:, at], rng) for part, own, at in parts])

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        return {name: a for part in self.parts for name, a in part.drawn_conditions(n).items()}

    def gaps(self, values: Array) -> Array:
        pairs = zip(self.parts, self.spans, strict=True)
        return np.concatenate([part.gaps(values[:, span]) for part, span in pairs], axis=1)

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        parts = self._each(parameters)
        return side_by_side([part.fill(own, block.part(span), proba) for part, own, span in parts])

    def written(self, values: Array) -> list[Array]:
        pairs = zip(self.parts, self.spans, strict=True)
        return [column for part, span in pairs for column in part.written(values[:, span])]


@dataclass(frozen=True, repr=False, eq=False)
class Wrapper(Composite):
    """One family, changed in some way. `columns` are passed on to it."""

    family: Family = field()

    def __post_init__(self) -> None:
        if not isinstance(self.family, Family):
            name = type(self).__name__
            raise DataError(f"{name} needs a family such as mixfit.Gaussian(), not {self.family!r}")
        if self.columns is not None:
            if self.family.outcomes:
                raise DataError("give columns to the inner family or to the outer, not to both")
            self._set(family=self.family.with_options(columns=self.columns), columns=None)

    @property
    def parts(self) -> tuple[Family, ...]:
        return (self.family,)

    def with_parts(self, parts: Sequence[Family]) -> Self:
        return replace(self, family=parts[0])

    @property
    def ragged(self) -> bool:
        return self.family.ragged

    def column_labels(self, d: int) -> list[str]:
        return self.family.column_labels(d)


def leaves(family: Family) -> list[Family]:
    """The plain families that one is made of."""
    if not isinstance(family, Composite):
        return [family]
    return [leaf for part in family.parts for leaf in leaves(part)]


class Leaf(NamedTuple):
    """A plain family, with the way to it through the composites around it."""

    family: Family
    summary: DataSummary  # of its own values
    path: tuple[tuple[Composite, int], ...]

    @property
    def prefix(self) -> str:
        """Of its parameters' names in the whole."""
        return "".join(f"{place}/" for _, place in self.path)

    def own(self, parameters: Parameters) -> Parameters:
        for around, place in self.path:
            parameters = around.own(parameters, place)
        return parameters

    def statistics(self, statistics: Statistics) -> Statistics:
        for around, place in self.path:
            statistics = around._statistics(statistics, place)
        return statistics


def located(family: Family, summary: DataSummary) -> list[Leaf]:
    """The `leaves`, each with its share of the data."""
    if not isinstance(family, Composite):
        return [Leaf(family, summary, ())]
    return [
        leaf._replace(path=((family, place), *leaf.path))
        for place, part in enumerate(family.parts)
        for leaf in located(part, family._summary(summary, place))
    ]
