"""The settings that topics are created with, and what is said of those that exist."""

from functools import partial

import pytest

from stream_nb.errors import UserError
from stream_nb.transport import topics
from stream_nb.transport.cluster import Cluster
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import Broker
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

DAY = 86_400_000
ALL = ["events", "labels", "predictions", "dead-letters", "journal", "handoff"]


def prepare_topics(deployment, **overrides):
    """Prepare the topics as a start does, and return the settings of each."""
    settings = settings_with(**deployment.settings, **overrides)
    with Cluster(settings.kafka) as cluster:
        topics.prepare_service(cluster.admin, settings)
        return {short: cluster.admin.config(deployment.topic(short)) for short in ALL}


@pytest.fixture
def prepare(deployment, client):
    return partial(prepare_topics, deployment, kafka__client=client)


@pytest.mark.parametrize(("days", "retention"), [(30, 30 * DAY), (0.5, DAY // 2), ("inf", -1)])
def test_topics_that_carry_events_keep_them_as_long_as_the_ledger(prepare, caplog, days, retention):
    found = prepare(feedback__ledger_days=days)
    assert found["events"]["retention.ms"] == found["labels"]["retention.ms"] == str(retention)
    assert "ledger_days" not in caplog.text


def test_send_creates_the_events_topic_as_the_service_does(deployment, prepare):
    deployment.cli("send", "-", stdin=b'{"text": "lunch"}\n', feedback__ledger_days=40)
    assert prepare()["events"]["retention.ms"] == str(40 * DAY)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"retention_ms": DAY}, f"retention.ms={DAY}"),
        ({"retention_ms": -1, "retention_bytes": 10**9}, f"retention.bytes={10**9}"),
    ],
)
def test_a_shorter_retention_of_events_is_named(deployment, prepare, caplog, config, named):
    deployment.create("events", **config)
    prepare()
    assert f"{deployment.topic('events')} has {named}" in caplog.text


def test_a_journal_made_by_hand_is_checked_too(deployment, prepare):
    for short in ALL:
        deployment.create(short)
    with pytest.raises(UserError, match="Kafka would delete the model"):
        prepare(topics__manage=False)


def test_an_optional_setting_that_the_cluster_refuses_is_left_out(prepare, monkeypatch, caplog):
    monkeypatch.setattr(topics, "_SEGMENT_BYTES", 1, raising=False)
    journal = prepare()["journal"]
    assert (journal["retention.ms"], journal["segment.bytes"]) == ("-1", str(1 << 30))
    assert "Invalid value 1 for configuration segment.bytes" in caplog.text


def test_a_needed_setting_that_the_cluster_refuses_stops_the_service_with_the_whole_reason(
    deployment, client, monkeypatch
):
    value = "long" * 100
    monkeypatch.setitem(topics._KEEP_FOR_EVER, "retention.ms", value)
    with Threaded(deployment, kafka__client=client) as service:
        assert f"{value} for configuration retention.ms: Not a number" in service.refusal()
        assert isinstance(service.outcome.exception(), UserError)


def test_a_record_that_a_topic_will_never_take_stops_the_service(deployment, client):
    deployment.create("dead-letters", cleanup_policy="compact")
    with Threaded(deployment, kafka__client=client).becomes("learner") as service:
        deployment.produce(b"not JSON")
        assert isinstance(service.outcome.exception(30), UserError)
        assert "invalidrecord" in service.refusal().lower().replace("_", "")


def test_brokers_that_are_not_up_at_the_first_start_get_their_replicas(
    apache_kafka, tmp_path, caplog
):
    properties = {
        "offsets.topic.replication.factor": 2,
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 500,
    }

    def fresh():
        clients = "kafka-python", "librdkafka"
        return [Deployment(first.address, tmp_path, kafka__client=name) for name in clients]

    def replicas(deployment):
        described = deployment.admin.list_topics(timeout=30).topics
        found = [described[deployment.topic(short)].partitions.values() for short in ALL]
        return {len(partition.replicas) for partitions in found for partition in partitions}

    with Broker(tmp_path, properties=properties) as first:
        early = fresh()
        services = [Threaded(deployment) for deployment in early]
        with first.node(2), services[0].becomes("learner"), services[1].becomes("learner"):
            assert [replicas(deployment) for deployment in early] == [{2}, {2}]
            few = Deployment(first.address, tmp_path)
            few.create("journal", retention_ms=-1)
            prepare_topics(few)
            assert f"{few.topic('journal')} has 1 of 2 replicas" in caplog.text
        until(lambda: first.brokers_up() == [1])
        for deployment in fresh():
            prepare_topics(deployment)
            assert replicas(deployment) == {2}
