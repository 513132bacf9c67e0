"""Messages without their content, as scorers hand them over and as the journal keeps them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stream_nb import state
from stream_nb.engine.records import FORGET, SAFE_RECORD_BYTES, Message, Record, Verdict

_FORGET: list[None] = []  # No label is a list.


def to_row(message: Message, verdict: Verdict | None = None) -> tuple[Any, ...]:
    record = message.record
    return (
        record.topic,
        record.partition,
        record.offset,
        record.timestamp,
        message.id,
        message.key,
        message.digest,
        _FORGET if message.label is FORGET else message.label,
        verdict and tuple(verdict),
    )


def from_row(row: Sequence[Any]) -> Message:
    topic, partition, offset, timestamp, name, key, digest, label, verdict = row
    return Message(
        Record(topic, partition, offset, timestamp, None),
        name,
        key,
        digest,
        None,
        FORGET if label == _FORGET else label,
        verdict and Verdict(*verdict),
    )


def pack(rows: Sequence[tuple[Any, ...]], counts: Mapping[str, int]) -> Iterator[bytes]:
    """Yield rows, and counts for the learner to add to its own, in as few records as fit."""
    packed = state.encode({"messages": rows, "counts": dict(counts)})
    if len(packed) > SAFE_RECORD_BYTES:
        yield from pack(rows[: len(rows) // 2], counts)
        yield from pack(rows[len(rows) // 2 :], {})
    else:
        yield packed


def unpack(packed: bytes, counts: Counter[str]) -> list[Message]:
    content = state.decode(packed)
    counts.update(content["counts"])
    return [from_row(row) for row in content["messages"]]
