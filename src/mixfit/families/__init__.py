"""The families of component distribution. A new one needs a file, and its name here."""

import re

from .base import Family
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .categorical import Bernoulli, Categorical
from .censored import Censored
from .covariates import Covariates
from .custom import Custom
from .exponential import Exponential
from .extra import Noise, ZeroInflated
from .gamma import Gamma
from .gaussian import Gaussian
from .lognormal import Lognormal
from .multinomial import Multinomial
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .product import Product
from .regression import Regression
from .student import StudentT
from .weibull import Weibull

__all__ = [
    "Bernoulli",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Censored",
    "Covariates",
    "Custom",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Lognormal",
    "Multinomial",
    "NegativeBinomial",
    "Noise",
    "Poisson",
    "Product",
    "Regression",
    "StudentT",
    "Weibull",
    "ZeroInflated",
]

# By the name that model files and the command line use, such as "beta-binomial".
FAMILIES: dict[str, type[Family]] = {
    re.sub("(?<=.)(?=[A-Z])", "-", name).lower(): globals()[name]
    for name in __all__
    if name != "Family"
}
