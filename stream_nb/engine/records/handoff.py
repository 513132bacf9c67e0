"""Messages without their text, as scorers hand them over and as the journal keeps them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.mail_sender import MailSender
from stream_nb.engine.records.message import FORGET, UNDO, WROTE_TO, Message, Verdict
from stream_nb.engine.records.record import Record, new_tuple
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.storage import codec

MOST_FEATURES = SAFE_RECORD_BYTES // 8
"""An event with more is handed over without them, and the learner reads it again."""

_INSTRUCTIONS: dict[Any, Any] = {FORGET: [], UNDO: [None], WROTE_TO: ["wrote_to"]}
"""As they are stored. No label is a list."""
_BY_STORED_FORM = {tuple(stored): it for it, stored in _INSTRUCTIONS.items()}


def to_row(message: Message) -> tuple[Any, ...]:
    record, name, key, digest, _, label, verdict, user = message
    topic, partition, offset, timestamp, _, _, _ = record
    stated, served = _INSTRUCTIONS.get(label, label), verdict and (*verdict,)
    return topic, partition, offset, timestamp, name, key, digest, stated, served, user


def from_row(row: Sequence[Any], payload: Hashed | None = None) -> Message:
    topic, partition, offset, timestamp, name, key, digest, label, verdict, user = row
    record = new_tuple(Record, (topic, partition, offset, timestamp, None, None, None))
    if type(label) is list:
        label = _BY_STORED_FORM[tuple(label)]
    verdict = verdict and new_tuple(Verdict, verdict)
    return new_tuple(Message, (record, name, key, digest, payload, label, verdict, user))


def pack(messages: Sequence[Message], counts: Mapping[str, int]) -> Iterator[bytes]:
    """Yield messages, and counts for the learner to add to its own, in as few records as fit.

    A payload goes along only if it is hashed.
    """
    hashed = {i: m.payload for i, m in enumerate(messages) if type(m.payload) is Hashed}
    lengths = np.fromiter([len(it.ids) for it in hashed.values()], np.int64, len(hashed))
    if 4 * lengths.sum() <= SAFE_RECORD_BYTES:
        features = {
            "rows": np.fromiter(hashed, np.int32, len(hashed)),
            "lengths": lengths,
            "ids": np.concatenate([np.zeros(0, np.uint32), *(it.ids for it in hashed.values())]),
            "senders": np.array([it.sender for it in hashed.values() if it.sender], np.uint64),
            "is_mail": np.array([it.sender is not None for it in hashed.values()], np.bool_),
        }
        rows = list(map(to_row, messages))
        packed = codec.encode({"messages": rows, "features": features, "counts": dict(counts)})
        if len(packed) <= SAFE_RECORD_BYTES:
            yield packed
            return
    yield from pack(messages[: len(messages) // 2], counts)
    yield from pack(messages[len(messages) // 2 :], {})


def unpack(packed: bytes, counts: Counter[str]) -> list[Message]:
    content = codec.decode(packed)
    counts.update(content["counts"])
    payloads: list[Hashed | None] = [None] * len(content["messages"])
    if features := content["features"]:
        ids, start = features["ids"].copy(), 0
        senders = map(MailSender._make, features["senders"].tolist())
        columns = (features[key].tolist() for key in ("rows", "lengths", "is_mail"))
        for row, length, is_mail in zip(*columns, strict=True):
            fields = ids[start : start + length], next(senders) if is_mail else None, None
            payloads[row] = new_tuple(Hashed, fields)
            start += length
    return list(map(from_row, content["messages"], payloads))
