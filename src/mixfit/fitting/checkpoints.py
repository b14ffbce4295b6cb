"""A file from which a long fit can go on: a model file that also says which fit it is of."""

import hashlib
import json
import time
import zlib
from pathlib import Path

import numpy as np

from .._utils import DataError
from ..data import Rows
from ..data.cache import for_each_chunk
from ..em.history import Step
from ..families.state import State
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..io.writing import FilePath
from ..mixture import Mixture
from ..model import model_file

_SECONDS, _OVERHEAD = 1.0, 0.05  # the least time between writes; the most of it spent on them


class Checkpoint:
    """Each write replaces the file at once, so a fit killed at any moment leaves a whole one."""

    def __init__(
        self, path: FilePath, inputs: Inputs, options: FitOptions, start: Mixture | None
    ) -> None:
        self._path, self._inputs, self._due = Path(path), inputs, 0.0
        # All that decides which maximum the fit reaches.
        model = inputs.family, inputs.k, inputs.weight_type, start and start.contents()
        seed = options.seed if isinstance(options.seed, int) else None
        described = model_file.plain([*model, options.fixed, options.prior, options.effort, seed])
        sums = list(for_each_chunk(inputs.for_one_pass, _checksum))
        self._mark = hashlib.sha256(json.dumps([described, sums]).encode()).hexdigest()
        self.steps = 0
        self.reason: str | None = None  # why the search chose a prior, if it did

    def resumed(self) -> State | None:
        """The point that an earlier call reached, after so many `steps`."""
        if not self._path.exists():
            return None
        document = model_file.parse(self._path)
        saved = document.get("checkpoint")
        if not isinstance(saved, dict) or saved.get("fit") != self._mark:
            raise DataError(
                f"{self._path} is not a checkpoint of this fit and data; remove it, or name another"
            )
        self.steps, self.reason = int(saved["steps"]), saved.get("regularized")
        return Mixture(self._inputs.family, **document["parameters"]).parameters

    def save(self, parameters: State, steps: int) -> None:
        began = time.monotonic()
        contents = self._inputs.model(parameters).contents()
        state = {"fit": self._mark, "steps": steps, "regularized": self.reason}
        model_file.write(self._path, contents | {"checkpoint": state})
        self._due = time.monotonic() + max(_SECONDS, (time.monotonic() - began) / _OVERHEAD)

    def stepped(self, step: Step) -> None:
        if time.monotonic() > self._due:
            self.save(step.model.parameters, step.iteration)


def _checksum(rows: Rows) -> int:
    """Of every value, weight and label."""
    checksum = 0
    for block in rows.blocks(2**20 // rows.values.shape[1] + 1):
        for array in block.for_kernel():
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum
