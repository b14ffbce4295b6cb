"""Rows that a model finds surprising."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import probability
from ..data.rows import Rows, number_rows
from ..errors import DataError
from ..families import Family
from ..families.parameters import Parameters
from ..passes import Pass, open_pass

_SMALLEST_TAIL = 1e-5
_BEYOND = 2000, 200  # draws beyond the threshold: for one pattern of gaps, and for each of many
_FEWEST_DRAWS, _MOST_DRAWS = 200, 10**7
_COMMON = 32  # patterns
_BLOCK = 2**21  # values drawn at once


class Outliers(NamedTuple):
    """Each row's score, −ln(density), the score that only the tail's share exceeds, and which do.

    The threshold is one number, or one for each row if they differ in which cells are missing.
    """

    scores: Array
    threshold: Any
    flagged: Array


def outliers(
    family: Family, parameters: Parameters, values: Array, tail: float, rng: np.random.Generator
) -> Outliers:
    """The threshold comes from simulated rows, with the trials and predictors of the real ones."""
    if probability("tail", tail) < _SMALLEST_TAIL:
        raise DataError(f"tail must be at least {_SMALLEST_TAIL:g}: the threshold is simulated")
    gaps = family.gaps(values)
    numbers, firsts = number_rows(gaps)
    order = numbers.argsort(kind="stable")
    sizes = np.bincount(numbers)
    starts, thresholds = sizes.cumsum() - sizes, np.empty(len(firsts))
    count = int(min(_BEYOND[len(firsts) > 4] / tail, _MOST_DRAWS))
    with open_pass(family, Rows(values)) as passes:
        scores = -passes.predict(parameters, "logpdf")[0]
        for patterns in _alike(sizes, gaps[firsts].sum(axis=1)):
            each = max(count // len(patterns), _FEWEST_DRAWS)
            places = rng.integers(sizes[patterns, None], size=(len(patterns), each))
            like = order[starts[patterns, None] + places]
            simulated = _simulated(passes, parameters, like.ravel(), rng).reshape(like.shape)
            thresholds[patterns] = _quantiles(simulated, 1 - tail)
    threshold = thresholds[numbers] if len(firsts) > 1 else float(thresholds[0])
    return Outliers(scores, threshold, scores > threshold + 1e-9)


def _alike(sizes: Array, missing: Array) -> list[Array]:
    """The commonest patterns of gaps, each by itself. The rest go by how many cells they lack."""
    common, rare = np.split((-sizes).argsort(kind="stable"), [_COMMON])
    return [*common[:, None], *(rare[missing[rare] == count] for count in np.unique(missing[rare]))]


def _simulated(
    passes: Pass, parameters: Parameters, like: Array, rng: np.random.Generator
) -> Array:
    """The scores of new rows with the conditions and gaps of these."""
    family, values, scores = passes.family, passes.rows.values, []
    for rows in np.array_split(like, len(like) * values.shape[1] // _BLOCK + 1):
        real = values[rows].astype(float)
        drawn = family.draw(parameters, family.draw_labels(parameters, real, rng), real, rng)
        new = Rows(np.where(family.gaps(real), np.nan, drawn))
        scores.append(-passes.over(new).predict(parameters, "logpdf")[0])
    return np.concatenate(scores)


def _quantiles(scores: Array, share: float) -> Array:
    """Of each line. Several have their own means and sds, but share the shape of their tail."""
    if len(scores) == 1:
        return np.quantile(scores, share, axis=1, method="higher")
    some, others = np.array_split(scores, 2, axis=1)
    means, sds = some.mean(axis=1), some.std(axis=1) + 1e-9
    return means + sds * np.quantile((others.T - means) / sds, share)
