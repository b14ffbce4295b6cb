"""The model file: versioned JSON that holds a family's options and a mixture's arguments."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .._utils import DataError, limits, listed
from ..families import FAMILIES, Family
from ..families.options import saved_options
from ..io.writing import FilePath, replacing

FORMAT, VERSION = "mixfit", 1

Model = TypeVar("Model")


def contents(family: Family, arguments: dict[str, Any]) -> dict[str, Any]:
    """What the file says, in plain Python values."""
    own = {name: plain(value) for name, value in arguments.items() if value is not None}
    return {"format": FORMAT, "version": VERSION, "family": describe(family), "parameters": own}


def describe(family: Family) -> dict[str, Any]:
    name = next((name for name, kind in FAMILIES.items() if kind is type(family)), None)
    return {"name": name, **plain(saved_options(family))}


def plain(value: Any) -> Any:
    """JSON has no infinity, so an open end is null. A function is known by its name alone."""
    if isinstance(value, Family):
        return describe(value)
    if isinstance(value, Mapping):
        return {name: plain(inner) for name, inner in value.items()}
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return {"function": _name(value)} if callable(value) else value


def _name(function: Any) -> str:
    return getattr(function, "__name__", None) or getattr(function, "name", type(function).__name__)


def _family(described: Any, functions: Sequence[Any]) -> Family:
    options = dict(described)
    name = options.pop("name")
    if name not in FAMILIES:
        raise DataError(f"the family {name!r} is not one of {listed(FAMILIES, len(FAMILIES))}")
    if "family" in options:
        options["family"] = _family(options["family"], functions)
    if "families" in options:
        options["families"] = [_family(part, functions) for part in options["families"]]
    if isinstance(options.get("density"), dict):
        wanted = options["density"]["function"]
        matches = [function for function in functions if _name(function) == wanted]
        if not matches or any(other is not matches[0] for other in matches):
            raise _LacksFunction(wanted)
        options["density"] = matches[0]
    return FAMILIES[name](**options)


class _LacksFunction(Exception):
    pass


def write(path: FilePath, document: dict[str, Any]) -> None:
    if document["family"]["name"] is None:
        raise DataError("only mixtures of mixfit's own families can be saved")
    # json writes the shortest decimal that reads back as the same float.
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while nests := [
        v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
    ]:
        level = [inner for nest in nests for inner in nest]
        depth = depth + 1
    return depth


def parse(path: FilePath) -> dict[str, Any]:
    limits.require(Path(path).stat().st_size, limits.MOST_MODEL_BYTES, f"the bytes in {path}")
    with Path(path).open("rb") as file:
        content = file.read(limits.MOST_MODEL_BYTES)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not a mixfit model: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a mixfit model")
    limits.require(
        _depth(document.get("family")), limits.MOST_MODEL_DEPTH, f"the nesting in {path}"
    )
    if not isinstance(document.get("version"), int):
        raise DataError(f"{path} is damaged: its version is not a whole number")
    if document["version"] != VERSION:
        raise DataError(
            f"{path} has format version {document['version']}, "
            f"but this mixfit reads version {VERSION}; upgrade mixfit"
        )
    return document


def read(path: FilePath, build: Callable[..., Model], functions: Sequence[Any]) -> Model:
    """Call `build(family, **parameters)`, which checks them as it would a user's."""
    document = parse(path)
    try:
        family = _family(document["family"], functions)
        arguments = dict(document["parameters"])
        return build(family, arguments.pop("weights"), **arguments)
    except _LacksFunction as error:
        raise DataError(
            f"{path} needs the function {error!s:.60}, which a model file cannot hold: "
            "pass it, and no other of that name, to mixfit.load after the path"
        ) from None
    except KeyError as error:
        raise DataError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError, RecursionError) as error:
        raise DataError(f"{path} is damaged: {error}") from None
