"""Whatever holds the data, every question asked of its fit has the array's answer."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dask import array as da
from numpy.testing import assert_allclose

import mixfit as mf
from mixfit._utils.arrays import on_host
from mixfit.io import contents

TRUTH = mf.Mixture(mf.Gaussian(), [0.4, 0.6], means=[[0, 0], [4, 3]], sds=1)
ROWS, GROUPS = TRUTH.sample(500, seed=0, return_labels=True)
ROWS = ROWS.astype(np.float32)


def tensor(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.tensor(ROWS, device=device)


def mapped(folder):
    np.save(folder / "rows.npy", ROWS)
    return np.load(folder / "rows.npy", mmap_mode="r")


def parquet(folder):
    pd.DataFrame(ROWS, columns=["a", "b"]).to_parquet(folder / "rows.parquet", row_group_size=99)
    return folder / "rows.parquet"


CONTAINERS = {
    "list": lambda _: ROWS.tolist(),
    "pandas": lambda _: pd.DataFrame(ROWS),
    "polars": lambda _: pl.DataFrame(ROWS),
    "arrow": lambda _: pa.table({"a": ROWS[:, 0], "b": ROWS[:, 1]}),
    "dask": lambda _: da.from_array(ROWS, chunks=(200, 2)),
    "mapped": mapped,
    "parquet": parquet,
    "tensor": lambda _: tensor("cpu"),
    "cuda": lambda _: tensor("cuda"),
}


def answers(data):
    fit = mf.fit(data, k=2)
    model = fit.model
    choice = mf.select(data, families=["VII"], k=[1, 2, 3, 4], criterion="heldout")
    found = {
        "errors": fit.estimates().se,
        "interval": fit.interval(lambda model: model.means[0, 0]),
        "criteria": [fit.bic, fit.icl, fit.entropy],
        "classification": fit.classification(),
        "uncertainty": fit.uncertainty,
        "the model's uncertainty": model.uncertainty(data),
        "comparison": fit.compare(GROUPS).counts,
        "bootstrap": fit.bootstrap(4).estimates().se,
        "parametric": fit.bootstrap(4, parametric=True).estimates().se,
        "test": fit.test_k(2).statistic,
        "outliers": model.outliers(data, 0.1).scores,
        "imputed": model.impute(data),
        "prediction": model.predict_interval(data, 1).lower,
        "online": mf.Online(k=2).update(data).means,
        "held out": [choice.best.loglik, choice.table.heldout[0]],
    }
    return fit, {name: np.asarray(on_host(answer), float) for name, answer in found.items()}


@pytest.fixture(scope="module")
def wanted():
    return answers(ROWS)[1]


@pytest.mark.usefixtures("few_frames")
@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_answers(container, wanted, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "CHUNKED_FROM", 100)
    monkeypatch.setattr(contents, "CHUNK_CELLS", 300)
    fit, found = answers(CONTAINERS[container](tmp_path))
    for name, answer in found.items():
        assert_allclose(answer, wanted[name], rtol=2e-3, atol=1e-4, err_msg=name)
    fit.report(tmp_path / "report.html")
    assert "500 rows of 500 were used" in (tmp_path / "report.html").read_text()
