"""Reading and changing a family's options, through all the families that it is made of."""

from dataclasses import fields, replace
from typing import Any, TypeVar

from .._utils import DataError
from .base import Family
from .composite.base import Composite, parts_of

AnyFamily = TypeVar("AnyFamily", bound=Family)


def saved_options(family: Family) -> dict[str, object]:
    """Those that a model file holds."""
    unsaved = {option.name for option in fields(family) if option.metadata.get("unsaved")}
    return {name: value for name, value in family._options().items() if name not in unsaved}


def takes(family: Family, option: str) -> bool:
    return option in family.__dataclass_fields__ or any(takes(p, option) for p in parts_of(family))


def with_options(family: AnyFamily, **options: Any) -> AnyFamily:
    """Options that are not its own go to each part that has them."""
    for name in options:
        if not takes(family, name):
            raise DataError(f"{name} does not apply to a {family.label()} mixture")
    direct = {name: options.pop(name) for name in options.keys() & family.__dataclass_fields__}
    if options and isinstance(family, Composite):
        family = family.with_parts(
            with_options(part, **{name: v for name, v in options.items() if takes(part, name)})
            for part in family.parts
        )
    return replace(family, **direct)


def variant(family: Family) -> dict[str, object]:
    """The options that change the model but not the values, where all the parts agree in them."""
    pairs = [*family._variant().items(), *(o for p in parts_of(family) for o in variant(p).items())]
    return {name: value for name, value in pairs if all(v == value for n, v in pairs if n == name)}


def following(family: AnyFamily, earlier: Family) -> AnyFamily:
    """The family with whatever a fit had learnt about the columns in an `earlier` one."""
    parts, before = parts_of(family), parts_of(earlier)
    if type(earlier) is not type(family) or len(parts) != len(before):
        raise DataError(f"the model's family is {earlier!r}, not {family!r}")
    if isinstance(family, Composite):
        family = family.with_parts(map(following, parts, before))
    return family._following(earlier)
