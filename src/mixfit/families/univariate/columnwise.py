"""Families of one value, which model several columns as independent within a component."""

from abc import abstractmethod
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import newton, terms, wild
from ..base import Family, require_width
from ..elliptical import collapse as flaws
from ..elliptical.structures import STRUCTURES
from ..parameters import Degeneracy, EStep, Fixed, Parameters, Statistics, Summarise, Sums


class Columnwise(Family):
    """Each parameter is (runs, k, d). A `Mixture` of one column shows it as (k,)."""

    @property
    def sized_by_row(self) -> bool:
        """Whether a last value gives the row's exposure or trials."""
        return False

    @abstractmethod
    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        """Refuse a cell that no component could produce. NaN must pass."""

    @abstractmethod
    def matching(self, means: Array, variances: Array) -> Parameters:
        """Parameters with about these moments."""

    @abstractmethod
    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        """SciPy's frozen distribution with these parameters, for rows of these sizes."""

    def margin(self, parameters: Parameters, column: int, sizes: Any = 1) -> Any:
        """The first run's distributions (k,) of one column."""
        own = {name: parameters[name][0, :, column] for name in self.estimated}
        return self.distribution(own, sizes)

    @property
    def width(self) -> int:
        return super().width + self.sized_by_row

    def read(self, table: Table) -> tuple[Array, Array | None]:
        positions = self.positions(table)
        cells, missing = table.host_numbers(positions)
        self.require_support(table, cells, positions)
        return cells, None if missing is None else missing.all(axis=1)

    def attribute(self, name: str, parameters: Parameters) -> Array:
        array = parameters[name][0]
        return array[:, 0] if array.shape[1] == 1 else array

    def check_values(self, parameters: Parameters, values: Array) -> None:
        require_width(self.dimension(parameters), values.shape[1] - self.sized_by_row, len(values))

    def split(self, columns: Array) -> tuple[Array, Any]:
        """A block's modelled columns, and its rows' sizes (1, n), or just 1."""
        return (columns[:-1], columns[-1:]) if self.sized_by_row else (columns, 1)

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        values = summary.rows.values
        if not self.discrete:
            return wild.in_columns(values, summary, positive=True)
        if self.sized_by_row:
            return wild.in_counts(values[:, :-1], values[:, -1], summary)
        return wild.in_counts(values, None, summary)

    def neutral(self, rows: Rows, k: int) -> Parameters:
        half = np.full((1, k, rows.values.shape[1] - self.sized_by_row), 0.5)
        return self.matching(half, half / 4)

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        own = {name: parameters[name][0][labels] for name in self.estimated}
        sizes = self.split(values.T)[1]
        shape = own[self.estimated[0]].shape
        cells = self.distribution(own, np.nan_to_num(np.transpose(sizes))).rvs(
            shape, random_state=rng
        )
        return self._with_sizes(cells, values)

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        own = {name: parameters[name][0] for name in self.estimated}
        each = self.distribution(own)
        means = each.mean()
        means = means if np.isfinite(means).all() else each.median()
        cells = proba @ means * np.transpose(self.split(block.values.T)[1])
        return self._with_sizes(cells.round() if self.discrete else cells, block.values)

    def _with_sizes(self, cells: Array, values: Array) -> Array:
        return np.column_stack([cells, values[:, -1]]) if self.sized_by_row else cells

    def written(self, values: Array) -> list[Array]:
        cells = self.split(values.T)[0]
        return list(cells.astype(np.int64) if self.discrete else cells)


class Continuous(Columnwise):
    """Real values. As with a Gaussian, a component can collapse onto a few of them."""

    @property
    def has_tails(self) -> bool:
        return True

    @abstractmethod
    def bulk(self, parameters: Parameters, summary: DataSummary) -> tuple[Array, Array]:
        """Roughly where each component lies, and its sd."""

    @property
    def spreads(self) -> tuple[str, ...]:
        return self.estimated

    def require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        cause = f"{{}} is not above zero, as a {self.label()} value must be"
        if (cells == 0).any():
            cause += "; zeros need ZeroInflated, or Censored if they are below a limit"
        table.require(~(cells <= 0), cells, positions, cause)

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        return blank | self.matching(*terms.column_moments(columns, shares))

    def features(self, values: Array) -> Array:
        return np.log(values)

    def _as_gaussian(self, parameters: Parameters, summary: DataSummary) -> Parameters:
        with np.errstate(all="ignore"):
            centres, sds = self.bulk(parameters, summary)
            variances = sds.clip(1e-150, 1e150)[..., None] ** 2
        return parameters | {"means": centres, "covariances": variances}

    def flaws(self, parameters: Parameters, summary: DataSummary, bounded: bool) -> Array:
        gaussian = self._as_gaussian(parameters, summary)
        found = flaws.judge(STRUCTURES["VVI"], gaussian, summary, bounded)
        if bounded and found.shape[1] > 1:  # made-up rows leave room for a spike on one mark
            found[flaws.below_step(gaussian, summary).any(axis=2)] = Degeneracy.COLLAPSED
        return found

    def explain(
        self, flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary
    ) -> tuple[str, str]:
        return flaws.explain(flaw, component, self._as_gaussian(parameters, summary), summary, "")


class Newton(Columnwise):
    """A family whose statistics are the gradient (runs, k, d, p) and curvature of `newton`."""

    start_steps = 3
    trusted = newton.TRUSTED

    @abstractmethod
    def add_column(self, own: Parameters, x: Array, sizes: Any, joint: Array) -> Summarise:
        """`add_log_densities` for one column x (1, n), whose parameters are (runs, k, 1)."""

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        cells, sizes = self.split(columns)
        if len(cells) == 1:
            return self.add_column(parameters, cells, sizes, joint)
        summaries = []
        for j in range(len(cells)):
            own = {name: parameters[name][..., [j]].copy() for name in self.estimated}
            summaries.append(self.add_column(own, cells[j : j + 1], sizes, joint))

        def summarise(shares: Array) -> Sums:
            parts = zip(*(summary(shares) for summary in summaries), strict=True)
            return [np.concatenate(part, axis=2) for part in parts]

        return summarise

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        gradient, curvature = statistics.sums
        slopes, units = (gradient, curvature), self.units(parameters)
        return newton.step(self.ranges, parameters, slopes, units, fixed, self.trusted)

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        return newton.natural(self.ranges, parameters, statistics.sums[0])

    def recentred(self, statistics: Statistics) -> Sums:
        return 0 * statistics.sums[0], *statistics.sums[1:]

    def row_cost(self, parameters: Parameters) -> int:
        return super().row_cost(parameters) + 100 * parameters[self.estimated[0]].size

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        return slopes[:2]
