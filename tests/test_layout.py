"""Imports point one way, and the driver knows no family."""

import ast
import re
from pathlib import Path

import pytest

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


def names_in(node):
    """Of variables and attributes, as in `families.Custom`, but not narwhals'."""
    inner = (n for n in ast.walk(node) if getattr(getattr(n, "value", 0), "id", "") != "nw")
    return {getattr(one, "id", None) or getattr(one, "attr", None) for one in inner}


def families():
    """The classes below `Family`, public or not, but for the one that all composites share."""
    found, waiting = set(), [mf.Family]
    while waiting:
        waiting += (below := waiting.pop().__subclasses__())
        found |= {kind.__name__ for kind in below}
    return found - {"Composite"}


def type_tests(tree):
    """Calls and comparisons that ask for a family's class, and tables that are keyed by it."""
    for node in ast.walk(tree):
        asked = []
        if isinstance(node, ast.Call) and names_in(node.func) & {"isinstance", "issubclass"}:
            asked = node.args[1:]
        elif isinstance(node, ast.Compare):
            asked = [
                side for side in (node.left, *node.comparators) if not isinstance(side, ast.Call)
            ]
        elif isinstance(node, ast.Dict):
            asked = filter(None, node.keys)
        elif isinstance(node, ast.MatchClass):
            asked = [node.cls]
        if any(names_in(one) & families() for one in asked):
            yield type(node).__name__


@pytest.mark.parametrize(
    "code",
    [
        "isinstance(f, mf.Noise | int)",
        "type(f) is Gaussian",
        "kind in (Gamma, Beta)",
        "{Poisson: 1}",
    ],
)
def test_a_type_test_is_recognised(code):
    assert list(type_tests(ast.parse(code)))


def test_only_two_tables_outside_the_families_ask_which_one_they_have():
    found = [
        (path.relative_to(SOURCE).parts[0], kind)
        for path in sorted(SOURCE.rglob("*.py"))
        if path.relative_to(SOURCE).parts[0] not in ("families", "sklearn")
        for kind in type_tests(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert found == [("plots", "Dict"), ("report", "Dict")]


def test_the_driver_names_no_family():
    driver = "".join(path.read_text(encoding="utf-8") for path in SOURCE.glob("em/*.py"))
    assert not names_in(ast.parse(driver)) & families()


def test_a_family_has_few_members_and_the_top_few_files():
    public = {name for name in dir(mf.Family) if not name.startswith("_")}
    assert {"m_step", "role", "constraints"} < public and len(public) <= 20
    assert len(list(SOURCE.glob("*.py"))) <= 10
