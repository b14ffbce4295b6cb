"""Rows as prediction reads them: checked against redundant columns, and completed by them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, is_tensor, on_host
from ..data import Table
from ..data.relations import Oblique, System
from ..data.roles.joined import WithCovariates
from .base import Family
from .composite.base import Composite
from .composite.noise import Noise
from .elliptical.conditioning import system_of
from .elliptical.spreads import matrices
from .options import with_options
from .pieces import pieces, require_fitting
from .state import Parameters, State

# A row that breaks a relation loses `_LEAST` of log-density, and more by the tail of a narrow t.
_LEAST, _DFS = 50.0, 1e4
_SCALE = 0.02  # of the column's spread or, if it is constant, of the others'


class View(NamedTuple):
    """Some rows, with the model in the coordinates that they are given in."""

    family: Family
    parameters: State
    rows: Array
    values: Array
    oblique: Oblique | None = None

    def restored(self, values: Array) -> Array:
        """Filled rows in the model's moved coordinates."""
        if self.oblique is None:
            return values
        finite = np.where(np.isfinite(values), values, 0)  # another part may hold open intervals
        return values - finite @ self.oblique.shear.T - self.oblique.shift


class Reading(NamedTuple):
    """A table as a model's values."""

    table: Table
    values: Any  # an array or a tensor
    empty: Array | None  # as `Role.encode` gives it
    family: Family
    parameters: State
    penalties: Array | None = None  # (n,) log-density lost by breaking relations, if any row does
    obliques: Sequence[Oblique] = ()  # of the values at `places`
    places: Array = np.empty(0, int)

    def oblique_views(self) -> Iterator[View]:
        """The rows that tell more than their `values` do."""
        width, places = self.values.shape[1], self.places
        for rows, *sheared in self.obliques:
            values = on_host(self.values[rows]).astype(float)
            shear, shift = np.zeros((width, width)), np.zeros(width)
            values[:, places], shear[np.ix_(places, places)], shift[places] = sheared
            family, moved = _sheared(self.family, self.parameters, shear, shift)
            moved = {name: np.array(moved[name], order="C") for name in self.parameters}
            oblique = Oblique(rows, values, shear, shift)
            yield View(family, family.derive(moved), rows, values, oblique)

    def views(self) -> Iterator[View]:
        """All the rows, each in one view."""
        plain, values = np.ones(len(self.values), bool), on_host(self.values)
        for oblique in self.obliques:
            plain[oblique.rows] = False
        if plain.any():
            moved = values if plain.all() else values[plain]
            yield View(self.family, self.parameters, np.flatnonzero(plain), moved)
        yield from self.oblique_views()


def read(family: Family, parameters: State, table: Table) -> Reading:
    values, empty = family.role.encode(table)
    require_fitting(family, parameters, values)
    related = [piece for piece in pieces(family, parameters) if piece.family.role.redundant]
    if not related:
        return Reading(table, values, empty, family, parameters)
    # An unnamed family takes the columns that its wrapper leaves.
    cells = np.hstack([piece.cells(table, family.role.conditions) for piece in related])
    system = system_of(*((piece.family.role.redundant, piece.state) for piece in related))
    places = np.concatenate([piece.places(values.shape[1]) for piece in related])
    found, errors, obliques = system.solve(cells)
    if np.isnan(cells).any():
        completed = on_host(values).astype(float)
        completed[:, places] = found
        values = like(values, completed)
        if empty is not None and not isinstance(family.role, WithCovariates):
            empty = on_host(empty) & np.isnan(found).all(axis=1)
            for oblique in obliques:
                empty[oblique.rows] = False
    penalties = _penalties(system, errors) if errors.any() else None
    return Reading(table, values, empty, family, parameters, penalties, obliques, places)


def like(other: Any, array: Array) -> Any:
    """As a tensor, if the `other` is one."""
    return other.new_tensor(array) if is_tensor(other) else array


def _penalties(system: System, errors: Array) -> Array:
    scales = _SCALE * system.units
    rows, columns = np.nonzero(errors)
    logs = np.log(errors[rows, columns]) - np.log(scales[columns])
    each = _DFS / 2 * np.logaddexp(0, 2 * logs - np.log(_DFS))
    return _LEAST * errors.any(axis=1) + np.bincount(rows, each, len(errors))


def _sheared(family: Family, state: State, shear: Array, shift: Array) -> tuple[Family, Parameters]:
    """The model of x + shear @ x + shift. The determinant is one."""
    if not shear.any():
        return family, state
    matrix = np.eye(len(shift)) + shear
    if not isinstance(family, Composite):
        covariances = matrix @ matrices(state["covariances"]) @ matrix.T
        moved = {"means": state["means"] @ matrix.T + shift, "covariances": covariances}
        return with_options(family, covariance="full"), state | moved
    parts, parameters = [], dict(state)
    for at, (part, span) in enumerate(zip(family.parts, family.role.spans, strict=True)):
        new, moved = _sheared(part, family.part_state(state, at), shear[span, span], shift[span])
        parameters |= {f"{at}/{name}": moved[name] for name in new.constraints}
        parts.append(new)
    family = family.sheared(matrix, shift) if isinstance(family, Noise) else family
    return family.with_parts(parts), parameters
