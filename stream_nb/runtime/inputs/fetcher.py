"""Batches in time order from the partitions that a consumer has been given."""

import time
from collections.abc import Collection

from stream_nb.config.settings import KafkaSettings
from stream_nb.engine.records.record import Record
from stream_nb.runtime.inputs.merge import Merge
from stream_nb.transport.port import Admin, Consumer, Offsets, Partition

_MERGE_BATCHES = 4
_POLL_RECORDS = 2000
_NAP_SECONDS = 0.005
_SMALL_POLL_RECORDS, _SMALL_POLL_BYTES = 100, 256 << 10
"""A smaller poll is followed by a nap, since many small fetches would cost more."""
_LIVE_SECONDS = 1
"""A record that is older than this when it is fetched may be part of a backlog."""
_LIVE_LAG = 200
_STALL_SECONDS = 5
"""A partition that does not deliver what Kafka says it holds is waited for this long."""


class Fetcher:
    """Serves one assignment of partitions. The next assignment gets a new fetcher."""

    def __init__(
        self, consumer: Consumer, admin: Admin, settings: KafkaSettings, starts: Offsets
    ) -> None:
        self._consumer, self._admin, self._settings = consumer, admin, settings
        self._merge = Merge()
        self._positions = dict(starts)
        self._moved_at = dict.fromkeys(starts, time.monotonic())
        self._ends = admin.offsets(starts, "stable") if starts else {}
        self._paused: set[Partition] = set()
        self._held_back: set[Partition] = set()

    def fetch(self, seconds: float) -> list[Partition] | None:
        """Wait so long for a record, then a little longer for more to share its transaction.

        If the group has meanwhile reassigned the partitions, return the new ones.
        """
        self._pause()
        if self._merge.sizes().keys() - self._held_back:
            seconds = _NAP_SECONDS
        count, size, deadline = 0, 0, 0.0
        while count < self._settings.batch_records and size < self._settings.batch_bytes:
            limit = min(_POLL_RECORDS, self._settings.batch_records - count)
            records = self._consumer.poll(_NAP_SECONDS if count else seconds, limit)
            if (partitions := self._consumer.reassigned()) is not None:
                return partitions
            if not count:
                deadline = time.monotonic() + self._settings.batch_milliseconds / 1000
            added = self._merge.add(records)
            count, size = count + len(records), size + added
            if len(records) < limit:
                if not count or time.monotonic() >= deadline:
                    break
                if len(records) < _SMALL_POLL_RECORDS and added < _SMALL_POLL_BYTES:
                    time.sleep(_NAP_SECONDS)
        self._note_positions()
        is_full = count >= self._settings.batch_records or size >= self._settings.batch_bytes
        if is_full or self._merge.oldest() < time.time() - _LIVE_SECONDS:
            self._ends = self._admin.offsets(self._positions, "stable")
        return None

    def take(self) -> list[Record]:
        """The next batch, which is empty while a partition with earlier records is awaited."""
        recently = time.monotonic() - _STALL_SECONDS
        unread = {
            at: at not in self._paused for at in self._lags() if self._moved_at[at] > recently
        }
        return self._merge.take(
            unread, self._held_back, self._settings.batch_records, self._settings.batch_bytes
        )

    def offsets(self) -> Offsets:
        """For each partition, the offset before which every record has been taken."""
        return self._positions | self._merge.first_offsets()

    def hold_back(self, topics: Collection[str]) -> None:
        """Read all but these topics, until the next call."""
        self._held_back = {at for at in self._positions if at[0] in topics}

    def _lags(self) -> Offsets:
        lags = {at: end - self._positions[at] for at, end in self._ends.items()}
        return {at: lag for at, lag in lags.items() if lag > 0 and at not in self._held_back}

    def _note_positions(self) -> None:
        positions, awaited = self._consumer.positions(), self._lags().keys() - self._paused
        for at, position in positions.items():
            if position != self._positions[at] or at not in awaited:
                self._moved_at[at] = time.monotonic()
        self._positions |= positions

    def _pause(self) -> None:
        """Stop fetching from partitions that are far ahead of the others.

        In a backlog, those with nothing to read are paused too. A broker holds a fetch that finds
        nothing, and until it answers, the client asks it for no other partition.
        """
        sizes, lags = self._merge.sizes(), self._lags()
        room = _MERGE_BATCHES * self._settings.batch_bytes
        share = room // max(len(sizes), 1)
        paused = self._held_back | {at for at in self._paused if sizes.get(at, 0) > share // 2}
        if sum(sizes.values()) > room:
            paused |= {at for at, size in sizes.items() if size > share}
        if sum(lags.values()) > _LIVE_LAG:
            paused |= self._positions.keys() - lags.keys()
        if paused != self._paused:
            self._consumer.pause(self._paused - paused, False)
            self._consumer.pause(paused - self._paused, True)
            self._paused = paused
