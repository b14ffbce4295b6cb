"""The pass in plain torch and float64, a block of rows at a time."""

import torch
from torch import Tensor

from .components import Block, Blocks, Components, Expansion, Sums

_SHARPEST = 1e4  # the expansion may cost four of float64's sixteen digits
_BLOCK_NUMBERS = {"cuda": 2**24, "cpu": 2**19}  # in a block's largest array


class ExactPass:
    """Takes each row's deviation from each mean, except where a matrix product is as good.

    The product serves diagonal components that are not sharp, and spares them an array of rows
    by components by columns.
    """

    def __init__(self, components: Components, sharpened: Tensor | None = None) -> None:
        self._components, (k, d) = components, components.means.shape
        self._expansion = Expansion(components) if components.diagonal else None
        direct = torch.ones(k, dtype=torch.bool, device=components.means.device)
        if self._expansion:
            direct = ~(self._expansion.sharpness < _SHARPEST)
        self._direct = (direct if sharpened is None else direct | sharpened).nonzero()[:, 0]
        self._sharp = components.among(self._direct)
        widest = max(k, 2 * d, len(self._direct) * d)
        self.block_rows = max(1, _BLOCK_NUMBERS[direct.device.type] // widest)

    def log_joint(self, values: Tensor) -> Tensor:
        """log(weight × density): (rows, k)."""
        sharp, expansion = self._sharp, self._expansion
        deviations = values.T - sharp.means[..., None]
        if not expansion:
            return (sharp.offsets[:, None] - (sharp.whiteners @ deviations).square_().sum(1) / 2).T
        distances = deviations.mul_(sharp.whiteners[..., None]).square_().sum(1)
        joint = expansion.constants.addmm(expansion.features(values), expansion.coefficients.T)
        return joint.index_copy_(1, self._direct, sharp.offsets - distances.T / 2)

    def e_step(self, blocks: Blocks) -> Sums:
        by_block = map(self._sums, blocks(self.block_rows))
        totals = next(by_block)
        for sums in by_block:
            totals = [total + more for total, more in zip(totals, sums, strict=True)]
        loglik, counts, first, second, *raw = totals
        if not self._expansion:
            return Sums(loglik, counts, first, second)
        all_first, all_second, sharpness = self._expansion.moments(counts, *raw)
        sharpened = ~(sharpness < _SHARPEST) & (counts > 0)
        if sharpened.index_fill(0, self._direct, False).any():  # this step makes them sharp
            sharpened[self._direct] = True
            return ExactPass(self._components, sharpened).e_step(blocks)
        all_first[self._direct], all_second[self._direct] = first, second
        return Sums(loglik, counts, all_first, all_second)

    def _sums(self, block: Block) -> list[Tensor]:
        values, weights, labels = block
        joint = self.log_joint(values)
        if labels is not None:
            others = labels[:, None] != torch.arange(joint.shape[1], device=joint.device)
            joint.masked_fill_(others & (labels >= 0)[:, None], -torch.inf)
        top = joint.amax(1, keepdim=True).clamp_(min=torch.finfo(joint.dtype).min)
        resp = joint.sub_(top).exp_()
        mass = resp.sum(1)
        logliks, weights = top[:, 0] + mass.log(), 1.0 if weights is None else weights
        resp *= (weights / mass.clamp(min=1))[:, None]
        loglik = (logliks * weights).nan_to_num_(0, neginf=-torch.inf).sum()  # 0 × −inf is 0

        deviations = values.T - self._sharp.centres[..., None]
        weighted = deviations * resp.T[self._direct, None]
        sums = [loglik, resp.sum(0), weighted.sum(2)]
        if not self._expansion:
            return [*sums, _products(weighted, deviations)]
        squares = weighted.mul_(deviations).sum(2, keepdim=True)
        return [*sums, squares, resp.T @ self._expansion.features(values)]


def _products(weighted: Tensor, deviations: Tensor) -> Tensor:
    """`weighted @ deviations.mT`, which for few columns is too narrow to keep a GPU busy."""
    d = weighted.shape[1]
    if d > 8:
        return weighted @ deviations.mT
    return torch.stack([(weighted * deviations[:, j, None]).sum(2) for j in range(d)], dim=2)
