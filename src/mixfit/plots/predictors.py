"""Regression lines, and weights that follow covariates, along each variable of a formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from .._utils import Array, DataError
from ..data import ArrayTable, Rows
from ..data.roles.design import Design
from ..families import Regression
from ..families.pieces import Piece
from ..mixture import Mixture
from .fitted import FittedRows, Sample
from .fonts import add_fallbacks
from .names import fitted, width
from .readings import predicted
from .style import colours_of, draw_points, inches_of, remark, tidy
from .units import make_logarithmic, suits_logarithms

_POINTS = 120  # on a curve
_AVERAGED = 200  # rows, whose other variables a curve is averaged over


@dataclass(frozen=True)
class Variable:
    """One of a formula's. A formula with none has a nameless one, which all rows share."""

    name: str
    design: Design
    sample: Sample
    columns: dict[str, Array]  # all of the formula's variables

    @property
    def levels(self) -> list[str]:
        return list(map(str, self.design.levels.get(self.name, ()))) if self.name else ["all rows"]

    @property
    def cells(self) -> Array:
        return self.columns[self.name] if self.name else np.zeros(len(self.sample.values))

    @cached_property
    def logarithmic(self) -> bool:
        x = self.cells[~np.isnan(self.cells)]
        return not self.levels and suits_logarithms(x) and bool(x.max() > 8 * np.median(x))

    @cached_property
    def grid(self) -> Array:
        """Values that occur, so that the formula can be worked out at them, evenly spread."""
        if self.levels:
            return np.arange(len(self.levels))
        x = np.unique(self.cells[~np.isnan(self.cells)])
        even = (np.geomspace if self.logarithmic else np.linspace)(x[0], x[-1], _POINTS)
        return x if len(x) <= _POINTS else x[np.unique(x.searchsorted(even).clip(max=len(x) - 1))]

    def matrix(self) -> Array | None:
        """(grid × rows, terms), for the same rows at each place. None if some cannot be there."""
        if not self.name:
            return self.design.matrix(None, 1)[0]
        cells = np.column_stack(list(self.columns.values()))
        cells = np.random.default_rng(0).permutation(cells[~np.isnan(cells).any(axis=1)])
        cells = cells[: _AVERAGED if len(self.columns) > 1 else 1]
        moved = np.tile(cells, (len(self.grid), 1))
        moved[:, list(self.columns).index(self.name)] = self.grid.repeat(len(cells))
        written = moved.astype(object)
        for at, name in enumerate(self.columns):
            if levels := self.design.levels.get(name):
                written[:, at] = np.array(levels, object)[moved[:, at].astype(int)]
        try:
            return self.design.matrix(ArrayTable(written).named(list(self.columns)), len(moved))[0]
        except DataError:  # as with log(a - b)
            return None

    def by_place(self, values: Array) -> Array:
        """From (grid × rows, k) to (grid, rows, k)."""
        return values.reshape(len(self.grid), -1, values.shape[1])

    def label(self, ax: Axes, height: str, curves: bool) -> None:
        tidy(ax, self.name, height)
        if not curves:
            remark(ax, f"No curves: {self.name} cannot vary apart from the other variables")
        elif others := [name for name in self.columns if name != self.name]:
            remark(ax, f"Averaged over {others[0] if len(others) == 1 else 'the other variables'}")
        if self.logarithmic:
            make_logarithmic(ax, "x")
        if self.levels:
            _name_levels(ax, self.levels)
        elif not (self.grid % 1).any():
            ax.locator_params("x", **({} if self.logarithmic else {"integer": True}))


def variables(model: Mixture, rows: Rows, design: Design) -> list[Variable]:
    assert isinstance(rows, FittedRows), "a formula's variables come with `rows_of`"
    sample = rows.predictors.sample
    columns = sample.variables[[one.text for one in model.family.role.designs].index(design.text)]
    return [Variable(name, design, sample, columns) for name in columns or [""]]


def _name_levels(ax: Axes, levels: list[str]) -> None:
    """Side by side if their words fit, or else upright, and of very many only some."""
    across = 0.85 * inches_of(ax)[0]
    room = int(across / len(levels) / 0.08)
    level = room >= max(width(word) for name in levels for word in name.split() or [""]) or room > 9
    every = 1 if level else int(0.16 * len(levels) / across) + 1
    labels = fitted(levels, room, 5) if level else fitted(levels, 18, 1)
    places = range(0, len(levels), every)
    ax.set_xticks(places, labels[::every], size="small", rotation=0 if level else 90)
    ax.set_xlim(-0.5, len(levels) - 0.5)
    add_fallbacks(ax.get_xticklabels())
    if every > 1:
        remark(ax, f"One level in {every} is named")


def draw_lines(model: Mixture, piece: Piece[Regression], along: Variable, ax: Axes) -> None:
    """With other variables, a measured response is shown as a partial residual about its line."""
    family, values, palette = piece.family, along.sample.values, colours_of(model)
    cells, matrix, labels = piece.of(values), along.matrix(), predicted(model, values, "label")
    height, banded = family.design.formula.response_name, not family.role.discrete
    if np.nanmax(np.abs(cells[:, 1] - 1)):
        height += f" / {family.role.size_name}"
    base, factors = np.zeros(len(cells)), 1 / cells[:, 1]  # from a response to its height
    means = sds = np.empty((len(along.grid), 0))
    if matrix is not None:
        each = family.distributions(piece.state, np.c_[np.ones((len(matrix), 2)), matrix])
        means, sds = (along.by_place(one).mean(axis=1) for one in (each.mean(), each.std()))
        if banded and len(along.columns) > 1:
            own, height = family.distributions(piece.state, cells), f"{height}, adjusted"
            for at, (mean, sd) in enumerate(zip(own.mean().T, own.std().T, strict=True)):
                centres, spreads = (
                    np.interp(along.cells, along.grid, a[:, at]) for a in (means, sds)
                )
                ratios = np.where(np.isfinite(sd), spreads / sd.clip(max=1e300), 1)
                factors = np.where(labels == at, ratios, factors)
                base = np.where(labels == at, centres - ratios * mean, base)
    along.label(ax, height, matrix is not None)
    x, colours, shifts = along.cells, palette[labels], np.zeros(len(palette))
    if along.levels:  # each component has its own strip at a level
        shifts = 0.7 * ((np.arange(len(palette)) + 0.5) / len(palette) - 0.5)
        x = x + shifts[labels] + np.random.default_rng(0).uniform(-0.3, 0.3, len(x)) / len(palette)
    draw_points(ax, x, base + factors * cells[:, 0], colours)
    if piece.censoring:
        _draw_censored(ax, x, base + factors * piece.intervals(values).T, colours)
    limits = ax.get_ylim()
    for mean, sd, colour, shift in zip(means.T, sds.T, palette, shifts, strict=False):
        x, band = along.grid + shift, (mean - 1.96 * sd, mean + 1.96 * sd)
        if along.levels:
            ax.plot(x, mean, "o", color=colour, mec="black", ms=7)
        else:
            ax.plot(x, mean, color=colour, lw=2)
        if banded and along.levels:
            ax.vlines(x, *band, color=colour, alpha=0.25, lw=6)
        elif banded:
            ax.fill_between(x, *band, color=colour, alpha=0.1, lw=0)
    ax.set_ylim(limits)


def _draw_censored(ax: Axes, x: Array, intervals: Array, colours: Array) -> None:
    """A triangle points from its limit to where the value lies."""
    exact, lower, upper = intervals
    with np.errstate(invalid="ignore"):
        closed = np.where(np.isfinite(upper - lower), (lower + upper) / 2, np.nan)
    for marker, ends, shown in ("v", upper, lower), ("^", lower, -upper), ("s", closed, None):
        some = np.isnan(exact) & (~np.isnan(ends) if shown is None else shown == -np.inf)
        ax.scatter(x[some], ends[some], 16, colours[some], marker=marker, alpha=0.6, lw=0)


def draw_weights(model: Mixture, along: Variable, ax: Axes) -> None:
    matrix = along.matrix()
    along.label(ax, "chance of each component", matrix is not None)
    ax.set_ylim(0, 1)
    if matrix is None:
        return
    values = np.c_[np.ones(len(matrix)), matrix]
    [weights] = model.lowered.mixing.row_weights(model.parameters, values)
    marker = "o" if along.levels or len(along.grid) < 10 else ""
    chances = along.by_place(weights.T).mean(axis=1)
    for chance, colour in zip(chances.T, colours_of(model), strict=True):
        ax.plot(along.grid, chance, color=colour, lw=0.8 if along.levels else 2, marker=marker)
