"""Distributions known only by their log-density, integrated on a grid."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..._utils import Array, DataError
from ...data import number_rows
from .. import scipy
from ..constraints import Range
from ..protocols import Distribution

_POINTS, _ROUNDS, _MOST_COUNTS = 20_001, 5, 10**6


class Tabulated:
    """An array of distributions, with a few methods of SciPy's frozen ones."""

    def __init__(
        self,
        log_density: Callable[..., Array],
        numbers: Sequence[Array],
        support: Range,
        whole: bool,
    ) -> None:
        table = np.column_stack([array.ravel() for array in numbers])
        places, firsts = number_rows(table)
        self._support, self._places = support, places.reshape(numbers[0].shape)
        self._exact = [partial(log_density, row) for row in table[firsts]]
        with np.errstate(all="ignore"):
            self._each = [(_counted if whole else _integrated)(f, support) for f in self._exact]

    def _applied(self, method: str, *arguments: Array) -> Array:
        places, *arrays = np.broadcast_arrays(self._places, *arguments)
        out = np.empty(places.shape)
        for place, distribution in enumerate(self._each):
            mine = places == place
            function = self._exact[place] if method == "logpdf" else getattr(distribution, method)
            out[mine] = function(*(array[mine] for array in arrays))
        return out

    def __getattr__(self, method: str) -> Callable[..., Array]:
        return partial(self._applied, method)

    def logpdf(self, x: Array) -> Array:
        inside = (x >= self._support.low) & (x <= self._support.high)
        return np.where(inside, self._applied("logpdf", x), -np.inf)

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    def rvs(self, shape: tuple[int, ...], random_state: np.random.Generator) -> Array:
        return self._applied("ppf", random_state.random(shape))


def _integrated(log_density: Callable[[Array], Array], support: Range) -> Distribution:
    """Each round adds grid points where the last found the mass to lie."""
    reach = np.linspace(-1, 1, _POINTS)
    free = np.sinh(40 * reach) if np.isinf(support.low) else 40 * reach
    edges = np.unique(support.from_free(free))
    for _ in range(_ROUNDS):
        grid, logs = edges, log_density((edges[1:] + edges[:-1]) / 2)
        masses = np.exp(logs - logs.max()) * np.diff(edges)
        smeared = np.convolve(masses**0.3, np.ones(3), "same")  # the tails need points too
        total = np.r_[0, smeared.cumsum()]
        edges = np.union1d(edges, np.interp((reach + 1) / 2 * total[-1], total, edges))
    return scipy.stats.rv_histogram((masses, grid), density=False)


def _counted(log_density: Callable[[Array], Array], support: Range) -> Distribution:
    counts = np.arange(max(support.low, -_MOST_COUNTS), min(support.high, _MOST_COUNTS) + 1)
    masses = np.exp(log_density(counts))
    if not masses.sum() > 0.999:
        raise DataError(f"the function's probabilities within ±{_MOST_COUNTS:,} do not add to 1")
    likely = masses > 1e-18
    return scipy.stats.rv_discrete(values=(counts[likely], masses[likely] / masses[likely].sum()))
