"""Snapshots that the learner writes a little at a time, between its batches."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from stream_nb.runtime.replication.forked import Forked
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.storage import journal
from stream_nb.transport.port import Producer

log = logging.getLogger(__name__)

_LEAST_BYTES_A_PART = 1_500_000
_TIMES_THE_ENTRIES = 4
"""A snapshot is written at least so many times as fast as the entries that follow it."""


@dataclass
class _UnderWay:
    records: Forked[journal.Chunk]
    number: int
    offset: int
    journal_bytes: int
    """The journal's size when the snapshot began."""
    size: int = 0
    started: float = field(default_factory=time.monotonic)


class SnapshotWriter:
    def __init__(
        self,
        replica: Replica,
        producer: Producer,
        shared: SharedState,
        journal_end: Callable[[], int],
    ) -> None:
        self._replica, self._producer, self._shared = replica, producer, shared
        self._journal_end = journal_end
        self._snapshot: _UnderWay | None = None

    @property
    def is_writing(self) -> bool:
        return self._snapshot is not None

    def write_next_part(self) -> None:
        """Begin a snapshot if one is due, or go on with the one that is under way."""
        if not self._snapshot:
            if self._replica.needs_snapshot:
                self._begin()
        elif self._snapshot.size or self._snapshot.records.has_begun():
            self._advance(self._snapshot)

    def close(self) -> None:
        """Give up an unfinished snapshot, which readers pass over."""
        if self._snapshot:
            self._snapshot.records.close()
        self._snapshot = None

    def _begin(self) -> None:
        replica, offset = self._replica, self._journal_end()
        try:
            with self._shared.lock, self._shared.reading():
                records = Forked(replica.snapshot_records)
        except OSError as error:
            self._write_at_once(error)
            return
        self._snapshot = _UnderWay(records, replica.number, offset, replica.journal_bytes)
        replica.commit(self._producer, [journal.opening(replica.number)])

    def _advance(self, snapshot: _UnderWay) -> None:
        replica, chunks = self._replica, []
        owed = _TIMES_THE_ENTRIES * (replica.journal_bytes - snapshot.journal_bytes)
        goal = max(snapshot.size + _LEAST_BYTES_A_PART, owed)
        try:
            while snapshot.size < goal and (chunk := snapshot.records.take()):
                chunks.append(chunk)
                snapshot.size += len(chunk.value)
        except (EOFError, OSError) as error:
            self._write_at_once(error)
            return
        replica.commit(self._producer, chunks)
        if snapshot.size < goal:
            self.close()
            replica.wrote_snapshot(
                snapshot.number, snapshot.offset, snapshot.size, snapshot.started
            )

    def _write_at_once(self, error: Exception) -> None:
        log.warning("Pausing for a snapshot, as no second process can make it: %r", error)
        self.close()
        self._replica.write_snapshot(self._producer, self._journal_end())
