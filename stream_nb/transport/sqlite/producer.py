"""Writing, on SQLite. Records wait in memory, and go to the disk in one transaction."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import TypeAlias

import orjson

from stream_nb.config.connection import Connection
from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import MAX_WRITE_BYTES, Headers, Partition, Progress
from stream_nb.transport.sqlite.client import Client

_Row: TypeAlias = tuple[int, bytes | None, bytes | None, bytes]
"""A record's timestamp, key, headers and value."""
_FENCE = "INSERT INTO producers VALUES (?, 0) ON CONFLICT (name) DO UPDATE SET epoch = epoch + 1"
_NOTE_PROGRESS = """
INSERT INTO progress VALUES (?1, ?2, ?3, ?4, ?5)
ON CONFLICT (name, topic, number) DO UPDATE SET next = ?4, note = ?5 WHERE (next, note) != (?4, ?5)
"""


class Producer(Client):
    def __init__(self, connection: Connection, transactional_id: str | None) -> None:
        super().__init__(connection)
        self._name, self._epoch = transactional_id, -1
        self._rows: dict[Partition, list[_Row]] = defaultdict(list)
        self._partitions: dict[str, int] = {}

    def fence(self) -> None:
        self._with_retries(self._take_next_epoch)

    def begin(self) -> None:
        """The database is not locked until the commit."""

    def send(
        self,
        topic: str,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        partition: int | None = None,
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        if max(map(len, values), default=0) > MAX_WRITE_BYTES:
            raise UserError(f"a record is larger than max.message.bytes of {topic}: shorten it")
        encoded = map(_encoded, headers) if headers else repeat(None)
        rows = zip(repeat(time.time_ns() // 1_000_000), keys, encoded, values)
        if partition is not None or self._count(topic) <= 1:
            self._rows[topic, partition or 0] += rows
            return
        from stream_nb.transport.partitioner import partitions_of

        chosen = partitions_of([key or b"" for key in keys], self._count(topic))
        for number, row in zip(chosen, rows, strict=True):
            self._rows[topic, number].append(row)

    def flush(self) -> None:
        if self._name is None and self._rows:
            self._write(None)

    def commit(self, progress: Progress | None = None) -> None:
        self._with_retries(lambda: self._write(progress))

    def _write(self, progress: Progress | None) -> None:
        with self._transaction() as database:
            if self._name and self._latest_epoch() != self._epoch:
                raise TransportError(f"another process has taken over as {self._name}")
            self._append(database)
            if progress:
                offsets, group, note = progress
                rows = [(group, *at, offset, note) for at, offset in offsets.items()]
                database.executemany(_NOTE_PROGRESS, rows)
        self._rows.clear()

    def _append(self, database: sqlite3.Connection) -> None:
        extents = self._extents(self._rows)
        for at, rows in self._rows.items():
            base, _, end = extents[at]
            numbered = [(number, *row) for number, row in enumerate(rows, base + end)]
            database.executemany("INSERT INTO log VALUES (?, ?, ?, ?, ?)", numbered)
            database.execute(
                "UPDATE partitions SET next = ? WHERE topic = ? AND number = ?",
                (end + len(rows), *at),
            )

    def _take_next_epoch(self) -> None:
        with self._transaction() as database:
            database.execute(_FENCE, [self._name])
            self._epoch = self._latest_epoch()

    def _latest_epoch(self) -> int:
        [[epoch]] = self._select("SELECT epoch FROM producers WHERE name = ?", self._name)
        return int(epoch)

    def _count(self, topic: str) -> int:
        if not self._partitions.get(topic):
            self._partitions[topic] = sum(name == topic for name, _ in self._extents())
        return self._partitions[topic]


def _encoded(headers: Headers | None) -> bytes | None:
    pairs = [(name, value.decode("latin-1")) for name, value in headers or ()]
    return orjson.dumps(pairs) if pairs else None
