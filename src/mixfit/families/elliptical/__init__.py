"""Gaussian and t components in any number of dimensions."""

from .structures import CODES

__all__ = ["CODES"]
