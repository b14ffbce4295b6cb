"""Installed fonts for the characters that matplotlib's own lack."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _add_new_fonts() -> None:
    """matplotlib keeps its list on disk, and so misses fonts that were installed later."""
    known = {entry.fname for entry in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, ValueError):
            font_manager.fontManager.addfont(path)


def _candidates() -> Iterator[font_manager.FontEntry]:
    """Upright ones, with regular sans-serif first. "Last Resort" has a box for everything."""
    _add_new_fonts()
    upright = (e for e in font_manager.fontManager.ttflist if e.style == "normal")
    for entry in sorted(
        upright, key=lambda e: (e.weight != 400, "Sans" not in e.name, "Mono" in e.name, e.name)
    ):
        if not entry.name.replace(" ", "").lstrip(".").startswith("LastResort"):
            yield entry


@cache
def _family_with(character: int) -> str | None:
    return next((e.name for e in _candidates() if character in _characters(e.fname)), None)


def add_fallbacks(texts: Iterable[Text]) -> None:
    """Give each text the families that it needs, after those that the user has chosen."""
    for text in texts:
        if not text.get_text().isascii():
            own = _characters(font_manager.findfont(text.get_fontproperties()))
            lacking = sorted(set(map(ord, text.get_text().replace("\n", ""))) - own)
            families = [*text.get_fontfamily(), *filter(None, map(_family_with, lacking))]
            text.set_fontfamily(list(dict.fromkeys(families)))
