"""Rows that a model finds surprising."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import probability
from ..data.rows import Rows, number_rows
from ..errors import DataError
from ..families import Family
from ..families.parameters import Parameters
from ..passes import open_pass

_SMALLEST_TAIL = 1e-5
_BEYOND = 2000, 200  # draws beyond the threshold: for one pattern of gaps, and for each of many
_MOST_DRAWS = 10**7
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
    count = int(min(_BEYOND[len(firsts) > 4] / tail, _MOST_DRAWS))
    thresholds, size = np.empty(len(firsts)), _BLOCK // values.shape[1] + 1
    with open_pass(family, Rows(values)) as passes:
        scores = -passes.predict(parameters, "logpdf")[0]
        for pattern, first in enumerate(firsts):
            alike, simulated = np.flatnonzero(numbers == pattern), []
            for start in range(0, count, size):
                like = values[rng.choice(alike, min(size, count - start))].astype(float)
                drawn = family.draw(
                    parameters, family.draw_labels(parameters, like, rng), like, rng
                )
                rows = Rows(np.where(gaps[first], np.nan, drawn))
                simulated.append(-passes.over(rows).predict(parameters, "logpdf")[0])
            thresholds[pattern] = np.quantile(np.concatenate(simulated), 1 - tail, method="higher")
    threshold = thresholds[numbers] if len(firsts) > 1 else float(thresholds[0])
    return Outliers(scores, threshold, scores > threshold + 1e-9)
