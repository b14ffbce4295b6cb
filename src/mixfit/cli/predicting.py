"""`mixfit predict` and `mixfit sample`."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from .._utils import Array, counted, generator
from ..data import Overlay, Table
from ..data.chunks import ChunkedSource, head_of
from ..data.missing import for_model
from ..data.sources import as_table
from ..data.taken import Taken
from ..families.binding import columns_read
from ..inputs.base import lacking
from ..io.contents import Aside
from ..mixture import Mixture, load
from ..questions import rowwise
from . import common
from .writing import Block, check_name, write_rows

_BLOCK = 2000  # rows


def predict(
    model: common.ModelFile,
    file: common.File,
    output: common.Output = None,
    estimate: Annotated[
        str | None,
        typer.Option(
            help="Add this column's mean, median and 95% range, given the rest of each row. "
            "The file need not have it."
        ),
    ] = None,
    trials: common.Trials = None,
    exposure: common.Exposure = None,
    device: common.Device = None,
    missing: common.Missing = None,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    header: common.Header = None,
    header_lines: common.HeaderLines = None,
    footer: common.Footer = None,
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
) -> None:
    """Write a file's rows with each one's group, probabilities and log-density."""
    common.protect([model, file], [output])
    check_name(output)
    mixture = common.with_sizes(load(model), trials, exposure)
    source = common.read(file, locals())
    tables = source.tables() if isinstance(source, ChunkedSource) else [source]
    parts = (
        _with_predictions(mixture, table, estimate, device, first=not place)
        for place, table in enumerate(tables)
    )
    write_rows(chain.from_iterable(parts), output, head_of(source).dialect()[0])


def _with_predictions(
    model: Mixture, table: Table, estimate: str | None, device: str | None, first: bool
) -> Iterator[Block]:
    for note in table.notes:
        common.tell(note)
    seen, ranges = table, dict[str, Array]()
    if estimate:
        frame = model.predict_interval(
            table, int(estimate) if estimate.isdecimal() and not table.names else estimate
        )
        ranges = {
            f"{frame.columns.name or estimate}_{name}": frame[name].to_numpy() for name in frame
        }
        if table.names and not table.has(estimate):
            seen = Overlay(table, table.width, np.full(table.n_rows, np.nan), name=estimate)
    probabilities = model.predict_proba(seen, device=device)
    logpdf = model.logpdf(seen, device=device)
    reading = model.read(seen)
    if seen is table:
        for said in Taken.of(reading.table, columns_read(model.family, reading.table)).sentences():
            common.tell(said)
    empty = None if model.lowered.mixing.by_row else reading.empty
    empty = np.zeros(table.n_rows, bool) if empty is None else empty
    if empty.any() and seen is table:
        common.tell(f"{counted(empty.sum(), 'row')} {lacking(model.family)} got no group")
    groups = list(map(str, model.groups))
    names = list(table.names or (f"column {position}" for position in range(table.width)))
    added = ["group", *(f"probability_{group}" for group in groups), "log_density", *ranges]
    while set(added) & set(names):
        added = [f"mixfit_{name}" for name in added]
    if first:
        yield [names + added]

    def predictions() -> Iterator[list[str]]:
        decimal, count = table.dialect()[1], len(added) - 1
        for start in range(0, table.n_rows, _BLOCK):
            span = slice(start, start + _BLOCK)
            columns = [values[span] for values in (probabilities, logpdf, *ranges.values())]
            numbers = tuple(np.column_stack(columns).ravel().tolist())
            text = "%.10g " * len(numbers) % numbers
            written = text.replace(".", decimal).replace("nan", "").split(" ")
            labels = np.where(empty[span], -1, probabilities[span].argmax(axis=1)).tolist()
            for at, label in enumerate(labels):
                cells = [groups[label], *written[at * count : (at + 1) * count]]
                yield cells if label >= 0 else blank[len(ranges) :] + cells[len(groups) + 2 :]

    rows = table.written_rows()
    each = predictions()
    blank = [""] * len(added)
    while block := [
        row + (blank if type(row) is Aside else next(each)) for row in islice(rows, _BLOCK)
    ]:
        yield block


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
    check_name(output)
    mixture = common.with_sizes(load(model), trials, exposure)
    family = mixture.family
    table = (
        for_model(as_table(str(given)), family.role.conditions, mixture.missing) if given else None
    )
    count = 1000 if n is None and table is None else n
    drawn, labels = rowwise.draw(mixture.lowered, mixture.parameters, table, count, generator(seed))
    drawn |= family.role.drawn_conditions(len(labels))
    names = [name for name in family.role.conditions if name not in drawn]
    columns = {name: table.cells(table.find(name)) for name in names if table} | drawn
    heading = "mixfit_group" if "group" in columns else "group"
    columns[heading] = np.array(mixture.groups, str)[labels]

    def blocks() -> Iterator[Block]:
        yield [list(columns)]
        for start in range(0, len(labels), _BLOCK):
            cut = (column[start : start + _BLOCK].tolist() for column in columns.values())
            yield [["" if c is None else str(c) for c in row] for row in zip(*cut, strict=True)]

    write_rows(blocks(), output)
