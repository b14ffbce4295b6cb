"""`select`: fit rival models to the same rows and choose one."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._utils import limits
from ._utils.checks import generator, real_number
from ._utils.errors import DataError, counted, listed
from .backends import open_pass
from .data.missing import checked, declare
from .data.sources import as_source
from .data.weights import QUESTION, UNCLEAR
from .em.progress import Progress
from .em.screening import FOLDS, Screening
from .families import Family, Gaussian
from .families.composite.base import leaves
from .families.elliptical import CODES
from .fitting.ranking import Ranking
from .inputs.base import Inputs, count_components, read_settings
from .inputs.options import Call, FitOptions
from .inputs.reading import read_inputs, with_columns
from .results import diagnosis
from .results.selection import CRITERIA, Entry, Selection


def select(
    data: Any,
    families: Any = None,
    k: int | Iterable[int] = range(1, 10),
    *,
    criterion: str = "bic",
    columns: Any = None,
    missing: Any = None,
    sample_weight: Any = None,
    weight_type: str | None = None,
    prior: float | None = None,
    effort: float = 1,
    max_iter: int = 10_000,
    tol: float = 1e-4,
    accelerate: bool = True,
    seed: Any = 0,
    n_jobs: int | None = None,
    device: Any = None,
    progress: bool | None = None,
) -> Selection:
    """Fit each family with each number of components, and choose the best sound model.

    With one family, every candidate gets the whole search of `fit`. With more, each first gets a
    short search, and those that are then too far behind to win are marked as screened.

    Args:
        families: A family, a covariance structure's name, a mapping, or a list of these. By
            default or with a mapping, each column's family is chosen as `fit` does, and the
            Gaussian is tried in all 14 structures, which for one column come to two.
        k: The numbers of components to try.
        criterion: "bic", "icl", "aic", or "heldout" for the likelihood of 5-fold cross-validation.
        columns: The columns to model, for all the families.

    The other arguments are those of `fit`.
    """
    call = Call.of(select, locals())
    name = str(criterion).lower().replace("-", "").replace("_", "")
    if name not in CRITERIA:
        raise DataError(f"criterion must be one of {listed(CRITERIA)}, not {criterion!r}")
    listing = k if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    asked = sorted(set(map(count_components, listing)))
    if not isinstance(k, int | range):
        call.arguments["k"] = asked
    if not asked:
        raise DataError("the range of k is empty")
    settings = read_settings(max_iter, tol, accelerate)
    prior = None if prior is None else real_number("prior", prior)
    effort = real_number("effort", effort, positive=True)
    groups = _read_rivals(data, families, columns, missing, sample_weight, weight_type)
    if groups[0][0].weight_type == UNCLEAR:
        raise DataError(f"models cannot be compared yet: {QUESTION}")
    rows, summary = groups[0][0].for_passes, groups[0][0].summary
    distinct = rows.count_distinct(asked[-1])
    ks = [one for one in asked if one <= distinct]
    if not ks:
        raise DataError(
            f"k is {asked[0]}, but the data has only {counted(distinct, 'distinct row')}"
        )
    if rows.total_weight < summary.n_rows / 10:
        raise DataError(
            "criteria count each unit of a frequency as a row, and these add to far fewer than "
            'the rows: give weight_type="sampling"'
        )
    if name == "heldout":
        groups[0][0].require_rows("the held-out likelihood")
    if name == "heldout" and summary.count < FOLDS * max(2, ks[-1]):
        raise DataError(f"the held-out likelihood needs at least {FOLDS * max(2, ks[-1])} rows")

    limits.require(sum(map(len, groups)) * len(ks), limits.MOST_CANDIDATES, "the candidates")
    for rival in (rival for rivals in groups for rival in rivals):
        rival.family.require_room(ks[-1], rival.rows.values.shape[1])
    models = sum(map(len, groups)) * len(ks) * (1 + FOLDS * (name == "heldout"))
    options = FitOptions.of({}, prior, effort, settings, n_jobs, device, call)
    entries, rng = list[Entry](), generator(seed)
    alone = sum(map(len, groups)) == 1
    with Progress(progress, models) as bar:
        for rivals in groups:
            own = [rival.family for rival in rivals]
            priors = options.prior, options.automatic
            screening = Screening(own, ks, settings, *priors, effort, rng, bar.searched)
            # A fold holds out respondents, so those who gave the same answers are not merged.
            apart = name == "heldout" and summary.sampling
            rows = rivals[0].rows if apart else rivals[0].for_passes
            with open_pass(own[0], rows, n_jobs, device) as passes:
                ranking = Ranking(screening, options, rivals, passes, name, seed, bar)
                entries += ranking.entries(everyone=alone)
    entries.sort(key=lambda entry: entry.rank(name))
    best = entries[0].fit.model
    advice = (
        diagnosis.wider_families(groups[0][0], best.parameters)
        if best.k > 2 and not groups[1:]
        else []
    )
    advice += diagnosis.of_weights(groups[0][0]) if name != "heldout" else []
    selection = Selection(entries, name, asked[len(ks) :], advice)
    diagnosis.emit([*selection.best.warnings, *selection.warnings])
    return selection


def with_structures(family: Family) -> list[Family]:
    """A family in each covariance structure that differs for its columns, if it has any."""
    widths = [leaf.width for leaf in leaves(family) if leaf.takes("covariance")]
    if not widths:
        return [family]
    return [family.with_options(covariance=code) for code in ("EV" if max(widths) == 1 else CODES)]


def _read_rivals(
    data: Any,
    families: Any,
    columns: Any,
    missing: Any,
    sample_weight: Any,
    weight_type: str | None,
) -> list[list[Inputs]]:
    """Each family's inputs, in groups of variants that read the same values."""
    listing = families if isinstance(families, list | tuple) else [families]
    given = [Gaussian(family) if isinstance(family, str) else family for family in listing]
    if not given or not all(isinstance(family, Family | Mapping | None) for family in given):
        raise DataError(f"families must be such as mixfit.Gaussian() or 'VVV', not {families!r}")
    whole = [family for family in given if isinstance(family, Family)]
    whole = whole if columns is None else with_columns(whole, columns)
    table = declare(as_source(data, any(family.ragged for family in whole)), checked(missing))
    groups = list[list[Inputs]]()
    for mapping in (family for family in given if not isinstance(family, Family)):
        inputs = read_inputs(table, mapping, None, sample_weight, None, None, columns)
        inputs = inputs.spanned().weighted(weight_type)
        named = inputs.family.outcomes or inputs.rows.values.shape[1] > 1
        rivals = with_structures(inputs.family if named else Gaussian(columns=0))
        groups.append([inputs.rival(family) for family in rivals])
    while whole:
        variants = [family for family in whole if _is_variant(family, whole[0])]
        inputs = read_inputs(table, whole[0], None, sample_weight, None, None)
        inputs = inputs.spanned(variants).weighted(weight_type)
        groups.append([inputs.rival(family) for family in variants])
        whole = [family for family in whole if family not in variants]
    for other, *_ in groups[1:]:
        _require_comparable(groups[0][0], other)
    return groups


def _require_comparable(one: Inputs, other: Inputs) -> None:
    values, *rows = _basis(one)
    other_values, *other_rows = _basis(other)
    if values != other_values:
        cause = "model different values: other columns, or counts beside densities"
    elif rows != other_rows:
        cause = (
            f"model different rows ({one.n_rows:,} and {other.n_rows:,}); "
            "drop those that lack a predictor or covariate"
        )
    else:
        return
    raise DataError(f"{one.family!r} and {other.family!r} cannot be compared, as they {cause}")


def _is_variant(family: Family, other: Family) -> bool:
    options = family.variant()
    return options.keys() == other.variant().keys() and other.with_options(**options) == family


def _basis(inputs: Inputs) -> tuple[Any, ...]:
    """What a likelihood is of: which columns, in what way, and which rows."""
    table, measure = inputs.table, inputs.family.measure()
    if None in measure:
        positions = inputs.family.used(inputs.family.positions(table))
        measure = dict.fromkeys(positions, measure[None])
    by_position = {table.find(column): kind for column, kind in measure.items()}
    return by_position, inputs.n_rows, None if inputs.empty is None else inputs.empty.tobytes()
