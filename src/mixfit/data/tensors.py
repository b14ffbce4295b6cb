"""torch tensors, which are checked on their own device."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..arrays import Array, on_host
from ..errors import DataError
from .table import LARGEST, ArrayTable, Column, Kind, Table


class TensorTable(ArrayTable):
    def __init__(self, tensor: Any) -> None:
        if tensor.is_complex() or tensor.is_sparse:
            raise DataError("a tensor must be dense and hold real numbers")
        super().__init__(tensor.detach())

    def kind(self, position: int) -> Kind:
        return "numbers"

    def is_censored(self, position: int) -> bool:
        return False

    def on_host(self) -> Table:
        table = ArrayTable(on_host(self.array).reshape(self._shape))
        table.names = self.names
        return table

    def with_columns(self, columns: Mapping[Column, Array]) -> Any:
        return self.array.new_tensor(self.on_host().with_columns(columns))

    def cells(self, position: int) -> Array:
        return on_host(self.array[:, position])

    def numbers(self, positions: Sequence[int]) -> Array:
        return self._chosen(positions)

    def finite_numbers(self, positions: Sequence[int]) -> tuple[Array, Any]:
        values: Any = self.numbers(positions)
        import torch

        if all(abs(bound) <= LARGEST for bound in torch.stack(values.aminmax()).tolist()):
            return values, None
        return values, self.on_host().finite_numbers(positions)[1]
