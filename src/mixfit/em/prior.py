"""What a regularised fit adds to the likelihood."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils import Array, counted
from ..data import DataSummary, Rows
from ..families.elliptical import shrinkage
from ..families.pieces import Piece, pieces
from ..families.state import Parameters, Q, State, Statistics
from ..model.model import Model
from . import tuning


class Regularization(NamedTuple):
    """Why a fit has a prior, and how strong that is."""

    reason: str
    strength: float | None = None  # in rows for each component; None lets the evidence choose
    shrinkage: Parameters | None = None  # the prior on the spreads; None tunes it to each run
    firm: bool = True  # whether pseudo-rows keep their weight in a component far from them
    pseudo_rows: float = 1  # their weight, if there is no strength

    @classmethod
    def asked(cls, strength: float | None) -> "Regularization | None":
        return cls(f"prior={strength:g} was given", strength, firm=False) if strength else None

    def reordered(self, components: list[int] | None) -> "Regularization":
        return self._replace(
            shrinkage=self.shrinkage and State(self.shrinkage, {}, {}).reordered(components)
        )


@dataclass(frozen=True)
class Prior:
    """Spreads like a Gaussian's are shrunk. Other families get pseudo-rows, which are conjugate.

    In a search, each run has the shrinkage that suits its groups, and maximises their
    evidence. The winner's is then fixed, so that the fit ends at a true maximum of the posterior.
    """

    model: Model
    k: int
    summary: DataSummary
    choice: Regularization
    _last: list[tuple[Array, Parameters, Array | float]] = field(default_factory=list, init=False)

    @cached_property
    def pseudo_rows(self) -> Rows | None:
        """Unless they were asked for, only where a spread that is not shrunk needs them."""
        spread = (piece for piece in pieces(self.model.family) if piece.spreads)
        each = (piece.family.pseudo_rows(piece.summary(self.summary)) for piece in spread)
        if self.choice.strength is None and all(np.isnan(rows).all() for rows in each):
            return None
        values = self.model.family.pseudo_rows(self.summary).astype(float)
        return None if np.isnan(values).all() else Rows(values)

    @property
    def pseudo_weight(self) -> float:
        """In each component, at most."""
        return (self.choice.strength or self.choice.pseudo_rows) if self.pseudo_rows else 0

    @cached_property
    def _far(self) -> tuple[float, float]:
        """About the log-density that the whole data gives a row, and how much lower is far."""
        assert self.pseudo_rows
        variances = self.pseudo_rows.moments(full=False)[1]
        usual = 0 if self.model.role.discrete else -np.log(variances[variances > 0]).sum() / 2
        return usual, tuning.FAR_LOG_DENSITY * len(variances)

    @property
    def is_tuning(self) -> bool:
        return self.choice.shrinkage is None and bool(shrinkable(self.model))

    @np.errstate(all="ignore")
    def with_pseudo_rows(self, statistics: Statistics, parameters: State) -> Statistics:
        """Rows typical of all the data would drag or widen a group that is far from them.

        So past a point, their cost to it grows only as its logarithm, and their weight falls.
        """
        if not (rows := self.pseudo_rows):
            return statistics
        joint, summarise = self.model.log_joint(parameters, rows.columns)
        terms = joint[:, : self.k, : len(rows)].mean(axis=2)
        usual, far = self._far
        excess = np.ones(terms.shape) if self.choice.firm else ((usual - terms) / far).clip(1)
        terms = np.where(excess > 1, usual - far * (1 + np.log(excess)), terms)
        weights = np.zeros(joint.shape)
        weights[:, : self.k, : len(rows)] = (self.pseudo_weight / len(rows) / excess)[..., None]
        loglik = self.pseudo_weight * terms.sum(axis=1)
        return statistics.plus(Statistics(loglik, weights.sum(axis=2), *summarise(weights)))

    @np.errstate(all="ignore")  # the driver rejects what is not finite
    def term(self, parameters: State, statistics: Statistics) -> Array | float:
        """What the shrinkage adds to each run's objective."""
        if (held := self.choice.shrinkage) is None:
            return self._tuned(parameters, statistics)[1]
        return sum(
            shrinkage.log_prior(family.covariances(piece.state), piece.within(held))
            for piece, family in shrinkable(self.model, parameters)
        )

    def on_spreads(self, parameters: State, statistics: Statistics) -> Parameters:
        """The prior that the M-step and the score take."""
        held = self.choice.shrinkage
        return self._tuned(parameters, statistics)[0] if held is None else held

    def _tuned(self, parameters: State, statistics: Statistics) -> tuple[Parameters, Array | float]:
        """A step asks three times for the same statistics, so the last answer is kept."""
        if self._last and self._last[0][0] is statistics.counts:
            return self._last[0][1:]
        priors, gains = dict[str, Array](), []
        for piece, family in shrinkable(self.model, parameters):
            part, summary = piece.state, piece.summary(self.summary)
            seen = family.own_covariances(part, piece.q(Q(statistics.counts, statistics.sums)))
            lengths = summary.steps, np.nan_to_num(summary.usual_spacings, posinf=0)
            steps, spacings = (family.rescaled(length, part) for length in lengths)
            now, strength = family.covariances(part), self.choice.strength
            prior, gain = shrinkage.tuned(
                family.structure, now, *seen, steps, spacings, strength, family.spent
            )
            priors |= {piece.prefix + name: array for name, array in prior.items()}
            gains.append(gain)
        self._last[:] = [(statistics.counts, priors, sum(gains))]
        return self._last[0][1:]

    def fixed_at(self, parameters: State, statistics: Statistics) -> "Prior":
        fixed = self.on_spreads(parameters, statistics)
        return replace(self, choice=self.choice._replace(shrinkage=fixed))

    def describe(self) -> str:
        """What was done and why, as one sentence."""
        done = []
        if self.choice.shrinkage:
            rows = max(
                a.max() for name, a in self.choice.shrinkage.items() if name.endswith("rows")
            )
            done.append(f"each spread is blended with a typical group's, worth {_rows(rows)}")
        if self.pseudo_rows:
            done.append(f"each component has pseudo-observations worth {_rows(self.pseudo_weight)}")
        return f"Regularised because {self.choice.reason}: {', and '.join(done)}."


def _rows(count: float) -> str:
    return f"{count:.2g} rows" if count < 10 and count % 1 else counted(round(count), "row")


def shrinkable(
    model: Model, state: State | None = None
) -> list[tuple[Piece, shrinkage.Shrinkable]]:
    """The model's plain families whose spreads a prior can shrink."""
    each = ((piece, piece.family) for piece in pieces(model.family, state) if piece.spreads)
    return [(piece, family) for piece, family in each if isinstance(family, shrinkage.Shrinkable)]
