"""`Custom` with SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import mixfit as mf

SHAPES = {
    "norminvgauss": {"a": 0.5, "b": -0.3},
    "genhyperbolic": {"p": 1, "a": 4, "b": 3},
    "gausshyper": {"a": 2, "b": 2, "c": 1, "z": -0.5},
    "truncnorm": {"a": -3, "b": 0.7},
    "truncweibull_min": {"c": 2, "a": 0.1, "b": 0.8},
    "loguniform": {"a": 0.1, "b": 0.6},
    "reciprocal": {"a": 0.1, "b": 0.6},
    "trapezoid": {"c": 0.2, "d": 0.7},
    "levy_stable": {"alpha": 1.5, "beta": 0.2},
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_that_limit_each_other(name):
    family = mf.Custom(name)
    given = {"loc": 0, "scale": 1} | SHAPES[name]
    model = mf.Mixture(family, **{own: [given[own]] for own in family.constraints})
    assert model.logpdf([0.5]) == pytest.approx(getattr(stats, name).logpdf(0.5, **SHAPES[name]))


@pytest.mark.parametrize("frozen", [stats.norminvgauss(5, 4), stats.trapezoid(0.2, 0.7)])
def test_their_fits_reach_the_truth(frozen):
    x = frozen.rvs(300, random_state=1)
    assert 0 < mf.fit(x, mf.Custom(frozen.dist.name), 1).loglik - frozen.logpdf(x).sum() < 8


def test_a_class_is_fitted_and_saved_by_name(tmp_path):
    x = np.random.default_rng(0).normal(5e4, 2e3, 200)
    model = mf.fit(x, mf.Custom(stats.Normal), 1).model
    assert [*model.mu, *model.sigma] == pytest.approx([x.mean(), x.std()], rel=1e-4)
    assert model.ppf(0.1) == pytest.approx(stats.norm.ppf(0.1, x.mean(), x.std()), rel=1e-4)
    model.save(tmp_path / "model.json")
    assert mf.load(tmp_path / "model.json") == model
    with pytest.raises(mf.DataError, match="give the distribution itself"):
        mf.Custom(stats.Normal(mu=1, sigma=2))


@pytest.mark.parametrize("name", ["make_distribution", "Mixture", "rv_continuous", "__builtins__"])
def test_a_file_can_name_only_a_distribution(name, tmp_path):
    mf.Mixture(mf.Custom(stats.Normal), mu=[0], sigma=[1]).save(path := tmp_path / "model.json")
    path.write_text(path.read_text().replace("Normal", name))
    with pytest.raises(mf.DataError, match="has no distribution"):
        mf.load(path)
