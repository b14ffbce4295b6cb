"""Families of one value, which model several columns as independent within a component."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from ..._utils import Array, DataError, side_by_side
from ...data import Column, DataSummary, Rows
from .. import newton, wild
from ..base import Family
from ..constraints import Range
from ..protocols import Conditionable, Distributed, Distribution, Known, Part
from ..state import Parameters, Q, State, Summarise, Sums, Update
from ..tails import Intervals

Sizes = Array | float  # each row's trials or exposure, or just 1


class Columnwise(Family, Distributed, Conditionable):
    """Each parameter is (runs, k, d). A `Mixture` of one column shows it as (k,)."""

    @property
    @abstractmethod
    def constraints(self) -> Mapping[str, Range]: ...

    @abstractmethod
    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        """SciPy's frozen distribution with these parameters, for rows of these sizes."""

    def marginal(self, parameters: Parameters, column: int, sizes: Sizes = 1) -> Distribution:
        return self.distribution({n: parameters[n][0, :, column] for n in self.constraints}, sizes)

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        if self.role.dimension == 1 < len(columns):
            raise DataError(f"the columns of a {self.label()} mixture cannot be taken apart")
        kept = list(map(columns.index, wanted))
        return self, {name: state[name][:, :, kept] for name in self.constraints}

    def _split(self, columns: Array) -> tuple[Array, Sizes]:
        """A block's modelled columns, and its rows' sizes (1, n)."""
        return (columns[:-1], columns[-1:]) if self.role.added else (columns, 1)

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        if self.role.discrete:
            return wild.in_counts(summary, sized=bool(self.role.added))
        return wild.in_columns(summary.rows.values, summary, positive=False)

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        chosen = {name: state[name][0][labels] for name in self.constraints}
        sizes = np.nan_to_num(np.transpose(self._split(values.T)[1]))
        shape = next(iter(chosen.values())).shape
        return self._with_sizes(self.distribution(chosen, sizes).rvs(shape, rng), values)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        each = self.distribution({name: state[name][0] for name in self.constraints})
        means = each.mean()
        means = means if np.isfinite(means).all() else each.median()
        cells = responsibilities @ means * np.transpose(self._split(block.values.T)[1])
        return self._with_sizes(cells.round() if self.role.discrete else cells, block.values)

    def _with_sizes(self, cells: Array, values: Array) -> Array:
        return side_by_side([cells, values[:, -1]]) if self.role.added else cells


class Newton(Columnwise):
    """A family whose sums are Q's gradient (runs, k, d, p) and curvature, as `newton` has them."""

    start_steps = 3
    _trusted = newton.TRUSTED

    @abstractmethod
    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        """`add_log_densities` for one column x (1, n), whose parameters are (runs, k, 1)."""

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        cells, sizes = self._split(columns)
        if len(cells) == 1:
            return self.add_column(state, cells, sizes, joint)
        each = []
        for j in range(len(cells)):
            of_column = {name: state[name][..., [j]].copy() for name in self.constraints}
            each.append(self.add_column(of_column, cells[j : j + 1], sizes, joint))

        def summarise(responsibilities: Array) -> Sums:
            parts = zip(*(one(responsibilities) for one in each), strict=True)
            return [np.concatenate(part, axis=2) for part in parts]

        return summarise

    def m_step(self, state: State, q: Q) -> Update:
        """θ ← θ + H⁻¹ ∇Q, in the free coordinates (Lange 1995)."""
        return newton.step(self.constraints, state, q.sums[0], q.sums[1], q.fixed, self._trusted)

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        return newton.natural(self.constraints, state, q.sums[0])

    def recentred(self, q: Q) -> Sums:
        return 0 * q.sums[0], *q.sums[1:]

    def row_cost(self, state: State) -> int:
        return super().row_cost(state) + 100 * state[next(iter(self.constraints))].size

    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        return intervals.slopes(self.constraints, state, curved=True)[:2]
