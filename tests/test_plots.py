import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from models import CASES
from naive import random_gaussians
from numpy.testing import assert_allclose
from PIL import Image
from scipy import stats

import mixfit as mf

TRUTH = mf.Mixture(mf.Gaussian(), [0.2, 0.3, 0.5], means=[0, 5, 12], sds=[1, 1, 2])
X = TRUTH.sample(500, seed=0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def panels(figure):
    return {ax.get_ylabel(): ax for ax in figure.axes}


def test_history_traces_the_fit_and_matches_the_truth():
    start = mf.Mixture(mf.Gaussian(), means=[11, 1, 4], sds=2)
    fit = mf.fit(X, start=start)
    axes = panels(fit.plot_history(truth=TRUTH))
    assert set(axes) == {"density", "responsibility", "log-likelihood", "weight", "mean", "sd"}
    assert_allclose(axes["log-likelihood"].lines[0].get_ydata(), [s.loglik for s in fit.history])
    traces, true = axes["mean"].lines[:3], axes["mean"].lines[3:]
    assert len(traces) == len(true) == 3
    for trace in traces:
        [match] = [line for line in true if np.array_equal(line.get_color(), trace.get_color())]
        assert trace.get_ydata()[-1] == pytest.approx(match.get_ydata()[0], abs=0.4)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_any_k_with_a_truth_of_another_k(k):
    fit = mf.fit(X, k=k)
    assert len(panels(fit.plot_history(truth=TRUTH))["sd"].lines) == k + 3
    x, density = panels(fit.plot())["density"].lines[0].get_data()
    assert_allclose(density, fit.model.pdf(x))


def test_expected_counts():
    fit = mf.fit([5, 9, 8, 4, 7], mf.Binomial(10), k=1)
    x, expected = panels(fit.plot())["rows"].lines[0].get_data()
    assert_allclose(expected, 5 * stats.binom.pmf(x, 10, 0.66))
    assert "probability" in panels(fit.plot_history())


@pytest.mark.parametrize(("d", "count"), [(2, 1), (3, 6), (9, 2)])
def test_more_columns(d, count):
    model = random_gaussians(d, 2, spread=6)
    fit = mf.fit(model.sample(300, seed=0), start=model)
    assert len(fit.plot().axes) == count
    assert len(fit.plot_history(truth=model).axes[0].lines) == 4


def test_live_in_a_notebook_updates_one_picture(monkeypatch):
    shown = []

    class Handle:
        update = shown.append

    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr("IPython.display.display", lambda image, **_: shown.append(image) or Handle)
    mf.fit(X, start=TRUTH, tol=0, max_iter=2, callback=mf.watch(X, pause=0), progress=False)
    assert len({image.data for image in shown}) == 3


def test_live_without_a_screen_points_to_the_gif():
    with pytest.raises(mf.DataError, match="animate"):
        mf.watch(X)


def test_checks_draw_on_given_axes():
    fit, (_, axes) = mf.fit(X, k=3), plt.subplots(1, 3)
    for draw, ax in zip(
        (fit.plot_qq, fit.plot_uncertainty, fit.plot_convergence), axes, strict=True
    ):
        assert draw(ax=ax) is ax.figure
    expected, observed = axes[0].lines[1].get_data()
    shares = (np.arange(len(observed)) + 0.5) / len(observed)
    assert_allclose(observed, np.quantile(X, shares, method="inverted_cdf"))
    assert_allclose(fit.model.cdf(expected), shares, atol=0.02)
    tallest = max(patch.get_data().values.max() for patch in axes[1].patches)
    assert tallest == pytest.approx(fit.uncertainty.max())
    assert_allclose(axes[2].lines[0].get_ydata(), [fit.loglik - s.loglik for s in fit.history])


@pytest.mark.parametrize("name", ["full", "binomial", "categorical", "regression"])
def test_any_model_is_animated(name, tmp_path):
    truth = CASES[name].truth
    fit = mf.fit(CASES[name].table(200), start=truth, accelerate=False, tol=0, max_iter=2)
    fit.animate(tmp_path / "em.gif", truth=truth if name in ("full", "binomial") else None)
    assert Image.open(tmp_path / "em.gif").n_frames == 3


@pytest.mark.parametrize(
    ("family", "x", "top"),
    [
        (mf.Beta(), np.random.default_rng(0).beta(0.5, 4, 200), 1),
        (mf.VonMises(360), np.r_[-5, np.random.default_rng(0).normal(350, 30, 200) % 360], 360),
    ],
)
def test_angles_and_proportions_are_drawn_within_their_range(family, x, top):
    [ax] = mf.fit(x, family, k=1).plot().axes
    along, heights = ax.lines[0].get_data()
    assert ax.get_xscale() == "linear" and ax.patches[0].get_data().edges[0] >= -1e-3 * top
    assert 0 < along.min() < along.max() < top and heights.all()
