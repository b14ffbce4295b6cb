"""The scikit-learn estimator, a Parquet file larger than the memory allowed, and a Dask cluster.

    python benchmarks/scale.py [estimator | parquet | dask]

The Parquet file and its rows take 13 GB in the temporary folder.
"""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import best_time, header, ms, processor, row, simulate

import mixfit as mf

TRUTH = simulate(1, 4, 3, "full", separation=4)[1]

STREAMED = """
import json, sys, time, mixfit as mf
began, ticks = time.perf_counter(), []
fit = mf.fit(sys.argv[1], k=3, callback=lambda step: ticks.append(time.perf_counter() - began))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([ticks, int(peak.split()[1]) / 1e6, fit.converged]))
"""


def step_seconds(data, start=TRUTH):
    ticks = []
    plain = {"start": start, "accelerate": False, "tol": 0, "max_iter": 12}
    mf.fit(data, callback=lambda _: ticks.append(time.perf_counter()), **plain)
    return np.median(np.diff(ticks))


def estimator():
    from sklearn.mixture import GaussianMixture as Theirs

    from mixfit.sklearn import GaussianMixture

    header("rows, d, k", "call", "drop-in, ms", "core, ms", "scikit-learn, ms")
    for n, d, k in (1_000_000, 2, 5), (200_000, 8, 8):
        x = simulate(n, d, k, "full", separation=4)[0]
        ours, theirs = GaussianMixture(k).fit(x), Theirs(k, random_state=0).fit(x)
        model = ours.model_
        for name, rows, core in [
            ("fit", x, lambda x, k=k: mf.fit(x, k=k)),
            ("predict", x, model.predict),
            ("score_samples", x, model.logpdf),
            ("predict", x[:1], model.predict),
        ]:
            calls = getattr(ours, name), core, getattr(theirs, name)
            times = (best_time(lambda c=call, x=rows: c(x), 0.3, 2) for call in calls)
            row(f"{len(rows):,}, {d}, {k}", name, *map(ms, times))


def parquet(n=200_000_000):
    import pyarrow as pa
    from pyarrow import parquet as pq

    with tempfile.TemporaryDirectory() as folder:
        path, schema = Path(folder, "large.parquet"), pa.schema(dict.fromkeys("abcd", pa.float64()))
        with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for seed in range(n // 10**6):
                writer.write_table(
                    pa.table(list(TRUTH.sample(10**6, seed).T.copy()), schema=schema)
                )
        reading = best_time(lambda: sum(map(len, pq.ParquetFile(path).iter_batches(10**6))), 0, 1)
        printed = subprocess.check_output([sys.executable, "-c", STREAMED, path])
    (ticks, peak, converged), kernel = (
        json.loads(printed),
        step_seconds(TRUTH.sample(10**7, 0)) * n / 10**7,
    )
    header(f"{n:,} rows", "seconds")
    row("reading the file with pyarrow", f"{reading:.1f}")
    row("a step in memory, scaled to this size", f"{kernel:.2f}")
    row("a streamed step", f"{np.median(np.diff(ticks)):.2f}")
    row("until the first step ends: reading, storing and the search", f"{ticks[0]:.1f}")
    row(f"the whole fit, of {len(ticks)} passes (converged: {converged})", f"{ticks[-1]:.1f}")
    print(f"\nPeak resident memory: {peak:.2f} GB")


def dask(n=50_000_000):
    import dask.array as da
    from dask import delayed
    from distributed import Client, LocalCluster

    threaded = step_seconds(TRUTH.sample(n, 0))
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    header("rows", "partitions", "step on two workers, ms", "on threads, ms")
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        for rows, count in (n, 8), (n, 50), (2000, 2), (100_000, 100):
            blocks = (delayed(TRUTH.sample)(rows // count, seed) for seed in range(count))
            array = da.concatenate([da.from_delayed(b, (rows // count, 4), float) for b in blocks])
            row(f"{rows:,}", count, ms(step_seconds(array)), ms(threaded) if rows == n else "-")
    totals = TRUTH.lowered.e_step(TRUTH.parameters, mf.data.rows.Rows(TRUTH.sample(9, 0)))
    sizes = (len(pickle.dumps(part)) for part in ((TRUTH.family, TRUTH.parameters), totals))
    print("\nBytes to and from each partition:", *sizes)


if __name__ == "__main__":
    print(processor())
    for name in sys.argv[1:] or ["estimator", "parquet", "dask"]:
        globals()[name]()
