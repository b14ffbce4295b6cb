"""The torch pass against the numba one: on the CPU, and on a GPU where there is one."""

import numpy as np
import pytest
from naive import STRUCTURES, assert_same_model, random_gaussians
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.families.elliptical import CODES

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    """Also checks that torch was used, since the CPU's own pass would agree with itself."""
    from mixfit.backends.gpu import TorchPass

    opened, init = [], TorchPass.__init__
    monkeypatch.setattr(TorchPass, "__init__", lambda *a, **k: opened.append(1) or init(*a, **k))
    yield request.param
    assert opened


def tolerance(device):
    return 1e-10 if device == "cpu" else 2e-4


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("d", "k"), [(1, 2), (3, 4), (11, 5)])
def test_steps_and_predictions(d, k, structure, device):
    model, rng = random_gaussians(d, k, structure), np.random.default_rng(0)
    x, labels = random_gaussians(d, k, seed=1).sample(30_011, seed=rng, return_labels=True)
    tensor, weights = torch.tensor(x, device=device), rng.exponential(size=len(x))
    labels[100:] = -1
    for given in {}, {"sample_weight": weights}, {"labels": labels, "fixed": {"means": [0]}}:
        stepped = mf.step(model, tensor, **given)
        assert_same_model(stepped, mf.step(model, x, **given), tolerance(device))
    for name in "logpdf", "pdf", "predict", "predict_proba":
        method = getattr(model, name)
        result = method(tensor)
        assert result.device == tensor.device
        wanted, atol = method(x), 1e-300 if name == "pdf" else 1e-10  # densities may be far smaller
        assert_allclose(result.cpu().numpy(), wanted, atol=atol)
        assert_allclose(method(x, device=device), wanted, atol=atol)


@pytest.mark.parametrize("structure", ["full", "diag"])
@pytest.mark.parametrize(
    ("offset", "gap", "kind"),
    [
        (0, 2, np.float32),
        (0, 25, np.float32),
        (1e4, 3, np.float32),
        (1.7e9, 3, np.float64),
        (0, 1e3, np.float32),
        (0, 1e6, np.float64),
    ],
)
def test_offsets_and_narrow_groups_far_apart(offset, gap, kind, structure, device):
    means = offset + gap * np.array([[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    truth = mf.Mixture(mf.Gaussian(structure), [0.2, 0.3, 0.5], means=means, sds=1)
    x = truth.sample(50_000, seed=0).astype(kind)
    start = mf.Mixture(truth.family, means=means + 0.1 * gap, sds=0.4 * gap)
    ours, wanted = mf.fit(torch.tensor(x, device=device), start=start), mf.fit(x, start=start)
    assert ours.converged and abs(ours.loglik - wanted.loglik) < 1e-6 * len(x)
    assert ours.loglik == pytest.approx(ours.model.logpdf(x).sum(), rel=1e-11)
    assert_allclose(ours.model.sds, wanted.model.sds, rtol=2e-3)


@pytest.mark.parametrize("structure", ["full", "diag"])
def test_a_step_that_ends_far_narrower_than_it_began(structure, device):
    x = 1e5 + np.random.default_rng(0).normal(size=(3000, 2))
    start = mf.Mixture(mf.Gaussian(structure), means=[[0, 0]], sds=1e5)
    assert_same_model(mf.step(start, x, device=device), mf.step(start, x), 1e-9)


def test_the_search_and_the_rest_of_a_fit(device, tmp_path):
    x = random_gaussians(3, 3, spread=5).sample(60_000, seed=0)
    x[7] = np.nan
    tensor = torch.tensor(x, device=device, requires_grad=True)
    weights = 1.0 + np.arange(len(x)) % 2
    with pytest.warns(mf.FitWarning, match="row 7"):
        ours = mf.fit(tensor, k=3, sample_weight=torch.tensor(weights, device=device))
        wanted = mf.fit(x, k=3, sample_weight=weights)
    assert (ours.loglik, ours.icl) == pytest.approx((wanted.loglik, wanted.icl), rel=1e-4)
    assert_allclose(ours.model.predict_proba(tensor)[7].cpu().numpy(), ours.model.weights)
    assert ours.plot(tmp_path / "fit.png").axes


def test_a_tensors_values_serve_as_arguments(device):
    model = random_gaussians(2, 3)
    x = model.sample(50, seed=0)
    tensor = torch.tensor(x, device=device)
    assert_same_model(model.condition({0: tensor[0, 0]}), model.condition({0: x[0, 0]}))
    ours, wanted = (model.predict_interval(a, 1, component=model.predict(a)) for a in (tensor, x))
    assert_allclose(ours, wanted)


def test_the_search_on_a_sample_of_float32_rows(device):
    x = random_gaussians(2, 3, spread=5).sample(100_000, seed=0).astype(np.float32)
    ours, wanted = mf.fit(torch.tensor(x, device=device), k=3), mf.fit(x, k=3)
    assert abs(ours.loglik - wanted.loglik) < 1e-6 * len(x)


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16, torch.int32])
def test_other_types_and_layouts(kind, device):
    model = random_gaussians(4, 2)
    tensor = torch.tensor(3 * model.sample(5000, seed=0), device=device).to(kind).T.contiguous().T
    x = tensor.double().cpu().numpy()
    assert_same_model(mf.step(model, tensor), mf.step(model, x), tolerance(device))
    assert_array_equal(model.predict(tensor).cpu().numpy(), model.predict(x))


@needs_gpu
def test_data_larger_than_the_card_streams(monkeypatch):
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda _: (2**20, 2**20))
    monkeypatch.setattr("mixfit.backends.gpu._UPLOAD_BYTES", 2**20)
    model = random_gaussians(16, 2, "diag")
    x = model.sample(2_000_000, seed=0)
    mf.step(model, x[:999], device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert_same_model(mf.step(model, x, device="cuda"), mf.step(model, x), 1e-4)
    assert_array_equal(model.predict(x, device="cuda"), model.predict(x))
    assert torch.cuda.max_memory_allocated() - before < x.nbytes / 10


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1.0, 2], {"device": "cuda:99"}, "no GPU 'cuda:99'"),
        ([1.0, 2], {"device": "mps"}, "device must be"),
        ([1.0, 2], {"device": "gpu"}, "device must be"),
        ([1, 2], {"family": mf.Binomial(3), "device": "cpu"}, "only Gaussian"),
        (torch.rand(9), {"family": mf.StudentT()}, "only Gaussian"),
        (torch.tensor([[1, torch.nan], [2, 3]]), {}, "only the CPU"),
        ([[1, None], [2, 3], [4, 1]], {"device": "cpu"}, "only the CPU"),
        (torch.tensor([[1, 2], [3, torch.inf]]), {}, "column 1, row 1: inf is infinite"),
        (torch.tensor([[1, 2], [3, torch.nan]]), {}, "column 1, row 1: the cell is missing"),
        (torch.ones(2, 2, 2), {}, "1 or 2 dimensions"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(mf.DataError, match=message):
        mf.fit(data, k=1, **options)


@pytest.mark.parametrize("code", CODES)
def test_every_structure(code, device):
    x = random_gaussians(3, 3, spread=5).sample(5000, seed=0)
    start = mf.fit(x[:500], mf.Gaussian(code), 3).model
    ours, wanted = mf.fit(x, start=start, device=device), mf.fit(x, start=start)
    assert ours.converged and abs(ours.loglik - wanted.loglik) < 1e-6 * len(x)


def test_select_with_a_prior_and_a_constant_column(device):
    x = np.c_[random_gaussians(3, 3, "tied", spread=6).sample(50_000, seed=0), np.ones(50_000)]
    options = {"families": ["VII", "EEE"], "k": range(2, 5), "prior": 0.1}
    with pytest.warns(mf.FitWarning, match="Constant: column 3"):
        ours, wanted = mf.select(torch.tensor(x, device=device), **options), mf.select(x, **options)
    assert (ours.best.model.k, ours.best.bic) == (3, pytest.approx(wanted.best.bic, abs=0.1))
    assert ours.table.entropy[0] == pytest.approx(wanted.table.entropy[0], abs=1e-3)


def test_a_device_keeps_skewed_columns_gaussian(device, mixfit, tmp_path):
    x = np.random.default_rng(0).lognormal(size=300)
    np.savetxt(tmp_path / "t.csv", x, header="income", comments="")
    table = {"income": x}
    for fit in mf.fit(table, k=1, device=device), mf.select(table, k=1, device=device).best:
        assert_allclose(fit.model.means, x.mean(), rtol=1e-4)
    assert "1 component, Gaussian" in mixfit("fit", "t.csv", "-k", 1, "--device", device).out
