"""A family's k components, and one more of another kind, which has no parameter but its weight."""

from abc import abstractmethod

import numpy as np

from ..._utils import Array
from ..pieces import Piece
from ..protocols import Distribution
from ..state import Parameters, Q, State, Summarise
from .base import Wrapper, require_inner


class Stack(Wrapper):
    def __post_init__(self) -> None:
        super().__post_init__()
        require_inner(self.family, self)

    @abstractmethod
    def _add_extra(self, columns: Array, joint: Array) -> None:
        """Add the extra component's log-density, to the last line of each run."""

    @abstractmethod
    def extra_marginal(self, piece: Piece, column: int) -> Distribution:
        """The extra component's distribution in one of a piece's columns."""

    def _part_parameters(self, parameters: Parameters, place: int) -> Parameters:
        usual = parameters["weights"][:, :-1].copy()
        return super()._part_parameters(parameters, place) | {"weights": usual}

    def part_q(self, q: Q, place: int) -> Q:
        return super().part_q(q, place)._replace(counts=q.counts[:, :-1].copy())

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        usual = np.zeros(joint[:, :-1].shape)
        summarise = super().add_log_densities(state, columns, usual)
        joint[:, :-1] += usual
        self._add_extra(columns, joint)
        return lambda responsibilities: summarise(np.ascontiguousarray(responsibilities[:, :-1]))

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        return super().initialize(columns, np.ascontiguousarray(responsibilities[:, :-1]))


def among_the_usual(responsibilities: Array) -> Array:
    """Each row's (n, k), if it is not from the extra component."""
    usual = responsibilities[:, :-1] + 1e-300
    return usual / usual.sum(axis=1, keepdims=True)
