"""Distributions with a mass at one point, with the methods of SciPy's frozen ones."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array
from .protocols import Distribution


@dataclass(frozen=True)
class Point:
    """All the mass is at one point."""

    at: float

    def mean(self) -> float:
        return self.at

    def var(self) -> float:
        return 0.0

    def ppf(self, q: Array) -> Array:
        return self.at + 0 * q

    def cdf(self, x: Array) -> Array:
        return np.where(np.isnan(x), np.nan, x >= self.at)

    def sf(self, x: Array) -> Array:
        return 1 - self.cdf(x)

    def pmf(self, x: Array) -> Array:
        return 1.0 * (x == self.at)

    def logpmf(self, x: Array) -> Array:
        return np.log(self.pmf(x))

    def pdf(self, x: Array) -> Array:
        """A mass has no height that a curve of densities could show."""
        return 0 * x

    def logpdf(self, x: Array) -> Array:
        """At its own point, a mass outweighs any density."""
        return self.logpmf(x) + 700

    isf = ppf


@dataclass(frozen=True)
class Inflated:
    """Distributions (..., k) that each give a share of their mass to a point."""

    usual: Distribution
    point: Point
    share: Array

    def _mixed(self, method: str, *x: Array) -> Array:
        usual, point = (getattr(part, method)(*x) for part in (self.usual, self.point))
        return (1 - self.share) * usual + self.share * point

    def __getattr__(self, method: str) -> Distribution:
        if method in ("cdf", "sf", "pdf", "pmf", "mean"):
            return lambda *x: self._mixed(method, *x)
        if method in ("logpdf", "logpmf"):
            usual, point = getattr(self.usual, method), getattr(self.point, method)
            rest, share = np.log1p(-self.share), np.log(self.share)
            return lambda x: np.logaddexp(rest + usual(x), share + point(x))
        raise AttributeError(method)

    def var(self) -> Array:
        apart = (self.usual.mean() - self.point.at) ** 2
        return (1 - self.share) * (self.usual.var() + self.share * apart)

    def _quantile(self, q: Array, tail: str, inverse: str) -> Array:
        """The point's own mass counts in the lower tail, as a count's does."""
        at, rest = self.point.at, 1 - self.share + 1e-300
        edge = np.nextafter(at, -np.inf) if tail == "cdf" else at
        before = rest * getattr(self.usual, tail)(edge)
        short = q <= before if tail == "cdf" else q < before
        x = getattr(self.usual, inverse)((np.where(short, q, q - self.share) / rest).clip(0, 1))
        return np.where((short & (before > 0)) | (q > before + self.share), x, at)

    def ppf(self, q: Array) -> Array:
        return self._quantile(q, "cdf", "ppf")

    def isf(self, q: Array) -> Array:
        return self._quantile(q, "sf", "isf")
