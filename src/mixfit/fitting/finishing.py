"""From a start or a search to a finished `Fit`."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

import numpy as np

from .._utils import DataError
from ..backends import open_pass
from ..data import UNKNOWN
from ..em import tuning
from ..em.history import History, Step
from ..em.iteration import Runs
from ..em.prior import Regularization
from ..em.problem import Problem
from ..em.regularizing import for_few_rows, needed, rounding_gain
from ..em.run import Run, Settings
from ..em.search import Maximum, Search
from ..families.state import Degeneracy, State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..model import judging
from ..results import diagnosis
from ..results.fit import Fit

Watcher = Callable[[Step], object]


class _Attempt(NamedTuple):
    """A run and its problem. `maxima` come with a search, whose components are then sorted."""

    problem: Problem
    run: Run
    maxima: Sequence[Maximum] | None
    steps_before: int = 0  # those that led to a checkpoint, or to a screened fit


@dataclass(frozen=True)
class Finisher:
    """Iterates to convergence in view of the watchers, and makes a `Fit` of the result."""

    inputs: Inputs
    options: FitOptions
    watchers: Sequence[Watcher]

    def from_search(self, search: Search, thorough: bool = True) -> Fit:
        def attempt(prior: Regularization | None) -> _Attempt:
            current = search
            if prior:
                current = search.with_prior(prior)
                if thorough:
                    current.explore()
                else:  # a candidate that then seems able to win gets the whole search later
                    current.attempt([search.assignment().labels], tuning.SCREENING_REVIEWS)
            return _Attempt(current.problem, current.winner(thorough), current.maxima())

        return self._retried(attempt)

    def from_start(
        self,
        problem: Problem,
        start: State,
        maxima: Sequence[Maximum] | None = None,
        steps_before: int = 0,
    ) -> Fit:
        summary, k = self.inputs.summary, start["weights"].shape[1] - len(problem.model.extras)
        weights = np.ones(start["weights"].shape)
        even = State(start | {"weights": weights}, start.derived, start.floored)
        problem = problem.with_prior(for_few_rows(problem, even, summary), k, summary)
        rest = Run(start, 0), maxima, steps_before
        return self._retried(lambda prior: _Attempt(problem.with_prior(prior, k, summary), *rest))

    def _retried(self, attempt: Callable[[Regularization | None], _Attempt]) -> Fit:
        """Finish an attempt. Should the result need a prior, make another with one."""
        summary = self.inputs.summary
        fit = self._finish(first := attempt(None))
        ended = fit.converged or fit.degenerate  # one that was only stopped is left as it is
        if not ended or not (prior := needed(first.problem, fit.model.parameters, summary)):
            return fit
        other = self._finish(second := attempt(prior))
        # No prior helps where all the rows are one value.
        worst = second.problem.degeneracy(other.model.parameters, summary).max()
        return other if worst < Degeneracy.COLLAPSED else fit

    def _finish(self, attempt: _Attempt) -> Fit:
        inputs, family, settings = self.inputs, self.inputs.family, self.options.settings
        problem, begun, maxima, steps_before = attempt
        sort = maxima is not None and inputs.rows.labels is None
        order = _order(inputs, begun.parameters) if sort else None
        earlier = [(point.reordered(order), loglik) for point, loglik in begun.path()]
        start = earlier.pop()[0]
        if problem.prior and problem.prior.is_tuning:  # the steps so far had another objective
            problem, earlier = _fixing_prior(problem, start, searched=maxima is not None), []
            steps_before += max(begun.n_iter, 0)
        steps_left = settings.max_iter - len(earlier) - steps_before
        runs = Runs(problem, start, settings._replace(max_iter=steps_left))
        [run] = runs.runs

        def points() -> Iterator[tuple[State, float]]:
            yield from earlier
            while runs.active:
                before = run.n_iter
                runs.advance()
                if run.n_iter <= before:
                    continue
                yield run.batch, run.loglik
                due = settings.tol and run.n_iter and not run.n_iter % tuning.COLLAPSE_CHECK_STEPS
                if due and problem.degeneracy(run.batch, summary).max() == Degeneracy.COLLAPSED:
                    return  # a collapse is for good, and may take thousands of steps to end

        history, summary = History(), inputs.summary
        with contextlib.suppress(StopIteration):
            for iteration, (point, loglik) in enumerate(points(), steps_before):
                step = Step(iteration, loglik, (family, point, inputs.names, inputs.missing))
                history.append(step)
                for watcher in self.watchers:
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
        chosen = problem.prior.choice.reordered(order) if problem.prior else None
        ended = _Attempt(problem, run, maxima)
        return _judged(inputs, replace(self.options, chosen=chosen), ended, history)


def _judged(inputs: Inputs, options: FitOptions, ended: _Attempt, history: History) -> Fit:
    """The last step as a `Fit`, with its plain log-likelihood and its warnings."""
    problem, run, maxima, _ = ended
    last, prior, summary = history[-1], problem.prior, inputs.summary
    parameters, loglik = last.model.parameters, last.loglik
    if prior or problem.passes.precise() is not problem.passes:
        loglik = float(problem.passes.precise().e_step(parameters).loglik[0])
    n_parameters = problem.count_parameters(parameters)
    degeneracy = problem.degeneracy(parameters, summary)[0]
    pseudo_rows = prior.pseudo_weight if prior else 0
    of_components = diagnosis.of_components(inputs, parameters, degeneracy, pseudo_rows)
    warnings = [
        *diagnosis.of_data(inputs),
        *(of_components or (diagnosis.of_twins(inputs, parameters) if run.converged else ())),
        *(diagnosis.of_width(inputs, parameters) if prior and not prior.choice.strength else ()),
        *diagnosis.of_identity(inputs, parameters, n_parameters),
        *judging.concerns(problem.model, parameters, summary),
    ]
    if run.finished and not run.converged and options.tol > 0:
        warnings.append(diagnosis.unconverged(options.settings, last.iteration))
    return Fit(
        inputs,
        options,
        history,
        loglik=loglik,
        n_parameters=n_parameters,
        converged=run.converged,
        degenerate=bool(degeneracy.any()),
        maxima=list(maxima or []),
        warnings=warnings,
        regularized=prior.describe() if prior else None,
        rounding_gain=0.0 if degeneracy.any() else rounding_gain(problem, parameters, summary),
    )


def _fixing_prior(problem: Problem, start: State, searched: bool) -> Problem:
    """With the shrinkage fixed at what suits the groups to which a start leads."""
    assert problem.prior
    if not searched:
        settings = Settings(tuning.SHRINKAGE_STEPS, tuning.SHRINKAGE_TOL, accelerate=True)
        start = Runs(problem, start, settings).finish()[0].parameters
    with np.errstate(all="ignore"):
        return replace(problem, prior=problem.prior.fixed_at(start, problem.passes.e_step(start)))


def _order(inputs: Inputs, parameters: State) -> list[int] | None:
    """The components by location, or None if they are in that order already."""
    order = np.lexsort(inputs.family.location(parameters)[0].T[::-1]).tolist()
    order += range(len(order), parameters["weights"].shape[1])
    return None if order == sorted(order) else order


def refuse_start(inputs: Inputs, parameters: State) -> NoReturn:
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
