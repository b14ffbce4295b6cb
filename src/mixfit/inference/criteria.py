"""How well a mixture fits the rows, and how cleanly it separates them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..backends import Pass, open_pass
from ..data import UNKNOWN, Rows, number_rows
from ..families.state import State
from ..mixture import Mixture


class Separation(NamedTuple):
    assignment_loss: float  # −Σ ln(the probability of each row's likeliest component)
    entropy: float  # 1 − Σ(each row's entropy) / (n ln k): 1 if every row is certain
    sums: Array  # (k, k) of the responsibilities, over the rows assigned to each component


def posteriors(passes: Pass, parameters: State) -> Iterator[tuple[Rows, Array]]:
    """Blocks of the rows, with their responsibilities (n, k). A labelled row is certain."""
    k = parameters["weights"].shape[1]
    for block in passes.rows.blocks(2**19 // k + 1):
        responsibilities = passes.over(block).predict_on_host(parameters, "proba")
        if block.labels is not None:
            known = block.labels != UNKNOWN
            responsibilities[known] = block.labels[known, None] == np.arange(k)
        yield block, responsibilities


def separation(passes: Pass, parameters: State) -> Separation:
    k, assignment_loss, entropy = parameters["weights"].shape[1], 0.0, 0.0
    sums = np.zeros((k, k))
    for block, responsibilities in posteriors(passes, parameters):
        weights = block.weights_or_ones()
        logs = np.log(responsibilities + 1e-300)
        best = responsibilities.argmax(axis=1)
        assignment_loss -= np.einsum("t,t->", weights, logs[np.arange(len(logs)), best])
        entropy -= np.einsum("t,tc,tc->", weights, responsibilities, logs)
        sums += np.column_stack([np.bincount(best, weights * r, k) for r in responsibilities.T])
    most = passes.rows.total_weight * math.log(k)
    return Separation(float(assignment_loss), float(1 - entropy / most) if most else 1.0, sums)


def g_squared(model: Mixture, rows: Rows) -> float | None:
    """2 Σ observed ln(observed / expected), over the patterns of the complete rows."""
    rows = rows.weighty().complete()
    if not len(rows):
        return None
    numbers, firsts = number_rows(rows.values)
    observed = np.bincount(numbers, rows.weights)
    with open_pass(model.family, Rows(rows.values[firsts])) as passes:
        logs = passes.predict(model.parameters, "logpdf")[0]
    return max(2 * float((observed * (np.log(observed / observed.sum()) - logs)).sum()), 0.0)
