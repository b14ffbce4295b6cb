"""Ranking maxima where each component has few rows for its covariance.

There the highest maximum divides the rows by chance: among so many partitions, some make every
covariance look thin. Averaging the likelihood over covariances takes that luck away.
"""

import numpy as np

from ...arrays import Array
from ..parameters import Parameters
from .spreads import variances

_FEWEST_COLUMNS, _ENOUGH_ROWS = 6, 20  # for each column, in the average component
_CHARGED = 0.6  # not all of it, so that of two much alike partitions the likelier wins
_STRENGTHS = 4.0 ** np.arange(-2, 4)[:, None, None, None]  # of the prior, in rows for each column


def luck(parameters: Parameters, count: float) -> Array | float:
    """If rows are few, most of what each run's log-likelihood has over its evidence.

    The prior is inverse Wishart about the pooled variances. The data picks its strength, so that
    true correlations cost little.
    """
    weights = parameters["weights"]
    covariances = parameters["covariances"]
    _, k, d, _ = covariances.shape
    if d < _FEWEST_COLUMNS or k == 1 or count > _ENOUGH_ROWS * k * d:
        return 0.0
    from scipy.special import gammaln

    sds = np.sqrt(np.einsum("rk,rkd->rd", weights, variances(covariances)))[:, None, :, None]
    spectra = np.linalg.eigvalsh(np.nan_to_num(covariances / sds / sds.mT)).clip(1e-300)
    rows, extra = count * weights[..., None], _STRENGTHS * d
    dfs = d + 1 + extra
    halves = (dfs - np.arange(d)) / 2
    evidence = gammaln(halves + rows / 2) - gammaln(halves)
    evidence = (
        evidence + dfs / 2 * np.log(extra) - (dfs + rows) / 2 * np.log(extra + rows * spectra)
    )
    fitted = -rows / 2 * (np.log(2 * spectra) + 1)
    return _CHARGED * (fitted - evidence).sum(axis=(2, 3)).min(axis=0)
