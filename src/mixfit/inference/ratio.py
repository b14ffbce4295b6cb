"""The bootstrap likelihood-ratio test of k components against k + 1 (McLachlan, 1987)."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._utils import Array, DataError, counted
from ..backends.threads import count_threads
from ..data import DataSummary, Rows
from ..em.iteration import Runs
from ..em.progress import Progress
from ..em.search import Search
from ..families.state import Degeneracy, State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..mixture import Mixture
from . import replicates

_WORTH_PROCESSES = 3.0  # seconds of work; starting them takes about one
_TIE = 1e-3  # of the statistic: two searches can end this far apart on one maximum


@dataclass(frozen=True, repr=False, eq=False)
class RatioTest:
    """Whether the data needs more than k components.

    Attributes:
        statistic: Twice the log-likelihood that one more component gains.
        replicates: The same, for data simulated from k components.
        p_value: (b + 1) / (n + 1), where b of the n replicates gain at least as much.
    """

    k: int
    statistic: float
    replicates: Array

    @property
    def p_value(self) -> float:
        as_large = int((self.replicates >= self.statistic - _TIE).sum())
        return (as_large + 1) / (len(self.replicates) + 1)

    def __repr__(self) -> str:
        verdict = f"{self.k + 1} fit better than chance explains"
        if self.p_value > 0.05:
            verdict = f"no evidence for more than {self.k}"
        if len(self.replicates) < 19:
            verdict = "it takes 19 replicates to tell"
        return (
            f"{counted(self.k, 'component')} against {self.k + 1}: likelihood ratio "
            f"{self.statistic:,.2f}, p = {self.p_value:.3g} from "
            f"{counted(len(self.replicates), 'replicate')}. At the 5% level, {verdict}."
        )


def _with_common_prior(
    model: Mixture, rows: Rows, summary: DataSummary, options: FitOptions
) -> FitOptions:
    """If either number of components needs a prior on the data, every search has one."""
    choice = options.regularization
    if options.automatic and not choice:
        k, rng = model.k + 1, np.random.default_rng(0)
        with options.problem(model.family, rows, k, summary) as problem:
            search = Search.explored(problem, k, summary, options.settings, options.effort, rng)
            prior = search.regularized().problem.prior
        choice = prior.choice if prior else None
    return replace(options, prior=0, chosen=choice and choice._replace(shrinkage=None))


def _statistic(
    model: Mixture, rows: Rows, summary: DataSummary, options: FitOptions, rng: np.random.Generator
) -> tuple[State, float]:
    """The null model, and what one more component gains: nothing, if that is degenerate."""

    def best(k: int) -> tuple[State, float]:
        """The maximum and its log-likelihood, or with a prior its evidence; −∞ if degenerate."""
        with options.problem(model.family, rows, k, summary) as problem:
            search = Search.explored(problem, k, summary, options.settings, options.effort, rng)
            [run] = Runs(problem, search.winner().parameters, options.settings).finish()
            loglik = run.loglik
            if problem.prior and not problem.prior.is_tuning:
                loglik = problem.passes.e_step(run.parameters).loglik[0]
            degenerate = problem.degeneracy(run.parameters, summary).max() > Degeneracy.ATOM
        return run.parameters, -np.inf if degenerate else float(loglik)

    (null, fewer), (_, more) = best(model.k), best(model.k + 1)
    return null, 2 * max(more - fewer, 0) if more > -np.inf else 0.0


def _replicate(
    null: Mixture, rows: Rows, names: list[str], options: FitOptions, rng: np.random.Generator
) -> float:
    drawn = replicates.simulated(null, rows, rng)
    return _statistic(null, drawn, DataSummary(drawn, names, str), options, rng)[1]


def ratio_test(
    model: Mixture,
    inputs: Inputs,
    options: FitOptions,
    count: int,
    rng: np.random.Generator,
    bar: Progress,
) -> RatioTest:
    """The data and every replicate get the same search, for both numbers of components."""
    if options.fixed or inputs.rows.labels is not None:
        raise DataError("the test of k needs a fit without fixed parameters or labels")
    inputs.require_rows("the test of k")
    rows = inputs.for_passes[:].on_host()
    quick = _with_common_prior(model, rows, inputs.summary, options.converging)
    parameters, statistic = _statistic(model, rows, inputs.summary, quick, rng)
    null = Mixture.of(model.family, parameters, None)
    spelled = replicates.spelled_out(inputs.rows.weighty().on_host(), inputs.summary.sampling)
    replicate = partial(_replicate, null, spelled, list(inputs.summary.column_names), quick)
    rngs = rng.spawn(count)

    began = time.perf_counter()
    statistics = list(map(replicate, rngs[:2]))
    seconds = (time.perf_counter() - began) / 2
    bar.finished_model(len(statistics))
    # A small search is mostly Python, which threads cannot run in parallel.
    workers = count_threads(options.n_jobs) if seconds * count > _WORTH_PROCESSES else 1
    from joblib import Parallel, delayed

    for gain in Parallel(workers, return_as="generator")(map(delayed(replicate), rngs[2:])):
        statistics.append(gain)
        bar.finished_model()
    return RatioTest(model.k, statistic, np.array(statistics))
