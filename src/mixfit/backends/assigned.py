"""A pass whose responsibilities are given, so that M-steps can be repeated on one partition."""

from typing import NoReturn

import numpy as np

from .._utils import Array
from ..data import Rows
from ..families import Family
from ..families.state import State, Statistics
from .base import Output, Pass


class AssignedPass(Pass):
    """It gives the expected log-likelihood for the responsibilities `resp` (runs, k, n)."""

    def __init__(self, family: Family, rows: Rows, resp: Array) -> None:
        super().__init__(family, rows)
        self._resp = resp

    def e_step(self, parameters: State) -> Statistics:
        joint, summarise = self.model.log_joint(parameters, self.rows.columns)
        possible = np.where(joint > -np.inf, joint, -700)
        loglik = np.einsum("rkt,rkt->r", self._resp, possible)
        return Statistics(loglik, self._resp.sum(axis=2), *summarise(self._resp))

    def of_runs(self, runs: Array) -> Pass:
        return AssignedPass(self.family, self.rows, self._resp[runs])

    def predict(self, parameters: State, output: Output) -> NoReturn:
        raise TypeError("its rows are assigned already")

    def over(self, rows: Rows) -> NoReturn:
        raise TypeError("its responsibilities go with its rows")
