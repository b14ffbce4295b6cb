"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\u00a0" else repr(c)[1:-1] for c in text)
