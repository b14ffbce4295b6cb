"""What the pictures show, against numbers that are worked out here, and that it can be read."""

import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.path import Path
from numpy.testing import assert_allclose
from scipy import special, stats

import mixfit as mf
from mixfit.plots.names import fitted, width

N = 400
GROUP = np.arange(N) % 2
QUESTION = "Thinking about the last twelve months, how satisfied were you with {} where you work?"


@pytest.fixture
def rng():
    yield np.random.default_rng(0)
    plt.close("all")


def ticks(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def assert_legible(figure):
    """No name leaves the picture, or is printed over another."""
    figure.draw_without_rendering()
    texts = [text for legend in figure.legends for text in legend.get_texts()]
    for ax in figure.axes:
        texts += [ax.xaxis.label, ax.yaxis.label, ax._left_title]
        for axis in ax.xaxis, ax.yaxis:
            if type(axis.get_major_locator()).__name__ == "FixedLocator":
                texts += axis.get_ticklabels()
    boxes = [(t.get_text(), t.get_window_extent()) for t in texts if t.get_text()]
    for text, box in boxes:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text
    for (one, first), (other, second) in combinations(boxes, 2):
        assert not first.overlaps(second), (one, other)


def test_a_transformed_column_is_drawn_in_its_own_units(rng):
    x = np.exp(rng.normal(6 + 3 * GROUP, 0.7))
    fit = mf.fit(x, mf.Transformed(mf.Gaussian(), "log"), k=2)
    [ax] = fit.plot(cutoff=2012.36).axes
    bars, (along, heights) = ax.patches[0].get_data(), ax.lines[0].get_data()
    assert ax.get_xscale() == "log" and ax.texts[0].get_text() == " cutoff 2,012"
    counts = bars.values * np.diff(np.log10(bars.edges)) * N
    assert_allclose(counts[1:-1], np.histogram(x, bars.edges)[0][1:-1])
    each = stats.norm.pdf(np.log(along)[:, None], fit.model.means.ravel(), fit.model.sds.ravel())
    assert_allclose(heights, each @ fit.model.weights * np.log(10))
    assert_allclose(fit.plot_qq().axes[0].lines[1].get_ydata(), np.sort(x))


def test_the_history_of_an_estimated_power(rng):
    x = rng.normal(4 + 2 * (np.arange(N) % 3), 0.4) ** 3
    fit = mf.fit(x, mf.Transformed(mf.Gaussian(), "box-cox"), k=3)
    axes = {ax.get_ylabel(): ax for ax in fit.plot_history().axes}
    assert_allclose(axes["responsibility"].lines[0].get_xdata(), x)
    assert_allclose([a.get_ydata()[-1] for a in axes["median"].lines], [64, 216, 512], rtol=0.05)


@pytest.mark.parametrize(("how", "d"), [("log", 2), ("logit", 2), ("box-cox", 2), ("box-cox", 7)])
def test_a_contour_holds_nine_rows_in_ten(how, d, rng):
    y = rng.normal(size=(2000, d)) + rng.normal(size=(2000, 1))
    x = {"log": np.exp(y), "logit": special.expit(y), "box-cox": (y + 9) ** 2}[how]
    [ax] = mf.fit(x, mf.Transformed(mf.Gaussian(), how), k=1).plot(ax=plt.gca()).axes
    points = ax.collections[0].get_offsets()
    if d == 2:
        assert_allclose(points, x)
    inside = Path(ax.lines[0].get_xydata()).contains_points(points)
    assert inside.mean() == pytest.approx(0.9, abs=0.025)


def test_one_class_has_the_datas_own_profile_and_intervals(rng):
    data = pd.DataFrame(
        {
            "height": rng.normal(170, 8, N),
            "income": np.exp(rng.normal(10, 1, N)),
            "rating": rng.choice([1, 2, 3, 5], N),
            "smokes": rng.choice(["no", "yes"], N),
            "colour": rng.choice(["blue", "green", "red"], N),
            "spent": rng.gamma(5, size=N) * (rng.random(N) < 0.7),
        }
    ).join(pd.get_dummies(rng.choice([*"abc"], N), drop_first=True, dtype=int))
    family = mf.Product(
        mf.Transformed(mf.Gaussian(columns=["height", "income"]), {"income": "log"}),
        mf.Ordinal(columns=["rating"]),
        mf.Categorical(columns=["smokes", "colour"]),
        mf.ZeroInflatedEach(mf.Gamma(columns=["spent"])),
        mf.Multinomial(1, rest=True, columns=["b", "c"]),
    )
    fit = mf.fit(data, family, k=1)
    measured, rated, chances = (figure := fit.plot_profile()).axes
    assert_legible(figure)
    assert "standardised" in measured.get_xlabel()
    ends = np.array(measured.collections[0].get_segments())[..., 0]
    assert_allclose(ends[:2], [[-1.96 / N**0.5, 1.96 / N**0.5]] * 2, rtol=0.01)
    assert_allclose(rated.lines[0].get_xdata(), data.rating.mean(), 1e-4)
    drawn = dict(zip(ticks(chances), chances.lines[0].get_xdata(), strict=True))
    shares = {"smokes = yes": data.smokes == "yes", "spent = 0": data.spent == 0, "b": data.b}
    shares |= {"red": data.colour == "red", "none of b, c": data.b + data.c == 0}
    assert_allclose([drawn[name] for name in shares], [a.mean() for a in shares.values()], 1e-5)
    p = drawn["smokes = yes"]
    wald = special.expit(special.logit(p) + np.array([-1.96, 1.96]) / np.sqrt(N * p * (1 - p)))
    assert_allclose(chances.collections[0].get_segments()[0][:, 0], wald, rtol=1e-3)
    assert len(fit.plot_profile(ax=plt.subplots()[1]).axes[0].child_axes) == 3
    [ax] = fit.plot(ax=plt.subplots()[1]).axes
    assert "Not shown: spent" in ax.get_title("left").replace("\n", " ")


def test_long_questions_differ_and_all_have_a_row(rng):
    names = [QUESTION.format(f"matter {j}") for j in range(32)]
    data = pd.DataFrame(rng.integers(1, 5, (N, 32)) + GROUP[:, None], columns=names)
    fit = mf.fit(data, mf.Ordinal(), k=1)
    [ax] = (figure := fit.plot()).axes
    assert all(f"matter {j} " in label for j, label in zip(range(32), ticks(ax), strict=True))
    assert_allclose(ax.lines[0].get_xdata(), data.mean(), rtol=1e-4)
    assert_legible(figure)
    [ax] = fit.plot_profile(ax=plt.subplots(figsize=(9, 3))[1]).axes
    assert f"The {len(ticks(ax))} most telling of 32" in ax.get_title("left")


@pytest.mark.parametrize("k", [2, 9])
def test_every_answer_is_drawn(k, rng):
    p = rng.dirichlet(np.ones(4), (k, 12))
    model = mf.Mixture(mf.Categorical(levels=[*"abcd"]), probabilities=p)
    with warnings.catch_warnings(action="ignore"):
        [ax] = (figure := mf.fit(model.sample(N, seed=0), start=model, max_iter=0).plot()).axes
    drawn = np.array([line.get_xdata() for line in ax.lines]).reshape(k, 12, 5)[..., 1:]
    assert_allclose(drawn, p if k == 2 else np.arange(k)[:, None, None] + 0.8 * (p - 0.5))
    assert_legible(figure)


@pytest.mark.parametrize(("items", "quantity"), [(2, "probability"), (3, "mean answer")])
def test_numbered_answers_are_a_scale_only_if_there_are_several(items, quantity, rng):
    fit = mf.fit(rng.integers(1, 5, (N, items)), mf.Categorical(), k=1)
    assert fit.plot().axes[0].get_xlabel() == quantity


def test_measurements_in_like_units_keep_them(rng):
    x = rng.normal(50 + 8 * GROUP[:, None], 1, (N, 8))
    [ax] = mf.fit(x, mf.Gaussian("diag"), k=2).plot_profile().axes
    assert ax.get_xlabel() == "mean"
    assert_allclose([a.get_xdata() for a in ax.lines], [x[::2].mean(axis=0), x[1::2].mean(axis=0)])


@pytest.mark.parametrize(
    "names",
    [
        [QUESTION.format(word) for word in ("pay", "hours", "pay and hours")],
        ["x" * 100 + end + "y" * 100 for end in "ab"],
        ["问" * 60 + end for end in "甲乙"],
    ],
)
def test_names_that_are_cut_still_differ(names):
    labels = fitted(names, 20)
    assert len(set(labels)) == len(names)
    assert all(width(label) <= 21 and label.count("\n") < 2 for label in labels)


def test_names_stay_text_and_inside_the_picture(rng):
    names = ["Weight, kg", r"$\oops$ _x", QUESTION.format("pay"), QUESTION.format("hours")]
    data = pd.DataFrame(rng.normal(size=(60, 4)), columns=names)
    assert_legible(mf.fit(data, mf.Gaussian(), k=1).plot())
    assert_legible(mf.fit(data[names[2:]], mf.Gaussian(), k=1).plot())
    [ax] = mf.fit(data[names[:1]], mf.Gaussian(), k=1).plot_qq().axes
    assert ax.get_ylabel() == "observed Weight, kg"


def test_chinese_is_drawn_with_an_installed_font(rng, tmp_path):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("no Chinese font is installed")
    data = pd.DataFrame({"体重": rng.normal(size=60), "颜色": rng.choice([*"红绿蓝"], 60)})
    fit = mf.fit(data, start=mf.fit(data, k=1).model.arranged(names=["第一组"]))
    with warnings.catch_warnings(action="error"):  # as for a missing glyph
        fit.plot(tmp_path / "fit.png")


@pytest.mark.filterwarnings("ignore:Left out 1 row")
def test_weights_are_drawn_along_each_covariate(rng):
    age, band = rng.uniform(18, 80, N), rng.choice([*"abcdef"], N)
    group = rng.random(N) < special.expit(2 * np.sin(age / 10))
    data = pd.DataFrame({"x": rng.normal(9 * group), "age": age, "band": band})
    data.loc[3, "age"] = np.nan
    fit = mf.fit(data, mf.Covariates(mf.Gaussian(columns=["x"]), "bs(age, df=4)"), k=2)
    along, chances = fit.plot().axes[1].lines[1].get_data()
    assert along[0] == data.age.min() and (np.diff(along) > 0).all()
    assert np.abs(chances - special.expit(2 * np.sin(along / 10))).mean() < 0.08
    ax = mf.fit(data, mf.Covariates(mf.Gaussian(columns=["x"]), "band"), k=2).plot().axes[1]
    assert [label.get_text() for label in ax.get_xticklabels()] == [*"abcdef"]
    assert_allclose(ax.lines[1].get_ydata(), pd.Series(group).groupby(band).mean(), atol=1e-3)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.filterwarnings("ignore:Left out 1 row")
def test_a_regression_is_drawn_along_each_variable(streamed, rng):
    age = np.linspace(18, 80, N)
    y = (age / 20) ** 2 + 5 * GROUP + rng.normal(0, 0.01, N)
    data = pd.DataFrame({"y": y, "age": age, "sex": np.array(["f", "m"])[GROUP]})
    data.loc[0, "y"] = np.nan
    source = data
    if streamed:
        source = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=2)
    by_age, by_sex = mf.fit(source, mf.Regression("y ~ poly(age, 2) + sex"), k=1).plot().axes
    assert (by_age.get_xlabel(), by_sex.get_xlabel()) == ("age", "sex")
    along, line = by_age.lines[0].get_data()
    x, adjusted = np.array(by_age.collections[0].get_offsets()).T
    assert_allclose(np.sort(x), age[1:])
    assert_allclose(line - (along / 20) ** 2, 2.5, atol=0.3)
    assert_allclose(adjusted, np.interp(x, along, line), atol=0.05)
    assert np.diff(by_sex.lines[0].get_ydata()) == pytest.approx(5, abs=0.01)
