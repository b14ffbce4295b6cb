"""A fit's estimates as a table, in plain text and in HTML."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._utils import aligned, printable
from ..mixture import Mixture

if TYPE_CHECKING:
    import pandas as pd

_MOST = 40  # components, or columns, shown
_MOST_PAIRS = 6  # more correlations than this would bury the rest
_WIDEST = 6  # with more components, each gets a line instead of a column


@dataclass(frozen=True, repr=False)
class Summary:
    """Lines of text around a table whose first row and column are headings."""

    above: Sequence[str]
    table: Sequence[Sequence[str]]
    below: Sequence[str]

    def __repr__(self) -> str:
        table = [list(map(printable, row)) for row in self.table]
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in table
        ]
        parts = map(printable, self.above), lines, map(printable, self.below)
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def frame(self) -> "pd.DataFrame":
        """The table as it is printed, for pandas' `to_latex`, `to_excel` and the like."""
        import pandas as pd

        return pd.DataFrame(self.table[1:], columns=self.table[0])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        rows = [tagged("th", self.table[0])]
        rows += [tagged("th", row[:1]) + tagged("td", row[1:]) for row in self.table[1:]]
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"{tagged('p', self.above)}<table>{body}</table>{tagged('p', self.below)}"


class Summarized:
    """A result that prints as its summary, in a terminal or a notebook."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def component_names(model: Mixture) -> list[str]:
    names = model.names or (f"component {index}" for index in range(model.k))
    return [*names, *model.lowered.extras]


def estimates_table(model: Mixture) -> list[list[str]]:
    table, count = [["", *component_names(model)]], len(model.weights)
    for name, labels, values, _ in model.lowered.quantities(model.parameters):
        if name == "correlation" and len(labels) > _MOST_PAIRS:
            continue
        for label, row in zip(labels[:_MOST], values[0].T, strict=False):
            table.append([f"{name} {label}".strip(), *aligned(row), *[""] * (count - len(row))])
        if len(labels) > _MOST:
            table.append([f"({len(labels) - _MOST} more)", *["..."] * count])
    if model.k > _MOST:
        table = [[*row[: _MOST + 1], "..."] for row in table]
    if model.k > max(_WIDEST, len(table)):
        return [list(column) for column in zip(*table, strict=True)]
    return table
