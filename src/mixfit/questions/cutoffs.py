"""The value that divides two groups in one column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils import Array, DataError, aligned, finite_array, listed, number, probability
from .marginals import Marginal

Component = int | str  # its number or its name
Components = Component | Iterable[Component] | None


@dataclass(frozen=True, repr=False)
class Cutoff:
    """A threshold between a negative and a positive group, and how well it tells them apart.

    Attributes:
        value: NaN if the positive group never takes over from the negative one.
        positive: The components of the positive group.
        positive_above: Whether values above it are positive, or those at or below it.
        crossings: Every value at which the two are equally probable. Unequal spreads give two.
        sensitivity: The fraction of the positive group that falls on its own side.
        specificity: Likewise of the negative group.
        error_rate: The fraction of both groups together that falls on the wrong side.
        se, lower, upper: The value's standard error and interval, from a `Fit` or a `Bootstrap`.
        sensitivity_interval, specificity_interval: At this value, from a `Bootstrap`.
        remarks: What else to know of it.
    """

    value: float
    positive: tuple[Component, ...]
    positive_above: bool
    crossings: tuple[float, ...]
    sensitivity: float
    specificity: float
    error_rate: float
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    level: float = np.nan
    sensitivity_interval: tuple[float, float] | None = None
    specificity_interval: tuple[float, float] | None = None
    remarks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        if np.isnan(self.value):
            return "No cutoff: the positive group never takes over from the negative one."
        value = lower = upper = _written(self.value)
        if self.se > 0:
            ends = np.nan_to_num([self.value, self.lower, self.upper])
            value, lower, upper = aligned(ends, 100 * self.se)
        kind = "bootstrap interval" if self.sensitivity_interval else "interval"
        interval = f" ({100 * self.level:g}% {kind} {lower} to {upper})" if self.se > 0 else ""
        sensitivity = _percent(self.sensitivity, self.sensitivity_interval)
        specificity = _percent(self.specificity, self.specificity_interval)
        text = (
            f"Cutoff {value}{interval}: values {'above' if self.positive_above else 'up to'} it "
            f"are positive (component {listed(self.positive)}). Sensitivity {sensitivity}, "
            f"specificity {specificity}, errors {self.error_rate:.1%}."
        )
        return " ".join([text, *self.remarks])


def _written(value: float) -> str:
    return number(value, 4, 2) if value % 1 else f"{value:.12g}"


def _percent(rate: float, ends: tuple[float, float] | None) -> str:
    return f"{rate:.1%} ({ends[0]:.1%} to {ends[1]:.1%})" if ends else f"{rate:.1%}"


def listing(given: Any) -> list[Any]:
    """From one name or number, or several."""
    return [given] if np.isscalar(given) else list(given)


def places(names: Sequence[Component], given: Components) -> list[int]:
    """Of a component or a list of them, by name or number."""
    known = {key: at for keys in (range(len(names)), names) for at, key in enumerate(keys)}
    wanted = listing(given)
    if unknown := [one for one in wanted if not np.isscalar(one) or one not in known]:
        raise DataError(f"no component {unknown[0]!r}: there are {listed(names)}")
    return [known[one] for one in wanted]


def _groups(
    marginal: Marginal, names: Sequence[Component], negative: Components, positive: Components
) -> tuple[list[int], list[int]]:
    """One that is not given is all the rest. Of two components, the higher is positive."""
    if negative is None and positive is None:
        if len(names) != 2:
            raise DataError(f"of {len(names)} components, say which are positive= (--positive)")
        medians = marginal.each("ppf", 0.5)
        positive = int(medians.argmax()) if np.ptp(medians) else 1
    given = [None if side is None else places(names, side) for side in (negative, positive)]
    rest = [place for place in range(len(names)) if place not in (given[0] or given[1] or [])]
    low, high = (rest if side is None else side for side in given)
    if not low or not high or set(low) & set(high):
        raise DataError("a cutoff needs two groups, with no component in both")
    return low, high


def cutoff(
    marginal: Marginal,
    names: Sequence[Component],
    negative: Components,
    positive: Components,
    specificity: float | None,
    sensitivity: float | None,
    value: float | Array | None,
) -> Cutoff:
    negative, positive = _groups(marginal, names, negative, positive)
    if sum(given is not None for given in (specificity, sensitivity, value)) > 1:
        raise DataError(
            "give specificity, sensitivity or value, not both or all: each fixes the cutoff"
        )
    if not (marginal.weights[0, negative].any() and marginal.weights[0, positive].any()):
        raise DataError("one of the two groups has no weight")
    without, having = marginal.only(negative), marginal.only(positive)
    middles = float(without.quantile(0.5)), float(having.quantile(0.5))
    above = (middles[1], having.mixed("mean")) >= (middles[0], without.mixed("mean"))
    crossings, rising = _crossings(marginal, negative, positive)
    if value is not None:
        if np.ndim(value := finite_array("value", value)):
            raise DataError("value must be one number")
    elif specificity is not None:
        value = without.quantile(probability("specificity", specificity), upper=not above)
    elif sensitivity is not None:
        value = having.quantile(probability("sensitivity", sensitivity), upper=above)
    else:
        fitting = crossings[rising == above]
        value = fitting[np.abs(fitting - np.mean(middles)).argmin()] if len(fitting) else np.nan
    if marginal.discrete and (sensitivity if above else specificity) is not None:
        value -= 1  # so that at least the fraction asked for lies above it
    sides = ("cdf", "sf") if above else ("sf", "cdf")
    rates = float(having.mixed(sides[1], value)), float(without.mixed(sides[0], value))
    weights = [marginal.weights[0, group].sum() for group in (positive, negative)]
    errors = 1 - float(np.average(rates, weights=weights))
    likely = crossings[np.minimum(*(marginal.mixed(side, crossings) for side in sides)) > 1e-6]
    remark = f"The groups are equally probable at {listed(map(_written, likely))}."
    named, remarks = tuple(names[at] for at in positive), (remark,) if len(likely) > 1 else ()
    return Cutoff(
        float(value), named, bool(above), tuple(crossings.tolist()), *rates, errors, remarks=remarks
    )


def _crossings(marginal: Marginal, negative: list[int], positive: list[int]) -> tuple[Array, Array]:
    """Where the log-odds change sign, and whether they rise there.

    Between whole numbers they are taken as linear, so that the place moves smoothly.
    """
    from scipy.optimize import brentq

    @np.errstate(all="ignore")
    def log_odds(x: Any) -> Any:
        if marginal.discrete and np.ndim(x) == 0 and x % 1:
            return np.interp(x % 1, [0, 1], log_odds(x // 1 + np.arange(2)).clip(-700, 700))
        logs = marginal.each("logpdf", x) + np.log(marginal.weights[0])
        having = np.logaddexp.reduce(logs[..., positive], axis=-1)
        without = np.logaddexp.reduce(logs[..., negative], axis=-1)
        return (having - without).clip(-1e300, 1e300)

    x = marginal.grid(1e-15 if marginal.discrete else 1e-100)
    odds = marginal.by_blocks(lambda x, _: log_odds(x), x)
    signed = ~np.isnan(odds) & (odds != 0)
    x, odds = x[signed], odds[signed]
    changes = np.flatnonzero((odds[:-1] > 0) != (odds[1:] > 0))
    roots = [brentq(log_odds, x[at], x[at + 1], xtol=1e-13 * (x[at + 1] - x[at])) for at in changes]
    return np.array(roots), odds[changes] < 0
