"""What fitting and prediction need from a pass."""

from abc import ABC, abstractmethod
from typing import Literal, Self

import numpy as np

from ..arrays import Array
from ..data.rows import Rows
from ..families.base import Family, Parameters, Totals

Output = Literal["logpdf", "proba", "label"]


class Pass(ABC):
    """A family and its rows, with whatever it takes to go through them."""

    noise = 4 * float(np.finfo(np.float64).eps)  # the relative rounding error of a log-likelihood

    def __init__(self, family: Family, rows: Rows) -> None:
        self.family, self.rows = family, rows

    @abstractmethod
    def sweep(self, parameters: Parameters) -> Totals:
        """The E-step on all the rows."""

    @abstractmethod
    def predict(self, parameters: Parameters, output: Output) -> tuple[Array, bool]:
        """One of the `Predictions` for every row, and whether any row has zero density."""

    @abstractmethod
    def over(self, rows: Rows) -> "Pass":
        """The same kind of pass over other rows. It lasts as long as this one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass
