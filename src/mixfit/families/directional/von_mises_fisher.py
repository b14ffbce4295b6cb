"""Von Mises-Fisher components: directions, such as text embeddings."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._utils import Array, DataError, side_by_side
from ...data import DataSummary, Rows, Table
from ...data.roles.base import Encoded, Role
from .. import terms
from ..base import Family, one_each
from ..collapse import Bulky
from ..constraints import UnitVector
from ..state import Parameters, Q, State, Summarise, Sums, Update, keeping
from .bessel import CONCENTRATIONS, concentrations_for, log_peak, mean_cosine

_ROUNDING = 0.01  # by which a unit vector's length may be off


class Directions(Role):
    """Rows scaled to length one. The added value is the length that a row had."""

    added = 1
    rectangular = False

    def encode(self, table: Table) -> Encoded:
        if len(positions := self.positions(table)) < 2:
            raise DataError("a direction needs two or more columns; for an angle, use VonMises")
        cells, missing = table.host_numbers(positions)
        lengths = np.linalg.norm(cells if missing is None else np.nan_to_num(cells), axis=1)
        partial = np.zeros(len(cells), bool) if missing is None else missing.any(axis=1)
        cause = "a row of zeros has no direction"
        table.require(partial | (lengths > 0), lengths, positions[:1], cause)
        unit = (np.abs(lengths[~partial] - 1) < _ROUNDING).all()
        possible = lengths <= (1 + _ROUNDING if unit else 0)
        cause = "the row lacks a cell, so its length is unknown; scale the rows to length 1"
        table.require(~partial | possible, lengths, positions[:1], cause)
        lengths = np.where(partial, np.maximum(lengths, 1), lengths)
        empty = None if missing is None else missing.all(axis=1)
        return side_by_side([cells / lengths[:, None], lengths]), empty

    def measure(self, table: Table) -> dict[int, str]:
        return dict.fromkeys(super().measure(table), "density on the sphere")

    def features(self, values: Array) -> Array:
        return values[:, :-1]


class VonMisesFisher(Family, Bulky):
    """Von Mises-Fisher components. Only a row's direction counts, and not its length.

    A `Mixture` of them takes `directions` (k, d), each of length one, and `concentrations` (k,).

    Args:
        columns: The coordinates: two or more.
    """

    constraints: ClassVar = {
        "directions": UnitVector(unit=lambda p: 1 / np.sqrt(1 + p["concentrations"])),
        "concentrations": CONCENTRATIONS,
    }

    @cached_property
    def role(self) -> Directions:
        return Directions(self._named)

    def _shaped(self, given: Parameters) -> Parameters:
        directions = super()._shaped({"directions": given["directions"]})["directions"]
        kappa = one_each("concentrations", given["concentrations"], len(directions))
        return {"directions": directions, "concentrations": kappa}

    def _hidden_part(self, state: State, x: Array) -> tuple[Array, Array]:
        """For rows (d, n) with missing cells: ln ∫ exp(κ μ · x) over those, and their mean over μ.

        They lie on a smaller sphere, where they follow the same law.
        """
        missing = np.isnan(x)
        m, radii = missing.sum(axis=0), np.sqrt((1 - np.nansum(x**2, axis=0)).clip(1e-12))
        reach = np.sqrt(state["directions"] ** 2 @ missing) + 1e-300
        kappa = state["concentrations"] * radii * reach
        logs = (m - 2) * np.log(radii) - log_peak(m, kappa) + kappa
        return logs, radii * mean_cosine(m, kappa) / reach

    def add_log_densities(self, state: State, columns: Array, joint: Array) -> Summarise:
        x, mu, kappa = columns[:-1], state["directions"], state["concentrations"]
        joint += log_peak(len(x), kappa) - kappa
        terms.add_linear(x, kappa * mu, None, joint)
        if not np.isnan(x.min()):
            return lambda responsibilities: terms.sums(x, responsibilities)[:1]
        rows = np.isnan(x).any(axis=0)
        logs, factors = self._hidden_part(state, x[:, rows])
        joint[..., rows] += logs

        def summarise(responsibilities: Array) -> Sums:
            expected = mu * ((responsibilities[..., rows] * factors) @ np.isnan(x[:, rows]).T)
            return [terms.sums(x, responsibilities)[0] + expected]

        return summarise

    def m_step(self, state: State, q: Q) -> Update:
        """μ ∝ Σ r x, and κ makes the expected cosine μ · Σ r x / Σ r (Banerjee et al. 2005)."""
        [sums], counts = q.sums, q.counts[..., None] + 1e-300
        lengths = np.linalg.norm(sums, axis=2, keepdims=True)
        mu = np.where(lengths > 1e-150, sums / lengths, state["directions"])
        cosines = np.vecdot(keeping(q.fixed, "directions", state, mu), sums)[..., None] / counts
        return {"directions": mu, "concentrations": concentrations_for(mu.shape[2], cosines)}

    def score(self, state: State, q: Q, stepped: Parameters | None = None) -> Parameters:
        [sums], mu, kappa = q.sums, state["directions"], state["concentrations"]
        along = (sums * mu).sum(axis=2, keepdims=True)
        by_kappa = along - q.counts[..., None] * mean_cosine(mu.shape[2], kappa)
        return {"directions": kappa * (sums - along * mu), "concentrations": by_kappa}

    def initialize(self, columns: Array, responsibilities: Array) -> Parameters:
        sums = terms.sums(columns[:-1], responsibilities)[0] + 1e-100
        return {"directions": sums, "concentrations": np.ones((*sums.shape[:2], 1))}

    def bulk(self, state: State, summary: DataSummary) -> tuple[Array, Array]:
        mu = state["directions"]
        return mu, np.ones(mu.shape) / np.sqrt(state["concentrations"])

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        low, high = (lengths := summary.rows.values[:, -1]).min(), lengths.max()
        note = f"The rows have lengths from {low:.3g} to {high:.3g}. Only their directions count."
        return [note] if max(1 - low, high - 1) > _ROUNDING else []

    def draw(self, state: State, labels: Array, values: Array, rng: np.random.Generator) -> Array:
        mu = state["directions"][0][labels]
        across = rng.standard_normal(mu.shape)
        cosines = _draw_cosines(mu.shape[1], state["concentrations"][0, labels, 0], rng)[:, None]
        across -= np.vecdot(across, mu)[:, None] * mu
        across *= np.sqrt((1 - cosines**2).clip(0) / np.vecdot(across, across)[:, None])
        return side_by_side([cosines * mu + across, np.ones(len(mu))])

    def impute(self, state: State, block: Rows, responsibilities: Array) -> Array:
        """In the expected direction of the missing cells, as far as makes the length one."""
        x = block.values[:, :-1]
        factors = self._hidden_part(state, np.where(np.isnan(x).any(1), x.T, np.nan))[1][0].T
        towards = np.isnan(x) * ((responsibilities * factors) @ state["directions"][0] + 1e-100)
        radii = np.sqrt((1 - np.nansum(x**2, axis=1, keepdims=True)).clip(0))
        lengths = np.linalg.norm(towards, axis=1, keepdims=True) + 1e-300
        return side_by_side([radii * towards / lengths, block.values[:, -1]])


def _draw_cosines(d: int, kappa: Array, rng: np.random.Generator) -> Array:
    """By rejection (Wood 1994). SciPy's sampler also rotates each row, at a cost of d²."""
    b = (d - 1) / (2 * kappa + np.hypot(2 * kappa, d - 1))
    peaks, cosines = (1 - b) / (1 + b), np.full(len(kappa), np.nan)
    while len(rows := np.flatnonzero(np.isnan(cosines))):
        z, peak = rng.beta((d - 1) / 2, (d - 1) / 2, len(rows)), peaks[rows]
        w = (1 - (1 + b[rows]) * z) / (1 - (1 - b[rows]) * z)
        logs = kappa[rows] * (w - peak) + (d - 1) * np.log((1 - peak * w) / (1 - peak**2))
        cosines[rows] = np.where(logs > -rng.standard_exponential(len(rows)), w, np.nan)
    return cosines
