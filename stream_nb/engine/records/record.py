"""A record as it lies in a topic, and the reasons why one cannot be used."""

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from xxhash import xxh3_64_intdigest

VERDICT_HEADER = "stream-nb-verdict"
UNDECODABLE_HEADER = "stream-nb-undecodable"

new_tuple = tuple.__new__
"""Makes a named tuple in half the time of its own constructor, which is Python code."""

Position: TypeAlias = tuple[str, int, int]
"""Topic, partition and offset."""


class Record(NamedTuple):
    """One input, from Kafka or from a file."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    """In milliseconds. Label delay is the difference between two of these."""
    value: bytes | dict[str, Any] | None
    """A file's reader may give the fields themselves, in which `mail` may be bytes."""
    headers: Sequence[tuple[str, bytes | None]] | None = None
    key: bytes | None = None


EventStore: TypeAlias = Callable[[Collection[Position]], Iterable[Record]]
"""Reads records again by their positions, and leaves out those that are gone."""


class Reason(Enum):
    """Why a record cannot be used."""

    MALFORMED = "malformed"
    TOO_LARGE = "too_large"
    BAD_FIELD = "bad_field"
    BAD_LABEL = "bad_label"
    BAD_EXAMPLE = "bad_example"
    NO_EVENT = "no_event"
    EVENT_GONE = "event_gone"


class BadRecordError(Exception):
    """A record that cannot be used. The arguments are a Reason and a sentence."""


def key_of(name: object) -> int:
    """The hash under which the ledger knows an id."""
    return xxh3_64_intdigest(str(name).encode(errors="replace"))


def position_of(record: Record) -> Position:
    return record.topic, record.partition, record.offset


def undecodable(problem: str) -> list[tuple[str, bytes]]:
    """Stands for the headers of a record that a Kafka client could decode only in part."""
    return [(UNDECODABLE_HEADER, problem.encode(errors="replace"))]
