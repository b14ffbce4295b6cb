"""The mixture distribution."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ._utils import (
    Array,
    DataError,
    counted,
    finite_array,
    generator,
    is_tensor,
    limits,
    on_host,
    probability,
)
from .backends import Device
from .backends.base import Output
from .data import Column
from .data.chunks import ChunkedSource
from .data.missing import Missing, checked, for_model, renamed
from .data.sources import as_source, as_table
from .families import Family, redundancy
from .families.composite.base import Composite, factors_of
from .families.conditioning import conditional
from .families.constraints import Simplex
from .families.options import following, with_options
from .families.pieces import modelled
from .families.protocols import Known
from .families.redundancy import Reading
from .families.state import Parameters, State
from .io.writing import FilePath
from .model import model_file
from .model.model import Model, model_of
from .questions import conditioning, cutoffs, marginals, rowwise
from .questions.cutoffs import Components, Cutoff
from .questions.marginals import Marginal
from .questions.outliers import Outliers, outliers
from .questions.predictive import predictive

if TYPE_CHECKING:
    import pandas as pd

Names = tuple[str, ...] | None  # of the components
Seed = int | np.random.Generator | np.random.SeedSequence | None

_WEIGHTS = Simplex()


class Mixture:
    """An immutable mixture of k components of one family.

    Args:
        family: Such as `Gaussian()` or `Binomial(trials=10)`.
        weights: The mixing proportions, which add to one. Equal by default.
        names: What to call the components, and what `labels=` may call them.
        missing: Codes that stand for a missing cell in any data that it is given, as for `fit`.
        **parameters: The family's parameters, with one entry a component. They become attributes.

    Methods take data, `n_jobs` and `device` as `fit` does, and give tensors for tensors and
    lazy Dask arrays for Dask collections. Missing cells are integrated out, so a row with none has
    log-density 0 and the weights as probabilities, and `predict` gives it the largest component.
    A row that breaks the rule of a constant or collinear column gets a far lower density.
    """

    family: Family
    names: Names
    missing: Missing
    parameters: State  # as the EM driver holds them: one run with its derived values

    def __init__(
        self,
        family: Family,
        weights: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        missing: object = None,
        **parameters: ArrayLike,
    ) -> None:
        if not isinstance(family, Family):
            raise DataError(f"family must be one such as mixfit.Gaussian(), not {family!r}")
        family, parsed = model_of(family).parse(parameters)
        k = next(iter(parsed.values())).shape[1]
        limits.require(k, limits.MOST_COMPONENTS, "k")
        if names is not None:
            names = tuple(map(str, names))
            if len(names) != k or len(set(names)) != k:
                raise DataError(f"names must be {counted(k, 'different name')}, not {names}")
        parsed["weights"] = _weights(weights, k + len(model_of(family).extras))[None]
        if isinstance(codes := checked(missing), dict):  # JSON has made text of any position
            codes = {
                int(key) if str(key).isdecimal() and key not in family.role.inputs else key: given
                for key, given in codes.items()
            }
        self._set(family, family.derive(parsed), names, codes)

    @classmethod
    def of(cls, family: Family, parameters: State, names: Names, missing: Missing = None) -> Self:
        """The mixture for one run of parameters, which are trusted."""
        model = cls.__new__(cls)
        model._set(family, parameters, names, missing)
        return model

    def for_runs(self, batch: State) -> Iterator[Self]:
        """This model with each run's parameters in turn."""
        for run in range(len(batch["weights"])):
            yield self.of(self.family, batch.of_runs(slice(run, run + 1)), self.names, self.missing)

    def _set(self, family: Family, parameters: State, names: Names, missing: Missing) -> None:
        for array in parameters.arrays:
            array.flags.writeable = False
        vars(self).update(family=family, parameters=parameters, names=names, missing=missing)

    @property
    def lowered(self) -> Model:
        """Its family as the EM driver sees it."""
        return model_of(self.family)

    @property
    def k(self) -> int:
        """The number of components, not counting an extra one for noise or zeros."""
        return len(self.weights) - len(self.lowered.extras)

    @property
    def groups(self) -> list[int | str]:
        """Each component's name, or else its number. An extra one comes last."""
        return [*(self.names or range(self.k)), *self.lowered.extras]

    @property
    def weights(self) -> Array:
        return self.parameters["weights"][0]

    @property
    def n_parameters(self) -> int:
        """How many of its numbers are free, if none is fixed."""
        return self.lowered.count_parameters(self.parameters, {})

    @property
    def parts(self) -> list["Mixture"]:
        """For each family in a `Product`, the mixture of its columns alone."""
        if not isinstance(family := self.family, Composite) or factors_of(family)[0] is family:
            return [self]
        return [
            self.of(part, family.part_state(self.parameters, at), self.names, self.missing)
            for at, part in enumerate(family.parts)
        ]

    def __getattr__(self, name: str) -> Array:
        if name not in self.lowered.attributes:
            raise AttributeError(f"a {type(self.family).__name__} mixture has no {name!r}")
        attribute = self.lowered.attributes[name]
        array = attribute.show((self.parameters.derived | self.parameters)[attribute.parameter][0])
        array.flags.writeable = False
        return array

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Mixture cannot be changed; make a new one")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.lowered.attributes]

    def __reduce__(self) -> tuple[object, ...]:
        return self.of, (self.family, self.parameters, self.names, self.missing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and self.contents() == other.contents()

    def __repr__(self) -> str:
        def show(name: str) -> str:
            array = np.array2string(getattr(self, name), precision=4, separator=", ", threshold=50)
            return f"{name}={' '.join(array.split())}"

        brief = (name for name, attribute in self.lowered.attributes.items() if attribute.brief)
        shown = ", ".join(map(show, ["weights", *brief]))
        for name in filter(vars(self).get, ("names", "missing")):
            shown += f", {name}={vars(self)[name]}"
        return f"Mixture({self.family!r}, {shown})"

    def _saved(self, state: State) -> Parameters:
        """The arguments that give these parameters back, bit for bit."""
        attributes = self.lowered.attributes.items()
        return {name: a.save(state[a.parameter][0]) for name, a in attributes if a.save}

    def contents(self) -> dict[str, Any]:
        """What its file holds."""
        others = {"weights": self.weights, "names": self.names, "missing": self.missing}
        return model_file.contents(self.family, others | self._saved(self.parameters))

    def using(self, family: Family | None = None, **options: object) -> "Mixture":
        """The same components with other options for their family, as in `using(trials=20)`."""
        family = with_options(following(family or self.family, self.family), **options)
        saved = (name for name, attribute in self.lowered.attributes.items() if attribute.save)
        arguments = {name: getattr(self, name) for name in saved}
        missing = renamed(self.missing, self.family.role.inputs, family.role.inputs)
        return Mixture(family, self.weights, names=self.names, missing=missing, **arguments)

    def arranged(self, order: Components = None, names: Sequence[str] | None = None) -> "Mixture":
        """The same mixture with its components in another `order`, or with `names` in that order.

        `fit(data, start=model)` keeps both, and so gives a summary and pictures that have them.
        """
        places = list(range(self.k)) if order is None else cutoffs.places(self.groups, order)
        if sorted(places) != list(range(self.k)):
            raise DataError(f"order must have each of the {counted(self.k, 'component')} once")
        if names is None and self.names:
            names = [self.names[place] for place in places]
        state = self.parameters.reordered([*places, self.k])
        weights, arguments = state["weights"][0], self._saved(state)
        return Mixture(self.family, weights, names=names, missing=self.missing, **arguments)

    def logpdf(self, data: object, *, n_jobs: int | None = None, device: Device = None) -> Any:
        """Each row's log-density (or log-probability), with all constants: (n,)."""
        return self._predict(data, "logpdf", n_jobs, device)

    def pdf(self, data: object, *, n_jobs: int | None = None, device: Device = None) -> Any:
        """Each row's density (or probability): (n,)."""
        logpdf = self.logpdf(data, n_jobs=n_jobs, device=device)
        return logpdf.exp() if is_tensor(logpdf) else np.exp(logpdf)

    def predict(self, data: object, *, n_jobs: int | None = None, device: Device = None) -> Any:
        """Each row's most probable component, 0 to k − 1: (n,)."""
        return self._predict(data, "label", n_jobs, device)

    def predict_proba(
        self, data: object, *, n_jobs: int | None = None, device: Device = None
    ) -> Any:
        """The probability that each row came from each component: (n, k)."""
        return self._predict(data, "proba", n_jobs, device)

    def read(self, data: object) -> Reading:
        """Data as the family's values, with what any redundant columns add to them."""
        role = self.family.role
        table = for_model(as_table(data, role.ragged), role.inputs, self.missing)
        return redundancy.read(self.family, self.parameters, table)

    def _predict(self, data: object, output: Output, n_jobs: int | None, device: Device) -> Array:
        source = as_source(data, self.family.role.ragged)
        if not isinstance(source, ChunkedSource):
            return rowwise.predict(self.read(source), output, n_jobs, device)
        one = partial(self._predict, output=output, n_jobs=source.threads(n_jobs), device=device)
        prior = np.asarray(rowwise.unobserved(self.parameters, output))
        return source.joined(one, np.empty((0, *prior.shape), prior.dtype))

    def impute(self, data: object) -> Any:
        """A copy of the data with each missing modelled cell filled in from the rest of its row.

        Numbers get their conditional mean, rounded if they are counts, and levels the likeliest.
        Arrays and tables keep their type; a file gives a pandas DataFrame.
        """
        return rowwise.impute(self.read(data))

    def sample(
        self,
        n: int | None = None,
        seed: Seed = None,
        *,
        given: object = None,
        return_labels: bool = False,
    ) -> Any:
        """Draw n rows, and optionally return their components too.

        The result is (n,) for one column and else (n, d), or a pandas DataFrame for a `Product`
        with named columns. `given` is a table of what the model is conditional on: predictors,
        covariates, trials or exposure. One row is drawn for each of its rows, and joined to it.
        """
        table = None
        if given is not None:
            table = for_model(as_table(given), self.family.role.conditions, self.missing)
        drawn, labels = rowwise.draw(self.lowered, self.parameters, table, n, generator(seed))
        rows = rowwise.assembled(self.family, drawn, table)
        return (rows, labels) if return_labels else rows

    def uncertainty(self, data: object) -> Any:
        """Each row's probability of not belonging to its likeliest component: (n,)."""
        proba = self.predict_proba(data)
        return 1 - (proba.amax(dim=1) if is_tensor(proba) else proba.max(axis=1))

    def outliers(self, data: object, tail: float = 0.01, seed: Seed = 0) -> Outliers:
        """Each row's score, and whether it is among the least likely `tail` of the model's rows.

        With `Noise`, the score is that of the other components alone.
        """
        return outliers(self.read(data), tail, generator(seed))

    # One column's distribution, as scipy.stats names it. Censored values count as they truly are.

    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x), for a number or an array."""
        return self._marginal().mixed("cdf", _numbers("x", x)).clip(0, 1)[()]

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x), which keeps its digits far out."""
        return self._marginal().mixed("sf", _numbers("x", x)).clip(0, 1)[()]

    def ppf(self, q: ArrayLike) -> Array:
        """The inverse of `cdf`."""
        return self._marginal().quantile(_numbers("q", q, probabilities=True))

    def isf(self, q: ArrayLike) -> Array:
        """The inverse of `sf`."""
        return self._marginal().quantile(_numbers("q", q, probabilities=True), upper=True)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The central range that holds this fraction of the values."""
        tail = (1 - probability("confidence", confidence)) / 2
        return float(self.ppf(tail)), float(self.isf(tail))

    def modes(self) -> Array:
        """Where the density peaks, in ascending order. There may be fewer than components."""
        return self._marginal().modes()

    def mean(self) -> Array:
        """A number, or one for each column."""
        return self._moment(lambda marginal: marginal.mixed("mean"))

    def var(self) -> Array:
        """A number, or one for each column."""
        return self._moment(Marginal.variance)

    def std(self) -> Array:
        """A number, or one for each column."""
        return np.sqrt(self.var())

    def _marginal(self) -> Marginal:
        return marginals.marginal(self.family, self.parameters)

    def _moment(self, function: Callable[[Marginal], Array]) -> Array:
        each = marginals.marginals(self.family, self.parameters)
        return np.squeeze(list(map(function, each)))[()]

    def cutoff(
        self,
        *,
        negative: Components = None,
        positive: Components = None,
        specificity: float | None = None,
        sensitivity: float | None = None,
        value: float | None = None,
    ) -> Cutoff:
        """The value that divides two groups: by default, where they are equally probable.

        Args:
            negative: A component or a list of them; by default, all that are not positive.
            positive: Likewise. Of two components, it is the higher by default.
            specificity: Instead, put this fraction of the negative group on its own side.
            sensitivity: Or this fraction of the positive group.
            value: Or give the cutoff, to learn its error rates.
        """
        aims = specificity, sensitivity, value
        return cutoffs.cutoff(self._marginal(), self.groups, negative, positive, *aims)

    # Some of the columns.

    def marginal(self, columns: Column | Iterable[Column]) -> "Mixture":
        """The mixture of one column or a list of them, by name or position."""
        wanted = conditioning.find(modelled(self.family, self.parameters), cutoffs.listing(columns))
        family, parameters = conditional(self.family, self.parameters, wanted, Known({}))
        return self._narrowed(family, parameters | {"weights": self.parameters["weights"]}, wanted)

    def condition(self, given: Mapping[Column, Any] | None = None, /, **named: Any) -> "Mixture":
        """The mixture of the other columns, in a row that has these values.

        As in `condition(height=170)` or `condition({0: 1.5})`. Predictors and covariates may be
        given too, and then must all be.
        """
        if not isinstance(given, Mapping | None) or not (given or named):
            raise DataError("give columns with their values, as in condition({'height': 170})")
        cells: dict[Any, Any] = {**(given or {}), **named}
        known = {column: _single(on_host(cell)) for column, cell in cells.items()}
        kept = [c for c in modelled(self.family, self.parameters) if c not in known]
        return self._narrowed(*conditioning.conditioned(self.family, self.parameters, known), kept)

    def _narrowed(self, family: Family, parameters: Parameters, kept: list[Column]) -> "Mixture":
        names = "weights", *model_of(family).constraints
        state = family.derive({name: np.array(parameters[name], order="C") for name in names})
        missing = self.missing
        if isinstance(missing, dict) and not all(isinstance(key, str) for key in missing):
            missing = renamed(missing, kept, range(len(kept)))
        return self.of(family, state, self.names, missing)

    def predict_interval(
        self,
        data: object,
        column: Column | None = None,
        level: float = 0.95,
        *,
        component: Any = None,
    ) -> "pd.DataFrame":
        """For each row, the `mean`, `median`, `lower` and `upper` of one column, given the others.

        That is a regression's response, or the `column` named. If the data has it, it is not
        looked at. The interval is for a new value, and takes the model's parameters as true.
        It spans all the components, unless `component` names one, for all rows or for each.
        A row that lacks a regression's predictor gets NaN.
        """
        import pandas as pd

        table = as_table(data).on_host()
        tail = (1 - probability("level", level)) / 2
        marginal, determined = predictive(self.family, self.parameters, table, column, self.missing)
        lacking = np.isnan(marginal.weights[:, 0])
        if component is not None:
            known = cutoffs.places(self.groups, on_host(component))
            if np.ndim(component) and len(known) != table.n_rows:
                raise DataError("component must be one for all the rows, or one for each")
            certain = np.eye(len(self.weights))[known]
            marginal = marginal._replace(weights=np.where(lacking[:, None], np.nan, certain))
        rows = np.arange(table.n_rows)
        probabilities = {"median": 0.5, "lower": tail, "upper": 1 - tail}
        quantiles = {name: marginal.quantile(q, rows=rows) for name, q in probabilities.items()}
        index = data.index if isinstance(data, pd.DataFrame | pd.Series) else None
        frame = pd.DataFrame({"mean": marginal.mixed("mean", rows=rows), **quantiles}, index)
        frame.loc[lacking] = np.nan
        frame.loc[~np.isnan(determined)] = determined[~np.isnan(determined), None].repeat(4, axis=1)
        return frame.rename_axis(columns=marginal.name or None)

    def save(self, path: FilePath) -> None:
        """Write a JSON file, atomically, that `load` reads back bit for bit."""
        model_file.write(path, self.contents())


def load(path: FilePath, *functions: Callable[..., object]) -> Mixture:
    """Read a model that `Mixture.save` wrote. The file is data: no code in it can run.

    So it has only the name of a `Custom` family's own function. Pass such `functions` again.
    """
    return model_file.read(path, Mixture, functions)


def _single(cell: object) -> object:
    """An array with no dimensions as the value that it holds."""
    return cell[()] if isinstance(cell, np.ndarray) else cell


def _numbers(name: str, given: ArrayLike, probabilities: bool = False) -> Array:
    try:
        array = np.asarray(on_host(given), float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be a number or an array of them") from None
    if probabilities and (outside := array[(array < 0) | (array > 1)]).size:
        raise DataError(f"{name} must lie between 0 and 1, not {outside[0]:g}")
    return array


def _weights(given: ArrayLike | None, k: int) -> Array:
    if given is None:
        return np.full(k, 1 / k)
    weights = finite_array("weights", given)
    if (shape := weights.shape) != (k,):
        raise DataError(f"weights must have the shape ({k},), like the components, not {shape}")
    return _WEIGHTS.checked("weights", weights)
