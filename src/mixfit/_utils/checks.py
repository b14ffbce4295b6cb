"""Checks of the numbers that users pass as arguments."""

import numbers
from typing import Any

import numpy as np

from .arrays import Array, on_host
from .errors import DataError


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, positive: bool = False) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) < np.inf and (value or not positive):
        return float(value)
    limit = "above" if positive else "of at least"
    raise DataError(f"{name} must be a number {limit} 0, not {value!r}")


def generator(seed: Any) -> "np.random.Generator":
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        message = f"seed must be a whole number of at least 0, or None, not {seed!r}"
        raise DataError(message) from None


def finite_array(name: str, value: object) -> Array:
    """A float64 copy of a parameter."""
    try:
        real = np.real_if_close(on_host(value))
        array = np.array(real, order="C").astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be a regular array of real numbers") from error
    if array.size == 0:
        raise DataError(f"{name} is empty")
    if not np.isfinite(array).all():
        raise DataError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def probability(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise DataError(f"{name} must be a number between 0 and 1, such as 0.95, not {value!r}")
    return float(value)
