"""Negative binomial components: counts that vary more than a Poisson allows."""

from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from .. import newton, terms
from ..parameters import Parameters, Summarise, Sums
from ..ranges import Range
from ..univariate.columnwise import Newton
from .counts import Exposed


class NegativeBinomial(Exposed, Newton):
    """Negative binomial components. A `Mixture` of them takes `means` and `dispersions`.

    The variance is mean + dispersion × mean², so a dispersion near zero gives the Poisson. The
    arguments and shapes are `Poisson`'s.
    """

    ranges: ClassVar = {
        "means": Range(0, least=1e-30),
        "dispersions": Range(0, least=1e-10, most=1e6),
    }

    def add_column(self, own: Parameters, x: Array, sizes: Any, joint: Array) -> Summarise:
        shapes = 1 / np.maximum(own["dispersions"], 1e-30)
        means = np.empty_like(joint)
        np.multiply(own["means"], sizes, out=means)
        joint += terms.poisson_constants(x, sizes)
        terms.add_linear(x, np.log(own["means"]), None, joint)
        terms.add_gamma_mixture(shapes, x, means, joint)

        def summarise(shares: Array) -> Sums:
            by_mean, by_shape, *bends = terms.gamma_mixture_slopes(shapes, x, means, shares)
            return newton.paired(by_mean, -by_shape, bends[0], -bends[1], bends[2])

        return summarise

    def matching(self, means: Array, variances: Array) -> Parameters:
        means = np.maximum(means, 1e-20)
        return {"means": means, "dispersions": (variances / means**2).clip(1e-6, 10)}

    def guess(self, blank: Parameters, columns: Array, shares: Array) -> Parameters:
        counts, sizes = self.split(columns)
        return blank | self.matching(*terms.column_moments(counts / sizes, shares))

    def features(self, values: Array) -> Array:
        return np.log(super().features(values))

    def distribution(self, parameters: Parameters, sizes: Any = 1) -> Any:
        from scipy.stats import nbinom

        dispersions = parameters["dispersions"]
        return nbinom(1 / dispersions, 1 / (1 + dispersions * parameters["means"] * sizes))
