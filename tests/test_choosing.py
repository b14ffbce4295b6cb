"""With no family, each column of a table gets the one that suits it."""

import json
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import mixfit as mf
from mixfit.data import ArrayTable
from mixfit.data.sources import as_source
from mixfit.data.tally import Tally, joined
from mixfit.inputs.choosing import choose
from mixfit.io import contents
from mixfit.sklearn import GaussianMixture

N = 600


def either(rng, share, one, other):
    return np.where(rng.random(N) < share, one, other)


def chosen(table, **options):
    return choose(as_source(pd.DataFrame(table)), [], {}, **options)


PLAIN = "Gaussian: x"
COLUMNS = {
    "unequal normal groups": (
        PLAIN,
        lambda r: either(r, 0.8, r.normal(20, 3, N), r.normal(32, 5, N)),
    ),
    "a small far group": (PLAIN, lambda r: either(r, 0.9, r.normal(10, 1, N), r.normal(40, 8, N))),
    "whole millimetres": (
        PLAIN,
        lambda r: either(r, 0.7, r.normal(18, 2, N), r.normal(28, 4, N)).round(),
    ),
    "one wild value": (PLAIN, lambda r: np.r_[r.normal(50, 5, N - 1), 700]),
    "whole salaries": (PLAIN, lambda r: r.normal(55_000, 9000, N).round()),
    "incomes": ("log scale", lambda r: r.lognormal(10, 0.7, N).round()),
    "waits": ("cube-root scale", lambda r: r.gamma(2, 3, N)),
    "proportions": ("logit scale", lambda r: r.beta(5, 1.5, N)),
    "both ends": ("logit scale", lambda r: either(r, 0.5, r.beta(1, 8, N), r.beta(8, 1, N))),
    "yes or no": ("Bernoulli", lambda r: r.integers(1, 3, N)),
    "a rating": ("Categorical", lambda r: r.normal(6, 2, N).round().clip(0, 10)),
    "doses": ("Categorical", lambda r: r.choice([0, 0.5, 1, 2, 5, 10], N)),
    "rare events": ("Poisson: x", lambda r: r.poisson(1, N)),
    "two rates": ("Poisson: x", lambda r: either(r, 0.6, r.poisson(2, N), r.poisson(15, N))),
    "overdispersed": ("NegativeBinomial: x", lambda r: r.negative_binomial(2, 0.2, N)),
    "extra zeros": ("ZeroInflated Poisson", lambda r: either(r, 0.6, r.poisson(5, N), 0)),
    "spending": (
        "ZeroInflated Lognormal",
        lambda r: either(r, 0.7, r.lognormal(5, 1, N).round(2), 0),
    ),
    "hours": ("ZeroInflated Gaussian", lambda r: either(r, 0.7, r.normal(40, 8, N).round(), 0)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_gets_its_family_in_any_order_or_as_frequencies(name):
    wanted, make = COLUMNS[name]
    x = make(np.random.default_rng(0))
    choice = chosen({"x": x})
    assert choice.reasons == [PLAIN] if wanted == PLAIN else wanted in choice.reasons[0]
    values, counts = np.unique(x, return_counts=True)
    assert chosen({"x": values}, sample_weight=counts).family == choice.family


def mixed_table(seed):
    rng = np.random.default_rng(seed)
    z = rng.random(N) < 0.4
    logs = rng.multivariate_normal([6, 3], [[0.4, 0.2], [0.2, 0.3]], N) + np.outer(z, [2.5, 1])
    site = np.where(z, rng.choice(3, N, p=[0.7, 0.2, 0.1]), rng.choice(3, N))
    return z, pd.DataFrame(
        {
            "income": np.exp(logs[:, 0]).round(2),
            "score": logs[:, 1].round(2),
            "visits": rng.poisson(np.where(z, 6, 2)),
            "spent": either(rng, 0.7, rng.lognormal(5, 1, N).round(2), 0),
            "rating": rng.normal(2.2 + 1.7 * z).round().clip(1, 5),
            "smokes": rng.integers(1, 3, N),
            "north": 1 * (site == 1),
            "south": 1 * (site == 2),
        }
    )


def test_the_groups_are_found_and_drawn_rows_could_be_real():
    _, table = mixed_table(0)
    model = mf.select(table, k=range(1, 4)).best.model
    new_z, new = mixed_table(1)
    assert model.k == 2 and adjusted_rand_score(new_z, model.predict(new)) > 0.9
    drawn = model.sample(3000, seed=0)
    assert set(drawn) == set(table) and (drawn.income > 0).all() and (drawn.spent >= 0).all()
    assert (drawn.spent == 0).mean() == pytest.approx(0.3, abs=0.05) and not (
        drawn.visits % 1
    ).any()
    assert set(drawn.rating) == set(table.rating) and set(drawn.smokes) == {1, 2}
    assert set(drawn.north + drawn.south) == {0, 1}
    within = model.parts[0].covariances
    assert (within[:, 0, 1] > 0.1).all()  # income stays correlated with the score


def test_the_choice_is_told_and_can_be_overruled(mixfit):
    _, table = mixed_table(0)
    table.to_csv("t.csv", index=False)
    for told in str(mf.fit(table, k=1).summary()), mixfit("fit", "t.csv", "-k", 1).out:
        assert "income (log scale" in told and "Poisson: visits (counts)" in told
        assert ("--family income=identity" in told) != ("{'income': 'identity'}" in told)
    both = table[["income", "score"]]
    plain = mf.fit(both, mf.Gaussian(), k=1).loglik
    assert mf.fit(both, {"income": "identity"}, k=1).loglik == pytest.approx(plain)
    options = "-c", "income", "-c", "score", "--family", "income=identity", "-k", 1, "--json"
    assert json.loads(mixfit("fit", "t.csv", *options).out)["loglik"] == pytest.approx(plain)


def test_a_streamed_file_is_judged_by_all_its_rows(monkeypatch, tmp_path):
    _, table = mixed_table(2)
    table = pd.concat([table] * 10).sort_values(["spent", "visits"], ascending=False)
    table.to_parquet(path := tmp_path / "t.parquet", index=False, row_group_size=500)
    whole = choose(as_source(path), [], {})
    for name, size in ("CHUNKED_FROM", 1), ("CHUNK_CELLS", 4000):
        monkeypatch.setattr(contents, name, size)
    source = as_source(path)
    assert len(source.chunks) > 3 and choose(source.head, [], {}) == whole


@pytest.mark.parametrize("levels", [[0, 1, 2, 3], [1, 2, 3]])
def test_dummy_columns_are_one_item(levels):
    codes = np.random.default_rng(0).choice(4, N, p=[0.5, 0.004, 0.3, 0.196])
    table = pd.DataFrame({f"site_{level}": 1 * (codes == level) for level in levels})
    fit, twin = mf.fit(table, k=1), mf.fit(codes, mf.Categorical(), k=1)
    assert (fit.loglik, fit.n_parameters) == pytest.approx((twin.loglik, 3))
    gappy = table.assign(site_3=np.nan)
    wanted = np.where(
        np.isin(codes, [1, 2]) | (codes == 0) * (0 in levels), twin.model.pdf(codes), 0
    )
    unseen = (wanted == 0).mean()
    assert_allclose(fit.model.pdf(gappy), np.where(wanted, wanted, unseen))


def test_rare_items_that_miss_each_other_are_not_dummies():
    table = {name: 1 * (np.arange(N) // 10 == at) for at, name in enumerate(["gout", "asthma"])}
    assert chosen(table).parts == ["Bernoulli: gout, asthma"]


def test_a_total_is_left_out_beside_its_items():
    items = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (N, 4)), columns=list("abcd"))
    choice = chosen({"total": items.sum(axis=1), **items})
    assert choice.parts == ["Categorical: a, b, c, d"] and "'total'" in choice.left_out[0]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("x", lambda r: [f"{code:05d}" for code in r.integers(500, 3000, N)]),
        ("x", lambda r: r.choice(r.integers(10_000, 99_999, 30), N)),
        ("x", lambda r: r.choice(900_000, N, replace=False) + 100_000),
        ("x", lambda r: r.normal(5e10, 1e9, N).round()),
        ("x", lambda r: r.choice(2000, N, replace=False)),
        ("Zip code", lambda r: r.integers(1000, 1100, N)),
        ("custid", lambda r: r.integers(1000, 9000, N)),
    ],
)
def test_codes_are_left_out(name, make):
    rng = np.random.default_rng(0)
    choice = chosen({name: make(rng), "paid": rng.normal(500, 50, N).round()})
    assert choice.parts == ["Gaussian: paid"] and repr(name) in choice.left_out[0]


@pytest.mark.parametrize("spell", [int, "S{}".format])
def test_repeated_subjects_are_pointed_out(spell):
    table = {
        "bird": list(map(spell, np.arange(N) // 12)),
        "mass": np.random.default_rng(0).normal(size=N),
    }
    with pytest.warns(mf.FitWarning) as caught:
        assert mf.fit(table, k=1).model.family.columns == ("mass",)
    assert "repeat by column 'bird', whose 50 values have about 12 rows" in str(caught[-1].message)


def test_a_bare_array_has_one_family():
    _, table = mixed_table(0)
    assert mf.fit(table.to_numpy()[:, :5], k=1).model.family == mf.Gaussian()
    flags = table[["smokes", "north"]]
    assert isinstance(mf.fit(flags.to_numpy(), k=1).model.family, mf.Bernoulli)
    with pytest.warns(mf.FitWarning, match="Only two values"):
        assert_allclose(GaussianMixture().fit(flags).means_[0], flags.mean())


def test_online_em_does_not_narrow_the_family_to_its_first_batch():
    online = mf.Online(k=1)
    online.update({"x": [1, 2, 3] * 20})
    assert online.update({"x": [-7.5, 9.5]}).family == mf.Gaussian(columns="x")


def test_levels_in_words_are_for_the_columns_of_words(mixfit):
    _, table = mixed_table(0)
    table.assign(mood=["low", "high"] * (N // 2)).to_csv("t.csv", index=False)
    mixfit("fit", "t.csv", "--levels", "low,high", "-k", 1, "-o", "m.json")
    assert mf.load("m.json").marginal("mood").family.levels == (("low", "high"),)


def test_a_covariance_structure_asks_for_a_gaussian(mixfit):
    mixed_table(0)[1][["visits", "rating"]].to_csv("t.csv", index=False)
    assert "Gaussian tied" in mixfit("fit", "t.csv", "--covariance", "tied", "-k", 1).out


def test_a_long_columns_tally_is_the_sum_of_its_parts():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=300_000), rng.integers(3, size=300_000) * 1.0
    x[::7], x[::11] = 0, np.nan
    whole = Tally.of(ArrayTable(x), 0, weights)
    parts = (Tally.of(ArrayTable(x[at::3]), 0, weights[at::3]) for at in range(3))
    summed = reduce(joined, parts)
    for name in "values", "rows", "weights", "low", "high":
        assert_allclose(getattr(whole, name), getattr(summed, name))
    present = ~np.isnan(x)
    wanted = np.quantile(x[present], [0.1, 0.9], weights=weights[present], method="inverted_cdf")
    assert_allclose(whole.quantiles([0.1, 0.9]), wanted, rtol=2e-3)


def agreement(z, table):
    return adjusted_rand_score(z, mf.fit(table, k=2).model.predict(table))


def test_one_zero_does_not_cost_a_column_its_correlations():
    rng = np.random.default_rng(0)
    z, a = rng.random(N) < 0.5, rng.lognormal(3, 0.5, N)
    table = pd.DataFrame({"a": np.r_[0, a[1:]], "b": a * rng.lognormal(0.5 * z, 0.08)})
    assert agreement(z, table) > 0.9
    assert mf.fit(table, k=2).model.sample(5000, seed=0).min() >= 0


def test_counts_join_the_gaussian_only_if_they_are_correlated_within_groups():
    rng = np.random.default_rng(0)
    z, size = rng.random(N) < 0.5, rng.gamma(4, 4, N)
    related = pd.DataFrame({"a": rng.poisson(1.2 * size), "b": rng.poisson(size * (0.5 + 1.5 * z))})
    assert agreement(z, related) > 0.8
    apart = {"a": rng.poisson(6 + 14 * z), "b": rng.poisson(8 + 20 * z)}
    assert chosen(apart).parts == ["Poisson: a, b"]


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_recoded_flag_or_boolean_dummies_make_no_false_groups(tmp_path):
    rng = np.random.default_rng(0)
    z, male, site = rng.random(N) < 0.5, rng.integers(2, size=N), rng.choice(list("abc"), N)
    x = rng.normal(3 * z)
    assert agreement(z, pd.DataFrame({"male": male, "sex": male + 1, "x": x})) > 0.65
    (dummies := pd.get_dummies(pd.DataFrame({"x": x, "site": site}))).to_csv(
        tmp_path / "d.csv", index=False
    )
    assert agreement(z, dummies) == agreement(z, tmp_path / "d.csv") > 0.65


def test_measurements_that_resemble_codes_are_kept():
    rng = np.random.default_rng(0)
    table = {
        "platelet_num": rng.normal(250, 90, N).round(),
        "lines_of_code": rng.normal(900, 90, N).round(),
        "years": np.arange(N) // 10 + 20,
        "bytes": either(rng, 0.5, rng.normal(3e8, 4e7, N), rng.normal(5e8, 4e7, N)).round(),
        "salary": rng.choice(rng.integers(30_000, 90_000, 40), N),
    }
    assert not chosen(table).left_out


def test_options_that_need_numbers_get_them(mixfit):
    _, table = mixed_table(0)
    table.assign(mood=["never", "some", "often"] * (N // 3)).to_csv("t.csv", index=False)
    assert "zero-inflated" in mixfit("fit", "t.csv", "-c", "spent", "--zero-inflated", "-k", 1).out
    assert "Gaussian" in mixfit("fit", "t.csv", "-c", "rating", "-k", 2, "--cutoff").out
    worded = "--family", "mood=ordinal", "--levels", "never,some,often"
    assert "never|some" in mixfit("fit", "t.csv", *worded, "-k", 1).out


def test_pixels_are_measurements():
    pixels = np.random.default_rng(0).normal(np.arange(12), 8, (N, 12)).round().clip(0, 16)
    table = pd.DataFrame(pixels).add_prefix("p")
    assert chosen(table).family == mf.Gaussian(columns=list(table))


def test_the_table_of_candidates_names_only_the_parts_that_differ():
    table = mf.select(mixed_table(0)[1][["score", "visits", "smokes"]], k=2).summary().table
    assert sorted(row[0] for row in table[1:]) == ["Gaussian E × ...", "Gaussian V × ..."]
