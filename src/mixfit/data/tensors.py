"""torch tensors, which are checked on their own device."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._utils import Array, DataError, on_host
from .._utils.limits import LARGEST
from .array_table import ArrayTable
from .table import Column, Kind, Table


class TensorTable(ArrayTable):
    on_device = True

    def __init__(self, tensor: Any) -> None:
        if tensor.is_complex() or tensor.is_sparse:
            raise DataError("a tensor must be dense and hold real numbers")
        super().__init__(tensor.detach())

    def kind(self, position: int) -> Kind:
        return "numbers"

    def is_text(self, position: int) -> bool:
        return False

    def _text(self, position: int) -> None:
        return None

    def on_host(self) -> Table:
        table = ArrayTable(on_host(self.array).reshape(self._shape))
        table.names, table.codes, table.taken = self.names, self.codes, self.taken
        return table

    def with_columns(self, columns: Mapping[Column, Array]) -> Array:
        return self.array.new_tensor(self.on_host().with_columns(columns))

    def cells(self, position: int) -> Array:
        return on_host(self.array[:, position])

    def _block(self, positions: Sequence[int]) -> Array:
        return self._chosen(positions)

    def _extremes(self, positions: Sequence[int]) -> Array:
        ends = np.array([on_host(end) for end in self.array.aminmax(dim=0)], float)
        return self.on_host().extremes(positions) if np.isnan(ends).any() else ends[:, positions]

    def missing_cells(self, position: int) -> Counter[str]:
        column = self.array[:, position]
        clean = not (self.codes.of(position) or position in self.taken or column.isnan().any())
        return Counter() if clean else super().missing_cells(position)

    def finite_numbers(self, positions: Sequence[int]) -> tuple[Array, Array | None]:
        values: Any = self.numbers(positions)
        import torch

        if all(abs(end) <= LARGEST for end in torch.stack(values.aminmax()).tolist()):
            return values, None
        return values, self.on_host().finite_numbers(positions)[1]
