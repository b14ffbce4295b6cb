"""What the categorical and multinomial families share."""

from ..base import Family
from ..state import Parameters, Q, State, Update, ratio


class Tallied(Family):
    """Its `probabilities` add to one along their last axis, and its sums are expected counts."""

    def m_step(self, state: State, q: Q) -> Update:
        """pⱼ = Σ r yⱼ / Σ r Σ y, for the responsibilities r and counts y (Goodman 1974)."""
        [counts], old = q.sums, state["probabilities"]
        return {"probabilities": ratio(counts, counts.sum(axis=-1, keepdims=True), old)}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        [counts] = q.sums
        slopes = counts / (state["probabilities"] + 1e-300)
        return {"probabilities": slopes - counts.sum(axis=-1, keepdims=True)}
