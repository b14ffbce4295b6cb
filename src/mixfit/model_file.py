"""The model file: versioned JSON that holds a family's options and a mixture's arguments."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .errors import DataError, listed
from .families import FAMILIES, Family
from .files import FilePath, replacing

FORMAT, VERSION = "mixfit", 1

Model = TypeVar("Model")


def contents(family: Family, arguments: dict[str, Any]) -> dict[str, Any]:
    """What the file says, in plain Python values."""
    name = next((name for name, kind in FAMILIES.items() if kind is type(family)), None)
    return {
        "format": FORMAT,
        "version": VERSION,
        "family": {"name": name, **_plain(family.options())},
        "parameters": _plain(arguments),
    }


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in values.items()
        if value is not None
    }


def write(path: FilePath, document: dict[str, Any]) -> None:
    if document["family"]["name"] is None:
        raise DataError("only mixtures of mixfit's own families can be saved")
    # json writes the shortest decimal that reads back as the same float.
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read(path: FilePath, build: Callable[..., Model]) -> Model:
    """Call `build(family, **parameters)`, which checks them as it would a user's."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not a mixfit model: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a mixfit model")
    if not isinstance(document.get("version"), int):
        raise DataError(f"{path} is damaged: its version is not a whole number")
    if document["version"] != VERSION:
        raise DataError(
            f"{path} has format version {document['version']}, "
            f"but this mixfit reads version {VERSION}; upgrade mixfit"
        )
    try:
        options = dict(document["family"])
        name = options.pop("name")
        if name not in FAMILIES:
            raise DataError(f"the family {name!r} is not one of {listed(FAMILIES)}")
        arguments = dict(document["parameters"])
        return build(FAMILIES[name](**options), arguments.pop("weights"), **arguments)
    except KeyError as error:
        raise DataError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged: {error}") from None
