"""`select`: fit rival models to the same rows and choose one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import diagnosis, limits
from .checks import generator, real_number
from .data.sources import as_source
from .em.contest import FOLDS, Candidate, Contest, until_hopeless
from .em.search import Search
from .errors import DataError, counted, listed
from .families import Family, Gaussian
from .families.composite import leaves
from .families.gaussian import CODES
from .fitting import finish
from .inference.recipe import Call, Recipe
from .inputs import Inputs, count_components, read_settings
from .passes import Pass, open_pass
from .progress import Progress
from .reading import read_inputs, with_columns
from .selection import CRITERIA, Entry, Selection

_CONTENTION, _MOST_CONTENDERS = 10.0, 3  # within so much of the best, as BIC counts


def select(
    data: Any,
    families: Any = None,
    k: int | Iterable[int] = range(1, 10),
    *,
    criterion: str = "bic",
    columns: Any = None,
    sample_weight: Any = None,
    prior: float = 0,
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

    Every candidate gets a short search that shares starts with its neighbours. Those close to
    the best then get the whole search of `fit`.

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
    prior = real_number("prior", prior)
    effort = real_number("effort", effort, positive=True)
    groups = _read_rivals(data, families, columns, sample_weight)
    rows, profile = groups[0][0].for_passes, groups[0][0].profile
    distinct = rows.count_distinct(asked[-1])
    ks = [one for one in asked if one <= distinct]
    if not ks:
        raise DataError(
            f"k is {asked[0]}, but the data has only {counted(distinct, 'distinct row')}"
        )
    if rows.total_weight < profile.n_rows / 10:
        raise DataError(
            "criteria count each unit of sample_weight as a row: "
            "scale the weights to add to the number of rows"
        )
    if name == "heldout":
        groups[0][0].require_rows("the held-out likelihood")
    if name == "heldout" and profile.count < FOLDS * max(2, ks[-1]):
        raise DataError(f"the held-out likelihood needs at least {FOLDS * max(2, ks[-1])} rows")

    limits.require(sum(map(len, groups)) * len(ks), limits.MOST_CANDIDATES, "the candidates")
    for rival in (rival for rivals in groups for rival in rivals):
        rival.family.require_room(ks[-1], rival.rows.values.shape[1])
    models = sum(map(len, groups)) * len(ks) * (1 + FOLDS * (name == "heldout"))
    recipe = Recipe({}, prior, effort, settings, n_jobs, device, call)
    entries, rng = list[Entry](), generator(seed)
    with Progress(progress, models) as bar:
        for rivals in groups:
            own = [rival.family for rival in rivals]
            contest = Contest(own, ks, settings, prior, effort, rng, bar.searched)
            with open_pass(own[0], rivals[0].for_passes, n_jobs, device) as passes:
                entries += _ranked(contest, recipe, rivals, passes, name, bar)
    entries.sort(key=lambda entry: entry.rank(name))
    best = entries[0].fit.model
    advice = (
        diagnosis.wider_families(groups[0][0], best.parameters)
        if best.k > 2 and not groups[1:]
        else []
    )
    selection = Selection(entries, name, asked[len(ks) :], advice)
    diagnosis.emit([*selection.best.warnings, *selection.warnings])
    return selection


def with_structures(family: Family) -> list[Family]:
    """A family in each covariance structure that differs for its columns, if it has any."""
    widths = [leaf.width for leaf in leaves(family) if leaf.takes("covariance")]
    if not widths:
        return [family]
    return [family.with_options(covariance=code) for code in ("EV" if max(widths) == 1 else CODES)]


def _read_rivals(data: Any, families: Any, columns: Any, sample_weight: Any) -> list[list[Inputs]]:
    """Each family's inputs, in groups of variants that read the same values."""
    listing = families if isinstance(families, list | tuple) else [families]
    given = [Gaussian(family) if isinstance(family, str) else family for family in listing]
    if not given or not all(isinstance(family, Family | Mapping | None) for family in given):
        raise DataError(f"families must be such as mixfit.Gaussian() or 'VVV', not {families!r}")
    whole = [family for family in given if isinstance(family, Family)]
    whole = whole if columns is None else with_columns(whole, columns)
    table = as_source(data, any(family.ragged for family in whole))
    groups = list[list[Inputs]]()
    for mapping in (family for family in given if not isinstance(family, Family)):
        inputs = read_inputs(table, mapping, None, sample_weight, None, None, columns).spanned()
        named = inputs.family.outcomes or inputs.rows.values.shape[1] > 1
        rivals = with_structures(inputs.family if named else Gaussian(columns=0))
        groups.append([inputs.rival(family) for family in rivals])
    while whole:
        variants = [family for family in whole if _is_variant(family, whole[0])]
        inputs = read_inputs(table, whole[0], None, sample_weight, None, None).spanned(variants)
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


def _giving_up(leader: Entry, criterion: str, k: int, n_parameters: int) -> list[Any]:
    """On large data, spare components crawl for hundreds of passes. ICL is never below BIC."""
    price = 2 if criterion == "aic" else math.log(leader.fit.total_weight)
    goal = (price * n_parameters - leader.loss(criterion) - _CONTENTION) / 2
    # One more component than the leader has may be a true one, which is slow to come apart.
    horizon = 300 if k <= leader.fit.model.k + 1 else 10
    return [] if leader.fit.degenerate else [until_hopeless(goal, horizon)]


def _ranked(
    contest: Contest,
    recipe: Recipe,
    rivals: Sequence[Inputs],
    passes: Pass,
    criterion: str,
    bar: Progress,
) -> list[Entry]:
    """Screen every candidate, then give the leader and its closest rivals the whole search."""
    profile = rivals[0].profile
    heldout = defaultdict[Candidate, float](float)
    if criterion == "heldout":
        for candidate, loglik in contest.held_out(passes, profile):
            heldout[candidate] += loglik
            bar.finished_model()

    entries = dict[Candidate, Entry]()
    unexplored = dict[Candidate, Search]()

    def entry(candidate: Candidate, search: Search, thorough: bool) -> Entry:
        stopping = recipe if thorough else recipe._replace(settings=contest.rough)
        winner, inputs = search.winner(thorough), rivals[candidate.family]
        watchers: list[Any] = [bar.stepped]
        if entries and search.sampled and not thorough and criterion != "heldout":
            leader = min(entries.values(), key=lambda entry: entry.rank(criterion))
            watchers += _giving_up(leader, criterion, candidate.k, search.n_parameters)
        fit = finish(inputs, search.problem, winner, stopping, search.maxima(), watchers)
        return Entry(fit, heldout.get(candidate))

    for candidate, search in contest.screen(passes, profile):
        entries[candidate] = entry(candidate, search, thorough=False)
        unexplored[candidate] = search
        bar.finished_model()
    while True:
        ranked = sorted(entries, key=lambda candidate: entries[candidate].rank(criterion))
        limit = entries[ranked[0]].loss(criterion) + _CONTENTION
        close = [c for c in ranked if c in unexplored and entries[c].loss(criterion) < limit]
        enough = len(entries) - len(unexplored) >= _MOST_CONTENDERS * contest.effort
        if close and enough and close[0] != ranked[0]:
            close = []
        # On large data a slightly worse maximum is far behind, so being behind rules out no k.
        beside = (ranked[0]._replace(k=ranked[0].k + step) for step in (-1, 1))
        close += [c for c in beside if c in unexplored and unexplored[c].sampled]
        if not close:
            return [entries[candidate] for candidate in ranked]
        search = unexplored.pop(close[0])
        search.explore()
        entries[close[0]] = entry(close[0], search, thorough=True)
