"""Multinomial components: a row's total divided among several columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array, side_by_side
from ..._utils.errors import DataError
from ...data.rows import Rows
from ...data.summary import DataSummary
from ...data.table import Table
from .. import terms
from ..base import require_width
from ..parameters import Parameters, Summarise, Sums
from .counts import named, read_sizes, require_counts, size_option, sizes_for_sampling
from .shares import Shares


@dataclass(frozen=True, repr=False, eq=False)
class Multinomial(Shares):
    """Multinomial components. A `Mixture` of them takes `probabilities` (k, d), which add to one.

    Args:
        trials: The rows' totals: a number, one for each row, or a column's name. Only sampling
            needs them. Without them, a row with missing cells counts by how it divides the rest.
        columns: Two or more columns of counts.
    """

    trials: Any = None

    blur = 0.02
    discrete = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(trials=size_option("trials", self.trials))

    @property
    def conditions(self) -> tuple[str, ...]:
        return named(self.trials)

    @property
    def width(self) -> int:
        return super().width + 1

    def measure(self) -> dict[Any, str]:
        return dict.fromkeys(super().measure(), "mass, given their sum")

    def read(self, table: Table) -> tuple[Array, Array | None]:
        """The values are the counts, then the trials that they and any missing cells share."""
        positions = self.positions(table)
        if len(positions) < 2:
            raise DataError("a multinomial needs two or more columns; for one, use Binomial")
        counts, missing = table.host_numbers(positions)
        require_counts(table, counts, positions)
        empty = None if missing is None else missing.all(axis=1)
        trials = seen = np.einsum(
            "tj->t", counts if missing is None else np.fmax(counts, 0), dtype=float
        )
        if self.trials is not None:
            trials = read_sizes(table, "trials", self.trials, empty)
            gappy = False if missing is None else missing.any(axis=1)
            cause = "the row's counts add to {}, which is not its trials"
            table.require((seen == trials) | (gappy & ~(seen > trials)), seen, positions[:1], cause)
        return side_by_side([counts, trials]), empty

    def check_values(self, parameters: Parameters, values: Array) -> None:
        require_width(self.dimension(parameters), values.shape[1] - 1, len(values))

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        p, counts = parameters["probabilities"], columns[:-1]
        joint += terms.log_ways(counts)
        terms.add_linear(counts, np.log(p), None, joint)
        if not np.isnan(counts.min()):
            return lambda shares: terms.sums(counts, shares)[:1]

        gaps = np.isnan(counts) * 1.0
        seen = np.fmax(counts, 0).sum(axis=0)
        if self.trials is None:  # conditional on the counts seen
            hidden, chance = seen, terms.linear(1 - gaps, p)
            joint -= np.where(seen > 0, seen * np.log(chance + 1e-300), 0)
        else:  # the missing cells are one cell, which has the rest
            hidden = np.fmax(columns[-1] - seen, 0)
            chance = terms.linear(gaps, p)
            joint += terms.log_ways(np.stack([seen, hidden]))
            joint += np.where(hidden > 0, hidden * np.log(chance), 0)

        def summarise(shares: Array) -> Sums:
            expected = p * terms.sums(gaps, shares * hidden / (chance + 1e-300))[0]
            return [terms.sums(counts, shares)[0] + expected]

        return summarise

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """One count in each column."""
        d = summary.rows.values.shape[1] - 1
        return np.append(np.ones(d), d)[None]

    def neutral(self, rows: Rows, k: int) -> Parameters:
        d = rows.values.shape[1] - 1
        return {"probabilities": np.full((1, k, d), 1 / d)}

    def features(self, values: Array) -> Array:
        return np.sqrt(values[:, :-1] / np.maximum(values[:, -1:], 1))

    def template(self, given: Table | None, n: int) -> Array:
        trials = sizes_for_sampling(given, n, "trials", self.trials)
        return side_by_side([np.full((n, self.width - 1), np.nan), trials])

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        trials = np.nan_to_num(values[:, -1]).astype(np.int64)
        return side_by_side(
            [rng.multinomial(trials, parameters["probabilities"][0][labels]), trials]
        )

    def fill(self, parameters: Parameters, block: Rows, proba: Array) -> Array:
        p = parameters["probabilities"][0]
        counts = block.values[:, :-1]
        trials = block.values[:, -1]
        gaps, seen = np.isnan(counts), np.fmax(counts, 0).sum(axis=1)
        hidden, among = (seen, ~gaps) if self.trials is None else (np.fmax(trials - seen, 0), gaps)
        expected = gaps * (hidden[:, None] * proba / (among @ p.T + 1e-300) @ p)
        # Rounding the running total keeps the row's sum.
        return side_by_side([np.diff(expected.cumsum(axis=1).round(), prepend=0), trials])

    def written(self, values: Array) -> list[Array]:
        return list(values[:, :-1].T.astype(np.int64))
