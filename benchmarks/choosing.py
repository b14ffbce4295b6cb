"""Default fits of tables that are not all measurements, beside plain Gaussians.

    python benchmarks/choosing.py

Each table has three true groups. Both models choose k from 1 to 9.
"""

import time
import warnings

import numpy as np
import pandas as pd
from common import header, row
from sklearn.metrics import adjusted_rand_score

import mixfit as mf


def tables(n, rng):
    """Each with its true groups."""
    z = rng.integers(3, size=n)
    ratings = rng.normal(rng.uniform(1.8, 4.2, (3, 32))[z]).round().clip(1, 5)
    yield "32 ratings", pd.DataFrame(ratings).add_prefix("q"), z
    flags = rng.random((n, 12)) < rng.choice([0.15, 0.85], (3, 12))[z]
    yield "12 yes-or-no items", pd.DataFrame(1 * flags).add_prefix("u"), z
    customers = {
        "age": rng.normal(32 + 15 * z, 6).round(),
        "income": rng.lognormal(np.take([9.5, 11, 10.2], z), 0.4).round(),
        "orders": rng.poisson(np.take([1, 9, 3], z)),
        "spent": rng.lognormal(4 + z).round(2) * (rng.random(n) < 0.7),
    }
    yield "age, income, counts, spending", pd.DataFrame(customers), z


def judged(data, groups):
    began = time.perf_counter()
    model = mf.select(data, progress=False).best.model
    seconds = time.perf_counter() - began
    return model.k, f"{adjusted_rand_score(groups, model.predict(data)):.2f}", f"{seconds:.1f}"


def main():
    warnings.simplefilter("ignore")
    header("table", "rows", "k", "ARI", "seconds", "as Gaussians: k", "ARI", "seconds")
    for n in 1000, 10_000:
        for name, table, groups in tables(n, np.random.default_rng(0)):
            # A bare array is Gaussian unless it has two values, so one cell is moved off them.
            array = table.to_numpy(float, copy=True)
            array[0, 0] += 0.5
            plain = judged(array, groups) if n == 1000 else "---"
            row(name, f"{n:,}", *judged(table, groups), *plain)


if __name__ == "__main__":
    main()
