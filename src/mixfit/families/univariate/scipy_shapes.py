"""What `Custom` learns of a SciPy distribution: its parameters, and where they may lie."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ..._utils import Array, DataError
from .. import scipy
from ..protocols import Distribution

Unfrozen: TypeAlias = "scipy.stats.rv_continuous | scipy.stats.rv_discrete"

# Ranges end at these numbers, so each stretch between them has a fraction or two to try.
_ENDS = np.array([-np.inf, -1, 0, 1, 2, np.inf])
_FRACTIONS = 0.5, 0.25, 0.75, 1.5, 2.5, 50.5, -0.5, -1.5, -50.5
_TRIED = 2.0, 4.0, 1.0, 99.0, -99.0, *_FRACTIONS


def classic(density: object) -> Unfrozen:
    """The `rv_continuous` or `rv_discrete` for one, for a class, or for a name. Else None."""

    found = vars(scipy.stats).get(density) if isinstance(density, str) else density
    if isinstance(found, type) and hasattr(found, "_parameterizations"):
        return _adapted(found)
    return found if isinstance(found, scipy.stats.rv_continuous | scipy.stats.rv_discrete) else None


@cache
def _adapted(kind: Any) -> Unfrozen:
    """For a class of SciPy's newer kind, as `Normal` is and `make_distribution` gives."""
    names = list(kind._parameterizations[0].parameters) if kind._parameterizations else []
    discrete = any(base.__name__ == "DiscreteDistribution" for base in kind.__mro__)

    def made(shapes: Sequence[Array]) -> Distribution:
        return kind(**dict(zip(names, shapes, strict=True)))

    def passed_on(method: str) -> Callable[..., Array]:
        return lambda _, x, *shapes: getattr(made(shapes), method)(x)

    same = ("pmf", "logpmf", "cdf", "logcdf") if discrete else ("pdf", "logpdf", "cdf", "logcdf")
    renamed = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf"}
    methods = {f"_{old}": passed_on(renamed.get(old, old)) for old in (*same, *renamed)}
    others = {
        "complete": bool(names),
        "_get_support": lambda _, *shapes: made(shapes).support(),
        "_argcheck": lambda _, *shapes: ~np.isnan(made(shapes).support()[0]),
        "_stats": lambda _, *shapes: (made(shapes).mean(), made(shapes).variance(), None, None),
    }
    base = scipy.stats.rv_discrete if discrete else scipy.stats.rv_continuous
    adapter = type(kind.__name__, (base,), methods | others)
    return adapter(name=kind.__name__, shapes=", ".join(names) or None)


def shape_names(distribution: Unfrozen) -> list[str]:
    return (distribution.shapes or "").replace(",", " ").split()


@cache
@np.errstate(all="ignore")
def allowed(distribution: Unfrozen) -> tuple[Array, Array]:
    """The combinations (m, shapes) of some usual numbers that it allows, and their supports.

    SciPy states no ranges in public, but its support is NaN where the shapes are not allowed.
    """
    count = len(shape_names(distribution))
    tried = _TRIED if count < 6 else _TRIED[:1] + _FRACTIONS[:1]
    shapes = np.array(tried)[np.indices((len(tried),) * count).reshape(count, len(tried) ** count)]
    ends = np.full((2, shapes.shape[1]), np.nan)
    with warnings.catch_warnings(action="ignore"), suppress(TypeError, ValueError):
        ends[0], ends[1] = distribution.support(*shapes)
    valid = ~np.isnan(ends).any(axis=0)
    if not valid.any() or distribution.name == "poisson_binom":  # its shape is a vector
        raise DataError(
            f"Custom finds no numbers that {distribution.name} allows as its parameters: "
            "give its log-density as a function, with bounds="
        )
    return shapes.T[valid], ends.T[valid]


def usual_bounds(distribution: Unfrozen) -> dict[str, Any]:
    """Each parameter's range, or the number at which it is held. None if it must be whole.

    Where shapes limit each other, each gets the widest range that any of the others allow.
    """
    shapes, supports = allowed(distribution)
    bounds = dict[str, Any]()
    for place, name in enumerate(shape_names(distribution)):
        fractions = shapes[shapes[:, place] % 1 != 0]
        if len(fractions) and not _complains(distribution, fractions[0]):
            low, high = _ENDS.searchsorted([fractions[:, place].min(), fractions[:, place].max()])
            bounds[name] = float(_ENDS[low - 1]), float(_ENDS[high])
        else:
            bounds[name], same = None, shapes[:, place] == shapes[0, place]  # as if held
            shapes, supports = shapes[same], supports[same]
    if hasattr(distribution, "logpmf"):
        return bounds | {"loc": 0}
    if getattr(distribution, "complete", False):  # a class has any location and scale as shapes
        return bounds | {"loc": 0.0, "scale": 1.0}
    # A location would move any end that the shapes leave in place, and a scale any but zero.
    ends = [end[0] for end in supports.T if np.isfinite(end[0]) and (end == end[0]).all()]
    scale = 1.0 if any(ends) or distribution.name == "vonmises" else (0.0, np.inf)  # it is periodic
    return bounds | {"loc": 0.0 if ends else (-np.inf, np.inf), "scale": scale}


def _complains(distribution: Unfrozen, shapes: Array) -> bool:
    with warnings.catch_warnings(record=True, action="always") as complaints:
        distribution.support(*shapes)
    return bool(complaints)
