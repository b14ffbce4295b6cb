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

HOSTILE = ["<script>document.title='ran'</script>", "[red]", "$x^$", "=1+1"]

# Run from a page around the report, because the report lets no script run but its own.
PROBE = """<iframe src="report.html" style="width: WIDTHpx; height: 800px"></iframe>
<pre></pre>
<script>onload = () => {
  const page = frames[0].document, slider = page.getElementById("step");
  const figures = [...page.querySelectorAll("#replay figure")];
  const shown = () => figures.filter(figure => figure.offsetHeight).map(figure => figure.innerText);
  const first = shown();
  slider.value = slider.max;
  slider.dispatchEvent(new Event("input"));
  document.querySelector("pre").textContent = JSON.stringify({
    first, last: shown(), title: page.title, text: page.body.textContent,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
  });
};</script>"""


def text_of(path):
    return html.unescape(re.sub("<[^>]*>", "", path.read_text("utf-8")))


def test_in_a_browser(mixfit, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium")
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        dict(zip(HOSTILE, rng.normal(np.arange(200) % 2 * 3, size=(3, 200)), strict=False))
    )
    table.assign(**{HOSTILE[3]: rng.choice(HOSTILE, 200)}).to_csv("<b>.csv", index=False)
    mixfit("fit", "<b>.csv", "-k", "1:3", "--report", "report.html")
    options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    options += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
    for width in 360, 1100:
        (tmp_path / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
        page = subprocess.run(
            [browser, *options, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=90
        ).stdout.decode()
        seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]))
        assert (seen["title"], seen["overflow"], seen["broken"]) == ("2 groups in <b>.csv", 0, 0)
        assert all(name in seen["text"] for name in HOSTILE)
        [first], [last] = seen["first"], seen["last"]
        assert first.startswith("Step 0:") and last.split()[-1] in seen["text"] and first != last


@pytest.mark.usefixtures("few_frames")
def test_it_says_everything_and_needs_nothing(mixfit, penguins, tmp_path):
    options = "-c", "flipper*", "-k", "1:3", "--cutoff", "--bootstrap", "20", "-o", "m.json"
    mixfit("fit", penguins, *options, "--report", "out.html")
    text, page = text_of(tmp_path / "out.html"), (tmp_path / "out.html").read_text("utf-8")
    for words in (
        "342 rows are described as 2 groups",
        "left out",
        "competed by BIC",
        "95% interval",
    ):
        assert words in text
    assert "Left out 2 rows" in text and "Cutoff 20" in text and "bootstrap of 20" in text
    assert "-c 'flipper*' -k 1:3" in text
    assert not re.search(r'(src|href)="(?!data:)|url\(|@import', page)
    mixfit("report", "m.json", penguins, "-o", "again.html")
    assert re.search(r"log-likelihood [-\d,.]+", text)[0] in text_of(tmp_path / "again.html")


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.usefixtures("few_frames")
@pytest.mark.parametrize(
    "name",
    [
        "full",
        "beta-binomial",
        "bernoulli",
        "poisson regression",
        "product",
        "noise",
        "covariates",
        "censored weibull",
    ],
)
def test_the_call_in_a_report_reproduces_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CASES[name].table(200, gaps=0.05).to_csv("data.csv", index=False)
    fit = mf.fit("data.csv", CASES[name].truth.family, 2, seed=3)
    fit.report("first.html")
    code = html.unescape(
        re.search("<pre>(.*?)</pre>", (tmp_path / "first.html").read_text("utf-8"), re.DOTALL)[1]
    )
    assert "seed=3" in code
    exec(code.replace(".report('report.html')", ".model.save('m.json')"), {})
    assert mf.load("m.json").logpdf("data.csv").sum() == pytest.approx(fit.loglik)


def test_a_saved_model_that_does_not_suit_the_rows(mixfit, tmp_path):
    CASES["exposed poissons"].truth.save("m.json")
    (table := CASES["exposed poissons"].table(200)).assign(a=table.a + 30).to_csv("a.csv")
    mixfit("report", "m.json", "a.csv")
    text = text_of(tmp_path / "report.html")
    assert "unlike the model" in text and "a for each unit of exposure" in text
