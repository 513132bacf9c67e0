"""The state as the journal has it: an engine, and how far the inputs have been read."""

import logging
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from stream_nb.config.settings import Settings
from stream_nb.engine.challengers.reconciling import models_mismatch
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import restore_engine
from stream_nb.errors import StateError
from stream_nb.storage import codec, journal
from stream_nb.storage.state import State
from stream_nb.transport.port import Offsets, Producer

log = logging.getLogger(__name__)

_CHUNKS_A_TRANSACTION = 8
_LEAST_BETWEEN_SNAPSHOTS = 64 << 20
_ENTRY_COST = 16 << 10
"""To replay even the smallest entry takes about as long as to read this many bytes of them."""


def offset_rows(offsets: Offsets) -> list[tuple[str, int, int]]:
    return [(*partition, offset) for partition, offset in sorted(offsets.items())]


def offsets_from(rows: Any) -> Offsets:
    return {(topic, partition): offset for topic, partition, offset in rows}


class Replica:
    """A follower updates it with `take`; the learner changes it and writes the journal."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.engine: Engine | None = None
        self.number = 0
        self.version = 0
        """The format version of the last state that was read."""
        self.offsets: Offsets = {}
        self.topic_ids: dict[str, str | None] = {}
        self.settings_mismatch: str | None = None
        """How the settings differ from those that the model was made with."""
        self.snapshot_offset = 0
        """Nothing before this offset of the journal is needed any more."""
        self._snapshot_bytes = self._entry_bytes = self._entries = 0

    @property
    def journal_bytes(self) -> int:
        return self._snapshot_bytes + self._entry_bytes

    @property
    def needs_snapshot(self) -> bool:
        weight = self._entry_bytes + self._entries * _ENTRY_COST
        return weight > max(self._snapshot_bytes, _LEAST_BETWEEN_SNAPSHOTS)

    def take(self, stored: journal.Stored) -> None:
        if stored.kind == "snapshot":
            if stored.data:
                self._load(codec.decode(stored.data))
            self._note_snapshot(stored.offset, stored.size)
        elif self.engine is None or stored.number != self.number + 1:
            raise StateError(f"what entry {stored.number} builds on is missing")
        else:
            entry, serving = codec.decode(stored.data), self.engine.serving
            if entry["change"]:
                self.engine.apply(entry["change"])
            if self.engine.serving != serving:
                self.settings_mismatch = models_mismatch(self._settings, self.engine)
            self._read_inputs(entry)
            self._note_entry(stored.size)
        if stored.data:
            self.number, self.version = stored.number, codec.version_of(stored.data)

    def write_entry(self, producer: Producer, change: State | None) -> int:
        """Add a step's change to the open transaction, and return its number."""
        self.number += 1
        entry = {"change": change, **self._inputs()}
        self._note_entry(self._send(producer, journal.records_of("entry", self.number, entry)))
        return self.number

    def write_snapshot(self, producer: Producer, journal_end: int) -> None:
        """Commit the whole state, outside any batch."""
        started, size = time.monotonic(), self.commit(producer, self.snapshot_records())
        self.wrote_snapshot(self.number, journal_end, size, started)

    def snapshot_records(self) -> Iterator[journal.Chunk]:
        return journal.records_of("snapshot", self.number, self._snapshot())

    def commit(self, producer: Producer, chunks: Iterable[journal.Chunk]) -> int:
        """Return the size. A few go in each transaction, so that none outlasts its time-out."""
        size, rest = 0, iter(chunks)
        for first in rest:
            producer.begin()
            size += self._send(producer, chain([first], islice(rest, _CHUNKS_A_TRANSACTION - 1)))
            producer.commit()
        return size

    def wrote_snapshot(self, number: int, offset: int, size: int, started: float) -> None:
        self._note_snapshot(offset, size)
        seconds = round(time.monotonic() - started, 3)
        log.info("Wrote snapshot %d", number, extra={"bytes": size, "seconds": seconds})

    def begin_anew(self, engine: Engine) -> None:
        """Put another engine in place. Followers load the next snapshot, for its new number."""
        self.engine, self.settings_mismatch = engine, None
        self.number += 1

    def digest(self) -> str:
        """Equal in all processes whose state is equal."""
        *_, checksum = codec.pieces(self._snapshot())
        return checksum.hex()

    def _load(self, snapshot: State) -> None:
        self.engine = restore_engine(self._settings, snapshot)
        self.settings_mismatch = models_mismatch(self._settings, self.engine)
        self._read_inputs(snapshot)

    def _snapshot(self) -> State:
        return {**(self.engine.snapshot() if self.engine else {}), **self._inputs()}

    def _send(self, producer: Producer, chunks: Iterable[journal.Chunk]) -> int:
        topic, size = self._settings.topics.journal, 0
        for header, value in chunks:
            producer.send(topic, [None], [value], 0, [[(journal.HEADER, header)]])
            size += len(value)
        return size

    def _inputs(self) -> State:
        ids = dict(sorted(self.topic_ids.items()))
        return {"offsets": offset_rows(self.offsets), "topic_ids": ids}

    def _read_inputs(self, stored: State) -> None:
        self.offsets, self.topic_ids = offsets_from(stored["offsets"]), stored["topic_ids"]

    def _note_snapshot(self, offset: int, size: int) -> None:
        self.snapshot_offset, self._snapshot_bytes = offset, size
        self._entry_bytes = self._entries = 0

    def _note_entry(self, size: int) -> None:
        self._entry_bytes += size
        self._entries += 1
