"""How rows were censored, as far as their intervals show it."""

from collections.abc import Sequence

import numpy as np

from ..._utils import Array, DataError
from ..table import Table


def are_bins(lower: Array, upper: Array) -> bool:
    """Whether different intervals never overlap, as in a histogram, and some are closed."""
    present = ~np.isnan(lower)
    lows, highs = lower[present], upper[present]
    edges = np.union1d(lows, highs)
    adjacent = edges.searchsorted(highs) - edges.searchsorted(lows) <= 1
    return bool(adjacent.all() and (highs - lows < np.inf).any())


def measured_between(table: Table, offered: Sequence[int], lower: Array, upper: Array) -> list[int]:
    """The columns that could be values with these limits, if the ends could be limits at all."""
    if (lower == upper).any():
        return []
    bins = are_bins(lower, upper)
    if bins and len(np.unique(lower)) == len(lower):
        return []
    with np.errstate(invalid="ignore"):
        middles = (lower + upper) / 2
    found = []
    for at in offered:
        try:
            x = table.censored_numbers(at).numbers.astype(float)
        except DataError:  # text or dates
            continue
        inside = (x > lower) & (x < upper) & ~np.isclose(x, middles, 1e-6, 0)
        # Any number falls into some row's bin by chance.
        if inside.mean() > 0.5 if bins and np.ptp(lower) else inside.any():
            found.append(at)
    return found


def binned(x: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The ends of each value's bin, in the histogram that has these intervals."""
    edges = np.unique(np.r_[-np.inf, lower[~np.isnan(lower)], upper[~np.isnan(upper)], np.inf])
    bins = edges.searchsorted(x).clip(1)
    return edges[bins - 1], edges[bins]


def limits(
    ends: Array, half: float, intervals: bool, events: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each row's lower and upper limit: its own if that shows, or else one drawn like the others'.

    Only an exact value keeps its limits, and an event never shows when follow-up would have ended.
    """
    exact, lower, upper = ends.T
    seen = ~np.isnan(exact)
    left, right = ~seen & np.isinf(lower), ~seen & np.isinf(upper)
    low = np.select([seen, left], [lower, upper - half], -np.inf)
    high = np.select([seen, right], [upper, lower + half], np.inf)
    with np.errstate(invalid="ignore"):
        places = np.select([seen, left, right], [exact, low, high], (lower + upper) / 2)
    hidden = ~seen | intervals
    high = np.where(hidden | events, np.minimum(high, _next_limits(places, right, rng)), high)
    return np.where(hidden, np.maximum(low, -_next_limits(-places, left, rng)), low), high


def _next_limits(times: Array, censored: Array, rng: np.random.Generator) -> Array:
    """For each row, when it would have been censored had it lasted. Infinity if never.

    Late limits are seldom reached, so the censored rows alone show too few of them. Their
    distribution is the Kaplan-Meier estimate with the roles of event and censoring exchanged.
    """
    if not censored.any():
        return np.full(len(times), np.inf)
    limits, counts = np.unique(times[censored], return_counts=True)
    others = np.sort(times[~censored & ~np.isnan(times)])
    at_risk = counts[::-1].cumsum()[::-1] + len(others) - others.searchsorted(limits, "right")
    lasting = np.r_[1, np.cumprod(1 - counts / at_risk)]
    levels = lasting[limits.searchsorted(times)] * (1 - rng.random(len(times)))
    drawn = np.r_[limits, np.inf][(-lasting[1:]).searchsorted(-levels, "right")]
    return np.where(censored, times, drawn)


def inspected(
    x: Array, values: Array, low: Array, high: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Intervals for new values, of rows that are looked at as often as the old `values` show.

    Nothing is seen before `low` or after `high`.
    """
    exact, lower, upper = values.T
    widths = np.where(np.isnan(exact), upper - lower, 0)
    anchors = np.where(np.isinf(lower), upper, lower)
    if not (closed := np.isfinite(widths)).any():  # each row was looked at once
        return np.where(x > anchors, anchors, -np.inf), np.where(x > anchors, np.inf, anchors)
    widths[~closed] = rng.choice(widths[closed], (~closed).sum())
    with np.errstate(all="ignore"):
        starts = np.where(widths > 0, anchors + widths * np.floor((x - anchors) / widths), x)
    beyond = [x <= low, x >= high]
    return (
        np.select(beyond, [-np.inf, high], starts),
        np.select(beyond, [low, np.inf], starts + widths),
    )
