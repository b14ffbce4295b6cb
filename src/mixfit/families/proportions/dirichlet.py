"""Dirichlet components: compositions, whose parts add to one."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array, DataError, probability
from ...data import Column, DataSummary, Rows, Table
from ...data.roles.base import Encoded, Role
from .. import newton, terms
from ..base import Family
from ..collapse import Bulky
from ..protocols import Conditionable, Known, Part
from ..state import NewtonStep, Parameters, Q, State, Summarise, Sums, Update
from .beta import SHAPES, Beta

_ROUNDING = 0.025  # by which a row's parts may miss one
_TRUSTED = 0.05  # the longest step in ln α that needs no check of the likelihood


@dataclass(frozen=True, eq=False)
class Parts(Role):
    zeros: float | None

    rectangular = False

    def encode(self, table: Table) -> Encoded:
        if len(positions := self.positions(table)) < 2:
            raise DataError("a Dirichlet needs two or more columns; for one proportion, use Beta")
        cells, missing = table.host_numbers(positions)
        table.require(~(cells < 0), cells, positions, "the part {} is negative")
        cause = (
            "a Dirichlet's part cannot be exactly {}. Give zeros= (--zeros), a proportion to stand "
            "for it, such as half the smallest that is recorded; or fit counts with Multinomial"
        )
        table.require((cells != 0) | bool(self.zeros), cells, positions, cause)
        totals = np.nansum(cells, axis=1, dtype=float)
        partial = np.zeros(len(cells), bool) if missing is None else missing.any(axis=1)
        good = (totals < 1 + _ROUNDING) & (partial | (totals > 1 - _ROUNDING))
        cause = "the row's parts add to {}, not 1; divide each row by its total"
        table.require(good, totals, positions[:1], cause)
        if self.zeros:
            totals += self.zeros * (cells == 0).sum(axis=1)
            cells = np.where(cells == 0, self.zeros, cells)
        cause = "the row's parts add to {}, which leaves nothing for the missing one"
        table.require(~partial | (totals < 1) | bool(self.zeros), totals, positions[:1], cause)
        totals = np.where(partial, np.maximum(totals + (self.zeros or 0), 1), totals)
        return cells / totals[:, None], None if missing is None else missing.all(axis=1)

    def measure(self, table: Table) -> dict[int, str]:
        return dict.fromkeys(super().measure(table), f"density on the simplex, zeros {self.zeros}")

    def features(self, values: Array) -> Array:
        return np.sqrt(values)


@dataclass(frozen=True, repr=False, eq=False)
class Dirichlet(Family, Bulky, Conditionable):
    """Dirichlet components. A `Mixture` of them takes `alphas` (k, d).

    Args:
        zeros: A small proportion that stands for each exact zero, which is otherwise an error.
        columns: Two or more parts. They must add to 1 but for rounding, and are scaled to do so.
    """

    zeros: float | None = None

    constraints: ClassVar = {"alphas": SHAPES}
    start_steps = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(zeros=None if self.zeros is None else probability("zeros", self.zeros))

    @cached_property
    def role(self) -> Parts:
        return Parts(self._named, self.zeros)

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """A row's missing parts count as one, which has what the others leave."""
        from scipy.special import digamma, gammaln

        alphas, logs = state["alphas"], np.log(columns)
        joint += gammaln(alphas.sum(axis=2, keepdims=True))
        terms.add_linear(logs, alphas - 1, -gammaln(alphas), joint)
        if not np.isnan(logs.min()):
            return lambda responsibilities: terms.sums(logs, responsibilities)[:1]
        rows = np.isnan(columns).any(axis=0)
        missing, rest = np.isnan(columns[:, rows]), np.log1p(-np.nansum(columns[:, rows], axis=0))
        pooled = alphas @ missing
        joint[..., rows] += (pooled - 1) * rest - gammaln(pooled)

        def summarise(responsibilities: Array) -> Sums:
            r = responsibilities[..., rows]
            expected = (r * (rest - digamma(pooled))) @ missing.T
            expected += digamma(alphas) * (r @ missing.T)
            return [terms.sums(logs, responsibilities)[0] + expected]

        return summarise

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        from scipy.special import digamma

        expected = digamma(state["alphas"]) - digamma(state["alphas"].sum(axis=2, keepdims=True))
        return {"alphas": q.sums[0] - q.counts[..., None] * expected}

    def m_step(self, state: State, q: Q) -> Update:
        """Newton's step towards ψ(αⱼ) − ψ(Σ α) = mean ln xⱼ (Minka 2000), taken in ln α.

        The Hessian is a diagonal plus a constant, so solving takes time linear in the parts.
        """
        from scipy.special import zeta

        old = state["alphas"]
        gradient = self.score(state, q)["alphas"] / (q.counts[..., None] + 1e-300)
        inverse, total = 1 / zeta(2, old), 1 / zeta(2, old.sum(axis=2))
        shared = (np.vecdot(gradient, inverse) / (total - inverse.sum(axis=2)))[..., None]
        change = (gradient + shared) * inverse / old
        length = np.abs(change).max(axis=2, keepdims=True)

        def moved(sizes: Array | float) -> Array:
            return SHAPES.limited(old * np.exp(newton.shortened(change, length, sizes)), old)

        return {"alphas": NewtonStep(moved, (length > _TRUSTED).any(axis=(1, 2)))}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        means, variances = terms.column_moments(columns, responsibilities)
        totals = (means * (1 - means)).sum(axis=2) / variances.sum(axis=2) - 1
        return {"alphas": (means * np.nan_to_num(totals).clip(0.1, 1e13)[..., None]).clip(1e-3)}

    def location(self, state: State) -> Array:
        return state["alphas"] / state["alphas"].sum(axis=2, keepdims=True)

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        means = self.location(state)
        return means, np.sqrt(means * (1 - means) / (state["alphas"].sum(2, keepdims=True) + 1))

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        alphas = state["alphas"][0][labels]  # in logarithms, since a small α would underflow
        logs = np.log(rng.gamma(alphas + 1)) - rng.standard_exponential(alphas.shape) / alphas
        parts = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-690))
        return parts / parts.sum(axis=1, keepdims=True)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        alphas, missing = state["alphas"][0], np.isnan(block.values)
        fractions = (responsibilities / (missing @ alphas.T + 1e-300)) @ alphas
        return missing * fractions * (1 - np.nansum(block.values, axis=1, keepdims=True))

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """One part against all the others is a Beta."""
        if len(wanted) > 1 or known.cells.keys() & set(columns):
            raise DataError(
                "a Dirichlet's parts add to 1, so only one can be taken alone, with none of the "
                "others given; impute gives the means of some, given the rest"
            )
        alphas = state["alphas"][..., [columns.index(wanted[0])]]
        return Beta(), {"alphas": alphas, "betas": state["alphas"].sum(2, keepdims=True) - alphas}
