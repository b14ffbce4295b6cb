"""`mixfit fit`."""

# ruff: noqa: B008  (Typer reads each flag from its default)

import re
import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import typer

from .. import api
from .._utils import DataError
from ..data.chunks import head_of
from ..inputs.options import FitOptions
from ..mixture import Mixture, load
from ..selecting import select, with_structures
from . import common, presenting
from .modelling import NAMES, Modelling
from .writing import check_name


def _flag(panel: str, text: str, *names: str, default: object = None, switch: str = "") -> Any:
    """A `switch` is the name of a flag that takes no value, and is off unless given."""
    if switch:
        default, names = False, (switch,)
    return typer.Option(default, *names, help=text, rich_help_panel=panel)


_model = partial(_flag, "The model")
_censored = partial(_flag, "Censored values")
_steering = partial(_flag, "Steering the fit")
_question = partial(_flag, "Questions")
_output = partial(_flag, "Output")

EXAMPLES = """Examples:

mixfit fit data.csv --report report.html

mixfit fit data.xlsx -c height -c mass -k 3 -o model.json

mixfit fit survey.csv -c 'q*' --family categorical --covariates age

mixfit fit assay.csv -c level --family lognormal --lower 0.5 -k 2 --cutoff

mixfit fit visits.csv -c visits --family poisson --family negative-binomial
"""


def fit(
    file: common.File,
    columns: list[str] | None = _model(
        "A column, or a pattern such as 'q*'; repeat for more. "
        "Default: all but identifiers and dates.",
        "--column",
        "-c",
    ),
    k: str | None = _model(
        "The number of components, or a range to choose from. Default: 1:9.", "-k"
    ),
    families: list[str] | None = _model(
        f"{', '.join(NAMES)} or scipy:NAME. Repeat it to compare families, or write "
        "COLUMN=FAMILY for one column. Default: the one that suits each column.",
        "--family",
    ),
    covariance: str | None = _model(
        "full, tied, diag, spherical or an mclust code. Default: full, or all 14 with a range of k."
    ),
    levels: str | None = _model("The order of every item's answers, such as 'never,rarely,often'."),
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    period: float | None = _model("For angles or times of day, a whole turn, such as 360 or 24."),
    zeros: float | None = _model("For a Dirichlet, the small share that stands for an exact zero."),
    formula: str | None = _model("Fit regressions, such as 'y ~ x + group'."),
    equal_variance: bool = _model("Give the regressions one sd.", switch="--equal-variance"),
    covariates: str | None = _model("What the weights depend on, such as 'age + region'."),
    noise: bool = _model("Add a component for outliers.", switch="--noise"),
    zero_inflated: bool = _model("Add a component that is always zero.", switch="--zero-inflated"),
    weights: common.Weights = None,
    weight_type: common.WeightType = None,
    labels: common.Labels = None,
    lower: str | None = _censored(
        "A detection limit, or a column of limits or of intervals' starts."
    ),
    upper: str | None = _censored("An upper limit, or a column of them."),
    event: str | None = _censored("A column: 1 if seen, 0 if it lasted longer."),
    step: float | None = _censored("The unit to which values were rounded."),
    criterion: str | None = _steering("What chooses k: bic (the default), icl, aic or heldout."),
    start: Path | None = _steering("A saved model to start from, with no search."),
    fixed: list[str] | None = _steering(
        "A parameter that keeps its value from --start: "
        "'weights', or 'means:0,2' for some components."
    ),
    prior: float | None = _steering(
        "A prior worth this many rows in each component; 0 for the plain likelihood. "
        "Default: one only where the fit would collapse or has too few rows."
    ),
    effort: float = _steering("Scales the search.", default=1),
    max_iter: int = _steering("The most steps to take.", default=10_000),
    tol: float = _steering("Stop with this much log-likelihood left to gain.", default=1e-4),
    accelerate: bool = _steering("Whether to extrapolate EM's steps.", default=True),
    seed: int = _steering("For the search, the bootstrap and the test.", default=0),
    n_jobs: int | None = _steering("Threads. Default: all cores.", "--jobs"),
    device: common.Device = None,
    scheduler: common.Scheduler = None,
    checkpoint: Path | None = _steering("A file to save progress in, and to go on from."),
    errors: bool = _question(
        "Standard errors, even where they are slow or many.", switch="--errors"
    ),
    bootstrap: int | None = _question("Intervals from this many replicates."),
    parametric: bool = _question("Simulate the replicates from the model.", switch="--parametric"),
    test: bool = _question(
        "Test k against k + 1, with 199 replicates or --replicates.", switch="--test"
    ),
    replicates: int | None = _question("For --test."),
    cutoff: bool = _question("Find where two groups are equally probable.", switch="--cutoff"),
    specificity: float | None = _question("Find the cutoff that has this."),
    sensitivity: float | None = _question("Find the cutoff that has this."),
    cutoff_at: float | None = _question("Find the error rates of this cutoff."),
    compare: str | None = _question(
        "A column of known groups to set against those found; not modelled."
    ),
    positive: str | None = _question("The components on a cutoff's positive side, such as 1,2."),
    output: Path | None = _output("Save the model as JSON.", "--output", "-o"),
    report: Path | None = _output("Write a report as one HTML file."),
    plot: Path | None = _output("Save a picture (.png, .svg, .pdf), or EM step by step (.gif)."),
    estimates: Path | None = _output("Write the estimates and their intervals as CSV."),
    as_json: common.AsJson = False,
    missing: common.Missing = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
    header_lines: common.HeaderLines = None,
    footer: common.Footer = None,
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
) -> None:
    """Fit a mixture to a file's columns, and choose the number of groups unless it is given."""
    flags = dict(locals())
    outputs = [output, report, plot, estimates, checkpoint]
    if "-" in map(str, outputs):
        raise DataError("only rows can go to standard output; for the estimates, use --json")
    common.protect([file, start], outputs)
    check_name(estimates)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".gif"):
        raise DataError(f"--plot must end in .png, .svg, .pdf or .gif, not {plot}")
    if (parametric and bootstrap is None) or (replicates is not None and not test):
        raise DataError("--parametric goes with --bootstrap N, and --replicates with --test")
    ks = _components(k or ("" if labels or start else "1:9"))
    table = common.read(file, flags)
    flags["of_a_number"] = cutoff or (specificity, sensitivity, cutoff_at) != (None,) * 3
    modelling = Modelling(**{flag.name: flags[flag.name] for flag in fields(Modelling)})
    shared = FitOptions.among(flags)
    shared.update(sample_weight=weights, weight_type=weight_type)
    begun = modelling.adjusted(load(start), head_of(table)) if start else None
    if compare:
        head_of(table).find(compare)  # before the work
    claimed = [weights, labels, compare]
    choosing = isinstance(ks, range)
    with common.held_back() as said:
        rivals = [begun.family] if begun else modelling.build(head_of(table), claimed, choosing)
    told = presenting.announce(head_of(table), said)
    if isinstance(ks, range) or len(rivals) > 1:
        if labels or start or fixed or checkpoint:
            raise DataError("--labels, --start, --fixed and --checkpoint take one family and one k")
        if isinstance(ks, range) and not covariance:
            rivals = [variant for rival in rivals for variant in with_structures(rival)]
        ks = 1 if ks is None else ks
        result = select(table, rivals, ks, criterion=criterion or "bic", **shared).best
    elif criterion:
        raise DataError("--criterion chooses from a range, such as -k 1:6")
    else:
        shared.update(labels=labels, start=begun, fixed=_fixed(fixed or [], begun))
        result = api.fit(table, rivals[0], ks, checkpoint=checkpoint, **shared)
    if output:  # first, so that a question that cannot be answered does not lose the fit
        result.model.save(output)
        common.tell(f"saved the model to {output}")

    answers: dict[str, Any] = {}
    try:
        aims = {"specificity": specificity, "sensitivity": sensitivity, "value": cutoff_at}
        which: dict[str, Any] = aims | {"positive": _places(positive) if positive else None}
        if cutoff or any(given is not None for given in which.values()):
            answers["cutoff"] = result.cutoff(**which)
        if compare:
            answers["comparison"] = result.compare(compare)
        if bootstrap is not None:
            answers["bootstrap"] = result.bootstrap(bootstrap, parametric=parametric, seed=seed)
            if "cutoff" in answers:
                answers["cutoff"] = answers["bootstrap"].cutoff(**which)
        if test:
            answers["test"] = result.test_k(199 if replicates is None else replicates, seed=seed)
    finally:
        with common.unless_closed(sys.stdout):
            presenting.print_fit(result, answers, errors, as_json, told)
    if estimates:
        presenting.save_estimates(answers.get("bootstrap", result), estimates)
    if plot:
        presenting.save_picture(result, answers, plot)
    if report:
        presenting.save_report(result, answers, report, errors)


def _components(text: str) -> int | range | None:
    if not text:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,12})\s*(?:(?::|-|\.\.)\s*(\d{1,12})\s*)?", text)):
        raise DataError(f"-k must be a number, such as 3, or a range, such as 1:6; not {text!r}")
    return range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])


def _places(text: str) -> list[int | str]:
    """Components, by number or by name."""
    return [int(part) if part.isdecimal() else part for part in map(str.strip, text.split(","))]


def _fixed(entries: list[str], start: Mixture | None) -> dict[str, list[int | str] | bool]:
    """From entries such as "weights" and "means,sds:0,2"."""
    if entries and not start:
        raise DataError("--fixed takes its values from --start, a saved model")
    fixed = dict[str, list[int | str] | bool]()
    for names, _, components in (entry.partition(":") for entry in entries):
        for name in map(str.strip, names.split(",")):
            earlier = fixed.get(name, [])
            some = components and isinstance(earlier, list) and earlier + _places(components)
            fixed[name] = some or True
    return fixed
