"""Time one EM step on a GPU beside scikit-learn on the same tensors, and check the answers.

    python benchmarks/gpu.py [cuda | cpu]

Needs the `torch` extra and scikit-learn 1.8 or later. On the CPU it uses a hundredth of the rows.
"""

import os
import sys
import time
import warnings

os.environ["SCIPY_ARRAY_API"] = "1"

import sklearn
import torch
from common import best_time, header, ms, row, simulate, sklearn_step

import mixfit as mf

SHAPES = [  # rows, d, k, structure, target
    (10_000_000, 2, 8, "full", "10x"),
    (1_000_000, 32, 64, "full", "10x"),
    (1_000_000, 128, 1024, "diag", "10x"),
    (1_000_000, 128, 1024, "spherical", "15 ms"),
    (3_000_001, 11, 27, "full", ""),
    (500_000, 384, 200, "diag", ""),
    (100_000_000, 2, 8, "full", ""),
]
DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
SHRINK = 100 if DEVICE == "cpu" else 1


def to_device(array):
    return torch.tensor(array, dtype=torch.float32, device=DEVICE)


def ceilings():
    square = torch.randn(8192, 8192, dtype=torch.float16, device=DEVICE)
    rate = 2 * 8192**3 / best_time(lambda: (square @ square)[0, 0].item(), 0.2)
    block = torch.rand(2**29, device=DEVICE)
    bandwidth = 2 * block.nbytes / best_time(lambda: block.clone()[0].item(), 0.2)
    name = torch.cuda.get_device_name()
    print(f"{name}: {rate / 1e12:.0f} TFLOP/s in float16, {bandwidth / 1e12:.1f} TB/s copying")
    return rate, bandwidth


def floor(n, d, k, structure, rate, bandwidth):
    """The time that the fused kernels' five products, or their traffic, must take."""
    features = max(16, d * (d + 3) // 2 if structure == "full" else 2 * d)
    return n * max(10 * features * k / rate, (4 * d + 12 * features + 4 * max(k, 16)) / bandwidth)


def extra_memory(call):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return f"{(torch.cuda.max_memory_allocated() - before) / 1e9:.2f}"


def steps():
    limits = ceilings() if DEVICE == "cuda" else None
    header(
        "rows, d, k, structure",
        "mixfit",
        "scikit-learn",
        "lead",
        "target",
        "floor",
        "GB",
        "predict",
    )
    for n, d, k, structure, target in SHAPES:
        x, model = simulate(n // SHRINK, d, k, structure)
        x = to_device(x)
        ours = best_time(lambda x=x, model=model: mf.step(model, x), 0.3)
        with sklearn.config_context(array_api_dispatch=True):
            theirs = sklearn_step(x, model, 3, convert=to_device)
        row(
            f"{len(x):,}, {d}, {k}, {structure}",
            *(ms(ours), ms(theirs), f"{theirs / ours:.1f}x", target),
            ms(limits and floor(n, d, k, structure, *limits)),
            limits and extra_memory(lambda x=x, model=model: mf.step(model, x)),
            ms(best_time(lambda x=x, model=model: model.predict(x)[0].item(), 0.1, 1)),
        )


def answers():
    header(
        "rows, d, k, structure",
        "separation",
        "steps",
        "on the CPU",
        "ms",
        "on the CPU",
        "gap in mean loglik",
    )
    for n, d, k, structure, _ in SHAPES[:4]:
        for separation in (3, 6) if d < 100 else (7, 30):
            x, truth = simulate(n // SHRINK, d, k, structure, separation=separation)
            start = mf.Mixture(truth.family, means=truth.means + 0.5 / d**0.5, sds=1.2)
            tensor, fits, times = to_device(x), [], []
            for data in tensor, tensor.cpu().numpy():
                began = time.perf_counter()
                fits.append(mf.fit(data, start=start))
                times.append(time.perf_counter() - began)
            gap = f"{(fits[0].loglik - fits[1].loglik) / len(x):.0e}"
            name = f"{len(x):,}, {d}, {k}, {structure}"
            row(name, separation, *(fit.n_iter for fit in fits), *map(ms, times), gap)


def default_fits():
    header("rows, d, k, structure", "ms", "mean loglik, less that from the true start")
    for n, d, k, structure, _ in SHAPES[:3]:
        x, truth = simulate(n // SHRINK, d, k, structure, separation=6 if d < 100 else 12)
        x, began = to_device(x), time.perf_counter()
        fit, seconds = mf.fit(x, truth.family, k), time.perf_counter() - began
        gap = (fit.loglik - mf.fit(x, start=truth).loglik) / len(x)
        row(f"{len(x):,}, {d}, {k}, {structure}", ms(seconds), f"{gap:.0e}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    steps()
    answers()
    default_fits()
