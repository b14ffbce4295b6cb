"""An attribute that is worked out when it is first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """Python 3.11's `cached_property` has one lock for all instances, so threads would queue."""

    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work = work

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            raise AttributeError(self._work.__name__)
        return vars(instance).setdefault(self._work.__name__, self._work(instance))
