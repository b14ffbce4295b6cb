"""Rows as prediction reads them: checked against redundant columns, and completed by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array, is_tensor, on_host
from ..data.table import Table
from .base import Family
from .composite.base import Composite, leaves
from .composite.extra import Noise
from .composite.pieces import Piece, pieces
from .elliptical import Gaussian, span
from .elliptical.relations import Oblique, Relation, System
from .elliptical.spreads import matrices, variances
from .parameters import Parameters

# Breaking relations costs a row `_LEAST` of log-density. Each then falls off as a narrow t does.
_LEAST, _DFS = 50.0, 1e4
_SCALE = 0.02  # of the column's spread or, if it is constant, of the others'


class View(NamedTuple):
    """Some rows, with the model in the coordinates that they are given in."""

    family: Family
    parameters: Parameters
    rows: Array
    values: Array
    oblique: Oblique | None = None

    def restored(self, values: Array) -> Array:
        """Filled rows in the model's own coordinates."""
        if self.oblique is None:
            return values
        finite = np.where(np.isfinite(values), values, 0)  # another part may hold open intervals
        return values - finite @ self.oblique.shear.T - self.oblique.shift


class Reading(NamedTuple):
    """A table as a model's values."""

    table: Table
    values: Any  # an array or a tensor
    empty: Array | None  # as `Family.read` gives it
    family: Family
    parameters: Parameters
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
            family, own = _sheared(self.family, self.parameters, shear, shift)
            own = {name: np.array(own[name], order="C") for name in ("weights", *family.estimated)}
            oblique = Oblique(rows, values, shear, shift)
            yield View(family, family.derive(own), rows, values, oblique)

    def views(self) -> Iterator[View]:
        """All the rows, each in one view."""
        plain, values = np.ones(len(self.values), bool), on_host(self.values)
        for oblique in self.obliques:
            plain[oblique.rows] = False
        if plain.any():
            own = values if plain.all() else values[plain]
            yield View(self.family, self.parameters, np.flatnonzero(plain), own)
        yield from self.oblique_views()


def read(family: Family, parameters: Parameters, table: Table) -> Reading:
    values, empty = family.read(table)
    family.check_values(parameters, values)
    if not any(map(relations_of, leaves(family))):
        return Reading(table, values, empty, family, parameters)
    own = [p for p in pieces(family, parameters, values.shape[1]) if relations_of(p.family)]
    # An unnamed family takes the columns that its wrapper leaves.
    positions = [at for piece in own for at in piece.family.positions(table, family.conditions)]
    cells, missing = table.host_numbers(positions)
    system, places = system_of(*own), np.concatenate([piece.span for piece in own])
    found, errors, obliques = system.solve(cells)
    if missing is not None:
        completed = on_host(values).astype(float)
        completed[:, places] = found
        values = like(values, completed)
        if empty is not None and not family.sets_weights:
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


def relations_of(family: Family) -> tuple[Relation, ...]:
    return family.redundant if isinstance(family, Gaussian) else ()


def whole(piece: Piece) -> Parameters:
    """A Gaussian's or a t's parameters, with means and full covariances for all its columns."""
    relations, own = piece.family.redundant, piece.parameters
    half = span.lift(relations, matrices(own["covariances"]), intercepts=False)
    covariances = span.lift(relations, half.mT, intercepts=False)
    return own | {"means": span.lift(relations, own["means"]), "covariances": covariances}


def system_of(*own: Piece) -> System:
    """The relations of Gaussian pieces side by side, on the scale of their mixture."""
    relations, centres, sds = list[Relation](), list[float](), list[float]()
    width, before = sum(piece.family.dimension(piece.parameters) for piece in own), 0
    for piece in own:
        d, weights = piece.family.dimension(piece.parameters), piece.parameters["weights"][0]
        for column, intercept, slopes in piece.family.redundant:
            padded = (0.0,) * before + slopes + (0.0,) * (width - before - d) if slopes else ()
            relations.append(Relation(len(centres) + column, intercept, padded))
        lifted, weights = whole(piece), (weights + 1e-300) / (weights + 1e-300).sum()
        offsets = lifted["means"][0] - lifted["means"][0, 0]  # so that a constant has exactly none
        squares = (offsets - weights @ offsets) ** 2 + variances(lifted["covariances"][0]).clip(0)
        centres.extend(weights @ lifted["means"][0])
        sds.extend(np.sqrt(weights @ squares))
        before += d
    return System(relations, np.array(centres), np.array(sds))


def _sheared(
    family: Family, parameters: Parameters, shear: Array, shift: Array
) -> tuple[Family, Parameters]:
    """The model of x + shear @ x + shift, yet to be settled. The determinant is one."""
    if not shear.any():
        return family, parameters
    matrix = np.eye(len(shift)) + shear
    if not isinstance(family, Composite):
        covariances = matrix @ matrices(parameters["covariances"]) @ matrix.T
        moved = {"means": parameters["means"] @ matrix.T + shift, "covariances": covariances}
        return family.with_options(covariance="full"), parameters | moved
    parts = []
    for at, (part, own) in enumerate(zip(family.parts, family.spans, strict=True)):
        new, moved = _sheared(part, family.own(parameters, at), shear[own, own], shift[own])
        parameters = parameters | {f"{at}/{name}": moved[name] for name in new.estimated}
        parts.append(new)
    if isinstance(family, Noise):
        middles = matrix @ np.mean(family.bounds, axis=1) + shift
        halves = np.abs(matrix) @ np.ptp(family.bounds, axis=1) / 2
        family = replace(family, bounds=np.column_stack([middles - halves, middles + halves]))
    return family.with_parts(parts), parameters
