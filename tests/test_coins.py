"""Do and Batzoglou's two coins."""

import numpy as np
import pandas as pd
import pytest
from naive import assert_same_model, responsibilities
from numpy.testing import assert_allclose

import mixfit as mf

HEADS = np.array([5, 9, 8, 4, 7])
START = mf.Mixture(mf.Binomial(trials=10), weights=[0.5, 0.5], probabilities=[0.6, 0.5])


@pytest.mark.parametrize("labels", [list("BAABA"), [1, 0, 0, 1, 0], [2, 1, 1, 2, 1]])
def test_known_coins(labels):
    assert_allclose(mf.fit(HEADS, START.family, labels=labels).model.probabilities, [0.8, 0.45])


def test_first_step():
    shares = START.predict_proba(HEADS)
    assert_allclose(shares[:, 0], [0.449, 0.805, 0.733, 0.352, 0.647], atol=5e-4)
    expected = np.array([HEADS, 10 - HEADS]) @ shares
    assert_allclose(expected, [[21.297, 11.703], [8.572, 8.428]], atol=5e-4)
    assert_allclose(mf.step(START, HEADS).probabilities, [0.713012, 0.581339], atol=5e-7)


def test_ten_steps():
    fit = mf.fit(HEADS, start=START, fixed=["weights"], accelerate=False, tol=0, max_iter=10)
    assert_allclose(fit.model.probabilities, [0.796744, 0.519659], atol=5e-7)
    assert fit.loglik == pytest.approx(-9.796925, abs=5e-7)
    assert (fit.n_iter, len(fit.history), fit.n_parameters) == (10, 11, 2)
    assert fit.model.weights.tolist() == [0.5, 0.5]


def test_free_weights():
    model = mf.fit(HEADS, start=START).model
    assert_allclose(
        [*model.probabilities, model.weights[0]], [0.79337, 0.51392, 0.52275], atol=5e-6
    )


@pytest.mark.parametrize("trials", [None, 10])
def test_raw_tosses_equal_counts(trials):
    tosses = np.arange(10) < HEADS[:, None]
    fit, counted = mf.fit(tosses, mf.Binomial(trials), start=START), mf.fit(HEADS, start=START)
    assert_same_model(fit.model, counted.model)
    assert fit.loglik == counted.loglik


def test_trials_that_differ_by_row():
    trials = np.array([10, 12, 8, 20, 9])
    shares = responsibilities(START.using(trials=trials), HEADS)
    ragged = [[1] * h + [0] * (t - h) for h, t in zip(HEADS, trials, strict=True)]
    frame = pd.DataFrame({"heads": HEADS, "n": trials})
    for data, given in (HEADS, trials), (frame, "n"), (ragged, None):
        stepped = mf.step(START.using(trials=given), data)
        assert_allclose(stepped.probabilities, HEADS @ shares / (trials @ shares), rtol=1e-13)


def test_huge_numbers_of_trials():
    truth = mf.Mixture(mf.Binomial(10**9), [0.4, 0.6], probabilities=[0.1, 0.1001])
    model = mf.fit(truth.sample(2000, seed=0), truth.family, k=2).model
    assert_allclose(model.probabilities, truth.probabilities, atol=2e-6)


def test_coins_that_always_or_never_show_heads():
    fit = mf.fit([0, 0, 0, 10], mf.Binomial(10), k=2)
    assert_allclose(fit.model.probabilities, [0, 1], atol=1e-12)
    assert fit.loglik == pytest.approx(3 * np.log(0.75) + np.log(0.25))
