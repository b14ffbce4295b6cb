"""Print each dependency at the lowest version that pyproject.toml allows, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["sklearn"], *extras["dask"]):
    print(requirement.replace(">=", "=="))
