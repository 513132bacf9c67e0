"""`stream-nb check` finds what would stop the service, and changes nothing."""

from stream_nb.engine.factory import build_engine
from stream_nb.runtime.preflight.findings import FAILED, OK, WARNING
from stream_nb.runtime.replication.follower import Follower
from stream_nb.runtime.replication.replica import Replica
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.topics import prepare_service
from tests.support.checking import checked
from tests.support.servers.registry import PASSWORD, record_of, registry, serializer
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

TABLE = {"id": "@key", "text": "order.note", "features": ["order.total", "order.zoen"]}
ORDER = {"order": {"note": "late\x1b[2J again", "total": "9.50", "zone": "EU"}}


def topics_of(deployment):
    names = deployment.admin.list_topics(timeout=30).topics
    return sorted(name for name in names if name.startswith(deployment.name))


def test_before_the_first_start_it_shows_the_records_and_makes_nothing(deployment):
    theirs = deployment.topic("orders")
    deployment.create("orders", 2, retention_ms=3_600_000, cleanup_policy="compact,delete")
    deployment.produce(ORDER, ORDER, None, to="orders", key="o-1")
    shown = deployment.cli("check", input={theirs: TABLE}).stdout.decode()
    for expected in [
        "the protocol of Apache Kafka",
        "ACLs: they allow all",
        f"will create {deployment.topic('events')}",
        "retention.ms=3600000",
        "is compacted",
        "events: 2, dead letters: 1",
        '"order.zoen" matches nothing',
        "order.total has numbers in quotes",
        r"event id='o-1' text='late\x1b[2J again' features={order.total: '9.50'}",
    ]:
        assert expected in shown
    assert 'order.note" matches nothing' not in shown
    assert topics_of(deployment) == [theirs]


def test_it_leaves_a_running_learner_alone_and_compares_its_model(deployment):
    client = "librdkafka"
    deployment.settings |= {"model__kind": "multinomial", "feedback__ledger_entries": 100}
    with Threaded(deployment).becomes("learner") as learner:
        deployment.produce({"id": 1, "text": "a", "label": "ham"}, {"id": 1, "label": "sapm"})
        learner.has_learned(ham=1, spam=0)
        found = checked(deployment.settings, kafka__client=client)
        assert not found[FAILED]
        assert "'sapm' is not among the setting classes" in found[WARNING]
        rival = checked(deployment.settings, challengers={"b": {"kind": "gaussian"}})
        assert "b would give no prediction for 1 of them" in rival[WARNING]
        other = checked(deployment.settings, kafka__client=client, model__kind="bernoulli")
        assert "model.kind is 'bernoulli'" in other[FAILED]
        deployment.produce({"id": 2, "text": "b", "label": "spam"})
        learner.has_learned(ham=1, spam=1)
        assert learner.status.restores == 1
    deployment.delete("journal")
    assert "deleted or cut short" in checked(deployment.settings, kafka__client=client)[FAILED]


def test_it_begins_again_if_the_journal_is_cut_while_it_reads(deployment, monkeypatch):
    deployment.settings |= {"model__kind": "multinomial", "feedback__ledger_entries": 100}
    settings, read = settings_with(**deployment.settings), Follower._read
    journal, replica = (settings.topics.journal, 0), Replica(settings)
    with Cluster(settings.kafka) as cluster:
        prepare_service(cluster.admin, settings)
        producer = cluster.producer(deployment.name)
        producer.fence()

        def write_snapshot():
            end = cluster.admin.offsets([journal], "last")[journal]
            replica.begin_anew(build_engine(settings))
            replica.write_snapshot(producer, end)
            return end

        def overtaken(follower, seconds):
            monkeypatch.undo()
            cluster.admin.trim(journal, write_snapshot())
            return read(follower, seconds)

        write_snapshot()
        monkeypatch.setattr(Follower, "_read", overtaken)
        found = checked(deployment.settings)
    assert (found[FAILED], "at entry 2" in found[OK]) == ("", True)


def test_all_that_would_stop_the_service_is_named_at_once(deployment):
    deployment.create("journal", retention_ms=1000, max_message_bytes=1000)
    deployment.create("dead-letters", cleanup_policy="compact")
    deployment.create("orders")
    deployment.produce(ORDER, to="orders")
    tables = {deployment.topic("orders"): {"text": "note"}, deployment.topic("absent"): TABLE}
    slow = {"kafka__timeout_seconds": 901, "kafka__options": {"connections_max_idle_ms": 10**6}}
    found = checked(deployment.settings | slow, input=tables, topics__replication_factor=7)
    for expected in [
        "under which Kafka would delete the model",
        "takes only small records",
        "is compacted, but gets no keys",
        f"there is no topic {deployment.topic('absent')}",
        "lower topics.replication_factor",
        "transaction.max.timeout.ms",
        "the record has no payload at note",
    ]:
        assert expected in found[FAILED]


def test_avro_and_its_registry(deployment):
    theirs = deployment.topic("notes")
    deployment.create("notes")
    with registry() as server:
        write = serializer(server.url, theirs, record_of("Note", body="string"))
        deployment.produce(write({"body": "hi"}), to="notes", key=(1 << 62).to_bytes(8))
        settings = deployment.settings | {"schema_registry": server.settings}
        settings["input"] = {theirs: {"format": "avro", "id": "@key", "text": "body"}}
        found = checked(settings)
        assert ("text='hi'" in found[""], found[FAILED]) == (True, "")
        assert 'set key_format = "integer"' in found[WARNING]
        server.status = 403
        found = checked(settings)
    assert "answers 403: check schema_registry.username" in found[FAILED]
    assert PASSWORD not in str(found)


def test_a_data_dir_is_not_made_and_one_that_cannot_be_used_is_named(tmp_path):
    assert not checked({"data_dir": str(tmp_path / "new")})[FAILED]
    assert not any(tmp_path.iterdir())
    (tmp_path / "file").touch()
    tmp_path.chmod(0o755)
    assert "holds other files" in checked({"data_dir": str(tmp_path)})[FAILED]
    assert "Not a directory" in checked({"data_dir": str(tmp_path / "file/new")})[FAILED]
    found = checked({"data_dir": str(tmp_path / "new")}, model__kind="multinomal")
    assert "multinomal" in found[FAILED]
    found = checked({"data_dir": str(tmp_path / "new")}, challengers={"b": {"start": "absent.snb"}})
    assert "challengers.b.start: cannot read" in found[FAILED]
