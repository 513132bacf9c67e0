"""The format of records that a table `[input.TOPIC]` describes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from stream_nb.config.other_topics import WHOLE_OBJECT, InputSettings
from stream_nb.config.settings import Label
from stream_nb.engine.records.input_formats import (
    InputFormat,
    check_decoded,
    json_fields,
    raw_mail_fields,
    read_json,
)
from stream_nb.engine.records.mapping import field_types
from stream_nb.engine.records.mapping.avro import Schemas, is_framed, read_avro
from stream_nb.engine.records.mapping.finders import Finder, Items, KeyReader, finder
from stream_nb.engine.records.record import BadRecordError, Reason, Record

_ValueReader: TypeAlias = Callable[[Record, bytes], Any]
_PAYLOADS = frozenset({"text", "mail", "features"})


def mapped_format(table: InputSettings, classes: Sequence[Label], schemas: Schemas) -> InputFormat:
    if table.paths:
        return Mapper(table, classes, schemas).fields
    return raw_mail_fields if table.format == "mail" else json_fields


class Mapper:
    def __init__(self, table: InputSettings, classes: Sequence[Label], schemas: Schemas) -> None:
        self._table, read_key = table, _key_reader(table, schemas)
        self._read_value = _value_reader(table, schemas)
        self._by_setting: dict[str, Finder] = {}

        def find(setting: str, path: str, kind: field_types.FieldType) -> Finder:
            takes_many = kind in (field_types.TEXT, field_types.FEATURE)
            self._by_setting[f'{setting} = "{path}"'] = found = finder(
                path, kind, read_key, takes_many
            )
            return found

        single = {
            "id": field_types.ID,
            "mail": field_types.MAIL,
            "label": field_types.label_type(classes),
            "user": field_types.USER,
        }
        finders = {
            name: find(name, path, kind)
            for name, kind in single.items()
            if (path := getattr(table, name))
        }
        if texts := [find("text", path, field_types.TEXT) for path in table.text]:
            is_one = len(texts) == 1 and "*" not in table.text[0]
            finders["text"] = texts[0] if is_one else partial(_joined, texts)
        if whole := table.features.get(WHOLE_OBJECT):
            finders["features"] = find("features", whole, field_types.FEATURES)
        elif table.features:
            each = {
                name: find(f"features.{name}", path, field_types.FEATURE)
                for name, path in table.features.items()
            }
            finders["features"] = partial(_features, each)
        self._finders = list(finders.items())
        # A record with no value can be feedback by its key and headers, but never an event.
        self._tombstone_finders = [it for it in self._finders if it[0] not in _PAYLOADS]

    def fields(self, record: Record, value: bytes) -> dict[str, Any]:
        """What is missing is left out. Raises BadRecordError if that leaves too little."""
        if record.headers:
            check_decoded(record)
        decoded, fields = self._read_value(record, value) if value else None, {}
        for name, find in self._finders if value else self._tombstone_finders:
            if (found := find(record, decoded)) is not None:
                fields[name] = found
        if _PAYLOADS.isdisjoint(fields) and not ("label" in fields and "id" in fields):
            raise self._lack(fields, value)
        return fields

    def unmatched(self, records: Sequence[Record]) -> list[str]:
        """The settings whose paths find nothing, of any type, in any record that is readable."""
        values = []
        for record in records:
            with suppress(BadRecordError):
                data = record.value
                values.append(
                    (
                        record,
                        self._read_value(record, data)
                        if data and isinstance(data, bytes)
                        else None,
                    )
                )
        return [
            name
            for name, find in self._by_setting.items()
            if values and not any(_matches(find, *it) for it in values)
        ]

    def _lack(self, fields: Mapping[str, Any], value: bytes) -> BadRecordError:
        table = self._table
        if table.payload_paths and not ("label" in fields and table.id):
            lack = f"no payload at {', '.join(table.payload_paths)}"
        else:
            name = "id" if "label" in fields else "label"
            lack = f"no {name} at {getattr(table, name)}"
        if value:
            return BadRecordError(Reason.BAD_FIELD, f"the record has {lack}")
        return BadRecordError(Reason.MALFORMED, f"the record has no value, and so {lack}")


def _matches(find: Finder, record: Record, value: Any) -> bool:
    with suppress(BadRecordError):
        return find(record, value) is not None
    return True


def _joined(finders: Sequence[Finder], record: Record, value: Any) -> str | None:
    texts = []
    for find in finders:
        if (found := find(record, value)) is not None:
            texts.append(found if type(found) is str else "\n".join(found))
    return "\n".join(texts) if texts else None


def _features(finders: Mapping[str, Finder], record: Record, value: Any) -> dict[str, Any] | None:
    """Each item of a list is a feature of its own, such as `tags=urgent`."""
    features: dict[str, Any] = {}
    for name, find in finders.items():
        if type(found := find(record, value)) is Items:
            features |= {f"{name}={item}": True for item in found}
        elif found is not None:
            features[name] = found
    return features or None


def _value_reader(table: InputSettings, schemas: Schemas) -> _ValueReader:
    """A value that no path leads into is not decoded, and so may be in any format."""
    if table.format in ("text", "mail") or not table.value_paths:
        return lambda record, value: value
    return partial(read_avro, schemas, "value") if table.format == "avro" else read_json


def _key_reader(table: InputSettings, schemas: Schemas) -> KeyReader:
    stated, may_be_avro = table.key_format, table.format == "avro" and not table.key_format

    def read_key(record: Record, has_fields: bool) -> Any:
        key = record.key
        if not key or not (stated or may_be_avro or has_fields):
            return key
        try:
            if stated == "avro" or (may_be_avro and is_framed("key", record, key)):
                return read_avro(schemas, "key", record, key)
            if stated == "integer":
                return _integer(key)
            return read_json(record, key, "key") if stated == "json" or has_fields else key
        except BadRecordError as error:
            detail = f"@key cannot be read ({error.args[1]}): check key_format"
            raise BadRecordError(Reason.MALFORMED, detail) from None

    return read_key


def _integer(key: bytes) -> int:
    """As Java's serializers of shorts, integers and longs write them."""
    if len(key) not in (2, 4, 8):
        raise BadRecordError(Reason.MALFORMED, f"no integer has {len(key)} bytes")
    return int.from_bytes(key, signed=True)
