"""Conditioning that passes through a composite to its parts."""

from ..._utils import DataError
from ...data import Column
from ..conditioning import conditional
from ..protocols import Conditionable, Known, Part
from ..state import State
from .base import Composite, Wrapper, own_constraints, prefixed


def of_part(whole: Composite, state: State, place: int, wanted: list[Column], known: Known) -> Part:
    """A part's conditional, with only the parameters that its family declares."""
    if known.values is not None:
        known = known._replace(values=known.values[:, whole.role.spans[place]])
    family, arrays = conditional(whole.parts[place], whole.part_state(state, place), wanted, known)
    return family, {name: arrays[name] for name in family.constraints}


class OfOneColumn(Wrapper, Conditionable):
    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        """The same wrapper, around a regression at the given predictors."""
        if wanted != columns:
            raise DataError(f"the columns of a {self.label()} mixture cannot be taken apart")
        if known.values is not None and any(design.transformed for design in self.role.designs):
            raise DataError("a transformed response has no place for zeros; use predict_interval")
        family, parameters = of_part(self, state, 0, wanted, known)
        outer = {name: state[name] for name in own_constraints(self)}
        return self.with_parts([family]), prefixed([parameters]) | outer
