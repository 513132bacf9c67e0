"""Writing and transactions, on kafka-python."""

import sys
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError

from stream_nb.config.connection import Connection
from stream_nb.transport.client_options import producer_options
from stream_nb.transport.kafka_python.client import Client
from stream_nb.transport.port import MAX_WRITE_BYTES, METADATA_AGE_MS, Headers, Progress


class Producer(Client):
    def __init__(self, connection: Connection, transactional_id: str | None) -> None:
        tuning = {
            "max_request_size": MAX_WRITE_BYTES + (1 << 20),
            "max_block_ms": connection.timeout_ms,
            "delivery_timeout_ms": max(120_000, 2 * connection.timeout_ms),  # Outlasts a request.
            "metadata_max_age_ms": METADATA_AGE_MS,
            "metrics_enabled": False,
        }
        fixed = {
            "transactional_id": transactional_id,
            "acks": -1,
            "allow_auto_create_topics": False,
        }
        super().__init__(KafkaProducer, connection, producer_options(connection, tuning, fixed))
        self._sent: list[Any] = []

    def fence(self) -> None:
        self._bounded(self._client.init_transactions)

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
        with self._translated():
            chosen = self._partitions(topic, keys) if partition is None else repeat(partition)
            each = headers or repeat(None)
            self._sent += map(self._client.send, repeat(topic), values, keys, each, chosen)

    def _partitions(self, topic: str, keys: Sequence[Any]) -> Iterable[int | None]:
        """Hash keys in a kernel, saving a third of a send, where numba is loaded anyway."""
        if "numba" not in sys.modules or None in keys:
            return repeat(None)
        from stream_nb.transport.partitioner import partitions_of

        return partitions_of(keys, len(self._client.partitions_for(topic)))

    def flush(self) -> None:
        self._bounded(self._flush)

    def _flush(self) -> None:
        self._client.flush()
        sent, self._sent = self._sent, []
        for future in sent:
            if future.value is None:
                future.get()  # Raises what went wrong.

    def commit(self, progress: Progress | None = None) -> None:
        self._bounded(lambda: self._commit(progress))

    def _commit(self, progress: Progress | None) -> None:
        self._flush()  # A send that failed in the client would not stop the commit.
        if progress and progress.offsets:
            note = progress.note + "\0"  # confluent-kafka reads a note up to a zero byte.
            offsets = {
                TopicPartition(*partition): OffsetAndMetadata(offset, note)
                for partition, offset in progress.offsets.items()
            }
            self._client.send_offsets_to_transaction(offsets, progress.member)
        self._client.commit_transaction()

    def close(self) -> None:
        try:
            self._client.close(timeout=0)
        except KafkaTimeoutError:  # It flushes first, and gives up closing if that fails.
            self._client.close(timeout=1)
