"""What every reader gives, and the options that it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._utils.arrays import Array

CHUNKED_FROM = 2**24  # cells, from which arrays and Parquet are read in parts
PART_CELLS = 2**23
CHUNKED_BYTES = 2**29  # likewise, of text


class Options(NamedTuple):
    """They settle what a file leaves ambiguous."""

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
    """A file's table, or a part of it."""

    columns: Sequence[Any]  # each is `Text` or an Arrow array
    names: Sequence[str] | None
    n_rows: int
    notes: tuple[str, ...] = ()  # what a user should know of how it was read
    row_names: frozenset[int] = frozenset()  # the columns that are an index
    levels: Mapping[int, Sequence[Any]] = {}  # for columns of categories, their order, if any
    missing: Mapping[int, tuple[Any, ...]] = {}  # the codes that the file declares
    first_row: int = 0
    value_labels: Mapping[int, Mapping[Any, str]] = {}  # the names of a column's codes
    lines: Array | None = None  # where each row stands in a text or a sheet
    written: Callable[[], Iterator[list[str]]] | None = None  # the rows and each `Aside`
    separator: str = ""  # of a text file
    encoding: str | None = None  # if it was guessed


class Parts(NamedTuple):
    """A large file. Each part can be opened by itself."""

    parts: Sequence[Callable[[], Contents]]
    whole: Callable[[], Contents]
    shared: bool  # whether other processes can open the parts too
