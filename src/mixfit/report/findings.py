"""A fit in a few sentences, for a reader who has not seen a mixture before."""

from .._utils import Array, counted, listed, percent
from ..families.elliptical.covariance import Covariance
from ..families.options import variant
from ..families.pieces import pieces
from ..inference.summary import component_names
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff

_CLEAR, _VAGUE = 0.85, 0.6  # entropy
_RECALLED = 0.8  # of a group's weight, in rows that are assigned to it

_LETTERS = {"E": "the same", "V": "their own"}
_MEANINGS = {
    "dispersion": "A dispersion says how much rows differ within a group beyond chance: 0 is none.",
    "log_mean": "log_mean and log_sd are those of the logarithm. exp(log_mean) is the median.",
    "shift": "A greater shift moves a group towards an item's higher answers, in log-odds.",
    "power": "A power is that of a column's Box-Cox scale: 1 leaves it as it is, and 0 is the log.",
    "df": "With a small df (degrees of freedom), a group has many far values.",
    "concentration": "The greater a concentration, the closer a group keeps to its direction.",
    "alpha": "Alphas (and betas) over their sum are a group's mean proportions. The greater the "
    "sum, the closer it keeps to them.",
    "zero_probability": "zero_probability is the fraction of a group that is zero in any case.",
    "effect": "An effect is what one unit adds to the log-odds of a group against the first. "
    "exp(effect) is the odds ratio.",
}


def verdict(model: Mixture, n_rows: int, entropy: float, recall: Array, doubted: bool) -> str:
    """A small group can lie inside a large one and leave the entropy high: `recall` shows that."""
    rows = f"The {counted(n_rows, 'row')} {'is' if n_rows == 1 else 'are'} described as"
    if len(model.weights) == 1:
        return f"{rows} one group."
    extra = "".join(f", and a {name} component" for name in model.lowered.extras)
    found = f"{rows} {counted(model.k, 'group')} (components){extra}."
    measure = f"entropy {entropy:.2f}, where 1 means that every row's group is certain"
    worst = int(recall[: model.k].argmin())
    if entropy <= _VAGUE:
        return f"{found} They overlap heavily, so many rows' groups are in doubt ({measure})."
    if doubted:
        return f"{found} Given the warnings above, do not take them for real, distinct groups yet."
    if entropy <= _CLEAR:
        return f"{found} They overlap somewhat ({measure})."
    if recall[worst] < _RECALLED:
        lost = f"{percent(1 - recall[worst])} of {component_names(model)[worst]}"
        return f"{found} Most rows have a clear group ({measure}), but {lost} passes for another."
    return f"{found} They are well separated ({measure})."


def of_cutoff(cutoff: Cutoff) -> str:
    band = " The grey band around its dashed line is the cutoff's interval."
    return (
        "Sensitivity is the share of the positive group that the cutoff calls positive, and "
        "specificity the share of the negative group that it calls negative. Errors are the share "
        "of both that it gets wrong. All three come from the fitted groups, and were not checked "
        f"against known cases.{band if cutoff.lower < cutoff.upper else ''}"
    )


def glossary(model: Mixture, whole: str) -> list[str]:
    """The terms in its table that a reader may not know. Shares are of the `whole`."""
    shown = {quantity.name for quantity in model.lowered.quantities(model.parameters)}
    notes = [f"A weight is a group's share of the {whole}, and se is a standard error."]
    notes += [meaning for name, meaning in _MEANINGS.items() if name in shown]
    for piece in pieces(model.family, model.parameters):
        if any(piece.scales):
            notes.append(
                "A median is in the column's own units. A name such as log(x) marks an estimate "
                "on the scale that the column is modelled on, as its correlations also are."
            )
        covariance = piece.family.constraints.get("covariances")
        if isinstance(covariance, Covariance) and model.k > 1 and piece.dimension > 1:
            letters = zip(("size", "shape", "orientation"), covariance.structure.code, strict=True)
            parts = [f"{_LETTERS[letter]} {part}" for part, letter in letters if letter != "I"]
            parts += ["no correlations"] if covariance.structure.diagonal else []
            name = variant(piece.family)["covariance"]
            notes.append(f"In the structure {name}, the groups have {listed(parts)}.")
    for design in model.family.role.designs:
        notes += [f"The levels of {n} are set against {ls[0]}." for n, ls in design.levels.items()]
    return list(dict.fromkeys(notes))
