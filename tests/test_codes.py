"""What is taken as a missing cell, what is not, and what the user is told."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.sklearn import GaussianMixture

RNG = np.random.default_rng(0)
CLEAN = RNG.normal(50, 5, (300, 2)).round(1)
CLEAN[:30, 0] = CLEAN[30:40, 1] = np.nan
CODED = pd.DataFrame(np.where(np.isnan(CLEAN), [9999, -1], CLEAN), columns=["a", "b"])


def clean_means():
    return mf.fit(CLEAN, k=1).model.means


@pytest.mark.parametrize("missing", [[9999, -1], {"A": 9999, "b": ["-1"]}, {"*": [9999.0, -1]}])
def test_declared_codes_are_missing_and_the_model_keeps_them(missing, tmp_path):
    fit = mf.select(CODED, "full", 1, missing=missing).best
    assert_allclose(fit.model.means, clean_means())
    assert fit.missing_cells == {"a": {"9999": 30}, "b": {"-1": 10}}
    assert "Missing cells: a (30 '9999'); b (10 '-1')" in str(fit)
    fit.model.save(tmp_path / "m.json")
    model = mf.load(tmp_path / "m.json")
    assert model == fit.model
    for same in model, model.arranged(names=["all"]), mf.step(model, CODED):
        assert_allclose(same.logpdf(CODED.to_numpy()), model.logpdf(CLEAN), atol=1e-3)
    assert (abs(model.impute(CODED).to_numpy() - 50) <= 20).all()
    assert model.marginal("b").logpdf([-1]) == 0
    assert_allclose(*(model.predict_interval(x, "b") for x in (CODED, CLEAN)))
    assert CODED.a.max() == 9999


def test_codes_by_position_follow_their_columns(tmp_path):
    model = mf.fit(CODED.to_numpy(), k=1, missing={0: [9999], 1: [-1]}).model
    model.save(tmp_path / "m.json")
    assert mf.load(tmp_path / "m.json").missing == {0: [9999], 1: [-1]}
    assert model.marginal(1).missing == {0: [-1]}
    assert model.using(columns=["a", "b"]).missing == {"a": [9999], "b": [-1]}


def test_a_tensor_with_codes_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(mf.DataError, match="row 0: the cell is missing or a code"):
        mf.fit(torch.tensor(CODED.to_numpy()), k=1)
    assert mf.fit(torch.tensor(CODED.to_numpy()), k=1, missing=[], prior=0).n_rows == 300


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (RNG.normal(50, 5, 200), [999, 996]),
        (RNG.normal(0, 10, 200).astype("f4"), [-999.9]),
        (RNG.normal(0, 10, 200), [float(np.float32(-999.9))]),
        (RNG.lognormal(10, 1, 200), [-99]),
        (RNG.integers(1, 6, 200), [99, 98, -9]),
    ],
)
def test_a_plain_code_is_found_and_can_be_kept(rest, codes):
    x = np.r_[rest, np.array(codes * 4, rest.dtype)]
    with pytest.warns(mf.FitWarning) as caught:
        fit = mf.fit(x, k=1)
    assert any(f"{max(codes)} in {4 * len(codes)} cells" in str(own.message) for own in caught)
    assert fit.model.means == pytest.approx(rest.mean(), rel=1e-5)
    assert fit.model.missing == {0: sorted(codes)}
    kept = mf.fit(x, k=1, missing=[]).model
    assert kept.means == pytest.approx(x.mean(), rel=1e-5) == mf.step(kept, x).means


@pytest.mark.parametrize(
    "x",
    [
        np.r_[RNG.integers(18, 95, 200), 99, 99],
        np.r_[RNG.uniform(5, 900, 200), [999] * 9],
        np.r_[RNG.integers(-8, 9, 200), -9, -9],
    ],
)
def test_a_value_near_the_rest_is_no_code(x):
    assert mf.fit(x, k=1).n_rows == len(x)


def test_one_code_does_not_hide_another():
    x = np.r_[CLEAN[40:, 0], [-99] * 3, [9999] * 3]
    with pytest.warns(mf.FitWarning) as caught:
        declared = mf.fit(x, k=1, missing={0: [-99]}).model
        again = mf.fit(x, start=declared).model
        mf.fit(
            {"x": x[:-6], "w": np.r_[np.ones(257), [9999] * 3]},
            k=1,
            sample_weight="w",
            weight_type="frequency",
        )
    told = " ".join(str(own.message) for own in caught)
    assert told.count("Used as data, though far from the rest: 9999 in 3 cells") == 2
    assert again.missing == {0: [-99, 9999]}


@pytest.mark.parametrize(("written", "code"), [("-1e30", -1e30), ("−1.", -1), ("00", 0)])
def test_a_code_may_be_written_as_any_number_is(written, code):
    assert (
        mf.fit(
            [[1, 2], [code, 5], [4, 3], [7, 9]], mf.Gaussian("diag"), 1, missing=written
        ).model.means[0, 0]
        == 4
    )


def test_a_value_that_the_family_names_is_no_code():
    times = np.r_[np.random.default_rng(0).exponential(50, 99), [999] * 9]
    assert mf.fit(times, mf.Censored(mf.Exponential(), upper=999), 1).n_rows == 108
    assert mf.fit([1, 2, -99] * 9, mf.Categorical([1, 2, -99]), 1).model.missing is None
    assert not mf.fit({"b": [True, False] * 9}, k=1, missing=[0]).missing_cells
    with pytest.raises(mf.DataError, match="the label -99 looks like a code"):
        mf.fit(np.arange(9.0), labels=[0, 1, -99] * 3)


def test_a_predictor_has_codes_too():
    table = CODED[40:].assign(a=np.r_[[-999] * 5, CODED.a[45:]])
    with pytest.warns(mf.FitWarning):
        fit = mf.fit(table, mf.Regression("b ~ a"), 1)
    assert_allclose(fit.model.coefficients[0], np.polyfit(table.a[5:], table.b[5:], 1)[::-1])


def test_an_estimator_fits_a_code_but_says_so():
    with pytest.warns(mf.FitWarning, match="Fitted as data.*9999 in 30 cells of column 0"):
        assert GaussianMixture().fit(CODED.to_numpy()).means_[0, 0] == pytest.approx(CODED.a.mean())


def test_words_may_be_codes():
    table = {"x": ["1", "Refused", "3", "refused", "refused"], "q": ["a", "b", "refused", "a", "b"]}
    fit = mf.fit(table, k=1, missing="refused")
    assert fit.model.means == 2 and fit.model.family.parts[1].levels == (("a", "b"),)
    assert fit.missing_cells == {"x": {"Refused": 1, "refused": 2}, "q": {"refused": 1}}
    with pytest.raises(mf.DataError, match="no column 'y'"):
        mf.fit(table, k=1, missing={"y": [1]})


def levels_of(cells, family=None, **options):
    table = {"q": cells * 3, "other": ["u", "v", "w"] * len(cells)}
    return mf.fit(table, family or mf.Categorical(), 1, **options).model.family.levels[0]


@pytest.mark.filterwarnings("ignore:.*differ only in letter case")
@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["EU", "NA", "APAC"], ("APAC", "EU", "NA")),
        (["+", "++", "-"], ("+", "++", "-")),
        (["K", "Na", "Cl", "NA"], ("Cl", "K", "Na")),
        (["YES", "NO", "NA"], ("NO", "YES")),
        (["TRUE", "FALSE", "NA"], (False, True)),
        (["Co", "CO", "NO2"], ("CO", "Co", "NO2")),
        (["AA", "Aa", "aa", "unknown"], ("AA", "Aa", "aa", "unknown")),
        (["no", "no", "No", "PhD"], ("PhD", "no")),
        (["1", "2.0", "10", "007"], (1, 2, "007", 10)),
    ],
)
def test_answers_are_kept_apart(cells, levels):
    assert levels_of(cells) == levels


def test_a_level_that_is_named_is_never_missing():
    with pytest.warns(mf.FitWarning, match=r"Took as missing: '\?' in column 'q'"):
        assert levels_of(["y", "n", "?"]) == ("n", "y")
    assert levels_of(["y", "n", "?"], missing={"q": []}) == ("?", "n", "y")
    family = mf.Categorical(["y", "NA", -99], columns="q")
    fit = mf.fit({"q": ["y", "NA", "-99", "-99"]}, family, 1, missing=[-99])
    assert_allclose(fit.model.probabilities[0, 0], [0.25, 0.25, 0.5])
    assert not fit.missing_cells


def test_other_columns_show_what_na_means(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,state\n1,CA\nNA,TX\n3,NA\n4,CA\n")
    for missing in None, [], {"state": ["refused"]}:
        fit = mf.fit(path, k=1, missing=missing)
        assert fit.missing_cells == {"x": {"NA": 1}, "state": {"NA": 1}}
    assert mf.fit(path, k=1, missing={"state": []}).missing_cells == {"x": {"NA": 1}}


def test_a_model_knows_its_levels_in_any_precision_or_unit():
    single = np.float32([0.1, 123456792])
    model = mf.Mixture(mf.Categorical([*single.tolist(), 5]), probabilities=[[0.5, 0.3, 0.2]])
    assert_allclose(model.pdf(single), [0.5, 0.3])
    assert_allclose(model.pdf(["0.1", "5%"]), [0.5, 0.2])


def test_merged_spellings_are_told():
    fit = mf.fit({"q": ["yes", "yes", "YES.", "no"]}, k=1)
    assert "Other spellings: q (1 'YES.' as 'yes')" in str(fit)


@pytest.mark.parametrize("unknown", [-1, "NA", None])
def test_labels_from_a_file(unknown, tmp_path):
    x = np.random.default_rng(0).normal(size=90)
    table = pd.DataFrame({"x": x, "known": ["None", "ill", unknown] * 30})
    table.to_csv(tmp_path / "a.csv", index=False)
    ours, theirs = (mf.fit(data, labels="known").model for data in (tmp_path / "a.csv", table))
    assert ours == theirs and ours.names == ("None", "ill")


@pytest.mark.usefixtures("few_frames")
def test_the_command_takes_and_tells_codes(mixfit):
    CODED.to_csv("a.csv", index=False)
    printed = mixfit(
        "fit",
        "a.csv",
        "-k",
        1,
        "--missing",
        "9999,-99",
        "--missing",
        "b=-1",
        "--json",
        "-o",
        "m.json",
    )
    assert_allclose(json.loads(printed.out)["means"], clean_means())
    assert "Missing cells: a (30 '9999')" in mixfit("predict", "m.json", "a.csv", "-o", "b.csv").err
    assert_array_equal(pd.read_csv("b.csv")[["a", "b"]], CODED)
    kept = json.loads(
        mixfit("fit", "a.csv", "-k", 1, "--missing=", "--family", "normal", "--json").out
    )
    assert_allclose(kept["means"][0], CODED.mean())
    mixfit("fit", "a.csv", "-k", 1, "--report", "r.html")
    assert "Took as a code for missing" in Path("r.html").read_text()


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, np.int16])
@pytest.mark.parametrize("rows", [[7, 9000], [-2, -1]])
def test_two_codes_are_found_among_many_rows(form, rows):
    x = np.random.default_rng(0).normal(50, 9, (20_003, 3))
    x[rows, 1] = -99
    with pytest.warns(mf.FitWarning, match="-99 in 2 cells of column 1"):
        mf.fit(form(x), k=1)
    x[rows, 1] = np.nan, np.inf
    with pytest.raises(mf.DataError, match="inf is infinite"):
        mf.fit(x, k=1)
