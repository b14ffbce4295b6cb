"""`mixfit fit`."""

import re
import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from .. import api
from .._utils.errors import DataError
from ..data.chunks import head_of
from ..inputs.options import FitOptions
from ..mixture import Mixture, load
from ..selecting import select, with_structures
from . import common, presenting
from .common import option
from .modelling import NAMES, Modelling
from .writing import check_name

_MODEL = "The model"
_CENSORED = "Censored values"
_STEERING = "Steering the fit"
_QUESTIONS, _OUTPUT = "Questions", "Output"

EXAMPLES = """Examples:

mixfit fit data.csv --report report.html

mixfit fit data.xlsx -c height -c mass -k 3 -o model.json

mixfit fit survey.csv -c 'q*' --family categorical --covariates age

mixfit fit assay.csv -c level --family lognormal --lower 0.5 -k 2 --cutoff

mixfit fit visits.csv -c visits --family poisson --family negative-binomial
"""


def fit(
    file: common.File,
    columns: Annotated[
        list[str] | None,
        option(
            _MODEL,
            "A column, or a pattern such as 'q*'; repeat for more. "
            "Default: all but identifiers and dates.",
            "--column",
            "-c",
        ),
    ] = None,
    k: Annotated[
        str | None,
        option(_MODEL, "The number of components, or a range to choose from. Default: 1:9.", "-k"),
    ] = None,
    families: Annotated[
        list[str] | None,
        option(
            _MODEL,
            f"{', '.join(NAMES)} or scipy:NAME. Repeat it to compare families, or write "
            "COLUMN=FAMILY for one column. Default: gaussian for numbers, categorical for text.",
            "--family",
        ),
    ] = None,
    covariance: Annotated[
        str | None,
        option(
            _MODEL,
            "full, tied, diag, spherical or an mclust code. "
            "Default: full, or all 14 with a range of k.",
        ),
    ] = None,
    levels: Annotated[
        str | None,
        option(_MODEL, "The order of every item's answers, such as 'never,rarely,often'."),
    ] = None,
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    formula: Annotated[
        str | None, option(_MODEL, "Fit regressions, such as 'y ~ x + group'.")
    ] = None,
    equal_variance: Annotated[
        bool, option(_MODEL, "Give the regressions one sd.", "--equal-variance")
    ] = False,
    covariates: Annotated[
        str | None, option(_MODEL, "What the weights depend on, such as 'age + region'.")
    ] = None,
    noise: Annotated[bool, option(_MODEL, "Add a component for outliers.", "--noise")] = False,
    zero_inflated: Annotated[
        bool, option(_MODEL, "Add a component that is always zero.", "--zero-inflated")
    ] = False,
    weights: common.Weights = None,
    weight_type: common.WeightType = None,
    labels: common.Labels = None,
    lower: Annotated[
        str | None,
        option(_CENSORED, "A detection limit, or a column of limits or of intervals' starts."),
    ] = None,
    upper: Annotated[str | None, option(_CENSORED, "An upper limit, or a column of them.")] = None,
    event: Annotated[
        str | None, option(_CENSORED, "A column: 1 if seen, 0 if it lasted longer.")
    ] = None,
    step: Annotated[
        float | None, option(_CENSORED, "The unit to which values were rounded.")
    ] = None,
    criterion: Annotated[
        str | None, option(_STEERING, "What chooses k: bic (the default), icl, aic or heldout.")
    ] = None,
    start: Annotated[
        Path | None, option(_STEERING, "A saved model to start from, with no search.")
    ] = None,
    fixed: Annotated[
        list[str] | None,
        option(
            _STEERING,
            "A parameter that keeps its value from --start: "
            "'weights', or 'means:0,2' for some components.",
        ),
    ] = None,
    prior: Annotated[
        float | None,
        option(
            _STEERING,
            "A prior worth this many rows in each component; 0 for the plain likelihood. "
            "Default: one only where the fit would collapse or has too few rows.",
        ),
    ] = None,
    effort: Annotated[float, option(_STEERING, "Scales the search.")] = 1,
    max_iter: Annotated[int, option(_STEERING, "The most steps to take.")] = 10_000,
    tol: Annotated[
        float, option(_STEERING, "Stop with this much log-likelihood left to gain.")
    ] = 1e-4,
    accelerate: Annotated[bool, option(_STEERING, "Whether to extrapolate EM's steps.")] = True,
    seed: Annotated[int, option(_STEERING, "For the search, the bootstrap and the test.")] = 0,
    n_jobs: Annotated[
        int | None, option(_STEERING, "Threads. Default: all cores.", "--jobs")
    ] = None,
    device: common.Device = None,
    scheduler: common.Scheduler = None,
    checkpoint: Annotated[
        Path | None, option(_STEERING, "A file to save progress in, and to go on from.")
    ] = None,
    errors: Annotated[
        bool, option(_QUESTIONS, "Standard errors, even where they are slow or many.", "--errors")
    ] = False,
    bootstrap: Annotated[
        int | None, option(_QUESTIONS, "Intervals from this many replicates.")
    ] = None,
    parametric: Annotated[
        bool, option(_QUESTIONS, "Simulate the replicates from the model.", "--parametric")
    ] = False,
    test: Annotated[
        bool,
        option(_QUESTIONS, "Test k against k + 1, with 199 replicates or --replicates.", "--test"),
    ] = False,
    replicates: Annotated[int | None, option(_QUESTIONS, "For --test.")] = None,
    cutoff: Annotated[
        bool, option(_QUESTIONS, "Find where two groups are equally probable.", "--cutoff")
    ] = False,
    specificity: Annotated[
        float | None, option(_QUESTIONS, "Find the cutoff that has this.")
    ] = None,
    sensitivity: Annotated[
        float | None, option(_QUESTIONS, "Find the cutoff that has this.")
    ] = None,
    cutoff_at: Annotated[
        float | None, option(_QUESTIONS, "Find the error rates of this cutoff.")
    ] = None,
    compare: Annotated[
        str | None,
        option(_QUESTIONS, "A column of known groups to set against those found; not modelled."),
    ] = None,
    positive: Annotated[
        str | None, option(_QUESTIONS, "The components on a cutoff's positive side, such as 1,2.")
    ] = None,
    output: Annotated[
        Path | None, option(_OUTPUT, "Save the model as JSON.", "--output", "-o")
    ] = None,
    report: Annotated[Path | None, option(_OUTPUT, "Write a report as one HTML file.")] = None,
    plot: Annotated[
        Path | None,
        option(_OUTPUT, "Save a picture (.png, .svg, .pdf), or EM step by step (.gif)."),
    ] = None,
    estimates: Annotated[
        Path | None, option(_OUTPUT, "Write the estimates and their intervals as CSV.")
    ] = None,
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
    modelling = Modelling(**{flag.name: flags[flag.name] for flag in fields(Modelling)})
    shared = FitOptions.among(flags)
    shared.update(sample_weight=weights, weight_type=weight_type)
    begun = modelling.adjusted(load(start), head_of(table)) if start else None
    if compare:
        head_of(table).find(compare)  # before the work
    claimed = [weights, labels, compare]
    choosing = isinstance(ks, range)
    rivals = [begun.family] if begun else modelling.build(head_of(table), claimed, choosing)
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
            presenting.print_fit(result, answers, errors, as_json)
    if estimates:
        presenting.save_estimates(answers.get("bootstrap", result), estimates)
    if plot:
        presenting.save_picture(result, answers, plot)
    if report:
        presenting.save_report(result, answers, report)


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
