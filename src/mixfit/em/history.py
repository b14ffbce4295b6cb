"""The points that a fit passed through."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import overload

from ..data.missing import Missing
from ..families import Family
from ..families.state import State
from ..mixture import Mixture

_MOST_STEPS, _MOST_BYTES = 2000, 2**24


@dataclass(slots=True)
class Step:
    """The model after `iteration` steps, and its total log-likelihood with any prior's term."""

    iteration: int
    loglik: float
    _parts: tuple[Family, State, tuple[str, ...] | None, Missing] = field(repr=False)

    @property
    def model(self) -> Mixture:
        return Mixture.of(*self._parts)


class History(Sequence[Step]):
    """Steps in order, from the start to the result. Long or large ones are thinned evenly."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._every, self._capacity = 1, _MOST_STEPS

    def reorder(self, components: Sequence[int] | None) -> None:
        for index, step in enumerate(self._steps if components else []):
            family, parameters, names, missing = step._parts
            self._steps[index] = replace(
                step, _parts=(family, parameters.reordered(components), names, missing)
            )

    def append(self, step: Step) -> None:
        if not self._steps:
            size = sum(array.nbytes for array in step._parts[1].arrays)
            self._capacity = max(2, min(_MOST_STEPS, _MOST_BYTES // size))
        elif (self._steps[-1].iteration - self._steps[0].iteration) % self._every:
            self._steps.pop()  # it was kept only while it was the latest
        if len(self._steps) > self._capacity:
            self._steps, self._every = self._steps[::2], 2 * self._every
        self._steps.append(step)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        return self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)

    def __repr__(self) -> str:
        return f"<History: {len(self)} entries, ending at {self[-1]}>"
