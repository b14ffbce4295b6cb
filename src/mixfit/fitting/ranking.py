"""Fitting the candidates of `select`, each as thoroughly as its chance of winning deserves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..backends import Pass
from ..em import tuning
from ..em.progress import Progress
from ..em.screening import Candidate, Screening, until_hopeless
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..model.judging import overfitting_penalty
from ..results.fit import Fit
from ..results.selection import Entry
from .finishing import Finisher, Watcher


@dataclass(frozen=True)
class Ranking:
    """For rivals that read the same values."""

    screening: Screening
    options: FitOptions
    rivals: Sequence[Inputs]
    passes: Pass
    criterion: str
    bar: Progress

    def entries(self, everyone: bool) -> list[Entry]:
        """Screen every candidate. Then give the whole search to any that could win, or to all."""
        entries, sampled = self._screened(self._held_out())
        gained = 0.0  # the most that a whole search has added to a short one
        while True:
            ranked = sorted(entries, key=lambda candidate: entries[candidate].rank(self.criterion))
            close = ranked if everyone else ranked[: tuning.FEWEST_CONTENDERS]
            leader = entries[ranked[0]]
            close = close + [c for c in ranked if self._could_win(entries[c], leader, gained)]
            # On large data a slightly worse maximum is far behind, so being behind rules out no k.
            close += [ranked[0]._replace(k=ranked[0].k + step) for step in (-1, 1) if sampled]
            waiting = [c for c in close if c in entries and entries[c].screened]
            if not waiting:
                return [entries[candidate] for candidate in ranked]
            before = entries[waiting[0]]
            after = Entry(self._thorough(waiting[0], before.fit), before.heldout)
            entries[waiting[0]] = after
            gained = max(gained, before.loss(self.criterion) - after.loss(self.criterion))

    def _could_win(self, entry: Entry, leader: Entry, gained: float) -> bool:
        """A short search mostly misses by under 1/3 for each parameter, and at worst by 3."""
        size = entry.fit.n_parameters
        shortfall = min(max(size / 3, 1.5 * gained), 3 * size) if self.criterion != "heldout" else 0
        behind = entry.loss(self.criterion) - leader.loss(self.criterion)
        return not entry.fit.degenerate and behind < tuning.CONTENTION + shortfall

    def _held_out(self) -> dict[Candidate, float]:
        logliks = defaultdict[Candidate, float](float)
        if self.criterion == "heldout":
            for candidate, loglik in self.screening.held_out(self.passes, self.rivals[0].summary):
                logliks[candidate] += loglik
                self.bar.finished_model()
        return logliks

    def _screened(self, heldout: dict[Candidate, float]) -> tuple[dict[Candidate, Entry], bool]:
        """Each candidate's rough fit, and whether the searches were of a sample."""
        entries = dict[Candidate, Entry]()
        for candidate, search in self.screening.screen(self.passes, self.rivals[0].summary):
            watchers: list[Watcher] = [self.bar.stepped]
            rough = replace(self.options, tol=self.screening.rough(search).tol)
            costly = search.sampled or search.n_parameters > tuning.LARGE_MODEL
            if entries and costly and self.criterion != "heldout":
                leader = min(entries.values(), key=lambda entry: entry.rank(self.criterion))
                watchers += self._giving_up(leader, candidate.k, search.n_parameters)
            finisher = Finisher(self.rivals[candidate.family], rough, watchers)
            fit = finisher.from_search(search, thorough=False)
            entries[candidate] = Entry(fit, heldout.get(candidate), screened=True)
            self.bar.finished_model()
        return entries, search.sampled

    def _giving_up(self, leader: Entry, k: int, n_parameters: int) -> list[Watcher]:
        """Stop a fit that cannot catch the leader: spare components take hundreds of passes."""
        # ICL is at least BIC, so BIC's penalty is safe for it.
        penalty = 2 if self.criterion == "aic" else math.log(leader.fit.total_weight)
        goal = (penalty * n_parameters - leader.loss(self.criterion) - tuning.CONTENTION) / 2
        horizon = tuning.NEAR_HORIZON if k <= leader.fit.model.k + 1 else tuning.FAR_HORIZON
        return [] if leader.fit.degenerate else [until_hopeless(goal, horizon)]

    def _thorough(self, candidate: Candidate, screened: Fit) -> Fit:
        """What `fit` returns, unless screening, with the rivals' starts, found a higher maximum."""
        inputs, options, k = self.rivals[candidate.family], self.options, candidate.k
        family, summary = inputs.family, inputs.summary
        problem = options.problem_on(self.passes.of(family), k, summary)
        search = options.search(problem, k, summary, self.bar.searched)
        finisher = Finisher(inputs, options, [self.bar.stepped])
        fit = finisher.from_search(search)
        if fit.regularized or screened.regularized or screened.degenerate:
            return fit
        start = screened.model.parameters
        # Chance may account for more of one maximum's likelihood than of the other's.
        overfit = overfitting_penalty(problem.model, start, summary.count)
        overfit = overfit - overfitting_penalty(problem.model, fit.model.parameters, summary.count)
        if not fit.degenerate and screened.loglik - fit.loglik <= max(overfit, 0):
            return fit
        other = finisher.from_start(search.problem, start, screened.maxima, screened.n_iter)
        return fit if other.degenerate or other.regularized else other
