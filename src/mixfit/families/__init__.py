"""The families of component distribution. A new one needs a file, and its line here."""

import re as _re
from dataclasses import MISSING as _MISSING
from dataclasses import fields as _fields

from .base import Family as Family
from .composite.censored import Censored as Censored
from .composite.covariates import Covariates as Covariates
from .composite.noise import Noise as Noise
from .composite.product import Product as Product
from .composite.transformed import Transformed as Transformed
from .composite.zeros import ZeroInflated as ZeroInflated
from .composite.zeros import ZeroInflatedEach as ZeroInflatedEach
from .directional.von_mises import VonMises as VonMises
from .directional.von_mises_fisher import VonMisesFisher as VonMisesFisher
from .discrete.beta_binomial import BetaBinomial as BetaBinomial
from .discrete.binomial import Binomial as Binomial
from .discrete.categorical import Bernoulli as Bernoulli
from .discrete.categorical import Categorical as Categorical
from .discrete.multinomial import Multinomial as Multinomial
from .discrete.negative_binomial import NegativeBinomial as NegativeBinomial
from .discrete.ordinal import Ordinal as Ordinal
from .discrete.poisson import Poisson as Poisson
from .elliptical.gaussian import Gaussian as Gaussian
from .elliptical.student import StudentT as StudentT
from .proportions.beta import Beta as Beta
from .proportions.dirichlet import Dirichlet as Dirichlet
from .regression.family import Regression as Regression
from .univariate.custom import Custom as Custom
from .univariate.exponential import Exponential as Exponential
from .univariate.gamma import Gamma as Gamma
from .univariate.lognormal import Lognormal as Lognormal
from .univariate.weibull import Weibull as Weibull

__all__ = [name for name, kind in list(globals().items()) if isinstance(kind, type)]

# By the name that model files and the command line use, such as "beta-binomial".
FAMILIES: dict[str, type[Family]] = {
    _re.sub("(?<=.)(?=[A-Z])", "-", name).lower(): globals()[name]
    for name in __all__
    if name != "Family"
}
# Those that need no argument, so that a name is enough.
NAMES = [
    name
    for name, kind in FAMILIES.items()
    if kind is not Product and all(f.default is not _MISSING for f in _fields(kind))
]
