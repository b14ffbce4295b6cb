"""Sampling weights, frequencies, and data that changes behind a fit's back."""

import json

import numpy as np
import pandas as pd
import pytest
from models import CASES
from numpy.testing import assert_allclose

import mixfit as mf

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=400), RNG.uniform(200, 900, 400)


def error_of_a_weighted_mean(x, w):
    terms = w * (x - np.average(x, weights=w)) / w.sum()
    return np.sqrt(len(x) / (len(x) - 1) * (terms**2).sum())


@pytest.mark.parametrize("scale", [1e-7, 1, 1e5])
def test_the_scale_changes_nothing(scale):
    fit = mf.fit(X, k=1, sample_weight=W * scale)
    loglik = W / W.mean() @ fit.model.logpdf(X)
    assert (fit.loglik, fit.bic) == pytest.approx((loglik, 2 * np.log(400) - 2 * loglik))
    assert fit.estimates().se[1] == pytest.approx(error_of_a_weighted_mean(X, W))
    assert mf.select(X, k=range(1, 4), sample_weight=W * scale).best.model.k == 1


def test_repeated_answers_keep_their_own_weights():
    ill = (X > 1) * 1
    fit = mf.fit(ill, mf.Bernoulli(), 1, sample_weight=W)
    wanted = error_of_a_weighted_mean(ill, W)
    assert fit.estimates().se.iloc[-1] == pytest.approx(wanted)
    for parametric in False, True:
        spread = fit.bootstrap(400, parametric=parametric).estimates().se.iloc[-1]
        assert spread == pytest.approx(wanted, rel=0.15)
    choice = mf.select(ill, mf.Bernoulli(), [1], sample_weight=W, criterion="heldout")
    assert 0 < fit.loglik - choice.table.heldout[0] < 5


@pytest.mark.parametrize("name", ["full", "covariates", "censored weibull"])
def test_the_sandwich_agrees_with_the_bootstrap(name):
    case, weights = CASES[name], np.random.default_rng(1).lognormal(0, 0.7, 1500)
    fit = mf.fit(case.table(1500), start=case.truth, sample_weight=weights)
    ratios = fit.estimates().se / fit.bootstrap(120).estimates().se
    assert ratios.median() == pytest.approx(1, abs=0.1)  # the information alone gives about 0.78


def test_data_in_parts_has_the_same_errors():
    import dask.dataframe as dd

    table = pd.DataFrame({"ill": (X > 1) * 1, "w": W})
    fit = mf.fit(dd.from_pandas(table, 3), mf.Bernoulli(), 1, sample_weight="w")
    assert fit.total_weight == pytest.approx(400)
    assert fit.estimates().se.iloc[-1] == pytest.approx(error_of_a_weighted_mean(table.ill, W))


def test_a_survey(shared):
    table, family = shared / "reference/data/nhanes.csv", mf.Bernoulli(columns="HI_CHOL")
    with pytest.warns(mf.FitWarning, match="Left out"):
        row = mf.fit(table, family, 1, sample_weight="WTMEC2YR").estimates().iloc[-1]
    assert (row.estimate, row.se) == pytest.approx((0.112143, 0.004703), abs=1e-6)


def test_whole_weights_like_a_surveys_are_asked_about():
    fit = mf.fit(X, k=1, sample_weight=W.round())
    assert "weight_type" in str(fit.summary()) and "BIC" not in repr(fit)
    for question in lambda: fit.bic, fit.estimates, fit.bootstrap, fit.test_k:
        with pytest.raises(mf.DataError, match="look like a survey's"):
            question()
    with pytest.raises(mf.DataError, match="look like a survey's"):
        mf.select(X, sample_weight=W.round())
    sampling, frequency = (
        mf.fit(X, k=1, sample_weight=W.round(), weight_type=kind).estimates().se[1]
        for kind in ("sampling", "frequency")
    )
    assert sampling == pytest.approx(error_of_a_weighted_mean(X, W.round()))
    assert frequency == pytest.approx(fit.model.sds.item() / np.sqrt(W.round().sum()), rel=1e-4)


def test_tables_of_large_counts_are_frequencies():
    edges, counts = np.geomspace(1, 100, 61), np.random.default_rng(1).integers(500, 9000, 60)
    bins = mf.Censored(mf.Lognormal(), lower="from", upper="to")
    patterns = np.indices([2] * 6).reshape(6, -1).T[:60]
    for data, family in (
        (edges[1:], mf.Gaussian()),
        ({"from": edges[:-1], "to": edges[1:]}, bins),
        (patterns, mf.Bernoulli()),
    ):
        assert mf.fit(data, family, 1, sample_weight=counts).weight_type == "frequency"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_type": "sampling"}, "give both"),
        ({"sample_weight": W, "weight_type": 1}, "must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(X, k=1, **options)


def test_the_command(mixfit):
    pd.DataFrame({"x": X, "w": W.round()}).to_csv("survey.csv", index=False)
    call = "fit", "survey.csv", "--weights", "w", "--json"
    assert "--weight-type" in mixfit(*call, status=1).err
    assert json.loads(mixfit(*call, "-k", 1).out)["bic"] is None
    assert json.loads(mixfit(*call, "-k", "1:3", "--weight-type", "sampling").out)["k"] == 1


@pytest.mark.parametrize("changed", ["values", "weights"])
def test_data_that_has_changed_since_the_fit_is_refused(changed):
    x, w = X.copy(), 1.0 + np.arange(400) % 3
    fit = mf.fit(x, k=1, sample_weight=w)
    before = fit.bic
    (x if changed == "values" else w)[7] += 1
    for question in fit.estimates, fit.bootstrap, fit.test_k, fit.plot, lambda: fit.icl:
        with pytest.raises(mf.DataError, match="changed since the fit"):
            question()
    assert fit.bic == before


def test_a_checkpoint_knows_every_row(tmp_path):
    x, path = np.random.default_rng(1).normal(size=50_000), tmp_path / "fit.json"
    first = mf.fit(x, k=1, checkpoint=path)
    assert_allclose(mf.fit(x.copy(), k=1, checkpoint=path).model.means, first.model.means)
    for row in 1, 2, 49_999:
        with pytest.raises(mf.DataError, match="not a checkpoint of this fit"):
            mf.fit(np.where(np.arange(50_000) == row, 9, x), k=1, checkpoint=path)


def test_rows_that_have_been_reordered_are_refused():
    x = X.copy()
    fit = mf.fit(x, k=1)
    x.sort()
    with pytest.raises(mf.DataError, match="changed since the fit"):
        fit.compare(X > 0)


def test_the_classifier_follows_the_same_rule():
    from mixfit.sklearn import MixtureClassifier

    classes = np.arange(400) % 2
    x, chooser = (X + 4 * classes)[:, None], MixtureClassifier(n_components=range(1, 4))
    with pytest.raises(mf.DataError, match="look like a survey's"):
        chooser.fit(x, classes, sample_weight=W.round())
    chooser.fit(x, classes, sample_weight=W * np.where(classes, 1, 1e-3))
    assert [model.k for model in chooser.models_] == [1, 1]
