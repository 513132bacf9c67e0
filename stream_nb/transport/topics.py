"""Missing topics made with the right settings, and those that exist checked."""

import logging
import math
import time
from collections.abc import Collection
from contextlib import suppress

from stream_nb.config.settings import Settings, TopicSettings
from stream_nb.errors import UserError
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.transport.failures import RefusalError, TransportError
from stream_nb.transport.port import MAX_WRITE_BYTES, Admin, Partition, Topic
from stream_nb.transport.topic_creation import DEFAULT_REPLICAS, TopicSpec, create_topic

log = logging.getLogger(__name__)

_KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_APPEAR_SECONDS = 10
_BATCH_OVERHEAD = 2048
_SEGMENT_BYTES = 64 << 20
_DAY_MS = 86_400_000


def ensure_topics(admin: Admin, settings: Settings, names: Collection[str]) -> None:
    topics = settings.topics
    missing = set(names) - admin.topics(names).keys()
    if not missing:
        return
    for name in sorted(missing):
        require_creatable(settings, name)
    if not topics.replication_factor and admin.brokers() < DEFAULT_REPLICAS:
        _await_brokers(admin, settings.name)
    for name in sorted(missing):
        create_topic(admin, topic_spec(name, settings), topics.replication_factor)
    deadline = time.monotonic() + _APPEAR_SECONDS
    while not _are_served(admin, missing):
        if time.monotonic() > deadline:
            raise TransportError(f"topic {min(missing)} was created but does not appear")
        time.sleep(0.05)


def require_creatable(settings: Settings, name: str) -> None:
    if name in settings.input and not settings.data_dir:
        raise UserError(
            f"there is no topic {name}, and one with an [input] table is never created: "
            "check its name, or have its owner create it"
        )
    if not settings.topics.manage:
        raise UserError(f"there is no topic {name}: create it, or set topics.manage")


def prepare_service(admin: Admin, settings: Settings) -> None:
    ensure_topics(admin, settings, settings.topics.everything)
    if not settings.data_dir:  # The learner itself deletes old records there.
        check_existing(admin, settings, settings.topics.everything)


def check_existing(admin: Admin, settings: Settings, names: Collection[str]) -> None:
    """Refuse a journal that Kafka would delete, and warn of short retentions and few replicas."""
    topics = settings.topics
    if topics.journal in names:
        _check_journal(admin, topics)
    for name in dict.fromkeys([*topics.events, *topics.labels]):
        # A label is read once, so a topic that can hold no events need not be kept.
        if name in names and (name not in settings.input or settings.input[name].has_events):
            _check_retention(admin, name, _ledger_ms(settings))
    wanted = topics.replication_factor or min(DEFAULT_REPLICAS, admin.brokers())
    for name, topic in admin.topics(names).items():
        if topic.replicas < wanted:
            remedy = "add more with kafka-reassign-partitions.sh, or set topics.replication_factor"
            log.warning("Topic %s has %d of %d replicas: %s", name, topic.replicas, wanted, remedy)


def json_topic(settings: Settings) -> str:
    """The first input topic that takes our own JSON, to which `send` and the front ends write."""
    topics = settings.topics
    for name in (*topics.events, *topics.labels):
        if name not in topics.raw_mail and name not in settings.input:
            return name
    raise UserError(
        "every input topic has an [input] table or is in topics.raw_mail, and those are never "
        f"written to: add one such as {settings.name}.own to topics.events, and restart the service"
    )


def record_limit(admin: Admin, topics: TopicSettings, topic: str) -> int:
    """The size of the largest value that a topic takes."""
    config = admin.config(topic) if topics.manage else {}
    stated = int(config.get("max.message.bytes", SAFE_RECORD_BYTES))
    return min(stated, MAX_WRITE_BYTES) - _BATCH_OVERHEAD


def all_partitions(topics: dict[str, Topic]) -> list[Partition]:
    return [(name, number) for name, topic in topics.items() for number in range(topic.partitions)]


def _are_served(admin: Admin, names: Collection[str]) -> bool:
    """Whether the topics have leaders. A batch sent earlier is retried, and may be overtaken."""
    found = admin.topics(names)
    try:
        return len(found) == len(names) and bool(admin.offsets(all_partitions(found), "last"))
    except TransportError:
        return False


def _await_brokers(admin: Admin, group: str) -> None:
    """A new cluster serves no group until it has the brokers to replicate its own topics."""
    deadline = time.monotonic() + _APPEAR_SECONDS
    while True:
        try:
            with suppress(RefusalError):  # `send` needs no right to the group.
                admin.members(group)
            return
        except TransportError as error:
            if time.monotonic() > deadline:
                remedy = "start the other brokers, or lower offsets.topic.replication.factor"
                raise TransportError(f"{error}, for group {group}: {remedy}") from None
            time.sleep(0.1)


def topic_spec(name: str, settings: Settings) -> TopicSpec:
    topics = settings.topics
    if name == topics.journal:
        # Small segments let deleted records leave the disk. Only `retention.ms` must be set:
        # the other two are Kafka's defaults, and are checked once the topic exists.
        optional = {**_KEEP_FOR_EVER, "segment.bytes": str(_SEGMENT_BYTES)}
        return TopicSpec(name, 1, {"retention.ms": optional.pop("retention.ms")}, optional)
    if name == topics.dead_letters:  # A dead letter is larger than the record that it holds.
        return TopicSpec(name, 1, {}, {"max.message.bytes": str(MAX_WRITE_BYTES)})
    if name in (*topics.events, *topics.labels):  # Either kind may carry events.
        return TopicSpec(name, topics.partitions, {}, {"retention.ms": str(_ledger_ms(settings))})
    return TopicSpec(name, 1 if name == topics.handoff else topics.partitions, {}, {})


def _ledger_ms(settings: Settings) -> int:
    """How long an event can get feedback, as a retention: -1 is for ever."""
    milliseconds = settings.feedback.ledger_days * _DAY_MS
    return math.ceil(milliseconds) if milliseconds < 2**63 else -1


def _check_journal(admin: Admin, topics: TopicSettings) -> None:
    wanted = ",".join(map("=".join, _KEEP_FOR_EVER.items()))
    name = topics.journal
    config = admin.config(name) if topics.manage else _visible_config(admin, name, wanted)
    for key, value in _KEEP_FOR_EVER.items():
        if config.get(key, value) != value:
            raise UserError(
                f"topic {name} has {key}={config[key]}, under which Kafka would delete "
                f"the model: set {wanted} on it with kafka-configs.sh --alter"
            )


def _check_retention(admin: Admin, name: str, ledger_ms: int) -> None:
    wanted = f"retention.ms={ledger_ms},retention.bytes=-1"
    config = _visible_config(admin, name, wanted)
    policy = config.get("cleanup.policy") or "delete"
    if "compact" in policy and int(config.get("min.compaction.lag.ms") or 0) < ledger_ms:
        log.warning(
            "Topic %s is compacted, so an event may be gone, and its label not learned, once "
            "another record has its key: set min.compaction.lag.ms=%d on it",
            *(name, ledger_ms),
        )
    for key, least in {"retention.ms": ledger_ms, "retention.bytes": -1}.items():
        limit = int(config.get(key) or -1)
        if "delete" in policy and limit >= 0 and (least < 0 or limit < least):
            log.warning(
                "Topic %s has %s=%d, so an event may be gone, and its label not learned, before "
                "feedback.ledger_days have passed: set %s on it with kafka-configs.sh --alter",
                *(name, key, limit, wanted),
            )


def _visible_config(admin: Admin, name: str, wanted: str) -> dict[str, str]:
    """A broker may refuse to show settings, or hang up on the request, as the demo's does."""
    with suppress(RefusalError, TransportError):
        return admin.config(name)
    admin.topics([name])  # Raises if it is Kafka that is away.
    try:
        return admin.config(name)
    except (RefusalError, TransportError) as error:
        cause = error.cause if isinstance(error, RefusalError) else error
        remedy = f"grant DescribeConfigs on it, or make sure that it has {wanted}"
        log.warning("Cannot check the retention of %s (%s): %s", name, cause, remedy)
        return {}
