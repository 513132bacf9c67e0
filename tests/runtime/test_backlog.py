"""A backlog comes out as it would have live."""

import random
import time

import orjson
import pytest
from confluent_kafka import Producer

from stream_nb.engine.records.record import Record
from stream_nb.runtime.inputs.merge import Merge
from stream_nb.runtime.warm_up import warm_up
from tests.support.deployment import Deployment, until
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

HOUR = 3_600_000


def write(deployment, records, wild=()):
    """Write (topic, record) pairs a millisecond apart, but for the `wild` ones, by position."""
    producer = Producer({**deployment.client, "queue.buffering.max.messages": 0})
    start = int(time.time() * 1000) - 2 * HOUR
    for position, (topic, record) in enumerate(records):
        timestamp = start + position + dict(wild).get(position, 0)
        key, value = str(record["id"]), orjson.dumps(record)
        producer.produce(deployment.topic(topic), value, key, timestamp=timestamp)
    assert producer.flush(120) == 0


def late_labels(events, delay, text="hello"):
    for number in range(events + delay):
        if number < events:
            yield "events", {"id": number, "text": text}
        if number >= delay:
            yield "labels", {"id": number - delay, "label": "ham"}


def orphans(count):
    return [("labels", {"id": f"nobody{n}", "label": "ham"}) for n in range(count)]


@pytest.fixture
def topics(deployment):
    deployment.create("events", 4)
    deployment.create("labels", 4)


@pytest.mark.usefixtures("topics")
def test_each_event_gets_the_model_version_that_it_would_have_had_live(deployment, client):
    wild = {1001: 2 * HOUR, 1002: 2 * HOUR, 9001: -HOUR, 9002: -HOUR, 20_000: HOUR, 20_001: HOUR}
    write(deployment, late_labels(20_000, 500, "hello " * 300), wild)
    with Threaded(deployment, kafka__client=client).has_learned(ham=20_000, spam=0):
        predictions = deployment.read(at_least=20_000)
    errors = [abs(it["model_version"] - max(it["id"] - 500, 0)) for it in predictions]
    assert len(errors) == 20_000 and max(errors) <= 50


@pytest.mark.usefixtures("topics")
@pytest.mark.parametrize("count", [600, 3000])
def test_labels_without_events_cost_no_others_their_place(deployment, client, count):
    write(deployment, [*orphans(count), *late_labels(4000, 50)])
    settings = {"feedback__waiting": 1000, "feedback__ledger_entries": 3000}
    settings |= {"kafka__batch_records": 200, "kafka__client": client}
    with Threaded(deployment, **settings).has_learned(ham=4000, spam=0):
        letters = deployment.read("dead-letters")
    assert all("nobody" in letter["value"] for letter in letters)


@pytest.mark.usefixtures("topics")
def test_labels_that_were_written_before_all_their_events_wait_in_kafka(deployment):
    write(deployment, sorted(late_labels(4000, 0), key=lambda pair: pair[0] == "events"))
    settings = {"feedback__waiting": 400, "kafka__batch_records": 100}
    with Threaded(deployment, **settings).has_learned(ham=4000, spam=0):
        assert deployment.read("dead-letters") == []


@pytest.mark.usefixtures("topics")
def test_an_open_transaction_holds_up_no_other_partition(deployment, client):
    stuck = Producer({**deployment.client, "transactional.id": deployment.name})
    stuck.init_transactions()
    stuck.begin_transaction()
    stuck.produce(deployment.topic("labels"), b"{}", partition=0)
    stuck.flush()
    write(deployment, [("events", {"id": n, "text": "a", "label": "ham"}) for n in range(500)])
    with Threaded(deployment, kafka__client=client).has_learned(ham=500, spam=0):
        assert len(deployment.read(at_least=500)) == 500


@pytest.fixture(scope="module")
def large_events(kafka, tmp_path_factory):
    writer = Deployment(kafka, tmp_path_factory.mktemp("large"))
    writer.create("events", 4)
    events = ({"id": n, "text": "a", "attachment": "x" * 500_000} for n in range(1500))
    writer.produce(*events, config={"compression.type": "gzip"})
    return writer.topic("events")


def test_a_backlog_of_large_compressed_events_is_not_held_all_at_once(
    deployment, client, large_events
):
    warm_up(settings_with())  # The compiler would take memory too.
    service = deployment.start(kafka__client=client, topics__events=large_events)
    until(lambda: service.metric("stream_nb_events_total") == 1500, pause=0.3)
    assert service.peak_megabytes < 600


def records_at(partition, *timestamps):
    return [Record("t", partition, n, timestamp, b"") for n, timestamp in enumerate(timestamps)]


def test_the_merge_waits_only_for_partitions_that_have_more_to_give():
    merge = Merge()
    merge.add(records_at(0, 10, 30, 50) + records_at(1, 20, 40))
    assert merge.take({("t", 2): True}, [], 9, 10**6) == []
    assert [r.timestamp for r in merge.take({("t", 1): False}, [], 9, 10**6)] == [10, 20, 30, 40]
    assert merge.first_offsets() == {("t", 0): 2}
    assert [r.timestamp for r in merge.take({}, [("t", 1)], 9, 10**6)] == [50]


@pytest.mark.parametrize("seed", range(5))
def test_the_merge_keeps_each_partition_in_order_whatever_its_timestamps(seed):
    chance, merge, taken = random.Random(seed), Merge(), []
    for partition in range(3):
        merge.add(records_at(partition, *chance.choices([-1, 0, 5, 6, 7, 2**62], k=50)))
    while batch := merge.take({}, [], chance.randint(1, 20), chance.randint(1, 5000)):
        taken += batch
    for partition in range(3):
        assert [r.offset for r in taken if r.partition == partition] == [*range(50)]
