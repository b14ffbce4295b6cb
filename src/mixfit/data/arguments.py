"""Arguments that have a value for each row: weights and known labels."""

from typing import Any

import numpy as np

from .._utils import limits
from .._utils.arrays import Array, on_host
from .._utils.errors import DataError, counted, listed
from .levels import answers, count_levels, distinct, is_missing, record
from .missing import is_usual
from .rows import UNKNOWN
from .sources import as_table
from .table import Table


class Labelled(np.ndarray):
    """The values of a pandas Series, with its index."""

    index: Any = None


def per_row(table: Table, name: str, argument: Any) -> tuple[Table, int]:
    """Where a per-row argument's values are: in a column of `table`, or in a table of their own."""
    if isinstance(argument, str):
        return table, table.find(argument)
    try:
        own = as_table(on_host(argument))
    except DataError as error:
        raise DataError(
            f"{name} must be a column's name or have one value a row: {error}"
        ) from None
    index = argument.index if isinstance(argument, Labelled) else own.row_labels
    if own.width == 1 and (order := _matched(name, index, table.row_labels)) is not None:
        own = as_table(own.cells(0)[order])
    if (own.n_rows, own.width) != (table.n_rows, 1):
        shape = counted(own.n_rows, "value") if own.width == 1 else f"{own.width} columns"
        raise DataError(f"{name} has {shape}, but the data has {counted(table.n_rows, 'row')}")
    return own.named([name]), 0


def _matched(name: str, index: Any, wanted: Any) -> Array | None:
    """Where each of the data's rows is in a Series. None if they go by position."""
    if index is None or wanted is None or index.equals(wanted):
        return None
    if index.is_unique and index.nlevels == wanted.nlevels:
        order = index.get_indexer(wanted)
        if order.min() >= 0 and (wanted.is_unique or len(index) != len(wanted)):
            return order
    if any(np.array_equal(own, np.arange(len(own))) for own in (index, wanted)):
        return None  # one of them has only positions
    raise DataError(
        f"{name} has another index than the data; to match them by position, give its .to_numpy()"
    )


def read_weights(table: Table, sample_weight: Any, empty: Array | None) -> Array | None:
    if sample_weight is None:
        return None
    source, position = per_row(table, "sample_weight", sample_weight)
    weights = np.ascontiguousarray(source.finite_numbers([position])[0][:, 0], np.float64)
    if empty is not None:  # such a row needs no weight
        weights = np.where(empty & np.isnan(weights), 0, weights)
    source.require(weights == weights, weights, [position], "the weight is missing")
    source.require(weights >= 0, weights, [position], "the weight {} is negative")
    return weights


def read_labels(
    table: Table, labels: Any, k: int | None, names: tuple[str, ...] | None
) -> tuple[Array, int, tuple[str, ...] | None]:
    """Each row's component, the number of components, and their names if labels give them.

    Whole numbers below k are components. Other labels are names: those in `names`, or else
    given to the components in sorted order. None, NaN, "" and -1 mean unknown.
    """
    source, position = per_row(table, "labels", labels)
    most = limits.MOST_COMPONENTS + 2
    counts, (cells, places) = count_levels(source, position, most), distinct(source, position, most)
    if names:  # the model knows them, so none is missing or in doubt
        found = [c for c in counts if str(c) in names or not is_missing(source, position, c)]
    else:
        found = answers(source, position, counts)
    labels = {cell: str(cell) if type(cell) is bool else cell for cell in found if cell != UNKNOWN}
    known = sorted(labels.values(), key=lambda label: (type(label) is str, label))
    if odd := [label for label in known if type(label) is int and label <= -99 and is_usual(label)]:
        raise DataError(f"the label {odd[0]} looks like a code for missing: write -1 for unknown")
    if k is None and len(known) < min(2, len(counts)):
        raise DataError("the known labels name fewer than two groups (-1 means unknown), so give k")
    k = k or len(known)

    if names and all(str(label) in names for label in known):
        components = {label: names.index(str(label)) for label in known}
    elif all(type(label) is int and 0 <= label < k for label in known):
        components = {label: label for label in known}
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
    seen = [labels.get(cell) for cell in cells]
    record(source, position, cells, places, seen)
    return np.array([components.get(label, UNKNOWN) for label in seen], np.int32)[places], k, names
