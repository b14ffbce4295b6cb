"""The kinds of response that a regression can have, each with its canonical link."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._utils import Array
from .. import scipy
from ..protocols import Distribution
from ..state import Parameters
from ..tails import binomial_tail, gamma_tail, normal_tail
from ..terms import log_ways, poisson_constants

# Log-densities, residuals and variances (None if constant), each (runs, k, n).
Terms = tuple[Array, Array, Array | None]


class Response(NamedTuple):
    option: str  # the argument of `Regression` that only this kind takes
    discrete: bool
    terms: Callable[[Array, Array, Array, Parameters], Terms]  # of y, sizes and the predictor
    link: Callable[[Array, Array], Array]  # of y and sizes, kept finite
    distribution: Callable[[Array, Array, Parameters], Distribution]  # of sizes and the predictor
    log_tail: Callable[[Array, Array, Array, Parameters, bool], Array]  # as `terms`, and if upper


def _gaussian(y: Array, sizes: Array, predictor: Array, parameters: Parameters) -> Terms:
    sds = parameters["sds"]
    residuals = np.subtract(y, predictor, out=predictor)
    logs = np.square(residuals)
    logs *= -0.5 / sds**2
    logs -= np.log(sds * np.sqrt(2 * np.pi))
    return logs, residuals, None


def _poisson(y: Array, exposures: Array, predictor: Array, parameters: Parameters) -> Terms:
    means = np.exp(np.minimum(predictor, 300, out=predictor))
    means *= exposures
    predictor *= y
    predictor -= means
    predictor += poisson_constants(y[None], exposures[None])
    return predictor, y - means, means


def _binomial(y: Array, trials: Array, predictor: Array, parameters: Parameters) -> Terms:
    odds = np.exp(predictor.clip(-300, 300, out=predictor))
    failing = np.add(odds, 1)
    predictor *= y
    predictor -= trials * np.log(failing)
    predictor += log_ways(np.stack([y, trials - y]))
    failing = np.reciprocal(failing, out=failing)
    odds *= failing
    odds *= trials  # now the means
    return predictor, y - odds, np.multiply(odds, failing, out=failing)


RESPONSES = {
    "gaussian": Response(
        "equal_variance",
        False,
        _gaussian,
        lambda y, _: y,
        lambda _, predictor, parameters: scipy.stats.norm(predictor, parameters["sds"][0].T),
        lambda y, _, predictor, p, upper: normal_tail((y - predictor) / p["sds"], upper),
    ),
    "poisson": Response(
        "exposure",
        True,
        _poisson,
        lambda y, exposures: np.log((y + 0.5) / exposures),
        lambda exposures, predictor, _: scipy.stats.poisson(exposures * np.exp(predictor)),
        lambda y, e, predictor, _, upper: gamma_tail(y // 1 + 1, e * np.exp(predictor), not upper),
    ),
    "binomial": Response(
        "trials",
        True,
        _binomial,
        lambda y, trials: np.log((y + 0.5) / (trials - y + 0.5)),
        lambda n, logit, _: scipy.stats.binom(np.int64(n), scipy.special.expit(logit)),
        lambda y, n, logit, _, upper: binomial_tail(scipy.special.expit(logit), n, y, upper),
    ),
}
