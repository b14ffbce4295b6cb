"""The values that pass between the EM driver and a family.

Every array has the leading axes (runs, k), because independent runs are fitted together.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array

Parameters = dict[str, Array]  # by name, the mixing "weights" among them
Fixed = Mapping[str, Array]  # for each parameter that has any, a mask (k,) of fixed components
Sums = Sequence[Any]  # a family's sums over rows: arrays (runs, ...), or the `Sums` of its parts
Summarise = Callable[[Array], Sums]  # from a block's weighted responsibilities (runs, k, n)

NOTHING: Mapping[str, Array] = MappingProxyType({})


class State(Parameters):
    """Parameters, and what follows from them. Changing one, as `|` does, gives plain parameters.

    Attributes:
        derived: What the E-step works from, such as Cholesky factors.
        floored: For each parameter that has a floor, the components (runs, k) that are at it.
    """

    __slots__ = "derived", "floored"

    def __init__(self, parameters: Parameters, derived: Parameters, floored: Parameters) -> None:
        self.update(parameters)
        self.derived, self.floored = derived, floored

    def of_runs(self, runs: slice | Sequence[int] | Array) -> "State":
        return State(
            {name: array[runs] for name, array in self.items()},
            {name: array[runs] for name, array in self.derived.items()},
            {name: array[runs] for name, array in self.floored.items()},
        )

    def reordered(self, components: Sequence[int] | None) -> "State":
        """An extra component stays last, and most arrays have no entry for it."""
        if components is None:
            return self
        order, parts = np.array(components), (self, self.derived, self.floored)
        return State(*({n: a.take(order[: a.shape[1]], 1) for n, a in p.items()} for p in parts))

    @staticmethod
    def joined(batches: Sequence["State"]) -> "State":
        def join(each: Sequence[Parameters]) -> Parameters:
            return {name: np.concatenate([batch[name] for batch in each]) for name in each[0]}

        derived, floored = zip(*((batch.derived, batch.floored) for batch in batches), strict=True)
        return State(join(batches), join(derived), join(floored))

    def also_floored(self, floored: Parameters) -> "State":
        """This state, with more components marked in place."""
        for name, components in floored.items():
            self.floored[name] |= components
        return self

    @property
    def arrays(self) -> list[Array]:
        return [*self.values(), *self.derived.values(), *self.floored.values()]

    @property
    def any_collapsed(self) -> bool:
        return any(map(np.count_nonzero, self.floored.values()))

    @property
    def collapsed(self) -> Array:
        """The components (runs, k) in which any parameter is at its floor."""
        collapsed = np.zeros(self["weights"].shape, bool)
        for components in self.floored.values():
            collapsed[:, : components.shape[1]] |= components
        return collapsed


class Statistics(NamedTuple):
    """The sufficient statistics that an E-step makes of some rows. Those of different rows add."""

    loglik: Array  # (runs,)
    counts: Array  # (runs, k) sums of responsibilities
    sums: Sums  # the family's
    mixing: Sums = ()  # the mixing rule's

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(*_each(operator.add, self, other))

    def times(self, factor: float) -> "Statistics":
        return Statistics(*_each(lambda array: factor * array, self))

    @staticmethod
    def joined(batches: Sequence["Statistics"]) -> "Statistics":
        return Statistics(*_each(lambda *arrays: np.concatenate(arrays), *batches))

    def of_runs(self, runs: Array) -> "Statistics":
        return Statistics(*_each(lambda array: array[runs], self))


def _each(function: Callable[..., Array], *nests: Sums) -> list[Any]:
    return [
        function(*parts) if isinstance(parts[0], np.ndarray) else _each(function, *parts)
        for parts in zip(*nests, strict=True)
    ]


class Q(NamedTuple):
    """What an M-step maximises: the expected complete-data log-likelihood, plus any log-prior."""

    counts: Array
    sums: Sums
    fixed: Fixed = NOTHING
    prior: Mapping[str, Array] = NOTHING  # on the spreads; see `shrinkage`
    repeat: "Callable[[Parameters], Q] | None" = None  # the E-step, with other derived values


def keeping(fixed: Fixed, name: str, old: Parameters, new: Array) -> Array:
    """`new`, but with the old value in each component where the parameter is fixed."""
    if name not in fixed:
        return new
    return np.where(fixed[name].reshape(-1, *[1] * (new.ndim - 2)), old[name], new)


class NewtonStep(NamedTuple):
    """An estimate that may overshoot. The driver shortens it until the likelihood does not fall."""

    at: Callable[[Array | float], Array]  # the estimate, for each run's step size
    untrusted: Array  # (runs,) whether the whole step leaves the trust region


class Floored(NamedTuple):
    """An estimate that is valid only because some `components` were lifted to their floor."""

    estimate: Array
    components: Array


Update = dict[str, Array | NewtonStep | Floored]  # what an M-step gives, by parameter


class Predictions(NamedTuple):
    """Arrays for a pass to fill. One with no rows is not wanted."""

    logpdf: Array  # (n,)
    proba: Array  # (n, k)
    label: Array  # (n,)


class Degeneracy(IntEnum):
    """What is wrong with a component. A greater one ranks a fit lower."""

    NONE = 0
    ATOM = 1  # a spike on a value that the data truly repeats: flagged, but not ranked lower
    SPURIOUS = 2  # fits a few rows by chance
    COLLAPSED = 3


def lines(array: Array) -> Array:
    """(runs, k, ...) as (runs × k, ...), which is how most kernels take it."""
    return array.reshape(-1, *array.shape[2:])


def ratio(top: Array, bottom: Array, otherwise: Array) -> Array:
    """An estimate, which stays as it was where no row bears on it."""
    return np.divide(top, bottom, out=otherwise.copy(), where=bottom > 0)
