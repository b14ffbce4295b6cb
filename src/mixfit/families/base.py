"""What the EM driver needs from a family."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import kernels
from .._utils import Array, DataError, counted, finite_array, listed
from ..data import Column, DataSummary, Rows, Table
from ..data.roles.base import Claimed, Role
from .constraints import Constraint
from .state import Parameters, Q, State, Summarise, Sums, Update


@dataclass(frozen=True, repr=False, eq=False)
class Family(ABC):
    """An immutable description of all k components. Its fields are its options.

    It declares its columns (`role`) and its parameters (`constraints`), and works on a block's
    values as `columns` (width, n). What only some families can do is in `protocols`.
    """

    columns: Sequence[Column] | Column | None = field(default=None, kw_only=True)

    # What it is.

    @property
    @abstractmethod
    def role(self) -> Role:
        """How its columns are read and written."""

    @property
    @abstractmethod
    def constraints(self) -> Mapping[str, Constraint]:
        """The parameters that EM moves, each with where it may lie."""

    def label(self) -> str:
        """A short name, for summaries and legends."""
        return " ".join([type(self).__name__, *map(str, self._variant().values())])

    def bind(self, table: Table, claimed: Claimed) -> Self:
        """This family with what its role learns from a table: names, levels and terms."""
        learnt: Mapping[str, Any] = self.role.learn(table, claimed)
        return replace(self, **learnt) if learnt else self

    def refine(self, summary: DataSummary, rivals: Sequence[Self]) -> tuple[Self, list[str]]:
        """This family as it should be fitted to these rows, and notes on what it leaves out.

        The same must serve the `rivals`, so that their likelihoods can be compared.
        """
        summary.require_values()
        return self, []

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        """One run of parameters from a `Mixture`'s arguments, and the family that they imply."""
        if given.keys() != self.constraints.keys():
            unknown = [name for name in given if name not in self.constraints]
            wanted = " and ".join(self.constraints) + (
                f", not {listed(unknown)}" if unknown else ""
            )
            raise DataError(f"a {self.label()} mixture takes {wanted}")
        arrays = self._shaped({name: finite_array(name, given[name]) for name in self.constraints})
        return self, {n: c.checked(n, arrays[n])[None] for n, c in self.constraints.items()}

    # EM.

    @abstractmethod
    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """Add to `joint` (runs, k, n). A missing cell adds nothing.

        The function returned makes the family's sums, and may reuse what the densities worked out.
        """

    @abstractmethod
    def m_step(self, state: State, q: Q) -> Update:
        """New parameters. The driver puts back those that are fixed."""

    @abstractmethod
    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        """The log-likelihood's gradient in each parameter, which is Q's (Fisher's identity).

        Given the M-step's result, it need only hold in directions that the M-step could take.
        """

    def derive(self, parameters: Parameters) -> State:
        """The parameters, with what the E-step needs of them."""
        state = State(parameters, {}, {})
        for name, constraint in self.constraints.items():
            state[name] = constraint.normalized(state[name])
            if (floored := constraint.floored(state[name])) is not None:
                state.floored[name] = floored
        return state

    def recentred(self, q: Q) -> Sums:
        """The same rows' sums, about the parameters that an M-step has made of them."""
        return q.sums

    def row_cost(self, state: State) -> int:
        """Roughly the arithmetic that an E-step does for each row, over all runs."""
        softmax = 30 * state["weights"].size
        return softmax + 2 * sum(state[name].size for name in self.constraints)

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Values that, taken together, are one typical row. A conjugate prior is made of them."""
        return summary.typical_rows

    # Starting and finishing.

    @abstractmethod
    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        """Rough parameters under which every row is possible. M-steps then fit them."""

    @property
    def start_steps(self) -> int:
        """The most M-steps that it takes to fit a given partition."""
        return 1

    def location(self, state: State) -> Array:
        """Numbers (runs, k, m) by which components are sorted."""
        first = state[next(iter(self.constraints))]
        return first.reshape(*first.shape[:2], -1)

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        """Warnings about a finished fit."""
        return []

    # Making rows, from the first run.

    @abstractmethod
    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        """New values from the labelled components, on the same conditions."""

    @abstractmethod
    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """Values with the best guess in each missing cell. Responsibilities are (n, k)."""

    # Its options, which `options.py` works with.

    def __post_init__(self) -> None:
        if self.columns is not None:
            several = np.iterable(self.columns) and not isinstance(self.columns, str)
            given: Any = self.columns if several else [self.columns]
            columns = tuple(c.item() if isinstance(c, np.generic) else c for c in given)
            if not columns or not all(isinstance(c, str) or type(c) is int for c in columns):
                raise DataError(f"columns must be names or positions, not {self.columns!r}")
            self._set(columns=columns)

    def _set(self, **options: Any) -> None:
        """For `__post_init__`, which puts options in a standard form."""
        vars(self).update(options)

    @property
    def _named(self) -> tuple[Column, ...] | None:
        return self.columns if isinstance(self.columns, tuple) else None

    def _variant(self) -> dict[str, object]:
        """The options that change the model, but not the values."""
        return {}

    def _following(self, earlier: Self) -> Self:
        """With whatever it lacks of what a fit learnt in an `earlier` family."""
        learnt = (option.name for option in fields(self) if option.metadata.get("learnt"))
        return replace(self, **{n: getattr(self, n) or getattr(earlier, n) for n in learnt})

    def _options(self) -> dict[str, object]:
        """Those that are set."""
        ordered = sorted(fields(self), key=lambda option: option.kw_only is True)
        values = {option.name: getattr(self, option.name) for option in ordered}
        return {n: v for n, v in values.items() if v is not None and (type(v) is not tuple or v)}

    def _hidden(self) -> tuple[str, ...]:
        """The options that a repr leaves out, because a fit learns them and they are bulky."""
        return ()

    def __repr__(self) -> str:
        shown = (
            f"{n}={value!r}" for n, value in self._options().items() if n not in self._hidden()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)) or not isinstance(self, type(other)):
            return False
        pairs = zip(self.__getstate__().values(), other.__getstate__().values(), strict=True)
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash((type(self), self.columns))

    def _shaped(self, given: Parameters) -> Parameters:
        """The arguments as arrays (k, d). A flat list is for one column, or the same in all."""
        name, first = next(iter(given.items()))
        if first.ndim not in (1, 2):
            wanted = "the shape (k,), or (k, d) for several columns"
            raise DataError(f"{name} must have {wanted}, not {first.shape}")
        k, d = shape = first.reshape(len(first), -1).shape
        self._require_columns(d)
        for name, array in given.items():
            if array.shape not in (shape, (k, 1), (k,), ()):
                raise DataError(f"{name} must have the shape {first.shape}, not {array.shape}")
        return {n: a.reshape(k if a.ndim else 1, -1) * np.ones(shape) for n, a in given.items()}

    def _require_columns(self, d: int) -> None:
        if self._named and len(self._named) != d:
            name = next(iter(self.constraints))
            raise DataError(f"the {name} have {counted(d, 'column')}, not {len(self._named)}")


LEARNT = {"learnt": True}  # the metadata of a field that a fit fills in


def one_each(name: str, given: Array, k: int) -> Array:
    """An argument that has one number for each component, or for them all, as (k, 1)."""
    if given.shape not in ((k,), (k, 1), ()):
        raise DataError(f"{name} must have the shape ({k},), not {given.shape}")
    return given.reshape(-1, 1) * np.ones((k, 1))


def log_joint(family: Family, state: State, columns: Array) -> Array:
    """log(weight × density), (runs, k, n), for rows that all have the same weights."""
    joint = kernels.tiles.new_joint(state["weights"], columns.shape[1])
    family.add_log_densities(state, columns, joint)
    return joint
