"""The service under `data_dir`, with no broker."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import pytest

from stream_nb.cli.run import Role, run
from stream_nb.cli.serve import serve
from stream_nb.errors import UserError
from stream_nb.runtime.commands.live_model import describe, read_live, write_live
from stream_nb.storage import model_files
from tests.support.clients.spamd import ask, lessons, mail, request
from tests.support.deployment import environment, until
from tests.support.local_deployment import LocalDeployment
from tests.support.streams import settings_with
from tests.support.threaded import Threaded


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]).returncode:
        pytest.skip("a file system cannot be mounted without root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def frozen(process, database):
    """Stop a process at a moment when it is not writing."""
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
    yield
    process.send_signal(signal.SIGCONT)


def test_serve_learns_and_outlasts_a_full_disk_and_a_kill(small_disk, tmp_path):
    settings = {"data_dir": str(small_disk / "data"), "kafka__timeout_seconds": 2}
    with LocalDeployment(tmp_path, **settings) as site:
        site.produce(*lessons())
        server = site.start("serve", spamd__port=0, milter__port=0).becomes("learner")
        port = int(server.log.partition(" for spamd")[0].rpartition(":")[2])

        def is_spam():
            return b"Spam: True" in ask(port, request("CHECK", mail("spam")))

        def is_taken(number):
            report = mail("ham", number) + b"of last week\n" * 2000
            return b"DidSet" in ask(
                port, request("TELL", report, "Message-class: ham", "Set: local")
            )

        def ham():
            return server.metric("stream_nb_learned_examples", **{"class": "ham"})

        until(is_spam)
        assert is_taken(100)
        until(lambda: ham() == 26)

        with frozen(server.process, site.database):
            site.produce({"text": "the last that there was room for", "label": "ham"})
            with suppress(OSError):
                (small_disk / "filler").write_bytes(bytes(16 << 20))
        assert not is_taken(200)
        with pytest.raises(UserError, match="see that its disk has room"):
            site.produce(bytes(1 << 20))
        until(lambda: is_spam() and server.metric("stream_nb_restores_total") > 1, 60, 0.2)
        assert is_spam()

        (small_disk / "filler").unlink()
        until(lambda: is_taken(300), pause=0.2)
        until(lambda: ham() == 28)
        assert is_taken(400)
        server.process.kill()
        with Threaded(site).has_learned(ham=29, spam=25):
            answered = [it["source"]["offset"] for it in site.read()]
            assert len({*answered}) == len(answered) and site.read("dead-letters") == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (run, "already learning"),
        (serve, "already learning"),
        (lambda: run(role=Role.SCORER), "leave out --role"),
        (lambda: run(role=Role.LEARNER), "leave out --role"),
    ],
)
def test_a_second_learner_and_scorers_are_refused(on_sqlite, monkeypatch, command, message):
    monkeypatch.setattr("stream_nb.transport.sqlite.data_dir._LOCK_SECONDS", 0)
    for name, value in environment(**on_sqlite.settings).items():
        monkeypatch.setenv(name, value)
    with Threaded(on_sqlite).becomes("learner"), pytest.raises(UserError, match=message):
        command()


@pytest.fixture
def eager_maintenance(monkeypatch):
    monkeypatch.setattr("stream_nb.runtime.replication.replica._LEAST_BETWEEN_SNAPSHOTS", 0)
    monkeypatch.setattr("stream_nb.runtime.learner._MAINTENANCE_SECONDS", 0)


def test_old_events_are_read_before_they_expire_and_the_file_stops_growing(
    on_sqlite, eager_maintenance
):
    events, sizes = [{"text": "word " * 2000, "label": "ham"}] * 300, []
    brief = {"feedback__ledger_days": 1e-7, "kafka__batch_records": 50}
    for number in range(1, 4):
        on_sqlite.produce(*events)
        time.sleep(0.02)  # All of them are now too old.
        with Threaded(on_sqlite, **brief).has_learned(ham=300 * number, spam=0):
            until(lambda: on_sqlite.messages("events") + on_sqlite.messages("predictions") == [])
        sizes.append(on_sqlite.database.stat().st_size)
    assert max(sizes) < 1_000_000


def test_a_late_label_finds_its_event_on_the_disk(on_sqlite, eager_maintenance):
    on_sqlite.produce({"id": "a", "text": "hello", "label": "ham"})
    with Threaded(on_sqlite).has_learned(ham=1, spam=0):
        on_sqlite.read(at_least=1)
    on_sqlite.produce({"id": "a", "label": "spam"}, to="labels")
    with Threaded(on_sqlite).has_learned(ham=0, spam=1):
        assert on_sqlite.read("dead-letters") == []


def test_a_site_moves_to_kafka_by_export_and_import(on_sqlite, deployment, tmp_path):
    probe, file = {"id": "probe", "mail": mail("spam").decode()}, tmp_path / "mail.snb"
    on_sqlite.produce(*lessons())
    with Threaded(on_sqlite).has_learned(ham=25, spam=25) as service:
        model_files.write(file, read_live(service.settings)[0].predictor.classifier.to_state())
        on_sqlite.produce(probe)
        expected = on_sqlite.read(at_least=51)[-1]
    on_kafka = settings_with(**deployment.settings)
    write_live(on_kafka, model_files.read(file), replace=False)
    assert describe(on_kafka)["examples"] == {"ham": 25, "spam": 25}
    deployment.produce(probe)
    with Threaded(deployment):
        [served] = deployment.read(at_least=1)
    assert (served["label"], served["proba"]) == ("spam", pytest.approx(expected["proba"]))
