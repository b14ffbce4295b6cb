"""Pictures of a model, its data and its history. Importing this loads matplotlib."""

from . import checks
from .convergence import Live, has_screen, plot_history, save_animation
from .fitted import rows_of
from .model import plot_model
from .profiles import plot_profile
from .selection import plot_selection
from .style import on_axes

__all__ = [
    "Live",
    "checks",
    "has_screen",
    "on_axes",
    "plot_history",
    "plot_model",
    "plot_profile",
    "plot_selection",
    "rows_of",
    "save_animation",
]
