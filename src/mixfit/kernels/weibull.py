"""The Weibull pass, on z = shape × (ln x − ln scale) for one column of logarithms."""

import numpy as np

from .._utils import Array
from .elementary import exp
from .jit import filled, given, inlined, kernel
from .lanes import STRIP, Vector, if_above, if_present, load_strip, store, strip_of, total

_LARGEST = 600.0  # of z: beyond it the density is zero to any precision, and e^z overflows


@inlined
def _standard(log_x: Vector, shape: float, log_scale: float) -> Vector:
    z = (log_x - log_scale) * shape
    return if_above(z, _LARGEST, _LARGEST, z)


@kernel(given(2), given(1), given(1), filled(2))
def add(logs: Array, shapes: Array, log_scales: Array, joint: Array) -> None:
    for r in range(len(shapes)):
        log_shape = np.log(shapes[r])
        for t in range(0, logs.shape[1], STRIP):
            log_x, value = load_strip(logs, 0, t), load_strip(joint, r, t)
            z = _standard(log_x, shapes[r], log_scales[r])
            store(joint, r, t, if_present(log_x, value + (z - exp(z) + log_shape - log_x), value))


@kernel(given(2), given(1), given(1), given(2))
def sums(logs: Array, shapes: Array, log_scales: Array, resp: Array) -> Array:
    """Σ responsibility × (1, z, e^z, z e^z, z² e^z): (5, lines)."""
    out = np.empty((5, len(shapes)))
    for r in range(len(shapes)):
        count = linear = plain = once = twice = strip_of(0.0)
        for t in range(0, logs.shape[1], STRIP):
            log_x = load_strip(logs, 0, t)
            z = if_present(log_x, _standard(log_x, shapes[r], log_scales[r]), 0.0)
            weight = if_present(log_x, load_strip(resp, r, t), 0.0)
            hazard = weight * exp(z)
            count, linear, plain = count + weight, linear + weight * z, plain + hazard
            once, twice = once + hazard * z, twice + hazard * z * z
        out[0, r], out[1, r], out[2, r] = total(count), total(linear), total(plain)
        out[3, r], out[4, r] = total(once), total(twice)
    return out
