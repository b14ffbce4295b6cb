"""A fit's rows, with the predictors that they hold only as a formula's terms."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..data import Rows, Table, sampling
from ..data.levels import encode
from ..data.missing import Missing, for_model
from ..data.roles.base import Role
from ..inputs.base import Inputs

MOST_POINTS = 4000


class Sample(NamedTuple):
    """Some rows, and each formula's variables in them: numbers, or places among their levels."""

    values: Array
    variables: list[dict[str, Array]]  # in the order of the role's `designs`


class Predictors:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    @cached_property
    def sample(self) -> Sample:
        inputs, role = self._inputs, self._inputs.family.role
        if source := inputs.table.chunked_source:
            most = MOST_POINTS // len(source.chunks) + 1
            parts = source.map(partial(_of_chunk, role, inputs.missing, most))
            variables = [
                {name: np.concatenate([part.variables[at][name] for part in parts]) for name in one}
                for at, one in enumerate(parts[0].variables)
            ]
            return Sample(np.concatenate([part.values for part in parts]), variables)
        rows = inputs.rows
        chosen = np.flatnonzero(rows.weights_or_ones())
        if len(chosen) > MOST_POINTS:
            chosen = sampling.at_quantiles(rows, np.sort(_generator().random(MOST_POINTS)))
        places = chosen if inputs.empty is None else np.flatnonzero(~inputs.empty)[chosen]
        return Sample(rows[chosen].for_kernel()[0], _variables(role, inputs.table, places))


@dataclass(frozen=True)
class FittedRows(Rows):
    predictors: Predictors = field(kw_only=True)


def rows_of(inputs: Inputs) -> FittedRows:
    """What the pictures of a fit are drawn from."""
    rows = inputs.rows.on_host()
    return FittedRows(rows.values, rows.weights, rows.labels, predictors=Predictors(inputs))


def _generator() -> np.random.Generator:
    return np.random.default_rng(0)


def _of_chunk(role: Role, missing: Missing, most: int, chunk: Table) -> Sample:
    table = for_model(chunk, role.inputs, missing)
    values, empty = role.encode(table)
    kept = np.arange(len(values)) if empty is None else np.flatnonzero(~empty)
    places = _generator().permutation(kept)[:most]
    return Sample(np.asarray(values[places], float), _variables(role, table, places))


def _variables(role: Role, table: Table, places: Array) -> list[dict[str, Array]]:
    found: list[dict[str, Array]] = [{} for _ in role.designs]
    for design, variables in zip(role.designs, found, strict=True):
        for name in design.formula.variables:
            at, levels = [table.find(name)], design.levels.get(name)
            cells = encode(table, at, [levels]) if levels else table.host_numbers(at)
            variables[name] = cells[0][places, 0].astype(float)
    return found
