"""A progress display that appears only when work is slow."""

import sys
import time
from typing import Any, Self

_QUIET_SECONDS = 1.0


class Progress:
    """`wanted` None shows it on terminals and in notebooks; True, anywhere; False, never."""

    def __init__(self, wanted: bool | None, unit: str, total: int | None = None) -> None:
        if wanted is None:
            wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + _QUIET_SECONDS if wanted else float("inf")
        self._unit, self._total = unit, total
        self._bar: Any = None

    def show(self, stage: str, done: int, loglik: float | None = None) -> None:
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=self._total, initial=done, unit=self._unit, leave=False)
        self._bar.set_description_str(f"mixfit: {stage}", refresh=False)
        if loglik is not None:
            self._bar.set_postfix_str(f"log-likelihood {loglik:,.3f}", refresh=False)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
