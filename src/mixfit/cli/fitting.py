"""`mixfit fit`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import api
from ..data.table import Column, Table
from ..errors import DataError, listed
from ..families import FAMILIES, Family
from ..result import Fit
from . import common

_FACTS = "n_rows", "n_missing", "loglik", "n_parameters", "aic", "bic", "converged", "degenerate"


def fit(
    file: common.File,
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column", "-c", help="A column to model; repeat for more. Default: all numeric."
        ),
    ] = None,
    k: Annotated[int | None, typer.Option("-k", help="The number of components.")] = None,
    family: Annotated[
        str | None,
        typer.Option(
            help=f"{' or '.join(FAMILIES)}. Default: gaussian, or binomial with --trials."
        ),
    ] = None,
    covariance: Annotated[
        str | None, typer.Option(help="full (the default), tied, diag or spherical.")
    ] = None,
    trials: common.Trials = None,
    weights: Annotated[str | None, typer.Option(help="A column of row weights or counts.")] = None,
    labels: Annotated[
        str | None, typer.Option(help="A column of known groups; blank where unknown.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the search.")] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model as JSON.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a picture (.png, .svg, .pdf).")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    device: common.Device = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
) -> None:
    """Fit a mixture to a file's columns.

    mixfit fit penguins.csv -c bill_length_mm -c flipper_length_mm -k 3 --plot penguins.png
    """
    common.protect([file], [output, plot])
    table = common.read_table(file, separator, decimal, header)
    options = common.trials_option(trials) | ({"covariance": covariance} if covariance else {})
    columns = _columns(table, column, claimed=[weights, labels, options.get("trials")])
    chosen = _family(family or ("binomial" if trials else "gaussian"), columns, options)
    if k is None and labels is None:
        raise DataError("give the number of components, as in -k 2")
    result = api.fit(
        table, chosen, k, sample_weight=weights, labels=labels, seed=seed, device=device
    )
    print(json.dumps(_facts(result)) if as_json else result.summary())
    if output:
        result.model.save(output)
        common.tell(f"saved the model to {output}")
    if plot:
        result.plot(plot)
        common.tell(f"saved the picture to {plot}")


def _columns(table: Table, named: list[str] | None, claimed: list[Any]) -> list[Column] | None:
    if table.names is None:
        common.tell("the file has no header, so its columns are numbered from 0")
        if named:
            return [int(name) if name.isdecimal() else table.find(name) for name in named]
    if named:
        return list(named)
    free = table.unclaimed(claimed)
    numeric = [position for position in free if not table.is_text(position)]
    if not numeric:
        raise DataError(f"no column holds numbers: {listed(map(table.column_name, free))}")
    if text := [position for position in free if position not in numeric]:
        common.tell(f"left out, as not numbers: {listed(map(table.column_name, text))}")
    common.tell(f"modelling {listed(map(table.column_name, numeric))}")
    return None if numeric == list(range(table.width)) else list(numeric)


def _family(name: str, columns: list[Column] | None, options: dict[str, Any]) -> Family:
    if name.lower() not in FAMILIES:
        raise DataError(f"--family must be one of {listed(FAMILIES)}, not {name!r}")
    kind = FAMILIES[name.lower()]
    for option in options.keys() - kind().options().keys():
        raise DataError(f"--{option} does not apply to the family {name.lower()}")
    return kind(columns=columns, **options)


def _facts(result: Fit) -> dict[str, Any]:
    model = result.model
    return {
        "k": model.k,
        **{name: getattr(result, name) for name in (*_FACTS, "n_iter", "warnings")},
        "family": model.family.options() | {"name": type(model.family).__name__.lower()},
        "names": model.names,
        **{name: getattr(model, name).tolist() for name in ("weights", *model.family.attributes)},
    }
