"""Finite mixture models by expectation-maximisation."""

from . import families
from ._utils.errors import DataError, FitWarning
from .api import fit, step, watch
from .data.sources import read_csv, read_excel
from .em.history import Step
from .families import *  # noqa: F403
from .mixture import Mixture, load
from .online import Online
from .results.fit import Fit
from .results.selection import Selection
from .selecting import select

__version__ = "0.5.0"

__all__ = [
    "DataError",
    "Fit",
    "FitWarning",
    "Mixture",
    "Online",
    "Selection",
    "Step",
    "fit",
    "load",
    "read_csv",
    "read_excel",
    "select",
    "step",
    "watch",
]
__all__ += families.__all__
