"""`select`: fit rival models to the same rows and choose one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._utils import DataError, counted, generator, limits, listed
from .backends import Device, open_pass
from .data.missing import checked, declare
from .data.sources import as_source
from .data.weights import QUESTION, UNCLEAR
from .em.progress import Progress
from .em.screening import Screening
from .em.tuning import FOLDS
from .families import Family, Gaussian
from .families.elliptical import CODES
from .families.options import takes, variant, with_options
from .families.pieces import leaves
from .fitting.ranking import Ranking
from .inputs.base import Inputs, count_components
from .inputs.choosing import plain
from .inputs.options import ByColumn, Columns, DataOptions, FitOptions, PerRow
from .inputs.reading import read_inputs, with_columns
from .mixture import Seed
from .model.model import model_of
from .results import diagnosis
from .results.selection import CRITERIA, Entry, Selection

Rival = Family | str | ByColumn | None
Rivals = Rival | Sequence[Rival]


def select(
    data: object,
    families: Rivals = None,
    k: int | Iterable[int] = range(1, 10),
    *,
    criterion: str = "bic",
    columns: Columns = None,
    missing: object = None,
    sample_weight: PerRow = None,
    weight_type: str | None = None,
    prior: float | None = None,
    effort: float = 1,
    max_iter: int = 10_000,
    tol: float = 1e-4,
    accelerate: bool = True,
    seed: Seed = 0,
    n_jobs: int | None = None,
    device: Device = None,
    progress: bool | None = None,
) -> Selection:
    """Fit each family with each number of components, and choose the best non-degenerate one.

    Given one family, every candidate gets the whole search of `fit`. Otherwise each first gets a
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
    arguments = dict(locals())
    options = FitOptions.of(select, arguments)
    name = str(criterion).lower().replace("-", "").replace("_", "")
    if name not in CRITERIA:
        raise DataError(f"criterion must be one of {listed(CRITERIA)}, not {criterion!r}")
    listing = k if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    asked = sorted(set(map(count_components, listing)))
    if not isinstance(k, int | range):
        options.call.arguments["k"] = asked
    if not asked:
        raise DataError("the range of k is empty")
    if device is not None:  # a GPU takes only Gaussians
        families = list(map(plain, families)) if isinstance(families, list) else plain(families)
    groups = _read_rivals(data, DataOptions.of(arguments), families)
    first, n_rivals = groups[0][0], sum(map(len, groups))
    if first.weight_type == UNCLEAR:
        raise DataError(f"models cannot be compared yet: {QUESTION}")
    rows, summary = first.for_passes, first.summary
    distinct = rows.count_distinct(asked[-1])
    ks = [one for one in asked if one <= distinct]
    if not ks:
        only = counted(distinct, "distinct row")
        raise DataError(f"k is {asked[0]}, but the data has only {only}")
    if rows.total_weight < summary.n_rows / 10:
        raise DataError(
            "criteria count each unit of a frequency as a row, and these add to far fewer than "
            'the rows: give weight_type="sampling"'
        )
    if heldout := name == "heldout":
        first.require_rows("the held-out likelihood")
        if summary.count < (least := FOLDS * max(2, ks[-1])):
            raise DataError(f"the held-out likelihood needs at least {least} rows")
    limits.require(n_rivals * len(ks), limits.MOST_CANDIDATES, "the candidates")
    for rival in (rival for rivals in groups for rival in rivals):
        model_of(rival.family).require_room(ks[-1], rival.rows.values.shape[1])

    entries, rng = list[Entry](), generator(seed)
    steering = options.settings, options.regularization, options.automatic, options.effort
    with Progress(progress, n_rivals * len(ks) * (1 + FOLDS if heldout else 1)) as bar:
        for rivals in groups:
            variants = [rival.family for rival in rivals]
            screening = Screening(variants, ks, *steering, rng, bar.searched)
            # A fold holds out respondents, so those who gave the same answers are not merged.
            rows = rivals[0].rows if heldout and summary.sampling else rivals[0].for_passes
            with open_pass(variants[0], rows, n_jobs, device) as passes:
                ranking = Ranking(screening, options, rivals, passes, name, bar)
                entries += ranking.entries(everyone=n_rivals == 1 and not first.chosen)
    entries.sort(key=lambda entry: entry.rank(name))
    best, advice = entries[0].fit.model, []
    if best.k > 2 and len(groups) == 1:
        advice += diagnosis.wider_families(first, best.parameters)
    if not heldout:
        advice += diagnosis.of_weights(first)
    selection = Selection(entries, name, asked[len(ks) :], advice)
    diagnosis.emit([*selection.best.warnings, *selection.warnings])
    return selection


def with_structures(family: Family) -> list[Family]:
    """A family in each covariance structure that differs for its columns, if it has any."""
    widths = [leaf.role.width for leaf in leaves(family) if takes(leaf, "covariance")]
    if not widths:
        return [family]
    return [with_options(family, covariance=code) for code in ("EV" if max(widths) == 1 else CODES)]


def _read_rivals(data: object, given: DataOptions, families: Rivals) -> list[list[Inputs]]:
    """Each family's inputs, in groups of variants that read the same values."""
    asked: Sequence[Any] = families if isinstance(families, list | tuple) else [families]
    listing = [Gaussian(family) if isinstance(family, str) else family for family in asked]
    if not listing or not all(isinstance(family, Family | Mapping | None) for family in listing):
        raise DataError(f"families must be such as mixfit.Gaussian() or 'VVV', not {families!r}")
    whole = [family for family in listing if isinstance(family, Family)]
    whole = whole if given.columns is None else with_columns(whole, given.columns)
    source = as_source(data, any(family.role.ragged for family in whole))
    table = declare(source, checked(given.missing))
    given = given._replace(missing=None)  # the table has the codes now
    groups = list[list[Inputs]]()
    for mapping in (family for family in listing if not isinstance(family, Family)):
        inputs = read_inputs(table, given, mapping).without_redundant().weighted(given.weight_type)
        named = inputs.family.role.outcomes or inputs.rows.values.shape[1] > 1
        rivals = with_structures(inputs.family if named else Gaussian(columns=0))
        groups.append([inputs.rival(family) for family in rivals])
    while whole:
        variants = [family for family in whole if _is_variant(family, whole[0])]
        inputs = read_inputs(table, given, whole[0])
        inputs = inputs.without_redundant(variants).weighted(given.weight_type)
        groups.append([inputs.rival(family) for family in variants])
        whole = [family for family in whole if family not in variants]
    for other, *_ in groups[1:]:
        _require_comparable(groups[0][0], other)
    return groups


def _require_comparable(one: Inputs, other: Inputs) -> None:
    """Their likelihoods must be of the same columns, in the same way, and of the same rows."""
    left_out = [None if mask is None else mask.tobytes() for mask in (one.empty, other.empty)]
    if one.family.role.measure(one.table) != other.family.role.measure(other.table):
        cause = "model different values: other columns, or counts beside densities"
    elif one.n_rows != other.n_rows or left_out[0] != left_out[1]:
        cause = (
            f"model different rows ({one.n_rows:,} and {other.n_rows:,}); "
            "drop those that lack a predictor or covariate"
        )
    else:
        return
    raise DataError(f"{one.family!r} and {other.family!r} cannot be compared, as they {cause}")


def _is_variant(family: Family, other: Family) -> bool:
    options = variant(family)
    return options.keys() == variant(other).keys() and with_options(other, **options) == family
