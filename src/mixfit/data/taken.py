"""What a user is told of the cells that were not read as they are spelled."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._utils import counted, listed
from .header import Column
from .levels import is_spelled_missing
from .table import Table

_MOST_LISTED = 12  # columns
_USUAL = "", "na", "n/a", "#n/a", "<na>", "nan", "null"  # as programs write a missing cell

Cells = dict[Column, Counter[Any]]  # only for the columns that have any


class Taken(NamedTuple):
    missing: Cells  # by spelling, which is "" for a blank
    respelled: Cells  # by spelling and level

    @classmethod
    def of(cls, table: Table, positions: Sequence[int]) -> "Taken":
        """For a table that a family has read."""
        taken = cls({}, {})
        for at in positions:
            if missing := table.missing_cells(at):
                taken.missing[table.key(at)] = missing
            if pairs := {p: n for p, n in table.taken.get(at, {}).items() if p[1] is not None}:
                taken.respelled[table.key(at)] = Counter(pairs)
        return taken

    @classmethod
    def joined(cls, chunks: Iterable["Taken"]) -> "Taken":
        whole = cls({}, {})
        for chunk in chunks:
            for total, cells in zip(whole, chunk, strict=True):
                for key, counts in cells.items():
                    total.setdefault(key, Counter()).update(counts)
        return whole

    def sentences(self) -> list[str]:
        titled = {"Missing cells": self.missing, "Other spellings": self.respelled}
        return [f"{title}: {_by_column(cells)}" for title, cells in titled.items() if cells]

    def warnings(self, table: Table) -> list[str]:
        """A warning of cells such as `-` among answers, which may have been answers too."""
        found = []
        for key, counts in self.missing.items():
            if table.kind(at := table.find(key)) == "levels":
                odd = (cell for cell in counts if cell.lower() not in _USUAL)
                cells = [repr(cell) for cell in odd if not is_spelled_missing(table, at, cell)]
                found += [f"{listed(cells)} in {table.column_name(at)}"] if cells else []
        remedy = "If that is an answer, name it in levels=, or give missing=[] (--missing=)."
        return [f"Took as missing: {listed(found)}. {remedy}"] if found else []


def _by_column(cells: Cells) -> str:
    named = [(key if isinstance(key, str) else f"column {key}", c) for key, c in cells.items()]
    if rest := [counts for _, counts in named[_MOST_LISTED:]]:
        named[_MOST_LISTED:] = [(counted(len(rest), "more column"), sum(rest, Counter()))]
    return "; ".join(f"{name} ({_by_spelling(counts)})" for name, counts in named)


def _by_spelling(counts: Counter[Any]) -> str:
    def spelled(cell: object) -> str:
        if isinstance(cell, tuple):
            return f"{cell[0]!r} as {cell[1]!r}"
        return repr(cell) if cell else "blank"

    ordered = sorted(counts, key=lambda cell: (-counts[cell], str(cell)))
    return listed(f"{counts[cell]:,} {spelled(cell)}" for cell in ordered)
