"""One table gives one result: from any source, in memory or streamed, in any order of rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import mixfit as mf
from mixfit.data.chunks import ChunkedSource
from mixfit.data.sources import as_source
from mixfit.io import contents, delimited

pytestmark = pytest.mark.filterwarnings("ignore::mixfit.FitWarning")

N = 240


def spoiled(rng, cells, values, marks, share=0.1):
    """With some cells marked as missing."""
    gaps = rng.random(N) < share
    cells = np.where(gaps, rng.choice(marks, N), cells)
    return pd.Series(cells).replace("", None), pd.Series(values).mask(gaps)


def plain(rng):
    x = rng.normal(5, 2, N).round(rng.integers(1, 5))
    return pd.Series(x), pd.Series(x)


def coded(rng):
    x = rng.normal(50, 5, N).round(1)
    return spoiled(rng, x, x, [rng.choice([-99.0, -999.0, 999.0, 9999.0])], rng.uniform(0.1, 0.6))


def marked(rng):
    x = rng.normal(0, 30, N).round(2)
    return spoiled(rng, x.astype(str), x, ["NA", "n/a", ".", "-", "", "None"], 0.6)


def priced(rng):
    x = rng.normal(1200, 300, N).round(2)
    return spoiled(rng, [f"${v:,.2f}" for v in x], x, ["", "NULL"])


def percentages(rng):
    x = rng.normal(12, 3, N).round(1)
    return spoiled(rng, [f"{v}%" for v in x], x, [""])


def answers(rng):
    levels = [["+", "-"], ["K", "Na", "Cl"], ["AA", "Aa", "aa", "unknown"], ["None", "Mild", "4+"]]
    x = rng.choice(levels[rng.integers(4)], N)
    return spoiled(rng, x, x, ["", "N/A"])


def typed(rng):
    x = rng.choice(["yes", "no"], N)
    cells = np.where(rng.random(N) < 0.2, np.char.title(x), x)
    return spoiled(rng, cells, x, ["NA", "-99"], 0.3)


def truths(rng):
    x = rng.random(N) < 0.3
    return pd.Series(x), pd.Series(x.astype(str))


def draw(rng):
    """A table as it is written, and the log-likelihood of one component for what it means."""
    number = [plain, coded, marked, priced, percentages][rng.integers(5)]
    columns = {"x": plain(rng), "y": number(rng)}
    columns |= {name: [answers, typed, truths][rng.integers(3)](rng) for name in "ab"}
    table = pd.DataFrame({name: written for name, (written, _) in columns.items()})
    table["no"] = np.arange(N) + 100  # these two are left out
    table["unused"] = np.nan
    x, y = (columns[name][1].astype(float) for name in "xy")
    line = stats.linregress(x[y.notna()], y.dropna())
    residuals = (y - line.intercept - line.slope * x).dropna()
    loglik = sum(stats.norm.logpdf(v, v.mean(), v.std(ddof=0)).sum() for v in (x, residuals))
    for name in "ab":
        counts = columns[name][1].value_counts()
        loglik += (counts * np.log(counts / counts.sum())).sum()
    return table, loglik


def saved(name, write):
    def save(table, folder):
        write(table, folder / name)
        return folder / name

    return save


def shuffled_files(table, path):
    path.mkdir()
    table[:100].to_parquet(path / "0.parquet")
    table[100:].iloc[:, ::-1].to_parquet(path / "1.parquet")


SOURCES = {
    "pandas": lambda table, _: table,
    "objects": lambda table, _: table.astype(object),
    "polars": lambda table, _: pl.from_pandas(table),
    "dask": lambda table, _: dd.from_pandas(table.reset_index(drop=True), npartitions=4),
    "csv": saved("a.csv", lambda table, path: table.to_csv(path, index=False)),
    "european": saved("b.csv.gz", lambda table, path: table.to_csv(path, sep=";", decimal=",")),
    "spaces": saved(
        "a.dat", lambda table, path: table.to_csv(path, sep=" ", na_rep="NA", index=False)
    ),
    "xlsx": saved("a.xlsx", lambda table, path: table.to_excel(path, index=False)),
    "parquet": saved("a.parquet", lambda table, path: table.to_parquet(path)),
    "folder": saved("folder", shuffled_files),
}


@pytest.mark.parametrize("seed", range(12))
def test_the_same_table_gives_the_same_result(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    table, loglik = draw(rng)
    monkeypatch.setattr(delimited, "_BLOCK", 2**22 if seed % 3 else 1500)
    monkeypatch.setattr(delimited, "_KEPT_BELOW", 2**26 * (seed % 2))
    wanted = mf.fit(table, k=1, tol=1e-9)
    assert wanted.loglik == pytest.approx(loglik, abs=1e-5)
    for name, save in SOURCES.items():
        by = rng.choice([*"xyab"])
        data = save(table.sort_values(by, ascending=bool(rng.integers(2))), tmp_path)
        for streamed in [False, True][
            : 1 + (name not in ("pandas", "objects", "polars", "dask", "xlsx"))
        ]:
            with monkeypatch.context() as patch:
                for limit, size in {
                    "CHUNKED_FROM": 9,
                    "CHUNK_CELLS": 300,
                    "CHUNKED_BYTES": 4000,
                }.items():
                    patch.setattr(contents, limit, size if streamed else getattr(contents, limit))
                assert isinstance(as_source(data), ChunkedSource) == (streamed or name == "dask")
                fit = mf.fit(data, k=1, tol=1e-9)
                scores = np.asarray(wanted.model.logpdf(data))
            case = name, by, streamed
            assert (fit.loglik, scores.sum()) == pytest.approx((loglik, loglik), abs=1e-5), case
            assert fit.model.family == wanted.model.family, case
            assert fit.model.missing == wanted.model.missing, case
            statistics = [
                {c: sum(n.values()) for c, n in f.missing_cells.items()} for f in (fit, wanted)
            ]
            assert statistics[0] == statistics[1], case
