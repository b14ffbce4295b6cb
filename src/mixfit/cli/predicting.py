"""`mixfit predict` and `mixfit sample`."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

import numpy as np
import typer

from ..data.csv_file import CsvTable
from ..errors import counted
from ..mixture import Mixture, load
from ..summary import column_names
from . import common


def predict(
    model: common.ModelFile,
    file: common.File,
    output: common.Output = None,
    trials: common.Trials = None,
    device: common.Device = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
) -> None:
    """Write a file's rows with each one's group, probabilities and log-density."""
    common.protect([model, file], [output])
    mixture = load(model).using(**common.trials_option(trials))
    table = common.read_table(file, separator, decimal, header)
    common.write_rows(_with_predictions(mixture, table, device), output, table.separator)


def _with_predictions(model: Mixture, table: CsvTable, device: str | None) -> Iterator[list[Any]]:
    chances = model.predict_proba(table, device=device)
    numbers = np.column_stack([chances, model.logpdf(table, device=device)])
    empty = model.family.read(table)[1]
    if empty is not None and empty.any():
        common.tell(f"{counted(empty.sum(), 'row')} with no modelled value got no group")
    groups = [common.as_text(str(name)) for name in model.names or range(model.k)]
    names = list(table.names or (f"column {position}" for position in range(table.width)))
    added = ["group", *(f"probability_{name}" for name in model.names or groups), "log_density"]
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
    n: Annotated[int, typer.Option("-n", help="How many rows.")] = 1000,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the draw repeatable.")] = None,
    trials: common.Trials = None,
    output: common.Output = None,
) -> None:
    """Draw rows from a saved model, each with the group that it came from."""
    common.protect([model], [output])
    mixture = load(model).using(**common.trials_option(trials))
    values, labels = mixture.sample(n, seed, return_labels=True)
    values = values[:, None] if values.ndim == 1 else values
    names = column_names(mixture, values.shape[1])
    names = names if len(names) == values.shape[1] else ["successes"]
    groups = [common.as_text(str(name)) for name in mixture.names or range(mixture.k)]
    rows = ([*row.tolist(), groups[label]] for row, label in zip(values, labels, strict=True))
    common.write_rows(chain([[*map(common.as_text, names), "group"]], rows), output)
