"""Pictures that check a fit: its quantiles, its certainty and its convergence."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._utils import Array
from ..data import UNKNOWN, Rows
from ..em.history import Step
from ..families.protocols import Distributed
from ..inference.replicates import simulated
from ..mixture import Mixture
from .readings import pieces, predicted
from .style import DATA, INK, colours_of, legend, remark, some_rows, tidy
from .units import cells_of, make_logarithmic, scales_of, suits_logarithms

_SIMULATIONS = 39  # so that their range is a 95% band at each quantile


def draw_quantiles(model: Mixture, rows: Rows, ax: Axes) -> None:
    """The data's quantiles against those of data simulated from the model.

    For one plain column they are of its values; otherwise of each row's surprise, −ln(density).
    Counts out of different totals are not plain: they would mostly show the totals.
    """
    sample = some_rows(rows, unweighted=True)
    rng = np.random.default_rng(0)
    [piece, *others] = pieces(model)
    wrappers = len(piece.path) - any(scales_of(piece))  # besides a transform
    plain = not others and not wrappers and isinstance(piece.family, Distributed)
    plain = plain and piece.dimension == 1
    plain = plain and (sample.values.shape[1] == 1 or not np.ptp(sample.values[:, -1]))
    count = min(len(sample), 400)
    levels = (np.arange(count) + 0.5) / count

    def quantiles(some: Rows) -> Array:
        values = some.for_kernel()[0]
        x = cells_of(piece, values, 0) if plain else -predicted(model, values, "logpdf")
        return np.quantile(x, levels, weights=some.weights_or_ones(), method="inverted_cdf")

    drawn = np.array([quantiles(simulated(model, sample, rng)) for _ in range(_SIMULATIONS)])
    expected = drawn.mean(axis=0) if model.family.role.discrete else np.median(drawn, axis=0)
    band = drawn.min(axis=0), drawn.max(axis=0)
    if plain and piece.path and suits_logarithms(cells_of(piece, sample.for_kernel()[0], 0)):
        make_logarithmic(ax, "x")
        make_logarithmic(ax, "y")
    ax.fill_between(expected, *band, color=DATA, lw=0, label="95% of simulated data")
    ax.plot(expected, expected, color="grey", lw=1)
    ax.plot(expected, quantiles(sample), ".", color=INK, ms=4, label="the data")
    name = piece.names[0] if plain else "surprise of a row, −ln(density)"
    tidy(ax, f"expected {name}", f"observed {name if plain else 'surprise of a row'}")
    ax.legend(frameon=False, loc="upper left")


def draw_uncertainty(model: Mixture, rows: Rows, ax: Axes) -> None:
    """Each component's rows, from the most certain to the least."""
    sample = some_rows(rows, unweighted=True)
    responsibilities = predicted(model, sample.for_kernel()[0], "proba")
    labels = responsibilities.argmax(axis=1)
    doubts = 1 - responsibilities.max(axis=1)
    start = 0
    if sample.labels is not None:
        known = sample.labels != UNKNOWN
        labels[known], doubts[known] = sample.labels[known], 0
    for component, colour in enumerate(colours_of(model)):
        ordered = np.sort(doubts[labels == component])
        if len(ordered):
            edges = 100 * np.arange(start, (start := start + len(ordered)) + 1) / len(doubts)
            ax.stairs(ordered, edges, fill=True, color=colour)
            ax.plot(edges[[0, -1]], [-0.012] * 2, color=colour, lw=4, solid_capstyle="butt")
    ax.set(xlim=(0, 100), ylim=(-0.025, max(0.5, 1.05 * doubts.max())))
    unit = "rows" if rows.weights is None else "weighted rows"
    remark(ax, f"{(doubts < 0.05).mean():.0%} of {unit} are at least 95% certain")
    tidy(ax, f"% of {unit}, by assigned component", "chance of belonging to another")
    legend(ax, model, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", handlelength=1)


def draw_convergence(history: Sequence[Step], ax: Axes) -> None:
    """The log-likelihood still to gain, which falls in a straight line when EM is steady."""
    left = history[-1].loglik - np.array([step.loglik for step in history])
    ax.plot([step.iteration for step in history], left, color=INK, marker=".")
    ax.set_yscale("symlog", linthresh=1e-4, linscale=0.5)
    ax.set_ylim(-2e-5, max(2 * left.max(), 1e-3))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    tidy(ax, "step", "log-likelihood still to gain")
