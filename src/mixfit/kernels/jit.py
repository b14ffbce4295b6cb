"""How every kernel is compiled and cached."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event, types

# numba checks only a kernel's own file for edits, not its callees' files. Naming each cache
# entry after all the sources makes any edit a miss.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]

# Not `fastmath=True`, which assumes that no value is NaN or infinite.
_OPTIONS: dict[str, object] = {"error_model": "numpy", "fastmath": {"contract"}}


def given(ndim: int, dtype: types.Type = types.float64, layout: str = "C") -> types.Array:
    """The type of an input. Writable arrays convert to it, so one compilation serves both."""
    return types.Array(dtype, ndim, layout, readonly=True)


def filled(ndim: int, dtype: types.Type = types.float64) -> types.Array:
    """The type of an array that the kernel writes to."""
    return types.Array(dtype, ndim, "C")


# Helpers are called only by other kernels. Without numba's runtime they cannot allocate, and
# so spend no atomic operations on counting references to their arrays.
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
allocating: Any = numba.njit(**_HELPER)
helper: Any = numba.njit(**_HELPER, _nrt=False)
inlined: Any = numba.njit(**_HELPER, _nrt=False, forceinline=True)


def kernel(*arguments: types.Type) -> Callable[[Callable[..., Any]], Any]:
    """Compile an entry point on its first call, for these types only, and cache it on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.cache
        def load() -> Any:
            function.__qualname__ = f"{function.__name__}_{_VERSION}"
            compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
            with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
                compiled.enable_caching()
            try:
                with event.install_listener("numba:compile", _Announcer()):
                    compiled.compile(arguments)
            except OSError:  # a full disk costs only the cache, which is written last
                if not compiled.signatures:
                    raise
            compiled.disable_compile()
            return compiled

        @functools.wraps(function)
        def call(*values: object) -> Any:
            try:
                return load()(*values)
            except SystemError as error:  # how numba reports a Ctrl-C while it wraps the results
                cause: BaseException | None = error
                while isinstance(cause, SystemError):
                    cause = cause.__cause__
                raise cause if isinstance(cause, KeyboardInterrupt) else error from None

        return call

    return decorate


class _Announcer(event.Listener):
    """Explain the pause, once, to someone who is watching."""

    done = False

    def on_start(self, _: event.Event) -> None:
        if not _Announcer.done and sys.stderr and sys.stderr.isatty():
            print("mixfit: compiling for this processor (first run only)...", file=sys.stderr)
        _Announcer.done = True

    def on_end(self, _: event.Event) -> None:
        pass
