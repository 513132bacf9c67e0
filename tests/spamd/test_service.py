"""The real command, with Debian's spamc, a learner and Apache Kafka."""

import socket
from functools import partial

import pytest

from stream_nb.errors import UserError
from stream_nb.features.message.identity import identity
from stream_nb.runtime.front_end.listeners import beside_learner
from stream_nb.runtime.front_end.threads import run_spamd
from tests.support.clients import spamd
from tests.support.clients.http_client import post
from tests.support.clients.milter import MailServer, status
from tests.support.clients.spamd import lessons, mail
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import Broker, free_port
from tests.support.streams import settings_with

SPAM = mail("spam")
LARGE = mail("spam", 99) + (b"QUJD" * 19 + b"\n") * 330_000


def test_spamc_checks_learns_and_forgets(deployment, program):
    port = free_port()
    spamc = partial(spamd.spamc, program, port, "-s", "30000000")
    learner, server = deployment.start(), deployment.start("spamd", spamd__port=port)
    server.becomes("spamd")

    def examples():
        return [
            learner.metric("stream_nb_learned_examples", **{"class": it}) for it in ("ham", "spam")
        ]

    for lesson in lessons():
        assert spamc("-L", lesson["label"], stdin=lesson["mail"].encode()).returncode == 0
    until(lambda: examples() == [25, 25] and spamc("-c", stdin=mail("spam", 1)).returncode)
    delivered = b"Received: by mx\n" + spamc(stdin=SPAM).stdout
    assert b"X-Spam-Flag: YES" in delivered
    steps = [("ham", [26, 25]), ("spam", [25, 26]), ("forget", [25, 25])]
    for order, expected in steps:
        assert b"success" in spamc("-L", order, stdin=delivered.replace(b"\n", b"\r\n")).stdout
        until(lambda expected=expected: examples() == expected)

    delivered = spamc(stdin=LARGE).stdout
    assert delivered.startswith(b"X-Spam-") and delivered.endswith(LARGE)
    deployment.cli("send", "--label", "spam", "-", stdin=delivered)
    until(lambda: examples() == [25, 26])

    assert (server.stop(), learner.stop()) == (0, 0)
    firsts = [it for it in deployment.read() if not it.get("repeat")]
    assert len(firsts) == 52
    assert {it["id"]: it["label"] for it in firsts}[identity(SPAM)] == "spam"
    assert deployment.read("dead-letters") == []


def test_it_answers_before_kafka_comes_and_after_it_goes(apache_kafka, program, tmp_path):
    broker, port = Broker(tmp_path / "kafka"), free_port()
    spamc = partial(spamd.spamc, program, port)
    with Deployment(broker.address, tmp_path, kafka__timeout_seconds=3) as deployment:
        milter_port, event = free_port(), {"mail": SPAM.decode()}
        server = deployment.start("serve", spamd__port=port, milter__port=milter_port)
        server.becomes("spamd")
        assert spamc("-y", stdin=SPAM).stdout == b"STREAM_NB_NOT_JUDGED"
        assert post(server.port, "/predict", event)[1]["label"] is None
        assert server.metric("stream_nb_spamd_backlog_bytes") > 0
        with broker:
            deployment.start().becomes("learner")
            assert deployment.read(at_least=1)[0]["id"] == identity(SPAM)
            deployment.produce(*lessons())
            until(lambda: spamc("-c", stdin=SPAM).returncode == 1)
        assert spamc("-L", "ham", stdin=SPAM).returncode != 0
        assert spamc("-y", stdin=SPAM).stdout == b"STREAM_NB_SPAM"
        assert post(server.port, "/feedback", event | {"label": "ham"})[0] == 503
        assert post(server.port, "/predict", event)[1]["label"] == "spam"
        with MailServer(milter_port) as postfix:
            assert status(postfix.send(SPAM)).startswith("Yes, ")
        assert server.stop() == 0
        assert "answered but not published" in server.log


def test_a_clean_stop_publishes_what_each_protocol_has_served(deployment):
    ports = {"spamd__port": free_port(), "milter__port": free_port()}
    server = deployment.start("serve", **ports).becomes("spamd")
    mails = [mail("ham", number) for number in range(502)]
    with MailServer(ports["milter__port"]) as postfix:
        postfix.send(mails[0])
        spamd.ask(ports["spamd__port"], spamd.request("CHECK", mails[1]))
        assert post(server.port, "/predict", [{"mail": it.decode()} for it in mails[2:]])[0] == 200
        assert server.stop() == 0
    assert sorted(it["id"] for it in deployment.read("events")) == sorted(map(identity, mails))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"spamd__tell_from": "localhost"}, "spamd.tell_from"),
        ({"model__kind": "gaussian"}, "model.kind"),
        ({"topics__raw_mail": "stream-nb.events,stream-nb.labels"}, "topics.raw_mail"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, remedy):
    with pytest.raises(UserError, match=remedy):
        run_spamd(settings_with(**settings))


def test_metrics_move_aside_for_the_learner():
    with socket.create_server(("127.0.0.1", 0)) as learner:
        taken = learner.getsockname()[1]
        assert beside_learner(settings_with(http__port=taken).http).port > taken
    default = settings_with().http
    assert beside_learner(default).port > default.port
