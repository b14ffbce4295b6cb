"""What the categorical and multinomial families share."""

from typing import ClassVar

from ..base import Family
from ..parameters import EStep, Fixed, Parameters, Statistics, count_free, keeping, ratio
from ..ranges import SHARES


class Shares(Family):
    """Probabilities that add to one along their last axis. The statistics are expected counts."""

    ranges: ClassVar = {"probabilities": SHARES}
    blur: ClassVar[float]  # how far a start moves to the components' average

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        [counts] = statistics.sums
        p = ratio(counts, counts.sum(axis=-1, keepdims=True), parameters["probabilities"])
        return {"probabilities": keeping(fixed, "probabilities", parameters, p)}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        [counts] = statistics.sums
        slopes = counts / (parameters["probabilities"] + 1e-300)
        return {"probabilities": slopes - counts.sum(axis=-1, keepdims=True)}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        """A level that no component can produce was never observed, and is no parameter."""
        p = parameters["probabilities"][0]
        observed = (p > 0).any(axis=0)
        return count_free(fixed, "probabilities", len(p)) * int((observed.sum(axis=-1) - 1).sum())

    def loosened(self, start: Parameters) -> Parameters:
        """A partition on one column leaves probabilities near zero, which EM is slow to raise."""
        p = start["probabilities"]
        average = p.mean(axis=1, keepdims=True)
        return start | {"probabilities": (1 - self.blur) * p + self.blur * average}
