"""A prior on covariances, which the data tunes (empirical Bayes).

A component whose n rows have the scatter S gets the covariance (S + nH + νT) / (n + ν). H is the
variance that rounding hides. T is a typical group's covariance: the pooled one, itself drawn
towards its diagonal, and scaled down for a far narrower group. The evidence chooses ν.

`Q.prior` has ν as "prior_rows" (runs, k), and nH + νT as "prior_scatter".
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ..._utils import Array
from ...data import DataSummary
from ..state import Parameters, Q, State
from . import evidence
from .spreads import factors, matrices, variances, whiteners
from .structures import Structure

_FEWEST_COLUMNS, _ENOUGH_ROWS = 3, 20  # for each column, in the average component
_FEWEST_VARIANCES = 10  # columns, for a diagonal structure to overfit
_WIDEST = 10  # a component's target, as a multiple of its own variance
_STRENGTHS = 2.0 ** np.arange(-3, 8, 0.5)  # the choices of ν, in rows for each column


class Shrinkable(ABC):
    """A family whose components spread as Gaussians do, and whose M-step takes this prior.

    Covariances are (runs, k, d, d), or (runs, k, d, 1) if the structure is diagonal.
    """

    @property
    @abstractmethod
    def structure(self) -> Structure: ...

    @abstractmethod
    def covariances(self, parameters: Parameters) -> Array: ...

    @abstractmethod
    def own_covariances(self, state: State, q: Q) -> tuple[Array, Array]:
        """Each component's rows, and their covariance whatever the structure."""

    def directions(self, parameters: Parameters) -> tuple[int, bool]:
        """In how many the rows must vary, and whether the components estimate those together."""
        return self.covariances(parameters).shape[3], self.structure.code[2] != "V"

    @property
    def spent(self) -> int:
        """The degrees of freedom that a component's centre takes, if too many to ignore."""
        return 0

    def rescaled(self, lengths: Array, parameters: Parameters) -> Array:
        """Short lengths in the data's columns, in the covariances' units: (d,) or (runs, k, d)."""
        return lengths

    def pseudo_rows(self, summary: DataSummary) -> Array:
        """A row with no values: the prior is the shrinkage, which leaves the means alone."""
        return np.full((1, summary.rows.values.shape[1]), np.nan)

    def overfitting_penalty(self, state: State, count: float) -> Array | float:
        """How much of each run's log-likelihood on so many rows is chance, where that differs."""
        return 0.0


def with_prior(q: Q, squares: Array, counts: Array) -> tuple[Array, Array]:
    """Separate variances' sums of squares (runs, k, d) and rows (runs, k, 1), plus any prior's."""
    if not q.prior:
        return squares, counts
    return squares + q.prior["prior_scatter"][..., 0], counts + q.prior["prior_rows"][..., None]


def shrunk(sample: Array, counts: Array, prior: Mapping[str, Array]) -> tuple[Array, Array]:
    """The components' own covariances and counts, with the prior's rows among them."""
    rows = counts + prior["prior_rows"]
    return (counts[..., None, None] * sample + prior["prior_scatter"]) / rows[..., None, None], rows


def tuned(
    structure: Structure,
    current: Array,
    counts: Array,
    sample: Array,
    steps: Array,
    spacings: Array,
    strength: float | None = None,
    spent: int = 0,
) -> tuple[Parameters, Array]:
    """The prior that suits each run's groups, and what turns its log-likelihood into the evidence.

    `spacings` are the usual ones of a column's values. A `strength` overrules the evidence's ν.
    """
    _, k, d, _ = sample.shape
    rounding = _rounding(steps, sample)
    unbiased = sample * (counts / (counts - spent).clip(1))[..., None, None] if spent else sample
    blurred = unbiased + rounding
    total = counts.sum(axis=1, keepdims=True)
    pooled = np.einsum("rk,rkij->rij", counts / total, blurred)[:, None]
    diagonal = variances(pooled)[..., None]
    excess: Array | float
    if structure.diagonal:
        target, rows, fit, excess = pooled, np.ones(total.shape), _fit(pooled, pooled, total), 0.0
    else:
        target = matrices(diagonal)
        rows, fit, excess = _best_strength(pooled, total, diagonal)
    if "V" in structure.code:
        target, _ = shrunk(pooled, total, _made_of(rows, target))
        if structure.code[0] == "V":
            target = target * _narrowing(variances(unbiased) + spacings**2, counts - spent, target)
        rows, fit, more = _best_strength(blurred, counts, target)
        free = k * d * (1 if structure.diagonal else (d + 1) / 2)
        excess = excess + more * structure.size(k, d) / free
    else:
        rows = rows / k
    rows = rows * np.ones(k)
    if structure.curved or structure.code[1] == "I":  # these do not fit as well as that
        best = structure.estimate(*shrunk(blurred, counts, _made_of(rows, target)), current)
        fit = _fit(best, blurred, counts)
    gain = fit - _fit(current, sample, counts) - excess
    if strength is not None:
        rows, rounding = np.full(rows.shape, strength), min(strength, 1) * rounding
    prior = _made_of(rows, target)
    prior["prior_scatter"] += counts[..., None, None] * rounding
    return prior, gain


def overfitting_penalty(structure: Structure, covariances: Array, counts: Array) -> Array | float:
    """If rows are few, what each plain maximum's log-likelihood has over its evidence."""
    _, k, d, _ = covariances.shape
    fewest = _FEWEST_VARIANCES if structure.diagonal else _FEWEST_COLUMNS
    if not (structure.code[2] == "V" or structure.code == "VVI") or d < fewest or k == 1:
        return 0.0
    if counts[0].sum() > _ENOUGH_ROWS * k * d:
        return 0.0
    with np.errstate(all="ignore"):
        gain = tuned(structure, covariances, counts, covariances, np.zeros(d), np.zeros(d))[1]
    return -np.nan_to_num(gain)


def log_prior(covariances: Array, prior: Parameters) -> Array:
    """For each run, relative to its highest value."""
    rows = prior["prior_rows"]
    mode = prior["prior_scatter"] / rows[..., None, None]
    return _fit(covariances, mode, rows) - _fit(mode, mode, rows)


def rounding_gain(covariances: Array, counts: Array, steps: Array) -> Array:
    """The most log-likelihood that each run can owe to values being rounded.

    A density that is narrow beside the step h adds to more than one over the possible values: up
    to 1 + 2 exp(−2π² σ² / h²) by Poisson's summation or, if it is narrower still, to its peak.
    """
    narrowness = (factors(covariances)[0] * steps).clip(1e-3)  # h / σ, given the earlier columns
    peak = narrowness / np.sqrt(2 * np.pi)
    sums = np.maximum(1 + 2 * np.exp(-2 * np.pi**2 / narrowness**2), peak)
    return (counts * np.log(sums).sum(axis=2)).sum(axis=1)


def _rounding(steps: Array, like: Array) -> Array:
    """The covariance of an error that is uniform over each column's step."""
    each = steps[..., None] ** 2 / 12
    return each if like.shape[3] == 1 else matrices(each)


def _narrowing(sample: Array, counts: Array, target: Array) -> Array:
    """Factors (runs, k, 1, 1) for the target, since a broad group is no guide to a narrow one.

    A few rows can lie together by chance, so they earn little of it.
    """
    ratios = (_WIDEST * (sample / variances(target).clip(1e-300)).mean(axis=2)).clip(1e-30, 1)
    spare = (counts - 2).clip(0)
    return (ratios ** (spare / (spare + 5)))[..., None, None]


def _made_of(rows: Array, target: Array) -> Parameters:
    return {"prior_rows": rows, "prior_scatter": rows[..., None, None] * target}


def _best_strength(sample: Array, counts: Array, target: Array) -> tuple[Array, Array, Array]:
    """Each run's ν (runs, 1), the `_fit` that it leads to, and its excess over the evidence."""
    d, roots = sample.shape[3], whiteners(target)
    if d == 1:
        spectra = (roots**2 * sample)[..., 0]
    else:
        white = roots * sample * roots.mT if target.shape[3] == 1 else roots @ sample @ roots.mT
        spectra = np.linalg.eigvalsh(np.nan_to_num(white, copy=False))
    spectra = spectra.clip(0)
    strengths = np.unique((d * _STRENGTHS).clip(1))
    evidences = evidence.log_evidence(spectra, counts, strengths, d)
    rows = strengths[evidences.argmax(axis=0), None]
    fitted = (counts[..., None] * spectra + rows[..., None]) / (counts + rows)[..., None]
    fit = evidence.log_likelihood(spectra, counts, fitted)
    volume = (counts * np.log(variances(roots)).sum(axis=2)).sum(axis=1)
    return rows, fit + volume, fit - evidences.max(axis=0)


def _fit(covariances: Array, sample: Array, counts: Array) -> Array:
    """Each run's log-likelihood for rows with these `sample` covariances, without the constant."""
    roots = whiteners(covariances)
    products = roots * sample if covariances.shape[3] == 1 else roots @ sample
    traces = (products * roots).sum(axis=(2, 3))
    return (counts * (np.log(variances(roots)).sum(axis=2) - traces / 2)).sum(axis=1)
