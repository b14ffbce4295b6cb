"""A file's contents as a table."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

import numpy as np

from .._utils import Array, DataError
from ..io.columns import Text, from_arrow, written_rows
from ..io.contents import Cell, Contents
from ..io.numerals import odd_unit
from .table import Codes, Column, Table


class FileTable(Table):
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.names, self.notes, self.index = contents.names, contents.notes, contents.row_names
        self.n_rows, self.width = contents.n_rows, len(contents.columns)
        self.first_row, self.separator = contents.first_row, contents.separator
        self.value_labels = contents.value_labels
        self.typed, self.codes = contents.lines is None, Codes(by_column=contents.missing)

    def _load(self, position: int) -> Array | Text:
        column = self._contents.columns[position]
        return column if isinstance(column, Text) else from_arrow(column)

    def _plain(self, position: int) -> list[Array] | None:
        """A column's pieces, if they are plain numbers. Joining them would only take memory."""
        if not isinstance(text := self._contents.columns[position], Text):
            return None
        clash, mark = odd_unit(self.forms(position)), self.mark(position)
        found = [p.plain.numbers for p in text.pieces if p.plain and p.plain.mark == mark]
        return found if len(found) == len(text.pieces) and not clash else None

    def _block(self, positions: Sequence[int]) -> Array | None:
        if not all(columns := list(map(self._plain, positions))):
            return None
        values = np.empty((self.n_rows, len(positions)), order="F")
        for column, pieces in zip(values.T, columns, strict=True):
            np.concatenate(pieces or [], out=column)
        return values

    def _numbers_in_pieces(self, position: int) -> list[Array]:
        return self._plain(position) or super()._numbers_in_pieces(position)

    def cells(self, position: int) -> Array:
        if isinstance(column := self._load(position), np.ndarray):
            if labels := self.value_labels.get(position):
                return np.array([labels.get(cell, cell) for cell in column.tolist()], object)
            return column
        seen, places = column.distinct()
        return np.array([cell.strip() or None for cell in seen], object)[places]

    def declared_levels(self, position: int) -> Sequence[Cell] | None:
        return self._contents.levels.get(position)

    def unclaimed(self, claimed: Sequence[object]) -> list[int]:
        """A column with neither a name nor a cell is only a separator at the end of the lines."""
        return [
            at
            for at in super().unclaimed(claimed)
            if self.typed
            or (self.names and self.names[at])
            or any(f.kind != "missing" for f in self.forms(at))
        ]

    def row_name(self, row: int | np.integer) -> str:
        lines = self._contents.lines
        return super().row_name(row) if lines is None else f"line {lines[row]}"

    def _refuse_text(self, row: int, position: int) -> NoReturn:
        guess = self._contents.encoding
        if guess and not (cell := self.cells(position)[row]).isascii():
            cause = f"is not a number. The text was read as {guess}; if it is not, give --encoding"
            self.refuse(row, position, f"{cell!r:.60} {cause}")
        super()._refuse_text(row, position)

    def written_rows(self) -> Iterator[list[str]]:
        written = self._contents.written
        return written() if written else written_rows(self._contents.columns)

    def with_columns(self, columns: Mapping[Column, Array]) -> object:
        """A pandas DataFrame, with numbers where a column's text is all numbers."""
        import pandas as pd

        frame = pd.DataFrame({at: self._converted(at) for at in range(self.width)})
        frame = frame.set_axis(list(self.names or range(self.width)), axis=1)
        for key, cells in columns.items():
            if isinstance(key, str):
                frame[key] = cells
            else:
                frame.isetitem(key, cells)
        return frame

    def _converted(self, position: int) -> Array:
        if not self.typed and self.kind(position) == "numbers":
            with contextlib.suppress(DataError):
                x = self.with_codes(Codes()).numbers([position])[:, 0]
                if (x % 1).any():
                    return x
                if np.abs(x).max() < 2**53:  # longer identifiers would lose digits
                    return x.astype(np.int64)
        return self.cells(position)
