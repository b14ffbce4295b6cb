"""A model's estimates, one to a row, with their errors and intervals."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._utils import Array, fractions, number
from .._utils.text import shared_decimals
from ..families.constraints import Quantity
from ..mixture import Mixture
from .information import BOUNDARY
from .summary import FRACTIONS, MOST, more

if TYPE_CHECKING:
    import pandas as pd

_MOST_LINES = 1000  # that are printed whole


class Interval(NamedTuple):
    """An estimate with its standard error and confidence interval: numbers, or arrays of them."""

    estimate: Any
    se: Any
    lower: Any
    upper: Any

    def __repr__(self) -> str:
        shown = (
            f"{n}={np.array2string(np.asarray(v), precision=5)}" for n, v in self._asdict().items()
        )
        return f"Interval({', '.join(shown)})"


def flattened(shown: Sequence[Quantity], free: bool = False) -> Array:
    """(runs, estimates), in the order of `Estimates`, and perhaps on their free scales."""
    parts = (q.range.to_free(q.values) if free else q.values for q in shown)
    return np.concatenate([part.mT.reshape(len(part), -1) for part in parts], axis=1)


class Estimates(NamedTuple):
    parameters: list[str]
    components: list[int | str]
    numbers: Interval
    remarks: Sequence[str]  # why an estimate has no error
    notes: list[str]

    @classmethod
    def of(
        cls, model: Mixture, numbers: Interval, remarks: list[str], notes: list[str]
    ) -> "Estimates":
        names = model.groups
        rows = [
            (f"{quantity.name} {label}".strip(), names[component])
            for quantity in model.lowered.quantities(model.parameters)
            for label in quantity.labels
            for component in range(quantity.values.shape[1])
        ]
        return cls([row[0] for row in rows], [row[1] for row in rows], numbers, remarks, notes)

    def table(self, level: float, whole: bool = False) -> list[list[str]]:
        """For a `Summary`. A number has enough decimals to show two digits of its error.

        Unless it is wanted `whole`, a very long table has only the first estimates of each kind.
        """
        table = [["", "component", "estimate", "se", f"{100 * level:g}% interval"]]
        numbers = np.transpose(self.numbers)
        every = zip(self.parameters, self.components, numbers, self.remarks, strict=True)
        for name, group in groupby(every, key=lambda row: row[0]):
            rows = [row[1:] for row in group]
            (_, first, remark), *rest = rows
            if rest and not remark and all(np.allclose(row[1], first, 1e-9, 0) for row in rest):
                rows = [("all", first, remark)]
            for place, (component, values, remark) in enumerate(rows):
                table.append(["" if place else name, str(component), *_cells(name, values, remark)])
        return table if whole or len(table) <= _MOST_LINES else _shortened(table)

    def records(self) -> list[dict[str, object]]:
        numbers = np.transpose(self.numbers).tolist()
        return [
            {"parameter": name, "component": at, **Interval(*values)._asdict()}
            for name, at, values in zip(self.parameters, self.components, numbers, strict=True)
        ]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.records())
        frame.attrs["notes"] = self.notes
        return frame


def _shortened(table: list[list[str]]) -> list[list[str]]:
    kinds: dict[str, list[list[list[str]]]] = {}  # the lines of each estimate of each kind
    for row in table[1:]:
        if row[0]:
            kinds.setdefault(row[0].split()[0], []).append(lines := list[list[str]]())
        lines.append(row)
    kept = table[:1]
    for kind, estimates in kinds.items():
        shown = max(2 * MOST // len(estimates[0]), 1)
        kept += [row for lines in estimates[:shown] for row in lines]
        kept += [[more(len(estimates) - shown, kind), *["..."] * 4]] if estimates[shown:] else []
    return kept


def _cells(name: str, values: Array, remark: str) -> list[str]:
    """An estimate, its error and its interval as text, or why it has none."""
    fraction = name.split()[0] in FRACTIONS
    if np.isnan(values[1]):
        value = round(values[0], 4) + 0.0 if fraction and remark == BOUNDARY else values[0]
        return [number(value) if abs(value) >= 1e4 else f"{value:.4g}", "-", remark or "-"]
    if fraction:
        estimate, se, lower, upper = fractions(values, 100 * values[1])
    else:
        decimals = shared_decimals(values[:1] if values[0] else values, 100 * values[1])
        least = 2 if abs(values[0]) < 1 else 3, 1, 1, 1  # digits, however wide the interval
        estimate, se, lower, upper = map(number, values, least, [decimals] * 4)
    return [estimate, se, f"{lower} to {upper}"]
