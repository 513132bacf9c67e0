"""A source's records on their way to the engine: in batches, perhaps shuffled."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count, islice, repeat
from typing import Any

import numpy as np
import orjson

from stream_nb.columnar import TEXT_KEY
from stream_nb.engine.records.message import (
    MAX_RECORD_BYTES,
    PAYLOADS,
    Label,
    Message,
    Payload,
    parse,
)
from stream_nb.engine.records.record import BadRecordError, Record, new_tuple
from stream_nb.offline.spool import Spool
from stream_nb.sources.reader import Events, Part, SourceRecord, records_of

BATCH = 1000
_BATCH_BYTES = 4 << 20
_BYTES_PER_FEATURE = 100
_SAMPLE = 20


def _take(items: Iterator[Part], most: int) -> list[Any]:
    """Up to `most` items. Stop early if they are large, and after a block of a table's rows."""
    batch, room = [], _BATCH_BYTES
    for item in islice(items, most):
        batch.append(item)
        if isinstance(item, Events):
            break
        if isinstance(item, bytes):
            room -= len(item)
        elif "features" in item:
            room -= len(item["features"]) * _BYTES_PER_FEATURE + len(item.get("text") or "")
        else:
            room -= len(item.get("mail") or item.get("text") or "")
        if room < 0:
            break
    return batch


def batches(items: Iterable[Part]) -> Iterator[list[SourceRecord] | Events]:
    rest = iter(items)
    while batch := _take(rest, BATCH):
        yield from filter(None, [batch[:-1], batch[-1]] if type(batch[-1]) is Events else [batch])


def as_records(items: Iterable[SourceRecord], topic: str, offset: int) -> list[Record]:
    """Make Kafka records of one partition, a second apart, so that a delay counts records."""
    places = repeat(topic), repeat(0), count(offset), count(offset * 1000, 1000)
    rows = zip(*places, items, repeat(None), repeat(None), strict=False)
    return list(map(new_tuple, repeat(Record), rows))


def as_columns(events: Sequence[Any] | Events) -> tuple[Sequence[Payload], Sequence[Label | None]]:
    """The payloads and the labels of events that a reader has made."""
    if isinstance(events, Events):
        return events.payloads, events.fields.get("label") or [None] * len(events)
    return [*map(_payload, events)], [event.get("label") for event in events]


def _payload(event: dict[str, Any]) -> Any:
    if "features" in event:
        return (
            event["features"] | {TEXT_KEY: event["text"]} if "text" in event else event["features"]
        )
    return next(event[kind] for kind in PAYLOADS if kind in event)


def fields_of(value: object) -> dict[str, Any]:
    """A record's fields, or none if it is malformed: the engine will say what is wrong."""
    if isinstance(value, bytes) and len(value) <= MAX_RECORD_BYTES:
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value)
    return value if isinstance(value, dict) else {}


def has_payload(fields: dict[str, Any]) -> bool:
    return any(fields.get(name) is not None for name in PAYLOADS)


def peek(items: Iterable[Part]) -> tuple[Sequence[SourceRecord], Iterator[Part]]:
    """The first few records, and all the items."""
    rest = iter(items)
    first = _take(rest, _SAMPLE)
    return list(islice(records_of(first), _SAMPLE)), chain(first, rest)


def messages(sample: Iterable[SourceRecord]) -> Iterator[Message]:
    """The records that are well formed, as the engine reads them."""
    for record in as_records(sample, "source", 0):
        with suppress(BadRecordError):
            yield parse(record)


def is_table(sample: Sequence[SourceRecord]) -> bool:
    """Whether most of the events hold `features`, rather than only text or mail."""
    events = [it for it in map(fields_of, sample) if has_payload(it)]
    return sum(event.get("features") is not None for event in events) > len(events) / 2


@contextmanager
def spooled(items: Iterable[Part]) -> Iterator[Spool]:
    """Copy all the records to temporary files, which last as long as the context."""
    with Spool() as spool:
        for batch in batches(items):
            spool.extend(batch)
        yield spool


def shuffled(items: Iterable[Part], seed: int) -> Iterator[SourceRecord]:
    """The records in a uniformly random order. They wait on disk, not in memory."""
    with spooled(items) as spool:
        yield from spool.read(np.random.default_rng(seed).permutation(len(spool)))
