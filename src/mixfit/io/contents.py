"""What every reader gives, and the options that it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .._utils import Array

if TYPE_CHECKING:
    import pyarrow as pa

    from .columns import Text

Code = str | int | float  # a word or a number that stands for a missing cell
Cell = Code | bool | None

CHUNKED_FROM = 2**24  # cells, from which arrays and Parquet are read in chunks
CHUNK_CELLS = 2**23
CHUNKED_BYTES = 2**29  # likewise, of text


class Options(NamedTuple):
    """They decide what a file leaves ambiguous."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    footer: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_lines: tuple[int, int] | None = None  # the first and the last


class Aside(list[str]):
    """The cells of a line that is blank or a note, and so not one of a table's rows."""


class Contents(NamedTuple):
    """A file's table, or a chunk of it."""

    columns: Sequence["Text | pa.Array"]
    names: Sequence[str] | None
    n_rows: int
    notes: tuple[str, ...] = ()  # what a user should know of how it was read
    row_names: frozenset[int] = frozenset()  # the columns that are an index
    levels: Mapping[int, Sequence[Cell]] = {}  # for columns of categories, their order, if any
    missing: Mapping[int, tuple[Code, ...]] = {}  # the codes that the file declares
    first_row: int = 0
    value_labels: Mapping[int, Mapping[Cell, str]] = {}  # the names of a column's codes
    lines: Array | None = None  # where each row stands in a text or a sheet
    written: Callable[[], Iterator[list[str]]] | None = None  # the rows and each `Aside`
    separator: str = ""  # of a text file
    encoding: str | None = None  # if it was guessed


class Chunks(NamedTuple):
    """A large file. Each chunk can be opened by itself."""

    chunks: Sequence[Callable[[], Contents]]
    whole: Callable[[], Contents]
    shared: bool  # whether other processes can open the chunks too
