"""What a table's columns mean for a family that is not yet bound to it."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from .._utils import Array
from ..data import Table
from ..data.roles.base import Claimed
from .base import Family
from .composite.base import Wrapper, parts_of
from .composite.censored import Censored
from .composite.covariates import Covariates
from .composite.product import Product
from .composite.zeros import ZeroInflated, ZeroInflatedEach
from .discrete.binomial import Binomial
from .discrete.categorical import Categorical
from .discrete.poisson import Poisson
from .elliptical.gaussian import Gaussian
from .tails import Censorable


def with_censoring(family: Family, table: Table, claimed: Claimed) -> Family:
    """A family of one column is censored if its cells are, as `<0.5` is."""
    if isinstance(family, Product):
        parts = family.named(table, claimed).parts
        return family.with_parts(with_censoring(part, table, ()) for part in parts)
    if isinstance(family, Covariates | ZeroInflated | ZeroInflatedEach):
        inner = with_censoring(family.family, table, [*claimed, *family.role.conditions])
        return family if inner is family.family else replace(family, family=inner)
    if isinstance(family, Censorable) and family.has_tails:
        [first, *others] = family.role.positions(table, claimed)
        if not others and table.is_censored(first):
            return Censored(family)
    return family


def wider_family(family: Family, cells: Array) -> str | None:
    """The name of one whose single component might fit what takes several of this family's."""
    if type(family) is Gaussian and len(cells) and cells.min() >= 0:
        skewed = cells.mean() - np.median(cells) > 0.2 * cells.std() > 0.1 * cells.mean()
        if skewed and not (cells % 1).any():
            return "negative-binomial"
        return "lognormal" if skewed and cells.all() else None
    wider: dict[type, str] = {Poisson: "negative-binomial", Binomial: "beta-binomial"}
    return wider.get(type(family))


def _named(family: Family, table: Table, claimed: Claimed) -> Family:
    """With the columns of any product in it divided among the parts."""
    if isinstance(family, Wrapper):
        inner = _named(family.family, table, [*claimed, *family.role.conditions])
        return family if inner is family.family else replace(family, family=inner)
    return family.named(table, claimed) if isinstance(family, Product) else family


def columns_read(family: Family, table: Table, claimed: Claimed = ()) -> list[int]:
    """Those that a family models, and those that it is conditional on."""
    role = family.role if family.role.outcomes else _named(family, table, claimed).role
    modelled = role.positions(table, [*claimed, *role.conditions])
    return list(dict.fromkeys([*modelled, *map(table.find, role.conditions)]))


def values_meant(family: Family, table: Table, claimed: Claimed) -> dict[int, set[object]]:
    """By column, what is no code for missing: a level, a limit, or -9 for "below the limit"."""
    if isinstance(family, Censored):
        limits = set[object](end for end in (family.lower, family.upper) if isinstance(end, float))
        limits |= set() if family.lower is None else {-7, -8, -9}
        return dict.fromkeys(family.role.positions(table, claimed), limits)
    if isinstance(family, Categorical) and family.levels:
        positions = family.role.positions(table, claimed)
        return dict(zip(positions, map(set, cycle(family.levels)), strict=False))
    named = (p for p in parts_of(family) if p.role.outcomes or not isinstance(family, Product))
    found = (values_meant(part, table, [*claimed, *family.role.conditions]) for part in named)
    return {position: values for meant in found for position, values in meant.items()}
