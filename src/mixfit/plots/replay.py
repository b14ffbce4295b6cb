"""EM step by step for any model: its first picture, redrawn, beside its traces."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._utils import Array, DataError
from ..data import Rows
from ..em.history import Step
from ..mixture import Mixture
from .model import Panel, panels
from .readings import has_ellipses, pieces
from .scatter import Scatter
from .style import INK, colours_of, figure_of, legend, some_rows, tidy


class Redrawn:
    """One panel of a model, which keeps its axes while the model changes."""

    def __init__(self, ax: Axes, rows: Rows) -> None:
        self.ax = ax
        self._rows = some_rows(rows)

    def show(self, model: Mixture, rescale: bool) -> Panel:
        ax = self.ax
        limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.texts]:
            artist.remove()
        ax.relim()
        ax.autoscale()
        panel = next(panels(model, self._rows))
        panel.draw(ax)
        if not rescale:
            ax.set(**limits)
        return panel


class Traces:
    """The log-likelihood by step on the first axes, and on each other a quantity by component."""

    def __init__(
        self,
        axes: Sequence[Axes],
        model: Mixture,
        names: Sequence[str],
        traced: Callable[[Mixture], Array],
    ) -> None:
        self._axes, self._traced = axes, traced
        for ax, name in zip(axes, ["log-likelihood", *names], strict=True):
            tidy(ax, "step", name)
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes[0].ticklabel_format(axis="y", useOffset=False)
        self._lines = [
            ax.plot([], color=colour, marker="o", markevery=[-1])[0]
            for ax in axes
            for colour in ([INK] if ax is axes[0] else colours_of(model))
        ]

    def show(self, steps: Sequence[Step], rescale: bool) -> None:
        last, iterations = steps[-1], [step.iteration for step in steps]
        title = f"step {last.iteration}    log-likelihood {last.loglik:,.3f}"
        figure_of(self._axes[0]).suptitle(title)
        traces = [np.r_[step.loglik, self._traced(step.model).ravel()] for step in steps]
        for line, trace in zip(self._lines, np.transpose(traces), strict=True):
            line.set_data(iterations, trace)
        for ax in self._axes if rescale else ():
            ax.relim()
            ax.autoscale_view()
            ax.set_xlim(np.array([-0.03, 1.03]) * max(last.iteration, 5))


class Replay:
    def __init__(self, figure: Figure, model: Mixture, rows: Rows, truth: Mixture | None) -> None:
        grid = figure.add_gridspec(2, 2, width_ratios=[3, 2])
        self.figure = figure
        self._main = Redrawn(figure.add_subplot(grid[:, 0]), rows)
        axes = [figure.add_subplot(grid[row, 1]) for row in (0, 1)]
        self._traces = Traces(axes, model, ["weight"], lambda model: model.weights)
        keys = list(filter(None, [self._main.show(model, rescale=True).key]))
        self._true = np.empty((0, 2, 0))
        if truth is not None:
            if not has_ellipses(pieces(model)[0]):
                raise DataError("truth is drawn only for one column, or for Gaussian components")
            scatter = Scatter(model, rows, 0)
            self._true = scatter.ellipses(truth, *scatter.view()[1:3])
            keys.append((Line2D([], [], ls="--", color=INK, lw=1.2), "true"))
        legend(figure, model, keys, loc="outside lower center", ncols=8)

    def show(self, steps: Sequence[Step], rescale: bool = True) -> None:
        """Draw the last of `steps`, and the traces of them all."""
        self._main.show(steps[-1].model, rescale)
        for ellipse in self._true:
            self._main.ax.plot(*ellipse, "--", color=INK, lw=1.2)
        self._traces.show(steps, rescale)
