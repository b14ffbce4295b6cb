"""Opening a file of any format. Its first bytes say which, whatever its name."""

import gzip
import re
import sys
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np

from .._utils import Array, DataError, listed
from .contents import Chunks, Contents, Options
from .store import Store
from .writing import FilePath

# How a file starts, the module that reads it, and the options that apply.
_FORMATS = (
    (rb"PAR1", "parquet", ""),
    (rb"\x93NUMPY", "", ""),
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "workbook", "decimal header header_lines footer sheet"),
    (rb"\$FL[23]|<stata_dta>|[h-s][\x01\x02]\x01", "surveys", "encoding"),
    (rb"", "delimited", "separator decimal header header_lines footer encoding"),
)


def name_of(path: FilePath) -> str:
    return "standard input" if path == "-" else str(path)


def read_file(path: FilePath, options: Options) -> Contents | Chunks | Array:
    """The path may be a folder of Parquet files, or "-" for standard input."""
    separator, name = options.separator, name_of(path)
    if options.decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {options.decimal!r}")
    if separator is not None and not re.fullmatch(r'[^"\r\n\0]', separator):
        raise DataError(f"separator must be one character other than a quote, not {separator!r}")
    if options.footer is not None and not str(options.footer).isdecimal():
        raise DataError(f"footer must be a number of lines, not {options.footer!r}")
    store = Store(Path(path)) if Path(path).is_dir() else _unpacked(path, name)
    if not (start := b"PAR1" if Path(path).is_dir() else store.read(0, 16)):
        raise DataError(f"the data is empty: {name} has no rows")
    module, usable = next(entry[1:] for entry in _FORMATS if re.match(entry[0], start))
    given = (option for option, value in options._asdict().items() if value is not None)
    if unused := [option for option in given if option not in usable.split()]:
        raise DataError(f"{listed(unused)} does not apply to a file such as {name}")
    if module:
        return import_module(f".{module}", __package__).read(store, name, options)
    try:
        with store.open() as file:
            return np.load(store.path or file, "r" if store.path else None, allow_pickle=False)
    except (ValueError, OSError, EOFError) as error:
        raise DataError(f"cannot read {name} as an array of numbers: {error}") from None


def _unpacked(path: FilePath, name: str) -> Store:
    if path == "-":
        store = Store.copy(sys.stdin.buffer)
    else:
        with open(path, "rb") as file:  # a pipe can be read only once
            store = Store(Path(path)) if Path(path).is_file() else Store.copy(file)
    if store.read(0, 2) != b"\x1f\x8b":
        return store
    try:
        with store.open() as file, gzip.open(file) as packed:
            return Store.copy(packed)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{name} is a damaged gzip file: {error}") from None
