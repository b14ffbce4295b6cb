"""Ways to run a pass over all the rows. Each gives the same totals and predictions."""

from ..data.rows import Rows
from ..families import Family
from .base import Pass
from .threads import ThreadedPass

__all__ = ["Pass", "open_pass"]


def open_pass(family: Family, rows: Rows, n_jobs: int | None = None) -> Pass:
    """The pass that suits these rows. Use it in a `with` block."""
    return ThreadedPass(family, rows, n_jobs)
