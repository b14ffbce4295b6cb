"""The result of a fit."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .em.search import Maximum
from .errors import counted
from .files import FilePath
from .history import History
from .inference.criteria import Separation, g_squared, separation
from .inputs import Inputs
from .mixture import Mixture
from .passes import open_pass
from .summary import Summary, estimates_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit:
    """A fitted model, with how it was reached.

    It refers to the data and does not copy it: plots, `icl` and `entropy` read it when asked.

    Attributes:
        model: The fitted `Mixture`.
        loglik: Its total log-likelihood, with all constants.
        n_parameters: How many numbers were estimated.
        n_rows: The rows used; `n_missing` more had no modelled value.
        converged: Whether the maximum was reached.
        degenerate: Whether a component has collapsed or fits a few rows by chance. Then `loglik`
            and the criteria cannot be compared with those of other fits.
        n_iter: The steps taken.
        history: Each `Step`, from the start.
        maxima: Each distinct `Maximum` that the search found, best first.
        warnings: The text of each `FitWarning`.
    """

    def __init__(
        self,
        inputs: Inputs,
        history: History,
        loglik: float,
        n_parameters: int,
        converged: bool,
        degenerate: bool,
        maxima: Sequence[Maximum],
        warnings: list[str],
    ) -> None:
        self._inputs, self.history = inputs, history
        self.model: Mixture = history[-1].model
        self.loglik = loglik
        self.n_iter: int = history[-1].iteration
        self.n_rows, self.n_missing = len(inputs.rows), inputs.n_empty
        self.n_parameters, self.converged, self.degenerate = n_parameters, converged, degenerate
        self.maxima, self.warnings = list(maxima), warnings

    @property
    def aic(self) -> float:
        """2 p − 2 loglik. Smaller is better."""
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """p ln n − 2 loglik, where n is the rows' total weight. Smaller is better."""
        return self.n_parameters * math.log(self._inputs.rows.total_weight) - 2 * self.loglik

    @cached_property
    def _separation(self) -> Separation:
        with open_pass(self.model.family, self._inputs.for_passes) as passes:
            return separation(passes, self.model.parameters)

    @property
    def icl(self) -> float:
        """BIC − 2 Σ ln(the probability of each row's likeliest component). Smaller is better."""
        return self.bic + 2 * self._separation.doubt

    @property
    def entropy(self) -> float:
        """How cleanly the components separate the rows, from 0 (not at all) to 1 (perfectly)."""
        return self._separation.entropy

    @property
    def smallest_group(self) -> float:
        """The rows, or the weight, that the smallest component accounts for."""
        return float(self.model.weights.min() * self._inputs.rows.total_weight)

    @cached_property
    def g_squared(self) -> float | None:
        """For categorical items, the likelihood-ratio statistic against the full table.

        It is worked out from the rows that answer every item. None for other families.
        """
        rows = self._inputs.for_passes
        return g_squared(self.model, rows) if self.model.family.itemised else None

    @property
    def degrees_of_freedom(self) -> int | None:
        """Those of `g_squared`: the table's cells, less one, less the parameters."""
        family = self.model.family
        cells = (
            family.patterns(self.model.parameters, self._inputs.profile)
            if family.itemised
            else None
        )
        return cells and cells - 1 - self.n_parameters

    def summary(self) -> Summary:
        """The estimates as a table that prints in a terminal or a notebook."""
        model = self.model
        rows = counted(self.n_rows, "row")
        if self._inputs.rows.weights is not None:
            rows += f" of total weight {self._inputs.rows.total_weight:,.10g}"
        state = "converged in" if self.converged else "stopped after"
        above = [
            f"{counted(model.k, 'component')}, {model.family.label()}; {rows}",
            f"log-likelihood {self.loglik:,.3f}, {counted(self.n_parameters, 'parameter')}, "
            f"BIC {self.bic:,.2f}; {state} {counted(self.n_iter, 'step')}",
        ]
        if self.g_squared is not None:
            freedom = self.degrees_of_freedom or 0
            shown = f"{freedom:,}" if freedom < 1e9 else "over a billion"
            above.append(f"G² {self.g_squared:,.3f} on {shown} degrees of freedom")
        above += self._inputs.chosen
        return Summary(above, estimates_table(model), [f"Warning: {w}" for w in self.warnings])

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def plot(self, path: FilePath | None = None, *, ax: Any = None) -> "Figure":
        """The data with the fitted components. With `path`, also save the picture."""
        from .plots import plot_model

        return plot_model(self.model, self._inputs.rows.on_host(), path, ax)

    def plot_history(
        self, path: FilePath | None = None, *, truth: Mixture | None = None
    ) -> "Figure":
        """Six panels that show how a fit to one column converged, beside the `truth` if known."""
        from .plots import plot_history

        return plot_history(self.history, self._inputs.rows.on_host(), truth, path)

    def animate(self, path: FilePath, *, truth: Mixture | None = None) -> None:
        """Write `plot_history`, step by step, as a GIF."""
        from .plots import save_animation

        save_animation(self.history, self._inputs.rows.on_host(), truth, path)
