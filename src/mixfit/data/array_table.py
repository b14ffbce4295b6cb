"""Tables whose cells are NumPy's: an array, and other numbers laid over one column of a table."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import kernels
from .._utils import Array, DataError
from .._utils.limits import LARGEST
from ..io.contents import Cell
from .header import Column
from .table import Table

if TYPE_CHECKING:
    from ..io.columns import Text


class ArrayTable(Table):
    """A list or an array. Numeric arrays are not copied, and keep their type."""

    _finite = False  # whether every number is known to be finite, and not too large

    def __init__(self, array: Any) -> None:
        if array.ndim not in (1, 2):
            raise DataError(f"data must have 1 or 2 dimensions, not the shape {tuple(array.shape)}")
        self.array = array[:, None] if array.ndim == 1 else array
        self._shape = array.shape
        self.n_rows, self.width = self.array.shape

    def cells(self, position: int) -> Array:
        return self.array[:, position]

    def _block(self, positions: Sequence[int]) -> Array | None:
        return self._chosen(positions) if self.array.dtype.kind in "fiub" else None

    def _extremes(self, positions: Sequence[int]) -> Array:
        if self.array.dtype.kind not in "fiub":
            return super()._extremes(positions)
        ends = _ends(self.array, np.minimum, np.maximum)
        self._finite = finite = np.abs(ends).max() <= LARGEST
        return (ends if finite else _ends(self.array, np.fmin, np.fmax)).take(positions, axis=1)

    def finite_numbers(self, positions: Sequence[int]) -> tuple[Array, Array | None]:
        if self._finite and not any(self.codes[:2]):  # `_extremes` has already checked every cell
            return self._chosen(positions), None
        return super().finite_numbers(positions)

    def is_text(self, position: int) -> bool:
        return self.array.dtype.kind not in "fiub" and super().is_text(position)

    def with_columns(self, columns: Mapping[Column, Array]) -> Array:
        added = [cells for key, cells in columns.items() if isinstance(key, str)]
        array = np.array(self.array, np.result_type(self.array, *columns.values()))
        for key, cells in columns.items():
            if not isinstance(key, str):
                array[:, key] = cells
        return np.column_stack([array, *added]) if added else array.reshape(self._shape)

    def _chosen(self, positions: Sequence[int]) -> Array:
        return self.array if positions == list(range(self.width)) else self.array[:, positions]


def _ends(array: Array, lower: np.ufunc, higher: np.ufunc) -> Array:
    """Loops are slow across short rows, so many are first laid side by side."""
    fold = 512 // array.shape[1] + 1
    if array.size < 2**15:
        array = np.asfortranarray(array)
    elif array.flags.c_contiguous and len(array) > 4 * fold:
        whole = len(array) // fold * fold
        wide = array[:whole].reshape(-1, fold * array.shape[1])
        if lower is np.minimum and array.dtype == np.float64:
            kernels.extremes.widen(wide, *(folded := wide[[0, 0]]))
        else:
            folded = np.array([lower.reduce(wide), higher.reduce(wide)])
        array = np.asfortranarray(np.concatenate([folded.reshape(2 * fold, -1), array[whole:]]))
    return np.array([lower.reduce(array), higher.reduce(array)], float)


class Overlay(Table):
    """A table with other numbers in one of its columns, or in one more that has a `name`."""

    def __init__(
        self, table: Table, position: int, numbers: Array, name: str | None = None
    ) -> None:
        self._table, self._position, self._numbers = table, position, numbers
        self.names = table.names if name is None else [*(table.names or ()), name]
        self.n_rows, self.width = table.n_rows, max(table.width, position + 1)
        self.codes, self.taken, self.census = table.codes, table.taken, table.census
        self.separator, self.typed, self.fitted = table.separator, table.typed, table.fitted
        self.row_labels, self.value_labels = table.row_labels, table.value_labels

    def row_name(self, row: int | np.integer) -> str:
        return self._table.row_name(row)

    def unclaimed(self, claimed: Sequence[object]) -> list[int]:
        return self._table.unclaimed(claimed)

    def cells(self, position: int) -> Array:
        return self._numbers if position == self._position else self._table.cells(position)

    def with_columns(self, columns: Mapping[Column, Array]) -> object:
        return self._table.with_columns(columns)

    def _load(self, position: int) -> "Array | Text":
        return self._numbers if position == self._position else self._table.stored(position)

    def declared_levels(self, position: int) -> Sequence[Cell] | None:
        return None if position == self._position else self._table.declared_levels(position)

    def _block(self, positions: Sequence[int]) -> Array | None:
        return None if self._position in positions else self._table._block(positions)
