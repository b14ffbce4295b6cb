"""The families of component distribution. A new one needs a file, and its line here."""

import re as _re

from .base import Family as Family
from .beta_binomial import BetaBinomial as BetaBinomial
from .binomial import Binomial as Binomial
from .categorical import Bernoulli as Bernoulli
from .categorical import Categorical as Categorical
from .censored import Censored as Censored
from .covariates import Covariates as Covariates
from .custom import Custom as Custom
from .exponential import Exponential as Exponential
from .extra import Noise as Noise
from .extra import ZeroInflated as ZeroInflated
from .gamma import Gamma as Gamma
from .gaussian import Gaussian as Gaussian
from .lognormal import Lognormal as Lognormal
from .multinomial import Multinomial as Multinomial
from .negative_binomial import NegativeBinomial as NegativeBinomial
from .poisson import Poisson as Poisson
from .product import Product as Product
from .regression import Regression as Regression
from .student import StudentT as StudentT
from .weibull import Weibull as Weibull

__all__ = [name for name, kind in list(globals().items()) if isinstance(kind, type)]

# By the name that model files and the command line use, such as "beta-binomial".
FAMILIES: dict[str, type[Family]] = {
    _re.sub("(?<=.)(?=[A-Z])", "-", name).lower(): globals()[name]
    for name in __all__
    if name != "Family"
}
