"""Telling a Gaussian mixture's true maxima from collapsed and spurious ones, and saying why."""

import math
from itertools import compress

import numpy as np

from ..._utils.arrays import Array
from ..._utils.errors import counted, listed
from ...data.summary import DataSummary
from ..parameters import Degeneracy, Parameters
from .spreads import factors, matrices, variances
from .structures import Structure

_THIN = 0.01  # of the pooled variance, in some direction
# Rounding to a step h adds h²/12 to the variance in any direction. Half of that is too little.
_OBLIQUE = 1 / 6  # of the square of half a step


def judge(
    structure: Structure,
    parameters: Parameters,
    summary: DataSummary,
    bounded: bool,
    terms: int = 0,
) -> Array:
    """Each component's `Degeneracy`. A `bounded` likelihood can only be singular.

    A regression's `terms` take as many rows as that many columns would.
    """
    weights = parameters["weights"]
    covariances = parameters["covariances"]
    flaws = np.zeros(weights.shape, int)
    if not bounded and weights.shape[1] > 1:
        # A component needs rows for each direction in which it is free to turn.
        d = terms or min(covariances.shape[2], math.inf if structure.code[2] == "V" else 4)
        counts = weights * summary.count
        if "V" not in structure.code:  # then only the average component needs them
            flaws[(counts < d + 1.5) & (counts.mean() < d + 1.5)] = Degeneracy.SPURIOUS
        else:
            few = counts < 5 * (d + 1)
            if few.any():
                pooled = (weights[..., None, None] * covariances).sum(axis=1, keepdims=True)
                thin = _thinner(covariances, _THIN * pooled)
                flaws[(counts < d + 1.5) | (few & thin)] = Degeneracy.SPURIOUS
                flaws[counts < 0.5] = Degeneracy.COLLAPSED  # onto no row at all
        flaws[below_step(parameters, summary).any(axis=2)] = Degeneracy.COLLAPSED
        if covariances.shape[3] > 1:
            finest = np.nan_to_num(summary.finest_sds[:, None], posinf=0)
            flaws[_thinner(covariances, matrices(_OBLIQUE * finest**2))] = Degeneracy.COLLAPSED
    if structure.curved:  # rescaling lifts a collapsed component off the floor
        flaws[(variances(covariances) * parameters["scales"] ** 2 > 1e9).any(axis=2)] = (
            Degeneracy.COLLAPSED
        )
    flaws[parameters["degenerate"]] = Degeneracy.COLLAPSED
    if flaws.any() and summary.atom is not None:
        at_atom = np.abs(parameters["means"] - summary.atom) + np.sqrt(variances(covariances))
        flaws[(at_atom < summary.usual_gaps / 2).all(axis=2)] = Degeneracy.ATOM
    return flaws


def _thinner(covariances: Array, least: Array) -> Array:
    """Which components have less than the `least` covariance, in some direction."""
    return factors(covariances - least)[2]


def below_step(parameters: Parameters, summary: DataSummary) -> Array:
    """Where a component is too narrow to cover more than one of a column's values."""
    return variances(parameters["covariances"]) < summary.finest_sds**2


def explain(
    flaw: Degeneracy, component: int, parameters: Parameters, summary: DataSummary, simpler: str
) -> tuple[str, str]:
    """What is wrong with a component, and the remedy."""
    count = parameters["weights"][0, component] * summary.count
    d = parameters["means"].shape[2]
    full = parameters["covariances"].shape[3] > 1
    if flaw == Degeneracy.ATOM:
        value = listed(f"{value:g}" for value in parameters["means"][0, component].round(12) + 0.0)
        return (
            f"is a spike on the repeated value {value}",
            "Model those rows separately, as ZeroInflated and Censored do",
        )
    if count < d + 1.5 and full:
        cause = f"has too few rows for a covariance in {counted(d, 'column')}"
    elif flaw == Degeneracy.SPURIOUS:
        cause = "fits a few rows that lie together by chance"
    else:
        names = listed(
            compress(summary.column_names, below_step(parameters, summary)[0, component])
        )
        cause = (
            f"has collapsed onto a single value in {names}"
            if names
            else "has collapsed: its rows lie on a point, line or plane"
        )
    fewer = "fewer components, " * (parameters["weights"].shape[1] > 1)
    others = f"{fewer}{simpler}or " * bool(fewer or simpler)
    return cause, f"Use {others}a prior (such as prior=1)"


def concerns(parameters: Parameters, summary: DataSummary) -> list[str]:
    """What in the data suits a Gaussian badly."""
    notes = []
    if summary.two_valued.any() and summary.n_rows >= 10:
        names = listed(compress(summary.column_names, summary.two_valued))
        notes.append(
            f"Only two values occur in {names}, which a Gaussian describes badly. "
            "Leave it out, or give it the Bernoulli family."
        )
    # Scanning every row is worth it only once some component reaches far outside the bulk.
    middle, width = summary.bulk
    sds = np.sqrt(variances(parameters["covariances"])[0])
    if (np.abs(parameters["means"][0] - middle) + 3 * sds > 3 * width).any():
        far = summary.rows_beyond(20 * width)
        if 0 < len(far) <= sds.shape[1] + 1:
            notes.append(
                f"Far from all the other data: {listed(map(summary.row_name, far))}. So few rows "
                "distort a component or take one for themselves; correct or remove them."
            )
    return notes
