"""The families of component distribution. A new one needs a file, and its line here."""

import re as _re

from .base import Family as Family
from .composite.censored import Censored as Censored
from .composite.covariates import Covariates as Covariates
from .composite.extra import Noise as Noise
from .composite.extra import ZeroInflated as ZeroInflated
from .composite.product import Product as Product
from .discrete.beta_binomial import BetaBinomial as BetaBinomial
from .discrete.binomial import Binomial as Binomial
from .discrete.categorical import Bernoulli as Bernoulli
from .discrete.categorical import Categorical as Categorical
from .discrete.multinomial import Multinomial as Multinomial
from .discrete.negative_binomial import NegativeBinomial as NegativeBinomial
from .discrete.poisson import Poisson as Poisson
from .elliptical import Gaussian as Gaussian
from .elliptical.student import StudentT as StudentT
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
