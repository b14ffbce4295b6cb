"""Ways to divide the rows into k groups, from nothing or from a fit that might be improved."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import kernels
from .._utils import Array
from ..backends import Pass
from ..data import number_rows, standardised
from ..families.state import State
from . import directions, tuning

NO_GROUP = -1


class Assignment(NamedTuple):
    """How a fit explains the rows."""

    labels: Array  # (n,) the likeliest component, or NO_GROUP for an extra one
    seconds: Array  # (n,) the next likeliest
    logpdf: Array  # (n,)
    losses: Array  # (k,) the log-likelihood lost if a component were removed

    @classmethod
    def of(cls, passes: Pass, parameters: State) -> "Assignment":
        rows, weights = passes.rows, parameters["weights"][0]
        places, start = np.empty((len(rows), 2), np.int32), 0
        losses = rows.total_weight * np.log(1 + 1e-12 - weights)  # the others' weights would grow
        for block in rows.blocks(2**21 // len(weights)):
            responsibilities = passes.over(block).predict(parameters, "proba")[0]
            part = places[start : start + len(block)]
            start += len(block)
            kernels.clusters.rank_components(
                responsibilities, block.weights_or_ones(), part, losses
            )
        logpdf = passes.predict(parameters, "logpdf")[0].clip(-1e100)
        k = len(weights) - len(passes.model.extras)
        places[places == k] = NO_GROUP
        return cls(places[:, 0].copy(), places[:, 1], logpdf, losses[:k])


def _neighbours(features: Array, row: int, count: int) -> Array:
    """Which rows are among so many nearest to this one."""
    distances = ((features - features[:, row, None]) ** 2).sum(axis=0)
    place = min(count, len(distances)) - 1
    return distances <= np.partition(distances, place)[place]


def _merged(centres: Array, mass: Array, k: int) -> Array:
    """Ward's method down to k centres. Each round joins the cheapest pairs of mutual neighbours."""
    mass = mass + 1e-12 * mass.max()
    while excess := len(centres) - k:
        products, index = centres @ centres.T, np.arange(len(centres))
        norms = products.diagonal()
        costs = (norms + norms[:, None] - (products + products.T)) / (1 / mass + 1 / mass[:, None])
        costs[index, index] = np.inf
        partner = costs.argmin(axis=1)
        kept = index[(partner[partner] == index) & (index < partner)]
        kept = kept[costs[kept, partner[kept]].argsort()[: (excess + 1) // 2]]
        gone = partner[kept]
        mass[kept] += mass[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (mass[gone] / mass[kept])[:, None]
        centres = np.delete(centres, gone, axis=0)
        mass = np.delete(mass, gone)
    return centres


class Partitions:
    """Draws partitions, as labels (n,). The kinds differ in which maxima they lead to."""

    def __init__(self, features: Array, weights: Array, rng: np.random.Generator) -> None:
        """A row with no features is in no group at first, and pulls at no centre."""
        self._rng, (self._n, self._d) = rng, features.shape
        self._empty = np.flatnonzero(np.isnan(features[:, 0]))
        self._empty = self._empty[np.isnan(features[self._empty]).all(axis=1)]
        self._weights = weights.copy()
        self._weights[self._empty] *= 1e-9
        self._standard = standardised(features, self._weights)

    @cached_property
    def _whitened(self) -> Array:
        """Uncorrelated features, in which groups that lie side by side along a ridge come apart.

        With many features this would only amplify noise. einsum wakes no BLAS threads, which
        would go on spinning beside the passes.
        """
        if not 1 < self._d <= min(tuning.MOST_WHITENED, self._n // tuning.ROWS_PER_AXIS):
            return self._standard
        values, vectors = np.linalg.eigh(np.einsum("it,jt->ij", self._standard, self._standard))
        scales = np.sqrt(self._n / values.clip(1e-10 * self._n))
        return np.einsum("ji,jt->it", vectors * scales, self._standard, order="C")

    def fresh(self, k: int, count: int) -> list[Array]:
        """Partitions of mixed kinds. The kinds that most often succeed come first."""
        standard, weights = self._standard, self._weights
        kinds = [
            lambda: self._kmeans(standard, weights, k, tuning.KMEANS_ROUNDS, spare=k),
            lambda: self._kmeans(standard, weights, k, tuning.KMEANS_ROUNDS, spare=k // 2),
            lambda: self._kmeans(self._whitened, weights, k, tuning.PROJECTED_ROUNDS),
            lambda: self._with_clump(k),
            lambda: self._around_random_rows(standard, k),
            lambda: self._with_clump(k),
            lambda: self._around_random_rows(self._whitened, k),
            lambda: self._with_clump(k),
        ]
        return [self._without_empty(kinds[index % len(kinds)]()) for index in range(count)]

    def _without_empty(self, labels: Array) -> Array:
        labels[self._empty] = NO_GROUP
        return labels

    def random(self, k: int, count: int) -> list[Array]:
        """Groups that hardly differ, and leave it to EM to separate them."""
        return list(self._rng.integers(k, size=(count, self._n), dtype=np.int32))

    @cached_property
    def _projected(self) -> list[Array]:
        if self._d < tuning.NOISY_FEATURES or not self._standard.any():
            return []
        found = directions.bimodal(self._standard, self._weights, self._rng)
        return [np.einsum("ij,jt->it", axes, self._standard, order="C") for axes in found]

    def bimodal(self, k: int) -> list[Array]:
        """k-means on only those columns and directions that look bimodal."""
        return [
            self._without_empty(self._kmeans(features, self._weights, k, tuning.PROJECTED_ROUNDS))
            for features in self._projected
        ]

    def _kmeans(
        self, features: Array, weights: Array, k: int, rounds: int, spare: int = 0
    ) -> Array:
        """With `spare` centres that are later merged, far fewer groups go without one."""
        uniforms = self._rng.random((k + spare, 2 + int(np.log(k))))
        affordable = tuning.KMEANS_WORK / (features.size * k)
        seeding = features, weights
        if affordable < uniforms.shape[1]:
            size = int(len(weights) * affordable / uniforms.shape[1])
            size = max(size, tuning.SEEDING_ROWS * len(uniforms))
            some = self._rng.permutation(len(weights))[:size]
            seeding = features.take(some, axis=1), weights[some]
        centres = kernels.clusters.seeds(*seeding, uniforms)
        rounds = min(rounds, 1 + int(affordable))
        if spare:
            labels = kernels.clusters.lloyd(features, weights, centres, rounds)
            centres = _merged(centres, np.bincount(labels, weights, k + spare), k)
        return kernels.clusters.lloyd(features, weights, centres, rounds)

    def _around_random_rows(self, features: Array, k: int) -> Array:
        centres = features.T[self._rng.choice(self._n, k, replace=k > self._n)]
        return kernels.clusters.lloyd(features, self._weights, np.ascontiguousarray(centres), 0)

    def _with_clump(self, k: int) -> Array:
        """k-means for the rest, and a random row's neighbours, at a random scale."""
        labels = self._kmeans(self._standard, self._weights, max(k - 1, 1), rounds=1)
        least = min(self._d + 2, self._n // (2 * k) + 1)
        size = least * (max(self._n / k, least) / least) ** self._rng.random()
        labels[_neighbours(self._standard, int(self._rng.integers(self._n)), int(size))] = k - 1
        return labels

    def _crowded(self, logpdf: Array, k: int) -> Array:
        """The rows around the cell of a random grid that most exceeds what `logpdf` expects."""
        width = tuning.FINEST_CELL ** (self._rng.random() / max(1, self._d / tuning.FINE_FEATURES))
        cells = np.floor(self._standard / width + self._rng.random((self._d, 1)))
        codes = np.einsum("j,jt->t", self._rng.random(self._d), cells)
        numbers, first = number_rows(codes[:, None])
        counts = np.bincount(numbers)
        excess = np.log(counts) - logpdf[first]
        excess = (excess - np.average(excess, weights=counts)).clip(0)
        best = (counts * (excess + np.expm1(-excess))).argmax()  # Poisson's likelihood ratio
        size = min(max(counts[best], self._d + 2) * 2 ** self._rng.random(), self._n // k + 1)
        return _neighbours(self._standard, first[best], int(size))

    def moved(self, fit: Assignment, count: int) -> list[Array]:
        """Merge and split: one component gives up its rows, and takes over some of another's.

        It splits a group, the broadest first, or forms a clump where rows crowd.
        """
        k, partitions = len(fit.losses), []
        if k == 1:
            return self.fresh(k, count)
        broadest = self._by_breadth(fit.labels, fit.logpdf, k)
        for attempt in range(count):
            labels, spare = self._vacated(fit, attempt)
            if (attempt + 1) % tuning.CLUMP_EVERY == 0:
                labels[self._crowded(fit.logpdf, k)] = spare
            else:
                self._split(labels, broadest[broadest != spare][self._early(k - 1, attempt)], spare)
            more = int(k / tuning.COMPONENTS_PER_MOVE * self._rng.random() ** 2)
            self._move_more(fit, labels, spare, broadest, more)
            partitions.append(labels)
        return partitions

    def _move_more(
        self, fit: Assignment, labels: Array, moved: int, broadest: Array, count: int
    ) -> None:
        """Among hundreds of components many are misplaced: one move a run would take for ever."""
        staying = {moved, *labels[fit.labels == moved]} if count else set()
        for spare, broad in zip(fit.losses.argsort()[1 : 1 + count], broadest[1:], strict=False):
            if spare != broad and spare not in staying:
                rows = labels == spare
                labels[rows] = fit.seconds[rows]
                staying.update(labels[rows])  # of two that share a group, one must stay
                self._split(labels, broad, spare)

    def around(self, fit: Assignment, rows: Array, count: int) -> list[Array]:
        """One component gives up its rows, and takes a clump from among these, which fit badly."""
        rows, partitions = rows[fit.logpdf[rows].argsort()], []
        features = self._standard.take(rows, axis=1)
        for attempt in range(count):
            labels, spare = self._vacated(fit, attempt // 2)
            centre, size = (len(rows) ** self._rng.random(2)).astype(int)  # both mostly small
            labels[rows[_neighbours(features, centre - 1, size + 2 * self._d + 2)]] = spare
            partitions.append(labels)
        return partitions

    def _vacated(self, fit: Assignment, attempt: int) -> tuple[Array, int]:
        """The labels without one component, and that one. The first to go is the least missed."""
        spare = fit.losses.argsort()[self._early(len(fit.losses), attempt)]
        return np.where(fit.labels == spare, fit.seconds, fit.labels), spare

    def grown(self, fit: Assignment, k: int, count: int) -> list[Array]:
        """Partitions into k from a fit with fewer components, by splitting some."""
        partitions = [fit.labels.copy() for _ in range(count)]
        for index, labels in enumerate(partitions):
            for new in range(len(fit.losses), k):
                broadest = self._by_breadth(labels, fit.logpdf, new)
                self._split(labels, broadest[self._early(new, index)], new)
        return partitions

    def _by_breadth(self, labels: Array, logpdf: Array, k: int) -> Array:
        """The groups, from the most spread out to the least: one that holds two is broad."""
        masses = self._weights * logpdf, self._weights
        sums, sizes = (np.bincount(labels - NO_GROUP, mass, k + 1)[1:] for mass in masses)
        return (sums / (sizes + 1e-300) - np.log(sizes + 1e-300)).argsort()

    def _early(self, length: int, attempt: int) -> int:
        """A random place in a ranking, among one more of the top places at each attempt."""
        return int(self._rng.random() * min(length, attempt + 1))

    def _split(self, labels: Array, group: int, new: int) -> None:
        rows = np.flatnonzero(labels == group)
        if len(rows) > 1:
            plain = self._rng.random() < tuning.UNWHITENED_SPLITS
            features = (self._standard if plain else self._whitened).take(rows, axis=1)
            halves = self._kmeans(features, self._weights[rows], 2, tuning.SPLIT_ROUNDS)
            labels[rows[halves == 1]] = new
