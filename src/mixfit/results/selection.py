"""The result of `select`."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .._utils import counted, listed
from ..families.options import variant
from ..families.pieces import leaves
from ..inference.summary import WARNING, Summarized, Summary
from ..io.writing import FilePath
from .fit import Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CRITERIA = {"bic": "BIC", "icl": "ICL", "aic": "AIC", "heldout": "held-out log-likelihood"}

_SHOWN = 8
_CLEAR = 6
_LEADS = {2: "a near tie", _CLEAR: "a modest lead", 10: "a clear lead"}  # for a lead below so much


class Entry(NamedTuple):
    """A candidate's fit, and its held-out log-likelihood if that was measured."""

    fit: Fit
    heldout: float | None
    screened: bool = False  # whether it had only a short search

    def value(self, criterion: str) -> float:
        return getattr(self if criterion == "heldout" else self.fit, criterion)

    def loss(self, criterion: str) -> float:
        """The criterion as −2 × a log-likelihood, so that smaller is better."""
        return self.value(criterion) * (-2 if criterion == "heldout" else 1)

    def rank(self, criterion: str) -> tuple[bool, float]:
        return self.fit.degenerate, round(self.loss(criterion), 6)  # of equals, the first wins

    def cells(self, criterion: str, shared: Collection[str]) -> list[str]:
        """Its line in the summary, without the parts that are `shared` by all the candidates."""
        fit, model = self.fit, self.fit.model
        marks = {
            "degenerate": fit.degenerate,
            "regularised": fit.regularized,
            "screened": self.screened,
        }
        remarks = ", ".join(mark for mark, holds in marks.items() if holds)
        parts = model.family.label().split(" × ")
        named = [part for part in parts if part not in shared] or parts[:1]
        return [
            " × ".join([*named, "..."] if named != parts else parts)
            + (f" ({remarks})" if remarks else ""),
            str(model.k),
            f"{fit.loglik:,.2f}",
            f"{fit.n_parameters:,}",
            f"{self.value(criterion):,.2f}",
            f"{fit.entropy:.2f}" if len(model.weights) > 1 else "-",
            f"{fit.smallest_group:,.0f}",
        ]


class Selection(Summarized):
    """Rival fits, ranked. Degenerate ones come last, and win only if there is no other.

    Attributes:
        best: The chosen `Fit`.
        fits: Every candidate's `Fit`, in the order of `table`.
        criterion: What they are ranked by.
        warnings: What is doubtful about the choice. The best fit has its own.
        advice: Other models or criteria that are worth comparing.
    """

    def __init__(
        self, entries: Sequence[Entry], criterion: str, skipped: Sequence[int], advice: list[str]
    ) -> None:
        self._entries, self.criterion, self.advice = entries, criterion, advice
        self.fits = [entry.fit for entry in entries]
        self.best = self.fits[0]
        self.best.selection = self
        self.warnings = []
        k = self.best.model.k
        self._ks = tried = sorted({fit.model.k for fit in self.fits})
        if skipped:
            cause = "the data has too few distinct rows"
            self.warnings.append(f"Skipped k = {listed(skipped)}: {cause}.")
        if len(tried) > 1 and ((k == tried[-1] and not skipped) or k == tried[0] > 1):
            self.warnings.append(
                f"The best k, {k}, is at the edge of the range tried ({tried[0]} to {tried[-1]}): "
                "widen the range."
            )
        if self.best.degenerate:
            self.warnings.append("Every candidate is degenerate, so the choice means little.")

    def records(self) -> list[dict[str, object]]:
        """The rows of `table`, as plain values."""
        measures = "loglik", "n_parameters", "bic", "icl", "aic"
        return [
            {
                "family": type(fit.model.family).__name__,
                "model": fit.model.family.label(),
                **variant(fit.model.family),
                "k": fit.model.k,
                **{name: getattr(fit, name) for name in measures},
                **({} if heldout is None else {"heldout": heldout}),
                "entropy": fit.entropy,
                "smallest_group": fit.smallest_group,
                "converged": fit.converged,
                "degenerate": fit.degenerate,
                "regularized": bool(fit.regularized),
                "screened": screened,
            }
            for fit, heldout, screened in self._entries
        ]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """One row a candidate, best first."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def summary(self) -> Summary:
        """The leading candidates, as a table that prints in a terminal or a notebook."""
        criterion = CRITERIA[self.criterion]
        headings = "k", "log-likelihood", "parameters", criterion, "entropy", "smallest group"
        table = [["model", *headings]]
        kinds = [_kind(fit) for fit in self.fits]
        shown = sorted({*range(min(_SHOWN, len(kinds))), *map(kinds.index, kinds)})
        shared = set.intersection(*({*fit.model.family.label().split(" × ")} for fit in self.fits))
        table += (self._entries[place].cells(self.criterion, shared) for place in shown)
        above = f"The best of {counted(len(self.fits), 'candidate')}, by {criterion}"
        if degenerate := sum(fit.degenerate for fit in self.fits):
            above += f" ({degenerate} degenerate)"
        if len(shown) < len(self.fits):
            above += f"; {len(shown)} are shown"
        below = [*(WARNING + note for note in self.warnings), *self.advice]
        if any(" × ..." in row[0] for row in table):
            below.insert(0, f"The best in full: {self.best.model.family.label()}.")
        if any(self._entries[place].screened for place in shown):
            below.insert(0, "A screened model had a short search, and may be below its maximum.")
        return Summary([above], table, below)

    def reason(self, doubted: bool = False) -> str:
        """Why the best has its number of components. If it is `doubted`, no lead is praised."""
        best, k, ks = self._entries[0], self.best.model.k, self._ks
        name = CRITERIA[self.criterion]
        tried = f"{ks[0]} to {ks[-1]} groups" if ks[1:] else counted(k, "group")
        aim = (
            "how well each predicts rows that it was not fitted to"
            if self.criterion == "heldout"
            else "which weighs how well each fits against how many parameters it needs"
        )
        text = f"{counted(len(self.fits), 'model')} with {tried} competed by {name}, {aim}."
        rivals = (e for e in self._entries if e.fit.model.k != k and not e.fit.degenerate)
        rival = next(rivals, None)
        if rival is None:
            return text
        lead = rival.loss(self.criterion) - best.loss(self.criterion)
        strength = next((words for most, words in _LEADS.items() if lead < most), "a decisive lead")
        other = f"It leads the best with {counted(rival.fit.model.k, 'group')} by {lead:,.1f}"
        won = f"The winner has {counted(k, 'group')} ({self.best.model.family.label()})."
        if self.best.degenerate:
            return f"{text} {won} It is degenerate, so its lead means nothing."
        if (doubted or not self.best.converged) and lead >= _CLEAR:
            return f"{text} {won} {other}, which the warnings put in doubt."
        return f"{text} {won} {other}: {strength}."

    def report(self, path: FilePath) -> None:
        """The best fit's report, which shows this choice."""
        self.best.report(path)

    def plot(self, path: FilePath | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """How far each candidate is behind the best. With `path`, also save the picture."""
        from ..plots import plot_selection

        best = self._entries[0].loss(self.criterion)
        behind = [
            (entry.fit.model, entry.loss(self.criterion) - best)
            for entry in self._entries
            if self.best.degenerate or not entry.fit.degenerate
        ]
        name = ("−2 × " if self.criterion == "heldout" else "") + CRITERIA[self.criterion]
        return plot_selection(behind, name, path, ax)


def _kind(fit: Fit) -> tuple[type, ...]:
    """The same for families that differ only in their structure."""
    return type(fit.model.family), *map(type, leaves(fit.model.family))
