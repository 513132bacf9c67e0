"""Avro in Confluent's framing, read by the schema that it was written with."""

import io
import uuid
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from stream_nb.engine.records.record import BadRecordError, Reason, Record

SchemaId: TypeAlias = int | uuid.UUID
AvroReader: TypeAlias = Callable[[io.BytesIO], Any]
Schemas: TypeAlias = Callable[[SchemaId], AvroReader]
"""Looks a schema up. It raises BadRecordError only if the registry says that there is none."""
Side: TypeAlias = Literal["key", "value"]

_FRAMING = "is not Avro in Confluent's framing"


def no_schemas(schema_id: SchemaId) -> AvroReader:
    raise NotImplementedError("only a caller that brings a registry can read Avro")


def is_framed(side: Side, record: Record, data: bytes) -> bool:
    return data.startswith(b"\0") or bool(_id_header(side, record))


def read_avro(schemas: Schemas, side: Side, record: Record, data: bytes) -> Any:
    """The schema's id comes before the data, or else in a header."""
    stream, header = io.BytesIO(data), _id_header(side, record)
    schema_id = _schema_id(io.BytesIO(header), True) if header else _schema_id(stream, False)
    if schema_id is None:
        raise BadRecordError(Reason.MALFORMED, f"the {side} {_FRAMING}")
    read = schemas(schema_id)
    try:
        datum = read(stream)
    except Exception as error:  # fastavro raises whatever damaged data happens to cause.
        problem = type(error).__name__
    else:
        if stream.tell() == len(data):
            return datum
        problem = "bytes are left over"
    detail = f"the {side} does not fit its schema {schema_id} ({problem})"
    raise BadRecordError(Reason.MALFORMED, detail)


def _id_header(side: Side, record: Record) -> bytes | None:
    return dict(record.headers).get(f"__{side}_schema_id") if record.headers else None


def _schema_id(stream: io.BytesIO, may_be_guid: bool) -> SchemaId | None:
    """A number is a Java int that is not negative."""
    version = stream.read(1)
    if version == b"\0" and len(number := stream.read(4)) == 4 and number[0] < 0x80:
        return int.from_bytes(number)
    if version == b"\1" and may_be_guid and len(guid := stream.read(16)) == 16:
        return uuid.UUID(bytes=guid)
    return None
