"""Whether intervals cover, and the test of k errs, as often as they say.

python benchmarks/calibration.py [DATA_SETS]
"""

import sys
import warnings

import numpy as np
from common import header, row
from joblib import Parallel, delayed

import mixfit as mf
from mixfit.inference.estimates import flattened

ITEMS = [[0.2, 0.15, 0.3, 0.25, 0.1, 0.2], [0.8, 0.7, 0.85, 0.75, 0.7, 0.9]]
TRUTHS = {
    "Gaussian": mf.Mixture(mf.Gaussian(), [0.4, 0.6], means=[0, 5], sds=[1, 1.5]),
    "binomial": mf.Mixture(mf.Binomial(20), [0.4, 0.6], probabilities=[0.25, 0.6]),
    "censored lognormal": mf.Mixture(
        mf.Censored(mf.Lognormal(), lower=0.8), [0.6, 0.4], log_means=[0, 3.2], log_sds=[0.8, 0.5]
    ),
    "latent class": mf.Mixture(mf.Bernoulli(), [0.4, 0.6], probabilities=ITEMS),
}
ROWS, REPLICATES = 500, 19  # with 19, a p of 0.05 means that the data beat every replicate


def trial(truth, seed):
    warnings.simplefilter("ignore", mf.FitWarning)
    fit = mf.fit(truth.sample(ROWS, seed), truth.family, truth.k, n_jobs=1)
    [true], estimates = flattened(truth.lowered.quantities(truth.parameters)), fit.estimates()
    covered = (estimates.lower <= true) & (true <= estimates.upper)
    return covered.to_numpy(), fit.test_k(REPLICATES, seed=seed + 10**6).p_value <= 0.05


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    header("family", "95% intervals cover", "least", "most", "a true k is rejected")
    for name, truth in TRUTHS.items():
        trials = Parallel(-1)(delayed(trial)(truth, seed) for seed in range(count))
        covered, rejected = (np.mean(part, axis=0) for part in zip(*trials, strict=True))
        shares = covered.mean(), covered.min(), covered.max(), rejected
        row(name, *(f"{share:.1%}" for share in shares))
