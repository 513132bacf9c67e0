"""spamd's outbox, emptied into the events topic for as long as Kafka is there."""

import logging
import threading

from stream_nb.engine.records import VERDICT_HEADER
from stream_nb.errors import UserError
from stream_nb.kafka.cluster import Cluster
from stream_nb.kafka.failures import TransportError
from stream_nb.service.settings import Settings
from stream_nb.service.topics import ensure_topics, record_limit
from stream_nb.spamd.outbox import Outbox

log = logging.getLogger(__name__)

_BATCH_BYTES = 4 << 20
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.5


def publish(settings: Settings, topic: str, outbox: Outbox, closed: threading.Event) -> None:
    """Return once the outbox is closed and empty. What may have failed is sent again, in order."""
    while outbox or not closed.is_set():
        try:
            with Cluster(settings.kafka) as cluster:
                _empty(cluster, settings, topic, outbox, closed)
        except (TransportError, UserError) as error:
            outbox.refuse_feedback()
            log.warning("Cannot publish: %s; %d messages wait", error, len(outbox))
            if closed.wait(_RETRY_SECONDS):
                return


def _empty(
    cluster: Cluster, settings: Settings, topic: str, outbox: Outbox, closed: threading.Event
) -> None:
    ensure_topics(cluster.admin, settings.topics, [topic])
    limit, producer = record_limit(cluster.admin, settings.topics, topic), cluster.producer()
    while outbox or not closed.is_set():
        parcels = outbox.oldest(_BATCH_BYTES, _POLL_SECONDS)
        fitting = [len(parcel.value) <= limit for parcel in parcels]
        for (key, value, verdict, _), fits in zip(parcels, fitting, strict=True):
            if fits:
                headers = [(VERDICT_HEADER, verdict)] if verdict else None
                producer.send(topic, [key], [value], headers=headers)
            else:
                log.warning("Dropped %d bytes: raise max.message.bytes of %s", len(value), topic)
        if parcels:
            producer.flush()
            outbox.settle(fitting)
