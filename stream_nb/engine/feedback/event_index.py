"""The index of recent events: how each is named, where it lies, and the label that it has now.

Events are numbered in order of arrival, from 1, and that serial is an event's row in the ring. Two
hash tables with chains lead from a key and from a digest to the newest serial. Chains run from
newer to older, so an entry leaves them by growing too old, and nothing is ever unlinked.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from stream_nb.engine.feedback.ring import Ring
from stream_nb.engine.records.message import Message
from stream_nb.engine.records.record import Position
from stream_nb.examples import NO_CLASS, Ints
from stream_nb.jit import inline, kernel, no_refcount, prefetch
from stream_nb.storage.state import State

UNKNOWN = 0
"""The serial of feedback whose event is not in the ledger."""
MAX_BATCH = 2048
"""The ring has this many spare slots, so that a batch cannot overwrite an entry it refers to."""

_ARRIVAL = {
    "key": np.uint64,
    "digest": np.uint64,
    "topic": np.int16,
    "partition": np.int32,
    "offset": np.int64,
    "timestamp": np.int64,
    "entered": np.uint32,
    "came_labeled": np.bool_,  # Otherwise any label that the event gets is a report.
}
_LABEL = {
    "label": np.int16,
    "taught": np.bool_,  # False if the payload was gone, so that no model learned that label.
    "last_label": np.int64,  # The row in the log of labels, or 0.
}
_UNLABELED = {"label": NO_CLASS, "taught": True, "last_label": 0}


class EventIndex:
    """Entries for the last `capacity` events, none older than `expire` allows."""

    def __init__(self, capacity: int, stored: State | None = None) -> None:
        self.capacity = capacity
        self.ring = Ring(_ARRIVAL | _LABEL, capacity + MAX_BATCH)
        self._heads = np.zeros((2, 1 << capacity.bit_length()), np.int64)
        self._links = np.zeros((2, self.ring.size), np.int64)
        serials = self.ring.load(stored)[-capacity:] if stored else range(1, 1)
        self.first, self.next = serials.start, serials.stop
        self.topics: list[str] = list(stored["topics"]) if stored else []
        _link_all(self._tables(), self.first, self.next)

    @property
    def serials(self) -> range:
        return range(max(self.first, self.next - self.capacity), self.next)

    def label_of(self, serial: int) -> tuple[int, bool]:
        """An event's class or NO_CLASS, and whether the models were taught so."""
        return self.ring.item("label", serial), self.ring.item("taught", serial)

    def serial_of(self, key: int) -> int:
        """The newest event that an id's hash names, as `enter` would find it, or UNKNOWN."""
        heads, links, *hashes = self._tables()
        tables, oldest = zip(heads, links, hashes, strict=True), self.serials.start
        newest = cast(Any, _newest).py_func  # One look-up is not worth a kernel's compiling.
        return int(max(newest(*table, np.uint64(key), oldest) for table in tables))

    def enter(
        self, messages: Sequence[Message], now: float
    ) -> tuple[Ints, Sequence[Message], State]:
        """Find each message's entry, making one for each new event.

        Returns the serials, the new events, and their entries in the form that `append` takes.
        """
        start, count = self.next, len(messages)
        keys = np.fromiter([message.key for message in messages], np.uint64, count)
        digests = np.fromiter([message.digest for message in messages], np.uint64, count)
        serials = np.empty(count, np.int64)
        new = np.empty(count, np.int64)
        self.next = _enter(
            self._tables(), self.first, start, self.capacity, keys, digests, serials, new
        )
        new = new[: self.next - start]
        events = messages if len(new) == count else [messages[i] for i in new.tolist()]
        arrivals = self._describe(events)
        arrivals.update(key=keys[new], digest=digests[new])
        arrivals["entered"] = np.full(len(new), now, np.uint32)
        self.ring.write(serials[new], **arrivals, **_UNLABELED)
        return serials, events, arrivals

    def _describe(self, events: Sequence[Message]) -> State:
        records = [event.record for event in events]
        topics = [record.topic for record in records]
        self.topics += [topic for topic in dict.fromkeys(topics) if topic not in self.topics]
        numbers = {topic: number for number, topic in enumerate(self.topics)}
        columns = {
            "topic": map(numbers.get, topics),
            "partition": [record.partition for record in records],
            "offset": [record.offset for record in records],
            "timestamp": [record.timestamp for record in records],
            "came_labeled": [event.label is not None for event in events],
        }
        return {name: np.fromiter(c, _ARRIVAL[name], len(records)) for name, c in columns.items()}

    def append(self, entries: State) -> None:
        """Add entries that another process has made."""
        start, self.next = self.next, self.next + len(entries["key"])
        self.ring.write(np.arange(start, self.next), **entries, **_UNLABELED)
        _link_all(self._tables(), start, self.next)

    def expire(self, before: float) -> None:
        """Drop the entries made before a time."""
        entered = self.ring.columns["entered"]
        self.first = _first_since(entered, self.serials.start, self.next, float(before))

    def positions(self, serials: Ints) -> list[Position]:
        topics, partitions, offsets = (
            self.ring.read(name, serials).tolist() for name in ("topic", "partition", "offset")
        )
        return list(zip([self.topics[topic] for topic in topics], partitions, offsets, strict=True))

    def to_state(self) -> State:
        return {**self.ring.to_state(self.serials), "topics": self.topics}

    def _tables(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self._heads, self._links, self.ring.columns["key"], self.ring.columns["digest"]


@no_refcount
def _enter(
    tables: Any,
    first: int,
    upcoming: int,
    capacity: int,
    keys: Ints,
    digests: Ints,
    serials: Ints,
    new: Ints,
) -> int:
    """Fill in `serials`, list the positions of new events in `new`, and return the next serial."""
    heads, links, known_keys, known_digests = tables
    size, start = len(known_keys), upcoming
    for i in range(len(keys)):
        _look_ahead(heads[0], links[0], known_keys, keys, i)
        _look_ahead(heads[1], links[1], known_digests, keys, i)
        _look_ahead(heads[1], links[1], known_digests, digests, i)
        oldest = max(first, upcoming - capacity)
        # An id that is a mail's identity names that mail, whatever id it came under.
        serial = max(
            _newest(heads[0], links[0], known_keys, keys[i], oldest),
            _newest(heads[1], links[1], known_digests, keys[i], oldest),
        )
        if digests[i] and (serial == UNKNOWN or known_digests[serial % size] != digests[i]):
            serial, upcoming = upcoming, upcoming + 1
            new[serial - start] = i
            known_keys[serial % size], known_digests[serial % size] = keys[i], digests[i]
            _link(tables, serial)
        serials[i] = serial
    return upcoming


@kernel
def _link_all(tables: Any, start: int, stop: int) -> None:
    for serial in range(start, stop):
        _link(tables, serial)


@kernel
def _first_since(entered: Ints, serial: int, end: int, time: float) -> int:
    while serial < end and entered[serial % len(entered)] < time:
        serial += 1
    return serial


@inline
def _look_ahead(heads: Ints, links: Ints, hashes: Ints, wanted: Ints, i: int) -> None:
    """Start fetching a later hash's head, and the entry at the head of one that is nearer."""
    if i + 8 < len(wanted):
        mask = np.uint64(len(heads) - 1)
        prefetch(heads, np.intp(wanted[i + 8] & mask))
        slot = heads[wanted[i + 4] & mask] % len(hashes)
        prefetch(hashes, slot)
        prefetch(links, slot)


@inline
def _newest(heads: Ints, links: Ints, hashes: Ints, wanted: Any, oldest: int) -> int:
    serial: int = heads[wanted & np.uint64(len(heads) - 1)]
    while serial >= oldest and hashes[serial % len(hashes)] != wanted:
        serial = links[serial % len(links)]
    return serial if serial >= oldest else UNKNOWN


@inline
def _link(tables: Any, serial: int) -> None:
    heads, links, keys, digests = tables
    slot, mask = serial % len(keys), np.uint64(heads.shape[1] - 1)
    by_key, by_digest = keys[slot] & mask, digests[slot] & mask
    links[0, slot], heads[0, by_key] = heads[0, by_key], serial
    links[1, slot], heads[1, by_digest] = heads[1, by_digest], serial
