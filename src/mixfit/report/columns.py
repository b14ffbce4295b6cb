"""What became of the data's rows and columns."""

import numpy as np

from .._utils import counted, percent
from ..data.usable import usable_columns
from ..families.composite.base import factors_of
from ..families.pieces import pieces
from ..inference.remarks import LEFT_OUT
from ..inference.summary import Summary
from ..inputs.base import Inputs
from ..mixture import Mixture
from .groups import whole


def data_table(inputs: Inputs, model: Mixture, notes: list[str], compared: list[str]) -> Summary:
    """`compared` names the columns that the groups were set against."""
    table, uses = inputs.table, _uses(inputs, model)
    for name in filter(table.has, compared):
        uses.setdefault(table.find(name), "known groups, only compared with those found")
    lines = [
        [str(table.key(at)), uses.get(at) or _left_out(inputs, at, notes)]
        for at in range(table.width)
    ]
    above = [_of_rows(inputs, model), *inputs.taken.sentences()]
    return Summary(above, [["column", "used as"], *lines], [])


def _uses(inputs: Inputs, model: Mixture) -> dict[int, str]:
    table, role = inputs.table, model.family.role
    uses = {table.find(name): "trials, exposure or limits" for name in role.conditions}
    for design in role.designs:
        uses |= {table.find(n): "predicts the group" for n in design.formula.variables}
    for part in factors_of(model.family):
        uses |= dict.fromkeys(part.role.positions(table), part.label())
    for piece in pieces(model.family, model.parameters):
        own = piece.family.role
        for design in own.designs:
            uses |= {table.find(n): f"predicts {piece.names[0]}" for n in design.formula.variables}
            uses |= dict.fromkeys(own.positions(table), f"the response: {piece.family.label()}")
        if any(piece.scales):
            for at, scale in zip(own.positions(table), piece.scales, strict=False):
                of = f", of {scale.name(str(table.key(at)))}" if scale else ""
                uses[at] = piece.family.label() + of
    return uses | {table.find(name): use for use, name in inputs.claims.items()}


def _left_out(inputs: Inputs, position: int, notes: list[str]) -> str:
    name = inputs.table.column_name(position)
    notes = [note for note in notes if note.startswith(LEFT_OUT)]
    if any(note.endswith("and more.") for note in notes):  # a note lists only so many
        notes += usable_columns(inputs.table, [position], others=True).notes
    for note in notes:
        why, _, names = note.removeprefix(LEFT_OUT).partition(": column ")
        if f" {name}," in f" column {names[:-1]},":
            return f"left out, as {why}"
    return "left out, as not among the columns chosen"


def _of_rows(inputs: Inputs, model: Mixture) -> str:
    said = [f"{counted(inputs.n_rows, 'row')} of {inputs.n_rows + inputs.n_empty:,} were used."]
    masks = (model.family.role.missing(b.for_kernel()[0]) for b in inputs.rows.blocks(2**16))
    if incomplete := sum(int(mask.any(axis=1).sum()) for mask in masks):
        incomplete = round(incomplete * inputs.n_rows / len(inputs.rows))
        count = ("about " if inputs.for_passes.is_sample else "") + counted(incomplete, "row")
        said.append(
            f"In {count} some cells are missing. The rest of such a row still counts, which is "
            "right if the cells that are present explain which are missing."
        )
    for piece in pieces(model.family, model.parameters):
        if piece.censoring:
            exact, lower, _ = piece.intervals(inputs.rows.values).T
            fraction = np.average(np.isnan(exact) & ~np.isnan(lower), weights=inputs.rows.weights)
            said.append(
                f"For {percent(fraction)} of the {whole(inputs)}, {piece.names[0]} is censored: it "
                "is known only to lie in a range, and counts as such."
            )
    return " ".join(said)
