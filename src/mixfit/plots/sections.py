"""A model's profile as numbers: its entries with their intervals, grouped by the axis they need."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils import Array
from ..data import Rows
from ..inference.estimates import Interval
from ..mixture import Mixture
from .entries import ANSWER, MEASUREMENT, PROBABILITY, Entry, entries
from .readings import pieces
from .style import some_rows

Intervals = Callable[[Callable[[Mixture], Array]], Interval]  # as `Fit.interval`, at 95%

_NEAR_AN_END = 1e-6  # of its range, where an estimate has no interval


class Section(NamedTuple):
    """Entries that share an axis."""

    entries: list[Entry]
    places: list[int]  # among all of the profile's

    @property
    def kind(self) -> str:
        return self.entries[0].kind

    def takes(self, entry: Entry) -> bool:
        """Whether it is of the same kind, with a range like that of the first."""
        first = self.entries[0]
        ends = np.array([first.ends, entry.ends])
        alike = np.ptp(ends) <= 2.5 * np.ptp(ends, axis=1).min()
        return bool(alike) and (first.kind, first.words) == (entry.kind, entry.words)

    @property
    def standardised(self) -> bool:
        """Whether the columns differ so much in place or spread that their units seem to."""
        if self.kind != MEASUREMENT or len(self.entries) == 1:
            return False
        means, sds = np.transpose([entry.moments for entry in self.entries])
        alike = sds.max() < 2.5 * sds.min() and np.ptp(means) < 4 * sds.min()
        first = self.entries[0].scale
        return not alike or any(entry.scale != first for entry in self.entries)

    def shown(self, numbers: Array) -> Array:
        """Its own among the profile's numbers (..., entries), in the units of its axis."""
        own, scale = numbers[..., self.places], self.entries[0].scale
        if self.standardised:
            means, sds = np.transpose([entry.moments for entry in self.entries])
            return (own - means) / sds
        return scale.inverse(own) if scale else own


class Profile:
    def __init__(self, model: Mixture, rows: Rows, intervals: Intervals | None) -> None:
        self.model, self._intervals = model, intervals
        self._entries: list[tuple[int, Entry]] = []
        self.left_out: list[str] = []  # the columns that have no entry
        sample = some_rows(rows)
        for place, piece in enumerate(pieces(model)):
            found = [(place, entry) for entry in entries(piece, sample)]
            self._entries += found
            self.left_out += [] if found else piece.names

    @cached_property
    def sections(self) -> list[Section]:
        found: list[Section] = []
        # Items of one row each come first, so that one line joins them.
        for at, (_, entry) in sorted(enumerate(self._entries), key=lambda e: not e[1][1].alone):
            if (section := next((one for one in found if one.takes(entry)), None)) is None:
                found.append(section := Section([], []))
            section.entries.append(entry)
            section.places.append(at)
        order = [MEASUREMENT, ANSWER, PROBABILITY]
        return sorted(found, key=lambda section: order.index(section.kind))

    def _read(self, model: Mixture) -> Array:
        each = pieces(model)
        return np.column_stack([entry.read(each[place]) for place, entry in self._entries])

    @cached_property
    def estimates(self) -> Array:
        """(k, entries). NaN for a mean that does not exist."""
        found = self._read(self.model)
        return np.where(np.isinf(found), np.nan, found)

    @cached_property
    @np.errstate(all="ignore")
    def numbers(self) -> Array:
        """The estimates and their intervals' ends (3, k, entries). NaN where there is none.

        The interval of a probability or a mean answer is symmetric in the logit of its range.
        """
        estimates = self.estimates
        if not self._intervals:
            return np.stack([estimates, *[np.full(estimates.shape, np.nan)] * 2])
        bounded = np.array([entry.kind != MEASUREMENT for _, entry in self._entries])
        low, high = np.transpose([entry.ends for _, entry in self._entries])
        fractions = (estimates - low) / (high - low)
        inside = ~bounded | (np.minimum(fractions, 1 - fractions) > _NEAR_AN_END)
        inside &= ~np.isnan(estimates)

        def free(model: Mixture) -> Array:
            x = self._read(model)
            return np.where(bounded, np.log(x - low) - np.log(high - x), x)[inside]

        ends = np.full((2, *estimates.shape), np.nan)
        if inside.any():
            found = self._intervals(free)
            ends[:, inside] = found.lower, found.upper
        ends = np.where(bounded, low + (high - low) / (1 + np.exp(-ends)), ends)
        return np.stack([estimates, *ends])
