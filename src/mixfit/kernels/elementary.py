"""exp and log on SIMD lanes, to about 1e-15. libm's do not vectorise."""

import math

import numpy as np

from .jit import inlined
from .lanes import Vector, bits_and, bits_left, bits_plus, bits_right, if_above

_LN2 = math.log(2)
_LN2_HIGH = float(np.float32(_LN2))  # short enough that its product with an exponent is exact
_LN2_LOW = -1.904654299957768e-09  # ln 2 less the above
_EXP_TERMS = tuple(1 / math.factorial(power) for power in reversed(range(14)))
_LOG_TERMS = tuple(2 / power for power in reversed(range(1, 21, 2)))

# Adding 2^52 rounds to a whole number and leaves it in the low bits; 1023 is the exponent's bias.
_SHIFTER = 2.0**52 + 1023
_BITS_2_52, _BITS_ONE, _BITS_ROOT_HALF = np.array([2.0**52, 1, 0.5**0.5]).view(np.int64).tolist()

# Below e^-600 the result is zero, so that no product with it is subnormal (and slow).
_UNDERFLOW = -600.0


@inlined
def polynomial(x: Vector, terms: tuple[float, ...]) -> Vector:
    """Horner's rule in x², on pairs of terms, which halves the chain of dependent operations."""
    square, value = x * x, x * terms[0] + terms[1]
    for index in range(2, len(terms), 2):
        value = value * square + (x * terms[index] + terms[index + 1])
    return value


@inlined
def exp(x: Vector) -> Vector:
    """e^x for x < 709, as 2^n e^r with |r| <= ln(2) / 2. NaN gives zero."""
    shifted = x * (1 / _LN2) + _SHIFTER
    n = shifted - _SHIFTER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    return if_above(x, _UNDERFLOW, polynomial(r, _EXP_TERMS) * bits_left(shifted, 52), 0.0)


@inlined
def log(x: Vector) -> Vector:
    """ln x for normal x > 0, as n ln 2 + 2 artanh((m - 1) / (m + 1)) with m near 1."""
    moved = bits_plus(x, _BITS_ONE - _BITS_ROOT_HALF)
    n = bits_plus(bits_right(moved, 52), _BITS_2_52) - _SHIFTER
    m = bits_plus(bits_and(moved, 2**52 - 1), _BITS_ROOT_HALF)
    s = (m - 1.0) / (m + 1.0)
    return n * _LN2 + s * polynomial(s * s, _LOG_TERMS)


@inlined
def log1p(x: Vector) -> Vector:
    """ln(1 + x) for x >= 0, with what rounding took from 1 + x put back."""
    rounded = x + 1.0
    return log(rounded) + (x - (rounded - 1.0)) / rounded
