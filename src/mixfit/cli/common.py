"""Options and input that the commands share."""

import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from typer.models import OptionInfo

from .._utils import DataError, counted, printable
from .._utils.spelling import for_command
from ..data import Table
from ..data.chunks import ChunkedSource, head_of
from ..data.missing import checked, declare
from ..data.sources import line_range, read_table
from ..io.contents import Options
from ..io.numerals import form
from ..io.store import Store
from ..mixture import Mixture

_READING = "Reading the file (detected unless given)"
_ROWS = "Columns that describe each row"

_listeners: list[list[str]] = []
clients = ExitStack()  # of Dask; closed when the command ends


def option(panel: str, text: str, *names: str) -> OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=panel)


File = Annotated[
    Path,
    typer.Argument(
        help="Text such as CSV (also gzipped), Parquet, xlsx, SPSS, Stata or npy; - for stdin.",
        show_default=False,
    ),
]
ModelFile = Annotated[Path, typer.Argument(help="A model saved by 'mixfit fit -o'.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write the rows to this CSV file.")
]
AsJson = Annotated[bool, option("Output", "Print the result as one JSON object.", "--json")]
Separator = Annotated[
    str | None, option(_READING, "The character between cells, 'tab' or 'space'.")
]
Decimal = Annotated[str | None, option(_READING, "'.' or ','.")]
Header = Annotated[bool | None, option(_READING, "Whether a line names the columns.")]
HeaderLines = Annotated[str | None, option(_READING, "Where the header is, such as 3 or 3:4.")]
Footer = Annotated[int | None, option(_READING, "How many lines below the table to leave out.")]
Encoding = Annotated[str | None, option(_READING, "Such as cp1252.")]
Missing = Annotated[
    list[str] | None,
    option(
        _READING,
        "Codes for a missing cell, such as 9999,-99, or age=999 for one column; repeat for more. "
        "With no codes (--missing= or --missing age=), none is guessed.",
    ),
]
Sheet = Annotated[str | None, option(_READING, "A workbook's sheet.")]
Scheduler = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address, whose workers hold the rows.")
]
Device = Annotated[str | None, typer.Option(help="'cuda' runs a Gaussian mixture on a GPU.")]
Trials = Annotated[str | None, option(_ROWS, "Binomial trials: a column, or one number.")]
Exposure = Annotated[
    str | None, option(_ROWS, "What counts were made over: a column, or one number.")
]
Weights = Annotated[str | None, option(_ROWS, "How much each row counts.")]
WeightType = Annotated[
    str | None,
    option(
        _ROWS,
        "frequency (how often a row was seen) or sampling (a survey's). "
        "Default: frequency for whole weights, sampling for others.",
    ),
]
Labels = Annotated[str | None, option(_ROWS, "Known groups; blank where unknown.")]


def tell(message: str) -> None:
    if _listeners:
        _listeners[-1].append(message)
        return
    with unless_closed(sys.stderr):
        print(f"mixfit: {printable(message)}", file=sys.stderr)


def tell_error(cause: str) -> None:
    tell(f"error: {for_command(cause)}")


@contextmanager
def held_back() -> Iterator[list[str]]:
    """Collect what would be told."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@contextmanager
def unless_closed(stream: TextIO) -> Iterator[None]:
    """A reader such as `head` may leave early. The files that were asked for are still wanted."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def read(file: Path, flags: Mapping[str, Any]) -> Table | ChunkedSource:
    """`flags` are a command's arguments, by name. Those for reading the file are used."""
    options = Options(**{name: flags[name] for name in Options._fields})
    spelled: dict[str | None, str] = {"tab": "\t", r"\t": "\t", "space": " "}
    separator = spelled.get(options.separator, options.separator)
    header_lines = line_range(options.header_lines)
    table = read_table(str(file), options._replace(separator=separator, header_lines=header_lines))
    missing, scheduler = flags["missing"] or (), flags.get("scheduler")
    size = counted(head_of(table).width, "column")
    if isinstance(table, ChunkedSource):
        tell(f"reading {size} from {table.source}, in {counted(len(table.chunks), 'chunk')}")
    else:
        tell(f"read {counted(table.n_rows, 'row')} and {size} from {table.source}")
    table = _on_cluster(table, scheduler) if scheduler else table
    # Several columns may share one option, as in x=-99,y=9999.
    entries = (re.findall(r"[^=]*=.*?(?:,(?=[^,]*=)|$)", text) or [text] for text in missing)
    for column, _, codes in (entry.rpartition("=") for entry in chain(*entries)):
        table = declare(table, checked({column: codes.split(",")} if column else codes.split(",")))
    return table


def _on_cluster(source: Table | ChunkedSource, address: str) -> ChunkedSource:
    if not importlib.util.find_spec("distributed"):
        raise DataError("--scheduler needs Dask: install mixfit's `dask` extra")
    from distributed import Client

    from ..data.cluster import Tasks

    try:
        clients.callback(Client(address, timeout="10s").close)
    except (OSError, ValueError) as error:
        raise DataError(f"no Dask scheduler answers at {address}: {error}") from None
    return Tasks.sharing(source)


def number_or_name(text: str | None) -> float | str | None:
    """An option that is either one number for all rows, or a column's name."""
    marks = "" if text is None or form(text).side else form(text).marks
    if not marks or text is None:
        return text
    if len(marks) > 1 and "," in text:
        raise DataError(f"write the number {text} with a decimal point, and no commas")
    try:
        return float(text.translate({ord("−"): "-", ord(","): "."}))
    except ValueError:
        raise DataError(f"write the number {text} with no marks between its thousands") from None


def with_sizes(model: Mixture, trials: str | None, exposure: str | None) -> Mixture:
    given = {"trials": number_or_name(trials), "exposure": number_or_name(exposure)}
    options = {name: value for name, value in given.items() if value is not None}
    return model.using(None, **options) if options else model


def _files_in(folder: Path) -> Iterator[Path]:
    """Those that may be read as part of it, which are all that start as Parquet does."""
    for inner, _, names in os.walk(folder, followlinks=True):
        for path in filter(Path.is_file, (Path(inner, name) for name in names)):
            if Store(path).read(0, 4) == b"PAR1":
                yield path


def protect(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use."""
    taken = [Path("/dev/stdin") if str(path) == "-" else path for path in inputs if path]
    for path in filter(None, outputs):
        if path.is_dir():
            raise DataError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise DataError(f"cannot write {path}: the folder {path.parent} does not exist")
        for other in chain(taken, *(_files_in(one) for one in taken if path.exists())):
            same = path.is_file() and other.exists() and path.samefile(other)
            if same or (not path.exists() and path.resolve() == other.resolve()):
                raise DataError(f"writing {path} would replace {other}; choose another name")
        taken.append(path)
