"""The arguments of `fit` and `step`, checked and put in the driver's terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .arrays import Array
from .checks import real_number, whole_number
from .data.profile import Profile
from .data.rows import Rows, read_labels, read_weights
from .data.sources import as_table
from .data.table import Table
from .em.run import Settings
from .errors import DataError, counted, listed
from .families import Family, Gaussian
from .families.base import Fixed
from .mixture import Mixture


@dataclass(frozen=True)
class Inputs:
    """A user's data as a family sees it."""

    family: Family  # with its columns named, if the data names them
    table: Table
    rows: Rows  # those that have a value
    empty: Array | None  # which of the table's rows have none
    k: int | None
    names: tuple[str, ...] | None
    notes: tuple[str, ...] = ()

    @property
    def n_empty(self) -> int:
        return 0 if self.empty is None else int(self.empty.sum())

    def row_name(self, row: int) -> str:
        """Where one of `rows` stands in the user's data."""
        return _row_name(self.table, self.empty, row)

    @cached_property
    def profile(self) -> Profile:
        family, table = self.family, self.table
        names = [table.column_name(at) for at in family.used(family.positions(table))]
        return Profile(self.rows, names, partial(_row_name, table, self.empty))

    def spanned(self, rivals: Sequence[Family] = ()) -> "Inputs":
        """Without the columns that add nothing to the others."""
        options, notes = self.family.spanning(self.profile, rivals)
        if not options:
            return self
        family = replace(self.family, **options)
        used = family.used(list(range(self.rows.values.shape[1])))
        rows = replace(self.rows, values=self.rows.values[:, used])
        return replace(self, family=family, rows=rows, notes=tuple(notes))

    def rival(self, family: Family) -> "Inputs":
        """The same rows, and the same profile of them, for another variant of the family."""
        other = replace(self, family=replace(self.family, **family.variant()))
        vars(other)["profile"] = self.profile
        return other

    def for_passes(self) -> Rows:
        return self.rows.collapsed() if self.family.discrete else self.rows


def _row_name(table: Table, empty: Array | None, row: int) -> str:
    return table.row_name(row if empty is None else np.flatnonzero(~empty)[row])


def read_inputs(
    data: Any, family: Any, k: Any, sample_weight: Any, labels: Any, start: Mixture | None
) -> Inputs:
    if k is not None:
        k = whole_number("k", k, least=1)
    if start is not None:
        if not isinstance(start, Mixture):
            raise DataError(f"the model must be a mixfit.Mixture, not {type(start).__name__}")
        if k not in (None, start.k):
            raise DataError(f"k is {k}, but the start has {counted(start.k, 'component')}")
        k = start.k
    if family is None:
        family = start.family if start else Gaussian()
    if not isinstance(family, Family):
        hint = "; write k=2 for the number of components" * isinstance(family, int)
        raise DataError(f"family must be one such as mixfit.Gaussian(), not {family!r}{hint}")

    table = as_table(data, family.ragged)
    family = family.bound(table, claimed=[sample_weight, labels])
    values, empty = family.read(table)
    if empty is not None and not empty.any():
        empty = None
    if start:
        family.check_values(start.parameters, values)
    known, names = None, start.names if start else None
    if labels is not None:
        known, k, names = read_labels(table, labels, k, names)
        known = known if known.max() >= 0 else None
    rows = Rows(values, read_weights(table, sample_weight, empty), known)
    if empty is not None:
        rows = rows[~empty]
        if not len(rows):
            raise DataError("the data is empty: every modelled cell is missing")
    if not rows.total_weight:
        raise DataError("sample_weight is zero for every row")
    return Inputs(family, table, rows, empty, k, names)


def read_fixed(fixed: Any, start: Mixture | None) -> Fixed:
    """From a name, a list of names, or a mapping of names to components (or True for all)."""
    if fixed is None:
        return {}
    if isinstance(fixed, str):
        fixed = [fixed]
    if not isinstance(fixed, Iterable):
        raise DataError(f"fixed must be names, or a mapping of names to components, not {fixed!r}")
    chosen = fixed if isinstance(fixed, Mapping) else dict.fromkeys(fixed, True)
    if not chosen:
        return {}
    if start is None:
        raise DataError("fixed parameters take their values from a start: give start=Mixture(...)")
    family, masks = start.family, dict[str, Array]()
    allowed = ["weights", *family.estimated, *family.synonyms]
    for name, components in chosen.items():
        if name not in allowed:
            raise DataError(f"cannot fix {name!r}: the parameters are {listed(allowed)}")
        mask = masks.setdefault(family.synonyms.get(name, name), np.zeros(start.k, bool))
        mask |= _component_mask(name, components, start)
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    family.check_fixed(masks)
    return masks


def _component_mask(name: str, components: Any, start: Mixture) -> Array:
    chosen = [components] if np.ndim(components) == 0 else list(components)
    if np.array(chosen).dtype == bool and len(chosen) in (1, start.k):
        return np.array(chosen)
    mask, names = np.zeros(start.k, bool), start.names or ()
    for component in chosen:
        index = names.index(component) if component in names else component
        if type(index) is bool or not (
            isinstance(index, int | np.integer) and 0 <= index < start.k
        ):
            raise DataError(
                f"cannot fix {name} in component {component!r}: components are 0 to {start.k - 1}"
            )
        mask[index] = True
    return mask


def read_settings(max_iter: Any, tol: Any, accelerate: bool) -> Settings:
    steps = whole_number("max_iter", max_iter, least=0)
    return Settings(steps, real_number("tol", tol), bool(accelerate))
