"""One view of whatever the user brought: cells as numbers or levels, and rows by place."""

import contextlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, Self, TypeVar

import numpy as np

from .._utils import Array, DataError, counted, is_tensor, listed, on_host
from .._utils.lazy import lazy
from .._utils.limits import LARGEST
from ..io import numerals
from ..io.contents import Cell, Code
from ..io.numerals import Forms, Numerals
from .header import Column, Header
from .rows import number_rows
from .tally import Tally, joined

if TYPE_CHECKING:
    import pandas as pd

    from ..io.columns import Text
    from .chunks import ChunkedSource

Result = TypeVar("Result")
Kind = Literal["numbers", "levels", "dates"]
TakeCensus = Callable[[], Sequence["Census"]]

_NONE = Counter[str]()


class NestedError(DataError):
    """A column holds lists or records."""


class Codes(NamedTuple):
    """The numbers and words that stand for a missing cell."""

    everywhere: tuple[Code, ...] = ()
    by_column: Mapping[int, tuple[Code, ...]] = {}
    complete: frozenset[int] = frozenset()  # the columns in which no others are to be guessed

    def of(self, position: int) -> tuple[Code, ...]:
        return tuple(dict.fromkeys([*self.everywhere, *self.by_column.get(position, ())]))

    def numbers(self, position: int) -> list[float]:
        return [code for code in self.of(position) if not isinstance(code, str)]


class Census(NamedTuple):
    """What is known of a column in all the chunks of some data."""

    n_rows: int
    forms: Forms
    low: float
    high: float
    tally: Tally | None = None  # if one was asked for
    marks: frozenset[str | None] = frozenset()  # the decimal marks with which that was read

    def plus(self, other: "Census") -> "Census":
        ends = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        numbers = joined(self.tally, other.tally), self.marks | other.marks
        return Census(self.n_rows + other.n_rows, self.forms + other.forms, *ends, *numbers)


class Table(Header, ABC):
    """Rows and columns. Text means the same here, whether a file or a data frame held it."""

    n_rows: int
    source: str | None = None  # the file that it came from
    notes: tuple[str, ...] = ()  # what a user should know of how it was read
    reasons: tuple[str, ...] = ()  # for its columns' families, if they were chosen before the fit
    separator = ""  # of a text file
    on_device = False  # whether it is a tensor
    typed = True  # False for text and sheets, which can only spell out a missing cell
    row_labels: "pd.Index | None" = None
    codes = Codes()
    value_labels: Mapping[int, Mapping[Cell, str]] = {}  # the levels that numbers stand for
    # If it is a chunk: where it starts, its name in messages, and what all the chunks hold.
    first_row, part = 0, ""
    census: TakeCensus | None = None
    chunked_source: "ChunkedSource | None" = None  # the source, if this is its head

    def __repr__(self) -> str:
        size = f"{counted(self.n_rows, 'row')} and {counted(self.width, 'column')}"
        return f"<a table of {size}{f': {listed(self.names)}' if self.names else ''}>"

    # As it was given.

    @abstractmethod
    def cells(self, position: int) -> Array:
        """One column as it is, text included."""

    @abstractmethod
    def with_columns(self, columns: Mapping[Column, Array]) -> Any:
        """A copy, in the form that the data came in, with columns replaced or added by name."""

    def _load(self, position: int) -> "Array | Text":
        return self.cells(position)

    @lazy
    def _found(self) -> dict[tuple[object, ...], Any]:
        return {}

    def _once(self, key: tuple[object, ...], work: Callable[[], Result]) -> Result:
        """Copies with other codes or names share what has been worked out."""
        if key not in self._found:
            self._found[key] = work()
        return self._found[key]

    def stored(self, position: int) -> "Array | Text":
        """A column as numbers, truths or dates if its type says so, and otherwise as text."""

        def load() -> "Array | Text":
            column = self._load(position)
            if isinstance(column, np.ndarray) and (column.dtype.kind in "OUSTV" or column.ndim > 1):
                return self._from_objects(column.tolist(), position)
            return column

        return self._once(("stored", position), load)

    def _from_objects(self, cells: list[object], position: int) -> "Array | Text":
        kinds = set(map(type, cells))
        if kinds <= {int, float, type(None)} and kinds != {int}:
            return np.array(cells, float)
        if any(issubclass(kind, list | tuple | set | dict | np.ndarray) for kind in kinds):
            raise NestedError(
                f"{self.column_name(position)} holds more than one value a cell; "
                "spread it over several columns, or leave it out"
            )
        from ..io.columns import Text

        return Text.of(cells)

    def declared_levels(self, position: int) -> Sequence[Cell] | None:
        """If a column's type is categorical: its levels, if that puts them in an order."""
        return None

    def written_rows(self) -> Iterator[list[str]]:
        """Each row's cells as text, with any `Aside` in its place."""
        for start in range(0, self.n_rows, 2**14):
            block = (self.cells(at)[start : start + 2**14].astype(str) for at in range(self.width))
            yield from np.column_stack([np.where(c == "nan", "", c) for c in block]).tolist()

    def dialect(self) -> tuple[str, str]:
        """The separator and the decimal mark with which to write its rows."""
        if self.separator in ("", " ", ","):
            return ",", "."
        return self.separator, getattr(self.stored(0), "mark", None) or self._evident_mark or "."

    def on_host(self) -> "Table":
        return self

    def with_codes(self, codes: Codes) -> Self:
        """The same cells, with nothing yet `taken`."""
        table = object.__new__(type(self))
        vars(table).update(vars(self), _found=self._found, codes=codes, taken={})
        return table

    # As numbers.

    @lazy
    def taken(self) -> dict[int, Counter[tuple[str, Cell]]]:
        """For columns that were read as levels, each other spelling and what it was taken for."""
        return {}

    def _text(self, position: int) -> "tuple[Text, Counter[str]] | None":
        """A column of text, without the words that are codes, and how often each of those is."""
        if isinstance(text := self.stored(position), np.ndarray):
            return None
        codes = frozenset(str(code).casefold() for code in self.codes.of(position))
        if codes and any(f.kind not in ("number", "missing") for f in text.forms):
            return self._once(("without", position, codes), lambda: text.without(codes))
        return text, _NONE

    def forms(self, position: int) -> Forms:
        """How often a column of text has each form of cell, in all the chunks."""
        if not (text := self._text(position)):
            return Counter()
        return self.census()[position].forms if self.census else text[0].forms

    def numeric_forms(self) -> Iterator[Forms]:
        """Those of each column that holds numbers as text."""
        for position in range(self.width):
            with contextlib.suppress(DataError):
                if numerals.is_numeric(forms := self.forms(position)):
                    yield forms

    @lazy
    def _evident_mark(self) -> str | None:
        """The decimal mark that most columns show."""
        marks = Counter(filter(None, map(numerals.evident_mark, self.numeric_forms())))
        return max(".,", key=marks.__getitem__) if marks else None

    def mark(self, position: int) -> str | None:
        """The decimal mark of a column of text, or None if it is ambiguous."""
        known = getattr(self.stored(position), "mark", None)
        forms = self.forms(position)
        return known or numerals.decimal_mark(forms, lambda: self._evident_mark, self.separator)

    def kind(self, position: int) -> Kind:
        """Text that is mostly numbers is numbers, so that a typo among them is an error."""
        if self.declared_levels(position) is not None:
            return "levels"
        if not isinstance(column := self.stored(position), np.ndarray):
            return "numbers" if numerals.is_numeric(self.forms(position)) else "levels"
        if column.dtype == bool and self.names:
            return "levels"
        return "dates" if column.dtype.kind in "mM" else "numbers"

    def is_text(self, position: int) -> bool:
        """Whether a column is something other than numbers or truths."""
        if position in self.value_labels:
            return not isinstance(self.stored(position), np.ndarray)
        if (kind := self.kind(position)) != "levels" or self.declared_levels(position) is not None:
            return kind != "numbers"
        return bool({f.kind for f in self.forms(position)} - {"true", "false", "missing"})

    def is_censored(self, position: int) -> bool:
        return self.kind(position) == "numbers" and any(f.side for f in self.forms(position))

    def uncoded(self, position: int) -> Numerals:
        """A column's numbers, with any codes still among them. Nothing is refused."""
        if not (text := self._text(position)):
            column: Any = self.stored(position)
            return Numerals(column if column.dtype.kind in "fiub" else np.full(len(column), np.nan))
        mark = self.mark(position)
        return self._once(("numerals", text[0], mark), lambda: text[0].numerals(mark))

    def censored_numbers(self, position: int) -> Numerals:
        """A column whose cells may be such as `<0.5`."""
        column = self.stored(position)
        if isinstance(column, np.ndarray) and column.dtype.kind not in "fiub":
            kind = "complex numbers" if column.dtype.kind == "c" else "dates or times"
            raise DataError(f"{self.column_name(position)} holds {kind}, not real numbers")
        numbers, sides, unread = self.uncoded(position)
        if text := self._text(position):
            if unread is not None:
                self._refuse_text(unread, position)
            odd = numerals.odd_unit(forms := self.forms(position))
            if odd and (row := text[0].first(odd)) is not None:
                units = listed(sorted({f.unit or "none" for f in forms if f.measured}))
                cause = f"differs in its unit from other cells ({units}); write them all alike"
                self.refuse(row, position, f"{text[0].cells[row].as_py()!r} {cause}")
        blanked = self._blanked(numbers[:, None], [position])[:, 0]
        return Numerals(blanked if sides is None else np.where(sides, numbers, blanked), sides)

    def _refuse_text(self, row: int, position: int) -> NoReturn:
        cell = str(self.cells(position)[row]).strip()
        cause = "is text, not a number" if self.typed else "is not a number"
        if numerals.form(cell).kind != "number":
            cause += "; if it stands for a missing cell, give it to missing= (--missing)"
        else:
            say = "say which with --decimal ',' or --decimal '.' (in Python, read_csv's decimal=)"
            remedy = "convert the column to numbers" if self.typed else say
            cause = f"leaves the decimal mark in doubt; {remedy}"
        self.refuse(row, position, f"{cell!r:.60} {cause}")

    def _blanked(self, values: Array, positions: Sequence[int]) -> Array:
        """An array or a tensor of these columns with NaN for each code. It is copied if need be."""
        given = values
        for at, position in enumerate(positions if any(self.codes[:2]) else ()):
            for code in self.codes.numbers(position) if given.dtype != bool else ():
                if (found := given[:, at] == float(code)).any():
                    if values is given:
                        values = given * 1.0 if is_tensor(given) else given.astype(float)
                    values[found, at] = np.nan
        return values

    def _block(self, positions: Sequence[int]) -> Array | None:
        """These columns as they are stored, if they are numbers of one type."""
        return None

    def numbers(self, positions: Sequence[int]) -> Array:
        """These columns as a 2-D array, with NaN in missing cells. Text is an error."""
        if (block := self._block(positions)) is not None:
            return block if self.codes is Table.codes else self._blanked(block, positions)
        values = np.empty((self.n_rows, len(positions)), order="F")
        for column, position in zip(values.T, positions, strict=True):
            column[:], sides, _ = self.censored_numbers(position)
            if sides is not None:
                cause = "is censored, such as <0.5; only a Censored family of one column takes it"
                self.refuse(int((sides != 0).argmax()), position, f"the cell {cause}")
        return values

    def numbers_or_nan(self, position: int) -> Array:
        """One column, with NaN in each cell that is missing or no number. Nothing is refused."""
        pieces = self._numbers_in_pieces(position)
        numbers = np.concatenate(pieces) if pieces[1:] else pieces[0]
        return self._blanked(numbers[:, None], [position])[:, 0]

    def extremes(self, positions: Sequence[int]) -> Array:
        """Each column's lowest and highest number in all the chunks, codes included: (2, d)."""
        if self.census:
            return np.array([self.census()[at][2:4] for at in positions]).reshape(-1, 2).T
        return self._extremes(positions)

    def _extremes(self, positions: Sequence[int]) -> Array:
        found = np.full((2, len(positions)), np.nan)
        for at, position in enumerate(positions):
            with contextlib.suppress(DataError):
                if not self._text(position) or any(f.marks for f in self.forms(position)):
                    pieces = self._numbers_in_pieces(position)
                    for side, pick in enumerate([np.fmin, np.fmax]):
                        found[side, at] = pick.reduce([pick.reduce(x) for x in pieces])
        return found

    def _numbers_in_pieces(self, position: int) -> list[Array]:
        return [self.uncoded(position).numbers]

    def missing_cells(self, position: int) -> Counter[str]:
        """How many cells of a column that has been read were taken as missing, by spelling."""
        if position in self.taken:
            counts = self.taken[position].items()
            return Counter({cell: n for (cell, level), n in counts if level is None})
        if text := self._text(position):
            forms = text[0].forms.items()
            found = Counter({f.spelling: n for f, n in forms if f.kind == "missing"})
            found.update({**text[1], "": -text[1].total()})
        else:
            found = Counter({"": int(np.count_nonzero(np.isnan(self.uncoded(position).numbers)))})
        for code in self.codes.numbers(position):
            numbers, sides, _ = self.uncoded(position)
            exact = numbers if sides is None else numbers[sides == 0]
            found[str(code)] += int(np.count_nonzero(exact == float(code)))
        return +found

    # As levels.

    def factorized(self, position: int, most: int) -> tuple[Sequence[object], Array]:
        """The different cells, and each row's place among them. Past `most`, only some."""
        if not isinstance(cells := self.stored(position), np.ndarray):
            return cells.distinct(most + 1)
        numeric = cells.dtype.kind in "fiub"
        keys = (cells if numeric else cells.view(np.int64))[:, None]
        places, firsts = self._once(("numbered", position), lambda: number_rows(keys))
        found = cells[firsts[: most + 1]]
        return list(found if numeric else np.where(np.isnat(found), "", found.astype(str))), places

    # Messages.

    def row_name(self, row: int | np.integer) -> str:
        return f"row {self.first_row + row}{self.part}"

    def refuse(self, row: int, position: int, cause: str) -> NoReturn:
        if cause.endswith("is missing") and (codes := self.codes.of(position)):
            cause += f", or is one of the codes for that ({listed(codes)}): see missing="
        raise DataError(f"{self.column_name(position)}, {self.row_name(row)}: {cause}")

    def require(self, good: Array, values: Array, positions: Sequence[int], cause: str) -> None:
        """Refuse the first cell of `values` that is not `good`. `cause` may quote it with {}."""
        if not good.all():
            row, column = divmod(int((~good * 1).argmax()), len(positions))
            value = values.reshape(-1, len(positions))[row, column]
            self.refuse(row, positions[column], cause.format(f"{float(value):g}"))

    def finite_numbers(self, positions: Sequence[int]) -> tuple[Array, Any]:
        """Numbers that are safe to compute with, and a mask of the missing cells, if any."""
        values = self.numbers(positions)
        if float(values.min()) >= -LARGEST and float(values.max()) <= LARGEST:
            return values, None
        present = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if max(map(abs, map(float, present))) > LARGEST:
            self.require(abs(values) != np.inf, values, positions, "{} is infinite")
            too_large = f"{{}} is beyond the limit of ±{LARGEST:g}; rescale the column"
            self.require(~(abs(values) > LARGEST), values, positions, too_large)
        return values, np.isnan(on_host(values))

    def host_numbers(self, positions: Sequence[int]) -> tuple[Array, Any]:
        return self.on_host().finite_numbers(positions)
