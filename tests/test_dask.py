"""Dask collections, on a real cluster of two processes and on none."""

import json
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from models import CASES
from naive import assert_same_model, random_gaussians
from numpy.testing import assert_allclose

import mixfit as mf

X = random_gaussians(3, 3, spread=5).sample(600_000, seed=0)
CHUNKS = (1000, 0, 400_000, 1, 198_999), (2, 1)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as own:
        yield own


@pytest.fixture(params=["cluster", "local"])
def scheduler(request):
    if request.param == "local":
        yield None
    else:
        with Client(request.getfixturevalue("cluster")) as client:
            yield client


def test_an_array(scheduler):
    array, whole = da.from_array(X, CHUNKS), mf.fit(X, k=3)
    fit = mf.fit(array, k=3)
    assert (fit.loglik, fit.n_rows) == (pytest.approx(whole.loglik, abs=1e-3), len(X))
    assert_same_model(mf.step(whole.model, array), mf.step(whole.model, X))
    shares = whole.model.predict_proba(array)
    assert isinstance(shares, da.Array) and shares.shape == (len(X), 3)
    assert_allclose(shares.compute(), whole.model.predict_proba(X))


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_data_frame_of_mixed_columns(scheduler):
    table = CASES["product"].table(3000, gaps=0.1)[list("abcde")].sort_values("c")
    pieces = [table[:0], table[:10], table[10:10], table[10:2000], table[2000:]]
    frame = dd.from_delayed(list(map(dask.delayed, pieces)), meta=table[:0])
    ours, whole = (
        mf.select(data, {"d": mf.NegativeBinomial(), "e": None}, [1, 2, 3]).best
        for data in (frame, table)
    )
    assert (ours.model.k, ours.bic) == (whole.model.k, pytest.approx(whole.bic, abs=0.01))
    assert_allclose(ours.model.logpdf(frame).compute(), ours.model.logpdf(table))
    pieces[3] = pieces[3].assign(d=-1.0)
    with pytest.raises(mf.DataError, match="column 'd', row 0 of partition 3: the count -1"):
        mf.fit(
            dd.from_delayed(list(map(dask.delayed, pieces)), meta=table[:0]),
            mf.Poisson(columns="d"),
            2,
        )


def test_a_worker_dies_in_mid_fit(cluster):
    start = mf.Mixture(mf.Gaussian(), means=X[:3], sds=1)
    plain = {"start": start, "accelerate": False, "tol": 0, "max_iter": 8}
    with Client(cluster) as client:
        killed = []

        def kill(step):
            if step.iteration == 3:
                holder = max(held := client.has_what(), key=lambda worker: len(held[worker]))
                killed.append(client.run(os.getpid, workers=[holder])[holder])
                os.kill(killed[0], signal.SIGKILL)

        fit = mf.fit(da.from_array(X, CHUNKS), callback=kill, **plain)
        assert killed[0] not in client.run(os.getpid).values()
    assert_same_model(fit.model, mf.fit(X, **plain).model)


def test_the_command_takes_a_scheduler(cluster, mixfit):
    np.savetxt("x.csv", X[:2000], delimiter=",")
    facts = json.loads(
        mixfit("fit", "x.csv", "-k", 3, "--scheduler", cluster.scheduler_address, "--json").out
    )
    assert facts["loglik"] == pytest.approx(mf.fit(X[:2000], k=3).loglik)


def test_each_row_of_a_small_array_can_be_asked_about():
    fit, whole = mf.fit(da.from_array(X[:900], 200), k=3), mf.fit(X[:900], k=3)
    assert_allclose(fit.uncertainty, whole.uncertainty, atol=1e-3)
    assert fit.compare(whole.model.predict(X[:900])).adjusted_rand == 1
