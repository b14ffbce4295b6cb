"""Linear relations among columns: which rows break them, and which missing cells they give."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils import Array
from .rows import number_rows

# In sds of the redundant column. A fit accepts rounding errors of about 1e-6.
SLACK = 1e-4  # a row this close obeys the relation
NEGLIGIBLE = 1e-5  # a column that adds less than this has no part in it


class Relation(NamedTuple):
    """column = intercept + coefficients · the columns that are not redundant."""

    column: int
    intercept: float
    coefficients: tuple[float, ...]  # none for a constant


class Oblique(NamedTuple):
    """Rows in which only a combination of missing cells is known, such as their total.

    In the coordinates x + shear @ x + shift, each such combination stands in for one of its cells.
    """

    rows: Array
    values: Array  # in those coordinates
    shear: Array  # its square is zero, so subtracting it is the inverse
    shift: Array


class Solution(NamedTuple):
    values: Array  # (n, used columns), with the missing cells that follow from the others
    errors: Array  # (n, relations): how far each is broken, and zero within rounding
    obliques: list[Oblique]


class System:
    """Relations, with the rough centre and spread (d,) of every column.

    Errors in the slopes matter more far out, so the slack grows by `drift` of itself with each sd.
    """

    def __init__(
        self, relations: Sequence[Relation], centres: Array, sds: Array, drift: float = 0.01
    ) -> None:
        self.drift = drift
        self.spare = np.array([relation.column for relation in relations], int)
        self.used = np.setdiff1d(np.arange(len(sds)), self.spare)
        self.intercepts = np.array([relation.intercept for relation in relations])
        self.slopes = np.array([r.coefficients or [0.0] * len(self.used) for r in relations])
        self.constant = ~self.slopes.any(axis=1)
        self.centres = centres[self.used]
        self.sds = np.where(sds[self.used] > 0, sds[self.used], 1)
        # A constant has no spread of its own, so it is measured by that of the other columns.
        self.units = np.where(sds[self.spare] > 0, sds[self.spare], np.median(self.sds))
        self.standardised = self.slopes * self.sds / self.units[:, None]
        self.involved = np.abs(self.standardised) > NEGLIGIBLE
        self.slack = np.where(self.constant, 1e-12 * self.units.clip(max=1), SLACK * self.units)

    def solve(self, cells: Array) -> Solution:
        """For rows (n, d) that may have missing cells."""
        values = cells[:, self.used].astype(float, copy=False)
        absent = np.isnan(values)
        errors = cells[:, self.spare] - self.intercepts
        if not self.constant.all():
            errors -= np.where(absent, self.centres, values) @ self.slopes.T
        lacking = absent & self.involved.any(axis=0)
        rows = np.flatnonzero(lacking.any(axis=1) | (np.abs(errors) > self.slack).any(axis=1))
        residuals, slack = errors[rows] / self.units, self._slack(cells[rows]) / self.units
        patterns = np.column_stack([lacking[rows], ~np.isnan(residuals) & ~self.constant])
        obliques = []
        for group in alike(patterns):
            missing, known = map(np.flatnonzero, np.split(patterns[group[0]], [len(self.used)]))
            reduced, mixing, pivots = _eliminated(self.standardised[np.ix_(known, missing)])
            block = np.ix_(group, known)
            residuals[block] = residuals[block] @ mixing.T
            slack[block] = slack[block] @ np.abs(mixing).T
            if pivots:  # these relations give cells, and only the others can be broken
                lines, places = list(pivots), missing[list(pivots.values())]
                block = np.ix_(group, known[lines])
                found = self.centres[places] + self.sds[places] * residuals[block]
                residuals[block] = 0
                shear = np.zeros((len(self.used),) * 2)
                shear[np.ix_(places, missing)] = reduced[lines]
                shear[places, places] = 0
                whole = ~shear[places].any(axis=1)
                values[np.ix_(rows[group], places[whole])] = found[:, whole]
                if not whole.all():
                    sheared = values[rows[group]]
                    sheared[:, places] = found
                    shear *= self.sds[:, None] / self.sds
                    obliques.append(Oblique(rows[group], sheared, shear, -shear @ self.centres))
        errors[:] = 0
        errors[rows] = np.where(np.abs(residuals) > slack, np.abs(residuals) * self.units, 0)
        return Solution(values, errors, obliques)

    def _slack(self, cells: Array) -> Array:
        """Each row's own (n, relations), which allows for the rounding of its cells."""
        values = np.nan_to_num(cells[:, self.used])
        distances = np.nan_to_num(np.abs(cells[:, self.used] - self.centres) / self.sds)
        growth = 1 + distances.max(axis=1, keepdims=True) * self.drift * ~self.constant
        rounding = _rounding(np.nan_to_num(cells[:, self.spare])) + _rounding(self.intercepts)
        return self.slack * growth + rounding + _rounding(values) @ np.abs(self.slopes).T

    def _lines(self, columns: Sequence[int]) -> tuple[Array, Array, Array]:
        """Any columns' standardised slopes on the used ones, their centres and their units."""
        order = np.argsort(np.r_[self.used, self.spare])[list(columns)]
        lines = np.concatenate([np.eye(len(self.used)), self.standardised])
        centres = np.r_[self.centres, self.intercepts + self.slopes @ self.centres]
        return lines[order], centres[order], np.r_[self.sds, self.units][order]

    def free(self, columns: Sequence[int]) -> list[int]:
        """Those of these columns that do not follow from earlier ones among them."""
        return [columns[line] for line in _eliminated(self._lines(columns)[0])[2]]

    def in_terms_of(self, columns: Sequence[int], free: Sequence[int]) -> tuple[Array, Array]:
        """The slopes (columns, free) and intercepts by which columns follow from `free` ones."""
        lines, centres, units = self._lines(columns)
        basis, origin, sds = self._lines(free)
        slopes = np.linalg.lstsq(basis.T, lines.T)[0].T
        slopes = np.where(np.abs(slopes) > NEGLIGIBLE, slopes, 0) * units[:, None] / sds
        return slopes, centres - slopes @ origin


def alike(patterns: Array) -> list[Array]:
    """The rows of each distinct pattern."""
    if not len(patterns):
        return []
    numbers = number_rows(patterns)[0]
    return np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])


def _rounding(x: Array) -> Array:
    """A number that fits single precision exactly was probably once held in it."""
    with np.errstate(over="ignore"):
        single = (x == x.astype(np.float32)) & (x % 1 != 0)
    eps = float(np.finfo(x.dtype).eps) if x.dtype.kind == "f" else 0.0
    return np.abs(x, dtype=float) * np.maximum(eps, np.where(single, 2.0**-23, 1e-14))


def _eliminated(matrix: Array) -> tuple[Array, Array, dict[int, int]]:
    """Gauss-Jordan: the reduced matrix, M with reduced = M @ matrix, and each line's pivot."""
    m, width = matrix.shape
    both, pivots = np.column_stack([matrix, np.eye(m)]), {}
    for line in range(m if width else 0):
        pivot = int(np.abs(both[line, :width]).argmax())
        if abs(both[line, pivot]) > NEGLIGIBLE:
            scaled = both[line] / both[line, pivot]
            both -= np.outer(both[:, pivot], scaled)
            both[line], pivots[line] = scaled, pivot
    reduced, mixing = both[:, :width], both[:, width:]
    return np.where(np.abs(reduced) > NEGLIGIBLE, reduced, 0), mixing, pivots
