"""A fit in a few sentences, for a reader who has not seen a mixture before."""

from collections.abc import Callable, Iterator

import numpy as np

from .._utils import Array, aligned, counted, listed
from ..data.roles.answers import Answers
from ..families import Family, Regression
from ..families.directional.von_mises import VonMises
from ..families.discrete.binomial import Tried
from ..families.discrete.poisson import Exposed
from ..families.discrete.tallied import Tallied
from ..families.elliptical.covariance import Covariance
from ..families.options import variant
from ..families.pieces import Piece
from ..families.protocols import Distributed
from ..inference.summary import component_names
from ..mixture import Mixture
from ..plots.readings import distribution, pieces, probabilities

_MOST_DESCRIBED, _MOST_TRAITS, _MOST_COLUMNS = 9, 3, 200
_TELLING = 0.3  # a trait is mentioned if it is this many sds from the average

_LETTERS = {"E": "the same", "V": "their own"}
_MEANINGS = {
    "weight": "A weight is a group's fraction of the rows, and se is an estimate's standard error.",
    "dispersion": "A dispersion says how much rows differ within a group beyond chance: 0 is none.",
    "log_mean": "log_mean and log_sd are those of the logarithm. exp(log_mean) is the median.",
    "df": "With a small df (degrees of freedom), a group has many far values.",
    "concentration": "The greater a concentration, the closer a group keeps to its direction.",
    "alpha": "Alphas (and betas) over their sum are a group's mean proportions. The greater the "
    "sum, the closer it keeps to them.",
    "zero_probability": "zero_probability is the fraction of a group that is zero in any case.",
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
    extra = "".join(f", and a {name} component" for name in model.lowered.extras)
    return (
        f"The {rows} are described as {counted(model.k, 'group')} (components){extra}. "
        f"They {clarity} (entropy {entropy:.2f}, where 1 means that every row's group is certain)."
    )


def groups(model: Mixture) -> list[tuple[int, str]]:
    """The largest components, each with a sentence on what sets it apart."""
    traits = [t for piece in pieces(model) for t in _traits(piece)]
    sentences = []
    for component in sorted(np.argsort(-model.weights)[:_MOST_DESCRIBED].tolist()):
        found = [trait for trait in traits if trait[0] == component]
        best = sorted(found, key=lambda trait: -trait[1])[:_MOST_TRAITS]
        words = [t[2] for t in found if t in best and (t[1] > _TELLING or t is best[0])]
        name = component_names(model)[component]
        name = name if model.names else name.capitalize()
        name = name if component < model.k else f"The {name.lower()} component"
        percent = 100 * model.weights[component]
        size = f"{percent:.0f}%" if 1 <= percent <= 99 or percent == 100 else f"{percent:.2f}%"
        described = f": {'; '.join(words)}" if words else ""
        sentences.append((component, f"{name} has {size} of the rows{described}."))
    return sentences


def _traits(piece: Piece) -> Iterator[Trait]:
    weights = piece.state["weights"][0] / piece.state["weights"][0].sum()
    return _TRAITS[next(kind for kind in _TRAITS if isinstance(piece.family, kind))](piece, weights)


def _coefficients(piece: Piece, weights: Array) -> Iterator[Trait]:
    for component, values in enumerate(piece.state["coefficients"][0]):
        pairs = zip(piece.family.role.designs[0].terms, values, strict=True)
        yield component, np.inf, f"coefficients {listed((f'{v:.3g} for {t}' for t, v in pairs), 5)}"


def _probabilities(piece: Piece, weights: Array) -> Iterator[Trait]:
    labels, chances = probabilities(piece)
    overall = weights @ chances
    distances = (chances - overall) / np.sqrt(overall * (1 - overall) + 1e-9)
    # Of several levels, the one that a group favours says more than one that it avoids.
    distances = distances if type(piece.family.role) is Answers else np.abs(distances)
    for component, row in enumerate(distances):
        for at in np.sort(np.argsort(-row)[:_MOST_TRAITS]):
            against = f" (against {overall[at]:.0%} overall)" if len(weights) > 1 else ""
            yield component, row[at], f"{chances[component, at]:.0%} {labels[at]}{against}"


def _rates(piece: Piece, weights: Array) -> Iterator[Trait]:
    if not piece.family.role.added:
        yield from _ranges(piece, weights)
        return
    for name, rates in zip(piece.names, piece.family.location(piece.state)[0].T, strict=True):
        for component, rate in enumerate(rates):
            distance = abs(rate / (weights @ rates + 1e-300) - 1)
            yield component, distance, f"{name} about {rate:.3g} for each unit of exposure"


def _ranges(piece: Piece, weights: Array) -> Iterator[Trait]:
    for column, name in enumerate(piece.names[:_MOST_COLUMNS]):
        each = distribution(piece, column)
        low, middles, high = (each.ppf(q) for q in (0.05, 0.5, 0.95))
        distances = np.abs(middles - weights @ middles)
        spread = np.sqrt(weights @ (distances**2 + ((high - low) / 3.3) ** 2)) or 1
        for component, numbers in enumerate(np.column_stack([middles, low, high])):
            detail = 1e4 if piece.family.role.discrete else 100 * np.ptp(numbers) / 3
            middle, start, stop = aligned(numbers, detail)
            words = f"{name} about {middle} (nine rows in ten from {start} to {stop})"
            yield component, distances[component] / spread, words


def _arcs(piece: Piece, weights: Array) -> Iterator[Trait]:
    """An arc lies evenly about its mean, and may pass the end of the turn."""
    from scipy.stats import vonmises

    radians, means = 2 * np.pi / piece.family.role.period, piece.family.location(piece.state)[0]
    reaches = vonmises.ppf(0.95, piece.state["concentrations"][0])
    points = np.exp(1j * radians * means)
    distances = np.abs(points - weights @ points) / (reaches / 1.65)  # in sds
    for (component, column), reach in np.ndenumerate(reaches / radians):
        middle, half = aligned(np.r_[means[component, column], reach], 30 * reach)
        words = f"{piece.names[column]} about {middle} (nine rows in ten within {half} of it)"
        yield component, distances[component, column], words


def _locations(piece: Piece, weights: Array) -> Iterator[Trait]:
    locations = piece.family.location(piece.state)[0]
    distances = np.abs(locations - weights @ locations)
    for (component, column), value in np.ndenumerate(locations[:, : piece.dimension]):
        distance = distances[component, column] / (distances.max() or 1)
        yield component, distance, f"{piece.names[column]} about {value:.3g}"


# A family gets the first that fits it.
_TRAITS: dict[type, Callable[[Piece, Array], Iterator[Trait]]] = {
    Regression: _coefficients,
    Tallied: _probabilities,
    Tried: _probabilities,
    Exposed: _rates,
    VonMises: _arcs,
    Distributed: _ranges,
    Family: _locations,
}


def glossary(model: Mixture) -> list[str]:
    """The terms in its table that a reader may not know."""
    shown = {quantity.name for quantity in model.lowered.quantities(model.parameters)}
    notes = [meaning for name, meaning in _MEANINGS.items() if name in shown]
    for piece in pieces(model):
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
