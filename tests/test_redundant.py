"""Constant and collinear columns: finding them, and using them in prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

pytestmark = pytest.mark.filterwarnings("ignore::mixfit.FitWarning")

NAN = np.nan
NAMES = ["rent", "food", "total", "euros", "site"]
RULES = [(2, 0, [1, 1]), (3, 5, [0.9, 0]), (4, 3, [])]
WEIGHTS, MEANS = np.array([0.3, 0.7]), np.array([[4.0, 2.0], [10.0, 5.0]])
COVARIANCES = np.array([[[1, 0.3], [0.3, 2]], [[2, -0.5], [-0.5, 1]]])
LIFT = np.array([[1, 0], [0, 1], [1, 1], [0.9, 0], [0, 0]])
SHIFT = np.array([0, 0, 0, 5, 3])
GAUSSIAN = mf.Gaussian(columns=NAMES, redundant=RULES)
OWN = {"means": MEANS @ LIFT.T + SHIFT, "covariances": LIFT @ COVARIANCES @ LIFT.T}
MODEL = mf.Mixture(GAUSSIAN, WEIGHTS, **OWN)
MODELS = {
    "gaussian": MODEL,
    "t": mf.Mixture(
        mf.StudentT(columns=NAMES, redundant=RULES),
        means=OWN["means"],
        scale_matrices=OWN["covariances"],
        dfs=5,
    ),
    "product": mf.Mixture(mf.Product(mf.Poisson(columns="n"), GAUSSIAN), rates=[2, 3], **OWN),
    "noise": mf.Mixture(mf.Noise(GAUSSIAN, [[-5, 20]] * 2), [0.3, 0.6, 0.1], **OWN),
    "covariates": mf.Mixture(mf.Covariates(GAUSSIAN, "n"), effects=[[0, 0], [1, -0.2]], **OWN),
}


def table(*rows):
    return pd.DataFrame(rows, columns=NAMES, dtype=float).assign(n=2)


def relations(**columns):
    family = mf.fit(pd.DataFrame(columns), mf.Gaussian(), k=1).model.family
    return {list(columns)[relation.column]: relation for relation in family.redundant}


@pytest.mark.parametrize("name", MODELS)
def test_a_broken_relation_scores_low_and_is_flagged(name):
    model = MODELS[name]
    rows = table(
        [10, 5, 15, 14, 3],
        *([10, 5, 15 + off, 14, 3] for off in (0.01, 1, 1e6, 1e140)),
        [10, 5, 15, 14, 3.01],
        [NAN, 5, 15, 15, 3],  # each gives another rent
    )
    scores = model.logpdf(rows)
    assert np.isfinite(scores).all() and (np.diff(scores[:5]) < 0).all()
    assert (scores[1:] < scores[0] - 49).all()
    assert model.outliers(rows, tail=0.1).flagged.tolist() == [False] + [True] * 6
    assert (model.predict(rows) == 1).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_redundant_column_gives_a_missing_one(name):
    model, whole = MODELS[name], table(*[[4, 1, 5, 8.6, 3]] * 3)
    rows = table([NAN, 1, 5, NAN, NAN], [NAN, NAN, 5, 8.6, 3], [NAN, 1, NAN, 8.6, 3])
    assert_allclose(model.logpdf(rows), model.logpdf(whole))
    assert_allclose(model.predict_proba(rows), model.predict_proba(whole))
    assert_allclose(model.impute(rows), whole)
    assert_allclose(model.predict_interval(rows, "rent"), 4)
    given = {"n": 2} if name in ("product", "covariates") else {}
    assert_allclose(model.condition(euros=8.6, total=5, **given).mean(), [4, 1, 3])


def test_rows_that_obey_keep_the_density_of_the_other_columns():
    x = MODEL.sample(2000, seed=0)
    parts = zip(WEIGHTS, MEANS, COVARIANCES, strict=True)
    wanted = np.log(sum(w * stats.multivariate_normal(m, c).pdf(x[:, :2]) for w, m, c in parts))
    assert_allclose(MODEL.logpdf(x), wanted)
    for rounded in x.astype(np.float32), x.round(5):
        assert_allclose(MODEL.logpdf(rounded), wanted, atol=1e-3)
        fit = mf.fit(rounded, k=1)
        assert fit.model.logpdf(rounded).sum() == pytest.approx(fit.loglik)


def test_a_total_alone_informs_its_parts():
    row = table([NAN, NAN, 10, NAN, 3])
    means, variances = MEANS.sum(axis=1), COVARIANCES.sum(axis=(1, 2))
    joint = WEIGHTS * stats.norm(means, np.sqrt(variances)).pdf(10)
    chances = joint / joint.sum()
    rents = MEANS[:, 0] + COVARIANCES[:, 0].sum(axis=1) / variances * (10 - means)
    rent = chances @ rents
    assert_allclose(MODEL.pdf(row), joint.sum())
    assert_allclose(MODEL.predict_proba(row), [chances])
    assert_allclose(MODEL.impute(row)[NAMES], [[rent, 10 - rent, 10, 0.9 * rent + 5, 3]])
    rest = MODEL.condition(total=10)
    assert_allclose(rest.mean(), [rent, 10 - rent, 0.9 * rent + 5, 3])
    wanted = [rent, *rest.marginal("rent").ppf([0.5, 0.025, 0.975])]
    assert_allclose(MODEL.predict_interval(row, "rent"), [wanted])
    statistics = table(*([NAN, NAN, total, NAN, 3] for total in (15, 40)))
    assert MODEL.outliers(statistics).flagged.tolist() == [False, True]


def test_moments_and_marginals_have_every_column():
    centred = OWN["means"] - WEIGHTS @ OWN["means"]
    variances = WEIGHTS @ (centred**2 + OWN["covariances"].diagonal(axis1=1, axis2=2))
    assert_allclose(MODEL.mean(), WEIGHTS @ OWN["means"])
    assert_allclose(MODEL.var(), variances, atol=1e-20)
    assert_allclose(MODEL.marginal(["euros", "rent"]).var(), variances[[3, 0]])
    noisy = MODELS["noise"]
    x = noisy.sample(100_000, seed=0)
    assert_allclose(noisy.std(), x.std(axis=0), rtol=0.02)
    assert_allclose(noisy.marginal("food").cdf(0), np.mean(x[:, 1] < 0), atol=0.003)
    with pytest.raises(mf.DataError, match="break the rule"):
        MODEL.condition(site=4)


def test_tensors_files_and_the_command(mixfit, tmp_path):
    rows = table([10, 5, 15, 14, 3], [10, 5, 15, 14, 9], [NAN, NAN, 6, NAN, NAN])
    MODEL.save(tmp_path / "model.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    mixfit("predict", "model.json", "rows.csv", "-o", "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert_allclose(written["log_density"], MODEL.logpdf(rows))
    assert written["group"].tolist() == [1, 1, 0]
    tensor = pytest.importorskip("torch").tensor(rows[NAMES].to_numpy())
    assert_allclose(MODEL.logpdf(tensor).numpy(), MODEL.logpdf(rows))


def test_incomplete_rows_can_contradict_a_relation():
    x, other, extra = np.random.default_rng(0).normal(size=(3, 200))
    late = np.arange(200) >= 150
    survey, apart = np.where(late, NAN, extra), np.where(late, other, x)
    assert not relations(x=x, y=apart, survey=survey)
    assert not relations(x=x, y=x + (np.arange(200) == 199), survey=survey)
    assert not relations(bonus=other * late, survey=survey)
    assert relations(x=x, y=3 * x, survey=survey).keys() == {"y"}
    found = relations(x=x, y=apart, twice=2 * apart, survey=survey, bonus=other * late)
    assert found.keys() == {"twice"}
    assert_allclose(found["twice"].coefficients, [0, 2, 0, 0], atol=1e-9)
    # Where x is missing, the two that follow from it disagree with each other.
    assert relations(x=np.where(late, NAN, x), y=2 * x, z=apart).keys() == {"y"}


@pytest.mark.filterwarnings("ignore:Collinear")
def test_the_fit_uses_a_known_redundant_cell():
    celsius = np.random.default_rng(0).normal([0, 10] * 200)
    table = pd.DataFrame({"c": celsius, "f": 1.8 * celsius + 32})
    table.loc[41::2, "c"] = np.nan
    assert_allclose(mf.fit(table, k=2).model.weights, 0.5)
