"""What the threads of one process share: its status, and its engine behind a lock."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from stream_nb.config.settings import MAIN
from stream_nb.engine.engine import Engine
from stream_nb.engine.stats import Stats
from stream_nb.monitoring.status import Status

log = logging.getLogger(__name__)

_LOCK_SECONDS = 1.0


class SharedState(Status):
    """One thread changes the engine. The figures show only what has been committed."""

    def __init__(self, name: str, engine: Engine | None = None) -> None:
        super().__init__(name)
        self.engine = engine
        self.has_clients = False
        self.lock = threading.RLock()
        """Held from the start of a change until it has been committed."""
        self._engine_lock = threading.Lock()
        self._last_stats: dict[int, Stats] = {}
        """Under the number of the restore that they followed."""
        self.models_at_start: list[str] | None = None
        """The names that the journal had when this process first read it."""
        self._serving = MAIN

    def note_serving(self) -> None:
        """Log it if another model serves than the last time."""
        if (engine := self.engine) and engine.serving != self._serving:
            self._serving = engine.serving
            log.info("Serving the model %s", engine.serving)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Around a change and its commit. Clients are answered while the commit waits."""
        with self.lock:
            try:
                yield
            except BaseException:
                self.await_restore()
                raise

    def await_restore(self) -> None:
        """Drop the state. Clients go on being answered from it until the next is restored."""
        if self.role != "spamd":
            self.role, self.lag = "restoring", {}
        if not self.has_clients:
            self.engine = None

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keep readers from the engine, and withdraw it if the change fails half-way."""
        with self.lock, self._engine_lock:
            try:
                yield
            except BaseException:
                self.engine = None
                raise

    @contextmanager
    def reading(self) -> Iterator[Engine | None]:
        """The engine, kept from changing. It is None while there is no model."""
        with self._engine_lock:
            yield self.engine

    def stats(self) -> Stats | None:
        """A learner's. While a commit hangs they are the last ones, if no restore came between."""
        if self.role == "learner" and self.lock.acquire(timeout=_LOCK_SECONDS):
            try:
                engine = self.engine
                self._last_stats = {self.restores: engine.stats()} if engine else {}
            finally:
                self.lock.release()
        return self._last_stats.get(self.restores) if self.role == "learner" else None
