"""A stand-in for scikit-learn's GaussianMixture."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import mixture
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import api
from .._utils import Array, DataError, FitWarning
from ..data import Rows
from ..data.arguments import read_weights
from ..data.sources import as_table
from ..em.history import Step
from ..families import Gaussian
from ..families.elliptical import spreads
from ..families.elliptical.structures import ALIASES, STRUCTURES
from ..families.options import following
from ..inputs.options import DataOptions, PerRow
from ..inputs.reading import read_inputs
from ..mixture import Mixture
from ..results.fit import Fit
from .base import Density, Matrix, RandomState, seed_of

_THEIRS = "full", "tied", "diag", "spherical"
_STARTS = "init_params", "weights_init", "means_init", "precisions_init"
_MOST_STEPS, _STARTS_A_SEARCH = 10_000, 10
_NO_GAIN = 1e-300
_MOST_REPEATED = 10**6  # rows
_REDUNDANT = 1e-6  # added to a redundant column's variance: relative, unless that is 0


class GaussianMixture(Density):
    """scikit-learn's estimator with mixfit behind it.

    Arguments that are given keep scikit-learn's meaning. Those left as None get mixfit's defaults:
    a search for the best maximum, a fit that runs to convergence, and a prior only where one is
    needed. It also takes missing values, `sample_weight`, `partial_fit`, and mclust's codes as
    `covariance_type`.

    Attributes:
        model_: The fitted `mixfit.Mixture`.
        regularized_: As `Fit.regularized`. The others are scikit-learn's.
    """

    _keeps_frames = False
    _parameter_constraints: ClassVar = {
        name: [*rules, None]
        if name in ("tol", "reg_covar", "max_iter", "n_init", "init_params")
        else rules
        for name, rules in mixture.GaussianMixture._parameter_constraints.items()
        if name != "covariance_type"
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float | None = None,
        reg_covar: float | None = None,
        max_iter: int | None = None,
        n_init: int | None = None,
        init_params: str | None = None,
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose, self.verbose_interval = verbose, verbose_interval

    def fit(self, X: Matrix, y: object = None, sample_weight: PerRow = None) -> Self:
        self._validate_params()
        warm = self._model() if self.warm_start and hasattr(self, "converged_") else None
        values: Array = self._read(X, reset=not warm, least=2)
        family = Gaussian(self.covariance_type, ridge=self.reg_covar or None)
        options = {"sample_weight": sample_weight, "n_jobs": self.n_jobs, "progress": False}
        options |= {"prior": None if self.reg_covar is None else 0, "missing": []}
        if warm:
            runs = [self._run(values, warm.using(family), options, self.lower_bound_)]
        elif self._starts_as_theirs(values):
            starts = self._their_starts(_repeated(values, sample_weight), family)
            runs = [self._run(values, start, options) for start in starts]
        elif self.reg_covar:
            runs = [self._run(values, self._start_for_a_ridge(values, family, options), options)]
        else:
            searched = self._searched(values, options)
            stepping = self._steps_as_theirs
            runs = [self._run(values, searched.model, options) if stepping else _as_run(searched)]
        fit, logliks, self.converged_ = max(runs, key=lambda run: run[1][-1:])
        self._adopt_fit(fit)
        self.lower_bounds_, self.n_iter_ = logliks, len(logliks)
        self.lower_bound_: float = logliks[-1] if logliks else -np.inf
        if not self.converged_ and self.max_iter != 0:
            warnings.warn(
                "The fit did not converge: raise max_iter or tol.", ConvergenceWarning, stacklevel=2
            )
        return self

    @property
    def _steps_as_theirs(self) -> bool:
        """With a limit, a tolerance or a ridge, step and stop as scikit-learn does."""
        return self.tol is not None or self.max_iter is not None or bool(self.reg_covar)

    def _starts_as_theirs(self, X: Array) -> bool:
        """If the start is described, or `tol` or `max_iter` is looser than scikit-learn's default.

        With a ridge, it also fits fewer distinct rows than components, which a search cannot.
        """
        usual, k = mixture.GaussianMixture(), self.n_components
        return (
            any(getattr(self, name) is not None for name in _STARTS)
            or (self.tol is not None and self.tol > usual.tol)
            or (self.max_iter is not None and self.max_iter < usual.max_iter)
            or (bool(self.reg_covar) and Rows(X).count_distinct(k) < k)
        )

    def _searched(self, X: Array, options: dict[str, Any]) -> Fit:
        family, seed = Gaussian(self.covariance_type), seed_of(self.random_state)
        effort = max(1, (self.n_init or 1) / _STARTS_A_SEARCH)
        return api.fit(X, family, self.n_components, effort=effort, seed=seed, **options)

    def _start_for_a_ridge(self, X: Array, family: Gaussian, options: dict[str, Any]) -> Mixture:
        """The default fit's groups. A search with a small ridge would reward collapsing onto it."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)
            found = self._searched(X, options | {"prior": None}).model
            if not found.family.role.redundant:
                return found.using(family)
            return api.fit(X, family, found.k, labels=found.predict(X), **options).model

    def _their_starts(self, X: Array, family: Gaussian) -> Iterator[Mixture]:
        """scikit-learn makes them itself, so that the same seed gives the same ones."""
        kind = _nearest(family)
        given = {name: getattr(self, name) for name in (*_STARTS, "reg_covar")}
        given = {name: value for name, value in given.items() if value is not None}
        state = check_random_state(self.random_state or 0)
        X = np.where(np.isnan(X), np.nanmean(X, axis=0), X) if np.isnan(X.min()) else X
        for _ in range(self.n_init or 1):
            theirs = mixture.GaussianMixture(
                self.n_components, covariance_type=kind, max_iter=0, random_state=state, **given
            )
            theirs.covariances_ = None  # given precisions and no step, it would lack this
            yield _from_attributes(theirs.fit(X), family, kind, by_precision=True)

    def _run(
        self, X: Array, start: Mixture, options: dict[str, Any], before: float = -np.inf
    ) -> tuple[Fit, list[float], bool]:
        if not self._steps_as_theirs:
            return _as_run(api.fit(X, start=start, callback=self._printed, **options))
        inputs = read_inputs(X, DataOptions.of(options)._replace(start=start))
        mass = inputs.weighted(None).rows.total_weight
        logliks = [before]
        tol = 1e-6 / mass if self.tol is None else self.tol

        def has_converged() -> bool:  # scikit-learn judges the step before the one it returns
            return len(logliks) > 2 and abs(logliks[-2] - logliks[-3]) < tol

        def watch(step: Step) -> None:
            logliks[1 + step.iteration :] = [step.loglik / mass]  # with a prior, it starts over
            self._printed(step)
            if has_converged():
                raise StopIteration

        # No step meets a tol of 0, and a fit that is given one takes plain steps whatever happens.
        most = _MOST_STEPS if tol else mixture.GaussianMixture().max_iter
        steps = most if self.max_iter is None else self.max_iter
        least = _NO_GAIN if tol and self.reg_covar is None else 0
        fit = api.fit(
            X, start=start, accelerate=False, tol=least, max_iter=steps, callback=watch, **options
        )
        return fit, logliks[1:-1], has_converged() or bool(least and fit.converged)

    def _printed(self, step: Step) -> None:
        if self.verbose and step.iteration % self.verbose_interval == 0:
            detail = f"\t log-likelihood {step.loglik:.5f}" if self.verbose > 1 else ""
            print(f"  Iteration {step.iteration}{detail}")

    def _adopt(self, model: Mixture) -> None:
        super()._adopt(model)
        assert isinstance(model.family, Gaussian)
        kind = self.covariance_type
        diagonal = kind in ("diag", "spherical")
        covariances, roots = _with_factors(model, model.family, diagonal)
        arrays = covariances, roots, roots**2 if diagonal else roots @ roots.mT
        if kind == "spherical":
            used = model.family.role.used(list(range(covariances.shape[1])))[0]
            shaped = [array[:, used] for array in arrays]
        else:
            shaped = [array[0] if kind == "tied" else array for array in arrays]
        self.covariances_, self.precisions_cholesky_, self.precisions_ = map(np.array, shaped)
        self._by_precision = False
        self.means_ = model.means.copy()
        self._adopted = self._attributes()

    def _attributes(self) -> list[bytes | None]:
        names, now = ("covariances_", "precisions_cholesky_", "weights_", "means_"), vars(self)
        return [np.asarray(now[name]).tobytes() if name in now else None for name in names]

    def _model(self) -> Mixture:
        """Programs set the attributes by hand, to load a model or reorder it."""
        if "means_" not in vars(self):
            check_is_fitted(self, "means_")
        now = self._attributes()
        before = getattr(self, "_adopted", [None] * 4)
        if now != before:
            family = Gaussian(self.covariance_type, ridge=self.reg_covar or None)
            earlier: Any = self.model_.family if hasattr(self, "model_") else family
            family = following(family, earlier)
            kind = self.covariance_type if self.covariance_type in _THEIRS else "full"
            if now[:2] != before[:2]:  # where both are new, scikit-learn scores by the precisions
                self._by_precision = now[1] != before[1]
            self.model_ = _from_attributes(self, family, kind, self._by_precision)
            self._adopted = now
        return self.model_


def _as_run(fit: Fit) -> tuple[Fit, list[float], bool]:
    logliks = [step.loglik for step in fit.history][-max(fit.n_iter, 1) :]
    return fit, [loglik / fit.total_weight for loglik in logliks], fit.converged


def _with_factors(model: Mixture, family: Gaussian, diagonal: bool) -> tuple[Array, Array]:
    """Covariances that are positive definite, and upper triangles P with P Pᵀ their inverses."""
    covariances = model.sds**2 if diagonal else model.covariances.copy()
    for column, *_ in family.redundant:
        variances = covariances[:, column] if diagonal else covariances[:, column, column]
        variances += _REDUNDANT * np.where(variances > 0, variances, 1)
    if diagonal:
        return covariances, covariances**-0.5
    return covariances, spreads.whiteners(covariances[None])[0].mT


def _repeated(X: Array, sample_weight: PerRow) -> Array:
    """Rows as often as their weights say, since scikit-learn's starts take no weights."""
    if sample_weight is None:
        return X
    weights = read_weights(as_table(X), sample_weight, None)
    assert weights is not None
    rows = Rows(X, weights)
    if not rows.are_counted or rows.total_weight > _MOST_REPEATED:
        weights = weights * len(X) / rows.total_weight
    return Rows(X, weights).repeated().values


def _nearest(family: Gaussian) -> str:
    """scikit-learn's structure from which this one can start."""
    for name in _THEIRS:
        if STRUCTURES[ALIASES[name]] is family.structure:
            return name
    return "diag" if family.structure.diagonal else "full"


def _from_attributes(
    source: BaseEstimator, family: Gaussian, kind: str, by_precision: bool
) -> Mixture:
    weights, means = np.asarray(source.weights_, float), np.asarray(source.means_, float)
    flat, diagonal = kind in ("diag", "spherical"), family.structure.diagonal
    if by_precision:
        roots = np.asarray(source.precisions_cholesky_, float)
        covs = roots**-2 if flat else np.linalg.inv(roots @ roots.mT)
    else:
        covs = np.asarray(source.covariances_, float)
    if flat:
        covs = (covs.reshape(len(means), -1) * np.ones(means.shape))[..., None]
    covs = np.broadcast_to(covs, (len(means), *covs.shape[-2:]))
    if _nearest(family) != family.covariance and not family.redundant:
        if diagonal and covs.shape[2] > 1:
            covs = covs.diagonal(axis1=1, axis2=2)[..., None]
        batch = covs[None]
        [covs] = family.structure.estimate(np.array(batch), weights[None], np.array(batch))
    if not np.isfinite(covs).all():
        raise DataError("the covariances or precisions are singular")
    covs = covs[..., 0] if diagonal and covs.shape[2] == 1 else covs
    return Mixture(family, weights / weights.sum(), means=means, covariances=covs)
