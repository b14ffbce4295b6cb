"""Files as people save them."""

import csv
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.io import delimited

ROWS = [("Zürich", 1031.5, 5.25), ("Besançon", 28.25, -9.5), ("São Paulo", 12.0, 0.5)] * 4
PLAIN = "site,größe,count\n" + "".join(f"{a},{b},{c}\n" for a, b, c in ROWS)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
SPACED = "     größe     count\n" + "".join(f"{b:10}{c:10}\n" for _, b, c in ROWS)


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
    "old line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "bars": PLAIN.replace(",", "|"),
    "semicolons in cells": PLAIN.replace("Zürich", "a;b;c;d;e").replace("Besançon", "a;b;c;d;e"),
    "bars in every row": PLAIN.replace("5\n", "5,0|1|0|1|1\n").replace("count", "count,genotype"),
    "commas in every row": PLAIN.replace(",", "|")
    .replace("5\n", "5|a, b, c, d, e\n")
    .replace("count", "count|note"),
    "commas in names and cells": EUROPEAN.replace("site", "site, town"),
    "quotes after spaces": PLAIN.replace(",", ", ")
    .replace("5\n", '5, "a, b"\n')
    .replace("count", "count, note"),
    "inch marks": PLAIN.replace("Zürich", '5" pipe', 3),
    "a long cell": PLAIN.replace("Zürich", "z" * 200_000, 1),
    "units": PLAIN.replace("count\n", "count\n,(cm),1/s\n"),
    "banner": ",Measured,\n" + PLAIN,
    "survey export": PLAIN.replace(
        "count\n",
        "count\nWhere?,How tall are you?,How many?\n"
        + ",".join(['"{""ImportId"":""Q""}"'] * 3)
        + "\n",
    ),
    "padded facts": "Exported by,the lab,\nWeek,12,\n" + PLAIN,
    "remarks": "# made by a script\n" + PLAIN.replace("0.5\n", "0.5\n# a pause\n", 1),
    "a remark with commas": "# Station: Oslo, Norway, Europe\n" + PLAIN,
    "an address": PLAIN.replace("São Paulo", '"Jo Smith\n12, High St, Leeds"'),
    "a cell that starts with a new line": PLAIN.replace("São Paulo", '"\nHello, there, you\n"'),
    "a quote after a space": PLAIN.replace("Zürich", 'a 5 " pipe', 1),
    "colours": PLAIN.replace("Zürich", "#ff0000"),
    "two files joined": PLAIN.replace("0.5\n", "0.5\nsite,größe,count\n", 1),
    "lined up": SPACED,
    "lined up, with tabs and spaces": SPACED.replace("\n", " \t\r\n", 5),
    "lined up, under prose": "A note, in words.\n  And three more\n\n"
    + SPACED.replace("count\n", "count\n-----  -----\n"),
    "lined up, with remarks": "# A catalogue\n#" + SPACED + "# the end\n",
    "lined up, with decimal commas": SPACED.replace(".", ","),
    "lined up, with several words": "A title\n   the site     größe     count\n"
    + "".join(f"{a:>11}{b:10}{c:10}\n" for a, b, c in ROWS),
    "from R": '"site" "größe" "count"\n'
    + "".join(f'"{at}" "{a}" {b} {c}\n' for at, (a, b, c) in enumerate(ROWS)),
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
        ("x\n1.160\n848\n", {"decimal": ","}, [1160, 848]),
        ("x\n1.160\n0.848\n", {}, [1.16, 0.848]),
        ("x\n1 160\n848\n", {}, [1160, 848]),
        ("x\n1\n2\nthe end\n", {"footer": 1}, [1, 2]),
        ("x\n£5\n-£2.50\n£-1\n".encode("cp1252"), {"encoding": "cp1252"}, [5, -2.5, -1]),
        ("x\n0\n12%\n15\n#DIV/0!\n", {}, [0, 12, 15, np.nan]),
        ("#reads\n1\n2\n", {}, [1, 2]),
        ("unit price\n1.5 €\n2 €\n", {}, [1.5, 2]),
        ("Site,North\nx,\ncm,\n1,\n2,\n", {"header_lines": (2, 3)}, [1, 2]),
        ("x\nTRUE\nfalse\n", {}, [1, 0]),
        ("2020\n1.5\n", {"header": True}, [1.5]),
    ],
)
def test_one_column(content, options, wanted, tmp_path):
    table = mf.read_csv(write(tmp_path, content), **options)
    assert_array_equal(table.numbers(table.unclaimed([])), np.c_[wanted])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the data is empty"),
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
        ("a;b\nx;1.160\ny;848\n", "line 2: '1.160' leaves the decimal mark in doubt.*--decimal"),
        ("a;b\n" + "x;1.234\n" * 20 + "y;3,5\n", "decimal mark in doubt"),
        ("a\n0.12\n0.11\n12%\n", "line 4: '12%' differs in its unit"),
        ("a\n$5\n$6\n7 €\n", "line 4: '7 €' differs in its unit"),
        ('a,b\n1,ok\n2,"\n3,ok\n4,"\n5,ok\n', "line 3 opens a quote"),
        ('a,b\n1,ok\n2,"\n3,"\n5,ok\n', "line 3 opens a quote"),
        ('a,b\n1,"big\n2,ok\n3,ok\n4,5"\n5,ok\n', "line 2 opens a quote"),
        ('a,b\n1,"two\nlines"\n2,ok\n3O,ok\n4,ok\n', "line 5: '3O'"),
        ("a,b\nx,2\ny,4\nMean,3\nSD,1\n", "line 4 looks like a summary.*--footer 2"),
        ("a,b\nTotal,6\nx,2\ny,4\n", "line 2 looks like a summary"),
        ("a,b\nx,2\ny,4\nN,2\nAverage,3\nKurtosis,1\n", "line 5 looks like a summary.*--footer 3"),
        ("a,b\n2,x\n4,y\n3,mean\n", "line 4 looks like a summary"),
        ("a,b\n" + ("x,2\n" * 9 + "Mean,2\n") * 2, "looks like a summary.*remove such lines"),
        ('a,b\nx,"big\n' + "y,ok\n" * 9 + 'x,small"\ny,ok\n', "line 2 opens a quote"),
        ('a,x,b,y\nu,1,v,2\n",3,",4\nu,5,v,6\nu,5,v,6\n', "line 3 opens a quote"),
        ("town x y\nNew York 1.5 2\n" + "Oslo 2.5 3\n" * 9, "line 2 has 4 cells"),
        ("a,b\nrefused,refused\n" + "1,2\n" * 9, "line 2: 'refused' is not a number"),
        ("Q1,Q2\nI like cats,I like dogs\n" + "yes,no\nno,yes\n" * 20, "--header-lines 1 or 1:2"),
        ("400,410,425\n" + "1,2,3\n2,1,5\n" * 20, "could be column names or data"),
        (b"\xef\xbb\xbf", "the data is empty"),
        ("a b c\n1 2 3.5\n4 5\n" + "6 7 8.5\n" * 6, "line 3 has 2 cells"),
        ("yes,no\n" + "yes,yes\nno,no\n" * 9, "could be column names or data"),
        (
            "".join(
                ",".join(f"{j * 1.5 if not i else (i * j) % 7}" for j in range(9)) + "\n"
                for i in range(5)
            ),
            "could be column",
        ),
        ("x,r\n1,EU\n2,NA\n3,EU\n", "column 'r' has 'NA' beside 'EU'.*--missing r="),
        (
            "x,é\n".encode() + b"1,a\n" * 40_000 + "2,é\n".encode("cp1252"),
            "line 40002 is not in UTF-8",
        ),
        (bytes(range(256)) * 4, "is not a table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals(content, message, tmp_path):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(write(tmp_path, content), k=1)


@pytest.mark.filterwarnings("ignore:Left out 4 rows", "ignore:Read the text as")
def test_shared_tables(shared):
    paths = list((shared / "tables").glob("*.csv"))
    assert len(paths) > 2
    for path in paths:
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


@pytest.mark.parametrize("form", [{"fmt": "%10.3f", "delimiter": ""}, {"header": "Some numbers"}])
def test_numbers_as_numpy_saves_them(form, tmp_path):
    np.savetxt(tmp_path / "a.dat", x := np.random.default_rng(0).normal(size=(50, 3)), **form)
    assert_allclose(mf.read_csv(tmp_path / "a.dat").numbers([0, 1, 2]), x, atol=5e-4)


@pytest.mark.parametrize(
    ("content", "options", "shape"),
    [
        ("pain score\n" + "0 none\n1 mild\n2 severe\n" * 9, {}, (27, 1)),
        ("species count\n" + "a 1\nb 1\na 2\n" * 9, {}, (27, 2)),
        ("Q1,Q2\nSmoker?,Married?\n" + "yes,no\nno,yes\n" * 20, {}, (40, 2)),
        ("smoker,x\nsmoker,\n" + "never,1.5\nsmoker,2\n" * 20, {}, (41, 2)),
        ("colour,x\n#f00,1\n#0f0,\n#N/A,\n#00f,2\n", {}, (4, 2)),
        ('"","class"\n' + "".join(f'"{at}","first"\n' for at in range(30)), {}, (30, 2)),
        (",yes\n" + "1.5,yes\n2,no\n" * 9, {}, (19, 2)),
        ("a¦b\n1¦2\n3\n4¦5\n", {"separator": "¦"}, (3, 2)),
        ("a b c\n1  3\n4 5 6\n", {"separator": " "}, (2, 3)),
    ],
)
def test_rows_and_columns_are_all_there(content, options, shape, tmp_path):
    table = mf.read_csv(write(tmp_path, content), **options)
    assert (table.n_rows, table.width) == shape


def test_a_long_note_is_written_back_whole(tmp_path):
    table = mf.read_csv(write(tmp_path, "x,y\n1,2\n3,4\n5,7\nSource: lab, north, wing\n"))
    assert list(table.written_rows())[3:] == [["Source: lab", " north, wing"]]


def test_inch_marks_do_not_move_the_ends_of_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 41)
    table = mf.read_csv(write(tmp_path, "x,note\n" + '1,5" disk\n2,"one\ntwo"\n3,\n' * 99))
    assert table.numbers([0]).ravel().tolist() == [1, 2, 3] * 99


def test_a_guessed_encoding_is_named(tmp_path):
    path = write(tmp_path, EUROPEAN.encode("cp1252"))
    with pytest.warns(mf.FitWarning, match="as Windows-1252, which is a guess.*--encoding"):
        guessed = mf.fit(path, k=1)
    assert guessed.model == mf.fit(mf.read_csv(path, encoding="cp1252"), k=1).model
    with pytest.raises(mf.DataError, match="is not in nonsense"):
        mf.read_csv(path, encoding="nonsense")
    assert not mf.read_csv(write(tmp_path, PLAIN.encode("utf-16"))).notes
    assert "utf-16" in mf.read_csv(write(tmp_path, PLAIN.encode("utf-16-le"))).notes[0].lower()


def test_a_last_line_may_be_a_row_or_a_summary(tmp_path):
    path = write(tmp_path, "who,x\nAnn,1\nBob,2\nMean,1.5\nSD,0.7\n")
    assert [mf.read_csv(path, footer=footer).n_rows for footer in (0, 2)] == [4, 2]
    assert mf.read_csv(write(tmp_path, "state,x\nCA,1\nND,2\nSD,3\n")).n_rows == 3


@pytest.mark.parametrize("seed", range(5))
def test_blocks_end_outside_quotes(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    notes = ["".join(rng.choice(list('ab ,"\n'), rng.integers(1, 9))) + "." for _ in range(300)]
    with (path := tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("x", "note"), *enumerate(notes)])
    monkeypatch.setattr(delimited, "_BLOCK", 50)
    rows = list(mf.read_csv(path).written_rows())
    assert rows == [[str(at), note] for at, note in enumerate(notes)]
