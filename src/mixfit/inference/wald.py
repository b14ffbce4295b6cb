"""A fit's standard errors, for its estimates and for anything made of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import Array
from ..families.constraints import POSITIVE, REAL
from ..families.state import State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..mixture import Mixture
from ..questions.cutoffs import Cutoff
from .estimates import Estimates, Interval, flattened, wald
from .information import Errors
from .nearby import Nearby

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike


class Wald:
    """Where there are no errors, they are NaN and `notes` say why.

    The constructor makes all the passes over the data, so later questions are quick.
    """

    def __init__(
        self, model: Mixture, inputs: Inputs, options: FitOptions, converged: bool, degenerate: bool
    ) -> None:
        self.model = model
        self._information: Nearby | None = None
        cause = "the fit is degenerate"
        if not degenerate:
            summary = inputs.summary
            with options.problem(model.family, inputs.for_passes, model.k, summary) as problem:
                information = Nearby(problem, model.parameters, summary, converged)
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
        return self._errors_of(
            lambda batch: flattened(self.model.lowered.quantities(batch), free=True)
        )

    def estimates(self, level: float) -> Estimates:
        return Estimates.from_errors(self.model, self._errors, level, self.notes)

    def vcov(self) -> "pd.DataFrame":
        import pandas as pd

        estimates, errors = self.estimates(0.95), self._errors
        factor = errors.factor * (estimates.numbers.se / errors.se)[:, None]
        labels = estimates.parameters, estimates.components
        index = pd.MultiIndex.from_arrays(labels, names=["parameter", "component"])
        return pd.DataFrame(factor @ factor.T, index, index)

    def _of_runs(self, function: Callable[[Mixture], "ArrayLike"]) -> Callable[[State], Array]:
        """A function of a model as one of a batch of runs, with a line of numbers for each."""

        def of_batch(batch: State) -> Array:
            runs = (batch.of_runs([run]) for run in range(len(batch["weights"])))
            return np.array([np.ravel(function(self.model.at(r))) for r in runs], float)

        return of_batch

    def interval(self, function: Callable[[Mixture], "ArrayLike"], level: float) -> Interval:
        """Symmetric, unless that gives an end which the function cannot take."""
        estimate, of_batch = np.asarray(function(self.model), float), self._of_runs(function)
        errors = self._errors_of(of_batch)
        found = wald(estimate.ravel(), errors.se, REAL, level)
        if self._information:
            found = self._information.in_range(found, of_batch, errors)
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
        _, se, lower, upper = map(float, wald(np.array(cutoff.value), free_se, support, level))
        return replace(cutoff, se=se, lower=lower, upper=upper, level=level)
