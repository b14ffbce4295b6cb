"""Wild values: a few rows so far beyond the rest that no tail, however heavy, accounts for them."""

from collections.abc import Callable, Iterable

import numpy as np

from .._utils import Array, listed
from ..data import DataSummary
from .protocols import Distribution
from .state import Parameters

FAR = "Far from all the other data"

_MOST = 3  # rows at one end of a column; more are a group
_NEXT = 30  # rows, which show how heavy the tail is
_FALSE_ALARMS = 3e-4  # for a power law; lighter tails give fewer
_LIGHTEST = 0.15  # tail index, so that a wild row is at least four times as far out as the next
_NOISE = 10  # Poisson sds, within which no count is wild


def in_columns(cells: Array, summary: DataSummary, positive: bool) -> list[str]:
    """Warnings for real values (n, d). Those that must be `positive` can be wild near zero too."""
    found = []
    for column in cells.T:
        x = column.astype(float, copy=False)
        with np.errstate(all="ignore"):
            ends = x, 1 / x if positive else -x
        found += [_beyond_gap(end, summary, cells.shape[1]) for end in ends]
    return warnings(found, summary)


def in_counts(summary: DataSummary, sized: bool) -> list[str]:
    """Warnings for counts. If they are `sized`, each row ends with its exposure or trials."""
    values, found = summary.rows.values, []
    counts = values[:, :-1] if sized else values
    for x, sample in zip(counts.T, summary.sample.T, strict=False):
        if not sized:
            expected: Array | float = _median(sample)
        else:  # a median would be zero for rare events, so pool all but the largest counts
            kept = np.argsort(sample)[: np.count_nonzero(~np.isnan(sample))][:-_MOST]
            expected = values[:, -1] * sample[kept].sum() / (summary.sample[kept, -1].sum() or 1)
        found += _unexpected(x, expected, summary, counts.shape[1])
    return warnings(found, summary)


def in_regression(
    distributions: Callable[[Array], Distribution], parameters: Parameters, summary: DataSummary
) -> list[str]:
    """Warnings for a Poisson regression, whose values are the count, exposure and matrix."""
    values, sample = summary.rows.values, summary.sample
    sample = sample[~np.isnan(sample[:, 0])]
    logs = np.log((sample[:, 0] + 0.5) / sample[:, 1])  # on this scale a wild count pulls little
    pooled = np.linalg.lstsq(sample[:, 2:], logs)[0]
    expected = values[:, 1] * np.exp((values[:, 2:] @ pooled).clip(max=300))
    rows = np.concatenate(_unexpected(values[:, 0], expected, summary, 1))
    # Far predictors make far counts. That is no fault if a component of many rows agrees.
    each, y = distributions(values[rows]), values[rows, :1]
    likely = np.minimum(each.cdf(y), each.sf(y - 1)) > 1e-6
    large = parameters["weights"][0] * summary.count > 5 * (len(pooled) + 1)
    return warnings([rows[~(likely & large).any(axis=1)]], summary)


def _median(sample: Array) -> float:
    present = sample[~np.isnan(sample)]
    return float(np.median(present)) if len(present) else np.nan


def _unexpected(x: Array, expected: Array | float, summary: DataSummary, tests: int) -> list[Array]:
    excess = (x - expected) / (np.abs(expected) + 1)
    ends = (_beyond_gap(sign * excess, summary, tests) for sign in (1, -1))
    expected = np.broadcast_to(np.abs(expected), x.shape)
    return [rows[np.abs(excess[rows]) * np.sqrt(expected[rows] + 1) > _NOISE] for rows in ends]


def _beyond_gap(x: Array, summary: DataSummary, tests: int) -> Array:
    """The rows past a gap among the largest of these values.

    In a power-law tail the spacings i ln(x_i / x_{i+1}), from the largest x down, are exponential,
    and their mean is Hill's tail index. So one of them over the mean of m others has an F law.
    """
    weights, wanted = summary.rows.weights, _NEXT + _MOST
    if weights is not None:
        x = np.where(weights > 0, x, np.nan)
    some = x[:: len(x) // 4000 + 1]
    if not len(some := np.sort(some[np.isfinite(some)])):
        return np.empty(0, int)
    # Near the middle, ratios of distances are large in any tail. So measure from further back.
    quartile, median = some[len(some) // 4], some[len(some) // 2]
    origin, cut = median - 2 * (median - quartile), max(some[-wanted:][0], median)
    rows = np.flatnonzero(x >= cut if cut > origin else x > origin)
    rows = rows[np.argsort(-x[rows], kind="stable")[:wanted]]
    if weights is not None and (weights[rows] == 1).any():  # a table of frequencies
        rows = rows.repeat(weights[rows].clip(1, wanted).astype(int))[:wanted]
    spacings = -np.diff(np.log(x[rows] - origin)) * np.arange(1, len(rows))
    for count in range(min(_MOST, int(summary.count) // 20 + 1, len(rows) - 2), 0, -1):
        others = spacings[count:]
        critical = len(others) * ((tests / _FALSE_ALARMS) ** (1 / len(others)) - 1)
        if spacings[count - 1] > critical * max(others.mean(), _LIGHTEST * count):
            return rows[:count]
    return rows[:0]


def warnings(found: Iterable[Array], summary: DataSummary) -> list[str]:
    if not (rows := sorted({row for some in found for row in some.tolist()})):
        return []
    return [
        f"{FAR}: {listed(map(summary.row_name, rows))}. So few rows "
        "distort a component or take one for themselves; correct or remove them."
    ]
