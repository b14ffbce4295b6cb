"""How a fit was made, so that it can be made again on other rows."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..backends import open_pass
from ..data.rows import Rows
from ..data.summary import DataSummary
from ..em.prior import Regularization
from ..em.problem import Problem
from ..em.run import Settings
from ..families import Family
from ..families.parameters import Fixed

_IDLE = "callback", "checkpoint", "progress", "n_jobs"  # these change no result


class Call(NamedTuple):
    """A call of `fit` or `select`, as text."""

    function: str
    arguments: dict[str, Any]  # those that were given; one that has rows stands as its name

    @classmethod
    def of(cls, function: Callable[..., Any], given: dict[str, Any]) -> "Call":
        defaults = _defaults(function)
        kept = {}
        for name, value in given.items():
            if name in ("sample_weight", "labels") and not isinstance(value, str | None):
                kept[name] = _Name(name)
            elif name in defaults and name not in _IDLE and not _same(value, defaults[name]):
                simple = name != "start" and (name != "seed" or isinstance(value, int | None))
                kept[name] = value if simple else _Name(name)
        return cls(function.__name__, kept)

    def code(self, source: str | None) -> str:
        given = (f"{name}={value!r}" for name, value in self.arguments.items())
        call = f"{self.function}({', '.join([repr(source) if source else 'data', *given])})"
        call += ".best" * (self.function == "select")
        return f"from mixfit import *\n\n{call}.report('report.html')"


class _Name(str):
    __repr__ = str.__str__


@functools.cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def _same(value: Any, default: Any) -> bool:
    return isinstance(value, int | float | str | range | None) and value == default


class FitOptions(NamedTuple):
    fixed: Fixed
    prior: Regularization | None
    effort: float
    settings: Settings
    n_jobs: int | None
    device: Any
    call: Call
    automatic: bool = False  # whether a prior may be added where it is needed

    @classmethod
    def of(
        cls,
        fixed: Fixed,
        prior: float | None,
        effort: float,
        settings: Settings,
        n_jobs: int | None,
        device: Any,
        call: Call,
    ) -> "FitOptions":
        """A fit that is to take a set number of steps takes plain ones."""
        automatic = prior is None and settings.tol > 0 and settings.max_iter > 0
        asked = Regularization.asked(prior)
        return cls(fixed, asked, effort, settings, n_jobs, device, call, automatic)

    @contextmanager
    def problem(
        self, family: Family, rows: Rows, k: int, summary: DataSummary
    ) -> Iterator[Problem]:
        with open_pass(family, rows, self.n_jobs, self.device) as passes:
            yield Problem(passes, self.fixed, self.automatic).with_prior(self.prior, k, summary)

    @property
    def takes_no_step(self) -> bool:
        """Whether the model was given, and is only set against the rows."""
        return self.settings.foreign_start and not self.settings.max_iter

    @property
    def converging(self) -> "FitOptions":
        """For replicates, which run to their maxima on one thread, however the fit was stopped."""
        settings = Settings(10_000, min(self.settings.tol or 1, 1e-4), accelerate=True)
        return self._replace(settings=settings, n_jobs=1, device=None)
