"""Turns records into messages, by the format of each one's topic, or into dead letters."""

from collections import Counter
from collections.abc import Iterable

from stream_nb.config.settings import Settings
from stream_nb.engine.records import handoff
from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.engine.records.input_formats import InputFormat, json_fields, raw_mail_fields
from stream_nb.engine.records.mapping.avro import Schemas, no_schemas
from stream_nb.engine.records.mapping.mapper import mapped_format
from stream_nb.engine.records.message import Message, parse
from stream_nb.engine.records.record import BadRecordError, Reason, Record
from stream_nb.errors import StateError


def formats_by_topic(settings: Settings, schemas: Schemas) -> dict[str, InputFormat]:
    """Those of the topics that do not carry our own JSON."""
    formats: dict[str, InputFormat] = dict.fromkeys(settings.topics.raw_mail, raw_mail_fields)
    for topic, table in settings.input.items():
        formats[topic] = mapped_format(table, settings.classes, schemas)
    return formats


class Decoder:
    def __init__(self, settings: Settings, schemas: Schemas = no_schemas) -> None:
        """Avro needs `schemas`, whose failures pass through `decode`."""
        self._formats = formats_by_topic(settings, schemas)
        self._handoff_topic, self.mapped_topics = settings.topics.handoff, settings.input.keys()

    def decode(
        self, records: Iterable[Record], dead_letters: list[DeadLetter], counts: Counter[str]
    ) -> list[Message]:
        """A scorer's handoff holds many messages, and counts that are added to `counts`."""
        messages: list[Message] = []
        format_of, handoff_topic = self._formats.get, self._handoff_topic
        for record in records:
            try:
                if record.topic == handoff_topic and isinstance(record.value, bytes):
                    messages += handoff.unpack(record.value, counts)
                else:
                    messages.append(parse(record, format_of(record.topic, json_fields)))
            except BadRecordError as error:
                dead_letters.append(DeadLetter(record, *error.args))
            except StateError as error:
                dead_letters.append(DeadLetter(record, Reason.MALFORMED, str(error)))
        return messages
