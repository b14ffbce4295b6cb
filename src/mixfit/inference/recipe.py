"""How a fit was made, so that it can be made again on other rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..data.profile import Profile
from ..data.rows import Rows
from ..em.problem import Problem
from ..em.run import Settings
from ..families import Family
from ..families.parameters import Fixed
from ..passes import open_pass


class Recipe(NamedTuple):
    fixed: Fixed
    prior: float
    effort: float
    settings: Settings
    n_jobs: int | None
    device: Any = None

    @contextmanager
    def problem(self, family: Family, rows: Rows, k: int, profile: Profile) -> Iterator[Problem]:
        with open_pass(family, rows, self.n_jobs, self.device) as passes:
            yield Problem(passes, self.fixed).with_prior(self.prior, k, profile)

    @property
    def converging(self) -> "Recipe":
        """For replicates, which run to their maxima on one thread, however the fit was stopped."""
        settings = Settings(10_000, min(self.settings.tol or 1, 1e-4), accelerate=True)
        return self._replace(settings=settings, n_jobs=1, device=None)
