"""A fit's estimates as a table, in plain text and in HTML."""

import html
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .._utils import aligned, fractions, printable
from .._utils.spelling import Spelling
from .._utils.text import width
from ..mixture import Mixture

if TYPE_CHECKING:
    import pandas as pd

WARNING, NOTE = "Warning: ", "Note: "
FRACTIONS = "weight", "probability", "zero_probability", "correlation"
MOST = 40  # components, or estimates of one kind, that are printed
_MOST_PAIRS = 6  # more correlations than this would bury the rest
_CUT = " more)"
_WIDEST = 6  # with more components, each gets a line instead of a column


@dataclass(frozen=True, repr=False)
class Summary:
    """Lines of text around a table whose first row and column are headings."""

    above: Sequence[str]
    table: Sequence[Sequence[str]]
    below: Sequence[str]

    def __repr__(self) -> str:
        table = [list(map(printable, row)) for row in self.table]
        first, *widths = (max(map(width, column)) for column in zip(*table, strict=True))
        lines = []
        for name, *cells in table:
            padded = (" " * (w - width(cell)) + cell for cell, w in zip(cells, widths, strict=True))
            lines.append("  ".join([name + " " * (first - width(name)), *padded]).rstrip())
        parts = map(printable, self.above), lines, map(printable, self.below)
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def without(self, said: Collection[str]) -> "Summary":
        """Without the lines that are said elsewhere."""
        gone = {mark + line for line in said for mark in ("", WARNING, NOTE)}
        above, below = ([x for x in part if x not in gone] for part in (self.above, self.below))
        return Summary(above, self.table, below)

    def spelt(self, spell: Spelling) -> "Summary":
        """Remedies stand below the table, and in the sentence on a prior."""
        above = [spell(line) if line.startswith("Regularised") else line for line in self.above]
        return replace(self, above=above, below=list(map(spell, self.below)))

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


def more(count: int, name: str) -> str:
    """The heading of a line that stands for those left out."""
    return f"({name}: {count:,}{_CUT}"


def where_the_rest_is(table: Sequence[Sequence[str]]) -> list[str]:
    cut = any(row[0].endswith(_CUT) or row[-1] == "..." for row in table)
    return ["The table is cut short: estimates() has every number."] if cut else []


def estimates_table(model: Mixture, most: int = MOST) -> list[list[str]]:
    """A line for each estimate, up to `most` of one kind, and a column for each component."""
    table, count = [["", *component_names(model)]], len(model.weights)
    for name, labels, values, _ in model.lowered.quantities(model.parameters):
        buried = name == "correlation" and len(labels) > _MOST_PAIRS and most == MOST
        shown, write = 0 if buried else most, fractions if name in FRACTIONS else aligned
        for label, row in zip(labels[:shown], values[0].T, strict=False):
            table.append([f"{name} {label}".strip(), *write(row), *[""] * (count - len(row))])
        if len(labels) > shown:
            table.append([more(len(labels) - shown, name), *["..."] * count])
    if model.k > most:
        table = [[*row[: most + 1], "..."] for row in table]
    if model.k > max(_WIDEST, len(table)):
        return [list(column) for column in zip(*table, strict=True)]
    return table
