"""A model for some of its columns, given the values of others or not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import DataError, listed
from ..backends import open_pass
from ..data.array_table import ArrayTable
from ..data.rows import Rows
from ..data.table import Column
from ..families import (
    Binomial,
    Categorical,
    Covariates,
    Family,
    Gaussian,
    Noise,
    Poisson,
    Product,
    Regression,
    StudentT,
)
from ..families.composite.base import leaves
from ..families.composite.pieces import Piece, pieces
from ..families.elliptical.spreads import matrices
from ..families.parameters import Parameters
from ..families.redundancy import Reading, read, relations_of, system_of, whole
from ..families.univariate.columnwise import Columnwise
from .marginals import extra_of

# A family and one run of its estimated parameters, which are yet to be settled.
Model = tuple[Family, Parameters]


def modelled(family: Family, parameters: Parameters) -> list[Column]:
    spare = sum(len(relations_of(leaf)) for leaf in leaves(family))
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


def conditional(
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


def free_among(piece: Piece, columns: Sequence[int]) -> list[int]:
    """Those of a Gaussian's columns that do not follow from earlier ones among them."""
    return system_of(piece).free(columns) if piece.family.redundant else list(columns)


def _gaussian(piece: Piece, kept: list[int], row: Array) -> Model:
    """A Gaussian or a t on the `kept` columns, given the cells that `row` has."""
    family, parameters = piece.family, whole(piece)
    known = np.array(free_among(piece, np.flatnonzero(~np.isnan(row)).tolist()), int)
    free = free_among(piece, [*known.tolist(), *kept])[len(known) :]
    own = conditional(family, parameters, np.array(free or kept[:1]), known, row[None, known])
    if not free:  # a model needs one column that varies, so the first is made very narrow
        width = 1e-9 * (np.abs(own["means"]).max() or 1)
        own["covariances"] = np.full(own["covariances"].shape, width**2)
    relations = []
    if spare := [column for column in kept if column not in (free or kept[:1])]:
        slopes, intercepts = system_of(piece).in_terms_of(spare, [*known, *free])
        intercepts += slopes[:, : len(known)] @ row[known]
        for column, intercept, line in zip(spare, intercepts, slopes[:, len(known) :], strict=True):
            relations.append((kept.index(column), intercept, line if line.any() else ()))
    collinear = any(relation.coefficients for relation in family.redundant)
    diagonal = family.structure.diagonal and not collinear
    if diagonal:
        own["covariances"] = own["covariances"].diagonal(axis1=2, axis2=3)[..., None]
    plain = family.structure.curved or collinear or (isinstance(family, StudentT) and len(known))
    code = ("diag" if diagonal else "full") if plain else family.covariance
    return family.with_options(covariance=code, redundant=relations), own


def _restricted(piece: Piece, wanted: list[Column], known: Mapping[Column, Any]) -> Model | None:
    """One plain family on the `wanted` columns, given any of its own that are `known`."""
    family, parameters = piece.family, piece.parameters
    columns = modelled(family, parameters)
    names = [column for column in wanted if column in columns]
    if not names:
        return None
    kept = [columns.index(name) for name in names]
    places = [wanted.index(name) for name in names] if piece.around else None
    options: dict[str, Any] = {"columns": names if isinstance(names[0], str) else places}
    if isinstance(family, Gaussian):
        row = ArrayTable(np.array([[known.get(column) for column in columns]], object))
        family, own = _gaussian(piece, kept, row.numbers(range(len(columns)))[0])
        return family.with_options(**options), own
    if names == columns:
        return family.with_options(**options), {name: parameters[name] for name in family.estimated}
    if not isinstance(family, Columnwise | Categorical):
        raise DataError(f"the columns of a {family.label()} cannot be taken apart")
    own = {name: parameters[name][:, :, kept] for name in family.estimated}
    if isinstance(family, Categorical):
        options["levels"] = [family.levels[place] for place in kept]
        own = {"probabilities": own["probabilities"][..., : max(map(len, options["levels"]))]}
    return family.with_options(**options), own


def _with_noise(piece: Piece, wanted: list[Column], known: Mapping[Column, Any]) -> Model:
    """The noise is even over the ranges of the `wanted` columns."""
    usual, arrays = restricted(piece.family, piece.parameters, wanted, known)
    columns = modelled(piece.family, piece.parameters)
    free = [columns.index(name) for name in usual.used(wanted)]
    bounds = [extra_of(piece, column).support() for column in free]
    given = [columns.index(name) for name in known if name in columns]
    if relations_of(piece.family) and free[0] not in free_among(piece, [*given, free[0]]):
        # The column is determined, in the noise as in the other components.
        bounds = [arrays["means"].mean() + np.sqrt(arrays["covariances"].max()) * np.r_[-1, 1]]
    return Noise(usual, bounds), {f"0/{name}": array for name, array in arrays.items()}


def restricted(
    family: Family, parameters: Parameters, wanted: list[Column], known: Mapping[Column, Any]
) -> Model:
    """The mixture of the `wanted` columns, with the weights as they are."""
    own = pieces(family, parameters, 0)
    if isinstance(family, Noise):
        noisy, arrays = _with_noise(own[0], wanted, known)
        return noisy, arrays | {"weights": parameters["weights"]}
    if any(piece.around is not None and not isinstance(piece.around, Product) for piece in own):
        raise DataError(f"the columns of a {family.label()} mixture cannot be taken apart")
    parts = [model for piece in own if (model := _restricted(piece, wanted, known))]
    if not parts:
        raise DataError("no column is left")
    if len(parts) == 1:
        return parts[0][0], parts[0][1] | {"weights": parameters["weights"]}
    joined = {
        f"{at}/{name}": a for at, (_, arrays) in enumerate(parts) for name, a in arrays.items()
    }
    return Product(*(part for part, _ in parts)), joined | {"weights": parameters["weights"]}


def posterior(reading: Reading) -> Array:
    """Each row's responsibilities (n, k)."""
    found = np.empty((len(reading.values), reading.parameters["weights"].shape[1]))
    for view in reading.views():
        with open_pass(view.family, Rows(view.values)) as passes:
            found[view.rows], impossible = passes.predict(view.parameters, "proba")
        if impossible:
            row = view.rows[found[view.rows].sum(axis=1).argmin()]
            raise DataError(f"row {row} has zero probability under every component")
    return found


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
    reading = read(family, parameters, table)
    if reading.penalties is not None:
        raise DataError("these values break the rule of a constant or collinear column")
    values, parameters = reading.values.astype(float), parameters | {"weights": posterior(reading)}
    if isinstance(family, Covariates):
        parameters = family.own(parameters, 0)
        values = values[:, family.spans[0]]
        family = family.family
    wanted = [column for column in outcomes if column not in known]
    if isinstance(family, Regression) and wanted:
        return _at_predictors(family, parameters, values)
    if wanted == outcomes:
        return family, parameters
    return restricted(family, parameters, wanted, known)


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
