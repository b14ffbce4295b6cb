"""The arguments of `fit` and `select`, as the two records that all later steps are handed."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, DataError, generator, listed, real_number, whole_number
from ..backends import Device, Pass, open_pass
from ..data import Column, DataSummary, Rows
from ..em.prior import Regularization
from ..em.problem import Problem
from ..em.run import Settings
from ..em.search import Search
from ..families import Family
from ..families.state import Fixed
from ..mixture import Mixture, Seed

ByColumn = Mapping[Any, Family | None]
Columns = Column | Iterable[Column] | None
PerRow = str | Iterable[object] | None  # a column's name, or a value for each row
FixedNames = str | Iterable[str] | Mapping[str, object] | None

_IDLE = "callback", "checkpoint", "progress", "n_jobs"  # these change no result
# Of other types, these arguments cannot be written as code.
_PRINTABLE: dict[str, Any] = {"sample_weight": str, "labels": str, "seed": int | None, "start": ()}


class DataOptions(NamedTuple):
    """How to read the data. Each is checked against the table, by `read_inputs`."""

    columns: Columns = None
    missing: object = None
    sample_weight: PerRow = None
    weight_type: str | None = None
    labels: PerRow = None
    start: Mixture | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "DataOptions":
        """From a public function's arguments, by name."""
        return cls(**{name: arguments[name] for name in cls._fields if name in arguments})


@dataclass(frozen=True)
class FitOptions:
    """How to fit. A `Fit` keeps it, so that it can be made again on other rows.

    The fields above `KW_ONLY` are filled by name from `fit`, `select`, the command and the
    estimators, so a new option needs only a field here and a place in their signatures.
    """

    prior: float | None
    effort: float
    max_iter: int
    tol: float
    accelerate: bool
    seed: Seed
    n_jobs: int | None
    device: Device
    _: KW_ONLY
    call: "Call"
    fixed: Fixed
    foreign_start: bool  # as in `Settings`
    chosen: Regularization | None = None  # the prior that a finished fit had

    def __post_init__(self) -> None:
        vars(self).update(
            max_iter=whole_number("max_iter", self.max_iter, least=0),
            tol=real_number("tol", self.tol),
            accelerate=bool(self.accelerate),
            prior=None if self.prior is None else real_number("prior", self.prior),
            effort=real_number("effort", self.effort, positive=True),
        )

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a function's arguments that are options."""
        names = (option.name for option in fields(cls) if not option.kw_only)
        return {name: arguments[name] for name in names if name in arguments}

    @classmethod
    def of(cls, function: Callable[..., object], arguments: Mapping[str, Any]) -> "FitOptions":
        """For a call of `fit` or `select`."""
        start = arguments.get("start")
        call, fixed = Call.of(function, arguments), read_fixed(arguments.get("fixed"), start)
        return cls(**cls.among(arguments), call=call, fixed=fixed, foreign_start=bool(start))

    @property
    def settings(self) -> Settings:
        return Settings(self.max_iter, self.tol, self.accelerate, self.foreign_start)

    @property
    def regularization(self) -> Regularization | None:
        return self.chosen or Regularization.asked(self.prior)

    @property
    def automatic(self) -> bool:
        """Whether a prior may be added where needed. A set number of steps must be plain ones."""
        return self.prior is None and self.tol > 0 and self.max_iter > 0

    @property
    def takes_no_step(self) -> bool:
        """Whether the model was given, and is only set against the rows."""
        return self.foreign_start and not self.max_iter

    @property
    def converging(self) -> "FitOptions":
        """For replicates, which run to their maxima on one thread, however the fit was stopped."""
        tol, prior = min(self.tol or 1, 1e-4), None if self.automatic else self.prior or 0
        steps = replace(self, max_iter=10_000, tol=tol, accelerate=True, foreign_start=False)
        return replace(steps, prior=prior, n_jobs=1, device=None)

    def problem_on(self, passes: Pass, k: int, summary: DataSummary) -> Problem:
        problem = Problem(passes, self.fixed, self.automatic)
        return problem.with_prior(self.regularization, k, summary)

    @contextmanager
    def problem(
        self, family: Family, rows: Rows, k: int, summary: DataSummary
    ) -> Iterator[Problem]:
        with open_pass(family, rows, self.n_jobs, self.device) as passes:
            yield self.problem_on(passes, k, summary)

    def search(
        self, problem: Problem, k: int, summary: DataSummary, tick: Callable[[], None]
    ) -> Search:
        """Explore from many starts, confirm the best, and regularise it if it needs a prior."""
        rng = generator(self.seed)
        search = Search.explored(problem, k, summary, self.settings, self.effort, rng, tick)
        search.confirm()
        return search.regularized()


class Call(NamedTuple):
    """A call of `fit` or `select`, as text."""

    function: str
    arguments: dict[str, object]  # those that were given; one that has rows stands as its name

    @classmethod
    def of(cls, function: Callable[..., object], given: Mapping[str, object]) -> "Call":
        kept = {
            name: value if isinstance(value, _PRINTABLE.get(name, object)) else _Name(name)
            for name, default in _defaults(function).items()
            if name not in _IDLE and not _same(value := given[name], default)
        }
        return cls(function.__name__, kept)

    def code(self, source: str | None) -> str:
        given = (f"{name}={value!r}" for name, value in self.arguments.items())
        call = f"{self.function}({', '.join([repr(source) if source else 'data', *given])})"
        call += ".best" if self.function == "select" else ""
        return f"from mixfit import *\n\n{call}.report('report.html')"


class _Name(str):
    __repr__ = str.__str__


@functools.cache
def _defaults(function: Callable[..., object]) -> dict[str, object]:
    parameters = inspect.signature(function).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def _same(value: object, default: object) -> bool:
    return isinstance(value, int | float | str | range | None) and value == default


def read_fixed(fixed: FixedNames, start: Mixture | None) -> Fixed:
    """From a name, a list of names, or a mapping of names to components (or True for all)."""
    if fixed is None:
        return {}
    if isinstance(fixed, str):
        fixed = [fixed]
    if not isinstance(fixed, Iterable):
        raise DataError(f"fixed must be names, or a mapping of names to components, not {fixed!r}")
    chosen = fixed if isinstance(fixed, Mapping) else dict.fromkeys(fixed, True)
    if not chosen:
        return {}
    if start is None:
        raise DataError("fixed parameters take their values from a start: give start=Mixture(...)")
    model, masks = start.lowered, dict[str, Array]()
    shown = {"weights": "weights", **{n: a.parameter for n, a in model.attributes.items()}}
    allowed = {
        name: parameter for name, parameter in shown.items() if parameter in start.parameters
    }
    for name, components in chosen.items():
        if name not in allowed:
            raise DataError(f"cannot fix {name!r}: the parameters are {listed(allowed)}")
        count = start.parameters[allowed[name]].shape[1]
        mask = masks.setdefault(allowed[name], np.zeros(count, bool))
        mask |= _component_mask(name, components, count, start.names or ())
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    model.check_fixed(masks)
    return masks


def _component_mask(name: str, components: Any, k: int, names: Sequence[str]) -> Array:
    chosen = [components] if np.ndim(components) == 0 else list(components)
    if np.array(chosen).dtype == bool and len(chosen) in (1, k):
        return np.array(chosen)
    mask = np.zeros(k, bool)
    for component in chosen:
        index = names.index(component) if component in names else component
        if type(index) is bool or not (isinstance(index, int | np.integer) and 0 <= index < k):
            allowed = f"components are 0 to {k - 1}"
            raise DataError(f"cannot fix {name} in component {component!r}: {allowed}")
        mask[index] = True
    return mask
