"""The bootstrap and the test of k on Old Faithful, beside mclust's. Needs R with mclust.

python benchmarks/bootstrap.py
"""

import io
import subprocess

import pandas as pd
from common import best_time, header, ms, processor, row

import mixfit as mf


def in_r(code):
    command = ["Rscript", "-e", f"suppressMessages(library(mclust)); set.seed(0); {code}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def timed_in_r(call, shown="NULL"):
    fit = 'fit <- Mclust(faithful, 3, "EEE", verbose = FALSE)'
    return in_r(f'{fit}; cat(system.time(out <- {call})[["elapsed"]], {shown})').split()


if __name__ == "__main__":
    table = pd.read_csv(io.StringIO(in_r("write.csv(faithful, row.names = FALSE)")))
    two, three = (mf.fit(table, mf.Gaussian("tied"), k) for k in (2, 3))
    print(processor())
    header("999 replicates", "mixfit, ms", "mclust, ms", "times")
    for name, kind in ("bootstrap", "bs"), ("parametric bootstrap", "pb"):
        ours = best_time(lambda kind=kind: three.bootstrap(999, parametric=kind == "pb"))
        [theirs] = timed_in_r(f'MclustBootstrap(fit, 999, "{kind}", verbose = FALSE)')
        row(name, ms(ours), ms(float(theirs)), f"{float(theirs) / ours:.1f}")

    # mclust tests 1 against 2 first, so both sides do.
    one, tests = mf.fit(table, mf.Gaussian("tied"), 1), []
    ours = best_time(lambda: tests.extend(fit.test_k(999) for fit in (one, two)), 0, 1)
    call = 'mclustBootstrapLRT(faithful, "EEE", 999, maxG = 2, verbose = FALSE)'
    theirs, *results = timed_in_r(call, "out$obs, out$p.value")
    row("tests of 1 and 2 components", ms(ours), ms(float(theirs)), f"{float(theirs) / ours:.2f}")
    print("\nmixfit:", *tests[:2], "mclust's ratios and p-values:", " ".join(results), sep="\n")
