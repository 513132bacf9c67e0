"""What the bare clients do on Apache Kafka, and why the port is as it is.

When one of these fails, a client has been mended, and a precaution may go.
"""

import threading
import time

import pytest
from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
)
from kafka.errors import KafkaError
from kafka.partitioner.default import murmur2

from stream_nb.config.connection import Connection
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError, within
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import Broker


@pytest.fixture
def topic(deployment):
    deployment.create("events", 2)
    return deployment.topic("events")


@pytest.fixture
def producer(kafka, topic):
    options = {"transactional_id": topic, "max_request_size": 10**7}
    with KafkaProducer(bootstrap_servers=kafka, **options) as bare:
        bare.init_transactions()
        bare.begin_transaction()
        yield bare


def member(kafka, topic, listener=None, **options):
    consumer = KafkaConsumer(bootstrap_servers=kafka, group_id=topic, **options)
    consumer.subscribe([topic], listener=listener)
    consumer.partitions_for_topic(topic)  # Or a second join is needed, in which it may stall.
    until(lambda: consumer.poll(800) == {} and consumer.assignment(), pause=0)
    return consumer


def test_a_commit_does_fail_after_the_broker_refused_a_send(producer, topic, deployment):
    producer.send(topic, b"small", partition=0)
    producer.send(topic, b"x" * 2_000_000, partition=1)
    with pytest.raises(KafkaError):
        producer.commit_transaction()
    producer.abort_transaction()
    assert [*deployment.messages("events")] == []


def test_offsets_of_an_aborted_transaction_leak_into_the_next(kafka, producer, topic):
    with member(kafka, topic, enable_auto_commit=False) as consumer:
        me, first, second = consumer.group_metadata(), *sorted(consumer.assignment())
        with pytest.raises(KafkaError):
            stale = me._replace(generation_id=me.generation_id + 1)
            producer.send_offsets_to_transaction({first: OffsetAndMetadata(5)}, stale)
        producer.abort_transaction()
        producer.begin_transaction()
        producer.send_offsets_to_transaction({second: OffsetAndMetadata(7)}, me)
        producer.commit_transaction()
        assert until(lambda: consumer.committed(first), 10) == 5


def test_an_evicted_consumer_keeps_its_partitions_and_can_commit(kafka, producer, topic):
    times = {"max_poll_interval_ms": 1000, "session_timeout_ms": 1000, "heartbeat_interval_ms": 200}
    with member(kafka, topic, enable_auto_commit=False, **times) as evicted:
        until(lambda: evicted.group_metadata().generation_id == -1)
        assert evicted.assignment()
        with member(kafka, topic, enable_auto_commit=False) as heir:
            offsets = {TopicPartition(topic, 0): OffsetAndMetadata(5)}
            producer.send_offsets_to_transaction(offsets, evicted.group_metadata())
            producer.commit_transaction()
            assert until(lambda: heir.committed(TopicPartition(topic, 0)), 10) == 5


def test_a_join_that_ends_between_two_polls_is_thrown_away(kafka, topic):
    with KafkaConsumer(topic, bootstrap_servers=kafka, group_id=topic) as consumer:
        until(
            lambda: consumer.poll(0) == {} and consumer.group_metadata().generation_id > 1, 20, 0.3
        )
        assert not consumer.assignment()


def test_listeners_run_on_the_io_thread_and_the_defaults_are_unsafe(kafka, topic):
    class Listener(ConsumerRebalanceListener):
        def on_partitions_assigned(self, partitions):
            self.thread = threading.current_thread()

        on_partitions_revoked = on_partitions_assigned

    with member(kafka, topic, listener := Listener()) as consumer:
        assert listener.thread is not threading.current_thread()
        names = "enable_auto_commit", "auto_offset_reset", "isolation_level"
        assert [consumer.config[name] for name in names] == [True, "latest", "read_uncommitted"]


def test_librdkafka_puts_keys_elsewhere_than_java(topic, deployment):
    for key in (b"%d" % number for number in range(8)):
        deployment.produce(b"", key=key)
    placed = {message.key(): message.partition() for message in deployment.messages("events")}
    assert placed != {key: (murmur2(key) & 0x7FFFFFFF) % 2 for key in placed}


def test_a_bare_commit_waits_for_ever_on_a_dead_broker_and_ours_do_not(apache_kafka, tmp_path):
    with Broker(tmp_path) as broker, Deployment(broker.address, tmp_path) as deployment:
        deployment.create("events")
        topic, address = deployment.topic("events"), {"bootstrap_servers": broker.address}
        bare = KafkaProducer(**address, transactional_id="bare", request_timeout_ms=2000)
        bare.init_transactions()
        bare.begin_transaction()
        bare.send(topic, b"a").get()
        clients = "kafka-python", "librdkafka"
        clusters = [Cluster(Connection(**address, client=it, timeout_seconds=4)) for it in clients]
        ours = [cluster.producer(it) for cluster, it in zip(clusters, clients, strict=True)]
        for producer in ours:
            producer.fence()
            producer.begin()
            producer.send(topic, [None], [b"a"])
            producer.flush()
    time.sleep(0.5)
    with pytest.raises(TimeoutError):
        within(3, bare.commit_transaction)
    bare.close(0)
    for cluster, producer in zip(clusters, ours, strict=True):
        with cluster, pytest.raises(TransportError):
            producer.commit()
