"""The payloads, as they first came, of the events that a batch labels."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from stream_nb.engine.feedback.event_index import EventIndex
from stream_nb.engine.feedback.payload_cache import PayloadCache, size_of
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.message import Payload
from stream_nb.engine.records.record import EventStore, position_of

_WINDOW_BYTES = 16 << 20


class Originals:
    """Finds payloads in the cache, or reads them from Kafka again.

    A batch of small labels may name gigabytes of mail, so that is read one window at a time, in
    the order in which it will be asked for.
    """

    def __init__(
        self,
        serials: Iterable[int],
        cache: PayloadCache,
        events: EventIndex,
        store: EventStore,
        decoder: Decoder,
    ) -> None:
        self._cache, self._events, self._store, self._decoder = cache, events, store, decoder
        self._uncached = [serial for serial in dict.fromkeys(serials) if cache.get(serial) is None]
        self._window: dict[int, Payload | None] = {}
        self._remapped: dict[int, Payload | None] = {}
        self._length = len(self._uncached)
        self._has_moved = False

    def has_moved_on(self) -> bool:
        """True once after a window has been replaced. The caller should then drop its payloads."""
        has_moved, self._has_moved = self._has_moved, False
        return has_moved

    def get(self, serial: int) -> Payload | None:
        """None if the event is no longer in Kafka."""
        if (payload := self._cache.get(serial)) is not None:
            return payload
        while serial not in self._window:
            start = self._uncached.index(serial)
            self._read(self._uncached[start : start + self._length])
        return self._window[serial]

    def remapped(self, serial: int) -> Payload | None:
        """After `get` has given None: the payload that the event's record has by a new mapping."""
        return self._remapped.get(serial)

    def _read(self, serials: list[int]) -> None:
        """Make these the window. If they prove too large, leave it empty and shorten the next."""
        wanted = np.array(serials, np.int64)
        positions = self._events.positions(wanted)
        digests, keys, times = (
            self._events.ring.read(name, wanted).tolist() for name in ("digest", "key", "timestamp")
        )
        self._has_moved |= bool(self._window)
        found, by_id, size, self._window = {}, {}, 0, {}
        for record in self._store(positions):
            for event in self._decoder.decode([record], [], Counter()):
                found[position_of(record), event.digest] = event.payload
                if record.topic in self._decoder.mapped_topics:
                    by_id[position_of(record), event.key, record.timestamp] = event.payload
                size += size_of([event.payload])
            if size > _WINDOW_BYTES and len(serials) > 1:
                self._length = max(len(found) // 2, 1)
                return
        payloads = map(found.get, zip(positions, digests, strict=True))
        self._window = dict(zip(serials, payloads, strict=True))
        payloads = map(by_id.get, zip(positions, keys, times, strict=True))
        self._remapped = dict(zip(serials, payloads, strict=True))
        self._length *= 2 if size < _WINDOW_BYTES // 4 else 1
