"""The M-step where there is no closed form: one safeguarded Newton step for each E-step.

This is the EM gradient algorithm (Lange 1995): θ ← θ + H⁻¹ ∇Q, where H is minus Q's Hessian.
Gradients (..., p) and curvatures (..., p, p) are in the free coordinates of p parameters.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations

import numpy as np

from .. import kernels
from .._utils import Array
from .constraints import Range
from .state import Fixed, NewtonStep, Parameters, Update

# Lengths of a step, in units that change a component's density by about a factor of e.
LONGEST = 2.0
TRUSTED = 0.2  # the quadratic holds this far; the driver checks that a longer step goes uphill
STEP_SIZE = 1e-4  # for differences: rounding and truncation then cost the curvature alike


def direction(gradient: Array, curvature: Array, free: Array | bool = True) -> Array:
    """The step to the top of a quadratic. `curvature` is minus the Hessian."""
    p = gradient.shape[-1]
    gradients = np.ascontiguousarray(gradient.reshape(-1, p))
    curvatures = np.ascontiguousarray(curvature.reshape(-1, p, p))
    mask = (np.ones(gradient.shape, bool) & free).reshape(-1, p)
    return kernels.newton.directions(gradients, curvatures, mask).reshape(gradient.shape)


def shortened(step: Array, length: Array, sizes: Array | float) -> Array:
    """A step (runs, k, ...) of this `length`, cut to the longest allowed, times each run's size."""
    return step * ((LONGEST / np.maximum(length, LONGEST)).T * sizes).T


def step(
    ranges: Mapping[str, Range],
    parameters: Parameters,
    gradient: Array,
    curvature: Array,
    fixed: Fixed,
    trusted: float = TRUSTED,
) -> Update:
    """For parameters (runs, k, d), each column by itself."""
    free, units = np.empty(gradient.shape, bool), np.empty(gradient.shape)
    for i, (name, allowed) in enumerate(ranges.items()):
        value, units[..., i] = parameters[name], allowed.units(parameters)
        free[..., i] = np.where(gradient[..., i] > 0, value < allowed.most, value > allowed.least)
        if name in fixed:
            free[:, fixed[name], :, i] = False
    change = direction(gradient, curvature, free)
    length = np.abs(change / units).max(axis=3)

    def moved(i: int, name: str, sizes: Array | float) -> Array:
        allowed, old, by = ranges[name], parameters[name], shortened(change[..., i], length, sizes)
        new = allowed.limited(allowed.from_free(allowed.to_free(old) + by), old)
        return np.where(by == 0, old, new)

    untrusted = (length > trusted).any(axis=(1, 2))
    return {name: NewtonStep(partial(moved, i, name), untrusted) for i, name in enumerate(ranges)}


def natural(ranges: Mapping[str, Range], parameters: Parameters, gradient: Array) -> Parameters:
    """A gradient in the parameters themselves."""
    return {
        name: gradient[..., i] / allowed.slope(parameters[name])
        for i, (name, allowed) in enumerate(ranges.items())
    }


def paired(first: Array, second: Array, *twice: Array) -> tuple[Array, Array]:
    """Slopes for two parameters, from first derivatives and the second (11, 12, 22)."""
    hessian = np.stack([twice[0], twice[1], twice[1], twice[2]], axis=-1)
    return np.stack([first, second], axis=-1), -hessian.reshape(*first.shape, 2, 2)


def differences(
    function: Callable[[Parameters], Array],
    ranges: Mapping[str, Range],
    parameters: Parameters,
    here: Array,
    weights: Array,
    curved: bool = True,
) -> tuple[Array, Array, Array]:
    """The gradient and curvature of Σ weight × a function (runs, k, n) of one column's parameters.

    The function is `here` now. The third result is Σ weight × the squares of the rows' gradients.
    """
    names, p = list(ranges), len(ranges)
    sizes = np.empty((*here.shape[:2], 1, p))
    for i, allowed in enumerate(ranges.values()):
        sizes[..., i] = STEP_SIZE * allowed.units(parameters)
    gradient, squares = np.zeros(sizes.shape), np.zeros(sizes.shape)
    curvature = np.zeros((*sizes.shape, p))

    def change(sign: int, *coordinates: int) -> Array:
        moved = dict(parameters)
        for i in coordinates:
            allowed, old = ranges[names[i]], parameters[names[i]]
            by = sign * sizes[..., i].reshape(old.shape)
            moved[names[i]] = allowed.from_free(allowed.to_free(old) + by)
        return np.where(weights > 0, function(moved) - here, 0)

    def summed(*factors: Array) -> Array:
        subscripts = ",".join(["rkt"] * (1 + len(factors)))
        return np.einsum(f"{subscripts}->rk", weights, *factors)[..., None]

    rises = []
    for i in range(p):
        up, down = change(1, i), change(-1, i)
        rises.append(summed(up))
        gradient[..., i] = (rises[i] - summed(down)) / 2
        if curved:
            squares[..., i] = summed(up, up)
            curvature[..., i, i] = 2 * (gradient[..., i] - rises[i])
    for i, j in combinations(range(p if curved else 0), 2):
        curvature[..., i, j] = curvature[..., j, i] = rises[i] + rises[j] - summed(change(1, i, j))
    areas = sizes[..., None] * sizes[..., None, :]
    return gradient / sizes, curvature / areas, squares / sizes**2
