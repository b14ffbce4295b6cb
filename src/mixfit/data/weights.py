"""Telling weights that count rows from those of a survey, which say how many each stands for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils import Array, DataError
from .rows import Rows, number_rows

FREQUENCY, SAMPLING, UNCLEAR = "frequency", "sampling", "unclear"

QUESTION = (
    'the weights are whole numbers, but look like a survey\'s. Give weight_type="sampling" '
    '(--weight-type) if each row is one respondent, or "frequency" if it was seen that many times'
)

_FEWEST_ROWS, _RARE = 30, 10
_MOST_LOOKED_AT = 10_000


class Weighing(NamedTuple):
    """What the weights of some rows are like."""

    n_rows: int  # that have any weight
    total: float
    whole: bool
    like_a_survey: bool

    @classmethod
    def of(cls, rows: Rows) -> "Weighing":
        """Counts of many rows nearly always include small ones, unless they fill a table."""
        weights = rows.weights_or_ones()
        places = np.flatnonzero(weights)
        whole, some = rows.are_counted, places[:_MOST_LOOKED_AT]
        large = whole and len(places) and np.quantile(weights[places], 0.1) >= _RARE
        survey = large and not _is_table(rows[some].for_kernel()[0])
        return cls(len(places), rows.total_weight, whole, bool(survey))

    @classmethod
    def joined(cls, chunks: Sequence["Weighing"]) -> "Weighing":
        counts, totals, wholes, surveys = zip(*chunks, strict=True)
        return cls(sum(counts), sum(totals), all(wholes), surveys[int(np.argmax(counts))])

    def kind(self, given: str | None) -> str:
        """The `weight_type` that was given, or else the one that the weights suggest."""
        if given is None:
            unclear = self.like_a_survey and self.n_rows >= _FEWEST_ROWS
            return SAMPLING if not self.whole else UNCLEAR if unclear else FREQUENCY
        if str(given).lower() not in (FREQUENCY, SAMPLING):
            raise DataError(f'weight_type must be "frequency" or "sampling", not {given!r}')
        return given.lower()


def _is_table(values: Array) -> bool:
    """Whether the rows are a histogram's bins or a table's cells: all different, and on a grid."""
    if len(number_rows(values)[1]) < len(values):
        return False
    cells = 1.0
    # A column that follows from the earlier ones, as a bin's end does, adds no cells.
    before = 1
    for place, column in enumerate(values.T):
        distinct = len(number_rows(np.ascontiguousarray(values[:, : place + 1]))[1])
        if distinct > before:
            levels = np.unique(column[np.isfinite(column)])
            changes = np.abs(np.diff(np.log(np.diff(levels))))
            if len(levels) >= _RARE and np.median(changes) > 0.3:  # about 1 if spaced at random
                return False
            cells *= max(len(levels), 1)
        before = distinct
    return cells <= 4 * len(values)
