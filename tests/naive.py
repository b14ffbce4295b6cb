"""EM straight from the textbook, and random models to try it on."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import mixfit as mf

STRUCTURES = ["full", "tied", "diag", "spherical"]


def log_joint(model, x):
    if isinstance(model.family, mf.Binomial):
        densities = [stats.binom.logpmf(x, model.family.trials, p) for p in model.probabilities]
    else:
        pairs = zip(model.means, model.covariances, strict=True)
        x = np.reshape(x, (len(x), -1)).astype(float)
        densities = [np.atleast_1d(stats.multivariate_normal.logpdf(x, *pair)) for pair in pairs]
    return np.column_stack(densities) + np.log(model.weights)


def responsibilities(model, x, labels=None):
    joint = log_joint(model, x)
    if labels is not None:
        joint[(labels[:, None] >= 0) & (labels[:, None] != np.arange(model.k))] = -np.inf
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def gaussian_step(model, x, weights=1.0, labels=None, fixed_means=()):
    """The next weights, means and covariances."""
    x = np.reshape(x, (len(x), -1)).astype(float)
    shares = responsibilities(model, x, labels) * np.reshape(weights, (-1, 1))
    counts = shares.sum(axis=0)
    means = shares.T @ x / counts[:, None]
    means[list(fixed_means)] = model.means[list(fixed_means)]
    scatter = np.array([(x - m).T * r @ (x - m) for m, r in zip(means, shares.T, strict=True)])
    covariances = constrained(scatter / counts[:, None, None], counts, model.family.covariance)
    return counts / counts.sum(), means, covariances


def constrained(covariances, counts, structure):
    k, d, _ = covariances.shape
    return {
        "full": covariances,
        "tied": np.array([np.average(covariances, axis=0, weights=counts)] * k),
        "diag": covariances * np.eye(d),
        "spherical": np.array([np.trace(c) / d * np.eye(d) for c in covariances]),
    }[structure]


def random_gaussians(d, k, structure="full", seed=0, spread=2.0):
    rng = np.random.default_rng(seed)
    roots, weights = rng.normal(size=(k, d, 2 * d + 2)), rng.dirichlet([8] * k)
    covariances = constrained(roots @ roots.swapaxes(1, 2) / (2 * d + 2), weights, structure)
    means = rng.normal(size=(k, d)) * spread / np.sqrt(d)
    return mf.Mixture(mf.Gaussian(structure), weights, means=means, covariances=covariances)


def assert_same_model(model, other, tolerance=1e-10):
    for name in "weights", *model.lowered.attributes:
        wanted = getattr(other, name)
        atol = tolerance * min(np.abs(wanted).max(), 1)  # or small parameters would always agree
        np.testing.assert_allclose(getattr(model, name), wanted, tolerance, atol, err_msg=name)
