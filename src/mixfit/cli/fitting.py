"""`mixfit fit`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import api
from ..errors import DataError
from ..model_file import describe
from ..result import Fit
from ..selecting import select, with_structures
from ..selection import Selection
from . import common
from .modelling import NAMES, Modelling

_FACTS = "n_rows", "n_missing", "loglik", "n_parameters", "aic", "bic", "converged", "degenerate"


def _censoring(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Censored values")


def fit(
    file: common.File,
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            "-c",
            help="A column to model, or a pattern such as 'q*'; repeat for more. "
            "Default: all but identifiers and dates.",
        ),
    ] = None,
    k: Annotated[
        str | None,
        typer.Option(
            "-k", help="The number of components, or a range to choose from. Default: 1:9."
        ),
    ] = None,
    family: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{', '.join(NAMES)} or scipy:NAME. Repeat it to compare families, or write "
            "COLUMN=FAMILY for one column. Default: gaussian for numbers, categorical for text."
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
    exposure: common.Exposure = None,
    formula: Annotated[
        str | None, typer.Option(help="Fit regressions, such as 'y ~ x + group'.")
    ] = None,
    equal_variance: Annotated[
        bool, typer.Option("--equal-variance", help="Give the regressions one sd.")
    ] = False,
    covariates: Annotated[
        str | None, typer.Option(help="What the weights depend on, such as 'age + region'.")
    ] = None,
    noise: Annotated[bool, typer.Option("--noise", help="Add a component for outliers.")] = False,
    zero_inflated: Annotated[
        bool, typer.Option("--zero-inflated", help="Add a component that is always zero.")
    ] = False,
    lower: Annotated[
        str | None, _censoring("A detection limit, or a column of limits or of intervals' starts.")
    ] = None,
    upper: Annotated[str | None, _censoring("An upper limit, or a column of them.")] = None,
    event: Annotated[str | None, _censoring("A column: 1 if seen, 0 if it lasted longer.")] = None,
    step: Annotated[float | None, _censoring("The unit to which values were rounded.")] = None,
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
    described = column or [], family or [], covariance, trials, exposure, formula, equal_variance
    changed = covariates, lower, upper, event, step, noise, zero_inflated
    rivals = Modelling(*described, *changed).build(table, claimed=[weights, labels])
    shared: dict[str, Any] = {
        "sample_weight": weights,
        "prior": prior,
        "effort": effort,
        "seed": seed,
        "device": device,
    }
    ks, choice = _components(k or ("" if labels else "1:9")), None
    if isinstance(ks, range) or len(rivals) > 1:
        if labels:
            raise DataError("with --labels, give one family, and one number of components or none")
        if isinstance(ks, range) and not covariance:
            rivals = [variant for rival in rivals for variant in with_structures(rival)]
        choice = select(table, rivals, ks or 1, criterion=criterion or "bic", **shared)
        result = choice.best
    elif criterion:
        raise DataError("--criterion chooses from a range, such as -k 1:6")
    else:
        result = api.fit(table, rivals[0], ks, labels=labels, **shared)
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


def _facts(result: Fit, choice: Selection | None) -> dict[str, Any]:
    model = result.model
    return {
        "k": model.k,
        **{name: getattr(result, name) for name in (*_FACTS, "n_iter")},
        **({"g_squared": result.g_squared} if model.family.itemised else {}),
        "warnings": result.warnings + (choice.warnings if choice else []),
        **({"candidates": choice.records()} if choice else {}),
        "family": describe(model.family),
        "names": model.names,
        **{name: getattr(model, name).tolist() for name in ("weights", *model.family.attributes)},
    }
