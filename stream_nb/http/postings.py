"""A request's body, read as records. One bad record refuses them all."""

import re
import uuid
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson

from stream_nb.engine.records.message import FORGET, PAYLOADS, Message, parse
from stream_nb.engine.records.record import BadRecordError, Record
from stream_nb.features.message.identity import abridge, identity
from stream_nb.http.problems import ProblemError
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.serving.refusals import ErrorCode

MAX_RECORDS = 1000
MAX_VALUES = 1_000_000
"""A value takes a few bytes as JSON, and up to a hundred once it is parsed."""

_CONTENT = ("text", "features")
_FIELD_NAME = re.compile(rf"\b(?:id|label|forget|{'|'.join(PAYLOADS)})\b")


class Posting(NamedTuple):
    messages: list[Message]
    is_list: bool

    def problem(
        self, place: int, sentence: str, field: str, code: ErrorCode = ErrorCode.MALFORMED
    ) -> ProblemError:
        return ProblemError(code, sentence, field, place if self.is_list else None)

    def answer(self, results: Sequence[Any]) -> Any:
        """A list for a list, and one result for one record."""
        return results if self.is_list else results[0]


def read_posting(body: bytes, lack: Callable[[dict[str, Any]], tuple[str, str] | None]) -> Posting:
    """`lack` says what a record lacks for this path, if anything, and names the field."""
    stated = _json(body)
    posting = Posting([], isinstance(stated, list))
    records = stated if posting.is_list else [stated]
    if len(records) > MAX_RECORDS:
        raise ProblemError(ErrorCode.TOO_LARGE, f"a list has at most {MAX_RECORDS:,} records")
    for place, fields in enumerate(records):
        if not isinstance(fields, dict):
            sentence = 'a record is an object, such as {"text": "lunch?"}'
            raise ProblemError(
                ErrorCode.MALFORMED, sentence, None, place if posting.is_list else None
            )
        if lacking := lack(fields):
            raise posting.problem(place, *lacking)
        try:
            posting.messages.append(_message(fields))
        except BadRecordError as error:
            sentence = error.args[1]
            raise posting.problem(place, sentence, _field_at_fault(sentence, fields)) from None
        if len(body) > SAFE_RECORD_BYTES // 8 and _is_too_large(posting.messages[-1]):
            sentence = f"a record that is no mail has at most {SAFE_RECORD_BYTES:,} bytes"
            raise posting.problem(place, sentence, payload_field(fields), ErrorCode.TOO_LARGE)
    return posting


def payload_field(fields: Any) -> str:
    """The name of a record's payload, or "" if it has none."""
    return next((name for name in reversed(PAYLOADS) if fields.get(name) is not None), "")


def fields_to_publish(message: Message) -> dict[str, Any]:
    """What the service reads of a record. Other fields are not stored."""
    fields: Any = message.record.value
    named = {"id": message.id, "user": message.user}
    if message.label is FORGET:
        return {**named, "forget": True}
    if isinstance(message.payload, bytes):
        mail = {"mail": message.payload, "mail_identity": fields.get("mail_identity")}
        return {**named, **mail, "label": message.label}
    content = {name: fields.get(name) for name in (*_CONTENT, "hashed_features")}
    return {**named, **content, "label": message.label}


def _json(body: bytes) -> Any:
    if len(body) > MAX_VALUES and sum(map(body.count, (b",", b"[", b"{"))) > MAX_VALUES:
        sentence = f"a body has at most {MAX_VALUES:,} commas and opening brackets"
        raise ProblemError(ErrorCode.TOO_LARGE, sentence)
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        sentence = f"the body is not one record or one list in JSON: {error}"
        raise ProblemError(ErrorCode.MALFORMED, sentence) from None


def _message(fields: dict[str, Any]) -> Message:
    """An event without an id is given one, by which the client can send feedback."""
    # Only the learner needs a mail's digest, and a stated identity spares the work of making it.
    fields = fields | {"mail_identity": "-"}
    message = parse(Record("", 0, 0, 0, fields))
    del fields["mail_identity"]
    if isinstance(message.payload, bytes):
        message = message._replace(payload=abridge(message.payload))
    if fields.get("id") is not None:
        return message
    if not isinstance(message.payload, bytes):
        return message._replace(id=uuid.uuid4().hex)
    fields["mail_identity"] = identity(message.payload)
    return message._replace(id=fields["mail_identity"])


def _is_too_large(message: Message) -> bool:
    if isinstance(message.payload, bytes):
        return False
    return len(orjson.dumps(fields_to_publish(message))) > SAFE_RECORD_BYTES


def _field_at_fault(sentence: str, fields: dict[str, Any]) -> str:
    """Of the fields that a complaint names, the first that the record has."""
    named = _FIELD_NAME.findall(sentence)
    return next(
        (name for name in named if name in fields), named[0] if named else payload_field(fields)
    )
