"""One run's Gaussians as float64 tensors, and their log-densities as a matrix product."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from ... import kernels
from ...families.state import State
from .transfers import send


class Block(NamedTuple):
    values: Any
    weights: Any
    labels: Any


Blocks = Callable[[int], Iterator[Block]]  # all the rows, so many at a time


class Sums(NamedTuple):
    """The sufficient statistics of one run, laid out as the compiled pass gives them."""

    loglik: Tensor
    counts: Tensor  # (k,)
    first: Tensor  # (k, d), about the centres
    second: Tensor  # (k, d, d), or (k, d, 1)


class Components(NamedTuple):
    weights: Tensor  # (k,)
    offsets: Tensor  # (k,) log(weight × normalising constant)
    means: Tensor  # (k, d)
    centres: Tensor  # (k, d)
    variances: Tensor  # (k, d)
    whiteners: Tensor  # (k, d, d), or (k, d) when diagonal

    @classmethod
    def of(cls, parameters: State, run: int, device: torch.device) -> Self:
        weights, means = parameters["weights"][run], parameters["means"][run]
        offsets, scales, lower = (
            parameters.derived[n][run] for n in ("offsets", "scales", "lower")
        )
        arrays = [weights, offsets, means, scales]
        if lower.size:
            variances = parameters["covariances"][run].diagonal(axis1=1, axis2=2)
            arrays[3:] = kernels.covariance.whiteners(scales, lower), variances
        weights, offsets, means, whiteners, *rest = send(arrays, device)
        recentred = "centres" in parameters.derived
        centres = send([parameters.derived["centres"][run]], device)[0] if recentred else means
        return cls(weights, offsets, means, centres, rest[0] if rest else whiteners**-2, whiteners)

    @property
    def diagonal(self) -> bool:
        return self.whiteners.ndim == 2

    def among(self, chosen: Tensor) -> "Components":
        return Components(*(tensor[chosen] for tensor in self))


@functools.lru_cache(8)
def factors(d: int, diagonal: bool, device: torch.device) -> Tensor:
    """The pairs of columns (2, m) whose products a density needs."""
    return (torch.arange(d).expand(2, d) if diagonal else torch.tril_indices(d, d)).to(device)


class Expansion:
    """log(weight × density) = constants + coefficients · features(x).

    The features are z and the products z[left] z[right], where z = (x − origin) / unit is x
    standardised by the whole mixture. The expansion cancels digits where a component is narrow
    and far from the origin: `sharpness` is the factor by which it magnifies rounding errors.
    The origin is rounded to `origin_type`, so that rows of that type can be centred in it.
    """

    def __init__(self, components: Components, origin_type: torch.dtype = torch.float64) -> None:
        weights, offsets, means, centres, variances, whiteners = components
        self.diagonal, d = components.diagonal, means.shape[1]
        self.origin = (weights @ means).to(origin_type).double()
        means = means - self.origin
        spread = variances + means**2
        self.unit = (weights @ spread).log2().div(2).round().exp2()  # powers of 2 divide exactly
        means, whiteners = means / self.unit, whiteners * self.unit
        self._centres = (centres - self.origin) / self.unit
        self.left, self.right = factors(d, self.diagonal, means.device)
        if self.diagonal:
            precisions = whiteners**2
            linear, quadratic = precisions * means, precisions / -2
        else:
            matrices = whiteners.mT @ whiteners
            precisions = matrices.diagonal(dim1=1, dim2=2)
            linear = (matrices * means[:, None]).sum(2)
            quadratic = (precisions.diag_embed() / 2 - matrices)[:, self.left, self.right]
        self.coefficients = torch.cat([linear, quadratic], dim=1)
        self.constants = offsets - (linear * means).sum(1) / 2
        self.sharpness = (spread / self.unit**2 * precisions).amax(1)

    def features(self, values: Tensor) -> Tensor:
        z = (values - self.origin) / self.unit
        return torch.cat([z, z[:, self.left] * z[:, self.right]], dim=1)

    def moments(self, counts: Tensor, raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From sums of features: first and second moments about the centres, and sharpness."""
        centres, d = self._centres, len(self.unit)
        first, products = raw[:, :d], raw[:, d:]
        moved = first - counts[:, None] * centres
        if self.diagonal:
            squares, residual = products, products - first**2 / counts[:, None]
            second = ((products - (first + moved) * centres) * self.unit**2)[..., None]
        else:
            second = raw.new_empty(len(raw), d, d)
            second[:, self.left, self.right] = second[:, self.right, self.left] = products
            squares = second.diagonal(dim1=1, dim2=2)
            scatter = second - first[..., None] * (first / counts[:, None])[:, None]
            root, failed = torch.linalg.cholesky_ex(scatter)
            residual = root.diagonal(dim1=1, dim2=2) ** 2 * (failed == 0)[:, None]
            second = second - first[..., None] * centres[:, None]
            second -= centres[..., None] * moved[:, None]
            second *= self.unit.outer(self.unit)
        return moved * self.unit, second, (squares / residual.clamp(min=0)).amax(1)
