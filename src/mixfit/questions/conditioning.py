"""A model for some of its columns, given the values of others or not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.rows import Rows, number_rows
from ..data.table import ArrayTable, Column, Overlay, Table
from ..errors import DataError, listed
from ..families import (
    Binomial,
    Categorical,
    Covariates,
    Family,
    Gaussian,
    Poisson,
    Product,
    Regression,
    StudentT,
)
from ..families.columnwise import Columnwise
from ..families.gaussian.spreads import matrices
from ..families.parameters import Parameters
from ..families.pieces import Piece, pieces
from ..passes import open_pass
from .margins import Margin, extra_of

# A family and one run of its estimated parameters, which are yet to be settled.
Model = tuple[Family, Parameters]


def modelled(family: Family, parameters: Parameters) -> list[Column]:
    spare = len(getattr(family, "redundant", ()))
    return list(family.outcomes or range(family.dimension(parameters) + spare))


def find(columns: list[Column], wanted: Sequence[Column]) -> list[Column]:
    """The model's own names for columns, which may be given by their place among them."""
    header = ArrayTable(np.empty((1, len(columns))))
    if all(isinstance(column, str) for column in columns):
        header.names = list(map(str, columns))
        return [columns[place] for place in header.locate(wanted)]
    if unknown := [column for column in wanted if column not in columns]:
        raise DataError(f"no column {unknown[0]!r}: the model's are {listed(columns)}")
    return list(wanted)


def _conditional(
    family: Gaussian, parameters: Parameters, kept: Array, known: Array, rows: Array
) -> Parameters:
    """The `kept` columns' parameters, with a run for each of the rows of `known` columns."""
    means = parameters["means"][0]
    covariances = matrices(parameters["covariances"][0])
    sds = np.sqrt(covariances[:, known, known])[..., None]
    inner = covariances[:, known[:, None], known] / (sds * sds.mT)  # so that units cost no digits
    across = covariances[:, known[:, None], kept] / sds
    deviations = (rows.T - means[:, known, None]) / sds
    slopes = np.linalg.solve(inner, across)
    left = covariances[:, kept[:, None], kept] - across.mT @ slopes
    own = {"means": means[:, kept] + (slopes.mT @ deviations).transpose(2, 0, 1)}
    own["covariances"] = np.tile((left + left.mT) / 2, (len(rows), 1, 1, 1))
    if isinstance(family, StudentT):
        distances = (deviations * np.linalg.solve(inner, deviations)).sum(axis=1).T[..., None]
        own["dfs"] = parameters["dfs"] + len(known) + 0 * distances
        own["covariances"] *= ((parameters["dfs"] + distances) / own["dfs"])[..., None]
    return own


def _restricted(piece: Piece, wanted: list[Column], row: Array) -> Model | None:
    """One plain family on the `wanted` columns, given those of its values that `row` has."""
    family, parameters = piece.family, piece.parameters
    columns = modelled(family, parameters)
    used = family.used(columns)
    names = [column for column in wanted if column in columns]
    if not names:
        return None
    if spare := [name for name in names if name not in used]:
        raise DataError(f"column {spare[0]!r} is constant or collinear, and not in the fit")
    kept = np.array([used.index(name) for name in names])
    places = [wanted.index(name) for name in names] if piece.around else None
    options: dict[str, Any] = {"columns": names if isinstance(names[0], str) else places}
    if isinstance(family, Gaussian):
        known = np.flatnonzero(row == row)
        own = _conditional(family, parameters, kept, known, row[None, known])
        plain = family.structure.curved or (isinstance(family, StudentT) and len(known))
        diagonal = family.structure.diagonal
        code = ("diag" if diagonal else "full") if plain else family.covariance
        if diagonal:
            own["covariances"] = own["covariances"].diagonal(axis1=2, axis2=3)[..., None]
        return family.with_options(covariance=code, redundant=(), **options), own
    if names == used:
        return family.with_options(**options), {name: parameters[name] for name in family.estimated}
    if not isinstance(family, Columnwise | Categorical):
        raise DataError(f"the columns of a {family.label()} cannot be taken apart")
    own = {name: parameters[name][:, :, kept] for name in family.estimated}
    if isinstance(family, Categorical):
        options["levels"] = [family.levels[place] for place in kept]
        own = {"probabilities": own["probabilities"][..., : max(map(len, options["levels"]))]}
    return family.with_options(**options), own


def restricted(
    family: Family, parameters: Parameters, wanted: list[Column], row: Array | None = None
) -> Model:
    """The mixture of the `wanted` columns, with the weights as they are."""
    own = pieces(family, parameters, 0 if row is None else len(row))
    if any(piece.around is not None and not isinstance(piece.around, Product) for piece in own):
        raise DataError(f"the columns of a {family.label()} mixture cannot be taken apart")
    parts = [
        model
        for piece in own
        if (
            model := _restricted(
                piece, wanted, np.empty(0) if row is None else piece.of(row[None])[0]
            )
        )
    ]
    if not parts:
        raise DataError("no column is left")
    if len(parts) == 1:
        return parts[0][0], parts[0][1] | {"weights": parameters["weights"]}
    whole = {
        f"{at}/{name}": a for at, (_, arrays) in enumerate(parts) for name, a in arrays.items()
    }
    return Product(*(part for part, _ in parts)), whole | {"weights": parameters["weights"]}


def _posterior(family: Family, parameters: Parameters, values: Array) -> Array:
    with open_pass(family, Rows(values)) as passes:
        shares, impossible = passes.predict(parameters, "proba")
    if impossible:
        raise DataError(
            f"row {shares.sum(axis=1).argmin()} has zero probability under every component"
        )
    return shares


def conditioned(family: Family, parameters: Parameters, given: Mapping[Column, Any]) -> Model:
    outcomes = modelled(family, parameters)
    columns = list(dict.fromkeys([*outcomes, *family.conditions]))
    known = dict(zip(find(columns, list(given)), given.values(), strict=True))
    if lacking := [name for name in family.conditions if name not in known]:
        raise DataError(f"give {listed(map(repr, lacking))} too")
    if any(np.ndim(cell) or cell is None or cell != cell for cell in known.values()):
        raise DataError("give one value for each column; predict_interval takes many rows")
    if isinstance(columns[0], str):
        table = ArrayTable(np.array([[known.get(name) for name in columns]], object))
        table.names = list(map(str, columns))
    else:
        table = ArrayTable(
            np.array([[known.get(at) for at in range(max(map(int, columns)) + 1)]], object)
        )
    values = family.read(table)[0].astype(float)
    parameters = parameters | {"weights": _posterior(family, parameters, values)}
    if isinstance(family, Covariates):
        parameters = family.own(parameters, 0)
        values = values[:, family.spans[0]]
        family = family.family
    wanted = [column for column in outcomes if column not in known]
    if isinstance(family, Regression) and wanted:
        return _at_predictors(family, parameters, values)
    if wanted == outcomes:
        return family, parameters
    return restricted(family, parameters, wanted, values[0])


def _at_predictors(family: Regression, parameters: Parameters, values: Array) -> Model:
    size, name = values[0, 1], family.parsed.response_name
    means = family.distributions(parameters, values).mean()[..., None]
    weights = {"weights": parameters["weights"]}
    if family.response == "poisson":
        return Poisson(columns=name), weights | {"rates": means}
    if family.response == "binomial":
        return Binomial(size, columns=name), weights | {"probabilities": means / size}
    return Gaussian(columns=name), weights | {
        "means": means,
        "covariances": parameters["sds"][..., None] ** 2,
    }


def predictive(
    family: Family, parameters: Parameters, table: Table, column: Column | None
) -> Margin:
    """For each row, the distribution of one column given the rest. The table need not have it."""
    outcomes = modelled(family, parameters)
    if column is None and len(outcomes) > 1:
        raise DataError(f"say which column to predict: one of {listed(map(repr, outcomes))}")
    [target] = outcomes if column is None else find(outcomes, [column])
    values = _without(family, table, target, list(family.inputs or outcomes))
    family.check_values(parameters, values)
    weights = _posterior(family, parameters, values)
    parts = pieces(family, parameters, values.shape[1])
    piece = next((p for p in parts if target in modelled(p.family, p.parameters)), None)
    if piece is None:
        raise DataError(f"column {target!r} is the end of an interval; use the model's ppf")
    own, cells = piece.family, piece.of(values)
    if isinstance(own, Regression):
        weights[np.isnan(cells[:, 1])] = np.nan
        return Margin(
            weights,
            lambda rows: own.distributions(piece.parameters, cells[rows]),
            extra_of(piece, 0),
            own.discrete,
            own.parsed.response_name * (own.parsed.response_name != target),
        )
    used = own.used(modelled(own, piece.parameters))
    if target not in used or not hasattr(own, "margin"):
        raise DataError(f"column {target!r} is not a number that the model predicts; try impute")
    place = used.index(target)
    if not isinstance(own, Gaussian):
        sizes = cells[:, -1:] if own.sized_by_row else np.ones((len(cells), 1))
        return Margin(
            weights,
            lambda rows: piece.distribution(place, sizes[rows]),
            extra_of(piece, place),
            own.discrete,
        )
    cells, given = cells[:, : len(used)], dict[str, Array]()
    numbers, firsts = number_rows(np.isnan(cells))
    for rows, first in zip(
        np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()),
        firsts,
        strict=False,
    ):
        known = np.flatnonzero(cells[first] == cells[first])
        for name, array in _conditional(
            own, piece.parameters, np.array([place]), known, cells[np.ix_(rows, known)]
        ).items():
            given.setdefault(name, np.empty((len(cells), *array.shape[1:])))[rows] = array
    return Margin(
        weights,
        lambda rows: own.margins({n: a[rows] for n, a in given.items()}, 0),
        extra_of(piece, place),
        False,
    )


def _without(family: Family, table: Table, target: Column, inputs: list[Column]) -> Array:
    """The table's values with the target column missing, whether it has that column or not."""
    blank = np.full(table.n_rows, np.nan)
    others = [name for name in inputs if name != target]
    if table.names is None and table.width == len(others):
        table = ArrayTable(
            np.insert(
                np.column_stack([table.cells(at) for at in range(table.width)]) * 1.0,
                inputs.index(target),
                np.nan,
                axis=1,
            )
        )
    table = table.standing_for(inputs)
    if isinstance(target, str) and table.names is not None and not table.has(target):
        return family.read(Overlay(table, table.width, blank, name=target))[0]
    return family.read(Overlay(table, table.find(target), blank))[0]
