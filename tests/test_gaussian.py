"""The Gaussian step against the textbook."""

import numpy as np
import pytest
from naive import STRUCTURES, assert_same_model, gaussian_step, log_joint, random_gaussians
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import mixfit as mf


def assert_step(model, wanted):
    for name, value in zip(("weights", "means", "covariances"), wanted, strict=True):
        assert_allclose(getattr(model, name), value, rtol=1e-10, atol=1e-10, err_msg=name)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 6, 7, 8, 11, 27, 33])
def test_steps_agree_with_the_textbook(d, structure):
    x = random_gaussians(d, 3, seed=d).sample(701 + d, seed=1)
    model = random_gaussians(d, 3, structure, seed=d + 100)
    assert_allclose(model.logpdf(x), logsumexp(log_joint(model, x), axis=1), rtol=1e-12)
    for _ in range(3):
        wanted, model = gaussian_step(model, x), mf.step(model, x)
        assert_step(model, wanted)


@pytest.mark.parametrize("n", [7, 31, 32, 33, 255, 256, 257, 300_001])
def test_any_number_of_rows(n):
    model = random_gaussians(2, 2)
    x = model.sample(n, seed=n)
    assert_step(mf.step(model, x), gaussian_step(model, x))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_weights_labels_and_a_fixed_mean_together(structure):
    rng, model = np.random.default_rng(0), random_gaussians(9, 3, structure)
    x, labels = random_gaussians(9, 3, seed=1).sample(600, seed=rng, return_labels=True)
    labels[rng.random(600) < 0.7] = -1
    weights = rng.exponential(size=600) * (rng.random(600) < 0.9)
    stepped = mf.step(model, x, sample_weight=weights, labels=labels, fixed={"means": [1]})
    assert_step(stepped, gaussian_step(model, x, weights, labels, fixed_means=[1]))


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: (10 * x).astype(np.int16),
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: x[::-2, ::-1],
        lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape),
    ],
)
def test_any_layout_gives_the_same_bits(arrange):
    model = random_gaussians(3, 2)
    x = arrange(model.sample(999, seed=0))
    plain = np.array(x, dtype=float, order="C")
    assert mf.step(model, x) == mf.step(model, plain)
    assert_array_equal(model.predict_proba(x), model.predict_proba(plain))


def test_a_distant_start_loses_no_digits():
    x = 1.7e9 + np.random.default_rng(0).normal(size=(500, 2))
    model = mf.step(mf.Mixture(mf.Gaussian(), means=[[0, 0]], sds=1), x)
    assert_allclose(model.covariances[0], np.cov((x - 1.7e9).T, bias=True), rtol=1e-10)


def test_far_tails_and_many_dimensions_do_not_underflow():
    model = random_gaussians(800, 2, "diag")
    x = model.sample(5, seed=0) * 30
    assert_allclose(model.logpdf(x), logsumexp(log_joint(model, x), axis=1), rtol=1e-12)
    assert_allclose(model.predict_proba(x).sum(axis=1), 1)


def test_probabilities_are_accurate_over_their_whole_range():
    model, x = mf.Mixture(mf.Gaussian(), means=[-0.5, 0.5], sds=1), np.linspace(-25, 25, 10_001)
    assert_allclose(model.predict_proba(x)[:, 1], 1 / (1 + np.exp(-x)), rtol=2e-13)


def test_shorthand_for_spreads():
    tied, matrix = mf.Gaussian("tied"), [[2, 1], [1, 3]]
    means = [[0, 0], [1, 1], [2, 2]]
    assert_array_equal(mf.Mixture(tied, means=means, covariances=matrix).covariances, [matrix] * 3)
    round_ = mf.Mixture(mf.Gaussian("spherical"), means=means, sds=[1, 2, 3])
    assert_array_equal(round_.sds, [[1, 1], [2, 2], [3, 3]])
    assert_same_model(round_, mf.Mixture(round_.family, means=means, covariances=[1, 4, 9]))


@pytest.mark.parametrize(("structure", "count"), [*zip(STRUCTURES, [44, 24, 26, 17], strict=True)])
def test_parameter_counts(structure, count):
    model = random_gaussians(4, 3, structure)
    assert mf.fit(model.sample(300, seed=0), start=model).n_parameters == count
