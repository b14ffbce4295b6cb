"""A workbook's sheet, as the text that it shows, so that it is understood as a CSV file is."""

import io
import re
import warnings
import zipfile
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from .._utils import DataError, listed
from .columns import Text
from .contents import Contents, Options
from .grid import Grid, body
from .layout import find_layout
from .store import Store


def read(store: Store, name: str, options: Options) -> Contents:
    content, wanted = store.read(), options.sheet
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            titles = book.sheet_names
            sheets = {t: book.get_sheet_by_name(t, load_merged_cells=False) for t in titles}
            hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
    except CalamineError as error:
        raise DataError(f"cannot read {name} as a workbook: {error}") from None
    filled = [title for title, sheet in sheets.items() if sheet.height]
    matches = [title for title in sheets if title.casefold() == str(wanted).casefold()]
    if wanted is not None and not matches:
        raise DataError(f"{name} has no sheet {wanted!r}; there are {listed(map(repr, sheets))}")
    if not filled or (matches and matches[0] not in filled):
        raise DataError(f"the data is empty: {name} has no rows")
    chosen = min(filled, key=lambda title: (title in hidden, _is_cover(sheets[title])))
    chosen = chosen if wanted is None else matches[0]
    rows: list[list[Any]] = sheets[chosen].to_python()
    above, left = sheets[chosen].start or (0, 0)
    for row, column in _percentages(content, chosen):
        cell = rows[row - above][column - left]
        if type(cell) in (int, float) and not re.fullmatch(r"-?99+", f"{cell:g}"):  # a code
            rows[row - above][column - left] = _Percentage(f"{100 * cell:.15g}")
    texts = [Text.of(cells, options.decimal) for cells in zip(*rows, strict=True)]
    lines = np.arange(len(rows)) + above + 1
    grid = Grid([text.cells for text in texts], np.full(len(rows), len(texts)), lines)
    contents = body(grid, find_layout(grid.head(), options), options, ends=True)
    for kept, text in zip(contents.columns, texts, strict=True):
        kept.mark = text.mark
    if wanted is None and (others := [repr(title) for title in filled if title != chosen]):
        note = f"Read the sheet {chosen!r}, and not {listed(others)}; choose with --sheet."
        return contents._replace(notes=(note, *contents.notes))
    return contents


class _Percentage(float):
    unit = "%"


def _is_cover(sheet: CalamineSheet) -> bool:
    """A few lines of words."""
    small = sheet.height < 3 or (sheet.width < 3 and sheet.height < 20)
    return small and sum(type(c) in (int, float) for row in sheet.to_python() for c in row) < 3


def _percentages(content: bytes, sheet: str) -> list[tuple[int, int]]:
    """The cells that show 0.12 as 12%. It takes the slower openpyxl, so check the styles first."""
    if not zipfile.is_zipfile(file := io.BytesIO(content)):
        return []
    styles = zipfile.Path(file, "xl/styles.xml")
    if not (styles.exists() and re.search(rb'numFmtId="(9|10)"|%', styles.read_bytes())):
        return []
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # of features that it would not save
        cells = load_workbook(file, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        return [
            (cell.row - 1, cell.column - 1)
            for row in cells.iter_rows()
            for cell in row
            if cell.value not in (None, "")
            and "%" in re.sub(r'".*?"|[\\_*].', "", cell.number_format)
        ]
