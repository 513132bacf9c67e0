"""Mail in by `send`, predictions out, with real processes."""

import signal
import subprocess

import orjson
import pytest

from stream_nb.engine.records.message import encode
from stream_nb.sources.mail import synthetic
from tests.support.deployment import until
from tests.support.servers.broker import free_port
from tests.support.threaded import Threaded


def test_spamassassin_goes_through_once_despite_a_sigterm_and_a_sigkill(deployment, data, program):
    index = data / "spamassassin/index"
    truth = {path: label for label, path in map(str.split, index.read_text().splitlines())}
    deployment.cli("send", index)
    for number, seen in ((signal.SIGTERM, 1000), (signal.SIGKILL, 3000)):
        service = deployment.start(kafka__batch_records=50)
        until(lambda: (service.metric("stream_nb_events_total") or 0) >= seen)  # noqa: B023
        assert service.stop(number) == (0 if number == signal.SIGTERM else -signal.SIGKILL)
    assert len(deployment.read()) < len(truth)
    service = deployment.start()
    until(lambda: service.metric("stream_nb_events_total") == len(truth))

    broker, topic = deployment.client["bootstrap.servers"], deployment.topic("predictions")
    kcat = [program("kcat"), "-C", "-e", "-q", "-b", broker, "-t", topic, "-f", "%k %s\n"]
    lines = subprocess.run(kcat, capture_output=True, check=True, text=True).stdout.splitlines()
    keyed = [(key, orjson.loads(value)) for key, value in (line.split(" ", 1) for line in lines)]
    assert sorted(key for key, _ in keyed) == sorted(truth)
    right = [p["label"] == truth[p["id"]] for _, p in keyed if p["label"] is not None]
    assert service.metric("stream_nb_accuracy") == pytest.approx(sum(right) / len(right), abs=1e-12)
    assert len(deployment.admin.list_topics(topic).topics[topic].partitions) == 4
    assert deployment.inspect()["examples"] == {"ham": 4150, "spam": 1896}


def test_one_partition_gives_what_evaluate_gives_even_across_a_restart(deployment, tmp_path):
    values = [encode(record) for record in synthetic.generate(1500, seed=5)]
    source, written = tmp_path / "stream.jsonl", tmp_path / "predictions.jsonl"
    source.write_bytes(b"\n".join(values))
    offline = orjson.loads(
        deployment.cli("evaluate", source, "--json", "--predictions", written).stdout
    )
    deployment.create("events")
    for start, stop in ((0, 700), (700, len(values))):
        deployment.produce(*values[start:stop])
        with Threaded(deployment) as service:
            service.has_read(stop)
    live = sorted(deployment.read(at_least=1500), key=lambda it: it["source"]["offset"])
    expected = [orjson.loads(line) for line in written.read_bytes().splitlines()]
    assert live == [{key: it[key] for key in it if key != "actual"} for it in expected]
    measures = service.status.engine.measures().cumulative
    for name in ("accuracy", "kappa", "kappa_temporal", "kappa_m"):
        assert getattr(measures, name) == offline[name]


def test_bad_records_reach_the_dead_letters_whole_and_the_stream_goes_on(deployment, client):
    nearly_too_large = b"\x01" * 1_040_000
    deployment.produce(None, b"\xff", nearly_too_large, {"text": "fine", "label": "ham"}, key=b"k")
    with Threaded(deployment, kafka__client=client).has_learned(ham=1, spam=0):
        letters = deployment.read("dead-letters", at_least=3)
    assert [it.get("value", "/w==") for it in letters] == [None, "/w==", nearly_too_large.decode()]
    assert len(deployment.read()) == 1


def test_raw_mail_and_late_feedback_work_from_several_topics_after_a_restart(deployment, client):
    topics = [deployment.topic("events"), deployment.topic("raw")]
    deployment.settings |= {"topics__events": topics, "topics__raw_mail": topics[1:]}
    with Threaded(deployment, kafka__client=client).becomes("learner") as first:
        headers = [("id", "m1"), ("label", "ham")]
        deployment.produce(b"Subject: caf\xe9\n\nhello", to="raw", headers=headers)
        deployment.produce({"id": "t1", "text": "hello"})
        deployment.read(at_least=2)
        first.has_learned(ham=1, spam=0)
    deployment.produce(*({"id": name, "label": "spam"} for name in ("m1", "t1")), to="labels")
    with Threaded(deployment, kafka__client=client).has_learned(ham=0, spam=2):
        assert deployment.read("dead-letters") == []


def test_labels_in_a_backlog_do_not_overflow_while_their_events_are_still_to_come(deployment):
    for topic in ("events", "labels"):
        deployment.create(topic)
    deployment.produce(*({"id": n, "text": "word " * 400} for n in range(4000)))
    deployment.produce(*({"id": n, "label": "ham"} for n in range(4000)), to="labels")
    limits = {
        "feedback__waiting": 400,
        "feedback__patience_seconds": 0,
        "kafka__batch_records": 100,
    }
    with Threaded(deployment, **limits).has_learned(ham=4000, spam=0):
        assert deployment.read("dead-letters") == []


def test_feedback_that_never_finds_its_event_is_dead_lettered(deployment):
    with Threaded(deployment, feedback__patience_seconds=0).becomes("learner"):
        deployment.produce(b'{"id": "nobody", "label": "ham"}', to="labels")
        [letter] = deployment.read("dead-letters", at_least=1)
    assert (letter["reason"], letter["value"]) == ("no_event", '{"id": "nobody", "label": "ham"}')


def no_memory():
    raise OSError("Cannot allocate memory")


@pytest.mark.parametrize(
    "fault",
    [(), ("os.fork", no_memory), ("stream_nb.runtime.replication.forked.Path", None)],
    ids=["forked", "no fork", "a child that fails"],
)
def test_the_journal_is_cut_back_to_its_last_snapshot(deployment, monkeypatch, fault):
    if fault:
        monkeypatch.setattr(*fault)
    monkeypatch.setattr("stream_nb.runtime.replication.replica._LEAST_BETWEEN_SNAPSHOTS", 0)
    monkeypatch.setattr("stream_nb.runtime.learner._MAINTENANCE_SECONDS", 0.1)
    with Threaded(deployment, kafka__batch_records=1).becomes("learner") as service:
        deployment.produce(*({"text": f"word{n}", "label": "ham"} for n in range(40)))
        service.has_learned(ham=40, spam=0)
        until(lambda: next(deployment.messages("journal")).offset() > 40)
    with Threaded(deployment).becomes("learner") as restarted:
        assert restarted.examples == {"ham": 40, "spam": 0}


def test_a_scorer_is_not_ready_before_there_is_a_model(deployment):
    with Threaded(deployment, "scorer") as scorer:
        scorer.wait_for(lambda: scorer.status.restores)
        assert scorer.status.role == "restoring"
        with Threaded(deployment, "learner") as learner:
            scorer.becomes("scorer")
            deployment.produce(
                {"id": 1, "text": "a", "label": "ham"}, {"id": 1, "label": "spam"}, key=b"1"
            )
            learner.has_learned(ham=0, spam=1)
            scorer.has_learned(ham=0, spam=1)
    assert [prediction["id"] for prediction in deployment.read()] == [1]


def test_an_unreachable_broker_is_named_and_waited_for(deployment):
    address = f"127.0.0.1:{free_port()}"
    service = deployment.start(kafka__bootstrap_servers=address)
    until(lambda: service.logged(f"Kafka at {address}"))
    assert (service.get("/healthz")[0], service.get("/readyz")[0]) == (200, 503)
    assert service.stop(signal.SIGINT) == 0
    assert "Traceback" not in service.log
