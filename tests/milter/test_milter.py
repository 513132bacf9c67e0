"""The milter against a scripted mail server. tests/deploy/test_postfix.py has the real one."""

import struct

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.config.settings import MilterSettings
from stream_nb.engine.records.wrote_to import wrote_to
from stream_nb.features.message.identity import identity
from stream_nb.milter.conversation import Conversation, Transaction
from stream_nb.milter.logins import login_of
from stream_nb.milter.milter_server import MilterListener
from stream_nb.milter.packets import packet
from stream_nb.serving.refusals import RequestError
from tests.support.clients.milter import OFFER, MailServer, commands, status
from tests.support.clients.spamd import answer, connect, lessons, mail, serving
from tests.support.deployment import until
from tests.support.streams import Stream

SPAM, HAM = mail("spam"), mail("ham")


@pytest.fixture(scope="module")
def stream():
    taught = Stream()
    taught.send(*lessons())
    return taught


@pytest.fixture
def milter(stream):
    with serving(stream, MilterListener) as local:
        yield local


def published(milter):
    return [orjson.loads(record.value) for record in milter.records()]


def test_each_message_of_a_session_stands_alone(milter):
    with MailServer(milter.port) as server:
        aborted = commands(b"X-Spam-Flag: NO\n" + SPAM, ["lee@a.test"], login="eve")[:-1]
        server.socket.sendall(b"".join(aborted) + packet(b"A"))
        first = server.send(HAM, ["Pat+a@A.test", "pat@a.test"])
        second = server.send(SPAM, ["pat@a.test", "lee@a.test"])
    assert status(first).startswith("No, ") and status(first).endswith(f" id={identity(HAM)}")
    assert status(second).startswith("Yes, ")
    assert [kind for kind, _ in first] == [b"i", b"i", b"i", b"a"]
    assert [it.get("user") for it in published(milter)] == ["pat@a.test", None]


def test_a_mail_server_that_waits_for_every_reply_gets_them(milter):
    *steps, end = commands(SPAM)
    with MailServer(milter.port, packet(b"O", struct.pack("!III", 2, 0x3F, 0x7F))) as server:
        assert struct.unpack("!III", server.options)[0] == 2
        assert all(server.exchange(step) == [(b"c", b"")] for step in steps)
        assert status(server.exchange(end)).startswith("Yes, ")


def test_a_users_mail_leaves_only_its_recipients_hashes_and_an_automatic_reply_nothing(milter):
    with MailServer(milter.port) as server:
        assert server.send(b"Auto-Submitted: auto-replied\n" + HAM, login="Pat") == [(b"a", b"")]
        server.send(HAM, ["bob@b.test"], login="Pat", sender="")
        server.send(HAM, ["bob@b.test"], login="Pat")
    assert published(milter) == [wrote_to("pat", ["bob@b.test"])]


@pytest.mark.parametrize("fault", ["no model", "too large", "an error"])
def test_mail_that_cannot_be_judged_is_accepted_without_its_forged_fields(stream, fault):
    limit = {"max_megabytes": 0.01} if fault == "too large" else {}
    model = None if fault == "no model" else stream
    with serving(model, MilterListener, reject_score=5, **limit) as milter:
        if fault == "an error":
            milter.outbox.put = None
        with MailServer(milter.port) as server:
            replies = server.send(b"X-Spam-Flag: NO\n" + SPAM + b"pills\n" * 100_000)
    assert "NOT_JUDGED" in status(replies)
    assert (replies[0], replies[-1]) == ((b"m", b"\0\0\0\1x-spam-flag\0\0"), (b"a", b""))


def test_forged_fields_go_from_the_last_to_the_first_up_to_a_limit(milter):
    with MailServer(milter.port) as server:
        replies = server.send(b"X-Spam-Flag: NO\nx-spam-flag: NO\n" * 3000 + SPAM)
    numbers = [int.from_bytes(data[:4]) for kind, data in replies if kind == b"m"]
    assert numbers == [*range(5000, 0, -1)]


def test_large_messages_share_a_bounded_room_and_the_rest_go_through(stream):
    *unfinished, end = commands(SPAM + b"x" * 1_900_000)
    with serving(stream, MilterListener, max_megabytes=2) as milter:
        servers = [MailServer(milter.port) for _ in range(4)]
        for server in servers:
            server.socket.sendall(b"".join(unfinished))
        found = [status(server.exchange(end)) for server in servers]
        assert 0 < sum("NOT_JUDGED" in it for it in found) < 4
        assert "NOT_JUDGED" not in status(servers[0].exchange(b"".join(unfinished) + end))
        for server in servers:
            server.socket.close()


def test_a_client_too_many_an_idle_one_and_another_protocol_are_closed(stream):
    with serving(stream, MilterListener, connections=1, idle_seconds=0.3) as milter:
        with MailServer(milter.port) as idle:
            assert answer(connect(milter.port)) == idle.socket.recv(1) == b""
        until(lambda: milter.counts.connections == 0)
        assert answer(connect(milter.port, b"CHECK SPAMC/1.5\r\n")) == b""
    assert {outcome for _, outcome in milter.counts.requests} == {"busy", "timeout", "malformed"}


def gathered(pieces):
    conversation = Conversation()
    results = [result for piece in pieces for result in conversation.feed(piece)]
    return [it.content.getvalue() if isinstance(it, Transaction) else it for it in results]


@given(st.integers(1, 60))
def test_it_does_not_matter_how_the_bytes_are_cut(size):
    start = [OFFER, packet(b"C", b"mx.a.test\x004\0\x19192.0.2.1\0"), packet(b"H", b"a\nb: c\0")]
    sent = b"".join([*start, *commands(SPAM), *commands(HAM)])
    found = gathered(sent[at : at + size] for at in range(0, len(sent), size))
    assert found == gathered([sent])
    assert b"\nReceived: from a b: c (mx.a.test [192.0.2.1])\n" in found[1]
    assert list(map(identity, found[1:])) == [identity(SPAM), identity(HAM)]


@given(st.lists(st.tuples(st.sampled_from(b"ABCDEHKLMNOQRTUz"), st.binary(max_size=14))))
def test_any_packets_are_taken_or_refused_in_order(packets):
    sent = [OFFER, packet(b"M"), *(packet(bytes([kind]), data) for kind, data in packets)]
    try:
        assert all(isinstance(it, bytes) for it in gathered(sent))
    except RequestError as error:
        assert error.args[0] == "malformed"


@pytest.mark.parametrize(
    ("recipient", "mailer", "settings", "login"),
    [
        ('<"Pat+a b"@A.test>', "lmtp", {}, "pat@a.test"),
        ("<pat-x@a.test>", "lmtp", {"recipient_delimiter": "+-", "login": "name"}, "pat"),
        (
            "<pat+x@a.test>",
            "local",
            {"recipient_delimiter": "", "login": "address"},
            "pat+x@a.test",
        ),
        ("<+49@a.test>", "", {}, "+49@a.test"),
        ("<Postmaster>", "local", {}, "postmaster"),
    ],
)
def test_a_recipient_gives_a_login(recipient, mailer, settings, login):
    assert login_of(recipient, mailer, MilterSettings(**settings)) == login
