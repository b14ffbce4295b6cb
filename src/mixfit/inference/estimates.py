"""A model's estimates, one to a row, with their errors and intervals."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._utils import Array, aligned
from ..families.constraints import Quantity
from ..mixture import Mixture
from .information import BOUNDARY

if TYPE_CHECKING:
    import pandas as pd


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

    def table(self, level: float) -> list[list[str]]:
        """For a `Summary`. A number has enough decimals to show two digits of its error."""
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
        return table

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


def _cells(name: str, values: Array, remark: str) -> list[str]:
    """An estimate, its error and its interval as text, or why it has none."""
    if not np.isnan(values[1]):
        estimate, se, lower, upper = aligned(values, 100 * values[1])
        return [estimate, se, f"{lower} to {upper}"]
    at_end = remark == BOUNDARY and name.startswith(("prob", "weight"))
    return [f"{round(values[0], 4) + 0.0 if at_end else values[0]:.4g}", "-", remark or "-"]
