"""The driver: stopping, fixed parameters, labels, history and callbacks."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from naive import assert_same_model, random_gaussians, responsibilities
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import mixfit as mf

TRUTH = mf.Mixture(mf.Gaussian(), [0.3, 0.7], means=[0, 6], sds=[1, 6])
START = mf.Mixture(mf.Gaussian(), [0.5, 0.5], means=[5, 6], sds=[10, 10])
X, LABELS = TRUTH.sample(1000, seed=1, return_labels=True)


def direct_maximum(x, unpack, guess):
    def loss(theta):
        weights, means, sds = unpack(theta)
        return -np.log(stats.norm.pdf(x[:, None], means, sds) @ weights).sum()

    options = {"xatol": 1e-8, "fatol": 1e-10, "maxfev": 20_000}
    return -optimize.minimize(loss, guess, method="Nelder-Mead", options=options).fun


def test_plain_fitting_is_repeated_steps():
    fit, model = mf.fit(X, start=START, accelerate=False, tol=0, max_iter=50), START
    for index, step in enumerate(fit.history):
        assert (step.iteration, step.model) == (index, model)
        model = mf.step(model, X)
    assert (fit.n_iter, len(fit.history)) == (50, 51)


@pytest.mark.parametrize(
    "options", [{"k": 2}, {"start": START}, {"start": START, "accelerate": False}]
)
def test_the_maximum_is_reached(options):
    best = direct_maximum(X, lambda t: ([t[0], 1 - t[0]], t[1:3], t[3:]), [0.3, 0, 6, 1, 6])
    assert mf.fit(X, **options).loglik == pytest.approx(best, abs=1e-4)


def test_slow_problems_are_finished_and_acceleration_pays():
    truth = mf.Mixture(mf.Gaussian(), [0.8, 0.2], means=[0, 1.8], sds=1)
    x = truth.sample(5000, seed=0)
    best = direct_maximum(x, lambda t: ([t[0], 1 - t[0]], t[1:3], t[3:]), [0.8, 0, 1.8, 1, 1])
    fast, slow = (mf.fit(x, start=truth, accelerate=flag) for flag in (True, False))
    assert (fast.loglik, slow.loglik) == pytest.approx((best, best), abs=1e-4)
    assert fast.n_iter < slow.n_iter / 10


def test_fixing_by_component():
    truth = mf.Mixture(mf.Gaussian(), [0.2, 0.3, 0.5], means=[0, 3, 8], sds=[1, 1, 2])
    x = truth.sample(800, seed=0)
    fit = mf.fit(x, start=truth, fixed={"weights": [0], "means": [1, 2], "sds": 1})
    model = fit.model
    assert [model.weights[0], *model.means[1:, 0], model.sds[1, 0]] == [0.2, 3, 8, 1]
    best = direct_maximum(
        x, lambda t: ([0.2, t[0], 0.8 - t[0]], [t[1], 3, 8], [t[2], 1, t[3]]), [0.3, 0, 1, 2]
    )
    assert (fit.loglik, fit.n_parameters) == (pytest.approx(best, abs=1e-5), 4)


def test_tiny_weights_do_not_stop_a_fit_early():
    scaled = mf.fit(X, start=START, sample_weight=np.full(1000, 1e-12))
    assert_same_model(scaled.model, mf.fit(X, start=START).model, 1e-4)


def test_a_few_labels_name_and_order_the_components():
    names = np.array(["narrow", "broad"], object)[LABELS]
    names[30:] = None
    model = mf.fit(X, labels=names).model
    assert model.names == ("broad", "narrow")
    assert_allclose(model.sds[:, 0], [6, 1], rtol=0.1)


def test_criteria():
    fit = mf.fit(X, k=2)
    assert (fit.aic, fit.bic) == pytest.approx(
        (10 - 2 * fit.loglik, 5 * np.log(1000) - 2 * fit.loglik)
    )
    surest = responsibilities(fit.model, X).max(axis=1)
    assert fit.icl == pytest.approx(fit.bic - 2 * np.log(surest).sum())


def test_callback_sees_the_history_and_can_stop():
    seen = []
    assert list(mf.fit(X, k=2, callback=seen.append).history) == seen

    def stop_at_three(step):
        if step.iteration == 3:
            raise StopIteration

    fit = mf.fit(X, start=START, callback=stop_at_three)
    assert (fit.n_iter, fit.converged) == (3, False)


def test_long_histories_are_thinned():
    fit = mf.fit(X, start=START, accelerate=False, tol=0, max_iter=5001)
    steps = [step.iteration for step in fit.history]
    assert steps == [*range(0, 5001, 4), 5001]


def test_running_out_of_steps_is_said():
    with pytest.warns(mf.FitWarning, match="not converged after 3 steps") as caught:
        fit = mf.fit(X, start=START, max_iter=3)
    assert not fit.converged and fit.warnings == [str(caught[0].message)]


def test_a_component_with_no_rows_is_kept_and_named():
    start = mf.Mixture(mf.Gaussian(), means=[0, 1e4], sds=[5, 1])
    with pytest.warns(mf.FitWarning, match="Component 1 holds no rows"):
        model = mf.fit(X, start=start).model
    assert model.weights.tolist() == [1, 0] and model.means[1, 0] == 1e4


@pytest.mark.parametrize("spike", [0.0, 3.7])
def test_a_collapse_is_flagged_and_can_be_saved(spike, tmp_path):
    x, start = np.r_[X + 40, [spike] * 200], mf.Mixture(mf.Gaussian(), means=[spike, 40], sds=3)
    with pytest.warns(mf.FitWarning, match=r"Component 0 \(200 rows\) is a spike"):
        fit = mf.fit(x, start=start)
    assert fit.degenerate and np.isfinite(fit.loglik)
    fit.model.save(tmp_path / "model.json")
    assert_array_equal(mf.load(tmp_path / "model.json").logpdf(x), fit.model.logpdf(x))


def test_memory_does_not_grow_with_the_rows():
    model = random_gaussians(4, 10)
    x = model.sample(3_000_000, seed=0).astype(np.float32)
    mf.step(model, x[:999])
    tracemalloc.start()
    mf.fit(x, start=model, tol=0, max_iter=2, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


def large_loglik(_=None):
    return mf.fit(TRUTH.sample(600_000, seed=0), start=TRUTH, n_jobs=2).loglik


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_fits_in_threads_and_after_a_fork():
    wanted = large_loglik()
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(large_loglik, range(3))) == {wanted}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_loglik).get(timeout=60) == wanted
