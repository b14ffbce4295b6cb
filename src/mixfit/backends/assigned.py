"""A pass whose responsibilities are given, so that M-steps can be repeated on one partition."""

from typing import NoReturn

import numpy as np

from .._utils.arrays import Array
from ..data.rows import Rows
from ..families.base import Family
from ..families.parameters import Parameters, Statistics
from .base import Output, Pass


class AssignedPass(Pass):
    """Its log-likelihood is the expected one that an M-step raises. `shares` are (runs, k, n)."""

    def __init__(self, family: Family, rows: Rows, shares: Array) -> None:
        super().__init__(family, rows)
        self._shares = shares

    def e_step(self, parameters: Parameters) -> Statistics:
        joint, summarise = self.family.log_joint(parameters, self.rows.columns)
        possible = np.where(joint > -np.inf, joint, -700)
        loglik = np.einsum("rkt,rkt->r", self._shares, possible)
        return Statistics(loglik, self._shares.sum(axis=2), summarise(self._shares))

    def of_runs(self, runs: Array) -> Pass:
        return AssignedPass(self.family, self.rows, self._shares[runs])

    def predict(self, parameters: Parameters, output: Output) -> NoReturn:
        raise TypeError("its rows are assigned already")

    def over(self, rows: Rows) -> NoReturn:
        raise TypeError("its shares go with its rows")
