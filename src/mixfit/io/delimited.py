"""Text with a line for each row: decoded, and read in blocks by threads."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from statistics import mode

import numpy as np
import pyarrow as pa

from .._utils import DataError
from . import contents
from .columns import Joined, in_threads
from .contents import Chunks, Contents, Options
from .cutting import Block, cut, find_blocks
from .dialects import Dialect, find_dialect
from .grid import body
from .layout import HEAD, Layout, find_layout
from .store import Store

_BLOCK = 2**22  # bytes, for one thread
_KEPT_BELOW = 2**26  # bytes: a smaller file is never read again, so later edits do no harm


def read(store: Store, name: str, options: Options) -> Contents | Chunks:
    store, guess = _as_utf8(store, name, options.encoding)
    with store.open() as file:
        first = [*islice(file, 30), *file.readlines(2**20)[:HEAD]] or [b"\n"]
        text = b"".join(first).decode("utf-8-sig", "replace")
        if not text.strip():
            raise DataError(f"the data is empty: {name} has no rows")
        dialect = find_dialect(text, options.separator, options.decimal)
        opening = next(find_blocks(file, sum(map(len, first)) - 1, dialect))
        size = min(_BLOCK, file.seek(0, io.SEEK_END) // 8 + 2**19)  # so that all threads have work
        size = max(size, len(first[-1]) * _BLOCK // 2**11)  # long lines have many columns
        blocks = list(find_blocks(file, min(size, contents.CHUNKED_BYTES // 16), dialect))
    blank = f" \t\r\n{dialect.separator}".encode()
    while blocks[1:]:  # drop blank blocks at the end, and join the last two to hold any footer
        last, before = blocks.pop(), blocks.pop()
        if store.read(last.start, last.size).strip(blank):
            size, n_lines = before.size + last.size, before.n_lines + last.n_lines
            blocks.append(Block(before.start, size, before.line, n_lines))
            break
        blocks.append(before)
    head = cut(store, dialect, None, opening)
    options = options._replace(separator=dialect.separator, encoding=guess)
    layout = find_layout(head.head(), options, dialect.spaced)
    if guess:
        note = f"Read the text as {guess}, which is a guess. If letters are wrong, give --encoding."
        layout = layout._replace(notes=(note, *layout.notes))
    dialect = dialect._replace(width=mode(head.lengths[len(head.lengths) // 2 :].tolist()))
    size = blocks[-1].start + blocks[-1].size
    read_block = partial(_body, store, dialect, layout, options, blocks[-1])
    rows = partial(_contents, read_block, size >= _KEPT_BELOW)
    if size < contents.CHUNKED_BYTES:
        return rows(blocks)
    count = max(contents.CHUNKED_BYTES // 16 // blocks[0].size, 1)
    chunks = [partial(rows, blocks[at : at + count]) for at in range(0, len(blocks), count)]
    return Chunks(chunks, partial(rows, blocks), shared=store.path is not None)


def _body(
    store: Store, dialect: Dialect, layout: Layout, options: Options, last: Block, block: Block
) -> Contents:
    return body(cut(store, dialect, layout.width, block), layout, options, ends=block == last)


def _contents(read: Callable[[Block], Contents], light: bool, blocks: list[Block]) -> Contents:
    """A `light` table keeps no text of plain numbers, which would take most of its memory."""

    def read_piece(block: Block) -> Contents:
        piece = read(block)
        for position, text in enumerate(piece.columns if light else ()):
            text.lighten(partial(_column, read, block, position))
        return piece._replace(written=partial(_reread, read, block)) if light else piece

    pieces = in_threads(read_piece, blocks)
    if len(pieces) == 1:
        return pieces[0]
    return pieces[0]._replace(
        columns=list(map(Joined, zip(*(piece.columns for piece in pieces), strict=True))),
        n_rows=sum(piece.n_rows for piece in pieces),
        notes=tuple(dict.fromkeys(note for piece in pieces for note in piece.notes)),
        lines=np.concatenate([piece.lines for piece in pieces if piece.lines is not None]),
        written=partial(_chained, [piece.written for piece in pieces]),
    )


def _column(read: Callable[[Block], Contents], block: Block, position: int) -> pa.Array:
    return read(block).columns[position].cells


def _reread(read: Callable[[Block], Contents], block: Block) -> Iterator[list[str]]:
    return _chained([read(block).written])


def _chained(sources: list[Callable[[], Iterator[list[str]]] | None]) -> Iterator[list[str]]:
    return chain.from_iterable(source() for source in sources if source)


def _as_utf8(store: Store, name: str, given: str | None) -> tuple[Store, str | None]:
    """The text in UTF-8, and the encoding that it had, if that is a guess."""
    import chardet

    start, encoding = store.read(0, 2**16), given
    with store.open() as file:
        if not given:  # only lines that are not plain ASCII tell, so find the first of those
            chunks = iter(lambda: file.read(2**16) + file.readline(2**16), b"")
            sample = next((c for c in chunks if not c.isascii() or b"\0" in c), b"")
            if b"\0" not in sample:  # UTF-16 has no such lines
                sample = b"".join(line for line in sample.splitlines(True) if not line.isascii())
            era = chardet.EncodingEra.MODERN_WEB
            encoding = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
        if not encoding:
            raise DataError(
                f"{name} is not a table; the formats are text, Parquet, xlsx, SPSS, Stata and npy"
            )
        if encoding.lower().startswith("utf-8") and (b"\n" in start or b"\r" not in start):
            return store, None
        try:
            file.seek(0)
            copy = Store.copy(io.TextIOWrapper(file, encoding))
        except (UnicodeError, LookupError) as error:
            raise DataError(f"{name} is not in {encoding} ({error}); give --encoding") from None
    marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return copy, None if given or marked or encoding.lower().startswith("utf-8") else encoding
