"""One connection to a cluster, or to SQLite: its clients, which are all closed together."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Self, TypeVar

from stream_nb.config.connection import Connection
from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError
from stream_nb.transport.oauth import access_token
from stream_nb.transport.port import Admin, Consumer, Producer

if TYPE_CHECKING:
    from stream_nb.transport.kafka_python.inspector import Inspector
    from stream_nb.transport.kafka_python.transactions import Transactions

log = logging.getLogger(__name__)

_Client = TypeVar("_Client", "Transactions", "Inspector")

_PACKAGES = {"kafka-python": "kafka_python", "librdkafka": "librdkafka"}
_CLOSE_SECONDS = 2


class Cluster:
    def __init__(self, connection: Connection) -> None:
        """Connect, or raise an error that names the address."""
        self._connection = connection
        if connection.fetches_tokens:
            access_token(connection)  # A client would hide the reason for a refusal.
        package = "sqlite" if connection.data_dir else _PACKAGES[connection.client]
        self._clients = import_module(f"stream_nb.transport.{package}")
        self.admin: Admin = self._clients.Admin(connection)
        self._closers: list[Callable[[], None]] = [self.admin.close]

    def consumer(self, name: str, group: str | None = None, wait_ms: int = 500) -> Consumer:
        """`wait_ms` is how long a broker holds a fetch that finds nothing, and so delays a seek."""
        consumer: Consumer = self._clients.Consumer(self._connection, group, name, wait_ms)
        self._closers.append(consumer.close)
        return consumer

    def producer(self, transactional_id: str | None = None) -> Producer:
        producer: Producer = self._clients.Producer(self._connection, transactional_id)
        self._closers.append(producer.close)
        return producer

    def transactions(self) -> "Transactions | None":
        """None if the brokers cannot describe transactions, or if only librdkafka can log in."""
        if self._connection.data_dir:
            return None
        from stream_nb.transport.kafka_python.transactions import Transactions

        loss = "Cannot guard against KAFKA-20734 in Apache Kafka 4.3.0 to 4.4.0"
        found = self.with_kafka_python(Transactions, loss)
        return found if found and found.is_supported else None

    def with_kafka_python(
        self, connect: Callable[[Connection], _Client], loss: str
    ) -> _Client | None:
        """A client for requests that librdkafka lacks. If it cannot log in, `loss` is logged."""
        is_native = self._connection.client == "kafka-python"
        found = connect(self._connection) if is_native else self._second_client(connect, loss)
        if found:
            self._closers.append(found.close)
        return found

    def _second_client(self, connect: Callable[[Connection], _Client], loss: str) -> _Client | None:
        """Connect kafka-python beside librdkafka, without the options that it cannot read."""
        common = self._connection.model_copy(update={"options": {}})
        with suppress(TransportError, UserError):
            return connect(common)
        self._clients.Admin(self._connection).close()  # Raises if it is Kafka that is away.
        try:
            return connect(common)
        except (TransportError, UserError) as error:
            remedy = "give the login in the common settings"
            log.warning("%s, since kafka-python cannot connect (%s): %s", loss, error, remedy)
            return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Close everything at once. A client whose broker is away is left to finish by itself."""
        threads = [threading.Thread(target=_quietly, args=[c], daemon=True) for c in self._closers]
        deadline = time.monotonic() + _CLOSE_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _quietly(close: Callable[[], None]) -> None:
    with suppress(Exception):
        close()
