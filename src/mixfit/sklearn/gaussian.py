"""A stand-in for scikit-learn's GaussianMixture."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import api
from ..arrays import Array
from ..errors import DataError
from ..families import Gaussian
from ..families.gaussian.structures import ALIASES, STRUCTURES
from ..history import Step
from ..mixture import Mixture
from ..reading import read_inputs
from ..result import Fit
from .base import Density, numbers, seed_of

_THEIRS = "full", "tied", "diag", "spherical"
_STARTS = "init_params", "weights_init", "means_init", "precisions_init"
_MOST_STEPS, _STARTS_A_SEARCH = 10_000, 10


class GaussianMixture(Density):
    """scikit-learn's estimator with mixfit behind it.

    Arguments that are given keep scikit-learn's meaning. Those left as None get mixfit's defaults:
    a search for the best maximum, a fit that runs to convergence, and no ridge. It also takes
    missing values, `sample_weight`, `partial_fit`, and mclust's codes as `covariance_type`.

    Attributes:
        model_: The fitted `mixfit.Mixture`. The others are scikit-learn's.
    """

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
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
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

    def _read(self, X: Any, reset: bool = False, least: int = 1) -> Array:
        return numbers(self, X, reset, least)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        warm = self._model() if self.warm_start and hasattr(self, "converged_") else None
        X = self._read(X, reset=not warm, least=2)
        family = Gaussian(self.covariance_type, ridge=self.reg_covar or None)
        options = {"sample_weight": sample_weight, "n_jobs": self.n_jobs, "progress": False}
        if warm:
            starts: Any = [warm.using(family)]
        elif any(getattr(self, name) is not None for name in _STARTS):
            starts = self._their_starts(X, family)
        else:
            effort = max(1, (self.n_init or 1) / _STARTS_A_SEARCH)
            searched = api.fit(
                X,
                family,
                self.n_components,
                effort=effort,
                seed=seed_of(self.random_state),
                **options,
            )
            starts = [searched.model] * self._steps_as_theirs
        runs = [
            self._run(X, start, options, self.lower_bound_ if warm else -np.inf) for start in starts
        ]
        fit, bounds, self.converged_ = (
            max(runs, key=lambda run: run[1][-1:]) if runs else _as_run(searched)
        )
        self._adopt(fit.model)
        self.lower_bounds_, self.n_iter_ = bounds, len(bounds)
        self.lower_bound_: float = bounds[-1] if bounds else -np.inf
        self.n_samples_seen_, self._online = fit.total_weight, None
        if not self.converged_ and self.max_iter != 0:
            warnings.warn(
                "The fit did not converge: raise max_iter or tol.", ConvergenceWarning, stacklevel=2
            )
        return self

    @property
    def _steps_as_theirs(self) -> bool:
        """With a limit, a tolerance or a ridge, the steps and their stopping rule are theirs."""
        return self.tol is not None or self.max_iter is not None or bool(self.reg_covar)

    def _their_starts(self, X: Array, family: Gaussian) -> Iterator[Mixture]:
        """scikit-learn makes them itself, so that the same seed gives the same ones."""
        kind = _nearest(family)
        given = {
            name: getattr(self, name)
            for name in (*_STARTS, "reg_covar")
            if getattr(self, name) is not None
        }
        state = check_random_state(self.random_state or 0)
        X = np.where(np.isnan(X), np.nanmean(X, axis=0), X) if np.isnan(X.min()) else X
        for _ in range(self.n_init or 1):
            theirs = mixture.GaussianMixture(
                self.n_components, covariance_type=kind, max_iter=0, random_state=state, **given
            )
            theirs.covariances_ = None  # given precisions and no step, it would lack this
            yield _from_attributes(theirs.fit(X), family, kind, by_precision=True)

    def _run(
        self, X: Array, start: Mixture, options: dict[str, Any], before: float
    ) -> tuple[Fit, list[float], bool]:
        if not self._steps_as_theirs:
            return _as_run(api.fit(X, start=start, callback=self._printed, **options))
        mass = read_inputs(X, None, None, options["sample_weight"], None, start).rows.total_weight
        bounds = [before]
        tol = 1e-6 / mass if self.tol is None else self.tol

        def settled() -> bool:  # they judge the step before the one that they return
            return len(bounds) > 2 and abs(bounds[-2] - bounds[-3]) < tol

        def watch(step: Step) -> None:
            bounds.append(step.loglik / mass)
            self._printed(step)
            if settled():
                raise StopIteration

        most = (
            _MOST_STEPS if tol else mixture.GaussianMixture().max_iter
        )  # no step meets a tol of 0
        steps = most if self.max_iter is None else self.max_iter
        fit = api.fit(
            X, start=start, accelerate=False, tol=0, max_iter=steps, callback=watch, **options
        )
        return fit, bounds[1:-1], settled()

    def _printed(self, step: Step) -> None:
        if self.verbose and step.iteration % self.verbose_interval == 0:
            print(
                f"  Iteration {step.iteration}"
                + f"\t log-likelihood {step.loglik:.5f}" * (self.verbose > 1)
            )

    def _adopt(self, model: Mixture) -> None:
        super()._adopt(model)
        assert isinstance(model.family, Gaussian)
        roots = model.family.precision_roots(model.parameters)
        kind = self.covariance_type
        matrices = kind not in ("diag", "spherical")
        if matrices:
            own = model.covariances, roots, roots @ roots.mT
        else:
            own = model.sds**2, roots, roots**2
        shaped = (a[0] if kind == "tied" else a[:, 0] if kind == "spherical" else a for a in own)
        self.covariances_, self.precisions_cholesky_, self.precisions_ = map(np.array, shaped)
        self.means_ = model.means.copy()
        self._adopted = self._attributes()

    def _attributes(self) -> list[bytes | None]:
        names = "covariances_", "precisions_cholesky_", "weights_", "means_"
        return [
            np.asarray(vars(self)[name]).tobytes() if name in vars(self) else None for name in names
        ]

    def _model(self) -> Mixture:
        """Programs set the attributes by hand, to load a model or reorder it."""
        if "means_" not in vars(self):
            check_is_fitted(self, "means_")
        now = self._attributes()
        before = getattr(self, "_adopted", [None] * 4)
        if now != before:
            family = Gaussian(self.covariance_type, ridge=self.reg_covar or None)
            earlier: Any = self.model_.family if hasattr(self, "model_") else family
            family = family.following(earlier)
            kind = self.covariance_type if self.covariance_type in _THEIRS else "full"
            self.model_ = _from_attributes(
                self, family, kind, now[0] == before[0] and now[1] != before[1]
            )
            self._adopted = now
        return self.model_


def _as_run(fit: Fit) -> tuple[Fit, list[float], bool]:
    logliks = [step.loglik for step in fit.history][-max(fit.n_iter, 1) :]
    return fit, [loglik / fit.total_weight for loglik in logliks], fit.converged


def _nearest(family: Gaussian) -> str:
    """scikit-learn's structure from which this one can start."""
    for name in _THEIRS:
        if STRUCTURES[ALIASES[name]] is family.structure:
            return name
    return "diag" if family.structure.diagonal else "full"


def _from_attributes(source: Any, family: Gaussian, kind: str, by_precision: bool) -> Mixture:
    weights = np.asarray(source.weights_, float)
    means = np.asarray(source.means_, float)
    if by_precision:
        roots = np.asarray(source.precisions_cholesky_, float)
        own = roots**-2 if kind in ("diag", "spherical") else np.linalg.inv(roots @ roots.mT)
    else:
        own = np.asarray(source.covariances_, float)
    if kind in ("diag", "spherical"):
        own = (own.reshape(len(means), -1) * np.ones(means.shape))[..., None]
    own = np.broadcast_to(own, (len(means), *own.shape[-2:]))
    if _nearest(family) != family.covariance and not family.redundant:
        own = (
            own.diagonal(axis1=1, axis2=2)[..., None]
            if family.structure.diagonal and own.shape[2] > 1
            else own
        )
        [own] = family.structure.estimate(np.array(own[None]), weights[None], np.array(own[None]))
    if not np.isfinite(own).all():
        raise DataError("the covariances or precisions are singular")
    return Mixture(
        family,
        weights / weights.sum(),
        means=means,
        covariances=own[..., 0] if family.structure.diagonal and own.shape[2] == 1 else own,
    )
