"""The evidence for covariances: their likelihood, averaged over an inverse Wishart prior.

With few rows, the highest maximum divides them by chance: among so many partitions, some make
every covariance look thin. Averaging removes that overfitting.
"""

import numpy as np

from ..._utils import Array
from .. import scipy


def log_evidence(spectra: Array, counts: Array, strengths: Array, d: int) -> Array:
    """For each strength and run, less the terms that `log_likelihood` also leaves out.

    `spectra` (runs, k, m) are the eigenvalues of the components' own covariances, in units of the
    prior's mean. They are of one matrix in d = m columns or, with d = 1, of m separate variances.
    """
    rows, extra = counts[..., None], strengths[:, None, None, None]
    dfs = d + 1 + extra
    halves = (dfs - np.arange(d)) / 2
    gammaln = scipy.special.gammaln
    constants = gammaln(halves + rows / 2) - gammaln(halves) + rows / 2 * np.log(2)
    terms = dfs / 2 * np.log(extra) - (dfs + rows) / 2 * np.log(extra + rows * spectra)
    return (constants + terms).sum(axis=(2, 3))


def log_likelihood(spectra: Array, counts: Array, fitted: Array) -> Array:
    """For each run, if the covariances have the eigenvalues `fitted` along the same axes."""
    return -(counts[..., None] / 2 * (np.log(fitted) + spectra / fitted)).sum(axis=(1, 2))
