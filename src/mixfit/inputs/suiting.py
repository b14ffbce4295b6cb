"""Which distribution suits one column of numbers.

Where its values leave a doubt, small mixtures of each candidate are compared by BIC. So skew is
judged within groups: two normal groups of unequal size look skewed too.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..backends import open_pass
from ..data import ArrayTable, Column, DataSummary, Rows
from ..data.roles.scales import LOG, LOGIT, Scale, Transformation
from ..data.tally import Tally
from ..data.usable import FEW
from ..em.iteration import Runs
from ..em.problem import Problem
from ..em.run import Settings
from ..em.starts import from_partitions
from ..families import (
    Bernoulli,
    Categorical,
    Family,
    Gamma,
    Gaussian,
    Lognormal,
    NegativeBinomial,
    Poisson,
    Transformed,
    ZeroInflated,
    scipy,
)
from ..families.composite.base import parts_of
from ..families.options import with_options
from ..families.state import State

CUBE_ROOT = 1 / 3  # it makes a gamma nearly normal (Wilson and Hilferty 1931)

# Margins in BIC. Ten is very strong evidence (Kass and Raftery 1995).
CLEAR, _SLIGHT = 10, 4
_LEAST_SKEW = 0.2  # with less, no other candidate could win
_LEAK = 0.01  # a Gaussian that puts more of its mass outside a column's range gets no margin
_POINTS, _MOST_ROWS = 300, 3000  # a column is judged by so many quantiles, worth at most such rows
_MOST_GROUPS, _FEWEST_ROWS = 7, 15
_MOST_JUDGED = 60  # columns; in a wider table, the rest follow the one that is nearest in skew
_SMALL = 5  # whole numbers that reach down to this are too coarse for a transform
# Above the first median, counts must win by a margin. Above the second they are measurements.
_MIDDLING, _LARGE = 30, 100
_TINY = 1e-20  # the cube root of less, minus one, has too few digits left
_ROUGH = Settings(max_iter=60, tol=0.5, accelerate=True)


class Suit(NamedTuple):
    family: Family  # with no columns
    reason: str
    transform: Transformation = None


MEASUREMENT = Suit(Gaussian(), "")
TWO_VALUES = Suit(Bernoulli(), "two values")
ANSWERS = Suit(Categorical(), "a few values")
_COUNTS = [Suit(Poisson(), "counts"), Suit(NegativeBinomial(), "counts that vary widely")]
_ZEROS_AND_COUNTS = [
    Suit(ZeroInflated(family), "counts with extra zeros")
    for family in (Poisson(), NegativeBinomial())
]
_ZEROS_AND = {
    name: Suit(ZeroInflated(family), "zeros, and amounts above zero")
    for name, family in ((None, Gaussian()), (LOG, Lognormal()), (CUBE_ROOT, Gamma()))
}


def suits(tallies: Mapping[int, Tally]) -> dict[int, Suit]:
    """For each column. Ratings on one scale are judged together."""
    tops = [t.high for t in tallies.values() if _is_short_scale(t) and not _thins_out(t)]
    ceiling, found = _shared_ceiling(tallies), dict[int, Suit]()
    doubtful: dict[tuple[bool, ...], list[tuple[float, int]]] = {}
    for at, tally in tallies.items():
        if tally.whole and 0 <= tally.low <= tally.high <= ceiling:
            found[at] = MEASUREMENT
        elif tally.n_distinct == 2 and tally.count > 5:
            found[at] = TWO_VALUES
        elif _has_few_values(tally, on_a_scale=tops.count(tally.high) > 1):
            found[at] = ANSWERS
        elif not _is_doubtful(tally):
            found[at] = MEASUREMENT
        else:  # the columns of one kind allow the same families
            support = tally.whole, tally.low > 0, tally.low == 0, tally.high < 1
            kind = *support, _is_short_scale(tally), bool(tally.quantiles(0.5) > _LARGE)
            doubtful.setdefault(kind, []).append((_skewness(tally), at))
    for columns in map(sorted, doubtful.values()):
        for run in np.array_split(columns, min(len(columns), _MOST_JUDGED)):
            positions = run[:, 1].astype(int).tolist()
            found |= dict.fromkeys(positions, _judged(tallies[positions[len(run) // 2]]))
    return {at: found[at] for at in tallies}


def parts_for(suits: Mapping[Column, Suit]) -> list[Family]:
    """One part for each family, in order of first use. A wrapper takes one column."""
    members: dict[Family, list[Column]] = {}
    for column, suit in suits.items():
        members.setdefault(suit.family, []).append(column)
    parts = []
    for family, columns in members.items():
        for group in [[column] for column in columns] if parts_of(family) else [columns]:
            part, transforms = (
                with_options(family, columns=group),
                [suits[c].transform for c in group],
            )
            parts.append(Transformed(part, transforms) if any(transforms) else part)
    return parts


def _shared_ceiling(tallies: Mapping[int, Tally]) -> float:
    """The top of a long scale that many columns pile up against, as pixels do. Counts have none."""
    long = (t for t in tallies.values() if t.whole and t.n_distinct > FEW)
    tops = Counter(t.high for t in long if t.counts[-1] > max(t.counts[-2], t.count / 50))
    return next((top for top, n in tops.items() if n >= max(8, len(tallies) / 4)), -math.inf)


def _is_short_scale(tally: Tally) -> bool:
    """Such as 1 to 5, 0 to 10 or −3 to 3."""
    return tally.whole and tally.high - tally.low < FEW and -5 <= tally.low <= 1


def _thins_out(tally: Tally) -> bool:
    """Counts have a tail, where ratings have a top."""
    from_zero = (tally.low == 0 and tally.high > 2) or (tally.low == 1 and tally.high > 7)
    return from_zero and tally.counts[-1] <= max(tally.count / 100, 2)


def _has_few_values(tally: Tally, on_a_scale: bool) -> bool:
    distinct = tally.n_distinct
    if not 2 < distinct <= FEW or tally.count < 3 * distinct:
        return False
    if _is_short_scale(tally):
        return on_a_scale or not _thins_out(tally)
    if tally.count < 10 * distinct or (tally.whole and _thins_out(tally)):
        return False
    # Doses and the times of visits are spaced unevenly, where rounded measurements are not.
    steps = (tally.high - tally.low) / np.diff(tally.values).min()
    uneven = steps > 1.5 * distinct and tally.counts.min() > 2
    return bool(distinct <= (7 if tally.whole else 4) or uneven)


def _has_zero_mass(tally: Tally) -> bool:
    zero = tally.values == 0
    zeros, others = tally.counts[zero].sum(), tally.counts[~zero]
    return bool(zeros >= max(5, 0.02 * tally.count) and zeros > 3 * np.sort(others)[-3:].mean())


def _skewness(tally: Tally) -> float:
    x = tally.quantiles((np.arange(100) + 0.5) / 100)
    x = (x - x.mean()) / (tally.high - tally.low)
    return float((x**3).mean() / ((x**2).mean() ** 1.5 + 1e-300))


def _is_skewed(tally: Tally) -> bool:
    """Enough for a transform to matter. Proportions may be so at both ends, which cancel."""
    if tally.low <= 0 or tally.high < 1.5 * tally.low:
        return False
    return 0.9 < tally.high < 1 or _skewness(tally) > _LEAST_SKEW


def _is_coarse(tally: Tally) -> bool:
    """Whether it reaches down to zero, or to small counts, where no transform serves."""
    return bool(tally.low == 0 or (tally.whole and tally.quantiles(0.05) <= _SMALL))


def _is_doubtful(tally: Tally) -> bool:
    """Whether a family other than the Gaussian might suit it."""
    if np.count_nonzero(tally.counts) < 3 or tally.count < _FEWEST_ROWS:
        return False
    if tally.low < 0:
        return _has_zero_mass(tally)
    return _is_coarse(tally) or _is_skewed(tally)


def _judged(tally: Tally) -> Suit:
    if tally.low < 0:
        return _ZEROS_AND[None]
    tally = _tamed(tally)
    count = min(tally.count, _MOST_ROWS)
    if tally.low == 0 and not tally.whole:
        # A mass and a density cannot be compared, so the amounts above zero decide alone.
        return _least(_with_zeros(tally, count))
    found = {
        Suit(MEASUREMENT.family, "skewed within groups" if scale else "", scale): bic
        for scale, bic in _by_scale(tally, count).items()
    }
    if tally.low == 0 and _is_fine(tally.only(tally.values > 0)):
        found = _with_zeros(tally, count) | found
    best = _least(found | _as_counts(tally, count) if tally.whole else found)
    few = _is_short_scale(tally) and tally.n_distinct <= min(7, tally.count / 10)
    return ANSWERS if few and best == MEASUREMENT else best


def could_be_measurement(tally: Tally, suit: Suit) -> bool:
    """Counts and amounts can, if they have few zeros and many values."""
    own_family = suit in _COUNTS or suit in _ZEROS_AND.values()
    coarse = tally.whole and (tally.quantiles(0.5) < _SMALL or tally.quantiles(0.1) == 0)
    return own_family and tally.low >= 0 and not coarse and not _has_zero_mass(tally)


def as_measurement(tally: Tally) -> Suit:
    """On its best scale. If it has zeros, its smallest other value is added first."""
    shift = float(f"{tally.values[tally.values > 0][0]:.2g}") if tally.low == 0 else 0.0
    moved = replace(tally, values=tally.values + shift, low=tally.low + shift, whole=False)
    bics = _by_scale(_tamed(moved), min(tally.count, _MOST_ROWS))
    if (scale := min(bics, key=bics.__getitem__)) and shift:
        scale = CUBE_ROOT if scale == CUBE_ROOT else 0.0, shift
    return Suit(MEASUREMENT.family, "correlated with other columns", scale)


def _least(bics: Mapping[Suit, float]) -> Suit:
    return min(bics, key=bics.__getitem__)


def _is_fine(tally: Tally) -> bool:
    """Whether its values are far enough above zero for their rounding not to matter."""
    return bool(tally.low > 0 and (not tally.whole or tally.quantiles(0.25) > 2 * _SMALL))


def _with_zeros(tally: Tally, count: float) -> dict[Suit, float]:
    positive = tally.only(tally.values > 0)
    shares = np.array([positive.count, tally.count - positive.count]) / tally.count
    split = math.log(count) + 2 * count * scipy.special.entr(shares).sum()
    # A few zeros need no part of their own, unless the rest need a transform.
    suits = _ZEROS_AND if _has_zero_mass(tally) else _ZEROS_AND | {None: MEASUREMENT}
    bics = _by_scale(positive, count * shares[0])
    return {suit: split + bics[scale] for scale, suit in suits.items() if scale in bics}


def _as_counts(tally: Tally, count: float) -> dict[Suit, float]:
    """Counts are modelled apart from the other columns. Large ones do better as measurements."""
    median = tally.only(tally.values > 0).quantiles(0.5)
    if median > _LARGE:
        return {}
    margin = CLEAR if median > _MIDDLING else 0
    margins = dict.fromkeys(_COUNTS, margin)
    if tally.low == 0 and tally.counts[0] > max(tally.counts[1], 0.05 * tally.count):
        margins |= dict.fromkeys(_ZEROS_AND_COUNTS, _SLIGHT)
    # More than three Poissons would only imitate a negative binomial, which includes them.
    return {suit: _best(tally, count, suit.family, most=3)[0] + m for suit, m in margins.items()}


def _tamed(tally: Tally) -> Tally:
    """Without up to three wild values, for which a transform is no remedy."""
    low, high = tally.quantiles([0.02, 0.98])
    tame = tally.values <= high + 5 * (high - low)
    return (
        replace(tally.only(tame), high=tally.high)
        if 0 < tally.counts[~tame].sum() < 4 < tame.sum()
        else tally
    )


def _by_scale(tally: Tally, count: float) -> dict[Transformation, float]:
    """The BIC of Gaussians on each scale, less any margin by which it must be beaten."""
    bic, state = _best(tally, count, MEASUREMENT.family)
    proportions = 0.5 < tally.high < 1
    ends = np.array([[-0.5 if tally.whole else 0], [1 if proportions else np.inf]])
    below, within = scipy.special.ndtr(
        (ends - state["means"].ravel()) / np.sqrt(state["covariances"].ravel())
    )
    leaks = (below + 1 - within) @ state["weights"][0] > _LEAK
    leaks |= tally.whole and tally.low <= 1
    found: dict[Transformation, float] = {None: bic - (0 if leaks else CLEAR)}
    if _is_skewed(tally) and (_is_fine(tally) or not _is_coarse(tally)):
        for one in (LOG, CUBE_ROOT, LOGIT)[: 3 if proportions else 2]:
            # The logarithm and the logit are easier to read.
            if one == CUBE_ROOT and tally.low < _TINY:
                continue
            margin = _SLIGHT if one == CUBE_ROOT else 0
            found[one] = _best(tally, count, MEASUREMENT.family, one)[0] + margin
    return found


def _best(
    tally: Tally,
    count: float,
    family: Family,
    transform: Transformation = None,
    most: int = _MOST_GROUPS,
) -> tuple[float, State]:
    """The least BIC for any k, and that mixture, if the column is worth `count` rows."""
    x, weights = tally.values[tally.counts > 0], tally.counts[tally.counts > 0]
    if len(x) > _POINTS:
        x, weights = np.unique(
            tally.quantiles((np.arange(_POINTS) + 0.5) / _POINTS), return_counts=True
        )
    weights, jacobian = weights * (count / weights.sum()), 0.0
    if scale := Scale.stored(transform):
        x = scale.forward(x)
        jacobian = scale.log_slope(x) @ weights
    rows = Rows(family.role.encode(ArrayTable(x[:, None]))[0].astype(float), weights)
    summary, found = DataSummary(rows, [""], str), list[tuple[float, State]]()
    # Starts cut the rows into equal shares, into equal widths, and in other ways.
    ranks, widths = (weights.cumsum() - weights / 2) / count, 0.999 * (x - x[0]) / (np.ptp(x) or 1)
    cuts = [ranks, widths, (ranks + widths) / 2, ranks**3]
    with open_pass(family, rows, n_jobs=1) as passes:
        problem = Problem(passes, {})
        for k in range(1, min(most, len(x) // 2 or 1) + 1):
            extra = (x == 0) & bool(problem.model.extras)
            groups = [
                np.where(extra, k, k * cut).astype(np.int32)
                for cut in cuts[: 1 if k == 1 else None]
            ]
            runs = Runs(
                problem, from_partitions(problem, problem.model.neutral(rows, k), groups), _ROUGH
            )
            logliks, ends = np.array([run.loglik for run in runs.finish()]), runs.ends()
            logliks[problem.degeneracy(ends, summary).any(axis=1) & (k > 1)] = -np.inf
            penalty = problem.count_parameters(ends) * math.log(max(count, 1))
            found.append(
                (penalty - 2 * (logliks.max() + jacobian), ends.of_runs([int(logliks.argmax())]))
            )
            if min(bic for bic, _ in found[-2:]) > min(bic for bic, _ in found):
                break  # two more components gained nothing
    return min(found, key=lambda pair: pair[0])
