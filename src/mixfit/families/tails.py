"""What `Censored` needs from a family of one continuous value."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .._utils.arrays import Array
from .parameters import Parameters, Sums
from .ranges import Range

UNDERFLOW = 1e-280  # a smaller tail is taken from a series, in logarithms


@runtime_checkable
class Tailed(Protocol):
    @property
    def has_tails(self) -> bool: ...

    @property
    def ranges(self) -> Mapping[str, Range]: ...

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        """ln P(X > x) or ln P(X ≤ x) for finite x (n,), accurate far out: (runs, k, n)."""

    def units(self, parameters: Parameters) -> Array:
        """A change in each free coordinate (runs, k, 1, p) that matters."""

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        """What censored rows add to the statistics, from the slopes of their log-probability.

        By Fisher's identity the gradient is linear in their expected statistics, so a family with
        a closed M-step solves for those. The rows, whose shares add to `counts`, have already
        counted as missing.
        """


def hazard_tail(log_hazard: Array, upper: bool) -> Array:
    """A tail, from the logarithm of the cumulative hazard."""
    hazard = np.exp(log_hazard)
    return -hazard if upper else np.where(log_hazard < -40, log_hazard, np.log(-np.expm1(-hazard)))


def normal_tail(z: Array, upper: bool) -> Array:
    from scipy.special import log_ndtr

    return log_ndtr(-z if upper else z)


def beside(*units: Any) -> Array:
    return np.stack(np.broadcast_arrays(*units), axis=-1)
