"""`mixfit predict` and `mixfit sample`."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from .. import rowwise
from ..checks import generator
from ..data.csv_file import CsvTable
from ..data.sources import as_table
from ..errors import counted
from ..inputs import lacking
from ..mixture import Mixture, load
from . import common


def predict(
    model: common.ModelFile,
    file: common.File,
    output: common.Output = None,
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    device: common.Device = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
) -> None:
    """Write a file's rows with each one's group, probabilities and log-density."""
    common.protect([model, file], [output])
    mixture = common.with_sizes(load(model), trials, exposure)
    table = common.read_table(file, separator, decimal, header)
    common.write_rows(_with_predictions(mixture, table, device), output, table.separator)


def _groups(model: Mixture, written: Callable[[str], str] = common.as_text) -> list[str]:
    names = [*(model.names or range(model.k)), *[model.family.extra_name] * model.family.extra]
    return [written(str(name)) for name in names]


def _with_predictions(model: Mixture, table: CsvTable, device: str | None) -> Iterator[list[Any]]:
    chances = model.predict_proba(table, device=device)
    numbers = np.column_stack([chances, model.logpdf(table, device=device)])
    empty = None if model.family.sets_weights else model.read(table)[2]
    if empty is not None and empty.any():
        common.tell(f"{counted(empty.sum(), 'row')} {lacking(model.family)} got no group")
    groups = _groups(model)
    names = list(table.names or (f"column {position}" for position in range(table.width)))
    added = ["group", *(f"probability_{name}" for name in _groups(model, str)), "log_density"]
    while set(added) & set(names):
        added = [f"mixfit_{name}" for name in added]
    yield [*map(common.as_text, names), *added]

    decimal, blank = table.decimal or ".", [""] * len(added)
    labels = chances.argmax(axis=1).tolist()
    for row, record in enumerate(table.records()):
        cells = [*map(common.as_text, record.cells), *[""] * table.width][: table.width]
        if empty is not None and empty[row]:
            yield cells + blank
        else:
            written = (f"{number:.10g}".replace(".", decimal) for number in numbers[row].tolist())
            yield [*cells, groups[labels[row]], *written]


def sample(
    model: common.ModelFile,
    n: Annotated[int | None, typer.Option("-n", help="How many rows. Default: 1000.")] = None,
    given: Annotated[
        Path | None,
        typer.Option(help="A file of predictors, covariates or trials: one draw for each row."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the draw repeatable.")] = None,
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    output: common.Output = None,
) -> None:
    """Draw rows from a saved model, each with the group that it came from."""
    common.protect([model, given], [output])
    mixture = common.with_sizes(load(model), trials, exposure)
    table = None if given is None else as_table(given)
    count = 1000 if n is None and table is None else n
    drawn, labels = rowwise.draw(mixture.family, mixture.parameters, table, count, generator(seed))
    drawn |= mixture.family.drawn_conditions(len(labels))
    names = [name for name in mixture.family.conditions if name not in drawn]
    kept = {name: table.answers(table.find(name)) for name in names if table}
    columns = {**kept, **drawn}
    columns["mixfit_group" if "group" in columns else "group"] = np.array(_groups(mixture, str))[
        labels
    ]
    rows = chain([columns], zip(*(column.tolist() for column in columns.values()), strict=True))
    written = ([common.as_text(c) if type(c) is str else c for c in row] for row in rows)
    common.write_rows(written, output)
