"""The pass on the tensor cores, for components that single precision can serve."""

import functools

import torch
from torch import Tensor

from ...data import Rows
from ...families.state import State
from ...kernels import triton_gaussian as kernels
from .components import Block, Blocks, Components, Expansion, Sums, factors
from .transfers import fetch, send

_SHARPEST = 500  # a mean about 20 of its standard deviations from the data's centre
_MOST_COLUMNS = 64  # of a full covariance, whose features grow with their square
_SCRATCH_BYTES = 3 * 2**28
_LARGEST_SHARE = 2.0**14  # responsibilities are scaled up to use float16's range
_SMALLEST_COUNT = 2.0**-4  # after that scaling; a smaller one has lost rows to underflow
_FEW_PARAMETERS = 2**12  # their algebra takes the CPU less time than a GPU launch
_SPAN, _TILE = kernels.SPAN.value, kernels.TILE.value


def e_step(
    parameters: State, run: int, blocks: Blocks, rows: Rows, device: torch.device
) -> Sums | None:
    """A run's statistics, or None if its components need float64, now or after the M-step."""
    if parameters.derived["lower"].shape[-1] > _MOST_COLUMNS:
        return None
    few = parameters["covariances"][run].size < _FEW_PARAMETERS
    components = Components.of(parameters, run, torch.device("cpu") if few else device)
    expansion = Expansion(components, torch.float64 if rows.values.itemsize > 4 else torch.float32)
    scale = _LARGEST_SHARE / (1 if rows.weights is None else float(rows.weights.max()))
    with torch.cuda.device(device):
        totals = _Launcher(expansion, scale, device).run(blocks)
    loglik, counts, raw = fetch(totals) if few else totals
    first, second, sharpness = expansion.moments(counts, raw)
    sound = (sharpness.maximum(expansion.sharpness) < _SHARPEST) & (
        counts > _SMALLEST_COUNT / scale
    )
    return Sums(loglik, counts, first, second) if sound.all() & loglik.isfinite() else None


def _tile(size: int, most: int, least: int = 16) -> int:
    """The power of two that holds `size`, within limits. The tensor cores take no less than 16."""
    return min(most, max(least, 1 << (size - 1).bit_length()))


@functools.lru_cache(8)
def _columns(d: int, diagonal: bool, padded: int, device: torch.device) -> tuple[Tensor, ...]:
    """The two factors of each feature, where column d stands for 1."""
    products = factors(d, diagonal, device)
    table = torch.full((2, padded), d, dtype=torch.int32, device=device)
    table[0, :d] = torch.arange(d, device=device)
    table[:, d : d + products.shape[1]] = products
    return tuple(table)


class _Launcher:
    """The kernels' arguments, padded to whole tiles, and their running totals."""

    def __init__(self, expansion: Expansion, scale: float, device: torch.device) -> None:
        self._shape = k, f = expansion.coefficients.shape
        self._d, self._scale = len(expansion.unit), scale
        self._group, self._features = _tile(k, 128), _tile(f, 64)
        self._k, self._f = k + -k % self._group, f + -f % self._features
        self._columns = _columns(self._d, expansion.diagonal, self._f, device)

        # A padding component has a density of zero, and a padding feature no coefficient.
        wanted = expansion.unit.new_zeros(self._k * (self._f + 1))
        coefficients, constants = self._parts(wanted)
        wanted[-self._k :] = -1e30
        coefficients.copy_(expansion.coefficients)
        constants.copy_(expansion.constants)
        wanted, self._origin, self._unit = send([wanted, expansion.origin, expansion.unit], device)
        self._wanted, self._constants = wanted, wanted[-self._k :].float()
        self._high = wanted[: -self._k].half()
        self._low = (wanted[: -self._k] - self._high).half()
        self._totals = torch.zeros_like(wanted)

    def _parts(self, flat: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers by feature (k, f) and by component (k,), without their padding."""
        k, f = self._shape
        return flat[: k * self._f].view(k, -1)[:, :f], flat[-self._k :][:k]

    def run(self, blocks: Blocks) -> tuple[Tensor, Tensor, Tensor]:
        """The log-likelihood, the counts and the sums of features."""
        row_bytes = 4 * (self._d + self._f + self._k * self._f // _SPAN) + 3 * self._k
        size = max(1, _SCRATCH_BYTES // row_bytes // _SPAN) * _SPAN
        loglik = torch.cat([self._launch(block) for block in blocks(size)]).sum()
        totals = self._totals / self._scale
        # Every row shares the rounding of the coefficients, so it would not average out: undo it.
        used = torch.cat([self._high.double() + self._low, self._constants])
        raw, counts = self._parts(totals)
        return loglik + (self._wanted - used) @ totals, counts, raw

    def _launch(self, block: Block) -> Tensor:
        """Add a block to the totals, and give its spans' log-likelihoods. Tuned on an H100."""
        values, d, k, f, group = block.values, self._d, self._k, self._f, self._group
        n, size = len(values), len(self._totals)
        spans, groups = -(-n // _SPAN), k // group
        tiles = spans * _SPAN // _TILE

        def scratch(count: int, kind: torch.dtype) -> Tensor:
            return values.new_empty(count, dtype=kind)

        high, low, relative = (scratch(tiles * _TILE * m, torch.float16) for m in (f, f, k))
        z, tops, masses = (scratch(tiles * _TILE * m, torch.float32) for m in (d, groups, groups))
        sums, logliks = scratch(spans * size, torch.float32), scratch(spans, torch.float64)

        kernels.expand[tiles,](
            values, n, *values.stride(), self._origin, self._unit, *self._columns, z, high, low,
            d, f, _tile(d, 64, least=1), self._features, num_warps=self._features // 8,
        )  # fmt: skip
        kernels.densities[tiles * groups,](
            high, low, self._high, self._low, self._constants, relative, tops, masses,
            f, k, min(4096 // group, self._features), group,
        )  # fmt: skip
        kernels.normalise[spans,](
            tops, masses, block.weights, n, self._scale, logliks, groups, num_warps=16
        )
        wide = min(f & -f, 256)  # the largest power of two that divides the features
        kernels.accumulate[f // wide, groups, spans](
            high, low, relative, tops, sums, f, k, 64, wide, group,
            num_warps=8 if wide * group > 128 * 128 else 4,
        )  # fmt: skip
        width = _tile(size // 256, 256)
        kernels.fold[-(-size // width),](sums, spans, self._totals, size, 2048 // width, width)
        return logliks
