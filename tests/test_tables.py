"""Tables of mixed columns, answers in any coding, and choosing among families."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

CUSTOMERS = mf.Mixture(
    mf.Product(
        mf.Gaussian(columns=["age", "spend"]),
        mf.Categorical([["basic", "plus", "pro"], [False, True]], columns=["plan", "member"]),
    ),
    [0.5, 0.3, 0.2],
    means=[[25, 30], [45, 80], [65, 40]],
    sds=[[4, 8], [7, 15], [6, 10]],
    probabilities=[
        [[0.8, 0.15, 0.05], [0.8, 0.2, 0]],
        [[0.1, 0.3, 0.6], [0.2, 0.8, 0]],
        [[0.3, 0.6, 0.1], [0.5, 0.5, 0]],
    ],
)
ITEMS = mf.Mixture(mf.Categorical(), probabilities=[[[0.7, 0.2, 0.1]] * 5, [[0.1, 0.2, 0.7]] * 5])


@pytest.mark.parametrize("seed", range(3))
def test_selection_finds_three_groups_in_a_mixed_table_with_gaps(seed):
    table = CUSTOMERS.sample(800, seed)
    table = table.mask(np.random.default_rng(seed).random(table.shape) < 0.1).dropna(how="all")
    assert mf.select(table, k=range(1, 6)).best.model.k == 3


@pytest.mark.parametrize("seed", range(3))
def test_the_wrong_family_invents_groups_and_the_right_one_wins(seed):
    truth = mf.Mixture(mf.NegativeBinomial(), means=[5, 60], dispersions=[0.3, 0.2])
    choice = mf.select(truth.sample(1000, seed), [mf.Poisson(), mf.NegativeBinomial()], range(1, 7))
    assert (choice.best.model.k, choice.best.model.family) == (2, mf.NegativeBinomial())
    assert choice.table.query("family == 'Poisson'").k.iloc[0] > 3
    truth = mf.Mixture(mf.BetaBinomial(80), probabilities=[0.2, 0.7], dispersions=0.08)
    assert mf.select(truth.sample(1000, seed), truth.family, range(1, 7)).best.model.k == 2


@pytest.mark.parametrize("source", ["pandas", "polars", "file"])
def test_what_is_chosen_and_left_out_is_said(source, tmp_path):
    table = CUSTOMERS.sample(300, seed=0).assign(
        customerId=range(300),
        name=[f"person {i}" for i in range(300)],
        joined=[datetime.date(2020, 1, 1 + i % 3) for i in range(300)],
        visits=np.random.default_rng(0).poisson(3, 300),
        notes="x",
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    data = {"pandas": table, "polars": pl.from_pandas(table), "file": tmp_path / "table.csv"}[
        source
    ]
    with pytest.warns(mf.FitWarning, match="Left out, as"):
        fit = mf.fit(data, {"Visits": mf.Poisson(), "notes": None}, 3)
    assert [part.columns for part in fit.model.family.parts] == [
        ("age", "spend"),
        ("plan", "member"),
        ("visits",),
    ]
    assert all(f"'{name}'" in str(fit.warnings) for name in ("customerId", "name", "joined"))
    assert "Categorical: plan, member\nPoisson: visits" in str(fit) and fit.n_parameters == 29
    assert fit.model.logpdf(table).sum() == pytest.approx(fit.loglik)


def test_any_coding_gives_the_same_fit():
    x = ITEMS.sample(500, seed=0)
    codings = x, x + 1, 10 * x - 5.5, np.array(["agree", "neither", "oppose"])[x].tolist()
    fits = [mf.fit(coded, mf.Categorical(), 2) for coded in codings]
    assert {(round(fit.bic, 6), fit.n_parameters) for fit in fits} == {(round(fits[0].bic, 6), 21)}


def test_g_squared_is_that_of_the_contingency_table():
    x = ITEMS.sample(3000, seed=0)
    fit, cells = mf.fit(x, mf.Categorical(), 2), np.array(list(np.ndindex(*[3] * 5)))
    observed = np.bincount(x @ 3 ** np.arange(5)[::-1], minlength=243)
    statistic = stats.power_divergence(observed, 3000 * fit.model.pdf(cells), lambda_=0).statistic
    assert (fit.g_squared, fit.degrees_of_freedom) == (pytest.approx(statistic), 243 - 1 - 21)
    assert mf.fit(x[:, 0], mf.Poisson(), 1).g_squared is None


def test_more_parameters_than_the_table_can_identify():
    with pytest.warns(mf.FitWarning, match="not identifiable.* 7 parameters, not 11"):
        mf.fit(ITEMS.sample(500, seed=0)[:, :3] > 0, mf.Bernoulli(), 3)


def test_answers_as_people_type_them(tmp_path):
    rows = "None,1,AA\nheavy,4+,Aa\nNA,2,aa\nheavy,1,AA\n" * 3
    (tmp_path / "a.csv").write_text(f"smokes,cups,gene\n{rows} HEAVY.,1,aa\nSource: a survey,,\n")
    with pytest.warns(mf.FitWarning):
        fit = mf.fit(tmp_path / "a.csv", mf.Categorical(), 1)
    assert fit.model.family.levels == (("None", "heavy"), (1, 2, "4+"), ("AA", "Aa", "aa"))
    assert fit.n_rows == 13 and "the note below the table" in fit.warnings[0]
    assert "'AA', 'Aa', 'aa' differ only in letter case" in fit.warnings[1]


def test_a_rare_poisson_component_is_kept():
    x = np.random.default_rng(0).poisson(np.repeat([2, 30], [970, 30]))
    assert_allclose(mf.fit(x, mf.Poisson(), 2).model.weights, [0.97, 0.03], atol=1e-3)


def test_noise_takes_a_gross_outlier():
    x = mf.Mixture(mf.Gaussian(), means=[[0, 0], [6, 0]], sds=1).sample(400, seed=0)
    x[0] = 9999
    model = mf.fit(x, mf.Noise(mf.Gaussian()), 2).model
    assert_allclose(model.means, [[0, 0], [6, 0]], atol=0.25)
    assert model.k == 2 and np.flatnonzero(model.predict(x) == 2).tolist() == [0]


@pytest.mark.parametrize(
    ("custom", "closed"),
    [
        (mf.Custom(stats.norm), mf.Gaussian()),
        (mf.Custom(stats.gamma), mf.Gamma()),
        (mf.Custom(stats.poisson), mf.Poisson()),
        (mf.Custom(lambda x, rate: np.log(rate) - rate * x, {"rate": (0, None)}), mf.Exponential()),
    ],
)
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_custom_family_agrees_with_the_closed_form(custom, closed, unit):
    x = np.ceil(unit * mf.Mixture(mf.Gamma(), shapes=[1, 9], scales=[3, 30]).sample(600, seed=0))
    ours, theirs = (mf.fit(x, family, 2) for family in (custom, closed))
    assert (ours.loglik, ours.n_parameters) == (
        pytest.approx(theirs.loglik, abs=1e-3),
        theirs.n_parameters,
    )


def test_data_that_is_not_overdispersed_reaches_the_simpler_family():
    rng = np.random.default_rng(0)
    for x, wide, simple in [
        (rng.binomial(8, 0.5, 2000), mf.NegativeBinomial(), mf.Poisson()),
        (rng.hypergeometric(9, 9, 8, 2000), mf.BetaBinomial(8), mf.Binomial(8)),
        (rng.uniform(size=200), mf.StudentT(), mf.Gaussian()),
    ]:
        fit = mf.fit(x, wide, 1)
        assert fit.converged and fit.loglik == pytest.approx(mf.fit(x, simple, 1).loglik, abs=0.01)


T = pd.DataFrame(
    {"y": [1, 0, 2.5, -1], "n": [3, 3, 1, 2], "s": ["a", "b", "c", "a"], "z": [1, 0, 2, 4]}
)
ANSWERS = mf.Mixture(mf.Categorical(["a", "b"], columns="s"), probabilities=[[0.5, 0.5]])
REFUSALS = {
    "column 'y', row 3: the count -1 is negative": lambda: mf.fit(T.y, mf.Poisson(), 1),
    "column 'y', row 2: 2.5 is not a whole number": lambda: mf.fit(
        T.y[:3], mf.NegativeBinomial(), 1
    ),
    "column 'z', row 2: 2 is above the row's trials": lambda: mf.fit(
        T, mf.BetaBinomial("n", columns="z"), 1
    ),
    "column 'z', row 1: the exposure 0 is not above": lambda: mf.fit(
        T, mf.Poisson("z", columns="n"), 1
    ),
    "column 'z', row 1: 0 is not above zero.*ZeroInflated": lambda: mf.fit(T.z, mf.Lognormal(), 1),
    "column 'y', row 3: -1 is negative": lambda: mf.fit(T.y, mf.Exponential(), 1),
    "column 'y', row 3: -1 is not above zero": lambda: mf.fit(
        T.y, mf.ZeroInflated(mf.Weibull()), 1
    ),
    "column 'y', row 3: -1 is outside the support": lambda: mf.fit(T.y, mf.Custom("rayleigh"), 1),
    "column 's', row 1: 'b' is a third level": lambda: mf.fit(T.s, mf.Bernoulli(), 1),
    "column 's', row 2: 'c' is not one of the model's levels": lambda: ANSWERS.predict(T),
    "column 'z', row 1: 0 gives no finite log": lambda: mf.fit(T, mf.Regression("log(z) ~ n"), 1),
    "column 'y', row 1: it gives no finite log": lambda: mf.fit(T, mf.Regression("z ~ log(y)"), 1),
    "I\\(2 \\* n\\) is constant or follows": lambda: mf.fit(T, mf.Regression("y ~ n + I(2*n)"), 1),
    "no column 'zz'; did you mean 'z'": lambda: mf.fit(T, mf.Regression("y ~ zz"), 1),
    "row 2: the lower end, 2.5, is not below": lambda: mf.fit(
        T, mf.Censored(mf.Gaussian(), "y", "n"), 1
    ),
    "column 'z', row 2: the event must be": lambda: mf.fit(
        T, mf.Censored(mf.Gamma(), event="z", columns="n"), 1
    ),
    "every value in column 'n' is censored": lambda: mf.fit(
        T.n, mf.Censored(mf.Gaussian(), lower=5), 1
    ),
    "needs a distribution with known tails": lambda: mf.Censored(mf.Categorical(), lower=1),
    "column 'n' is in two parts": lambda: mf.fit(
        T, mf.Product(mf.Poisson(columns="n"), mf.Gamma(columns="N")), 1
    ),
    "row 1: '1O' is text, not a number": lambda: mf.fit(
        {"a": ["1", "1O", "3"], "b": ["x"] * 3}, k=1
    ),
    "cannot be compared": lambda: mf.select(T.n, [mf.Poisson(), mf.Gaussian()], 1),
    "sampling needs rows with x": lambda: mf.Mixture(
        mf.Regression("y ~ x"), coefficients=[[0, 1]], sds=1
    ).sample(3),
    "probabilities must add to 1": lambda: mf.Mixture(mf.Multinomial(), probabilities=[[0.5, 0.6]]),
    "shapes must be above 0": lambda: mf.Mixture(mf.Gamma(), shapes=[0], scales=[1]),
    "row 1: 0 is the end of the support": lambda: mf.fit(T.z, mf.Custom("gamma"), 1),
    "n must be whole, and so held": lambda: mf.Custom("binom"),
    "must work as f": lambda: mf.fit(T.z, mf.Custom(lambda x, a: x, {"b": (0, 1)}), 1),
    "its response may use only": lambda: mf.Regression("center(y) ~ n"),
    "levels names 'zz'": lambda: mf.fit(T, mf.Regression("y ~ n", levels={"zz": [1]}), 1),
    r"s\[T.c\] is constant": lambda: mf.fit(
        T, mf.Regression("y ~ s"), 1, sample_weight=[1, 1, 0, 1]
    ),
    "takes rates, not means": lambda: mf.Mixture(mf.Poisson(), means=[1]),
    "scipy.stats has no distribution 'describe'": lambda: mf.Custom("describe"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_names_its_cause(message):
    with pytest.raises(mf.DataError, match=message):
        REFUSALS[message]()


@pytest.mark.filterwarnings("ignore:The best k")
def test_a_level_seen_once_does_not_decide_the_held_out_likelihood():
    table = {
        "x": np.random.default_rng(0).normal(np.arange(400) % 2 * 5),
        "c": ["rare", *"abc" * 133],
    }
    assert mf.select(table, k=[1, 2, 3], criterion="heldout").best.model.k > 1


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("genextreme", (-0.1, 100, 10)),
        ("vonmises", (2, 1, 1)),
        ("pareto", (3,)),
        ("beta", (2, 5)),
        ("t", (4, 50, 3)),
    ],
)
def test_scipys_distributions_free_the_right_parameters(name, truth):
    frozen = getattr(stats, name)(*truth)
    x = frozen.rvs(500, random_state=0)
    assert 0 < mf.fit(x, mf.Custom(name), 1).loglik - frozen.logpdf(x).sum() < 6


def test_row_numbers_are_left_out_in_any_order_but_ranks_are_not():
    rng = np.random.default_rng(0)
    table = {name: rng.permutation(200) + 1 for name in ("no", "wealth", "crime", "schooling")}
    with pytest.warns(mf.FitWarning, match="as identifiers: column 'no'.$"):
        assert mf.fit(table, k=1).model.family.columns == ("wealth", "crime", "schooling")
