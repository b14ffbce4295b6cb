"""What is doubtful about a fit, in words that say what to do."""

import numpy as np

from .data.rows import Rows
from .em.run import Settings
from .errors import DataError, counted, listed
from .families.base import Parameters
from .inputs import Inputs


def require_enough_rows(rows: Rows, k: int) -> None:
    """Refuse more components than there are distinct rows, looking at no more than it takes."""
    seen: set[bytes] = set()
    start, size = 0, 2 * k
    while start < len(rows) and len(seen) < k:
        values, weights, _ = rows[start : start + size].for_kernel()
        values = values[weights > 0] if len(weights) else values
        seen.update(row.tobytes() for row in np.unique(values + 0.0, axis=0)[:k])
        start, size = start + size, min(4 * size, 2**16)
    if len(seen) < k:
        raise DataError(f"k is {k}, but the data has only {counted(len(seen), 'distinct row')}")


def unconverged(settings: Settings) -> str:
    remedy = "raise max_iter" + " or use accelerate=True" * (not settings.accelerate)
    return f"The fit had not converged after {counted(settings.max_iter, 'step')}: {remedy}."


def of_model(inputs: Inputs, parameters: Parameters) -> list[str]:
    notes = []
    if inputs.empty is not None:
        places = listed(map(inputs.table.row_name, np.flatnonzero(inputs.empty)), most=5)
        notes.append(f"Left out {counted(inputs.n_empty, 'row')} with no modelled value: {places}.")
    for component in np.flatnonzero(parameters["degenerate"][0]):
        notes.append(
            f"Component {component} has collapsed: its rows do not vary in some direction, so the "
            "likelihood has no maximum. Use fewer components or columns, or a simpler structure."
        )
    for component in np.flatnonzero(parameters["weights"][0] == 0):
        notes.append(f"Component {component} holds no rows: start it nearer the data, or lower k.")
    return notes
