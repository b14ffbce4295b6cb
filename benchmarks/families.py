"""Every family's step and default fit, beside StepMix, pomegranate and flexmix.

    python benchmarks/families.py [--alone] [ROWS]... [FAMILY]...

flexmix needs R with that package. A peer's default fit is stopped after 15 seconds.
"""

import contextlib
import io
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import best_time, header, ms, processor, row, simulate
from scipy import stats

import mixfit as mf

K, PATIENCE = 3, 15
RNG = np.random.default_rng(0)


class Case(NamedTuple):
    family: mf.Family
    parameters: dict
    pomegranate: str | None = None
    stepmix: Any = None
    flexmix: str | None = None
    gaps: float = 0


def ys(count):
    return {"columns": [f"y{index}" for index in range(count)]}


def glm(name):
    return f'model = FLXMRglm(family = "{name}")'


ONE, LINES = ys(1), {"coefficients": [[0, 1, 0.5], [1.5, -0.5, 0], [3, 0, -0.5]]}
ITEMS = {"probabilities": RNG.dirichlet([1] * 4, (K, 10))}
YES = {"probabilities": RNG.uniform(0.1, 0.9, (K, 10))}
WIDE = simulate(1, 8, K, "full", separation=4)[1]
BLOBS = {"means": WIDE.means[:, :4] * 2, "sds": WIDE.sds[:, :4]}
BELLS = {"means": [0, 5, 11], "sds": [1, 1.5, 2]}
LOGS = {"log_means": [0, 2, 4], "log_sds": [0.6, 0.5, 0.4]}
LIVES = {"shapes": [1.5, 4, 8], "scales": [1, 6, 15]}
SUCCESS, SPREAD = {"probabilities": [0.1, 0.45, 0.85]}, {"dispersions": [0.03, 0.04, 0.02]}
MIXED = {
    "numbers": {"model": "gaussian_diag_nan", "n_columns": 4},
    "items": {"model": "categorical_nan", "n_columns": 10},
}
CASES = {
    "Poisson": Case(
        mf.Poisson(**ONE), {"rates": [2, 10, 30]}, "Poisson", None, "y ~ 1, model = FLXMCmvpois()"
    ),
    "Poisson, exposure": Case(
        mf.Poisson("e", **ONE),
        {"rates": [2, 10, 30]},
        None,
        None,
        f"y0 ~ offset(log(e)), {glm('poisson')}",
    ),
    "negative binomial": Case(mf.NegativeBinomial(**ONE), {"means": [2, 20, 90], **SPREAD}),
    "negative binomial, exposure": Case(
        mf.NegativeBinomial("e", **ONE), {"means": [2, 20, 90], **SPREAD}
    ),
    "binomial": Case(
        mf.Binomial("n", **ONE), SUCCESS, None, None, f"cbind(y0, n - y0) ~ 1, {glm('binomial')}"
    ),
    "beta-binomial": Case(mf.BetaBinomial("n", **ONE), SUCCESS | SPREAD),
    "multinomial, 10": Case(
        mf.Multinomial("n", **ys(10)), {"probabilities": RNG.dirichlet([3] * 10, K)}
    ),
    "Bernoulli, 10": Case(
        mf.Bernoulli(**ys(10)), YES, "Bernoulli", "binary", "y ~ 1, model = FLXMCmvbinary()"
    ),
    "categorical, 10": Case(mf.Categorical(**ys(10)), ITEMS, "Categorical", "categorical"),
    "exponential": Case(
        mf.Exponential(**ONE),
        {"rates": [10, 0.5, 0.02]},
        "Exponential",
        None,
        'y0 ~ 1, model = FLXMCdist1(dist = "exp")',
    ),
    "gamma": Case(
        mf.Gamma(**ONE),
        {"shapes": [2, 12, 40], "scales": 0.5},
        "Gamma",
        None,
        'y0 ~ 1, model = FLXMCdist1(dist = "gamma")',
    ),
    "lognormal": Case(
        mf.Lognormal(**ONE), LOGS, "LogNormal", None, 'y0 ~ 1, model = FLXMCdist1(dist = "lnorm")'
    ),
    "Weibull": Case(
        mf.Weibull(**ONE), LIVES, None, None, 'y0 ~ 1, model = FLXMCdist1(dist = "weibull")'
    ),
    "t, diagonal, 4": Case(
        mf.StudentT("diag", **ys(4)), {"means": BLOBS["means"], "scales": 1, "dfs": 5}, "StudentT"
    ),
    "t, 8": Case(
        mf.StudentT(**ys(8)), {"means": WIDE.means, "scale_matrices": WIDE.covariances, "dfs": 5}
    ),
    "Gaussian, 8": Case(
        mf.Gaussian(**ys(8)), {"means": WIDE.means, "covariances": WIDE.covariances}
    ),
    "Gaussian, 8, 10% missing": Case(
        mf.Gaussian(**ys(8)), {"means": WIDE.means, "covariances": WIDE.covariances}, gaps=0.1
    ),
    "diagonal, 8": Case(mf.Gaussian("diag", **ys(8)), {"means": WIDE.means, "sds": WIDE.sds}),
    "diagonal, 8, 10% missing": Case(
        mf.Gaussian("diag", **ys(8)),
        {"means": WIDE.means, "sds": WIDE.sds},
        None,
        "gaussian_diag_nan",
        gaps=0.1,
    ),
    "4 numbers, 10 items, 10% missing": Case(
        mf.Product(mf.Gaussian("diag", **ys(4)), mf.Categorical(columns=ys(14)["columns"][4:])),
        BLOBS | ITEMS,
        None,
        MIXED,
        gaps=0.1,
    ),
    "regression": Case(mf.Regression("y0 ~ x + z"), LINES | {"sds": 0.5}, None, None, "y0 ~ x + z"),
    "Poisson regression": Case(
        mf.Regression("y0 ~ x + z", response="poisson"),
        LINES,
        None,
        None,
        f"y0 ~ x + z, {glm('poisson')}",
    ),
    "logistic regression": Case(
        mf.Regression("y0 ~ x + z", response="binomial", trials="n"),
        LINES,
        None,
        None,
        f"cbind(y0, n - y0) ~ x + z, {glm('binomial')}",
    ),
    "Bernoulli, 10, covariates": Case(
        mf.Covariates(mf.Bernoulli(**ys(10)), "x + z"),
        YES | {"effects": [[0, 0, 0], [0, 1, 0], [0.3, 0, -1]]},
        None,
        "binary",
        "y ~ 1, model = FLXMCmvbinary(), concomitant = FLXPmultinom(~ x + z)",
    ),
    "zero-inflated Poisson": Case(mf.ZeroInflated(mf.Poisson(**ONE)), {"rates": [3, 12, 30]}),
    "Gaussian, 4, noise": Case(mf.Noise(mf.Gaussian(**ys(4)), [[-30, 30]] * 4), BLOBS),
    "lognormal, detection limit": Case(mf.Censored(mf.Lognormal(**ONE), lower=1), LOGS),
    "Weibull, survival": Case(mf.Censored(mf.Weibull(**ONE), upper="t"), LIVES),
    "Gaussian, rounded": Case(mf.Censored(mf.Gaussian(**ONE), step=0.5), BELLS),
    "SciPy's Gumbel": Case(mf.Custom(stats.gumbel_r, **ONE), {"loc": [0, 6, 15], "scale": 1.2}),
}


def table_for(case, n):
    rng, truth = np.random.default_rng(1), mf.Mixture(case.family, **case.parameters)
    given = {"x": rng.normal(size=n), "z": rng.normal(size=n), "e": rng.uniform(0.5, 2, n)}
    given |= {"n": rng.integers(10, 100, n), "t": rng.uniform(0, 30, n)}
    table = truth.sample(given=pd.DataFrame(given), seed=2)
    for name in truth.family.role.outcomes if case.gaps else ():
        table[name] = table[name].mask(rng.random(n) < case.gaps)
    return table[list(truth.family.role.inputs)].copy(), truth


def step_time(fit, steps):
    """The difference of two fits, which leaves out reading the data and starting."""
    short, long = (best_time(lambda n=n: fit(n), 0.2, 2) for n in (1, 1 + steps))
    return (long - short) / steps


def default_time(fit):
    """Seconds and log-likelihood, or infinity if it runs out of patience or fails."""

    def interrupt(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, interrupt)
    signal.alarm(PATIENCE)
    try:
        began = time.perf_counter()
        loglik = fit()
        return time.perf_counter() - began, loglik()
    except (TimeoutError, ValueError, RuntimeError):
        return np.inf, np.nan
    finally:
        signal.alarm(0)


def pomegranate(case, table, steps):
    import torch
    from pomegranate import distributions, gmm

    x = torch.tensor(
        table.to_numpy(), dtype=torch.int64 if "Cat" in case.pomegranate else torch.float32
    )
    options = {
        "StudentT": {"dofs": 5, "covariance_type": "diag"},
    }.get(case.pomegranate, {})
    # Its lognormal density is that of log x.
    jacobian = float(x.double().log().sum()) if case.pomegranate == "LogNormal" else 0

    def model(**settings):
        parts = [getattr(distributions, case.pomegranate)(**options) for _ in range(K)]
        if case.pomegranate == "LogNormal":  # it cannot start by itself
            parts = [distributions.LogNormal([2.0 * c], [1.0], "diag") for c in range(K)]
        return gmm.GeneralMixtureModel(parts, random_state=0, **settings)

    def fit():
        fitted = model().fit(x)
        return lambda: float(fitted.log_probability(x).double().sum()) - jacobian

    started = model(max_iter=1).fit(x[:5000])
    return best_time(lambda: (started.summarize(x), started.from_summaries()), 0.5), *default_time(
        fit
    )


def stepmix(case, table, steps):
    from stepmix import StepMix

    y, x = table.filter(like="y").to_numpy(), table.filter(regex="^[xz]$").to_numpy()
    data = (y, x) if x.size else (y,)
    options = {"structural": "covariate", "n_steps": 1} if x.size else {}

    def model(**settings):
        return StepMix(
            K, measurement=case.stepmix, random_state=0, progress_bar=0, **options, **settings
        )

    def fit():
        fitted = model().fit(*data)
        return lambda: fitted.score(*data) * len(y)

    with contextlib.redirect_stdout(io.StringIO()):
        step = step_time(lambda n: model(max_iter=n, abs_tol=0, rel_tol=0).fit(*data), steps)
        return step, *default_time(fit)


def flexmix(case, table, steps):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "data.csv"), index=False)
        command = [
            "Rscript",
            Path(__file__).with_name("flexmix.R"),
            path,
            K,
            case.flexmix,
            PATIENCE,
        ]
        try:
            printed = subprocess.run(
                map(str, command), capture_output=True, timeout=4 * PATIENCE
            ).stdout
        except subprocess.TimeoutExpired as slow:  # four steps took this long
            printed = slow.stdout or str(PATIENCE).encode()
    return [*map(float, printed.split()), np.inf, np.nan][:3]


def compare(name, case, n, alone):
    table, truth = table_for(case, n)
    plain = {"start": truth, "accelerate": False, "tol": 0}
    ticks = []
    mf.fit(
        table,
        max_iter=15 if n > 1e4 else 300,
        callback=lambda _: ticks.append(time.perf_counter()),
        **plain,
    )
    step = np.median(np.diff(ticks))
    whole = best_time(lambda: mf.fit(table, case.family, K), 0.2, 1)
    loglik = mf.fit(table, case.family, K).loglik
    peers = {
        peer.__name__: peer(case, table, 2 if n > 1e4 else 20)
        for peer in (pomegranate, stepmix, flexmix)
        if getattr(case, peer.__name__) and not alone
    }
    cells = ["-"] * 5
    if peers:
        fastest = min(peers, key=lambda peer: peers[peer][0])
        their_step, their_whole, their_loglik = peers[fastest]
        finished = their_whole < np.inf
        cells = [
            fastest,
            ms(their_step),
            f"{their_step / step:.1f}",
            ms(their_whole) if finished else "unfinished",
            f"{loglik - their_loglik:,.1f}" if finished else "-",
        ]
    row(name, ms(step), *cells[:3], ms(whole), *cells[3:])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    words = [word for word in sys.argv[1:] if not word.isdecimal() and word != "--alone"]
    print(processor())
    for n in [int(word) for word in sys.argv[1:] if word.isdecimal()] or [1000, 1_000_000]:
        header(
            f"{n:,} rows",
            "step, ms",
            "fastest peer",
            "its step",
            "times",
            "fit, ms",
            "its fit",
            "our gain",
        )
        for name, case in CASES.items():
            if not words or any(word in name for word in words):
                compare(name, case, n, "--alone" in sys.argv)
