"""The field `hashed_features`, which stands in a record for a text or a mail that is not kept."""

import base64
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson
from xxhash import xxh32_hexdigest

from stream_nb.engine.records.mail_sender import MailSender
from stream_nb.engine.records.record import BadRecordError, Reason

MOST_IDS = 160_000
"""As many as fit in a record."""


class Hashed(NamedTuple):
    """Text or mail that another process has already turned into features."""

    ids: Any
    sender: MailSender | None
    """None for text."""
    settings: str | None = None
    """The fingerprint that its record gave. A scorer's features need none."""


def fingerprint(features: Mapping[str, Any]) -> str:
    """A short name for the settings of features."""
    return xxh32_hexdigest(orjson.dumps(features, option=orjson.OPT_SORT_KEYS))


def to_field(hashed: Hashed) -> dict[str, Any]:
    ids = base64.b64encode(hashed.ids[:MOST_IDS].astype("<u4").tobytes()).decode()
    sender = hashed.sender and [f"{it:x}" for it in hashed.sender]
    return {"settings": hashed.settings, "sender": sender, "ids": ids}


def from_field(field: Any) -> Hashed:
    import numpy as np  # `send` reads records too, and starts without it.

    try:
        ids = np.frombuffer(base64.b64decode(field["ids"], validate=True), "<u4").astype(np.uint32)
        stated = field["sender"]
        sender = None if stated is None else MailSender._make(int(it, 16) % 2**64 for it in stated)
        return Hashed(ids, sender, str(field["settings"]))
    except (KeyError, TypeError, ValueError):
        raise BadRecordError(
            Reason.BAD_FIELD, "hashed_features is not as stream-nb writes it"
        ) from None
