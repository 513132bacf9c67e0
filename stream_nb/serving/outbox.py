"""Records on their way to Kafka, in order, up to a limit."""

import threading
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple, Protocol

_OVERHEAD_BYTES = 400
"""The memory that a record takes besides its value."""


class PendingRecord(NamedTuple):
    key: bytes
    value: bytes
    verdict: bytes | None = None
    on_done: Callable[[bool], None] | None = None
    """Set for feedback, whose client waits to hear whether Kafka has taken it."""

    @property
    def size(self) -> int:
        return len(self.value) + _OVERHEAD_BYTES


class OutboxMetrics(Protocol):
    backlog_bytes: int
    unpublished: int


class Outbox:
    """Any thread may `put`. One thread does the rest. A record stays until `settle` is called."""

    def __init__(self, max_bytes: int, counts: OutboxMetrics) -> None:
        self._max_bytes, self._counts = max_bytes, counts
        self._records: deque[PendingRecord] = deque()
        self._changed = threading.Condition(threading.Lock())

    def __len__(self) -> int:
        return len(self._records)

    def put(self, record: PendingRecord) -> None:
        with self._changed:
            if self._counts.backlog_bytes + record.size > self._max_bytes:
                self._lose(record)
                return
            self._counts.backlog_bytes += record.size
            self._records.append(record)
            self._changed.notify()

    def peek(self, skip: int, max_bytes: int, seconds: float) -> list[PendingRecord]:
        """The records behind the oldest `skip`: at least one, unless none comes in time."""
        records: list[PendingRecord] = []
        with self._changed:
            self._changed.wait_for(lambda: len(self) > skip, seconds)
            for record in islice(self._records, skip, None):
                records.append(record)
                if (max_bytes := max_bytes - record.size) <= 0:
                    break
        return records

    def settle(self, published: list[bool]) -> None:
        """Remove the oldest records, given for each whether Kafka has it."""
        with self._changed:
            for is_published in published:
                record = self._records.popleft()
                self._counts.backlog_bytes -= record.size
                if not is_published:
                    self._lose(record)
                elif record.on_done:
                    record.on_done(True)

    def refuse_feedback(self) -> None:
        """Drop all feedback and tell its clients that it failed. Events stay for a retry."""
        with self._changed:
            for record in self._records:
                if record.on_done:
                    self._counts.backlog_bytes -= record.size
                    record.on_done(False)
            self._records = deque(record for record in self._records if not record.on_done)

    def _lose(self, record: PendingRecord) -> None:
        if record.on_done:
            record.on_done(False)
        else:
            self._counts.unpublished += 1
