"""Data in parts, online EM and checkpoints."""

import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from models import CASES
from naive import assert_same_model, random_gaussians
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.data import chunks
from mixfit.data.sources import as_source
from mixfit.inputs import streaming
from mixfit.io import contents, delimited

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(contents, "CHUNKED_FROM", 1000)
    monkeypatch.setattr(contents, "CHUNK_CELLS", 2**15)
    monkeypatch.setattr(contents, "CHUNKED_BYTES", 2**21)
    monkeypatch.setattr(streaming, "_MOST", 8000)


def sorted_table():
    """Sorted by group, with gaps, a rare group, a level and a label that only the end has."""
    table, labels = CASES["product"].table(40_000, gaps=0.02, return_labels=True)
    table = table.assign(
        known=np.where(np.arange(40_000) % 50, None, np.array(["low", "high"])[labels])
    )
    table = table.iloc[labels.argsort(kind="stable")].reset_index(drop=True)
    table.loc[39_990, "c"] = 'two\n"lines"'
    return table[[*"abcde", "known"]].round(6)


def folder(table, path):
    path.mkdir()
    for place, (start, stop) in enumerate([(0, 100), (100, 100), (100, 29_000), (29_000, None)]):
        table[start:stop].to_parquet(path / f"part.{place}.parquet", index=False)


WRITERS = {
    "a.parquet": lambda table, path: table.to_parquet(path, row_group_size=3000),
    "folder": folder,
    "a.csv": lambda table, path: pd.concat([table] * 2).to_csv(
        path, sep=";", decimal=",", index=False
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_streamed_file_gives_the_fit_in_memory(name, tmp_path):
    WRITERS[name](table := sorted_table(), path := tmp_path / name)
    table = pd.concat([table] * (1 + (name == "a.csv")), ignore_index=True)
    assert len(as_source(path).chunks) > 3
    options = {"family": {"d": mf.Poisson()}, "sample_weight": "e", "labels": "known"}
    streamed, whole = (mf.fit(data, **options) for data in (path, table))
    assert_same_model(streamed.model, whole.model, 1e-3)
    for fact in "loglik", "bic", "n_rows", "n_missing", "n_parameters":
        assert getattr(streamed, fact) == pytest.approx(getattr(whole, fact), abs=1e-3)
    assert streamed.entropy == pytest.approx(whole.entropy, abs=0.02)
    assert_allclose(streamed.estimates().se, whole.estimates().se, rtol=0.01)
    assert_same_model(mf.step(whole.model, path), mf.step(whole.model, table))
    assert_allclose(whole.model.predict_proba(path), whole.model.predict_proba(table), atol=1e-12)
    with pytest.raises(mf.DataError, match="needs the rows in memory"):
        streamed.bootstrap()


def test_text_is_not_parsed_for_each_step_and_errors_name_the_line(tmp_path, monkeypatch, mixfit):
    table = sorted_table()[["a", "b"]]
    pd.concat([table] * 4).to_csv(path := tmp_path / "a.csv", index=False, na_rep="NA")
    reads, read = [], delimited.body
    monkeypatch.setattr(delimited, "body", lambda *a, **k: reads.append(1) or read(*a, **k))
    fit = mf.fit(path, k=2)
    assert fit.n_iter > 3 and 0 < len(reads) <= 2 * len(as_source(path).chunks) + 2
    fit.model.save("m.json")
    mixfit("predict", "m.json", path, "-o", "out.csv")
    assert pd.read_csv("out.csv").log_density.sum() == pytest.approx(fit.loglik)
    path.write_text(path.read_text() + "1,1O\n")
    with pytest.raises(mf.DataError, match="column 'b', line 160002: '1O'"):
        mf.fit(path, k=2)


def test_a_memory_map_with_a_rare_group_and_a_nearly_constant_column(tmp_path):
    x = random_gaussians(2, 2, spread=9).sample(100_000, seed=0)
    x[70_000:70_030] = np.random.default_rng(0).normal(40, 1, (30, 2))
    np.save(tmp_path / "x.npy", x := np.column_stack([x, np.full(len(x), 7.0)]))
    mapped, weights = np.load(tmp_path / "x.npy", mmap_mode="r"), np.arange(len(x)) % 3
    with pytest.warns(mf.FitWarning, match="Constant: column 2"):
        streamed, whole = (mf.fit(data, k=3, sample_weight=weights) for data in (mapped, x))
        assert mf.select(tmp_path / "x.npy", "full", range(2, 5)).best.model.k == 3
    assert streamed.loglik == pytest.approx(whole.loglik, abs=1e-3)
    assert streamed.smallest_group == pytest.approx(30, abs=0.1)
    with pytest.raises(mf.DataError, match="sample_weight has"):
        mf.fit(mapped, k=2, sample_weight=np.ones(100_001))


def test_changes_to_a_private_map_are_not_lost(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=100_000))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="c")
    mapped += 5
    assert mf.fit(mapped, k=1).model.means == pytest.approx(5, abs=0.02) == mapped.mean()


@pytest.mark.parametrize("name", CASES)
def test_online_em_nears_the_maximum(name):
    truth, table = CASES[name].truth, CASES[name].table(15_000, gaps=0.05)
    online = mf.Online(truth.family, truth.k)
    first = online.update(table[:300]).logpdf(table).mean()
    for start in range(300, 15_000, 490):
        model = online.update(table[start : start + 490])
    best = mf.fit(table, start=model).loglik / len(table)
    assert best - model.logpdf(table).mean() < (best - first) / 3


def test_online_statistics_are_recentred_exactly():
    x = np.random.default_rng(0).normal(np.arange(1000)[:, None], size=(1000, 8)) + 1.7e9
    for family in mf.Gaussian(), mf.Gaussian("diag"), mf.Lognormal():
        online = mf.Online(family, 1, decay=1)
        for batch in np.split(x, [50, 51, 400]):
            online.update(batch)
        assert_same_model(online.model, mf.fit(x, family, 1).model, 1e-7)


SLOW_FIT = """
import sys, time, numpy as np, mixfit as mf
from unittest.mock import patch
patch.multiple("mixfit.fitting.checkpoints", _SECONDS=0, _OVERHEAD=1).start()
mf.fit(np.load("x.npy"), start=mf.load("start.json"), accelerate=False, checkpoint="saved.json",
       callback=lambda step: time.sleep(0.002))
"""


def test_a_killed_fit_resumes_to_the_same_maximum(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", x := mf.Mixture(mf.Gaussian(), means=[0, 1.8], sds=1).sample(900, seed=0))
    (start := mf.Mixture(mf.Gaussian(), means=[0, 0.1], sds=1)).save("start.json")
    with subprocess.Popen([sys.executable, "-c", SLOW_FIT]) as process:
        saved = tmp_path / "saved.json"
        while not saved.exists() or json.loads(saved.read_text())["checkpoint"]["steps"] < 20:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    resumed, whole = (mf.fit(x, start=start, accelerate=False, checkpoint=c) for c in (saved, None))
    assert 20 <= resumed.history[0].iteration < resumed.n_iter == whole.n_iter
    assert resumed.model == whole.model == mf.load(saved)


def test_a_checkpoint_skips_the_search_and_guards_other_files(tmp_path):
    x, path = random_gaussians(2, 3, spread=9).sample(300, seed=0), tmp_path / "saved.json"
    first, again = (mf.fit(x, k=3, checkpoint=path) for _ in range(2))
    assert first.maxima and not again.maxima
    assert_array_equal(again.model.predict(x), first.model.predict(x))
    for other in {"data": x + 1, "k": 3}, {"data": x, "k": 2}:
        with pytest.raises(mf.DataError, match="not a checkpoint of this fit"):
            mf.fit(**other, checkpoint=path)


def test_what_a_column_is_does_not_rest_on_the_first_part(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "CHUNKED_BYTES", 2**18)
    rng, rows = np.random.default_rng(0), np.arange(24_000)
    table = pd.DataFrame(
        {"x": rng.normal(size=len(rows)), "subject": [f"s{at // 16}" for at in rows]}
    )
    table["late"] = np.where(rows < 17_000, np.nan, rng.normal(size=len(rows)).round(1))
    table["children"] = np.where((rows > 6000) & (rows % 5 == 0), "3+", rows % 2 + 1)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    assert isinstance(as_source(path), chunks.ChunkedSource)
    streamed, whole = (mf.fit(data, {"children": mf.Categorical()}, 1) for data in (path, table))
    assert streamed.n_parameters == whole.n_parameters == 7
    assert streamed.loglik == pytest.approx(whole.loglik)
