"""Reading and group membership, on librdkafka."""

from collections.abc import Collection, Sequence
from operator import methodcaller
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from stream_nb.config.connection import Connection
from stream_nb.engine.records.record import Record, undecodable
from stream_nb.transport.client_options import consumer_options
from stream_nb.transport.failures import TransportError
from stream_nb.transport.librdkafka.client import Client
from stream_nb.transport.polling import BoundedPoll
from stream_nb.transport.port import METADATA_AGE_MS, Offsets, Partition, as_record

_UNDECODABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)
_FETCH_BYTES = 32 << 10
"""librdkafka decompresses a whole fetch at once, and repetitive mail grows thousands of times.

A larger batch still comes whole.
"""
_headers = methodcaller("headers")
"""A plain call would leave the client's decoding error pending, to be raised somewhere else."""


class Consumer(Client):
    def __init__(
        self, connection: Connection, group: str | None, client_id: str, wait_ms: int
    ) -> None:
        tuning = {
            "fetch.wait.max.ms": wait_ms,
            "fetch.max.bytes": _FETCH_BYTES,
            "message.max.bytes": _FETCH_BYTES,  # It may not be the greater of the two.
            "receive.message.max.bytes": 100 << 20,
            "check.crcs": True,
            "queued.max.messages.kbytes": 16 << 10,
            "queued.min.messages": 50_000,
            "fetch.queue.backoff.ms": 10,
            "topic.metadata.refresh.interval.ms": METADATA_AGE_MS,
        }
        fixed = {
            "group.id": group or client_id,  # Required, even where no group is joined.
            "client.id": client_id,
            "auto.offset.reset": "error",
            "group.protocol": "classic",
            "partition.assignment.strategy": "range",
        }
        super().__init__(
            confluent_kafka.Consumer, connection, consumer_options(connection, tuning, fixed)
        )
        self._starts: Offsets = {}
        self._paused: set[Partition] = set()
        self._news: list[Partition] | None = None
        self._joining = True
        self._is_lost = False
        self.poll = BoundedPoll(self._poll)

    def subscribe(self, topics: Sequence[str]) -> None:
        self._client.subscribe(
            list(topics), on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )

    def _assigned(self, client: Any, partitions: list[TopicPartition]) -> None:
        client.assign([])  # Nothing is fetched until `seek` says from where.
        self._joining, self._news = False, sorted((tp.topic, tp.partition) for tp in partitions)

    def _revoked(self, client: Any, partitions: list[TopicPartition]) -> None:
        self._joining, self._starts = True, {}

    def _lost(self, client: Any, partitions: list[TopicPartition]) -> None:
        self._is_lost = True

    def reassigned(self) -> list[Partition] | None:
        news, self._news = None if self._joining else self._news, None
        return news

    def seek(self, offsets: Offsets) -> None:
        self._starts, self._paused = dict(offsets), set()
        with self._translated():
            self._client.assign([TopicPartition(*at, offset) for at, offset in offsets.items()])
        self.pause(offsets, False)

    def _poll(self, seconds: float, limit: int) -> list[Record]:
        with self._translated():
            messages = self._client.consume(limit, 0)
            if not messages and seconds and self._news is None:
                messages = self._client.consume(1, seconds)  # With more, it would wait for all.
            if self._is_lost:
                raise TransportError("thrown out of the consumer group")
        if any(map(Message.error, messages)):
            return self._past_errors(messages)
        return list(map(_record, messages))

    def _past_errors(self, messages: Sequence[Message]) -> list[Record]:
        """The client reports a damaged batch by its first offset, and may then fetch it for ever.

        So one offset of it is given out as undecodable, and reading begins again from the next.
        """
        records: list[Record] = []
        restarts: Offsets = {}
        for message in messages:
            at: Any = message.topic(), message.partition()
            error = message.error()
            if error and error.code() not in _UNDECODABLE:
                with self._translated():
                    raise KafkaException(error)
            if at not in restarts and error:
                offset = max(message.offset() or 0, self._starts[at])
                records.append(as_record((*at, offset, 0, None, undecodable(error.str()), None)))
                restarts[at] = offset + 1
            elif at not in restarts:
                records.append(_record(message))
        paused = self._paused
        self.seek(self.positions() | restarts)
        self.pause(paused, True)
        return records

    def pause(self, partitions: Collection[Partition], paused: bool) -> None:
        act = self._client.pause if paused else self._client.resume
        self._paused = self._paused | {*partitions} if paused else self._paused - {*partitions}
        with self._translated():
            act([TopicPartition(*partition) for partition in partitions])

    def positions(self) -> Offsets:
        with self._translated():
            found = self._client.position([TopicPartition(*at) for at in self._starts])
        read = {(tp.topic, tp.partition): tp.offset for tp in found if tp.offset >= 0}
        return self._starts | read

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, tuple[int, str]]:
        asked = [TopicPartition(*partition) for partition in partitions]
        with self._translated():
            found = self._client.committed(asked, self._timeout) if asked else []
            if error := next((tp.error for tp in found if tp.error), None):
                raise KafkaException(error)
        return {
            (p.topic, p.partition): (p.offset, p.metadata or "") for p in found if p.offset >= 0
        }

    def member(self) -> Any:
        return None if self._joining else self._client.consumer_group_metadata()

    def close(self) -> None:
        self._client.close()


def _record(m: Message) -> Record:
    try:
        headers = _headers(m)
    except (SystemError, UnicodeDecodeError):  # To ask a second time would crash Python.
        headers = undecodable("the name of a header is not UTF-8")
    return as_record(
        (m.topic(), m.partition(), m.offset(), m.timestamp()[1], m.value(), headers, m.key())
    )
