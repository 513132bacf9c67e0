"""Earlier records, read again from their topics by their positions."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from stream_nb.engine.records.record import Position, Record
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import Consumer, Partition

_WORTH_A_SEEK = 500


class TopicEventStore:
    def __init__(self, cluster: Cluster, name: str, timeout: float) -> None:
        self._cluster, self._name, self._timeout = cluster, name, timeout

    @cached_property
    def _consumer(self) -> Consumer:
        return self._cluster.consumer(self._name, wait_ms=2)

    def __call__(self, positions: Collection[Position]) -> Iterator[Record]:
        """Yield the records that are still there."""
        admin = self._cluster.admin
        topics = admin.topics({topic for topic, _, _ in positions})
        wanted: dict[Partition, set[int]] = defaultdict(set)
        for topic, partition, offset in positions:
            if topic in topics and partition < topics[topic].partitions:
                wanted[topic, partition].add(offset)
        firsts, ends = admin.offsets(wanted, "first"), admin.offsets(wanted, "stable")
        try:
            for at, offsets in wanted.items():
                yield from self._read(at, {o for o in offsets if firsts[at] <= o < ends[at]})
        finally:
            self._consumer.seek({})

    def _read(self, partition: Partition, offsets: set[int]) -> Iterator[Record]:
        left = sorted(offsets, reverse=True)
        position, deadline = -_WORTH_A_SEEK, time.monotonic() + self._timeout
        while left:
            if left[-1] - position >= _WORTH_A_SEEK:
                position = left[-1]
                self._consumer.seek({partition: position})
            records = self._consumer.poll(0.1, min(left[0] + 1 - position, _WORTH_A_SEEK // 5))
            yield from (record for record in records if record.offset in offsets)
            position = self._consumer.positions().get(partition, position)
            if records:
                deadline = time.monotonic() + self._timeout
            elif time.monotonic() > deadline:
                raise TransportError(f"no answer when reading {partition[0]} again")
            while left and left[-1] < position:
                left.pop()
