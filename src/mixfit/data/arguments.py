"""Arguments that have a value for each row: weights and known labels."""

from typing import Any

import numpy as np

from ..arrays import Array, on_host
from ..errors import DataError, counted, listed
from .rows import UNKNOWN
from .sources import as_table
from .table import Table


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
    if (own.n_rows, own.width) != (table.n_rows, 1):
        shape = counted(own.n_rows, "value") if own.width == 1 else f"{own.width} columns"
        raise DataError(f"{name} has {shape}, but the data has {counted(table.n_rows, 'row')}")
    own.names = [name]
    return own, 0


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
    cells = source.cells(position)
    if cells.dtype.kind in "fiu":
        distinct, inverse = np.unique(cells, return_inverse=True)
        seen = distinct.tolist()
    else:
        places: dict[Any, int] = {}
        inverse = np.array([places.setdefault(cell, len(places)) for cell in cells.tolist()])
        seen = list(places)
    seen = [_label(cell) for cell in seen]
    known = sorted(
        {label for label in seen if label is not None}, key=lambda x: (type(x) is str, x)
    )
    if k is None and len(known) < 2 and None in seen:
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
    return np.array([components.get(label, UNKNOWN) for label in seen], np.int32)[inverse], k, names


def _label(cell: Any) -> int | float | str | None:
    if cell is None or cell != cell or cell in ("", UNKNOWN):
        return None
    if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
        return int(cell) if float(cell).is_integer() else float(cell)
    return str(cell)
