"""SciPy's modules. Each loads on first use, because SciPy is slow to import."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scipy import special, stats

__all__ = ["special", "stats"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    return globals().setdefault(name, importlib.import_module(f"scipy.{name}"))
