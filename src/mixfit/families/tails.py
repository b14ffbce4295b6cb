"""What `Censored` needs from a family of one value, and the tails that several share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from .._utils import Array
from . import newton, scipy
from .constraints import Range
from .state import Parameters, State, Sums

UNDERFLOW = 1e-280  # a smaller tail is taken from a series, in logarithms


class Intervals(NamedTuple):
    """A block's distinct censored rows."""

    columns: Array  # (m, n): the family's conditions, then the lower and upper ends
    log_probability: Callable[[Parameters], Array]  # (runs, k, n)
    logs: Array  # that, at the present parameters
    responsibilities: Array

    @property
    def counts(self) -> Array:
        return self.responsibilities.sum(axis=2)[..., None]

    def slopes(
        self, ranges: Mapping[str, Range], state: State, curved: bool = False
    ) -> tuple[Array, Array, Array]:
        """Those of the expected log-probability, as `newton.differences` gives them."""
        weights = self.responsibilities
        return newton.differences(self.log_probability, ranges, state, self.logs, weights, curved)


class Censorable(ABC):
    @property
    def has_tails(self) -> bool:
        return True

    @abstractmethod
    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        """ln P(X > x) or ln P(X ≤ x) for finite x (n,), accurate far out: (runs, k, n).

        `given` (m, n) are the rows' conditions, such as their exposure.
        """

    @abstractmethod
    def censored_sums(self, state: State, intervals: Intervals) -> Sums:
        """What censored rows add to the family's sums, in which they have counted as missing.

        By Fisher's identity, the gradient of their log-probability is linear in their expected
        statistics. So a family with a closed M-step solves for those.
        """


def hazard_tail(log_hazard: Array, upper: bool) -> Array:
    """A tail, from the logarithm of the cumulative hazard."""
    hazard = np.exp(log_hazard)
    return -hazard if upper else np.where(log_hazard < -40, log_hazard, np.log(-np.expm1(-hazard)))


def normal_tail(z: Array, upper: bool) -> Array:
    return scipy.special.log_ndtr(-z if upper else z)


def gamma_tail(shapes: Array, x: Array, upper: bool) -> Array:
    """For a scale of one."""
    a, z = np.broadcast_arrays(shapes, x)
    tails = scipy.special.gammaincc(a, z) if upper else scipy.special.gammainc(a, z)
    logs, far = np.log(tails), tails < UNDERFLOW
    if far.any():
        a, z = a[far], z[far]
        series = _upper_fraction(a, z) if upper else scipy.special.hyp1f1(1, a + 1, z) / a
        logs[far] = a * np.log(z) - z - scipy.special.gammaln(a) + np.log(series)
    return logs


def _upper_fraction(a: Array, z: Array) -> Array:
    """Legendre's continued fraction for Γ(a, z) e^z / z^a. Far out, few terms are needed."""
    rest = np.zeros(z.shape)
    for n in range(12, 0, -1):
        rest = n * (n - a) / (z + 2 * n + 1 - a - rest)
    return 1 / (z + 1 - a - rest)


def beta_tail(a: Array, b: Array, x: Array, upper: bool) -> Array:
    tails = (scipy.special.betaincc if upper else scipy.special.betainc)(a, b, x)
    a, b, x = np.broadcast_arrays(*((b, a, 1 - x) if upper else (a, b, x)))
    logs, far = np.log(tails), (tails < UNDERFLOW) & (x > 0)
    if far.any():
        a, b, x = a[far], b[far], x[far]
        series = scipy.special.hyp2f1(1 - b, 1, a + 1, x / (x - 1)) / (a * (1 - x))
        logs[far] = a * np.log(x) + b * np.log1p(-x) - scipy.special.betaln(a, b) + np.log(series)
    return logs


def binomial_tail(p: Array, trials: Array, x: Array, upper: bool) -> Array:
    """P(X > x) is the chance that a Beta(x + 1, trials − x) variable is below p."""
    x = np.floor(x)
    logs = beta_tail(np.maximum(x + 1, 0.5), np.maximum(trials - x, 0.5), p, not upper)
    return np.where((x < 0) | (x >= trials), np.where((x < 0) == upper, 0, -np.inf), logs)
