"""What the EM driver needs from a family."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .. import kernels
from ..arrays import Array
from ..data.profile import Profile
from ..data.rows import Rows
from ..data.table import Column, Table
from ..errors import DataError, listed

# Arrays by name, each with the leading axes (runs, k): independent runs are fitted together.
# Besides a family's own there are "weights" and, once settled, "degenerate".
Parameters = dict[str, Array]

# For each parameter that has any, a mask (k,) of the components in which it is fixed.
Fixed = Mapping[str, Array]


class Totals(NamedTuple):
    """What a pass makes of some rows. Totals of different rows add."""

    loglik: Array  # (runs,)
    counts: Array  # (runs, k) sums of responsibilities
    statistics: Sequence[Array]  # the family's own, each (runs, k, ...)

    def plus(self, other: "Totals") -> "Totals":
        pairs = zip(self.statistics, other.statistics, strict=True)
        statistics = [ours + theirs for ours, theirs in pairs]
        return Totals(self.loglik + other.loglik, self.counts + other.counts, statistics)

    def of_runs(self, runs: Array) -> "Totals":
        return Totals(self.loglik[runs], self.counts[runs], [s[runs] for s in self.statistics])


class Predictions(NamedTuple):
    """Arrays for a pass to fill. One with no rows is not wanted."""

    logpdf: Array  # (n,)
    proba: Array  # (n, k)
    label: Array  # (n,)


class Flaw(IntEnum):
    """Why a component makes a fit degenerate. A greater flaw ranks a fit lower."""

    NONE = 0
    ATOM = 1  # a spike on a value that the data truly repeats: flagged, but not ranked lower
    SPURIOUS = 2  # fits a few rows by chance
    COLLAPSED = 3


Sweep = Callable[[Parameters], Totals]  # one pass over all the rows


def of_runs(parameters: Parameters, runs: slice | Sequence[int] | Array) -> Parameters:
    return {name: array[runs] for name, array in parameters.items()}


def joined(batches: Sequence[Parameters]) -> Parameters:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def reordered(parameters: Parameters, components: Sequence[int] | None) -> Parameters:
    if components is None:
        return parameters
    return {name: array.take(components, axis=1) for name, array in parameters.items()}


@dataclass(frozen=True, repr=False)
class Family(ABC):
    """An immutable description of all k components. Its fields are its options."""

    columns: Sequence[Column] | Column | None = field(default=None, kw_only=True)

    estimated: ClassVar[tuple[str, ...]]  # the parameters that EM moves; the rest are derived
    attributes: ClassVar[tuple[str, ...]]  # what a Mixture shows
    reported: ClassVar[tuple[str, ...]]  # those of them that summaries and traces show
    synonyms: ClassVar[Mapping[str, str]] = {}  # other names by which a parameter can be fixed
    variants: ClassVar[tuple[str, ...]] = ()  # options that change the model, but not the values
    discrete: ClassVar[bool] = False  # whole-number values, whose repeats can be collapsed
    ragged: ClassVar[bool] = False  # rows may differ in length

    def __post_init__(self) -> None:
        if self.columns is not None:
            given: Any = [self.columns] if np.isscalar(self.columns) else self.columns
            columns = tuple(int(c) if isinstance(c, numbers.Integral) else c for c in given)
            if not columns or not all(isinstance(column, str | int) for column in columns):
                raise DataError(f"columns must be names or positions, not {self.columns!r}")
            object.__setattr__(self, "columns", columns)

    def options(self) -> dict[str, Any]:
        """Those that are set."""
        ordered = sorted(fields(self), key=lambda option: option.kw_only is True)
        values = {option.name: getattr(self, option.name) for option in ordered}
        return {
            name: v for name, v in values.items() if v is not None and (type(v) is not tuple or v)
        }

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.options().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def with_options(self, **options: Any) -> Self:
        for name in options.keys() - {option.name for option in fields(self)}:
            raise DataError(f"{name} does not apply to a {type(self).__name__} mixture")
        return replace(self, **options)

    def variant(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.variants}

    def label(self) -> str:
        """A short name, for summaries and legends."""
        return " ".join([type(self).__name__, *map(str, self.variant().values())])

    # From the user's data and numbers.

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        """The modelled columns: those named, or all that no other argument has `claimed`."""
        if isinstance(self.columns, tuple):
            return table.locate(self.columns)
        positions = table.unclaimed(claimed)
        if not positions:
            raise DataError("no column is left to model")
        if text := [at for at in positions if table.is_text(at)]:
            usable = [table.column_name(at) for at in positions if at not in text]
            raise DataError(
                f"{table.column_name(text[0])} holds text or dates, not numbers"
                + (f"; name the columns to model with columns= ({listed(usable)})" * bool(usable))
            )
        return positions

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        """This family with the names of the columns that it takes from `table`."""
        if table.names is None:
            return self
        return replace(self, columns=[table.names[at] for at in self.positions(table, claimed)])

    def following(self, earlier: Self) -> Self:
        """This family with whatever a fit had learnt about the columns in an `earlier` one."""
        return self

    def used(self, positions: list[Any]) -> list[Any]:
        """Those of the modelled columns that `read` gives."""
        return positions

    def spanning(self, profile: Profile, rivals: Sequence[Any]) -> tuple[dict[str, Any], list[str]]:
        """Options that leave out columns which add nothing, and notes that say so.

        The same options must serve the `rivals`, so that their likelihoods can be compared.
        """
        return {}, []

    @abstractmethod
    def read(self, table: Table) -> tuple[Array, Array | None]:
        """Checked values (n, d), and a mask of the rows that have none, if there are any."""

    @abstractmethod
    def parameters(self, **given: Any) -> Parameters:
        """The `estimated` parameters of one run, checked, from the arguments of `Mixture`."""

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        """The exact inverse of `parameters`."""
        return {name: parameters[name][0] for name in self.estimated}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        """One of `attributes`, for the first run."""
        return parameters[name][0]

    def as_read(self, d: int) -> Self:
        """The family that takes only the d `used` columns, with the same parameters."""
        return self

    def check_values(self, parameters: Parameters, values: Array) -> None:  # noqa: B027
        """Refuse values that do not go with these parameters."""

    def check_fixed(self, fixed: Fixed) -> None:  # noqa: B027
        """Refuse a choice of fixed parameters that the M-step cannot honour."""

    # EM.

    @abstractmethod
    def expect(self, parameters: Parameters, block: Rows) -> Totals:
        """The E-step on a block of rows."""

    @abstractmethod
    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        """Fill `out` for a block of rows, from the first run. True if any has zero density."""

    @abstractmethod
    def maximize(
        self, parameters: Parameters, totals: Totals, fixed: Fixed, sweep: Sweep | None
    ) -> Parameters:
        """The M-step for the `estimated` parameters. `sweep`, if given, can repeat the pass."""

    @abstractmethod
    def settle(self, parameters: Parameters) -> Parameters:
        """Clip parameters to their range, perhaps in place, and add what the pass derives.

        The result's "degenerate" (runs, k) marks the components that were out of range.
        """

    def constrain(self, parameters: Parameters, near: Parameters, fixed: Fixed) -> Parameters:
        """Restore any constraint that a sum of steps breaks. `near` obeys it. Both are settled."""
        return parameters

    @abstractmethod
    def score(self, parameters: Parameters, totals: Totals, stepped: Parameters) -> Parameters:
        """The log-likelihood's gradient in each `estimated` parameter (Fisher's identity).

        It need only hold in directions that the M-step, which gave `stepped`, could take.
        """

    @abstractmethod
    def pseudo_rows(self, profile: Profile) -> Array:
        """Values that, taken together, are one typical row. A prior is made of them."""

    @abstractmethod
    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        """How many numbers of the components are free."""

    def row_cost(self, parameters: Parameters) -> int:
        """Roughly the arithmetic that a pass does for each row, over all runs."""
        cost = 30 * parameters["weights"].size  # the softmax
        for name in self.estimated:
            cost += 2 * parameters[name].size
        return cost

    # Judging a fit.

    def flaws(self, parameters: Parameters, profile: Profile, bounded: bool) -> Array:
        """Each component's `Flaw` (runs, k). `bounded` says that none can gain by shrinking."""
        return Flaw.COLLAPSED * parameters["degenerate"]

    def explain(
        self, flaw: Flaw, component: int, parameters: Parameters, profile: Profile
    ) -> tuple[str, str]:
        """What a flawed component of the first run does, and the remedy."""
        return "has left its parameters' range", "Use fewer components"

    def concerns(self, parameters: Parameters, profile: Profile, n_unknown: int) -> list[str]:
        """Other warnings. The data alone must determine `n_unknown` of the parameters."""
        return []

    # Starting, ordering and sampling.

    @abstractmethod
    def neutral(self, rows: Rows, k: int) -> Parameters:
        """One run of k equal components under which every row is possible."""

    def features(self, values: Array) -> Array:
        """Coordinates in which rows of one component lie close together."""
        return values

    def location(self, parameters: Parameters) -> Array:
        """Numbers (k, m) by which the first run's components are sorted and matched."""
        first = parameters[self.estimated[0]][0]
        return first.reshape(len(first), -1)

    @abstractmethod
    def sample(self, parameters: Parameters, labels: Array, rng: np.random.Generator) -> Array:
        """One draw from the labelled component of the first run, for each label."""


def count_free(fixed: Fixed, name: str, k: int) -> int:
    """In how many components a parameter is free."""
    return k - int(fixed[name].sum()) if name in fixed else k


def keeping(fixed: Fixed, name: str, old: Parameters, new: Array) -> Array:
    """`new`, but with the old value in each component where the parameter is fixed."""
    if name not in fixed:
        return new
    return np.where(fixed[name].reshape(-1, *[1] * (new.ndim - 2)), old[name], new)


class ArrayFamily(Family):
    """A family whose pass is two NumPy formulas around the shared, compiled softmax."""

    @abstractmethod
    def log_densities(self, parameters: Parameters, values: Array) -> Array:
        """Each component's log-density at each row: (runs, n, k)."""

    @abstractmethod
    def statistics(self, values: Array, responsibilities: Array) -> Sequence[Array]:
        """Sums over the rows, each (runs, k, ...), from weighted responsibilities (runs, n, k)."""

    def _log_joint(self, parameters: Parameters, values: Array) -> Array:
        with np.errstate(divide="ignore"):
            joint = self.log_densities(parameters, values) + np.log(parameters["weights"])[:, None]
        return np.ascontiguousarray(joint)

    def expect(self, parameters: Parameters, block: Rows) -> Totals:
        values, weights, labels = block.for_kernel()
        shares = self._log_joint(parameters, values)
        loglik, counts = kernels.tiles.respond_block(shares, weights, labels)
        return Totals(loglik, counts, self.statistics(values, shares))

    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        joint = self._log_joint(parameters, block.for_kernel()[0])
        return kernels.tiles.report_block(joint[0], *out)
