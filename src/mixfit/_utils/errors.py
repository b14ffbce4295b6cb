"""What bad input raises and what a doubtful fit emits."""

from collections.abc import Iterable
from itertools import islice


class DataError(ValueError):
    """The data, a model or an argument cannot be used. The message names the cause."""


class FitWarning(UserWarning):
    """A result needs care. Fits keep these messages in `Fit.warnings`."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Items for a message, cut short if there are many."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join([*shown[:most], "and more"] if len(shown) > most else shown)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
