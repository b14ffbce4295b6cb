"""Options and output that the commands share."""

import contextlib
import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..data.csv_file import CsvTable, read_csv
from ..data.numerals import decimal_marks, is_missing
from ..errors import DataError
from ..files import replacing
from ..mixture import Mixture
from ..text import printable

_READING = "Reading the file (detected unless given)"

File = Annotated[Path, typer.Argument(help="A CSV or TSV file.", show_default=False)]
ModelFile = Annotated[Path, typer.Argument(help="A model saved by 'mixfit fit -o'.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write the rows to this file.")]
Separator = Annotated[
    str | None,
    typer.Option(help="The character between cells, or 'tab'.", rich_help_panel=_READING),
]
Decimal = Annotated[str | None, typer.Option(help="'.' or ','.", rich_help_panel=_READING)]
Header = Annotated[
    bool | None, typer.Option(help="Whether a line names the columns.", rich_help_panel=_READING)
]
Device = Annotated[str | None, typer.Option(help="'cuda' runs a Gaussian mixture on a GPU.")]
Trials = Annotated[
    str | None, typer.Option(help="Binomial trials: a number, or the name of a column.")
]
Exposure = Annotated[
    str | None, typer.Option(help="What counts were made over: a number, or the name of a column.")
]


def tell(message: str) -> None:
    print(f"mixfit: {printable(message)}", file=sys.stderr)


def read_table(
    file: Path, separator: str | None, decimal: str | None, header: bool | None
) -> CsvTable:
    separator = "\t" if separator in ("tab", r"\t") else separator
    return read_csv(file, separator=separator, decimal=decimal, header=header)


def number_or_name(text: str | None) -> float | str | None:
    """An option that is either one number for all rows, or a column's name."""
    marks = [] if text is None else decimal_marks(text)
    if not marks or text is None:
        return text
    if len(marks) > 1 and "," in text:
        raise DataError(f"write the number {text} with a decimal point, and no commas")
    return float(text.translate({ord("−"): "-", ord(","): "."}))


def with_sizes(model: Mixture, trials: str | None, exposure: str | None) -> Mixture:
    given = {"trials": number_or_name(trials), "exposure": number_or_name(exposure)}
    return model.using(None, **{name: value for name, value in given.items() if value is not None})


def protect(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise DataError(f"cannot write {path}: the folder {path.parent} does not exist")
        for other in taken:
            same = path.exists() and other.exists() and path.samefile(other)
            if same or path.resolve() == other.resolve():
                raise DataError(f"writing {path} would replace {other}; choose another name")
        taken.append(path)


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    risky = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not decimal_marks(cell) and not is_missing(cell) else cell


def write_rows(rows: Iterable[Iterable[Any]], output: Path | None, separator: str = ",") -> None:
    with contextlib.ExitStack() as stack:
        file: Any = sys.stdout
        if output:
            draft = stack.enter_context(replacing(output))
            file = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        if file.isatty():
            rows = ([printable(str(cell)) for cell in row] for row in rows)
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
