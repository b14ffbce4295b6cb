"""What is wrong with a model's components, as far as each plain family in it can tell."""

import math

import numpy as np

from .._utils import Array
from ..data import DataSummary
from ..families.elliptical.shrinkage import Shrinkable
from ..families.pieces import Piece, pieces
from ..families.protocols import Collapsible, Finite
from ..families.state import Degeneracy, State
from .model import Model


def _of_piece(piece: Piece, summary: DataSummary, bounded: bool) -> Array:
    summary = piece.summary(summary)
    only_intervals = piece.censoring and np.isnan(summary.sample[:, 0]).all()
    if only_intervals or not isinstance(piece.family, Collapsible):  # no probability exceeds one
        return np.zeros(piece.state["weights"].shape, int)
    return piece.family.degeneracy(piece.state, summary, bounded)


def degeneracy(model: Model, state: State, summary: DataSummary, bounded: bool) -> Array:
    """Each component's worst `Degeneracy` (runs, k). If `bounded`, none can gain by shrinking."""
    worst = np.zeros(state["weights"].shape, int)
    for piece in pieces(model.family, state):
        found = _of_piece(piece, summary, bounded)
        np.maximum(usual := worst[:, : found.shape[1]], found, out=usual)
    return worst


def explain(
    model: Model, found: Degeneracy, component: int, state: State, summary: DataSummary
) -> tuple[str, str]:
    """What a degenerate component of the first run does, and the remedy."""
    suspects = [p for p in pieces(model.family, state) if isinstance(p.family, Collapsible)]
    piece = max(suspects, key=lambda piece: _of_piece(piece, summary, False)[0, component])
    assert isinstance(piece.family, Collapsible)
    return piece.family.explain(found, component, piece.state, piece.summary(summary))


def overfitting_penalty(model: Model, state: State, count: float) -> Array | float:
    """How much of each run's log-likelihood on so many rows is chance, where that differs."""
    each = ((piece.family, piece.state) for piece in pieces(model.family, state))
    return sum(f.overfitting_penalty(s, count) for f, s in each if isinstance(f, Shrinkable))


def count_patterns(model: Model, state: State, summary: DataSummary) -> int | None:
    """How many different rows the model could make, if they are finitely many."""
    counts = [
        piece.family.count_patterns(piece.state, piece.summary(summary))
        if isinstance(piece.family, Finite)
        else None
        for piece in pieces(model.family, state)
    ]
    return None if None in counts or model.mixing.by_row else math.prod(filter(None, counts))


def concerns(model: Model, state: State, summary: DataSummary) -> list[str]:
    return model.family.concerns(state, summary) + model.mixing.concerns(state, summary)
