"""SPSS and Stata files, with their value labels and declared missing values."""

from typing import Any

import pyarrow as pa
import pyreadstat

from .._utils import DataError
from .contents import Contents, Options
from .store import Store


def read(store: Store, name: str, options: Options) -> Contents:
    """A column holds levels if all its answers have a label, and otherwise numbers."""
    spss = store.read(0, 1) == b"$"
    reader: Any = pyreadstat.read_sav if spss else pyreadstat.read_dta
    try:
        with store.open() as file:
            frame, meta = reader(file, user_missing=spss, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"cannot read {name} as {'SPSS' if spss else 'Stata'}: {error}") from None
    columns, labels, missing = [], {}, {}
    for position, (column, cells) in enumerate(frame.items()):
        single = meta.readstat_variable_types[column] == "float"  # which pyreadstat has widened
        columns.append(pa.array(cells.astype("float32") if single else cells))
        seen = sorted(set(cells.dropna().tolist()) - {""})
        spans = meta.missing_ranges.get(column, ())
        if codes := [cell for cell in seen if any(s["lo"] <= cell <= s["hi"] for s in spans)]:
            missing[position] = tuple(c if isinstance(c, str) or c % 1 else int(c) for c in codes)
        named = meta.variable_value_labels.get(column, {})
        answers = [cell for cell in seen if cell not in codes]
        if len(answers) == len({named.get(cell) for cell in answers} - {None, ""}) > 0:
            labels[position] = {cell: named[cell] for cell in answers}
    levels = {position: list(named.values()) for position, named in labels.items()}
    names, n_rows = list(frame.columns), len(frame)
    return Contents(columns, names, n_rows, levels=levels, missing=missing, value_labels=labels)
