"""Counts and amounts that do better among the measurements, where they can be correlated.

A family of their own makes them independent within a group. If they are not, false groups follow.
"""

import math
from collections.abc import Mapping

import numpy as np

from .._utils import Array
from ..backends import open_pass
from ..data import ArrayTable, DataSummary, Rows, Table
from ..data.sampling import sample_rows
from ..data.tally import Tally
from ..em.problem import Problem
from ..em.run import Settings
from ..em.search import Search
from ..families import Product
from .suiting import CLEAR, MEASUREMENT, Suit, as_measurement, could_be_measurement, parts_for

_SAMPLE = 1000  # rows
_LEAST_CORRELATION = 0.3  # a weaker one, even if it is all within groups, makes no false group
_MOST_COMPARED = 20  # columns: with more, the correlations alone decide
_MOST_GROUPS = 5
_ROUGH = Settings(max_iter=50, tol=0.5, accelerate=True)


def kept_together(
    table: Table, suits: Mapping[int, Suit], tallies: Mapping[int, Tally]
) -> dict[int, Suit]:
    """Those of the columns that should join the Gaussian after all."""
    movable = [at for at, suit in suits.items() if could_be_measurement(tallies[at], suit)]
    gaussian = [at for at, suit in suits.items() if suit.family == MEASUREMENT.family]
    positions = [*movable, *(at for at in gaussian if tallies[at].n_distinct > 1)]
    if not movable or not positions[1:] or len(positions) > _SAMPLE / 2:
        return {}
    rows = sample_rows(table, positions, _SAMPLE)
    weights = rows.weights_or_ones() * min(1, 2 * _SAMPLE / rows.total_weight)
    least = max(_LEAST_CORRELATION, 4 / math.sqrt(min(weights.sum(), _SAMPLE)))
    related = (np.abs(_correlations(rows.values, weights)) > least).sum(axis=1) > 1
    moved = {
        at: as_measurement(tallies[at]) for at, yes in zip(movable, related, strict=False) if yes
    }
    # The likelihood of an amount with a mass at zero cannot be compared with a density.
    certain = {at: suit for at, suit in moved.items() if not tallies[at].whole}
    if moved == certain or related.sum() > _MOST_COMPARED:
        return moved
    cells, compared = rows.values[:, related], np.array(positions)[related].tolist()
    apart, together = (
        _bic(cells, weights, [changed.get(at, suits[at]) for at in compared])
        for changed in (certain, moved)
    )
    return moved if together < apart - CLEAR else certain


def _correlations(cells: Array, weights: Array) -> Array:
    """Of the cube roots, which no wild value rules. A missing cell counts as average."""
    roots = np.cbrt(cells)
    present = np.isfinite(roots)
    roots = np.where(present, roots, 0)
    roots -= weights @ roots / (weights @ present + 1e-300)
    roots *= present * np.sqrt(weights)[:, None]
    roots /= np.linalg.norm(roots, axis=0) + 1e-300
    return roots.T @ roots


def _bic(cells: Array, weights: Array, suits: list[Suit]) -> float:
    """The least for any k, with a family for each column."""
    table = ArrayTable(cells)
    family = Product(*parts_for(dict(enumerate(suits)))).bind(table, ())
    rows, best = Rows(family.role.encode(table)[0], weights), math.inf
    summary, rng = DataSummary(rows, family.role.value_names(table), str), np.random.default_rng(0)
    with open_pass(family, rows, n_jobs=1) as passes:
        for k in range(1, min(_MOST_GROUPS, len(rows) // 10 or 1) + 1):
            search = Search.explored(Problem(passes, {}), k, summary, _ROUGH, 0.15, rng)
            if (bic := -2 * search.bic_loglik()) > best:
                break
            best = bic
    return best
