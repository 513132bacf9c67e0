"""Records from files, written to the events topic.

Feedback goes there too, keyed by its id like its event, so that what is said of an id stays in
order.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import orjson

from stream_nb.config.settings import Settings
from stream_nb.engine.records.message import (
    MAX_ID_LENGTH,
    MAX_LABEL_LENGTH,
    PAYLOADS,
    Label,
    encode,
)
from stream_nb.engine.records.record import BadRecordError
from stream_nb.engine.records.redaction import Redactor
from stream_nb.features.message.identity import identity
from stream_nb.features.message.mime import forwarded
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.runtime.commands.sent_log import SentLog
from stream_nb.sources.reader import SourceRecord
from stream_nb.sources.summary import ReadingSummary
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.topics import ensure_topics, json_topic, record_limit

_QUEUE_RECORDS = 5000
_QUEUE_BYTES = 4 << 20

Outgoing: TypeAlias = tuple[int, SourceRecord, dict[str, Any] | None]
"""A record's place in the sources from 1, the record, and its fields unless it is malformed."""


@dataclass(frozen=True)
class Relabel:
    """What `send` was told to do with the labels."""

    label: Label | None = None
    unlabeled: bool = False
    forget: bool = False

    def __bool__(self) -> bool:
        return self != Relabel()

    def __call__(self, event: dict[str, Any]) -> dict[str, Any] | None:
        if self.forget:
            whose = {"user": event["user"]} if "user" in event else {}
            return {"id": event.get("id"), "forget": True, **whose}
        kept = {name: value for name, value in event.items() if name not in ("label", "forget")}
        if self.unlabeled:
            return kept if kept.keys() & PAYLOADS else None
        return {**kept, "label": self.label}


def outgoing(
    records: Iterable[SourceRecord],
    summary: ReadingSummary,
    relabel: Relabel = Relabel(),
    user: str | None = None,
    sent_log: SentLog | None = None,
) -> Iterator[Outgoing]:
    """The records as they are to be sent. Each is counted in the summary."""
    is_relabeling = bool(relabel)
    is_report = relabel.label is not None or relabel.forget
    numbered = enumerate(records, 1)
    for place, record in _unwrapped(numbered, relabel.forget) if is_report else numbered:
        if (event := parsed(record)) is None:
            summary.take("malformed")
            yield place, record, None
            continue
        if user is not None:
            record = event = {**event, "user": user}
        if is_relabeling:
            if (event := relabel(event)) is None:
                summary.leave_out("feedback")
                continue
            record = event
        if sent_log is not None:
            if sent_log.has(event):
                summary.leave_out("sent before")
                continue
            sent_log.add(event)
        label = "forget" if event.get("forget") else event.get("label")
        summary.take("unlabeled" if label is None else str(label)[:MAX_LABEL_LENGTH])
        yield place, record, event


def _unwrapped(
    numbered: Iterable[tuple[int, SourceRecord]], keeps_wrappers: bool
) -> Iterator[tuple[int, SourceRecord]]:
    """In place of a report that forwards messages as attachments, those messages."""
    for place, record in numbered:
        if isinstance(record, dict) and isinstance(mail := record.get("mail"), bytes):
            attached = [record | {"id": identity(it), "mail": it} for it in forwarded(mail)]
            yield from ((place, event) for event in attached)
            if attached and not keeps_wrappers:
                continue
        yield place, record


class Sender:
    def __init__(
        self, cluster: Cluster, settings: Settings, sent_log: SentLog | None = None
    ) -> None:
        """Records that prove too large are taken out of `sent_log` again."""
        topics, self._sent_log = settings.topics, sent_log
        self.topic = json_topic(settings)
        ensure_topics(cluster.admin, settings, [self.topic])
        self._admin, self._topics, self._producer = cluster.admin, topics, cluster.producer()
        self._redactor = Redactor(settings.keep, settings.features)
        self._keeps_text = settings.keep != "hashes"
        self._unflushed = self._unflushed_bytes = 0
        self.sent = 0
        """How many records Kafka has acknowledged."""
        self.too_large: list[int] = []
        """The places, from 1, of the records that were left out."""

    def send(self, records: Iterable[SourceRecord]) -> None:
        """Send records as they are."""
        self.send_outgoing(outgoing(records, ReadingSummary()))

    def send_outgoing(self, records: Iterable[Outgoing]) -> None:
        """Return once Kafka has them all. If reading fails, those before the failure are sent."""
        try:
            for place, record, event in records:
                self._queue(place, record, event)
        finally:
            self._flush()

    def _queue(self, place: int, record: SourceRecord, event: dict[str, Any] | None) -> None:
        value = self._value(record, event)
        if len(value) > SAFE_RECORD_BYTES and len(value) > self._limit:
            self.too_large.append(place)
            if self._sent_log and event:
                self._sent_log.remove(event)
            return
        name = event and event.get("id")
        key = str(name).encode()[:MAX_ID_LENGTH] if isinstance(name, str | int) else None
        self._producer.send(self.topic, [key], [value])
        self._unflushed += 1
        self._unflushed_bytes += len(value)
        if self._unflushed >= _QUEUE_RECORDS or self._unflushed_bytes >= _QUEUE_BYTES:
            self._flush()

    def _value(self, record: SourceRecord, event: dict[str, Any] | None) -> bytes:
        """A bad record goes as it is, to be dead-lettered; or empty, if no text may be kept."""
        if event and (not self._keeps_text or "mail" in event or "mail_base64" in event):
            with suppress(BadRecordError):
                return encode(self._redactor.record(event))
        if not self._keeps_text:
            return b""
        return record if isinstance(record, bytes) else encode(record)

    @cached_property
    def _limit(self) -> int:
        return record_limit(self._admin, self._topics, self.topic)

    def _flush(self) -> None:
        count, self._unflushed, self._unflushed_bytes = self._unflushed, 0, 0
        if count:
            self._producer.flush()
            self.sent += count


def parsed(record: SourceRecord) -> dict[str, Any] | None:
    """The record as a dict, or None for a line that the service will dead-letter."""
    try:
        event = orjson.loads(record) if isinstance(record, bytes) else record
    except orjson.JSONDecodeError:
        return None
    return event if isinstance(event, dict) else None
