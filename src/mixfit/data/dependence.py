"""Columns that follow from each other, and so must not be modelled as independent."""

import operator
import re
from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from .._utils import Array, DataError
from . import collinearity
from .chunks import over_chunks
from .rows import Rows
from .summary import DataSummary
from .table import Table

_UNLIKELY = 5  # rows that would be in both of two columns, if those were independent
_MOST_COLUMNS = 2000


def _products(positions: Sequence[int], table: Table) -> Array:
    """For columns of 0 and 1: the rows that have both as 1, and that have both at all."""
    cells = table.host_numbers(positions)[0]
    masks = (cells == 1).astype(np.float32), (~np.isnan(cells)).astype(np.float32)
    blocks = [np.array_split(mask, len(mask) // 2**23 + 1) for mask in masks]  # so sums are exact
    return np.array([sum((part.T @ part).astype(float) for part in parts) for parts in blocks])


def dummy_sets(table: Table, positions: Sequence[int]) -> list[tuple[list[int], bool]]:
    """Among columns of 0 and 1, sets that exclude each other, and whether every row has a 1."""
    if not 1 < len(positions) <= _MOST_COLUMNS:
        return []
    both, present = over_chunks(table, partial(_products, positions), operator.add)
    ones, rows = both.diagonal(), present.diagonal()
    stems = [re.sub(r"[^_.=:]*$", "", str(table.key(at))) for at in positions]
    found, free = [], (ones > 0) & (ones < rows)
    for first in range(len(positions)):
        members, complete = [first], False
        for other in np.flatnonzero(free & (both[first] == 0)).tolist() if free[first] else ():
            if other > first and not complete and not both[other, members].any():
                members.append(other)
                complete = bool((rows[members] == ones[members].sum()).all())
        if not complete:
            # Rare items often miss each other by chance. Names such as site_a and site_b tell.
            shares = ones[members] / rows[members]
            unlikely = present[first, members] * shares * (shares.sum() - shares) > _UNLIKELY
            named = [stems[j] == stems[first] != "" for j in members]
            members = list(compress(members, named if sum(named) > 1 else unlikely))
        if members[1:]:
            free[members] = False
            found.append(([positions[j] for j in members], complete))
    return found


def _obeys(relations: Sequence[collinearity.Relation], at: Sequence[int], table: Table) -> bool:
    try:
        collinearity.require(relations, table, at)
    except DataError:
        return False
    return True


def derived_columns(table: Table, positions: Sequence[int]) -> dict[int, list[int]]:
    """The columns that are linear in earlier ones, such as a total, each with those."""
    if not 1 < len(positions) < min(table.n_rows / 2, _MOST_COLUMNS):
        return {}
    rows = Rows(table.host_numbers(positions)[0])
    relations = collinearity.find_relations(DataSummary(rows, (), table.row_name), collinear=True)
    source = table.chunked_source
    if not relations or (source and not all(source.map(partial(_obeys, relations, positions)))):
        return {}
    used = collinearity.used_columns(relations, len(positions))
    sds = np.sqrt(rows.moments(full=False)[1][:, 0])
    return {
        positions[column]: [
            positions[j] for j in used[np.abs(slopes * sds[used]) > 1e-3 * sds[column]]
        ]
        for column, _, slopes in relations
        if slopes
    }
