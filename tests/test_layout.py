"""Imports point one way, and the driver knows no family."""

import ast
import re
from pathlib import Path

import mixfit as mf

SOURCE = Path(mf.__file__).parent


def test_imports_point_down_the_table_of_the_architecture():
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", page)
    order = [name for cell in cells for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)]
    for path in SOURCE.rglob("*.py"):
        parts = path.relative_to(SOURCE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if getattr(node, "level", 0) == len(parts) and not parts[0].startswith("__"):
                names = [node.module.split(".")[0]] if node.module else [a.name for a in node.names]
                for name in set(names) - {"__version__"}:
                    assert order.index(name) > order.index(parts[0]), f"{path} imports {name}"


def test_the_driver_names_no_family():
    driver = "".join(path.read_text(encoding="utf-8") for path in SOURCE.glob("em/*.py"))
    used = {node.id for node in ast.walk(ast.parse(driver)) if isinstance(node, ast.Name)}
    assert used & set(mf.families.__all__) == {"Family"}
