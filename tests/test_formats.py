"""Every file format, censored cells, and the limits."""

import gzip
import json
import pickle
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mixfit as mf
from mixfit.io import delimited

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"größe": RNG.normal(np.arange(600) % 2 * 6).round(3), "kind": RNG.choice(["a", "b"], 600)}
)
TABLE.loc[7, "größe"] = np.nan
SHUFFLED = RNG.permutation(600)


def titled_workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        TABLE.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
        book.sheets["Data"]["B2"] = "Measurements, spring"


WRITERS = {
    "a.tsv": lambda path: TABLE.to_csv(path, sep="\t"),
    "a[1]*.csv.gz": lambda path: TABLE.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "a[1].parquet": lambda path: TABLE.set_index(SHUFFLED).to_parquet(path),
    "a.xlsx": lambda path: TABLE.to_excel(path),
    "titled.xlsx": titled_workbook,
    "a.npy": lambda path: np.save(
        path, TABLE.to_records(index=False, column_dtypes={"kind": "U1"})
    ),
}


@pytest.mark.filterwarnings("ignore:Left out, as identifiers", "ignore:Read the text as")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_fit(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    fit = mf.fit(path, k=2)
    assert fit.model == mf.fit(TABLE, k=2).model
    path.unlink()
    assert pickle.loads(pickle.dumps(fit)).uncertainty.shape == (600,)


@pytest.mark.filterwarnings("ignore:Read the text as")
def test_an_encoding_shows_only_late_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 2000)
    table = TABLE.set_axis(["size", "kind"], axis=1)
    table.loc[590, "kind"] = "Müller, Jürgen's größte Schwäche"
    for encoding in "utf-8", "cp1252":
        table.to_csv(path := tmp_path / f"a[{encoding}].csv", index=False, encoding=encoding)
        assert mf.fit(path, k=2).model == mf.fit(table, k=2).model


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        TABLE.to_excel(book, sheet_name="one", index=False)
        pd.DataFrame({"x": [1, 2, "1O.5", 4]}).to_excel(book, sheet_name="two", index=False)
    with pytest.warns(mf.FitWarning, match="Read the sheet 'one', and not 'two'"):
        mf.fit(path, k=2)
    with pytest.raises(mf.DataError, match=r"column 'x', line 4: '1O\.5' is not a number"):
        mf.fit(mf.read_excel(path, sheet="Two"), k=1)


@pytest.mark.parametrize(
    "content",
    [
        b"PAR1....",
        b"PK\x03\x04....",
        gzip.compress(b"1\n2\n" * 99)[:-9],
        b"\x93NUMPY..",
        b"",
        bytes(999),
    ],
    ids=["parquet", "xlsx", "gzip", "npy", "nothing", "zeros"],
)
def test_damaged_files_are_named(content, tmp_path):
    (tmp_path / "broken").write_bytes(content)
    with pytest.raises(mf.DataError, match="broken"):
        mf.fit(tmp_path / "broken", k=1)


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(mf.DataError, match="array of numbers"):
        mf.fit(tmp_path / "a.npy", k=1)


@pytest.mark.parametrize("style", ["<0.5", "< 0,5", "ND"])
def test_cells_below_a_limit_are_censored(style, tmp_path):
    x = np.sort(np.random.default_rng(0).lognormal(size=900).round(2))
    x[[0, -1]] = x[[-1, 0]]
    cells = [
        style if v <= 0.5 else ">8" if v >= 8 else str(v).replace(".", "," if "," in style else ".")
        for v in x
    ]
    (path := tmp_path / "a.csv").write_text(
        "\n".join(["id;level", *(f"{i};{c}" for i, c in enumerate(cells))])
    )
    wanted = mf.fit(x, mf.Censored(mf.Lognormal(), 0.5, 8), 1).loglik
    family = mf.Lognormal(columns="level")
    if style == "ND":
        with pytest.raises(mf.DataError, match="line 3: the cell has no number"):
            mf.fit(path, family, 1)
        family = mf.Censored(family, lower=0.5)
    assert mf.fit(path, family, 1).loglik == pytest.approx(wanted)
    if style == "<0.5":
        assert mf.fit({"level": cells}, family, 1).loglik == pytest.approx(wanted)
        assert mf.fit({"level": cells}, k=1).model.family.label() == "censored Gaussian full"
        with pytest.raises(mf.DataError, match="line 2: the cell is censored"):
            mf.fit(path, mf.Gaussian(columns=["id", "level"]), 1)


def test_limits_are_refused_before_allocating(tmp_path):
    def loading(family, **parameters):
        document = {
            "format": "mixfit",
            "version": 1,
            "family": family,
            "parameters": {"weights": [1], **parameters},
        }
        (tmp_path / "m.json").write_text(json.dumps(document))
        mf.load(tmp_path / "m.json")

    nested = {"name": "gaussian"}
    for _ in range(40):
        nested = {"name": "product", "families": [nested]}
    for message, call in {
        "the data's columns": lambda: mf.fit(np.zeros((2, 30_000)), k=1),
        "k: 1,000,000,000": lambda: mf.fit([1, 2], k=10**9),
        "k: 20,001": lambda: mf.select([1, 2], k=range(1, 10**12)),
        "covariance='diag'": lambda: mf.fit(np.zeros((9, 19_000)), k=2),
        "numbers in a Gaussian": lambda: loading({"name": "gaussian"}, means=[[0] * 10**5], sds=1),
        "nesting": lambda: loading(nested),
        "different values": lambda: mf.fit(np.arange(3000), mf.Categorical(), 2),
        "cells to draw": lambda: mf.Mixture(mf.Poisson(), rates=[1]).sample(10**12),
    }.items():
        with pytest.raises(mf.DataError, match=message):
            call()


def test_one_columns_commas_do_not_rescale_another(tmp_path):
    table = pd.DataFrame({"x": [1.234, 2.345, 3.456, 2.111], "codes": ["1,2", "3", "2,4", "1"]})
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    table.to_csv(tmp_path / "a.tsv", index=False, sep="\t")
    for name in "a.csv", "a.xlsx":
        assert mf.fit(tmp_path / name, mf.Gaussian(columns="x"), 1).model.means == pytest.approx(
            2.2865
        )
    with pytest.raises(mf.DataError, match="leaves the decimal mark in doubt"):
        mf.fit(tmp_path / "a.tsv", mf.Gaussian(columns="x"), 1)


def test_units_are_dropped_and_underscores_are_typos(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'p,cost,x\n12.5%,"$1,300.50",1\n7 %,-$2.50,1_05\n3%,$5,2\n'
    )
    assert mf.read_csv(path).numbers([0, 1]).tolist() == [[12.5, 1300.5], [7, -2.5], [3, 5]]
    with pytest.raises(mf.DataError, match="line 3: '1_05' is not a number"):
        mf.fit(path, k=1)


def test_predict_keeps_every_row_and_cell(mixfit):
    mf.Mixture(mf.Gaussian(columns="x"), means=[0, 5], sds=1).save("m.json")
    Path("a.csv").write_text(text := "name,x\nann,1.50\n,\nbob,6\nAnna Maria Smith,\n")
    lines = zip(
        mixfit("predict", "m.json", "a.csv").out.splitlines(), text.splitlines(), strict=True
    )
    assert [written.removeprefix(line)[:3] for written, line in lines] == [
        ",gr",
        ",0,",
        ",,,",
        ",1,",
        ",,,",
    ]
    exact = {
        "cost": [Decimal("12345678901234567.89")],
        "day": [date(2020, 1, 2)],
        "x": np.float32([0.1]),
    }
    pd.DataFrame(exact).to_parquet("a.parquet")
    assert (
        "\n12345678901234567.89,2020-01-02,0.1,0," in mixfit("predict", "m.json", "a.parquet").out
    )
