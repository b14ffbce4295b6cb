import numpy as np
import pandas as pd
import pytest
from naive import assert_same_model
from numpy.testing import assert_allclose
from scipy import integrate, stats

import mixfit as mf

ONE = {
    "gaussian": (mf.Gaussian(), {"means": [3], "sds": [2]}, stats.norm(3, 2)),
    "t": (mf.StudentT(), {"means": [3], "scales": [2], "dfs": 900}, stats.t(900, 3, 2)),
    "exponential": (mf.Exponential(), {"rates": [3]}, stats.expon(scale=1 / 3)),
    "gamma": (mf.Gamma(), {"shapes": [300], "scales": [0.01]}, stats.gamma(300, scale=0.01)),
    "lognormal": (
        mf.Lognormal(),
        {"log_means": [1], "log_sds": [0.1]},
        stats.lognorm(0.1, 0, np.e),
    ),
    "weibull": (mf.Weibull(), {"shapes": [3], "scales": [40]}, stats.weibull_min(3, 0, 40)),
}


@pytest.mark.parametrize("name", ONE)
@pytest.mark.parametrize(
    "ends", [(400, 401), (400, np.inf), (0.01, 0.02), (2.9, 3.1), (3, 3 + 1e-11), (400, 400.001)]
)
def test_intervals_far_in_the_tails(name, ends):
    family, parameters, frozen = ONE[name]
    model = mf.Mixture(mf.Censored(family, "from", "to"), **parameters)
    low, high = ends[0], min(ends[1], ends[0] + 60)
    top = frozen.logpdf([low, high]).max()
    near = [low + (high - low) * share for share in (1e-3, 0.01, 0.1)]
    area = integrate.quad(lambda x: np.exp(frozen.logpdf(x) - top), low, high, points=near)[0]
    assert model.logpdf([ends]) == pytest.approx(top + np.log(area), rel=1e-7)


def test_every_way_of_saying_it_gives_one_fit():
    rng = np.random.default_rng(0)
    life, stop = 5 * rng.weibull(2, 400), rng.uniform(1, 9, 400)
    time, seen = np.minimum(life, stop), life < stop
    table = pd.DataFrame(
        {"time": time, "seen": seen, "stop": stop, "to": np.where(seen, time, None)}
    )
    fits = [
        mf.fit(table[["time", "seen"]], mf.Censored(mf.Weibull(), event="seen"), 1),
        mf.fit(time, mf.Censored(mf.Weibull(), event=seen), 1),
        mf.fit(table, mf.Censored(mf.Weibull(), upper="stop", columns="time"), 1),
        mf.fit(life, mf.Censored(mf.Weibull(), upper=stop), 1),
        mf.fit(table, mf.Censored(mf.Weibull(), "time", "to"), 1),
    ]
    shape, _, scale = stats.weibull_min.fit(stats.CensoredData.right_censored(time, ~seen), floc=0)
    for fit in fits:
        assert_allclose([*fit.model.shapes, *fit.model.scales], [shape, scale], rtol=1e-4)


def test_a_quarter_below_the_detection_limit():
    truth = mf.Mixture(mf.Lognormal(), [0.6, 0.4], log_means=[0, 3], log_sds=[0.8, 0.5])
    x, family = truth.sample(20_000, seed=0), mf.Censored(mf.Lognormal(), lower=0.85)
    fits = [mf.fit(np.where(x < 0.85, code, x), family, 2) for code in (0, 0.425, 0.85, -9)]
    assert 0.24 < np.mean(x < 0.85) < 0.27 and len({fit.loglik for fit in fits}) == 1
    assert_same_model(fits[0].model, truth, 0.03)


def test_rounded_values_are_a_histogram():
    x = mf.Mixture(mf.Gaussian(), means=[10, 15], sds=0.8).sample(3000, seed=0).round()
    rounded = mf.fit(x, mf.Censored(mf.Gaussian("tied"), step=1), 2)
    middles, counts = np.unique(x, return_counts=True)
    family = mf.Censored(mf.Gaussian("tied"), middles - 0.5, middles + 0.5)
    assert_same_model(mf.fit(middles, family, 2, sample_weight=counts).model, rounded.model, 1e-4)
    assert_allclose(rounded.model.sds, 0.8, atol=0.03)  # the rounded values' own sd is 0.85


def test_a_component_beyond_the_limit_is_named():
    x = np.r_[np.zeros(200), np.random.default_rng(0).normal(10, 1, 300)]
    with pytest.warns(mf.FitWarning, match="Component 0 lies almost wholly beyond a limit"):
        fit = mf.fit(x, mf.Censored(mf.Gaussian(), lower=1), 2)
    assert fit.model.weights[0] == pytest.approx(0.4, abs=0.01)


def test_a_limit_is_met_in_the_precision_of_the_data():
    x = np.maximum(np.random.default_rng(0).lognormal(-1, 1, 400), 0.3)
    single, double = (mf.fit(x.astype(kind), mf.Censored(mf.Lognormal(), 0.3), 1) for kind in "fd")
    assert single.loglik == pytest.approx(double.loglik, abs=1e-3)


def test_a_rating_scale_loses_no_probability():
    model = mf.Mixture(mf.Censored(mf.Gaussian(), lower=0, upper=4, step=1), means=[2], sds=[2])
    x = model.sample(20_000, seed=0)
    assert model.pdf(range(5)).sum() == pytest.approx(1) and set(x) == set(range(5))
    assert_same_model(mf.fit(x, model.family, 1).model, model, 0.03)


def test_the_origin_does_not_matter():
    x = np.random.default_rng(0).normal(np.arange(400) % 2 * 4)
    near, far = (mf.fit(x + o, mf.Censored(mf.Gaussian(), lower=o + 0.5), 2) for o in (0, 1000))
    assert far.loglik == pytest.approx(near.loglik, abs=1e-3)


def test_drawn_lives_are_seen_and_open_ends_stay_open():
    lives = mf.Mixture(mf.Censored(mf.Weibull(columns="t"), event="e"), shapes=[2], scales=[9])
    assert lives.sample(given={"e": [0, 1]}).e.tolist() == [1, 1]
    model = mf.Mixture(mf.Censored(mf.Gaussian(), "a", "b"), means=[3], sds=[1])
    assert_allclose(model.impute([[7, np.nan], [np.nan] * 2]), [[7, np.inf], [3, 3]])


def test_values_between_limits_are_not_ignored(mixfit):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"low": rng.uniform(1, 2, 200), "high": 9.0, "lead": rng.normal(3, 1, 200)}
    )
    family = mf.Censored(mf.Gaussian(), "low", "high")
    by_arrays = mf.Censored(mf.Gaussian(), table["low"], table["high"])
    for data, own in (table, family), (table["lead"], by_arrays):
        with pytest.raises(mf.DataError, match="'lead' may hold values"):
            mf.fit(data, own, 1)
    named = mf.fit(table, family, 1, columns="lead").model
    assert named.mean() == pytest.approx(table["lead"].mean(), abs=0.1)
    table.to_csv("lab.csv", index=False)
    words = "fit", "lab.csv", "--lower", "low", "--upper", "high", "-k", 1
    assert "'lead' may hold values" in mixfit(*words, status=1).err
    mixfit(*words, "-c", "lead", "-o", "m")
    assert mf.load("m").mean() == pytest.approx(table["lead"].mean(), abs=0.1)


def test_intervals_beside_other_columns(mixfit):
    edges = np.arange(-4.0, 5)
    counts = (1e4 * np.diff(stats.norm.cdf(edges))).round()
    bins = pd.DataFrame({"a": edges[:-1], "b": edges[1:], "n": counts, "share": counts / 1e4})
    model = mf.fit(bins, mf.Censored(mf.Gaussian(), "a", "b"), 1, sample_weight="n").model
    assert_allclose([model.mean(), model.std()], [0, 1], atol=0.005)

    x = np.random.default_rng(0).normal(40, 5, (2, 100))
    visits = pd.DataFrame({"a": x[0] - 1, "b": x[0] + 1, "age": x[1]})
    alone = mf.fit(visits[["a", "b"]], mf.Censored(mf.Gaussian(), "a", "b"), 1).model
    assert mf.fit(visits, mf.Censored(mf.Gaussian(), "a", "b", intervals=True), 1).model == alone
    assert mf.fit(visits, mf.Product(alone.family, mf.Gaussian()), 1).converged
    visits.to_csv("v.csv", index=False)
    mixfit("fit", "v.csv", "--lower", "a", "--upper", "b", "-c", "a", "-c", "b", "-k", 1, "-o", "m")
    assert_same_model(mf.load("m"), alone, 1e-6)
