"""A fit's components against groups that are known otherwise."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._utils import Array
from ..data.arguments import per_row
from ..data.levels import encode, observed_levels
from ..inputs.base import Inputs
from ..inputs.options import PerRow
from ..mixture import Mixture
from .summary import Summarized, Summary, component_names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Summarized):
    """Rows by known group and likeliest component. Those of unknown group are not counted.

    Attributes:
        counts: (levels, k), in the order of `levels` and `components`. Weights that are not
            whole are scaled to a mean of one.
    """

    name: str
    levels: tuple[object, ...]
    components: list[str]
    counts: Array

    @classmethod
    def of(cls, model: Mixture, found: Array, inputs: Inputs, known: PerRow) -> "Comparison":
        source, position = per_row(inputs.whole_table(), "known groups", known)
        levels, k = observed_levels(source, position), len(model.weights)
        codes = encode(source, [position], [levels])[0][:, 0]
        codes = codes if inputs.empty is None else codes[~inputs.empty]
        cells = np.nan_to_num(codes, nan=len(levels)).astype(int) * k + found
        weights = inputs.rows.weights
        if weights is not None and not inputs.rows.are_counted:  # then only their ratios matter
            weights = weights / weights[weights > 0].mean()
        counts = np.bincount(cells, weights, (len(levels) + 1) * k).reshape(-1, k)
        return cls(str(source.key(position)), levels, component_names(model), counts[:-1])

    @property
    def adjusted_rand(self) -> float:
        """Hubert and Arabie's index: 1 if the two divide the rows alike, and about 0 by chance."""
        counts = self.counts.astype(float)
        sizes = counts, counts.sum(axis=0), counts.sum(axis=1), counts.sum()
        both, found, known, pairs = (np.sum(n * (n - 1)) for n in sizes)
        chance = found * known / max(pairs, 1e-300)
        most = (found + known) / 2
        return float((both - chance) / (most - chance)) if most > chance else 1.0

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.counts, pd.Index(self.levels, name=self.name), self.components)

    def summary(self) -> Summary:
        rows = zip(self.levels, self.counts, strict=True)
        table = [[str(level), *(f"{count:,.0f}" for count in counts)] for level, counts in rows]
        above = f"Agreement with {self.name}: adjusted Rand index {self.adjusted_rand:.2f}"
        above += " (1 is perfect, 0 is chance)"
        return Summary([above], [["", *self.components], *table], [])
