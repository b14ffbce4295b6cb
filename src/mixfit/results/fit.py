"""The result of a fit."""

import math
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import Array, DataError, counted, generator, probability, whole_number
from .._utils.spelling import Spelling, for_python
from ..backends import open_pass
from ..data import Column, Rows
from ..data.weights import QUESTION, SAMPLING, UNCLEAR
from ..em.history import History
from ..em.progress import Progress
from ..em.search import Maximum
from ..inference.bootstrap import Bootstrap, bootstrap
from ..inference.comparison import Comparison
from ..inference.criteria import Separation, g_squared, posteriors, separation
from ..inference.estimates import Estimates, Interval
from ..inference.information import UNDETERMINED
from ..inference.ratio import RatioTest, ratio_test
from ..inference.remarks import Remarks, of_sizes
from ..inference.summary import (
    NOTE,
    WARNING,
    Summary,
    component_names,
    estimates_table,
    where_the_rest_is,
)
from ..inference.wald import Wald
from ..inputs.base import Inputs
from ..inputs.options import FitOptions, PerRow
from ..io.writing import FilePath
from ..mixture import Mixture, Seed
from ..model.judging import count_patterns
from ..questions.cutoffs import Cutoff
from . import diagnosis

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

    from .selection import Selection

_MOST_LISTED = 200  # parameters
_MOST_INFORMED = 1000  # parameters, up to which a bootstrap also checks the information
_SAME = 1e-10  # the relative change in a log-likelihood that is not rounding
_QUICK_WORK = 2**35  # about a second, in the units of `Family.row_cost`


@dataclass(eq=False, repr=False)
class Fit:
    """A fitted model, with how it was reached.

    It refers to the data and does not copy it. Errors, plots, `icl` and `entropy` read it when
    asked, and refuse if it has been changed.

    Attributes:
        model: The fitted `Mixture`.
        loglik: Its total log-likelihood, with all constants.
        n_parameters: How many numbers were estimated.
        n_rows: The rows used; `n_missing` more had no modelled value.
        total_weight: Their number, or the sum of their weights. Sampling weights are first
            multiplied by `weight_scale`, so that they add to the number of rows.
        weight_type: "frequency", "sampling", or "unclear" if whole weights look like a survey's.
        converged: Whether the maximum was reached.
        degenerate: Whether a component has collapsed or fits a few rows by chance. Then `loglik`
            and the criteria cannot be compared with those of other fits.
        regularized: None for a maximum of the plain likelihood. Otherwise, a sentence that says
            which prior was used, and why.
        rounding_gain: What `loglik` may owe to components that are as narrow as the data's
            rounding. The criteria leave it out. It is 0 unless the fit is regularised or a column
            hardly varies.
        n_iter: The steps taken.
        history: Each `Step`, from the start.
        maxima: Each distinct `Maximum` that the search found, best first.
        warnings: The text of each `FitWarning`.
        selection: The `Selection` that chose it, if one did.
    """

    _inputs: Inputs
    _options: FitOptions
    history: History
    loglik: float
    n_parameters: int
    converged: bool
    degenerate: bool
    maxima: list[Maximum]
    warnings: list[str]
    regularized: str | None
    rounding_gain: float
    selection: "Selection | None" = None

    def __post_init__(self) -> None:
        inputs = self._inputs
        self.model: Mixture = self.history[-1].model
        self.n_iter: int = self.history[-1].iteration
        self.n_rows, self.n_missing = inputs.n_rows, inputs.n_empty
        self.weight_type, self.weight_scale = inputs.weight_type, inputs.weight_scale
        self.total_weight = inputs.rows.total_weight
        self._checksum = _checksum(inputs.rows)

    def _unchanged(self) -> Inputs:
        """The data, if it still gives the same likelihood and has its rows in the same order."""
        inputs, n_jobs, device = self._inputs, self._options.n_jobs, self._options.device
        with open_pass(inputs.family, inputs.for_one_pass, n_jobs, device) as passes:
            loglik = passes.precise().e_step(self.model.parameters).loglik[0]
        same = abs(loglik - self.loglik) <= _SAME * (abs(self.loglik) + self.total_weight)
        if not same or _checksum(inputs.rows) != self._checksum:
            raise DataError("the data has been changed since the fit: fit it again, or fit a copy")
        return inputs

    @property
    def missing_cells(self) -> dict[Column, dict[str, int]]:
        """For each column that has any, how many cells were missing by spelling; "" is a blank."""
        return {key: dict(counts) for key, counts in self._inputs.taken.missing.items()}

    def _require_weight_type(self, wanted: str) -> None:
        if self.weight_type == UNCLEAR:
            raise DataError(f"{wanted} cannot be worked out yet: {QUESTION}")

    @property
    def _deviance(self) -> float:
        self._require_weight_type("criteria")
        return -2 * (self.loglik - self.rounding_gain)

    @property
    def aic(self) -> float:
        """2 p − 2 loglik. Smaller is better."""
        return 2 * self.n_parameters + self._deviance

    @property
    def bic(self) -> float:
        """p ln n − 2 loglik, where n is the rows' total weight. Smaller is better."""
        return self.n_parameters * math.log(self.total_weight) + self._deviance

    @cached_property
    def _separation(self) -> Separation:
        with open_pass(self.model.family, self._unchanged().for_passes) as passes:
            return separation(passes, self.model.parameters)

    @property
    def icl(self) -> float:
        """BIC − 2 Σ ln(the probability of each row's likeliest component). Smaller is better."""
        return self.bic + 2 * self._separation.assignment_loss

    @property
    def entropy(self) -> float:
        """How cleanly the components separate the rows, from 0 (not at all) to 1 (perfectly)."""
        return self._separation.entropy

    @property
    def smallest_group(self) -> float:
        """The rows, or the weight, that the smallest component accounts for."""
        return float(self.model.weights.min() * self.total_weight)

    @cached_property
    def g_squared(self) -> float | None:
        """For categorical items, the likelihood-ratio statistic against the full table.

        It is worked out from the rows that answer every item. None for other families.
        """
        if not self.model.family.role.itemised or self._inputs.for_passes.is_sample:
            return None
        self._require_weight_type("G²")
        return g_squared(self.model, self._unchanged().for_passes)

    @property
    def degrees_of_freedom(self) -> int | None:
        """Those of `g_squared`: the table's cells, less one, less the parameters."""
        if not self.model.family.role.itemised:
            return None
        cells = count_patterns(self.model.lowered, self.model.parameters, self._inputs.summary)
        return cells and cells - 1 - self.n_parameters

    @property
    def uncertainty(self) -> Array:
        """For each of the data's rows, the probability that its likeliest component is wrong.

        It is 0 for a labelled row, and NaN for one that was left out.
        """
        largest = self._for_each_row(np.max, "uncertainty, unlike model.uncertainty(data),")
        empty, uncertainty = self._inputs.empty, np.full(self.n_rows + self.n_missing, np.nan)
        uncertainty[slice(None) if empty is None else ~empty] = 1 - largest
        return uncertainty

    def _for_each_row(self, reduce: Callable[..., Array], purpose: str) -> Array:
        """One number made of each row's responsibilities."""
        inputs = self._unchanged()
        inputs.require_rows(purpose)
        with open_pass(self.model.family, inputs.rows) as passes:
            blocks = posteriors(passes, self.model.parameters)
            return np.concatenate([reduce(block, axis=1) for _, block in blocks])

    def classification(self) -> "pd.DataFrame":
        """For the rows assigned to each component: how many, and their mean probabilities."""
        import pandas as pd

        sums = self._separation.sums
        names = pd.Index(component_names(self.model), name="assigned")
        with np.errstate(invalid="ignore"):
            frame = pd.DataFrame(sums / sums.sum(axis=1, keepdims=True), names, list(names))
        frame.insert(0, "rows", sums.sum(axis=1).round(6), allow_duplicates=True)
        return frame

    def compare(self, known: PerRow) -> Comparison:
        """The rows' likeliest components against groups known otherwise: a column, or an array."""
        found = self._for_each_row(np.argmax, "a comparison with known groups")
        return Comparison.of(self.model, found, self._inputs, known)

    # How sure the estimates are.

    @cached_property
    def _wald(self) -> Wald:
        self._require_weight_type("errors")
        return Wald(self.model, self._unchanged(), self._options, self.converged, self.degenerate)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_wald"}

    def tabulated(self, level: float = 0.95) -> Estimates:
        """`estimates` as plain values, with the remarks and notes that `summary` shows."""
        return self._wald.estimates(level)

    def estimates(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each estimate: `parameter`, `component`, `estimate`, `se`, `lower`, `upper`.

        Errors come from the observed information. They are NaN for what is fixed, at a boundary
        or undetermined, and `summary` says which.
        """
        return self.tabulated(level).frame()

    def vcov(self) -> "pd.DataFrame":
        """The covariance of the `estimates`, in their order, by parameter and component."""
        return self._wald.vcov()

    def interval(self, function: Callable[[Mixture], "ArrayLike"], level: float = 0.95) -> Interval:
        """For any smooth number or array that `function` makes of a model, by the delta method."""
        return self._wald.interval(function, level)

    def cutoff(self, *, level: float = 0.95, **which: Any) -> Cutoff:
        """`Mixture.cutoff`, whose arguments it takes, with the value's error and interval."""
        return self._wald.cutoff(which, level)

    def bootstrap(
        self,
        n: int = 999,
        *,
        parametric: bool = False,
        seed: Seed = 0,
        progress: bool | None = None,
    ) -> Bootstrap:
        """Fit the model again to n replicates of the data, on all cores.

        Args:
            parametric: Simulate each from the model, with the data's trials, covariates and
                missing values. Otherwise draw the data's rows with replacement.
        """
        self._require_weight_type("the bootstrap")
        with Progress(progress, n := whole_number("n", n, least=2)) as bar:
            fitted = self.model, self._unchanged(), self._options
            result = bootstrap(*fitted, n, bool(parametric), generator(seed), bar)
        if self.n_parameters <= _MOST_INFORMED:
            result.remarks = self.tabulated().remarks
            if UNDETERMINED in result.remarks:
                result.warnings.append(
                    "Some estimates are undetermined, so their intervals mean nothing."
                )
        diagnosis.emit(result.warnings)
        return result

    def test_k(self, n: int = 199, *, seed: Seed = 0, progress: bool | None = None) -> RatioTest:
        """Test this number of components against one more, with n replicates simulated from it."""
        if self.degenerate:
            raise DataError("the fit is degenerate, so its likelihood cannot be tested")
        self._require_weight_type("the test")
        with Progress(progress, n := whole_number("n", n, least=2)) as bar:
            return ratio_test(self.model, self._unchanged(), self._options, n, generator(seed), bar)

    # Tables and pictures.

    def summary(self, level: float = 0.95, *, errors: bool | None = None) -> Summary:
        """The estimates as a table that prints in a terminal or a notebook.

        It has standard errors and intervals unless they would take seconds or fill many screens.
        `errors` overrules that.
        """
        return self._summary(level, errors, self._remarks(for_python))

    def _doubts(self) -> list[str]:
        """Its warnings, and what else a reader of its numbers should be warned of."""
        doubts = list(self.warnings)
        if not self.degenerate and not self._options.takes_no_step:
            doubts += of_sizes(self.model, self._inputs)
        return doubts

    def _remarks(self, spell: Spelling, others: Iterable[str] = ()) -> Remarks:
        return Remarks.of(self._inputs, [*self._doubts(), *others], spell)

    def _summary(self, level: float, errors: bool | None, remarks: Remarks) -> Summary:
        plain = self._estimates(level, errors)
        warnings = [WARNING + warning for warning in remarks.warnings]
        above = [*warnings, *plain.above, *remarks.telling_reasons, *self._inputs.taken.sentences()]
        below = [*plain.below, *where_the_rest_is(plain.table)]
        return replace(plain, above=above, below=below + [NOTE + note for note in remarks.notes])

    def _estimates(self, level: float, errors: bool | None, whole: bool = False) -> Summary:
        """The summary without its remarks."""
        level, model = probability("level", level), self.model
        rows = counted(self.n_rows, "row")
        clear = self.weight_type != UNCLEAR
        if self.weight_type == SAMPLING:
            rows += " with sampling weights"
        elif abs(self.total_weight - self.n_rows) > 1e-9 * self.n_rows:
            rows += f" of total weight {self.total_weight:,.10g}"
        state = "converged in " if self.converged else "stopped after "
        state += counted(self.n_iter, "step")
        criterion = f", BIC {self.bic:,.2f}" if clear else ""
        above = [
            f"{counted(model.k, 'component')}, {model.family.label()}; {rows}",
            f"log-likelihood {self.loglik:,.3f}, {counted(self.n_parameters, 'parameter')}"
            f"{criterion}; {'as given' if self._options.takes_no_step else state}",
        ]
        if self.regularized:
            above.append(self.regularized)
        if clear and self.g_squared is not None:
            freedom = self.degrees_of_freedom or 0
            shown = f"{freedom:,}" if freedom < 1e9 else "over a billion"
            above.append(f"G² {self.g_squared:,.3f} on {shown} degrees of freedom")
        below = []
        if not clear:
            below.append(for_python(f"There are no errors or criteria yet: {QUESTION}."))
        elif errors is None and not (errors := self.errors_are_quick):
            below.append("For standard errors, ask for summary(errors=True).")
        if not errors:
            return Summary(above, estimates_table(model), below)
        estimates = self.tabulated(level)
        table = estimates_table(model) if self._wald.notes else estimates.table(level, whole)
        return Summary(above, table, estimates.notes + below)

    @property
    def errors_are_quick(self) -> bool:
        """Whether standard errors take about a second at most, and fit on a few screens."""
        passes, rows = 2 * self.n_parameters + 20, self._inputs.for_passes
        count = self.n_rows if rows.is_sample else len(rows)
        work = passes * count * self.model.lowered.row_cost(self.model.parameters)
        return self.n_parameters <= _MOST_LISTED and (work < _QUICK_WORK or "_wald" in vars(self))

    def __repr__(self) -> str:
        return str(self.summary(errors=False))

    def _repr_html_(self) -> str:
        return self.summary(errors=False)._repr_html_()

    @property
    def _rows(self) -> Rows:
        from ..plots import rows_of

        return rows_of(self._unchanged())

    def _intervals(self, wanted: bool) -> Callable[..., Interval] | None:
        return self.interval if wanted and self.weight_type != UNCLEAR else None

    def plot(
        self,
        path: FilePath | None = None,
        *,
        ax: "Axes | None" = None,
        cutoff: Cutoff | float | None = None,
    ) -> "Figure":
        """The data with the fitted components, and any `cutoff`. With `path`, also save it."""
        from ..plots import plot_model

        if not isinstance(cutoff, Cutoff | None):
            cutoff = self.model.cutoff(value=cutoff)
        intervals = self._intervals(self.errors_are_quick)
        return plot_model(self.model, self._rows, path, ax, cutoff=cutoff, intervals=intervals)

    def plot_profile(self, path: FilePath | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Each component as a line through the items and measurements, with 95% intervals."""
        from ..plots import plot_profile

        intervals = self._intervals(self.n_parameters <= _MOST_INFORMED)
        return plot_profile(self.model, self._rows, path, ax, intervals)

    def plot_qq(self, path: FilePath | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The data's quantiles against the model's, with the band in which they should lie."""
        from ..plots import checks, on_axes

        return on_axes(partial(checks.draw_quantiles, self.model, self._rows), path, ax)

    def plot_uncertainty(
        self, path: FilePath | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """How sure the assignment of each component's rows is."""
        from ..plots import checks, on_axes

        return on_axes(partial(checks.draw_uncertainty, self.model, self._rows), path, ax)

    def plot_convergence(
        self, path: FilePath | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """The log-likelihood still to gain at each step."""
        from ..plots import checks, on_axes

        return on_axes(partial(checks.draw_convergence, self.history), path, ax)

    def plot_history(
        self, path: FilePath | None = None, *, truth: Mixture | None = None
    ) -> "Figure":
        """The fitted model beside the traces of how it converged, and the `truth` if known."""
        from ..plots import plot_history

        return plot_history(self.history, self._rows, truth, path)

    def animate(self, path: FilePath, *, truth: Mixture | None = None) -> None:
        """Write `plot_history`, step by step, as a GIF."""
        from ..plots import save_animation

        save_animation(self.history, self._rows, truth, path)

    def report(
        self,
        path: FilePath,
        *answers: Bootstrap | RatioTest | Comparison | Cutoff,
        command: str | None = None,
        errors: bool | None = None,
    ) -> None:
        """Write one HTML file that explains the fit, and needs no network.

        Args:
            *answers: Results of `bootstrap`, `test_k`, `compare` or `cutoff` to include.
            command: What reproduces it; by default, the call that made it. If it is a `mixfit`
                command, the page's remedies are flags.
            errors: As for `summary`.
        """
        from ..report import Subject, write_report

        doubts = self._doubts()
        if not (self.converged or self.degenerate or self._options.takes_no_step):
            doubts.append(diagnosis.unconverged(self._options.settings, self.n_iter))
        if self.selection:
            doubts += [*self.selection.warnings, *self.selection.advice]
        fitted = self._unchanged(), self._options, self.history, self._estimates(0.95, errors, True)
        judged = self.entropy, doubts, bool(self.regularized), self.selection
        intervals = self._intervals(self.errors_are_quick if errors is None else errors)
        write_report(Subject(*fitted, *judged, answers, command, intervals), path)


def _checksum(rows: Rows) -> int:
    """A checksum of a few rows, evenly spread."""
    return zlib.crc32(rows[:: len(rows) // 64 + 1].for_kernel()[0].tobytes())
