"""The report's pictures, each encoded to stand inside the page."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ..data import Rows
from ..em.history import Step
from ..mixture import Mixture
from ..plots import checks
from ..plots.frames import frames
from ..plots.model import draw_panel, is_paired, not_shown, panels, plot_model
from ..plots.replay import Redrawn
from ..plots.sections import Intervals
from ..plots.style import new_figure
from ..questions.cutoffs import Cutoff

_SIZE, _DPI = (5.6, 3.9), 120
_MOST_PANELS, _MOST_FRAMES = 6, 12
_VISIBLE = 1e-3  # the share of pixels that must change for a step to be seen


class Picture(NamedTuple):
    source: str
    caption: str


def _encoded(save: Callable[[io.BytesIO], object]) -> str:
    save(buffer := io.BytesIO())
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _picture(figure: Figure, caption: str) -> Picture:
    save = partial(figure.savefig, format="png", dpi=_DPI, metadata={"Software": None})
    return Picture(_encoded(save), caption)


def drawn(draw: Callable[[Axes], object], caption: str) -> Picture:
    figure = new_figure(_SIZE, shown=False)
    draw(figure.subplots())
    return _picture(figure, caption)


def of_model(
    model: Mixture, rows: Rows, cutoff: Cutoff | None, intervals: Intervals | None
) -> Iterator[Picture]:
    if is_paired(model):
        yield _picture(plot_model(model, rows, None, None, shown=False), "Each pair of columns.")
        return
    every = list(panels(model, rows, cutoff, intervals))
    some = [panel for place, panel in enumerate(every) if panel.height or place < _MOST_PANELS]
    for panel in some:
        note = not_shown(some, every) if panel is some[-1] else ""
        more = f" These are {note}." if note else ""
        yield drawn(partial(draw_panel, model, panel), panel.caption + more)


def of_checks(model: Mixture, rows: Rows) -> list[Picture]:
    caption = (
        "The dots are the data, in order of size. The grey band is where 95% of data simulated "
        "from the model lies. If the model suits the data, nearly all the dots lie in it."
    )
    found = [drawn(partial(checks.draw_quantiles, model, rows), caption)]
    if len(model.weights) > 1:
        caption = "A tall bar is a row that could as well belong to another group."
        found.append(drawn(partial(checks.draw_uncertainty, model, rows), caption))
    return found


def of_steps(history: Sequence[Step], rows: Rows, penalised: bool) -> list[Picture]:
    """The steps that look different, if any do. Under a prior, theirs is not the likelihood."""
    if len(history) < 2:
        return []
    figure = new_figure(_SIZE, shown=False)
    figure.set_dpi(100)
    view = Redrawn(figure.subplots(), rows)

    def show(steps: Sequence[Step], rescale: bool) -> None:
        view.show(steps[-1].model, rescale)

    kept: list[tuple[Step, Image.Image]] = []
    for step, image in reversed(list(frames(figure, show, history, _MOST_FRAMES))):
        if not kept or np.mean(np.array(image) != np.array(kept[0][1])) > _VISIBLE:
            kept.insert(0, (step, image))
    return [
        Picture(
            _encoded(partial(image.save, format="png", compress_level=3)),
            f"Step {step.iteration}"
            + ("" if penalised else f": log-likelihood {step.loglik:,.3f}"),
        )
        for step, image in (kept if kept[1:] else ())
    ]
