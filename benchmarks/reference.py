"""How often the default fit reaches the best known maximum on classic data sets.

    python benchmarks/reference.py FOLDER [SEEDS]

FOLDER holds best_known.json and its data, which cannot be shipped with the project.
"""

import sys
import time
from pathlib import Path

import numpy as np
from cases import reference
from common import header, ms, row

import mixfit as mf

if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 5
    header("case", f"reached, of {seeds}", "worst gap", "ms")
    for case, family in reference(folder):
        table, gaps, times = mf.read_csv(folder / case["file"]), [], []
        for seed in range(seeds):
            began = time.perf_counter()
            fit = mf.fit(table, family, case["k"], sample_weight=case["weight_column"], seed=seed)
            times.append(time.perf_counter() - began)
            gaps.append(min((fit.loglik - best for best in case["accepted"]), key=abs))
        reached = sum(abs(gap) < 0.01 for gap in gaps)
        row(case["name"], reached, f"{max(gaps, key=abs):.4f}", ms(np.median(times)))
