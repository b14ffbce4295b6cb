"""A true model of every family, with its log-densities as SciPy gives them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from naive import STRUCTURES, random_gaussians
from scipy import stats
from scipy.special import boxcox, expit, log_softmax, logit

import mixfit as mf


class Case(NamedTuple):
    truth: mf.Mixture
    densities: Any  # (model, component, table) -> log-densities (n,), with missing cells left out

    def table(self, n, seed=0, gaps=0.0, return_labels=False):
        rng = np.random.default_rng([seed, 1])
        given = pd.DataFrame(
            {
                "x": rng.normal(size=n),
                "e": rng.uniform(0.5, 2, n),
                "n": rng.integers(5, 60, n),
                "g": rng.choice(["u", "v"], n),
            }
        )
        table, labels = self.truth.sample(seed=seed, given=given, return_labels=True)
        lost = rng.random((n, len(self.truth.family.role.outcomes))) < gaps
        for column, missing in zip(self.truth.family.role.outcomes, lost.T, strict=True):
            table[column] = table[column].mask(missing)
        return (table, labels) if return_labels else table

    def log_joint(self, model, table):
        count, weights = len(model.weights), np.log(model.weights)
        if isinstance(model.family, mf.Covariates):
            weights = log_softmax(np.c_[np.ones(len(table)), table.x] @ model.effects.T, axis=1)
        with np.errstate(all="ignore"):
            return (
                np.column_stack([self.densities(model, c, table) for c in range(count)]) + weights
            )


def independent(distribution, columns="y"):
    """From `distribution(model, component, table)`, which may have one entry a column."""

    def densities(model, component, table):
        frozen, y = distribution(model, component, table), table[list(columns)].to_numpy(float)
        logs = frozen.logpmf(y) if hasattr(frozen.dist, "logpmf") else frozen.logpdf(y)
        return np.where(np.isnan(y), 0, logs).sum(axis=1)

    return densities


def joint(margin, columns):
    """From `margin(model, component, kept)`, the distribution of the columns that a row has."""

    def densities(model, component, table):
        y, logs = table[list(columns)].to_numpy(float), np.zeros(len(table))
        for kept in np.unique(~np.isnan(y), axis=0):
            rows = (~np.isnan(y) == kept).all(axis=1)
            logs[rows] = (
                margin(model, component, kept).logpdf(y[rows][:, kept]) if kept.any() else 0
            )
        return logs

    return densities


def gaussian(m, c, kept):
    return stats.multivariate_normal(m.means[c, kept], m.covariances[c][np.ix_(kept, kept)])


def student(m, c, kept):
    return stats.multivariate_t(m.means[c, kept], m.scale_matrices[c][np.ix_(kept, kept)], m.dfs[c])


def levels(m, c, table):
    pairs = zip(m.family.columns, m.family.levels, m.probabilities[c], strict=True)
    return sum(
        np.log(table[name].map(dict(zip(known, p, strict=False))).astype(float).fillna(1))
        for name, known, p in pairs
    )


def multinomial(m, c, table):
    logs = []
    for y, n in zip(table[list("abc")].to_numpy(float), table.n, strict=True):
        counts, p = y[~np.isnan(y)], m.probabilities[c][~np.isnan(y)]
        if m.family.trials and len(p) < 3:
            counts, p = np.r_[counts, n - counts.sum()], np.r_[p, 1 - p.sum()]
        logs.append(stats.multinomial.logpmf(counts, counts.sum(), p / p.sum()) if len(p) else 0)
    return logs


def censored(distribution):
    def densities(m, c, table):
        frozen, y, family = distribution(m, c, table), column(table, "y"), m.family
        family = family if isinstance(family, mf.Censored) else family.family
        counts = hasattr(frozen.dist, "logpmf")
        logs = frozen.logpmf(y) if counts else frozen.logpdf(y)
        if family.step:
            low, high = y - family.step / 2, y + family.step / 2
            above = frozen.sf(low) - frozen.sf(high)
            logs = np.log(np.where(y < frozen.median(), frozen.cdf(high) - frozen.cdf(low), above))
        if family.lower is not None:
            logs = np.where(y <= family.lower, frozen.logcdf(family.lower), logs)
        if family.upper is not None:
            logs = np.where(y >= family.upper, frozen.logsf(family.upper - counts), logs)
        return np.where(np.isnan(y), 0, logs)[:, 0]

    return densities


def inflated(usual, discrete):
    def densities(m, c, table):
        if c == m.k:
            return np.where(table.y.fillna(0) == 0, 0, -np.inf)
        return np.where((table.y == 0) & (not discrete), -np.inf, usual(m, c, table))

    return densities


def noisy(m, c, table):
    if c < m.k:
        return joint(gaussian, "ab")(m, c, table)
    return -(table[["a", "b"]].notna() * np.log(np.ptp(m.family.bounds, axis=1))).sum(axis=1)


def mixed(m, c, table):
    numbers, answers, counts = m.parts
    of_counts = independent(negative_binomial, "d")(counts, c, table)
    return joint(gaussian, "ab")(numbers, c, table) + levels(answers, c, table) + of_counts


def spending(m, c, table):
    """Each component has its own extra zeros."""
    amounts, counts, ages = m.parts
    p, q = amounts.zero_probabilities[c], counts.zero_probabilities[c]
    of_amounts = np.where(table.a == 0, p, (1 - p) * lognormal(amounts, c, table).pdf(table.a))
    of_counts = q * (table.b == 0) + (1 - q) * poisson(counts, c, table).pmf(table.b)
    logs = np.log([of_amounts, of_counts, normal(ages, c, table).pdf(table.c)])
    return np.where(table[list("abc")].isna().T, 0, logs).sum(axis=0)


def noisy_product(m, c, table):
    if c == m.k:
        return -(table[list("abc")].notna() * np.log([40, 2, 61])).sum(axis=1)
    answers = table.b.map(dict(zip("pq", m.probabilities[c, 0], strict=True))).astype(float)
    logs = [
        normal(m, c, table).logpdf(table.a),
        np.log(answers),
        poisson(m, c, table).logpmf(table.c),
    ]
    return np.nansum(logs, axis=0)


def angles(m, c, table):
    radians = 2 * np.pi / (m.family.period or 2 * np.pi)
    law = stats.vonmises(m.concentrations[c], m.means[c] * radians)
    y = table[list(m.family.columns)].to_numpy(float)
    return np.nansum(law.logpdf(y * radians) + np.log(radians), axis=1)


def directions(m, c, table):
    """In three dimensions, missing cells lie on a circle or at two points."""
    law, y = (
        stats.vonmises_fisher(m.directions[c], m.concentrations[c]),
        table[list("abc")].to_numpy(),
    )
    gaps, logs = np.isnan(y), np.zeros(len(y))
    radii, turn = np.sqrt((1 - np.nansum(y**2, axis=1)).clip(0)), np.arange(64) * np.pi / 32
    for lacking, points in enumerate([[[]], [[1], [-1]], np.c_[np.cos(turn), np.sin(turn)]]):
        rows = gaps.sum(axis=1) == lacking
        filled = np.repeat(y[None, rows], len(points), axis=0)
        for cells, point in zip(filled, points, strict=True):
            cells[gaps[rows]] = np.outer(radii[rows], point).ravel()
        if rows.any():
            area = [1, 1 / radii[rows], np.pi / 32][lacking]
            logs[rows] = np.log(
                np.exp(law.logpdf(filled)).reshape(len(points), -1).sum(axis=0) * area
            )
    return logs


def compositions(m, c, table):
    y, logs = table[list("abc")].to_numpy(), np.zeros(len(table))
    for kept in np.unique(~np.isnan(y), axis=0):
        rows, alphas = (~np.isnan(y) == kept).all(axis=1), m.alphas[c]
        if kept.any():  # SciPy adds the last part itself
            pooled = alphas if kept.all() else np.r_[alphas[kept], alphas[~kept].sum()]
            logs[rows] = stats.dirichlet(pooled).logpdf(y[rows][:, kept].T)
    return logs


def cumulative_logit(m, c, table):
    logs = 0
    for j, (name, known) in enumerate(zip(m.family.columns, m.family.levels, strict=True)):
        below = stats.logistic.cdf(m.thresholds[j, : len(known) - 1], m.shifts[c, j])
        chances = dict(zip(known, np.diff(np.r_[0, below, 1]), strict=True))
        logs += np.log(table[name].map(chances).astype(float).fillna(1))
    return logs


def log_and_logit(m, c, table):
    moved = table.assign(a=np.log(table.a), c=logit(table.c))
    slopes = np.nansum([np.log(table.a), np.log(table.c * (1 - table.c))], axis=0)
    return joint(gaussian, "abc")(m, c, moved) - slopes


def box_cox(m, c, table):
    [power], [centre] = m.powers, m.family.centres
    ratios = table.a / np.exp(centre)
    moved = table.assign(a=centre + boxcox(ratios, power), b=boxcox(table.b, 0.5))
    slopes = np.nansum([np.log(ratios**power / table.a), -0.5 * np.log(table.b)], axis=0)
    return joint(gaussian, "ab")(m, c, moved) + slopes


def dummies(m, c, table):
    y, p = table[list("abc")].to_numpy(float), m.probabilities[c]
    unseen = np.isnan(y) @ p[:3] + p[3]
    return np.log(np.where(np.nansum(y, axis=1) == 1, np.nan_to_num(y) @ p[:3], unseen))


def beta(m, c, t):
    return stats.beta(m.alphas[c], m.betas[c])


def gumbel_density(x, mode, width):
    z = (x - mode) / width
    return -z - np.exp(-z) - np.log(width)


def column(table, name):
    return table[[name]].to_numpy()


def line(m, c, table):
    design = np.c_[np.ones(len(table)), table.g == "v", table.x]
    return design @ m.coefficients[c, :, None]


def poisson(m, c, t):
    return stats.poisson(m.rates[c] * (column(t, "e") if "e" in m.family.role.conditions else 1))


def negative_binomial(m, c, t):
    mean = m.means[c] * (column(t, "e") if "e" in m.family.role.conditions else 1)
    return stats.nbinom(1 / m.dispersions[c], 1 / (1 + m.dispersions[c] * mean))


def beta_binomial(m, c, t):
    p, dispersion = m.probabilities[c], m.dispersions[c]
    return stats.betabinom(column(t, "n"), p / dispersion, (1 - p) / dispersion)


def normal(m, c, t):
    return stats.norm(m.means[c, 0], m.sds[c, 0])


def exponential(m, c, t):
    return stats.expon(scale=1 / m.rates[c])


def gamma(m, c, t):
    return stats.gamma(m.shapes[c], scale=m.scales[c])


def lognormal(m, c, t):
    return stats.lognorm(m.log_sds[c], scale=np.exp(m.log_means[c]))


def weibull(m, c, t):
    return stats.weibull_min(m.shapes[c], scale=m.scales[c])


def gumbel(m, c, t):
    return stats.gumbel_r(m.loc[c], m.scale[c])


def case(family, densities, weights=(0.4, 0.6), **parameters):
    return Case(mf.Mixture(family, weights, **parameters), densities)


Y, AB, ABC = {"columns": "y"}, {"columns": list("ab")}, {"columns": list("abc")}
LINE = {"formula": "y ~ g + x", "levels": {"g": ["u", "v"]}}
BELLS, THIRD = {"means": [0, 5], "sds": [1, 1.5]}, (0.3, 0.5, 0.2)
GAMMAS, WEIBULLS = {"shapes": [2, 20], "scales": [1, 0.7]}, {"shapes": [1.3, 5], "scales": [1, 9]}
LOGNORMALS = {"log_means": [0.2, 3], "log_sds": [1, 0.5]}
SHARES = {"probabilities": [[0.5, 0.2, 0.3], [0.6, 0.35, 0.05]]}
LINES = {"coefficients": [[0, 0.3, 1], [2, 0, -0.5]]}

CASES = {
    name: Case(random_gaussians(3, 3, name, seed=2, spread=4).using(**ABC), joint(gaussian, "abc"))
    for name in STRUCTURES
} | {
    "one column": case(mf.Gaussian(**Y), independent(normal), **BELLS),
    "t": case(
        mf.StudentT(**AB),
        joint(student, "ab"),
        means=[[0, 0], [5, 4]],
        scale_matrices=[[[1, 0.5], [0.5, 1]], [[1, -1], [-1, 3]]],
        dfs=[3, 5],
    ),
    "diagonal t": case(
        mf.StudentT("diag", **AB),
        joint(student, "ab"),
        means=[[0, 0], [6, 4]],
        scales=[1, 2],
        dfs=4,
    ),
    "binomial": case(
        mf.Binomial(20, **Y),
        independent(lambda m, c, t: stats.binom(20, m.probabilities[c])),
        THIRD,
        probabilities=[0.1, 0.4, 0.8],
    ),
    "beta-binomial": case(
        mf.BetaBinomial("n", **Y),
        independent(beta_binomial),
        probabilities=[0.2, 0.7],
        dispersions=[0.05, 0.1],
    ),
    "poisson": case(mf.Poisson(**Y), independent(poisson), rates=[2, 9]),
    "exposed poissons": case(
        mf.Poisson("e", **AB), independent(poisson, "ab"), rates=[[2, 1200], [9, 1150]]
    ),
    "negative binomial": case(
        mf.NegativeBinomial(**Y), independent(negative_binomial), means=[3, 40], dispersions=0.2
    ),
    "exposed negative binomials": case(
        mf.NegativeBinomial("e", **AB),
        independent(negative_binomial, "ab"),
        means=[[3, 9], [40, 2]],
        dispersions=[[0.3, 1], [0.1, 0.2]],
    ),
    "multinomial": case(mf.Multinomial("n", **ABC), multinomial, **SHARES),
    "bernoulli": case(
        mf.Bernoulli(columns=list("abcdf")),
        independent(lambda m, c, t: stats.bernoulli(m.probabilities[c]), "abcdf"),
        probabilities=[[0.2, 0.7, 0.1, 0.2, 0.3], [0.8, 0.2, 0.7, 0.9, 0.8]],
    ),
    "categorical": case(
        mf.Categorical([["no", "yes"], [1, 2, 5], ["hi", "lo", "mid"]], **ABC),
        levels,
        probabilities=[
            [[0.9, 0.1, 0], [0.7, 0.2, 0.1], [0.8, 0.1, 0.1]],
            [[0.2, 0.8, 0], [0.1, 0.3, 0.6], [0.1, 0.4, 0.5]],
        ],
    ),
    "exponential": case(mf.Exponential(**Y), independent(exponential), rates=[5, 0.2]),
    "gamma": case(mf.Gamma(**Y), independent(gamma), **GAMMAS),
    "lognormal": case(mf.Lognormal(**Y), independent(lognormal), **LOGNORMALS),
    "weibulls": case(
        mf.Weibull(**AB), independent(weibull, "ab"), shapes=[[1.3, 2], [5, 1]], scales=[1, 9]
    ),
    "regression": case(
        mf.Regression(**LINE),
        independent(lambda m, c, t: stats.norm(line(m, c, t), m.sds[c])),
        sds=[0.5, 1],
        **LINES,
    ),
    "tied regression": case(
        mf.Regression(**LINE, equal_variance=True),
        independent(lambda m, c, t: stats.norm(line(m, c, t), m.sds[c])),
        sds=0.5,
        **LINES,
    ),
    "poisson regression": case(
        mf.Regression(**LINE, response="poisson", exposure="e"),
        independent(lambda m, c, t: stats.poisson(column(t, "e") * np.exp(line(m, c, t)))),
        **LINES,
    ),
    "logistic regression": case(
        mf.Regression(**LINE, response="binomial", trials="n"),
        independent(lambda m, c, t: stats.binom(column(t, "n"), expit(line(m, c, t)))),
        **LINES,
    ),
    "product": case(
        mf.Product(
            mf.Gaussian(**AB),
            mf.Categorical(["p", "q"], columns="c"),
            mf.NegativeBinomial(columns="d"),
        ),
        mixed,
        means_0=[[0, 0], [3, 2]],
        sds=[1, 1.5],
        probabilities=[[0.2, 0.8], [0.7, 0.3]],
        means_2=[3, 9],
        dispersions=[0.2, 0.3],
    ),
    "noise": case(
        mf.Noise(mf.Gaussian(**AB), [[-20, 20]] * 2), noisy, THIRD, means=[[0, 0], [5, 4]], sds=1
    ),
    "zero-inflated poisson": case(
        mf.ZeroInflated(mf.Poisson(**Y)), inflated(independent(poisson), True), THIRD, rates=[3, 12]
    ),
    "zero-inflated gamma": case(
        mf.ZeroInflated(mf.Gamma(**Y)), inflated(independent(gamma), False), THIRD, **GAMMAS
    ),
    "covariates": case(
        mf.Covariates(mf.Gaussian(**Y), "x"),
        independent(normal),
        effects=[[0, 0], [0.5, 1]],
        **BELLS,
    ),
    "scipy": case(mf.Custom(stats.gumbel_r, **Y), independent(gumbel), loc=[0, 8], scale=[1, 2]),
    "function": case(
        mf.Custom(gumbel_density, {"mode": (None, None), "width": (0, None)}, **Y),
        independent(lambda m, c, t: stats.gumbel_r(m.mode[c], m.width[c])),
        mode=[0, 8],
        width=[1, 2],
    ),
    "censored gaussian": case(mf.Censored(mf.Gaussian(**Y), -0.3, 6.5), censored(normal), **BELLS),
    "censored t": case(
        mf.Censored(mf.StudentT(**Y), lower=-1.5),
        censored(lambda m, c, t: stats.t(m.dfs[c], m.means[c, 0], m.scales[c, 0])),
        means=[0, 9],
        scales=[1, 1.5],
        dfs=3,
    ),
    "censored exponential": case(
        mf.Censored(mf.Exponential(**Y), upper=8), censored(exponential), rates=[5, 0.2]
    ),
    "rounded gamma": case(mf.Censored(mf.Gamma(**Y), step=1), censored(gamma), **GAMMAS),
    "censored lognormal": case(
        mf.Censored(mf.Lognormal(**Y), 1), censored(lognormal), **LOGNORMALS
    ),
    "censored weibull": case(mf.Censored(mf.Weibull(**Y), upper=10), censored(weibull), **WEIBULLS),
    "censored scipy": case(
        mf.Censored(mf.Custom("gumbel_r", **Y), upper=11),
        censored(gumbel),
        loc=[0, 8],
        scale=[1, 2],
    ),
    "censored poisson": case(mf.Censored(mf.Poisson(**Y), 1, 12), censored(poisson), rates=[2, 9]),
    "censored negative binomial": case(
        mf.Censored(mf.NegativeBinomial("e", **Y), upper=70),
        censored(negative_binomial),
        means=[3, 40],
        dispersions=0.2,
    ),
    "censored binomial": case(
        mf.Censored(mf.Binomial("n", **Y), lower=2),
        censored(lambda m, c, t: stats.binom(column(t, "n"), m.probabilities[c])),
        probabilities=[0.15, 0.7],
    ),
    "censored regression": case(
        mf.Censored(mf.Regression(**LINE), -1, 3),
        censored(lambda m, c, t: stats.norm(line(m, c, t), m.sds[c])),
        sds=[0.5, 1],
        **LINES,
    ),
    "censored poisson regression": case(
        mf.Censored(mf.Regression(**LINE, response="poisson"), upper=12),
        censored(lambda m, c, t: stats.poisson(np.exp(line(m, c, t)))),
        **LINES,
    ),
    "zero-inflated censored": case(
        mf.ZeroInflated(mf.Censored(mf.Lognormal(**Y), 0.5, 30)),
        inflated(censored(lognormal), False),
        THIRD,
        **LOGNORMALS,
    ),
    "zeros in a product": case(
        mf.Product(
            mf.ZeroInflated(mf.Lognormal(columns="a")),
            mf.ZeroInflated(mf.Poisson(columns="b")),
            mf.Gaussian(columns="c"),
        ),
        spending,
        zero_probabilities_0=[0.5, 0.2],
        zero_probabilities_1=[0.3, 0.4],
        rates=[2, 6],
        **LOGNORMALS,
        **BELLS,
    ),
    "noisy product": case(
        mf.Noise(
            mf.Product(
                mf.Gaussian(columns="a"),
                mf.Categorical(["p", "q"], columns="b"),
                mf.Poisson(columns="c"),
            ),
            [[-20, 20], [0, 60]],
        ),
        noisy_product,
        THIRD,
        probabilities=[[0.2, 0.8], [0.7, 0.3]],
        rates=[2, 9],
        **BELLS,
    ),
    "betas": case(mf.Beta(**AB), independent(beta, "ab"), alphas=[[2, 0.8], [20, 5]], betas=[9, 4]),
    "censored beta": case(
        mf.Censored(mf.Beta(**Y), 0.05, 0.95), censored(beta), alphas=[2, 20], betas=[9, 3]
    ),
    "dirichlet": case(mf.Dirichlet(**ABC), compositions, alphas=[[2, 6, 12], [15, 4, 3]]),
    "degrees": case(
        mf.VonMises(360, **AB),
        angles,
        means=[[20, 100], [200, 170]],
        concentrations=[[3, 8], [6, 2]],
    ),
    "directions": case(
        mf.VonMisesFisher(**ABC),
        directions,
        directions=[[-0.6, 0.8, 0], [2 / 3, -1 / 3, 2 / 3]],
        concentrations=[12, 5],
    ),
    "ordinal": case(
        mf.Ordinal([[1, 2, 3, 4], ["lo", "mid", "hi"], [0, 1], range(5)], columns=list("abcd")),
        cumulative_logit,
        thresholds=[[-1.5, 0.2, 1.3, 0], [-1, 1, 0, 0], [0, 0, 0, 0], [-2, -0.5, 0.5, 2]],
        shifts=[[-1.5, -1, -1, -2], [1, 1.5, 1.2, 1]],
    ),
    "log and logit": case(
        mf.Transformed(mf.Gaussian(**ABC), {"a": "log", "c": "logit"}),
        log_and_logit,
        means=[[1, 0, -1], [4, 3, 1]],
        covariances=[[[1, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 0.5]], np.eye(3) / 2],
    ),
    "box-cox": case(
        mf.Transformed(mf.Gaussian(**AB), {"a": "box-cox", "b": 0.5}, centres=[2.5]),
        box_cox,
        means=[[1.5, 8], [4, 14]],
        sds=[0.5, 1.5],
        powers=[0.2],
    ),
}
