"""The event or feedback that a record holds: its fields, checked, and the hashes that name it."""

import base64
import binascii
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import orjson
from xxhash import xxh3_64_intdigest

from stream_nb.columnar import TEXT_KEY
from stream_nb.config.settings import MAIN, MAX_MODEL_NAME
from stream_nb.config.settings import Label as Label
from stream_nb.engine.records.hashed_features import Hashed, from_field
from stream_nb.engine.records.input_formats import InputFormat, json_fields
from stream_nb.engine.records.mail_sender import MailSender, sender_of
from stream_nb.engine.records.record import (
    VERDICT_HEADER,
    BadRecordError,
    Reason,
    Record,
    new_tuple,
)
from stream_nb.engine.records.wrote_to import stated_keys
from stream_nb.features.message.identity import abridge, identity
from stream_nb.limits import SAFE_RECORD_BYTES

MAX_RECORD_BYTES = 64 << 20
MAX_ID_LENGTH = 1024
MAX_LABEL_LENGTH = 200
_MAX_USER_LENGTH = 320

PAYLOADS = ("text", "mail", "mail_base64", "features", "hashed_features")

_PLAIN = frozenset({int, bool, type(None)})
_CONTENT_SEED = 1  # Keeps the digest of a text apart from the key of an id that reads the same.


class Instruction(Enum):
    """What a record with no payload can say instead of a label."""

    FORGET = "forget"
    UNDO = "undo"
    """Comes only from `model undo`. The message's id is the row of the log that is taken back."""
    WROTE_TO = "wrote_to"
    """Names no event. The message's id lists the keys of those whom its user has written to."""


FORGET, UNDO, WROTE_TO = Instruction.FORGET, Instruction.UNDO, Instruction.WROTE_TO
Payload: TypeAlias = str | bytes | dict[str, Any] | Hashed
"""Text, raw mail or features."""


class Verdict(NamedTuple):
    """A prediction that another process has served. Classes go by name."""

    decided: str | None
    unsure: bool
    version: int
    log_proba: dict[str, float | None]
    """None stands for minus infinity, which JSON lacks."""
    model: str | None = None
    """None if there was no model to ask."""

    def header(self) -> bytes:
        """The name `main` goes without saying, so that a learner of release 0.1.0 can read it."""
        return orjson.dumps((*self,) if self.model not in (MAIN, None) else self[:-1])


class Message(NamedTuple):
    """A usable record: an event if it has a digest, otherwise feedback."""

    record: Record
    id: str | int
    key: int
    """The hash of the id."""
    digest: int
    """The hash of the payload, or 0 in feedback.

    That of a mail is the key of its identity, the name that it keeps from server to mail client.
    """
    payload: Payload | None
    """Absent from feedback, and from those events of a scorer that no model will learn from."""
    label: Label | Instruction | None
    verdict: Verdict | None = None
    user: str | None = None

    @property
    def is_event(self) -> bool:
        return self.digest != 0


def parse(record: Record, read_fields: InputFormat = json_fields) -> Message:
    """Read a record, or raise BadRecordError.

    >>> message = parse(Record("events", 0, 7, 0, b'{"text": "lunch?", "label": "ham"}'))
    >>> message.id, message.payload, message.label
    ('events:0:7', 'lunch?', 'ham')
    """
    fields = record.value
    if not isinstance(fields, dict):
        if fields and len(fields) > MAX_RECORD_BYTES:
            raise BadRecordError(Reason.TOO_LARGE, f"the limit is {MAX_RECORD_BYTES:,} bytes")
        fields = read_fields(record, fields or b"")
    name, label = fields.get("id"), fields.get("label")
    payload, digest = _content(fields)
    if not (0 < len(label) <= MAX_LABEL_LENGTH if type(label) is str else type(label) in _PLAIN):
        _check_number(label, "label", MAX_LABEL_LENGTH)
    if payload is None or "forget" in fields:
        if "wrote_to" in fields and payload is None and label is None and not fields.get("forget"):
            user = _user(fields.get("user"))
            keys = stated_keys(user, fields["wrote_to"])
            return Message(record, keys, 0, 0, None, WROTE_TO, None, user)
        label = _label_or_forget(fields, payload)
        if label is FORGET:
            payload, digest = None, 0
    if type(name) is str and 0 < len(name) <= MAX_ID_LENGTH:
        key = xxh3_64_intdigest(name.encode())
    else:
        name = _other_id(name, record, payload)
        key = xxh3_64_intdigest(str(name).encode())
    verdict = _verdict(record.headers) if record.headers and digest else None
    user = _user(fields["user"]) if "user" in fields else None
    return new_tuple(Message, (record, name, key, digest, payload, label, verdict, user))


def sender_in(payload: Payload | None) -> MailSender | None:
    """None unless the payload is a mail."""
    if isinstance(payload, bytes):
        return sender_of(payload)
    return payload.sender if isinstance(payload, Hashed) else None


def encode(event: Mapping[str, Any]) -> bytes:
    """Write an event or feedback as JSON. Mail given as bytes is abridged if it would not fit.

    >>> encode({"id": 1, "mail": b"Subject: caf\\xe9"})
    b'{"id":1,"mail_base64":"U3ViamVjdDogY2Fm6Q=="}'
    """
    whole = event.get("mail")
    if not isinstance(whole, bytes):
        return orjson.dumps(event)
    fields = {name: value for name, value in event.items() if name != "mail"}
    mail = abridge(whole)
    try:
        readable = orjson.dumps({**fields, "mail": mail.decode()})
        if len(readable) <= SAFE_RECORD_BYTES:
            return readable
    except UnicodeDecodeError:
        pass
    return orjson.dumps({**fields, "mail_base64": base64.b64encode(mail).decode()})


def _content(fields: dict[str, Any]) -> tuple[Payload | None, int]:
    """The payload and its digest."""
    text, features = fields.get("text"), fields.get("features")
    mail, encoded = fields.get("mail"), fields.get("mail_base64")
    missing = (text is None) + (features is None) + (mail is None) + (encoded is None)
    if type(features) is dict and TEXT_KEY in features:
        raise BadRecordError(Reason.BAD_FIELD, f"no feature may be named {TEXT_KEY!r}: rename it")
    if "hashed_features" in fields:  # Any `mail` beside it is only there to be read by people.
        hashed = from_field(fields["hashed_features"])
        if type(features) is not dict:
            name = _stated_identity(fields)
            return hashed, xxh3_64_intdigest(name.encode() if name else hashed.ids.tobytes())
        text, features, missing = None, {**features, TEXT_KEY: hashed.ids.tolist()}, 3
    if missing == 4:
        return None, 0
    if missing == 2 and type(text) is str and type(features) is dict:
        text, features = None, {**features, TEXT_KEY: text}
    elif missing < 3:
        raise BadRecordError(
            Reason.BAD_FIELD,
            f"an event has only one of {', '.join(PAYLOADS)}, or a text with an object of features",
        )
    if type(text) is str:
        return text, xxh3_64_intdigest(text.encode(), _CONTENT_SEED)
    if type(features) is dict:
        try:
            canonical = orjson.dumps(features, str, orjson.OPT_SORT_KEYS)
        except TypeError as error:
            raise BadRecordError(Reason.BAD_EXAMPLE, f"features are not flat: {error}") from None
        return features, xxh3_64_intdigest(canonical, _CONTENT_SEED)
    raw = mail_bytes(mail, encoded)
    return raw, xxh3_64_intdigest((_stated_identity(fields) or identity(raw)).encode())


def _stated_identity(fields: dict[str, Any]) -> str:
    """That of the whole mail, where a record holds less."""
    if not isinstance(name := fields.get("mail_identity", ""), str):
        raise BadRecordError(Reason.BAD_FIELD, "mail_identity must be a string")
    return name


def mail_bytes(mail: object, encoded: object) -> bytes:
    if isinstance(mail, bytes):
        return mail
    if isinstance(mail, str):
        return mail.encode()
    if not isinstance(encoded, str):
        raise BadRecordError(
            Reason.BAD_FIELD, "text, mail and mail_base64 must be strings, and features an object"
        )
    try:
        return binascii.a2b_base64(encoded.replace("\n", "").replace("\r", ""), strict_mode=True)
    except ValueError as error:
        raise BadRecordError(Reason.BAD_FIELD, f"mail_base64 is not base64: {error}") from None


def _label_or_forget(fields: dict[str, Any], payload: Payload | None) -> Label | Instruction | None:
    """The label of a record that may be feedback, or FORGET."""
    label: Label | None = fields.get("label")
    forget = fields.get("forget")
    if forget is not None and (not isinstance(forget, bool) or (forget and label is not None)):
        raise BadRecordError(Reason.BAD_FIELD, "forget is true or false, and excludes a label")
    if payload is None and label is None and not forget:
        raise BadRecordError(Reason.BAD_FIELD, "the record has no payload, label or forget")
    return FORGET if forget else label


def _user(stated: object) -> str | None:
    """Anything but a string or an integer is ignored, and a very long name is cut."""
    return str(stated)[:_MAX_USER_LENGTH] or None if type(stated) in (str, int) else None


def _other_id(name: Any, record: Record, payload: Payload | None) -> str | int:
    if name is None and payload is None:
        raise BadRecordError(Reason.BAD_FIELD, "feedback needs the id of its event")
    if name is None:
        return f"{record.topic}:{record.partition}:{record.offset}"
    return _check_number(name, "id", MAX_ID_LENGTH)


def _check_number(value: object, field: str, length: int) -> int:
    if isinstance(value, int) and (field == "label" or not isinstance(value, bool)):
        return value
    others = "an integer or a boolean" if field == "label" else "or an integer"
    raise BadRecordError(
        Reason.BAD_FIELD, f"{field} must be a string of 1 to {length} characters, {others}"
    )


def _verdict(headers: Sequence[tuple[str, bytes | None]]) -> Verdict | None:
    stated = dict(headers).get(VERDICT_HEADER)
    if stated is None:
        return None
    try:
        decided, unsure, version, log_proba, *named = orjson.loads(stated)
        logs = {n: None if it is None or it < -1e30 else min(it, 0) for n, it in log_proba.items()}
        name = None if decided is None else str(decided)
        model = str(named[0])[:MAX_MODEL_NAME] if named else MAIN if logs else None
        return Verdict(name, bool(unsure), int(version) % 2**63, logs, model)
    except (ValueError, TypeError, AttributeError):
        raise BadRecordError(Reason.BAD_FIELD, f"header {VERDICT_HEADER} is malformed") from None
