"""EM step by step: as a still, as a GIF, and live."""

import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._utils import Array, DataError
from ..data import Rows
from ..em.history import Step
from ..em.progress import in_notebook
from ..families.pieces import require_fitting
from ..families.protocols import Distributed
from ..inputs.options import DataOptions
from ..inputs.reading import read_inputs
from ..io.writing import FilePath, replacing
from ..mixture import Mixture
from .fitted import rows_of
from .frames import frames
from .histograms import histogram_of
from .readings import pieces, predicted
from .replay import Replay, Traces
from .style import INK, colours_of, legend, new_figure, save, some_values, tidy
from .units import make_logarithmic, scales_of

_SIZE, _MOST_FRAMES, _FRAME_MS = (12, 6.8), 60, 120


class Panels:
    """The data and the fitted density, the responsibilities, and a trace of each parameter."""

    def __init__(self, figure: Figure, model: Mixture, rows: Rows, truth: Mixture | None) -> None:
        histogram = histogram_of(model, rows, 0, 0)
        self.figure = figure
        self._histogram = histogram
        self._truth = truth
        names = _traced_names(model)
        self._values = some_values(rows)

        halves = figure.add_gridspec(2)
        top, bottom = (figure.add_subfigure(halves[row]) for row in (0, 1))
        self._density, by_row, loglik_ax = top.subplots(1, 3)
        trace_axes = bottom.subplots(1, len(names))
        self._traces = Traces([loglik_ax, *trace_axes], model, names, _traced)
        palette, marker = colours_of(model), histogram.marker
        histogram.draw(self._density)
        if histogram.scale == "log":
            make_logarithmic(by_row, "x")
        self._curves = [self._density.plot([], color=c, marker=marker)[0] for c in palette]
        [self._total] = self._density.plot([], color=INK, lw=2, marker=marker)
        places = histogram.place(self._values)
        self._dots = [by_row.plot(places, 0 * places, ".", color=c, ms=4)[0] for c in palette]
        by_row.set_ylim(-0.04, 1.04)
        tidy(by_row, histogram.labels[0], "responsibility")

        others = [(self._total, "fitted")]
        self._true_lines = []
        self._highest = histogram.heights.max()
        if truth is not None:
            x, heights = histogram.curves(truth)
            self._density.plot(x, heights.sum(axis=1), "--", color=INK, lw=1.2)
            others.append((Line2D([], [], ls="--", color=INK, lw=1.2), "true"))
            if _traced_names(truth) != names and any(scales_of(pieces(model)[0])):
                raise DataError(f"truth must have the same transform as {model.family!r}")
            self._true_lines = [
                [ax.axhline(value, ls="--", lw=1.2) for value in true]
                for ax, true in zip(trace_axes, _traced(truth), strict=True)
            ]
        legend(figure, model, others, loc="outside lower center", ncols=8)

    def show(self, steps: Sequence[Step], rescale: bool = True) -> None:
        """Draw the last of `steps`, and the traces of them all."""
        model = steps[-1].model
        self._traces.show(steps, rescale)
        x, heights = self._histogram.curves(model)
        self._total.set_data(x, heights.sum(axis=1))
        for component, responsibilities in enumerate(predicted(model, self._values, "proba").T):
            self._curves[component].set_data(x, heights[:, component])
            self._dots[component].set_ydata(responsibilities)
        if rescale:
            top = np.clip(heights.sum(axis=1).max(), self._highest, 2 * self._highest)
            self._density.set(
                xlim=(x[0], x[-1]) if x[0] < self._histogram.edges[0] else None,
                ylim=(0, 1.08 * top),
            )
            self._match_truth(model)

    def _match_truth(self, model: Mixture) -> None:
        """Give each true component the colour of the fitted one that is nearest, one to one."""
        if self._truth is None:
            return
        from scipy.optimize import linear_sum_assignment

        differences = _traced(self._truth)[1:, :, None] - _traced(model)[1:, None, :]
        costs = np.nan_to_num(differences**2, nan=1e30).sum(axis=0)
        matches = dict(zip(*linear_sum_assignment(costs), strict=True))
        for lines in self._true_lines:
            for true, line in enumerate(lines):
                line.set_color(colours_of(model)[matches[true]] if true in matches else "grey")


def _traced_names(model: Mixture) -> list[str]:
    """A quantity that is on a transformed scale says which."""
    [scale] = scales_of(piece := pieces(model)[0])
    plain = (piece.family.role.labels(1)[0], "")
    return [
        f"{q.name} of {q.labels[0].partition('(')[0]}"
        if scale and q.labels[0] not in plain
        else q.name
        for q in model.lowered.quantities(model.parameters)
    ]


def _traced(model: Mixture) -> Array:
    """Each quantity in each component. An extra one has only its weight."""
    each = (quantity.values.ravel() for quantity in model.lowered.quantities(model.parameters))
    return np.array([np.r_[values, [np.nan] * model.k][: len(model.weights)] for values in each])


def _view(shown: bool, model: Mixture, rows: Rows, truth: Mixture | None) -> Panels | Replay:
    """Every trace for one column; for anything else, the model's own picture."""
    if truth is not None:
        if not isinstance(truth, Mixture) or type(truth.family) is not type(model.family):
            raise DataError(f"truth must be a Mixture of the family {model.family!r}")
        require_fitting(truth.family, truth.parameters, rows.values[:2])
    [piece, *others] = pieces(model)
    plain = not others and not model.lowered.mixing.by_row and piece.dimension == 1
    if not plain or not isinstance(piece.family, Distributed):
        return Replay(new_figure((10.5, 5.4), shown), model, rows, truth)
    return Panels(new_figure(_SIZE, shown), model, rows, truth)


def plot_history(
    history: Sequence[Step], rows: Rows, truth: Mixture | None, path: FilePath | None
) -> Figure:
    panels = _view(path is None, history[0].model, rows, truth)
    panels.show(history)
    return save(panels.figure, path)


def save_animation(
    history: Sequence[Step], rows: Rows, truth: Mixture | None, path: FilePath
) -> None:
    if Path(path).suffix.lower() != ".gif":
        raise DataError(f"an animation is a GIF, so its name must end in .gif: {path}")
    view = _view(False, history[0].model, rows, truth)
    view.figure.set_dpi(80)
    with replacing(path) as draft:
        first, *rest = (image for _, image in frames(view.figure, view.show, history, _MOST_FRAMES))
        durations = [_FRAME_MS] * len(rest) + [2500]
        first.save(draft, save_all=True, append_images=rest, duration=durations, loop=0)


def has_screen() -> bool:
    """Whether a live picture has a notebook or a window to appear in."""
    import matplotlib
    from matplotlib.backends import backend_registry

    return (
        in_notebook() or backend_registry.resolve_backend(matplotlib.get_backend())[1] is not None
    )


class Live:
    """A callback for `fit` that redraws the panels at each step. See `mixfit.watch`."""

    def __init__(self, data: Any, truth: Mixture | None, sample_weight: Any, pause: float) -> None:
        if not has_screen():
            raise DataError("there is no screen to draw on; write a GIF with fit.animate('em.gif')")
        self._data = data
        self._truth = truth
        self._weights = sample_weight
        self._pause = pause
        self._steps: list[Step] = []
        self._display: Any = None

    def __call__(self, step: Step) -> None:
        if step.iteration == 0:
            given = DataOptions(sample_weight=self._weights, start=step.model)
            rows = rows_of(read_inputs(self._data, given))
            self._panels = _view(not in_notebook(), step.model, rows, self._truth)
            self._steps = []
            self.figure = self._panels.figure
        self._steps.append(step)
        self._panels.show(self._steps)
        (self._in_cell if in_notebook() else self._in_window)(first=step.iteration == 0)

    def _in_cell(self, first: bool) -> None:
        from IPython import display

        picture = io.BytesIO()
        self.figure.savefig(picture, format="png", dpi=80)
        image = display.Image(picture.getvalue())
        if first:
            self._display = display.display(image, display_id=True)
        elif self._display:
            self._display.update(image)
        time.sleep(self._pause)

    def _in_window(self, first: bool) -> None:
        import matplotlib.pyplot as plt

        if first:
            self.figure.show()
        if plt.fignum_exists(self.figure.number):  # closing the window lets the fit run on
            self.figure.canvas.draw_idle()
            self.figure.canvas.start_event_loop(max(self._pause, 0.001))
