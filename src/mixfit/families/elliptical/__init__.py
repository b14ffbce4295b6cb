"""Gaussian components in any number of dimensions."""

from .gaussian import Gaussian
from .structures import CODES

__all__ = ["CODES", "Gaussian"]
