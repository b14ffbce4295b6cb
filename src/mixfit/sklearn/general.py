"""Estimators for any family."""

import warnings
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from .. import api
from ..arrays import Array
from ..errors import DataError, FitWarning, listed
from ..families import Family, Gaussian
from ..families.composite import Composite
from ..inputs import Inputs
from ..mixture import Mixture
from ..reading import read_inputs
from ..result import Fit
from ..selecting import select
from .base import Density, seed_of, table

_RIDGE = 1e-3  # of each column's variance, for a class that is singular without it


class _Options(BaseEstimator):
    def __init__(
        self,
        family: Any = None,
        n_components: Any = 1,
        *,
        criterion: str = "bic",
        prior: float = 0,
        effort: float = 1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.family = family
        self.n_components = n_components
        self.criterion = criterion
        self.prior = prior
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: Any, family: Any, sample_weight: Any) -> Fit:
        options: dict[str, Any] = {
            "sample_weight": sample_weight,
            "prior": self.prior,
            "effort": self.effort,
        }
        options |= {"seed": seed_of(self.random_state), "n_jobs": self.n_jobs, "progress": False}
        if np.ndim(self.n_components) or isinstance(family, list):
            return select(X, family, self.n_components, criterion=self.criterion, **options).best
        return api.fit(X, family, self.n_components, **options)


class MixtureModel(Density, _Options):
    """A mixture of any family. A data frame may have text and gaps, as for `mixfit.fit`.

    Args:
        family: As for `fit`, or a list of rivals as for `select`.
        n_components: A number, or several to choose from, such as `range(1, 10)`.
        criterion: What chooses.

    The other arguments are those of `fit`.

    Attributes:
        model_: The fitted `mixfit.Mixture`.
        n_components_, weights_, converged_, n_iter_: Of that model and its fit.
    """

    def _read(self, X: Any, reset: bool = False, least: int = 1) -> Any:
        return table(self, X, reset, least)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        fit = self._fit(self._read(X, reset=True, least=2), self.family, sample_weight)
        self._adopt(fit.model)
        self.n_components_ = fit.model.k
        self.converged_ = fit.converged
        self.n_iter_ = fit.n_iter
        self.n_samples_seen_, self._online = fit.total_weight, None
        return self


class MixtureClassifier(ClassifierMixin, _Options):
    """Bayes' rule on one mixture for each class. The arguments are `MixtureModel`'s.

    Attributes:
        classes_: In sorted order.
        class_prior_: Their shares of the rows.
        models_: A `mixfit.Mixture` for each.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError("MixtureClassifier requires y to be passed, but the target y is None")
        X = table(self, X, reset=True, least=2)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        # One reading of the columns serves every class, or their densities could not be compared.
        listing = self.family if isinstance(self.family, list) else [self.family]
        rivals = [Gaussian(own) if isinstance(own, str) else own for own in listing]
        families = [
            _named(read_inputs(X, own, None, weights, None, None).spanned()) for own in rivals
        ]
        self.classes_ = np.unique(y[weights > 0])
        masses = np.array([weights[y == label].sum() for label in self.classes_])
        self.class_prior_ = masses / masses.sum()
        self.models_ = list[Mixture]()
        singular = []
        for label in self.classes_:
            rows = (
                X[y == label]
                if isinstance(X, np.ndarray)
                else nw.from_native(X)[np.flatnonzero(y == label)].to_native()
            )
            own = weights[y == label]
            with warnings.catch_warnings(record=True) as notes:
                warnings.simplefilter("always")
                try:
                    fit = self._fit(rows, families if families[1:] else families[0], own)
                except DataError as error:
                    raise DataError(f"in class {label}: {error}") from None
            if fit.degenerate or fit.model.family.measure() != families[0].measure():
                singular.append(label)
                ridged = [_ridged(family, X, weights) for family in families]
                fit = self._fit(rows, ridged if ridged[1:] else ridged[0], own)
                notes = []
            for note in notes:
                warnings.warn(f"Class {label}: {note.message}", note.category, stacklevel=2)
            self.models_.append(fit.model)
        if singular:
            cause = f"Class {listed(singular)} has too few different rows for its covariance"
            warnings.warn(
                f"{cause}, so {_RIDGE:g} of each variance was added.", FitWarning, stacklevel=2
            )
        return self

    def predict_log_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        X = table(self, X, reset=False)
        joint = np.column_stack([model.logpdf(X, n_jobs=self.n_jobs) for model in self.models_])
        if (lost := np.isneginf(joint).all(axis=1)).any():
            raise DataError(
                f"row {lost.argmax()} has zero probability in every class; fit with prior=1"
            )
        return log_softmax(joint + np.log(self.class_prior_), axis=1)

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]


def _named(inputs: Inputs) -> Family:
    """With its columns spelled out, so that a class which drops one can be told from the rest."""
    family = inputs.family
    return (
        family if family.outcomes else family.with_options(columns=family.positions(inputs.table))
    )


def _ridged(family: Family, X: Any, weights: Array) -> Family:
    if isinstance(family, Composite):
        return family.with_parts([_ridged(part, X, weights) for part in family.parts])
    if not isinstance(family, Gaussian):
        return family
    variances = read_inputs(X, family, None, weights, None, None).rows.moments(full=False)[1][:, 0]
    return family.with_options(ridge=_RIDGE * np.where(variances > 0, variances, 1))
