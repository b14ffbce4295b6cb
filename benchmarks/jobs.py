"""Whole jobs through each interface, and awkward shapes, beside the fastest peer. Times are in ms.

    python benchmarks/jobs.py [JOB]...

A job makes its data for a size, and returns our call and the peer's. Each runs at a small size, a
usual one and ten times that. A peer that would take over about a minute is not run.
"""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from calls import seconds
from common import header, ms, processor, row, simulate, sklearn_model
from scipy import stats
from sklearn import mixture
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import mixfit as mf
from mixfit.sklearn import GaussianMixture, MixtureClassifier

JOBS, ROWS = {}, (1000, 100_000, 1_000_000)


def job(name, peer="scikit-learn", sizes=ROWS):
    def register(function):
        JOBS[name] = function, peer, sizes
        return function

    return register


def draw(n, d=4, k=3, structure="full"):
    return simulate(n, d, k, structure, seed=n + 17, separation=5)


def frame(n):
    return pd.DataFrame(draw(n)[0], columns=list("abcd"))


def theirs(truth):
    return sklearn_model(truth, max_iter=1).fit(truth.sample(20 * truth.means.size, 0))


def whole_fit(n, d=4, k=3, structure="full"):
    x = draw(n, d, k, structure)[0]
    peer = mixture.GaussianMixture(k, covariance_type=structure, random_state=0)
    return lambda: mf.fit(x, mf.Gaussian(structure), k), lambda: peer.fit(x)


job("fit, d = 4, k = 3")(whole_fit)
job("fit, k = 200, d = 2", sizes=(5000, 50_000, 500_000))(partial(whole_fit, d=2, k=200))
job("fit, k = 200, d = 20, diagonal", sizes=(5000, 30_000, 300_000))(
    partial(whole_fit, d=20, k=200, structure="diag")
)
job("fit, d = 300", sizes=(3000, 10_000, 100_000))(partial(whole_fit, d=300))
job("fit, d = 300, tied", sizes=(3000, 10_000, 100_000))(
    partial(whole_fit, d=300, structure="tied")
)
job("fit, d = 300, diagonal", sizes=(1000, 10_000, 100_000))(
    partial(whole_fit, d=300, structure="diag")
)


def stepmix(x, kind):
    from stepmix import StepMix

    with contextlib.redirect_stdout(io.StringIO()):
        StepMix(3, measurement=kind, random_state=0, progress_bar=0).fit(x)


@job("fit, 200 categorical items", "StepMix", (1000, 10_000, 100_000))
def items(n):
    chances = np.random.default_rng(n).dirichlet([8] * 4, (3, 200))
    x = mf.Mixture(mf.Categorical(), probabilities=chances).sample(n, 0)
    return lambda: mf.fit(x, mf.Categorical(), 3), lambda: stepmix(x, "categorical")


@job("fit, 200 items as text", "pandas and StepMix", (1000, 10_000, 100_000))
def answers(n):
    chances = np.random.default_rng(n).dirichlet([8] * 4, (3, 200))
    family = mf.Categorical(["never", "rarely", "often", "always"])
    table = pd.DataFrame(mf.Mixture(family, probabilities=chances).sample(n, 0)).add_prefix("q")
    return (
        lambda: mf.fit(table, k=3),
        lambda: stepmix(table.apply(lambda column: column.factorize()[0]), "categorical"),
    )


def gappy(n, d=20):
    x, truth = draw(n, d)
    return np.where(np.random.default_rng(n).random(x.shape) < 0.2, np.nan, x), truth


@job("fit, d = 20, thousands of patterns of gaps", None, (2000, 20_000, 200_000))
def patterns(n):
    return partial(mf.fit, gappy(n)[0], k=3), None


@job("impute, the same", None, (2000, 20_000, 200_000))
def impute(n):
    x, truth = gappy(n)
    return lambda: truth.impute(x), None


@job("outliers, the same", None, (200, 2000, 20_000))
def outliers(n):
    x, truth = gappy(n)
    return lambda: truth.outliers(x), None


@job("predict_interval, the same", None, (2000, 20_000, 200_000))
def interval(n):
    x, truth = gappy(n)
    return lambda: truth.predict_interval(x, 0), None


@job("standard errors, d = 20", None, (2000, 20_000, 200_000))
def errors(n):
    x, truth = draw(n, 20)
    return lambda: mf.fit(x, start=truth).estimates(), None


@job("select, k = 1 to 9, full")
def select(n):
    x = draw(n)[0]
    peers = [mixture.GaussianMixture(k, random_state=0) for k in range(1, 10)]
    return lambda: mf.select(x, "full").best, lambda: [peer.fit(x).bic(x) for peer in peers]


def prediction(n, d=4, k=3):
    x, truth = draw(n, d, k)
    return partial(truth.predict_proba, x), partial(theirs(truth).predict_proba, x)


job("predict_proba")(prediction)
job("predict_proba, k = 200", sizes=(1000, 20_000, 200_000))(partial(prediction, d=2, k=200))
job("predict_proba, d = 300", sizes=(100, 10_000, 100_000))(partial(prediction, d=300))


@job("predict, one row at a time", sizes=(10, 1000, 10_000))
def one_row(n):
    x, truth = draw(n)
    return [lambda own=own: list(map(own.predict, x[:, None])) for own in (truth, theirs(truth))]


@job("predict, one row of a data frame at a time", sizes=(10, 100, 1000))
def one_named_row(n):
    table = frame(1000)
    rows = [table[at : at + 1] for at in range(n)]
    models = mf.fit(table, k=3).model, mixture.GaussianMixture(3).fit(table)
    return [lambda own=own: list(map(own.predict, rows)) for own in models]


def sampling(n, d=4, k=3):
    truth = draw(1, d, k)[1]
    return partial(truth.sample, n), partial(theirs(truth).sample, n)


job("sample")(sampling)
job("sample, k = 200")(partial(sampling, d=2, k=200))
job("sample, d = 300", sizes=(100, 10_000, 100_000))(partial(sampling, d=300))


@job("condition, one row at a time", None, (10, 100, 1000))
def condition(n):
    x, truth = draw(n)
    return lambda: [truth.condition({0: a, 1: b}) for a, b, *_ in x], None


def one_column(n, ours, peer):
    truth, shares = draw(1, 1)[1], np.random.default_rng(n).random(n)
    parts = [stats.Normal(mu=m, sigma=s) for [m], [s] in zip(truth.means, truth.sds, strict=True)]
    other = stats.Mixture(parts, weights=truth.weights)
    return partial(getattr(truth, ours), shares), partial(getattr(other, peer), shares)


job("cdf", "SciPy", (1, 100_000, 1_000_000))(partial(one_column, ours="cdf", peer="cdf"))
job("ppf", "SciPy", (1, 10_000, 100_000))(partial(one_column, ours="ppf", peer="icdf"))


@job("the drop-in's fit")
def drop_in(n):
    x = draw(n)[0]
    return partial(GaussianMixture(3).fit, x), partial(mixture.GaussianMixture(3).fit, x)


@job("the drop-in's fit, with their arguments")
def drop_in_as_theirs(n):
    x, given = draw(n)[0], {"tol": 1e-3, "reg_covar": 1e-6, "init_params": "kmeans"}
    kinds = GaussianMixture, mixture.GaussianMixture
    return [partial(kind(3, random_state=0, **given).fit, x) for kind in kinds]


@job("partial_fit, batches of 100", None, (1000, 10_000, 100_000))
def online(n):
    x = draw(n)[0]
    return partial(list_of_batches, GaussianMixture(3).fit(x), x), None


def list_of_batches(estimator, x):
    return [estimator.partial_fit(batch) for batch in np.split(x, len(x) // 100)]


@job("the classifier's fit and predict", "its quadratic discriminant")
def classifier(n):
    x, y = draw(1)[1].sample(n, 0, return_labels=True)
    kinds = MixtureClassifier, QuadraticDiscriminantAnalysis
    return [lambda kind=kind: kind().fit(x, y).predict(x) for kind in kinds]


def reading(n, name, write, read, **options):
    getattr(frame(n), write)(name, index=False, **options)
    truth, peer = draw(n)[1], theirs(draw(n)[1])
    return partial(truth.predict, name), lambda: peer.predict(read(name, **options).to_numpy())


for title, arguments, sizes in [
    ("CSV", {"name": "x.csv"}, ROWS),
    ("gzipped CSV", {"name": "x.csv.gz"}, ROWS),
    ("European CSV", {"name": "x.csv", "sep": ";", "decimal": ","}, ROWS),
    ("Parquet", {"name": "x.parquet", "write": "to_parquet", "read": pd.read_parquet}, ROWS),
    (
        "xlsx",
        {"name": "x.xlsx", "write": "to_excel", "read": partial(pd.read_excel, engine="calamine")},
        (1000, 10_000, 100_000),
    ),
]:
    own = {"write": "to_csv", "read": pd.read_csv} | arguments
    job(f"predict from {title}", "pandas and scikit-learn", sizes)(partial(reading, **own))


@job("predict from npy", "NumPy and scikit-learn")
def npy(n):
    x, truth = draw(n)
    np.save("x.npy", x)
    peer = theirs(truth)
    return partial(truth.predict, "x.npy"), lambda: peer.predict(np.load("x.npy"))


@job("save and load, so many components of d = 10", "pickle", (3, 200, 2000))
def saving(k):
    truth = draw(1, 10, k)[1]

    def pickled():
        with open("m.pickle", "w+b") as file:
            pickle.dump(truth, file), file.seek(0), pickle.load(file)

    return lambda: (truth.save("m.json"), mf.load("m.json")), pickled


def process(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def command(n, ours, script):
    frame(n).to_csv("x.csv", index=False)
    mf.fit("x.csv", k=3).model.save("m.json")
    with open("m.pickle", "wb") as file:
        pickle.dump(mixture.GaussianMixture(3).fit(frame(n)[:5000]), file)
    imports = "import pandas as pd, pickle; from sklearn.mixture import GaussianMixture as G; "
    return process("-m", "mixfit", *ours.split()), script and process("-c", imports + script)


LOADED = "m = pickle.load(open('m.pickle', 'rb')); "
for ours, script in {
    "fit x.csv -k 3": "G(3).fit(pd.read_csv('x.csv'))",
    "fit x.csv --report out.html": None,
    "predict m.json x.csv -o out.csv": LOADED + "x = pd.read_csv('x.csv'); "
    "x.assign(g=m.predict(x), d=m.score_samples(x)).join(pd.DataFrame(m.predict_proba(x)))"
    ".to_csv('out.csv')",
    "sample m.json --given x.csv -o out.csv": LOADED
    + "x, g = m.sample(len(pd.read_csv('x.csv'))); pd.DataFrame(x).assign(g=g).to_csv('out.csv')",
}.items():
    own = partial(command, ours=ours, script=script)
    job(f"`mixfit {ours}`", script and "pandas and scikit-learn")(own)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(processor())
    header("job", "sizes", "small", "usual", "ten times", "peer", "our lead")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (make, peer, sizes) in JOBS.items():
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            times, leads, last = [], [], 0
            for size in sizes:
                ours, other = make(size)
                times.append(seconds(ours))
                last = seconds(other) if other and last < 6 else np.inf
                leads.append(f"{last / times[-1]:.2f}" if last < np.inf else "-")
            shown = ", ".join(f"{size:,}".replace(",", " ") for size in sizes)
            row(name, shown, *map(ms, times), peer or "-", ", ".join(leads) if peer else "-")
