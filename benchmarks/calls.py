"""Every call on every family, at three sizes. Times are in ms.

python benchmarks/calls.py [ROWS]... [FAMILY]... [--CALL]...
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from common import header, ms, processor, row
from families import CASES, K, table_for

import mixfit as mf


def with_gaps(table, family):
    gaps = np.random.default_rng(3).random(len(table)) < 0.1
    return table.assign(**{family.role.outcomes[0]: table[family.role.outcomes[0]].mask(gaps)})


def calls(case, n, folder):
    table, truth = table_for(case, n)
    fit, gappy, one = mf.fit(table, case.family, K), with_gaps(table, truth.family), table[:1]
    model, given = fit.model, table[list(truth.family.role.conditions)]
    return {
        "fit": lambda: mf.fit(table, case.family, K),
        "select": lambda: mf.select(table, case.family, range(1, 6)).table,
        "predict": lambda: model.predict_proba(table),
        "one row": lambda: model.predict_proba(one),
        "sample": lambda: model.sample(n, 0, given=given if given.size else None),
        "errors": lambda: mf.fit(table, start=model).estimates(),
        "bootstrap": lambda: fit.bootstrap(20),
        "impute": lambda: model.impute(gappy),
        "outliers": lambda: model.outliers(table),
        "plot": lambda: fit.plot(folder / "fit.png"),
        "report": lambda: fit.report(folder / "fit.html"),
    }


def seconds(call):
    """A quick call is made again, so that imports and compiling do not count."""
    times = []
    while sum(times) < 0.1 or (len(times) < 2 and sum(times) < 3):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    wanted = [word[2:] for word in sys.argv[1:] if word.startswith("--")]
    words = [word for word in sys.argv[1:] if not word.isdecimal() and not word.startswith("--")]
    names = [name for name in CASES if not words or any(word in name for word in words)]
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        for n in sizes or [1000, 100_000, 1_000_000]:
            for name in names:
                own = calls(CASES[name], n, Path(folder))
                own = {call: own[call] for call in wanted or own}
                if name == names[0]:
                    header(f"{n:,} rows", *own)
                row(name, *(ms(seconds(call)) for call in own.values()))
