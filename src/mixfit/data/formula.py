"""Model formulas. formulaic parses them and codes their terms, but never evaluates them.

Its evaluator would run any Python that a formula holds, and formulas come from model files. So
each factor is worked out here, by walking its syntax tree through a fixed list of operations.
"""

import ast
import copy
import functools
import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._utils import Array, DataError, limits, listed
from .._utils.limits import LARGEST
from .array_table import ArrayTable
from .levels import Level, as_levels, encode, observed_levels
from .table import Table

if TYPE_CHECKING:
    from formulaic.parser import types

_LONGEST, _MOST_TERMS, _MOST_DEGREES = 4000, 4096, 30
_MOST_LEARNT = 2**25  # cells of streamed data that a transform learns from
_NUMPY = "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos"
_FUNCTIONS = {"I": np.positive} | {name: getattr(np, name) for name in _NUMPY}
_LEARNERS = "center", "scale", "poly", "bs"  # formulaic's, which keep what they learn of the data
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}

Levels = Mapping[str, tuple[Level, ...]]  # by column


class Factor(NamedTuple):
    tree: ast.expr  # in which each name is a column's
    variables: tuple[str, ...]

    @property
    def column(self) -> str | None:
        """The column that it is, bare or in C()."""
        tree = self.tree.args[0] if self.coded and isinstance(self.tree, ast.Call) else self.tree
        return tree.id if isinstance(tree, ast.Name) else None

    @property
    def coded(self) -> bool:
        return isinstance(self.tree, ast.Call) and _called(self.tree) == "C"

    @property
    def calls(self) -> set[str]:
        return {_called(node) for node in ast.walk(self.tree) if isinstance(node, ast.Call)}


class Design(NamedTuple):
    matrix: Array  # (n, p), zero in the rows that are not `complete`
    complete: Array
    terms: list[str]
    state: dict[str, Any]  # what the transforms have learnt


class Formula:
    """A parsed and vetted formula. Get one from `parse`."""

    def __init__(self, text: str, response: bool) -> None:
        import formulaic

        self.text = text
        try:
            _limit_size(text)
            parsed: Any = formulaic.Formula(text)
            left: Any = getattr(parsed, "lhs", None)
            self._terms = getattr(parsed, "rhs", parsed)
            if not isinstance(self._terms, formulaic.formula.SimpleFormula):
                raise DataError("it may not have parts")
            has_left = left is not None
            if has_left != response or (response and len(left) * len(left[0].factors) != 1):
                raise DataError(f"it must be like {'y ~ a + b' if response else 'a + b'}")
            factors = (factor for term in self._terms for factor in term.factors)
            named = (factor for factor in factors if factor.eval_method.value != "literal")
            self._factors = {factor.expr: _vetted(factor) for factor in named}
            self.response_name = left[0].factors[0].expr if response else ""
            self.response = _vetted(left[0].factors[0]) if response else None
            if self.response and len(self.response.variables) != 1:
                raise DataError("its response must be one column")
            if self.response and not self.response.calls <= _FUNCTIONS.keys():
                raise DataError(f"its response may use only {', '.join(_FUNCTIONS)}")
        except (formulaic.errors.FormulaicError, ValueError, SyntaxError, RecursionError) as error:
            cause = (str(error) or type(error).__name__).splitlines()[0]
            raise DataError(f"cannot use the formula {text!r:.200}: {cause}") from None
        names = (name for factor in self._factors.values() for name in factor.variables)
        self.variables = tuple(dict.fromkeys(names))

    def find_levels(self, table: Table, given: Levels) -> Levels:
        """Those of each column that is text, or is in C()."""
        return {
            name: given.get(name) or observed_levels(table, table.find(name))
            for factor in self._factors.values()
            if (name := factor.column)
            and (factor.coded or name in given or table.kind(table.find(name)) == "levels")
        }

    def read_response(self, table: Table) -> Array:
        assert self.response
        position = table.find(self.response.variables[0])
        cells = table.host_numbers([position])[0][:, 0].astype(float)
        with np.errstate(all="ignore"):
            y = _evaluate(self.response.tree, {self.response.variables[0]: cells}, {})
        cause = "{} gives no finite " + self.response_name.replace("{", "{{").replace("}", "}}")
        table.require((np.abs(y) <= LARGEST) | np.isnan(cells), cells, [position], cause)
        return y

    def _read(
        self, table: Table, levels: Levels
    ) -> tuple[dict[str, str], dict[str, Array], dict[str, Array], Array]:
        """The column of each factor that is coded; the numbers; the codes; the complete rows."""
        coded = {e: f.column for e, f in self._factors.items() if f.column and f.column in levels}
        numeric = {v for e, f in self._factors.items() if e not in coded for v in f.variables}
        numbers = {v: table.host_numbers([table.find(v)])[0][:, 0] for v in sorted(numeric)}
        codes = {e: encode(table, [table.find(v)], [levels[v]])[0][:, 0] for e, v in coded.items()}
        complete = np.ones(table.n_rows, bool)
        for cells in (*numbers.values(), *codes.values()):
            complete &= ~np.isnan(cells)
        return coded, numbers, codes, complete

    def chunk_with_rows(self, table: Table, levels: Levels) -> Table:
        """The table, or a later chunk if all the rows of this first one lack a predictor."""
        if not table.chunked_source:
            return table
        later = (chunk.standing_for(table.names or ()) for chunk in table.chunked_source.tables())
        chunks = itertools.chain([table], later)
        return next((chunk for chunk in chunks if self._read(chunk, levels)[3].any()), table)

    def learn(self, table: Table, levels: Levels) -> dict[str, Any] | None:
        """The state of the transforms, from all the chunks. None if the table is all there is."""
        learners = {e: f for e, f in self._factors.items() if not f.calls.isdisjoint(_LEARNERS)}
        if not (table.chunked_source and learners):
            return None
        most = _MOST_LEARNT // len(table.chunked_source.chunks) // len(self.variables) + 1
        scan = functools.partial(_complete_rows, self, levels, most, table.names)
        found = table.chunked_source.map(scan)
        numbers = {name: np.concatenate([chunk[name] for chunk in found]) for name in found[0]}
        state = dict[str, Any]()
        for expression, factor in learners.items():
            self._numeric(expression, factor, numbers, state)
        return state

    def __reduce__(self) -> tuple[object, ...]:
        return parse, (self.text, self.response is not None)

    def design(self, table: Table, levels: Levels, state: Mapping[str, Any] | None) -> Design:
        """The model matrix. With no `state`, the transforms learn theirs from this table."""
        import formulaic
        import pandas as pd

        coded, numbers, codes, complete = self._read(table, levels)
        if not complete.any():
            if state is None:
                raise DataError(f"no row has all of {listed(self.variables)}")
            return Design(np.zeros((table.n_rows, 1)), complete, [], dict(state))
        rows = slice(None) if complete.all() else complete
        numbers = {name: cells[rows].astype(float) for name, cells in numbers.items()}
        learnt = copy.deepcopy(dict(state or {}))
        evaluated = dict[str, Any]()
        for expression, factor in self._factors.items():
            if expression in coded:
                names = list(map(str, levels[coded[expression]]))
                places = codes[expression][rows].astype(int)
                evaluated[expression] = pd.Series(pd.Categorical.from_codes(places, names))
            else:
                evaluated[expression] = self._numeric(expression, factor, numbers, learnt)
                good = np.ones(table.n_rows, bool)
                finite = np.abs(np.asarray(evaluated[expression])) <= LARGEST
                good[rows] = finite.T.reshape(-1, complete.sum()).all(axis=0)
                if not good.all():
                    cause = f"it gives no finite {expression}"
                    table.refuse(int(good.argmin()), table.find(factor.variables[0]), cause)
        if state is not None and learnt.keys() != state.keys():
            raise DataError(f"{listed(learnt.keys() - state.keys())} needs a model that was fitted")

        widths = {
            e: len(levels[coded[e]]) if e in coded else np.size(v) // len(v)
            for e, v in evaluated.items()
        }
        most = sum(math.prod(widths.get(f.expr, 1) for f in term.factors) for term in self._terms)
        limits.require(most, _MOST_TERMS, f"the terms of {self.text!r:.60}", "use fewer levels")
        limits.require(most * table.n_rows, limits.MOST_CELLS, "the cells of the model matrix")

        def looked_up(factor: "types.Factor") -> "types.Factor":
            if factor.expr not in evaluated:
                return factor
            return formulaic.parser.types.Factor(factor.expr, eval_method="lookup")

        terms = [type(term)(map(looked_up, term.factors)) for term in self._terms]
        spec = formulaic.ModelSpec(formulaic.Formula(terms), na_action="ignore", output="numpy")
        built = spec.get_model_matrix(pd.DataFrame(index=range(complete.sum())), context=evaluated)
        matrix = np.zeros((table.n_rows, built.shape[1]), order="F")
        matrix[rows] = built
        return Design(matrix, complete, list(built.model_spec.column_names), learnt)

    def _numeric(
        self, expression: str, factor: Factor, numbers: dict[str, Array], learnt: dict[str, Any]
    ) -> Any:
        if factor.coded:
            remedy = f"give levels={{{factor.column!r}: [...]}}"
            raise DataError(f"{expression} needs its levels: {remedy}")
        try:
            with np.errstate(all="ignore"):
                return _evaluate(factor.tree, numbers, learnt)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise DataError(f"cannot work out {expression}: {error}") from None

    def terms(self, levels: Levels) -> list[str]:
        """The names of the model matrix's columns, for a model that has seen no data."""
        row = [levels[name][0] if name in levels else 0.5 for name in self.variables]
        table = ArrayTable(np.array([row], object)).named(self.variables)
        return self.design(table, levels, {}).terms


def _complete_rows(
    formula: Formula, levels: Levels, most: int, names: Sequence[str] | None, table: Table
) -> dict[str, Array]:
    """A chunk's numbers. Past `most` rows, a random sample of them with each column's extremes."""
    _, numbers, _, complete = formula._read(table.standing_for(names or ()), levels)
    numbers = {name: cells[complete].astype(float) for name, cells in numbers.items()}
    if (n := int(complete.sum())) <= most:
        return numbers
    ends = [end for cells in numbers.values() for end in (cells.argmin(), cells.argmax())]
    rows = np.r_[np.random.default_rng(0).choice(n, most, replace=False), ends]
    return {name: cells[rows] for name, cells in numbers.items()}


@functools.lru_cache(maxsize=64)
def parse(text: str, response: bool) -> Formula:
    return Formula(text, response)


def levels_from(given: object) -> Levels | None:
    if given is not None and not isinstance(given, Mapping):
        raise DataError(f"levels must map each column's name to its levels, not {given!r}")
    return {str(name): as_levels(levels) for name, levels in given.items()} if given else None


def _limit_size(text: str) -> None:
    """Products of sums grow exponentially, so count the terms before they are written out."""
    from formulaic.parser.algos.tokenize import tokenize

    if len(text) > _LONGEST:
        raise DataError(f"it is longer than {_LONGEST} characters")
    sums, products = [0], [1]  # at each depth of brackets
    for token in tokenize(text):
        symbol = token.token if token.kind and token.kind.value in ("operator", "context") else ""
        if "**" in symbol or "^" in symbol:
            raise DataError("write a power as I(x**2), and interactions as a*b or a:b")
        if token.token == ".":
            raise DataError("name the predictors, instead of '.'")
        if symbol in ("(", "["):
            sums, products = [*sums, 0], [*products, 1]
        elif symbol in (")", "]") and len(sums) > 1:
            inner = sums.pop() + products.pop()
            products[-1] *= inner
        elif "*" in symbol or "/" in symbol or "in" in symbol:
            products[-1] = 2 * products[-1] + 1
        elif symbol and ":" not in symbol:
            sums[-1], products[-1] = sums[-1] + products[-1], 1
        if sums[-1] + products[-1] > _MOST_TERMS:
            raise DataError(f"it expands to more than {_MOST_TERMS} terms")


def _vetted(factor: "types.Factor") -> Factor:
    if factor.eval_method.value == "lookup":
        return Factor(ast.Name(factor.expr), (factor.expr,))
    quoted = re.findall("`([^`]*)`", factor.expr)
    aliases = {f"_quoted_{place}": name for place, name in enumerate(quoted)}
    places = iter(aliases)
    tree = ast.parse(re.sub("`[^`]*`", lambda _: next(places), factor.expr), mode="eval").body
    variables = tuple(dict.fromkeys(_variables(tree, aliases, outermost=True)))
    if not variables:
        raise DataError(f"{factor.expr} names no column")
    return Factor(tree, variables)


def _called(call: ast.Call) -> str:
    return re.sub(r"^(np|numpy)\.", "", ast.unparse(call.func))


def _variables(node: ast.expr, aliases: dict[str, str], outermost: bool = False) -> list[str]:
    """The columns that an expression uses. Anything that `_evaluate` does not know is refused."""
    match node:
        case ast.Name():
            node.id = aliases.get(node.id, node.id)
            return [node.id]
        case ast.Constant(value=int() | float()):
            return []
        case ast.UnaryOp() if type(node.op) in _OPERATORS:
            return _variables(node.operand, aliases)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _variables(node.left, aliases) + _variables(node.right, aliases)
        case ast.Call(args=[first], keywords=[]) if _called(node) in _FUNCTIONS:
            return _variables(first, aliases)
        case ast.Call(args=[ast.Name() as name], keywords=[]) if outermost and _called(node) == "C":
            return _variables(name, aliases)
        case ast.Call(args=[first, *rest]) if _called(node) in _LEARNERS:
            options = [*rest, *(keyword.value for keyword in node.keywords)]
            allowed_values = range(_MOST_DEGREES)
            small = all(isinstance(o, ast.Constant) and o.value in allowed_values for o in options)
            known = all(keyword.arg in ("degree", "df", "raw") for keyword in node.keywords)
            if small and known and (outermost or _called(node) in ("center", "scale")):
                return _variables(first, aliases)
    allowed = ", ".join([*_FUNCTIONS, "C", *_LEARNERS])
    text = ast.unparse(node)
    raise DataError(f"{text:.60} is not allowed; use columns, arithmetic and {allowed}")


def _evaluate(node: Any, columns: Mapping[str, Array], learnt: dict[str, Any]) -> Any:
    def value(inner: ast.expr) -> Array | float:
        return _evaluate(inner, columns, learnt)

    match node:
        case ast.Name():
            return columns[node.id]
        case ast.Constant(value=int() | float() as number):
            return float(min(number, LARGEST))
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](value(node.operand))
        case ast.BinOp():
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
    if _called(node) in _FUNCTIONS:
        return _FUNCTIONS[_called(node)](value(node.args[0]))
    from formulaic.transforms import TRANSFORMS

    options = {keyword.arg: keyword.value.value for keyword in node.keywords}
    saved = learnt.get(ast.unparse(node), {})
    state = _keyed(saved, lambda key: int(key) if key.isdecimal() else key)
    arguments = value(node.args[0]), *(argument.value for argument in node.args[1:])
    if _called(node) == "bs":
        options["extrapolation"] = "extend"
    transform: Any = TRANSFORMS[_called(node)]
    result = transform(*arguments, **options, _state=state)
    if state:
        learnt[ast.unparse(node)] = _keyed(state, str)
    if not hasattr(result, "items"):
        return result
    return np.column_stack([column for at, column in result.items() if at])  # a spline's basis


def _keyed(state: object, key: Callable[[str], object]) -> Any:
    """A transform's state in plain values, with its keys converted: JSON has only text ones."""
    if isinstance(state, dict):
        return {key(name): _keyed(value, key) for name, value in state.items()}
    return state.tolist() if isinstance(state, np.generic | np.ndarray) else state
