"""How cleanly a mixture separates the rows."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import on_host
from ..data.rows import UNKNOWN
from ..families.base import Parameters
from ..passes import Pass


class Separation(NamedTuple):
    doubt: float  # −Σ ln(the probability of each row's likeliest component)
    entropy: float  # 1 − Σ(each row's entropy) / (n ln k): 1 if every row is certain


def separation(passes: Pass, parameters: Parameters) -> Separation:
    k, doubt, entropy = parameters["weights"].shape[1], 0.0, 0.0
    for block in passes.rows.blocks(2**19 // k + 1):
        shares = on_host(passes.over(block).predict(parameters, "proba")[0]).astype(
            float, copy=False
        )
        weights = block.weights_or_ones()
        if block.labels is not None:  # these rows are certain
            weights = weights * (block.labels == UNKNOWN)
        logs = np.log(shares + 1e-300)
        doubt -= np.einsum("t,t->", weights, logs[np.arange(len(logs)), shares.argmax(axis=1)])
        entropy -= np.einsum("t,tc,tc->", weights, shares, logs)
    most = passes.rows.total_weight * math.log(k)
    return Separation(float(doubt), float(1 - entropy / most) if most else 1.0)
