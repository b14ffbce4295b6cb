"""Negative binomial components: counts that vary more than a Poisson allows."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array
from ...data.roles.counts import Counts
from .. import newton, scipy, terms
from ..constraints import Range
from ..protocols import Distribution
from ..state import Parameters, Summarise, Sums
from ..tails import beta_tail
from ..univariate.columnwise import Newton, Sizes
from .poisson import Exposed


class NegativeBinomial(Newton, Exposed):
    """Negative binomial components. A `Mixture` of them takes `means` and `dispersions`.

    The variance is mean + dispersion × mean², so a dispersion near zero gives the Poisson. The
    arguments and shapes are `Poisson`'s.
    """

    constraints: ClassVar = {
        "means": Range(0, least=1e-30),
        "dispersions": Range(0, least=1e-10, most=1e6),
    }

    @cached_property
    def role(self) -> Counts:
        return Counts(self._named, self.exposure, overdispersed=True)

    def add_column(self, parameters: Parameters, x: Array, sizes: Sizes, joint: Array) -> Summarise:
        shapes = 1 / np.maximum(parameters["dispersions"], 1e-30)
        means = np.multiply(parameters["means"], sizes, out=np.empty_like(joint))
        joint += terms.poisson_constants(x, sizes)
        terms.add_linear(x, np.log(parameters["means"]), None, joint)
        terms.add_gamma_mixture(shapes, x, means, joint)

        def summarise(r: Array) -> Sums:
            by_mean, by_shape, *second = terms.gamma_mixture_slopes(shapes, x, means, r)
            return newton.paired(by_mean, -by_shape, second[0], -second[1], second[2])

        return summarise

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        counts, sizes = self._split(columns)
        means, variances = terms.column_moments(counts / sizes, responsibilities)
        means = np.maximum(means, 1e-20)
        return {"means": means, "dispersions": (variances / means**2).clip(1e-6, 10)}

    def distribution(self, parameters: Parameters, sizes: Sizes = 1) -> Distribution:
        dispersions = parameters["dispersions"]
        return scipy.stats.nbinom(
            1 / dispersions, 1 / (1 + dispersions * parameters["means"] * sizes)
        )

    def log_tail(self, parameters: Parameters, x: Array, given: Array, upper: bool) -> Array:
        dispersions = parameters["dispersions"]
        odds = dispersions * parameters["means"] * given.prod(axis=0)
        return beta_tail(np.floor(x) + 1, 1 / dispersions, odds / (1 + odds), not upper)
