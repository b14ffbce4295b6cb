"""Data, timing and tables for the benchmarks."""

import platform
import time
from pathlib import Path

import numpy as np

import mixfit as mf


def simulate(n, d, k, structure, seed=0, separation=3.0):
    """Rows from k groups whose centres lie about `separation` sds apart, and the true model."""
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(k, d))
    gaps = np.linalg.norm(means[:, None] - means, axis=2) + np.diag(np.full(k, np.inf))
    means *= separation / np.median(gaps.min(axis=1))
    sds = rng.uniform(0.9, 1.1, (k, 1 if structure == "spherical" else d)) * np.ones(d)
    weights = rng.dirichlet(np.full(k, 20))
    if structure in ("diag", "spherical"):
        truth = mf.Mixture(mf.Gaussian(structure), weights, means=means, sds=sds)
    else:
        roots = sds[:, :, None] * np.eye(d) + rng.normal(size=(k, d, d)) * 0.3 / d
        roots[:] = roots[0] if structure == "tied" else roots
        covariances = roots @ roots.swapaxes(1, 2)
        truth = mf.Mixture(mf.Gaussian(structure), weights, means=means, covariances=covariances)
    return truth.sample(n, seed=rng).reshape(n, d), truth


def best_time(call, seconds=1.0, least=3):
    """The shortest of several timed calls, after one that warms up."""
    time.sleep(0.3)  # another library's threads spin for a while after their work
    call()
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def sklearn_model(model, convert=np.array, **options):
    from sklearn.mixture import GaussianMixture

    precisions = {
        "full": lambda: np.linalg.inv(model.covariances),
        "tied": lambda: np.linalg.inv(model.covariances[0]),
        "diag": lambda: model.sds**-2,
        "spherical": lambda: model.sds[:, 0] ** -2,
    }[model.family.covariance]()
    return GaussianMixture(
        model.k,
        covariance_type=model.family.covariance,
        weights_init=convert(model.weights),
        means_init=convert(model.means),
        precisions_init=convert(precisions),
        init_params="random",
        tol=0,
        **options,
    )


def sklearn_step(x, model, steps, **options):
    """The difference of two fits, which leaves out checks, the start and the final E-step."""
    short, long = (
        best_time(lambda n=n: sklearn_model(model, max_iter=n, **options).fit(x), 0.3, 2)
        for n in (1, 1 + steps)
    )
    return (long - short) / steps


def ms(seconds):
    return (
        "-" if seconds is None else np.format_float_positional(1e3 * seconds, 3, False, False, "-")
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0]}, {len(names)} cores" if names else platform.processor()
