"""The public functions."""

import math
from collections.abc import Callable

from ._utils import DataError, counted
from .backends import Device, open_pass
from .em.history import Step
from .em.prior import Regularization
from .em.problem import Problem
from .em.progress import Progress
from .families import Family
from .families.state import Degeneracy
from .fitting.checkpoints import Checkpoint
from .fitting.finishing import Finisher, refuse_start
from .inputs.choosing import plain
from .inputs.options import (
    ByColumn,
    Columns,
    DataOptions,
    FitOptions,
    FixedNames,
    PerRow,
    read_fixed,
)
from .inputs.reading import read_inputs, with_columns
from .io.writing import FilePath
from .mixture import Mixture, Seed
from .results import diagnosis
from .results.fit import Fit


def fit(
    data: object,
    family: Family | ByColumn | None = None,
    k: int | None = None,
    *,
    columns: Columns = None,
    missing: object = None,
    sample_weight: PerRow = None,
    weight_type: str | None = None,
    labels: PerRow = None,
    start: Mixture | None = None,
    fixed: FixedNames = None,
    prior: float | None = None,
    effort: float = 1,
    max_iter: int = 10_000,
    tol: float = 1e-4,
    accelerate: bool = True,
    seed: Seed = 0,
    n_jobs: int | None = None,
    device: Device = None,
    checkpoint: FilePath | None = None,
    callback: Callable[[Step], object] | None = None,
    progress: bool | None = None,
) -> Fit:
    """Fit a mixture by maximum likelihood, regularised where that alone would mislead.

    Args:
        data: A list, a 1-D or 2-D array, a pandas, Polars or Arrow table, a file's path, a
            torch tensor, or a Dask array or DataFrame. Large files and memory maps are streamed.
        family: By default that of `start`, or else the one that suits each column of a table:
            measurements share a Gaussian, and answers, counts and amounts with zeros get their
            own. Identifiers and dates are left out. A mapping such as `{"visits": Poisson(),
            "income": "log", "notes": None}` overrules that for some columns.
        k: The number of components. `start` or `labels` can supply it.
        columns: The columns to model, by name, position or a pattern such as "q*".
        missing: Codes that stand for a missing cell: `[9999, "refused"]` in all columns, or by
            column, `{"age": [999], "q*": [8, 9]}`. The model keeps them. A code that is plainly
            one is found unasked, but not in a column that is named, and not with `missing=[]`.
        sample_weight: How much each row counts: an array or a column's name.
        weight_type: "frequency" if a weight is how often its row was seen, or "sampling" if it is
            a survey's, whose scale means nothing. By default, whole weights are frequencies and
            others are sampling weights.
        labels: The component of each row where it is known: an array or a column's name. Whole
            numbers below k are components; text names them, in sorted order. -1, None and NaN
            mean unknown.
        start: Iterate from this model, in its order of components, without a search.
        fixed: Parameters that keep their values from `start`: `["weights"]`, or by component,
            `{"means": [0], "sds": True}`.
        prior: By default, a fit is regularised only where the plain likelihood collapses or has
            too few rows for its covariances, and `Fit.regularized` says so. 0 asks for the plain
            likelihood, and a positive number for a prior worth so many rows in each component.
        effort: Scales the number of starts in the search.
        max_iter: The most steps to take.
        tol: Stop when the total log-likelihood has less than this left to gain. With 0, take
            exactly `max_iter` steps.
        accelerate: False takes textbook EM steps.
        seed: For the search. The default makes fits repeatable; None draws a new one.
        n_jobs: Threads; all cores by default. It never changes the result.
        device: "cuda" runs a Gaussian mixture's passes on a GPU. A tensor brings its own.
        checkpoint: A file to save progress in. The same call, made again, goes on from it.
        callback: Called with each `Step`, the start first. Raise StopIteration to end the fit.
        progress: Whether slow work shows progress; by default on terminals and in notebooks.
    """
    arguments = dict(locals())
    if columns is not None and isinstance(family, Family):
        [family] = with_columns([family], columns)
    elif columns is not None and isinstance(start, Mixture):
        start = start.using(columns=columns)
    if isinstance(start, Mixture) and isinstance(family, Family):
        start = start.using(family)
        family = start.family
    arguments["start"] = start
    if device is not None and start is None:  # a GPU takes only Gaussians
        family = plain(family)
    inputs = read_inputs(data, DataOptions.of(arguments), family, k)
    inputs = inputs.without_redundant().weighted(weight_type)
    options = FitOptions.of(fit, arguments)
    if inputs.k is None:
        raise DataError("give the number of components, as in fit(data, k=2), or use select")
    rows, k, summary = inputs.for_passes, inputs.k, inputs.summary
    if callback is not None and not callable(callback):
        raise DataError(f"callback must be a function, not {callback!r}")
    if start and effort != 1:
        raise DataError("effort scales the search, and with a start there is none")
    if not start and rows.labels is None and (distinct := rows.count_distinct(k)) < k:
        raise DataError(f"k is {k}, but the data has only {counted(distinct, 'distinct row')}")

    saved = None if checkpoint is None else Checkpoint(checkpoint, inputs, options, start)
    with options.problem(inputs.family, rows, k, summary) as problem, Progress(progress) as bar:
        watchers = [bar.stepped, *filter(None, [saved.stepped if saved else None, callback])]
        finisher = Finisher(inputs, options, watchers)
        if saved and (resumed := saved.resumed()):
            if saved.reason and problem.may_regularize:
                problem = problem.with_prior(Regularization(saved.reason), k, summary)
            result = finisher.from_start(problem, resumed, None if start else [], saved.steps)
        elif start:
            start = start.using(inputs.family) if inputs.notes else start
            result = finisher.from_start(problem, start.parameters)
        else:
            search = options.search(problem, k, summary, bar.searched)
            if saved and search.problem.prior:
                saved.reason = search.problem.prior.choice.reason
            result = finisher.from_search(search)
        if saved:
            saved.save(result.model.parameters, result.n_iter)
    diagnosis.emit(result.warnings)
    return result


def step(
    model: Mixture,
    data: object,
    *,
    sample_weight: PerRow = None,
    labels: PerRow = None,
    fixed: FixedNames = None,
    missing: object = None,
    n_jobs: int | None = None,
    device: Device = None,
) -> Mixture:
    """The model after one textbook E-step and M-step. The arguments are those of `fit`."""
    inputs = read_inputs(data, DataOptions.of(locals())._replace(start=model))
    with open_pass(inputs.family, inputs.for_one_pass, n_jobs, device) as passes:
        statistics = passes.e_step(model.parameters)
        if not math.isfinite(statistics.loglik[0]):
            refuse_start(inputs, model.parameters)
        stepped = Problem(passes, read_fixed(fixed, model)).m_step(model.parameters, statistics)
    collapsed = Degeneracy.COLLAPSED * stepped.collapsed[0]
    diagnosis.emit(diagnosis.of_data(inputs) + diagnosis.of_components(inputs, stepped, collapsed))
    return inputs.model(stepped)


def watch(
    data: object, *, truth: Mixture | None = None, sample_weight: PerRow = None, pause: float = 0.05
) -> Callable[[Step], None]:
    """A `callback` for `fit` that redraws `Fit.plot_history` live, in a window or a notebook.

    `data` and `sample_weight` are those of the fit; `pause` is the seconds to wait at each step.
    """
    from .plots import Live

    return Live(data, truth, sample_weight, pause)
