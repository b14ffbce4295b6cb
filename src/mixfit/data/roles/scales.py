"""Columns that are modelled on another scale than the one that they are written on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._utils import Array
from ..array_table import Overlay
from ..table import Table
from .base import Encoded
from .joined import Wrapped

LOG, LOGIT, BOX_COX = "log", "logit", "box-cox"
# One of those, a given power, a power and what to add to x first, or none.
Transformation = str | float | tuple[float, float] | None


class Scale(NamedTuple):
    """y = c + (exp(λ (ln x − c)) − 1) / λ, or the logit (Box and Cox 1964).

    With the power λ = 0 that is ln x. The centre c is where every power agrees with ln x.
    """

    power: float | Array = 0.0
    centre: float = 0.0
    logit: bool = False
    shift: float = 0.0  # added to x first, so that it can be zero

    @classmethod
    def stored(cls, transformation: Transformation) -> "Scale | None":
        """The scale of a column's values. One whose power is estimated is kept as ln x."""
        if isinstance(transformation, str):
            return cls(logit=transformation == LOGIT)
        if isinstance(transformation, tuple):
            return cls(transformation[0], shift=transformation[1])
        return None if transformation is None else cls(transformation)

    def of_logs(self, logs: Array) -> Array:
        if not np.any(self.power):
            return logs
        return self.centre + np.expm1(self.power * (logs - self.centre)) / self.power

    @np.errstate(all="ignore")
    def to_logs(self, y: Array) -> Array:
        """Infinite where y is beyond what the power can give."""
        logs = np.log1p(np.maximum(self.power * (y - self.centre), -1)) / self.power
        return np.where(self.power == 0, y, self.centre + logs)

    @np.errstate(all="ignore")
    def forward(self, x: Array) -> Array:
        if self.logit:
            return np.log(np.clip(x, 0, 1)) - np.log1p(-np.clip(x, 0, 1))
        return self.of_logs(np.log(np.maximum(x + self.shift, 0)))

    @np.errstate(all="ignore")
    def inverse(self, y: Array) -> Array:
        if self.logit:
            return 1 / (1 + np.exp(-y))
        return np.maximum(np.exp(self.to_logs(y)) - self.shift, 0)

    @property
    def ends(self) -> tuple[float, float]:
        """Of the y that it can give: a power covers only part of the real line."""
        pole = self.centre - 1 / power if (power := float(self.power)) else np.nan
        return pole if power > 0 else -np.inf, pole if power < 0 else np.inf

    def log_slope(self, y: Array) -> Array:
        """ln dy/dx, at the x that gives y."""
        if self.logit:
            return np.abs(y) + 2 * np.log1p(np.exp(-np.abs(y)))
        return (self.power - 1) * self.to_logs(y) - self.power * self.centre

    def name(self, column: str) -> str:
        column += f" + {self.shift:g}" if self.shift else ""
        return f"{LOGIT if self.logit else BOX_COX if np.any(self.power) else LOG}({column})"


class OnScales(Overlay):
    """A table in which the numbers of some columns, by position, are transformed."""

    def __init__(self, table: Table, scales: dict[int, Scale | None]) -> None:
        super().__init__(table, -1, np.empty(0))
        self._scales = scales

    def numbers(self, positions: Sequence[int]) -> Array:
        values = np.array(self._table.host_numbers(positions)[0], float, order="F")
        for x, at in zip(values.T, positions, strict=True):
            if not (scale := self._scales.get(at)):
                continue
            cause = "{} is not above zero, so the column cannot be on a log or power scale"
            if scale.logit:
                cause = "{} is not between 0 and 1, so the column cannot be on a logit scale"
            if scale.shift:
                cause = "{} is negative, so the column cannot be on a log or power scale"
            elif (x == 0).any():
                cause += "; a column with zeros needs a family such as ZeroInflated(Lognormal())"
            self.require(
                ~((x < 0 if scale.shift else x <= 0) | (scale.logit & (x >= 1))), x, [at], cause
            )
            y, cause = scale.forward(x), "{} loses its digits under this power; rescale the column"
            self.require(~np.isinf(scale.to_logs(y)), x, [at], cause)
            x[:] = y
        return values


@dataclass(frozen=True, eq=False)
class Rescaled(Wrapped):
    transformations: tuple[Transformation, ...]  # for each modelled column
    centres: tuple[float, ...]  # for each whose power is estimated

    rectangular = True

    def scales(self, powers: Array | None = None) -> list[Scale | None]:
        """For each column, that of its values or, given the powers (..., m), of its parameters."""
        estimated = {} if powers is None else self.estimated(powers)
        return [estimated.get(j, Scale.stored(one)) for j, one in enumerate(self.transformations)]

    def estimated(self, powers: Array) -> dict[int, Scale]:
        columns = (j for j, given in enumerate(self.transformations) if given == BOX_COX)
        return {j: Scale(powers[..., i], self.centres[i]) for i, j in enumerate(columns)}

    def used(self, columns: list[int]) -> list[int]:
        return self.inner.used(columns)

    @cached_property
    def stored(self) -> list[tuple[int, Scale]]:
        """Each transformed value's place and scale."""
        scales = self.scales()
        used = (scales[j] for j in self.used(list(range(len(scales)))))
        return [(place, scale) for place, scale in enumerate(used) if scale]

    def log_jacobian(self, columns: Array) -> Array:
        """For each row, what turns the log-density of its values into that of its cells."""
        return np.nansum([scale.log_slope(columns[place]) for place, scale in self.stored], axis=0)

    def view(self, table: Table, positions: Sequence[int]) -> Table:
        """The table as the inner role sees it."""
        return OnScales(table, dict(zip(positions, self.scales(), strict=False)))

    def encode(self, table: Table) -> Encoded:
        return self.inner.encode(self.view(table, self.positions(table)))

    def require_dimension(self, d: int, values: Array) -> None:
        self.inner.require_dimension(d, values)

    def decode(self, values: Array) -> list[Array]:
        pairs = zip(self.scales(), self.inner.decode(values), strict=True)
        return [scale.inverse(y) if scale else y for scale, y in pairs]
