"""Choosing a family for each of a table's columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import on_host
from ..data.levels import as_level, count_levels, distinct
from ..data.table import Column, Kind, Table
from ..errors import DataError, listed
from ..limits import MOST_LEVELS
from .base import Family
from .categorical import Categorical
from .censored import Censored
from .covariates import Covariates
from .gaussian import Gaussian
from .product import Product

_KEY = re.compile(
    r"(.*[ _.])?id|index|row|year|date|unnamed: ?0|__index_level_\d+__", re.IGNORECASE
)
_CAMEL_KEY = re.compile(r".*[a-z](Id|ID)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{4}-\d\d|\d\d?:\d\d(:\d\d)?"
    rf"|\d\d?\w{{0,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH}[- ]+(\d\d?\w{{0,2}},? )?\d{{4}})(\b|T).*",
    re.IGNORECASE,
)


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
            * (table.kind(0) != "dates")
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


def usable_columns(
    table: Table, offered: Sequence[int], others: bool = False
) -> tuple[dict[int, Kind], list[str]]:
    """The kind of each column that can tell groups apart, and notes on those that cannot.

    Numbers are kept whatever their names, if there are no `others` and nothing else to model.
    """
    kinds = {at: table.kind(at) for at in offered}
    useless = {at: reason for at in kinds if (reason := _useless(table, at, kinds[at]))}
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
    if kind == "numbers":
        return "identifiers" if name and _counts_rows(table, position) else None
    first = [cell for cell in map(as_level, table.first_cells(position, 200)) if cell is not None]
    if sum(n for cell, n in Counter(first).items() if _DATE.fullmatch(str(cell))) > 0.8 * len(
        first
    ):
        return "dates"
    try:
        distinct(table, position)  # the first part may already have too many
    except DataError:
        return "identifiers or free text"
    counts = [count for level, count in count_levels(table, position).items() if level is not None]
    if not counts:
        return "empty"
    many = len(counts) > MOST_LEVELS / 2 or len(counts) > max(sum(counts) / 2, 8)
    return "identifiers or free text" if many else None


def _counts_rows(table: Table, position: int) -> bool:
    """Whether each number is one more than the last, as no measurement is."""
    firsts = (on_host(table.first_cells(position, count)) for count in (20, table.n_rows))
    return table.n_rows >= 20 and all(
        cells.dtype.kind in "fiu" and (np.diff(cells) == 1).all() for cells in firsts
    )
