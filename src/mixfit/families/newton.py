"""The M-step where there is no closed form: one safeguarded Newton step a pass.

Gradients (..., p) and curvatures (..., p, p) are in the free coordinates of p parameters.
"""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np

from .. import kernels
from .._utils.arrays import Array
from .parameters import Fixed, Parameters
from .ranges import Range

# Lengths of a step, in units that change a component's density by about a factor of e.
LONGEST = 2.0
TRUSTED = 0.2  # the quadratic holds this far; the driver checks that a longer step goes uphill
_STEP_SIZE = 1e-4  # for differences: rounding and truncation then cost the curvature alike


def direction(gradient: Array, curvature: Array, free: Array | bool = True) -> Array:
    """The step to the top of a quadratic. `curvature` is minus the Hessian."""
    p = gradient.shape[-1]
    gradients = gradient.reshape(-1, p)
    curvatures = curvature.reshape(-1, p, p)
    mask = np.ones(gradient.shape, bool) & free
    steps = kernels.newton.directions(
        np.ascontiguousarray(gradients), np.ascontiguousarray(curvatures), mask.reshape(-1, p)
    )
    return steps.reshape(gradient.shape)


def shortened(step: Array, length: Array, parameters: Parameters) -> Array:
    """A step (runs, k, ...) of this `length`, cut to the longest allowed and by any stride."""
    factor = LONGEST / np.maximum(length, LONGEST)
    if "stride" in parameters:
        factor = (factor.T * parameters["stride"].T).T
    return step * factor[..., None]


def step(
    ranges: Mapping[str, Range],
    parameters: Parameters,
    slopes: tuple[Array, Array],
    units: Array,
    fixed: Fixed,
    trusted: float = TRUSTED,
) -> Parameters:
    """The next value of parameters (runs, k, d), each column by itself."""
    gradient, curvature = slopes
    free = np.ones(gradient.shape, bool)
    for i, (name, own) in enumerate(ranges.items()):
        value = parameters[name]
        free[..., i] = np.where(gradient[..., i] > 0, value < own.most, value > own.least)
        if name in fixed:
            free[:, fixed[name], :, i] = False
    change = direction(gradient, curvature, free)
    length = np.abs(change / units).max(axis=3)
    change = shortened(change, length, parameters)
    stepped = {"bold": (length > trusted).any(axis=2)}
    for i, (name, own) in enumerate(ranges.items()):
        old = parameters[name]
        new = own.limited(own.bound(own.free(old) + change[..., i]), old)
        stepped[name] = np.where(change[..., i] == 0, old, new)
    return stepped


def natural(ranges: Mapping[str, Range], parameters: Parameters, gradient: Array) -> Parameters:
    """A gradient in the parameters themselves."""
    return {
        name: gradient[..., i].reshape(parameters[name].shape) / own.slope(parameters[name])
        for i, (name, own) in enumerate(ranges.items())
    }


def paired(first: Array, second: Array, *bends: Array) -> tuple[Array, Array]:
    """Slopes for two parameters, from first derivatives and the second (11, 12, 22)."""
    hessian = np.stack([bends[0], bends[1], bends[1], bends[2]], axis=-1)
    return np.stack([first, second], axis=-1), -hessian.reshape(*first.shape, 2, 2)


def differences(
    function: Callable[[Parameters], Array],
    ranges: Mapping[str, Range],
    parameters: Parameters,
    units: Array,
    here: Array,
    shares: Array,
    curved: bool = True,
) -> tuple[Array, Array, Array]:
    """Slopes of Σ share × a function (runs, k, n), which is `here` now, of one column's parameters.

    The third result is Σ share × the squares of the rows' own gradients.
    """
    names, step_sizes = list(ranges), _STEP_SIZE * units
    p = len(names)
    gradient, squares = np.zeros(step_sizes.shape), np.zeros(step_sizes.shape)
    curvature = np.zeros((*step_sizes.shape, p))

    def change(sign: int, *coordinates: int) -> Array:
        moved = dict(parameters)
        for i in coordinates:
            own, old = ranges[names[i]], parameters[names[i]]
            moved[names[i]] = own.bound(
                own.free(old) + sign * step_sizes[..., i].reshape(old.shape)
            )
        return np.where(shares > 0, function(moved) - here, 0)

    def summed(*factors: Array) -> Array:
        return np.einsum(",".join(["rkt"] * (1 + len(factors))) + "->rk", shares, *factors)[
            ..., None
        ]

    rises = []
    for i in range(p):
        up, down = change(1, i), change(-1, i)
        rises.append(summed(up))
        gradient[..., i] = (rises[i] - summed(down)) / 2
        if curved:
            squares[..., i], curvature[..., i, i] = (
                summed(up, up),
                2 * (gradient[..., i] - rises[i]),
            )
    for i, j in combinations(range(p * curved), 2):
        curvature[..., i, j] = curvature[..., j, i] = rises[i] + rises[j] - summed(change(1, i, j))
    return (
        gradient / step_sizes,
        curvature / (step_sizes[..., None] * step_sizes[..., None, :]),
        squares / step_sizes**2,
    )
