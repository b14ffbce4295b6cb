"""The terms of densities that mix over a gamma or beta variable, with their slopes.

The negative binomial, the beta-binomial and Student's t are made of two: the rising factorial
R(a, y) = ln Γ(a + y) − ln Γ(a) − y ln a, and the tail −(a + y) ln(1 + m / a). Both are written
to stay accurate as a grows, where the densities tend to the Poisson, binomial and Gaussian.
Each line of `joint` or of the responsibilities `resp` has its own a. A missing y adds nothing.
"""

import numpy as np
from numba.core import types

from .._utils import Array
from .elementary import log, log1p, polynomial
from .jit import filled, given, inlined, kernel
from .lanes import STRIP, Vector, if_present, load_strip, store, strip_of, total

_SHIFT = 8.0  # Γ(x + 1) = x Γ(x) takes x this far, where the series below reach rounding error
_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510
_LOG_GAMMA = tuple(b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1))[::-1]
_DIGAMMA = tuple(b / (2 * n) for n, b in enumerate(_BERNOULLI, 1))[::-1]
_TRIGAMMA = _BERNOULLI[::-1]


@inlined
def _present(y: Array, t: int) -> Vector:
    value = load_strip(y, 0, t)
    return if_present(value, value, 0.0)


@inlined
def _differs(y: Vector, last: Vector) -> bool:
    """Often y is the same in every row, and the last strip's results serve again."""
    return total((y - last) * (y - last)) != 0


@inlined
def _log_gamma_rest(x: Vector) -> tuple[Vector, Vector]:
    """Stirling's series at the shifted x, and the product that the shift divides by."""
    product, inverse = x, 1.0 / (x + _SHIFT)
    for step in range(1, int(_SHIFT)):
        product *= x + float(step)
    return inverse * polynomial(inverse * inverse, _LOG_GAMMA), product


@inlined
def _digamma_rest(x: Vector) -> tuple[Vector, Vector]:
    """ψ(x) − ln(x + shift), and ψ′(x)."""
    inverse = 1.0 / (x + _SHIFT)
    square = inverse * inverse
    first = -0.5 * inverse - square * polynomial(square, _DIGAMMA)
    second = inverse + square * (0.5 + inverse * polynomial(square, _TRIGAMMA))
    for step in range(int(_SHIFT)):
        inverse = 1.0 / (x + float(step))
        first, second = first - inverse, second + inverse * inverse
    return first, second


@kernel(given(1), given(2), types.float64, filled(2))
def add_rising(a: Array, y: Array, sign: float, joint: Array) -> None:
    """Add sign × R(a, y), where y is one line."""
    for r in range(len(a)):
        series, product = _log_gamma_rest(strip_of(a[r]))
        shifted, slope = a[r] + _SHIFT, np.log1p(_SHIFT / a[r]) - 1
        last = value = strip_of(0.0)
        for t in range(0, y.shape[1], STRIP):
            count = _present(y, t)
            if _differs(count, last):
                row_series, row_product = _log_gamma_rest(count + a[r])
                value = (count + (shifted - 0.5)) * log1p(count * (1 / shifted)) + count * slope
                value, last = value + (row_series - series) - log(row_product / product), count
            store(joint, r, t, load_strip(joint, r, t) + value * sign)


@kernel(given(1), given(2), given(2))
def rising_slopes(a: Array, y: Array, resp: Array) -> Array:
    """Σ resp × the first and second derivatives of ln Γ(a + y) − ln Γ(a) in ln a: (2, lines)."""
    slopes = np.empty((2, len(a)))
    for r in range(len(a)):
        digamma, trigamma = _digamma_rest(strip_of(a[r]))
        last = first = second = first_sum = second_sum = strip_of(0.0)
        for t in range(0, y.shape[1], STRIP):
            count, weight = _present(y, t), load_strip(resp, r, t)
            if _differs(count, last):
                first, second = _digamma_rest(count + a[r])
                first = first - digamma + log1p(count * (1 / (a[r] + _SHIFT)))
                second, last = second - trigamma, count
            first_sum, second_sum = first_sum + weight * first, second_sum + weight * second
        slopes[0, r] = a[r] * total(first_sum)
        slopes[1, r] = slopes[0, r] + a[r] ** 2 * total(second_sum)
    return slopes


@kernel(given(1), given(2), given(2), filled(2))
def add_tail(a: Array, y: Array, m: Array, joint: Array) -> None:
    """Add −(a + y) ln(1 + m / a), where m has a line for each a."""
    for r in range(len(a)):
        for t in range(0, y.shape[1], STRIP):
            count, value = load_strip(y, 0, t), load_strip(joint, r, t)
            tail = (count + a[r]) * log1p(load_strip(m, r, t) * (1 / a[r]))
            store(joint, r, t, if_present(count, value - tail, value))


@kernel(given(1), given(2), filled(2), given(2))
def tail_slopes(a: Array, y: Array, m: Array, resp: Array) -> Array:
    """Σ resp × the derivatives of y ln(m / a) + the tail, in ln m and ln a: (5, lines).

    They are by m, by a, by m twice, by both and by a twice. Each m is replaced by `resp` times
    the expected gamma variable, (a + y) / (a + m).
    """
    slopes = np.empty((5, len(a)))
    for r in range(len(a)):
        excess = logs = ratios = curvatures = strip_of(0.0)
        for t in range(0, y.shape[1], STRIP):
            given_count, count = load_strip(y, 0, t), _present(y, t)
            mean = if_present(given_count, load_strip(m, r, t), 0.0)
            weight, inverse = load_strip(resp, r, t), 1.0 / (mean + a[r])
            expected = weight * (count + a[r]) * inverse
            store(m, r, t, expected)
            excess += weight * (count - mean) * inverse
            logs += weight * log1p(mean * (1 / a[r]))
            ratios += weight * mean * inverse
            curvatures += expected * mean * inverse
        by_m, log_sum = a[r] * total(excess), a[r] * total(logs)
        ratio, curvature = a[r] * total(ratios), a[r] * total(curvatures)
        slopes[0, r], slopes[1, r] = by_m, -by_m - log_sum
        slopes[2, r] = -curvature
        slopes[3, r] = curvature - ratio
        slopes[4, r] = 2 * ratio - log_sum - curvature
    return slopes
