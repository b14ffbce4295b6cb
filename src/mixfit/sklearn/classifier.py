"""Bayes' rule on one mixture for each class."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from .. import api
from .._utils import Array, DataError, FitWarning
from ..data.weights import FREQUENCY, QUESTION, UNCLEAR
from ..families import Family, Gaussian
from ..families.elliptical.shrinkage import Shrinkable
from ..families.options import with_options
from ..families.pieces import leaves
from ..inputs.base import Inputs
from ..inputs.choosing import plain
from ..inputs.options import DataOptions, PerRow
from ..inputs.reading import read_inputs
from ..mixture import Mixture
from ..model.model import model_of
from ..results.fit import Fit
from .base import Matrix
from .general import Options

_MOST_STEPS, _TOL = 100, 1e-4  # for the mean change in the responsibilities

_Models = tuple[list[Mixture], list[str]]  # one for each class, and the warnings


class MixtureClassifier(ClassifierMixin, Options):
    """Bayes' rule on one mixture for each class. The arguments are `MixtureModel`'s.

    What a covariance structure shares, it shares across the classes too.

    Attributes:
        classes_: In sorted order.
        class_prior_: Their proportions of the rows.
        models_: A `mixfit.Mixture` for each.
    """

    def fit(self, X: Matrix, y: Array | None, sample_weight: PerRow = None) -> Self:
        if y is None:
            raise ValueError("MixtureClassifier requires y to be passed, but the target y is None")
        X = self._read(X, reset=True, least=2)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        # One reading of the columns serves every class, or their densities could not be compared.
        listing: list[Any] = self.family if isinstance(self.family, list) else [self.family]
        rivals = [Gaussian(one) if isinstance(one, str) else one for one in listing]
        rivals = list(map(plain, rivals))
        given = DataOptions(sample_weight=weights, missing=[])
        read = [read_inputs(X, given, family).without_redundant() for family in rivals]
        families = list(map(_named, read))
        weighted = read[0].weighted(self.weight_type)
        weights, kind = weights * weighted.weight_scale, weighted.weight_type
        if kind == UNCLEAR and (families[1:] or np.ndim(self.n_components)):
            raise DataError(f"models cannot be compared yet: {QUESTION}")
        kind = FREQUENCY if kind == UNCLEAR else kind
        self.classes_ = np.unique(y[weights > 0])
        members = [np.flatnonzero((y == label) & (weights > 0)) for label in self.classes_]
        self.class_prior_ = np.array([weights[rows].sum() for rows in members]) / weights.sum()
        with warnings.catch_warnings():  # of the many fits, only the last speak for the result
            warnings.simplefilter("ignore", FitWarning)
            self.models_, notes = self._models(X, families, members, weights, kind)
        for note in notes:
            warnings.warn(note, FitWarning, stacklevel=2)
        return self

    def _models(
        self, X: Matrix, families: list[Family], members: list[Array], weights: Array, kind: str
    ) -> _Models:
        """Classes are fitted together if they share parameters, or need each other's help."""
        family = families[0]
        joinable = not (model_of(family).extras or model_of(family).mixing.by_row)
        if joinable and not families[1:] and np.array_equal(self.n_components, 1):
            return self._together(X, family, members, weights, None)
        fits = []
        for label, rows in zip(self.classes_, members, strict=True):
            try:
                offered = families if families[1:] else family
                fits.append(self._fit(_taken(X, rows), offered, weights[rows], kind))
            except DataError as error:
                raise DataError(f"in class {label}: {error}") from None
        models = [fit.model for fit in fits]
        narrowed = [model.family.role.dimension != family.role.dimension for model in models]
        lacking = any(narrowed) or any(fit.degenerate for fit in fits)
        if joinable and (lacking or (not families[1:] and _has_shared_covariance(family))):
            return self._together(X, family, members, weights, models)
        if any(narrowed):
            label = self.classes_[narrowed.index(True)]
            raise DataError(f"in class {label}, a column is constant or collinear: leave it out")
        pairs = zip(self.classes_, fits, strict=True)
        return models, [f"Class {label}: {note}" for label, fit in pairs for note in fit.warnings]

    def _together(
        self,
        X: Matrix,
        family: Family,
        members: list[Array],
        weights: Array,
        models: list[Mixture] | None,
    ) -> _Models:
        """EM for all the classes' components, in which a row can belong only to its own class's.

        The M-step is a fit with known labels, to a copy of each row for each such component.
        """
        posteriors = _responsibilities(X, members, models)
        sizes = list(map(len, posteriors))
        rows = np.concatenate([np.tile(at, k) for at, k in zip(members, sizes, strict=True)])
        labels = np.arange(sum(sizes)).repeat(np.repeat(list(map(len, members)), sizes))
        copies, options = _taken(X, rows), self._options()
        options["weight_type"] = FREQUENCY
        for _ in range(_MOST_STEPS):
            before = np.concatenate(posteriors, axis=None)
            fit = api.fit(
                copies, family, labels=labels, sample_weight=weights[rows] * before, **options
            )
            models = _by_class(fit, sizes)
            posteriors = _responsibilities(X, members, models if max(sizes) > 1 else None)
            if np.abs(np.concatenate(posteriors, axis=None) - before).mean() < _TOL:
                break
        assert models
        return models, fit.warnings

    def predict_log_proba(self, X: Matrix) -> Array:
        check_is_fitted(self)
        X = self._read(X)
        joint = np.column_stack([model.logpdf(X, n_jobs=self.n_jobs) for model in self.models_])
        if (lost := np.isneginf(joint).all(axis=1)).any():
            row = lost.argmax()
            raise DataError(f"row {row} has zero probability in every class; fit with prior=1")
        return log_softmax(joint + np.log(self.class_prior_), axis=1)

    def predict_proba(self, X: Matrix) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Matrix) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]


def _named(inputs: Inputs) -> Family:
    """With its columns spelled out, so that a class which drops one can be told from the rest."""
    if (family := inputs.family).role.outcomes:
        return family
    return with_options(family, columns=family.role.positions(inputs.table))


def _has_shared_covariance(family: Family) -> bool:
    return any(isinstance(leaf, Shrinkable) and leaf.structure.shared for leaf in leaves(family))


def _taken(X: Any, rows: Array) -> Matrix:
    return X[rows] if isinstance(X, np.ndarray) else nw.from_native(X)[rows].to_native()


def _responsibilities(X: Matrix, members: list[Array], models: list[Mixture] | None) -> list[Array]:
    """For each class, those (k, n) of its rows. Without models, each has one component."""
    if models is None:
        return [np.ones((1, len(rows))) for rows in members]
    pairs = zip(models, members, strict=True)
    return [model.predict_proba(_taken(X, rows)).T for model, rows in pairs]


def _by_class(fit: Fit, sizes: Sequence[int]) -> list[Mixture]:
    family, models = fit.model.family, []
    for components in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]):
        parameters = fit.model.parameters.reordered(components.tolist())
        parameters["weights"] /= parameters["weights"].sum()
        models.append(Mixture.of(family, family.derive(parameters), None))
    return models
