"""SQL that reads a cell's text as `numerals` describes. Each function takes and gives SQL."""

from . import numerals


def cleaned(text: str, kept: str = "") -> str:
    """Missing markers are blanked, but for one that is `kept`."""
    cell = trimmed(text)
    return f"if({present(text)} or lower({cell}) = '{kept}', {cell}, '')"


def quoted(constant: str) -> str:
    """One of this package's own strings. Users' text reaches SQL only as a parameter."""
    return "'" + constant.replace("'", "''") + "'"


def trimmed(text: str) -> str:
    return f"trim(coalesce({text}, ''), ' \t\u00a0')"


def present(text: str) -> str:
    return f"(lower({trimmed(text)}) not in {numerals.MISSING})"


def number(text: str, mark: str, doubted: str, pointed: bool) -> str:
    """The number with this decimal `mark`: NaN if the cell is missing, and null if it is none.

    Most cells need only a cast, as they stand if they are `pointed`. One that needs more may not
    have the `doubted` mark.
    """
    cell, odd = trimmed(text), f"contains({text}, '_')"
    quick = f"if({odd}, null, try_cast({text} as double))"
    if not pointed:
        replaced = f"try_cast(replace({text}, ',', '.') as double)"
        quick = f"if({odd} or contains({text}, '.'), null, {replaced})"
    certain = f"not contains({cell}, '{doubted}')" if doubted else "true"
    marks = quoted(f"−{mark}{numerals.separators(mark)}{numerals.UNITS}")
    return f"""coalesce({quick}, case when not {present(text)} then 'nan'::double
        when {certain} and regexp_full_match({cell}, {quoted(numerals.pattern(mark))})
        then try_cast(translate({cell}, {marks}, '-.') as double) end)"""
