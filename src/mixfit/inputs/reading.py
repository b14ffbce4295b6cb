"""From the data and family that a user gave to the `Inputs` of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._utils import DataError, counted
from ..data.arguments import read_labels
from ..data.chunks import ChunkedSource, head_of
from ..data.missing import checked, declare, for_model, guess, remembered
from ..data.sources import as_source, as_table
from ..families import Family
from ..families.binding import columns_read, values_meant, with_censoring
from ..families.options import with_options
from ..families.pieces import leaves
from ..mixture import Mixture
from ..model.model import model_of
from .base import Inputs, count_components, lacking, read_rows
from .choosing import choose
from .options import ByColumn, Columns, DataOptions
from .streaming import ChunkedInputs, Reader, has_row_arrays


def read_inputs(
    data: object, given: DataOptions, family: Family | ByColumn | None = None, k: int | None = None
) -> Inputs:
    """`family` and `k` are as for `fit`. The weights are left as given: see `Inputs.weighted`."""
    start, sample_weight, labels = given.start, given.sample_weight, given.labels
    if k is not None:
        k = count_components(k)
    if start is not None:
        if not isinstance(start, Mixture):
            raise DataError(f"the model must be a mixfit.Mixture, not {type(start).__name__}")
        if k not in (None, start.k):
            raise DataError(f"k is {k}, but the start has {counted(start.k, 'component')}")
        k = start.k
        family = start.family if family is None else family
    if not isinstance(family, Family if start else Family | Mapping | None):
        hint = "; write k=2 for the number of components" if isinstance(family, int) else ""
        if isinstance(family, type):
            hint = f"; write {family.__name__}(), with the brackets"
        raise DataError(f"family must be one such as mixfit.Gaussian(), not {family!r}{hint}")
    ragged = isinstance(family, Family) and family.role.ragged
    source = declare(as_source(data, ragged), checked(given.missing))
    claimed = [sample_weight, labels]
    chosen, notes = list(head_of(source).reasons), list[str]()
    if not isinstance(family, Family):
        overrides = {} if family is None else family
        family, chosen, notes, _ = choose(
            head_of(source), claimed, overrides, given.columns, sample_weight
        )
    elif start:
        source = for_model(source, family.role.inputs, start.missing)
    if isinstance(source, ChunkedSource) and has_row_arrays(source, family, sample_weight, labels):
        source = as_table(source)
    table = head_of(source).standing_for(family.role.inputs)
    used = columns_read(family, table, claimed)
    labelled, weights = (
        [table.find(c)] if isinstance(c, str) else [] for c in (labels, sample_weight)
    )
    meant = values_meant(family, table, claimed)
    source, kept, guessed = guess(source, [*used, *labelled], meant, weights)
    table = head_of(source).standing_for(family.role.inputs)
    table = table.with_codes(table.codes)  # other fits may share the source
    family = (family if start else with_censoring(family, table, claimed)).bind(table, claimed)

    named = {"row weights": sample_weight, "known groups": labels}
    names = start.names if start else None
    inputs = Inputs(
        family,
        table,
        k=k,
        names=names,
        notes=(*table.notes, *notes, *guessed),
        chosen=tuple(chosen),
        claims={role: name for role, name in named.items() if isinstance(name, str)},
        missing=remembered(table, used, kept),
        used=used,
    )
    if isinstance(source, ChunkedSource):
        inputs = ChunkedInputs.of(source, Reader.of(inputs, given), inputs)
    else:
        known = None
        if labels is not None:
            known, k, names = read_labels(table, labels, k, names)
        rows, empty = read_rows(family, table, given, known)
        inputs = replace(inputs, rows=rows, empty=empty, k=k, names=names)
    if any(table.kind(at) == "levels" for at in table.taken):
        inputs = replace(inputs, notes=(*inputs.notes, *inputs.taken.warnings(table)))
    model_of(family).require_room(inputs.k or 1, inputs.rows.values.shape[1])
    if not len(inputs.rows):
        raise DataError(f"the data is empty: it has only rows {lacking(family)}")
    if not inputs.rows.total_weight:
        raise DataError("sample_weight is zero for every row")
    return inputs


def with_columns(families: Sequence[Family], columns: Columns) -> list[Family]:
    named = (all(leaf.role.outcomes for leaf in leaves(family)) for family in families)
    if any(named) or any(family.columns is not None for family in families):
        raise DataError("give columns either as an argument or to the families, not to both")
    return [with_options(family, columns=columns) for family in families]
