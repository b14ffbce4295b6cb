import os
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
