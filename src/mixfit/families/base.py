"""What the EM driver needs from a family."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import kernels
from .._utils import limits
from .._utils.arrays import Array
from .._utils.checks import finite_array
from .._utils.errors import DataError, counted, listed
from ..data.rows import Rows
from ..data.summary import DataSummary
from ..data.table import Column, Table
from . import transforms as transforms
from .parameters import (
    Degeneracy,
    EStep,
    Fixed,
    Parameters,
    Predictions,
    Quantity,
    Statistics,
    Summarise,
    Sums,
    count_free,
)
from .ranges import Range
from .transforms import Transform


@dataclass(frozen=True, repr=False, eq=False)
class Family(ABC):
    """An immutable description of all k components. Its fields are its options.

    It turns a table into *values*: numbers (n, width), with NaN in missing cells. The modelled
    ones come first, and then what they are conditional on, such as trials or predictors.
    """

    columns: Sequence[Column] | Column | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.columns is not None:
            given: Any = (
                self.columns
                if np.iterable(self.columns) and not isinstance(self.columns, str)
                else [self.columns]
            )
            columns = tuple(c.item() if isinstance(c, np.generic) else c for c in given)
            if not columns or not all(isinstance(c, str) or type(c) is int for c in columns):
                raise DataError(f"columns must be names or positions, not {self.columns!r}")
            self._set(columns=columns)

    def _set(self, **options: Any) -> None:
        """For `__post_init__`, which puts options in a standard form."""
        vars(self).update(options)

    # What it is.

    @property
    @abstractmethod
    def ranges(self) -> Mapping[str, Range]:
        """The parameters that EM moves; the rest are derived. The first orders the components."""

    @cached_property
    def estimated(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    @property
    def attributes(self) -> tuple[str, ...]:
        """What a `Mixture` shows."""
        return self.estimated

    @property
    def reported(self) -> tuple[str, ...]:
        """Those of the `attributes` that a model's repr and its traces show."""
        return self.attributes

    @property
    def fixable(self) -> Mapping[str, str]:
        """For each name that `fixed=` takes, the `estimated` parameter that it means."""
        return {name: name for name in self.estimated}

    @property
    def spreads(self) -> tuple[str, ...]:
        """The parameters by which a component could collapse."""
        return ()

    @property
    def discrete(self) -> bool:
        """Whether the modelled values are whole numbers."""
        return False

    @property
    def itemised(self) -> bool:
        """Whether each column is one of a few levels, so that rows form a contingency table."""
        return False

    @property
    def ragged(self) -> bool:
        """Whether rows may differ in length."""
        return False

    @property
    def extra(self) -> int:
        """How many components of another kind follow the k."""
        return 0

    @property
    def extra_name(self) -> str:
        return ""

    @property
    def sets_weights(self) -> bool:
        """Whether each row has its own weights, of which "weights" are only the average."""
        return False

    @property
    def start_steps(self) -> int:
        """The most M-steps that it takes to fit a given partition."""
        return 1

    @property
    def repeats(self) -> bool:
        """Whether rows are likely to repeat, and so to be worth merging."""
        return self.discrete

    def options(self) -> dict[str, Any]:
        """Those that are set."""
        ordered = sorted(fields(self), key=lambda option: option.kw_only is True)
        values = {option.name: getattr(self, option.name) for option in ordered}
        return {
            name: v for name, v in values.items() if v is not None and (type(v) is not tuple or v)
        }

    def __getstate__(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)) or not isinstance(self, type(other)):
            return False
        pairs = zip(self.__getstate__().values(), other.__getstate__().values(), strict=True)
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash((type(self), self.columns))

    def _shown(self) -> dict[str, Any]:
        """The options without the bulky ones that a fit has learnt."""
        return self.options()

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self._shown().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def takes(self, option: str) -> bool:
        return option in self.__dataclass_fields__

    def with_options(self, **options: Any) -> Self:
        for name in options:
            if not self.takes(name):
                raise DataError(f"{name} does not apply to a {self.label()} mixture")
        return replace(self, **options)

    def variant(self) -> dict[str, Any]:
        """The options that change the model, but not the values."""
        return {}

    def label(self) -> str:
        """A short name, for summaries and legends."""
        return " ".join([type(self).__name__, *map(str, self.variant().values())])

    def measure(self) -> dict[Any, str]:
        """What its likelihood is of, by column. Only those that agree in this can be compared."""
        columns = self.used(list(self.outcomes)) if self.outcomes else [None]
        return dict.fromkeys(columns, "mass" if self.discrete else "density")

    # From the user's data.

    @property
    def outcomes(self) -> tuple[Column, ...] | None:
        """The modelled columns, if they are named."""
        return self.columns if isinstance(self.columns, tuple) else None

    @property
    def conditions(self) -> tuple[str, ...]:
        """The other columns that it reads."""
        return ()

    @property
    def inputs(self) -> tuple[Column, ...]:
        """All the columns that it names, in the order in which a bare array has them."""
        return tuple(dict.fromkeys([*self.outcomes, *self.conditions])) if self.outcomes else ()

    @property
    def width(self) -> int:
        """How many values a row has, once the columns are named."""
        return len(self.used(list(self.outcomes))) if self.outcomes else 0

    def column_labels(self, d: int) -> list[str]:
        return [c if isinstance(c, str) else f"column {c}" for c in self.outcomes or range(d)]

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        """The modelled columns: those named, or all that no other argument has `claimed`."""
        if self.outcomes:
            return table.locate(self.outcomes, claimed)
        positions = table.unclaimed([*claimed, *self.conditions])
        if not positions:
            raise DataError("no column is left to model")
        self._check_unnamed(table, positions)
        return positions

    def _check_unnamed(self, table: Table, positions: list[int]) -> None:
        if text := [at for at in positions if table.is_text(at)]:
            usable = [table.column_name(at) for at in positions if at not in text]
            raise DataError(
                f"{table.column_name(text[0])} holds text or dates, not numbers"
                + (f"; name the columns to model with columns= ({listed(usable)})" * bool(usable))
            )

    def bound(self, table: Table, claimed: Sequence[Any]) -> Self:
        """This family with the names of its columns in `table`, and what it must learn there."""
        if table.names is None:
            return self
        return replace(
            self,
            columns=[table.names[at] for at in self.positions(table, [*claimed, *self.conditions])],
        )

    def following(self, earlier: Self) -> Self:
        """This family with whatever a fit had learnt about the columns in an `earlier` one."""
        return self

    def used(self, positions: list[Any]) -> list[Any]:
        """Those of the modelled columns that `read` gives."""
        return positions

    def value_names(self, table: Table) -> list[str]:
        """For messages, the column that each modelled value comes from."""
        return [table.column_name(at) for at in self.used(self.positions(table))]

    def spanning(self, summary: DataSummary, rivals: Sequence[Any]) -> tuple[Self, list[str]]:
        """This family as it should be fitted to these rows, and notes on what it leaves out.

        The same must serve the `rivals`, so that their likelihoods can be compared.
        """
        summary.require_values()
        return self, []

    @abstractmethod
    def read(self, table: Table) -> tuple[Array, Array | None]:
        """Checked values and, if any cell is missing, a mask of the rows that cannot be fitted."""

    # From the user's numbers, and back.

    def parameters(self, **given: Any) -> Parameters:
        """The `estimated` parameters of one run, checked, from the arguments of `Mixture`."""
        if given.keys() != self.ranges.keys():
            unknown = [name for name in given if name not in self.ranges]
            wanted = " and ".join(self.ranges) + f", not {listed(unknown)}" * bool(unknown)
            raise DataError(f"a {self.label()} mixture takes {wanted}")
        arrays = self._shaped({name: finite_array(name, given[name]) for name in self.ranges})
        return {name: own.checked(name, arrays[name])[None] for name, own in self.ranges.items()}

    def _shaped(self, given: dict[str, Array]) -> dict[str, Array]:
        """The arguments as arrays (k, d). A flat list is for one column, or the same in all."""
        first = given[self.estimated[0]]
        if first.ndim not in (1, 2):
            wanted = "the shape (k,), or (k, d) for several columns"
            raise DataError(f"{self.estimated[0]} must have {wanted}, not {first.shape}")
        k, d = shape = first.reshape(len(first), -1).shape
        self._check_columns(d)
        for name, array in given.items():
            if array.shape not in (shape, (k, 1), (k,), ()):
                raise DataError(f"{name} must have the shape {first.shape}, not {array.shape}")
        return {n: a.reshape(k if a.ndim else 1, -1) * np.ones(shape) for n, a in given.items()}

    def _check_columns(self, d: int) -> None:
        if self.outcomes and len(self.outcomes) != d:
            raise DataError(
                f"the {self.estimated[0]} have {counted(d, 'column')}, not {len(self.outcomes)}"
            )

    def count_components(self, parameters: Parameters) -> int:
        return parameters[self.estimated[0]].shape[1]

    def sized(self, parameters: Parameters) -> Self:
        """This family with what a hand-made model's parameters say of its columns."""
        return self

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        """The exact inverse of `parameters`."""
        return {name: self.attribute(name, parameters) for name in self.estimated}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        """One of `attributes`, for the first run."""
        return parameters[name][0]

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        """The estimates that a table shows."""
        labels = self.column_labels(self.dimension(parameters))
        return [
            Quantity(singular(name), labels, parameters[name], own)
            for name, own in self.ranges.items()
        ]

    def dimension(self, parameters: Parameters) -> int:
        """How many modelled values a row has."""
        return parameters[self.estimated[0]].shape[2]

    def check_values(self, parameters: Parameters, values: Array) -> None:
        """Refuse values that do not go with these parameters."""
        require_width(self.dimension(parameters), values.shape[1], len(values))

    def count_numbers(self, k: int, width: int) -> int:
        """How many numbers k components take, with their statistics, for so many values."""
        return k * width * len(self.estimated)

    def require_room(self, k: int, width: int) -> None:
        what = f"the numbers in a {self.label()} mixture with k = {k}"
        remedy = "use fewer columns or components" + ", or covariance='diag'" * self.takes(
            "covariance"
        )
        limits.require(self.count_numbers(k, width), limits.MOST_NUMBERS, what, remedy)

    def check_fixed(self, fixed: Fixed) -> None:  # noqa: B027
        """Refuse a choice of fixed parameters that the M-step cannot honour."""

    # EM.

    @abstractmethod
    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        """Add to `joint` (runs, k, n), for a block's `Rows.columns`. A missing cell adds nothing.

        The function returned makes the statistics, and may reuse what the densities worked out.
        """

    def log_joint(self, parameters: Parameters, columns: Array) -> tuple[Array, Summarise]:
        joint = kernels.tiles.new_joint(parameters["weights"], columns.shape[1])
        return joint, self.add_log_densities(parameters, columns, joint)

    @np.errstate(all="ignore")  # log 0 is meant, and the driver rejects what is not finite
    def expect(self, parameters: Parameters, block: Rows) -> Statistics:
        """The E-step on a block of rows."""
        shares, summarise = self.log_joint(parameters, block.columns)
        loglik, counts = kernels.tiles.respond_block(shares, len(block), *block.margins())
        return Statistics(loglik, counts, summarise(shares))

    @np.errstate(all="ignore")
    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        """Fill `out` for a block of rows, from the first run. True if any has zero density."""
        joint, _ = self.log_joint(parameters, block.columns)
        return kernels.tiles.report_block(joint[0], len(block), *out)

    def is_fused(self, rows: Rows) -> bool:
        """Whether its pass over these rows keeps no array of rows by components."""
        return False

    @abstractmethod
    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        """The M-step for the `estimated` parameters. `e_step`, if given, can repeat the pass."""

    def recentred(self, statistics: Statistics) -> Sums:
        """The same rows' statistics, about the parameters that an M-step has made of them."""
        return statistics.sums

    def derive(self, parameters: Parameters) -> Parameters:
        """Add what the pass derives, and "degenerate" (runs, k) for components at a floor."""
        degenerate = np.zeros(parameters["weights"].shape, bool)
        for name, own in self.ranges.items():
            if own.collapses:
                array = parameters[name].reshape(*degenerate.shape, -1)
                degenerate |= ((array <= own.least) | (array >= own.most)).any(axis=2)
        return parameters | {"degenerate": degenerate}

    def restrain(self, leap: Parameters, near: Parameters) -> Parameters:
        """Bring the end of a leap from `near` back into the parameters' ranges."""
        ranges = self.ranges.items()
        return leap | {name: own.restrained(leap[name], near[name]) for name, own in ranges}

    def constrain(self, parameters: Parameters, near: Parameters, fixed: Fixed) -> Parameters:
        """Restore any constraint that a sum of steps breaks. `near` obeys it. Both are settled."""
        return parameters

    @abstractmethod
    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        """The log-likelihood's gradient in each `estimated` parameter (Fisher's identity).

        Given the M-step's result, it need only hold in directions that the M-step could take.
        """

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """Values that, taken together, are one typical row. A prior is made of them."""
        return summary.typical_rows

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        """How many numbers of the components are free."""
        k = parameters["weights"].shape[1]
        return sum(count_free(fixed, n, k) * parameters[n][0, 0].size for n in self.estimated)

    def count_with_weights(self, parameters: Parameters, fixed: Fixed) -> int:
        free = count_free(fixed, "weights", parameters["weights"].shape[1])
        return max(free - 1, 0) * (not self.sets_weights) + self.count_parameters(parameters, fixed)

    def units(self, parameters: Parameters) -> Array:
        """A change in each free coordinate (runs, k, d, p) that matters."""
        return np.ones((*parameters[self.estimated[0]].shape, len(self.estimated)))

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        """Free coordinates around one run."""
        own, units = [], self.units(parameters)
        for place, (name, kind) in enumerate(self.ranges.items()):
            base = parameters[name]
            free = transforms.free_in(fixed, name, parameters[name])
            if kind.adds_to_one:
                own.append(transforms.shares(name, base, free & (base[0].max(axis=0) > 0)))
            else:
                own.append(transforms.each(name, base, kind, units[..., place], free))
        return own

    def row_cost(self, parameters: Parameters) -> int:
        """Roughly the arithmetic that a pass does for each row, over all runs."""
        cost = 30 * parameters["weights"].size  # the softmax
        for name in self.estimated:
            cost += 2 * parameters[name].size
        return cost

    # Judging a fit.

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        """Each component's `Degeneracy` (runs, k). If `bounded`, none can gain by shrinking."""
        return Degeneracy.COLLAPSED * parameters["degenerate"]

    def luck(self, parameters: Parameters, count: float) -> Array | float:
        """How much of each run's log-likelihood on so many rows is chance, where that differs."""
        return 0.0

    def explain(
        self, flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary
    ) -> tuple[str, str]:
        """What a flawed component of the first run does, and the remedy."""
        return "has left its parameters' range", "Use fewer components"

    def patterns(self, parameters: Parameters, summary: DataSummary) -> int | None:
        """How many different rows it could make, if they are finitely many."""
        return None

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        """Other warnings."""
        return []

    # Starting and ordering.

    @abstractmethod
    def neutral(self, rows: Rows, k: int) -> Parameters:
        """One run of k equal components under which every row is possible."""

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        """Rough parameters for rows with these shares, if an M-step from `blank` would not do."""
        return blank

    def loosened(self, start: Parameters) -> Parameters:
        """A start that is less sure of the partition that it came from."""
        return start

    def features(self, values: Array) -> Array:
        """Coordinates in which rows of one component lie close together. NaN for no opinion."""
        return values

    def location(self, parameters: Parameters) -> Array:
        """Numbers (runs, k, m) by which components are sorted and matched."""
        first = parameters[self.estimated[0]]
        return first.reshape(*first.shape[:2], -1)

    # Making rows.

    def template(self, given: Table | None, n: int) -> Array:
        """The values of n rows to be drawn, with only their conditions filled in."""
        return np.full((n, self.width), np.nan)

    def row_weights(self, parameters: Parameters, values: Array) -> Array:
        """The chance of each component before a row is seen: (runs, k, n), or (runs, k, 1)."""
        return parameters["weights"][..., None]

    def draw_labels(self, parameters: Parameters, values: Array, rng: np.random.Generator) -> Array:
        steps = self.row_weights(parameters, values)[0].cumsum(0)
        uniforms = rng.random(len(values))
        steps /= steps[-1]
        if steps.shape[1] == 1:
            return steps[:, 0].searchsorted(uniforms, "right")
        return (steps <= uniforms).sum(axis=0)

    @abstractmethod
    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        """New values from the labelled components of the first run, on the same conditions."""

    def drawn_conditions(self, n: int) -> dict[str, Array]:
        """Any of its `conditions` that drawing settles."""
        return {}

    def gaps(self, values: Array) -> Array:
        """Which of the values are missing, and would be so in a replicate."""
        return np.isnan(values)

    @abstractmethod
    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        """Values with the best guess in each missing cell, from the rows' probabilities (n, k)."""

    def written(self, values: Array) -> list[Array]:
        """The modelled columns as a user would write them: the inverse of `read`."""
        return list(values.T)


def singular(parameter: str) -> str:
    return parameter[:-3] + "y" if parameter.endswith("ies") else parameter.removesuffix("s")


def require_width(d: int, width: int, n: int) -> None:
    if width != d:
        raise DataError(
            f"the model has {counted(d, 'column')}, but the data has {width}"
            + f"; give a single row the shape (1, {d})" * ((n, width) == (d, 1))
        )
