"""Stepwise EM, for rows that keep coming (Cappé and Moulines, 2009)."""

from typing import Any

import numpy as np

from . import api
from ._utils import DataError, real_number
from .backends import open_pass
from .data import Rows
from .em.prior import Regularization
from .em.problem import Problem
from .families import Family
from .families.state import Statistics
from .fitting.finishing import refuse_start
from .inference.replicates import simulated
from .inputs.choosing import plain
from .inputs.options import DataOptions, PerRow
from .inputs.reading import read_inputs
from .mixture import Mixture
from .results import diagnosis

_SIMULATED = 2**21  # values that stand for the rows behind a start


class Online:
    """A mixture that learns from one batch of rows at a time, and keeps none of them.

    The first batch gets the whole search of `fit`, so it should hold every group and level. Each
    later one is blended into the statistics, for one M-step.

    Args:
        family: As for `fit`, but by default every column of numbers is in one Gaussian.
        k: As for `fit`.
        start: A model to go on from, instead of fitting the first batch.
        seen: How many rows the `start` rests on.
        decay: With t equal batches, the latest has a weight of about t^−decay. 1 weighs all rows
            alike; lower values forget the early steps sooner, and follow a drift.
        **options: Those of `fit`, for the first batch.

    Attributes:
        model: The latest `Mixture`, or None before the first batch.
        seen: The total weight of the rows so far.
        regularized: That of the first batch's fit. If it was, so are the later steps.
    """

    def __init__(
        self,
        family: Family | None = None,
        k: int | None = None,
        *,
        start: Mixture | None = None,
        seen: float | None = None,
        decay: float = 0.7,
        **options: Any,
    ) -> None:
        if not 0 < real_number("decay", decay) <= 1:
            raise DataError(f"decay must be above 0 and at most 1, not {decay!r}")
        if (start is None) != (seen is None) or (start and (family or k)):
            raise DataError("give either a family and k, or a start with the rows that it has seen")
        if start and (unused := options.keys() - {"n_jobs", "missing"}):
            raise DataError(f"{unused.pop()} is for fitting a first batch, which a start replaces")
        given = {name for name, value in options.items() if name != "prior" or value}
        if lasting := given & {"prior", "fixed", "labels", "sample_weight"}:
            raise DataError(
                f"{lasting.pop()} does not apply to Online; give weights and labels to update"
            )
        # A family that suits the first batch's values might refuse those of the next.
        self._first = plain(family), k
        self._decay = decay
        self._options = options
        self.model = start
        self.regularized: str | None = None
        self.seen = self._first_seen = real_number("seen", seen, positive=True) if start else 0.0
        self._statistics: Statistics | None = None  # for rows of total weight one, about the model

    def update(
        self, data: object, *, sample_weight: PerRow = None, labels: PerRow = None
    ) -> Mixture:
        """Take in a batch, and return the new model. A batch that is refused changes nothing."""
        model, regularized = self.model, self.regularized
        if not model:
            first = api.fit(
                data, *self._first, sample_weight=sample_weight, labels=labels, **self._options
            )
            model, regularized = first.model, first.regularized
        given = DataOptions(sample_weight=sample_weight, labels=labels, start=model)
        inputs = read_inputs(data, given._replace(missing=self._options.get("missing")))
        family, rows, mass = inputs.family, inputs.for_passes, inputs.rows.total_weight
        with open_pass(family, rows, self._options.get("n_jobs")) as passes:
            statistics = passes.e_step(model.parameters).times(1 / mass)
            if not np.isfinite(statistics.loglik[0]):
                refuse_start(inputs, model.parameters)
            if self.model:
                diagnosis.emit(diagnosis.of_data(inputs))
                window = self._first_seen * (self.seen / self._first_seen) ** self._decay
                earlier = self._statistics or self._expected(model, inputs.rows)
                blended = earlier.times(window).plus(statistics.times(mass))
                statistics = blended.times(1 / (window + mass))
            problem, count = Problem(passes, {}), 1.0
            if regularized:  # the prior is weighed against all the rows so far
                problem = problem.with_prior(Regularization(regularized), model.k, inputs.summary)
                count = self.seen + mass
                count *= 1 if inputs.rows.are_counted else inputs.n_rows / mass
            update = problem.update(model.parameters, statistics.times(count), repeatable=False)
            stepped = problem.model.stepped(model.parameters, update, {}, 1.0)
        self.regularized = regularized
        self._statistics = model.lowered.recentred(statistics)
        self.model = inputs.model(stepped)
        self.seen, self._first_seen = self.seen + mass, self._first_seen or mass
        return self.model

    @staticmethod
    def _expected(model: Mixture, like: Rows) -> Statistics:
        """The statistics that a model stands for, from rows drawn on the conditions of these."""
        rng = np.random.default_rng(0)
        count = max(_SIMULATED // like.values.shape[1], 10**4)
        drawn = simulated(model, Rows(like.values[rng.integers(len(like), size=count)]), rng)
        with open_pass(model.family, drawn) as passes:
            statistics = passes.e_step(model.parameters).times(1 / count)
        return model.lowered.recentred(statistics)
