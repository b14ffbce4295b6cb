"""What the families of values above zero share."""

from functools import cached_property

import numpy as np

from ..._utils import Array
from ...data import DataSummary, Table
from ...data.roles.real import Numbers
from .. import wild
from ..collapse import Bulky
from ..state import State
from ..tails import Censorable
from .columnwise import Columnwise


class Positive(Columnwise, Bulky, Censorable):
    @cached_property
    def role(self) -> Numbers:
        return Numbers(self._named, self._require_support, np.log)

    def _require_support(self, table: Table, cells: Array, positions: list[int]) -> None:
        cause = f"{{}} is not above zero, as a {self.label()} value must be"
        if (cells == 0).any():
            cause += "; zeros need ZeroInflated, or Censored if they are below a limit"
        table.require(~(cells <= 0), cells, positions, cause)

    def concerns(self, state: State, summary: DataSummary) -> list[str]:
        return wild.in_columns(summary.rows.values, summary, positive=True)
