"""From the options of `mixfit fit` to the families that they describe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import families
from .._utils import DataError, listed
from ..data import Column, Table
from ..data.usable import Usable, usable_columns
from ..families import FAMILIES, NAMES, Family
from ..families.composite.base import extras_of
from ..families.options import takes, with_options
from ..inputs.choosing import SCALES, Plain, choose
from ..mixture import Mixture
from .common import number_or_name, tell, with_sizes

_Overrides = dict[tuple[Column, ...], Family | str | None]

_ALIASES = {
    "normal": "gaussian",
    "t": "student-t",
    "student": "student-t",
    "negbin": "negative-binomial",
}
_IMPLIED = {"trials": "binomial", "exposure": "poisson", "period": "von-mises"}
_WIDER = {"binomial": "beta-binomial", "poisson": "negative-binomial"}


@dataclass(frozen=True)
class Modelling:
    """The options, as they were typed."""

    columns: Sequence[str]
    families: Sequence[str]
    covariance: str | None
    trials: str | None
    exposure: str | None
    period: float | None
    zeros: float | None
    formula: str | None
    equal_variance: bool
    covariates: str | None
    lower: str | None
    upper: str | None
    event: str | None
    step: float | None
    noise: bool
    zero_inflated: bool
    levels: str | None
    weights: str | None
    device: str | None
    of_a_number: bool = False  # whether a question, such as a cutoff, needs one

    def __post_init__(self) -> None:
        vars(self).update(columns=self.columns or [], families=self.families or [])

    def build(self, table: Table, claimed: Sequence[object], choosing: bool) -> list[Family]:
        """One family, or several rivals. What was left to the defaults is told."""
        if table.names is None:
            tell("the file has no header, so its columns are numbered from 0")
        typed = {name: number_or_name(getattr(self, name)) for name in ("trials", "exposure")}
        levels = self.levels and [_number_or_text(cell) for cell in self.levels.split(",")]
        options = _set(typed | {"covariance": self.covariance, "levels": levels})
        options |= _set({"period": self.period, "zeros": self.zeros})
        ends = {name: number_or_name(getattr(self, name)) for name in ("lower", "upper")}
        limits = _set(ends | {"event": self.event, "step": self.step})
        claimed = [*claimed, *typed.values(), *ends.values(), self.event]
        if self.covariates:
            claimed += families.Covariates(families.Gaussian(), self.covariates).role.conditions
        whole = [name for name in self.families if "=" not in name]
        implied = next((_IMPLIED[name] for name in options if name in _IMPLIED), None)
        if self.formula and levels:
            raise DataError("--levels orders the answers to items, and a regression has none")
        if self.formula:
            built = [self._regression(name) for name in whole or [implied or "gaussian"]]
        elif self.equal_variance:
            raise DataError("--equal-variance is for --formula; otherwise use --covariance tied")
        elif len(whole) < len(self.families) or not (whole or implied or limits or self.noise):
            words = options.pop("levels") if str in map(type, levels or ()) else None
            built = [self._by_column(table, claimed, whole, words)]
        else:
            intervals = all(isinstance(end, str) for end in ends.values())
            if intervals and self.columns:  # naming both ends says that they are the data
                both = {table.key(table.find(str(end))) for end in ends.values()}
                limits["intervals"] = intervals = set(matching(table, self.columns)) == both
            # Left to choose k, too narrow a family would invent groups.
            wider = [_WIDER[implied]] if implied in _WIDER and choosing else []
            built = [_named(name) for name in whole or [implied or "gaussian", *wider]]
            columns = None if intervals else self._columns_for(built, table, claimed)
            built = [with_options(family, columns=columns) for family in built]
        for name in options:
            if not any(takes(family, name) for family in built):
                raise DataError(f"--{name} does not apply to a {built[0].label()} mixture")
        built = [
            with_options(f, **{n: v for n, v in options.items() if takes(f, n)}) for f in built
        ]
        return [self._wrapped(family, limits) for family in built]

    def adjusted(self, start: Mixture, table: Table) -> Mixture:
        """A saved model has its family, but its columns, structure and sizes may change."""
        allowed = "columns", "covariance", "trials", "exposure", "weights", "device", "of_a_number"
        if given := [name for name, value in vars(self).items() if value and name not in allowed]:
            name = given[0].replace("families", "family").replace("_", "-")
            raise DataError(f"--{name} cannot change the family of --start")
        columns = matching(table, self.columns) or None
        options = _set({"columns": columns, "covariance": self.covariance})
        return with_sizes(start.using(None, **options), self.trials, self.exposure)

    def _wrapped(self, family: Family, limits: dict[str, Any]) -> Family:
        family = families.Censored(family, **limits) if limits else family
        inflated = "zero" in extras_of(family)  # as the default may be already
        family = families.Noise(family) if self.noise else family
        family = families.ZeroInflated(family) if self.zero_inflated and not inflated else family
        return families.Covariates(family, self.covariates) if self.covariates else family

    def _regression(self, response: str) -> Family:
        if self.columns or any("=" in name for name in self.families):
            raise DataError("--formula names its own columns: leave out -c and COLUMN=FAMILY")
        response = _ALIASES.get(response.lower(), response)
        return families.Regression(self.formula or "", self.equal_variance, response)

    def _by_column(
        self, table: Table, claimed: Sequence[object], whole: list[str], words: Sequence[Any] | None
    ) -> Family:
        """Each column gets the family given for it, or else the one that suits it."""
        overrides: _Overrides = {}
        for pattern, _, name in (entry.rpartition("=") for entry in self.families if "=" in entry):
            columns = tuple(matching(table, [pattern], claimed))
            if any(set(columns) & set(earlier) for earlier in overrides):
                raise DataError(f"{pattern} is given two families; fit each, and compare their BIC")
            word = name.strip().lower()
            overrides[columns] = (
                None if word == "none" else word if word in SCALES else _named(name)
            )
        columns = tuple(matching(table, self.columns, claimed))
        if len(whole) > 1:
            raise DataError("with COLUMN=FAMILY, give at most one family for the other columns")
        if whole:
            rest = _named(whole[0])
            taken = [column for key in overrides for column in key]
            others = self._columns_for([rest], table, [*claimed, *taken], told=False)
            overrides[tuple(column for column in others if column not in taken)] = rest
        if words:
            overrides = self._with_words(table, claimed, overrides, columns, tuple(words))
        nothing_else = [column for key in overrides for column in key] if whole else None
        offered = columns or nothing_else
        asked = Plain(overrides) if self.device else overrides  # a GPU takes only Gaussians
        choice = choose(table, claimed, asked, offered, self.weights)
        # Some options ask for a Gaussian, or at least for numbers rather than answers.
        of_numbers = self.zero_inflated or self.of_a_number
        if (self.covariance and not takes(choice.family, "covariance")) or (
            of_numbers and choice.family.role.itemised
        ):
            choice = choose(table, claimed, Plain(overrides), offered)
        table.reasons = (*choice.reasons, *choice.left_out)
        for note in choice.left_out:
            tell(note)
        if choice.parts and not (columns and len(choice.parts) == 1):
            hint = "" if columns else "; choose others with -c"
            tell(f"modelling {'; '.join(choice.parts)}{hint}")
        family = choice.family
        return family if choice.parts else with_options(family, columns=range(table.width))

    def _with_words(
        self,
        table: Table,
        claimed: Sequence[object],
        given: _Overrides,
        columns: Sequence[Column],
        words: tuple[object, ...],
    ) -> _Overrides:
        """Levels in words are for the columns of words, and not for items coded as numbers."""
        named = table.locate(columns) if columns else self._usable(table, claimed).kinds
        text = [table.key(at) for at in named if table.kind(at) == "levels"]
        taken = [column for key in given for column in key]
        if rest := tuple(column for column in text if column not in taken):
            given = given | {rest: families.Categorical()}
        worded = {
            key: with_options(family, levels=words)
            for key, family in given.items()
            if isinstance(family, Family) and takes(family, "levels") and set(key) & set(text)
        }
        if not worded:
            raise DataError("--levels has words, but no column of answers does")
        return given | worded

    def _usable(self, table: Table, claimed: Sequence[object]) -> Usable:
        return usable_columns(table, table.unclaimed(claimed), False, self.weights)

    def _columns_for(
        self, built: list[Family], table: Table, claimed: Sequence[object], told: bool = True
    ) -> list[Column]:
        if self.columns:
            return matching(table, self.columns, claimed)
        kinds, _, notes = self._usable(table, claimed)
        if not all(family.role.itemised for family in built):
            if text := [at for at, kind in kinds.items() if kind != "numbers"]:
                notes.append(f"Left out, as not numbers: {listed(map(table.column_name, text))}.")
            kinds = {at: kind for at, kind in kinds.items() if at not in text}
        if not kinds:
            hint = "; if the cells were not split, give --separator" if table.width == 1 else ""
            raise DataError(" ".join([f"no column holds numbers to model{hint}.", *notes]))
        for note in notes:
            tell(note)
        if told:
            tell(f"modelling {listed(map(table.column_name, kinds))}; choose others with -c")
        return list(map(table.key, kinds))


def _set(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _number_or_text(cell: str) -> float | str:
    return float(cell) if re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", cell) else cell


def _named(name: str) -> Family:
    if name.startswith("scipy:"):
        return families.Custom(name.removeprefix("scipy:"))
    if inflated := re.match(r"(?i)zero[-_ ]?inflated[-_ ]", name):
        return families.ZeroInflated(_named(name[inflated.end() :]))
    spellings = {known.replace("-", ""): known for known in NAMES} | _ALIASES
    plain = "".join(filter(str.isalnum, name.lower()))
    if plain not in spellings:
        raise DataError(f"--family must be one of {', '.join(NAMES)} or scipy:NAME, not {name!r}")
    return FAMILIES[spellings[plain]]()


def matching(table: Table, patterns: Sequence[str], claimed: Sequence[object] = ()) -> list[Column]:
    """Columns by name, or by a pattern such as 'q*', in any letter case."""
    positions = table.locate(patterns, claimed) if table.names else map(table.find, patterns)
    return list(map(table.key, positions))
