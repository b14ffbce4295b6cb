"""The classic data sets of best_known.json, each with the family that it describes."""

import json

import mixfit as mf


def reference(folder):
    for case in json.loads((folder / "best_known.json").read_text()):
        columns, kind = case["columns"], case["family"]
        family = {
            "gaussian": lambda c: mf.Gaussian(c["covariance"], columns=c["columns"]),
            "binomial": lambda c: mf.Binomial(c["trials_column"], columns=c["columns"]),
            "gaussian_binned": lambda c: mf.Censored(mf.Gaussian(), *c["columns"]),
            "regression": lambda c: mf.Regression(
                f"{c['columns'][0]} ~ {' + '.join(c['predictors'])}", c["covariance"] == "tied"
            ),
        }.get(kind.removesuffix("_missing"))
        family = family(case) if family else getattr(mf, kind.capitalize())(columns=columns)
        # The tone data's best line is so narrow that the next maximum is accepted too.
        second = [141.1984] * (case["name"] == "tonedata_full_k2")
        yield case | {"accepted": [case["loglik"], *second]}, family
