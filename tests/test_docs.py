"""The manual's `python` blocks and `mixfit` lines run in order. `py` blocks need other machines."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)
PAGES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.usefixtures("few_frames")
@pytest.mark.parametrize("page", PAGES)
def test_the_code_runs_and_prints_what_it_says(page, mixfit, tmp_path, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names, printed = {}, ""
    for language, code in PAGES[page]:
        if language == "python":
            exec(code, names)
            printed += capsys.readouterr().out
        else:
            for line in re.findall(r"(?m)^mixfit (.*)", code.replace("\\\n", "")):
                printed += mixfit(*shlex.split(line)).out
    text = (ROOT / page).read_text(encoding="utf-8")
    promised = re.findall(r"(?m)^print\(.*\)  # ([-\[\d].*)", text)
    for block in re.findall(r"```text\n(.*?)```", text, re.DOTALL):
        promised += [line for line in block.splitlines() if line != "..."]
    assert printed
    for line in promised:
        assert " ".join(line.split()) in " ".join(printed.split())
