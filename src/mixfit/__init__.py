"""Finite mixture models by expectation-maximisation."""

from . import families
from .api import fit, step, watch
from .data.sources import read_csv, read_excel
from .errors import DataError, FitWarning
from .families import *  # noqa: F403
from .history import Step
from .mixture import Mixture, load
from .online import Online
from .result import Fit
from .selecting import select
from .selection import Selection

__version__ = "0.4.0"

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
