"""A progress display that appears only when work is slow."""

import math
import sys
import time
from typing import Any, Self

from .history import Step

_QUIET_SECONDS = 1.0


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


class Progress:
    """`wanted` None shows it on terminals and in notebooks; True, anywhere; False, never."""

    def __init__(self, wanted: bool | None, models: int | None = None) -> None:
        if wanted is None:
            wanted = in_notebook() or bool(sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + _QUIET_SECONDS if wanted else math.inf
        self._models, self._done = models, 0
        self._bar: Any = None

    def searched(self) -> None:
        self._show("searching", "")

    def stepped(self, step: Step) -> None:
        if self._models is None:
            self._done = step.iteration
        if time.monotonic() > self._due:
            self._show("fitting", f"log-likelihood {step.loglik:,.3f}")

    def finished_model(self, count: int = 1) -> None:
        self._done += count
        self._show("fitting", "")

    def _show(self, stage: str, detail: str) -> None:
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            unit = " models" if self._models else " steps"
            self._bar = tqdm(
                total=self._models, initial=self._done, unit=unit, miniters=0, leave=False
            )
        self._bar.set_description(f"mixfit: {stage}", refresh=False)
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(self._done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
