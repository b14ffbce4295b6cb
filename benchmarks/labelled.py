"""Default fits of real data with known classes, beside scikit-learn's.

    python benchmarks/labelled.py [FOLDER]

FOLDER holds more sets, as .npz files with X and y. Without it, scikit-learn's four are used.
Each is fitted on three random 70% parts, with k the number of classes.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from common import header, ms, row
from sklearn import datasets, mixture
from sklearn.metrics import adjusted_rand_score

from mixfit.sklearn import GaussianMixture


def judged(kind, x, classes):
    """Agreement with the classes, held-out log-density, and seconds."""
    steps = np.array([np.diff(np.unique(column)).min(initial=np.ptp(column)) for column in x.T])
    results = []
    for rng in map(np.random.default_rng, range(3)):
        seen = rng.permutation(len(x)) < 0.7 * len(x)
        began = time.perf_counter()
        fitted = kind(len(set(classes)), random_state=0).fit(x[seen])
        seconds = time.perf_counter() - began
        # Values move within their rounding, so that a spike on them earns nothing.
        new = x[~seen] + steps * (rng.random(x[~seen].shape) - 0.5)
        results.append(
            [adjusted_rand_score(classes, fitted.predict(x)), fitted.score(new), seconds]
        )
    return np.mean(results, axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names = "iris", "wine", "breast_cancer", "digits"
    sets = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    if sys.argv[1:]:
        files = sorted(Path(sys.argv[1]).glob("*.npz"))
        sets = {path.stem: (np.load(path)["X"].astype(float), np.load(path)["y"]) for path in files}
    GaussianMixture(10).fit(datasets.load_digits().data[:300])
    header("data", "rows, d, k", "agreement", "its", "held out", "its", "ms", "its")
    for name, (x, classes) in sets.items():
        ours, theirs = (judged(k, x, classes) for k in (GaussianMixture, mixture.GaussianMixture))
        shapes = "{:.2f}".format, "{:,.1f}".format, ms
        cells = [shown(own[at]) for at, shown in enumerate(shapes) for own in (ours, theirs)]
        row(name, f"{len(x):,}, {x.shape[1]}, {len(set(classes))}", *cells)
