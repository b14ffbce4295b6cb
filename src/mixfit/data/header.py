"""Finding columns by name, pattern or position."""

import copy
import difflib
import fnmatch
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from .._utils import DataError, counted, listed

Column = str | int  # a name or a position


class Header:
    """A table's columns. `names` is None where they have none."""

    width: int
    names: Sequence[str] | None = None
    numbered = False  # whether, instead of names, they have the labels 0, 1, 2 and so on
    fitted = False  # whether a fitted model reads it, whose column names are never patterns
    index: frozenset[int] = frozenset()  # those that only name the rows

    def named(self, names: Sequence[str]) -> Self:
        table = copy.copy(self)
        table.names = list(names)
        vars(table).pop("_places", None)
        return table

    def standing_for(self, columns: Sequence[Column]) -> Self:
        """A bare array takes the names of a model's columns, in order. Labels keep their places."""
        by_name = columns and all(isinstance(name, str) for name in columns)
        if self.names is not None or not by_name:
            return self
        names = list(map(str, columns))
        if any(map(str.isdecimal, names)):
            labelled = self.numbered and all(map(str.isdecimal, names))
            return self.named(list(map(str, range(self.width)))) if labelled else self
        return self.named(names) if len(names) == self.width else self

    def key(self, position: int) -> Column:
        """How a model refers to a column."""
        return self.names[position] if self.names else position

    def column_name(self, position: int) -> str:
        return f"column {self.names[position]!r}" if self.names else f"column {position}"

    def unclaimed(self, claimed: Sequence[object]) -> list[int]:
        """The columns to model when none are named: all but those that `claimed` names."""
        taken = {self.find(column) for column in claimed if isinstance(column, str)} | self.index
        order: Sequence[int] = range(self.width)
        if self.fitted and set(self.names or ()) == set(map(str, order)):
            order = [self.find(str(label)) for label in order]  # as the model first saw them
        return [position for position in order if position not in taken]

    @cached_property
    def _places(self) -> dict[tuple[bool, str], list[int]]:
        """Where each name stands, as it is spelled and loosely."""
        places: dict[tuple[bool, str], list[int]] = {}
        for position, name in enumerate(self.names or ()):
            for key in (True, name), (False, _loosely(name)):
                places.setdefault(key, []).append(position)
        return places

    def has(self, name: str) -> bool:
        return (False, _loosely(name)) in self._places

    def find(self, column: Column) -> int:
        """A column's position. Case and spacing matter only where they tell names apart."""
        if not isinstance(column, str):
            if not 0 <= column < self.width:
                raise DataError(f"no column {column}: the data has {counted(self.width, 'column')}")
            return column
        if self.names is None:
            if column.isdecimal():
                return self.find(int(column))
            raise DataError(f"no column {column!r}: the data has no column names")
        exact = self._places.get((True, column))
        if matches := exact or self._places.get((False, _loosely(column))):
            if matches[1:]:
                raise DataError(f"{len(matches)} columns are named {column!r}; rename one")
            return matches[0]
        near = difflib.get_close_matches(column, self.names, n=1)
        known = listed(map(repr, self.names))
        hint = f"did you mean {near[0]!r}?" if near else f"there are {known}"
        if "," in column and all(map(self.has, column.split(","))):
            hint = "give each column by itself"
        raise DataError(f"no column {column!r}; {hint}")

    def locate(self, columns: Sequence[Column], claimed: Sequence[object] = ()) -> list[int]:
        """The positions of columns or patterns. A bare array stands for named ones, in order.

        A pattern passes over the columns that are named beside it, or `claimed` by an argument.
        """
        if self.names is None and all(isinstance(column, str) for column in columns):
            if len(columns) != self.width:
                raise DataError(
                    f"expected the columns {listed(map(repr, columns))}, "
                    f"but the data has {counted(self.width, 'unnamed column')}"
                )
            return list(range(self.width))
        matches = [self._matching(c) if isinstance(c, str) else [] for c in columns]
        named = [[] if found else [self.find(c)] for c, found in zip(columns, matches, strict=True)]
        taken = {self.find(c) for c in claimed if isinstance(c, str)}.union(*named)
        positions: list[int] = []
        for found, exact in zip(matches, named, strict=True):
            positions += exact or [at for at in found if at not in taken]
            taken.update(found)
        if columns and not positions:
            raise DataError(f"other arguments take all the columns that match {listed(columns)}")
        if len(set(positions)) < len(positions):
            raise DataError(f"a column is listed twice in {listed(map(repr, columns))}")
        return positions

    def _matching(self, pattern: str) -> list[int]:
        """The columns that a pattern such as "q*" stands for, unless one has that very name."""
        if self.fitted or not set(pattern) & set("*?[") or self.has(pattern):
            return []
        names = enumerate(map(str.casefold, self.names or ()))
        return [at for at, name in names if fnmatch.fnmatchcase(name, pattern.casefold())]


def _loosely(name: str) -> str:
    """Also without a leading apostrophe, which keeps a name from being a formula, or `#`."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return " ".join((words.lstrip("'#") or words).split())
