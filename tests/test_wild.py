"""Warnings about values far from all the others."""

import numpy as np
import pytest

import mixfit as mf

pytestmark = pytest.mark.filterwarnings("ignore::mixfit.FitWarning")

RNG = np.random.default_rng(0)
COUNTS, SIZES = RNG.poisson(RNG.choice([2, 12], 400)), RNG.gamma(4, 3, 400)


def far(data, family, k=1, **options):
    return " ".join(note for note in mf.fit(data, family, k, **options).warnings if "Far" in note)


@pytest.mark.parametrize(
    ("family", "x", "wild"),
    [
        (mf.Poisson(), COUNTS, 999),
        (mf.Poisson(), COUNTS[:20], 9999),
        (mf.Poisson(), RNG.poisson(5000, 400), 0),
        (mf.Poisson(exposure=SIZES), RNG.poisson(SIZES), 9999),
        (mf.NegativeBinomial(), COUNTS, 999),
        (mf.Binomial(1000), COUNTS, 999),
        (mf.ZeroInflated(mf.Poisson()), COUNTS, 999),
        (mf.Exponential(), SIZES, 9999),
        (mf.Gamma(), SIZES, 1e-9),
        (mf.Lognormal(), SIZES, 9999),
        (mf.Censored(mf.Weibull(), lower=5), SIZES, 9999),
        (mf.Custom("gumbel_r"), SIZES, 999),
    ],
)
def test_a_wild_value_is_named(family, x, wild):
    assert not far(x, family)
    assert "data: row 7. " in far(np.where(np.arange(len(x)) == 7, wild, x), family)


def test_a_table_of_frequencies():
    values, repeats = np.unique(np.r_[COUNTS, 999, 999], return_counts=True)
    assert f"row {len(values) - 1}. " in far(values, mf.Poisson(), 2, sample_weight=repeats)


def test_heavy_tails_and_zeros_are_not_wild():
    rng = np.random.default_rng(1)
    for n in [40, 400, 4000] * 4:
        assert not far(rng.negative_binomial(0.1, 0.005, n), mf.NegativeBinomial())
        assert not far(rng.lognormal(0, 3, n), mf.Lognormal())
        assert not far(rng.zipf(2, n), mf.Poisson())
        assert not far(np.r_[0, rng.poisson(5000, n)], mf.ZeroInflated(mf.Poisson()))
        exposures = rng.lognormal(0, 3, n)
        assert not far(rng.poisson(exposures), mf.Poisson(exposure=exposures))


def test_a_wild_response_of_a_poisson_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y, family = rng.poisson(np.exp(1 + x / 2)), mf.Regression("y ~ x", response="poisson")
    assert not far({"x": x, "y": y}, family)
    assert "data: row 7. " in far({"x": x, "y": np.where(np.arange(500) == 7, 9999, y)}, family)
