"""Writing and transactions, on librdkafka."""

from collections.abc import Sequence

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from stream_nb.config.connection import Connection
from stream_nb.transport.client_options import producer_options
from stream_nb.transport.librdkafka.client import Client
from stream_nb.transport.port import MAX_WRITE_BYTES, METADATA_AGE_MS, Headers, Progress

_BY_KEY = -1


class Producer(Client):
    def __init__(self, connection: Connection, transactional_id: str | None) -> None:
        tuning = {
            "message.max.bytes": MAX_WRITE_BYTES + (1 << 20),
            "queue.buffering.max.messages": 0,
            "topic.metadata.refresh.interval.ms": METADATA_AGE_MS,
        }
        self._errors: list[KafkaError] = []
        fixed = {
            "partitioner": "murmur2_random",
            "delivery.report.only.error": True,
            "on_delivery": self._failed,
            **({"transactional.id": transactional_id} if transactional_id else {}),
        }
        super().__init__(
            confluent_kafka.Producer, connection, producer_options(connection, tuning, fixed)
        )

    def _failed(self, error: KafkaError, message: Message) -> None:
        self._errors[:] = [error]

    def fence(self) -> None:
        with self._translated():
            self._client.init_transactions(self._timeout)

    def begin(self) -> None:
        with self._translated():
            self._client.begin_transaction()

    def send(
        self,
        topic: str,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        partition: int | None = None,
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        produce, chosen = self._client.produce, _BY_KEY if partition is None else partition
        with self._translated():
            if headers:
                for key, value, its_headers in zip(keys, values, headers, strict=True):
                    # No callbacks and no timestamp. A keyword would slow the call by half.
                    produce(topic, value, key, chosen, None, None, 0, its_headers)
            else:
                for key, value in zip(keys, values, strict=True):
                    produce(topic, value, key, chosen)

    def flush(self) -> None:
        with self._translated():
            if self._client.flush(self._timeout):
                raise TimeoutError
            if self._errors:
                raise KafkaException(self._errors[0])

    def commit(self, progress: Progress | None = None) -> None:
        self.flush()
        with self._translated():
            if progress and progress.offsets:
                offsets = [
                    TopicPartition(*partition, offset, progress.note)
                    for partition, offset in progress.offsets.items()
                ]
                self._client.send_offsets_to_transaction(offsets, progress.member, self._timeout)
            self._client.commit_transaction(self._timeout)

    def close(self) -> None:
        self._client.purge(blocking=False)
        self._client.poll(0)
        del self._client
