import json
import re

import numpy as np
import pytest
from naive import random_gaussians, responsibilities
from scipy import special

import mixfit as mf

TRUTH = random_gaussians(3, 3, "tied", seed=3, spread=5)
X = TRUTH.sample(600, seed=0)


@pytest.fixture(scope="module")
def choice():
    return mf.select(X, k=range(1, 6))


def test_the_true_model_wins(choice):
    assert (choice.best.model.k, choice.best.model.family.covariance) == (3, "EEE")
    assert choice.best.loglik == pytest.approx(mf.fit(X, TRUTH.family, 3).loglik, abs=1e-4)


def test_the_table(choice):
    table = choice.table
    assert len(table) == len(table[["covariance", "k"]].drop_duplicates()) == 14 * 5
    assert table.degenerate.is_monotonic_increasing
    assert table.bic[~table.degenerate].round(5).is_monotonic_increasing
    shares = responsibilities(choice.best.model, X)
    assert table.entropy[0] == pytest.approx(1 - special.entr(shares).sum() / (600 * np.log(3)))
    assert table.smallest_group[0] == pytest.approx(shares.sum(axis=0).min(), abs=0.01)
    assert table.loglik.tolist() == pytest.approx([f.model.logpdf(X).sum() for f in choice.fits])


def test_printing_and_plotting(choice, tmp_path):
    assert re.search(r"Gaussian EEE +3", repr(choice)) and "<table>" in choice._repr_html_()
    line = choice.plot(tmp_path / "choice.png").axes[0].lines[0]
    own = choice.table.query("covariance == 'EEE'").sort_values("k")
    assert line.get_ydata().tolist() == pytest.approx((own.bic - choice.best.bic).tolist())


@pytest.mark.parametrize("criterion", ["icl", "aic", "heldout"])
def test_other_criteria(criterion):
    choice = mf.select(X, ["tied"], [1, 2, 3, 8], criterion=criterion)
    values = choice.table[criterion]
    assert choice.best.model.k == 3
    assert values[0] == (values.max() if criterion == "heldout" else values.min())
    if criterion == "heldout":  # unseen rows cost about one unit a parameter
        assert 5 < choice.best.loglik - values[0] < 40


@pytest.mark.filterwarnings("ignore:The best k")
@pytest.mark.parametrize(("criterion", "k"), [("bic", 2), ("icl", 1), ("aic", 2)])
def test_the_criterion_decides_whether_overlapping_groups_count(criterion, k):
    x = mf.Mixture(mf.Gaussian(), means=[0, 2.2], sds=1).sample(1000, seed=0)
    assert mf.select(x, "E", [1, 2], criterion=criterion).best.model.k == k


def test_degenerate_candidates_are_shown_and_never_win():
    x = np.r_[np.zeros(60), X[:300, 0] + 40]
    with pytest.warns(mf.FitWarning, match="edge"):
        choice = mf.select(x, ["E", "V"], [1, 2])
    last = choice.table.iloc[-1]
    assert last.degenerate and last.bic < choice.best.bic and not choice.best.degenerate


def test_rounding_invents_no_groups():
    truth = mf.Mixture(mf.Gaussian(), [0.5, 0.5], means=[20, 28], sds=[1.2, 1.8])
    assert mf.select(truth.sample(900, seed=0).round()).best.model.k == 2


@pytest.mark.parametrize("ks", [[1, 2], [4, 5]])
def test_a_winner_at_the_edge_is_said(ks):
    with pytest.warns(mf.FitWarning, match="at the edge of the range"):
        mf.select(X, "tied", ks)


def test_coins_by_held_out_likelihood_with_too_few_distinct_rows():
    truth = mf.Mixture(mf.Binomial(6), probabilities=[0.15, 0.8])
    with pytest.warns(mf.FitWarning, match="Skipped k = 8, 9"):
        assert mf.select(truth.sample(3000, seed=0), truth.family).best.model.k == 2
    choice = mf.select(truth.sample(3000, seed=0), truth.family, [2], criterion="heldout")
    assert 0 < choice.best.loglik - choice.table.heldout[0] < 12


def test_large_data():
    choice = mf.select(TRUTH.sample(60_000, seed=1), ["diag", "tied"], range(2, 5))
    assert (choice.best.model.k, choice.best.model.family.covariance) == (3, "tied")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "dic"}, "criterion must be one of"),
        ({"k": []}, "empty"),
        ({"sample_weight": np.full(600, 1 / 600), "weight_type": "frequency"}, "far fewer"),
        ({"k": [0, 1]}, "k must be a whole number"),
        ({"families": [mf.Gaussian(columns=0), mf.Gaussian(columns=1)]}, "cannot be compared"),
        ({"families": mf.Gaussian(columns=0), "columns": 1}, "not to both"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mf.DataError, match=message):
        mf.select(X, **options)


def test_old_faithful_against_mclust(shared):
    mclust = json.loads((shared / "reference/faithful.json").read_text())["mclust_default"]
    best = mf.select(shared / "reference/data/faithful.csv").best
    assert (best.model.family.covariance, best.model.k) == (mclust["model"], mclust["G"])
    assert best.bic <= -mclust["bic"]


def test_tiny_samples_get_no_component_for_each_row():
    assert mf.select(np.random.default_rng(0).normal(size=10)).best.model.k <= 4


def test_one_impossible_held_out_row_does_not_decide():
    heads = [0] * 50 + [10] * 50 + [5]
    with pytest.warns(mf.FitWarning, match="Skipped"):
        choice = mf.select(heads, mf.Binomial(10), [1, 2, 3, 4], criterion="heldout")
    assert choice.best.model.k > 1 and np.isfinite(choice.table.heldout).all()


@pytest.mark.parametrize("seed", [11, 21])
def test_on_large_data_a_k_that_starts_badly_still_wins(seed):
    rng = np.random.default_rng(seed)
    k, d = rng.integers(3, 7), [1, 2, 2, 3][seed % 4]
    weights, means = rng.dirichlet(np.full(k, 0.7)), 1.5 * rng.normal(size=(k, d))
    truth = mf.Mixture(mf.Gaussian(), weights, means=means, sds=rng.uniform(0.5, 1.4, (k, d)))
    assert mf.select(truth.sample(100_000, seed=seed), "VVI", k=range(1, 8)).best.model.k == k


def test_with_one_family_every_row_is_as_good_as_a_fit():
    x = np.random.default_rng(5).gamma(2, size=(300, 4))
    table = mf.select(x, "EEE", range(1, 8), criterion="icl").table.sort_values("k")
    alone = [mf.fit(x, mf.Gaussian("EEE"), k).loglik for k in range(1, 8)]
    assert (table.loglik > np.array(alone) - 1e-3).all() and not table.screened.any()


def test_only_candidates_that_cannot_win_are_screened(choice):
    table = choice.table
    assert table.screened.iloc[-1] and not table.screened[table.bic < table.bic[0] + 10].any()
    for fit in (choice.fits[place] for place in np.flatnonzero(~table.screened)):
        assert fit.loglik > mf.fit(X, fit.model.family, fit.model.k).loglik - 1e-3


def test_a_collapsed_candidate_is_not_followed():
    data = {"t": np.r_[2, [7] * 9, [8] * 5, [30] * 60], "seen": np.arange(75) < 25}
    family = mf.Censored(mf.Weibull(), event="seen")
    last = mf.select(data, family, range(1, 5), prior=0).fits[-1]
    assert last.degenerate and last.n_iter < 100


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_fit_half_way_to_collapse_is_not_sound(seed):
    chances = [[0.02, 0.03, 0.05, 0.3, 0.3], [0.3, 0.7, 0.7, 0.8, 0.2]]
    x = mf.Mixture(mf.Bernoulli(), [0.8, 0.2], probabilities=chances).sample(1500, seed=seed)
    for fit in mf.select(x, ["VVE", "EVE"], range(1, 7), prior=0).fits:
        further = mf.fit(x, start=fit.model, tol=0, max_iter=5, accelerate=False)
        assert fit.degenerate or not further.degenerate
