"""The 14 covariance structures."""

import json

import numpy as np
import pytest
from naive import assert_same_model, random_gaussians
from numpy import linalg
from numpy.testing import assert_allclose
from scipy import optimize

import mixfit as mf
from mixfit.families.elliptical import CODES

X, LABELS = random_gaussians(3, 3, seed=5, spread=5).sample(400, seed=0, return_labels=True)


def covariances_from(code, theta):
    """Three covariances in three columns, built as volume × rotation × shape × rotationᵀ."""
    theta, parts = iter(theta), []
    for letter, size in zip(code, (1, 2, 3), strict=True):
        rows = [[next(theta) for _ in range(size)] for _ in range({"I": 0, "E": 1, "V": 3}[letter])]
        parts.append(np.broadcast_to(rows or np.zeros(size), (3, size)))
    assert next(theta, None) is None
    for [volume], shape, (a, b, c) in zip(*parts, strict=True):
        skew = np.array([[0, a, b], [-a, 0, c], [-b, -c, 0]])
        rotation = linalg.solve(np.eye(3) - skew, np.eye(3) + skew)  # Cayley's transform
        yield rotation * np.exp(volume + np.r_[shape, -shape.sum()]) @ rotation.T


@pytest.mark.parametrize("code", CODES)
def test_m_step_agrees_with_direct_optimisation(code):
    fit = mf.fit(X, mf.Gaussian(code), labels=LABELS)
    own = [np.cov(X[c == LABELS].T, bias=True) for c in range(3)]

    def loss(covariances):
        terms = zip(np.bincount(LABELS), own, covariances, strict=True)
        return sum(n * (np.log(linalg.det(c)) + np.trace(linalg.solve(c, s))) for n, s, c in terms)

    free = fit.n_parameters - 2 - 9  # building the covariances fails with any other number
    guesses = np.random.default_rng(0).normal(size=(3, free)) / 3
    best = min(optimize.minimize(lambda t: loss(covariances_from(code, t)), g).fun for g in guesses)
    assert loss(fit.model.covariances) == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("code", CODES)
def test_acceleration_keeps_the_structure_and_the_maximum(code, tmp_path):
    start = mf.Mixture(
        mf.Gaussian(code), means=[X[c == LABELS][:5].mean(axis=0) for c in range(3)], sds=2
    )
    start = mf.fit(X, start=start, accelerate=False, tol=0, max_iter=1).model
    fast, plain = mf.fit(X, start=start), mf.fit(X, start=start, accelerate=False, tol=1e-7)
    assert fast.loglik == pytest.approx(plain.loglik, abs=1e-4)
    for step in fast.history:
        step.model.save(tmp_path / "model.json")
        assert mf.load(tmp_path / "model.json") == step.model  # loading checks the structure


@pytest.mark.parametrize("code", CODES)
def test_a_fit_follows_the_changes_of_units_that_its_structure_allows(code):
    each_column = code[1] != "I" and code not in ("EVE", "VVE", "EEV", "VEV")
    scale = np.array([1e-6, 3, 1e5]) if each_column else np.full(3, 1e-6)
    shift = scale * [1e6, 0, -40]
    base, moved = (mf.fit(x, mf.Gaussian(code), 3) for x in (X, X * scale + shift))
    assert moved.loglik == pytest.approx(base.loglik - len(X) * np.log(scale).sum(), abs=1e-4)
    assert_allclose((moved.model.means - shift) / scale, base.model.means, atol=1e-3)
    assert_allclose(moved.model.sds / scale, base.model.sds, rtol=1e-3)


@pytest.mark.parametrize("code", CODES)
def test_integer_weights_equal_repeated_rows(code):
    repeats, family = np.random.default_rng(0).integers(0, 4, len(X)), mf.Gaussian(code)
    weighted = mf.fit(X, family, 3, sample_weight=repeats)
    assert_same_model(weighted.model, mf.fit(X.repeat(repeats, axis=0), family, 3).model, 1e-3)


@pytest.mark.parametrize("code", CODES)
def test_against_mclust(code, shared):
    reference = json.loads((shared / "reference/gaussian_steps.json").read_text())
    wanted, iris = reference["models"][code], shared / "reference" / reference["file"]
    family = mf.Gaussian(code, columns=reference["columns"])
    labelled = mf.fit(iris, family, labels=reference["label_column"])
    best = wanted["direct"] or wanted
    assert labelled.n_parameters == wanted["n_parameters"]
    assert labelled.loglik == pytest.approx(best["mstep"]["complete_loglik"], abs=1e-6)
    assert mf.fit(iris, start=labelled.model).loglik == pytest.approx(
        best["em"]["loglik"], abs=1e-6
    )
