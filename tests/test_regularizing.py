"""Default fits where the plain likelihood collapses or overfits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import mixfit as mf
from mixfit.families.elliptical import CODES, evidence, shrinkage


def scores(n, seed=0):
    """Two groups' marks from 1 to 10. The first gets 1 on most, and always on the last."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=n)
    low, high = 1 + rng.poisson(0.25, (n, 4)), rng.integers(2, 11, (n, 4))
    low[:, -1] = 1
    return np.where(groups[:, None], high, low).astype(float), groups


def wide(n, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=n)
    return rng.normal(size=(n, 20)) + rng.normal(size=(n, 1)) / 2 + 2 * groups[:, None], groups


def agreement(fit, x, groups):
    return adjusted_rand_score(groups, fit.model.predict(x))


@pytest.mark.parametrize(
    "family",
    [*(mf.Gaussian(code) for code in ("VVV", "VVI", "VVE", "VEV")), mf.StudentT(), mf.Lognormal()],
    ids=repr,
)
def test_a_collapse_is_regularised(family):
    x, groups = scores(400)
    fit = mf.fit(x, family, 2)
    assert "collapse" in fit.regularized and fit.regularized in str(fit.summary(errors=False))
    assert fit.converged and not fit.degenerate and agreement(fit, x, groups) > 0.95
    assert fit.loglik == pytest.approx(fit.model.logpdf(x).sum())
    assert np.diff([step.loglik for step in fit.history]).min() > -1e-8
    assert fit.model.logpdf([[1, 1, 1, 1.5]]) > fit.model.logpdf([[1, 1, 1, 1]]) - 10


def test_a_prior_of_zero_is_the_plain_likelihood():
    x, _ = wide(50)
    assert mf.fit(x, k=1).regularized
    plain = mf.fit(x, k=1, prior=0)
    assert plain.regularized is None
    assert_allclose(plain.model.covariances[0], np.cov(x.T, ddof=0), atol=1e-10)


def test_a_well_supported_maximum_is_left_alone():
    x, _ = wide(400)
    fit = mf.fit(x, k=2)
    assert fit.regularized is None and fit.model == mf.fit(x, k=2, prior=0).model


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_with_few_rows_new_ones_are_predicted_far_better(gaps):
    (x, groups), (new, _) = wide(70), wide(500, seed=1)
    x[np.random.default_rng(2).random(x.shape) < gaps] = np.nan
    fit = mf.fit(x, k=2)
    covariance = np.eye(20) + 0.25
    best = stats.multivariate_normal(cov=covariance).entropy() + np.log(2)
    assert "35 rows" in fit.regularized and agreement(fit, x, groups) > 0.8
    assert fit.model.logpdf(new).mean() > -best - 2  # the plain likelihood loses about 20


@pytest.mark.parametrize("code", CODES)
def test_a_prior_has_a_groups_spread(code):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2)) + 1e4 * rng.integers(2, size=(200, 1))
    plain, fit = (mf.fit(x, mf.Gaussian(code), 2, prior=prior) for prior in (0, 1))
    assert fit.regularized and not plain.regularized
    assert_allclose(fit.model.means, plain.model.means, atol=1e-6)
    assert_allclose(fit.model.sds, plain.model.sds, rtol=0.01)


def test_a_prior_has_its_closed_form():
    x = np.random.default_rng(0).normal(size=(100, 2)) * [1, 5]
    labels = (np.arange(100) < 3) * 1
    own = np.array([x[labels == label].var(axis=0) for label in (0, 1)])
    fit = mf.fit(x, mf.Gaussian("diag"), labels=labels, prior=2)
    pooled = np.average(own, axis=0, weights=[97, 3])
    assert_allclose(fit.model.sds[1] ** 2, (3 * own[1] + 2 * pooled) / 5, rtol=1e-4)


def test_the_evidence_is_the_likelihood_averaged_over_the_prior():
    n, own, strength = 7.0, 1.8, 3.0
    prior = stats.invgamma((strength + 2) / 2, scale=strength / 2)  # of mean 1
    averaged, _ = integrate.quad(
        lambda v: prior.pdf(v) * v ** (-n / 2) * np.exp(-n * own / 2 / v), 0, np.inf
    )
    found = evidence.log_evidence(np.full((1, 1, 1), own), np.full((1, 1), n), np.r_[strength], 1)
    assert found.item() == pytest.approx(np.log(averaged))


@pytest.mark.parametrize("sd", [0.05, 0.2, 0.29, 0.5, 2.0])
def test_the_gain_from_rounding_is_the_densitys_sum_over_the_values(sd):
    gain = shrinkage.rounding_gain(np.full((1, 1, 1, 1), sd**2), np.ones((1, 1)), np.ones(1))
    assert gain.item() == pytest.approx(
        np.log(stats.norm(0, sd).pdf(range(-30, 31)).sum()), abs=0.01
    )


def test_a_regularised_fit_is_a_maximum_with_errors_and_replicates():
    x, groups = scores(600)
    fit = mf.fit(x, mf.Gaussian("diag"), 2)
    errors, spread = (own.estimates().se for own in (fit, fit.bootstrap(200)))
    assert errors[1] == pytest.approx(np.sqrt(groups.var() / 600), rel=0.02)
    assert_allclose(errors[[0, 2, 3, 5]], spread[[0, 2, 3, 5]], rtol=0.25)


def test_rows_on_an_oblique_plane():
    rng = np.random.default_rng(0)
    grey = rng.integers(0, 200, (300, 1)).repeat(2, axis=1)
    x = np.r_[grey, rng.normal([150, 40], 12, (300, 2)).round()]
    fit = mf.fit(x, k=2)
    assert fit.regularized and np.linalg.eigvalsh(fit.model.covariances).min() > 1 / 12
    x[0, 0] += 1  # so that the covariance is thin, but not singular
    with pytest.warns(mf.FitWarning, match="line or plane"):
        assert mf.fit(x, start=fit.model, prior=0).degenerate


def test_a_line_that_fits_its_rows_exactly():
    rng = np.random.default_rng(0)
    x, groups = rng.normal(size=300), rng.integers(2, size=300)
    table = pd.DataFrame({"x": x, "y": np.where(groups, 6 + rng.normal(size=300), 2 * x)})
    fit = mf.fit(table, mf.Regression("y ~ x"), 2)
    assert fit.regularized and not fit.degenerate and 0.001 < fit.model.sds[0] < 0.1
    assert_allclose(fit.model.coefficients[0], [0, 2], atol=0.01)


def test_a_regression_with_few_rows_is_not_too_sure():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 16))).add_prefix("x")
    formula = "x0 ~ " + " + ".join(table.columns[1:])
    plain, fit = (mf.fit(table, mf.Regression(formula), 1, prior=prior) for prior in (0, None))
    unbiased = plain.model.sds * np.sqrt(24 / (24 - 16))
    assert_allclose(fit.model.sds, unbiased, rtol=0.1)


def test_a_start_and_a_checkpoint_lead_to_the_same_fit(tmp_path):
    x, _ = scores(400)
    fit = mf.fit(x, k=2, checkpoint=tmp_path / "fit.json")
    for again in mf.fit(x, start=fit.model), mf.fit(x, k=2, checkpoint=tmp_path / "fit.json"):
        assert again.regularized and again.loglik == pytest.approx(fit.loglik, abs=0.5)


def test_later_batches_stay_regularised():
    online = mf.Online(mf.Gaussian(), 2)
    for seed in range(5):
        online.update(scores(200, seed)[0])
    assert online.model.sds.min() > 12**-0.5


def test_rounding_wins_no_comparison():
    x = np.random.default_rng(0).normal(0, 0.7, 2000).round().clip(-1, 1)
    spikes = mf.fit(x, start=mf.Mixture(mf.Gaussian(), means=[-1, 0, 1], sds=0.01))
    counts = np.unique(x, return_counts=True)[1]
    saturated = counts @ np.log(counts / 2000)  # no model of three values can beat this
    assert spikes.regularized and spikes.loglik > saturated + 500
    assert spikes.aic == pytest.approx(2 * 8 - 2 * saturated, abs=30)


def test_the_commonest_mark_is_no_spike():
    rng = np.random.default_rng(0)
    x = np.r_[1 + (rng.random((300, 2)) < 0.05), rng.integers(1, 11, (300, 2))]
    assert mf.fit(x, k=2).model.sds.min() > 0.25


def test_empty_and_twin_components_are_named():
    x = np.random.default_rng(0).poisson(4, 500)
    with pytest.warns(mf.FitWarning, match="Components 0 and 1 are all but identical"):
        mf.fit(x[x < 8], mf.Poisson(), 2)
    far = mf.Mixture(mf.Gaussian(), means=[4, 60], sds=2)
    with pytest.warns(mf.FitWarning, match="Component 1 holds no rows"):
        mf.fit(x, start=far, prior=1)


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@pytest.mark.parametrize(("name", "least"), [("digits", 0.55), ("wine", 0.85)])
def test_real_classes_are_found(name, least):
    x, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert agreement(mf.fit(x, k=classes.max() + 1), x, classes) > least


def test_the_command_says_so(mixfit):
    pd.DataFrame(wide(60)[0]).add_prefix("x").to_csv("wide.csv", index=False)
    assert (
        "Regularised because a component would have only 60 rows"
        in mixfit("fit", "wide.csv", "-k", 1).out
    )
    assert "Regularised" not in mixfit("fit", "wide.csv", "-k", 1, "--prior", 0).out


def test_a_broad_group_is_no_guide_to_narrow_ones():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [400, 400, 15])
    x = rng.normal(
        np.array([0, 15, 1e4])[groups, None], np.array([1, 1, 800])[groups, None], (815, 6)
    )
    for rows, prior in (x, None), (x[:, 0], 1):
        fit = mf.fit(rows, k=3, prior=prior)
        assert fit.regularized and agreement(fit, rows, groups) == 1
        assert_allclose(fit.model.sds[:2], 1, atol=0.15)


@pytest.mark.parametrize("family", [mf.Poisson(), mf.NegativeBinomial(), mf.Gamma()], ids=repr)
def test_made_up_rows_do_not_drag_a_distant_group(family):
    groups = np.repeat([0, 1, 2], 100)
    x = np.random.default_rng(0).poisson(np.array([12, 60, 8000])[groups])
    fit = mf.fit(x, family, 3, prior=1)
    assert fit.regularized and agreement(fit, x, groups) > 0.97


def test_few_rows_do_not_widen_distant_lines():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(60, 10))).add_prefix("x")
    family = mf.Regression("y ~ " + " + ".join(table))
    table["y"] = rng.choice([-1000, 1000], 60) + 100 * table.x0 + rng.normal(0, 0.5, 60)
    fit = mf.fit(table, family, 2)
    assert fit.regularized and fit.model.sds == pytest.approx(0.5, abs=0.2)


@pytest.mark.filterwarnings("ignore:Far from all")
def test_a_wild_row_does_not_take_a_groups_component():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 200)
    x = rng.normal(size=(400, 2)) + 6 * groups[:, None]
    assert agreement(mf.fit(np.r_[x, [[999, 999]]], k=2), x, groups) > 0.95


@pytest.mark.parametrize("family", [mf.Gamma(), mf.Lognormal(), mf.Weibull()], ids=repr)
def test_no_family_wins_by_spikes_on_whole_numbers(family):
    x = np.random.default_rng(0).gamma(9, 0.5, 1000).round().clip(1)
    counts = np.unique(x, return_counts=True)[1]
    best = mf.select(x, family, range(1, 7)).best
    assert best.model.k <= 3 and best.loglik < counts @ np.log(counts / 1000) + 5


def test_the_test_of_k_sees_groups_that_need_a_prior():
    for x, _ in scores(200), wide(80):
        assert mf.fit(x, k=1).test_k(19).p_value == 0.05


def test_one_fixed_spread_leaves_the_other_regularised():
    x, _ = wide(70)
    start = mf.fit(x, k=2).model
    fit = mf.fit(x, start=start, fixed={"sds": [0]})
    assert fit.regularized and (fit.model.covariances[0] == start.covariances[0]).all()


def test_made_up_rows_grow_until_nothing_collapses():
    x, groups = scores(400)
    fit = mf.fit(x, mf.Gamma(), 2)
    assert "pseudo-" in fit.regularized and not fit.degenerate and agreement(fit, x, groups) > 0.9
