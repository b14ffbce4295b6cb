"""Missing cells, against EM written out a row at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from naive import STRUCTURES, constrained, random_gaussians
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

import mixfit as mf
from mixfit.families.elliptical import CODES

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def with_gaps(x, share, seed=0):
    gaps = np.random.default_rng(seed).random(x.shape) < share
    gaps[gaps.all(axis=1), 0] = False
    return np.where(gaps, np.nan, x)


def completed(model, x):
    """Each row's shares (n, k), conditional means (n, k, d) and covariances (n, k, d, d)."""
    (n, d), k = x.shape, model.k
    logs, rows, doubts = np.zeros((n, k)), np.repeat(x[:, None], k, 1), np.zeros((n, k, d, d))
    for t, c in np.ndindex(n, k):
        seen, mean, covariance = ~np.isnan(x[t]), model.means[c], model.covariances[c]
        known = covariance[np.ix_(seen, seen)]
        slopes = np.linalg.solve(known, covariance[seen]).T
        logs[t, c] = stats.multivariate_normal.logpdf(x[t, seen], mean[seen], known)
        rows[t, c] = mean + slopes @ (x[t, seen] - mean[seen])
        doubts[t, c] = covariance - slopes @ covariance[seen]
    return softmax(logs + np.log(model.weights), axis=1), rows, doubts


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("d", "share"), [(2, 0.2), (9, 0.3), (70, 0.02)])
def test_a_step_and_imputing_match_the_textbook(structure, d, share):
    model = random_gaussians(d, 2, structure)
    x = with_gaps(model.sample(290, seed=1), share)
    shares, rows, doubts = completed(model, x)
    counts = shares.sum(axis=0)
    means = np.einsum("tc,tcj->cj", shares, rows) / counts[:, None]
    scatter = doubts + np.einsum("tci,tcj->tcij", rows - means, rows - means)
    covariances = np.einsum("tc,tcij->cij", shares, scatter) / counts[:, None, None]
    stepped = mf.step(model, x)
    assert_allclose(stepped.means, means, atol=1e-10)
    assert_allclose(stepped.covariances, constrained(covariances, counts, structure), atol=1e-10)
    assert_allclose(model.impute(x), np.einsum("tc,tcj->tj", shares, rows), atol=1e-10)


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("family", [mf.Gaussian, mf.StudentT])
def test_every_structure_converges(family, code):
    x = with_gaps(random_gaussians(3, 2, spread=6).sample(300, seed=1), 0.15)
    fit = mf.fit(x, family(code), 2)
    plain = mf.fit(x, start=fit.history[0].model, accelerate=False, tol=0, max_iter=30)
    assert np.diff([step.loglik for step in plain.history]).min() > -1e-8
    assert fit.converged and mf.step(fit.model, x).logpdf(x).sum() < fit.loglik + 1e-4


def test_cells_missing_at_random_bias_nothing():
    x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 5000)
    x[x[:, 0] > 0.3, 1] = np.nan
    model = mf.fit(x + 1.7e9, k=1).model
    assert_allclose(model.means - 1.7e9, 0, atol=0.05)
    assert_allclose(model.covariances[0], [[1, 0.9], [0.9, 1]], atol=0.06)


def test_redundant_columns_with_gaps():
    x = random_gaussians(2, 2, spread=9).sample(300, seed=1)
    whole = np.column_stack([x, x.sum(axis=1), np.full(300, 7.0)])
    with pytest.warns(mf.FitWarning, match="Constant: column 3. Collinear.*column 2"):
        fit = mf.fit(gappy := with_gaps(whole, 0.05), k=2)
    filled = fit.model.impute(gappy)
    assert not fit.degenerate and (filled[:, 3] == 7).all() and not np.isnan(filled).any()


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.convert_dtypes(),
        lambda t: t.astype({"kind": "category"}),
        pl.from_pandas,
        lambda t: pl.from_pandas(t).with_columns(pl.col("kind").cast(pl.Categorical)),
        pa.Table.from_pandas,
    ],
)
def test_imputing_keeps_the_kind_of_table(convert):
    table = pd.DataFrame({"size": [0.1, None, 9.0, None], "kind": [None, "b", None, "a"], "id": 1})
    family = mf.Product(mf.Gaussian(columns="size"), mf.Categorical(["a", "b"], columns="kind"))
    model = mf.Mixture(family, means=[0, 10], sds=1, probabilities=[[0.9, 0.1], [0.1, 0.9]])
    filled = model.impute(given := convert(table))
    assert type(filled) is type(given)
    filled = filled if isinstance(filled, pd.DataFrame) else filled.to_pandas()
    assert filled["kind"].tolist() == list("abba") and filled["id"].tolist() == [1] * 4
    assert filled["size"].tolist() == pytest.approx([0.1, 9, 9, 1])


@pytest.mark.parametrize("first", [1.0, np.nan])
@pytest.mark.parametrize(
    "convert", [lambda columns: pd.DataFrame(columns, copy=False), pl.DataFrame, pa.table]
)
def test_imputing_gives_a_copy(convert, first):
    columns = {"a": np.array([first, 2.0]), "b": np.array([3.0, 4.0])}
    filled = mf.Mixture(mf.Gaussian(), means=[[1, 0]], sds=1).impute(given := convert(columns))
    columns["b"][:] = 0
    assert filled is not given and np.asarray(filled).tolist() == [[1, 3], [2, 4]]
