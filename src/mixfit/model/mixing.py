"""Mixing rules: the chance of each component before a row is seen."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from .. import kernels
from .._utils import Array, DataError, listed
from ..data import DataSummary, Rows
from ..data.roles.design import Design
from ..families import newton, terms, transforms
from ..families.constraints import Attribute, Constraint, Quantity
from ..families.predictors import Coefficients
from ..families.state import Fixed, Parameters, State, Statistics, Summarise, Update

_TINY = float(np.finfo(float).tiny)


class Proportions:
    """All rows have the same weights. Other rules change how they come about."""

    by_row = False  # whether each row has its own, of which "weights" are only the average
    constraints: Mapping[str, Constraint] = {}  # of any parameters beside the weights

    def log_weights(self, state: State, columns: Array) -> tuple[Array, Summarise]:
        """A block's `joint` before any density is added, and what makes the rule's sums."""
        return kernels.tiles.new_joint(state["weights"], columns.shape[1]), lambda _: ()

    def row_weights(self, state: State, values: Array) -> Array:
        """(runs, k, n), or (runs, k, 1)."""
        return state["weights"][..., None]

    def normalized(self, counts: Array, weights: Array, fixed: Fixed) -> Array:
        """Weights in proportion to `counts`. The free ones divide what the fixed ones leave."""
        if "weights" not in fixed:
            return counts / np.add.reduce(counts, axis=1, keepdims=True)
        free = ~fixed["weights"]
        total = counts[:, free].sum(axis=1, keepdims=True)
        left = weights[:, free].sum(axis=1, keepdims=True)
        return np.divide(counts * left, total, out=weights.copy(), where=free & (total > 0))

    def m_step(self, state: State, statistics: Statistics, fixed: Fixed) -> Update:
        """π = Σ r / n, for the responsibilities r (Dempster et al. 1977)."""
        return {"weights": self.normalized(statistics.counts, state["weights"], fixed)}

    def score(self, state: State, statistics: Statistics) -> Parameters:
        counts = statistics.counts
        return {
            "weights": counts / (state["weights"] + _TINY) - np.add.reduce(counts, 1, keepdims=True)
        }

    def count(self, free: Array) -> int:
        """How many of the weights are parameters, if these components (k,) are not fixed."""
        return max(int(free.sum()) - 1, 0)

    def transforms(self, state: State, free: Array) -> dict[str, transforms.Transform]:
        return {"weights": transforms.log_ratios(state["weights"], free)}

    def check_fixed(self, fixed: Fixed) -> None:
        """Any of the weights can be."""

    def initialize(self, weights: Array) -> Parameters:
        """Parameters that give every row these weights."""
        return {"weights": weights}

    def row_cost(self, state: State) -> int:
        return 0

    def room(self, k: int) -> int:
        return 0

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        return []


class _Effects(Coefficients):
    """Only differences matter, so the first component's stay, and the rest are set against it."""

    def free(self, free: Array) -> Array:
        return free & (np.arange(len(free)) > 0)

    def attributes(self, name: str) -> dict[str, Attribute]:
        return {name: Attribute(name, lambda x: x - x[:1], self.show)}

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        return super().quantities(name, labels, x - x[:, :1])


@cache
def _pairs(k: int) -> tuple[Array, ...]:
    return np.triu_indices(k, 1)


class MultinomialLogit(Proportions):
    """A row's log-weights are linear in its covariates, with which its values end."""

    by_row = True

    def __init__(self, design: Design) -> None:
        self._design, self._effects, self._p = design, _Effects(design), len(design.terms)
        self.constraints = {"effects": self._effects}

    def _weights(self, state: State, columns: Array) -> tuple[Array, Array]:
        """Each row's (runs, k, n), and their logarithms. One that lacks a covariate is average."""
        logs = self._effects.predictor(state["effects"], columns[-self._p :])
        logs -= logs.max(axis=1, keepdims=True)
        weights = np.exp(logs)
        total = weights.sum(axis=1, keepdims=True)
        weights /= total
        logs -= np.log(total)
        if not (complete := columns[-self._p - 1]).all():
            weights[..., complete == 0] = average = state["weights"][..., None]
            logs[..., complete == 0] = np.log(average)
        return weights, logs

    def log_weights(self, state: State, columns: Array) -> tuple[Array, Summarise]:
        (weights, logs), matrix = self._weights(state, columns), columns[-self._p :]

        def summarise(responsibilities: Array) -> list[Array]:
            mass = responsibilities.sum(axis=1, keepdims=True)
            expected, (one, other) = weights * mass, _pairs(weights.shape[1])
            pairs = np.concatenate([mass, expected[:, one] * weights[:, other]], axis=1)
            return [
                terms.sums(matrix, responsibilities - expected)[0],
                terms.products(matrix, pairs),
            ]

        return logs, summarise

    def row_weights(self, state: State, values: Array) -> Array:
        return self._weights(state, Rows(values[:, -self._p - 1 :]).columns)[0][..., : len(values)]

    def m_step(self, state: State, statistics: Statistics, fixed: Fixed) -> Update:
        """One Newton step of a logit regression of the responsibilities (Dayton and Macready 1988).

        The gradient is Σ (r − π) x, and the curvature Σ (diag π − π πᵀ) ⊗ x xᵀ.
        """
        gradient, products = statistics.mixing
        runs, k, p = state["effects"].shape
        blocks, (one, other) = np.zeros((runs, k, k, p, p)), _pairs(k)
        blocks[:, one, other] = blocks[:, other, one] = -products[:, 1:]
        blocks[:, np.arange(k), np.arange(k)] = -blocks.sum(axis=2)
        curvature = blocks.swapaxes(2, 3).reshape(runs, k * p, k * p)
        free = self._effects.free(~fixed.get("effects", np.zeros(k, bool))).repeat(p)
        change = newton.direction(gradient.reshape(runs, -1), curvature, free).reshape(runs, k, p)
        squares = np.einsum("rki,rij,rkj->rk", change, products[:, 0], change)
        length = np.sqrt(squares.max(axis=1) / statistics.counts.sum(axis=1))[:, None, None]
        step = self._effects.step(state["effects"], change, length, newton.TRUSTED)
        return super().m_step(state, statistics, fixed) | {"effects": step}

    def score(self, state: State, statistics: Statistics) -> Parameters:
        by_effect = self._design.uncentred_gradient(statistics.mixing[0])
        return {"weights": np.zeros(state["weights"].shape), "effects": by_effect}

    def count(self, free: Array) -> int:
        return 0

    def transforms(self, state: State, free: Array) -> dict[str, transforms.Transform]:
        return {}

    def check_fixed(self, fixed: Fixed) -> None:
        if "weights" in fixed:
            raise DataError("with covariates the weights follow from the effects: fix those")

    def initialize(self, weights: Array) -> Parameters:
        effects = np.zeros((*weights.shape, self._p))
        effects[..., 0] = np.log(weights) if self._design.terms[0] == "Intercept" else 0
        return {"weights": weights, "effects": effects - effects[:, :1]}

    def row_cost(self, state: State) -> int:
        return state["weights"].size * (60 + state["weights"].shape[1] * self._p**2)

    def room(self, k: int) -> int:
        return (k * (self._p + 1)) ** 2

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        with np.errstate(divide="ignore"):
            logs = self._weights(state, Rows(summary.sample).columns)[1][0]
        if not (certain := np.flatnonzero((logs < -15).mean(axis=1) > 0.02).tolist()):
            return []
        return [
            f"The covariates rule out component {listed(certain)} for some rows, so its effects "
            "are very large and uncertain. Merge rare levels, or use fewer covariates."
        ]
