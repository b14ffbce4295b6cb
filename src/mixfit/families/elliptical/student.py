"""Student's t components: Gaussians with heavy tails."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ..._utils.arrays import Array
from ..._utils.checks import finite_array
from ..._utils.errors import DataError, listed
from ...data.rows import Rows
from ...data.summary import DataSummary
from .. import newton, terms
from .. import transforms as transforms
from ..base import Family
from ..parameters import (
    EStep,
    Fixed,
    Parameters,
    Predictions,
    Quantity,
    Statistics,
    Summarise,
    Sums,
    count_free,
)
from ..ranges import Range
from ..tails import UNDERFLOW, beside
from ..transforms import Transform
from . import Gaussian
from .deviations import Deviations

# Below one there is no mean. With a thousand, a million rows cannot tell it from a Gaussian.
_DFS = Range(0, least=0.5, most=1e4)
_AS_GAUSSIAN = {"scales": "sds", "scale_matrices": "covariances"}


class StudentT(Gaussian):
    """Multivariate t components, each with its own degrees of freedom.

    The arguments are `Gaussian`'s, and `covariance` is the structure of the scale matrices. A
    `Mixture` of them takes `means`, `dfs` (k,), and either `scales` (k, d) or `scale_matrices`
    (k, d, d). A component's covariance is its scale matrix times df / (df − 2).
    """

    ranges: ClassVar = {**Gaussian.ranges, "dfs": _DFS}
    attributes = ("means", "scales", "scale_matrices", "dfs")
    reported = ("means", "scales", "dfs")
    fixable: ClassVar[Mapping[str, str]] = {"means": "means", "dfs": "dfs"} | dict.fromkeys(
        _AS_GAUSSIAN, "covariances"
    )
    start_steps = 3

    def parameters(self, **given: Any) -> Parameters:
        unknown = [name for name in given if name not in self.attributes]
        if unknown or not {"means", "dfs"} <= given.keys() or len(given) != 3:
            extra = f", not {listed(unknown)}" * bool(unknown)
            raise DataError(
                f"a t mixture takes means, dfs and either scales or scale_matrices{extra}"
            )
        dfs = _DFS.checked("dfs", finite_array("dfs", given.pop("dfs")))
        own = super().parameters(**{_AS_GAUSSIAN.get(name, name): v for name, v in given.items()})
        k = own["means"].shape[1]
        if dfs.shape not in ((k,), ()):
            raise DataError(f"dfs must have the shape ({k},), not {dfs.shape}")
        return own | {"dfs": (dfs * np.ones(k)).reshape(1, k, 1)}

    def arguments(self, parameters: Parameters) -> dict[str, Array]:
        own = super().arguments(parameters)
        dfs = self.attribute("dfs", parameters)
        return {"means": own["means"], "scale_matrices": own["covariances"], "dfs": dfs}

    def attribute(self, name: str, parameters: Parameters) -> Array:
        if name == "dfs":
            return parameters["dfs"][0, :, 0]
        return super().attribute(_AS_GAUSSIAN.get(name, name), parameters)

    def quantities(self, parameters: Parameters) -> list[Quantity]:
        means, sds, *rest = super().quantities(parameters)
        dfs = Quantity("df", [""], parameters["dfs"], _DFS)
        return [means, sds._replace(name="scale"), *rest, dfs]

    def add_log_densities(self, parameters: Parameters, columns: Array, joint: Array) -> Summarise:
        """A t is a Gaussian whose precision is scaled by a gamma variable."""
        deviations = Deviations(parameters, columns)
        distances = np.zeros(joint.shape)
        deviations.add(0.5, distances, joint)
        sizes = np.full((1, joint.shape[2]), len(columns) / 2)
        if np.isnan(columns.min()):
            sizes -= np.isnan(columns).sum(axis=0) / 2
        halves = np.minimum(parameters["dfs"], 1e30) / 2, sizes, distances
        terms.add_gamma_mixture(*halves, joint)

        def summarise(shares: Array) -> Sums:
            _, slope, _, _, bend = terms.gamma_mixture_slopes(*halves, shares)
            pulls = distances  # now each share times the expected scaling
            return *deviations.moments(shares, pulls), pulls.sum(axis=2), slope, -bend

        return summarise

    def expect(self, parameters: Parameters, block: Rows) -> Statistics:
        return Family.expect(self, parameters, block)

    def predict(self, parameters: Parameters, block: Rows, out: Predictions) -> bool:
        return Family.predict(self, parameters, block, out)

    def is_fused(self, rows: Rows) -> bool:
        return False

    def _own_moments(
        self, parameters: Parameters, statistics: Statistics, centres: Array, held: Array
    ) -> tuple[Array, Array, bool]:
        pulls = statistics.sums[2]
        means, own, far = super()._own_moments(
            parameters, statistics._replace(counts=pulls), centres, held
        )
        factors = np.where(pulls > 0, pulls / (statistics.counts + 1e-300), 1)
        return means, own * factors[..., None, None], far

    def m_step(
        self, parameters: Parameters, statistics: Statistics, fixed: Fixed, e_step: EStep | None
    ) -> Parameters:
        """EM's own step for the degrees of freedom crawls, so theirs is Newton's."""
        *_, slope, bend = statistics.sums
        slopes = slope[..., None], bend[..., None, None]
        stepped = newton.step({"dfs": _DFS}, parameters, slopes, np.ones(1), fixed)
        return stepped | super().m_step(parameters, statistics, fixed, e_step)

    def recentred(self, statistics: Statistics) -> Sums:
        *moments, slope, bend = super().recentred(statistics)
        return *moments, 0 * slope, bend

    def restrain(self, leap: Parameters, near: Parameters) -> Parameters:
        return leap | {"dfs": _DFS.restrained(leap["dfs"], near["dfs"])}

    def score(
        self, parameters: Parameters, statistics: Statistics, stepped: Parameters | None = None
    ) -> Parameters:
        own = super().score(parameters, statistics, stepped if self.structure.curved else None)
        return own | {"dfs": statistics.sums[3] / parameters["dfs"]}

    def count_parameters(self, parameters: Parameters, fixed: Fixed) -> int:
        k = parameters["means"].shape[1]
        return super().count_parameters(parameters, fixed) + count_free(fixed, "dfs", k)

    def transforms(
        self, parameters: Parameters, fixed: Fixed, summary: DataSummary
    ) -> list[Transform]:
        dfs = parameters["dfs"]
        own = transforms.each("dfs", dfs, _DFS, np.ones(1), transforms.free_in(fixed, "dfs", dfs))
        return [*super().transforms(parameters, fixed, summary), own]

    def concerns(self, parameters: Parameters, summary: DataSummary) -> list[str]:
        """Far rows are what the tails are for."""
        return []

    def neutral(self, rows: Rows, k: int) -> Parameters:
        return super().neutral(rows, k) | {"dfs": np.full((1, k, 1), 8.0)}

    def draw(
        self, parameters: Parameters, labels: Array, values: Array, rng: np.random.Generator
    ) -> Array:
        means = parameters["means"][0][labels]
        dfs = parameters["dfs"][0][labels]
        centred = parameters | {"means": np.zeros(parameters["means"].shape)}
        return means + super().draw(centred, labels, values, rng) / np.sqrt(
            rng.chisquare(dfs) / dfs
        )

    def margins(self, parameters: Parameters, column: int) -> Any:
        from scipy.stats import t

        return t(parameters["dfs"][..., 0], *super().margins(parameters, column).args)

    def log_tail(self, parameters: Parameters, x: Array, upper: bool) -> Array:
        from scipy.special import betaln, hyp2f1, stdtr

        dfs, z = np.broadcast_arrays(parameters["dfs"], self._standardised(parameters, x))
        tails = stdtr(dfs, -z if upper else z)
        logs, far = np.log(tails), tails < UNDERFLOW
        if far.any():  # the incomplete beta function's series
            a = dfs[far] / 2
            log_ratio = 2 * np.log(np.abs(z[far])) - np.log(dfs[far])
            log_x = -np.logaddexp(0, log_ratio)
            series = hyp2f1(0.5, 1, a + 1, -np.exp(-log_ratio)) / (2 * a)
            logs[far] = a * log_x - (log_x + log_ratio) / 2 - betaln(a, 0.5) + np.log(series)
        return logs

    def units(self, parameters: Parameters) -> Array:
        return beside(np.sqrt(parameters["covariances"][..., 0]), 2.0, 4.0)

    def implied(self, parameters: Parameters, counts: Array, *slopes: Array) -> Sums:
        gradient, curvature, _ = slopes
        moments = super().implied(parameters, counts, gradient)
        return *moments, 0 * counts[..., 0], gradient[..., 2], curvature[..., 2, 2]
