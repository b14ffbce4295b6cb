"""What every family must do."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from naive import STRUCTURES, assert_same_model, log_joint, random_gaussians, responsibilities
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import mixfit as mf
from mixfit.data.rows import Rows
from mixfit.data.sources import as_table
from mixfit.em.problem import Problem
from mixfit.passes import open_pass

MODELS = {name: random_gaussians(3, 3, name, seed=2, spread=4) for name in STRUCTURES} | {
    "one column": mf.Mixture(mf.Gaussian(), [0.3, 0.7], means=[0, 6], sds=[1, 6]),
    "binomial": mf.Mixture(mf.Binomial(20), [0.2, 0.5, 0.3], probabilities=[0.1, 0.4, 0.8]),
}


@pytest.fixture(params=MODELS)
def truth(request):
    return MODELS[request.param]


def test_predictions_agree_with_scipy(truth):
    x = truth.sample(333, seed=0)
    joint = log_joint(truth, x)
    assert_allclose(truth.logpdf(x), logsumexp(joint, axis=1), rtol=1e-12)
    assert_allclose(truth.pdf(x), np.exp(joint).sum(axis=1), rtol=1e-12)
    assert_allclose(truth.predict_proba(x), responsibilities(truth, x), atol=1e-13)
    assert_array_equal(truth.predict(x), joint.argmax(axis=1))


def test_weights_equal_repeats(truth):
    x, repeats = truth.sample(200, seed=0), np.random.default_rng(1).integers(0, 4, 200)
    plain = {"start": truth, "accelerate": False, "tol": 0, "max_iter": 5}
    weighted = mf.fit(x, sample_weight=repeats, **plain)
    repeated = mf.fit(np.repeat(x, repeats, axis=0), **plain)
    assert_same_model(weighted.model, repeated.model)
    assert (weighted.bic, weighted.icl) == pytest.approx((repeated.bic, repeated.icl))


def test_threads_never_change_a_result(truth):
    x = truth.sample(400_000, seed=0)
    first, *others = (mf.fit(x, start=truth, tol=0, max_iter=4, n_jobs=n) for n in (1, 2, 5))
    assert all(fit.model == first.model and fit.loglik == first.loglik for fit in others)
    assert_array_equal(truth.logpdf(x, n_jobs=1), truth.logpdf(x, n_jobs=3))
    assert first.loglik == pytest.approx(first.model.logpdf(x).sum(), rel=1e-13)


@pytest.mark.parametrize("accelerate", [False, True])
def test_no_step_falls_and_the_truth_is_beaten(truth, accelerate):
    x = truth.sample(1500, seed=3)
    fit = mf.fit(x, truth.family, truth.k, accelerate=accelerate)
    logliks = [step.loglik for step in fit.history]
    assert np.diff(logliks).min() > -1e-9
    assert_allclose(logliks, [step.model.logpdf(x).sum() for step in fit.history], rtol=1e-12)
    assert fit.converged and fit.loglik > truth.logpdf(x).sum()


def test_a_large_sample_gives_back_the_truth(truth):
    x, labels = truth.sample(100_000, seed=4, return_labels=True)
    assert_same_model(mf.fit(x, truth.family, labels=labels).model, truth, 0.04)
    assert_same_model(mf.fit(x, start=truth).model, truth, 0.06)


def test_score_agrees_with_finite_differences(truth):
    family, here = truth.family, truth.parameters
    x = truth.sample(100, seed=0)
    there = mf.step(truth, x).parameters  # a direction that respects the structure
    with open_pass(family, Rows(family.read(as_table(x))[0])) as passes:
        score = Problem(passes, {}).score(here, passes.sweep(here), there)
        for name, gradient in score.items():
            move = 1e-5 * (there[name] - here[name])
            up, down = (
                family.settle(deepcopy(here) | {name: here[name] + s * move}) for s in (1, -1)
            )
            rise = passes.sweep(up).loglik[0] - passes.sweep(down).loglik[0]
            assert rise / 2 == pytest.approx(gradient.ravel() @ move.ravel(), rel=1e-5)


def test_files_and_pickles_keep_every_bit(truth, tmp_path):
    x = truth.sample(500, seed=0)
    fit = mf.fit(x, start=truth)
    fit.model.save(tmp_path / "model.json")
    copies = mf.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit)).model
    for copy in copies:
        assert copy == fit.model != truth
        assert_same_model(copy, fit.model, tolerance=0)
        assert_array_equal(copy.logpdf(x), fit.model.logpdf(x))


def test_each_parameter_can_be_fixed(truth):
    x = truth.sample(500, seed=0)
    free = mf.fit(x, start=truth)
    for name in "weights", *truth.family.attributes:
        fit = mf.fit(x, start=truth, fixed=[name])
        assert_array_equal(getattr(fit.model, name), getattr(truth, name))
        assert truth.logpdf(x).sum() < fit.loglik < free.loglik
        assert fit.n_parameters < free.n_parameters


def test_a_model_cannot_be_changed(truth):
    with pytest.raises(AttributeError):
        truth.weights = [1]
    for name in "weights", *truth.family.attributes:
        with pytest.raises(ValueError, match="read-only"):
            getattr(truth, name)[0] = 0
