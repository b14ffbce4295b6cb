"""What the rows of each group are like, column by column and in the user's own units."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils import Array, aligned, number, percent
from ..families import Family, Multinomial, Ordinal, Regression
from ..families.directional.von_mises import VonMises
from ..families.discrete.binomial import Tried
from ..families.discrete.items import Items
from ..families.discrete.poisson import Exposed
from ..families.marginals import marginal
from ..families.pieces import Piece
from ..families.protocols import Distributed

_QUANTILES = np.array([0.5, 0.05, 0.95])
_MOST_LEVELS, _BINS = 12, 6
_EMPTY = 1e-9  # of the total weight

MEDIAN, MEAN = "median", "mean"


class Cell(NamedTuple):
    text: str = "-"
    range: str = ""


class Line(NamedTuple):
    label: str
    cells: list[Cell]  # one for each component


class Trait(NamedTuple):
    name: str
    information: float  # how much it tells of a row's group, in nats
    lines: list[Line]


class Members(NamedTuple):
    values: Array  # the model's (n, width)
    weights: Array  # (n, k): each row's weight times its responsibilities


def traits(piece: Piece, members: Members) -> Iterator[Trait]:
    kind = next(kind for kind in _TRAITS if isinstance(piece.family, kind))
    censored = piece.censoring and not piece.family.role.designs
    return (_censored if censored else _TRAITS[kind])(piece, members)


def _information(counts: Array) -> float:
    """The mutual information of a table's rows and columns."""
    joint = counts / (counts.sum() or 1) + 1e-100
    return float((joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum())


def _tally(codes: Array, weights: Array, levels: int) -> Array:
    """(levels, k), without the missing cells."""
    seen = ~np.isnan(codes)
    return np.transpose([np.bincount(codes[seen].astype(int), w, levels) for w in weights[seen].T])


def _binned_information(x: Array, weights: Array) -> float:
    """Bins put a measurement on one footing with an answer."""
    if not (seen := ~np.isnan(x)).any():
        return 0
    edges = np.quantile(x[seen], np.arange(1, _BINS) / _BINS)
    return _information(_tally(np.where(seen, edges.searchsorted(x), np.nan), weights, _BINS))


def _quantiles(x: Array, weights: Array) -> Array:
    """(k, 3): values that rows have, or NaN for a group with none."""
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    found = np.full((weights.shape[1], 3), np.nan)
    for component, totals in enumerate(weights[order].cumsum(axis=0).T):
        if len(totals) and totals[-1] > _EMPTY * weights.sum():
            found[component] = x[order[totals.searchsorted(_QUANTILES * totals[-1])]]
    return found


def _ranges(label: str, quantiles: Array, write: Callable[[float], str]) -> Line:
    def cell(middle: float, low: float, high: float) -> Cell:
        ends = dict.fromkeys([write(low), write(high)])
        return Cell(write(middle), " to ".join(ends) if ends.keys() != {write(middle)} else "")

    return Line(label, [Cell() if np.isnan(row).any() else cell(*row) for row in quantiles])


def _numbers(label: str, quantiles: Array) -> Line:
    """With the decimals that the values have, but no more than tell the groups' ranges apart."""
    known = quantiles[np.isfinite(quantiles)]
    spread = np.ptp(known) if len(known) else 0
    most = max(2 - int(np.floor(np.log10(spread))), 0) if spread else 4
    exact = (d for d in range(most + 3) if np.allclose(known.round(d), known, 1e-12, 0))
    decimals = next(exact, most + 3)

    def write(value: float) -> str:
        text = number(value, 3, min(most, decimals)) if spread else number(value)
        return (
            f"{value:.{decimals}f}" if most + 3 > decimals <= len(text.partition(".")[2]) else text
        )

    return _ranges(label, quantiles, write)


def _shares(label: str, parts: Array, wholes: Array) -> Line:
    held = wholes > _EMPTY * wholes.sum()
    cells = zip(parts, wholes, held, strict=True)
    return Line(label, [Cell(percent(p / w)) if some else Cell() for p, w, some in cells])


def _item(name: str, levels: Sequence[object], counts: Array) -> Trait:
    """Of two answers, the second says all. Of many, the commonest in some group are listed."""
    totals = counts.sum(axis=0)
    peaks = (counts / (totals + 1e-300)).max(axis=1)
    shown = [1] if len(levels) == 2 else np.sort(np.argsort(-peaks)[:_MOST_LEVELS]).tolist()
    lines = [_shares(f"= {levels[at]}", counts[at], totals) for at in shown]
    if len(levels) > _MOST_LEVELS:
        rest = np.delete(counts, shown, axis=0)
        lines.append(_shares(f"the other {len(rest):,}", rest.sum(axis=0), totals))
    return Trait(name, _information(counts), lines)


def _answers(piece: Piece, members: Members, ordered: bool = False) -> Iterator[Trait]:
    """Several items with the same numbers for answers are ratings, and get one line each."""
    every = piece.family.role.levels
    for name, levels, codes in zip(piece.names, every, piece.of(members.values).T, strict=False):
        trait = _item(name, levels, _tally(codes, members.weights, len(levels)))
        numeric = str not in map(type, levels)
        if levels[3:] and (ordered or (numeric and every.count(levels) > 2)):
            trait = trait._replace(lines=[_rating(levels, codes, members.weights)])
        yield trait


def _rating(levels: Sequence[object], codes: Array, weights: Array) -> Line:
    line = _ranges(MEDIAN, _quantiles(codes, weights), lambda at: str(levels[int(at)]))
    if str in map(type, levels):
        return line
    counts = _tally(codes, weights, len(levels))
    means = np.array(levels, float) @ counts / (counts.sum(axis=0) + 1e-300)
    pairs = zip(line.cells, means, strict=True)
    return Line(MEAN, [c if c == Cell() else c._replace(text=f"{m:.1f}") for c, m in pairs])


def _tallies(piece: Piece, members: Members) -> Iterator[Trait]:
    """Dummy columns are one item. Other counts are shares of their row's total."""
    cells = np.nan_to_num(piece.of(members.values)[:, : piece.dimension])
    counts, totals = cells.T @ members.weights, cells.sum(axis=1)
    if totals.max() <= 1:
        yield _item("which column is 1", piece.names, counts)
        return
    for name, x, parts in zip(piece.names, cells.T, counts, strict=True):
        information = _binned_information(x / np.where(totals, totals, np.nan), members.weights)
        yield Trait(name, information, [_shares("share of the total", parts, counts.sum(axis=0))])


def _successes(piece: Piece, members: Members) -> Iterator[Trait]:
    y, trials = piece.of(members.values)[:, :2].T
    trials = np.where(np.isnan(y) | (trials == 0), np.nan, trials)
    sums = np.nan_to_num([y, trials]) @ members.weights
    information = _binned_information(y / trials, members.weights)
    yield Trait(piece.names[0], information, [_shares("successes", *sums)])


def _counts(piece: Piece, members: Members) -> Iterator[Trait]:
    if not piece.family.role.added:
        yield from _measurements(piece, members)
        return
    *columns, exposures = piece.of(members.values).T
    for name, y in zip(piece.names, columns, strict=True):
        exposure = np.where(np.isnan(y) | (exposures == 0), np.nan, exposures)
        counts, totals = np.nan_to_num([y, exposure]) @ members.weights
        cells = [
            Cell(number(c / t, 3)) if t else Cell() for c, t in zip(counts, totals, strict=True)
        ]
        information = _binned_information(y / exposure, members.weights)
        yield Trait(name, information, [Line("for each unit of exposure", cells)])


def _measurements(piece: Piece, members: Members) -> Iterator[Trait]:
    role, values, weights = piece.family.role, piece.of(members.values), members.weights
    names = role.labels(len(piece.columns)) if piece.columns[1:] else piece.names
    columns = values.T if role.discrete else role.decode(values)
    for name, x, scale in zip(names, columns, piece.stored_scales, strict=False):
        x, lines = scale.inverse(x) if scale else x, []
        if piece.zero_inflated:
            x = np.where(piece.zeros(members.values), 0, x)
            lines = [_shares("= 0", (x == 0) @ weights, ~np.isnan(x) @ weights)]
        lines.insert(0, _numbers(MEDIAN, _quantiles(x, weights)))
        yield Trait(name, _binned_information(x, weights), lines)


def _censored(piece: Piece, members: Members) -> Iterator[Trait]:
    """The rows do not have all their values, so only the model has a median."""
    exact, lower, upper = piece.intervals(members.values).T
    weights, hidden = members.weights, np.isnan(exact) & ~np.isnan(lower)
    lines = [_shares("censored", hidden @ weights, (hidden | ~np.isnan(exact)) @ weights)]
    if not piece.family.role.added and isinstance(piece.family, Distributed):
        lines.insert(0, _estimated("the model's median", marginal(piece, 0).ppf(0.5), members))
    x = np.where(hidden, np.where(np.isfinite(lower), lower, upper), exact)
    yield Trait(piece.names[0], _binned_information(x, weights), lines)


def _estimated(label: str, values: Array, members: Members) -> Line:
    """An extra component, such as noise, has no such value."""
    extras = members.weights.shape[1] - len(values)
    return Line(label, [*map(Cell, aligned(values)), *[Cell()] * extras])


def _angles(piece: Piece, members: Members) -> Iterator[Trait]:
    """Each group's turn is cut opposite its mean direction."""
    role, weights = piece.family.role, members.weights
    for name, x in zip(piece.names, piece.of(members.values).T, strict=False):
        points = np.nan_to_num(np.exp(2j * np.pi * x / role.period))
        starts = role.period * (np.angle(points @ weights) / (2 * np.pi) - 0.5)
        turns = starts + (x[:, None] - starts) % role.period
        found = [_quantiles(turn, weights)[at] for at, turn in enumerate(turns.T)]
        line = _numbers(MEDIAN, role.wrapped(np.array(found)))
        yield Trait(name, _binned_information(x, weights), [line])


def _regression(piece: Piece, members: Members) -> Iterator[Trait]:
    role, name = piece.family.role, f"{piece.names[0]} (the response)"
    if piece.censoring:
        response = _censored(piece, members)
    elif role.size_name == "trials":
        response = _successes(piece, members)
    else:
        response = _measurements(piece, members)
    pairs = zip(role.designs[0].terms, piece.state["coefficients"][0].T, strict=True)
    lines = [_estimated(f"coefficient {term}", values, members) for term, values in pairs]
    yield Trait(name, np.inf, next(response).lines + lines)


# A family gets the first that fits it.
_TRAITS: dict[type, Callable[[Piece, Members], Iterator[Trait]]] = {
    Regression: _regression,
    Ordinal: partial(_answers, ordered=True),
    Items: _answers,
    Multinomial: _tallies,
    Tried: _successes,
    Exposed: _counts,
    VonMises: _angles,
    Family: _measurements,
}
