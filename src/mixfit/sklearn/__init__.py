"""scikit-learn estimators. Importing this loads scikit-learn, which mixfit itself never does."""

from .gaussian import GaussianMixture
from .general import MixtureClassifier, MixtureModel

__all__ = ["GaussianMixture", "MixtureClassifier", "MixtureModel"]
