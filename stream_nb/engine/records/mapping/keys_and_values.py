"""A record's key and value, decoded into what paths lead through."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from stream_nb.config.other_topics import InputSettings
from stream_nb.engine.records.input_formats import read_json
from stream_nb.engine.records.mapping.avro import Schemas, is_framed, read_avro
from stream_nb.engine.records.mapping.finders import KeyReader
from stream_nb.engine.records.record import BadRecordError, Reason, Record


def value_reader(table: InputSettings, schemas: Schemas) -> Callable[[Record, bytes], Any]:
    """A value that no path leads into is not decoded, and so may be in any format."""
    if table.format in ("text", "mail") or not table.value_paths:
        return lambda record, value: value
    return partial(read_avro, schemas, "value") if table.format == "avro" else read_json


def key_reader(table: InputSettings, schemas: Schemas, has_fields: bool) -> KeyReader:
    """Unless `key_format` says otherwise, a key is Avro if it can be, or JSON if it has fields."""
    may_be_avro = table.format == "avro" and not table.key_format
    key_format = table.key_format or ("json" if has_fields else "text")

    def read_key(record: Record) -> Any:
        if not (key := record.key):
            return None
        try:
            if key_format == "avro" or (may_be_avro and is_framed("key", record, key)):
                return read_avro(schemas, "key", record, key)
            if key_format == "integer":
                return _integer(key)
            return read_json(record, key, "key") if key_format == "json" else key
        except BadRecordError as error:
            detail = f"@key cannot be read ({error.args[1]}): check key_format"
            raise BadRecordError(Reason.MALFORMED, detail) from None

    return attrgetter("key") if key_format == "text" and not may_be_avro else read_key


def _integer(key: bytes) -> int:
    """As Java's serializers of shorts, integers and longs write them."""
    if len(key) not in (2, 4, 8):
        raise BadRecordError(Reason.MALFORMED, f"no integer has {len(key)} bytes")
    return int.from_bytes(key, signed=True)
