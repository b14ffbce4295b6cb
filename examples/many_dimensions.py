"""Gaussians in several dimensions: one step by hand, then the whole fit."""

from pathlib import Path

import mixfit as mf

penguins = Path(__file__).with_name("penguins.csv")
family = mf.Gaussian("full", columns=["bill_length_mm", "flipper_length_mm"])

start = mf.Mixture(
    family,
    weights=[1 / 3, 1 / 3, 1 / 3],
    means=[[38, 185], [50, 195], [47, 220]],
    covariances=[[[10, 0], [0, 50]]] * 3,
)
after = mf.step(start, penguins)
print("After one step:", after.weights, after.means, after.covariances, sep="\n")

fit = mf.fit(penguins, start=start)
print(fit.summary())
fit.plot("many_dimensions.png")
