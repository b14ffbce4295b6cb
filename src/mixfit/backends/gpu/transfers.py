"""Moving several float64 arrays to or from a device at once: each transfer has a fixed cost."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def _split(flat: Tensor, like: Sequence[Any]) -> list[Tensor]:
    pieces = flat.split([math.prod(part.shape) for part in like])
    return [piece.view(part.shape) for piece, part in zip(pieces, like, strict=True)]


def _staging(size: int, device: torch.device) -> Tensor:
    # torch reuses pinned memory, whereas fresh pages would cost more than the copy.
    return torch.empty(size, dtype=torch.float64, pin_memory=device.type == "cuda")


def send(arrays: Sequence[Any], device: torch.device) -> list[Tensor]:
    """NumPy arrays, or tensors that are all on one device, as tensors on `device`."""
    if isinstance(arrays[0], Tensor) and arrays[0].device == device:
        return list(arrays)
    flat = _staging(sum(math.prod(array.shape) for array in arrays), device)
    np.concatenate(arrays, axis=None, out=flat.numpy())
    return _split(flat.to(device, non_blocking=True), arrays)


def fetch(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Tensors that are all on one device, on the CPU."""
    if tensors[0].is_cpu:
        return list(tensors)
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    return _split(_staging(len(flat), flat.device).copy_(flat), tensors)
