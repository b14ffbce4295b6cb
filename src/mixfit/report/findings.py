"""A fit in a few sentences, for a reader who has not seen a mixture before."""

from collections.abc import Iterator

import numpy as np

from .._utils.errors import counted, listed
from .._utils.text import aligned
from ..families import Categorical, Gaussian, Multinomial, Regression
from ..families.composite.base import leaves
from ..families.composite.pieces import Piece, pieces
from ..families.discrete.counts import Successes
from ..families.regression.predictors import Predicted
from ..inference.summary import component_names, quantities
from ..mixture import Mixture

_MOST_DESCRIBED, _MOST_TRAITS, _MOST_COLUMNS = 9, 3, 200
_TELLING = 0.3  # a trait is mentioned if it is this many sds from the average

_LETTERS = {"E": "the same", "V": "their own"}
_MEANINGS = {
    "weight": "A weight is a group's share of the rows, and se is an estimate's standard error.",
    "dispersion": "A dispersion says how much rows differ within a group beyond chance: 0 is none.",
    "log_mean": "log_mean and log_sd are those of the logarithm. exp(log_mean) is the median.",
    "df": "With a small df (degrees of freedom), a group has many far values.",
    "effect": "An effect is what one unit adds to the log-odds of a group against the first. "
    "exp(effect) is the odds ratio.",
}

Trait = tuple[int, float, str]  # a component, how much the trait sets it apart, and the words


def verdict(model: Mixture, n_rows: int, entropy: float) -> str:
    rows = counted(n_rows, "row")
    if len(model.weights) == 1:
        return f"The {rows} are described as one group."
    clarity = "overlap heavily, so most rows cannot be assigned with confidence"
    if entropy > 0.6:
        clarity = "are well separated" if entropy > 0.85 else "overlap somewhat"
    extra = f", and a {model.family.extra_name} component" * model.family.extra
    return (
        f"The {rows} are described as {counted(model.k, 'group')} (components){extra}. "
        f"They {clarity} (entropy {entropy:.2f}, where 1 means that every row's group is certain)."
    )


def groups(model: Mixture) -> list[tuple[int, str]]:
    """The largest components, each with a sentence on what sets it apart."""
    traits = [t for piece in pieces(model.family, model.parameters, 0) for t in _traits(piece)]
    sentences = []
    for component in sorted(np.argsort(-model.weights)[:_MOST_DESCRIBED].tolist()):
        own = [trait for trait in traits if trait[0] == component]
        best = sorted(own, key=lambda trait: -trait[1])[:_MOST_TRAITS]
        words = [t[2] for t in own if t in best and (t[1] > _TELLING or t is best[0])]
        name = component_names(model)[component]
        name = name if model.names else name.capitalize()
        share = 100 * model.weights[component]
        size = f"{share:.0f}%" if 1 <= share <= 99 or share == 100 else f"{share:.2f}%"
        sentences.append(
            (
                component,
                f"{name} has {size} of the rows" + f": {'; '.join(words)}" * bool(words) + ".",
            )
        )
    return sentences


def _traits(piece: Piece) -> Iterator[Trait]:
    family, parameters = piece.family, piece.parameters
    weights = parameters["weights"][0] / parameters["weights"][0].sum()
    if isinstance(family, Regression):
        for component, own in enumerate(parameters["coefficients"][0]):
            terms = (
                f"{value:.3g} for {term}" for term, value in zip(family.terms, own, strict=True)
            )
            yield component, np.inf, f"coefficients {listed(terms, 5)}"
    elif isinstance(family, Categorical | Multinomial | Successes):
        _, labels, [chances], _ = family.quantities(parameters)[0]
        overall = weights @ chances
        gaps = (chances - overall) / np.sqrt(overall * (1 - overall) + 1e-9)
        gaps = gaps if type(family) is Categorical else np.abs(gaps)
        for component, own in enumerate(gaps):
            for at in np.sort(np.argsort(-own)[:_MOST_TRAITS]):
                words = f"{chances[component, at]:.0%} {labels[at]}"
                yield (
                    component,
                    own[at],
                    words + f" (against {overall[at]:.0%} overall)" * (len(weights) > 1),
                )
    elif getattr(family, "sized_by_row", False):
        for name, rates in zip(piece.names(), parameters[family.estimated[0]][0].T, strict=True):
            for component, rate in enumerate(rates):
                yield (
                    component,
                    abs(rate / (weights @ rates + 1e-300) - 1),
                    f"{name} about {rate:.3g} for each unit of exposure",
                )
    elif hasattr(family, "margin"):
        for column, name in enumerate(piece.names()[:_MOST_COLUMNS]):
            each = piece.distribution(column)
            low, middles, high = (each.ppf(share) for share in (0.05, 0.5, 0.95))
            gaps = np.abs(middles - weights @ middles)
            spread = np.sqrt(weights @ (gaps**2 + ((high - low) / 3.3) ** 2)) or 1
            for component, numbers in enumerate(np.column_stack([middles, low, high])):
                middle, start, stop = aligned(
                    numbers, 1e4 if family.discrete else 100 * np.ptp(numbers) / 3
                )
                yield (
                    component,
                    gaps[component] / spread,
                    f"{name} about {middle} (nine rows in ten from {start} to {stop})",
                )


def glossary(model: Mixture) -> list[str]:
    """The terms in its table that a reader may not know."""
    shown = {quantity.name for quantity in quantities(model, model.parameters)}
    notes = [meaning for name, meaning in _MEANINGS.items() if name in shown]
    for leaf in leaves(model.family):
        if isinstance(leaf, Gaussian) and model.k > 1 and leaf.width > 1:
            letters = zip(("size", "shape", "orientation"), leaf.structure.code, strict=True)
            own = [f"{_LETTERS[letter]} {part}" for part, letter in letters if letter != "I"]
            own += ["no correlations"] * leaf.structure.diagonal
            notes.append(f"In the structure {leaf.covariance}, the groups have {listed(own)}.")
        for name, levels in (leaf.levels or {}).items() if isinstance(leaf, Predicted) else ():
            notes.append(f"The levels of {name} are set against {levels[0]}.")
    return list(dict.fromkeys(notes))
