"""A figure's history as images."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..em.history import Step


def frames(
    figure: Figure, show: Callable[[Sequence[Step], bool], None], history: Sequence[Step], most: int
) -> Iterator[tuple[Step, Image.Image]]:
    """The end fixes the scales, the layout and the palette for every frame."""
    canvas = FigureCanvasAgg(figure)

    def image(length: int, rescale: bool) -> Image.Image:
        show(history[:length], rescale)
        canvas.draw()
        return Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB")

    palette = image(len(history), True).quantize(method=Image.Quantize.MAXCOVERAGE)
    figure.set_layout_engine("none")
    # Early steps change the most, so they get more of the frames.
    spread = np.maximum(np.geomspace(1, len(history), most).round(), np.arange(1, most + 1))
    for length in np.unique(spread.clip(max=len(history))).astype(int).tolist():
        frame = image(length, False).quantize(palette=palette, dither=Image.Dither.NONE)
        yield history[length - 1], frame
