"""Topics, their offsets and their expiry, on SQLite."""

import time
import uuid
from collections.abc import Collection

import orjson

from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import MAX_WRITE_BYTES, Edge, Offsets, Partition, Topic
from stream_nb.transport.sqlite.client import Client
from stream_nb.transport.sqlite.data_dir import has_learner

_EXPIRY_RECORDS = 1000
"""So many are deleted in one transaction, for which all other writers wait."""
_EXPIRY_SECONDS = 0.5


class Admin(Client):
    def brokers(self) -> int:
        return 1

    def members(self, group: str) -> int:
        return int(has_learner(self._folder, group))

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        rows = self._select(
            "SELECT name, topics.id, count() FROM topics JOIN partitions ON topic = name GROUP BY 1"
        )
        return {name: Topic(its_id, count, 1) for name, its_id, count in rows if name in names}

    def create(self, name: str, partitions: int, replicas: int, config: dict[str, str]) -> None:
        topic = name, uuid.uuid4().hex, orjson.dumps(config).decode()
        with self._transaction() as database:
            if database.execute("INSERT OR IGNORE INTO topics VALUES (?, ?, ?)", topic).rowcount:
                rows = [(name, number) for number in range(partitions)]
                database.executemany("INSERT INTO partitions (topic, number) VALUES (?, ?)", rows)

    def config(self, topic: str) -> dict[str, str]:
        """The settings are only kept: `expire` is told the retention each time."""
        for [config] in self._select("SELECT config FROM topics WHERE name = ?", topic):
            return {**orjson.loads(config), "max.message.bytes": str(MAX_WRITE_BYTES)}
        raise TransportError(f"there is no topic {topic} in {self._path}")

    def offsets(self, partitions: Collection[Partition], edge: Edge) -> Offsets:
        extents = self._extents(partitions)
        return {at: extents[at].first if edge == "first" else extents[at].next for at in partitions}

    def trim(self, partition: Partition, before: int) -> None:
        self._with_retries(lambda: self._delete(partition, before))

    def _delete(self, partition: Partition, before: int) -> None:
        with self._transaction() as database:
            base, first, end = self._extents([partition])[partition]
            first = max(first, min(before, end))
            database.execute("DELETE FROM log WHERE id >= ? AND id < ?", (base, base + first))
            database.execute(
                "UPDATE partitions SET first = ? WHERE topic = ? AND number = ?",
                (first, *partition),
            )

    def expire(self, topic: str, seconds: float, group: str | None = None) -> None:
        """Delete older records, but none that the group or a running learner has yet to read.

        A great many are deleted over several calls.
        """
        cutoff, deadline = (time.time() - seconds) * 1000, time.monotonic() + _EXPIRY_SECONDS
        for partition in [at for at in self._extents() if at[0] == topic]:
            while time.monotonic() < deadline and (end := self._expired(partition, cutoff, group)):
                self.trim(partition, end)

    def _expired(self, partition: Partition, cutoff: float, group: str | None) -> int | None:
        """The offset at which the next records to delete end, if there are any."""
        base, first, end = self._extents()[partition]
        query = "SELECT name, next FROM progress WHERE topic = ? AND number = ?"
        reached = ({group: first} if group else {}) | dict(self._select(query, *partition))
        unread = [offset for name, offset in reached.items() if name == group or self.members(name)]
        end = min(end, first + _EXPIRY_RECORDS, *unread)
        query = "SELECT id FROM log WHERE id >= ? AND id < ? AND timestamp >= ? LIMIT 1"
        for [young] in self._select(query, base + first, base + end, cutoff):
            end = young - base
        return end if end > first else None
