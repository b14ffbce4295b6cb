"""A fit's standard errors, for its estimates and for anything made of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import Array, probability
from ..families.constraints import POSITIVE, REAL, Range
from ..families.state import State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from .estimates import Estimates, Interval, flattened
from .information import BOUNDARY, FIXED, UNDETERMINED, Errors, Information

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

_REMARKS = {
    BOUNDARY: "A boundary estimate is at the end of its range, or rests on almost no rows. It has "
    "no standard error, and the others' are for it as given.",
    UNDETERMINED: "The information is singular: an undetermined estimate can change, together with "
    "others, at no cost in likelihood. Use a simpler model.",
}

_PAIRS = 12  # of models, on opposite sides of the fit
_WIDER = 4  # than the interval: a linear function then passes both its ends in four pairs of five
_PATH = np.linspace(-1, 1, 9)[:, None]


class Wald:
    """Where there are no errors, they are NaN and `notes` say why.

    The constructor makes all the passes over the data, so later questions are quick.
    """

    def __init__(
        self, model: Mixture, inputs: Inputs, options: FitOptions, converged: bool, degenerate: bool
    ) -> None:
        self.model = model
        self._information: Information | None = None
        cause = "the fit is degenerate"
        if not degenerate:
            summary = inputs.summary
            with options.problem(model.family, inputs.for_passes, model.k, summary) as problem:
                information = Information(problem, model.parameters, summary, converged)
            self._information = information if information.at_maximum else None
            cause = "the fit stopped short of its maximum"
            if options.takes_no_step:
                cause = "the model is not the best for these rows"
        note = f"There are no standard errors, because {cause}."
        self.notes = [] if self._information else [note]

    def _errors_of(self, function: Callable[[State], Array]) -> Errors:
        if self._information:
            return self._information.errors(function)
        with np.errstate(all="ignore"):
            count = function(self.model.parameters).shape[1]
        return Errors(np.full((count, 1), np.nan), np.full(count, ""))

    @cached_property
    def _errors(self) -> Errors:
        quantities = self.model.lowered.quantities
        return self._errors_of(lambda batch: flattened(quantities(batch), free=True))

    def estimates(self, level: float) -> Estimates:
        model, errors, notes = self.model, self._errors, self.notes
        parts, start, remarks = [], 0, errors.remarks.astype(object)
        for quantity in model.lowered.quantities(model.parameters):
            [values], support = flattened([quantity]), quantity.range
            span = slice(start, start := start + len(values))
            if support.high == 1 and not notes:  # there the free scale has no digits left
                remarks[span][np.minimum(values - support.low, 1 - values) < 1e-9] = BOUNDARY
            se = Errors(errors.factor[span], remarks[span]).se
            parts.append(_symmetric(values, se, support, level))
        numbers = Interval(*np.concatenate(parts, axis=1))
        remarks[: len(model.weights) == 1] = FIXED  # a lone component's weight is one by definition
        notes = notes + [note for remark, note in _REMARKS.items() if remark in remarks]
        return Estimates.of(model, numbers, remarks.tolist(), notes)

    def vcov(self) -> "pd.DataFrame":
        import pandas as pd

        estimates, errors = self.estimates(0.95), self._errors
        factor = errors.factor * (estimates.numbers.se / errors.se)[:, None]
        labels = estimates.parameters, estimates.components
        index = pd.MultiIndex.from_arrays(labels, names=["parameter", "component"])
        return pd.DataFrame(factor @ factor.T, index, index)

    def _of_runs(self, function: Callable[[Mixture], "ArrayLike"]) -> Callable[[State], Array]:
        """A function of a model as one of a batch of runs, with a line of numbers for each."""
        models = self.model.for_runs
        return lambda batch: np.array([np.ravel(function(model)) for model in models(batch)], float)

    def interval(self, function: Callable[[Mixture], "ArrayLike"], level: float) -> Interval:
        """Symmetric, unless that gives an end which the function cannot take."""
        estimate, of_batch = np.asarray(function(self.model), float), self._of_runs(function)
        errors = self._errors_of(of_batch)
        found = _symmetric(estimate.ravel(), errors.se, REAL, level)
        if self._information:
            found = _in_range(found, of_batch, errors, self._information)
        return Interval(*(part.reshape(estimate.shape)[()] for part in found))

    def cutoff(self, which: dict[str, Any], level: float) -> Cutoff:
        """For positive values, the interval is symmetric in the logarithm."""
        model = self.model
        cutoff = model.cutoff(**which)
        if math.isnan(cutoff.value) or which.get("value") is not None:
            return cutoff
        positive = not model.family.role.discrete and model.cdf(0) == 0 <= model.ppf(0)
        support = POSITIVE if positive and cutoff.value > 0 else REAL
        free = self._of_runs(lambda moved: support.to_free(np.array(moved.cutoff(**which).value)))
        [free_se] = self._errors_of(free).se
        _, se, lower, upper = map(
            float, _symmetric(np.array(cutoff.value), free_se, support, level)
        )
        return replace(cutoff, se=se, lower=lower, upper=upper, level=level)


def _symmetric(estimate: Array, free_se: Array, support: Range, level: float) -> Interval:
    """An interval that is symmetric on the free scale, and so stays inside the range."""
    reach = NormalDist().inv_cdf((1 + probability("level", level)) / 2) * free_se
    with np.errstate(all="ignore"):
        lower, upper = (
            support.from_free(support.to_free(estimate) + side * reach) for side in (-1, 1)
        )
    return Interval(estimate, free_se * support.slope(estimate), lower, upper)


def _in_range(
    found: Interval, function: Callable[[State], Array], errors: Errors, information: Information
) -> Interval:
    """Symmetric intervals (m,), but for those with an end that no model nearby reaches.

    Such a number is followed through the models along its own gradient, as many errors each
    way. For a weight that gives the logit's interval, and for a spread the logarithm's.
    """
    has_error = found.se > 0
    if not has_error.any():
        return found
    reach = ((found.upper - found.estimate)[has_error] / found.se[has_error]).max()
    lower, upper, rng = found.lower.copy(), found.upper.copy(), np.random.default_rng(0)
    below = above = ~has_error
    for step in _WIDER * reach * rng.standard_normal((_PAIRS, errors.factor.shape[1])):
        values = information.after(function, np.array([step, -step]), len(lower))
        below = below | (values <= lower).any(axis=0)
        above = above | (values >= upper).any(axis=0)
        if (below & above).all():
            return found
    for at in np.flatnonzero(~(below & above)):
        steps = _PATH * reach * errors.factor[at] / found.se[at]
        values = information.after(function, steps, len(lower))[:, at]
        if not np.isnan(values).any():
            lower[at], upper[at] = values.min(), values.max()
    return found._replace(lower=lower, upper=upper)
