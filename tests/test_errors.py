"""Standard errors, the bootstrap and the test of k."""

import json
import pickle
from dataclasses import replace
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from models import CASES
from naive import random_gaussians
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf
from mixfit.families.elliptical import CODES

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
TWO = mf.Mixture(mf.Gaussian(), [0.4, 0.6], means=[0, 4], sds=[1, 1.5])


def by_name(estimates, column="se"):
    return estimates.set_index(["parameter", "component"])[column]


def test_old_faithful(shared):
    known = json.loads((shared / "reference/faithful.json").read_text())["waiting_two_components"]
    fit = mf.fit(shared / "reference/data/faithful.csv", mf.Gaussian(columns="waiting"), 2)
    estimates, rows = fit.estimates(), [0, 2, 3, 4, 5]
    assert list(estimates) == ["parameter", "component", "estimate", "se", "lower", "upper"]
    assert list(estimates.parameter) == ["weight"] * 2 + ["mean"] * 2 + ["sd"] * 2
    assert_allclose(estimates.se[rows], known["standard_errors"], rtol=1e-4)
    assert_allclose(fit.vcov().iloc[rows, rows], known["covariance_of_estimates"], rtol=1e-3)


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_one_gaussian_has_the_textbook_errors(shift):
    x = random_gaussians(2, 1).sample(500, seed=0) * [1, 1e5] + [shift, 0]
    fit = mf.fit(x, k=1)
    sds, r = x.std(axis=0), np.corrcoef(x.T)[0, 1]
    wanted = np.r_[np.nan, sds, sds / np.sqrt(2), 1 - r * r] / np.sqrt(500)
    assert_allclose(fit.estimates().se, wanted, rtol=1e-4)
    reach = stats.norm.ppf(0.95) / np.sqrt(500)
    assert_allclose(
        fit.estimates(0.9).iloc[-1, -2:].tolist(),
        np.tanh(np.arctanh(r) + np.r_[-reach, reach]),
        1e-4,
    )


def test_one_regression_has_the_textbook_errors():
    table = CASES["regression"].table(300).assign(x=lambda t: t.x + 2020)
    fit, design = mf.fit(table, mf.Regression("y ~ x"), 1), np.c_[np.ones(300), table.x]
    wanted = np.linalg.inv(design.T @ design) * fit.model.sds[0] ** 2
    assert_allclose(fit.vcov().iloc[1:3, 1:3], wanted, rtol=1e-4)


def curvature_matches_the_likelihood(fit, table):
    """The information, against second differences of the log-likelihood itself."""
    information, family = fit._wald._information, fit.model.family
    root, rng = information._root, np.random.default_rng(0)
    assert root.shape == (fit.n_parameters,) * 2
    for direction in rng.normal(size=(3, len(root))):
        steps = 0.01 * np.outer([1, 0, -1], root @ direction)
        moved = information._moved(steps)[0]
        models = [mf.Mixture.of(family, moved.of_runs([run]), None) for run in range(3)]
        up, here, down = (
            model.using().logpdf(table).sum() for model in models
        )  # `using` checks them
        assert (2 * here - up - down) / 0.01**2 == pytest.approx(direction @ direction, rel=0.01)


@pytest.mark.parametrize("name", CASES)
def test_every_family_agrees_with_its_likelihood_and_both_bootstraps(name):
    table = CASES[name].table(2500, seed=2, gaps=0.1)
    fit = mf.fit(table, start=CASES[name].truth)
    curvature_matches_the_likelihood(fit, table)
    estimates = fit.estimates().dropna()
    assert len(estimates) >= fit.n_parameters
    assert ((estimates.lower < estimates.estimate) & (estimates.estimate < estimates.upper)).all()
    assert_allclose(np.sqrt(np.diag(fit.vcov())), fit.estimates().se)
    for parametric in False, True:
        ratios = (fit.bootstrap(40, parametric=parametric).estimates().se / estimates.se).dropna()
        assert len(ratios) == len(estimates) and ratios.between(0.55, 1.7).all()


@pytest.mark.parametrize("code", CODES)
def test_every_structure_agrees_with_its_likelihood(code):
    x = random_gaussians(3, 2, spread=7).sample(400, seed=0) * [1, 3, 9]
    curvature_matches_the_likelihood(mf.fit(x, mf.Gaussian(code), 2), x)


def test_errors_honour_weights_labels_and_fixed_parameters():
    x, labels = TWO.sample(300, seed=0, return_labels=True)
    plain = mf.fit(x, k=2).estimates().se
    assert_allclose(mf.fit(x, k=2, sample_weight=[4] * 300).estimates().se, plain / 2, rtol=1e-3)
    known = mf.fit(x, labels=labels)
    assert_allclose(
        known.estimates().se[2:4], known.model.sds[:, 0] / np.sqrt(np.bincount(labels)), 1e-5
    )
    held = mf.fit(x, start=TWO, fixed={"weights": True, "means": [0]})
    assert_array_equal(held.estimates().se.isna(), [1, 1, 1, 0, 0, 0])
    assert held.estimates().se[3] < plain[3] and "fixed" in str(held.summary())


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
def test_no_false_number_is_printed():
    x = mf.Mixture(mf.Bernoulli(), probabilities=[[0, 0.1, 0.2, 0.1], [0.9] * 4]).sample(
        500, seed=3
    )
    x[x[:, 1:].sum(axis=1) < 2, 0] = 0
    at_edge = mf.fit(x, mf.Bernoulli(), 2)
    assert at_edge.estimates().se.isna().tolist() == [False] * 2 + [True] + [False] * 7
    assert "boundary" in str(at_edge.summary())
    assert "fixed" not in str(mf.fit(1 - x, mf.Bernoulli(), 2).summary())
    flat = mf.fit(x[:, 1:3], mf.Bernoulli(), 2)
    assert flat.estimates().se.isna().all() and "singular" in str(flat.summary())
    poisson = mf.fit(np.random.default_rng(0).binomial(9, 0.5, 500), mf.NegativeBinomial(), 1)
    assert poisson.estimates().se.isna().tolist() == [True, False, True]
    y = TWO.sample(300, seed=0)
    short = mf.fit(y, start=mf.Mixture(mf.Gaussian(), means=[1, 2], sds=3), max_iter=1)
    for fit, cause in (short, "stopped short"), (mf.fit(np.r_[y, [9.0] * 99], k=3), "degenerate"):
        assert fit.estimates()[["se", "lower", "upper"]].isna().all(axis=None)
        assert cause in str(fit.summary()) and np.isnan(fit.interval(mf.Mixture.mean).se)


def test_a_large_model_prints_without_its_errors():
    truth = random_gaussians(40, 3, spread=30)
    fit = mf.fit(truth.sample(3000, seed=0), start=truth)
    assert "summary(errors=True)" in str(fit.summary()) and "_wald" not in vars(fit)
    small = mf.fit([1, 2, 4], k=1)
    assert "se" in small.summary().table[0] and "_wald" in vars(small)


def test_functions_of_the_model_get_intervals():
    x = TWO.sample(2000, seed=0)
    fit = mf.fit(x, k=2)
    for source, tolerance in (fit, 1e-3), (fit.bootstrap(400), 0.1):
        mean = source.interval(mf.Mixture.mean)
        assert (mean.estimate, mean.se) == pytest.approx((x.mean(), stats.sem(x)), rel=tolerance)
    assert_allclose(fit.interval(lambda m: m.means[:, 0]).se, fit.estimates().se[2:4], rtol=1e-6)
    assert pickle.loads(pickle.dumps(fit)).estimates().equals(fit.estimates())


def test_replicates_converge_are_matched_and_ignore_the_threads():
    x = mf.Mixture(mf.Gaussian(), means=[0, 0], sds=[1, 4]).sample(600, seed=0)
    one, other = (mf.fit(x, k=2, n_jobs=n).bootstrap(300) for n in (1, 3))
    assert one.models == other.models and len(one.models) == 300
    assert len({model.sds.argmax() for model in one.models}) == 1  # though the means cross
    assert len({model.means.argmax() for model in one.models}) == 2


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
def test_switched_components_are_renumbered():
    from mixfit.inference.bootstrap import _match

    fit = mf.fit(TWO.sample(300, seed=0), k=2)
    switched = fit.model.parameters.reordered([1, 0])
    _match(fit.model, switched, fit._inputs.rows)
    assert_array_equal(switched["means"], fit.model.parameters["means"])


def test_simulated_rows_keep_their_trials_and_missing_cells():
    from mixfit.data.rows import Rows
    from mixfit.inference.replicates import simulated

    for name in "logistic regression", "product":
        truth, table = CASES[name].truth, CASES[name].table(200, gaps=0.2)
        values = truth.read(table)[1]
        drawn = simulated(truth, Rows(values), np.random.default_rng(7)).values
        assert_array_equal(np.isnan(drawn), np.isnan(values))
        assert (drawn[:, 0] != values[:, 0])[~np.isnan(values[:, 0])].mean() > 0.5
        assert name == "product" or (drawn[:, 1:] == values[:, 1:]).all()


def test_the_test_of_k():
    x = TWO.sample(300, seed=0)
    one, two = (mf.fit(x, k=k) for k in (1, 2))
    test = one.test_k(19)
    assert (test.statistic, test.p_value) == (
        pytest.approx(2 * (two.loglik - one.loglik), abs=1e-3),
        0.05,
    )
    assert two.test_k(39).p_value > 0.05
    # Among 19 replicates and itself, the statistic ranks first, eleventh or last.
    ranked = (replace(test, replicates=np.arange(19.0), statistic=s) for s in (50, 9, -1))
    assert [own.p_value for own in ranked] == [0.05, 0.55, 1]
    with pytest.raises(mf.DataError, match="without fixed"):
        mf.fit(x, start=TWO, fixed="weights").test_k()


def test_processes_do_not_change_the_test(monkeypatch):
    family = mf.Custom(
        lambda x, rate: np.log(rate) - rate * x, {"rate": (0, None)}, support=(0, None)
    )
    fit = mf.fit(np.random.default_rng(0).exponential(size=80), family, 1, n_jobs=2)
    alone = fit.test_k(5)
    monkeypatch.setattr("mixfit.inference.ratio._WORTH_PROCESSES", 0)
    with mock.patch("joblib.Parallel", wraps=joblib.Parallel) as parallel:
        assert_array_equal(fit.test_k(5).replicates, alone.replicates)
    assert parallel.call_args.args == (2,) and len(set(alone.replicates)) > 1


def test_classification_quality():
    x = np.r_[np.nan, TWO.sample(300, seed=0)]
    fit = mf.fit(x, k=2)
    shares = pd.DataFrame(fit.model.predict_proba(x[1:]))
    groups = shares.groupby(shares.idxmax(axis=1))
    assert_allclose(fit.classification(), np.c_[groups.size(), groups.mean()])
    assert_allclose(fit.uncertainty, np.r_[np.nan, 1 - shares.max(axis=1)])
    assert_allclose(fit.model.uncertainty(x[1:]), fit.uncertainty[1:])


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
def test_the_bootstrap_is_not_sure_of_what_is_undetermined():
    answers = np.random.default_rng(1).integers(0, 3, 300)
    replicates = mf.fit(answers, mf.Categorical(), 2).bootstrap(20)
    assert replicates.estimates().se.isna().all() and "undetermined" in replicates.warnings[0]
    assert mf.fit(TWO.sample(300, seed=0) + 1.7e9, k=2).bootstrap(20).estimates().se.notna().all()
