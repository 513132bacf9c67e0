"""Records that a Kafka client cannot decode."""

import subprocess

import orjson
import pytest

from tests.support.deployment import Deployment
from tests.support.servers.broker import Broker
from tests.support.threaded import Threaded

LATIN_1_NAME = b"caf\xe9=1"


@pytest.fixture
def kcat(program, kafka):
    """Writes lines as one batch, each with the same headers."""

    def write(topic, lines, *headers):
        options = [part for header in headers for part in (b"-H", header)]
        command = [program("kcat"), "-P", "-b", kafka, "-t", topic, "-z", "gzip", *options]
        subprocess.run(command, input=b"\n".join(lines), check=True)

    return write


def event(name):
    return orjson.dumps({"id": name, "text": "hello", "label": "ham"})


def test_a_header_name_that_is_not_utf_8_stops_nothing(deployment, client, kcat):
    deployment.create("events")
    deployment.produce(event("before"))
    kcat(deployment.topic("events"), [event("one"), event("two")], LATIN_1_NAME)
    deployment.produce(event("after"))
    with Threaded(deployment, kafka__client=client, feedback__cache_megabytes=0) as service:
        service.has_learned(ham=4, spam=0)
        deployment.produce(event("later"))
        service.has_learned(ham=5, spam=0)
        deployment.produce({"id": "one", "label": "spam"}, to="labels")
        service.has_learned(ham=4, spam=1)
    assert len(deployment.read(at_least=5)) == 5


def test_raw_mail_beside_such_a_name_never_loses_its_label_in_silence(deployment, client, kcat):
    topics = [deployment.topic("events"), deployment.topic("raw")]
    deployment.create("raw")
    kcat(topics[1], [b"Subject: hello"], LATIN_1_NAME, b"label=spam")
    settings = {"topics__events": topics, "topics__raw_mail": topics[1:], "kafka__client": client}
    with Threaded(deployment, **settings).becomes("learner") as service:
        if client == "kafka-python":
            service.has_learned(ham=0, spam=1)
        else:
            [letter] = deployment.read("dead-letters", at_least=1)
            assert (letter["value"], letter["source"]["offset"]) == ("Subject: hello", 0)
            assert "not UTF-8" in letter["detail"]


@pytest.fixture(scope="module")
def own_broker(apache_kafka, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


def test_a_batch_that_was_damaged_on_disk_is_dead_lettered_by_place(own_broker, client, tmp_path):
    with Deployment(own_broker.address, tmp_path) as deployment:
        deployment.create("events")
        for names in (["before"], ["damaged", "beside"], ["after"]):
            deployment.produce(*map(event, names), config={"linger.ms": 100})
        [log] = own_broker.folder.glob(f"data/{deployment.topic('events')}-0/*.log")
        with log.open("r+b") as file:
            file.seek(log.read_bytes().index(b"damaged"))
            file.write(b"D")
        with Threaded(deployment, kafka__client=client).has_learned(ham=2, spam=0):
            letters = deployment.read("dead-letters", at_least=2)
        assert [(it["reason"], it["source"]["offset"]) for it in letters] == [
            ("malformed", 1),
            ("malformed", 2),
        ]
        assert {prediction["id"] for prediction in deployment.read()} == {"before", "after"}
