"""From a start or a search to a finished `Fit`."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from .._utils.errors import DataError
from ..backends import open_pass
from ..data.rows import UNKNOWN
from ..em.history import History, Step
from ..em.iteration import Runs
from ..em.prior import Regularization
from ..em.problem import Problem
from ..em.regularizing import for_few_rows, needed, rounding_gain
from ..em.run import Run, Settings
from ..em.search import Maximum, Search
from ..families.parameters import Degeneracy, Parameters, reordered
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..results import diagnosis
from ..results.fit import Fit

Watcher = Callable[[Step], object]

_TUNING = Settings(max_iter=50, tol=0.1, accelerate=True)
_CHECKS = 10  # steps between looks for a collapse


def finish(
    inputs: Inputs,
    problem: Problem,
    begun: Run,
    options: FitOptions,
    maxima: Sequence[Maximum] | None = None,
    watchers: Sequence[Watcher] = (),
    steps_before: int = 0,
) -> Fit:
    """Take a run to its end. `maxima` come with a search, whose components are then sorted.

    `steps_before` are those that led to a checkpoint.
    """
    family = inputs.family
    sort = maxima is not None and inputs.rows.labels is None
    settings = options.settings
    order = _order(inputs, begun.parameters) if sort else None
    earlier = [(reordered(point, order), loglik) for point, loglik in begun.path()]
    start = earlier.pop()[0]
    if problem.prior and problem.prior.is_tuning:  # the steps so far climbed another objective
        problem, earlier = _holding_prior(problem, start, searched=maxima is not None), []
        steps_before += max(begun.n_iter, 0)
    taken = len(earlier)
    climb = Runs(
        problem, start, settings._replace(max_iter=settings.max_iter - taken - steps_before)
    )
    [run] = climb.runs

    def points() -> Iterator[tuple[Parameters, float]]:
        yield from earlier
        while climb.active:
            before = run.n_iter
            climb.advance()
            if run.n_iter > before:
                yield run.batch, run.loglik
                due = settings.tol and run.n_iter and run.n_iter % _CHECKS == 0
                if due and problem.flaws(run.batch, inputs.summary).max() == Degeneracy.COLLAPSED:
                    return  # a collapse is for good, and may take thousands of steps to complete

    history = History()
    with contextlib.suppress(StopIteration):
        for iteration, (point, loglik) in enumerate(points(), steps_before):
            step = Step(iteration, loglik, (family, point, inputs.names, inputs.missing))
            history.append(step)
            for watcher in watchers:
                watcher(step)
    if not history and maxima is not None:
        raise DataError(
            f"no {family.label()} mixture was found under which every row is possible. "
            "If a parameter sets an end of the support, hold it at a number"
        )
    if not history:
        refuse_start(inputs, start)
    order = _order(inputs, history[-1].model.parameters) if sort else None
    history.reorder(order)
    prior = problem.prior
    choice = prior.choice.reordered(order) if prior else None
    options = options._replace(prior=choice)

    parameters = history[-1].model.parameters
    loglik = history[-1].loglik
    if problem.prior or problem.passes.precise() is not problem.passes:
        loglik = float(problem.passes.precise().e_step(parameters).loglik[0])
    n_parameters = problem.count_parameters(parameters)
    flaws = problem.flaws(parameters, inputs.summary)[0]
    unfinished = run.finished and not run.converged and settings.tol > 0
    ill = diagnosis.of_components(inputs, parameters, flaws, prior.made_up_weight if prior else 0)
    notes = [
        *diagnosis.of_data(inputs),
        *(ill or (diagnosis.of_twins(inputs, parameters) if run.converged else ())),
        *(diagnosis.of_width(inputs, parameters) if prior and not prior.choice.strength else ()),
        *diagnosis.of_identity(inputs, parameters, n_parameters),
        *family.concerns(parameters, inputs.summary),
        *[diagnosis.unconverged(settings, history[-1].iteration)] * unfinished,
    ]
    degenerate = bool(flaws.any())
    return Fit(
        inputs,
        options,
        history,
        loglik,
        n_parameters,
        run.converged,
        degenerate,
        maxima or [],
        notes,
        prior.describe() if prior else None,
        0.0 if degenerate else rounding_gain(problem, parameters, inputs.summary),
    )


def _holding_prior(problem: Problem, start: Parameters, searched: bool) -> Problem:
    """With the shrinkage that suits the groups to which a start leads."""
    assert problem.prior
    if not searched:
        start = Runs(problem, start, _TUNING).finish()[0].parameters
    with np.errstate(all="ignore"):
        return replace(problem, prior=problem.prior.held_at(start, problem.passes.e_step(start)))


def from_search(
    inputs: Inputs,
    search: Search,
    options: FitOptions,
    watchers: Sequence[Watcher] = (),
    thorough: bool = True,
) -> Fit:
    """Finish a search's winner. Should that turn out to need a prior, search again with one."""
    problem, winner = search.problem, search.winner(thorough)
    fit = finish(inputs, problem, winner, options, search.maxima(), watchers)
    if not (choice := _needed(problem, fit, inputs)):
        return fit
    search = search.with_prior(choice)
    search.explore()
    other = finish(
        inputs, search.problem, search.winner(thorough), options, search.maxima(), watchers
    )
    return other if _mends(search.problem, other, inputs) else fit


def from_start(
    inputs: Inputs,
    problem: Problem,
    start: Parameters,
    options: FitOptions,
    maxima: Sequence[Maximum] | None,
    watchers: Sequence[Watcher],
    steps_before: int = 0,
) -> Fit:
    """Climb from a model. Should the result need a prior, climb again with one."""
    summary, k = inputs.summary, start["weights"].shape[1] - inputs.family.extra
    even = start | {"weights": np.ones(start["weights"].shape)}
    problem = problem.with_prior(for_few_rows(problem, even, summary), k, summary)
    rest = Run(start, 0), options, maxima, watchers, steps_before
    fit = finish(inputs, problem, *rest)
    if not (choice := _needed(problem, fit, inputs)):
        return fit
    problem = problem.with_prior(choice, k, summary)
    other = finish(inputs, problem, *rest)
    return other if _mends(problem, other, inputs) else fit


def _needed(problem: Problem, fit: Fit, inputs: Inputs) -> Regularization | None:
    """A sound fit that was stopped on its way is left as it is."""
    ended = fit.converged or fit.degenerate
    return needed(problem, fit.model.parameters, inputs.summary) if ended else None


def _mends(problem: Problem, fit: Fit, inputs: Inputs) -> bool:
    """No prior helps where all the rows are one value."""
    return problem.flaws(fit.model.parameters, inputs.summary).max() < Degeneracy.COLLAPSED


def _order(inputs: Inputs, parameters: Parameters) -> list[int] | None:
    """The components by location, or None if they are in that order already."""
    order = np.lexsort(inputs.family.location(parameters)[0].T[::-1]).tolist()
    order += range(len(order), parameters["weights"].shape[1])
    return None if order == sorted(order) else order


def refuse_start(inputs: Inputs, parameters: Parameters) -> NoReturn:
    """Name the first row to which a start gives zero probability, by halving."""
    with open_pass(inputs.family, inputs.rows) as passes:
        if math.isfinite(passes.e_step(parameters).loglik[0]):  # a sample need not have the row
            raise DataError("a row has zero probability under every component of the start")
    low, high = 0, len(inputs.rows)
    while high - low > 1:
        middle = (low + high) // 2
        with open_pass(inputs.family, inputs.rows[low:middle]) as passes:
            possible = math.isfinite(passes.e_step(parameters).loglik[0])
        low, high = (middle, high) if possible else (low, middle)
    labelled = inputs.rows.labels is not None and inputs.rows.labels[low] != UNKNOWN
    under = "its labelled component" if labelled else "every component"
    raise DataError(f"{inputs.row_name(low)} has zero probability under {under} of the start")
