"""The broker's release and limits, the ACLs, and the topics."""

from collections.abc import Collection
from contextlib import suppress

from stream_nb.config.settings import Settings
from stream_nb.errors import UserError
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.runtime.preflight.findings import FAILED, OK, WARNING, Notes
from stream_nb.transport import topics as topic_rules
from stream_nb.transport.failures import RefusalError, TransportError
from stream_nb.transport.fencing import learner_id, scorer_id
from stream_nb.transport.kafka_python.inspector import Inspector
from stream_nb.transport.port import Admin
from stream_nb.transport.topic_creation import create_topic

_HANGING = "see Hanging transactions in docs/operations.md"
_INTERNAL_TOPICS = {
    "__consumer_offsets": "offsets.topic.replication.factor",
    "__transaction_state": "transaction.state.log.replication.factor",
}


def check_broker(inspector: Inspector, settings: Settings) -> Notes:
    """A broker does not tell its release, only which requests it knows."""
    release, brokers = inspector.release, inspector.brokers()
    spoken = f"the protocol of Apache Kafka {'.'.join(map(str, release))}"
    if release < (2, 5):
        yield FAILED, f"{spoken}, whose transactions cannot fence a consumer: use 2.5 or later"
    elif release < (3, 0):
        yield WARNING, f"{spoken}, which cannot describe transactions: {_HANGING}"
    elif release >= (4, 3):
        yield WARNING, f"{spoken} or later; 4.3.0 to 4.4.0 can leave transactions open: {_HANGING}"
    else:
        yield OK, f"{spoken}, with {brokers} up"
    try:
        config = inspector.broker_config()
    except (RefusalError, TransportError):
        yield OK, "its own settings are hidden, so the time-outs were not checked against them"
        return
    yield from _check_timeouts(config, settings)
    for topic, key in _INTERNAL_TOPICS.items():
        with suppress(RefusalError):
            if int(config.get(key) or 0) > brokers and not inspector.topics([topic]):
                yield FAILED, f"{key} is {config[key]}, with {brokers} up: start more, or lower it"


def _check_timeouts(config: dict[str, str], settings: Settings) -> Notes:
    for ours, theirs, is_least in [
        ("session_seconds", "group.min.session.timeout.ms", True),
        ("session_seconds", "group.max.session.timeout.ms", False),
        ("timeout_seconds", "transaction.max.timeout.ms", False),
    ]:
        seconds = getattr(settings.kafka, ours)
        limit = int(config[theirs]) / 1000 if config.get(theirs) else seconds
        if seconds < limit if is_least else seconds > limit:
            yield FAILED, f"kafka.{ours} is past the broker's {theirs}: set it to {limit:g}"


def check_acls(inspector: Inspector, settings: Settings) -> Notes:
    needed, lacking = _needed_rights(settings), []
    rights = inspector.topic_rights(needed)
    for name, granted in rights.items():
        if missing := [it for it in needed[name] if it.upper() not in _spelt_plainly(granted)]:
            lacking.append(f"{', '.join(missing)} on topic {name}")
    learner, group = learner_id(settings), settings.name
    if (refused := inspector.refused_in_transactions(learner, group)) == learner:
        lacking.append(f"Write on transactional id {learner}")
    if refused == group or not inspector.may_see_group(group):
        lacking.append(f"Read on group {group}")
    if not refused and inspector.refused_in_transactions(scorer_id(settings, "any"), group):
        yield WARNING, f"for scorers, grant Write on the transactional ids {scorer_id(settings)}*"
    yield from ((FAILED, f"grant {right}") for right in lacking)
    if untold := needed.keys() - rights.keys():
        yield WARNING, f"the broker does not tell the rights to {', '.join(sorted(untold))}"
    elif not lacking:
        yield OK, "they allow all that the service does"


def _spelt_plainly(operations: Collection[str]) -> set[str]:
    return {operation.replace("_", "") for operation in operations}


def _needed_rights(settings: Settings) -> dict[str, list[str]]:
    """Outputs are read too, to look for transactions that were left open."""
    topics = settings.topics
    needed = {name: ["Read"] for name in topics.everything}
    for name in (topics.predictions, topics.dead_letters, topics.handoff, topics.journal):
        needed[name].append("Write")
    if topics.manage:
        needed[topics.dead_letters].append("DescribeConfigs")
        needed[topics.journal] += ["DescribeConfigs", "Delete"]
    return needed


def check_topics(
    admin: Admin, inspector: Inspector | None, settings: Settings, names: Collection[str]
) -> Notes:
    existing = admin.topics(names)
    if existing:
        yield OK, f"found {', '.join(name for name in names if name in existing)}"
    to_create = []
    for name in (name for name in names if name not in existing):
        try:
            topic_rules.require_creatable(settings, name)
            if inspector:
                spec = topic_rules.topic_spec(name, settings)
                create_topic(inspector, spec, settings.topics.replication_factor)
            to_create.append(name)
        except RefusalError as error:
            yield FAILED, f"{name} cannot be created: {error}"
        except UserError as error:
            yield FAILED, str(error)
    if to_create:
        yield OK, f"the service will create {', '.join(to_create)}"
    yield from _check_outputs(admin, settings, existing)
    topic_rules.check_existing(admin, settings, existing)


def _check_outputs(admin: Admin, settings: Settings, existing: Collection[str]) -> Notes:
    """The service meets these only when it first writes such a record."""
    topics = settings.topics
    for name in {topics.dead_letters, topics.handoff, topics.journal}.intersection(existing):
        config = {}
        with suppress(RefusalError, TransportError):
            config = admin.config(name)
        if name != topics.journal and "compact" in config.get("cleanup.policy", ""):
            yield FAILED, f"{name} is compacted, but gets no keys: set cleanup.policy=delete on it"
        limit = int(config.get("max.message.bytes", SAFE_RECORD_BYTES))
        is_cut_to_fit = name == topics.dead_letters and topics.manage
        if limit < SAFE_RECORD_BYTES and not is_cut_to_fit:
            yield FAILED, f"{name} takes only small records: raise its max.message.bytes to 1048588"
