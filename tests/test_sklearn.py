import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import CASES
from naive import STRUCTURES, random_gaussians
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixfit as mf
from mixfit.families.elliptical import CODES
from mixfit.sklearn import GaussianMixture, MixtureClassifier, MixtureModel

X, Y = random_gaussians(3, 3, spread=6).sample(600, seed=0, return_labels=True)
ATTRIBUTES = "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@parametrize_with_checks(
    [
        GaussianMixture(),
        GaussianMixture(2, covariance_type="diag"),
        MixtureModel(),
        MixtureClassifier(),
    ],
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize(
    "given",
    [
        {"init_params": "kmeans", "tol": 1e-3, "reg_covar": 1e-6},
        {"init_params": "random_from_data", "n_init": 3, "tol": 1e-5, "reg_covar": 0.1},
        {
            "means_init": X[:3],
            "weights_init": [0.2, 0.3, 0.5],
            "max_iter": 4,
            "tol": 0,
            "reg_covar": 0,
        },
        {"init_params": "random", "max_iter": 0, "reg_covar": 0.5},
    ],
)
def test_arguments_that_are_given_mean_what_they_do_in_scikit_learn(kind, given):
    options = {"covariance_type": kind, "random_state": 3, **given}
    ours, theirs = (own(3, **options).fit(X) for own in (GaussianMixture, mixture.GaussianMixture))
    assert_allclose(
        ours.lower_bounds_[1:], theirs.lower_bounds_[1:]
    )  # their first weights may not add to 1
    for name in *ATTRIBUTES, "lower_bound_", "n_iter_", "converged_":
        assert_allclose(
            getattr(ours, name),
            getattr(theirs, name),
            1e-7,
            1e-10,
            err_msg=name,
            strict=name in ATTRIBUTES,
        )
    for method in "predict", "predict_proba", "score_samples", "score", "bic", "aic":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-7, 1e-10)
    assert [part.shape for part in ours.sample(7)] == [(7, 3), (7,)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_warm_start_goes_on_as_theirs_does():
    options = {
        "warm_start": True,
        "max_iter": 1,
        "tol": 1e-3,
        "init_params": "random_from_data",
        "reg_covar": 0.01,
        "random_state": 0,
    }
    ours, theirs = GaussianMixture(3, **options), mixture.GaussianMixture(3, **options)
    for _ in range(40):
        assert ours.fit(X).converged_ == theirs.fit(X).converged_
    assert_allclose(ours.means_, theirs.means_)
    assert ours.converged_


@pytest.mark.parametrize("kind", [*STRUCTURES, *CODES])
def test_the_defaults_are_mixfits_in_every_structure(kind):
    x, weights = np.where(np.eye(600, 3), np.nan, X), np.arange(600) % 3
    ours = GaussianMixture(3, covariance_type=kind).fit(x, sample_weight=weights)
    assert ours.model_ == mf.fit(x, mf.Gaussian(kind), 3, sample_weight=weights).model
    assert ours.lower_bound_ == pytest.approx(ours.score(x, sample_weight=weights))
    if kind in CODES:
        assert_allclose(ours.precisions_ @ ours.covariances_, [np.eye(3)] * 3, atol=1e-10)
        assert GaussianMixture(3, covariance_type=kind, init_params="kmeans").fit(x).converged_


@pytest.mark.parametrize("kind", STRUCTURES)
def test_attributes_can_be_set_by_hand(kind):
    fitted, blank = (
        GaussianMixture(3, covariance_type=kind).fit(X),
        GaussianMixture(3, covariance_type=kind),
    )
    for name in "weights_", "means_", "precisions_cholesky_":
        setattr(blank, name, getattr(fitted, name))
    before = fitted.score_samples(X)
    assert_allclose(blank.score_samples(X), before)
    fitted.means_ += 1
    assert_allclose(fitted.score_samples(X + 1), before)
    fitted.precisions_cholesky_ = 2 * fitted.precisions_cholesky_
    narrower = fitted.score_samples(X + 1)
    fitted.means_ -= 1
    assert_allclose(fitted.score_samples(X), narrower)
    assert narrower.mean() < before.mean() - 1


def test_partial_fit_reaches_the_batch_fit():
    x = random_gaussians(3, 3, spread=6).sample(40_000, seed=1)
    online = GaussianMixture(3)
    for batch in np.split(x, 100):
        online.partial_fit(batch)
    assert online.n_samples_seen_ == 40_000
    assert online.score(x) == pytest.approx(GaussianMixture(3).fit(x).score(x), abs=0.005)


def test_any_family_with_k_selected():
    table = CASES["product"].table(600, gaps=0.05)[list("abcd")]
    estimator = MixtureModel({"d": mf.NegativeBinomial()}, range(1, 4)).fit(table)
    assert estimator.n_components_ == 2 and list(estimator.sample(3)[0]) == list("abcd")
    assert_array_equal(clone(estimator).fit_predict(table), estimator.model_.predict(table))


@pytest.mark.filterwarnings("ignore:Component . holds no rows")
def test_the_classifier():
    ours, theirs = MixtureClassifier().fit(X, Y), QuadraticDiscriminantAnalysis().fit(X, Y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)
    classes = np.where(Y == 1, "middle", "outer")
    chosen = MixtureClassifier(mf.Gaussian(), range(1, 4)).fit(X, classes)
    assert [model.k for model in chosen.models_] == [1, 2]
    flat = np.column_stack([X, (Y != 0) * X[:, 0] ** 2])
    for k in 1, 2:
        assert MixtureClassifier(n_components=k).fit(flat, Y).score(flat, Y) >= ours.score(X, Y)


def test_a_tied_classifier_is_the_linear_discriminant():
    ours = MixtureClassifier(mf.Gaussian("tied")).fit(X, Y)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)


def test_subclasses_share_a_tied_covariance_too():
    x, groups = random_gaussians(2, 4, "tied", spread=3).sample(2000, seed=0, return_labels=True)
    models = MixtureClassifier(mf.Gaussian("tied"), 2).fit(x, groups % 2).models_
    assert_allclose(models[0].covariances, models[1].covariances)
    within = np.mean([np.cov(x[groups == group].T) for group in range(4)], axis=0)
    assert_allclose(models[0].covariances[0], within, atol=0.15 * within.max())


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@pytest.mark.parametrize("kind", STRUCTURES)
def test_redundant_columns_leave_the_covariances_positive_definite(kind):
    x = np.c_[np.zeros(600), X, X.sum(axis=1)]
    ours, theirs = (
        own(3, covariance_type=kind) for own in (GaussianMixture, mixture.GaussianMixture)
    )
    ours.fit(x)
    if kind in ("full", "tied"):
        assert np.isfinite(np.linalg.cholesky(ours.covariances_)).all()
    else:
        assert (ours.covariances_ > 0).all()
    vars(theirs).update({name: getattr(ours, name) for name in ATTRIBUTES})
    assert (theirs.predict(x) == ours.predict(x)).mean() > 0.99


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@pytest.mark.parametrize("given", [{}, {"reg_covar": 1e-6}, {"max_iter": 300}, {"tol": 0.01}])
def test_usual_arguments_do_not_bring_back_a_collapse(given):
    x, digits = (part[:900] for part in load_digits(return_X_y=True))
    assert adjusted_rand_score(digits, GaussianMixture(10, **given).fit_predict(x)) > 0.5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("hurry", [{"tol": 0.1}, {"tol": 1e-3, "max_iter": 2}])
def test_a_caller_in_a_hurry_gets_their_start_and_it_heeds_weights(hurry):
    options, repeats = {"reg_covar": 1e-6, "random_state": 1, **hurry}, (Y != 0) * (1 + Y)
    ours = GaussianMixture(4, **options).fit(X, sample_weight=repeats)
    theirs = mixture.GaussianMixture(4, **options).fit(X.repeat(repeats, axis=0))
    assert_allclose(ours.means_, theirs.means_)


@pytest.mark.filterwarnings("ignore")
def test_with_a_ridge_a_constant_is_fitted():
    ours = GaussianMixture(2, reg_covar=0.01).fit(np.ones((20, 2)))
    assert ours.score([[1, 1]]) == pytest.approx(-np.log(2 * np.pi * 0.01))


def test_in_a_pipeline_and_a_parallel_search():
    grid = {
        "gaussianmixture__n_components": [1, 3],
        "gaussianmixture__covariance_type": ["full", "VVI"],
    }
    search = GridSearchCV(
        make_pipeline(StandardScaler(), GaussianMixture()), grid, cv=2, n_jobs=2
    ).fit(X)
    assert list(search.best_params_.values()) == ["full", 3]
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def lower_bound(_):
    return GaussianMixture(3).fit(np.tile(X, (100, 1))).lower_bound_


@pytest.mark.filterwarnings("ignore:.*fork")
def test_from_several_threads_and_after_a_fork():
    wanted = lower_bound(0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lower_bound, range(4))) == {wanted}
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(lower_bound, [0]).get(60) == wanted


def test_the_core_imports_neither_scikit_learn_nor_dask():
    code = "import sys, mixfit; mixfit.fit([1, 2, 4, 7], k=1).summary(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "dask"} & set(loaded)


def test_given_precisions_are_the_start():
    given = {"precisions_init": [np.eye(3)] * 3, "tol": 1e-3, "reg_covar": 1e-6, "random_state": 0}
    ours, theirs = (kind(3, **given).fit(X) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-8)
