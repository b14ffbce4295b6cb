"""What every family must do, with complete rows and with gaps."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from models import CASES, gumbel_density
from naive import assert_same_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import mixfit as mf
from mixfit.backends import open_pass
from mixfit.backends.threads import ThreadedPass
from mixfit.data.rows import Rows
from mixfit.em.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
with_gaps = pytest.mark.parametrize("gaps", [0, 0.15])


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@with_gaps
def test_predictions_agree_with_scipy(case, gaps):
    truth, table = case.truth, case.table(333, gaps=gaps)
    joint = case.log_joint(truth, table)
    assert_allclose(truth.logpdf(table), logsumexp(joint, axis=1), rtol=1e-11, atol=1e-12)
    assert_allclose(truth.pdf(table), np.exp(joint).sum(axis=1), rtol=1e-10)
    assert_allclose(truth.predict_proba(table), softmax(joint, axis=1), atol=1e-11)
    assert_array_equal(truth.predict(table), joint.argmax(axis=1))


@with_gaps
def test_weights_equal_repeats(case, gaps):
    table, repeats = case.table(300, gaps=gaps), np.random.default_rng(1).integers(0, 4, 300)
    plain = {"start": case.truth, "accelerate": False, "tol": 0, "max_iter": 5}
    weighted = mf.fit(table, sample_weight=repeats, **plain)
    repeated = mf.fit(table.loc[table.index.repeat(repeats)], **plain)
    assert_same_model(weighted.model, repeated.model, 1e-6)
    assert (weighted.bic, weighted.icl) == pytest.approx((repeated.bic, repeated.icl))


@with_gaps
def test_blocks_add_up_to_the_whole(case, gaps):
    family, parameters = case.truth.family, case.truth.parameters
    rows = Rows(case.truth.read(case.table(700, gaps=gaps))[1])
    first, second, third = (
        case.truth.lowered.e_step(parameters, block) for block in rows.blocks(301)
    )
    with open_pass(family, rows) as passes:
        steps = [
            mf.Mixture.of(family, Problem(passes, {}).m_step(parameters, statistics), None)
            for statistics in (
                case.truth.lowered.e_step(parameters, rows),
                first.plus(second).plus(third),
            )
        ]
    assert_same_model(*steps, 1e-9)


def test_threads_never_change_a_result(case, monkeypatch):
    monkeypatch.setattr(ThreadedPass, "_count_blocks", lambda *_: 6)
    truth, table = case.truth, case.table(6000, gaps=3e-4)  # only some blocks have missing cells
    first, other = (mf.fit(table, start=truth, tol=0, max_iter=2, n_jobs=n) for n in (1, 3))
    assert other.model == first.model and other.loglik == first.loglik
    assert_array_equal(truth.logpdf(table, n_jobs=1), truth.logpdf(table, n_jobs=3))
    assert first.loglik == pytest.approx(first.model.logpdf(table).sum(), rel=1e-12)


def test_blocks_depend_on_the_rows_and_not_on_the_threads():
    truth = CASES["full"].truth
    rows = Rows(truth.read(CASES["full"].table(200_000))[1])
    counts = set()
    for n_jobs in 1, 3, 64:
        with open_pass(truth.family, rows, n_jobs) as passes:
            counts.add(passes._count_blocks(truth.parameters))
    assert len(counts) == 1 and min(counts) > 1


@pytest.mark.parametrize(("accelerate", "gaps"), [(False, 0), (True, 0), (True, 0.15)])
def test_no_step_falls_and_the_search_finds_the_maximum(case, accelerate, gaps):
    truth, table = case.truth, case.table(1500, seed=3, gaps=gaps)
    fit = mf.fit(table, truth.family, truth.k, accelerate=accelerate)
    logliks = [step.loglik for step in fit.history]
    assert np.diff(logliks).min() > -1e-9
    assert logliks[1] == pytest.approx(fit.history[1].model.logpdf(table).sum(), rel=1e-12)
    assert fit.loglik == pytest.approx(logsumexp(case.log_joint(fit.model, table), axis=1).sum())
    assert fit.converged and fit.loglik > mf.fit(table, start=truth).loglik - 1e-3
    assert fit.loglik > truth.logpdf(table).sum()


@pytest.mark.filterwarnings("ignore::mixfit.FitWarning")
def test_no_plain_step_falls_from_a_poor_start(case):
    table = case.table(400, gaps=0.1)
    for seed in range(3):
        start = mf.fit(case.table(30, seed), start=case.truth, prior=0.1, max_iter=8).model
        fit = mf.fit(table, start=start, accelerate=False, tol=0, max_iter=15)
        assert np.diff([step.loglik for step in fit.history]).min() > -1e-9


def test_a_large_sample_gives_back_the_truth(case):
    # SciPy's densities are slow. Both sizes are large enough for the search to take a subsample.
    n = 25_000 if case in (CASES["scipy"], CASES["censored scipy"]) else 60_000
    truth, (table, labels) = case.truth, case.table(n, seed=4, gaps=0.05, return_labels=True)
    labels[labels == truth.k] = -1
    labels[::2] = -1
    assert_same_model(mf.fit(table, truth.family, truth.k, labels=labels).model, truth, 0.06)
    searched, near = mf.fit(table, truth.family, truth.k), mf.fit(table, start=truth)
    assert_same_model(near.model, truth, 0.1)
    assert searched.loglik == pytest.approx(near.loglik, abs=1e-3)


@with_gaps
def test_score_agrees_with_finite_differences(case, gaps):
    family, here, table = case.truth.family, case.truth.parameters, case.table(200, gaps=gaps)
    with open_pass(family, Rows(case.truth.read(table)[1])) as passes:
        there = Problem(passes, {}).m_step(here, passes.e_step(here))  # it keeps any structure
        for stepped in None, there:
            score = Problem(passes, {}).score(here, passes.e_step(here), stepped)
            assert score.keys() == {"weights", *case.truth.lowered.constraints}
            for name, gradient in score.items():
                move = 1e-4 * (there[name] - here[name])
                ends = (deepcopy(here) | {name: here[name] + sign * move} for sign in (1, -1))
                up, down = (passes.e_step(family.derive(end)).loglik[0] for end in ends)
                rise = gradient.ravel() @ move.ravel()
                assert (up - down) / 2 == pytest.approx(rise, rel=1e-5, abs=1e-12), name


def test_files_and_pickles_keep_every_bit(case, tmp_path):
    table = case.table(500)
    fit = mf.fit(table, case.truth.family, case.truth.k)
    fit.model.save(tmp_path / "model.json")
    copies = mf.load(tmp_path / "model.json", gumbel_density), pickle.loads(pickle.dumps(fit)).model
    for copy in copies:
        assert copy == fit.model != case.truth and copy.family == fit.model.family
        assert_same_model(copy, fit.model, tolerance=0)
        assert_array_equal(copy.logpdf(table), fit.model.logpdf(table))


def test_each_parameter_can_be_fixed(case):
    truth, table = case.truth, case.table(800)
    free = mf.fit(table, start=truth)
    moved = [
        name for name, a in truth.lowered.attributes.items() if a.parameter in truth.parameters
    ]
    for name in ["weights"] * (not truth.lowered.mixing.by_row) + moved:
        fit = mf.fit(table, start=truth, fixed=[name])
        assert_array_equal(getattr(fit.model, name), getattr(truth, name))
        assert truth.logpdf(table).sum() < fit.loglik < free.loglik
        assert fit.n_parameters < free.n_parameters
    name = "effects" if truth.lowered.mixing.by_row else next(iter(truth.lowered.attributes))
    model = mf.fit(table, start=truth, fixed={name: [1]}).model
    assert_array_equal(getattr(model, name)[1], getattr(truth, name)[1])
    assert (getattr(model, name)[0] != getattr(truth, name)[0]).any() or name == "effects"


def test_a_prior_moves_the_fit_a_little(case):
    table = case.table(2000)
    plain, *pulled = (mf.fit(table, start=case.truth, prior=prior) for prior in (0, 0.05, 5))
    weak, strong = (plain.loglik - fit.loglik for fit in pulled)
    # Near a maximum the loss grows with the square of the pull.
    assert all(fit.converged for fit in pulled) and abs(weak) < 0.1
    assert strong > 100 * abs(weak) + 1e-8


def test_selection_finds_k(case):
    truth = case.truth
    choice = mf.select(case.table(1000, seed=1, gaps=0.05), truth.family, range(1, truth.k + 2))
    assert choice.best.model.k == truth.k and truth.family.label() in str(choice)


def test_imputing_fills_only_the_gaps(case):
    truth, table = case.truth, case.table(300, gaps=0.2)
    filled = truth.impute(table)
    assert not filled.isna().any(axis=None) and table.isna().any(axis=None)
    assert (filled == table).eq(table.notna()).all(axis=None)
    assert np.isfinite(truth.logpdf(filled)).all()


def test_it_prints_and_draws(case, tmp_path):
    fit = mf.fit(case.table(400, gaps=0.1), start=case.truth)
    assert f"{fit.loglik:,.3f}" in str(fit) and type(fit.model.family).__name__ in repr(fit.model)
    assert {ax.has_data() for ax in fit.plot(tmp_path / "fit.svg").axes} == {True}


def test_a_model_cannot_be_changed(case):
    with pytest.raises(AttributeError, match="cannot be changed"):
        case.truth.weights = [1]
    for name in "weights", *case.truth.lowered.attributes:
        with pytest.raises(ValueError, match="read-only"):
            getattr(case.truth, name)[0] = 0
