"""Outliers beside noise, zeros and censoring."""

import numpy as np
import pytest

import mixfit as mf

N = 20_000
RNG = np.random.default_rng(0)
LIVES, ENDS = RNG.weibull(2, N), RNG.exponential(RNG.choice([0.3, 8], N))
LOW, HIGH = RNG.uniform(0.1, 0.7, N), RNG.uniform(1, 3, N)
VISITS = np.pad(RNG.uniform(0.1, 0.4, (N, 9)).cumsum(1), [(0, 0), (1, 1)], constant_values=np.nan)
BEFORE = np.arange(N), (LIVES[:, None] > VISITS).sum(axis=1)
ENDED = LIVES <= ENDS
INTERVALS = {"lower": "a", "upper": "b"}
SCHEMES = {
    "event": ({"event": ENDED}, {"t": np.minimum(LIVES, ENDS)}),
    "limit": ({"lower": "a"}, {"t": LIVES, "a": np.full(N, 0.5)}),
    "limits by row": (INTERVALS, {"t": LIVES, "a": LOW, "b": HIGH}),
    "open ends": (INTERVALS, {"a": np.minimum(LIVES, ENDS), "b": np.where(ENDED, LIVES, np.nan)}),
    "one look": (
        INTERVALS,
        {"a": np.where(ENDED, np.nan, ENDS), "b": np.where(ENDED, ENDS, np.nan)},
    ),
    "visits": (INTERVALS, {"a": VISITS[BEFORE], "b": VISITS[BEFORE[0], BEFORE[1] + 1]}),
}


@pytest.mark.parametrize("unit", [1e-4, 1e4])
@pytest.mark.parametrize("name", SCHEMES)
def test_censored_rows_are_flagged_at_the_tail_rate(name, unit):
    options, columns = SCHEMES[name]
    family = mf.Censored(mf.Weibull(columns="t" if "t" in columns else None), **options)
    model = mf.Mixture(family, shapes=[2], scales=[unit])
    found = model.outliers({name: unit * x for name, x in columns.items()}, tail=0.04)
    assert found.flagged.mean() == pytest.approx(0.04, rel=0.25)


def test_zeros_do_not_hide_small_outliers():
    model = mf.Mixture(mf.ZeroInflated(mf.Gamma()), [0.7, 0.3], shapes=[3], scales=[1e-5])
    found = model.outliers(model.sample(N, seed=1), tail=0.04)
    assert found.flagged.mean() == pytest.approx(0.04, rel=0.15)


def test_noise_hides_no_outlier():
    model = mf.Mixture(mf.Noise(mf.Gaussian(), [[0, 100]]), [0.8, 0.2], means=[90], sds=[1])
    # The model's furthest 4% are the fifth of the noise that lies below 20.
    rows = [90, 23, 17, 130, -1e9, np.nan]
    assert model.outliers(rows, tail=0.04).flagged.tolist() == [0, 0, 1, 1, 1, 0]
    assert model.logpdf([-1e9]) == pytest.approx(np.log(0.2 / 100))
