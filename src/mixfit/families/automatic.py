"""Choosing a family for each of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from .._utils.errors import DataError, listed
from .._utils.limits import MOST_LEVELS
from ..data.levels import count_levels, is_missing
from ..data.table import Column, Kind, NestedError, Table
from ..io.numerals import count
from .base import Family
from .composite.base import Composite
from .composite.censored import Censored
from .composite.covariates import Covariates
from .composite.product import Product
from .discrete.categorical import Categorical
from .elliptical import Gaussian

_KEY = re.compile(
    r"(.*[ _.])?id|index|row|year|date|unnamed: ?0|__index_level_\d+__", re.IGNORECASE
)
_ROW_NUMBERS = "row numbers"
_CAMEL_KEY = re.compile(r".*[a-z](Id|ID)")


class Choice(NamedTuple):
    family: Family
    chosen: list[str]  # sentences that say which family models which columns
    left_out: list[str]  # and which columns none does


def choose(
    table: Table, claimed: Sequence[Any], overrides: Mapping[Any, Any], columns: Any = None
) -> Choice:
    """Numbers share one Gaussian and the rest are categorical, but for identifiers and dates.

    `overrides` has a family, or None to leave it out, for any column or tuple of columns. Given
    `columns`, all of those and no others are modelled.
    """
    parts, taken = _overridden(table, overrides, claimed)
    conditions = [name for part in parts for name in part.conditions]
    if columns is None:
        offered = table.unclaimed([*claimed, *conditions])
        kinds, left_out = usable_columns(
            table, [at for at in offered if at not in taken], bool(parts)
        )
    else:
        offered = table.locate(Gaussian(columns=columns).outcomes or (), [*claimed, *conditions])
        kinds = {at: table.kind(at) for at in offered if at not in taken}
        left_out = []
    censored = [at for at in kinds if table.is_censored(at)]
    parts[:0] = (Censored(Gaussian(columns=[table.key(at)])) for at in censored)
    numbers = [at for at, kind in kinds.items() if kind != "levels" and at not in censored]
    levels = [at for at, kind in kinds.items() if kind == "levels"]
    if table.names is None and len(numbers) == table.width and columns is None:
        return Choice(Gaussian(), [], [])
    for family, positions in (Categorical, levels), (Gaussian, numbers):
        if positions:
            parts.insert(0, family(columns=list(map(table.key, positions))))
    if not parts:
        hint = (
            " If a file's cells were not split, give its separator."
            * (table.width == 1)
            * bool(table.separator)
        )
        raise DataError(" ".join(["no column is left to model.", *left_out]) + hint)
    chosen = [f"{_title(part)}: {listed(part.column_labels(0), 20)}" for part in parts]
    return Choice(parts[0] if len(parts) == 1 else Product(*parts), chosen, left_out)


def with_censoring(family: Family, table: Table, claimed: Sequence[Any]) -> Family:
    """A continuous family of one column is censored if its cells are, as `<0.5` is."""
    if isinstance(family, Covariates):
        return replace(
            family, family=with_censoring(family.family, table, [*claimed, *family.conditions])
        )
    if getattr(family, "has_tails", False):
        [first, *others] = family.positions(table, claimed)
        if not others and table.is_censored(first):
            return Censored(family)
    return family


def columns_read(family: Family, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
    """Those that a family models, and those that it is conditional on."""
    if isinstance(family, Product) and not family.outcomes:  # a part takes what the others leave
        family = family.bound(table, claimed)
    modelled = family.positions(table, [*claimed, *family.conditions])
    return list(dict.fromkeys([*modelled, *map(table.find, family.conditions)]))


def values_meant(family: Family, table: Table, claimed: Sequence[Any]) -> dict[int, set[Any]]:
    """By column, what is no code for missing: a level, a limit, or -9 for "below the limit"."""
    if isinstance(family, Censored):
        limits = {end for end in (family.lower, family.upper) if isinstance(end, float)}
        limits |= set() if family.lower is None else {-7, -8, -9}
        return dict.fromkeys(family.positions(table, claimed), limits)
    if isinstance(family, Categorical) and family.levels:
        positions = family.positions(table, claimed)
        return dict(zip(positions, map(set, cycle(family.levels)), strict=False))
    parts = family.parts if isinstance(family, Composite) else ()
    named = (part for part in parts if part.outcomes or not isinstance(family, Product))
    found = (values_meant(part, table, [*claimed, *family.conditions]) for part in named)
    return {position: values for own in found for position, values in own.items()}


def usable_columns(
    table: Table, offered: Sequence[int], others: bool = False
) -> tuple[dict[int, Kind], list[str]]:
    """The kind of each column that can tell groups apart, and notes on those that cannot.

    Numbers are kept whatever their names, if there are no `others` and nothing else to model.
    """
    kinds, useless = dict[int, Kind](), {}
    for at in offered:
        try:
            kinds[at] = table.kind(at)
            reason = _useless(table, at, kinds[at])
        except NestedError:
            kinds[at], reason = "levels", "lists or records"
        if reason:
            useless[at] = reason
    counting = [at for at, reason in useless.items() if reason == _ROW_NUMBERS]
    useless |= dict.fromkeys(counting, "identifiers")
    if len(counting) > 2:  # so many are ranks, but for a first column
        useless = {at: reason for at, reason in useless.items() if not at or at not in counting}
    if len(useless) == len(kinds) and not others:
        useless = {at: reason for at, reason in useless.items() if kinds[at] != "numbers"}
    notes = []
    for reason in dict.fromkeys(useless.values()):
        names = (table.column_name(at) for at in useless if useless[at] == reason)
        notes.append(f"Left out, as {reason}: {listed(names)}.")
    return {at: kind for at, kind in kinds.items() if at not in useless}, notes


def _title(family: Family) -> str:
    inner = f" {type(family.family).__name__}" if isinstance(family, Censored) else ""
    return type(family).__name__ + inner


def _overridden(
    table: Table, overrides: Mapping[Any, Any], claimed: Sequence[Any]
) -> tuple[list[Family], list[int]]:
    parts, taken = [], []
    for key, family in overrides.items():
        names: Sequence[Column] = key if isinstance(key, tuple) else [key]
        positions = table.locate(names, claimed) if table.names else list(map(table.find, names))
        taken += positions
        if family is None:
            continue
        if not isinstance(family, Family):
            raise DataError(
                f"the family for {key!r} must be such as mixfit.Poisson(), not {family!r}"
            )
        if family.outcomes is None:
            family = family.with_options(columns=list(map(table.key, positions)))
        if family.positions(table) != positions:
            raise DataError(f"the family for {key!r} names other columns: {family!r}")
        parts.append(with_censoring(family, table, ()))
    return parts, taken


def _useless(table: Table, position: int, kind: str) -> str | None:
    """Why a column says nothing of groups, if it does not."""
    name = table.names[position] if table.names else ""
    if kind == "dates" or name.lower() in ("date", "year"):
        return "dates"
    if _KEY.fullmatch(name) or _CAMEL_KEY.fullmatch(name):
        return "identifiers"
    forms = table.forms(position)
    if kind == "numbers":
        if not name:
            return None
        [low], [high] = table.extremes([position])
        if np.isnan(low) and not forms and not np.iscomplexobj(table.cells(position)):
            return "empty"
        return _ROW_NUMBERS if _counts_rows(table, position, high - low + 1) else None
    dates = count(forms, lambda own: own.kind == "date")
    if dates > 0.8 * count(forms, lambda own: own.kind != "missing"):
        return "dates"
    try:
        found = count_levels(table, position)
    except DataError:
        return "identifiers or free text"
    counts = [n for level, n in found.items() if not is_missing(table, position, level)]
    if not counts:
        return "empty"
    many = len(counts) > MOST_LEVELS / 2 or len(counts) > max(sum(counts) / 2, 8)
    return "identifiers or free text" if many else None


def _counts_rows(table: Table, position: int, span: float) -> bool:
    """Whether a column has each of a run of whole numbers once, as no measurement does."""
    n_rows = table.census()[position].n_rows if table.census else table.n_rows
    if span != n_rows or n_rows < 20:
        return False
    x = table.uncoded(position).numbers
    return bool((x % 1 == 0).all()) and len(np.unique(x)) == len(x)
