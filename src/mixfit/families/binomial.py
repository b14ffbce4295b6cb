"""Binomial components: successes out of a known number of trials."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, is_tensor, on_host
from ..checks import finite_array, whole_number
from ..data.profile import Profile
from ..data.rows import Rows, per_row
from ..data.table import Table
from ..errors import DataError, counted, listed
from .base import ArrayFamily, Fixed, Parameters, Sweep, Totals, count_free, keeping


@dataclass(frozen=True, repr=False)
class Binomial(ArrayFamily):
    """Binomial components. A `Mixture` of them takes `probabilities` (k,).

    Args:
        trials: The number of trials: one for all rows, one for each row, or a column's name.
            Leave it out when the data is raw 0/1 tosses.
        columns: One column of counts, or several of 0/1 tosses. Tosses are counted, so both
            forms give the same fit; missing tosses and short rows mean fewer trials.
    """

    trials: Any = None

    estimated = attributes = reported = ("probabilities",)
    discrete = ragged = True

    def __post_init__(self) -> None:
        super().__post_init__()
        trials = self.trials
        if isinstance(trials, numbers.Real):
            whole = int(float(trials)) if float(trials).is_integer() else trials
            trials = whole_number("trials", whole, least=1)
        elif trials is not None and not isinstance(trials, str):
            if np.ndim(trials) != 1:
                raise DataError("trials must be a number, a column's name or one number a row")
            trials = np.array(on_host(trials))
            trials.flags.writeable = False
        object.__setattr__(self, "trials", trials)

    def positions(self, table: Table, claimed: Sequence[Any] = ()) -> list[int]:
        return super().positions(table, [*claimed, self.trials])

    def read(self, table: Table) -> tuple[Array, Array | None]:
        """Values are (successes, failures)."""
        positions = self.positions(table)
        cells, missing = table.finite_numbers(positions)
        if is_tensor(cells):
            raise DataError("only Gaussian mixtures run in torch; give Binomial an array")
        empty = None
        if missing is not None:
            cells, empty = np.where(missing, 0, cells), missing.all(axis=1)
        trials = self._trials(table, empty)
        if len(positions) > 1 or trials is None:
            cause = "{} is not a toss (0 or 1); give counts as one column, with their trials"
            table.require((cells == 0) | (cells == 1), cells, positions, cause)
            tosses: Any = len(positions) - (0 if missing is None else missing.sum(axis=1))
            if trials is not None:
                tosses = np.broadcast_to(tosses, len(cells))
                agree = (tosses == trials) | (tosses == 0)
                table.require(
                    agree, tosses, positions[:1], "the row's {} tosses are not its trials"
                )
            successes, trials = cells.sum(axis=1, dtype=float), tosses
        else:
            successes = cells[:, 0].astype(float)
            _require_counts(table, successes, positions[0])
            table.require(successes <= trials, successes, positions, "{} is above the row's trials")
        return np.array([successes, trials - successes]).T, empty

    def _trials(self, table: Table, empty: Array | None) -> Any:
        if self.trials is None or isinstance(self.trials, int):
            return self.trials
        source, position = per_row(table, "trials", self.trials)
        trials = source.finite_numbers([position])[0][:, 0]
        trials = trials if empty is None else np.where(empty, 0, trials)
        source.require(trials == trials, trials, [position], "the number of trials is missing")
        _require_counts(source, trials, position)
        return trials

    def parameters(self, probabilities: Any = None, **unknown: Any) -> Parameters:
        if unknown or probabilities is None:
            extra = f", not {listed(unknown)}" if unknown else ""
            raise DataError(f"a binomial mixture takes probabilities{extra}")
        given = finite_array("probabilities", probabilities)
        if given.ndim != 1:
            raise DataError(f"probabilities must have the shape (k,), not {given.shape}")
        if given.min() < 0 or given.max() > 1:
            raise DataError(f"probabilities must lie between 0 and 1, not {given.tolist()}")
        return {"probabilities": given[None]}

    def log_densities(self, parameters: Parameters, values: Array) -> Array:
        from scipy.special import gammaln

        p = parameters["probabilities"][:, None]
        successes, failures = values[:, :1], values[:, 1:]
        ways = gammaln(successes + failures + 1) - gammaln(successes + 1) - gammaln(failures + 1)
        return ways + _times(successes, np.log(p)) + _times(failures, np.log1p(-p))

    def statistics(self, values: Array, responsibilities: Array) -> Sequence[Array]:
        """Each component's expected successes and failures."""
        return [column @ responsibilities for column in values.T]

    def maximize(
        self, parameters: Parameters, totals: Totals, fixed: Fixed, sweep: Sweep | None
    ) -> Parameters:
        successes, failures = totals.statistics
        trials = successes + failures
        p = np.divide(successes, trials, out=parameters["probabilities"].copy(), where=trials > 0)
        return {"probabilities": keeping(fixed, "probabilities", parameters, p)}

    def settle(self, parameters: Parameters) -> Parameters:
        p = parameters["probabilities"].clip(0, 1)
        return parameters | {"probabilities": p, "degenerate": p != parameters["probabilities"]}

    def score(self, parameters: Parameters, totals: Totals, stepped: Parameters) -> Parameters:
        p, (successes, failures) = parameters["probabilities"], totals.statistics
        tiny = np.finfo(float).tiny  # where a probability is zero, so is its count
        return {"probabilities": successes / (p + tiny) - failures / (1 - p + tiny)}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        return count_free(fixed, "probabilities", parameters["weights"].shape[1])

    def pseudo_rows(self, profile: Profile) -> Array:
        """One success and one failure."""
        return np.ones((1, 2))

    def concerns(self, parameters: Parameters, profile: Profile, n_unknown: int) -> list[str]:
        # Counts out of m trials show only the first m moments of the mixing distribution.
        trials = int(np.einsum("tj->t", profile.rows.weighty().values).max())
        if n_unknown <= trials:
            return []
        return [
            f"The model is not identifiable: {counted(trials, 'trial')} a row cannot determine "
            f"{n_unknown} parameters, so other estimates fit equally well. Use more trials or "
            "fewer components, give labels, or fix some parameters."
        ]

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return {"probabilities": np.full((1, k), 0.5)}

    def features(self, values: Array) -> Array:
        """Proportions, on the scale where their variance does not depend on the probability."""
        return np.arcsin(np.sqrt((values[:, :1] + 0.375) / (values.sum(1, keepdims=True) + 0.75)))

    def sample(self, parameters: Parameters, labels: Array, rng: np.random.Generator) -> Array:
        if not isinstance(self.trials, int) and np.shape(self.trials) != labels.shape:
            raise DataError("sampling needs the trials: give --trials, or model.using(trials=...)")
        trials = np.asarray(self.trials)
        if not ((trials >= 0) & (trials % 1 == 0)).all():
            raise DataError("trials must be whole numbers, none of them negative")
        return rng.binomial(trials.astype(np.int64), parameters["probabilities"][0][labels])


def _require_counts(table: Table, counts: Array, position: int) -> None:
    table.require(counts >= 0, counts, [position], "the count {} is negative")
    table.require(counts == np.floor(counts), counts, [position], "{} is not a whole number")


def _times(counts: Array, logs: Array) -> Array:
    """counts × logs, where 0 × log 0 is 0."""
    if np.isfinite(logs).all():
        return counts * logs
    return counts * np.where(counts > 0, logs, 0)
