"""Transformed columns and ordered answers, against SciPy and direct maximisation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import CASES
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import mixfit as mf

RNG = np.random.default_rng(0)
Z = RNG.random(400) < 0.4
LOGS = RNG.multivariate_normal([6, 3], [[0.4, 0.2], [0.2, 0.3]], 400) + np.outer(Z, [2.5, 1])
TABLE = pd.DataFrame({"income": np.exp(LOGS[:, 0]), "score": LOGS[:, 1]})
LOGGED = mf.Transformed(mf.Gaussian(), {"income": "log"})
RATINGS = Path(__file__).parents[2] / "shared/reference/data/bfi_neuroticism.csv"


def test_a_logged_gaussian_answers_as_a_lognormal_does():
    ours = mf.fit(TABLE.income, mf.Transformed(mf.Gaussian(), "log"), k=2)
    twin, x = mf.fit(TABLE.income, mf.Lognormal(), k=2), np.array([-1, 0, 300, 5000])
    assert (ours.loglik, ours.bic) == pytest.approx((twin.loglik, twin.bic))
    for ask in (
        lambda m: [m.mean(), m.std(), m.ppf(0.2), m.isf(1e-6), m.cutoff().value, *m.modes()],
        lambda m: [*m.cdf(x), *m.sf(x)],
    ):
        assert_allclose(ask(ours.model), ask(twin.model), rtol=1e-3)
    medians = ours.estimates().query("parameter == 'median'")
    logs = twin.estimates().query("parameter == 'log_mean'")
    ends = ["estimate", "lower", "upper"]
    assert_allclose(medians[ends], np.exp(logs[ends]), rtol=1e-3)


def test_questions_go_through_the_scale():
    model = mf.fit(TABLE, LOGGED, k=2).model
    logged = TABLE.assign(income=LOGS[:, 0])
    twin = mf.Mixture(
        mf.Gaussian(columns=list(TABLE)),
        model.weights,
        means=model.means,
        covariances=model.covariances,
    )
    assert_allclose(model.logpdf(TABLE), twin.logpdf(logged) - LOGS[:, 0])
    assert model.marginal("income").ppf(0.3) == pytest.approx(
        np.exp(twin.marginal("income").ppf(0.3))
    )
    assert model.condition(income=900).mean() == pytest.approx(
        twin.condition(income=np.log(900)).mean()
    )
    assert model.condition(score=3).cdf(500) == pytest.approx(
        twin.condition(score=3).cdf(np.log(500))
    )
    ends = ["median", "lower", "upper"]
    for column, back in ("income", np.exp), ("score", np.array):
        wanted = back(twin.predict_interval(logged[:5], column)[ends])
        assert_allclose(model.predict_interval(TABLE[:5], column)[ends], wanted)
    filled = model.impute(TABLE.assign(income=np.nan)).income
    assert_allclose(filled, np.exp(twin.impute(logged.assign(income=np.nan)).income))
    assert (
        stats.kstest(model.sample(3000, seed=0)[:, 0], model.marginal("income").cdf).pvalue > 0.01
    )


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_one_components_power_is_scipys(unit):
    x = unit * np.random.default_rng(1).gamma(3, size=500)
    y, power = stats.boxcox(x / unit)
    wanted = stats.norm(y.mean(), y.std()).logpdf(y) + (power - 1) * np.log(x / unit) - np.log(unit)
    fit = mf.fit(x, mf.Transformed(mf.Gaussian(), "box-cox"), k=1)
    assert (fit.loglik, fit.n_parameters) == pytest.approx((wanted.sum(), 3), abs=1e-3)
    assert_allclose(fit.model.powers, power, atol=1e-3)


@pytest.mark.parametrize("power", [-0.3, 0.5, 1])
@np.errstate(divide="ignore", invalid="ignore")
def test_a_power_beside_two_groups_reaches_the_direct_maximum(power):
    y = np.random.default_rng(2).normal(np.where(Z, 2.2, 0.6), np.where(Z, 0.15, 0.3))
    x = special.inv_boxcox(y, power)

    def loss(p):
        parts = stats.norm(p[:2], np.exp(p[2:4])).pdf(special.boxcox(x, p[5])[:, None])
        return -(np.log(parts @ special.softmax([0, p[4]])) + (p[5] - 1) * np.log(x)).sum()

    direct = optimize.minimize(loss, [0.6, 2.2, -1.2, -1.9, -0.4, power])
    fit = mf.fit(x, mf.Transformed(mf.Gaussian(), "box-cox"), k=2)
    assert fit.converged and fit.loglik == pytest.approx(-direct.fun, abs=2e-3)
    assert stats.kstest(fit.model.sample(2000, seed=0), fit.model.cdf).pvalue > 0.01


def test_it_goes_inside_products_and_wrappers():
    table = TABLE.assign(kind=np.where(Z, "a", "b"))
    outer = mf.Transformed(
        mf.Noise(mf.Product(mf.Categorical(columns="kind"), mf.Gaussian())), {"income": "log"}
    )
    assert outer == mf.Noise(mf.Product(mf.Categorical(columns="kind"), LOGGED))
    fit = mf.fit(table, outer, k=2)
    plain = mf.Noise(mf.Product(mf.Categorical(columns="kind"), mf.Gaussian()))
    twin = mf.fit(table.assign(income=LOGS[:, 0]), plain, k=2)
    assert fit.loglik == pytest.approx(twin.loglik - LOGS[:, 0].sum(), abs=1e-3)
    wanted = twin.model.marginal("income").cdf(7.0)
    assert fit.model.marginal("income").cdf(np.exp(7)) == pytest.approx(wanted, abs=1e-4)


def test_a_column_in_two_units_is_redundant_on_the_log_scale():
    table = TABLE.assign(cents=100 * TABLE.income)
    with pytest.warns(mf.FitWarning, match="Collinear"):
        fit = mf.fit(table, mf.Transformed(mf.Gaussian(), {"income": "log", "cents": "log"}), k=2)
    assert fit.loglik == pytest.approx(mf.fit(TABLE, LOGGED, k=2).loglik)
    assert fit.model.logpdf(table).sum() == pytest.approx(fit.loglik)
    drawn = fit.model.sample(5, seed=0)
    assert_allclose(drawn[:, 2], 100 * drawn[:, 0])


def test_a_logged_t_has_no_mean():
    family = mf.Transformed(mf.StudentT(), "log")
    assert mf.Mixture(family, means=[0], scales=0.1, dfs=30).mean() == np.inf


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mf.fit(TABLE - 200, LOGGED, k=1), r"column 'income', row \d+: -.* not above zero"),
        (
            lambda: mf.fit([0.5, 1.0], mf.Transformed(mf.Gaussian(), "logit"), k=1),
            "row 1: 1 is not",
        ),
        (
            lambda: mf.fit(TABLE, mf.Transformed(mf.Gaussian(), {"wage": "log"}), k=1),
            "no column 'wage'",
        ),
        (lambda: mf.fit(TABLE, LOGGED, k=1, columns="score"), "'income' is not among the modelled"),
        (lambda: mf.fit([1e9, 2e9], mf.Transformed(mf.Gaussian(), -2), k=1), "loses its digits"),
        (lambda: mf.Transformed(mf.Gaussian(), "square"), "a transform is"),
        (lambda: mf.Transformed(mf.Poisson(), "log"), "for measurements"),
        (lambda: mf.Transformed(mf.Censored(mf.Gaussian(), 1), "log"), "Censored"),
        (
            lambda: mf.fit({"q": ["often", "never", "rarely"]}, mf.Ordinal(), k=1),
            "give their order",
        ),
        (lambda: mf.Mixture(mf.Ordinal(), thresholds=[1, 0], shifts=[0]), "must ascend"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(mf.DataError, match=message):
        make()


def test_ordered_answers_reach_the_direct_maximum():
    truth = mf.Mixture(
        mf.Ordinal(), [0.4, 0.6], thresholds=[-1.5, 0, 1.5], shifts=[[-1.5, -1, -2], [1, 1.5, 0.5]]
    )
    y = truth.sample(400, seed=0)

    def loss(p):
        cuts = np.cumsum(np.c_[p[:3], np.exp(p[3:9]).reshape(3, 2)], axis=1)
        below = special.expit(cuts - np.r_[0, 0, 0, p[9:12]].reshape(2, 3, 1))
        chances = np.diff(below, prepend=0, append=1)[:, np.arange(3), y].prod(axis=2)
        return -np.log(special.softmax([0, p[12]]) @ chances).sum()

    direct = optimize.minimize(loss, [0] * 3 + [0.4] * 6 + [2.5] * 3 + [0])
    fit = mf.fit(y, mf.Ordinal(), k=2)
    assert (fit.loglik, fit.n_parameters) == pytest.approx((-direct.fun, 13), abs=1e-3)
    assert_allclose(fit.model.probabilities.sum(axis=2), 1)


def test_a_level_that_nobody_chose_gets_no_probability():
    table = CASES["ordinal"].table(500)[["a", "d"]].replace(3, 2)
    fit = mf.fit(table, mf.Ordinal(range(6)), k=1)
    assert fit.loglik == pytest.approx(mf.fit(table, mf.Categorical(), k=1).loglik, abs=0.01)


@pytest.mark.skipif(not RATINGS.exists(), reason="the data is not in the project")
@pytest.mark.filterwarnings("ignore:Left out")
def test_real_ratings():
    fit = mf.fit(RATINGS, mf.Ordinal(), k=3)
    assert fit.n_parameters == 37 and fit.loglik > -21345.447


def test_a_power_that_loses_much_of_its_mass_says_so_and_agrees_with_its_samples():
    x = np.random.default_rng(0).lognormal(size=300)
    with pytest.warns(mf.FitWarning, match="The power -1 cannot give"):
        model = mf.fit(x, mf.Transformed(mf.Gaussian(), -1), k=1).model
    assert model.cdf(np.inf) == pytest.approx(1) and model.cdf(model.ppf(0.9)) == pytest.approx(0.9)
    assert stats.kstest(model.sample(3000, seed=0), model.cdf).pvalue > 0.01


def test_a_shift_lets_a_logged_column_have_zeros(tmp_path):
    x = np.r_[0, TABLE.income[1:]]
    fit, y = mf.fit({"x": x}, mf.Transformed(mf.Gaussian(), {"x": (0, 50)}), k=1), np.log(x + 50)
    assert fit.loglik == pytest.approx((stats.norm(y.mean(), y.std()).logpdf(y) - y).sum())
    fit.model.save(tmp_path / "m.json")
    assert mf.load(tmp_path / "m.json") == fit.model
