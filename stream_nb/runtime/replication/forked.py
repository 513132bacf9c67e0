"""Items that a child process makes from the memory of its parent as it was at the fork.

The kernel copies only the pages that the parent goes on to change, so a large state is captured in
milliseconds. Redis saves in the same way.
"""

import gc
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

T = TypeVar("T")


class Forked(Generic[T]):
    """Only the calling thread lives on in the child, so no other may hold a lock that it needs."""

    def __init__(self, make: Callable[[], Iterable[T]]) -> None:
        self._pipe, childs_end = Pipe()
        with childs_end:
            self._child = os.fork()
            if not self._child:
                _send_all(make, childs_end)

    def has_begun(self) -> bool:
        return self._pipe.poll()

    def take(self) -> T | None:
        """Wait for the next item. None follows the last. Raise EOFError if the child has failed."""
        item: T | None = self._pipe.recv()
        return item

    def close(self) -> None:
        """The child ends as soon as it finds that nobody reads."""
        self._pipe.close()
        with suppress(ChildProcessError):
            os.waitpid(self._child, 0)


def _send_all(make: Callable[[], Iterable[T]], pipe: Connection) -> NoReturn:
    try:
        gc.disable()  # The parent's clients must not be finalised here.
        inherited = {int(it.name) for it in Path("/dev/fd").iterdir()}
        for descriptor in inherited - {0, 1, 2, pipe.fileno()}:
            with suppress(OSError):  # Nor may its ports, connections and file locks be kept open.
                os.close(descriptor)
        for item in make():
            pipe.send(item)
        pipe.send(None)
    finally:
        os._exit(0)
