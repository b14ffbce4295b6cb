"""A text file as UTF-8 on disk, where Python can read its lines and DuckDB its cells."""

import glob
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import DataError

_CHUNK = 2**22
_COPIED_BELOW = 2**26  # bytes: a smaller file is copied, so that later edits to it do no harm
_NOT_WORDS = re.compile(rb'[\d;,\t".-]+')


def connect() -> Any:
    """A connection to a DuckDB that downloads nothing and prints nothing."""
    connection = _database(os.getpid()).cursor()
    connection.execute("set enable_progress_bar = false")
    return connection


@cache
def _database(process: int) -> Any:
    """Starting one takes longer than reading most files. An inherited one has no threads."""
    import duckdb

    closed: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=closed)
    # It would work out, for every cell, what only the rare cell that is no plain number needs.
    database.execute("set disabled_optimizers = 'common_subexpressions'")
    return database


def for_duckdb(path: Path) -> str:
    """It would take some names for patterns or addresses."""
    return glob.escape(str(path.resolve()))


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="mixfit-"))
        self._count = 0
        weakref.finalize(self, _remove, self._folder, os.getpid())

    def new(self) -> Path:
        self._count += 1
        return self._folder / str(self._count)

    def holding(self, lines: Iterable[str]) -> Path:
        with (path := self.new()).open("w", encoding="utf-8", newline="") as file:
            file.writelines(lines)
        return path


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child only borrows it
        shutil.rmtree(folder, ignore_errors=True)


class Span(NamedTuple):
    """Whole records of a file."""

    start: int
    stop: int
    line: int  # how many come before


class TextFile:
    typed = True  # False for the text that stands for a sheet, whose numbers have a point

    def __init__(self, path: Path, name: str, scratch: Scratch) -> None:
        import chardet

        head, words, returns = b"", b"", False
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
                head, returns = head or chunk[: 2**14], returns or b"\r" in chunk
                if len(words) < 2**16 and not chunk.isascii():
                    lines = (line for line in chunk.splitlines(True) if not line.isascii())
                    words += b"".join(islice(lines, 2000))
        # Among thousands of numbers, a few accented names look like Thai or Chinese.
        sample = head if b"\0" in head or not words else _NOT_WORDS.sub(b" ", words)
        encoding = chardet.detect(
            sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(sample) + 1
        )["encoding"]
        if encoding is None:
            raise DataError(
                f"{name} is not a table; the formats are CSV, TSV, Parquet, xlsx and npy"
            )
        self.scratch, self.path = scratch, path
        if (
            returns
            or encoding.lower() not in ("ascii", "utf-8")
            or path.stat().st_size < _COPIED_BELOW
        ):
            with path.open(encoding=encoding.replace("ascii", "utf-8"), errors="replace") as file:
                self.path = scratch.holding(iter(partial(file.read, _CHUNK), ""))

    @classmethod
    def of(cls, lines: Iterable[str], typed: bool = True) -> "TextFile":
        text = cls.__new__(cls)
        text.typed = typed
        text.scratch = Scratch()
        text.path = text.scratch.holding(lines)
        return text

    @classmethod
    def part_of(cls, path: Path, span: Span) -> "TextFile":
        text = cls.of([])
        with path.open("rb") as file:
            file.seek(span.start)
            text.path.write_bytes(file.read(span.stop - span.start))
        return text

    def spans(self, size: int) -> Iterator[Span]:
        """Each ends with a line, and outside any quotes."""
        start = line = 0
        with self.path.open("rb") as file:
            while chunk := file.read(size) + file.readline():
                quotes = b'"' in chunk and chunk.count(b'"')
                lines = chunk.count(b"\n")
                while quotes % 2 and (more := file.readline()):
                    quotes, lines = quotes + more.count(b'"'), lines + 1
                yield Span(start, file.tell(), line)
                start, line = file.tell(), line + lines

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, ([self.path.read_text("utf-8")], self.typed)

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            yield from file

    def last_lines(self) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 2**16, 0))
            return file.read().decode(errors="replace").split("\n")

    def count_quotes(self) -> int:
        with self.path.open("rb") as file:
            chunks = iter(partial(file.read, _CHUNK), b"")
            return sum(chunk.count(b'"') for chunk in chunks if b'"' in chunk)

    def from_line(self, line: int) -> tuple[Path, int]:
        """A file that has the text from this line on, after how many lines."""
        if line <= 2:
            return self.path, line - 1
        return self.scratch.holding(islice(self.lines(), line - 1, None)), 0
