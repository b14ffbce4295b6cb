"""From a start or a search to a finished `Fit`."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

import numpy as np

from . import diagnosis
from .data.rows import UNKNOWN
from .em.climb import Climb
from .em.problem import Problem
from .em.run import Run
from .em.search import Maximum
from .errors import DataError
from .families.parameters import Parameters, reordered
from .history import History, Step
from .inference.recipe import Recipe
from .inputs import Inputs
from .passes import open_pass
from .result import Fit


def finish(
    inputs: Inputs,
    problem: Problem,
    begun: Run,
    recipe: Recipe,
    maxima: Sequence[Maximum] | None = None,
    watchers: Sequence[Callable[[Step], object]] = (),
    steps_before: int = 0,
) -> Fit:
    """Take a run to its end. `maxima` come with a search, whose components are then sorted.

    `steps_before` are those that led to a checkpoint.
    """
    family = inputs.family
    sort = maxima is not None and inputs.rows.labels is None
    settings = recipe.settings
    order = _order(inputs, begun.parameters) if sort else None
    earlier = [(reordered(point, order), loglik) for point, loglik in begun.path()]
    start, taken = earlier.pop()[0], len(earlier)
    climb = Climb(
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

    history = History()
    with contextlib.suppress(StopIteration):
        for iteration, (point, loglik) in enumerate(points(), steps_before):
            step = Step(iteration, loglik, (family, point, inputs.names))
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
    if sort:
        history.reorder(_order(inputs, history[-1].model.parameters))

    parameters = history[-1].model.parameters
    loglik = history[-1].loglik
    if problem.prior or problem.passes.precise() is not problem.passes:
        loglik = float(problem.passes.precise().sweep(parameters).loglik[0])
    n_parameters = problem.count_parameters(parameters)
    flaws = problem.flaws(parameters, inputs.profile)[0]
    unfinished = run.finished and not run.converged and settings.tol > 0
    notes = [
        *diagnosis.of_data(inputs),
        *diagnosis.of_components(inputs, parameters, flaws),
        *diagnosis.of_identity(inputs, parameters, n_parameters),
        *family.concerns(parameters, inputs.profile),
        *[diagnosis.unconverged(settings, history[-1].iteration)] * unfinished,
    ]
    degenerate = bool(flaws.any())
    return Fit(
        inputs,
        recipe,
        history,
        loglik,
        n_parameters,
        run.converged,
        degenerate,
        maxima or [],
        notes,
    )


def _order(inputs: Inputs, parameters: Parameters) -> list[int] | None:
    """The components by location, or None if they are in that order already."""
    order = np.lexsort(inputs.family.location(parameters)[0].T[::-1]).tolist()
    order += range(len(order), parameters["weights"].shape[1])
    return None if order == sorted(order) else order


def refuse_start(inputs: Inputs, parameters: Parameters) -> NoReturn:
    """Name the first row to which a start gives zero probability, by halving."""
    with open_pass(inputs.family, inputs.rows) as passes:
        if math.isfinite(passes.sweep(parameters).loglik[0]):  # a sample need not have the row
            raise DataError("a row has zero probability under every component of the start")
    low, high = 0, len(inputs.rows)
    while high - low > 1:
        middle = (low + high) // 2
        with open_pass(inputs.family, inputs.rows[low:middle]) as passes:
            possible = math.isfinite(passes.sweep(parameters).loglik[0])
        low, high = (middle, high) if possible else (low, middle)
    labelled = inputs.rows.labels is not None and inputs.rows.labels[low] != UNKNOWN
    under = "its labelled component" if labelled else "every component"
    raise DataError(f"{inputs.row_name(low)} has zero probability under {under} of the start")
