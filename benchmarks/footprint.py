"""Start-up times and the memory of a large fit, each in a new process. Linux only.

python benchmarks/footprint.py
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import header, row, simulate

import mixfit as mf

FIT = "-m", "mixfit", "fit", Path(__file__).parents[1] / "examples/penguins.csv"


def seconds(*arguments, cache):
    began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return f"{time.perf_counter() - began:.2f} s"


def resident(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def memory(path):
    """Run in a new process, which has no freed memory to reuse."""
    x = np.load(path)
    mf.fit(x[:500], k=2)  # so that the compiled code is loaded
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = resident("VmRSS"), time.perf_counter()
    mf.fit(x, k=10)
    extra, taken = resident("VmHWM") - before, time.perf_counter() - began
    return f"{extra / 1e6:.0f} MB beyond the {x.nbytes / 1e6:.0f} MB of input, in {taken:.1f} s"


if __name__ == "__main__":
    header("what", "cost")
    for name, options in ("`mixfit fit penguins.csv -k 3`", ["-k", "3"]), ("choosing k", []):
        with tempfile.TemporaryDirectory() as cache:
            row(f"{name}, first ever run", seconds(*FIT, *options, cache=cache))
            row(f"{name}, later runs", seconds(*FIT, *options, cache=cache))
    row("`python -c 'import mixfit'`", seconds("-c", "import mixfit", cache=""))
    for n in 1_000_000, 10_000_000:
        with (
            tempfile.NamedTemporaryFile(suffix=".npy") as file,
            get_context("spawn").Pool(1) as pool,
        ):
            np.save(file.name, simulate(n, 4, 10, "full")[0])
            row(f"default fit of {n:,} x 4, k = 10", pool.apply(memory, [file.name]))
