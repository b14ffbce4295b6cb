"""Ordinal components: ordered answers, which each class shifts up or down the scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import Array, DataError, finite_array, listed
from ...data import Column, DataSummary
from ...data.roles.answers import Answers, OrderedAnswers
from .. import newton, scipy
from ..constraints import REAL, Attribute, Constraint, Quantity, Range, Shared
from ..protocols import Known, Part
from ..state import NewtonStep, Parameters, Q, State, Update
from ..transforms import JacobianProduct, Transform
from .items import Items

_SHIFTS = Range(least=-40, most=40)
_SPACINGS = Range(0, least=1e-9, most=80)


@dataclass(frozen=True)
class Thresholds(Constraint):
    """Ascending numbers (runs, k, items, levels − 1) that all the components share.

    A shift of every class does what a move of every threshold would, so an item's thresholds keep
    their mean. Only their spacings are free.
    """

    role: Answers = field(kw_only=True)

    check_fixed = Shared.check_fixed

    @cached_property
    def used(self) -> Array:
        return self.role.possible[:, 1:]

    @cached_property
    def _by_spacing(self) -> Array:
        """How far each threshold moves with each spacing: (items, thresholds, spacings)."""
        above = np.tri(len(self.used.T), k=-1)[:, :-1] * self.used[..., None]
        means = above.sum(axis=1, keepdims=True) / self.used.sum(axis=1).clip(1)[:, None, None]
        return (above - means) * self.used[..., None]

    def spacings(self, x: Array) -> Array:
        return np.where(self.used[:, 1:], np.diff(x), 1)

    def jacobian(self, x: Array) -> Array:
        """In the logarithms of the spacings."""
        return self._by_spacing * self.spacings(x)[..., None, :]

    def moved(self, x: Array, steps: Array) -> Array:
        old = self.spacings(x)
        changes = _SPACINGS.limited(old * np.exp(steps), old) - old
        return x + np.einsum("jtm,...jm->...jt", self._by_spacing, changes)

    def checked(self, name: str, x: Array) -> Array:
        if (self.spacings(x) <= 0).any():
            raise DataError("each item's thresholds must ascend")
        return x * self.used

    def clip(self, x: Array, near: Array) -> Array:
        crowded = (self.spacings(x) < self.spacings(near) / 10).any(axis=(1, 3), keepdims=True)
        return np.where(crowded, near, x[:, :1])

    def count(self, x: Array, free: int) -> int:
        return min(free, 1) * int(self.used[:, 1:].sum())

    def room(self, width: int) -> int:
        return self.used.size * (len(self.used.T) + 4)

    def transform(self, name: str, state: State, free: Array, summary: DataSummary) -> Transform:
        mask = self.used[:, 1:] & free.all()

        def move(steps: Array) -> tuple[Array, JacobianProduct]:
            placed = np.zeros((len(steps), 1, *mask.shape))
            placed[:, 0, mask] = steps
            moved = self.moved(state[name], placed)
            slopes = self.jacobian(moved[:, 0])
            return moved, lambda score: np.einsum("rkjt,rjtm->rjm", score, slopes)[:, mask]

        return Transform(int(mask.sum()), move)

    def show(self, x: Array) -> Array:
        return x[0]

    def attributes(self, name: str) -> dict[str, Attribute]:
        chances = Attribute("probabilities", np.asarray, None, brief=False)
        return super().attributes(name) | {"probabilities": chances}

    def quantities(self, name: str, labels: list[str], x: Array) -> list[Quantity]:
        levels, shown = self.role.levels, self.used & self.used[:, 1:2].any(axis=1, keepdims=True)
        labels = [f"{labels[j]} {levels[j][t]}|{levels[j][t + 1]}" for j, t in np.argwhere(shown)]
        return [Quantity("threshold", labels, x[..., shown], REAL)]


class Ordinal(Items):
    """Ordered answers, such as ratings: P(answer ≤ level) = logistic(threshold − shift).

    The classes share each item's thresholds, and each has its own shift, so this needs far fewer
    parameters than `Categorical`. A fit centres each item's thresholds on zero.

    A `Mixture` of them takes `thresholds` (items, levels − 1) and `shifts` (k, items), and shows
    each level's `probabilities` too. An item with fewer levels than the others ends in zeros.

    Args:
        levels: As for `Categorical`. Words need them, unless their type has an order.
        columns: The items.
    """

    start_steps = 4

    @cached_property
    def role(self) -> Answers:
        return OrderedAnswers(self._named, self.levels)

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds(role=self.role)

    @cached_property
    def constraints(self) -> Mapping[str, Constraint]:
        return {"shifts": _SHIFTS, "thresholds": self._thresholds}

    def refine(self, summary: DataSummary, rivals: object) -> tuple[Self, list[str]]:
        for name, levels in zip(summary.column_names, self.levels, strict=True):
            if len(levels) < 2:
                raise DataError(f"{name} is always {levels[0]!r}: leave it out, or give levels=")
        return super().refine(summary, ())

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Self, Parameters]:
        if given.keys() != self.constraints.keys():
            raise DataError(f"an Ordinal mixture takes thresholds and shifts, not {listed(given)}")
        shifts = self._shaped({"shifts": finite_array("shifts", given["shifts"])})["shifts"]
        cuts, items = np.atleast_2d(finite_array("thresholds", given["thresholds"])), len(shifts.T)
        counted = (tuple(range(cuts.shape[-1] + 1)),) * items
        family = replace(self, levels=self.role.levels_of(items) if self.levels else counted)
        shape = family._thresholds.used.shape
        if cuts.shape not in (shape, (1, shape[1])):
            raise DataError(f"thresholds must have the shape {shape}, not {cuts.shape}")
        cuts = family._thresholds.checked("thresholds", cuts * np.ones((len(shifts), *shape)))
        return family, {"shifts": shifts[None], "thresholds": cuts[None]}

    def derive(self, parameters: Parameters) -> State:
        """A level's probability is written as a product, which keeps its digits in the tails."""
        cuts = parameters["thresholds"] - parameters["shifts"][..., None]
        cuts, end = (
            np.where(self._thresholds.used, cuts, np.inf),
            np.full((*cuts.shape[:3], 1), np.inf),
        )
        ends = np.concatenate([-end, cuts, end], axis=3)
        below, above = scipy.special.expit(ends), scipy.special.expit(-ends)
        with np.errstate(invalid="ignore"):
            between = np.where(self.role.possible, -np.expm1(-np.diff(ends)), 0)
        chances = below[..., 1:] * above[..., :-1] * between
        return State(
            parameters, {"probabilities": chances, "slopes": (below * above)[..., 1:-1]}, {}
        )

    def chances(self, state: State) -> Array:
        return state.derived["probabilities"]

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        by_cut = -state.derived["slopes"] * np.diff(q.sums[0] / (self.chances(state) + 1e-300))
        return {"shifts": -by_cut.sum(axis=3), "thresholds": by_cut}

    def m_step(self, state: State, q: Q) -> Update:
        """One step of Fisher scoring for each item's table of classes by levels (McCullagh 1980).

        The information is Σ n (∂p/∂θ)(∂p/∂θ)ᵀ / p, and θ is the shifts and the log-spacings.
        """
        shifts, cuts, slopes = state["shifts"], state["thresholds"], state.derived["slopes"]
        runs, k, items, count = cuts.shape
        # Each level's probability rises with the threshold above it, and falls with that below.
        signs = np.eye(count + 1, count) - np.eye(count + 1, count, -1)
        roots = np.sqrt(q.sums[0].sum(axis=3, keepdims=True) / (self.chances(state) + 1e-150))
        by_cut = roots[..., None] * signs * slopes[..., None, :]
        jacobian, score = self._thresholds.jacobian(cuts[:, 0]), self.score(state, q)
        by_shift, by_spacing = -by_cut.sum(axis=4), by_cut @ jacobian[:, None]
        information = np.zeros((runs, items, k + count - 1, k + count - 1))
        information[..., np.arange(k), np.arange(k)] = (by_shift**2).sum(axis=3).mT
        information[..., :k, k:] = np.einsum("rkjl,rkjlm->rjkm", by_shift, by_spacing)
        information[..., k:, :k] = information[..., :k, k:].mT
        information[..., k:, k:] = (by_spacing.mT @ by_spacing).sum(axis=1)
        of_spacings = np.einsum("rkjt,rjtm->rjm", score["thresholds"], jacobian)
        gradient = np.concatenate([score["shifts"].mT, of_spacings], axis=2)

        spacings, rising = self._thresholds.spacings(cuts[:, 0]), gradient > 0
        free = np.concatenate(
            [
                (np.abs(shifts) < _SHIFTS.most).mT | (rising[..., :k] == (shifts < 0).mT),
                np.where(
                    rising[..., k:], spacings < _SPACINGS.most, spacings > 2 * _SPACINGS.least
                ),
            ],
            axis=2,
        )
        free[..., :k] &= ~q.fixed.get("shifts", np.zeros(k, bool))
        free[..., k:] &= self._thresholds.used[:, 1:] & ("thresholds" not in q.fixed)
        change = newton.direction(gradient, information, free).clip(-newton.LONGEST, newton.LONGEST)
        untrusted = (np.abs(change) > newton.TRUSTED).any(axis=(1, 2))

        def new_shifts(sizes: Array | float) -> Array:
            return _SHIFTS.limited(shifts + (change[..., :k].T * sizes).T.mT, shifts)

        def new_cuts(sizes: Array | float) -> Array:
            return self._thresholds.moved(cuts, (change[:, None, :, k:].T * sizes).T)

        return {
            "shifts": NewtonStep(new_shifts, untrusted),
            "thresholds": NewtonStep(new_cuts, untrusted),
        }

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        """Equal classes, whose thresholds give about the shares that all the rows have."""
        used, weights = self._thresholds.used, responsibilities[0].sum(axis=0)
        counts = np.stack([(columns == level) @ weights for level in range(len(used.T) + 1)], 1)
        totals = (counts + 0.5 * self.role.possible).cumsum(axis=1)
        cuts = np.where(used, np.log(totals[:, :-1] / (totals[:, -1:] - totals[:, :-1] + ~used)), 0)
        centres = cuts.sum(axis=1) / used.sum(axis=1).clip(1)
        shape = *responsibilities.shape[:2], 1
        cuts = np.tile((cuts - centres[:, None]) * used, (*shape, 1))
        return {"shifts": np.tile(-centres, shape), "thresholds": cuts}

    def conditional(
        self, state: State, columns: list[Column], wanted: list[Column], known: Known
    ) -> Part:
        kept = list(map(columns.index, wanted))
        levels = tuple(self.levels[item] for item in kept)
        cuts = state["thresholds"][:, :, kept, : max(map(len, levels)) - 1]
        return replace(self, levels=levels), {
            "shifts": state["shifts"][..., kept],
            "thresholds": cuts,
        }
