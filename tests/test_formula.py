import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit

import mixfit as mf

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": RNG.lognormal(size=200),
        "x": RNG.uniform(1, 9, 200),
        "body mass": RNG.uniform(1, 9, 200),
        "site": RNG.choice(["a", "b", "c"], 200),
        "dose": RNG.integers(1, 4, 200),
    }
)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x * site",
        "y ~ 0 + site + `body mass`",
        "np.log(y) ~ log(`body mass`) + I(x**2) + {1 / x}",
        "y ~ poly(x, 3) + C(dose) + scale(`body mass`)",
        "y ~ bs(x, df=5) + center(dose):site",
    ],
)
def test_one_component_is_least_squares_and_keeps_its_transforms(formula, tmp_path):
    import formulaic

    y, design = (part.to_numpy() for part in formulaic.model_matrix(formula, TABLE))
    fit = mf.fit(TABLE, mf.Regression(formula), 1)
    assert_allclose(fit.model.coefficients[0], np.linalg.lstsq(design, y[:, 0])[0], atol=1e-9)
    fit.model.save(tmp_path / "model.json")
    assert_allclose(mf.load(tmp_path / "model.json").logpdf(TABLE[:2]), fit.model.logpdf(TABLE)[:2])


def test_logistic_regression_on_text():
    draws = np.random.default_rng(1).random(200)
    table = TABLE.assign(ill=np.where(draws < expit(TABLE.x - 4), "yes", "no"))
    design = np.c_[np.ones(200), table.x]
    slope = lambda b: design.T @ ((table.ill == "yes") - expit(design @ b))  # noqa: E731
    model = mf.fit(table, mf.Regression("ill ~ x", response="binomial"), 1).model
    assert_allclose(model.coefficients[0], optimize.root(slope, [0, 0]).x, rtol=1e-4)
    assert set(model.sample(given=TABLE, seed=0).ill) == {"yes", "no"}


def test_timestamps_as_a_predictor_cost_no_digits():
    truth = mf.Mixture(mf.Regression("y ~ x"), coefficients=[[0, 1], [9, -1]], sds=0.3)
    table = truth.sample(given=TABLE, seed=0)
    near, far = (
        mf.fit(table.assign(x=table.x + shift), mf.Regression("y ~ x"), 2) for shift in (0, 1.7e9)
    )
    assert far.loglik == pytest.approx(near.loglik, abs=1e-3)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ open('ran', 'w')",
        "y ~ I(open('ran', 'w'))",
        "y ~ {__import__('pathlib').Path('ran').touch()}",
        "y ~ np.save('ran', x)",
        "y ~ log(x.__class__)",
        "y ~ I([x for x in x])",
        "y ~ I((lambda: x)())",
        "y ~ C(site, contr.sum)",
        "y ~ scale(x, _state=x)",
        "y ~ poly(x, 1000000000)",
        "eval('1') ~ x",
        "y ~ (x + dose + site)**99",
        "y ~ " + "*".join(f"x{i}" for i in range(40)),
        "y ~ " + ":".join(["(" + "+".join(f"x{j}{i}" for i in range(30)) + ")" for j in range(9)]),
    ],
    ids=lambda formula: formula[:30],
)
def test_a_model_file_cannot_run_code_or_hang(formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mf.fit(TABLE, mf.Regression("y ~ x"), 1).model.save("model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    document["family"]["formula"] = formula
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(mf.DataError, match="cannot use the formula"):
        mf.load("model.json")
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_rows_that_lack_a_covariate_are_reported_and_still_classified():
    truth = mf.Mixture(
        mf.Covariates(mf.Gaussian(columns="y"), "x"),
        means=[0, 5],
        sds=1,
        effects=[[0, 0], [-2, 0.4]],
    )
    table = truth.sample(given=TABLE, seed=0)
    table.loc[:2, "x"] = np.nan
    with pytest.warns(mf.FitWarning, match="Left out 3 rows .* predictor .x.: row 0, row 1"):
        model = mf.fit(table, truth.family, 2).model
    plain = mf.Mixture(mf.Gaussian(), model.weights, means=model.means, sds=model.sds)
    assert_allclose(model.predict_proba(table)[:3], plain.predict_proba(table.y[:3]))
    assert_allclose(model.weights, model.predict_proba(table[3:]).mean(axis=0), atol=1e-4)


def test_a_row_without_its_predictor_is_filled_as_an_average_one():
    model = mf.fit(TABLE.assign(y=TABLE.y + 100), mf.Regression("y ~ bs(x, df=4)"), 1).model
    filled = model.impute(pd.DataFrame({"y": np.nan, "x": [np.nan, 9.2]})).y
    assert filled[0] == pytest.approx(TABLE.y.mean() + 100) and 90 < filled[1] < 110
