"""What the commands print, and `mixfit show` and `mixfit report`."""

import json
import math
import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import api
from .._utils import counted, printable
from .._utils.spelling import for_command
from ..data import Table
from ..data.weights import QUESTION, UNCLEAR
from ..inference.bootstrap import Bootstrap
from ..inference.remarks import LEFT_OUT, Remarks, are_telling, is_serious
from ..inference.summary import WARNING, Summarized, Summary, estimates_table, where_the_rest_is
from ..mixture import Mixture, load
from ..model.model_file import describe, plain
from ..results.fit import Fit
from . import common
from .writing import write_rows

_OF_DATA = "n_rows", "n_missing", "missing_cells", "weight_type"
_OF_FIT = "loglik", "n_parameters", "converged", "degenerate", "regularized", "n_iter"


def show(model: common.ModelFile, as_json: common.AsJson = False) -> None:
    """Print a saved model."""
    mixture = load(model)
    if as_json:
        _print_json(_of_model(mixture))
        return
    above = [f"{counted(mixture.k, 'component')}, {mixture.family.label()}"]
    if mixture.family.role.inputs:
        above.append(f"Columns: {', '.join(map(str, mixture.family.role.inputs))}")
    table = estimates_table(mixture)
    below = ["The table is cut short: --json has every number."] if where_the_rest_is(table) else []
    _print(Summary(above, table, below))


def report(
    model: common.ModelFile,
    file: common.File,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file.")] = Path(
        "report.html"
    ),
    weights: common.Weights = None,
    weight_type: common.WeightType = None,
    labels: common.Labels = None,
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    missing: common.Missing = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
    header_lines: common.HeaderLines = None,
    footer: common.Footer = None,
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
) -> None:
    """Write a report on a saved model, unchanged, and a file's rows."""
    common.protect([model, file], [output])
    start = common.with_sizes(load(model), trials, exposure)
    table = common.read(file, locals())
    rows: dict[str, Any] = {"sample_weight": weights, "weight_type": weight_type, "labels": labels}
    result = api.fit(table, start=start, max_iter=0, tol=0, **rows)
    save_report(result, {}, output)


def save_report(result: Fit, answers: dict[str, Any], path: Path, errors: bool = False) -> None:
    command = shlex.join(["mixfit", *sys.argv[1:]])
    result.report(path, *answers.values(), command=command, errors=errors or None)
    common.tell(f"saved the report to {path}")


def save_picture(result: Fit, answers: dict[str, Any], path: Path) -> None:
    if path.suffix.lower() == ".gif":
        result.animate(path)
    else:
        result.plot(path, cutoff=answers.get("cutoff"))
    common.tell(f"saved the picture to {path}")


def save_estimates(source: Fit | Bootstrap, path: Path) -> None:
    records = source.tabulated().records()
    rows = [list(map(_cell, record.values())) for record in records]
    write_rows([[list(records[0]), *rows]], path)
    common.tell(f"saved the estimates to {path}")


def _cell(value: object) -> str:
    return "" if isinstance(value, float) and math.isnan(value) else str(value)


def announce(table: Table, said: list[str]) -> list[str]:
    """Before the fit, tell what was said of the columns, but not what the summary will say better.

    The table keeps the notes for the report. Returns what was told.
    """
    notes = (one for one in said if one.startswith(LEFT_OUT) or is_serious(one))
    table.reasons = tuple(dict.fromkeys([*table.reasons, *notes]))
    told = [one for one in said if not is_serious(one)]
    if are_telling(table.reasons):
        told = [one for one in told if not one.startswith("modelling ")]
    for message in told:
        common.tell(message)
    return told


def print_fit(
    result: Fit, answers: dict[str, Any], errors: bool, as_json: bool, told: list[str]
) -> None:
    """Serious warnings come first, and nothing that was `told` comes again."""
    others = [result.selection, *answers.values()]
    warnings = [warning for one in others for warning in getattr(one, "warnings", ())]
    remarks = result._remarks(for_command, warnings)
    if as_json:
        _print_json(_of_fit(result, answers, errors, remarks))
        return
    summary = result._summary(0.95, errors or None, remarks._replace(warnings=[])).without(told)
    choice, *answered = (
        one.summary().without(warnings) if isinstance(one, Summarized) else one for one in others
    )
    first = "\n".join(printable(WARNING + warning) for warning in remarks.warnings)
    for place, part in enumerate(filter(None, [first, choice, summary, *answered])):
        if place:
            print()
        _print(part.spelt(for_command) if isinstance(part, Summary) else part)


def _print(part: object) -> None:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        print(part)
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(str(part))  # so that no markup in a name is read
    if isinstance(part, Summary):
        text.highlight_regex(r"\A.*", "bold")
    text.highlight_regex(r"(?m)^Warning:", "bold yellow")
    Console(soft_wrap=True).print(text)


def _of_model(model: Mixture) -> dict[str, object]:
    family = model.family
    facts = {"k": model.k, "family": describe(family), "names": model.names}
    facts |= {"weights": model.weights}
    return facts | {name: getattr(model, name) for name in model.lowered.attributes}


def _of_fit(
    result: Fit, answers: dict[str, Any], errors: bool, remarks: Remarks
) -> dict[str, object]:
    choice = result.selection
    facts = {name: getattr(result, name) for name in _OF_DATA + _OF_FIT}
    clear = result.weight_type != UNCLEAR
    facts |= {name: getattr(result, name) if clear else None for name in ("aic", "bic")}
    facts["regularized"] = result.regularized and for_command(result.regularized)
    serious = remarks.warnings
    if not clear:
        serious = [*serious, for_command(f"There are no errors or criteria yet: {QUESTION}.")]
    said = map(for_command, result.warnings + (choice.warnings if choice else []))
    facts["warnings"] = list(dict.fromkeys([*serious, *said]))
    facts |= {"serious_warnings": serious, "notes": remarks.notes, "reasons": remarks.reasons}
    if clear and result.g_squared is not None:
        facts |= {"g_squared": result.g_squared, "degrees_of_freedom": result.degrees_of_freedom}
    if errors or (clear and result.errors_are_quick):
        facts["estimates"] = result.tabulated().records()
    if choice:
        facts["candidates"] = choice.records()
    if cutoff := answers.get("cutoff"):
        facts["cutoff"] = asdict(cutoff)
    if replicates := answers.get("bootstrap"):
        facts["bootstrap"] = {
            "n_failed": replicates.n_failed,
            "estimates": replicates.tabulated().records(),
        }
    if comparison := answers.get("comparison"):
        facts["comparison"] = asdict(comparison) | {"adjusted_rand": comparison.adjusted_rand}
    if test := answers.get("test"):
        facts["test"] = {
            "statistic": test.statistic,
            "p_value": test.p_value,
            "n": len(test.replicates),
        }
    return _of_model(result.model) | facts


def _print_json(facts: dict[str, object]) -> None:
    print(json.dumps(plain(facts)))
