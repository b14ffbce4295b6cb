"""What angles and directions share: the von Mises-Fisher law on the unit sphere in d dimensions."""

import numpy as np

from ..._utils import Array
from ..constraints import Range

CONCENTRATIONS = Range(0, most=1e8, collapses=True, spread=True)
_LEAST = 1e-8  # as good as uniform, which is no collapse


def _log_scaled_bessel(order: Array | float, x: Array) -> Array:
    """ln I(x) − x. Where that underflows the order is high, and Debye's expansion serves."""
    from scipy.special import ive

    order, x = np.broadcast_arrays(order, x)
    logs = np.log(np.maximum(scaled := ive(order, x), 1e-300))
    if (far := scaled < 1e-290).any():
        v, x = order[far], x[far]
        root = np.hypot(v, x)
        t = (v / root) ** 2
        series = (3 - 5 * t) / (24 * root) + (81 - 462 * t + 385 * t**2) / (1152 * root**2)
        logs[far] = root - x + v * np.log(x / (v + root)) - np.log(2 * np.pi * root) / 2
        logs[far] += np.log1p(series)
    return logs


def log_peak(d: Array | int, concentrations: Array) -> Array:
    """The log-density at the mean direction. Elsewhere it is lower by κ (1 − cos)."""
    kappa = np.maximum(concentrations, 1e-12)
    return (
        (d / 2 - 1) * np.log(kappa)
        - d / 2 * np.log(2 * np.pi)
        - _log_scaled_bessel(d / 2 - 1, kappa)
    )


def mean_cosine(d: Array | int, concentrations: Array) -> Array:
    """The expected cosine of a row's angle to the mean direction."""
    kappa = np.maximum(concentrations, 1e-12)
    return np.exp(_log_scaled_bessel(d / 2, kappa) - _log_scaled_bessel(d / 2 - 1, kappa))


def concentrations_for(d: int, cosines: Array) -> Array:
    """The inverse of `mean_cosine`: the approximation of Banerjee et al. (2005), corrected."""

    def roughly(r: Array) -> Array:
        return r * (d - r**2) / np.maximum(1 - r**2, 1e-300)

    least, most = _LEAST, CONCENTRATIONS.most
    kappa = (target := roughly(cosines.clip(1e-12, 1))).clip(least, most)
    for _ in range(12):
        old, kappa = kappa, (kappa * (target / roughly(mean_cosine(d, kappa)))).clip(least, most)
        if not (np.abs(kappa - old) > 1e-7 * old).any():
            break
    return kappa
