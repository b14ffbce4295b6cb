"""Rows of text as CSV, for a file, a pipe or a terminal."""

import contextlib
import csv
import gzip
import re
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from .._utils import DataError, printable
from ..io.numerals import form
from ..io.writing import replacing

Block = list[list[str]]

# Searched for in a block's cells joined by NULs. Plain negative numbers are the usual false alarm.
_RISK = re.compile(r"\0\s*[=+@-](?![0-9.,]+(?:e-?[0-9]+)?\0)")


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    risky = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and form(cell).kind not in ("number", "missing") else cell


def _is_risky(block: Block) -> bool:
    text = "\0".join(chain([""], *block, [""]))
    return any(sign in text for sign in ("=", "+", "@")) or bool(_RISK.search(text))


def check_name(output: Path | None) -> None:
    if output and output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".npy"):
        raise DataError(f"rows are written as CSV or TSV, so {output} would be misnamed")


def write_rows(blocks: Iterable[Block], output: Path | None, separator: str = ",") -> None:
    with contextlib.ExitStack() as stack:
        file: TextIO = sys.stdout
        if output and str(output) != "-":
            suffixes = [suffix.lower() for suffix in output.suffixes]
            opener: Any = gzip.open if suffixes[-1:] == [".gz"] else open
            draft = stack.enter_context(replacing(output))
            file = stack.enter_context(opener(draft, "wt", encoding="utf-8", newline=""))
            if ".tsv" in suffixes or (".csv" in suffixes and separator == "\t"):
                separator = "\t" if ".tsv" in suffixes else ","
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        for block in blocks:
            if _is_risky(block):
                block = [list(map(as_text, row)) for row in block]
            if file.isatty():
                block = [list(map(printable, row)) for row in block]
            writer.writerows(block)
