"""Time whole default fits beside scikit-learn's, and `select` beside R's Mclust.

    python benchmarks/fit.py [fits | select] [FAITHFUL.csv]

Needs the `bench` extra and, for `select`, Rscript with mclust (Debian: r-cran-mclust).
"""

import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
from common import best_time, header, ms, processor, row, simulate

import mixfit as mf

SHAPES = [(1_000_000, 1, 2), (1_000_000, 2, 5), (200_000, 8, 8), (100_000, 32, 16)]
SEPARATIONS = {"heavy overlap": 2.5, "overlap": 4, "separated": 8}  # sds to the nearest group
SEEDS = range(3)
CAP = 20  # seconds for scikit-learn to catch up


def timed(call):
    time.sleep(0.3)
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def catch_up(peer, x, loglik):
    """Seconds of further EM until scikit-learn is within 0.01 of `loglik`; None at the cap."""
    peer.set_params(warm_start=True, tol=0, max_iter=10)
    seconds, reached = 0, peer.score(x) * len(x)
    while reached < loglik - 0.01:
        began, before = time.perf_counter(), reached
        reached = peer.fit(x).lower_bound_ * len(x)
        seconds += time.perf_counter() - began
        if seconds > CAP or abs(reached - before) < 1e-7:  # stuck at a lower maximum
            return None
    return seconds


def fits(cap=True):
    from sklearn.mixture import GaussianMixture

    x, _ = simulate(1000, 1, 2, "full")
    GaussianMixture(2).fit(x)
    mf.fit(simulate(100_000, 2, 3, "full")[0], k=3)
    header(
        "rows, d, k",
        "groups",
        "mixfit",
        "scikit-learn",
        "share of its time",
        "gain in loglik",
        "its time to catch up",
    )
    for n, d, k in SHAPES:
        for name, separation in SEPARATIONS.items():
            ours, theirs, gains = [], [], []
            for seed in SEEDS:
                x, truth = simulate(n, d, k, "full", seed, separation)
                fit, seconds = timed(lambda x=x, k=k: mf.fit(x, k=k))
                ours.append(seconds)
                peer, seconds = timed(lambda x=x, k=k: GaussianMixture(k, random_state=0).fit(x))
                theirs.append(seconds)
                gains.append(fit.loglik - peer.score(x) * n)
                assert fit.converged and fit.loglik > truth.logpdf(x).sum()
            more = catch_up(peer, x, fit.loglik) if cap else None
            row(
                f"{n:,}, {d}, {k}", name, ms(np.mean(ours)), ms(np.mean(theirs)),
                f"{sum(ours) / sum(theirs):.2f}", f"{min(gains):,.3f} to {max(gains):,.0f}",
                "not reached" if more is None else ms(theirs[-1] + more),
            )  # fmt: skip

    header("rows, d, k", "mixfit", "scikit-learn")
    for n, d, k in (1000, 1, 2), (1000, 1, 3), (1000, 4, 4):
        x, _ = simulate(n, d, k, "full", seed=1)
        calls = lambda x=x, k=k: mf.fit(x, k=k), lambda x=x, k=k: GaussianMixture(k).fit(x)
        row(f"{n:,}, {d}, {k}", *(ms(best_time(call)) for call in calls))


def mclust(x):
    """Seconds, and the best BIC with our sign."""
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        np.savetxt(file.name, x)
        code = """suppressMessages(library(mclust)); set.seed(1); x <- read.table(commandArgs(TRUE))
        times <- replicate(2, system.time(m <<- Mclust(x, verbose = FALSE))[3])
        cat(min(times), format(-m$bic, digits = 12))"""
        return map(float, subprocess.check_output(["Rscript", "-e", code, file.name]).split())


def selections(files):
    tables = {
        f"7,000 x 4, {name}": simulate(7000, 4, 4, "full", 0, gap)[0]
        for name, gap in SEPARATIONS.items()
    }
    tables |= {path.rsplit("/")[-1]: np.loadtxt(path, delimiter=",", skiprows=1) for path in files}
    header("data", "mixfit", "Mclust", "lead", "BIC", "Mclust's BIC")
    for name, x in tables.items():
        ours, (theirs, bic) = best_time(lambda x=x: mf.select(x).table, 0, 2), mclust(x)
        row(
            name,
            ms(ours),
            ms(theirs),
            f"{theirs / ours:.1f}x",
            f"{mf.select(x).best.bic:,.2f}",
            f"{bic:,.2f}",
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    print(f"{processor()}. Times in ms.")
    if "select" not in sys.argv:
        fits()
    if "fits" not in sys.argv:
        selections([argument for argument in sys.argv if argument.endswith(".csv")])
