"""Rows that a model finds surprising."""

import math
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError, probability
from ..backends import Pass, open_pass
from ..data import Rows, number_rows
from ..families import Family
from ..families.composite.noise import noise_in
from ..families.pieces import pieces
from ..families.protocols import Distributed
from ..families.redundancy import Reading
from ..families.state import State

_SMALLEST_TAIL = 1e-5
_BEYOND = 2000, 200  # draws beyond the threshold: for one pattern of missing, and for each of many
_FEWEST_BEYOND, _FEWEST_DRAWS, _MOST_DRAWS = 10, 200, 10**7
_COMMON = 32  # patterns
_BLOCK = 2**21  # values drawn at once


class Outliers(NamedTuple):
    """Each row's score, −ln(density), the score that only the `tail` exceeds, and which rows do.

    The threshold is one number, or one for each row if they differ in which cells are missing
    or censored. A row that the model could not have made is flagged whatever its score.
    """

    scores: Array
    threshold: float | Array
    flagged: Array


def outliers(reading: Reading, tail: float, rng: np.random.Generator) -> Outliers:
    """The threshold comes from simulated rows, with the trials and predictors of the real ones."""
    if probability("tail", tail) < _SMALLEST_TAIL:
        raise DataError(f"tail must be at least {_SMALLEST_TAIL:g}: the threshold is simulated")
    scores, thresholds = np.empty((2, len(reading.values)))
    impossible = np.zeros(len(scores), bool)
    for view in reading.views():
        effort = min(1, 4 / len(reading.obliques)) if view.oblique else 1
        with open_pass(view.family, Rows(view.values)) as passes:
            scores[view.rows] = _scores(passes, view.parameters)
            thresholds[view.rows] = _thresholds(passes, view.parameters, tail, effort, rng)
            impossible[view.rows] = _beyond_noise(passes, view.parameters, scores[view.rows])
    if reading.penalties is not None:
        scores += reading.penalties
        impossible |= reading.penalties > 0
    threshold = float(thresholds[0]) if (thresholds == thresholds[0]).all() else thresholds
    return Outliers(scores, threshold, (scores > threshold + 1e-9) | impossible)


def _scores(passes: Pass, parameters: State) -> Array:
    """Noise is left out: its even density would give every far row the same score."""
    if noise_in(passes.family):
        weights = parameters["weights"].copy()
        weights[:, -1] = 0
        without = parameters | {"weights": weights}
        parameters = State(without, parameters.derived, parameters.floored)
    return -passes.predict(parameters, "logpdf")[0]


def _beyond_noise(passes: Pass, parameters: State, scores: Array) -> Array | bool:
    """The rows that only the noise explains, though they lie well outside its bounds."""
    if not (noise := noise_in(passes.family)):
        return False
    noisy = passes.predict(parameters, "logpdf")[0] + scores > math.log(2)
    return noisy & noise.far_outside(passes.rows.values)


def _thresholds(
    passes: Pass, parameters: State, tail: float, effort: float, rng: np.random.Generator
) -> Array:
    """One for each row, from `effort` times the usual number of draws."""
    values = passes.rows.values
    missing = passes.family.role.missing(values)
    numbers, firsts = number_rows(missing)
    order = numbers.argsort(kind="stable")
    sizes = np.bincount(numbers)
    starts, thresholds = sizes.cumsum() - sizes, np.empty(len(firsts))
    beyond = max(effort * _BEYOND[len(firsts) > 4 or effort < 1], _FEWEST_BEYOND)
    count = int(min(beyond / tail, _MOST_DRAWS))
    units = _log_units(passes.family, parameters, missing.shape[1])

    def offsets(values: Array) -> Array:
        return ~np.isnan(values[:, list(units)]) @ np.array(list(units.values()))

    for patterns in _alike(sizes, missing[firsts].sum(axis=1)):
        each = max(count // len(patterns), _FEWEST_DRAWS)
        places = rng.integers(sizes[patterns, None], size=(len(patterns), each))
        like = order[starts[patterns, None] + places]
        simulated = []
        for block in np.array_split(like.ravel(), like.size * values.shape[1] // _BLOCK + 1):
            new = passes.model.replicate(parameters, Rows(values[block]), rng).values
            simulated.append(_scores(passes.over(Rows(new)), parameters) - offsets(new))
        thresholds[patterns] = _quantiles(np.concatenate(simulated).reshape(like.shape), 1 - tail)
    return thresholds[numbers] + offsets(values)


def _log_units(family: Family, parameters: State, width: int) -> dict[int, float]:
    """The log of a typical spread, for each value that has a density in some rows only.

    The others are censored or zero, and have a probability. Density times spread compares with
    that, whatever the column's unit.
    """
    units = {}
    for piece in pieces(family, parameters):
        if (piece.censoring or piece.zero_inflated) and not piece.family.role.discrete:
            if isinstance(piece.family, Distributed):
                quartiles = piece.family.marginal(piece.state, 0).ppf(np.array([[0.75], [0.25]]))
                spreads = np.subtract(*quartiles)
            else:
                spreads = piece.state["sds"].ravel()
            logs, weights = np.log(spreads.clip(1e-300, 1e300)), piece.state["weights"][0] + 1e-300
            units[int(piece.places(width)[0])] = float(np.average(logs, weights=weights))
    return units


def _alike(sizes: Array, missing: Array) -> list[Array]:
    """The commonest patterns of missing cells go alone, and the rest by how many they lack."""
    common, rare = np.split((-sizes).argsort(kind="stable"), [_COMMON])
    return [*common[:, None], *(rare[missing[rare] == count] for count in np.unique(missing[rare]))]


def _quantiles(scores: Array, q: float) -> Array:
    """Of each line. Several are standardised and pooled, as if their tails were alike."""
    if len(scores) == 1:
        return np.quantile(scores, q, axis=1, method="higher")
    some, others = np.array_split(scores, 2, axis=1)
    means, sds = some.mean(axis=1), some.std(axis=1) + 1e-9
    return means + sds * np.quantile((others.T - means) / sds, q)
