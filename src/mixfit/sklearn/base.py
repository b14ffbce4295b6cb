"""What the density estimators share: scikit-learn's methods, on a fitted `Mixture`."""

import math
import warnings
from typing import Any, Self, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils import Array, FitWarning
from ..data.missing import describe_codes, plain_codes
from ..data.sources import as_table
from ..inputs.options import PerRow
from ..mixture import Mixture
from ..online import Online
from ..results.fit import Fit

Matrix: TypeAlias = "ArrayLike | IntoDataFrame"
RandomState = int | np.random.RandomState | None


def seed_of(random_state: RandomState) -> int:
    """None is mixfit's default, under which fits repeat."""
    if random_state is None or isinstance(random_state, int | np.integer):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31))


def by_position(weights: PerRow) -> PerRow:
    """scikit-learn pays no heed to a Series' index."""
    return weights.to_numpy() if nw.dependencies.is_pandas_series(weights) else weights


def _warn_of_codes(X: Matrix) -> None:
    """Estimators take cells as they are, since a pipeline has its own step for missing ones."""
    cells = as_table(X)
    if found := plain_codes(cells, range(cells.width)):
        note = f"Fitted as data, though far from the rest: {describe_codes(cells, found)}."
        warnings.warn(f"{note} If it is a code for missing, write NaN.", FitWarning, stacklevel=4)


class Estimator(BaseEstimator):
    """How all the estimators read X."""

    _keeps_frames = True  # with their names and their text

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Matrix, reset: bool = False, least: int = 1) -> Any:
        """mixfit checks the cells itself, and names the one at fault."""
        if self._keeps_frames and nw.dependencies.is_into_dataframe(X):
            X = validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            checks = {"ensure_all_finite": False, "ensure_min_samples": least}
            X = validate_data(self, X, reset=reset, dtype=(np.float64, np.float32), **checks)
        if reset:
            _warn_of_codes(X)
        return X


class Density(DensityMixin, Estimator):
    """A subclass fits `model_`."""

    model_: Mixture
    random_state: RandomState
    n_jobs: int | None
    _online: Online | None
    _rounding_gain = 0.0  # for each row

    def _model(self) -> Mixture:
        check_is_fitted(self, "model_")
        return self.model_

    def _adopt(self, model: Mixture) -> None:
        self.model_, self.weights_ = model, model.weights.copy()

    def _adopt_fit(self, fit: Fit) -> None:
        self._adopt(fit.model)
        self.regularized_ = fit.regularized
        self.n_samples_seen_, self._online = fit.total_weight / fit.weight_scale, None
        self._rounding_gain = fit.rounding_gain / fit.total_weight

    def partial_fit(self, X: Matrix, y: object = None, sample_weight: PerRow = None) -> Self:
        """Learn from one more batch, by online EM. The first call is a whole `fit`."""
        if not hasattr(self, "model_"):
            return self.fit(X, sample_weight=sample_weight)
        model = self._model()
        if self._online is None or self._online.model is not model:
            seen = self.n_samples_seen_
            self._online = Online(start=model, seen=seen, n_jobs=self.n_jobs, missing=[])
            self._online.regularized = self.regularized_
        _warn_of_codes(X := self._read(X))
        self._adopt(self._online.update(X, sample_weight=by_position(sample_weight)))
        self.n_samples_seen_ = self._online.seen
        return self

    def fit_predict(self, X: Matrix, y: object = None, sample_weight: PerRow = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Matrix) -> Array:
        """Each row's most probable component."""
        return self._model().predict(self._read(X), n_jobs=self.n_jobs)

    def predict_proba(self, X: Matrix) -> Array:
        """The probability that each row came from each component."""
        return self._model().predict_proba(self._read(X), n_jobs=self.n_jobs)

    def score_samples(self, X: Matrix) -> Array:
        """Each row's log-density."""
        return self._model().logpdf(self._read(X), n_jobs=self.n_jobs)

    def score(self, X: Matrix, y: object = None, sample_weight: Array | None = None) -> float:
        """The mean log-density."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def bic(self, X: Matrix) -> float:
        """Smaller is better."""
        scores = self.score_samples(X) - self._rounding_gain
        return self._model().n_parameters * math.log(len(scores)) - 2 * float(scores.sum())

    def aic(self, X: Matrix) -> float:
        """Smaller is better."""
        scores = self.score_samples(X) - self._rounding_gain
        return 2 * self._model().n_parameters - 2 * float(scores.sum())

    def sample(self, n_samples: int = 1) -> tuple[Matrix, Array]:
        """Rows and their components, in the order of the components."""
        if n_samples < 1:
            raise ValueError(f"n_samples must be at least 1, not {n_samples}")
        seed = None if self.random_state is None else seed_of(self.random_state)
        rows, labels = self._model().sample(n_samples, seed, return_labels=True)
        order = labels.argsort(kind="stable")
        if isinstance(rows, np.ndarray):
            return rows.reshape(n_samples, -1)[order], labels[order]
        return rows.iloc[order].reset_index(drop=True), labels[order]
