import re

import pytest

import mixfit as mf


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/families.md", "docs/questions.md"]
)
def test_the_python_in_the_docs_runs(page, penguins, tmp_path, monkeypatch):
    text = (penguins.parents[1] / page).read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code.replace('"examples/penguins.csv"', repr(str(penguins))), names)
    assert isinstance(names["fit"], mf.Fit) and names["fit"].converged
