"""`mixfit demo`: two classic examples, computed as you watch."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from .._utils import Array
from ..api import fit, watch
from ..families import Binomial, Gaussian
from ..inference.summary import Summary, estimates_table
from ..mixture import Mixture
from .common import tell

app = typer.Typer(help="Watch EM work on a classic example.")

Steps = Annotated[int, typer.Option(min=0, help="How many plain EM steps to take.")]


@app.command()
def gaussians(
    steps: Steps = 50,
    converge: Annotated[
        bool, typer.Option("--converge", help="Stop on convergence instead.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the simulated values.")] = 1,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Save an animation (.gif) or a still (.png, .svg, .pdf)."
        ),
    ] = None,
) -> None:
    """Two Gaussians converging: in a window or, with no screen, as gaussians.gif."""
    from ..plots import has_screen

    truth = Mixture(Gaussian(), weights=[0.3, 0.7], means=[0, 6], sds=[1, 6])
    start = Mixture(Gaussian(), weights=[0.5, 0.5], means=[5, 6], sds=[10, 10])
    values, labels = truth.sample(1000, seed, return_labels=True)
    if output is None and not has_screen():
        output = Path("gaussians.gif")
    callback = None if output else watch(values, truth=truth)
    stop: dict[str, Any] = {} if converge else {"tol": 0, "max_iter": steps}
    result = fit(values, start=start, accelerate=False, callback=callback, **stop)

    print(Summary(["1,000 values were drawn from"], estimates_table(truth), []), end="\n\n")
    print(result, end="\n\n")
    agreed = np.mean(result.model.predict(values) == labels)
    print(f"The fit puts {max(agreed, 1 - agreed):.0%} of the values in their true group.")
    if output is None:
        import matplotlib.pyplot as plt

        plt.show()
    else:
        draw = result.animate if output.suffix.lower() == ".gif" else result.plot_history
        draw(output, truth=truth)
        tell(f"saved the picture to {output}")


@app.command()
def coins(steps: Steps = 10) -> None:
    """Two coins (Do and Batzoglou, 2008), with each step's table."""
    heads = np.array([5, 9, 8, 4, 7])
    known = ["B", "A", "A", "B", "A"]
    start = Mixture(Binomial(trials=10), weights=[0.5, 0.5], probabilities=[0.6, 0.5], names="AB")
    print("Five trials of ten tosses. Each trial uses coin A or coin B, with equal chance.\n")

    labelled = fit(heads, start=start, labels=known, fixed="weights").model
    title = "With the coins known, count each coin's heads and tails."
    _print_table(title, heads, np.equal.outer(known, ["A", "B"]) * 1.0, labelled, 0)

    print("With the coins hidden, share out each trial by how likely each coin makes it.")
    print(f"Start from {_estimates(start)}.\n")
    result = fit(heads, start=start, fixed="weights", accelerate=False, tol=0, max_iter=steps)
    for before, after in pairwise(result.history):
        title = f"Step {after.iteration}"
        _print_table(title, heads, before.model.predict_proba(heads), after.model, 3, after.loglik)

    free = fit(heads, start=start)
    weight = free.model.weights[0]
    print(f"With the chance of coin A free too, the limit is {_estimates(free.model, 5)},")
    print(f"with coin A chosen {weight:.5f} of the time.")


def _estimates(model: Mixture, decimals: int = 6) -> str:
    a, b = model.probabilities
    return f"P(heads | A) = {a:.{decimals}f}, P(heads | B) = {b:.{decimals}f}"


def _print_table(
    title: str,
    heads: Array,
    posterior: Array,
    model: Mixture,
    decimals: int,
    loglik: float | None = None,
) -> None:
    def written(numbers: Iterable[float]) -> list[str]:
        return [f"{number:.{decimals}f}" for number in numbers]

    expected = (posterior[:, :, None] * np.column_stack([heads, 10 - heads])[:, None]).reshape(
        -1, 4
    )
    table = [["trial", "heads", "P(A)", "P(B)", "A heads", "A tails", "B heads", "B tails"]]
    for trial, count in enumerate(heads):
        table.append([str(trial + 1), str(count), *written([*posterior[trial], *expected[trial]])])
    table.append(["total", str(heads.sum()), "", "", *written(expected.sum(axis=0))])
    outcome = _estimates(model) + ("" if loglik is None else f"; log-likelihood {loglik:.6f}")
    print(Summary([title], table, [outcome]), end="\n\n")
