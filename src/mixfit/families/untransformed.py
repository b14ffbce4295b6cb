"""What a family says of a transformed column, put back in the data's own units."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from .._utils import Array
from ..data.roles.real import Measurements
from ..data.roles.scales import Scale
from . import scipy
from .constraints import Quantity, Range
from .pieces import Piece
from .protocols import Distribution


@cache
def _hermite() -> tuple[Array, Array]:
    """Normal deviates and their weights, which give a lognormal's moments up to an sd of 5."""
    return np.polynomial.hermite_e.hermegauss(80)


@dataclass(frozen=True)
class Untransformed:
    """The distributions (..., k) of x, from those of y on a scale. It has SciPy's methods."""

    of_y: Distribution
    scale: Scale

    @cached_property
    def _outside(self) -> tuple[Array, Array, Array]:
        """The mass below and above what the scale can give, and the mass inside it."""
        low, high = self.scale.ends
        below, above = self.of_y.cdf(low), self.of_y.sf(high)
        return below, above, 1 - below - above

    def cdf(self, x: Array) -> Array:
        below, _, inside = self._outside
        return ((self.of_y.cdf(self._forward(x)) - below) / inside).clip(0, 1)

    def sf(self, x: Array) -> Array:
        _, above, inside = self._outside
        return ((self.of_y.sf(self._forward(x)) - above) / inside).clip(0, 1)

    def ppf(self, q: Array | float) -> Array:
        below, _, inside = self._outside
        return self.scale.inverse(self.of_y.ppf(below + q * inside))

    def isf(self, q: Array | float) -> Array:
        _, above, inside = self._outside
        return self.scale.inverse(self.of_y.isf(above + q * inside))

    def _forward(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, self.scale.forward(x))

    @np.errstate(all="ignore")
    def logpdf(self, x: Array) -> Array:
        y = self._forward(x)
        outside = (x < 0) | (x + self.scale.shift == 0) | (x >= (1 if self.scale.logit else np.inf))
        logs = self.of_y.logpdf(y) + self.scale.log_slope(y) - np.log(self._outside[2])
        return np.where(outside, -np.inf, logs)

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    @np.errstate(all="ignore")
    def _moment(self, order: int, about: Array | float) -> Array:
        """By quadrature over the quantiles."""
        z, weights = (a.reshape(-1, *[1] * np.ndim(self.of_y.ppf(0.5))) for a in _hermite())
        tails = scipy.special.ndtr(-np.abs(z))
        x = np.where(z < 0, self.ppf(tails), self.isf(tails))
        weights = weights * (x < np.inf)
        moment = np.nansum(weights * (x - about) ** order, axis=0) / weights.sum(axis=0)
        # The exponential of a tail as heavy as a t's has no mean.
        heavy = self.of_y.logpdf(1e4 * self.of_y.isf(0.1) - 9999 * self.of_y.ppf(0.5)) > -1e3
        return np.where(heavy & (not self.scale.logit and not self.scale.power), np.inf, moment)

    def mean(self) -> Array:
        return self._moment(1, 0)

    def var(self) -> Array:
        return self._moment(2, self.mean())


def in_users_units(piece: Piece, quantities: list[Quantity]) -> list[Quantity]:
    """A transformed column's mean becomes its median. Its other estimates name their scale."""
    if not piece.path or not any(piece.scales):
        return quantities
    role, found = piece.family.role, []
    scales = dict(zip(role.labels(len(piece.columns)), piece.scales, strict=True))
    for quantity in quantities:
        each = [(j, label, scales.get(label)) for j, label in enumerate(quantity.labels)]
        if quantity.name != "mean" or not isinstance(role, Measurements):
            labels = [scale.name(label) if scale else label for _, label, scale in each]
            found.append(quantity._replace(labels=labels))
            continue
        if plain := [j for j, _, scale in each if not scale]:
            labels = [quantity.labels[j] for j in plain]
            found.append(quantity._replace(labels=labels, values=quantity.values[..., plain]))
        for j, label, scale in each:
            if scale:
                medians = scale.inverse(quantity.values[..., j])[..., None]
                shown = [label] if each[1:] else quantity.labels  # a lone one may go unnamed
                support = Range(0, 1 if scale.logit else np.inf)
                found.append(Quantity("median", shown, medians, support))
    return found
