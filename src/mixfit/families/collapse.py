"""Telling true maxima from collapsed and spurious ones, by how wide each component is."""

import math
from abc import abstractmethod
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._utils import Array, counted, listed
from ..data import DataSummary
from .elliptical.spreads import factors, matrices, variances
from .protocols import Collapsible
from .state import Degeneracy, State

_THIN = 0.01  # of the pooled variance, in some direction
# Rounding to a step h adds h²/12 to the variance in any direction. Half of that is too little.
_OBLIQUE = 1 / 6  # of the square of half a step


class Shapes(NamedTuple):
    """Components, described as if they were Gaussian."""

    code: str  # of their covariance structure
    weights: Array
    means: Array
    covariances: Array
    floored: Array
    terms: int = 0  # of a regression, which take as many rows as that many columns would

    def degeneracy(self, summary: DataSummary, bounded: bool) -> Array:
        """If the likelihood is `bounded`, a component can only be singular."""
        code, weights, means, covariances, floored, terms = self
        found = np.zeros(weights.shape, int)
        if not bounded and weights.shape[1] > 1:
            # A component needs rows for each direction in which it is free to turn.
            d = terms or min(covariances.shape[2], math.inf if code[2] == "V" else 4)
            counts = weights * summary.count
            if "V" not in code:  # then only the average component needs them
                found[(counts < d + 1.5) & (counts.mean() < d + 1.5)] = Degeneracy.SPURIOUS
            elif (few := counts < 5 * (d + 1)).any():
                pooled = (weights[..., None, None] * covariances).sum(axis=1, keepdims=True)
                found[(counts < d + 1.5) | (few & self._thinner(_THIN * pooled))] = (
                    Degeneracy.SPURIOUS
                )
                found[counts < 0.5] = Degeneracy.COLLAPSED  # onto no row at all
            floored = floored | self.below_step(summary).any(axis=2)
            if covariances.shape[3] > 1:
                finest = np.nan_to_num(summary.finest_sds[:, None], posinf=0)
                floored |= self._thinner(matrices(_OBLIQUE * finest**2))
        found[floored] = Degeneracy.COLLAPSED
        if found.any() and summary.atom is not None:
            reach = np.abs(means - summary.atom) + np.sqrt(variances(covariances))
            found[(reach < summary.usual_spacings / 2).all(axis=2)] = Degeneracy.ATOM
        return found

    def _thinner(self, least: Array) -> Array:
        """Which components have less than the `least` covariance, in some direction."""
        return factors(self.covariances - least)[2]

    def below_step(self, summary: DataSummary) -> Array:
        """Where a component is too narrow to cover more than one of a column's values."""
        return variances(self.covariances) < summary.finest_sds**2

    def explain(
        self, degeneracy: Degeneracy, component: int, summary: DataSummary, simpler: str = ""
    ) -> tuple[str, str]:
        """`simpler` names a structure to try."""
        if degeneracy == Degeneracy.ATOM:
            value = listed(f"{value:g}" for value in self.means[0, component].round(12) + 0.0)
            remedy = "Model those rows separately, as ZeroInflated and Censored do"
            return f"is a spike on the repeated value {value}", remedy
        _, k, d, columns = self.covariances.shape
        narrow = listed(compress(summary.column_names, self.below_step(summary)[0, component]))
        if self.weights[0, component] * summary.count < d + 1.5 and columns > 1:
            cause = f"has too few rows for a covariance in {counted(d, 'column')}"
        elif degeneracy == Degeneracy.SPURIOUS:
            cause = "fits a few rows that lie together by chance"
        elif narrow:
            cause = f"has collapsed onto a single value in {narrow}"
        else:
            cause = "has collapsed: its rows lie on a point, line or plane"
        others = ("fewer components, " if k > 1 else "") + simpler
        return cause, f"Use {others}{'or ' if others else ''}a prior (such as prior=1)"


class Bulky(Collapsible):
    """A family that is judged by where each component lies in each column, and how wide it is."""

    @abstractmethod
    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        """Rough centres and sds, (runs, k, d)."""

    @np.errstate(all="ignore")
    def _shapes(self, state: State, summary: DataSummary) -> tuple[Shapes, DataSummary]:
        centres, sds = self.bulk(state, summary)
        squares = sds.clip(1e-150, 1e150)[..., None] ** 2
        shapes = Shapes("VVI", state["weights"], centres, squares, state.collapsed)
        return shapes, summary.part(slice(0, centres.shape[2]))

    def degeneracy(self, state: State, summary: DataSummary, bounded: bool) -> Array:
        shapes, summary = self._shapes(state, summary)
        found = shapes.degeneracy(summary, bounded)
        if bounded and found.shape[1] > 1:  # pseudo-rows still allow a spike on one rounded value
            found[shapes.below_step(summary).any(axis=2)] = Degeneracy.COLLAPSED
        return found

    def explain(
        self, degeneracy: Degeneracy, component: int, state: State, summary: DataSummary
    ) -> tuple[str, str]:
        shapes, summary = self._shapes(state, summary)
        return shapes.explain(degeneracy, component, summary)
