"""What newcomers try first, on the tutorials' kinds of data."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import mixfit as mf

RNG = np.random.default_rng(0)
HIGH, X = RNG.random(400) < 0.4, RNG.uniform(0, 10, 400)
SCALE = ["never", "rarely", "often"]
T = pd.DataFrame(
    {
        "respondent": range(1001, 1401),
        "kind": np.where(HIGH, "high", "low"),
        "x": X,
        "y": RNG.normal(np.where(HIGH, 30 - X, X), 1),
        "level": RNG.lognormal(3.0 * HIGH, 0.7),
        "total": (TOTALS := RNG.integers(20, 120, 400)),
        "hits": RNG.binomial(TOTALS, RNG.beta(np.where(HIGH, 16, 5), np.where(HIGH, 4, 15))),
    }
    | {f"q{j}": np.take(SCALE, RNG.binomial(2, 0.15 + 0.7 * HIGH)) for j in range(4)}
)
# `y` separates the kinds perfectly, and any index of agreement would be 1.
MISLABELLED = T.assign(kind=T.kind.mask(T.index % 7 == 0, "low"))


def test_a_column_that_counts_the_rows_is_no_measurement():
    with pytest.warns(mf.FitWarning, match="identifiers: column 'respondent'"):
        assert mf.fit(T[["respondent", "y"]], k=2).model.family.columns == ("y",)
    with pytest.warns(mf.FitWarning, match="'respondent' there are 400 levels"):
        mf.fit(T[["respondent", "q0"]], mf.Categorical(), k=1)


def test_patterns_and_ordered_levels(mixfit):
    ordered = T.astype({"q0": pd.CategoricalDtype(SCALE, ordered=True)})
    for family in None, mf.Categorical():
        found = mf.fit(ordered, family, k=2, columns="Q*").model.family
        assert found.columns == ("q0", "q1", "q2", "q3")
        assert found.levels[:2] == (tuple(SCALE), tuple(sorted(SCALE)))
    T.to_csv("t.csv", index=False)
    printed = mixfit("fit", "t.csv", "-c", "q*", "-k", 2, "--levels", ", ".join(SCALE), "--json")
    assert json.loads(printed.out)["family"]["levels"] == [SCALE] * 4


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-k 2 -k 3", 2, "only once"),
        ("--covariates x --covariates y", 2, "only once"),
        ("--family y=t --family y=gaussian", 1, "two families"),
    ],
)
def test_an_option_given_twice_is_not_dropped(options, status, message, mixfit):
    T.to_csv("t.csv", index=False)
    assert message in mixfit("fit", "t.csv", *options.split(), status=status).err


def test_a_closed_pipe_loses_no_file(tmp_path, penguins):
    options = "-c", "flipper*", "-k", "2", "--plot", "p.png", "--estimates", "e.csv"
    command = [sys.executable, "-m", "mixfit", "fit", penguins, *options]
    with subprocess.Popen(command, cwd=tmp_path, stdout=-1, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "p.png").exists()
    assert list(pd.read_csv(tmp_path / "e.csv").parameter.unique()) == ["weight", "mean", "sd"]


def test_choosing_k_does_not_invent_groups(mixfit):
    T.to_csv("t.csv", index=False)
    printed = mixfit("fit", "t.csv", "-c", "hits", "--trials", "total", "-k", "1:5")
    assert "2 components, BetaBinomial" in printed.out and "\nBinomial " in printed.out
    assert "compare the lognormal family" in str(mf.select(T.level, "V", k=range(1, 9)))
    assert "compare" not in str(mf.select(T.y, k=range(1, 9)))
    rivals = [{"level": mf.Lognormal()}, {"level": mf.Exponential()}]
    assert "Lognormal" in mf.select(T[["y", "level"]], rivals, k=2).best.model.family.label()


def test_known_groups_are_compared(mixfit):
    fit, kinds = mf.fit(MISLABELLED, k=2, columns="y"), MISLABELLED.kind
    found, comparison = fit.model.predict(T), fit.compare("kind")
    assert_array_equal(comparison.table, pd.crosstab(kinds, found))
    assert 0.9 > comparison.adjusted_rand == pytest.approx(adjusted_rand_score(kinds, found))
    assert fit.compare(T.kind.mask(T.x > 5)).counts.sum() == (T.x <= 5).sum()
    MISLABELLED[["kind", "y"]].to_csv("t.csv", index=False)
    facts = json.loads(mixfit("fit", "t.csv", "-k", 2, "--compare", "kind", "--json").out)
    assert facts["comparison"]["counts"] == comparison.counts.tolist()


def test_components_are_named_and_reordered():
    fit = mf.fit(T, mf.Covariates(mf.Categorical(columns="q*"), "x"), k=2)
    model = fit.model.arranged([1, 0], names=["keen", "cool"])
    assert_allclose(model.predict_proba(T), fit.model.predict_proba(T)[:, ::-1])
    assert_allclose(model.effects[1], -fit.model.effects[1])
    assert model.arranged(["cool", "keen"]).names == ("cool", "keen")
    assert list(mf.fit(T, start=model).summary().frame().component[:2]) == ["keen", "cool"]
    with pytest.raises(mf.DataError, match="each of the 2 components once"):
        model.arranged([0, 0])


def test_a_regression_predicts_its_response(mixfit):
    model, new = mf.fit(T, mf.Regression("y ~ x"), k=2).model, T.loc[T.x > 9, ["x"]]
    own = model.predict_interval(new, component=1)
    means = model.coefficients[1] @ [np.ones(len(new)), new.x]
    assert_allclose(own.upper, stats.norm.ppf(0.975, means, model.sds[1]))
    assert own.index.equals(new.index)
    model.save("m.json"), new.to_csv("new.csv", index=False)
    written = pd.read_csv(
        io.StringIO(mixfit("predict", "m.json", "new.csv", "--estimate", "y").out)
    )
    assert_allclose(written.filter(like="y_").iloc[:, -4:], model.predict_interval(new))
    logged = mf.fit(T, mf.Regression("log(level) ~ x"), k=2).model
    assert logged.predict_interval(new).columns.name == "log(level)"


def test_a_cutoff_is_given_bootstrapped_and_drawn():
    fit = mf.fit(T.level, mf.Lognormal(), k=2)
    given, model = fit.cutoff(value=3), fit.model
    rate = stats.norm.cdf(np.log(3), model.log_means[0], model.log_sds[0])
    assert given.specificity == pytest.approx(rate) and "interval" not in str(given)
    cutoff = fit.bootstrap(60).cutoff()
    assert cutoff.se == pytest.approx(fit.cutoff().se, rel=0.3)
    assert cutoff.sensitivity_interval[0] < cutoff.sensitivity < cutoff.sensitivity_interval[1]
    [ax] = fit.plot(cutoff=cutoff).axes
    assert [cutoff.value] * 2 in [list(line.get_xdata()) for line in ax.lines]


def test_censored_cells_stay_when_gaps_are_filled():
    cells = np.where(T.level < 0.5, "<0.5", T.level.round(3).astype(str)).astype(object)
    model = mf.fit({"level": cells}, mf.Lognormal(), k=2).model
    filled = model.impute(pd.DataFrame({"level": ["<0.5", None, "2"]})).level
    assert list(filled) == ["<0.5", pytest.approx(model.mean()), "2"]


def test_the_chosen_fit_has_a_history_to_replay():
    history = mf.select(T, mf.Regression("y ~ x"), k=range(1, 4)).best.history
    assert history[-1].loglik - history[0].loglik > 10


def test_outliers_among_thousands_of_patterns_of_gaps():
    model = mf.Mixture(
        mf.Gaussian(), means=[[0] * 16, [3] * 16], sds=[np.geomspace(0.1, 9, 16)] * 2
    )
    missing = np.random.default_rng(2).random((8000, 16)) < 0.25
    x = np.where(missing, np.nan, model.sample(8000, seed=1))
    assert model.outliers(x, tail=0.05).flagged.mean() == pytest.approx(0.05, abs=0.008)


def test_a_pattern_passes_over_columns_that_have_another_use(mixfit):
    table = T.assign(qweight=T.total, qkind=T.kind)
    for family in None, mf.Categorical():
        fit = mf.fit(table, family, columns=["q*", "q1"], sample_weight="qweight", labels="qkind")
        assert fit.model.family.columns == ("q0", "q2", "q3", "q1")
    table.drop(columns="qweight").to_csv("t.csv", index=False)
    printed = mixfit("fit", "t.csv", "-c", "q*", "-k", 2, "--compare", "qkind", "--json")
    assert "qkind" not in json.loads(printed.out)["family"]["columns"]


def test_intervals_for_each_rows_own_component():
    model, new = mf.fit(T, mf.Regression("y ~ x"), k=2).model, {"x": [1, 1, None]}
    means = model.predict_interval(new, component=[1, 0, 0])["mean"]
    assert_allclose(means, [*model.coefficients.sum(axis=1)[::-1], np.nan])
    with pytest.raises(mf.DataError, match="one for each"):
        model.predict_interval(new, component=[])


def test_agreement_does_not_depend_on_the_scale_of_weights():
    fits = (mf.fit(T.y, k=2, sample_weight=np.full(400, w), prior=w) for w in (1, 0.3))
    assert len({round(fit.compare(MISLABELLED.kind).adjusted_rand, 3) for fit in fits}) == 1
