"""The command line, the demos and the examples, as users run them."""

import csv
import io
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import CASES
from numpy.testing import assert_allclose
from PIL import Image

import mixfit as mf

BILL = ["-c", "bill_length_mm", "-c", "Flipper_Length_mm"]


def test_fit_predict_and_sample(mixfit, penguins):
    printed = mixfit("fit", penguins, *BILL, "-k", 3, "-o", "m.json", "--plot", "p.png", "--json")
    facts = json.loads(printed.out)
    assert (facts["k"], facts["n_rows"], facts["n_missing"], facts["converged"]) == (
        3,
        342,
        2,
        True,
    )
    assert "line 5" in facts["warnings"][0] and Image.open("p.png").width > 500

    table = pd.read_csv(io.StringIO(mixfit("predict", "m.json", penguins).out))
    pd.testing.assert_frame_equal(table.iloc[:, :8], pd.read_csv(penguins))
    assert table.log_density.sum() == pytest.approx(facts["loglik"])
    assert table.group.isna().sum() == 2
    assert pd.crosstab(table.species, table.group).max(axis=1).sum() > 320

    mixfit("sample", "m.json", "-n", 5000, "--seed", 0, "-o", "drawn.csv")
    assert_allclose(pd.read_csv("drawn.csv").groupby("group").mean(), facts["means"], rtol=0.01)


def test_binomial_with_labels(mixfit):
    Path("coins.csv").write_text("heads,n,coin\n5,10,B\n9,10,A\n8,10,A\n4,10,B\n7,10,A\n")
    facts = json.loads(
        mixfit("fit", "coins.csv", "--trials", "n", "--labels", "coin", "--json").out
    )
    assert (facts["names"], facts["probabilities"]) == (["A", "B"], pytest.approx([0.8, 0.45]))


def test_default_columns_are_said(mixfit, penguins):
    Path("some.csv").write_text(pd.read_csv(penguins).iloc[:, :4].to_csv())
    printed = mixfit("fit", "some.csv", "-k", 2)
    assert "Categorical: species, island" in printed.out and "19 parameters" in printed.out
    printed = mixfit("fit", "some.csv", "-k", 2, "--family", "gaussian")
    assert "Left out, as not numbers: column 'species', column 'island'" in printed.err
    assert "mean bill_depth_mm" in printed.out and "11 parameters" in printed.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv", "-k", 2], "absent.csv: No such file"),
        (["fit", "x.csv", "-k", 1, "-c", "sise"], "did you mean 'size'"),
        (["fit", "x.csv", "-k", 1, "-o", "./x.csv"], "would replace x.csv"),
        (["fit", "x.csv", "-k", 1, "--trials", 9, "--covariance", "tied"], "does not apply"),
        (["fit", "x.csv", "-k", 1, "--family", "zipf"], "must be one of"),
        (["predict", "x.csv", "x.csv"], "not a mixfit model"),
        (["fit", "x.csv", "--report", "x.csv"], "would replace x.csv"),
        (["fit", "x.csv", "-k", "1:999999999999"], "past the limit of 20,000"),
        (["fit", "x.csv", "--fixed", "means", "-k", 1], "from --start"),
        (["fit", "x.csv", "-k", "5:2"], "range of k is empty"),
        (["fit", "x.csv", "--sheet", "one"], "sheet does not apply"),
    ],
)
def test_errors_are_one_line(mixfit, arguments, message):
    Path("x.csv").write_text("size\n1\n2\n4\n")
    line = mixfit(*arguments, status=1).err.splitlines()[-1]
    assert line.startswith("mixfit: error: ") and message in line
    assert Path("x.csv").read_text() == "size\n1\n2\n4\n"


def test_text_stays_text(mixfit):
    Path("x.csv").write_text("$x^$,\x1b[31m<b>,note\n" + "1,2,=1+1\n-2,5,a\n4,3,b\n3,9,c\n" * 20)
    printed = mixfit("fit", "x.csv", "-k", 1, "-o", "m.json", "--plot", "p.svg")
    assert "\x1b" not in printed.out + printed.err and "[31m<b>" in printed.out
    rows = list(csv.reader(io.StringIO(mixfit("predict", "m.json", "x.csv").out)))
    assert (rows[1][2], rows[2][0]) == ("'=1+1", "-2")
    page = mf.fit("x.csv", start=mf.load("m.json"))._repr_html_()
    assert "<b>" not in page and "&lt;b&gt;" in page


def test_coins_demo(mixfit):
    printed = mixfit("demo", "coins").out
    for figure in "0.800000", "0.449", "21.297", "0.713012", "0.796744", "-9.796925", "0.52275":
        assert figure in printed


def test_gaussians_demo_makes_a_gif_with_no_screen(mixfit):
    assert "after 3 steps" in mixfit("demo", "gaussians", "--steps", 3).out
    assert Image.open("gaussians.gif").n_frames == 4


@pytest.mark.filterwarnings("ignore:Left out 2 rows")
@pytest.mark.usefixtures("few_frames")
@pytest.mark.parametrize(
    ("name", "figure"),
    [("two_gaussians", "-3,048.967"), ("two_coins", "-9.796925"), ("many_dimensions", "342 rows")],
)
def test_examples(name, figure, penguins, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(penguins.with_name(f"{name}.py"))
    assert figure in capsys.readouterr().out


def test_importing_loads_nothing_heavy():
    code = "import sys, mixfit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "matplotlib", "pandas", "pyarrow", "torch"} & set(loaded)


def test_with_no_writable_cache_and_narrow_registers():
    code = """if True:
        from unittest import mock
        check = "numba.core.caching._CacheLocator.ensure_cache_path"
        refusal = mock.patch(check, side_effect=PermissionError).start()
        import naive, numpy, mixfit
        model = naive.random_gaussians(9, 3)
        x = model.sample(300, seed=0)
        print(abs(mixfit.step(model, x).covariances - naive.gaussian_step(model, x)[2]).max())
        assert refusal.called"""
    narrow = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    error = subprocess.check_output(
        [sys.executable, "-c", code], env=narrow, cwd=Path(__file__).parent
    )
    assert float(error) < 1e-10


def test_choosing_k(mixfit, penguins):
    printed = mixfit(
        "fit", penguins, "-k", "1:5", "--family=gaussian", "--covariance=full", "--json"
    )
    facts = json.loads(printed.out)
    assert "as dates: column 'year'" in printed.err
    assert (facts["k"], len(facts["candidates"])) == (3, 5)
    assert "The best of 126 candidates" in mixfit("fit", penguins, *BILL).out


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("exposed poissons", "--exposure e -c a -c b"),
        ("negative binomial", "--family NegativeBinomial -c y"),
        ("beta-binomial", "--family beta-binomial --family binomial --trials n -c y"),
        ("multinomial", "--family multinomial --trials n -c [abc]"),
        ("bernoulli", "--family bernoulli -c [abcdf]"),
        ("categorical", "--family categorical -c [A-C]"),
        ("diagonal t", "--family t --covariance diag -c a -c b"),
        ("tied regression", "--formula y~g+x --equal-variance"),
        ("logistic regression", "--formula y~g+x --trials n"),
        ("product", "-c [a-d] --family d=negative-binomial"),
        ("zero-inflated gamma", "--family gamma --zero-inflated -c y"),
        ("covariates", "-c y --covariates x"),
        ("censored lognormal", "-c y --family lognormal --lower 1"),
        ("rounded gamma", "-c y --family gamma --step 1"),
        ("censored scipy", "-c y --family scipy:gumbel_r --upper 11"),
    ],
)
def test_every_family_fits_predicts_and_samples(mixfit, name, options):
    case = CASES[name]
    (table := case.table(400, gaps=0.05)).to_csv("data.csv", index=False)
    printed = mixfit("fit", "data.csv", "-k", 2, "-o", "model.json", "--json", *options.split())
    wanted = mf.fit(table, case.truth.family, 2).loglik
    assert json.loads(printed.out)["loglik"] == pytest.approx(wanted, abs=1e-3)
    mixfit("predict", "model.json", "data.csv", "-o", "groups.csv")
    assert pd.read_csv("groups.csv").log_density.sum() == pytest.approx(wanted, abs=1e-3)
    mixfit("sample", "model.json", "--given", "data.csv", "-o", "drawn.csv")
    assert np.isfinite(mf.load("model.json").logpdf("drawn.csv")).sum() == 400


def test_usage_errors_are_one_line_too(mixfit):
    [line] = mixfit("fit", "x.csv", "--familly", "t", status=2).err.splitlines()
    assert "--family" in line
    assert "Examples:" in mixfit("fit", "--help").out and mf.__version__ in mixfit("--version").out


def test_questions_a_start_and_show(mixfit):
    CASES["one column"].table(300)[["y"]].to_csv("y.csv", index=False)
    questions = "--cutoff", "--bootstrap", 50, "--test", "--replicates", 9, "--json"
    facts = json.loads(
        mixfit("fit", "y.csv", "-k", 2, "-o", "m.json", *questions).out, parse_constant=pytest.fail
    )
    fit = mf.fit("y.csv", k=2)
    assert facts["cutoff"]["upper"] == pytest.approx(fit.bootstrap(50).cutoff().upper)
    assert facts["test"]["p_value"] == fit.test_k(9).p_value
    assert_allclose(pd.DataFrame(facts["estimates"]).se, fit.estimates().se)
    assert_allclose(
        pd.DataFrame(facts["bootstrap"]["estimates"]).se, fit.bootstrap(50).estimates().se
    )
    held = mixfit(
        "fit", "y.csv", "--start", "m.json", "--fixed", "weights", "--fixed", "means:0", "--json"
    )
    assert json.loads(held.out)["n_parameters"] == 3
    assert json.loads(mixfit("show", "m.json", "--json").out)["means"] == facts["means"]
    assert f"{fit.model.weights[0]:.4f}" in mixfit("show", "m.json").out


def test_a_pipeline_through_standard_input(penguins, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "mixfit", *map(str, arguments)]
        with penguins.open("rb") as file:
            return subprocess.run(command, stdin=file, capture_output=True, cwd=tmp_path, text=True)

    assert (
        json.loads(run("fit", "-", "-c", "BILL_*", "-k", 2, "-o", "m.json", "--json").stdout)["k"]
        == 2
    )
    lines = zip(
        run("predict", "m.json", "-").stdout.splitlines(),
        penguins.read_text().splitlines(),
        strict=True,
    )
    assert all(written.startswith(original + ",") for written, original in lines)


@pytest.mark.parametrize("plain", [False, True])
def test_a_terminal_gets_colour_unless_asked_not_to(mixfit, monkeypatch, plain):
    Path("x.csv").write_text(
        "[red]a,b\n" + "".join(f"{i * i},{i * i % 7}\n" for i in range(30)) + "NA,NA\n"
    )
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "1" * plain)
    printed = mixfit("fit", "x.csv", "-k", 1, "--family", "gaussian").out
    assert "mean [red]a" in printed and ("\x1b[" in printed) != plain


def test_a_period_means_angles_alone_or_among_other_columns(mixfit):
    rng = np.random.default_rng(0)
    hours = (23.5 + rng.normal(size=300)) % 24
    spent = rng.lognormal(size=300) * (np.arange(300) % 4 > 0)
    pd.DataFrame({"hour": hours, "spent": spent}).to_csv("t.csv", index=False)
    mean = np.angle(np.exp(2j * np.pi * hours / 24).sum()) * 24 / (2 * np.pi) % 24
    each = ["--family", "hour=von-mises", "--family", "spent=zero-inflated-lognormal"]
    for options in ["-c", "hour"], each:
        mixfit("fit", "t.csv", *options, "--period", 24, "-k", 1, "-o", "m.json")
        assert_allclose(mf.load("m.json").means, mean)
    assert_allclose(mf.load("m.json").zero_probabilities, 0.25)


def test_zeros_reach_a_dirichlet(mixfit):
    parts = np.random.default_rng(0).dirichlet([0.6, 3, 3], 200).round(2)
    assert (parts == 0).any()
    pd.DataFrame(parts, columns=list("abc")).to_csv("t.csv", index=False)
    mixfit("fit", "t.csv", "--family", "dirichlet", "--zeros", 0.002, "-k", 1, "-o", "m.json")
    assert_allclose(mf.load("m.json").alphas, [[0.6, 3, 3]], rtol=0.25)
