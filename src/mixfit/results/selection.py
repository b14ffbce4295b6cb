"""The result of `select`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .._utils.errors import counted, listed
from ..families.composite.base import leaves
from ..inference.summary import Summary
from ..io.writing import FilePath
from .fit import Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CRITERIA = {"bic": "BIC", "icl": "ICL", "aic": "AIC", "heldout": "held-out log-likelihood"}

_SHOWN = 8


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


class Selection:
    """Rival fits, ranked. Degenerate ones come last, and win only if there is no other.

    Attributes:
        best: The chosen `Fit`.
        fits: Every candidate's `Fit`, in the order of `table`.
        criterion: What they are ranked by.
        warnings: What is doubtful about the choice. The best fit has its own.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        criterion: str,
        skipped: Sequence[int],
        advice: Sequence[str],
    ) -> None:
        self._entries, self.criterion = entries, criterion
        self.fits = [entry.fit for entry in entries]
        self.best = self.fits[0]
        self.best.selection = self
        self._advice = advice
        self.warnings = []
        k = self.best.model.k
        tried = sorted({fit.model.k for fit in self.fits})
        if skipped:
            self.warnings.append(
                f"Skipped k = {listed(skipped)}: the data has too few distinct rows."
            )
        if len(tried) > 1 and ((k == tried[-1] and not skipped) or k == tried[0] > 1):
            self.warnings.append(
                f"The best k, {k}, is at the edge of the range tried ({tried[0]} to {tried[-1]}): "
                "widen the range."
            )
        if self.best.degenerate:
            self.warnings.append("Every candidate is degenerate, so the choice means little.")

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """The rows of `table`, as plain values."""
        return [
            {
                "family": type(fit.model.family).__name__,
                "model": fit.model.family.label(),
                **fit.model.family.variant(),
                "k": fit.model.k,
                **{
                    name: getattr(fit, name)
                    for name in ("loglik", "n_parameters", "bic", "icl", "aic")
                },
                **({} if heldout is None else {"heldout": heldout}),
                "entropy": fit.entropy,
                "smallest_group": fit.smallest_group,
                "converged": fit.converged,
                "degenerate": fit.degenerate,
                "regularized": bool(fit.regularized),
                "screened": screened,
            }
            for fit, heldout, screened in self._entries[:most]
        ]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """One row a candidate, best first."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def summary(self) -> Summary:
        """The leading candidates, as a table that prints in a terminal or a notebook."""
        criterion = CRITERIA[self.criterion]
        table = [
            ["model", "k", "log-likelihood", "parameters", criterion, "entropy", "smallest group"]
        ]
        kinds = [_kind(fit) for fit in self.fits]
        shown = sorted({*range(min(_SHOWN, len(kinds))), *map(kinds.index, kinds)})
        for entry in (self._entries[place] for place in shown):
            fit = entry.fit
            marks = {
                "degenerate": fit.degenerate,
                "regularised": fit.regularized,
                "screened": entry.screened,
            }
            remarks = ", ".join(mark for mark, holds in marks.items() if holds)
            name = fit.model.family.label() + (f" ({remarks})" if remarks else "")
            numbers = (
                f"{fit.loglik:,.2f}",
                f"{fit.n_parameters:,}",
                f"{entry.value(self.criterion):,.2f}",
            )
            table.append(
                [
                    name,
                    str(fit.model.k),
                    *numbers,
                    f"{fit.entropy:.2f}" if len(fit.model.weights) > 1 else "-",
                    f"{fit.smallest_group:,.0f}",
                ]
            )
        above = f"The best of {counted(len(self.fits), 'candidate')}, by {criterion}"
        if degenerate := sum(fit.degenerate for fit in self.fits):
            above += f" ({degenerate} degenerate)"
        if len(shown) < len(self.fits):
            above += f"; {len(shown)} are shown"
        below = [*self._advice, *(f"Warning: {note}" for note in self.warnings)]
        if any(self._entries[place].screened for place in shown):
            below.insert(0, "A screened model had a short search, and may be below its maximum.")
        return Summary([above], table, below)

    def reason(self) -> str:
        """Why the best has its number of components, in a few sentences."""
        best = self._entries[0]
        k = self.best.model.k
        name = CRITERIA[self.criterion]
        ks = sorted({fit.model.k for fit in self.fits})
        tried = f"{ks[0]} to {ks[-1]} groups" if ks[1:] else counted(k, "group")
        aim = (
            "how well each predicts rows that it was not fitted to"
            if self.criterion == "heldout"
            else "which weighs how well each fits against how many parameters it needs"
        )
        text = f"{counted(len(self.fits), 'model')} with {tried} competed by {name}, {aim}."
        rival = next(
            (e for e in self._entries if e.fit.model.k != k and not e.fit.degenerate), None
        )
        if rival is None:
            return text
        gap = rival.loss(self.criterion) - best.loss(self.criterion)
        strength = (
            "a near tie"
            if gap < 2
            else "a modest lead"
            if gap < 6
            else "a clear lead"
            if gap < 10
            else "a decisive lead"
        )
        other = f"It leads the best with {counted(rival.fit.model.k, 'group')} by {gap:,.1f}"
        won = f"The winner has {counted(k, 'group')} ({self.best.model.family.label()})."
        return f"{text} {won} {other}: {strength}."

    def report(self, path: FilePath) -> None:
        """The best fit's report, which shows this choice."""
        self.best.report(path)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def plot(self, path: FilePath | None = None, *, ax: Any = None) -> "Figure":
        """How far each candidate is behind the best. With `path`, also save the picture."""
        from ..plots import plot_selection

        best = self._entries[0].loss(self.criterion)
        behind = [
            (entry.fit.model, entry.loss(self.criterion) - best)
            for entry in self._entries
            if self.best.degenerate or not entry.fit.degenerate
        ]
        name = "−2 × " * (self.criterion == "heldout") + CRITERIA[self.criterion]
        return plot_selection(behind, name, path, ax)


def _kind(fit: Fit) -> tuple[type, ...]:
    """The same for families that differ only in their structure."""
    return type(fit.model.family), *map(type, leaves(fit.model.family))
