"""What the driver fits: components, a mixing rule and a posterior rule."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._utils import Array, DataError, finite_array, limits, listed
from ..data import UNKNOWN, DataSummary, Rows
from ..data.roles.joined import WithCovariates
from ..families import Family
from ..families.composite.base import attributes, extras_of, own_constraints, public_names
from ..families.constraints import PROBABILITY, Attribute, Constraint, Quantity
from ..families.options import takes
from ..families.pieces import Piece, leaves, nodes, pieces
from ..families.protocols import Fused
from ..families.state import (
    Fixed,
    NewtonStep,
    Parameters,
    Predictions,
    Q,
    State,
    Statistics,
    Summarise,
    Update,
    keeping,
)
from ..families.transforms import Transform
from ..families.untransformed import in_users_units
from .mixing import MultinomialLogit, Proportions
from .posterior import IndependentRows

_ENOUGH_ROWS = 32  # to give parameters their shapes


def model_of(family: Family) -> "Model":
    """A user's family, lowered. It is worked out once, and kept on the family."""
    return vars(family).get("_model") or vars(family).setdefault("_model", Model(family))


class Model:
    """Whatever can be done from the parameters' constraints is done here, once for all families."""

    def __init__(self, family: Family) -> None:
        self.family, self.role, self.extras = family, family.role, extras_of(family)
        self.mixing = Proportions()
        if isinstance(self.role, WithCovariates):
            self.mixing = MultinomialLogit(self.role.design)
        self.posterior = IndependentRows()
        self.constraints = {**family.constraints, **self.mixing.constraints}
        self.spreads = [name for name, constraint in self.constraints.items() if constraint.spread]
        self._curved = [name for name, constraint in self.constraints.items() if constraint.curved]
        self._fused = family if isinstance(family, Fused) else None

    def __reduce__(self) -> tuple[object, ...]:
        return model_of, (self.family,)

    # The E-step.

    def log_joint(self, state: State, columns: Array) -> tuple[Array, Summarise]:
        """log(weight × density), and what makes both the family's sums and the mixing rule's."""
        joint, of_mixing = self.mixing.log_weights(state, columns)
        of_family = self.family.add_log_densities(state, columns, joint)
        return joint, lambda r: (of_family(r), of_mixing(r))

    def e_step(self, state: State, block: Rows) -> Statistics:
        fused = self._fused and self._fused.fused_e_step(state, block)
        return fused or self._general_e_step(state, block)

    @np.errstate(all="ignore")  # log 0 is meant, and the driver rejects what is not finite
    def _general_e_step(self, state: State, block: Rows) -> Statistics:
        joint, summarise = self.log_joint(state, block.columns)
        return Statistics(*self.posterior.respond(joint, block), *summarise(joint))

    def predict(self, state: State, block: Rows, out: Predictions) -> bool:
        """Fill `out` from the first run. True if any row has zero density."""
        if self._fused and (impossible := self._fused.fused_predict(state, block, out)) is not None:
            return impossible
        with np.errstate(all="ignore"):
            return self.posterior.predict(self.log_joint(state, block.columns)[0], block, out)

    @np.errstate(all="ignore")
    def by_unit(self, state: State, block: Rows) -> tuple[Array, Array]:
        """Each unit's log-likelihood and responsibilities, in every run."""
        return self.posterior.by_unit(self.log_joint(state, block.columns)[0], block)

    def is_fused(self, rows: Rows) -> bool:
        return bool(self._fused) and not rows.has_missing

    def row_cost(self, state: State) -> int:
        return self.family.row_cost(state) + self.mixing.row_cost(state)

    # The M-step.

    def stepped(self, state: State, update: Update, fixed: Fixed, sizes: Array | float) -> State:
        """The state that an M-step leads to, if Newton's steps have these `sizes` in each run."""
        parameters, floored = {}, {}
        for name, value in update.items():
            if not isinstance(value, np.ndarray):
                if isinstance(value, NewtonStep):
                    value = value.at(sizes)
                else:
                    value, floored[name] = value
            parameters[name] = keeping(fixed, name, state, value) if fixed else value
        stepped = self.family.derive(parameters)
        return stepped.also_floored(floored) if floored else stepped

    def recentred(self, statistics: Statistics) -> Statistics:
        """About the parameters that an M-step has made of them, where the gradient is zero."""
        mixing = statistics.mixing and [0 * statistics.mixing[0], *statistics.mixing[1:]]
        sums = self.family.recentred(Q(statistics.counts, statistics.sums))
        return statistics._replace(sums=sums, mixing=mixing)

    def clipped(self, parameters: Parameters, near: Parameters) -> State:
        """The end of an extrapolation from `near`, within the parameters' ranges."""
        inside = {
            name: c.clip(parameters[name], near[name]) for name, c in self.constraints.items()
        }
        return self.family.derive(parameters | inside)

    def projected(self, state: State, near: Parameters, fixed: Fixed) -> State:
        """With any structure that an extrapolation has broken."""
        if not (curved := [name for name in self._curved if name not in fixed]):
            return state
        moved = {
            n: self.constraints[n].project(state[n], near[n], state["weights"]) for n in curved
        }
        return self.family.derive(state | moved).also_floored(state.floored)

    # Starting.

    @np.errstate(all="ignore")
    def neutral(self, rows: Rows, k: int) -> State:
        """One run of k equal components."""
        count = k + len(self.extras)
        if self._fused:
            return self.family.derive(self._fused.neutral(rows, k) | self._even(1, count))
        columns = Rows(rows.values[:_ENOUGH_ROWS]).columns
        return self.initialize(columns, np.ones((1, count, columns.shape[1])))

    def _even(self, runs: int, count: int) -> Parameters:
        return self.mixing.initialize(np.full((runs, count), 1 / count))

    def initialize(self, columns: Array, responsibilities: Array) -> State:
        parameters = self.family.initialize(columns, responsibilities)
        return self.family.derive(parameters | self._even(*responsibilities.shape[:2]))

    def softened(self, start: State) -> State:
        """A partition is surer than the data, and can even follow the covariates exactly."""
        softer = {name: c.softened(start[name]) for name, c in self.constraints.items()}
        softer |= self.mixing.initialize(start["weights"])
        if all(softer[name] is start[name] for name in softer):
            return start
        return self.family.derive(softer).also_floored(start.floored)

    # Its parameters, as users and inference see them.

    def _free(self, name: str, state: State, fixed: Fixed) -> Array:
        free = ~fixed[name] if name in fixed else np.ones(state[name].shape[1], bool)
        return self.constraints[name].free(free) if name in self.constraints else free

    def count_parameters(self, state: State, fixed: Fixed) -> int:
        each = (
            c.count(state[n], int(self._free(n, state, fixed).sum()))
            for n, c in self.constraints.items()
        )
        return sum(each) + self.mixing.count(self._free("weights", state, fixed))

    def check_fixed(self, fixed: Fixed) -> None:
        self.mixing.check_fixed(fixed)
        for name in fixed.keys() & self.constraints.keys():
            self.constraints[name].check_fixed(fixed[name])

    def _by_owner(self, state: State) -> Iterator[tuple[str, Constraint, Piece]]:
        """Each parameter, by the name that it has in the family or rule that declares it."""
        for node in nodes(self.family, state):
            yield from ((name, c, node) for name, c in own_constraints(node.family).items())
        yield from ((n, c, Piece(self.family, state)) for n, c in self.mixing.constraints.items())

    def transforms(self, state: State, fixed: Fixed, summary: DataSummary) -> dict[str, Transform]:
        """Unconstrained coordinates around one run."""
        found = {}
        for name, constraint, owner in self._by_owner(state):
            free = self._free(whole := owner.prefix + name, state, fixed)
            found[whole] = constraint.transform(name, owner.state, free, owner.summary(summary))
        found |= self.mixing.transforms(state, self._free("weights", state, fixed))
        return {name: transform for name, transform in found.items() if transform.size}

    def quantities(self, state: State) -> list[Quantity]:
        """The estimates that a table shows. If they all belong to one column, it goes unnamed."""
        shown, alone = [], self.dimension(state) == 1
        for name, constraint, owner in self._by_owner(state):
            labels = owner.family.role.value_labels(pieces(owner.family, owner.state)[0].dimension)
            for quantity in in_users_units(
                owner, constraint.quantities(name, labels, owner.state[name])
            ):
                shown.append(
                    quantity._replace(labels=[""])
                    if alone and quantity.labels is labels
                    else quantity
                )
        return [Quantity("weight", [""], state["weights"][..., None], PROBABILITY), *shown]

    @cached_property
    def _groups(self) -> list[dict[str, Attribute]]:
        rule = self.mixing.constraints.items()
        return [
            attributes(self.family),
            {n: a for p, c in rule for n, a in c.attributes(p).items()},
        ]

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        return {n: self._groups[at][name] for n, (at, name) in public_names(self._groups).items()}

    def parse(self, given: Mapping[str, ArrayLike]) -> tuple[Family, Parameters]:
        """A `Mixture`'s arguments but for the weights, and the family that they imply."""
        if not self.mixing.constraints:
            return self.family.parse(given)
        names = public_names(self._groups)
        of_rule = {names[n][1]: value for n, value in given.items() if names.get(n, (0,))[0]}
        others = {names.get(n, (0, n))[1]: v for n, v in given.items() if not names.get(n, (0,))[0]}
        family, parameters = self.family.parse(others)
        count = next(iter(parameters.values())).shape[1] + len(self.extras)
        for name, constraint in model_of(family).mixing.constraints.items():
            if name not in of_rule:
                raise DataError(f"this mixture takes {listed(self.attributes)}")
            parameters[name] = constraint.checked(name, finite_array(name, of_rule[name]))[None]
            if parameters[name].shape[1] != count:
                raise DataError(f"{name} must have a row for each of the {count} components")
        return family, parameters

    # Its rows.

    def dimension(self, state: State) -> int:
        """How many modelled values a row has."""
        return self.role.dimension or pieces(self.family, state)[0].dimension

    def require_room(self, k: int, width: int) -> None:
        """For k components and their statistics, if a row has so many values."""
        count = self.mixing.room(k)
        for leaf in leaves(self.family):
            values = leaf.role.width if leaf.role.dimension else width
            count += k * sum(constraint.room(values) for constraint in leaf.constraints.values())
        if count > limits.MOST_NUMBERS:
            limits.require_room(count, self.family.label(), k, takes(self.family, "covariance"))

    def draw(self, state: State, like: Rows, rng: np.random.Generator) -> tuple[Array, Array]:
        """New values and their components, with the conditions and known labels of these rows."""
        values = like.for_kernel()[0]
        weights = self.mixing.row_weights(state, values)[0]
        labels = self.posterior.draw_labels(weights, len(values), rng)
        if like.labels is not None:
            labels = np.where(like.labels == UNKNOWN, labels, like.labels)
        return self.family.draw(state, labels, values, rng), labels

    def replicate(self, state: State, like: Rows, rng: np.random.Generator) -> Rows:
        """Drawn rows that also have the missing cells and the weights of these."""
        missing = self.role.missing(like.for_kernel()[0])
        return Rows(
            np.where(missing, np.nan, self.draw(state, like, rng)[0]), like.weights, like.labels
        )
