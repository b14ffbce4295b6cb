"""The mixture distribution."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from ._utils import limits
from ._utils.arrays import Array, is_tensor, on_host
from ._utils.checks import finite_array, generator, probability
from ._utils.errors import DataError, counted
from .backends import open_pass
from .backends.base import Output
from .data.chunks import ChunkedSource
from .data.missing import Missing, checked, for_model, renamed
from .data.rows import Rows
from .data.sources import as_source, as_table
from .data.table import Column
from .families import Family, Product, redundancy
from .families.parameters import Parameters, reordered
from .families.redundancy import Reading, like
from .io.writing import FilePath
from .model import model_file
from .questions import conditioning, cutoffs, rowwise
from .questions import marginals as margins
from .questions.cutoffs import Cutoff
from .questions.marginals import Marginal
from .questions.outliers import Outliers, outliers
from .questions.predictive import predictive

if TYPE_CHECKING:
    import pandas as pd


class Mixture:
    """An immutable mixture of k components of one family.

    Args:
        family: Such as `Gaussian()` or `Binomial(trials=10)`.
        weights: The components' shares, which add to one. Equal by default.
        names: What to call the components, and what `labels=` may call them.
        missing: Codes that stand for a missing cell in any data that it is given, as for `fit`.
        **parameters: The family's parameters, with one entry a component. They become attributes.

    Methods take data, `n_jobs` and `device` as `fit` does, and give tensors for tensors and
    lazy Dask arrays for Dask collections. Missing cells are integrated out, so a row with none has
    log-density 0 and the weights as probabilities, and `predict` gives it the largest component.
    A row that breaks the rule of a constant or collinear column gets a far lower density.
    """

    family: Family
    names: tuple[str, ...] | None
    missing: Missing
    parameters: Parameters  # as the EM driver holds them: one run, settled

    def __init__(
        self,
        family: Family,
        weights: Any = None,
        *,
        names: Sequence[str] | None = None,
        missing: Any = None,
        **parameters: Any,
    ) -> None:
        if not isinstance(family, Family):
            raise DataError(f"family must be one such as mixfit.Gaussian(), not {family!r}")
        own = family.parameters(**parameters)
        k = family.count_components(own)
        limits.require(k, limits.MOST_COMPONENTS, "k")
        if names is not None:
            names = tuple(map(str, names))
            if len(names) != k or len(set(names)) != k:
                raise DataError(f"names must be {counted(k, 'different name')}, not {names}")
        own["weights"] = _weights(weights, k + family.extra)[None]
        family = family.sized(own)
        if isinstance(missing := checked(missing), dict):  # JSON has made text of any position
            missing = {
                int(key) if str(key).isdecimal() and key not in family.inputs else key: codes
                for key, codes in missing.items()
            }
        self._set(family, family.derive(own), names, missing)

    @classmethod
    def of(
        cls,
        family: Family,
        parameters: Parameters,
        names: tuple[str, ...] | None,
        missing: Missing = None,
    ) -> Self:
        """The mixture for one run of settled parameters, which are trusted."""
        model = cls.__new__(cls)
        model._set(family, parameters, names, missing)
        return model

    def at(self, parameters: Parameters) -> Self:
        """This model with other settled parameters."""
        return self.of(self.family, parameters, self.names, self.missing)

    def _set(self, family: Family, parameters: Parameters, names: Any, missing: Missing) -> None:
        for array in parameters.values():
            array.flags.writeable = False
        vars(self).update(family=family, parameters=parameters, names=names, missing=missing)

    @property
    def k(self) -> int:
        """The number of components, not counting an extra one for noise or zeros."""
        return len(self.weights) - self.family.extra

    @property
    def groups(self) -> list[Any]:
        """Each component's name, or else its number. An extra one comes last."""
        return [*(self.names or range(self.k)), *[self.family.extra_name] * self.family.extra]

    @property
    def weights(self) -> Array:
        return self.parameters["weights"][0]

    @property
    def n_parameters(self) -> int:
        """How many of its numbers are free, if none is fixed."""
        return self.family.count_with_weights(self.parameters, {})

    @property
    def parts(self) -> list["Mixture"]:
        """For each family in a `Product`, the mixture of its columns alone."""
        if not isinstance(family := self.family, Product):
            return [self]
        parts = enumerate(family.parts)
        own = self.names, self.missing
        return [self.of(part, family.own(self.parameters, at), *own) for at, part in parts]

    def __getattr__(self, name: str) -> Array:
        if name not in self.family.attributes:
            raise AttributeError(f"a {type(self.family).__name__} mixture has no {name!r}")
        array = self.family.attribute(name, self.parameters)
        array.flags.writeable = False
        return array

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("a Mixture cannot be changed; make a new one")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.family.attributes]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.family, self.parameters, self.names, self.missing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and self.contents() == other.contents()

    def __repr__(self) -> str:
        def show(name: str) -> str:
            array = np.array2string(getattr(self, name), precision=4, separator=", ", threshold=50)
            return f"{name}={' '.join(array.split())}"

        shown = ", ".join(map(show, ["weights", *self.family.reported]))
        for name in filter(vars(self).get, ("names", "missing")):
            shown += f", {name}={vars(self)[name]}"
        return f"Mixture({self.family!r}, {shown})"

    def _arguments(self) -> dict[str, Any]:
        own = self.family.arguments(self.parameters)
        return {"weights": self.weights, "names": self.names, "missing": self.missing, **own}

    def contents(self) -> dict[str, Any]:
        """What its file holds."""
        return model_file.contents(self.family, self._arguments())

    def using(self, family: Family | None = None, **options: Any) -> "Mixture":
        """The same components with other options for their family, as in `using(trials=20)`."""
        family = family or self.family
        if type(family) is not type(self.family):
            raise DataError(f"the model's family is {self.family!r}, not {family!r}")
        family = family.following(self.family).with_options(**options)
        names = self.family.arguments(self.parameters)
        own = {name: self.family.attribute(name, self.parameters) for name in names}
        missing = renamed(self.missing, self.family.inputs, family.inputs)
        return Mixture(family, self.weights, names=self.names, missing=missing, **own)

    def arranged(
        self, order: Sequence[Any] | None = None, names: Sequence[str] | None = None
    ) -> "Mixture":
        """The same mixture with its components in another `order`, or with `names` in that order.

        `fit(data, start=model)` keeps both, and so gives a summary and pictures that have them.
        """
        places = list(range(self.k)) if order is None else cutoffs.places(self.groups, order)
        if sorted(places) != list(range(self.k)):
            raise DataError(f"order must have each of the {counted(self.k, 'component')} once")
        own = reordered(self.parameters, [*places, self.k])
        if names is None and self.names:
            names = [self.names[place] for place in places]
        arguments = self.family.arguments(own)
        return Mixture(
            self.family, own["weights"][0], names=names, missing=self.missing, **arguments
        )

    def logpdf(self, data: Any, *, n_jobs: int | None = None, device: Any = None) -> Any:
        """Each row's log-density (or log-probability), with all constants: (n,)."""
        return self._predict(data, "logpdf", 0.0, n_jobs, device)

    def pdf(self, data: Any, *, n_jobs: int | None = None, device: Any = None) -> Any:
        """Each row's density (or probability): (n,)."""
        logpdf = self.logpdf(data, n_jobs=n_jobs, device=device)
        return logpdf.exp() if is_tensor(logpdf) else np.exp(logpdf)

    def predict(self, data: Any, *, n_jobs: int | None = None, device: Any = None) -> Any:
        """Each row's most probable component, 0 to k − 1: (n,)."""
        return self._predict(data, "label", self.weights.argmax(), n_jobs, device)

    def predict_proba(self, data: Any, *, n_jobs: int | None = None, device: Any = None) -> Any:
        """The probability that each row came from each component: (n, k)."""
        return self._predict(data, "proba", self.weights, n_jobs, device)

    def read(self, data: Any) -> Reading:
        """Data as the family's values, with what any redundant columns add to them."""
        table = for_model(as_table(data, self.family.ragged), self.family.inputs, self.missing)
        return redundancy.read(self.family, self.parameters, table)

    def _predict(
        self, data: Any, output: Output, prior: Any, n_jobs: int | None, device: Any
    ) -> Array:
        if isinstance(source := as_source(data, self.family.ragged), ChunkedSource):
            shape = (0, *np.shape(prior))
            one = partial(
                self._predict,
                output=output,
                prior=prior,
                n_jobs=source.threads(n_jobs),
                device=device,
            )
            return source.joined(one, np.empty(shape, np.int64 if output == "label" else float))
        reading = self.read(source)
        table = reading.table
        with open_pass(self.family, Rows(reading.values), n_jobs, device) as rows:
            result, impossible = rows.predict(self.parameters, output)
        if reading.empty is not None and not self.family.sets_weights:
            result[reading.empty] = like(result, prior)
        for view in reading.oblique_views():
            with open_pass(view.family, Rows(view.values), n_jobs) as rows:
                result[view.rows] = like(result, rows.predict(view.parameters, output)[0])
        if reading.penalties is not None and output == "logpdf":
            result -= like(result, reading.penalties)
        if impossible and output != "logpdf":
            lost = np.isneginf(on_host(self.logpdf(table, device=device)))
            if lost.any():
                row = table.row_name(int(lost.argmax()))
                raise DataError(f"{row} has zero probability under every component")
        return result

    def impute(self, data: Any) -> Any:
        """A copy of the data with each missing modelled cell filled in from the rest of its row.

        Numbers get their conditional mean, rounded if they are counts, and levels the likeliest.
        Arrays and tables keep their type; a file gives a pandas DataFrame.
        """
        return rowwise.impute(self.read(data))

    def sample(
        self,
        n: int | None = None,
        seed: Any = None,
        *,
        given: Any = None,
        return_labels: bool = False,
    ) -> Any:
        """Draw n rows, and optionally return their components too.

        The result is (n,) for one column and else (n, d), or a pandas DataFrame for a `Product`
        with named columns. `given` is a table of what the model is conditional on: predictors,
        covariates, trials or exposure. One row is drawn for each of its rows, and joined to it.
        """
        table = None
        if given is not None:
            table = for_model(as_table(given), self.family.conditions, self.missing)
        drawn, labels = rowwise.draw(self.family, self.parameters, table, n, generator(seed))
        rows = rowwise.assembled(self.family, drawn, table)
        return (rows, labels) if return_labels else rows

    def uncertainty(self, data: Any) -> Any:
        """Each row's probability of not belonging to its likeliest component: (n,)."""
        shares = self.predict_proba(data)
        return 1 - (shares.amax(dim=1) if is_tensor(shares) else shares.max(axis=1))

    def outliers(self, data: Any, tail: float = 0.01, seed: Any = 0) -> Outliers:
        """Each row's score, and whether it is among the least likely `tail` of the model's rows.

        With `Noise`, the score is that of the other components alone.
        """
        return outliers(self.read(data), tail, generator(seed))

    # One column's distribution, as scipy.stats names it. Censored values count as they truly are.

    def cdf(self, x: Any) -> Any:
        """P(X ≤ x), for a number or an array."""
        return self._margin().mixed("cdf", _numbers("x", x)).clip(0, 1)[()]

    def sf(self, x: Any) -> Any:
        """P(X > x), which keeps its digits far out."""
        return self._margin().mixed("sf", _numbers("x", x)).clip(0, 1)[()]

    def ppf(self, q: Any) -> Any:
        """The inverse of `cdf`."""
        return self._margin().quantile(_numbers("q", q, shares=True))

    def isf(self, q: Any) -> Any:
        """The inverse of `sf`."""
        return self._margin().quantile(_numbers("q", q, shares=True), upper=True)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The central range that holds this share of the values."""
        tail = (1 - probability("confidence", confidence)) / 2
        return float(self.ppf(tail)), float(self.isf(tail))

    def modes(self) -> Array:
        """Where the density peaks, in ascending order. There may be fewer than components."""
        return self._margin().modes()

    def mean(self) -> Any:
        """A number, or one for each column."""
        return self._moment(lambda margin: margin.mixed("mean"))

    def var(self) -> Any:
        """A number, or one for each column."""
        return self._moment(Marginal.variance)

    def std(self) -> Any:
        """A number, or one for each column."""
        return np.sqrt(self.var())

    def _margin(self) -> Marginal:
        return margins.margin(self.family, self.parameters)

    def _moment(self, function: Callable[[Marginal], Any]) -> Any:
        return np.squeeze(list(map(function, margins.margins(self.family, self.parameters))))[()]

    def cutoff(
        self,
        *,
        negative: Any = None,
        positive: Any = None,
        specificity: float | None = None,
        sensitivity: float | None = None,
        value: float | None = None,
    ) -> Cutoff:
        """The value that divides two groups: by default, where they are equally probable.

        Args:
            negative: A component or a list of them; by default, all that are not positive.
            positive: Likewise. Of two components, it is the higher by default.
            specificity: Instead, put this share of the negative group on its own side.
            sensitivity: Or this share of the positive group.
            value: Or give the cutoff, to learn its error rates.
        """
        aims = specificity, sensitivity, value
        return cutoffs.cutoff(self._margin(), self.groups, negative, positive, *aims)

    # Some of the columns.

    def marginal(self, columns: Any) -> "Mixture":
        """The mixture of one column or a list of them, by name or position."""
        wanted: list[Any] = [columns] if np.isscalar(columns) else list(columns)
        wanted = conditioning.find(conditioning.modelled(self.family, self.parameters), wanted)
        return self._settled(
            *conditioning.restricted(self.family, self.parameters, wanted, {}), wanted
        )

    def condition(self, given: Mapping[Column, Any] | None = None, /, **named: Any) -> "Mixture":
        """The mixture of the other columns, in a row that has these values.

        As in `condition(height=170)` or `condition({0: 1.5})`. Predictors and covariates may be
        given too, and then must all be.
        """
        if not isinstance(given, Mapping | None) or not (given or named):
            raise DataError("give columns with their values, as in condition({'height': 170})")
        cells: dict[Any, Any] = {**(given or {}), **named}
        known = {column: _single(on_host(cell)) for column, cell in cells.items()}
        kept = [c for c in conditioning.modelled(self.family, self.parameters) if c not in known]
        return self._settled(*conditioning.conditioned(self.family, self.parameters, known), kept)

    def _settled(self, family: Family, parameters: Parameters, kept: list[Column]) -> "Mixture":
        own = {
            name: np.array(parameters[name], order="C") for name in ("weights", *family.estimated)
        }
        missing = self.missing
        if isinstance(missing, dict) and not all(isinstance(key, str) for key in missing):
            missing = renamed(missing, kept, range(len(kept)))
        return self.of(family, family.derive(own), self.names, missing)

    def predict_interval(
        self, data: Any, column: Column | None = None, level: float = 0.95, *, component: Any = None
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
        margin, determined = predictive(self.family, self.parameters, table, column, self.missing)
        lacking = np.isnan(margin.weights[:, 0])
        if component is not None:
            known = cutoffs.places(self.groups, on_host(component))
            if np.ndim(component) and len(known) != table.n_rows:
                raise DataError("component must be one for all the rows, or one for each")
            margin = margin._replace(weights=np.eye(len(self.weights))[known] + 0 * margin.weights)
        rows = np.arange(table.n_rows)
        shares = {"median": 0.5, "lower": tail, "upper": 1 - tail}
        quantiles = {name: margin.quantile(q, rows=rows) for name, q in shares.items()}
        index = data.index if isinstance(data, pd.DataFrame | pd.Series) else None
        frame = pd.DataFrame({"mean": margin.mixed("mean", rows=rows), **quantiles}, index)
        frame.loc[lacking] = np.nan
        frame.loc[~np.isnan(determined)] = determined[~np.isnan(determined), None].repeat(4, axis=1)
        return frame.rename_axis(columns=margin.name or None)

    def save(self, path: FilePath) -> None:
        """Write a JSON file, atomically, that `load` reads back bit for bit."""
        model_file.write(path, self.contents())


def load(path: FilePath, *functions: Callable[..., Any]) -> Mixture:
    """Read a model that `Mixture.save` wrote. The file is data: no code in it can run.

    So it has only the name of a `Custom` family's own function. Pass such `functions` again.
    """
    return model_file.read(path, Mixture, functions)


def _single(cell: Any) -> Any:
    """An array with no dimensions as the value that it holds."""
    return cell[()] if isinstance(cell, np.ndarray) else cell


def _numbers(name: str, given: Any, shares: bool = False) -> Array:
    try:
        array = np.asarray(on_host(given), float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be a number or an array of them") from None
    if shares and ((array < 0) | (array > 1)).any():
        raise DataError(
            f"{name} must lie between 0 and 1, not {array[(array < 0) | (array > 1)][0]:g}"
        )
    return array


def _weights(given: Any, k: int) -> Array:
    if given is None:
        return np.full(k, 1 / k)
    weights = finite_array("weights", given)
    if weights.shape != (k,):
        raise DataError(
            f"weights must have the shape ({k},), like the components, not {weights.shape}"
        )
    if weights.min() < 0:
        raise DataError(f"weights cannot be negative, but one is {weights.min():g}")
    excess = abs(weights.sum() - 1)
    if excess > 1e-6:
        raise DataError(f"weights must add to 1, not {weights.sum():.8g}")
    return weights if excess < 1e-12 else weights / weights.sum()  # a saved model keeps its bits
