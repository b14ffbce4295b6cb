"""Tables of every kind, and clear errors for bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from naive import assert_same_model, random_gaussians
from numpy.testing import assert_array_equal

import mixfit as mf

MODEL = random_gaussians(2, 2, spread=6)
X, LABELS = MODEL.sample(200, seed=0, return_labels=True)
COIN = mf.Mixture(mf.Binomial(10), probabilities=[0, 0.5])
FRAME = pd.DataFrame({"height": X[:, 0], "mass": X[:, 1], "site": "north"})


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_with_columns_by_name(make):
    counts, known = np.arange(200) % 3, ["a", "b", None, None] * 50
    frame = make({"n": counts, "a": X[:, 0], "b": X[:, 1], "group": known})
    fit = mf.fit(frame, sample_weight="n", labels="group")
    assert_same_model(fit.model, mf.fit(X, sample_weight=counts, labels=[0, 1, -1, -1] * 50).model)
    assert fit.model.family.columns == ("a", "b")
    reordered = make({"B": X[:, 1], "other": known, "a": X[:, 0]})
    assert_array_equal(fit.model.predict_proba(reordered), fit.model.predict_proba(X))


@pytest.mark.parametrize(
    "gappy",
    [
        [1, None, 2, 6],
        np.ma.masked_equal([1, 9, 2, 6], 9),
        pd.Series([1, pd.NA, 2, 6], dtype="Int64"),
        pd.Series([1, np.nan, 2, 6]),
        pd.Series([1, None, 2, 6], dtype="Float64"),
        pl.Series([1, None, 2, 6]),
        pa.chunked_array([[1.0, None, 2.0, 6.0]]),
    ],
)
def test_rows_with_no_value_are_counted(gappy):
    with pytest.warns(mf.FitWarning, match="Left out 1 row with no modelled value: row 1"):
        fit = mf.fit(gappy, k=1)
    assert (fit.n_rows, fit.n_missing, fit.model.means[0, 0]) == (3, 1, pytest.approx(3))
    assert fit.model.logpdf(gappy).sum() == pytest.approx(fit.loglik)


def test_the_users_arrays_are_left_alone():
    x, means, weights = X.copy(), np.array([[0.0, 0], [1, 1]]), np.ones(200)
    mf.fit(x, start=mf.Mixture(mf.Gaussian(), means=means, sds=1), sample_weight=weights)
    assert x.flags.writeable and means.flags.writeable and weights.flags.writeable
    assert (x == X).all() and means.tolist() == [[0, 0], [1, 1]] and (weights == 1).all()


def gaussians(structure="full", **given):
    return mf.Mixture(mf.Gaussian(structure), **{"means": [[0, 0], [1, 1]]} | given)


REFUSALS = {
    "empty: it has no rows": lambda: mf.fit([], k=1),
    "only rows with no modelled value": lambda: mf.fit([np.nan] * 3, k=1),
    "column 1, row 2: inf is infinite": lambda: mf.fit([[0, 1], [1, 1], [2, np.inf]], k=1),
    "row 1: 1e\\+200 is beyond the limit": lambda: mf.fit([0, 1e200], k=1),
    "row 1: 'two' is text": lambda: mf.fit([1, "two", 3], k=1),
    "column 'site' holds text": lambda: mf.fit(FRAME, mf.Gaussian(), k=2),
    "column 'site', row 0: 'north' is text": lambda: mf.fit(FRAME, mf.Gaussian(columns="site"), 2),
    "did you mean 'height'": lambda: mf.fit(FRAME, mf.Gaussian(columns="hieght"), k=2),
    "both a column's label and a position": lambda: mf.fit(
        pd.DataFrame(X, columns=[1, 2]), mf.Gaussian(columns=1), 1
    ),
    "trials does not apply": lambda: MODEL.using(trials=3),
    "fewer than two groups": lambda: mf.fit([1, 2, 3], labels=[-1, 1, 1]),
    "listed twice": lambda: mf.fit(FRAME, mf.Gaussian(columns=["mass", "Mass"]), k=2),
    "complex numbers": lambda: mf.fit([1j, 2], k=1),
    "as dates: column 0": lambda: mf.fit(np.arange(3).astype("datetime64[D]"), k=1),
    "1 or 2 dimensions": lambda: mf.fit(np.ones((2, 2, 2)), k=1),
    "row 1 differs from row 0": lambda: mf.fit([[1, 2], [3]], k=1),
    "not set": lambda: mf.fit({1, 2}, k=1),
    "column 1 has no values": lambda: mf.fit([[1, np.nan], [3, np.nan]], k=1),
    "has 2 columns, but the data has 1": lambda: MODEL.predict([1, 2]),
    "row 1: 11 is above the row's trials": lambda: mf.step(COIN, [3, 11]),
    "row 0: the count -1 is negative": lambda: mf.step(COIN, [-1]),
    "2.5 is not a whole number": lambda: mf.step(COIN, [2.5]),
    "5 is not a toss": lambda: mf.fit([5, 9], mf.Binomial(), k=1),
    "2 tosses are not its trials": lambda: mf.step(COIN, [[0, 1]]),
    "trials has 2 values, but the data has 3": lambda: mf.fit([1, 1, 0], mf.Binomial([2, 2]), 1),
    "trials must be a whole number": lambda: mf.Binomial(2.5),
    "row 1 has zero probability under its label": lambda: mf.step(COIN, [0, 3], labels=[0, 0]),
    "row 0 has zero probability under every": lambda: mf.Mixture(
        COIN.family, probabilities=[0, 1]
    ).predict([5]),
    "row 1: the weight -1 is negative": lambda: mf.fit([1, 2], k=1, sample_weight=[1, -1]),
    "row 0: the weight is missing": lambda: mf.fit([1, 2], k=1, sample_weight=[np.nan, 1]),
    "zero for every row": lambda: mf.fit([1, 2], k=1, sample_weight=[0, 0]),
    "labels 0, 1, 2 do not fit 2": lambda: mf.fit([1, 2, 3], k=2, labels=[0, 1, 2]),
    "only 3 distinct rows": lambda: mf.fit([1, 2, 5] * 30, k=5),
    "k must be a whole number": lambda: mf.fit(X, k=0),
    "give the number of components": lambda: mf.fit(X),
    "write k=2": lambda: mf.fit(X, 2),
    "k is 3, but the start has 2": lambda: mf.fit(X, k=3, start=MODEL),
    "component 0 is not diagonal": lambda: mf.fit(X, mf.Gaussian("diag"), start=MODEL),
    "take their values from a start": lambda: mf.fit(X, k=2, fixed=["weights"]),
    "cannot fix 'mean'": lambda: mf.step(MODEL, X, fixed=["mean"]),
    "in component 2": lambda: mf.step(MODEL, X, fixed={"means": [2]}),
    "all of them or for none": lambda: mf.step(gaussians("tied", sds=1), X, fixed={"sds": 0}),
    "tol must be": lambda: mf.fit(X, k=2, tol=-1),
    "n_jobs must be": lambda: mf.fit(X, k=2, n_jobs=0),
    "1 is not positive definite": lambda: gaussians(covariances=[np.eye(2), [[1, 2], [2, 1]]]),
    "0 is not positive definite": lambda: gaussians(covariances=np.ones((2, 2))),
    "not symmetric": lambda: gaussians(covariances=[[1, 0.5], [0, 1]]),
    "does not have the structure 'tied'": lambda: gaussians("tied", sds=[1, 2]),
    "sds must be positive": lambda: gaussians(sds=[1, -1]),
    "either sds or covariances": lambda: gaussians(),
    "means must be finite": lambda: gaussians(means=[0, np.nan], sds=1),
    "weights must add to 1": lambda: gaussians(sds=1, weights=[0.5, 0.6]),
    "weights cannot be negative": lambda: gaussians(sds=1, weights=[-0.5, 1.5]),
    "between 0 and 1": lambda: mf.Mixture(COIN.family, probabilities=[1.2]),
    "covariance must be one of": lambda: mf.Gaussian("round"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_names_its_cause(message):
    with pytest.raises(mf.DataError, match=message):
        REFUSALS[message]()
