"""What a regularised fit adds to the likelihood."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import counted
from ..data.rows import Rows
from ..data.summary import DataSummary
from ..families.base import Family
from ..families.composite.base import Leaf, located
from ..families.elliptical import shrinkage
from ..families.parameters import Parameters, Statistics, reordered
from . import tuning


class Regularization(NamedTuple):
    """Why a fit has a prior, and how strong that is."""

    reason: str
    strength: float | None = None  # in rows for each component; None lets the evidence choose
    held: Parameters | None = None  # the prior on the spreads; None tunes it to each run
    firm: bool = True  # whether made-up rows keep their weight in a component far from them
    made_up: float = 1  # their weight, if there is no strength

    @classmethod
    def asked(cls, strength: float | None) -> "Regularization | None":
        return cls(f"prior={strength:g} was given", strength, firm=False) if strength else None

    def reordered(self, components: list[int] | None) -> "Regularization":
        return self._replace(held=self.held and reordered(self.held, components))


@dataclass(frozen=True)
class Prior:
    """Spreads like a Gaussian's are shrunk. Other families get made-up rows, which are conjugate.

    In a search, each run has the shrinkage that suits its groups, and maximises their
    evidence. The winner's is then fixed, so that the fit ends at a true maximum of the posterior.
    """

    family: Family
    k: int
    summary: DataSummary
    choice: Regularization
    _last: list[tuple[Array, Parameters, Array | float]] = field(default_factory=list, init=False)

    @cached_property
    def _shrunk(self) -> list[tuple[Leaf, shrinkage.Shrinkable]]:
        return [
            (leaf, leaf.family)
            for leaf in located(self.family, self.summary)
            if isinstance(leaf.family, shrinkage.Shrinkable) and leaf.family.spreads
        ]

    @cached_property
    def made_up(self) -> Rows | None:
        """Unless they were asked for, only where a spread that is not shrunk needs them."""
        strength = self.choice.strength
        leaves = (leaf for leaf in located(self.family, self.summary) if leaf.family.spreads)
        if strength is None and all(map(_lacks_pseudo_rows, leaves)):
            return None
        values = self.family.pseudo_rows(self.summary).astype(float)
        return None if np.isnan(values).all() else Rows(values)

    @property
    def made_up_weight(self) -> float:
        """In each component, at most."""
        return (self.choice.strength or self.choice.made_up) if self.made_up else 0

    @cached_property
    def _far(self) -> tuple[float, float]:
        """About the log-density that the whole data gives a row, and how much lower is far."""
        assert self.made_up
        variances = self.made_up.moments(full=False)[1]
        usual = 0 if self.family.discrete else -np.log(variances[variances > 0]).sum() / 2
        return usual, tuning.FAR_LOG_DENSITY * len(variances)

    @property
    def is_tuning(self) -> bool:
        return self.choice.held is None and bool(self._shrunk)

    @np.errstate(all="ignore")
    def with_made_up(self, statistics: Statistics, parameters: Parameters) -> Statistics:
        """Rows typical of all the data would drag or widen a group that is far from them.

        So past a point, their cost to it grows only as its logarithm, and their weight falls.
        """
        if not (rows := self.made_up):
            return statistics
        joint, summarise = self.family.log_joint(parameters, rows.columns)
        terms = joint[:, : self.k, : len(rows)].mean(axis=2)
        usual, far = self._far
        excess = np.ones(terms.shape) if self.choice.firm else ((usual - terms) / far).clip(1)
        terms = np.where(excess > 1, usual - far * (1 + np.log(excess)), terms)
        weights = np.zeros(joint.shape)
        weights[:, : self.k, : len(rows)] = (self.made_up_weight / len(rows) / excess)[..., None]
        loglik = self.made_up_weight * terms.sum(axis=1)
        return statistics.plus(Statistics(loglik, weights.sum(axis=2), summarise(weights)))

    @np.errstate(all="ignore")  # the driver rejects what is not finite
    def term(self, parameters: Parameters, statistics: Statistics) -> Array | float:
        """What the shrinkage adds to each run's objective."""
        if (held := self.choice.held) is None:
            return self._tuned(parameters, statistics)[1]
        return sum(
            shrinkage.log_prior(family.covariances(leaf.own(parameters)), leaf.own(held))
            for leaf, family in self._shrunk
        )

    def on_spreads(self, parameters: Parameters, statistics: Statistics) -> Parameters:
        """What the M-step and the score take beside the parameters."""
        held = self.choice.held
        return self._tuned(parameters, statistics)[0] if held is None else held

    def _tuned(
        self, parameters: Parameters, statistics: Statistics
    ) -> tuple[Parameters, Array | float]:
        """A step asks three times for the same statistics, so the last answer is kept."""
        if self._last and self._last[0][0] is statistics.counts:
            return self._last[0][1:]
        priors, gains = dict[str, Array](), []
        for leaf, family in self._shrunk:
            part = leaf.own(parameters)
            seen = family.own_covariances(part, leaf.statistics(statistics))
            lengths = leaf.summary.steps, np.nan_to_num(leaf.summary.usual_gaps, posinf=0)
            steps, spacings = (family.rescaled(length, part) for length in lengths)
            now, strength = family.covariances(part), self.choice.strength
            prior, gain = shrinkage.tuned(
                family.structure, now, *seen, steps, spacings, strength, family.spent
            )
            priors |= {leaf.prefix + name: array for name, array in prior.items()}
            gains.append(gain)
        self._last[:] = [(statistics.counts, priors, sum(gains))]
        return self._last[0][1:]

    def held_at(self, parameters: Parameters, statistics: Statistics) -> "Prior":
        fixed = self.on_spreads(parameters, statistics)
        return replace(self, choice=self.choice._replace(held=fixed))

    def describe(self) -> str:
        """What was done and why, as one sentence."""
        done = []
        if self.choice.held:
            rows = max(a.max() for name, a in self.choice.held.items() if name.endswith("rows"))
            done.append(f"each spread is blended with a typical group's, worth {_rows(rows)}")
        if self.made_up:
            done.append(f"each component has made-up data worth {_rows(self.made_up_weight)}")
        return f"Regularised because {self.choice.reason}: {', and '.join(done)}."


def _rows(count: float) -> str:
    return f"{count:.2g} rows" if count < 10 and count % 1 else counted(round(count), "row")


def _lacks_pseudo_rows(leaf: Leaf) -> bool:
    return bool(np.isnan(leaf.family.pseudo_rows(leaf.summary)).all())
