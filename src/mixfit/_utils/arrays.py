"""The array type used in annotations, and the little that all code knows of torch's tensors."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_tensor(data: object) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return torch is not None and isinstance(data, torch.Tensor)


def on_host(array: Any) -> Array:
    """A tensor as a NumPy array, in a type that NumPy has. An array as it is."""
    if not is_tensor(array):
        return array
    narrow = array.is_floating_point() and array.itemsize < 4
    return (array.float() if narrow else array).numpy(force=True)


def side_by_side(tables: Sequence[Array]) -> Array:
    """Columns (n,) and tables (n, m) as one table of floats, stored column by column."""
    lines = [np.atleast_2d(on_host(table).T) for table in tables]
    return np.concatenate(lines, out=np.empty((sum(map(len, lines)), lines[0].shape[1]))).T
