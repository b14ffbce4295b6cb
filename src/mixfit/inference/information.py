"""Standard errors from the observed information, by differences of the score."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..data import DataSummary, Rows
from ..data.cache import Sampled, for_each_chunk
from ..em.iteration import Runs
from ..em.problem import Problem
from ..em.run import Settings
from ..families.state import State
from ..families.transforms import JacobianProduct
from ..model.model import Model

# A coordinate with less information than this many rows give has run to the end of its range.
_LEAST_ROWS = 0.01
_SINGULAR = 1e-6  # an eigenvalue of the information, scaled to a unit diagonal
_SHORT = 0.05  # log-likelihood still to gain, beyond which the point is no maximum
_BATCH = 2**21  # numbers held at once: a batch's parameters, or a block's scores

_Products = dict[str, JacobianProduct]

FIXED = "fixed"
BOUNDARY = "boundary"
UNDETERMINED = "undetermined"


class Errors(NamedTuple):
    """For m numbers: a factor F (m, free) of their covariance F Fᵀ, and why any has none."""

    factor: Array  # NaN in the rows that have a remark
    remarks: Array  # (m,) of text, mostly empty

    @property
    def se(self) -> Array:
        return np.where(self.remarks == "", np.sqrt((self.factor**2).sum(axis=1)), np.nan)


class Information:
    """The curvature of a log-likelihood at its maximum, by differences of the score."""

    _root: Array  # a factor of the covariance of the coordinates that are kept

    def __init__(
        self, problem: Problem, parameters: State, summary: DataSummary, converged: bool
    ) -> None:
        problem = replace(problem, passes=problem.passes.precise())
        if converged:  # a flat direction shows as flat only at the very top
            [run] = Runs(problem, parameters, Settings(60, 1e-10, True)).finish()
            parameters = run.parameters
        self._model, self._point, self._sample = problem.model, parameters, summary.sampled
        self._transforms = self._model.transforms(parameters, problem.fixed, summary)
        sizes = (np.full(one.size, one.step_size) for one in self._transforms.values())
        self._step_sizes = np.concatenate([[], *sizes])

        def gradient(moved: State, products: _Products) -> Array:
            score = problem.score(moved, problem.e_step(moved))
            slopes = (product(score[name]) for name, product in products.items())
            return np.concatenate([np.empty((len(moved["weights"]), 0)), *slopes], axis=1)

        with np.errstate(all="ignore"):
            [here] = gradient(*self._moved(np.zeros((1, len(self._step_sizes)))))
            hessian = self._slopes(gradient, len(here))
        per_row = min(1, problem.rows.total_weight / summary.n_rows)
        self._factorize(-(hessian + hessian.T) / 2, _LEAST_ROWS * per_row)
        gain = ((here[self._kept] @ self._root) ** 2).sum() / 2
        self.at_maximum = bool(gain < _SHORT and (converged or not self._flat.size))
        if summary.sampling and self._root.size:
            self._sandwich(problem.rows if isinstance(problem.rows, Sampled) else summary.rows)

    def _sandwich(self, rows: Rows) -> None:
        """Put the spread of the rows' weighted scores between two inverses of the information."""
        moved = [self._moved(np.concatenate([steps, -steps]))[0] for steps in self._batches()]
        parts = for_each_chunk(rows, partial(_score_products, self._model, moved, self._step_sizes))
        n = rows.total_weight
        products = np.add.reduce(list(parts))[np.ix_(self._kept, self._kept)] * n / max(n - 1, 1)
        values, vectors = np.linalg.eigh(self._root.T @ products @ self._root)
        self._root = self._root @ (vectors * np.sqrt(values.clip(0)))

    def _moved(self, steps: Array) -> tuple[State, _Products]:
        """The state after each run's steps, and what takes its score to these coordinates."""
        parameters = {name: array.repeat(len(steps), axis=0) for name, array in self._point.items()}
        products, end = _Products(), 0
        for name, transform in self._transforms.items():
            moved, products[name] = transform.move(steps[:, end : (end := end + transform.size)])
            parameters[name] = np.ascontiguousarray(moved)
        state = self._model.family.derive(parameters)
        mixing, rows = self._model.mixing, self._sample
        if mixing.by_row:  # then "weights" follow from the rest
            after, before = (mixing.row_weights(at, rows.values) for at in (state, self._point))
            state["weights"] += np.average(after - before, axis=2, weights=rows.weights)
        return state, products

    def _batches(self) -> Iterator[Array]:
        size = sum(array.size for array in self._point.arrays) + len(self._step_sizes)
        if self._model.mixing.by_row:
            size += self._sample.values.size * self._point["weights"].size
        count = min(max(_BATCH // size, 1), 64)
        coordinates = np.arange(len(self._step_sizes))
        for start in coordinates[::count]:
            yield (coordinates[start : start + count, None] == coordinates) * self._step_sizes

    def _slopes(self, function: Callable[[State, _Products], Array], m: int) -> Array:
        """The derivatives (m, coordinates) of m numbers."""
        changes = [np.empty((0, m))]
        for steps in self._batches():
            up, down = np.split(function(*self._moved(np.concatenate([steps, -steps]))), 2)
            changes.append(up - down)
        return np.concatenate(changes).T / (2 * self._step_sizes)

    def _factorize(self, information: Array, least: float) -> None:
        """Set aside the coordinates at a boundary, and then the directions that are flat."""
        diagonal = np.abs(information.diagonal())
        self._kept = kept = (diagonal > least) & np.isfinite(diagonal)
        self._scales = scales = 1 / np.sqrt(diagonal[kept])
        scaled = np.nan_to_num(information[np.ix_(kept, kept)]) * np.outer(scales, scales)
        values, vectors = np.linalg.eigh(scaled)
        flat = values < _SINGULAR * values.max(initial=1)
        self._flat = vectors[:, flat]
        self._root = self._scales[:, None] * vectors[:, ~flat] / np.sqrt(values[~flat])

    def errors(self, function: Callable[[State], Array]) -> Errors:
        """By the delta method, for numbers (runs, m) on scales where they are free."""
        with np.errstate(all="ignore"):
            [here] = function(self._point)
            slopes = self._slopes(lambda moved, _: function(moved), len(here))
        kept, aside = slopes[:, self._kept], slopes[:, ~self._kept]
        size, scaled = np.linalg.norm(slopes, axis=1), kept * self._scales
        remarks = np.select(
            [
                ~np.isfinite(size) | (np.linalg.norm(aside, axis=1) > 0.1 * size),
                size == 0,
                np.linalg.norm(scaled @ self._flat, axis=1) > 0.01 * np.linalg.norm(scaled, axis=1),
            ],
            [BOUNDARY, FIXED, UNDETERMINED],
            "",
        )
        return Errors(np.where(remarks[:, None] == "", kept @ self._root, np.nan), remarks)

    def after(self, function: Callable[[State], Array], steps: Array, m: int) -> Array:
        """A function's m numbers after each step, in standard errors. NaN where it has none."""
        moves = np.zeros((len(steps), len(self._kept)))
        moves[:, self._kept] = steps @ self._root.T
        values = np.full((len(steps), m), np.nan)
        for row, move in zip(values, moves, strict=True):
            # A user's function need not work so far from the fit.
            with suppress(ValueError, ArithmeticError, LookupError), np.errstate(all="ignore"):
                row[:] = function(self._moved(move[None])[0]).reshape(m)
        return values


def _score_products(model: Model, moved: list[State], step_sizes: Array, rows: Rows) -> Array:
    """Σ w² s sᵀ, for each row's weight w and score s.

    Each batch has runs that take a small step up along some coordinates, then as many down.
    """
    size = _BATCH // max(len(step_sizes), *(batch["weights"].size for batch in moved)) + 32
    products = np.zeros((len(step_sizes), len(step_sizes)))
    for block in rows.weighty().blocks(size):
        changes = [np.subtract(*np.split(model.by_unit(batch, block)[0], 2)) for batch in moved]
        scores = np.concatenate(changes) / (2 * step_sizes[:, None]) * block.weights_or_ones()
        scores[~np.isfinite(scores)] = 0  # a coordinate at a boundary is set aside
        products += scores @ scores.T
    return products
