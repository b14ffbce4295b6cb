"""Data on which the likelihood misleads."""

import runpy
import warnings

import numpy as np
import pandas as pd
import pytest
from naive import assert_same_model, random_gaussians
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.families.elliptical import CODES

TRUTH = random_gaussians(2, 3, seed=1, spread=8)
X = TRUTH.sample(450, seed=0)


def warned(call, *arguments, **options):
    """A result, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", mf.FitWarning)
        return call(*arguments, **options), " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("code", ["VVV", "EEE", "VEV"])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_redundant_columns_change_nothing(code, kind, tmp_path):
    frame = pd.DataFrame({"site": 0.1, "a": X[:, 0], "b": X[:, 1], "total": X @ [1, 2] + 5})
    frame = frame.astype(kind)
    fit, text = warned(mf.fit, frame, mf.Gaussian(code), 3)
    plain = mf.fit(frame[["a", "b"]], mf.Gaussian(code), 3)
    assert (
        "Constant: column 'site'" in text and "columns: column 'total'" in text and "rank 2" in text
    )
    assert not fit.degenerate and (fit.loglik, fit.bic) == pytest.approx((plain.loglik, plain.bic))
    assert_array_equal(fit.model.predict(frame), plain.model.predict(frame))

    means, covariances, drawn = fit.model.means, fit.model.covariances, fit.model.sample(9, seed=0)
    for points in means, drawn:
        assert_allclose(points[:, [0, 3]], points[:, 1:3] @ [[0, 1], [0, 2]] + [0.1, 5], atol=1e-4)
    assert_allclose(covariances[:, 3, 1:3], [1, 2] @ covariances[:, 1:3, 1:3], atol=1e-4)
    fit.model.save(tmp_path / "model.json")
    assert mf.load(tmp_path / "model.json") == fit.model
    assert mf.fit(frame, start=fit.model).loglik == pytest.approx(fit.loglik)
    assert fit.plot(tmp_path / "fit.png").axes[0].get_xlabel() == "a"


def test_a_column_that_varies_in_one_row_of_many_is_not_constant():
    x = np.c_[np.random.default_rng(0).normal(size=50_000), np.arange(50_000) == 31_337]
    assert mf.fit(x, k=1).n_parameters == 5


def test_a_true_spike_is_returned_and_flagged():
    fit, text = warned(mf.fit, np.r_[np.zeros(90), X[:, 0] + 30], k=2)
    assert fit.degenerate and "Component 0 (90 rows) is a spike on the repeated value 0" in text


def test_a_sound_maximum_outranks_a_collapse():
    x = np.r_[X, [[1.0, 1.0]] * 6]
    fit = mf.fit(x, k=4)
    assert not fit.degenerate
    assert any(maximum.degenerate and maximum.loglik > fit.loglik for maximum in fit.maxima)


def test_a_sentinel_is_named():
    x = X.copy()
    x[17] = -9999
    assert "other data: row 17." in warned(mf.fit, x, k=2)[1]


@pytest.mark.parametrize("code", ["VVV", "EVI", "EVV"])
def test_a_yes_no_column_is_not_split_on(code):
    rng = np.random.default_rng(0)
    groups, flags = rng.integers(2, size=(2, 400))
    x = np.c_[rng.normal(5 * groups), flags]
    fit, text = warned(mf.fit, x, mf.Gaussian(code), 2)
    assert (fit.model.predict(x) == groups).mean() > 0.97
    assert "two values occur in column 1" in text and "Bernoulli" in text


@pytest.mark.parametrize("code", CODES)
def test_wider_than_tall_is_finite_and_regularised(code, tmp_path):
    x = np.random.default_rng(0).normal(size=(16, 12)) + 4 * (np.arange(16) % 2)[:, None]
    fit, text = warned(mf.fit, x, mf.Gaussian(code), 2, prior=0)
    assert np.isfinite(fit.model.logpdf(x)).all()
    assert np.diff([-np.inf, *(step.loglik for step in fit.history)]).min() > -1e-6
    if code in ("VVV", "EVV"):
        assert fit.degenerate and "too few rows" in text and "diag" in text and "prior" in text
    fit.model.save(tmp_path / "model.json")
    assert mf.load(tmp_path / "model.json") == fit.model
    assert not mf.fit(x, mf.Gaussian(code), 2, prior=0.1).degenerate
    fit, text = warned(mf.fit, x, mf.Gaussian(code), 2)
    assert not fit.degenerate and (fit.model.predict(x) == np.arange(16) % 2).all()
    assert ("too few rows" in text) == code.endswith("V")


def test_priors_have_their_closed_forms():
    coin = mf.fit([0, 0, 0], mf.Binomial(4), 1, prior=1)
    assert (coin.model.probabilities[0], coin.loglik) == pytest.approx(
        (1 / 14, 12 * np.log(13 / 14))
    )
    assert_same_model(mf.fit(X, k=3, prior=1e-9).model, mf.fit(X, k=3).model, 1e-4)


def test_what_cannot_be_identified_is_said():
    assert "not identifiable" in warned(mf.fit, [0, 1, 1, 0, 1], mf.Binomial(1), 2)[1]
    twins = mf.Mixture(mf.Gaussian(), means=[0, 0], sds=1)
    assert "identical" in warned(mf.fit, X[:, 0], start=twins)[1]


@pytest.mark.parametrize("seed", range(10))
def test_hard_cases(shared, seed):
    said = {
        "point_mass": "spike",
        "gross_outlier": "row 0",
        "constant_column": "column 2",
        "collinear_columns": "rank 2",
        "binary_column": "column 1",
        "wider_than_tall": "prior",
    }
    for name, case in runpy.run_path(shared / "hard_cases.py")["CASES"].items():
        x, k, facts = case(seed)
        if "family" in facts or name in ("missing_at_random", "fewer_values_than_components"):
            continue
        if "select" in facts:
            assert mf.select(x, k=facts["select"]).best.model.k == k, name
            continue
        family = mf.Gaussian(facts.get("covariance", "full"))
        fit, text = warned(mf.fit, x, family, k)
        assert said[name] in text if name in said else not text, name
        if name not in said:
            truth = mf.Mixture(family, facts["weights"], means=facts["means"], sds=facts["sds"])
            assert fit.loglik > truth.logpdf(x).sum(), name
        elif not fit.degenerate and name != "gross_outlier":
            table = pd.crosstab(facts["labels"], fit.model.predict(x))
            assert table.max(axis=1).sum() > 0.98 * len(x), name


def awkward_table(rng):
    """Small, with ties, dummies, sparse columns or very mixed units."""
    n, d = int(rng.choice([5, 12, 60, 150])), int(rng.integers(1, 7))
    columns = [
        lambda: rng.normal(size=n) + 4 * rng.integers(2, size=n),
        lambda: rng.normal(size=n) * 10.0 ** rng.integers(-4, 5),
        lambda: rng.integers(2, size=n),
        lambda: rng.poisson(0.5, n),
        lambda: rng.exponential(size=n) * (rng.random(n) < 0.2),
    ]
    return np.column_stack([columns[kind]() for kind in rng.integers(5, size=d)]).astype(float)


@pytest.mark.parametrize("seed", range(12))
def test_awkward_tables_give_finite_fits_that_never_fell_and_reload(seed, tmp_path):
    x = awkward_table(np.random.default_rng(seed))
    fits = warned(mf.select, x, k=range(1, 4))[0].fits
    assert not all(fit.degenerate for fit in fits)
    for fit in fits:
        model = fit.model
        assert np.isfinite(model.covariances).all()
        assert fit.loglik == pytest.approx(model.logpdf(x).sum())
        assert (np.diff([step.loglik for step in fit.history]) > -1e-3).all() or fit.degenerate
        varies = x.std(axis=0) > 0
        assert fit.degenerate or (model.sds > 1e-7 * x.std(axis=0))[:, varies].all()
        model.save(tmp_path / "model.json")
        assert_array_equal(mf.load(tmp_path / "model.json").logpdf(x), model.logpdf(x))


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_one_value_throughout(value):
    assert warned(mf.fit, [value] * 20, k=1)[0].degenerate


def test_a_start_that_calls_a_varying_column_redundant_is_refused():
    x = np.c_[X, np.ones(450)]
    model = warned(mf.fit, x, k=3)[0].model
    assert mf.fit(x, mf.Gaussian(), start=model).model.family.redundant
    x[5, 2] = 2
    with pytest.raises(mf.DataError, match="column 2, row 5: 2 breaks"):
        mf.step(model, x)


def test_a_prior_treats_weights_as_repeats():
    x, repeats = np.arange(21.0), np.r_[200, 90, 30, [1] * 18]
    weighted, repeated = (
        mf.fit(x, k=2, sample_weight=repeats, prior=1),
        mf.fit(x.repeat(repeats), k=2, prior=1),
    )
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=0.01)
    assert weighted.loglik < mf.fit(x, start=weighted.model, sample_weight=repeats).loglik - 0.1
