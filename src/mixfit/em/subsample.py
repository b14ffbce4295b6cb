"""The rows that a search works on: all of them, or a sample of large data."""

import copy
from dataclasses import replace

import numpy as np

from .._utils import Array
from ..backends import Pass
from ..data import DataSummary, Rows, sampling
from ..families import Family
from ..families.state import State
from ..model.model import model_of
from . import tuning
from .partitions import Partitions


class Subsample:
    """Rows on the host, with partitions of them. Rival models of the same data share one."""

    def __init__(
        self,
        family: Family,
        rows: Rows,
        summary: DataSummary,
        k: int,
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        self._family = family
        self._whole = rows
        self.whole_summary = summary
        self._rng = rng
        model = model_of(family)
        cost = model.row_cost(model.neutral(Rows(rows.values[:2]), k))
        size = min(max(tuning.SAMPLE_WORK // cost, tuning.SMALLEST_SAMPLE), tuning.LARGEST_SAMPLE)
        size = max(size, tuning.LARGE_MODEL_ROWS * cost // rows.values.shape[1])
        self._cover(size * max(effort, 1) ** 0.5, np.empty(0, int))

    def redrawn(self, growth: float, certain: Array) -> "Subsample":
        """A subsample so many times the size, which includes the `certain` rows."""
        subsample = copy.copy(self)
        subsample._cover(growth * self._size, certain)
        return subsample

    def _cover(self, size: float, certain: Array) -> None:
        whole, self._size = self._whole, int(size)
        n_rows = min(self.whole_summary.n_rows, len(whole))
        self.sampled = whole.is_sample or n_rows > tuning.SAMPLED_ABOVE * size
        self.scale = 1.0  # the weight of all the rows that one row here stands for
        self.summary, self.certain = self.whole_summary, certain  # where those rows are here
        if self.sampled:
            self.scale = whole.total_weight / self._size
            self.rows = self._draw(certain)
            self.certain = np.arange(len(certain))
            if not len(certain):  # by the sample's count, a rare group would look spurious
                self.summary = self.summary.counting(self._size)
        else:
            self.rows = whole.weighty().on_host()
            if len(self.rows) < len(whole):
                self.certain = np.flatnonzero(whole.weights_or_ones()).searchsorted(certain)
        with np.errstate(all="ignore"):
            features = self._family.role.features(self.rows.for_kernel()[0])
        self.partitions = Partitions(features, self.rows.weights_or_ones(), self._rng)

    def _draw(self, certain: Array) -> Rows:
        """Rows drawn by weight, after those that are `certain`, weighted to stand for them all."""
        rows, rng = self._whole, self._rng
        labelled = sampling.labelled(rows, tuning.LABELLED_ROWS, rng)
        certain = np.r_[certain, np.setdiff1d(labelled, certain)]
        draw = sampling.uniform if rows.weights is None else sampling.stratified
        indices, weights = sampling.representing(rows, certain, draw(rows, self._size, rng))
        return replace(rows[indices].on_host(), weights=weights)


def unexplained(passes: Pass, parameters: State) -> Array:
    """The rows of lowest density, lowest first, if a tail cannot account for them; else none.

    A rare group that a sample missed shows up here.
    """
    size, worst, logpdfs = 2**20, np.empty(0, int), np.empty(0)
    for index, block in enumerate(passes.rows.blocks(size)):
        logpdf = passes.over(block).predict_on_host(parameters, "logpdf")
        if block.weights is not None:
            logpdf[block.weights == 0] = np.inf
        some = logpdf[::7]  # enough to find a cutoff that keeps more rows than are wanted
        place = min(tuning.UNEXPLAINED_ROWS // 4, len(some) - 1)
        low = np.flatnonzero(logpdf <= min(np.partition(some, place)[place], 1e300))
        worst = np.r_[worst, index * size + low]
        logpdfs = np.r_[logpdfs, logpdf[low]]
    order = logpdfs.argsort()[: tuning.UNEXPLAINED_ROWS]
    depths = logpdfs[order[-1]] - logpdfs[order].clip(-1e300)
    usual = min(np.median(depths), np.sqrt(passes.rows.values.shape[1]))
    excess = (depths - tuning.TAIL_DEPTHS * usual).clip(0).sum()
    return worst[order] if excess > tuning.TAIL_EXCESS else worst[:0]
