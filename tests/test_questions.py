"""Quantiles, cutoffs, conditionals and outliers."""

import numpy as np
import pandas as pd
import pytest
from models import CASES
from naive import random_gaussians
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf

TWO = mf.Mixture(mf.Gaussian(), [0.7, 0.3], means=[0, 4], sds=[1, 2])
SINGLE = ["one column", "binomial", "poisson", "negative binomial", "exponential", "gamma"]
SINGLE += ["lognormal", "zero-inflated poisson", "zero-inflated gamma", "scipy", "function"]


@pytest.mark.parametrize("name", SINGLE)
def test_one_columns_distribution_agrees_with_draws(name):
    model, q = CASES[name].truth, np.array([0.001, 0.1, 0.37, 0.5, 0.9, 0.999])
    x, at = model.sample(200_000, seed=0), model.ppf(q)
    assert_allclose(model.cdf(at), (x[:, None] <= at).mean(axis=0), atol=0.004)
    assert_allclose(model.cdf(at) + model.sf(at), 1)
    assert (model.cdf(at) >= q - 1e-9).all() and (model.cdf(at - 1e-6) < q).all()
    assert_allclose(model.isf(1 - q), at, rtol=1e-6, atol=1e-12)
    assert (model.mean(), model.var()) == pytest.approx((x.mean(), x.var()), rel=0.02)
    step = 1 if model.family.role.discrete else 1e-3
    modes = model.modes()[model.modes() > step]
    assert len(modes) or name == "exponential"  # whose only mode is 0
    for mode in modes:
        assert model.pdf([mode]) >= model.pdf([mode - step, mode + step]).max()


def test_many_points_are_taken_in_blocks(monkeypatch):
    q = np.random.default_rng(0).random((50, 50))
    pairs = random_gaussians(2, 3)
    rows = pairs.sample(2500, seed=0)
    whole = pairs.predict_interval(rows, 1)
    monkeypatch.setattr("mixfit.questions.marginals._BLOCK", 1)
    x = TWO.isf(q)
    assert_allclose(0.7 * stats.norm.sf(x) + 0.3 * stats.norm.sf(x, 4, 2), q)
    assert_allclose(TWO.cdf(x), 1 - q)
    assert_allclose(pairs.predict_interval(rows, 1), whole)


def test_the_far_tails_and_the_ends():
    wanted = 0.7 * stats.norm.sf(60) + 0.3 * stats.norm.sf(60, 4, 2)
    assert_allclose([TWO.sf(60), TWO.isf(wanted)], [wanted, 60])
    assert_array_equal(TWO.ppf([0, 1, np.nan]), [-np.inf, np.inf, np.nan])
    assert TWO.cdf([[0, 1]]).shape == (1, 2) and np.ndim(TWO.ppf(0.2)) == 0
    far = mf.Mixture(mf.Gaussian(), means=[0, 1e6], sds=1e-3)
    assert_allclose(far.ppf([0.25, 0.75]), [0, 1e6], atol=1e-8)


@pytest.mark.parametrize(("gap", "count"), [(0, 1), (1.98, 1), (2.02, 2), (1e6, 2)])
def test_equal_gaussians_have_two_modes_beyond_two_sds(gap, count):
    modes = mf.Mixture(mf.Gaussian(), means=[0, gap], sds=1).modes()
    assert len(modes) == count and modes.mean() == pytest.approx(gap / 2, abs=1e-3)


def test_cutoffs():
    a, b, c = 1 - 1 / 4, 2 * 4 / 4, -16 / 4 + 2 * np.log(0.3 / 2 / 0.7)
    cutoff = TWO.cutoff()
    assert_allclose(cutoff.crossings, np.sort(np.roots([a, b, c])))
    assert cutoff.value == cutoff.crossings[1] and "equally probable" in str(cutoff)
    rates = stats.norm.sf(cutoff.value, 4, 2), stats.norm.cdf(cutoff.value)
    assert (cutoff.sensitivity, cutoff.specificity) == pytest.approx(rates)
    assert cutoff.error_rate == pytest.approx(1 - 0.3 * rates[0] - 0.7 * rates[1])
    assert TWO.cutoff(specificity=0.99).value == pytest.approx(stats.norm.ppf(0.99))
    assert TWO.cutoff(sensitivity=0.9).value == pytest.approx(stats.norm.ppf(0.1, 4, 2))
    low = TWO.cutoff(positive=0, sensitivity=0.9)
    assert (low.value, low.positive_above) == (pytest.approx(stats.norm.ppf(0.9)), False)
    hidden = mf.Mixture(mf.Gaussian(), [0.95, 0.05], means=[0, 1], sds=[2, 1]).cutoff()
    assert hidden.crossings == () and np.isnan(hidden.value) and "No cutoff" in str(hidden)


@pytest.mark.parametrize("positive", [0, 1])
def test_cutoffs_for_counts(positive):
    model = CASES["poisson"].truth
    cutoff = model.cutoff(positive=positive)
    assert_array_equal(model.predict(range(30)), np.arange(30) > cutoff.value)
    for rate in "sensitivity", "specificity":
        assert 0.95 <= getattr(model.cutoff(positive=positive, **{rate: 0.95}), rate) < 0.995


def test_a_cutoffs_interval_agrees_with_the_bootstrap():
    truth = CASES["censored lognormal"].truth
    fit = mf.fit(truth.sample(2000, seed=0), start=truth)
    cutoff, again = fit.cutoff(), fit.bootstrap(150).interval(lambda model: model.cutoff().value)
    assert (cutoff.se, cutoff.lower) == pytest.approx((again.se, again.lower), rel=0.2)
    assert cutoff.lower * cutoff.upper == pytest.approx(cutoff.value**2)  # so it stays positive


@pytest.mark.parametrize(
    "name", ["full", "tied", "diag", "spherical", "t", "diagonal t", "product", "weibulls"]
)
def test_joint_is_marginal_times_conditional(name, tmp_path):
    model, table = CASES[name].truth, CASES[name].table(5)
    given = model.marginal("B")
    for row in range(5):
        rest = model.condition(b=table.b[row])
        parts = given.logpdf(table)[row] + rest.logpdf(table)[row]
        assert parts == pytest.approx(model.logpdf(table)[row])
    for derived in given, rest:
        derived.save(tmp_path / "model.json")
        assert mf.load(tmp_path / "model.json") == derived


def test_unnamed_columns_and_curved_structures():
    x = random_gaussians(3, 2, spread=6).sample(300, seed=0)
    model = mf.fit(x, mf.Gaussian("VEV"), 2).model
    assert_array_equal(model.marginal([2, 0]).means, model.means[:, [2, 0]])
    wanted = model.impute([[0.5, np.nan, np.nan]])[0, 1:]
    assert_allclose(model.condition({0: 0.5}).using().mean(), wanted)
    assert_allclose(model.predict_interval(x[:, :2], 2), model.predict_interval(x, 2))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("full", "b"),
        ("t", "a"),
        ("product", "d"),
        ("regression", None),
        ("poisson regression", None),
        ("covariates", None),
    ],
)
def test_prediction_intervals_cover(name, column):
    model, table = CASES[name].truth, CASES[name].table(4000, gaps=0.1)
    target = column or "y"
    table = table[table[target].notna()]
    predicted = model.predict_interval(table.drop(columns=target), column, level=0.8)
    assert_allclose(predicted, model.predict_interval(table, column, level=0.8))
    y = table[target].to_numpy()
    assert ((predicted.lower < y) & (y < predicted.upper)).mean() < 0.82
    assert ((predicted.lower <= y) & (y <= predicted.upper)).mean() > 0.78
    known = table[[c for c in model.family.role.inputs if c != target]].iloc[0].dropna().to_dict()
    one = model.condition(known).marginal(target)
    assert_allclose(predicted.iloc[0], [one.mean(), one.ppf(0.5), *one.interval(0.8)], rtol=1e-7)


@pytest.mark.parametrize("name", ["one column", "product", "regression", "censored weibull"])
def test_outliers_are_flagged_at_the_tail_rate(name):
    table = (
        CASES[name]
        .table(20_000, gaps=0.1)
        .dropna(subset=list(CASES[name].truth.family.role.outcomes), how="all")
    )
    found = CASES[name].truth.outliers(table, tail=0.02)
    assert found.flagged.mean() == pytest.approx(0.02, abs=0.004)
    assert_array_equal(found.scores, -CASES[name].truth.logpdf(table))


def test_a_gaussians_outlier_threshold():
    model = mf.Mixture(mf.Gaussian(), means=[[0, 0]], sds=1)
    found = model.outliers([[0, 1], [5, 0]], tail=0.001)
    assert found.threshold == pytest.approx(np.log(2 * np.pi / 0.001), rel=0.01)
    assert found.flagged.tolist() == [False, True]


REFUSALS = {
    "for one column, not 3": lambda: CASES["full"].truth.cdf(0),
    "one number of trials": lambda: CASES["beta-binomial"].truth.mean(),
    "predict_interval": lambda: CASES["regression"].truth.ppf(0.5),
    "q must lie between": lambda: TWO.ppf(95),
    "specificity must be a number between": lambda: TWO.cutoff(specificity=95),
    "not both": lambda: TWO.cutoff(specificity=0.9, sensitivity=0.9),
    "say which are positive": lambda: CASES["binomial"].truth.cutoff(),
    "no column 'z'": lambda: CASES["full"].truth.condition(z=1),
    "no column is left": lambda: CASES["t"].truth.condition(a=1, b=2),
    "give 'g' too": lambda: CASES["regression"].truth.condition(x=1),
    "say which column": lambda: CASES["t"].truth.predict_interval(pd.DataFrame({"a": [1]})),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_questions_name_their_cause(message):
    with pytest.raises(mf.DataError, match=message):
        REFUSALS[message]()


def test_modes_on_very_different_scales():
    skewed = mf.Mixture(mf.Lognormal(), log_means=[0, 10], log_sds=[0.3, 2.5])
    assert_allclose(skewed.modes(), np.exp([-0.09, 3.75]), rtol=1e-3)
    assert_allclose(
        mf.Mixture(mf.StudentT(), means=[0, 10], scales=1, dfs=0.7).modes(), [0, 10], atol=0.01
    )
    assert_allclose(
        mf.Mixture(mf.Gaussian(), means=[0, 1e7], sds=[1e-3, 1]).modes(), [0, 1e7], atol=1e-4
    )


def test_a_point_mass_at_zero():
    model = mf.Mixture(mf.ZeroInflated(mf.Lognormal()), [0.7, 0.3], log_means=[0], log_sds=[1])
    assert model.ppf([0, 0.1, 0.3]).tolist() == [0, 0, 0] and model.ppf(0.65) == pytest.approx(1)
    assert model.cutoff().error_rate == pytest.approx(0, abs=1e-9)


def test_the_higher_group_is_positive_and_named():
    cutoff = mf.Mixture(mf.Gaussian(), means=[5, 0], sds=1, names=["case", "control"]).cutoff()
    assert cutoff.positive_above and "(component case)" in str(cutoff)


@pytest.mark.parametrize(("response", "zero"), [("log(y)", -np.inf), ("sqrt(y + 1)", 1), ("y", 0)])
def test_a_zero_is_predicted_on_the_scale_of_the_response(response, zero):
    family = mf.ZeroInflated(mf.Regression(f"{response} ~ x"))
    model = mf.Mixture(family, [0.8, 0.2], coefficients=[[5, 2]], sds=[0.5])
    median, upper = stats.norm(7, 0.5).ppf([0.3 / 0.8, 0.775 / 0.8])
    assert_allclose(model.predict_interval({"x": [1]}), [[5.6 + 0.2 * zero, median, zero, upper]])


def test_an_interval_stays_in_the_range_of_its_function():
    x = np.random.default_rng(0).normal(size=60)
    fit, z = mf.fit(np.r_[x[:57], x[57:] + 30], k=2), stats.norm.ppf([0.025, 0.975])
    shares = stats.logistic.cdf(np.log(3 / 57) + z * np.sqrt(1 / 3 + 1 / 57))
    assert_allclose(fit.interval(lambda model: model.weights[1])[2:], shares, rtol=1e-3)
    percents = fit.interval(lambda model: 100 * model.weights)
    assert_allclose([percents.upper[0], percents.lower[0]], 100 * (1 - shares), rtol=1e-3)
    variance = fit.interval(lambda model: model.sds[1, 0] ** 2)
    assert_allclose(variance[2:], x[57:].var() * np.exp(z * np.sqrt(2 / 3)), rtol=1e-3)

    wide = mf.fit(9 * (x - x.mean()) + 0.4, k=1).interval(mf.Mixture.mean)
    assert_allclose(wide[2:], 0.4 + z * 9 * x.std() / np.sqrt(60), rtol=1e-3)
