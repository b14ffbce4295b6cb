"""Wrappers around counts, regressions, products and each other, against direct formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import mixfit as mf

N = 300
RNG = np.random.default_rng(0)
Z, X = RNG.random(N) < 0.4, RNG.uniform(0, 4, N)
COUNTS, AGES = RNG.negative_binomial(4, 0.4, N), RNG.normal(np.where(Z, 55, 30), 6)
KEPT = RNG.random(N) < np.where(Z, 0.9, 0.5)
SPENDING = pd.DataFrame({"spend": RNG.lognormal(np.where(Z, 5, 3), 0.5) * KEPT, "age": AGES})


@np.errstate(all="ignore")  # the optimiser tries wild points
def assert_is_the_maximum(fit, probabilities, start):
    best = optimize.minimize(lambda u: -np.log(probabilities(u)).sum(), start, tol=1e-3)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)


def cells(counts, below="<3", above=">=10"):
    """With the least and the greatest count that each may be."""
    text = np.where(counts < 3, below, np.where(counts >= 10, above, counts.astype(str)))
    least = np.where(counts < 3, 0, counts.clip(max=10))
    return pd.DataFrame({"y": text}), least, np.where(counts >= 10, np.inf, counts.clip(2))


def between(law, least, greatest):
    return law.cdf(greatest) - law.cdf(least - 1)


@pytest.mark.parametrize(
    ("family", "law", "start"),
    [
        (mf.Poisson(), lambda u: stats.poisson(np.exp(u[0])), [1]),
        (mf.NegativeBinomial(), lambda u: stats.nbinom(np.exp(u[0]), special.expit(u[1])), [1, 0]),
        (mf.Binomial(30), lambda u: stats.binom(30, special.expit(u[0])), [-1]),
        (mf.Custom(stats.planck), lambda u: stats.planck(np.exp(u[0])), [-2]),
    ],
)
def test_counts_are_censored_by_their_cells(family, law, start):
    table, least, greatest = cells(COUNTS)
    fit = mf.fit(table, family, k=1)
    assert_is_the_maximum(fit, lambda u: between(law(u), least, greatest), start)


def test_each_way_to_write_a_censored_count_means_the_same():
    table, least, greatest = cells(COUNTS)
    expected = np.log(between(stats.poisson(6), least, greatest))
    for data, options in [
        (table, {}),
        (cells(COUNTS, "<=2", ">9")[0], {}),
        (cells(COUNTS, "<2.5", ">9.5")[0], {}),
        (COUNTS, {"lower": 2, "upper": 10}),
        (COUNTS, {"lower": 2.5, "upper": 9.5}),
        (COUNTS.clip(max=10), {"lower": 2, "event": COUNTS < 10}),
        (pd.DataFrame({"a": least, "b": greatest}), {"lower": "a", "upper": "b"}),
        (pd.DataFrame({"a": least - 0.5, "b": greatest + 0.5}), {"lower": "a", "upper": "b"}),
    ]:
        model = mf.Mixture(mf.Censored(mf.Poisson(), **options), rates=[6])
        assert_allclose(model.logpdf(data), expected)


def test_tobit_regression_is_the_maximum_and_can_be_conditioned():
    y = (X - 2 + np.random.default_rng(1).normal(size=N)).clip(0)
    fit = mf.fit(pd.DataFrame({"y": y, "x": X}), mf.Censored(mf.Regression("y ~ x"), 0), k=1)

    def probabilities(u):
        law = u[0] + u[1] * X, np.exp(u[2])
        return np.where(y > 0, stats.norm.pdf(y, *law), stats.norm.cdf(0, *law))

    assert_is_the_maximum(fit, probabilities, [0, 0, 0])
    at_one = fit.model.condition(x=1)
    expected = stats.norm.cdf(0, fit.model.coefficients.sum(), fit.model.sds[0])
    assert_allclose([at_one.cdf(0), *at_one.pdf([0])], expected)


def test_a_regression_of_counts_is_censored_by_its_cells():
    table, least, greatest = cells(np.random.default_rng(1).poisson(np.exp(0.6 * X)))
    fit = mf.fit(table.assign(x=X), mf.Regression("y ~ x", response="poisson"), k=1)
    assert_is_the_maximum(
        fit, lambda u: between(stats.poisson(np.exp(u[0] + u[1] * X)), least, greatest), [0, 0.5]
    )


def test_a_censored_count_may_be_an_extra_zero():
    table, least, greatest = cells(COUNTS * KEPT)

    def probabilities(u):
        zero = special.expit(u[0])
        return zero * (least == 0) + (1 - zero) * between(stats.poisson(u[1]), least, greatest)

    fit = mf.fit(table, mf.ZeroInflated(mf.Poisson()), k=1)
    assert_is_the_maximum(fit, probabilities, [0, 6])
    model = mf.fit(COUNTS * KEPT, mf.ZeroInflated(mf.Censored(mf.Poisson(), 2, 10)), k=1).model
    assert_allclose(model.logpdf(COUNTS * KEPT).sum(), fit.loglik)
    assert model.pdf(np.arange(2, 11)).sum() == pytest.approx(1)
    assert (model.sample(4000, seed=0) == 2).mean() == pytest.approx(model.pdf([2])[0], abs=0.03)


def test_a_censored_amount_is_no_zero():
    x = SPENDING.spend.to_numpy()
    fit = mf.fit(x, mf.ZeroInflated(mf.Censored(mf.Lognormal(), lower=15)), k=1)

    def probabilities(u):
        law, zero = (np.exp(u[1]), 0, np.exp(u[2])), special.expit(u[0])
        usual = np.where(x > 15, stats.lognorm.pdf(x, *law), stats.lognorm.cdf(15, *law))
        return np.where(x == 0, zero, (1 - zero) * usual)

    assert_is_the_maximum(fit, probabilities, [0, 0, 4])


def test_zeros_inside_a_product():
    fit = mf.fit(SPENDING, mf.Product(mf.ZeroInflated(mf.Lognormal()), mf.Gaussian()), k=2)
    model, x = fit.model, SPENDING[["spend"]].to_numpy()

    def probabilities(u):
        zeros, log_means, log_sds, means, sds = u[1:].reshape(5, 2)
        log_sds, sds = np.exp([log_sds, sds])
        zeros, usual = special.expit(zeros), stats.lognorm.pdf(x, log_sds, 0, np.exp(log_means))
        ages = stats.norm.pdf(AGES[:, None], means, sds)
        return np.where(x == 0, zeros, (1 - zeros) * usual) * ages @ special.expit([u[0], -u[0]])

    assert_is_the_maximum(fit, probabilities, [0, 0, -2, 3, 5, -0.5, -0.5, 30, 55, 2, 2])
    law, zeros = stats.lognorm(model.log_sds, 0, np.exp(model.log_means)), model.zero_probabilities
    ages = stats.norm.pdf(44, model.means[:, 0], model.sds[:, 0]) * model.weights
    for spending, weights in [
        (model.marginal("spend"), model.weights),
        (model.condition(age=44), ages / ages.sum()),
    ]:
        assert spending.ppf(0.99 * weights @ zeros) == 0
        assert weights @ (zeros + (1 - zeros) * law.cdf(spending.ppf(0.9))) == pytest.approx(0.9)
    expected = model.weights * zeros
    assert_allclose(model.condition(spend=0).weights, expected / expected.sum())


def test_noise_around_a_product():
    table = pd.DataFrame({"age": AGES, "visits": COUNTS, "plan": np.where(KEPT, "a", "b")})
    table.loc[:2, ["age", "visits"]] = [[110, 40], [0, 35], [100, 30]]
    family = mf.Noise(mf.Product(mf.Gaussian(), mf.NegativeBinomial(), mf.Categorical()))
    model = mf.fit(table, family, k=2).model
    assert model.family.bounds == ((0, 110), (0, 40))
    noise = model.predict_proba(table)[:, -1] * model.pdf(table)
    assert_allclose(noise, model.weights[-1] / (110 * 41 * 2))
    ages, visits = model.marginal("age"), model.marginal("visits")
    usual = stats.norm.cdf(44, ages.means[:, 0], ages.sds[:, 0])
    assert ages.cdf(44) == pytest.approx(model.weights @ np.r_[usual, 44 / 110])
    sizes = 1 / visits.dispersions
    usual = stats.nbinom.cdf(7, sizes, sizes / (sizes + visits.means))
    assert visits.cdf(7) == pytest.approx(model.weights @ np.r_[usual, 8 / 41])
    flagged = model.outliers(table, tail=0.05).flagged
    assert flagged[:3].all() and 0.02 < flagged.mean() < 0.1


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (lambda: mf.Noise(mf.Dirichlet()), "does not fill such a box"),
        (lambda: mf.Product(mf.Noise(mf.Gaussian()), mf.Poisson()), "around a whole model"),
        (lambda: mf.Censored(mf.ZeroInflated(mf.Poisson())), r"ZeroInflated\(Censored"),
        (lambda: mf.Censored(mf.VonMises()), "known tails"),
        (lambda: mf.Censored(mf.Poisson(), step=2), "as intervals"),
        (lambda: mf.Censored(mf.Regression("log(spend) ~ age"), 1), "plain response"),
        (lambda: mf.Product(mf.Gaussian(), mf.Gamma(), mf.Gamma()), "3 parts .* 2 are left"),
        (lambda: mf.ZeroInflated(mf.Gaussian()), "one column"),
    ],
)
def test_refusals(family, message):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(SPENDING, family(), k=1)


def test_cells_such_as_below_a_limit_are_censored_inside_a_product():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"level": rng.lognormal(size=200).round(2), "age": rng.normal(size=200)})
    typed = table.assign(level=table.level.astype(str).mask(table.level <= 0.5, "<0.5"))
    given = mf.Product(mf.Censored(mf.Lognormal(), lower=0.5), mf.Gaussian())
    found = mf.fit(typed, mf.Product(mf.Lognormal(), mf.Gaussian()), k=1)
    assert found.loglik == pytest.approx(mf.fit(table, given, k=1).loglik)


def test_a_censored_negative_binomial_keeps_its_digits_near_the_poisson():
    model = mf.Mixture(mf.Censored(mf.NegativeBinomial(), 2, 9), means=[5], dispersions=1e-10)
    wanted = [stats.poisson.logcdf(2, 5), stats.poisson.logsf(8, 5)]
    assert_allclose(model.logpdf([2, 9]), wanted, rtol=1e-8)
