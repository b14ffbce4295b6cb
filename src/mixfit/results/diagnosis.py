"""What is doubtful about a fit, in words that say what to do."""

import warnings
from collections.abc import Iterable

import numpy as np

from .._utils import Array, FitWarning, counted, listed, on_host
from .._utils.spelling import for_python
from ..backends import open_pass
from ..data import Rows
from ..em.prior import shrinkable
from ..em.run import Settings
from ..families.binding import wider_family
from ..families.pieces import pieces
from ..families.state import Degeneracy, State
from ..inference.remarks import FEW_ROWS
from ..inputs.base import Inputs, lacking
from ..model import judging
from ..model.model import model_of

_MOST_EXPLAINED = 3  # components; a fit of many may have many that are degenerate alike
_EMPTY = 0.25  # rows
_TWINS = 5e-4  # twice the squared Hellinger distance of two Gaussians 0.045 sds apart
_MOST_COMPARED = 1000  # components, and rows


def emit(notes: Iterable[str]) -> None:
    """Warn, from the line that called the public function."""
    for note in notes:
        warnings.warn(note, FitWarning, stacklevel=3)


def unconverged(settings: Settings, steps: int) -> str:
    remedy = "raise max_iter" if settings.accelerate else "raise max_iter or use accelerate=True"
    if steps < settings.max_iter:
        remedy = "the next step was not finite; use a simpler model or a prior"
    return f"The fit had not converged after {counted(steps, 'step')}: {remedy}."


def of_data(inputs: Inputs) -> list[str]:
    notes = list(map(for_python, inputs.notes))
    if not inputs.n_empty:
        return notes
    places = listed(inputs.empty_names(), most=5)
    left_out = f"Left out {counted(inputs.n_empty, 'row')} {lacking(inputs.family)}: {places}."
    return [left_out, *notes]


def of_weights(inputs: Inputs) -> list[str]:
    """Unequal sampling weights carry less information than the rows that the criteria count."""
    rows = inputs.rows
    if not inputs.summary.sampling or rows.weights is None or len(rows) < inputs.n_rows:
        return []
    effective = rows.total_weight**2 / float(rows.weights @ rows.weights)  # Kish's
    if effective > rows.total_weight / 2:
        return []
    return [
        f"The weights are so unequal that the rows are worth about {effective:,.0f}, and the "
        'criterion may favour too many groups: compare criterion="heldout".'
    ]


def of_components(
    inputs: Inputs, parameters: State, degeneracy: Array, pseudo_rows: float = 0
) -> list[str]:
    """`pseudo_rows` is the weight that a prior gives each component."""
    model, weights = model_of(inputs.family), parameters["weights"][0]
    holding = weights * (inputs.summary.count + pseudo_rows * len(weights)) - pseudo_rows > _EMPTY
    degenerate = (degeneracy * holding).nonzero()[0].tolist()
    notes = [_degenerate(inputs, parameters, degeneracy, degenerate)] if degenerate else []
    k = len(weights) - len(model.extras)
    if empty := (~holding[:k]).nonzero()[0].tolist():
        who = f"Components {listed(empty)} hold" if empty[1:] else f"Component {empty[0]} holds"
        notes.append(f"{who} no rows: lower k, or give a start nearer the data.")
    components = zip(*(parameters[name][0, :k] for name in model.constraints), strict=True)
    if len({b"".join(part.tobytes() for part in parts) for parts in components}) < k:
        notes.append("Some components are identical and cannot part: start them apart, or lower k.")
    return notes


def _degenerate(inputs: Inputs, parameters: State, degeneracy: Array, components: list[int]) -> str:
    """One warning for them all, which gives each cause and each remedy once."""
    model, causes, remedies = model_of(inputs.family), dict[str, list[str]](), []
    for component in components[:_MOST_EXPLAINED]:
        cause, remedy = judging.explain(
            model, Degeneracy(degeneracy[component]), component, parameters, inputs.summary
        )
        who = f"{component} ({_members(inputs, parameters, component)})"
        causes.setdefault(cause, []).append(who)
        remedies.append(remedy)
    said = []
    for cause, (first, *others) in causes.items():
        said.append(f"Component {first} {cause}")
        if others:
            said.append(f"The same holds for component {' and component '.join(others)}")
    if rest := components[_MOST_EXPLAINED:]:
        said.append(f"Also degenerate: {counted(len(rest), 'more component')} ({listed(rest)})")
    said.append("The fit is degenerate: its likelihood and BIC cannot be compared with others")
    return ". ".join([*said, *dict.fromkeys(remedies)]) + "."


@np.errstate(all="ignore")
def of_twins(inputs: Inputs, parameters: State) -> list[str]:
    """Components that a fit has brought together, to within its tolerance."""
    model, sample = model_of(inputs.family), inputs.summary.sampled
    k = parameters["weights"].shape[1] - len(model.extras)
    if not 1 < k <= _MOST_COMPARED or inputs.rows.labels is not None:
        return []
    rows = Rows(sample.values, sample.weights)[:: len(sample) // _MOST_COMPARED + 1]
    [responsibilities] = model.by_unit(parameters, rows)[1]
    # Each component's density, as a distribution over the rows.
    densities = responsibilities / model.mixing.row_weights(parameters, rows.for_kernel()[0])[0]
    roots = np.sqrt(np.nan_to_num(densities[:k]) * rows.weights_or_ones() / rows.total_weight)
    overlaps = np.einsum("it,jt->ij", roots, roots)
    masses = overlaps.diagonal()
    twins = np.triu((masses + masses[:, None] - 2 * overlaps < _TWINS) & (masses > 0.5), 1)
    if not twins.any():
        return []
    one, other = np.argwhere(twins)[0].tolist()
    return [f"Components {one} and {other} are all but identical, so k − 1 fit as well: lower k."]


def of_width(inputs: Inputs, parameters: State) -> list[str]:
    """For a fit that was regularised unasked."""
    for piece, family in shrinkable(model_of(inputs.family), parameters):
        d, together = family.directions(piece.state)
        rows = inputs.summary.count / (1 if together else piece.state["weights"].shape[1])
        if piece.dimension > 1 < d and rows <= d:
            return [
                f"There are too few rows for covariances in {d} columns, so their correlations "
                'come largely from the prior. Compare covariance="diag", or fewer columns.'
            ]
    return []


def of_identity(inputs: Inputs, parameters: State, n_parameters: int) -> list[str]:
    patterns = judging.count_patterns(model_of(inputs.family), parameters, inputs.summary)
    if patterns is None or n_parameters < patterns or inputs.rows.labels is not None:
        return []
    return [
        f"The model is not identifiable: with {counted(patterns, 'possible outcome')}, the data "
        f"can determine {counted(patterns - 1, 'parameter')}, not {n_parameters}, so other "
        "estimates fit equally well. Use fewer components, more items or trials, or labels."
    ]


def _members(inputs: Inputs, parameters: State, component: int) -> str:
    """A component's rows: by name if they are few, or else how many."""
    count = parameters["weights"][0, component] * inputs.summary.count
    if count < FEW_ROWS:
        with open_pass(inputs.family, inputs.rows) as passes:
            rows = np.flatnonzero(on_host(passes.predict(parameters, "label")[0]) == component)
        if len(rows):
            return listed(map(inputs.row_name, rows[: FEW_ROWS + 1].tolist()))
    return counted(round(count), "row") if inputs.rows.weights is None else f"weight {count:,.0f}"


def wider_families(inputs: Inputs, parameters: State) -> list[str]:
    """Advice on families that might do with fewer components. Too narrow a one invents groups."""
    sample, notes = inputs.summary.sample, []
    for piece in pieces(inputs.family, parameters):
        for name, cells in zip(piece.names, piece.of(sample).T, strict=False):
            if wider := wider_family(piece.family, cells[~np.isnan(cells)]):
                column = f" for {name}" if model_of(inputs.family).dimension(parameters) > 1 else ""
                cause = "Several components may be imitating one wider group"
                notes.append(f"{cause}: compare the {wider} family{column}.")
    return notes[:_MOST_EXPLAINED]
