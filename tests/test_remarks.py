"""What is said beside the numbers, how remedies are spelt, and how numbers are written."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import mixfit as mf
from mixfit._utils import aligned, fractions, percent, spelling
from mixfit._utils.spelling import for_command, for_python
from mixfit._utils.text import width
from mixfit.cli import app
from mixfit.inference.estimates import _cells
from mixfit.inference.summary import Summary

SOURCE = Path(mf.__file__).parent


def messages(errors):
    """The package's sentences, with X for whatever is filled in."""
    for path in SOURCE.rglob("*.py"):
        if {"kernels", "sklearn"} & set(path.parts) or path.name == "spelling.py":
            continue
        waiting = [ast.parse(path.read_text(encoding="utf-8"))]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
            elif isinstance(node, ast.Constant):
                yield str(node.value)
            elif not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Constant):
                waiting += (
                    ast.iter_child_nodes(node) if errors or type(node) is not ast.Raise else ()
                )


def test_every_flag_that_is_named_exists():
    commands = typer.main.get_command(app).commands.values()
    known = {flag for c in commands for p in c.params for flag in p.opts + p.secondary_opts}
    said = [*spelling.FLAGS.values(), *spelling.PHRASES.values(), *map(for_command, messages(True))]
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", " ".join(said)))
    assert len(named) > 25 and named - known <= {"--help", "--version", "--converge"}


def test_no_warning_keeps_its_python():
    python = re.compile(r"(?<![\w-])[a-z_]+=|\b[A-Z]\w+\(|\(\)|max_iter|use select")
    others = "Codes for", "; write"  # a flag's help, and errors that only Python can make
    sentences = [m for m in messages(False) if m.count(" ") > 3 and not m.startswith(others)]
    left = [
        m for m in map(for_command, sentences) if python.search(re.sub(r"--\S+ \S+|^X: .*", "", m))
    ]
    assert not left, "\n".join(left)


@pytest.mark.parametrize(
    ("message", "command", "python"),
    [
        ("a prior (such as prior=1).", "a prior (such as --prior 1).", None),
        ("because prior=0.5 was given:", "because --prior 0.5 was given:", None),
        ('covariance="diag" or "tied", or', "--covariance diag or tied, or", None),
        ("the family for flower kind", "the family for flower kind", None),
        ("equal_variance=True, or", "--equal-variance, or", None),
        ("use ZeroInflated(Beta())", "use --family zero-inflated-beta", None),
        ("keep missing=[] (--missing=).", "keep --missing= (empty).", "keep missing=[]."),
        (
            'weight_type="sampling" (--weight-type)',
            "--weight-type sampling",
            'weight_type="sampling"',
        ),
        (
            "{'a (b)': 'log'} (--family 'a (b)=log') x",
            "--family 'a (b)=log' x",
            "{'a (b)': 'log'} x",
        ),
        ("a row's column 'prior=1, use select'", "a row's column 'prior=1, use select'", None),
    ],
)
def test_spellings(message, command, python):
    assert (for_command(message), for_python(message)) == (command, python or message)
    assert for_command(command) == command


def test_numbers():
    assert aligned(np.array([1.674, 5200.0])) == ["1.67", "5200"]
    assert aligned(np.array([0.0167, 5200.0])) == ["0.017", "5200"]
    assert aligned(np.array([0.7, 0.7 + 1e-14])) == ["0.7000"] * 2
    assert aligned(np.array([1e6 + 0.25, 1e6 + 0.5])) == ["1000000.250", "1000000.500"]
    assert fractions(np.array([0.61234567, 0.61234568])) == ["0.6123"] * 2
    assert fractions(np.array([-1e-17, 1e-16])) == ["0.0000"] * 2
    assert _cells("scale", np.array([1.674, 40, 0.02, 900]), "") == ["1.67", "40", "0.02 to 900"]
    assert _cells("correlation a, b", np.array([0.5, 1e-9, 0.5, 0.5]), "")[0] == "0.5000"
    assert [percent(x) for x in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    model = mf.Mixture(mf.Gaussian(), weights=[0.5, 0.5], means=[2000, 2024.72], sds=[5, 5])
    assert "Cutoff 2012.36:" in str(model.cutoff())


def test_wide_characters_line_up():
    lines = str(Summary([], [["", "甲"], ["体重\u3000kg", "1.0"], ["a", "2.0"]], [])).splitlines()
    assert len(set(map(width, lines))) == 1 and "\u3000" in lines[1]


def test_many_columns_print_briefly():
    x = np.random.default_rng(0).normal(size=(300, 384)) + np.eye(384)[np.arange(300) % 3] * 30
    fit = mf.fit(x / np.linalg.norm(x, axis=1, keepdims=True), mf.VonMisesFisher(), 3, effort=0.1)
    for summary in fit.summary(), fit.summary(errors=True):
        assert str(summary).count("\n") < 120 and "estimates() has every number" in str(summary)


@pytest.fixture
def visits(tmp_path):
    rng = np.random.default_rng(0)
    group = np.arange(120) % 2
    table = {
        "subject": np.arange(120) // 4,
        "x": rng.normal(5 * group),
        "ill": rng.binomial(1, 0.2 + 0.6 * group),
    }
    pd.DataFrame(table).to_csv(tmp_path / "visits.csv", index=False)
    return tmp_path / "visits.csv"


def test_the_terminal_says_each_thing_once(mixfit, visits):
    out, err = mixfit("fit", visits, "-k", "2")
    assert out.startswith("Warning: The rows seem to repeat by column 'subject'")
    for words in "seem to repeat", "Left out, as identifiers", "Bernoulli: ill", "--family ill=":
        assert (out + err).count(words) == 1
    assert "{" not in out
    facts = json.loads(mixfit("fit", visits, "-k", "2", "--json").out)
    assert "Bernoulli: ill (two values)" in facts["reasons"]
    assert "repeat" in facts["serious_warnings"][0] and "Left out" in facts["notes"][0]


def test_python_is_given_python(visits):
    with pytest.warns(mf.FitWarning):
        text = str(mf.fit(visits, k=2).summary())
    assert text.startswith("Warning: The rows seem") and text.count("seem to repeat") == 1
    assert "{'ill': 'identity'} makes" in text and "--" not in text and "Note: Left out" in text
    assert "Gaussian: x" not in str(mf.fit(pd.read_csv(visits)[["x"]], k=2).summary())


def test_a_note_with_a_remedy_stays_one_note(mixfit):
    x = np.r_[np.random.default_rng(0).normal(20, size=100), [-99] * 5]
    pd.DataFrame({"x": x}).to_csv("a.csv", index=False)
    out = mixfit("fit", "a.csv", "-k", "1").out
    assert out.count("Took as a code") == out.count("Note: Took") == 1 and "Warning" not in out
