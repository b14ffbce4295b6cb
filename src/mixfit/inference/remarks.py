"""What is said beside a fit's numbers: each thing once, and serious warnings apart from notes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._utils import counted, listed
from .._utils.spelling import Spelling, for_python
from ..inputs.base import Inputs
from ..mixture import Mixture

FEW_ROWS = 8  # in a component

# What is said of the data is a note, and what is said of the fit is serious, but for these.
_SERIOUS_OF_DATA = "The rows seem to repeat", "Used as data"
_HARMLESS_OF_FIT = "Left out", "Skipped k", "The regression leaves out", "The rows have lengths"

LEFT_OUT = "Left out, as "
_OVERRULE = "To overrule"


class Remarks(NamedTuple):
    warnings: list[str]  # reasons to doubt the result
    notes: list[str]  # on how the data was read
    reasons: list[str]  # which family models which columns, and why

    @classmethod
    def of(cls, inputs: Inputs, said: Iterable[str], spell: Spelling) -> "Remarks":
        """`said` has the warnings of the fit, and of whatever is shown with it."""
        of_data = [one for one in inputs.chosen if one.startswith(LEFT_OUT) or is_serious(one)]
        reasons = [one for one in inputs.chosen if one not in of_data]
        reasons = [spell(one) if one.startswith(_OVERRULE) else one for one in reasons]
        of_data += map(for_python, inputs.notes)  # as the fit's warnings have them
        harmless = {spell(one) for one in of_data if not is_serious(one)}
        every = dict.fromkeys(map(spell, [*of_data, *said]))
        notes = [one for one in every if one in harmless or one.startswith(_HARMLESS_OF_FIT)]
        return cls([one for one in every if one not in notes], notes, reasons)

    @property
    def telling_reasons(self) -> list[str]:
        return self.reasons if are_telling(self.reasons) else []


def is_serious(note: str) -> bool:
    """Of a note on the data."""
    return note.startswith(_SERIOUS_OF_DATA)


def are_telling(reasons: Iterable[str]) -> bool:
    """Whether anything but a plain Gaussian was chosen."""
    plain = "Gaussian: ", LEFT_OUT, *_SERIOUS_OF_DATA
    return any(not one.startswith(plain) for one in reasons)


def of_sizes(model: Mixture, inputs: Inputs) -> list[str]:
    """A warning of components too small to be believed. One with no rows has its own."""
    if inputs.rows.labels is not None:
        return []
    sizes = model.weights[: model.k] * max(inputs.rows.total_weight, inputs.n_rows)
    if not (tiny := np.flatnonzero((sizes > 0.25) & (sizes < FEW_ROWS - 0.5)).tolist()):
        return []
    if sizes.sum() < 2 * FEW_ROWS:
        rows = counted(inputs.n_rows, "row")
        return [f"With only {rows}, the data cannot show how many groups there are."]
    who = f"Components {listed(tiny)} each rest" if tiny[1:] else f"Component {tiny[0]} rests"
    return [f"{who} on fewer than {FEW_ROWS} rows, too few to tell a group from chance: lower k."]
