"""The formats that a topic can carry. Each finds the fields of an event or feedback in a record."""

from collections.abc import Callable
from typing import Any, TypeAlias

import orjson

from stream_nb.engine.records.record import UNDECODABLE_HEADER, BadRecordError, Reason, Record

InputFormat: TypeAlias = Callable[[Record, bytes], dict[str, Any]]
"""Takes a record and its value, which is empty if it has none. May raise BadRecordError."""


def json_fields(record: Record, value: bytes) -> dict[str, Any]:
    if not value:
        check_decoded(record)
        raise BadRecordError(Reason.MALFORMED, "the record has no value")
    try:
        fields = orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise _not_json("value", value, error) from None
    if not isinstance(fields, dict):
        raise BadRecordError(Reason.MALFORMED, "the value is JSON, but not an object")
    return fields


def read_json(record: Record, data: bytes, side: str = "value") -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise _not_json(side, data, error) from None


def _not_json(side: str, data: bytes, error: Exception) -> BadRecordError:
    cause = 'it begins with a zero byte, as format = "avro" does' if data[0] == 0 else error
    return BadRecordError(Reason.MALFORMED, f"the {side} is not JSON: {cause}")


def raw_mail_fields(record: Record, value: bytes) -> dict[str, Any]:
    """The value is an RFC 822 message, and the other fields are the record's headers."""
    check_decoded(record)
    fields: dict[str, Any] = {"mail": value or None}
    for name, stated in record.headers or ():
        if stated and name in ("id", "label", "forget", "user"):
            try:
                fields[name] = stated == b"true" if name == "forget" else stated.decode()
            except UnicodeDecodeError:
                raise BadRecordError(Reason.BAD_FIELD, f"header {name} is not UTF-8") from None
    return fields


def check_decoded(record: Record) -> None:
    if problem := dict(record.headers or ()).get(UNDECODABLE_HEADER):
        detail = f"the Kafka client cannot decode it: {problem.decode(errors='replace')}"
        raise BadRecordError(Reason.MALFORMED, detail)
