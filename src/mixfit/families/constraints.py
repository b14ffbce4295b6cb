"""Where a parameter may lie. Its constraint checks, projects, counts, frees and reports it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError
from ..data import DataSummary
from . import transforms
from .state import Parameters, State
from .transforms import JacobianProduct, Transform

# A change in the free coordinate that alters a component's density by about a factor of e.
Unit = float | Callable[[Parameters], Array]


class Quantity(NamedTuple):
    """Estimates of one kind, as a table shows them."""

    name: str  # in the singular: "mean"
    labels: Sequence[str]  # the column, level or term that each of the m belongs to
    values: Array  # (runs, k, m)
    range: "Range"


class Attribute(NamedTuple):
    """A view of a parameter that a `Mixture` has. The functions take one run of it."""

    parameter: str
    show: Callable[[Array], Array]
    save: Callable[[Array], Array] | None  # None if another attribute stands for it in a file
    brief: bool = True  # whether a model's repr has room for it


@dataclass(frozen=True)
class Constraint(ABC):
    """Methods take the parameter x as (runs, k, ...). The defaults are for any real numbers."""

    spread: bool = field(default=False, kw_only=True)  # whether a component can collapse by it
    unit: Unit = field(default=1.0, kw_only=True)

    def checked(self, name: str, x: Array) -> Array:
        """A user's finite numbers (k, ...), or an error."""
        return x

    def check_fixed(self, fixed: Array) -> None:  # noqa: B027
        """Refuse to be fixed in these components (k,), if the M-step could not honour that."""

    def normalized(self, x: Array) -> Array:
        """Without the drift that rounding leaves."""
        return x

    def floored(self, x: Array) -> Array | None:
        """The components (runs, k) that have collapsed to a limit, if it has one."""
        return None

    def clip(self, x: Array, near: Array) -> Array:
        """An extrapolation from `near`, shortened where it leaves the range."""
        return x

    @property
    def curved(self) -> bool:
        """Whether a sum of steps can break a structure that `project` must then restore."""
        return False

    def project(self, x: Array, near: Array, weights: Array) -> Array:
        """The nearest value that has the structure, as `near` does."""
        return x

    def softened(self, x: Array) -> Array:
        """A start that is less sure of the partition that it came from."""
        return x

    def free(self, free: Array) -> Array:
        """Of the components (k,) in which it is not fixed, those in which it is estimated."""
        return free

    def count(self, x: Array, free: int) -> int:
        """How many numbers are estimated, if it is free in so many components."""
        return free * x[0, 0].size

    def room(self, width: int) -> int:
        """How many numbers a component and its statistics take, for rows of so many values."""
        return width

    def units(self, parameters: Parameters) -> Array | float:
        return self.unit(parameters) if callable(self.unit) else self.unit

    @abstractmethod
    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        """Unconstrained coordinates around one run, for the `free` components (k,)."""

    def show(self, x: Array) -> Array:
        """One run (k, ...) as users see it."""
        return x

    def attributes(self, name: str) -> dict[str, Attribute]:
        return {name: Attribute(name, self.show, self.show)}

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        """`labels` are those of the modelled values."""
        return [Quantity(singular(name), labels, x, REAL)]


@dataclass(frozen=True)
class Range(Constraint):
    """An interval for each number: (runs, k, d) for d columns, or (runs, k, 1) for them all."""

    low: float = -inf
    high: float = inf
    closed: bool = False  # the ends belong to it
    least: float = -inf  # estimates go no further than these two
    most: float = inf
    collapses: bool = False  # and a component that reaches either has collapsed
    step_size: float = transforms.STEP_SIZE

    @property
    def unbounded(self) -> bool:
        return self.low == -inf and self.high == inf

    def to_free(self, x: Array) -> Array:
        """The identity, a logarithm or a logit."""
        if self.high == inf:
            return x if self.low == -inf else np.log(x - self.low)
        return -np.log((self.high - x) / (1 if self.low == -inf else x - self.low))

    def from_free(self, u: Array) -> Array:
        if self.high == inf:
            return u if self.low == -inf else self.low + np.exp(u)
        if self.low == -inf:
            return self.high - np.exp(-u)
        return self.low + (self.high - self.low) / (1 + np.exp(-u))

    def slope(self, x: Array) -> Array:
        """The derivative of `from_free`, at the value that it gives."""
        if self.high == inf:
            return np.ones(x.shape) if self.low == -inf else x - self.low
        share = 1 if self.low == -inf else (x - self.low) / (self.high - self.low)
        return (self.high - x) * share

    def limited(self, x: Array, old: Array) -> Array:
        """A new estimate within the limits, or no further outside them than the old one."""
        return np.minimum(np.maximum(x, np.minimum(self.least, old)), np.maximum(self.most, old))

    def checked(self, name: str, x: Array) -> Array:
        inside = (x > self.low) & (x < self.high)
        if self.closed:
            inside |= (x == self.low) | (x == self.high)
        if not inside.all():
            ends = f"lie between {self.low:g} and {self.high:g}"
            if self.high == inf:
                ends = f"be {'at least' if self.closed else 'above'} {self.low:g}"
            raise DataError(f"{name} must {ends}, not {x[~inside][0]:g}")
        return x

    def floored(self, x: Array) -> Array | None:
        return (
            np.logical_or.reduce((x <= self.least) | (x >= self.most), axis=2)
            if self.collapses
            else None
        )

    def clip(self, x: Array, near: Array) -> Array:
        """At most nine tenths of the way to an end, which EM could never leave again."""
        if self.unbounded:
            return x
        if self.low > -inf:
            x = np.maximum(x, self.low + (near - self.low) / 10)
        if self.high < inf:
            x = np.minimum(x, self.high - (self.high - near) / 10)
        return self.limited(x, near)

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        base = state[name]
        mask = np.broadcast_to(free[:, None], base.shape[1:])
        units = transforms.exact(np.broadcast_to(self.units(state), base.shape)[0][mask])

        def move(steps: Array) -> tuple[Array, JacobianProduct]:
            moved = base.repeat(len(steps), axis=0)
            old = moved[:, mask]
            new = self.from_free(self.to_free(old) + steps * units)
            moved[:, mask] = np.where(steps == 0, old, new)
            return moved, lambda score: score[:, mask] * self.slope(moved[:, mask]) * units

        return Transform(len(units), move, self.step_size)

    def show(self, x: Array) -> Array:
        return x[:, 0] if x.shape[1] == 1 else x

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        return [Quantity(singular(name), labels if len(labels) == x.shape[2] else [""], x, self)]


class Shared(Range):
    """Numbers that all the components have."""

    def checked(self, name: str, x: Array) -> Array:
        if np.ptp(x, axis=0).any():
            raise DataError(
                f"the components share their {singular(name)}: the {name} must be equal"
            )
        return super().checked(name, x)

    def check_fixed(self, fixed: Array) -> None:
        if not fixed.all():
            raise DataError(
                "the components share this parameter: fix it for all of them or for none"
            )

    def count(self, x: Array, free: int) -> int:
        return super().count(x, min(free, 1))

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        separate, count = super().transform(name, state, free, summary), max(free.sum(), 1)

        def move(steps: Array) -> tuple[Array, JacobianProduct]:
            moved, product = separate.move(np.tile(steps, count))
            return moved, lambda score: product(score).reshape(len(steps), count, -1).sum(axis=1)

        return Transform(separate.size // count, move)


@dataclass(frozen=True)
class Simplex(Constraint):
    """Probabilities that add to one along the last axis."""

    blur: float = 0  # how far a start moves to the components' average

    def checked(self, name: str, x: Array) -> Array:
        if x.min() < 0:
            raise DataError(f"{name} cannot be negative, but one is {x.min():g}")
        excess = np.abs((sums := x.sum(axis=-1, keepdims=True)) - 1)
        if excess.max() > 1e-6:
            raise DataError(f"{name} must add to 1, not {sums.flat[excess.argmax()]:.8g}")
        return x if excess.max() < 1e-12 else x / sums  # a saved model keeps its bits

    def clip(self, x: Array, near: Array) -> Array:
        inside, moved = np.maximum(x, near / 10), (x != near).any(axis=-1, keepdims=True)
        return np.where(moved, inside / inside.sum(axis=-1, keepdims=True), near)

    def softened(self, x: Array) -> Array:
        """A partition on one column leaves probabilities near zero, which EM is slow to raise."""
        return (1 - self.blur) * x + self.blur * x.mean(axis=1, keepdims=True)

    def count(self, x: Array, free: int) -> int:
        """A level that no component can produce was never observed, and is no parameter."""
        return free * int(((x[0] > 0).any(axis=0).sum(axis=-1) - 1).sum())

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        base = state[name]
        by_component = free.reshape(-1, *[1] * (base.ndim - 2))
        return transforms.log_ratios(base, by_component & (base[0].max(axis=0) > 0))

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        return [Quantity(singular(name), labels, x, PROBABILITY)]


class UnitVector(Constraint):
    """A direction (runs, k, d), of length one."""

    def checked(self, name: str, x: Array) -> Array:
        lengths = np.linalg.norm(x, axis=-1)
        if (errors := np.abs(lengths - 1)).max() > 1e-3:
            raise DataError(
                f"{name} must each have the length 1, not {lengths[errors.argmax()]:.4g}"
            )
        return x

    def normalized(self, x: Array) -> Array:
        lengths = np.linalg.norm(x, axis=-1, keepdims=True)
        return np.where(np.abs(lengths - 1) < 1e-14, x, x / lengths)  # a saved model keeps its bits

    def count(self, x: Array, free: int) -> int:
        return free * (x.shape[2] - 1)

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        tangents = np.linalg.svd(state[name][0][:, None])[2][:, 1:]
        units = np.broadcast_to(self.units(state), state[name].shape)[0][:, None]
        return transforms.along(state[name], tangents * units, free)


def singular(parameter: str) -> str:
    return parameter[:-3] + "y" if parameter.endswith("ies") else parameter.removesuffix("s")


REAL = Range()
POSITIVE = Range(0, least=1e-150, most=1e150, collapses=True)
SPREAD = Range(0, least=1e-150, most=1e150, collapses=True, spread=True)
PROBABILITY = Range(0, 1, closed=True)
