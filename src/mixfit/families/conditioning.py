"""A family for some of its columns, given the values of others or not."""

from dataclasses import replace

from .._utils import DataError
from ..data import Column
from .base import Family
from .composite.base import Composite
from .pieces import modelled
from .protocols import Conditionable, Known, Part
from .state import State


def conditional(family: Family, state: State, wanted: list[Column], known: Known) -> Part:
    """The components of the `wanted` columns. Those that had positions are numbered afresh."""
    columns = modelled(family, state)
    if not wanted:
        raise DataError("no column is left")
    if isinstance(family, Conditionable) and (wanted != columns or family.role.designs):
        family, parameters = family.conditional(state, columns, wanted, known)
    elif wanted == columns:
        parameters = state
    else:
        raise DataError(f"the columns of a {family.label()} mixture cannot be taken apart")
    if isinstance(wanted[0], int):
        return _unnamed(family), parameters
    renamed = wanted != columns and not isinstance(family, Composite)
    return replace(family, columns=wanted) if renamed else family, parameters


def _unnamed(family: Family) -> Family:
    """A product's parts keep their positions, which it has renumbered."""
    if not isinstance(family, Composite):
        return replace(family, columns=None)
    return family if family.parts[1:] else family.with_parts(map(_unnamed, family.parts))
