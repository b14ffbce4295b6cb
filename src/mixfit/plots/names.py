"""Users' names, made to fit a picture and still to differ."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from .._utils import printable

_PAD = "\0"  # follows each character that is as wide as two


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return printable(text).replace("$", r"\$")


def _padded(text: str) -> str:
    return "".join(c + _PAD if unicodedata.east_asian_width(c) in "WF" else c for c in text)


def width(text: str) -> int:
    """Of its longest line, in letters."""
    return max(len(_padded(line)) for line in text.split("\n"))


def _lines(text: str, room: int) -> list[str]:
    return [line.replace(_PAD, "") for line in textwrap.wrap(_padded(text), max(room, 6))]


def _cut(text: str, room: int, most: int) -> str:
    """Without enough of its middle to fit. The end is kept, since units stand there."""
    shown, kept = text, min(len(text), room * most)
    while len(_lines(shown, room)) > most and (kept := kept - 1) > 2:
        head, tail = text[: kept - kept // 3 + 1], text[len(text) - kept // 3 - 1 :]
        head = head.rpartition(" ")[0] if " " in head[len(head) // 2 :] else head[:-1]
        tail = tail.partition(" ")[2] if " " in tail[: len(tail) // 2 + 1] else tail[1:]
        shown = f"{head}…{tail}"
    return shown


def wrapped(text: str, room: int, most: int = 2) -> str:
    """Literal text on at `most` so many lines, of `room` letters each."""
    return "\n".join(map(literal, _lines(_cut(_tidied(text), room, most), room)))


def _tidied(text: str) -> str:
    return printable(re.sub(r"[ \t\r\n]+", " ", text))


def _in_common(one: str, other: str) -> int:
    """How many characters they both start with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _telling(name: str, others: Sequence[str], room: int, most: int) -> str:
    """A name that is too long, without the start that it shares with another."""
    if len(_lines(name, room)) <= most:
        return name
    shared = max((_in_common(name, other) for other in others if other != name), default=0)
    if width(name[:shared]) < room // 2:
        return name
    start = name.rfind(" ", max(shared - room // 3, 0), shared) + 1 or max(shared - 4, 0)
    earlier = name.rfind(" ", max(start - room // 2, 0), max(start - 1, 0)) + 1  # a word of context
    head = name[: name.find(" ", 0, 8) + 1]  # perhaps the question's number
    lines = _lines(rest := f"{head}…{name[earlier or start :]}", room)
    if len(lines) <= most:
        return rest
    while len(_lines(rest + "…", room)) > most:
        rest = rest[:-1]
    return rest.rstrip() + "…"


def fitted(names: Sequence[str], room: int, most: int = 2) -> list[str]:
    """Each name `wrapped`. Those that differ still do, if need be by their number in the list."""
    names = list(map(_tidied, names))
    short = [wrapped(_telling(name, names, room, most), room, most) for name in names]
    meanings: dict[str, set[str]] = {}
    for name, label in zip(names, short, strict=True):
        meanings.setdefault(label, set()).add(name)
    return [
        wrapped(f"({place}) {name}", room, most) if meanings[label] - {name} else label
        for place, (name, label) in enumerate(zip(names, short, strict=True), 1)
    ]
