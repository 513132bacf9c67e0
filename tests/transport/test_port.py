"""One contract for SQLite, and for both clients on Apache Kafka."""

import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from stream_nb.config.connection import Connection
from stream_nb.errors import UserError
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.event_store import TopicEventStore
from stream_nb.transport.failures import TransportError
from stream_nb.transport.partitioner import partitions_of
from stream_nb.transport.port import Progress
from tests.support.deployment import until
from tests.support.servers.broker import free_port

KAFKA_CLIENTS = ["kafka-python", "librdkafka"]
on_kafka = pytest.mark.parametrize("client", KAFKA_CLIENTS)
"""For what only a broker has: groups with several members, and clients with options."""


@pytest.fixture(params=[*KAFKA_CLIENTS, "sqlite"])
def client(request):
    return request.param


@pytest.fixture
def deployment(request, client):
    return request.getfixturevalue("on_sqlite" if client == "sqlite" else "deployment")


@pytest.fixture
def connect(deployment, client):
    if client == "sqlite":
        return deployment.connect
    address = deployment.client["bootstrap.servers"]
    return lambda **more: Cluster(Connection(bootstrap_servers=address, client=client, **more))


@pytest.fixture
def cluster(connect):
    with connect() as opened:
        yield opened


@pytest.fixture
def topic(deployment):
    deployment.create("events", 2)
    return deployment.topic("events")


def writer(cluster, name):
    producer = cluster.producer(name)
    producer.fence()
    producer.begin()
    return producer


def joined(cluster, topic, group):
    consumer = cluster.consumer("member", group)
    consumer.subscribe([topic])
    partitions = until(lambda: consumer.poll(0.1, 1) == [] and consumer.reassigned(), pause=0)
    consumer.seek(dict.fromkeys(partitions, 0))
    return consumer


def values(deployment):
    return [message.value() for message in deployment.messages("events")]


def test_topics_are_made_and_described(cluster, deployment):
    admin, name = cluster.admin, deployment.topic("made")
    assert admin.topics([name]) == {}
    for _ in range(2):
        admin.create(name, 3, admin.brokers(), {"retention.ms": "-1"})
    first = until(lambda: admin.topics([name]))[name]
    assert (first.partitions, len(first.id)) == (3, 32)
    assert admin.config(name)["retention.ms"] == "-1"


@on_kafka
def test_a_topic_is_told_from_its_namesake(cluster, deployment, topic):
    first = until(lambda: cluster.admin.topics([topic]))[topic]
    deployment.delete("events")
    deployment.create("events")
    assert cluster.admin.topics([topic])[topic].id != first.id


@on_kafka
def test_both_clients_give_a_topic_the_same_id(cluster, kafka, topic):
    with Cluster(Connection(bootstrap_servers=kafka)) as other:
        assert cluster.admin.topics([topic]) == other.admin.topics([topic])


def test_records_come_back_whole_and_positions_pass_markers_and_aborts(cluster, client, topic):
    """Aborted records and markers take up offsets in Kafka. SQLite never stores them."""
    last, kept, end = (0, 0, 2) if client == "sqlite" else (1, 2, 5)
    aborted = writer(cluster, topic)
    aborted.send(topic, [None], [b"aborted"], 0)
    aborted.flush()
    ends = [cluster.admin.offsets([(topic, 0)], edge)[topic, 0] for edge in ("stable", "last")]
    assert ends == [0, last]
    producer = writer(cluster, topic)
    producer.send(topic, [b"key", None], [b"kept", b"bare"], 0, [[("name", b"value")], None])
    producer.commit()
    consumer = cluster.consumer("reader")
    consumer.seek({(topic, 0): 0})
    [record], [bare] = (until(lambda: consumer.poll(0.1, 1)) for _ in range(2))
    assert (*record[:3], record.value) == (topic, 0, kept, b"kept")
    assert (record.key, list(record.headers)) == (b"key", [("name", b"value")])
    assert bare.key is None and not bare.headers
    assert abs(record.timestamp / 1000 - time.time()) < 600
    until(lambda: not consumer.poll(0.1, 10) and consumer.positions() == {(topic, 0): end}, 10)


def test_a_fenced_producer_cannot_commit(cluster, topic, deployment):
    old = writer(cluster, topic)
    old.send(topic, [None], [b"before the fence"])
    old.flush()
    writer(cluster, topic)
    with pytest.raises(TransportError):
        old.send(topic, [None], [b"after the fence"])
        old.commit()
    assert values(deployment) == []


def test_a_commit_does_not_hide_a_failed_send(cluster, client, topic, deployment):
    too_large = b"x" * (9_000_000 if client == "sqlite" else 2_000_000)
    producer = writer(cluster, topic)
    producer.send(topic, [None], [b"small"], 0)
    with pytest.raises(UserError, match=r"max\.message\.bytes"):
        producer.send(topic, [None], [too_large], 1)
        producer.commit()
    writer(cluster, topic)
    assert values(deployment) == []


def test_offsets_commit_with_their_transaction_and_never_leak_from_another(cluster, topic):
    consumer, both = joined(cluster, topic, topic), [(topic, 0), (topic, 1)]
    old = writer(cluster, topic)
    new = writer(cluster, topic)
    with pytest.raises(TransportError):
        old.commit(Progress({(topic, 0): 5}, consumer.member(), "old"))
    new.commit(Progress({(topic, 1): 7}, consumer.member(), "new"))
    assert consumer.committed(both) == {(topic, 1): (7, "new")}


@on_kafka
def test_each_client_reads_the_other_s_notes(cluster, kafka, client, topic):
    member = joined(cluster, topic, topic).member()
    writer(cluster, topic).commit(Progress({(topic, 0): 5}, member, "a note of some length"))
    [other] = {"kafka-python", "librdkafka"} - {client}
    with Cluster(Connection(bootstrap_servers=kafka, client=other)) as reader:
        found = reader.consumer("reader", topic).committed([(topic, 0)])
    assert found == {(topic, 0): (5, "a note of some length")}


def test_closing_leaves_no_thread_behind(connect, topic):
    before = set(threading.enumerate())
    with connect() as cluster:
        joined(cluster, topic, topic)
        writer(cluster, topic).send(topic, [None], [b"never flushed"])
    until(lambda: set(threading.enumerate()) <= before, 10)


@on_kafka
def test_a_member_of_an_earlier_generation_cannot_commit(cluster, topic, deployment):
    deployment.create("labels")
    consumer = joined(cluster, topic, topic)
    stale = consumer.member()
    consumer.subscribe([topic, deployment.topic("labels")])
    until(lambda: consumer.poll(0.1, 1) == [] and consumer.reassigned(), pause=0)
    with pytest.raises(TransportError):
        writer(cluster, topic).commit(Progress({(topic, 0): 5}, stale))


@on_kafka
def test_short_polls_do_not_lose_a_join_that_waits_for_another_member(cluster, topic, deployment):
    deployment.create("labels")
    slow, eager = joined(cluster, topic, topic), cluster.consumer("eager", topic)

    def dawdle():
        while not done.wait(0.7):
            slow.poll(0, 1)
            if (partitions := slow.reassigned()) is not None:
                slow.seek(dict.fromkeys(partitions, 0))

    done, thread = threading.Event(), threading.Thread(target=dawdle)
    thread.start()
    try:
        for wanted in (topic, deployment.topic("labels")):
            eager.subscribe([wanted])
            partitions = until(lambda: eager.poll(0.005, 1) == [] and eager.reassigned(), 20)
            eager.seek(dict.fromkeys(partitions, 0))
            assert {name for name, _ in partitions} == {wanted}
    finally:
        done.set()
        thread.join()


@on_kafka
def test_an_evicted_member_says_so_instead_of_committing_unchecked(connect, client, topic):
    interval = {"kafka-python": "max_poll_interval_ms", "librdkafka": "max.poll.interval.ms"}
    with connect(session_seconds=1, consumer={interval[client]: 1000}) as cluster:
        consumer = joined(cluster, topic, topic)
        time.sleep(2.5)
        with pytest.raises(TransportError):
            consumer.member()
            consumer.poll(0.5, 1)


def test_only_the_partitions_sought_and_not_paused_are_read(cluster, topic, deployment):
    for partition in (0, 1):
        deployment.produce(b"a", b"b", partition=partition)
    consumer = joined(cluster, topic, topic)
    consumer.seek({(topic, 1): 1})
    consumer.pause([(topic, 1)], True)
    assert consumer.poll(0.3, 10) == []
    consumer.pause([(topic, 1)], False)
    assert [(r.partition, r.offset) for r in until(lambda: consumer.poll(0.1, 10))] == [(1, 1)]


def test_reading_from_a_deleted_offset_fails_instead_of_skipping(cluster, topic, deployment):
    deployment.produce(b"a", b"b", partition=0)
    cluster.admin.trim((topic, 0), 1)
    assert cluster.admin.offsets([(topic, 0)], "first") == {(topic, 0): 1}
    consumer = cluster.consumer("reader")
    consumer.seek({(topic, 0): 0})
    with pytest.raises(TransportError):
        until(lambda: consumer.poll(0.1, 10))


def test_recall_finds_what_is_left(cluster, topic, deployment):
    deployment.produce(*(b"%d" % n for n in range(3000)), partition=0)
    cluster.admin.trim((topic, 0), 10)
    recall = TopicEventStore(cluster, "recall", 20)
    places = [(topic, 0, n) for n in (5, 10, 11, 700, 2999, 3000)] + [("absent", 0, 0)]
    for _ in range(2):
        found = {record.offset: record.value for record in recall(places)}
        assert found == {n: b"%d" % n for n in (10, 11, 700, 2999)}


@pytest.mark.parametrize("transactional", [False, True])
def test_keys_go_where_the_java_client_puts_them(cluster, topic, deployment, transactional):
    keys = [b"id-%d" % n for n in range(40)]
    producer = writer(cluster, topic) if transactional else cluster.producer()
    producer.send(topic, keys, keys)
    producer.commit() if transactional else producer.flush()
    found = until(lambda: {m.key(): m.partition() for m in deployment.messages("events")})
    assert found == {key: (murmur2(key) & 0x7FFFFFFF) % 2 for key in keys}


@given(st.lists(st.binary(max_size=20)), st.integers(1, 100))
def test_the_compiled_partitioner_equals_the_client_s(keys, count):
    assert partitions_of(keys, count) == [(murmur2(key) & 0x7FFFFFFF) % count for key in keys]


@on_kafka
def test_an_unknown_option_is_named_without_its_value(connect):
    with pytest.raises(UserError, match=r"pasword") as refusal:
        connect(options={"pasword": "hunter2"})
    assert "hunter2" not in str(refusal.value)


@on_kafka
def test_an_unreachable_broker_is_named(client):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(TransportError, match=address):
        Cluster(Connection(bootstrap_servers=address, client=client))
