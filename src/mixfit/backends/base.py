"""What fitting and prediction need from a pass."""

import copy
import sys
from abc import ABC, abstractmethod
from typing import Literal, Self

from .._utils import Array, on_host
from ..data import Rows
from ..families import Family
from ..families.state import State, Statistics
from ..model.model import model_of

Output = Literal["logpdf", "proba", "label"]


class Pass(ABC):
    """A family and its rows, with whatever it takes to go through them."""

    def __init__(self, family: Family, rows: Rows) -> None:
        self.family, self.model, self.rows = family, model_of(family), rows

    @abstractmethod
    def e_step(self, parameters: State) -> Statistics:
        """The E-step on all the rows."""

    def predict(self, parameters: State, output: Output) -> tuple[Array, bool]:
        """One of the `Predictions` for every row, and whether any row has zero density."""
        raise TypeError(f"a {type(self).__name__} makes only E-steps")

    def predict_on_host(self, parameters: State, output: Output) -> Array:
        """Log-densities or probabilities as a float64 array, even for rows in a tensor."""
        return on_host(self.predict(parameters, output)[0]).astype(float, copy=False)

    def over(self, rows: Rows) -> "Pass":
        """The same kind of pass over other rows. It lasts as long as this one."""
        raise TypeError(f"a {type(self).__name__} cannot take other rows")

    def of_runs(self, runs: Array) -> "Pass":
        """This pass for some of a batch's runs."""
        return self

    def of(self, family: Family) -> "Pass":
        """This pass for another family that reads the same values."""
        return self._replace(family=family, model=model_of(family))

    def _replace(self, **attributes: object) -> Self:
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    @property
    def noise(self) -> float:
        """The relative rounding error of a log-likelihood."""
        return 4 * sys.float_info.epsilon

    def precise(self) -> "Pass":
        """This pass in full float64."""
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass
