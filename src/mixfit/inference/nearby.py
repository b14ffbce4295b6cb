"""Models near a fit, which show the range that a function of them can take."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._utils import Array
from ..families.state import State
from .estimates import Interval
from .information import Errors, Information

_PAIRS = 12  # of models, on opposite sides of the fit
_WIDER = 4  # than the interval: a linear function then passes both its ends in four pairs of five
_PATH = np.linspace(-1, 1, 9)[:, None]


class Nearby(Information):
    def in_range(
        self, found: Interval, function: Callable[[State], Array], errors: Errors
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
            values = self._values(function, np.array([step, -step]), len(lower))
            below = below | (values <= lower).any(axis=0)
            above = above | (values >= upper).any(axis=0)
            if (below & above).all():
                return found
        for at in np.flatnonzero(~(below & above)):
            steps = _PATH * reach * errors.factor[at] / found.se[at]
            values = self._values(function, steps, len(lower))[:, at]
            if not np.isnan(values).any():
                lower[at], upper[at] = values.min(), values.max()
        return found._replace(lower=lower, upper=upper)

    def _values(self, function: Callable[[State], Array], steps: Array, m: int) -> Array:
        """Its m numbers after each step, which is in standard errors. NaN where it has none."""
        moves = np.zeros((len(steps), len(self._kept)))
        moves[:, self._kept] = steps @ self._root.T
        values = np.full((len(steps), m), np.nan)
        for row, move in zip(values, moves, strict=True):
            # A user's function need not work so far from the fit.
            with suppress(ValueError, ArithmeticError, LookupError), np.errstate(all="ignore"):
                row[:] = function(self._moved(move[None])[0]).reshape(m)
        return values
