"""Publishes a front end's outbox to the events topic, and retries while Kafka is away."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import compress

from stream_nb.config.settings import Settings
from stream_nb.engine.records.record import VERDICT_HEADER
from stream_nb.errors import UserError
from stream_nb.serving.outbox import Outbox, PendingRecord
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import Producer
from stream_nb.transport.topics import ensure_topics, record_limit

log = logging.getLogger(__name__)

_RUN_BYTES = 1 << 20
_PAUSE_SECONDS = 0.005
_FLUSH_SECONDS = 0.1
_RETRY_SECONDS = 0.5


def publish(settings: Settings, topic: str, outbox: Outbox, closed: threading.Event) -> None:
    """Return once the outbox is closed and empty. What may have failed is sent again, in order."""
    while outbox or not closed.is_set():
        try:
            with Cluster(settings.kafka) as cluster:
                _drain(cluster, settings, topic, outbox, closed)
        except (TransportError, UserError) as error:
            outbox.refuse_feedback()
            log.warning("Cannot publish: %s; %d messages wait", error, len(outbox))
            if closed.wait(_RETRY_SECONDS):
                return


def _drain(
    cluster: Cluster, settings: Settings, topic: str, outbox: Outbox, closed: threading.Event
) -> None:
    ensure_topics(cluster.admin, settings, [topic])
    limit, producer = record_limit(cluster.admin, settings.topics, topic), cluster.producer()
    while outbox or not closed.is_set():
        if sent := _send_some(outbox, partial(_send, producer, topic, limit)):
            producer.flush()
            outbox.settle(sent)


def _send_some(outbox: Outbox, send: Callable[[list[PendingRecord]], list[bool]]) -> list[bool]:
    """Send until a flush is due, with pauses in which the event loop can answer its clients."""
    sent: list[bool] = []
    deadline = time.monotonic() + _FLUSH_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        records = outbox.peek(len(sent), _RUN_BYTES, left)
        sent += send(records)
        if any(record.on_done for record in records):
            break
        time.sleep(_PAUSE_SECONDS)
    return sent


def _send(producer: Producer, topic: str, limit: int, records: list[PendingRecord]) -> list[bool]:
    """Say of each record whether it was small enough to be sent."""
    fits = [len(record.value) <= limit for record in records]
    if not all(fits):
        log.warning("Dropped %d records: raise max.message.bytes of %s", fits.count(False), topic)
    if any(fits):
        keys, values, verdicts, _ = zip(*compress(records, fits), strict=True)
        headers = [[(VERDICT_HEADER, it)] if it else None for it in verdicts]
        producer.send(topic, keys, values, headers=headers)
    return fits
