import contextlib
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from types import FunctionType

import pytest

os.environ["MPLBACKEND"] = "agg"

# Set before NumPy and torch load. Their idle threads spin, on cores that other workers need.
for library in "OMP", "OPENBLAS", "MKL":
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
# Arrow reads that setting too, and files should still be parsed on several threads.
import_module("pyarrow").set_cpu_count(2)

# With torch, Dask and numba loaded, Python's default spends seconds on full collections.
gc.set_threshold(50_000)

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def compile_each_kernel_once(tmp_path_factory):
    """Parallel workers share out the kernels, and load each other's from numba's cache."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        return
    from mixfit import kernels
    from mixfit.kernels import jit

    claims = tmp_path_factory.getbasetemp().parent
    paths = Path(kernels.__file__).parent.glob("*.py")
    for path in sorted(paths, key=lambda path: path.stat().st_size, reverse=True):
        if "\n@kernel(" not in path.read_text(encoding="utf-8"):
            continue
        try:
            (claims / path.name).touch(exist_ok=False)
        except FileExistsError:
            continue
        module = import_module(f"{kernels.__name__}.{path.stem}")
        for value in vars(module).values():
            is_kernel = isinstance(value, FunctionType) and value.__globals__ is vars(jit)
            if is_kernel and value.__module__ == module.__name__:
                with contextlib.suppress(TypeError):  # it compiles before it counts the arguments
                    value()


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would match any message that quotes a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def few_frames(monkeypatch):
    """Replays draw only their first and last steps, for tests that do not look at them."""
    monkeypatch.setattr("mixfit.report.pictures._MOST_FRAMES", 2)
    monkeypatch.setattr("mixfit.plots.convergence._MOST_FRAMES", 2)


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
