"""The Gaussian pass in torch, on a GPU or the CPU. Importing this loads torch."""

import functools
import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import DataError, is_tensor
from ...data import Rows
from ...families import Family
from ...families.protocols import Fused
from ...families.state import State, Statistics
from ..base import Output, Pass
from ..threads import ThreadedPass
from .components import Block, Components, Sums
from .exact import ExactPass
from .transfers import fetch

_FUSED_NOISE = 2e-10  # of a log-likelihood from the fused kernels, relative
_FEW_VALUES = 2**17  # a subsample this small takes the CPU less time than a GPU launch
_UPLOAD_BYTES = 2**28


class TorchPass(Pass):
    """Uses the fused kernels for as long as their precision suffices, and then float64."""

    def __init__(self, family: Family, rows: Rows, device: object, n_jobs: int | None) -> None:
        if not isinstance(family, Fused):
            raise DataError(
                f"only Gaussian mixtures run in torch; give {type(family).__name__} "
                "an array and no device"
            )
        if not is_tensor(rows.values) and rows.has_missing:
            missing = np.isnan(rows.values)
            if (missing.any(axis=1) & ~missing.all(axis=1)).any():
                raise DataError("only the CPU fits rows with missing cells: leave the device out")
        self._device = _usable(rows.values.device if device is None else device)
        self._host = ThreadedPass(family, rows, n_jobs)
        self._fused = _can_fuse(self._device)
        super().__init__(family, rows)
        self._place()

    def __exit__(self, *_: object) -> None:
        self._host.__exit__()

    def over(self, rows: Rows) -> Pass:
        if not is_tensor(rows.values) and rows.values.size <= _FEW_VALUES:
            return self._host.over(rows).of(self.family)
        other = self._replace(rows=rows)
        other._place(self._data.values if rows.values is self.rows.values else None)
        return other

    def precise(self) -> Pass:
        return self._replace(_fused=False) if self._fused else self

    @property
    def noise(self) -> float:
        return _FUSED_NOISE if self._fused else super().noise

    def _place(self, values: Tensor | None = None) -> None:
        """Put the rows on the device if they take under half its free memory; else they stream."""
        rows = self.rows
        self._data = Block(rows.values if values is None else values, rows.weights, rows.labels)
        self._resident = True
        if self._device.type == "cuda":
            away = sum(
                part.nbytes
                for part in self._data
                if part is not None and part.device != self._device
            )
            self._resident = not away or away < torch.cuda.mem_get_info(self._device)[0] / 2
        if self._resident:
            self._data = self._upload(self._data)

    def _upload(self, block: Block) -> Block:
        def moved(array: Any) -> Any:
            if isinstance(array, np.ndarray):  # torch needs it writable, and in native order
                native = array.dtype.newbyteorder("=")
                array = torch.from_numpy(np.require(array, native, ["C", "W"]))
            return array if array is None else array.to(self._device)

        return Block(*map(moved, block))

    def _blocks(self, size: int) -> Iterator[Block]:
        n, d = self.rows.values.shape
        if not self._resident:
            size = min(size, max(1, _UPLOAD_BYTES // (8 * d)))
        for start in range(0, n, size):
            rows = slice(start, start + size)
            yield self._upload(Block(*(a if a is None else a[rows] for a in self._data)))

    def e_step(self, parameters: State) -> Statistics:
        runs = (self._e_step(parameters, run) for run in range(len(parameters["weights"])))
        fetched = ([tensor.contiguous().numpy()[None] for tensor in fetch(sums)] for sums in runs)
        fields = zip(*fetched, strict=True)
        loglik, counts, *moments = (np.concatenate(f) if f[1:] else f[0] for f in fields)
        return Statistics(loglik, counts, moments)

    def _e_step(self, parameters: State, run: int) -> Sums:
        if self._fused and self.rows.labels is None:
            from .fused import e_step

            if sums := e_step(parameters, run, self._blocks, self.rows, self._device):
                return sums
            self._fused = False  # for good: going back and forth would look like gains and losses
        return ExactPass(Components.of(parameters, run, self._device)).e_step(self._blocks)

    def predict(self, parameters: State, output: Output) -> tuple[Any, bool]:
        exact, given = ExactPass(Components.of(parameters, 0, self._device)), self.rows.values
        tensor = is_tensor(given)
        single = tensor and given.dtype != torch.float64
        out = torch.empty(
            (len(given), parameters["weights"].shape[1])[: 1 + (output == "proba")],
            dtype=torch.int64 if output == "label" else torch.float32 if single else torch.float64,
            device=given.device if tensor else "cpu",
        )
        impossible: Tensor | bool = False
        start = 0
        for block in self._blocks(exact.block_rows):
            joint = exact.log_joint(block.values)
            top, label = joint.max(dim=1)
            impossible = impossible | ~(top > -torch.inf).all()
            target, start = out[start : start + len(joint)], start + len(joint)
            reduce = joint.softmax if output == "proba" else joint.logsumexp
            target.copy_(label if output == "label" else reduce(1))
        return out if tensor else out.numpy(), bool(impossible)


def _usable(name: Any) -> torch.device:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cuda", "cpu"):
        raise DataError(f"device must be 'cuda', 'cuda:N' or 'cpu', not {str(name)!r}")
    if device.type == "cpu":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise DataError(
            f"no GPU {str(name)!r}: torch {torch.__version__} finds {torch.cuda.device_count()}. "
            "Check the driver and that torch is a CUDA build, or leave the device out"
        )
    return torch.device(
        "cuda", torch.cuda.current_device() if device.index is None else device.index
    )


@functools.cache
def _can_fuse(device: torch.device) -> bool:
    if device.type != "cuda" or not importlib.util.find_spec("triton"):
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)  # the oldest that Triton supports
