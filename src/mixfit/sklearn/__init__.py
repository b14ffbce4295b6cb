"""scikit-learn estimators. Importing this loads scikit-learn, which mixfit itself never does."""

from .classifier import MixtureClassifier
from .gaussian import GaussianMixture
from .general import MixtureModel

__all__ = ["GaussianMixture", "MixtureClassifier", "MixtureModel"]
