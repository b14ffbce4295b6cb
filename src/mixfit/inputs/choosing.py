"""Choosing a family for each of a table's columns."""

from collections.abc import Mapping, Sequence
from shlex import quote
from typing import Any, NamedTuple

import numpy as np

from .._utils import DataError, listed
from ..data import Column, Table
from ..data.dependence import derived_columns, dummy_sets
from ..data.roles.base import Claimed
from ..data.roles.scales import BOX_COX, LOG, LOGIT, Transformation
from ..data.tally import Tally
from ..data.usable import numbers_of, usable_columns, with_plain_codes
from ..families import Bernoulli, Categorical, Censored, Family, Gaussian, Multinomial, Product
from ..families.binding import with_censoring
from ..families.composite.base import parts_of
from ..families.options import with_options
from .correlated import kept_together
from .suiting import ANSWERS, CUBE_ROOT, MEASUREMENT, TWO_VALUES, Suit, parts_for, suits

Overrides = Mapping[Any, Family | str | None]  # by a column, or a tuple of them

SCALES: dict[str, Transformation] = {
    "identity": None,
    LOG: LOG,
    LOGIT: LOGIT,
    BOX_COX: BOX_COX,
    "cube-root": CUBE_ROOT,
}
_TEXT = Suit(Categorical(), "")


class Plain(dict[Any, Any]):
    """Overrides that also ask for a Gaussian in every other column of numbers."""


def plain(family: Any) -> Any:
    """The argument `family`, for callers whose later rows may have any values."""
    return Plain(family or {}) if isinstance(family, Mapping | None) else family


class Choice(NamedTuple):
    family: Family
    reasons: list[str]  # sentences that say which family models which columns, and why
    left_out: list[str]  # and which columns none does
    parts: list[str]  # the same in brief


def choose(
    table: Table,
    claimed: Claimed,
    overrides: Overrides,
    columns: Any = None,
    sample_weight: object = None,
) -> Choice:
    """Measurements share one Gaussian, and every other column gets the family that suits it.

    `overrides` has a family, a scale within the Gaussian, or None to leave it out, for any column
    or tuple of columns. Given `columns`, all of those and no others are modelled.
    """
    one_gaussian = isinstance(overrides, Plain) or table.names is None
    if table.chunked_source and not one_gaussian:
        table.chunked_source.tallied = True
    given, scales, taken = _overridden(table, overrides, claimed)
    claimed = [*claimed, *(name for part in given for name in part.role.conditions)]
    if columns is None:
        offered = [at for at in table.unclaimed(claimed) if at not in taken]
        kinds, tallies, notes = usable_columns(table, offered, bool(given or scales), sample_weight)
    else:
        offered = table.locate(Gaussian(columns=columns).role.outcomes or (), claimed)
        kinds, notes = {at: table.kind(at) for at in offered if at not in taken}, []
        tallies = {} if one_gaussian else numbers_of(table, kinds, sample_weight)
    censored = [at for at in kinds if table.is_censored(at)]
    found = {
        at: _TEXT if kinds[at] == "levels" else MEASUREMENT for at in kinds if at not in censored
    }
    bare = table.names is None and columns is None
    if bare and list(found.values()) == [MEASUREMENT] * table.width:
        binary = not isinstance(overrides, Plain) and _all_two_valued(table)
        return Choice(Bernoulli() if binary else Gaussian(), [], [], [])
    items: list[Family] = []
    if not one_gaussian:
        found |= suits(tallies)
        truths = [at for at in kinds if kinds[at] == "levels" and not table.is_text(at)]
        if truths[1:] or any(found[at] != MEASUREMENT for at in tallies):
            coded = with_plain_codes(table, list(tallies))
            items = _without_dependent(coded, found, tallies, truths, notes)
            found |= kept_together(coded, {at: found[at] for at in tallies if at in found}, tallies)
    found |= {at: MEASUREMENT._replace(transform=scale) for at, scale in scales.items()}
    order = sorted(found) if columns is None else dict.fromkeys([*offered, *scales])
    parts, reasons = _assembled(table, {at: found[at] for at in order if at in found})
    reasons += [f"{_brief(item)} (they exclude each other, so they are one item)" for item in items]
    others = [*(Censored(Gaussian(columns=[table.key(at)])) for at in censored), *given]
    parts, reasons = [*parts, *items, *others], [*reasons, *map(_brief, others)]
    if not parts:
        unsplit = table.width == 1 and table.separator
        hint = " If a file's cells were not split, give its separator." if unsplit else ""
        raise DataError(" ".join(["no column is left to model.", *notes]) + hint)
    if chosen := [table.key(at) for at in tallies if at not in found or found[at].reason]:
        mapping, flag = {chosen[0]: "identity"}, quote(f"{chosen[0]}=identity")
        reasons.append(
            f"To overrule a choice, give the column a family or a scale: {mapping} "
            f"(--family {flag}) makes it a plain measurement."
        )
    family = parts[0] if len(parts) == 1 else Product(*parts)
    return Choice(family, reasons, notes, list(map(_brief, parts)))


def _all_two_valued(table: Table) -> bool:
    """A constant 0 or 1 may stand among such columns. A tensor stays where it is, as a Gaussian."""
    if table.on_device or len(set(np.nan_to_num(table.numbers_or_nan(0)[:9]).tolist())) > 4:
        return False
    found = numbers_of(table, dict.fromkeys(range(table.width), "numbers"), None).values()
    constants = {tally.low for tally in found if tally.n_distinct == 1}
    counts = [tally.n_distinct for tally in found if tally.n_rows > 5]
    return len(counts) == table.width and max(counts) == 2 and constants <= {0, 1}


def _without_dependent(
    table: Table,
    found: dict[int, Suit],
    tallies: dict[int, Tally],
    truths: list[int],
    notes: list[str],
) -> list[Family]:
    """Take dummy columns out of `found`, and give their items. Take out totals and constants too.

    A Gaussian allows for such columns among its own. Across families they would make false groups.
    """
    flags = [
        at for at, t in tallies.items() if found[at] == TWO_VALUES and (t.low, t.high) == (0, 1)
    ]
    items: list[Family] = []
    for members, complete in dummy_sets(table, sorted([*flags, *truths])):
        items.append(Multinomial(1, rest=not complete, columns=list(map(table.key, members))))
        for at in members:
            del found[at]
    constant = [at for at, tally in tallies.items() if tally.n_distinct == 1]
    # A total has more values than its items have, so it comes after them.
    kinds = {at: found.get(at, TWO_VALUES) for at in tallies if at not in constant}
    order = sorted(kinds, key=lambda at: (kinds[at] != TWO_VALUES, kinds[at] != ANSWERS, at))
    for at, others in derived_columns(table, order).items():
        # Yes-or-no items may agree by chance, unless one is a copy of another on many rows.
        copy = len(others) == 1 and tallies[at].rows.min() >= 10 and at in found
        apart = any(kinds[j] != MEASUREMENT for j in (at, *others))
        if apart and (kinds[at] != TWO_VALUES or copy):
            del found[at]
            names = listed(map(table.column_name, others))
            notes.append(f"Left out, as it follows from {names}: {table.column_name(at)}.")
    if not any(suit.family == MEASUREMENT.family for at, suit in found.items() if at in kinds):
        found |= dict.fromkeys(constant, ANSWERS._replace(reason="one value"))
    return items


def _assembled(table: Table, found: dict[int, Suit]) -> tuple[list[Family], list[str]]:
    """One part for each family, with the Gaussian first, and a sentence for each."""
    members: dict[Family, list[int]] = {MEASUREMENT.family: [], _TEXT.family: []}
    for at, suit in found.items():
        members.setdefault(suit.family, []).append(at)
    parts = parts_for({table.key(at): found[at] for group in members.values() for at in group})
    reasons = []
    for family, positions in members.items():
        by_reason: dict[str, list[str]] = {}
        for at in positions:
            by_reason.setdefault(_why(found[at]), []).append(_label(table, at))
        if clauses := [listed(names, 20) + why for why, names in by_reason.items()]:
            reasons.append(f"{_title(family)}: {'; '.join(clauses)}")
    return parts, reasons


def _why(suit: Suit) -> str:
    scale, shift = suit.transform if isinstance(suit.transform, tuple) else (suit.transform, 0)
    name = LOG if scale == 0 else "cube-root" if scale == CUBE_ROOT else scale
    clauses = [f"{name} scale" if name else "", f"after adding {shift:g}" if shift else ""]
    text = ", as ".join(filter(None, [" ".join(clauses).strip(), suit.reason]))
    return f" ({text})" if text else ""


def _label(table: Table, position: int) -> str:
    return table.names[position] if table.names else f"column {position}"


def _title(family: Family) -> str:
    return " ".join([type(family).__name__, *map(_title, parts_of(family))])


def _brief(family: Family) -> str:
    return f"{_title(family)}: {listed(family.role.labels(0), 20)}"


def _overridden(
    table: Table, overrides: Overrides, claimed: Claimed
) -> tuple[list[Family], dict[int, Transformation], list[int]]:
    """The families that were given, the scales, and all the columns that either names."""
    parts, scales, taken = [], dict[int, Transformation](), []
    for key, family in overrides.items():
        names: Sequence[Column] = key if isinstance(key, tuple) else [key]
        positions = table.locate(names, claimed) if table.names else list(map(table.find, names))
        taken += positions
        if isinstance(family, str) and family.lower() in SCALES:
            scales |= dict.fromkeys(positions, SCALES[family.lower()])
        elif isinstance(family, Family):
            if family.role.outcomes is None:
                family = with_options(family, columns=list(map(table.key, positions)))
            if family.role.positions(table) != positions:
                raise DataError(f"the family for {key!r} names other columns: {family!r}")
            parts.append(with_censoring(family, table, ()))
        elif family is not None:
            raise DataError(
                f"the family for {key!r} must be such as mixfit.Poisson(), or a scale "
                f"({listed(SCALES)}), not {family!r}"
            )
    return parts, scales, taken
