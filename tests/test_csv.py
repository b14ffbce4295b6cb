"""Files as people save them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

ROWS = [("Zürich", 1031.5, 5.25), ("Besançon", 28.25, -9.5), ("São Paulo", 12.0, 0.5)] * 4
PLAIN = "site,größe,count\n" + "".join(f"{a},{b},{c}\n" for a, b, c in ROWS)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def numeric_only(text, separator):
    return "".join(line.split(separator, 1)[1] for line in text.splitlines(keepends=True))


SPELLINGS = {
    "plain": PLAIN,
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 4),
    "utf-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "european": EUROPEAN.encode("cp1252"),
    "european, all decimals": numeric_only(EUROPEAN, ";"),
    "european thousands": EUROPEAN.replace("1031", "1.031"),
    "quoted thousands": PLAIN.replace("1031.5", '"1,031.5"'),
    "title": "Survey, spring 2026\n\n" + PLAIN,
    "title over numbers": "Survey\n" + numeric_only(PLAIN, ","),
    "padded title": "Survey,,\n,,\n" + PLAIN,
    "notes": "Exported by,the lab\nWeek,12\n\n" + PLAIN,
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "empty rows": PLAIN.replace("5.25\n", "5.25\n\n,,\n  \n"),
    "spaces": PLAIN.replace(",", ", "),
    "trailing separators": PLAIN.replace("5\n", "5,\n"),
    "capitals": PLAIN.upper(),
    "real minus": PLAIN.replace("-", "−"),
    "cell over two lines": PLAIN.replace("São Paulo", '"São,\nPaulo"'),
}


def write(folder, content):
    path = folder / "it's [a] file*.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_alike(spelling, tmp_path):
    table = mf.read_csv(write(tmp_path, SPELLINGS[spelling]))
    assert_array_equal(table.numbers(table.locate(["größe", "count"])), [row[1:] for row in ROWS])


@pytest.mark.parametrize(
    ("content", "options", "wanted"),
    [
        ("1.5\n2.5\n", {}, [1.5, 2.5]),
        ("NA\n1.5\n2.5\n", {}, [np.nan, 1.5, 2.5]),
        ("Title\n\nx\n1.5\n2.5\n", {}, [1.5, 2.5]),
        (",x\n0,1.5\n1,n/a\n2,2.5\n", {}, [1.5, np.nan, 2.5]),
        ("x\n1,5\n2,5\n", {"separator": ";"}, [1.5, 2.5]),
        ("x\n1,5\n2,5\n", {"decimal": ","}, [1.5, 2.5]),
        ('x\n"1,234"\n5\n', {"decimal": "."}, [1234, 5]),
        ("2020\n1.5\n", {"header": True}, [1.5]),
    ],
)
def test_one_column(content, options, wanted, tmp_path):
    table = mf.read_csv(write(tmp_path, content), **options)
    assert_array_equal(table.numbers(table.unclaimed([])), np.c_[wanted])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "a header but no rows"),
        ("a,b\n1,2\n\n1O.5,4\n5,6\n7,9\n", r"column 'a', line 4: '1O.5' is not a number"),
        ("a,b\n1O.5,4\n5,6\n7,9\n", r"line 2: '1O.5'"),
        ("a\n1O.5\n5\n7\n", r"line 2: '1O.5'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells"),
        ("a,b\n1,2\n3,4\n5,6,7,8,9\n", "line 4 has 5 cells"),
        ("x\n1,5\n2,5\n", "decimal comma"),
        ('x\n"1,234"\n5\n', "decimal mark in doubt"),
        ("0,1\n1.5,2.5\n3.5,1.5\n", "could be column names or data"),
        ("a,b\n1,2\n3,inf\n", "column 'b', line 3: inf is infinite"),
        ("a,b\nx,2\ny,4\nTotal,6\n", "line 4 looks like a summary"),
        ('a,b\n1,2\n"3,4\n5,6\n', "quote"),
        ("a b\n11 124\n13 133\n", "if spaces separate"),
        ("a,b\n1.1o,3\n\n2.x,4\n5,6\n7,8\n9,1\n", "line 2: '1.1o'"),
        ("name,2019,2021\nx,1,2\ny,3,4\n", "could be column names or data"),
        (bytes(range(256)) * 4, "is not a table"),
    ],
    ids=range(17),
)
def test_refusals(content, message, tmp_path):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(write(tmp_path, content), k=1)


@pytest.mark.filterwarnings("ignore:Left out 4 rows")
def test_shared_tables(shared):
    for path in (shared / "tables").glob("*.csv"):
        if path.stem not in ("typo", "one_column_decimal_comma"):
            fit = mf.fit(path, mf.Gaussian(columns="größe"), k=2)
            assert_allclose(
                [fit.loglik, *fit.model.means[:, 0]], [-185.5751, 11.4137, 29.9649], atol=1e-4
            )


def test_a_fit_of_a_file_can_be_pickled(tmp_path):
    fit = mf.fit(write(tmp_path, "x\n1\n2\n4\n"), k=1)
    assert pickle.loads(pickle.dumps(fit)).icl == fit.icl


@pytest.mark.parametrize("last", ["Salt Lake City,,good", "Salt Lake City,,", "Rome,0.3,average"])
def test_a_last_row_is_not_taken_for_a_note_or_a_total(last, tmp_path):
    (path := tmp_path / "t.csv").write_text("city,x,rating\n" + "Oslo,1.5,good\n" * 5 + last)
    assert mf.read_csv(path).n_rows == 6


def test_threads_can_share_a_table(tmp_path):
    rows = (f"{at % 7},{'abc'[at % 3]},{'uv'[at % 2]}\n" for at in range(5000))
    (path := tmp_path / "t.csv").write_text("x,b,c\n" + "".join(rows))
    with ThreadPoolExecutor(4) as pool:
        logliks = set(pool.map(lambda table: mf.fit(table, k=1).loglik, [mf.read_csv(path)] * 8))
    assert logliks == {mf.fit(path, k=1).loglik}
