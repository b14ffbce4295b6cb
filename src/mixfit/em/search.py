"""Finding a start that leads to the highest maximum."""

import numpy as np

from ..families.base import Parameters, of_runs
from .climb import Climb
from .problem import Problem
from .run import Settings
from .starts import from_partitions, kmeans_partitions

_STARTS = 8
_SAMPLE = 20_000


def search(problem: Problem, k: int, settings: Settings, rng: np.random.Generator) -> Parameters:
    """The best of a few k-means++ starts; on large data, its maximum on a subsample."""
    rows = problem.rows
    sampled = len(rows) > 2 * _SAMPLE
    if sampled:
        problem = problem.over(
            rows[np.sort(rng.choice(len(rows), _SAMPLE, replace=False))].on_host()
        )
    starts = from_partitions(problem, kmeans_partitions(problem, k, _STARTS, rng), k)
    runs = Climb(problem, starts, settings).finish()
    best = max(runs, key=lambda run: (not run.parameters["degenerate"].any(), run.loglik))
    start = best.parameters if sampled else of_runs(starts, [runs.index(best)])
    if rows.labels is not None:
        return start
    order = np.lexsort(problem.family.location(best.parameters).T[::-1])
    return {name: np.ascontiguousarray(array[:, order]) for name, array in start.items()}
