"""Von Mises, von Mises-Fisher, Beta and Dirichlet, against SciPy and direct maximisation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import mixfit as mf
from mixfit.families.directional import bessel


def groups(n=200):
    rng = np.random.default_rng(0)
    return rng, rng.random(n) < 0.4


def assert_is_the_maximum(fit, log_density, fitted, start):
    """`log_density` takes one component's free numbers, as `fitted` and `start` list them."""

    def loss(free):
        each = [log_density(numbers) for numbers in free[1:].reshape(2, -1)]
        weights = special.log_expit([[free[0]], [-free[0]]])
        return -np.logaddexp(*(weights + each)).sum()

    found = np.r_[special.logit(fit.model.weights[0]), np.ravel(fitted)]
    assert fit.loglik == pytest.approx(-loss(found), abs=1e-8)
    best = optimize.minimize(loss, np.r_[0, np.ravel(start)], method="BFGS", tol=1e-3)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)


def test_beta_is_the_maximum():
    rng, z = groups()
    x = rng.beta(np.where(z, 9, 0.8), np.where(z, 2, 8))
    fit = mf.fit(x, mf.Beta(), k=2)
    fitted = np.log(np.c_[fit.model.alphas, fit.model.betas])
    assert_is_the_maximum(fit, lambda u: stats.beta.logpdf(x, *np.exp(u)), fitted, [0, 2, 2, 0])


def test_dirichlet_is_the_maximum_and_a_part_is_a_beta():
    rng, z = groups()
    x = rng.gamma(np.where(z[:, None], [8, 3, 0.6], [2, 5, 6]))
    x /= x.sum(axis=1, keepdims=True)
    fit = mf.fit(x, mf.Dirichlet(), k=2)
    alphas, start = fit.model.alphas, [[1, 1, 1], [2, 1, 0]]
    assert_is_the_maximum(
        fit, lambda u: stats.dirichlet.logpdf(x.T, np.exp(u)), np.log(alphas), start
    )
    part = stats.beta(alphas[:, 1], alphas[:, 0] + alphas[:, 2])
    assert fit.model.marginal(1).cdf(0.3) == pytest.approx(fit.model.weights @ part.cdf(0.3))
    with pytest.raises(mf.DataError, match="only one can be taken alone"):
        fit.model.condition({0: 0.2})


def test_von_mises_is_the_maximum_and_shows_means_within_the_turn():
    rng, z = groups()
    radians = rng.vonmises(np.where(z, -0.1, 2.3), 6)
    hours = radians * 12 / np.pi % 24
    fit = mf.fit(hours, start=mf.Mixture(mf.VonMises(24), means=[1, 8], concentrations=1))
    assert_allclose(fit.model.means, [23.6, 8.8], atol=0.5)
    assert_allclose(fit.estimates()["estimate"][2:4], fit.model.means)
    assert_is_the_maximum(
        fit,
        lambda u: stats.vonmises.logpdf(radians, np.exp(u[1]), u[0]) + np.log(np.pi / 12),
        np.c_[fit.model.means * np.pi / 12, np.log(fit.model.concentrations)],
        [0, 1, 2, 1],
    )


def test_angles_keep_their_convention_and_none_is_far():
    degrees = np.r_[np.random.default_rng(0).normal(3, 0.7, 200), -0.5]
    assert mf.fit(degrees, mf.VonMises(360), k=1).model.family.signed
    assert not mf.fit(degrees % 360, mf.VonMises(360), k=1).warnings
    assert not mf.fit(np.r_[degrees, 350], mf.VonMises(360), k=1).model.family.signed
    assert mf.fit(degrees % 360, mf.Noise(mf.VonMises(360)), k=1).model.family.bounds == ((0, 360),)


def test_von_mises_fisher_is_the_maximum():
    rng, z = groups()
    x = np.eye(3)[z * 1] + rng.normal(0, 0.3, (len(z), 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    fit = mf.fit(x, mf.VonMisesFisher(), k=2)
    assert_is_the_maximum(
        fit,
        lambda u: stats.vonmises_fisher.logpdf(x, u / np.linalg.norm(u), np.linalg.norm(u)),
        fit.model.directions * fit.model.concentrations[:, None],
        8 * np.eye(3)[:2],
    )


@pytest.mark.parametrize("d", [3, 384, 4096])
@pytest.mark.parametrize("kappa", [0.01, 5, 300, 1e5])
def test_bessel_functions_agree_with_integration_over_the_angle(d, kappa):
    angles = np.linspace(1e-12, min(np.pi, 40 * np.sqrt(d / kappa)), 20_001)
    logs = kappa * (np.cos(angles) - 1) + (d - 2) * np.log(np.sin(angles))
    density = np.exp(logs - logs.max())
    total, cosine = integrate.simpson([density, density * np.cos(angles)], x=angles)
    area = np.log(2) + (d - 1) / 2 * np.log(np.pi) - special.gammaln((d - 1) / 2)
    kappa = np.array([kappa])
    assert_allclose(bessel.log_peak(d, kappa), -area - logs.max() - np.log(total), atol=1e-6)
    assert_allclose(bessel.mean_cosine(d, kappa), cosine / total, rtol=1e-6)
    assert_allclose(bessel.concentrations_for(d, np.array([cosine / total])), kappa, rtol=1e-4)


@pytest.mark.parametrize(("d", "kappa"), [(2, 0.5), (3, 1e6), (50, 30)])
def test_directions_are_drawn_as_scipy_draws_them(d, kappa):
    mu = np.ones(d) / np.sqrt(d)
    model = mf.Mixture(mf.VonMisesFisher(), directions=[mu], concentrations=[kappa])
    ours, theirs = model.sample(4000, seed=0), stats.vonmises_fisher(mu, kappa).rvs(4000, 1)
    assert_allclose(np.linalg.norm(ours, axis=1), 1)
    for axis in mu, np.eye(d)[0]:
        assert stats.ks_2samp(ours @ axis, theirs @ axis).pvalue > 0.001


ROUNDED = np.random.default_rng(0).beta(0.6, 0.7, 300).round(2)


@pytest.mark.parametrize(
    ("remedy", "exact"),
    [("Censored(Beta(), step=0.01)", False), ("Censored(Beta(), lower=0.001, upper=0.999)", True)],
)
def test_the_remedies_for_zero_and_one_work(remedy, exact):
    for end in 0, 1:
        with pytest.raises(mf.DataError, match=f"exactly {end}") as error:
            mf.fit(ROUNDED[1 - end != ROUNDED], mf.Beta(), k=1)
        assert remedy in str(error.value)
    fit = mf.fit(ROUNDED, eval(remedy, vars(mf)), k=1)
    half = 0.001 if exact else 0.005

    def loss(free):
        law = stats.beta(*np.exp(free))
        masses = law.cdf(ROUNDED + half) - law.cdf(ROUNDED - half)
        return -np.log(np.where(exact & (ROUNDED % 1 > 0), law.pdf(ROUNDED), masses)).sum()

    assert fit.loglik == pytest.approx(-optimize.minimize(loss, [0, 0]).fun, abs=1e-4)


def test_zeros_of_their_own_kind_and_zero_parts_have_remedies():
    x = ROUNDED[ROUNDED < 1]
    model = mf.fit(x, mf.ZeroInflated(mf.Beta()), k=1).model
    assert model.weights[1] == pytest.approx((x == 0).mean())
    expected = stats.beta.fit(x[x > 0], floc=0, fscale=1)[:2]
    assert_allclose(np.r_[model.alphas, model.betas], expected, 1e-3)
    parts = np.c_[x, 1 - x]
    with pytest.raises(mf.DataError, match="zeros="):
        mf.fit(parts, mf.Dirichlet(), k=1)
    expected = stats.beta.fit(np.where(x == 0, 0.005 / 1.005, x), floc=0, fscale=1)[:2]
    assert_allclose(mf.fit(parts, mf.Dirichlet(zeros=0.005), k=1).model.alphas[0], expected, 1e-3)


@pytest.mark.parametrize(
    ("family", "row"),
    [
        (mf.Beta(), 0.3),
        (mf.Dirichlet(), [0.3, 0.7]),
        (mf.VonMises(), 1.0),
        (mf.VonMisesFisher(), [0.6, 0.8]),
    ],
)
def test_one_repeated_row_is_a_collapse(family, row):
    with pytest.warns(mf.FitWarning, match="collapsed"):
        assert mf.fit(np.array([row] * 30), family, k=1).degenerate


@pytest.mark.parametrize(
    ("family", "data", "message"),
    [
        (mf.Beta(), [0.5, 40], "divide percentages"),
        (mf.Censored(mf.Beta(), 0.001, 0.999), [0.5, 40], "divide percentages"),
        (mf.Censored(mf.Beta(), upper=1), [0.5, 1], "exactly 1"),
        (mf.Dirichlet(), [[40, 60], [30, 70]], "divide each row"),
        (mf.Dirichlet(), [0.4, 0.6], "use Beta"),
        (mf.VonMises(), [10, 200], "give period="),
        (mf.VonMises(24), [10, 200], "over a turn of 24"),
        (mf.VonMisesFisher(), [[0, 0], [0, 1]], "no direction"),
    ],
)
def test_refusals(family, data, message):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(np.array(data, float), family, k=1)


@pytest.mark.parametrize("mean", [10, 350, 0])
def test_the_start_of_a_turn_is_a_mode_only_if_the_density_peaks_there(mean):
    model = mf.Mixture(mf.VonMises(360), means=[mean, mean + 180], concentrations=4)
    assert_allclose(model.modes(), sorted([mean, (mean + 180) % 360]), atol=1e-3)


def test_a_bootstrap_interval_holds_an_angle_at_the_start_of_the_turn():
    angles = np.r_[np.linspace(-30, 30, 100) + 0.01] % 360
    fit = mf.fit(angles, mf.VonMises(360), k=1)
    for seed in range(4):
        mean = fit.bootstrap(49, seed=seed).estimates().set_index("parameter").loc["mean"]
        assert mean.lower < mean.estimate < mean.upper < mean.lower + 15
