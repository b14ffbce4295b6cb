"""Two Gaussians in one dimension, watched as they converge. Add --live to see it in a window."""

import sys

import mixfit as mf

truth = mf.Mixture(mf.Gaussian(), weights=[0.3, 0.7], means=[0, 6], sds=[1, 6])
start = mf.Mixture(mf.Gaussian(), weights=[0.5, 0.5], means=[5, 6], sds=[10, 10])
x, labels = truth.sample(1000, seed=1, return_labels=True)

live = mf.watch(x, truth=truth) if "--live" in sys.argv else None
fit = mf.fit(x, start=start, accelerate=False, tol=0, max_iter=50, callback=live)
print(fit.summary())
print(f"\n{(fit.model.predict(x) == labels).mean():.0%} of the values are in their true group.")

fit.plot_history("two_gaussians.png", truth=truth)
fit.animate("two_gaussians.gif", truth=truth)
