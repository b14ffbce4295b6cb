"""A density estimator for any family."""

from typing import Any, Self

import numpy as np

from .. import api
from ..inputs.choosing import plain
from ..inputs.options import FitOptions, PerRow
from ..results.fit import Fit
from ..selecting import Rivals, select
from .base import Density, Estimator, Matrix, RandomState, by_position, seed_of


class Options(Estimator):
    def __init__(
        self,
        family: Rivals = None,
        n_components: Any = 1,
        *,
        criterion: str = "bic",
        prior: float | None = None,
        weight_type: str | None = None,
        effort: float = 1,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.family = family
        self.n_components = n_components
        self.criterion = criterion
        self.prior = prior
        self.weight_type = weight_type
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        seed = seed_of(self.random_state)
        return FitOptions.among(vars(self)) | {"seed": seed, "progress": False, "missing": []}

    def _fit(self, X: Matrix, family: Any, sample_weight: PerRow, weight_type: str | None) -> Fit:
        options = self._options()
        if sample_weight is not None:
            options |= {"sample_weight": by_position(sample_weight), "weight_type": weight_type}
        family = list(map(plain, family)) if isinstance(family, list) else plain(family)
        if np.ndim(self.n_components) or isinstance(family, list):
            return select(X, family, self.n_components, criterion=self.criterion, **options).best
        return api.fit(X, family, self.n_components, **options)


class MixtureModel(Density, Options):
    """A mixture of any family. A data frame may have text and missing values, as for `mixfit.fit`.

    Args:
        family: As for `fit`, or a list of rivals as for `select`. By default all the columns of
            numbers are in one Gaussian, so that no fold has a value that the model refuses.
        n_components: A number, or several to choose from, such as `range(1, 10)`.
        criterion: What chooses.

    The other arguments are those of `fit`.

    Attributes:
        model_: The fitted `mixfit.Mixture`.
        n_components_, weights_, converged_, n_iter_, regularized_: Of that model and its fit.
    """

    def fit(self, X: Matrix, y: object = None, sample_weight: PerRow = None) -> Self:
        X = self._read(X, reset=True, least=2)
        fit = self._fit(X, self.family, sample_weight, self.weight_type)
        self._adopt_fit(fit)
        self.n_components_, self.converged_, self.n_iter_ = fit.model.k, fit.converged, fit.n_iter
        return self
