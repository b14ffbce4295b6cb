"""The bootstrap: the same model, fitted to many replicates of the data."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import Array, DataError, counted, probability
from ..backends.separate import SeparatePass
from ..backends.threads import count_threads
from ..data import Rows
from ..em.iteration import Runs
from ..em.progress import Progress
from ..families.state import State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from . import replicates
from .estimates import Estimates, Interval, flattened
from .summary import WARNING, Summarized, Summary, where_the_rest_is

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

_BATCH_RUNS, _BATCH_VALUES = 256, 2**21
_MATCHED_ROWS = 200


class Bootstrap(Summarized):
    """Replicate fits, whose components are matched to the original's. Intervals are percentiles.

    Attributes:
        models: A `Mixture` for each replicate that reached a maximum that is not degenerate.
        n_failed: How many did not, and are left out.
        warnings: What is doubtful.
    """

    def __init__(self, model: Mixture, parameters: State, n_failed: int, parametric: bool) -> None:
        self._model, self._parameters, self._parametric = model, parameters, parametric
        self.remarks: Sequence[str] = ""  # the observed information's, on each estimate
        self.n_failed, self._count = n_failed, len(parameters["weights"])
        self.warnings = list[str]()
        if n_failed:
            self.warnings.append(
                f"Left out {n_failed} of {counted(self._count + n_failed, 'replicate')}, which "
                "collapsed or did not converge. If they are many, the intervals are too narrow."
            )

    @cached_property
    def models(self) -> list[Mixture]:
        return list(self._model.for_runs(self._parameters))

    def interval(self, function: Callable[[Mixture], "ArrayLike"], level: float = 0.95) -> Interval:
        """For any number or array that `function` makes of a model."""
        values = np.array([function(model) for model in self.models], float)
        return _percentiles(np.asarray(function(self._model), float)[()], values, level)

    def cutoff(self, *, level: float = 0.95, **which: Any) -> Cutoff:
        """`Mixture.cutoff`, with intervals for its value and for the error rates at that value."""
        cutoff = self._model.cutoff(**which)
        if np.isnan(cutoff.value):
            return cutoff
        which["positive"] = cutoff.positive
        at_value = which.copy()
        at_value.update(value=cutoff.value, specificity=None, sensitivity=None)
        pairs = ((model.cutoff(**which), model.cutoff(**at_value)) for model in self.models)
        values = np.array([(free.value, at.sensitivity, at.specificity) for free, at in pairs])
        found = ~np.isnan(values[:, 0])
        if found.sum() < 2:
            raise DataError("the replicates have no such cutoff; give a specificity instead")
        _, se, lower, upper = np.array(_percentiles(values[0], values[found], level)).tolist()
        lost = f"In {counted(int((~found).sum()), 'replicate')} there was none, so it is less sure."
        return replace(
            cutoff,
            se=se[0],
            lower=lower[0],
            upper=upper[0],
            level=level,
            sensitivity_interval=(lower[1], upper[1]),
            specificity_interval=(lower[2], upper[2]),
            remarks=cutoff.remarks if found.all() else (*cutoff.remarks, lost),
        )

    def tabulated(self, level: float = 0.95) -> Estimates:
        model = self._model
        # In one batch, so that an angle and its replicates are written in the same turn.
        every = flattened(
            model.lowered.quantities(State.joined([model.parameters, self._parameters]))
        )
        fitted, values = every[0], every[1:]
        numbers = _percentiles(fitted, values, level)
        still = np.ptp(values, axis=0) <= 1e-15 * np.abs(fitted)
        # Replicates stay on the ridge or the boundary that they start on, and so would look sure.
        remarks = np.where(still & (np.asarray(self.remarks) == ""), "constant", self.remarks)
        blanked = Interval(fitted, *np.where(remarks == "", numbers[1:], np.nan))
        return Estimates.of(model, blanked, remarks.tolist(), self.warnings)

    def estimates(self, level: float = 0.95) -> "pd.DataFrame":
        """As `Fit.estimates`."""
        return self.tabulated(level).frame()

    def summary(self, level: float = 0.95) -> Summary:
        """The estimates as a table that prints in a terminal or a notebook."""
        kind = "Parametric" if self._parametric else "Nonparametric"
        above = f"{kind} bootstrap of {counted(self._count, 'replicate')}"
        table = self.tabulated(level).table(level)
        notes = [WARNING + note for note in self.warnings]
        return Summary([above], table, notes + where_the_rest_is(table))


def _percentiles(estimate: Array, values: Array, level: float) -> Interval:
    tail = (1 - probability("level", level)) / 2
    lower, upper = np.quantile(values, [tail, 1 - tail], axis=0, method="weibull")
    return Interval(estimate, values.std(axis=0, ddof=1), lower, upper)


def bootstrap(
    model: Mixture,
    inputs: Inputs,
    options: FitOptions,
    count: int,
    parametric: bool,
    rng: np.random.Generator,
    bar: Progress,
) -> Bootstrap:
    """Each replicate's EM starts from the model. Threads change no batch and no seed."""
    inputs.require_rows("the bootstrap")
    rows, sampling = inputs.rows.weighty().on_host(), inputs.summary.sampling
    if parametric:
        rows = replicates.spelled_out(rows, sampling)
    elif not sampling and model.family.role.repeats:
        rows = rows.collapsed()
    n_values = rows.values.size + sum(array.size for array in model.parameters.values()) * 30
    size = min(max(_BATCH_VALUES // n_values, 1), _BATCH_RUNS)
    sizes = [len(part) for part in np.array_split(range(count), -(-count // size))]
    quick, stopped = options.converging, threading.Event()

    def batch(size: int, rng: np.random.Generator) -> tuple[State, Array]:
        with quick.problem(model.family, rows, model.k, inputs.summary) as problem:
            if parametric:
                drawn = (replicates.simulated(model, rows, rng) for _ in range(size))
                passes = SeparatePass(list(map(problem.passes.over, drawn)))
                problem = replace(problem, passes=passes)
            else:
                problem = problem.over(replicates.resampled(rows, sampling, size, rng))
            runs = Runs(problem, model.parameters.of_runs([0] * size), quick.settings)
            while runs.active and not stopped.is_set():
                runs.advance()
            ends = runs.ends()
            degenerate = problem.degeneracy(ends, inputs.summary).any(axis=1)
        return ends, np.array([run.converged for run in runs.runs]) & ~degenerate

    parts = []
    with ThreadPoolExecutor(count_threads(options.n_jobs)) as pool:
        try:
            for part in pool.map(batch, sizes, rng.spawn(len(sizes))):
                parts.append(part)
                bar.finished_model(len(part[1]))
        finally:  # after Ctrl-C, the threads stop too
            stopped.set()
            pool.shutdown(cancel_futures=True)
    usable = np.concatenate([usable for _, usable in parts])
    if usable.sum() < 2:
        raise DataError(
            "the replicates collapse or do not converge; use a simpler model or a prior"
        )
    parameters = State.joined([ends for ends, _ in parts]).of_runs(usable)
    if not options.fixed and rows.labels is None:
        _match(model, parameters, inputs.summary.sampled)
    return Bootstrap(model, parameters, int((~usable).sum()), parametric)


def _match(model: Mixture, parameters: State, sample: Rows) -> None:
    """Renumber each run's components, in place, to overlap most with the model's."""
    some = sample[:: len(sample) // (_MATCHED_ROWS + 20 * model.k) + 1]

    def responsibilities(batch: State) -> Array:
        return model.lowered.by_unit(batch, Rows(some.values))[1][:, : model.k]

    # Square roots give Hellinger's affinity, which is greatest where nothing has changed.
    original = np.sqrt(responsibilities(model.parameters)) * some.weights_or_ones()
    count = len(parameters["weights"])
    for start in range(0, count, 64):
        batch = parameters.of_runs(slice(start, start + 64))
        overlaps = original @ np.sqrt(responsibilities(batch)).mT
        kept = (overlaps.argmax(axis=2) == np.arange(model.k)).all(axis=1)
        for run in np.flatnonzero(~kept):
            from scipy.optimize import linear_sum_assignment

            order = [*linear_sum_assignment(overlaps[run], maximize=True)[1], model.k]
            place = slice(start + run, start + run + 1)
            moved = parameters.of_runs(place).reordered(order)
            for array, new in zip(parameters.arrays, moved.arrays, strict=True):
                array[place] = new
