import os
import sys
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "agg"

ROOT = Path(__file__).parent.parent


@pytest.fixture
def shared():
    """Reference material that cannot be shipped with the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no reference material beside the project")
    return folder


@pytest.fixture
def penguins():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture
def mixfit(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder."""
    from mixfit.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["mixfit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


@pytest.fixture(autouse=True)
def tensors_as_on_a_gpu(monkeypatch):
    """NumPy takes a CPU tensor silently, which would hide code that fails for a card's."""

    def refuse(*_, **__):
        raise TypeError("a tensor reached NumPy without on_host")

    if torch := sys.modules.get("torch"):
        monkeypatch.setattr(torch.Tensor, "__array__", refuse)
