"""Small things that the whole package shares."""

from .arrays import Array, is_tensor, on_host, side_by_side
from .checks import finite_array, generator, probability, real_number, whole_number
from .errors import DataError, FitWarning, counted, listed
from .text import aligned, fractions, number, percent, printable
