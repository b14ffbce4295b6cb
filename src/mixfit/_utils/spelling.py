"""Remedies as each interface spells them.

A message names its remedy in Python, as in `prior=1`. Where the flag does not follow from that, it
comes next, in brackets. Whatever a message quotes is the user's text, and is left alone.
"""

import re
from collections.abc import Callable

Spelling = Callable[[str], str]

_ALIKE = (
    "covariance criterion decimal equal_variance event exposure fixed given labels levels lower "
    "max_iter missing period prior start step trials upper weight_type zeros accelerate positive"
)
FLAGS = {name: "--" + name.replace("_", "-") for name in _ALIKE.split()} | {"columns": "--column"}
PHRASES = {
    "ask for summary(errors=True)": "give --errors",
    "estimates() has": "--estimates FILE.csv has",
    "use select": "give a range, such as -k 1:9",
    "raise max_iter": "raise --max-iter",
    "use accelerate=True": "leave out --no-accelerate",
    "lower k": "lower -k",
    "sample_weight (--weights)": "--weights",
    "weight_type says": "--weight-type says",
    "as ZeroInflated and Censored do": "as --zero-inflated, --lower and --upper do",
    "use Categorical": "use --family categorical",
    "give it the Bernoulli family": "give --family COLUMN=bernoulli",
    "counts with Multinomial": "counts with --family multinomial",
    "Censored(Lognormal())": "--family lognormal",
    "Censored(Beta(), step=0.01) (--step)": "--step 0.01",
    "Censored(Beta(), lower=0.001, upper=0.999) (--lower, --upper)": "--lower 0.001 --upper 0.999",
    "intervals=True (or -c for each of the two)": "-c for each of the two",
    "a number with model.using": "a number with",
}

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = rf"{_QUOTED}|\{{(?:{_QUOTED}|[^}}])*\}}|\[[^]]*\]|True|Mixture\(\.\.\.\)|-?\d[\d.e+-]*\b"
_ASIDE = rf" \((?P<flags>-[-c](?:{_QUOTED}|[^()]|\([^()]*\))*)\)"
_PARTS = re.compile(
    rf"(?<!\w)(?P<phrase>{'|'.join(map(re.escape, PHRASES))})(?!\w)"
    r"|(?P<inflated>ZeroInflated\((?P<family>\w+)\(\)\))"
    r"|(?P<hint> \(in Python, [^)]*\))"
    rf"|(?P<python>(?<![\w-])(?P<name>{'|'.join(FLAGS)})=(?P<value>{_VALUE})?"
    rf"""(?P<others>(?: or "\w+")*)|\{{{_QUOTED}: '\w+'\}}|\(\w+=\.\.\.\))(?:{_ASIDE})?"""
    rf"|--[\w-]+[ =](?:{_QUOTED}|\S*=)|{_QUOTED}"
)


def _flagged(match: re.Match[str]) -> str:
    if match["phrase"]:
        return PHRASES[match["phrase"]]
    if match["inflated"]:
        return f"--family zero-inflated-{match['family'].lower()}"
    if match["hint"]:
        return ""
    name, value, flags = match["name"], match["value"] or "", match["flags"]
    if value == "[]":
        return f"{FLAGS[name]}= (empty)"
    if flags and (not name or flags != FLAGS[name]):
        return (" " if match["python"].startswith("(") else "") + flags
    if not name:
        return match[0]
    shown = "" if value == "True" or value.startswith(("{", "[", "Mixture")) else value.strip("'\"")
    return f"{FLAGS[name]} {shown}".strip() + match["others"].replace('"', "")


def for_command(message: str) -> str:
    return _PARTS.sub(_flagged, message)


def for_python(message: str) -> str:
    return _PARTS.sub(lambda match: match["python"] or match[0], message)
