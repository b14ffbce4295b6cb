"""Sources that have types and labels of their own, and what a run leaves behind."""

import gzip
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.data.sources import as_source
from mixfit.io import contents

RNG = np.random.default_rng(0)
X = RNG.normal([0, 100], 1, (120, 2))
ORDER = ["never", "sometimes", "always"]
SURVEY = pd.DataFrame(
    {"x": X[:, 0], "q": pd.Categorical(RNG.choice(ORDER, 120), ORDER, ordered=True)}
)


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(contents, "CHUNKED_FROM", 10)
    monkeypatch.setattr(contents, "CHUNK_CELLS", 100)


def test_spss_has_labels_and_missing_values(tmp_path):
    coded = SURVEY.assign(q=SURVEY.q.cat.codes + 1.0, scale=np.arange(120.0) % 5)
    coded.loc[:3, "q"], coded.loc[4:9, "x"] = 8, 0.5
    pyreadstat.write_sav(
        coded,
        tmp_path / "a.sav",
        variable_value_labels={
            "q": dict(enumerate(ORDER, 1)) | {8: "refused"},
            "scale": {0: "low"},
        },
        missing_ranges={"q": [{"lo": 7, "hi": 9}], "x": [0.5]},
    )
    fit = mf.fit(tmp_path / "a.sav", k=1)
    meant = coded.assign(q=SURVEY.q.mask(coded.q == 8), x=coded.x.mask(coded.x == 0.5))
    wanted = mf.fit(meant, k=1)
    assert (fit.model.family, fit.loglik) == (wanted.model.family, pytest.approx(wanted.loglik))
    assert fit.missing_cells == {"x": {"0.5": 6}, "q": {"8": 4}}


@pytest.mark.parametrize("version", [114, 118])
def test_stata_has_labels(version, tmp_path):
    SURVEY.to_stata(tmp_path / "a", write_index=False, version=version)
    assert mf.fit(tmp_path / "a", k=1).model == mf.fit(SURVEY, k=1).model


def test_labelled_columns_keep_their_codes(tmp_path):
    table = pd.DataFrame({"q": [1, 2, 9, 2] * 9, "x": np.float32([0.1, 0.4, -999.9, 0.2] * 9)})
    labels = {"q": {1: "no", 2: "yes", 9: "refused"}}
    table.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels)
    with pytest.warns(mf.FitWarning, match="Left out 9 rows"):
        fit = mf.fit(path, k=1, missing=[9, -999.9])
    assert fit.model.family.parts[1].levels == (("no", "yes"),)
    assert mf.fit(path, mf.Gaussian(columns="q"), 1).model.means == pytest.approx(3.5)
    by_number = mf.fit(table, mf.Categorical(columns="q"), 1).model
    assert_array_equal(by_number.logpdf(path), by_number.logpdf(table))


def test_a_workbook_is_read_as_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Results, spring"])
    sheet = book.create_sheet("Data")
    for row in ("rate", "size", "typed"), (0.125, 1.234, "1,5"), (0.07, 848, 2.25), (1, 2.5, "3"):
        sheet.append(row)
        sheet.cell(sheet.max_row, 1).number_format = "0.0%"
        sheet.cell(sheet.max_row, 2).number_format = "0.00_%"  # only leaves room for the sign
    book.save(tmp_path / "a.xlsx")
    numbers = mf.read_excel(tmp_path / "a.xlsx").numbers([0, 1, 2])
    assert numbers.tolist() == [[12.5, 1.234, 1.5], [7, 848, 2.25], [100, 2.5, 3]]


def test_parquet_keeps_names_types_and_its_index(tmp_path):
    table = SURVEY.assign(X=X[:, 1], dose=pd.Categorical(np.arange(120) % 3 * 5))
    subjects = pd.Index(np.random.default_rng(0).permutation(120) * 7, name="subject")
    table.set_axis(subjects).to_parquet(tmp_path / "a")
    assert mf.fit(tmp_path / "a", k=1).model == mf.fit(table, k=1).model


def test_a_parquet_folder_is_what_pandas_reads(tmp_path):
    (folder := tmp_path / "d").mkdir()
    (folder / "_temporary").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    for at, name in enumerate(["a.parq", "B.PARQUET", "0003_0", "link/c", "_temporary/a.parquet"]):
        pd.DataFrame({"x": X[:, 0] + at}).to_parquet(folder / name)
    assert_allclose(mf.fit(folder, k=1).model.means, pd.read_parquet(folder).x.mean())
    (folder / "README").write_text("about")
    with pytest.warns(mf.FitWarning, match="Left out, as not Parquet: README"):
        assert mf.fit(folder, k=1).n_rows == 480


def test_folders_names_are_a_column(tmp_path):
    table = SURVEY.astype({"q": str}).assign(site=pd.Categorical(np.arange(120) % 3 * 4))
    table.to_parquet(tmp_path / "d", partition_cols=["q", "site"])
    assert mf.fit(tmp_path / "d", k=1).loglik == pytest.approx(mf.fit(table, k=1).loglik)


def test_categories_in_one_file_may_be_text_in_another(tmp_path):
    SURVEY[:60].to_parquet(tmp_path / "0.parquet")
    SURVEY[60:].astype({"q": str}).to_parquet(tmp_path / "1.parquet")
    assert mf.fit(tmp_path, k=1).loglik == pytest.approx(mf.fit(SURVEY, k=1).loglik)


def test_streamed_parts_are_matched_by_name(mixfit, streamed):
    os.mkdir("d")
    table = pd.DataFrame(X, columns=["a", "b"])
    table[:70].to_parquet("d/0.parquet", index=False)
    table[70:][["b", "a"]].to_parquet("d/1.parquet", index=False)
    mixfit("fit", "d", "-k", 1, "-o", "m.json")
    mixfit("predict", "m.json", "d", "-o", "out.csv")
    assert_allclose(pd.read_csv("out.csv")[["a", "b"]], X, rtol=1e-12)
    source = as_source("d")
    backwards = [source.opened(part).numbers([0, 1]) for part in source.chunks[::-1]]
    assert len(backwards) > 2
    assert_array_equal(np.concatenate(backwards[::-1]), X)
    assert "would replace" in mixfit("fit", "d", "-k", 1, "-o", "d/1.parquet", status=1).err


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("terms", ["bs(t, df=5)", "poly(t, 2) + scale(u)"])
def test_a_streamed_formula_learns_from_every_part(terms, tmp_path, streamed):
    t = np.linspace(0, 6, 120)
    table = pd.DataFrame({"t": np.where(t < 2, np.nan, t), "u": X[:, 1], "y": np.sin(t) + X[:, 0]})
    table.to_parquet(tmp_path / "a")
    assert len(as_source(tmp_path / "a").chunks) > 2
    ours, theirs = (mf.fit(d, mf.Regression(f"y ~ {terms}"), 1) for d in (tmp_path / "a", table))
    assert_allclose(ours.model.coefficients, theirs.model.coefficients, rtol=1e-6)


def test_a_series_is_matched_by_its_index():
    table = pd.DataFrame({"x": X[:, 0], "w": np.arange(120) % 4 + 1, "n": np.arange(120) + 9})
    wanted = np.average(table.x, weights=table.w)
    assert mf.fit(table.x.sort_values(), k=1, sample_weight=table.w).model.means == pytest.approx(
        wanted
    )
    few = table[table.w > 1]
    for weights in table.w, pd.Series(few.w.to_numpy()).set_axis(few.index), few.w.to_numpy():
        fit = mf.fit(few.x, k=1, sample_weight=weights)
        assert fit.model.means == pytest.approx(np.average(few.x, weights=few.w))
    ours, theirs = (mf.fit(w, mf.Binomial(table.n), 1) for w in (table.w[::-1], table.w))
    assert ours.loglik == pytest.approx(theirs.loglik)
    with pytest.raises(mf.DataError, match="another index"):
        mf.fit(few.x, k=1, sample_weight=few.w.set_axis(few.index + 1))


def test_columns_are_matched_by_their_labels():
    forwards, backwards = pd.DataFrame(X), pd.DataFrame(X)[[1, 0]]
    for fitted, other in (forwards, backwards), (backwards, forwards):
        model = mf.fit(fitted, k=1).model
        assert_allclose(model.logpdf(other), model.logpdf(fitted))
        assert mf.fit(other, start=model).loglik == pytest.approx(model.logpdf(fitted).sum())
    with pytest.raises(mf.DataError, match=r"no column 'L\*'"):
        mf.fit({"L*": X[:, 0]}, k=1).model.logpdf({"Length": X[:, 1]})


GAPPY = np.where(np.arange(240).reshape(-1, 2) % 7, X, np.nan)
NAMED = xr.DataArray(GAPPY, dims=["row", "what"], coords={"what": ["a", "b"]})


@pytest.mark.parametrize(
    "data",
    [
        da.ma.masked_equal(da.from_array(np.nan_to_num(GAPPY, nan=5), chunks=(50, 2)), 5),
        np.where(np.isnan(GAPPY), np.array(pd.NA), GAPPY).tolist(),
        np.rec.fromarrays(GAPPY.T, names="a,b"),
        xr.DataArray(GAPPY),
        xr.DataArray(GAPPY).chunk(50),
        NAMED,
        NAMED.chunk(50),
        NAMED.to_dataset("what"),
    ],
    ids=range(8),
)
def test_other_containers(data):
    assert mf.fit(data, k=1).loglik == pytest.approx(mf.fit(GAPPY, k=1).loglik)


def test_a_column_of_lists_is_named(tmp_path):
    (table := pd.DataFrame({"x": X[:, 0], "tags": [["a", "b"], []] * 60})).to_parquet(
        tmp_path / "a"
    )
    records = pl.DataFrame({"x": X[:, 0], "tags": [{"a": 1, "b": 2}] * 120})
    for data in table, tmp_path / "a", records:
        with pytest.raises(mf.DataError, match="column 'tags' holds more than one value"):
            mf.fit(data, k=1, columns=["x", "tags"])
        with pytest.warns(mf.FitWarning, match="as lists or records: column 'tags'"):
            assert mf.fit(data, k=1).n_parameters == 2


def test_what_sample_writes_can_be_read(mixfit):
    family = mf.Categorical(["+ve", "-ve", "=x", "NA"], columns="@rh")
    mf.Mixture(family, probabilities=[[0.25] * 4]).save("m.json")
    mixfit("sample", "m.json", "-o", "s.csv")
    assert "'+ve" in Path("s.csv").read_text()
    assert_allclose(mf.load("m.json").pdf("s.csv"), 0.25)


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=False)


def test_redirected_output_is_utf8(tmp_path):
    mf.Mixture(mf.Gaussian(columns="体重"), means=[0], sds=1).save(tmp_path / "m.json")
    arguments = ["mixfit", "show", str(tmp_path / "m.json")]
    code = f"import sys, mixfit.cli; sys.argv = {arguments}; mixfit.cli.main()"
    assert "体重" in run(code, PYTHONIOENCODING="cp1252").stdout.decode()


def test_a_killed_fit_leaves_no_copy_of_the_data(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    text = "x\n" + "".join(f"{x}\n" for x in np.random.default_rng(0).normal(size=40_000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    code = f"""import os, mixfit as mf
from unittest.mock import patch
patch("mixfit.io.contents.CHUNKED_BYTES", 2**19).start()
patch("mixfit.data.cache._KEPT_BYTES", 0).start()
mf.fit({str(tmp_path / "a.gz")!r}, k=1, callback=lambda _: os.kill(os.getpid(), 15))"""
    assert run(code, TMPDIR=str(scratch)).returncode == -signal.SIGTERM
    assert not list(scratch.iterdir())


def test_a_full_disk_costs_only_the_cache(monkeypatch):
    from numba.core import caching, types

    from mixfit.kernels.jit import kernel

    full = mock.Mock(side_effect=OSError(28, "No space left on device"))
    monkeypatch.setattr(caching.Cache, "_save_overload", full)
    assert kernel(types.float64)(lambda x: 2 * x)(4.0) == 8 and full.called


def test_workers_open_parts_from_any_folder(tmp_path, monkeypatch, streamed):
    monkeypatch.setattr(contents, "CHUNKED_BYTES", 1000)
    monkeypatch.chdir(tmp_path)
    SURVEY.to_csv("a.csv", index=False), SURVEY.to_parquet("a.parquet")
    sent = [pickle.dumps(as_source(name).chunks) for name in ("a.csv", "a.parquet")]
    monkeypatch.chdir(tmp_path.parent)
    for parts in map(pickle.loads, sent):
        assert len(parts) > 1
        assert_array_equal(np.concatenate([part().numbers([0]) for part in parts]), X[:, :1])
