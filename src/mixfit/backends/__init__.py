"""Ways to run a pass over all the rows. Each gives the same statistics and predictions."""

import importlib.util
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from .._utils import DataError, is_tensor
from ..data import Rows
from ..data.cache import Sampled
from ..families import Family
from .base import Pass
from .chunked import ChunkedPass
from .threads import ThreadedPass

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "str | torch.device | None"


def open_pass(family: Family, rows: Rows, n_jobs: int | None = None, device: Device = None) -> Pass:
    """The pass that suits these rows and this device. Use it in a `with` block."""
    if isinstance(rows, Sampled):
        sample = open_pass(family, Rows(rows.values, rows.weights, rows.labels), n_jobs, device)
        return ChunkedPass(sample, rows, partial(open_pass, n_jobs=1, device=device))
    if device is None and not is_tensor(rows.values):
        return ThreadedPass(family, rows, n_jobs)
    if not importlib.util.find_spec("torch"):
        raise DataError(f"the device {device!r} needs PyTorch: install mixfit's `torch` extra")
    from .gpu import TorchPass

    return TorchPass(family, rows, device, n_jobs)
