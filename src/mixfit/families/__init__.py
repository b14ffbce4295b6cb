"""The families of component distribution. A new one needs a file and a line here."""

from .base import Family
from .binomial import Binomial
from .gaussian import Gaussian

# By the name that model files and the command line use.
FAMILIES: dict[str, type[Family]] = {"gaussian": Gaussian, "binomial": Binomial}

__all__ = ["FAMILIES", "Binomial", "Family", "Gaussian"]
