"""The default fit finds the highest sound maximum."""

import _thread
import runpy
import threading

import numpy as np
import pytest
from conftest import ROOT
from naive import random_gaussians
from numpy.testing import assert_allclose

import mixfit as mf

GRID = [[7 * i, 7 * j] for i in range(4) for j in range(3)]


def gaussians(weights, means, sds):
    return mf.Mixture(mf.Gaussian(), np.divide(weights, np.sum(weights)), means=means, sds=sds)


HARD = {
    "slow overlap": (gaussians([3, 1], [0, 1.9], 1), 4000),
    "one centre": (gaussians([2, 1], [0, 0], [1, 3]), 1500),
    "clump": (gaussians([30, 1], [[0, 0], [-1, 0.5]], [1, 0.06]), 2500),
    "many unequal groups": (gaussians([9, 1, 2, 1] * 3, GRID, 1), 1200),
    "noise in large units": (gaussians([1, 1, 1], [[0, 0], [7, 0], [14, 0]], [[1, 1e5]] * 3), 500),
    "narrow and far apart": (gaussians([1, 1], [[0, 0], [1e7, 1e7]], 1), 400),
    "rare group": (gaussians([6, 4, 0.002], [[0, 0], [4, 0], [0, 11]], 1), 200_000),
    "many columns": (random_gaussians(12, 6, spread=4), 60_000),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", HARD)
def test_as_good_as_starting_from_the_truth(name, seed):
    truth, n = HARD[name]
    x = truth.sample(n, seed=seed)
    fit = mf.fit(x, k=truth.k)
    assert fit.converged and fit.loglik > truth.logpdf(x).sum()
    assert fit.loglik > mf.fit(x, start=truth).loglik - 0.01


def test_repeatable_sorted_and_accounted_for():
    x = gaussians([1, 1, 1, 1], [16, 0, 8, 24], 1).sample(600, seed=0)
    fit, other = mf.fit(x, k=3), mf.fit(x, k=3, seed=7, effort=4)
    assert fit.model == mf.fit(x, k=3).model
    assert (np.diff(fit.model.means[:, 0]) > 0).all()
    assert_allclose(fit.model.means, other.model.means, atol=1e-3)
    sound = [maximum.loglik for maximum in other.maxima if not maximum.degenerate]
    assert len(sound) > 1 and (np.diff(sound) < 0).all()
    assert sound[0] == pytest.approx(fit.loglik, abs=0.01)
    assert other.maxima[0].starts > fit.maxima[0].starts > 1


def test_large_sorted_data_with_weights_and_a_few_labels():
    truth = gaussians([1, 1, 1], [10, 0, 5], 1)
    x, labels = truth.sample(150_000, seed=0, return_labels=True)
    labels[30:], order = -1, x.argsort()
    weights = np.where(x > 7.5, 3.0, 1.0)
    model = mf.fit(x[order], k=3, labels=labels[order], sample_weight=weights[order]).model
    assert_allclose(model.means, truth.means, atol=0.1)
    assert_allclose(model.weights, [0.6, 0.2, 0.2], atol=0.01)


def test_progress_shows_on_slow_work(monkeypatch, capsys):
    monkeypatch.setattr("mixfit.em.progress._QUIET_SECONDS", 0)
    x = HARD["one centre"][0].sample(300, seed=0)
    mf.fit(x, k=2)
    assert not capsys.readouterr().err  # not a terminal
    mf.fit(x, k=2, progress=True)
    assert "steps" in capsys.readouterr().err


def test_an_interrupt_ends_a_fit_and_its_threads():
    truth = HARD["clump"][0]
    x, before = truth.sample(1_000_000, seed=0), set(threading.enumerate())
    mf.step(truth, x[:100])
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        mf.fit(x, start=truth, accelerate=False, tol=0, max_iter=20_000, n_jobs=2)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_best_known_maxima(shared):
    reference = runpy.run_path(ROOT / "benchmarks" / "cases.py")["reference"]
    cases = list(reference(shared / "reference"))
    assert cases
    for case, family in cases:
        table = mf.read_csv(shared / "reference" / case["file"])
        for seed in range(5):
            fit = mf.fit(table, family, case["k"], sample_weight=case["weight_column"], seed=seed)
            gaps = [fit.loglik - loglik for loglik in case["accepted"]]
            assert min(map(abs, gaps)) < 0.01, (case["name"], seed)
            assert fit.n_parameters == case["n_parameters"]


def test_a_sample_keeps_a_rare_label():
    x, labels = np.random.default_rng(0).normal(size=200_000), np.arange(200_000) < 10
    assert mf.fit(x, labels=labels * 1).model.means[1, 0] == pytest.approx(x[:10].mean())


def test_many_components():
    truth = mf.Mixture(
        mf.Gaussian("diag"), means=np.random.default_rng(0).normal(size=(80, 12)) * 3, sds=1
    )
    x = truth.sample(12_000, seed=0)
    assert mf.fit(x, truth.family, 80).loglik > mf.fit(x, start=truth).loglik - 0.01


@pytest.mark.parametrize("seed", range(4))
def test_with_few_rows_a_column_chance_does_not_divide_them(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=300)
    x = rng.normal(size=(300, 30)) + groups[:, None] * 4.5 / np.sqrt(30)
    agreement = (mf.fit(x, k=2).model.predict(x) == groups).mean()
    assert agreement > 0.93  # the highest maximum has about 0.6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("structure", "d"), [("diag", 100), ("full", 25), ("tied", 40)])
def test_one_telling_column_among_many(structure, d, seed):
    rng = np.random.default_rng(seed)
    groups, x = rng.random(400) < 0.3, rng.normal(size=(400, d))
    x[:, 7] += 4.5 * groups
    found = mf.fit(x, mf.Gaussian(structure), 2).model.predict(x)
    assert max((found == groups).mean(), (found != groups).mean()) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_one_telling_direction_among_wider_ones(seed):
    rng = np.random.default_rng(seed)
    groups, x = rng.random(1500) < 0.5, rng.normal(size=(1500, 24))
    x[:, 0] += 5 * groups
    x = x @ rng.normal(size=(24, 24))
    found = mf.fit(x, mf.Gaussian("tied"), 2).model.predict(x)
    assert max((found == groups).mean(), (found != groups).mean()) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_more_classes_than_there_are(seed):
    rng = np.random.default_rng(seed)
    truth = mf.Mixture(mf.Bernoulli(), [0.6, 0.3, 0.1], probabilities=rng.beta(0.7, 1, (3, 6)))
    patterns, counts = np.unique(truth.sample(2000, seed=seed), axis=0, return_counts=True)
    # Textbook EM from many random starts at once.
    weights, chances = np.full((60, 5, 1), 0.2), rng.uniform(0.1, 0.9, (60, 5, 6))
    for _ in range(1500):
        chances = chances.clip(1e-12, 1 - 1e-12)
        joint = weights * np.exp(
            np.log(chances) @ patterns.T + np.log1p(-chances) @ (1 - patterns.T)
        )
        shares = joint / joint.sum(axis=1, keepdims=True) * counts
        weights = shares.sum(axis=2, keepdims=True) / 2000
        chances = shares @ patterns / weights / 2000
    best = (np.log(joint.sum(axis=1)) @ counts).max()
    assert mf.fit(patterns, mf.Bernoulli(), 5, sample_weight=counts).loglik > best - 0.05
