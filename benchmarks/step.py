"""Time one EM step, and prediction, beside scikit-learn, pomegranate and Armadillo.

    python benchmarks/step.py [--alone]

Needs the `bench` extra, g++ and Armadillo (Debian: libarmadillo-dev). `--alone` skips the peers.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from common import best_time, header, ms, processor, row, simulate, sklearn_model, sklearn_step

import mixfit as mf

SHAPES = [  # rows, d, k, structure, layout, the ratio aimed at
    (1_000_000, 1, 2, "diag", "", 15),
    (1_000_000, 2, 5, "full", "", 15),
    (200_000, 8, 8, "full", "", 12),
    (100_000, 32, 16, "full", "", 10),
    (20_000, 128, 8, "full", "", 5),
    (100_000, 40, 64, "diag", "", 7),
    (500_001, 3, 6, "full", "", None),
    (150_003, 11, 7, "full", "", None),
    (77_777, 27, 9, "full", "", None),
    (200_000, 8, 8, "full", "float32", None),
    (200_000, 8, 8, "full", "Fortran", None),
    (200_000, 8, 8, "full", "read-only", None),
    (2_000_000, 8, 8, "full", "", None),
    (200_000, 16, 8, "tied", "", None),
    (200_000, 16, 32, "spherical", "", None),
]
LAYOUTS = {
    "": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "Fortran": np.asfortranarray,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
}


def pomegranate_step(x, model, steps):
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    kind = model.family.covariance
    if kind not in ("full", "diag"):
        return None
    spreads = model.covariances if kind == "full" else model.sds**2
    parts = [
        Normal(torch.tensor(mean), torch.tensor(spread), covariance_type=kind)
        for mean, spread in zip(model.means, spreads, strict=True)
    ]
    mixture = GeneralMixtureModel(parts, torch.tensor(model.weights), check_data=False).double()
    tensor = torch.tensor(x, dtype=torch.float64)
    return best_time(lambda: (mixture.summarize(tensor), mixture.from_summaries()), 0.3)


def armadillo_step(x, model, steps, folder):
    kind = model.family.covariance
    if kind not in ("full", "diag"):
        return None
    spread = model.covariances.reshape(model.k, -1) if kind == "full" else model.sds**2
    matrices = {"x": x, "means": model.means, "spread": spread, "weights": model.weights[None]}
    for name, matrix in matrices.items():
        head = f"ARMA_MAT_BIN_FN008\n{matrix.shape[1]} {matrix.shape[0]}\n"
        (folder / name).write_bytes(head.encode() + matrix.astype(float).tobytes())
    return float(subprocess.check_output([folder / "step", folder, kind, str(steps)]))


def main(folder, alone):
    def peers(x, model, steps):
        if alone:
            return [None] * 3
        in_python = [peer(x, model, steps) for peer in (sklearn_step, pomegranate_step)]
        return [*in_python, armadillo_step(x, model, steps, folder)]

    def compared(ours, theirs):
        ratio = "-" if alone else f"{min(filter(None, theirs)) / ours:.1f}x"
        return ms(ours), *map(ms, theirs), ratio

    if not alone:
        source = Path(__file__).with_name("armadillo_step.cpp")
        flags = ["-O3", "-march=native", "-fopenmp", "-DARMA_NO_DEBUG", "-larmadillo"]
        subprocess.run(["g++", source, "-o", folder / "step", *flags], check=True)
    square = np.random.default_rng(0).normal(size=(3000, 3000))
    peak = 2 * 3000**3 / best_time(lambda: square @ square)
    print(f"{processor()}; a float64 matrix product runs at {peak / 1e9:.0f} GFLOP/s. Times in ms.")

    names = "mixfit", "scikit-learn", "pomegranate", "Armadillo"
    header("rows, d, k, structure", *names, "lead", "target", "share of peak")
    for n, d, k, structure, layout, target in SHAPES:
        x, model = simulate(n, d, k, structure)
        x = LAYOUTS[layout](x)
        ours = best_time(lambda x=x, model=model: mf.step(model, x))
        flops = n * k * (2 * d * d + 6 * d if structure in ("full", "tied") else 8 * d)
        name = f"{n:,}, {d}, {k}, {structure} {layout}".strip()
        share = f"{flops / ours / peak:.0%}"
        row(name, *compared(ours, peers(x, model, 3)), f"{target}x" if target else "", share)

    # Heavy overlap keeps all 50 steps moving: Armadillo stops when they do not.
    x, truth = simulate(1000, 1, 2, "diag", separation=1)
    model = mf.Mixture(truth.family, means=[x.min(), x.max()], sds=[3, 3])
    ours = best_time(lambda: mf.fit(x, start=model, accelerate=False, tol=0, max_iter=50)) / 50
    row("1,000, 1, 2, a step of 50", *compared(ours, peers(x, model, 50)), "1x", "")

    header("rows, d, k, structure", "logpdf", "predict", "predict_proba")
    for n, d, k, structure, *_ in SHAPES[:6]:
        x, model = simulate(n, d, k, structure)
        theirs = None if alone else sklearn_model(model, max_iter=1).fit(x)
        cells = []
        for name in "logpdf", "predict", "predict_proba":
            ours = best_time(lambda f=getattr(model, name), x=x: f(x), 0.3)  # noqa: B008
            method = getattr(theirs, name.replace("logpdf", "score_samples"), None)
            lead = method and f" ({best_time(lambda f=method, x=x: f(x), 0.3) / ours:.0f}x)"
            cells.append(ms(ours) + (lead or ""))
        row(f"{n:,}, {d}, {k}, {structure}", *cells)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), "--alone" in sys.argv)
