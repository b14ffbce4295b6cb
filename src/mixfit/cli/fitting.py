"""`mixfit fit`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import api
from ..data.table import Column, Table
from ..errors import DataError, listed
from ..families import FAMILIES, Family, Gaussian
from ..result import Fit
from ..selecting import select
from ..selection import Selection
from . import common

_KEY = re.compile(r"(.*[ _.])?id|index|row|year|date", re.IGNORECASE)
_FACTS = "n_rows", "n_missing", "loglik", "n_parameters", "aic", "bic", "converged", "degenerate"


def fit(
    file: common.File,
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column", "-c", help="A column to model; repeat for more. Default: all numeric."
        ),
    ] = None,
    k: Annotated[
        str | None,
        typer.Option(
            "-k", help="The number of components, or a range to choose from. Default: 1:9."
        ),
    ] = None,
    family: Annotated[
        str | None,
        typer.Option(
            help=f"{' or '.join(FAMILIES)}. Default: gaussian, or binomial with --trials."
        ),
    ] = None,
    covariance: Annotated[
        str | None,
        typer.Option(
            help="full (the default), tied, diag, spherical or an mclust code. "
            "With a range of k, the default is all 14."
        ),
    ] = None,
    trials: common.Trials = None,
    weights: Annotated[str | None, typer.Option(help="A column of row weights or counts.")] = None,
    labels: Annotated[
        str | None, typer.Option(help="A column of known groups; blank where unknown.")
    ] = None,
    criterion: Annotated[
        str | None, typer.Option(help="What chooses k: bic (the default), icl, aic or heldout.")
    ] = None,
    prior: Annotated[
        float, typer.Option(help="A prior worth this many rows in each component.")
    ] = 0,
    effort: Annotated[float, typer.Option(help="Scales the search.")] = 1,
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
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise DataError(f"--plot must end in .png, .svg or .pdf, not {plot}")
    table = common.read_table(file, separator, decimal, header)
    options = common.trials_option(trials) | ({"covariance": covariance} if covariance else {})
    columns = _columns(table, column, claimed=[weights, labels, options.get("trials")])
    chosen = _family(family or ("binomial" if trials else "gaussian"), columns, options)
    shared: dict[str, Any] = {
        "sample_weight": weights,
        "prior": prior,
        "effort": effort,
        "seed": seed,
        "device": device,
    }
    ks, choice = _components(k or ("" if labels else "1:9")), None
    if isinstance(ks, range):
        if labels:
            raise DataError("with --labels, give one number of components or none")
        rivals = None if isinstance(chosen, Gaussian) and not covariance else chosen
        named = None if rivals else columns
        choice = select(table, rivals, ks, criterion=criterion or "bic", columns=named, **shared)
        result = choice.best
    elif criterion:
        raise DataError("--criterion chooses from a range, such as -k 1:6")
    else:
        result = api.fit(table, chosen, ks, labels=labels, **shared)
    if as_json:
        print(json.dumps(_facts(result, choice)))
    else:
        print(*filter(None, [choice, result]), sep="\n\n")
    if output:
        result.model.save(output)
        common.tell(f"saved the model to {output}")
    if plot:
        result.plot(plot)
        common.tell(f"saved the picture to {plot}")


def _components(text: str) -> int | range | None:
    if not text:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*(?:(?::|-|\.\.)\s*(\d{1,6})\s*)?", text)):
        raise DataError(f"-k must be a number, such as 3, or a range, such as 1:6; not {text!r}")
    return range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])


def _columns(table: Table, named: list[str] | None, claimed: list[Any]) -> list[Column] | None:
    if table.names is None:
        common.tell("the file has no header, so its columns are numbered from 0")
    if named:
        return list(named) if table.names else list(map(table.find, named))
    free = table.unclaimed(claimed)
    numeric = [position for position in free if not table.is_text(position)]
    if not numeric:
        hint = "; if the cells were not split, give --separator" * (table.width == 1)
        raise DataError(f"no column holds numbers: {listed(map(table.column_name, free))}{hint}")
    if text := [position for position in free if position not in numeric]:
        common.tell(f"left out, as not numbers: {listed(map(table.column_name, text))}")
    keys = [at for at in numeric if table.names and _KEY.fullmatch(table.names[at])]
    if 0 < len(keys) < len(numeric):
        common.tell(f"left out, as identifiers or dates: {listed(map(table.column_name, keys))}")
        numeric = [position for position in numeric if position not in keys]
    common.tell(f"modelling {listed(map(table.column_name, numeric))}; choose others with -c")
    return None if numeric == list(range(table.width)) else list(numeric)


def _family(name: str, columns: list[Column] | None, options: dict[str, Any]) -> Family:
    if name.lower() not in FAMILIES:
        raise DataError(f"--family must be one of {listed(FAMILIES)}, not {name!r}")
    return FAMILIES[name.lower()](columns=columns).with_options(**options)


def _facts(result: Fit, choice: Selection | None) -> dict[str, Any]:
    model = result.model
    return {
        "k": model.k,
        **{name: getattr(result, name) for name in (*_FACTS, "n_iter")},
        "warnings": result.warnings + (choice.warnings if choice else []),
        **({"candidates": choice.records()} if choice else {}),
        "family": model.family.options() | {"name": type(model.family).__name__.lower()},
        "names": model.names,
        **{name: getattr(model, name).tolist() for name in ("weights", *model.family.attributes)},
    }
