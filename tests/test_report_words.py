"""What the page claims, checked against the rows."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from models import CASES

import mixfit as mf
from mixfit.report import findings, pictures
from mixfit.report.groups import Groups

pytestmark = pytest.mark.filterwarnings("ignore::mixfit.FitWarning", "ignore:Glyph")

LONG = "How_satisfied_were_you_overall_with_the_service_on_your_most_recent_visit, 满意度"

PROBE = """<iframe src="report.html" style="width: 360px; height: 700px"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, slider = page.getElementById("step");
  const box = query => page.querySelector(query).getBoundingClientRect();
  const firsts = [...page.querySelectorAll("tbody tr:first-child td:first-of-type")];
  const numbers = [...firsts, ...page.querySelectorAll(".groups td, td.long")];
  slider.value = slider.max;  // as a browser restores it, with no input event
  frames[0].dispatchEvent(new Event("pageshow"));
  document.querySelector("pre").textContent = JSON.stringify({
    right: Math.max(...numbers.map(cell => cell.getBoundingClientRect().right)),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    first: box("#warnings").bottom <= box("#findings").top && box("#warnings").top < 200,
    last: !page.querySelector("#replay figure:last-of-type").hidden,
  });
};</script>"""


@pytest.fixture
def no_pictures(monkeypatch):
    for name in "of_model", "of_checks", "of_steps":
        monkeypatch.setattr(pictures, name, lambda *_: [])


def read(path):
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def people(n=200):
    rng, group = np.random.default_rng(0), np.arange(n) % 2
    table = pd.DataFrame({"id": np.arange(n), "Weight, kg": rng.normal(60 + 40 * group, 4)})
    table["sex"] = np.where(rng.random(n) < 0.1 + 0.8 * group, "male", "female")
    table["income"] = np.exp(rng.normal(7 + group, 1))
    table["spent"] = np.exp(rng.normal(3, 1, n)) * (rng.random(n) < 0.4 + 0.4 * group)
    return table.assign(w=rng.gamma(4, size=n)), group


def lines_of(fit):
    groups = Groups.of(fit.model, fit._inputs)
    traits = groups.telling + groups.others
    return {(trait.name, line.label): line.cells for trait in traits for line in trait.lines}


def test_the_table_is_of_the_rows_and_in_their_units():
    table, group = people()
    table = table.join(pd.get_dummies(np.arange(200) % 3, prefix="town", dtype=int))
    fit = mf.fit(table.drop(columns="w"), {"income": "log"}, 2)
    lines = lines_of(fit)
    assert (
        next(iter(lines)) == ("Weight, kg", "median") and ("which column is 1", "= town_2") in lines
    )
    for at, rows in table.groupby(group):
        assert lines["sex", "= male"][at].text == f"{(rows.sex == 'male').mean():.0%}"
        assert lines["spent", "= 0"][at].text == f"{(rows.spent == 0).mean():.0%}"
        for name in "Weight, kg", "income", "spent":
            cell = lines[name, "median"][at]
            shown = [float(x) for x in (cell.text, *cell.range.split(" to "))]
            ordered = np.sort(rows[name])
            assert (ordered[[49, 4, 94]] * 0.99 <= shown).all()
            assert (shown <= ordered[[50, 5, 95]] * 1.01).all()


@pytest.mark.parametrize("name", CASES)
def test_every_family_is_described(name):
    case = CASES[name]
    lines = lines_of(mf.fit(case.table(80, gaps=0.05), start=case.truth, max_iter=0, tol=0))
    assert lines and all(len(cells) == len(case.truth.weights) for cells in lines.values())
    assert not re.search(r"\b(nan|inf)\b", str(list(lines.values())))


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize(
    ("rows", "options", "warning"),
    [
        (4, ["-k", "4"], "The fit is degenerate"),
        (6, ["-k", "2", "--prior", "1"], "With only 6 rows"),
        (200, ["-k", "3", "--max-iter", "1"], "raise --max-iter"),
    ],
)
def test_a_doubtful_fit_is_not_praised(mixfit, tmp_path, rows, options, warning):
    people(rows)[0][["Weight, kg", "w"]].to_csv("a.csv", index=False)
    mixfit("fit", "a.csv", *options, "--report", "a.html")
    text = read(tmp_path / "a.html")
    assert text.count(warning) == 1 and text.index(warning) < text.index("are described as")
    assert not re.search(r"well separated|prior=|covariance=|select|max_iter", text)


def test_a_small_group_inside_a_large_one_is_not_well_separated():
    model = mf.Mixture(mf.Gaussian(), weights=[0.98, 0.02], means=[0, 2], sds=[1, 1])
    assert "70% of component 1" in findings.verdict(model, 900, 0.9, np.array([1, 0.3]), False)
    assert "well separated" in findings.verdict(model, 900, 0.9, np.array([1, 0.9]), False)


@pytest.mark.usefixtures("no_pictures")
def test_columns_weights_and_responses(mixfit, tmp_path):
    table = people()[0]
    table.assign(**{f"x{j}_id": table.id for j in range(9)}).to_csv("a.csv", index=False)
    mixfit("fit", "a.csv", "-k", "2", "--weights", "w", "--report", "a.html")
    text = read(tmp_path / "a.html")
    assert "x8_id left out, as identifiers" in text and "income (log scale, as skewed" in text
    assert "share of the total weight" in text and not re.search("of the rows|rows in ten", text)
    mf.fit(table, mf.Regression("income ~ sex"), 1).report(tmp_path / "b.html")
    text = read(tmp_path / "b.html")
    assert "income (the response)" in text and "sex predicts income" in text
    assert "use select" in text and "--" not in text


@pytest.mark.usefixtures("no_pictures")
def test_no_estimate_is_hidden_and_errors_reach_the_page(mixfit, tmp_path):
    pd.DataFrame(np.random.default_rng(0).normal(size=(150, 20))).add_prefix("x").to_csv("a.csv")
    for flags in [], ["--errors"]:
        mixfit("fit", "a.csv", "-k", "1", *flags, "--report", "a.html")
        text = read(tmp_path / "a.html")
        assert "correlation x18, x19" in text and "more)" not in text
        assert ("95% interval" in text) == bool(flags) != ("give --errors" in text)


@pytest.mark.usefixtures("few_frames")
def test_a_prior_a_cutoff_and_a_replay(tmp_path):
    table = people()[0][["Weight, kg"]]
    start = mf.Mixture(mf.Gaussian(), weights=[0.5, 0.5], means=[70, 80], sds=[20, 20])
    fit = mf.fit(table, start=start, prior=5)
    fit.report(tmp_path / "a.html", fit.cutoff())
    text = read(tmp_path / "a.html")
    assert "Step 0" in text and len(set(re.findall(r"log-likelihood (-[\d,.]+)", text))) == 1
    assert "Sensitivity is the share" in text and "The grey band is where" in text
    assert pictures.of_steps([fit.history[-1]] * 2, fit._rows, False) == []


@pytest.mark.usefixtures("few_frames")
def test_on_a_phone(tmp_path, monkeypatch):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium")
    monkeypatch.setattr(pictures, "of_checks", lambda *_: [])
    table = people(12)[0][["Weight, kg"]].set_axis([LONG], axis=1)
    start = mf.Mixture(mf.Gaussian(), weights=[0.5, 0.5], means=[70, 80], sds=[20, 20])
    mf.fit(table, start=start).report(tmp_path / "report.html")
    (tmp_path / "probe.html").write_text(PROBE)
    options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    options += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
    command = [browser, *options, (tmp_path / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, timeout=90).stdout.decode()
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]))
    assert seen.pop("right") <= 360 and seen == {"overflow": 0, "first": True, "last": True}
