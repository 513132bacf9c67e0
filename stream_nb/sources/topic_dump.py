"""Lines that were dumped from a topic, read by that topic's `[input]` table.

A line is a record's value, or else the whole record as `kcat -J` writes it.
"""

import logging
import re
from typing import Any

import orjson

from stream_nb.config.field_paths import parse_paths
from stream_nb.config.other_topics import InputSettings
from stream_nb.config.settings import Settings
from stream_nb.engine.records.decoder import formats_by_topic
from stream_nb.engine.records.input_formats import json_fields
from stream_nb.engine.records.mapping.avro import no_schemas
from stream_nb.engine.records.record import BadRecordError, Record
from stream_nb.errors import UserError

log = logging.getLogger(__name__)

PROBLEM = "stream-nb.problem"
"""The only field of a line that cannot be mapped. The engine rejects it, and this says why."""

_ENVELOPE = frozenset({"topic", "partition", "offset", "key", "payload"})
_AVRO_TYPE = re.compile(r"boolean|int|long|float|double|bytes|string|array|map|(\w+\.)*[A-Z]\w*")


class TopicDump:
    def __init__(self, settings: Settings, topic: str) -> None:
        if topic not in settings.input:
            known = f"name one of {', '.join(settings.input)}" if settings.input else "add one"
            raise UserError(f"the settings have no table [input.{topic}]: {known}, with --config")
        tables = {name: _as_dumped(table) for name, table in settings.input.items()}
        self._formats = dict.fromkeys(settings.topics.inputs, json_fields) | formats_by_topic(
            settings.model_copy(update={"input": tables}), no_schemas
        )
        self._avro_keys = {
            name: {step for path in table.paths for it in parse_paths(path) for step in it.steps}
            for name, table in settings.input.items()
            if table.format == "avro"
        }
        self._bare = Record(topic, 0, 0, 0, None)
        self._partition: object = None
        self._time, self._has_warned = 0.0, False

    def fields(self, line: bytes, parsed: dict[str, Any]) -> dict[str, Any]:
        """Our own fields for a line. One that names another input topic is read as that one is."""
        record, value, time = self._bare, line, parsed.get("time")
        if "payload" in parsed and parsed.keys() >= _ENVELOPE:
            topic = parsed["topic"] if str(parsed["topic"]) in self._formats else record.topic
            record = Record(topic, 0, 0, 0, None, _headers(parsed), _as_bytes(parsed["key"]))
            value = _as_bytes(parsed["payload"]) or b""
            time = parsed["ts"] / 1000 if type(parsed.get("ts")) is int else None
            self._check_order((parsed["topic"], parsed["partition"]), time or 0)
        try:
            if keys := self._avro_keys.get(record.topic):
                value = value and orjson.dumps(_without_unions(json_fields(record, value), keys))
            fields = self._formats[record.topic](record, value)
        except BadRecordError as error:
            return {PROBLEM: error.args[1]}
        except (RecursionError, orjson.JSONEncodeError):
            return {PROBLEM: "the value is nested too deeply"}
        return fields if time is None else fields | {"time": time}

    def _check_order(self, partition: object, time: float) -> None:
        """A consumer reads one partition after another, and the service all in time order."""
        if partition != self._partition and time < self._time and not self._has_warned:
            log.warning(
                "The dump is not in the order of time, so the results are not those of the "
                "service: sort it, as with jq -sc 'sort_by(.ts)[]'"
            )
            self._has_warned = True
        self._partition, self._time = partition, time


def _as_dumped(table: InputSettings) -> InputSettings:
    """Whatever dumped the topic has decoded its Avro and its integers."""
    value_format = "json" if table.format == "avro" else table.format
    key_format = "json" if table.key_format == "json" else None
    return table.model_copy(update={"format": value_format, "key_format": key_format})


def _as_bytes(value: object) -> bytes | None:
    if value is None:
        return None
    return value.encode() if isinstance(value, str) else orjson.dumps(value)


def _headers(envelope: dict[str, Any]) -> list[tuple[str, bytes | None]]:
    """kcat lists names and values in turn, and some of its releases write an object."""
    stated = envelope.get("headers")
    if isinstance(stated, list):
        stated = dict(zip(map(str, stated[::2]), stated[1::2], strict=False))
    return [(name, _as_bytes(it)) for name, it in stated.items()] if type(stated) is dict else []


def _without_unions(value: Any, keys: set[str | None]) -> Any:
    """Avro's JSON wraps the value of a union in the name of its type. `keys` are those of paths.

    >>> _without_unions({"note": {"shop.Note": {"body": {"string": "hi"}}}}, {"note", "body"})
    {'note': {'body': 'hi'}}
    """
    if type(value) is list:
        return [_without_unions(item, keys) for item in value]
    if type(value) is not dict:
        return value
    if len(value) == 1 and (name := next(iter(value))) not in keys and _AVRO_TYPE.fullmatch(name):
        return _without_unions(value[name], keys)
    return {name: _without_unions(inner, keys) for name, inner in value.items()}
