"""Zeros that have a source of their own: one more component, or some in each (Lambert 1992)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, finite_array, side_by_side
from ...data import ArrayTable, DataSummary, Rows
from ...data.roles.censoring import Censoring
from ...data.roles.zeros import WithZeros, WithZerosInEach
from .. import terms
from ..base import one_each
from ..constraints import PROBABILITY, Constraint
from ..masses import Point
from ..pieces import Piece
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise, Sums, Update, ratio
from .base import Wrapper
from .conditioning import OfOneColumn
from .stack import Stack, among_the_usual

ZEROS = "zero_probabilities"


class _Inflated(OfOneColumn):
    @cached_property
    def role(self) -> WithZeros:
        return WithZeros((self.family.role,))

    def label(self) -> str:
        return f"zero-inflated {self.family.label()}"

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        """A zero is never wild here, and many zeros make no other count so."""
        values = summary.rows.values.copy()
        values[values[:, -1] == 1, 0] = np.nan
        return super().concerns(state, summary.of(replace(summary.rows, values=values)))

    def pseudo_rows(self, summary: DataSummary) -> Array:
        rows = super().pseudo_rows(summary)
        return side_by_side([rows, np.zeros(len(rows))])

    def _scaled(self, filled: Array, factors: Array) -> Array:
        """Its values, from the family's best guesses and the chance that each is not a zero."""
        filled[:, 0] *= factors if self.family.role.period == np.inf else 1  # not an angle
        filled[:, 0] = filled[:, 0].round() if self.role.discrete else filled[:, 0]
        return side_by_side([filled, np.zeros(len(filled))])


class ZeroInflated(_Inflated, Stack):
    """A family of one column, and a last component that is always exactly zero.

    With counts, a zero may come from any component, and a censored count such as `<3` may be a
    zero. With a continuous family, it is the only source of zeros, and `<3` is none of them.
    A `Mixture` of it takes the family's parameters, and k + 1 weights.
    """

    extras = ("zero",)

    def _add_extra(self, columns: Array, joint: Array) -> None:
        joint[:, -1] += np.where(columns[-1] == 0, -np.inf, 0)
        if not self.role.shared:
            joint[:, :-1] += np.where(columns[-1] == 1, -np.inf, 0)

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        k = state["weights"].shape[1] - 1
        drawn = super().draw(state, labels % k, values, rng)
        return self.role.with_zeros(drawn, labels == k, values, rng)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        filled = super().impute(state, block, among_the_usual(responsibilities))
        return self._scaled(filled, 1 - responsibilities[:, -1])

    def extra_marginal(self, piece: Piece, column: int) -> Distribution:
        return Point(zero_of(piece))


class ZeroInflatedEach(_Inflated):
    """A family of one column, in which each component has its own probability of extra zeros.

    This is what `ZeroInflated` means inside a `Product`, where other columns tell which component
    a zero is from. A `Mixture` of it takes the family's parameters and `zero_probabilities` (k,).
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.family, Wrapper) and type(self.family.role) is not Censoring:
            raise DataError(
                f"ZeroInflatedEach takes a plain or censored family, not {self.family!r}"
            )

    @cached_property
    def role(self) -> WithZeros:
        return WithZerosInEach((self.family.role,))

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        return {**super().constraints, ZEROS: PROBABILITY}

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        family, parameters = super().parse({n: v for n, v in given.items() if n != ZEROS})
        if ZEROS not in given:
            raise DataError(f"a {self.label()} part takes {ZEROS} too")
        zeros = PROBABILITY.checked(ZEROS, finite_array(ZEROS, given[ZEROS]))
        k = next(iter(parameters.values())).shape[1]
        return family, parameters | {ZEROS: one_each(ZEROS, zeros, k)[None]}

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        """Its sums are the family's, the rows behind those, and the extra and other cells."""
        zero, other, p = columns[-1] == 1, columns[-1] == 0, state[ZEROS]
        if not self.role.shared:  # every zero is an extra one, and is a missing cell to the family
            of_family, kinds = (
                super().add_log_densities(state, columns, joint),
                np.array([other, zero], float),
            )
            terms.add_linear(kinds, np.concatenate([np.log1p(-p), np.log(p)], axis=2), None, joint)
            return lambda r: (*of_family(r * other), *np.moveaxis(terms.sums(kinds, r)[0], 2, 0))
        logs = np.zeros(joint.shape)
        summarise = super().add_log_densities(state, columns, logs)
        logs += np.where(zero | other, np.log1p(-p), 0)
        usual = logs[..., zero]
        logs[..., zero] = either = np.logaddexp(usual, np.log(p))
        joint += logs

        def sums(responsibilities: Array) -> Sums:
            of_zeros, weights = responsibilities[..., zero], responsibilities * other
            weights[..., zero] = of_zeros * np.nan_to_num(np.exp(usual - either))
            extra = (of_zeros * np.nan_to_num(np.exp(np.log(p) - either))).sum(axis=2)
            return *summarise(weights), weights.sum(axis=2), extra

        return sums

    def part_q(self, q: Q, place: int) -> Q:
        return super().part_q(q, place)._replace(counts=q.sums[1])

    def m_step(self, state: State, q: Q) -> Update:
        """p = the expected extra zeros, over all the cells that are present."""
        usual, extra = q.sums[1][..., None], q.sums[2][..., None]
        return super().m_step(state, q) | {ZEROS: ratio(extra, usual + extra, state[ZEROS])}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        usual, extra, p = q.sums[1][..., None], q.sums[2][..., None], state[ZEROS]
        by_zeros = extra / (p + 1e-300) - usual / (1 - p + 1e-300)
        return super().score(state, q, stepped) | {ZEROS: by_zeros}

    def recentred(self, q: Q) -> Sums:
        return *super().recentred(q), *q.sums[1:]

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """None, if the family's prior needs none. Else its own, and as many zeros."""
        usual = super().pseudo_rows(summary)
        if np.isnan(rows := usual[:, :-1]).all():
            return usual * np.nan
        every, rng = np.ones(len(rows), bool), np.random.default_rng(0)
        return np.concatenate([usual, self.role.with_zeros(rows, every, usual, rng)])

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        zeros = np.full((*responsibilities.shape[:2], 1), 0.3)
        return super().initialize(columns, responsibilities) | {ZEROS: zeros}

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        drawn = super().draw(state, labels, values, rng)
        zeros = rng.random(len(labels)) < state[ZEROS][0, labels, 0]
        return self.role.with_zeros(drawn, zeros, values, rng)

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        usual = responsibilities * (1 - state[ZEROS][0].T) + 1e-300
        chances = usual.sum(axis=1)
        return self._scaled(super().impute(state, block, usual / chances[:, None]), chances)


def zero_of(piece: Piece) -> float:
    """Zero on the scale of a piece's value: minus infinity for a response's logarithm."""
    role = piece.family.role
    if not any(design.transformed for design in role.designs):
        return 0.0

    def transformed(*cells: float) -> Array:
        table = ArrayTable(np.array(cells)).standing_for(role.outcomes or ())
        return role.designs[0].formula.read_response(table)

    try:
        return float(transformed(0)[0])
    except DataError:  # it is not finite, so see which way it runs off
        near, far = transformed(1e-9, 1e-3)
        return math.copysign(math.inf, near - far)
