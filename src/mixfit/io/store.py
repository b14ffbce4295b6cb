"""Bytes that can be read at any place: a user's file, or a copy that no crash can leave behind."""

import io
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


class Store:
    """With no `path` it is an empty temporary file, which has no name."""

    def __init__(self, path: Path | None = None, content: bytes = b"") -> None:
        self.path = path and path.resolve()  # a worker has another current folder
        if not path:
            self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.write(content)

    @classmethod
    def copy(cls, stream: IO[Any] | io.BufferedIOBase) -> "Store":
        """Text is written as UTF-8."""
        with (store := cls()).open() as file:
            text = isinstance(stream, io.TextIOBase)
            target: Any = io.TextIOWrapper(file, "utf-8", newline="") if text else file
            shutil.copyfileobj(stream, target, 2**20)
            (target.detach() if text else target).flush()
        return store

    @contextmanager
    def open(self) -> Iterator[Any]:
        if self.path:
            with self.path.open("rb") as file:
                yield file
        else:
            with self._lock:
                self._file.seek(0)
                yield self._file

    def read(self, start: int = 0, size: int = -1) -> bytes:
        with self.open() as file:
            file.seek(start)
            return file.read(size)

    def __reduce__(self) -> tuple[object, ...]:
        return Store, (self.path, b"" if self.path else self.read())
