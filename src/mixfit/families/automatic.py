"""Choosing a family for each of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, DataError, listed
from .._utils.limits import MOST_LEVELS
from ..data import Column, Table
from ..data.levels import count_levels, is_missing
from ..data.roles.base import Claimed
from ..data.table import Kind, NestedError
from ..io.numerals import count
from .base import Family
from .composite.base import Wrapper, parts_of
from .composite.censored import Censored
from .composite.covariates import Covariates
from .composite.product import Product
from .composite.zeros import ZeroInflated, ZeroInflatedEach
from .discrete.binomial import Binomial
from .discrete.categorical import Categorical
from .discrete.poisson import Poisson
from .elliptical.gaussian import Gaussian
from .options import with_options
from .tails import Censorable

_KEY = re.compile(
    r"(.*[ _.])?id|index|row|year|date|unnamed: ?0|__index_level_\d+__", re.IGNORECASE
)
_ROW_NUMBERS = "row numbers"
_CAMEL_KEY = re.compile(r".*[a-z](Id|ID)")

Overrides = Mapping[Any, Family | None]  # by a column, or a tuple of them


class Choice(NamedTuple):
    family: Family
    chosen: list[str]  # sentences that say which family models which columns
    left_out: list[str]  # and which columns none does


def choose(table: Table, claimed: Claimed, overrides: Overrides, columns: Any = None) -> Choice:
    """Numbers share one Gaussian and the rest are categorical, but for identifiers and dates.

    `overrides` has a family, or None to leave it out, for any column or tuple of columns. Given
    `columns`, all of those and no others are modelled.
    """
    parts, taken = _overridden(table, overrides, claimed)
    claimed = [*claimed, *(name for part in parts for name in part.role.conditions)]
    if columns is None:
        offered = [at for at in table.unclaimed(claimed) if at not in taken]
        kinds, left_out = usable_columns(table, offered, bool(parts))
    else:
        offered = table.locate(Gaussian(columns=columns).role.outcomes or (), claimed)
        kinds, left_out = {at: table.kind(at) for at in offered if at not in taken}, []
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
        unsplit = table.width == 1 and table.separator
        hint = " If a file's cells were not split, give its separator." if unsplit else ""
        raise DataError(" ".join(["no column is left to model.", *left_out]) + hint)
    chosen = [f"{_title(part)}: {listed(part.role.labels(0), 20)}" for part in parts]
    return Choice(parts[0] if len(parts) == 1 else Product(*parts), chosen, left_out)


def with_censoring(family: Family, table: Table, claimed: Claimed) -> Family:
    """A family of one column is censored if its cells are, as `<0.5` is."""
    if isinstance(family, Product):
        parts = family.named(table, claimed).parts
        return family.with_parts(with_censoring(part, table, ()) for part in parts)
    if isinstance(family, Covariates | ZeroInflated | ZeroInflatedEach):
        inner = with_censoring(family.family, table, [*claimed, *family.role.conditions])
        return family if inner is family.family else replace(family, family=inner)
    if isinstance(family, Censorable) and family.has_tails:
        [first, *others] = family.role.positions(table, claimed)
        if not others and table.is_censored(first):
            return Censored(family)
    return family


def wider_family(family: Family, cells: Array) -> str | None:
    """The name of one whose single component might fit what takes several of this family's."""
    if type(family) is Gaussian and len(cells) and cells.min() >= 0:
        skewed = cells.mean() - np.median(cells) > 0.2 * cells.std() > 0.1 * cells.mean()
        if skewed and not (cells % 1).any():
            return "negative-binomial"
        return "lognormal" if skewed and cells.all() else None
    wider: dict[type, str] = {Poisson: "negative-binomial", Binomial: "beta-binomial"}
    return wider.get(type(family))


def _named(family: Family, table: Table, claimed: Claimed) -> Family:
    """With the columns of any product in it divided among the parts."""
    if isinstance(family, Wrapper):
        inner = _named(family.family, table, [*claimed, *family.role.conditions])
        return family if inner is family.family else replace(family, family=inner)
    return family.named(table, claimed) if isinstance(family, Product) else family


def columns_read(family: Family, table: Table, claimed: Claimed = ()) -> list[int]:
    """Those that a family models, and those that it is conditional on."""
    role = family.role if family.role.outcomes else _named(family, table, claimed).role
    modelled = role.positions(table, [*claimed, *role.conditions])
    return list(dict.fromkeys([*modelled, *map(table.find, role.conditions)]))


def values_meant(family: Family, table: Table, claimed: Claimed) -> dict[int, set[object]]:
    """By column, what is no code for missing: a level, a limit, or -9 for "below the limit"."""
    if isinstance(family, Censored):
        limits = set[object](end for end in (family.lower, family.upper) if isinstance(end, float))
        limits |= set() if family.lower is None else {-7, -8, -9}
        return dict.fromkeys(family.role.positions(table, claimed), limits)
    if isinstance(family, Categorical) and family.levels:
        positions = family.role.positions(table, claimed)
        return dict(zip(positions, map(set, cycle(family.levels)), strict=False))
    named = (p for p in parts_of(family) if p.role.outcomes or not isinstance(family, Product))
    found = (values_meant(part, table, [*claimed, *family.role.conditions]) for part in named)
    return {position: values for meant in found for position, values in meant.items()}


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
    table: Table, overrides: Overrides, claimed: Claimed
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
        if family.role.outcomes is None:
            family = with_options(family, columns=list(map(table.key, positions)))
        if family.role.positions(table) != positions:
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
    dates = count(forms, lambda form: form.kind == "date")
    if dates > 0.8 * count(forms, lambda form: form.kind != "missing"):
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
