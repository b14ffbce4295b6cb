"""What only some families can do. `Censorable` is in `tails`, and `Shrinkable` in `shrinkage`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from .._utils import Array
from ..data import Column, DataSummary, Rows
from .base import Family
from .state import Degeneracy, Parameters, Predictions, State, Statistics

if TYPE_CHECKING:
    from scipy.stats.distributions import rv_frozen as Distribution
else:
    Distribution = object  # SciPy is slow to import

Part = tuple[Family, Parameters]  # a family, and one run of its parameters


class Fused(ABC):
    """A compiled E-step that keeps no array of rows by components. torch has its twin.

    Its methods give None for a block with missing cells, which then takes the general path.
    """

    @abstractmethod
    def fused_e_step(self, state: State, block: Rows) -> Statistics | None: ...

    @abstractmethod
    def fused_predict(self, state: State, block: Rows, out: Predictions) -> bool | None: ...

    @abstractmethod
    def neutral(self, rows: Rows, k: int) -> Parameters:
        """Equal components, from which one E-step with known labels gives a start."""


class Collapsible(ABC):
    """Components whose density can grow without limit on a few rows."""

    @abstractmethod
    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        """Each component's `Degeneracy` (runs, k). If `bounded`, none can gain by shrinking."""

    @abstractmethod
    def explain(
        self, degeneracy: Degeneracy, component: int, state: State, summary: DataSummary
    ) -> tuple[str, str]:
        """What a degenerate component of the first run does, and the remedy."""


class Finite(ABC):
    """Rows that can take only so many forms, and so determine only so many parameters."""

    @abstractmethod
    def count_patterns(self, state: State, summary: DataSummary) -> int: ...


class Distributed(ABC):
    """Each column is a number with quantiles and moments."""

    @abstractmethod
    def marginal(
        self, parameters: Parameters, column: int, sizes: Array | float = 1
    ) -> Distribution:
        """The first run's distributions (k,) of one column, for these trials or exposures."""


class Known(NamedTuple):
    """One row that is given, or nothing."""

    cells: Mapping[Column, object]
    values: Array | None = None  # (1, width), as the family encodes it


class Conditionable(ABC):
    """Its columns can be taken apart."""

    @abstractmethod
    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """The components of the `wanted` among its `columns`, in a row that has the `known`."""


class Predictive(ABC):
    """A column's distribution depends on the rest of its row."""

    @abstractmethod
    def predictive(
        self, state: State, column: int, cells: Array
    ) -> tuple[Callable[[Array | int], Distribution], Array]:
        """For any of the rows, their distributions (m, k). And each value that the row determines.

        The cells are its values, with any redundant columns among them.
        """
