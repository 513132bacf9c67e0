"""KAFKA-20734: transactions that end while a partition has no leader, and stay open on it.

One outage of the second of two nodes leaves every case behind, each under a name of its own. The
service runs with the documented ACLs alone.
"""

from contextlib import ExitStack, suppress

import kafka
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AclBinding, AdminClient, NewTopic

from stream_nb.engine.factory import build_engine
from stream_nb.monitoring.status import Status
from stream_nb.runtime.commands.live_model import read_live, write_live
from stream_nb.runtime.outputs import Outputs
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from tests.runtime.test_security import ACLS
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import DROPS_MARKERS, Broker, free_port
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

CLIENTS = ["kafka-python", "librdkafka"]
TOPICS = ["events", "labels", "predictions", "dead-letters", "journal", "handoff"]
EVENT = {"id": "new", "text": "lunch", "label": "ham"}
OLD = b'{"id": "old"}'
CASES = {  # Whose transaction it is, how it ends, and what is on the node that stops.
    "journal": ("learner", "abort", ["journal"]),
    "import": ("learner", "abort", ["journal"]),
    "aborted": ("learner", "abort", ["predictions"]),
    "committed": ("learner", "commit", ["predictions"]),
    "offsets": ("learner", "abort", ["offsets"]),
    "dead scorer": ("scorer.dead", "abort", ["predictions", "handoff"]),
    "dead scorer's commit": ("scorer.dead", "commit", ["predictions"]),
    "dead scorer's offsets": ("scorer.dead", "abort", ["offsets"]),
    "live scorer": ("scorer.live", "commit", ["predictions"]),
}
PROPERTIES = {
    "offsets.topic.num.partitions": 2,
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_filter="secret";'
    ),
}
LOGIN = {
    "kafka__security_protocol": "SASL_PLAINTEXT",
    "kafka__sasl_mechanism": "PLAIN",
    "kafka__sasl_username": "filter",
    "kafka__sasl_password": "secret",
}


def create(admin, placement, config):
    """`placement` gives the node of each partition of each topic."""
    topics = [
        NewTopic(name, len(nodes), replica_assignment=[[node] for node in nodes], config=config)
        for name, nodes in placement.items()
    ]
    for future in admin.create_topics(topics).values():
        future.result()


def coordinator_of(group):
    """Kafka takes Java's hash of the name, whose parity is that of the sum of its characters."""
    return 1 + sum(group.encode()) % 2


class Case:
    def __init__(self, first, settings, name):
        writer, self.outcome, self.away = CASES[name]
        self.deployment = deployment = Deployment(first.address, first.folder, **settings)
        if coordinator_of(deployment.name) != self.node_of("offsets"):
            deployment.settings["name"] = deployment.name = deployment.name + "1"
        self.id, self.settings = deployment.topic(writer), settings_with(**deployment.settings)
        placement = {deployment.topic(short): [self.node_of(short)] for short in TOPICS}
        create(deployment.admin, placement, {"retention.ms": "-1"})

    def node_of(self, short):
        return 2 if short in self.away else 1

    def begin(self, stack):
        deployment = self.deployment
        if self.id.endswith("live"):
            patient = self.settings.kafka.model_copy(update={"timeout_seconds": 200})
            self.producer = self.outputs(stack.enter_context(Cluster(patient))).producer
            self.producer.begin()
            self.producer.send(deployment.topic("predictions"), [None], [OLD])
        else:
            identity = {"transactional.id": self.id, "transaction.timeout.ms": 200_000}
            self.producer = Producer(deployment.client | identity)
            self.producer.init_transactions()
            self.producer.begin_transaction()
            for short in {"predictions", *self.away} - {"offsets"}:
                self.producer.list_topics(deployment.topic(short))  # Spares a second's wait.
                self.producer.produce(deployment.topic(short), OLD)
        if "offsets" in self.away:
            member = Consumer({**deployment.client, "group.id": deployment.name})
            offsets = [TopicPartition(deployment.topic("events"), 0, 1)]
            self.producer.send_offsets_to_transaction(offsets, member.consumer_group_metadata())
            member.close()
        self.producer.flush()

    def end(self):
        suffix = "" if self.id.endswith("live") else "_transaction"
        getattr(self.producer, self.outcome + suffix)()

    def outputs(self, cluster):
        return Outputs(cluster, self.settings, Status(self.deployment.name), self.id)

    def hangs(self, admin):
        """Whether the fault has struck, without which the tests would show nothing."""
        short = self.away[0]
        at = ("__consumer_offsets", 1) if short == "offsets" else (self.deployment.topic(short), 0)
        with suppress(kafka.errors.KafkaError):
            ours = admin.describe_transactions([self.id])[self.id].producer_id
            [state] = admin.describe_producers([kafka.TopicPartition(*at)]).values()
            found = [each for each in state.active_producers if each.producer_id == ours]
            return found and found[0].current_transaction_start_offset >= 0

    def predicted(self):
        return [prediction["id"] for prediction in self.deployment.read()]


def prepare(admin):
    create(admin, {"__consumer_offsets": [1, 2], "__transaction_state": [1]}, {})
    grants = [
        AclBinding(kind, "test-", "prefixed", "User:filter", "*", operation, "allow")
        for kind, operations in ACLS.items()
        for operation in operations
    ]
    for future in admin.create_acls(grants).values():
        future.result()


def end_without_the_second_node(first, second, cases):
    second.kill()
    until(lambda: first.brokers_up() == [1])
    with kafka.KafkaAdminClient(bootstrap_servers=first.address) as admin:
        for case in cases:
            case.end()
        ids = [case.id for case in cases]
        until(
            lambda: all("Complete" in it.state for it in admin.describe_transactions(ids).values())
        )
    second.start()
    with kafka.KafkaAdminClient(bootstrap_servers=first.address) as admin:
        until(lambda: all(case.hangs(admin) for case in cases))


@pytest.fixture(scope="module")
def cases(apache_kafka, tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("markers")
    how = {"version": DROPS_MARKERS, "properties": PROPERTIES}
    with ExitStack() as stack:
        first = stack.enter_context(Broker(folder, listeners={"SASL_PLAINTEXT": port}, **how))
        second = stack.enter_context(first.node(2, {"SASL_PLAINTEXT": free_port()}))
        admin = AdminClient({"bootstrap.servers": first.address, "log_level": 0})
        prepare(admin)
        settings = {**LOGIN, "kafka__bootstrap_servers": f"127.0.0.1:{port}"}
        found = {
            (name, client): Case(first, {**settings, "kafka__client": client}, name)
            for name in CASES
            for client in CLIENTS
        }
        for case in found.values():
            case.begin(stack)
        end_without_the_second_node(first, second, found.values())
        yield found


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("import", "live scorer")])
def test_the_learner_goes_on_and_only_what_was_committed_is_seen(cases, name, client):
    case = cases[name, client]
    case.deployment.produce(EVENT)
    with Threaded(case.deployment).has_learned(ham=1, spam=0):
        until(lambda: "new" in case.predicted(), 30)
    assert case.predicted() == (["old", "new"] if case.outcome == "commit" else ["new"])


def test_a_model_can_be_imported_past_a_transaction_that_hangs_on_the_journal(cases, client):
    settings = cases["import", client].settings
    write_live(settings, build_engine(settings).predictor.classifier.to_state(), replace=False)
    assert read_live(settings)[1].number > 0


def test_a_commit_without_its_marker_does_not_fall_with_the_next_transaction(cases, client):
    case = cases["live scorer", client]
    with suppress(TransportError):
        case.producer.begin()
        case.producer.send(case.deployment.topic("predictions"), [None], [b'{"id": "aborted"}'])
        case.producer.flush()
    with Cluster(case.settings.kafka) as cluster:
        producer = case.outputs(cluster).producer
        producer.begin()
        producer.send(case.deployment.topic("predictions"), [None], [b'{"id": "new"}'])
        producer.commit()
    until(lambda: "new" in case.predicted(), 30)
    assert case.predicted() == ["old", "new"]


def test_a_stranger_s_open_transaction_on_the_journal_is_named(deployment, client):
    deployment.create("journal", retention_ms=-1)
    stranger = Producer({**deployment.client, "transactional.id": f"other-{deployment.name}"})
    stranger.init_transactions()
    stranger.begin_transaction()
    stranger.produce(deployment.topic("journal"), OLD)
    stranger.flush()
    with Threaded(deployment, kafka__client=client) as service:
        assert f"abort --topic {deployment.topic('journal')} --partition 0" in service.refusal()
    stranger.abort_transaction()
