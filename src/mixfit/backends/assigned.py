"""A pass whose responsibilities are given, so that M-steps can be repeated on one partition."""

import numpy as np

from .._utils import Array
from ..data import Rows
from ..families import Family
from ..families.state import State, Statistics
from .base import Pass


class AssignedPass(Pass):
    """It gives the expected log-likelihood for the given responsibilities (runs, k, n)."""

    def __init__(self, family: Family, rows: Rows, responsibilities: Array) -> None:
        super().__init__(family, rows)
        self._given = responsibilities

    def e_step(self, parameters: State) -> Statistics:
        joint, summarise = self.model.log_joint(parameters, self.rows.columns)
        possible = np.where(joint > -np.inf, joint, -700)
        loglik = np.einsum("rkt,rkt->r", self._given, possible)
        return Statistics(loglik, self._given.sum(axis=2), *summarise(self._given))

    def of_runs(self, runs: Array) -> Pass:
        return AssignedPass(self.family, self.rows, self._given[runs])
