"""The format of records that a table `[input.TOPIC]` describes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from stream_nb.config.other_topics import WHOLE_OBJECT, InputSettings
from stream_nb.config.settings import Label
from stream_nb.engine.records.input_formats import (
    InputFormat,
    check_decoded,
    json_fields,
    raw_mail_fields,
)
from stream_nb.engine.records.mapping import field_types
from stream_nb.engine.records.mapping.avro import Schemas
from stream_nb.engine.records.mapping.finders import Finder, finder
from stream_nb.engine.records.mapping.keys_and_values import key_reader, value_reader
from stream_nb.engine.records.mapping.payloads import features_finder, text_finder
from stream_nb.engine.records.record import BadRecordError, Reason, Record

_PAYLOADS = frozenset({"text", "mail", "features"})
_FEEDBACK = frozenset({"id", "label"})


def mapped_format(table: InputSettings, classes: Sequence[Label], schemas: Schemas) -> InputFormat:
    if table.paths:
        return Mapper(table, classes, schemas).fields
    return raw_mail_fields if table.format == "mail" else json_fields


class Mapper:
    def __init__(self, table: InputSettings, classes: Sequence[Label], schemas: Schemas) -> None:
        self._table = table
        self._read_value = value_reader(table, schemas)
        self._by_setting: dict[str, Finder] = {}

        def find(setting: str, path: str, kind: field_types.FieldType) -> Finder:
            found = finder(path, kind, partial(key_reader, table, schemas))
            return self._by_setting.setdefault(f'{setting} = "{path}"', found)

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
        if table.text:
            finders["text"] = text_finder(
                {it: find("text", it, field_types.TEXT) for it in table.text}
            )
        if whole := table.features.get(WHOLE_OBJECT):
            finders["features"] = find("features", whole, field_types.FEATURES)
        elif table.features:
            each = {
                name: find(f"features.{name}", path, field_types.FEATURE)
                for name, path in table.features.items()
            }
            finders["features"] = features_finder(table.features, each)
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
        is_partial = len(fields) < len(self._finders)
        if is_partial and _PAYLOADS.isdisjoint(fields) and not fields.keys() >= _FEEDBACK:
            raise self._lack(fields, value)
        return fields

    def unmatched(self, records: Sequence[Record]) -> list[str]:
        """The settings whose paths find nothing, of any type, in any record that is readable."""
        readable = []
        for record in records:
            with suppress(BadRecordError):
                value: Any = record.value
                readable.append((record, self._read_value(record, value) if value else None))
        finders = self._by_setting.items() if readable else ()
        return [name for name, find in finders if not any(_matches(find, *it) for it in readable)]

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
