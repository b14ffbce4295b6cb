"""Two coins (Do and Batzoglou, 2008): five trials of ten tosses, each with one of the coins."""

import mixfit as mf

heads = [5, 9, 8, 4, 7]
coin = mf.Binomial(trials=10)

known = mf.fit(heads, coin, labels=["B", "A", "A", "B", "A"])
print("With the coins known:", known.model.probabilities)

start = mf.Mixture(coin, weights=[0.5, 0.5], probabilities=[0.6, 0.5])
print("First E-step, coin A:", start.predict_proba(heads)[:, 0].round(3))

hidden = mf.fit(heads, start=start, fixed=["weights"], accelerate=False, tol=0, max_iter=10)
for step in hidden.history:
    print(f"step {step.iteration:2}: {step.model.probabilities.round(6)} {step.loglik:.6f}")

print("\nWith free weights:", mf.fit(heads, start=start).summary(), sep="\n")
