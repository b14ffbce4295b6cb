"""The table that sets the groups side by side."""

from typing import NamedTuple

import numpy as np

from .._utils import Array, percent
from ..backends import open_pass
from ..data.sampling import uniform
from ..families.pieces import pieces
from ..inference.criteria import posteriors
from ..inputs.base import Inputs
from ..mixture import Mixture
from .traits import MEAN, MEDIAN, Cell, Line, Members, Trait, traits

_MOST_CELLS, _FEWEST_ROWS = 2_000_000, 2000
_MOST_LINES, _FEWEST_TRAITS = 24, 6  # in view; the others are a click away


class Groups(NamedTuple):
    size: Line
    telling: list[Trait]
    others: list[Trait]
    caption: str
    recall: Array  # of each component's weight, the part in rows that are assigned to it

    @classmethod
    def of(cls, model: Mixture, inputs: Inputs) -> "Groups":
        rows, k = inputs.rows, len(model.weights)
        most = max(_MOST_CELLS // (rows.values.shape[1] + k), _FEWEST_ROWS)
        if len(rows) > most:
            rows = rows[uniform(rows, most, np.random.default_rng(0))]
        with open_pass(model.family, rows := rows.on_host()) as passes:
            chances = np.concatenate([block for _, block in posteriors(passes, model.parameters)])
        weights = np.nan_to_num(chances) * rows.weights_or_ones()[:, None]
        assigned = chances.argmax(axis=1)[:, None] == np.arange(k)
        recall = (weights * assigned).sum(axis=0) / (weights.sum(axis=0) + 1e-300)

        members = Members(rows.for_kernel()[0], weights)
        found = [t for p in pieces(model.family, model.parameters) for t in traits(p, members)]
        found.sort(key=lambda trait: -round(trait.information, 9))
        lines = np.cumsum([len(trait.lines) for trait in found])
        shown = max(int((lines <= _MOST_LINES).sum()), _FEWEST_TRAITS)
        shares = weights.sum(axis=0) / weights.sum()
        size = Line(f"share of the {whole(inputs)}", [Cell(percent(share)) for share in shares])
        caption = _caption(found, inputs, len(rows), k)
        return cls(size, found[:shown], found[shown:], caption, recall)


def whole(inputs: Inputs) -> str:
    """What a share is of."""
    return "rows" if inputs.rows.weights is None else "total weight"


def _caption(found: list[Trait], inputs: Inputs, n_rows: int, k: int) -> str:
    weighted, said = inputs.rows.weights is not None, []
    if k > 1 and found[1:]:
        said.append("The columns that best tell the groups apart come first.")
    if ranged := {line.label for trait in found for line in trait.lines} & {MEDIAN, MEAN}:
        most = "nine tenths of the group's weight" if weighted else "nine rows in ten"
        said.append(f"Under a {' or '.join(sorted(ranged))} is the range that holds {most}.")
    if k > 1:
        weight = "its weight times " if weighted else ""
        said.append(f"A row counts in each group by {weight}its chance of belonging there.")
    if n_rows < inputs.n_rows:
        said.append(f"The table is of a sample of {n_rows:,} rows.")
    return " ".join(said)
