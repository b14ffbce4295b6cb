"""The values that pass between the EM driver and a family."""

import operator
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .ranges import Range

# Arrays by name, each with the leading axes (runs, k): independent runs are fitted together.
# Besides a family's own there are "weights" and, once settled, "degenerate". An M-step that is
# Newton's marks its long steps as "bold", and shortens them by a "stride" if it is given one.
Parameters = dict[str, Array]

# For each parameter that has any, a mask (k,) of the components in which it is fixed.
Fixed = Mapping[str, Array]

# A family's own sums over rows: arrays with the leading axis (runs,), or its parts' statistics.
Sums = Sequence[Any]
Summarise = Callable[[Array], Sums]  # from a block's weighted responsibilities (runs, k, n)


class Statistics(NamedTuple):
    """What a pass makes of some rows. Totals of different rows add."""

    loglik: Array  # (runs,)
    counts: Array  # (runs, k) sums of responsibilities
    sums: Sums

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(*_each(operator.add, self, other))

    def times(self, factor: float) -> "Statistics":
        return Statistics(*_each(lambda array: factor * array, self))

    @staticmethod
    def joined(batches: Sequence["Statistics"]) -> "Statistics":
        return Statistics(*_each(lambda *arrays: np.concatenate(arrays), *batches))

    def of_runs(self, runs: Array) -> "Statistics":
        return Statistics(*_each(lambda array: array[runs], self))


def _each(function: Callable[..., Array], *nests: Any) -> list[Any]:
    return [
        function(*parts) if isinstance(parts[0], np.ndarray) else _each(function, *parts)
        for parts in zip(*nests, strict=True)
    ]


EStep = Callable[[Parameters], Statistics]  # one pass over all the rows


class Predictions(NamedTuple):
    """Arrays for a pass to fill. One with no rows is not wanted."""

    logpdf: Array  # (n,)
    proba: Array  # (n, k)
    label: Array  # (n,)


class Quantity(NamedTuple):
    """Estimates of one kind, as a table shows them."""

    name: str  # in the singular: "mean"
    labels: Sequence[str]  # the column, level or term that each of the m belongs to
    values: Array  # (runs, k, m)
    range: Range


class Degeneracy(IntEnum):
    """Why a component makes a fit degenerate. A greater flaw ranks a fit lower."""

    NONE = 0
    ATOM = 1  # a spike on a value that the data truly repeats: flagged, but not ranked lower
    SPURIOUS = 2  # fits a few rows by chance
    COLLAPSED = 3


def of_runs(parameters: Parameters, runs: slice | Sequence[int] | Array) -> Parameters:
    return {name: array[runs] for name, array in parameters.items()}


def joined(batches: Sequence[Parameters]) -> Parameters:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def reordered(parameters: Parameters, components: Sequence[int] | None) -> Parameters:
    """An extra component stays last, and most arrays have no entry for it."""
    if components is None:
        return parameters
    return {name: a.take(components[: a.shape[1]], axis=1) for name, a in parameters.items()}


def lines(array: Array) -> Array:
    """(runs, k, ...) as (runs × k, ...), which is how most kernels take it."""
    return array.reshape(-1, *array.shape[2:])


def count_free(fixed: Fixed, name: str, k: int) -> int:
    """In how many components a parameter is free."""
    return k - int(fixed[name].sum()) if name in fixed else k


def keeping(fixed: Fixed, name: str, old: Parameters, new: Array) -> Array:
    """`new`, but with the old value in each component where the parameter is fixed."""
    if name not in fixed:
        return new
    return np.where(fixed[name].reshape(-1, *[1] * (new.ndim - 2)), old[name], new)


def ratio(top: Array, bottom: Array, otherwise: Array) -> Array:
    """An estimate, which stays as it was where no row bears on it."""
    return np.divide(top, bottom, out=otherwise.copy(), where=bottom > 0)
