"""Whole-process times of the command, with a warm cache, and of the pictures of ten million rows.

python benchmarks/command.py
"""

import os
import subprocess
import sys
import tempfile

import pandas as pd
import polars as pl
from common import best_time, header, processor, row, simulate

import mixfit as mf

THEIRS = """import pandas, sklearn.mixture
sklearn.mixture.GaussianMixture(3, random_state=0).fit(pandas.read_csv("large.csv"))"""


def seconds(*arguments):
    command = [sys.executable, *arguments]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), 0, 3)


def write(name, n, k):
    table = pd.DataFrame(simulate(n, 4, k, "full", separation=4)[0], columns=list("abcd"))
    pl.from_pandas(table).write_csv(name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for size in ("small.csv", 300, 2), ("usual.csv", 10**6, 3), ("large.csv", 5 * 10**6, 3):
            write(*size)
        print(processor())
        header("four columns", "seconds")
        for name, arguments in {
            "300 rows, k = 2": "fit small.csv -k 2",
            "300 rows, selection and report": "fit small.csv --report out.html",
            "5M rows, k = 3": "fit large.csv -k 3 -o model.json",
            "predict, 1M rows": "predict model.json usual.csv -o out.csv",
        }.items():
            row(name, f"{seconds('-m', 'mixfit', *arguments.split()):.2f}")
        row("5M rows, pandas and scikit-learn", f"{seconds('-c', THEIRS):.2f}")

        header("10M rows", "plot", "plot_qq", "plot_uncertainty", "report")
        for d in 1, 2, 4:
            fit = mf.fit(simulate(10**7, d, 3, "full")[0], k=3)
            calls = fit.plot, fit.plot_qq, fit.plot_uncertainty, fit.report
            times = (best_time(lambda call=call: call("out.png"), 0, 1) for call in calls)
            row(f"d = {d}", *(f"{time:.2f}" for time in times))
