"""Reading, on SQLite. A group has one member, which is given every partition."""

import time
from collections.abc import Collection, Sequence
from contextlib import closing

import orjson

from stream_nb.config.connection import Connection
from stream_nb.engine.records.record import Record
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import Headers, Offsets, Partition, as_record
from stream_nb.transport.sqlite.client import Client, Extent

_POLL_BYTES = 1 << 20
_SHORTEST_NAP, _LONGEST_NAP = 0.002, 0.05
"""SQLite tells no reader of a write, so a reader looks again: the longer idle, the less often."""
_READ = (
    "SELECT id - ?1, timestamp, key, headers, value FROM log WHERE id >= ?1 + ?2 AND id < ?1 + ?3"
)


class Consumer(Client):
    def __init__(
        self, connection: Connection, group: str | None, client_id: str, wait_ms: int
    ) -> None:
        super().__init__(connection)
        self._group = group
        self._positions: Offsets = {}
        self._paused: set[Partition] = set()
        self._news: list[Partition] | None = None
        self._read_at = time.monotonic()

    def subscribe(self, topics: Sequence[str]) -> None:
        self._positions, self._news = {}, sorted(at for at in self._extents() if at[0] in topics)

    def reassigned(self) -> list[Partition] | None:
        news, self._news = self._news, None
        return news

    def seek(self, offsets: Offsets) -> None:
        self._positions, self._paused = dict(offsets), set()

    def poll(self, seconds: float, limit: int) -> list[Record]:
        deadline = time.monotonic() + seconds
        while not (records := self._read_all(limit)):
            now = time.monotonic()
            if now >= deadline or self._news is not None:
                return []
            nap = min(max((now - self._read_at) / 10, _SHORTEST_NAP), _LONGEST_NAP)
            time.sleep(min(nap, deadline - now))
        self._read_at = time.monotonic()
        return records

    def _read_all(self, limit: int) -> list[Record]:
        records: list[Record] = []
        extents = self._extents(self._positions)
        for at, position in list(self._positions.items()):
            if len(records) < limit and at not in self._paused and position != extents[at].next:
                records += self._read(at, extents[at], limit - len(records))
                del self._positions[at]  # The others come first in the next poll.
                self._positions[at] = records[-1].offset + 1
        return records

    def _read(self, at: Partition, extent: Extent, limit: int) -> list[Record]:
        records: list[Record] = []
        (topic, number), start, size = at, self._positions[at], 0
        bounds = extent.base, start, min(start + limit, extent.next)
        with self._connected() as database, closing(database.execute(_READ, bounds)) as rows:
            for offset, timestamp, key, headers, value in rows:
                headers = headers and _decoded(headers)
                records.append(as_record((topic, number, offset, timestamp, value, headers, key)))
                if (size := size + len(value)) >= _POLL_BYTES:
                    break
        if not records or records[0].offset != start:
            raise TransportError(f"offset {start} is no longer in partition {number} of {topic}")
        return records

    def pause(self, partitions: Collection[Partition], paused: bool) -> None:
        self._paused = self._paused | {*partitions} if paused else self._paused - {*partitions}

    def positions(self) -> Offsets:
        return dict(self._positions)

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, tuple[int, str]]:
        query = "SELECT topic, number, next, note FROM progress WHERE name = ?"
        rows = self._select(query, self._group)
        return {row[:2]: row[2:] for row in rows if row[:2] in partitions}

    def member(self) -> str | None:
        return self._group


def _decoded(headers: bytes) -> Headers:
    return [(name, value.encode("latin-1")) for name, value in orjson.loads(headers)]
