"""The last records of an input topic, read as the service would read them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from stream_nb.columnar import TEXT_KEY
from stream_nb.config.settings import Settings
from stream_nb.engine.admission import admit
from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.engine import Engine
from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.mapping.avro import Schemas
from stream_nb.engine.records.mapping.mapper import Mapper
from stream_nb.engine.records.message import Instruction, Message, Payload
from stream_nb.engine.records.record import Reason, Record
from stream_nb.engine.text_with_fields import features_of
from stream_nb.runtime.preflight.findings import FAILED, OK, SAMPLE, WARNING, Notes
from stream_nb.sources.tables.columns import holds_numbers
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.event_store import TopicEventStore
from stream_nb.transport.topics import all_partitions

_PARTITIONS = 8
_RECORDS_EACH = 50
_SHOWN_LENGTH = 60
_SHOWN_FEATURES = 12


def check_records(
    cluster: Cluster, engine: Engine, schemas: Schemas, topic: str, shown: int
) -> Notes:
    settings = engine.settings
    records = _last_records(cluster, settings, topic, max(_RECORDS_EACH, 2 * shown))
    if not records:
        is_mapped = topic in settings.input
        yield (WARNING, "it is empty, so no path was tried") if is_mapped else (OK, "it is empty")
        return
    decoder = Decoder(settings, schemas)
    validator = LabelValidator(engine.predictor.decider.classes, settings.classes)
    readings = [_read(record, decoder, engine, validator) for record in records]
    kinds = Counter(map(_kind, readings))
    letters = [reading for reading in readings if isinstance(reading, DeadLetter)]
    level = FAILED if len(letters) == len(readings) else WARNING if letters else OK
    counted = ", ".join(f"{kind}: {count}" for kind, count in kinds.items())
    cause = f"; the last dead letter says: {letters[-1].detail}" if letters else ""
    yield level, f"read the last {len(records)} ({counted}){cause}"
    messages = [reading for reading in readings if isinstance(reading, Message)]
    yield from _passed_over(engine, [message.payload for message in messages])
    if (table := settings.input.get(topic)) and table.paths:
        mapper = Mapper(table, settings.classes, schemas)
        for path in mapper.unmatched(records):
            yield WARNING, f"{path} matches nothing in any of them: check the path"
        yield from _likely_mistakes(messages, settings, topic)
    for reading in readings[max(len(readings) - shown, 0) :]:
        record = reading.record
        yield SAMPLE, f"{record.partition}:{record.offset} {_describe(reading)}"


def _last_records(cluster: Cluster, settings: Settings, topic: str, count: int) -> list[Record]:
    """Up to `count` from each of the fullest partitions, oldest first."""
    partitions = all_partitions(cluster.admin.topics([topic]))
    firsts, ends = (cluster.admin.offsets(partitions, edge) for edge in ("first", "stable"))
    fullest = sorted(partitions, key=lambda at: firsts[at] - ends[at])[:_PARTITIONS]
    positions = [(*at, n) for at in fullest for n in range(firsts[at], ends[at])[-count:]]
    store = TopicEventStore(cluster, f"{settings.name}.check", settings.kafka.timeout_seconds)
    return sorted(store(positions), key=lambda record: record.timestamp) if positions else []


def _read(
    record: Record, decoder: Decoder, engine: Engine, validator: LabelValidator
) -> Message | DeadLetter:
    letters: list[DeadLetter] = []
    messages = decoder.decode([record], letters, Counter())
    for usable in admit(messages, engine.models.classifiers, validator, letters):
        if usable and (problem := validator.admit(usable[0].label)):
            letters.append(DeadLetter(record, Reason.BAD_LABEL, problem))
    return letters[0] if letters else messages[0]


def _passed_over(engine: Engine, payloads: Sequence[Payload | None]) -> Notes:
    """What the serving model takes and a challenger does not, which gives no dead letter."""
    for name, executor in engine.executors.items():
        if refused := executor.predictor.classifier.validate(payloads, [None] * len(payloads)):
            cause = refused[max(refused)]
            yield WARNING, f"{name} would give no prediction for {len(refused)} of them: {cause}"


def _likely_mistakes(messages: Sequence[Message], settings: Settings, topic: str) -> Notes:
    """What gives no dead letter now, but a poor model or labels that find no event."""
    table, params = settings.input[topic], settings.model.params
    if table.has_events and not (table.id or table.label):
        yield WARNING, "no id is mapped, so labels cannot name these events: map one, such as @key"
    if any(_has_integer_key(message) for message in messages):
        yield WARNING, 'the keys are not text: if they are numbers, set key_format = "integer"'
    strings = defaultdict(list)
    for message in messages:
        for name, value in message.payload.items() if isinstance(message.payload, dict) else ():
            if isinstance(value, str):
                strings[name].append(value)
    settled = {TEXT_KEY, *params.get("numeric", ()), *params.get("categorical", ())}
    for name in strings.keys() - settled:
        if holds_numbers(strings[name]):
            remedy = "list it in model.params.numeric, or in .categorical if that is meant"
            yield WARNING, f"feature {name} has numbers in quotes, which are categories: {remedy}"


def _has_integer_key(message: Message) -> bool:
    key = message.record.key or b""
    return len(key) in (4, 8) and message.id == key.hex()


def _kind(reading: Message | DeadLetter) -> str:
    if isinstance(reading, DeadLetter):
        return "dead letters"
    if not reading.is_event:
        return "feedback"
    return "events" if reading.label is None else "labeled events"


def _describe(reading: Message | DeadLetter) -> str:
    if isinstance(reading, DeadLetter):
        return f"dead letter, {reading.reason.value}: {reading.detail}"
    payload, label = reading.payload, reading.label
    fields: dict[str, Any] = {"id": reading.id, "label": label, "user": reading.user}
    if isinstance(label, Instruction):
        fields |= {"label": None, label.value: True}
    if isinstance(payload, dict):
        fields |= {"text": payload.get(TEXT_KEY), "features": features_of(payload)}
    else:
        fields["mail" if isinstance(payload, bytes) else "text"] = payload
    stated = " ".join(f"{name}={_short(it)}" for name, it in fields.items() if it is not None)
    return f"{'event' if reading.is_event else 'feedback'} {stated}"


def _short(value: Any) -> str:
    if isinstance(value, dict):
        shown = [
            f"{name[:_SHOWN_LENGTH]}: {_short(it)}"
            for name, it in [*value.items()][:_SHOWN_FEATURES]
        ]
        return "{" + ", ".join(shown + ["..."] * (len(value) > _SHOWN_FEATURES)) + "}"
    if isinstance(value, str | bytes) and len(value) > _SHOWN_LENGTH:
        return f"{value[:_SHOWN_LENGTH]!r}..."
    return repr(value)
