"""Arguments that have a value for each row: weights and known labels."""

from typing import TYPE_CHECKING

import numpy as np

from .._utils import Array, DataError, counted, limits, listed, on_host
from .levels import answers, count_levels, distinct, is_missing, record
from .missing import USUAL_CODES
from .rows import UNKNOWN
from .sources import as_table
from .table import Table

if TYPE_CHECKING:
    import pandas as pd


class Labelled(np.ndarray):
    """The values of a pandas Series, with its index."""

    index: "pd.Index | None" = None


def per_row(table: Table, name: str, argument: object) -> tuple[Table, int]:
    """The table and column that hold a per-row argument: in `table`, or in a new one."""
    if isinstance(argument, str):
        return table, table.find(argument)
    try:
        given = as_table(on_host(argument))
    except DataError as error:
        message = f"{name} must be a column's name or have one value a row: {error}"
        raise DataError(message) from None
    index = argument.index if isinstance(argument, Labelled) else given.row_labels
    if given.width == 1 and (order := _matched(name, index, table.row_labels)) is not None:
        given = as_table(given.cells(0)[order])
    if (given.n_rows, given.width) != (table.n_rows, 1):
        shape = counted(given.n_rows, "value") if given.width == 1 else f"{given.width} columns"
        raise DataError(f"{name} has {shape}, but the data has {counted(table.n_rows, 'row')}")
    return given.named([name]), 0


def _matched(name: str, index: "pd.Index | None", wanted: "pd.Index | None") -> Array | None:
    """Where each of the data's rows is in a Series. None if they go by position."""
    if index is None or wanted is None or index.equals(wanted):
        return None
    if index.is_unique and index.nlevels == wanted.nlevels:
        order = index.get_indexer(wanted)
        if order.min() >= 0 and (wanted.is_unique or len(index) != len(wanted)):
            return order
    if any(np.array_equal(labels, np.arange(len(labels))) for labels in (index, wanted)):
        return None  # one of them has only positions
    raise DataError(
        f"{name} has another index than the data; to match them by position, give its .to_numpy()"
    )


def read_weights(table: Table, sample_weight: object, empty: Array | None) -> Array | None:
    if sample_weight is None:
        return None
    source, position = per_row(table, "sample_weight", sample_weight)
    weights = np.ascontiguousarray(source.finite_numbers([position])[0][:, 0], np.float64)
    if empty is not None:  # such a row needs no weight
        weights = np.where(empty & np.isnan(weights), 0, weights)
    source.require(~np.isnan(weights), weights, [position], "the weight is missing")
    source.require(weights >= 0, weights, [position], "the weight {} is negative")
    return weights


def read_labels(
    table: Table, labels: object, k: int | None, names: tuple[str, ...] | None
) -> tuple[Array, int, tuple[str, ...] | None]:
    """Each row's component, the number of components, and their names if labels give them.

    Whole numbers below k are components. Other labels are names: those in `names`, or else
    given to the components in sorted order. None, NaN, "" and -1 mean unknown.
    """
    source, position = per_row(table, "labels", labels)
    most = limits.MOST_COMPONENTS + 2
    counts, (cells, places) = count_levels(source, position, most), distinct(source, position, most)
    if names:  # the model knows them, so none is missing or ambiguous
        found = [c for c in counts if str(c) in names or not is_missing(source, position, c)]
    else:
        found = [*answers(source, position, counts)]
    by_cell = {cell: str(cell) if type(cell) is bool else cell for cell in found if cell != UNKNOWN}
    known = sorted(by_cell.values(), key=lambda label: (type(label) is str, label))
    if odd := [c for c in known if type(c) is int and c <= -99 and c in USUAL_CODES]:
        raise DataError(f"the label {odd[0]} looks like a code for missing: write -1 for unknown")
    if k is None and len(known) < min(2, len(counts)):
        raise DataError("the known labels name fewer than two groups (-1 means unknown), so give k")
    k = k or len(known)

    if names and all(str(label) in names for label in known):
        components = {label: names.index(str(label)) for label in known}
    elif all(type(label) is int and 0 <= label < k for label in known):
        components = {label: label for label in known if type(label) is int}
    elif not names and (len(known) == k or (len(known) < k and type(known[-1]) is str)):
        components = {label: index for index, label in enumerate(known)}
        unseen = (f"other {index + 1}" for index in range(k - len(known)))
        names = (*map(str, known), *unseen)
    else:
        allowed = listed(map(repr, names)) if names else f"0 to {k - 1}"
        raise DataError(
            f"the labels {listed(map(repr, known))} do not fit {counted(k, 'component')} "
            f"({allowed}; -1 or None for unknown)"
        )
    seen = [by_cell.get(cell) for cell in cells]
    record(source, position, cells, places, seen)
    return np.array([components.get(label, UNKNOWN) for label in seen], np.int32)[places], k, names
