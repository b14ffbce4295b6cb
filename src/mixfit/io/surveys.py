"""SPSS and Stata files, with their value labels and declared missing values."""

from typing import Any

import pyarrow as pa
import pyreadstat

from ..errors import DataError
from .contents import Contents, Options
from .store import Store


def read(store: Store, name: str, options: Options) -> Contents:
    """A column has its labels for cells if all its answers have one, and otherwise its codes."""
    spss = store.read(0, 1) == b"$"
    reader: Any = pyreadstat.read_sav if spss else pyreadstat.read_dta
    try:
        with store.open() as file:
            frame, meta = reader(file, user_missing=spss, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"cannot read {name} as {'SPSS' if spss else 'Stata'}: {error}") from None
    columns, levels, missing = [], {}, {}
    for position, (own, cells) in enumerate(frame.items()):
        seen = sorted(set(cells.dropna().tolist()) - {""})
        spans = meta.missing_ranges.get(own, ())
        codes = [cell for cell in seen if any(s["lo"] <= cell <= s["hi"] for s in spans)]
        labels = meta.variable_value_labels.get(own, {})
        answers = [cell for cell in seen if cell not in codes]
        if len(answers) == len({labels.get(cell) for cell in answers} - {None, ""}) > 0:
            levels[position] = [labels[cell] for cell in answers]
            spelled = {cell: labels.get(cell) or str(cell).removesuffix(".0") for cell in seen}
            cells = cells.map(spelled)
            codes = [spelled[code] for code in codes]
        columns.append(pa.array(cells))
        if codes:
            missing[position] = tuple(codes)
    return Contents(columns, list(frame.columns), len(frame), levels=levels, missing=missing)
