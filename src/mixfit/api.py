"""The public functions."""

import contextlib
import math
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import diagnosis
from .data.rows import UNKNOWN
from .em.climb import Climb
from .em.problem import Problem
from .em.search import search
from .errors import DataError, FitWarning
from .families import Family
from .families.base import Parameters
from .history import History, Step
from .inputs import Inputs, read_fixed, read_inputs, read_settings
from .mixture import Mixture
from .passes import open_pass
from .progress import Progress
from .result import Fit


def fit(
    data: Any,
    family: Family | None = None,
    k: int | None = None,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    start: Mixture | None = None,
    fixed: Any = None,
    max_iter: int = 10_000,
    tol: float = 1e-6,
    accelerate: bool = True,
    seed: Any = 0,
    n_jobs: int | None = None,
    device: Any = None,
    callback: Callable[[Step], object] | None = None,
    progress: bool | None = None,
) -> Fit:
    """Fit a mixture by maximum likelihood.

    Args:
        data: A list, a 1-D or 2-D array, a pandas, Polars or Arrow table, a CSV file's path,
            or a torch tensor.
        family: `Gaussian()` by default, or the family of `start`.
        k: The number of components. `start` or `labels` can supply it.
        sample_weight: How many times each row counts: an array or a column's name.
        labels: The component of each row where it is known: an array or a column's name. Whole
            numbers below k are components; text names them, in sorted order. -1, None and NaN
            mean unknown.
        start: Iterate from this model, in its order of components, without a search.
        fixed: Parameters that keep their values from `start`: `["weights"]`, or by component,
            `{"means": [0], "sds": True}`.
        max_iter: The most steps to take.
        tol: Stop when the total log-likelihood has less than this left to gain. With 0, take
            exactly `max_iter` steps.
        accelerate: False takes textbook EM steps.
        seed: For the search. The default makes fits repeatable; None draws a new one.
        n_jobs: Threads; all cores by default. It never changes the result.
        device: "cuda" runs a Gaussian mixture's passes on a GPU. A tensor brings its own.
        callback: Called with each `Step`, the start first. Raise StopIteration to end the fit.
        progress: Whether slow work shows progress; by default on terminals and in notebooks.
    """
    if isinstance(start, Mixture) and isinstance(family, Family):
        start = start.using(family)
    inputs = read_inputs(data, family, k, sample_weight, labels, start)
    settings, held = read_settings(max_iter, tol, accelerate), read_fixed(fixed, start)
    if inputs.k is None:
        raise DataError("give the number of components, as in fit(data, k=2)")

    with (
        open_pass(inputs.family, inputs.for_passes(), n_jobs, device) as passes,
        Progress(progress, " steps") as bar,
    ):
        problem = Problem(passes, held)
        if start:
            point = start.parameters
        else:
            diagnosis.require_enough_rows(problem.rows, inputs.k)
            point = search(problem, inputs.k, settings, np.random.default_rng(seed))
        climb = Climb(problem, point, settings)
        history = _record(climb, inputs, callback, bar)
        [run] = climb.runs
        loglik, precise = run.loglik, passes.precise()
        if precise is not passes:
            loglik = float(precise.sweep(run.parameters).loglik[0])
        notes = diagnosis.of_model(inputs, run.parameters)
        if not run.converged and run.finished and settings.tol:
            notes.append(diagnosis.unconverged(settings))
    _warn(notes)
    return Fit(inputs, history, loglik, problem.count_parameters(point), run.converged, notes)


def step(
    model: Mixture,
    data: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    fixed: Any = None,
    n_jobs: int | None = None,
    device: Any = None,
) -> Mixture:
    """The model after one textbook E-step and M-step. The arguments are those of `fit`."""
    inputs = read_inputs(data, None, None, sample_weight, labels, model)
    with open_pass(inputs.family, inputs.for_passes(), n_jobs, device) as passes:
        totals = passes.sweep(model.parameters)
        if not math.isfinite(totals.loglik[0]):
            _refuse_start(inputs, model.parameters)
        stepped = Problem(passes, read_fixed(fixed, model)).maximize(model.parameters, totals)
    _warn(diagnosis.of_model(inputs, stepped))
    return Mixture.of(inputs.family, stepped, inputs.names)


def watch(
    data: Any, *, truth: Mixture | None = None, sample_weight: Any = None, pause: float = 0.05
) -> Callable[[Step], None]:
    """A `callback` for `fit` that redraws `Fit.plot_history` live, in a window or a notebook.

    `data` and `sample_weight` are those of the fit; `pause` is the seconds to wait at each step.
    """
    from .plots import Live

    return Live(data, truth, sample_weight, pause)


def _record(
    climb: Climb, inputs: Inputs, callback: Callable[[Step], object] | None, bar: Progress
) -> History:
    """Take a single run to its end, and keep the points it passes."""
    [run] = climb.runs
    climb.advance()
    if run.n_iter < 0:
        _refuse_start(inputs, run.batch)
    latest = Step(0, run.loglik, (inputs.family, run.batch, inputs.names))
    history = History(latest)
    with contextlib.suppress(StopIteration):
        if callback:
            callback(latest)
        while climb.active:
            climb.advance()
            if run.n_iter > latest.iteration:
                latest = Step(run.n_iter, run.loglik, (inputs.family, run.batch, inputs.names))
                history.append(latest)
                bar.show("fitting", run.n_iter, run.loglik)
                if callback:
                    callback(latest)
    return history


def _refuse_start(inputs: Inputs, parameters: Parameters) -> NoReturn:
    """Name the first row to which a start gives zero probability, by halving."""
    low, high = 0, len(inputs.rows)
    while high - low > 1:
        middle = (low + high) // 2
        with open_pass(inputs.family, inputs.rows[low:middle]) as passes:
            possible = math.isfinite(passes.sweep(parameters).loglik[0])
        low, high = (middle, high) if possible else (low, middle)
    labelled = inputs.rows.labels is not None and inputs.rows.labels[low] != UNKNOWN
    under = "its labelled component" if labelled else "every component"
    raise DataError(f"{inputs.row_name(low)} has zero probability under {under} of the start")


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, FitWarning, stacklevel=3)
