"""Rows ready for a pass: modelled values, with their weights and known labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .. import kernels
from .._utils import Array, on_host

UNKNOWN = -1  # the label of a row whose component is hidden

_PROBE = 2**15
_NO_WEIGHTS, _NO_LABELS = np.empty((1, 0)), np.empty(0, np.int32)


@dataclass(frozen=True)
class Rows:
    values: Array  # (n, d), of any numeric type and layout, or a tensor
    weights: Array | None = None  # (n,) float64
    labels: Array | None = None  # (n,) int32

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: slice | Array) -> "Rows":
        return Rows(
            self.values[index],
            None if self.weights is None else self.weights[index],
            None if self.labels is None else self.labels[index],
        )

    @property
    def is_sample(self) -> bool:
        """Whether these rows are a sample of more."""
        return False

    def of_runs(self, runs: Array) -> "Rows":
        """For some of a batch's runs."""
        return self

    def part(self, span: slice) -> "Rows":
        """With only some of the columns."""
        return replace(self, values=self.values[:, span])

    @cached_property
    def has_missing(self) -> bool:
        return len(self) > 0 and math.isnan(self.values.min())

    def complete(self) -> "Rows":
        """Without the rows that have a missing value."""
        if not self.has_missing:
            return self
        return self[np.flatnonzero(~np.isnan(self.values).any(axis=1))]

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def are_counted(self) -> bool:
        """Whether the weights are whole, and so stand for repeated rows."""
        return self.weights is None or bool((self.weights % 1 == 0).all())

    def weights_or_ones(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighty(self) -> "Rows":
        """Without the rows of weight zero."""
        return self if self.weights is None or self.weights.all() else self[self.weights > 0]

    def repeated(self) -> "Rows":
        """Each row as often as its weight says. Fractions of a row are carried over to the next."""
        counts = np.diff(np.rint(self.weights_or_ones().cumsum()), prepend=0).astype(np.int64)
        return replace(self[np.arange(len(self)).repeat(counts)], weights=None)

    def blocks(self, size: int) -> Iterator["Rows"]:
        if len(self) <= size:
            return iter([self])
        return (self[start : start + size] for start in range(0, len(self), size))

    def moments(self, full: bool) -> tuple[Array, Array]:
        """The mean, and the covariance (d, d) or variances (d, 1). A constant has exactly zero.

        The covariance is that of the complete rows, and each variance that of the cells present.
        """
        d = self.values.shape[1]
        first, total = np.full(d, np.nan), np.zeros((d, 1))
        sums, products = np.zeros((d, 1)), np.zeros((d, d if full else 1))
        for block in map(Rows.on_host, self.blocks(2**20 // d + 1)):
            if len(block := (block.complete() if full else block).weighty()):
                values = block.for_kernel()[0]
                weights = block.weights_or_ones()[None]
                if np.isnan(first).any():
                    first = np.where(np.isnan(first), np.fmin.reduce(values), first)
                centred = np.subtract(values.T, first[:, None], order="C")
                if block.has_missing:
                    weights = weights * ~np.isnan(centred)
                    centred = np.nan_to_num(centred)
                weighted = centred * weights
                total = total + weights.sum(1)[:, None]
                sums = sums + weighted.sum(1)[:, None]
                products += weighted @ centred.T if full else (weighted * centred).sum(1)[:, None]
        total = np.maximum(total, 1e-300)
        shift = sums / total
        return first + shift[:, 0], products / total - shift * (shift.T if full else shift)

    def count_distinct(self, enough: int) -> int:
        """The distinct rows that have weight, counted only until there are `enough`."""
        seen: set[bytes] = set()
        start, size = 0, 2 * enough
        while start < len(self) and len(seen) < enough:
            block = self[start : start + size].weighty()
            values = np.ascontiguousarray(block.for_kernel()[0] + 0.0)  # turns -0.0 into 0.0
            seen.update(np.unique(values.view(f"V{values.shape[1] * 8}"))[:enough].tolist())
            start, size = start + size, min(4 * size, 2**16)
        return min(len(seen), enough)

    def on_host(self) -> "Rows":
        return replace(self, values=on_host(self.values))

    def weights_and_labels(self) -> tuple[Array, Array]:
        """The weights (1, n) and labels as compiled code takes them."""
        weights = _NO_WEIGHTS if self.weights is None else self.weights[None]
        return weights, _NO_LABELS if self.labels is None else self.labels

    def for_kernel(self) -> tuple[Array, Array, Array]:
        """The values as float64, the weights and the labels. This may copy: use on blocks."""
        return np.asarray(on_host(self.values), np.float64), *self.weights_and_labels()

    @cached_property
    def columns(self) -> Array:
        """The values transposed, with the last row repeated to fill a strip. Use on blocks."""
        n, d = self.values.shape
        columns = kernels.tiles.new_columns(d, n)
        columns[:, :n] = on_host(self.values).T
        columns[:, n:] = columns[:, n - 1 : n]
        return columns

    def collapsed(self) -> "Rows":
        """Repeated rows as one weighted row each, if that at least halves them."""
        rows = self.weighty()
        keys = rows.values if rows.labels is None else np.column_stack([rows.values, rows.labels])
        if len(rows) > _PROBE:  # the fraction of rows seen once is the rate at which new ones come
            seen_once = np.bincount(number_rows(keys[:_PROBE])[0]) == 1
            if seen_once.sum() > _PROBE / 2:
                return self
        numbers, firsts = number_rows(keys)
        if 2 * len(firsts) > len(self):
            return self
        distinct = rows[firsts]
        weights = np.bincount(numbers, rows.weights).astype(float)
        return Rows(distinct.for_kernel()[0], weights, distinct.labels)


@dataclass(frozen=True)
class Reweighted(Rows):
    """Rows that each run of a batch weighs in its own way, as bootstrap replicates do."""

    by_run: Array = field(kw_only=True)  # (runs, n)

    def __getitem__(self, index: slice | Array) -> "Reweighted":
        rows, by_run = super().__getitem__(index), self.by_run[:, index].copy()
        return Reweighted(rows.values, rows.weights, rows.labels, by_run=by_run)

    def weights_and_labels(self) -> tuple[Array, Array]:
        return self.by_run, super().weights_and_labels()[1]

    def of_runs(self, runs: Array) -> Rows:
        return replace(self, by_run=self.by_run[runs])


def number_rows(values: Array) -> tuple[Array, Array]:
    """For each row the number of the distinct row that it is, and where each of those first is."""
    bits = (values if values.itemsize == 8 else values.astype(float)).view(np.uint64)
    numbers = np.empty(len(values), np.int32)
    firsts = np.empty(len(values), np.int64)
    return numbers, firsts[: kernels.repeats.number(bits, numbers, firsts)]


def standardised(values: Array, weights: Array) -> Array:
    """The columns (d, n) with mean 0 and sd 1. A missing cell stands at the mean."""
    columns = np.array(values.T, float, order="C")
    weights = weights / weights.sum()
    if np.isnan(columns.min()):
        weights = weights * ~np.isnan(columns)
        weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    columns -= np.nansum(columns * weights, axis=1, keepdims=True)
    np.nan_to_num(columns, copy=False)
    spread = np.sqrt((columns**2 * weights).sum(axis=1, keepdims=True))
    return columns / np.where(spread > 0, spread, 1)
